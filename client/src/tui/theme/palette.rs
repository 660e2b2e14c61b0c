//! What each ink looks like in each theme, on each kind of terminal.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

use super::{Ink, PLAIN};

/// How many colours the terminal has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    None,
    Sixteen,
    Indexed,
    True,
}

impl Depth {
    pub fn detect() -> Self {
        const RICH: [&str; 7] = ["256color", "direct", "alacritty", "foot", "ghostty", "kitty", "wezterm"];
        let [no_color, colorterm, term] =
            ["NO_COLOR", "COLORTERM", "TERM"].map(|name| std::env::var(name).unwrap_or_default());
        if !no_color.is_empty() || term == "dumb" {
            Self::None
        } else if matches!(colorterm.as_str(), "truecolor" | "24bit") {
            Self::True
        } else if RICH.iter().any(|name| term.contains(name)) {
            Self::Indexed
        } else {
            Self::Sixteen
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Theme {
    Classic,
    Dark,
    Light,
}

/// A true colour, and its stand-in among the 256. The nearest would turn the tints grey.
type Shade = (u32, u8);

/// Each ink in the terminal's own colours, in the dark theme and in the light one, in the order of [`Ink`].
#[rustfmt::skip]
const SWATCHES: [(Ink, Style, Shade, Shade); Ink::Removed as usize + 1] = [
    (Ink::Text,      PLAIN,                      (0xd8dce4, 253), (0x24292f, 235)),
    (Ink::Quiet,     PLAIN.dim(),                (0x8891a0, 245), (0x656d76, 242)),
    (Ink::Rule,      PLAIN.dim(),                (0x3d4452, 239), (0xc5ccd4, 250)),
    (Ink::Accent,    PLAIN.fg(Color::Cyan),      (0x6cb6ff,  75), (0x0960cc,  26)),
    (Ink::Good,      PLAIN.fg(Color::Green),     (0x7fd18b, 114), (0x1a7f37,  28)),
    (Ink::Warning,   PLAIN.fg(Color::Yellow),    (0xe5c07b, 179), (0x9a6700, 130)),
    (Ink::Bad,       PLAIN.fg(Color::Red),       (0xf47f7f, 210), (0xcf222e, 160)),
    (Ink::Keyword,   PLAIN.fg(Color::Magenta),   (0xcf9bf5, 177), (0x9a2fae,  91)),
    (Ink::Literal,   PLAIN.fg(Color::Green),     (0xa5d68a, 150), (0x22742f,  22)),
    (Ink::Constant,  PLAIN.fg(Color::Yellow),    (0xf2a86f, 215), (0xb14c00, 130)),
    (Ink::Function,  PLAIN.fg(Color::LightBlue), (0x82b4ff, 111), (0x1f55c4,  25)),
    (Ink::Type,      PLAIN.fg(Color::Cyan),      (0x6fd3d0,  80), (0x08727e,  30)),
    (Ink::Page,      PLAIN,                      (0x15181e, 233), (0xffffff, 231)),
    (Ink::Surface,   PLAIN,                      (0x20242d, 235), (0xf1f3f6, 255)),
    (Ink::Selection, PLAIN.reversed().not_dim(), (0x2b3d5c, 238), (0xd3e5fd, 153)),
    (Ink::Added,     PLAIN.fg(Color::Green),     (0x193524,  22), (0xdcf8e3, 194)),
    (Ink::Removed,   PLAIN.fg(Color::Red),       (0x422024,  52), (0xffe5e3, 224)),
];

type Looks = [Style; SWATCHES.len()];

pub struct Palette {
    pub has_colour: bool,
    usual: Looks,
    /// The classic theme does not know the terminal's background, so a tinted line brings its own text colours.
    on_tint: Looks,
}

impl Palette {
    pub fn new(theme: &str, depth: Depth) -> Self {
        let theme = match theme {
            "dark" => Theme::Dark,
            "light" => Theme::Light,
            _ => Theme::Classic,
        };
        let looks = |theme| {
            SWATCHES.map(|(ink, own, dark, light)| match (theme, depth) {
                (_, Depth::None) => Style { fg: None, ..own },
                (Theme::Classic, _) | (_, Depth::Sixteen) => in_sixteen(ink, own, theme),
                (Theme::Dark, _) => shaded(ink, dark, depth),
                (Theme::Light, _) => shaded(ink, light, depth),
            })
        };
        let borrows_tints = theme == Theme::Classic && depth >= Depth::Indexed;
        Self {
            has_colour: depth > Depth::None,
            usual: looks(theme),
            on_tint: looks(if borrows_tints { Theme::Dark } else { theme }),
        }
    }

    pub fn paint(&self, buffer: &mut Buffer) {
        let ink = |color, otherwise: Ink| match color {
            Color::Indexed(ink) if usize::from(ink) < SWATCHES.len() => ink.into(),
            _ => otherwise as usize,
        };
        for cell in &mut buffer.content {
            let front = ink(cell.fg, Ink::Text);
            let back = ink(cell.bg, Ink::Page);
            let looks = if back >= Ink::Added as usize { &self.on_tint } else { &self.usual };
            cell.fg = Color::Reset;
            cell.bg = Color::Reset;
            cell.set_style(looks[front]).set_style(looks[back]);
        }
    }
}

fn shaded(ink: Ink, (rgb, index): Shade, depth: Depth) -> Style {
    let color = if depth == Depth::True { Color::from_u32(rgb) } else { Color::Indexed(index) };
    if ink.is_background() { PLAIN.bg(color) } else { PLAIN.fg(color) }
}

fn in_sixteen(ink: Ink, own: Style, theme: Theme) -> Style {
    let (text, page) = match theme {
        Theme::Classic => (Color::Reset, Color::Reset),
        Theme::Dark => (Color::Gray, Color::Black),
        Theme::Light => (Color::Black, Color::White),
    };
    match (ink, own.fg, theme) {
        (Ink::Selection, ..) => own.fg(text).bg(page),
        _ if ink.is_background() => own.bg(page),
        // These are too pale to read on white.
        (_, Some(Color::Yellow), Theme::Light) => own.fg(Color::Magenta),
        (_, Some(Color::Cyan | Color::LightBlue), Theme::Light) => own.fg(Color::Blue),
        (_, color, _) => own.fg(color.unwrap_or(text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swatches_are_in_the_order_of_the_inks() {
        assert!(SWATCHES.iter().enumerate().all(|(index, (ink, ..))| *ink as usize == index));
    }
}
