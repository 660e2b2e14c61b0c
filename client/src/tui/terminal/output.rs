//! Gathers what is written to the terminal. Crossterm names even the first sixteen colours in the
//! syntax of the 256, so they are respelled here in the one that every colour terminal knows.

use std::io::{self, Write};

use super::writer::Writer;

pub struct Output {
    gathered: Vec<u8>,
    writer: Writer,
}

impl Output {
    pub fn to(writer: Writer) -> Self {
        Self { gathered: Vec::new(), writer }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.gathered.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let gathered = std::mem::take(&mut self.gathered);
        self.writer.send(respell(&String::from_utf8_lossy(&gathered)).into_bytes());
        Ok(())
    }
}

fn respell(written: &str) -> String {
    const START: &str = "\x1b[";
    let mut pieces = written.split(START);
    let mut respelled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (numbers, rest) = piece.split_at(piece.find(char::is_alphabetic).unwrap_or(0));
        respelled.push_str(START);
        if rest.starts_with('m') && numbers.contains("8;5;") {
            respelled.push_str(&shorten(&numbers.split(';').collect::<Vec<_>>()).join(";"));
        } else {
            respelled.push_str(numbers);
        }
        respelled.push_str(rest);
    }
    respelled
}

fn shorten(mut numbers: &[&str]) -> Vec<String> {
    let mut short = Vec::new();
    loop {
        match numbers {
            [layer @ ("38" | "48"), "5", index, rest @ ..] => {
                let code = basic(layer, index).map(|code| code.to_string());
                short.push(code.unwrap_or_else(|| numbers[..3].join(";")));
                numbers = rest;
            }
            // The numbers of a true colour must not be read as the start of another.
            ["38" | "48", "2", _, _, _, rest @ ..] => {
                short.push(numbers[..5].join(";"));
                numbers = rest;
            }
            [other, rest @ ..] => {
                short.push(other.to_string());
                numbers = rest;
            }
            [] => return short,
        }
    }
}

/// Returns the short code for one of the first sixteen colours, in the foreground or the background.
fn basic(layer: &str, index: &str) -> Option<u8> {
    let foreground = match index.parse().ok()? {
        normal @ 0..8 => 30 + normal,
        bright @ 8..16 => 90 + bright - 8,
        _ => return None,
    };
    Some(if layer == "48" { foreground + 10 } else { foreground })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_sixteen_colours_are_respelled() {
        assert_eq!(respell("a\x1b[38;5;6;48;5;15m38;5;1m\x1b[38;5;1H"), "a\x1b[36;107m38;5;1m\x1b[38;5;1H");
        assert_eq!(respell("\x1b[38;2;38;5;1;48;5;22m"), "\x1b[38;2;38;5;1;48;5;22m");
    }
}
