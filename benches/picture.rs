//! Draws the real terminal UI as an SVG, with a scripted model behind it.
//!
//!     cargo bench --bench picture [-- THEME COLUMNS ROWS KEYS] > docs/screen.svg

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::fmt::Write;

use support::*;
use vt100::{Color, Screen};

const CELL: (u16, u16) = (9, 19);
const MARGIN: u16 = 10;

const BEFORE: &str = "pub fn delay(attempt: u32) -> Duration {\n    FIRST * 2u32.pow(attempt)\n}\n";
const ANSWER: &str =
    "`delay` overflowed from the 32nd attempt on. It now **saturates** at `SLOWEST`. Next is a test for it.";

fn at_work() -> World {
    let world = World::new();
    world.write("src/retry.rs", BEFORE);
    world.commit_all();
    ["api", "web", "docs"].iter().for_each(|name| world.create(name, &["model=qwen3-coder"]));
    let busy = |name: &str, replies: Vec<Reply>, request: &str| {
        world.model.script(replies);
        world.run(&["send", "-t", name, "--wait", request]);
    };
    busy("docs", vec![say("Done.")], "Update the changelog");
    busy("web", vec![call("ask_user", json!({"question": "Which port?"}))], "Start the dev server");
    let edit = json!({"path": "src/retry.rs", "old": "FIRST * 2u32.pow(attempt)", "new": "FIRST.saturating_mul(2u32.saturating_pow(attempt)).min(SLOWEST)"});
    let plan = call(
        "todo",
        json!({"list": "- [x] Find the overflow\n- [x] Fix it\n- [ ] Add a test\n- [ ] Publish the fix"}),
    );
    let push = call("shell", json!({"command": "git fetch origin", "unconfined": true}));
    busy(
        "api",
        vec![
            shell("grep -n pow src/*.rs"),
            call("edit_file", edit),
            plan,
            Reply { text: ANSWER.into(), ..push },
        ],
        "Why does the client panic after a long outage? Fix it.",
    );
    world
}

fn colour(colour: Color, otherwise: &str) -> String {
    const BASIC: [&str; 8] =
        ["#000", "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#ddd"];
    match colour {
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        Color::Idx(index) => BASIC[usize::from(index % 8)].into(),
        Color::Default => otherwise.into(),
    }
}

fn svg(screen: &Screen) -> String {
    let rows = screen.size().0.get();
    let columns = screen.size().1.get();
    let width = columns * CELL.0 + 2 * MARGIN;
    let height = rows * CELL.1 + 2 * MARGIN;
    let page = colour(screen.cell(rows - 2, 0).unwrap().bgcolor(), "#1c1c1c");
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' font-size='15' font-family='DejaVu Sans Mono, Menlo, monospace'>\n\
         <rect width='{width}' height='{height}' rx='8' fill='{page}'/>\n"
    );
    let look = |cell: &vt100::Cell| (cell.fgcolor(), cell.bgcolor(), cell.bold(), cell.dim(), cell.inverse());
    for row in 0..rows {
        let cells: Vec<_> = (0..columns)
            .map(|column| (MARGIN + column * CELL.0, screen.cell(row, column).unwrap()))
            .collect();
        for run in cells.chunk_by(|a, b| look(a.1) == look(b.1)) {
            let (x, first) = run[0];
            let y = MARGIN + row * CELL.1;
            let front = colour(first.fgcolor(), "#ddd");
            let back = colour(first.bgcolor(), &page);
            let (front, back) = if first.inverse() { (back, front) } else { (front, back) };
            if back != page {
                writeln!(
                    svg,
                    "<rect x='{x}' y='{y}' width='{}' height='{}' fill='{back}'/>",
                    run.len() as u16 * CELL.0,
                    CELL.1
                )
                .unwrap();
            }
            let cells = run.iter().filter(|(_, cell)| !cell.is_wide_continuation());
            let text: String =
                cells.map(|(_, cell)| if cell.has_contents() { cell.contents() } else { " " }).collect();
            // Renderers drop leading spaces and merge inner ones.
            let x = x + (text.len() - text.trim_start().len()) as u16 * CELL.0;
            let text = text.trim().replace('&', "&amp;").replace('<', "&lt;").replace(' ', "\u{a0}");
            let style = [(first.bold(), " font-weight='bold'"), (first.dim(), " opacity='.6'")]
                .map(|(is_set, style)| if is_set { style } else { "" })
                .concat();
            if !text.is_empty() {
                writeln!(svg, "<text x='{x}' y='{}' fill='{front}'{style}>{text}</text>", y + 14).unwrap();
            }
        }
    }
    svg + "</svg>"
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let argument = |index: usize, usual: &'static str| arguments.get(index).map_or(usual, String::as_str);
    let world = at_work();
    let theme = argument(0, "dark");
    world.configure(format!("theme = '{theme}'"));
    let mut command = world.command(&["attach", "-t", "api"]);
    let mut tui = Pty::spawn(
        command.env("COLORTERM", "truecolor"),
        argument(1, "96").parse().unwrap(),
        argument(2, "30").parse().unwrap(),
    );
    tui.shows("on main");
    tui.press(argument(3, ""));
    // Highlighting follows the first frame.
    std::thread::sleep(std::time::Duration::from_secs(1));
    tui.until("a whole frame", |screen| screen.contents().contains('─'));
    println!("{}", tui.look(svg));
}
