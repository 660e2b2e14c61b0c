//! What opens above the input: a menu to choose from, a panel to read, or the overview of sessions.

mod menu;
mod menus;
mod overview;
mod panel;
mod preview;

use snaga_shared::{Answer, Seq, SessionId};

pub use self::menu::Menu;
use self::menu::Source;
pub use self::overview::Overview;
pub use self::panel::Panel;
use super::input::History;
use super::keys::Action;
use super::sessions::Roster;

pub enum Overlay {
    None,
    Menu(Menu),
    Panel(Panel),
    Overview(Box<Overview>),
}

/// What an overlay makes of a key or a click. `App::settle` carries it out.
pub enum Outcome {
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
}

impl Overlay {
    /// Whether typing goes to it, and not to the input.
    pub fn has_focus(&self) -> bool {
        match self {
            Self::None | Self::Panel(_) => false,
            Self::Menu(menu) => !matches!(menu.source, Source::Input(_)),
            Self::Overview(_) => true,
        }
    }

    /// `command` is the slash command in the input.
    pub fn on_action(&mut self, action: Action, roster: &Roster, command: Option<&str>) -> Outcome {
        let is_cancel = matches!(action, Action::Clear | Action::Leave);
        match self {
            Self::None => Outcome::Ignored,
            Self::Overview(overview) if action == Action::Close => overview.back_out(),
            _ if action == Action::Close => Outcome::Close,
            Self::Panel(_) if is_cancel => Outcome::Close,
            Self::Panel(panel) => panel.on_action(action),
            _ if is_cancel && self.has_focus() => Outcome::Close,
            Self::Menu(menu) => menu.on_action(action, command),
            Self::Overview(overview) => overview.on_action(action, roster),
        }
    }

    pub fn on_char(&mut self, c: char, roster: &Roster) -> Outcome {
        if let Self::Overview(overview) = self {
            return overview.on_char(c, roster);
        }
        if self.on_paste(c.encode_utf8(&mut [0; 4])) { Outcome::Used } else { Outcome::Ignored }
    }

    /// Returns whether it takes the text. A panel makes way for it.
    pub fn on_paste(&mut self, text: &str) -> bool {
        let has_focus = self.has_focus();
        match self {
            Self::Menu(menu) if has_focus => menu.narrow(text),
            Self::Panel(_) => *self = Self::None,
            _ => {}
        }
        has_focus
    }

    pub fn on_click(&mut self, item: usize, roster: &Roster) -> Outcome {
        match self {
            Self::Menu(menu) => menu.on_click(item),
            Self::Overview(overview) => overview.on_click(item, roster),
            Self::None | Self::Panel(_) => Outcome::Ignored,
        }
    }

    /// Whether it would show earlier messages than the input's history holds.
    pub fn wants_history(&self) -> bool {
        matches!(self, Self::Menu(menu) if menu.source == Source::History && menu.is_running_out())
    }

    pub fn show_history(&mut self, history: &History) {
        if let Self::Menu(menu) = self
            && menu.source == Source::History
        {
            menu.fill(menus::sent(history));
        }
    }
}
