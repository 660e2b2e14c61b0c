//! Sessions. One in memory is a journal, which orders all writes, and a feed, which clients read.
//! A task exists only while a turn runs, and the session leaves memory with its last user.

mod answers;
mod attachments;
mod desk;
mod feed;
mod forks;
mod guests;
mod history;
mod inbox;
mod inspect;
mod journal;
mod learning;
mod limits;
mod models;
mod notify;
mod reactions;
mod registry;
mod run;
mod setup;
mod subscription;
mod team;
mod terminals;
mod transfer;
mod turn;

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use snaga_shared::{Author, Role, SessionId};
use tokio::sync::{Mutex, Notify};

pub use guests::account_name;
pub use registry::{Registry, real_folder};
pub use subscription::Subscription;

use self::feed::Feed;
use self::journal::Journal;
use self::setup::EnvironmentSlot;
use crate::exec::Holder;
use crate::files;
use crate::services::Services;
use crate::settings::Environment;
use crate::store::Store;

/// The person behind a request.
#[derive(Clone)]
pub struct Caller {
    pub author: Author,
    /// For the request at hand.
    pub role: Role,
    /// The uid of an account other than the owner's.
    pub guest: Option<u32>,
    pub environment: Option<Arc<Environment>>,
}

impl Caller {
    /// A path on the broker's machine. A client on another machine cannot make it absolute itself.
    pub fn locate(&self, path: &str) -> PathBuf {
        let variable =
            |name| PathBuf::from(self.environment.as_ref().and_then(|it| it.get(name)).unwrap_or_default());
        variable("PWD").join(files::with_home(path, &variable("HOME")))
    }
}

pub struct Session {
    pub id: SessionId,
    /// For tasks that outlive the call that starts them.
    me: Weak<Self>,
    registry: Weak<Registry>,
    services: Arc<Services>,
    /// Fair, so it is also the inbox's queue. Never held across a tool or a model.
    journal: Mutex<Journal>,
    feed: Feed,
    environment: EnvironmentSlot,
    /// Wakes the turn that waits for an approval or for its sub-agents.
    answered: Notify,
    git_queue: reactions::GitQueue,
}

impl Session {
    fn store(&self) -> &Store {
        &self.services.store
    }

    pub fn holder(&self) -> Holder {
        Holder::of(&self.services.paths, self.id)
    }
}
