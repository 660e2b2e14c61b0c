//! What reaches a person who looks at another window: the terminal's title, and its notices for the desktop.

/// The terminal keeps a stack of titles, so the one from before snaga comes back.
pub const SAVE_TITLE: &str = "\x1b[22;2t";
pub const RESTORE_TITLE: &str = "\x1b[23;2t";

/// These variables are set by terminals that know OSC 777 and not OSC 9. They are inherited through tmux.
const SIGNS_OF_OSC_777: [&str; 2] = ["VTE_VERSION", "KONSOLE_VERSION"];
const TERMS_WITH_OSC_777: [&str; 2] = ["foot", "rxvt"];

/// `title` must hold no control character.
pub fn title(title: &str) -> String {
    format!("\x1b]2;{title}\x1b\\")
}

/// `text` must hold no control character.
pub fn notice(text: &str, variable: impl Fn(&str) -> Option<String>) -> String {
    let term = variable("TERM").unwrap_or_default();
    let wants_777 = SIGNS_OF_OSC_777.iter().any(|name| variable(name).is_some())
        || TERMS_WITH_OSC_777.iter().any(|name| term.starts_with(name));
    let sequence = if wants_777 {
        format!("\x1b]777;notify;snaga;{}\x1b\\", text.replace(';', ","))
    } else {
        // The prefix also keeps a name such as `4;1` from being read as a command.
        format!("\x1b]9;snaga: {text}\x1b\\")
    };
    match variable("TMUX") {
        Some(_) => format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b")),
        None => sequence,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_is_written_as_the_terminal_takes_it() {
        for (name, value, expected) in [
            ("TERM", "xterm-kitty", "\x1b]9;snaga: a;b\x1b\\"),
            ("TERM", "foot-extra", "\x1b]777;notify;snaga;a,b\x1b\\"),
            ("VTE_VERSION", "7600", "\x1b]777;notify;snaga;a,b\x1b\\"),
            ("TMUX", "/tmp/default,1,0", "\x1bPtmux;\x1b\x1b]9;snaga: a;b\x1b\x1b\\\x1b\\"),
        ] {
            assert_eq!(notice("a;b", |asked| (asked == name).then(|| value.to_owned())), expected);
        }
    }
}
