//! The row that offers a plan.

use crate::text;
use crate::tui::keys::{Action, Keymap};
use crate::tui::render::{Margin, Rows};
use crate::tui::theme;

pub fn offer(keymap: &Keymap, width: usize) -> Rows {
    let accept =
        keymap.hint(Action::AcceptPlan, "accepts it").unwrap_or_else(|| "/proceed accepts it".into());
    let offer = text::fit(&format!("A plan waits · {accept}"), width.saturating_sub(2));
    let style = theme::WARNING.bold();
    Margin::hanging("? ", style).text(&offer, style, width)
}
