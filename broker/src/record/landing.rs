//! A session's own worktree, and the way of its work to the branch that it started from.

use serde::{Deserialize, Serialize};
use serde_with::serde_as;
use snaga_shared::{Author, EventKind, LANDED, NOT_LANDED, Seq, SessionId, Unlanded};

use super::borrowed::StoredAuthor;

#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum LandingRecord {
    /// A worktree was made for the session.
    Entered {
        branch: String,
        base: Option<String>,
    },
    /// The call that follows runs `worktree.setup`.
    SetupBegun {
        unattended: bool,
    },
    SetupEnded {
        failure: Option<String>,
    },
    /// What the worktree held at the end of a turn.
    Measured {
        #[serde(with = "StoredUnlanded")]
        unlanded: Unlanded,
    },
    /// Opens a turn if none is open. The work lands once the agent has finished.
    Asked {
        order: LandingOrder,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    /// This is on disk before the base moves, so that git can be asked whether it has. The call that follows
    /// it, if one does, is the check.
    Prepared(Candidate),
    /// The message that follows asks the agent to mend something.
    SentBack {
        cause: String,
    },
    /// The work has landed, and the session leaves its worktree, which is then removed.
    Leaving(Departure),
    Ended {
        landed: bool,
        news: String,
    },
}

/// How a session's work is to land.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LandingOrder {
    /// This takes the place of `land.check`.
    pub check: Option<String>,
    pub squash: bool,
    /// The worktree stays, and the session in it.
    pub keep: bool,
    /// This takes the place of the branch that the worktree started from.
    pub onto: Option<String>,
    /// It lands even what the agent has left half done.
    pub force: bool,
    /// The landings that must have ended first. Each was asked for earlier, so none waits for itself.
    pub after: Vec<EarlierLanding>,
    /// Nobody will answer an approval.
    pub unattended: bool,
    /// An agent asks for it, and not a person.
    pub by_lead: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct EarlierLanding {
    pub session: SessionId,
    pub asked: Seq,
}

/// Work that has been put on top of the base. Each field but the last is the id of a commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    /// Where the base was.
    pub onto: String,
    /// Where the worktree's branch is.
    pub tip: String,
    /// Where the base is to be. It has the files of `tip`, and differs from it only if it is squashed.
    pub commit: String,
    pub commits: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Departure {
    /// The folder that the session worked in.
    pub from: String,
    /// What people are told of the landing itself.
    pub news: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Unlanded")]
struct StoredUnlanded {
    base: Option<String>,
    ahead: u64,
    files: u64,
    added: u64,
    removed: u64,
}

impl LandingRecord {
    pub(super) fn into_event(self) -> EventKind {
        let (about, text) = match self {
            Self::Entered { branch, .. } => {
                ("worktree", format!("This session has a worktree of its own, on {branch}"))
            }
            Self::SetupBegun { .. } => ("worktree", "worktree.setup runs".to_owned()),
            Self::SetupEnded { .. } | Self::Measured { .. } => ("worktree", String::new()),
            Self::Asked { by, .. } => ("landing", format!("{by} asked to land this work")),
            Self::Prepared(_) | Self::Leaving(_) => ("landing", String::new()),
            Self::SentBack { cause } => {
                ("landing", format!("The work goes back to the agent, because {cause}"))
            }
            Self::Ended { landed: true, news } => (LANDED, news),
            Self::Ended { landed: false, news } => (NOT_LANDED, news),
        };
        EventKind::Remark { about: about.into(), text }
    }
}
