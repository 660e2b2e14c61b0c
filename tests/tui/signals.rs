//! Signals, and terminals that vanish, jam or misreport themselves.

use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::process::Child;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Action, LocalModes};

use super::*;

/// A client on a terminal of no size that is not its controlling one, so that no signal tells it of a hang-up.
struct Bare {
    master: File,
    slave: OwnedFd,
    client: Child,
}

impl Bare {
    fn attach(world: &World, locale: &str) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave =
            rustix::fs::open(pty::ptsname(&master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        let end = || slave.try_clone().unwrap();
        let mut command = world.command(&["attach"]);
        let client = command.env("LANG", locale).stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        Self { master: master.into(), slave, client }
    }

    /// Returns all that it prints until it has printed `word`.
    fn prints(&mut self, word: &str) -> String {
        let mut printed = Vec::new();
        eventually(word, || {
            // It ends with the error that there is no more for now.
            let _ = self.master.read_to_end(&mut printed);
            String::from_utf8_lossy(&printed).contains(word)
        });
        String::from_utf8_lossy(&printed).into_owned()
    }
}

fn until_ended(client: &mut Child) {
    eventually("the client ends", || client.try_wait().unwrap().is_some());
}

/// Returns a shell with the client as its job, and the client's process.
fn as_a_job(world: &World, editor: &str) -> (Pty, u32) {
    let mut shell = Pty::spawn(world.program("bash").args(["--norc", "-i"]).env("EDITOR", editor), 100, 30);
    shell.press(&format!("sh -c 'echo $$ > pid; exec \"$0\" attach' '{}'\n", env!("CARGO_BIN_EXE_snaga")));
    shell.shows("›");
    (shell, world.read("pid").trim().parse().unwrap())
}

fn until_stopped(shell: &Pty, times: usize) {
    eventually("the shell reports the stop", || shell.raw().matches("Stopped").count() >= times);
}

#[test]
fn every_signal_that_ends_it_leaves_the_terminal_as_it_was() {
    let world = World::with_session(&[]);
    for ending in [Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::ALARM, Signal::XCPU] {
        let mut tui = world.tui(&["attach"]);
        tui.press("draft");
        tui.shows("› draft");
        signal(tui.pid(), ending);
        assert_eq!(tui.ends("this was not sent to s:\ndraft"), 0);
    }
}

#[test]
fn it_goes_on_after_any_stop_and_can_be_killed_while_stopped() {
    let world = World::with_session(&[]);
    let (mut shell, pid) = as_a_job(&world, "");
    for (round, stop) in [Signal::TSTP, Signal::STOP, Signal::TTIN].into_iter().enumerate() {
        signal(pid, stop);
        until_stopped(&shell, round + 1);
        let frames = shell.frames();
        shell.press("fg\n");
        eventually("it draws again", || shell.frames() > frames);
        shell.press("x");
        shell.shows(&format!("› {}\n", "x".repeat(round + 1)));
    }
    shell.press("\x1a");
    until_stopped(&shell, 4);
    shell.press("kill %1\n");
    eventually("it has ended", || !is_alive(pid));
}

#[test]
fn a_suspended_client_does_not_count_as_looking() {
    let world = World::with_session(&["notify.command=touch told"]);
    let (mut shell, _) = as_a_job(&world, "");
    shell.press("\x1a");
    until_stopped(&shell, 1);
    world.turn("go", []);
    eventually("the user is told", || world.project.join("told").exists());
}

#[test]
fn the_keys_that_send_signals_are_the_editors_while_it_runs() {
    let world = World::with_session(&[]);
    let (mut shell, _) = as_a_job(&world, "sh -c 'echo EDITING; read line'");
    let edit = |shell: &mut Pty, round| {
        shell.press("\x07");
        eventually("the editor runs", || shell.raw().matches("EDITING").count() == round);
    };
    shell.press("draft");
    edit(&mut shell, 1);
    shell.press("\x03");
    assert_has(shell.shows("so the draft is as it was"), "› draft");
    edit(&mut shell, 2);
    shell.press("\x1a");
    until_stopped(&shell, 1);
    shell.press("fg\n\n");
    shell.shows("› draft");
}

#[test]
fn it_ends_when_its_terminal_vanishes_without_a_signal() {
    let world = World::with_session(&[]);
    let mut bare = Bare::attach(&world, "C");
    bare.prints("idle");
    drop(bare.master);
    until_ended(&mut bare.client);
}

#[test]
fn a_terminal_that_takes_no_output_does_not_keep_it_from_ending() {
    let world = World::with_session(&[]);
    let mut bare = Bare::attach(&world, "C");
    bare.prints("idle");
    termios::tcflow(&bare.slave, Action::OOff).unwrap();
    world.turn("go", []);
    signal(bare.client.id(), Signal::TERM);
    until_ended(&mut bare.client);
    assert!(termios::tcgetattr(&bare.slave).unwrap().local_modes.contains(LocalModes::ICANON));
}

#[test]
fn no_size_and_another_charset_are_named_and_lose_no_key() {
    let world = World::with_session(&[]);
    let mut bare = Bare::attach(&world, "de_DE.ISO-8859-1");
    let first_screen = bare.prints("idle");
    ["UTF-8", "ISO-8859-1", "80x24"].iter().for_each(|word| assert_has(&first_screen, word));
    rustix::io::write(&bare.master, b"caf\xe9 au lait\r").unwrap();
    assert_eq!(world.model.next().request.said(), ["caf\u{fffd} au lait"]);
    drop(bare.master);
    until_ended(&mut bare.client);
}

#[test]
fn a_live_terminal_has_the_size_of_who_last_used_it_and_is_still_there() {
    let world = World::with_session(&[]);
    world.send("/terminal new sh -c 'while sleep 0.05; do stty size > size; done'");
    let has_size = |size: &str| {
        eventually(size, || {
            std::fs::read_to_string(world.project.join("size")).is_ok_and(|it| it.trim() == size)
        });
    };
    let [mut big, mut small] = [(150, 45), (50, 15)].map(|(columns, rows)| {
        let mut tui = Pty::spawn(&world.command(&["attach"]), columns, rows);
        tui.shows("›");
        tui.press("\x18t");
        has_size(&format!("{} {columns}", rows - 1));
        tui
    });
    big.press(" ");
    has_size("44 150");
    small.press(" ");
    has_size("14 50");
    small.press("\x18t");
    has_size("44 150");
}
