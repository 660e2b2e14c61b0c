//! Whole screens, and their colours. `INSTA_UPDATE=always` records the screens anew.

use insta::assert_snapshot;
use vt100::Color;

use super::*;

const REPLY: &str = "## Result\n\n| File | Lines |\n|-|-:|\n| `main.rs` | 3 |\n| 한글.txt | 120 |\n\n\
                     ```rust\nfn answer() -> u8 {\n    42\n}\n```";

fn worked() -> World {
    let world = World::unrestricted();
    world.write("main.rs", "fn main() {\n    old();\n}\n");
    world
        .model
        .script([call("edit_file", json!({"path": "main.rs", "old": "old", "new": "new"})), say(REPLY)]);
    world.ask("Rename it");
    world
}

/// Without what differs between machines, runs and versions of the system prompt.
fn steady(screen: String, world: &World) -> String {
    let message = world.events_of("user").remove(0);
    let user = message["author"]["user"].as_str().unwrap();
    let steady_line =
        |line: &str| match line.rsplit_once("s  ").filter(|(before, _)| before.contains(" idle ")) {
            _ if line.starts_with('─') && line.contains('%') => "─ GAUGE ─\n".to_owned(),
            _ if line.contains("% full") || line.starts_with("  Tokens ") => {
                format!("{}\n", line.get(..24).unwrap())
            }
            _ if line.starts_with("  Worked for ") => "  Worked for TIME\n".to_owned(),
            _ if line.starts_with("▌ ") && line.ends_with(user) => "▌ USER\n".to_owned(),
            Some((before, about)) => {
                format!("{}  AGE  {about}\n", before.trim_end_matches(|c: char| !c.is_alphabetic()))
            }
            None => format!("{line}\n"),
        };
    screen.replace(world.root.to_str().unwrap(), "ROOT").lines().map(steady_line).collect()
}

#[test]
fn each_screen_looks_as_it_was_recorded() {
    let world = worked();
    world.create("other", &[]);
    let mut tui = Pty::spawn(&world.command(&["attach", "-t", "s"]), 80, 24);
    assert_snapshot!("transcript", steady(tui.shows("1 other"), &world));
    for (name, keys, sign) in [
        ("keys", "\x18?", "undo, redo"),
        ("history", "\x12", "Search sent"),
        ("code_blocks", "\x18b", "Copy a code block"),
        ("overview", "\x18s", "tokens\n\n─ Sessions"),
        ("completions", "/permission ", "readonly"),
    ] {
        tui.press(keys);
        assert_snapshot!(name, steady(tui.shows(sign), &world));
        tui.press(ESC);
        tui.hides(sign);
    }
    for (name, keys, sign) in
        [("plus", "+", "Upload file"), ("settings", "/settings ", "git_bar="), ("files", "@", "─ Files")]
    {
        tui.press(&format!("\x03{keys}"));
        assert_snapshot!(name, steady(tui.shows(sign), &world));
    }
    tui.press(&format!("\x03{PREFIX}"));
    assert_snapshot!("prefix", steady(tui.shows("d detach"), &world));
}

/// The colours of the cell at which `text` starts.
fn colours(screen: &vt100::Screen, text: &str) -> Option<(Color, Color)> {
    let (row, column) = Pty::find(screen, text)?;
    screen.cell(row, column).map(|cell| (cell.fgcolor(), cell.bgcolor()))
}

#[test]
fn code_is_highlighted_in_the_theme_that_is_set_and_in_the_colours_that_the_terminal_has() {
    let world = worked();
    let client = |name, value| Pty::spawn(world.command(&["attach"]).env(name, value), 80, 24);
    let clients =
        [client("COLORTERM", "truecolor"), client("TERM", "xterm-256color"), client("TERM", "xterm")];
    let plain = client("NO_COLOR", "1");
    let rgb = Color::Rgb;
    let idx = Color::Idx;
    for (theme, keyword) in [
        ("classic", [(idx(5), Color::Default); 3]),
        ("dark", [(rgb(0xcf, 0x9b, 0xf5), rgb(0x20, 0x24, 0x2d)), (idx(177), idx(235)), (idx(5), idx(0))]),
        ("light", [(rgb(0x9a, 0x2f, 0xae), rgb(0xf1, 0xf3, 0xf6)), (idx(91), idx(255)), (idx(5), idx(15))]),
    ] {
        world.send(&format!("/set theme={theme}"));
        for (client, expected) in clients.iter().zip(keyword) {
            client.until(&format!("{expected:?}"), |screen| colours(screen, "fn answer") == Some(expected));
        }
    }
    assert_lacks(clients[2].raw(), "8;5;");
    plain.shows("theme=light");
    let mut styles =
        plain.raw().split("\x1b[").filter_map(|it| it.split_once('m')?.0.parse().ok()).collect::<Vec<u8>>();
    styles.retain(|code| matches!(code, 30..=37 | 40..=47 | 90..));
    assert_eq!(styles, [0; 0]);
    assert_lacks(plain.raw(), "38;");
}

#[test]
fn the_grammars_stay_unloaded_until_code_is_on_screen() {
    let world = world_after(1);
    let tui = world.tui(&["attach"]);
    let is_loaded = || {
        let mut threads = std::fs::read_dir(format!("/proc/{}/task", tui.pid())).unwrap().flatten();
        threads
            .any(|it| std::fs::read_to_string(it.path().join("comm")).is_ok_and(|it| it == "highlighter\n"))
    };
    tui.shows("answer 0.");
    assert!(!is_loaded());
    world.model.script([say(REPLY)]);
    world.ask("go");
    eventually("they are loaded", is_loaded);
}
