//! The real client on a real pty, seen through a terminal emulator.

use std::cell::Cell;
use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::PATIENCE;

const END_OF_FRAME: &[u8] = b"\x1b[?2026l";

struct Seen {
    parser: vt100::Parser,
    raw: Vec<u8>,
    /// At least this many have been drawn.
    frames: usize,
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
            frames: 0,
            is_closed: false,
        };
        let seen = Arc::new((Mutex::new(seen), Condvar::new()));
        let mut output = pair.master.try_clone_reader().unwrap();
        let shared = seen.clone();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            loop {
                let count = output.read(&mut buffer).unwrap_or(0);
                let mut seen = shared.0.lock().unwrap();
                seen.parser.process(&buffer[..count]);
                seen.raw.extend(&buffer[..count]);
                seen.frames += usize::from(seen.raw.ends_with(END_OF_FRAME));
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

    /// The row and column at which `text` starts, in a row without wide characters before it.
    pub fn find(screen: &vt100::Screen, text: &str) -> Option<(u16, u16)> {
        let place = |(row, line): (u16, &str)| Some((row, line[..line.find(text)?].chars().count() as u16));
        (0..).zip(text_of(screen).lines()).find_map(place)
    }

    /// Where `text` comes to stand, as a mouse report has it.
    #[track_caller]
    fn aim_at(&self, text: &str) -> String {
        let place = Cell::new(None);
        self.until(text, |screen| {
            place.set(Self::find(screen, text));
            place.get().is_some()
        });
        place.get().map(|(row, column)| format!("{};{}", column + 1, row + 1)).unwrap()
    }

    #[track_caller]
    pub fn click(&mut self, text: &str) {
        let place = self.aim_at(text);
        self.press(&format!("\x1b[<0;{place}M\x1b[<0;{place}m"));
    }

    #[track_caller]
    pub fn hover(&mut self, text: &str) {
        let place = self.aim_at(text);
        self.press(&format!("\x1b[<35;{place}M"));
    }

    /// The emulator keeps its size, since it cannot follow the client down to one cell.
    pub fn resize(&self, cols: u16, rows: u16) {
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    /// Waits for a whole frame of which `holds` is true, and returns its text.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> String {
        let is_shown =
            |seen: &Seen| (seen.is_closed || seen.raw.ends_with(END_OF_FRAME)) && holds(seen.parser.screen());
        let (lock, changed) = &*self.seen;
        let (seen, _) = changed
            .wait_timeout_while(lock.lock().unwrap(), PATIENCE, |seen| !seen.is_closed && !is_shown(seen))
            .unwrap();
        let is_shown = is_shown(&seen);
        let text = text_of(seen.parser.screen());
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

    #[allow(dead_code, reason = "for the script that draws the picture")]
    pub fn look<T>(&self, at: impl FnOnce(&vt100::Screen) -> T) -> T {
        at(self.seen.0.lock().unwrap().parser.screen())
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.0.lock().unwrap().raw).into_owned()
    }

    pub fn frames(&self) -> usize {
        self.seen.0.lock().unwrap().frames
    }

    fn is_cooked(&self) -> bool {
        format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON")
    }

    /// Waits until the client has left the terminal to another program.
    pub fn until_lent(&self) {
        super::eventually("the terminal is lent", || {
            self.is_cooked() && !self.seen.0.lock().unwrap().parser.screen().alternate_screen()
        });
    }

    /// Waits for the client to say `farewell` and exit, with the terminal as it found it.
    #[track_caller]
    pub fn ends(&mut self, farewell: &str) -> u32 {
        self.until(farewell, |screen| !screen.alternate_screen() && screen.contents().contains(farewell));
        self.until("the usual modes", |screen| {
            !screen.bracketed_paste()
                && !screen.hide_cursor()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        });
        assert!(self.is_cooked(), "raw mode is still on");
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
