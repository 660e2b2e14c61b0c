//! What the terminal says of its size, and the locale of its text.

use std::env;

use ratatui::layout::Size;

const USUAL_SIZE: Size = Size::new(80, 24);

/// A frame takes memory for each cell, and a terminal can claim four billion.
const LARGEST_SIDE: u16 = 1000;

/// A serial line, or a container's terminal that nobody has sized, reports nothing.
fn reported_size() -> Option<Size> {
    let size = rustix::termios::tcgetwinsize(rustix::stdio::stdout()).ok()?;
    (size.ws_col > 0 && size.ws_row > 0).then(|| Size::new(size.ws_col, size.ws_row))
}

pub fn size() -> Size {
    let side = |name| env::var(name).ok()?.parse().ok().filter(|cells| *cells > 0);
    let from_variables = || Some(Size::new(side("COLUMNS")?, side("LINES")?));
    let Size { width, height } = reported_size().or_else(from_variables).unwrap_or(USUAL_SIZE);
    Size::new(width.min(LARGEST_SIDE), height.min(LARGEST_SIDE))
}

/// Says what will look wrong, and why.
pub fn shortfall() -> Option<String> {
    let size = reported_size().is_none().then(|| {
        let Size { width, height } = size();
        format!("The terminal reports no size, so {width}x{height} is assumed; stty sets one.")
    });
    let sentences: Vec<_> = other_charset().into_iter().chain(size).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// A locale that names no charset, such as `C`, says nothing of the terminal: most containers have it.
fn other_charset() -> Option<String> {
    let set = |name| Some((name, env::var(name).ok().filter(|locale| !locale.is_empty())?));
    let (name, locale) = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set)?;
    let charset = locale.split_once('.')?.1.to_lowercase().replace('-', "");
    let complaint =
        || format!("snaga reads and writes UTF-8, but {name} is {locale}; only ASCII will be right.");
    (!charset.starts_with("utf8")).then(complaint)
}
