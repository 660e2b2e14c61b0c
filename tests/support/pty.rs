//! The real client on a real pty, seen through a terminal emulator.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::PATIENCE;

struct Seen {
    parser: vt100::Parser,
    raw: Vec<u8>,
    is_closed: bool,
}

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    seen: Arc<(Mutex<Seen>, Condvar)>,
}

impl Pty {
    pub fn spawn(command: &Command, cols: u16, rows: u16) -> Self {
        let pair =
            portable_pty::native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        command
            .get_envs()
            .for_each(|(name, value)| value.into_iter().for_each(|value| builder.env(name, value)));
        builder.cwd(command.get_current_dir().unwrap());
        let child = pair.slave.spawn_command(builder).unwrap();

        let seen = Seen {
            parser: vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0),
            raw: Vec::new(),
            is_closed: false,
        };
        let seen = Arc::new((Mutex::new(seen), Condvar::new()));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), seen.clone());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            loop {
                let count = output.read(&mut buffer).unwrap_or(0);
                let mut seen = shared.0.lock().unwrap();
                seen.parser.process(&buffer[..count]);
                seen.raw.extend(&buffer[..count]);
                seen.is_closed = count == 0;
                shared.1.notify_all();
                if seen.is_closed {
                    return;
                }
            }
        });
        Self { keyboard: pair.master.take_writer().unwrap(), master: pair.master, child, seen }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn paste(&mut self, text: &str) {
        self.press(&format!("\x1b[200~{text}\x1b[201~"));
    }

    pub fn enter(&mut self, text: &str) {
        self.paste(text);
        self.press("\r");
    }

    /// The emulator keeps its size, since it cannot follow the client down to one cell.
    pub fn resize(&self, cols: u16, rows: u16) {
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    /// Waits for a whole frame of which `holds` is true, and returns its text.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> String {
        let is_shown = |seen: &Seen| {
            (seen.is_closed || seen.raw.ends_with(b"\x1b[?2026l")) && holds(seen.parser.screen())
        };
        let (lock, changed) = &*self.seen;
        let (seen, _) = changed
            .wait_timeout_while(lock.lock().unwrap(), PATIENCE, |seen| !seen.is_closed && !is_shown(seen))
            .unwrap();
        let (is_shown, text) = (is_shown(&seen), text_of(seen.parser.screen()));
        drop(seen);
        assert!(is_shown, "the screen never showed {what}:\n{text}");
        text
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        self.until(text, |screen| text_of(screen).contains(text))
    }

    #[track_caller]
    pub fn hides(&self, text: &str) -> String {
        self.until(&format!("anything without {text}"), |screen| !text_of(screen).contains(text))
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.0.lock().unwrap().raw).into_owned()
    }

    /// Waits for the client to say `farewell` and exit, with the terminal as it found it.
    #[track_caller]
    pub fn ends(&mut self, farewell: &str) -> u32 {
        self.until(farewell, |screen| !screen.alternate_screen() && screen.contents().contains(farewell));
        self.until("the usual modes", |screen| !screen.bracketed_paste() && !screen.hide_cursor());
        assert!(
            format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"),
            "raw mode is still on"
        );
        self.child.wait().unwrap().exit_code()
    }
}

fn text_of(screen: &vt100::Screen) -> String {
    screen.rows(0, screen.size().1.get()).map(|row| row.trim_end().to_owned() + "\n").collect()
}

impl Drop for Pty {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            super::signal(self.pid(), rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
