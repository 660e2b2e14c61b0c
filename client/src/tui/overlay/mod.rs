//! What opens above the input: a menu to choose from, a panel to read, or the overview of sessions.

mod file_picker;
mod key_help;
mod menu;
mod menus;
mod overview;
mod panel;
mod preview;

use snaga_shared::{Answer, Seq, SessionId};

pub use self::file_picker::escaped;
pub use self::menu::Menu;
use self::menu::MenuKind;
pub use self::overview::{Deed, Order, Overview};
pub use self::panel::Panel;
use self::preview::Preview;
use super::input::History;
use super::keys::{Action, KeyUse};
use super::sessions::SessionList;

pub enum Overlay {
    None,
    Menu(Menu),
    Panel(Panel),
    Overview(Box<Overview>),
}

/// What an overlay makes of a key or a click. `App::react` carries it out.
pub enum Reaction {
    /// The key goes on to whatever lies below.
    Ignored,
    Used,
    Close,
    /// The input becomes this text.
    Write(String),
    /// The input becomes this text, and is sent.
    Send(String),
    Copy(String),
    Show(SessionId),
    Terminal(Seq),
    Answer(Answer),
    Order(Order),
}

impl Overlay {
    /// Returns whether typing goes to it, and not to the input.
    pub fn has_focus(&self) -> bool {
        match self {
            Self::None | Self::Panel(_) => false,
            Self::Menu(menu) => !matches!(menu.kind, MenuKind::Completions(_)),
            Self::Overview(_) => true,
        }
    }

    /// Says whether the menu for a draft that begins with `+` is open, or about to.
    pub fn is_menu_for(&self, typed: &str) -> bool {
        match self {
            Self::Menu(menu) => matches!(&menu.kind, MenuKind::Completions(of) if !of.contains('@')),
            other => typed == "+" && matches!(other, Self::None),
        }
    }

    pub fn preview(&mut self) -> Option<&mut Preview> {
        match self {
            Self::Overview(overview) => Some(&mut overview.preview),
            Self::None | Self::Menu(_) | Self::Panel(_) => None,
        }
    }

    /// Reacts to an action. `command` is the slash command in the input.
    pub fn on_action(&mut self, action: Action, sessions: &SessionList, command: Option<&str>) -> Reaction {
        let is_cancel = matches!(action, Action::Clear | Action::Leave);
        match self {
            Self::None => Reaction::Ignored,
            Self::Overview(overview) if action == Action::Close => overview.back_out(),
            _ if action == Action::Close => Reaction::Close,
            Self::Panel(_) if is_cancel => Reaction::Close,
            Self::Panel(panel) => panel.on_action(action),
            _ if is_cancel && self.has_focus() => Reaction::Close,
            Self::Menu(menu) => menu.on_action(action, command),
            Self::Overview(overview) => overview.on_action(action, sessions),
        }
    }

    pub fn on_char(&mut self, c: char, sessions: &SessionList) -> Reaction {
        if let Self::Overview(overview) = self {
            return overview.on_char(c, sessions);
        }
        match self.on_paste(c.encode_utf8(&mut [0; 4])) {
            KeyUse::Used => Reaction::Used,
            KeyUse::Passed => Reaction::Ignored,
        }
    }

    /// Takes the text if it has the focus. A panel closes to make way for it.
    pub fn on_paste(&mut self, text: &str) -> KeyUse {
        let has_focus = self.has_focus();
        match self {
            Self::Menu(menu) if has_focus => menu.narrow(text),
            Self::Panel(_) => *self = Self::None,
            Self::Overview(overview) => overview.on_paste(text),
            _ => {}
        }
        if has_focus { KeyUse::Used } else { KeyUse::Passed }
    }

    pub fn on_click(&mut self, item: usize, sessions: &SessionList) -> Reaction {
        match self {
            Self::Menu(menu) => menu.on_click(item),
            Self::Overview(overview) => overview.on_click(item, sessions),
            Self::None | Self::Panel(_) => Reaction::Ignored,
        }
    }

    /// Returns whether it would show earlier messages than the input's history holds.
    pub fn wants_history(&self) -> bool {
        matches!(self, Self::Menu(menu) if menu.kind == MenuKind::History && menu.is_running_out())
    }

    pub fn show_history(&mut self, history: &History) {
        if let Self::Menu(menu) = self
            && menu.kind == MenuKind::History
        {
            menu.fill(menus::sent_messages(history));
        }
    }

    pub fn fill_panel(&mut self, section: usize, text: String) {
        if let Self::Panel(panel) = self {
            panel.set_section(section, text);
        }
    }
}
