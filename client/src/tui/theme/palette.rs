//! What each ink styles like in each theme, on each kind of terminal.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

use super::{Ink, PLAIN};

/// How many colours the terminal has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColourDepth {
    None,
    Sixteen,
    Indexed,
    True,
}

impl ColourDepth {
    pub fn detect() -> Self {
        const RICH: [&str; 7] = ["256color", "direct", "alacritty", "foot", "ghostty", "kitty", "wezterm"];
        let variable = |name| std::env::var(name).unwrap_or_default();
        let term = variable("TERM");
        if !variable("NO_COLOR").is_empty() || term == "dumb" {
            Self::None
        } else if matches!(variable("COLORTERM").as_str(), "truecolor" | "24bit") {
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
#[derive(Clone, Copy)]
struct Shade {
    rgb: u32,
    index: u8,
}

/// One ink in the terminal's own colours, in the dark theme and in the light one.
#[derive(Clone, Copy)]
struct Swatch {
    ink: Ink,
    own: Style,
    dark: Shade,
    light: Shade,
}

const fn swatch(ink: Ink, own: Style, dark: Shade, light: Shade) -> Swatch {
    Swatch { ink, own, dark, light }
}

/// Stands out without a background of its own, and even without colour.
const fn marked(colour: Color) -> Style {
    PLAIN.fg(colour).reversed().not_dim()
}

const fn shade(rgb: u32, index: u8) -> Shade {
    Shade { rgb, index }
}

/// The swatches are in the order of [`Ink`].
#[rustfmt::skip]
const SWATCHES: [Swatch; Ink::Found as usize + 1] = [
    swatch(Ink::Text,      PLAIN,                      shade(0xd8dce4, 253), shade(0x24292f, 235)),
    swatch(Ink::Quiet,     PLAIN.dim(),                shade(0x8891a0, 245), shade(0x656d76, 242)),
    swatch(Ink::Rule,      PLAIN.dim(),                shade(0x3d4452, 239), shade(0xc5ccd4, 250)),
    swatch(Ink::Accent,    PLAIN.fg(Color::Cyan),      shade(0x6cb6ff,  75), shade(0x0960cc,  26)),
    swatch(Ink::Good,      PLAIN.fg(Color::Green),     shade(0x7fd18b, 114), shade(0x1a7f37,  28)),
    swatch(Ink::Warning,   PLAIN.fg(Color::Yellow),    shade(0xe5c07b, 179), shade(0x9a6700, 130)),
    swatch(Ink::Bad,       PLAIN.fg(Color::Red),       shade(0xf47f7f, 210), shade(0xcf222e, 160)),
    swatch(Ink::Keyword,   PLAIN.fg(Color::Magenta),   shade(0xcf9bf5, 177), shade(0x9a2fae,  91)),
    swatch(Ink::Literal,   PLAIN.fg(Color::Green),     shade(0xa5d68a, 150), shade(0x22742f,  22)),
    swatch(Ink::Constant,  PLAIN.fg(Color::Yellow),    shade(0xf2a86f, 215), shade(0xb14c00, 130)),
    swatch(Ink::Function,  PLAIN.fg(Color::LightBlue), shade(0x82b4ff, 111), shade(0x1f55c4,  25)),
    swatch(Ink::Type,      PLAIN.fg(Color::Cyan),      shade(0x6fd3d0,  80), shade(0x08727e,  30)),
    swatch(Ink::Page,      PLAIN,                      shade(0x15181e, 233), shade(0xffffff, 231)),
    swatch(Ink::Surface,   PLAIN,                      shade(0x20242d, 235), shade(0xf1f3f6, 255)),
    swatch(Ink::Selection, PLAIN.reversed().not_dim(), shade(0x2b3d5c, 238), shade(0xd3e5fd, 153)),
    swatch(Ink::Added,     PLAIN.fg(Color::Green),     shade(0x193524,  22), shade(0xdcf8e3, 194)),
    swatch(Ink::Removed,   PLAIN.fg(Color::Red),       shade(0x422024,  52), shade(0xffe5e3, 224)),
    swatch(Ink::AddedWords,   marked(Color::Green),    shade(0x24603a,  28), shade(0xabf0bd, 157)),
    swatch(Ink::RemovedWords, marked(Color::Red),      shade(0x7d2f36,  88), shade(0xffbdb8, 217)),
    swatch(Ink::Found,        marked(Color::Yellow),   shade(0x6b5410,  94), shade(0xffe58a, 222)),
];

type InkStyles = [Style; SWATCHES.len()];

pub struct Palette {
    pub has_colour: bool,
    usual: InkStyles,
    /// A tinted line brings its own text colours, since the classic theme does not know the terminal's.
    on_tint: InkStyles,
}

impl Palette {
    pub fn new(theme: &str, depth: ColourDepth) -> Self {
        let theme = match theme {
            "dark" => Theme::Dark,
            "light" => Theme::Light,
            _ => Theme::Classic,
        };
        let styles = |theme| {
            SWATCHES.map(|Swatch { ink, own, dark, light }| match theme {
                _ if depth == ColourDepth::None => Style { fg: None, ..own },
                Theme::Dark if depth >= ColourDepth::Indexed => shaded(ink, dark, depth),
                Theme::Light if depth >= ColourDepth::Indexed => shaded(ink, light, depth),
                _ => in_sixteen(ink, own, theme),
            })
        };
        let borrows_tints = theme == Theme::Classic && depth >= ColourDepth::Indexed;
        Self {
            has_colour: depth > ColourDepth::None,
            usual: styles(theme),
            on_tint: styles(if borrows_tints { Theme::Dark } else { theme }),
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
            let styles = if back >= Ink::Added as usize { &self.on_tint } else { &self.usual };
            cell.fg = Color::Reset;
            cell.bg = Color::Reset;
            cell.set_style(styles[front]).set_style(styles[back]);
        }
    }
}

fn shaded(ink: Ink, Shade { rgb, index }: Shade, depth: ColourDepth) -> Style {
    let color = if depth == ColourDepth::True { Color::from_u32(rgb) } else { Color::Indexed(index) };
    if ink.is_background() { PLAIN.bg(color) } else { PLAIN.fg(color) }
}

fn in_sixteen(ink: Ink, own: Style, theme: Theme) -> Style {
    let base = match theme {
        Theme::Classic => PLAIN.fg(Color::Reset).bg(Color::Reset),
        Theme::Dark => PLAIN.fg(Color::Gray).bg(Color::Black),
        Theme::Light => PLAIN.fg(Color::Black).bg(Color::White),
    };
    if ink == Ink::Selection {
        return own.patch(base);
    }
    if ink.is_background() {
        return Style { bg: base.bg, ..own };
    }
    match own.fg {
        // These are too pale to read on white.
        Some(Color::Yellow) if theme == Theme::Light => own.fg(Color::Magenta),
        Some(Color::Cyan | Color::LightBlue) if theme == Theme::Light => own.fg(Color::Blue),
        Some(_) => own,
        None => Style { fg: base.fg, ..own },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swatches_are_in_the_order_of_the_inks() {
        assert!(SWATCHES.iter().enumerate().all(|(index, swatch)| swatch.ink as usize == index));
    }
}
