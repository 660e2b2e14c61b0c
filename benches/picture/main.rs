//! Records the real binary on a pty as an animated SVG, with a scripted model behind it.
//!
//!     cargo bench --bench picture > docs/recording.svg

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

mod film;
#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use film::Film;
use support::*;

const COLUMNS: u16 = 96;
const ROWS: u16 = 26;

const PREFIX: &str = "\x18";
const ESC: &str = "\x1b";

/// Colours follow the frame that first shows a piece of code, and nothing announces them.
const HIGHLIGHTING: Duration = Duration::from_secs(2);

const RETRY: &str = "use std::time::Duration;

const FIRST: Duration = Duration::from_millis(100);

/// Returns how long to wait before the next try.
pub fn delay(attempt: u32) -> Duration {
    FIRST * 2u32.pow(attempt)
}
";

const TEST: &str = "#[test]
fn a_long_outage_does_not_overflow() {
    assert!(shop::retry::delay(40) > shop::retry::delay(1));
}
";

struct Studio {
    world: World,
    terminal: Pty,
    film: Film,
}

impl Studio {
    fn new() -> Self {
        let world = World::new();
        world.write("src/retry.rs", RETRY);
        world.write("src/client.rs", "sleep(retry::delay(attempt));\n");
        world.write("README.md", "# shop\n");
        world.commit_all();
        world.configure("theme = 'dark'");
        let binaries = Path::new(env!("CARGO_BIN_EXE_snaga")).parent().unwrap();
        let mut shell = world.program("bash");
        shell.arg("--norc").env("PATH", format!("{}:/usr/bin:/bin", binaries.display()));
        shell.envs([("PS1", "$ "), ("COLORTERM", "truecolor"), ("LANG", "C.UTF-8")]);
        let film = Film::new(world.root.display().to_string());
        Self { terminal: Pty::spawn(&shell, COLUMNS, ROWS), world, film }
    }

    /// Waits for `text`, and shows that screen for so many seconds under `caption`.
    fn shoot(&mut self, text: &str, seconds: f32, caption: &str) {
        self.terminal.shows(text);
        self.terminal.look(|screen| self.film.add(screen, seconds, caption));
    }

    /// Types a command into the shell, and runs it.
    fn run(&mut self, command: &str, caption: &str) {
        self.until_shell_ends_with("$");
        self.terminal.press(command);
        self.until_shell_ends_with(command);
        self.terminal.look(|screen| self.film.add(screen, 1.8, caption));
        self.terminal.press("\r");
    }

    fn until_shell_ends_with(&self, text: &str) {
        eventually(text, || self.terminal.look(|screen| screen.contents().trim_end().ends_with(text)));
    }

    fn answer(&self, reply: Reply) {
        self.world.model.next().reply(reply);
    }

    fn start_three_agents(&mut self) {
        let caption = "Three agents, each in a worktree of its own";
        self.run("snaga new -d -s docs --worktree 'Say in the README how retries work'", caption);
        self.answer(write("RETRIES.md", "Each try waits twice as long as the last.\n"));
        self.answer(say("It is in `RETRIES.md`."));
        self.run("snaga new -d -s deps --worktree 'Update the HTTP client'", caption);
        self.answer(call("ask_user", json!({"question": "Version 2 drops TLS 1.1. Go on with it?"})));
        self.run("snaga new -s retry --worktree 'The client panics after a long outage. Fix it.'", caption);
        self.answer(calls([
            ("grep", json!({"pattern": "delay"})),
            ("read_file", json!({"path": "src/retry.rs"})),
        ]));
        self.answer(call("todo", json!({"list": "- [x] Find the panic\n- [ ] Mend it\n- [ ] Add a test"})));
        self.shoot("2/3 Mend it", 1.8, caption);
        self.answer(edit("FIRST * 2u32.pow(attempt)", "FIRST * 2u32.saturating_pow(attempt)"));
        self.terminal.shows("saturating_pow");
        sleep(HIGHLIGHTING);
        self.shoot("saturating_pow", 2.5, caption);
    }

    fn detach_and_come_back(&mut self) {
        let caption = "Ctrl-x d detaches, and they work on";
        self.terminal.press(&format!("{PREFIX}d"));
        self.run("snaga ls", caption);
        self.until_shell_ends_with("$");
        self.terminal.look(|screen| self.film.add(screen, 3.0, caption));
        self.answer(write("tests/retry.rs", TEST));
        self.answer(call("todo", json!({"list": "- [x] Find the panic\n- [x] Mend it\n- [x] Add a test"})));
        self.answer(say("`delay` overflowed from the 32nd try on. It now saturates, and has a test."));
        self.world.run(&["wait", "-t", "retry"]).ok();

        self.run("snaga attach", caption);
        self.terminal.shows("TLS 1.1");
        self.terminal.press(&format!("{PREFIX}s"));
        self.terminal.shows("Sessions");
        sleep(HIGHLIGHTING);
        self.shoot("Sessions", 4.0, "Ctrl-x s shows who needs you");
        self.terminal.press("2");
        self.shoot("now saturates", 2.0, "Ctrl-x s shows who needs you");
    }

    fn review_and_land(&mut self) {
        let caption = "/diff is the place to review, and a comment goes to the agent";
        self.terminal.enter("/diff");
        self.terminal.shows("2 files");
        sleep(HIGHLIGHTING);
        self.shoot("2 files", 3.0, caption);
        self.film.make_last_the_still();
        self.terminal.press("]jcThat waits for years. Stop at a minute.");
        self.shoot("Stop at a minute.", 2.5, caption);
        self.terminal.press("\r");
        self.answer(edit(
            "FIRST * 2u32.saturating_pow(attempt)",
            "(FIRST * 2u32.saturating_pow(attempt)).min(Duration::from_secs(60))",
        ));
        self.answer(say("It now stops at a minute."));
        self.terminal.shows("from_secs");
        sleep(HIGHLIGHTING);
        self.shoot("idle", 2.5, caption);

        let caption = "/land puts the work on main";
        self.terminal.press(ESC);
        self.terminal.shows("stops at a minute");
        self.terminal.enter("/land");
        self.terminal.shows("Landed");
        self.shoot("─ on main", 4.0, caption);
        assert_has(self.world.read("src/retry.rs"), "from_secs(60)");
    }
}

fn edit(old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": "src/retry.rs", "old": old, "new": new}))
}

fn main() {
    let mut studio = Studio::new();
    studio.start_three_agents();
    studio.detach_and_come_back();
    studio.review_and_land();
    println!("{}", studio.film.svg(COLUMNS, ROWS));
}
