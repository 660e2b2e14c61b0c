//! What the overview asks before it acts on a session, and the order that comes of the answer.

use snaga_shared::{SessionId, SessionInfo};

use crate::text;

/// Something that the user wants done to a session.
#[derive(Clone)]
pub struct Order {
    pub session: SessionId,
    pub deed: Deed,
    /// What was typed: a name, or nothing.
    pub words: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Deed {
    /// Starts another session in this one's folder.
    Create {
        worktree: bool,
    },
    Rename,
    Land,
    Kill,
    AcceptPlan,
}

/// An order that waits for a name or for a yes. It stays with its session, however the list changes meanwhile.
pub struct Prompt {
    pub order: Order,
    pub question: String,
}

impl Prompt {
    pub fn for_key(key: char, session: &SessionInfo) -> Option<Self> {
        let name = text::fit(&session.name, 24);
        let folder = text::short_folder(&session.workspace);
        let folder = folder.rsplit('/').find(|part| !part.is_empty()).unwrap_or("/");
        let folder = text::fit(folder, 24);
        let base =
            session.unlanded.as_ref().and_then(|unlanded| unlanded.base.as_deref()).unwrap_or("its base");
        let (deed, question) = match key {
            'c' => (Deed::Create { worktree: false }, format!("New session in {folder}, named:")),
            'w' => (Deed::Create { worktree: true }, "New session in a worktree, named:".to_owned()),
            'r' => (Deed::Rename, format!("Rename {name} to:")),
            'l' => (Deed::Land, format!("Land {name} on {}?", text::fit(base, 24))),
            'x' => (Deed::Kill, format!("Kill {name}? Its history stays.")),
            _ => return None,
        };
        Some(Self { order: Order { session: session.id, deed, words: String::new() }, question })
    }

    pub fn wants_a_name(&self) -> bool {
        matches!(self.order.deed, Deed::Create { .. } | Deed::Rename)
    }
}
