//! What the model is told of the repository and the sandbox that it works in.
//!
//! Each fact is a topic of its own, so that a change costs one short note.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::git::{self, layout, project};
use crate::record::{Digest, Topic};
use crate::session::Session;
use crate::settings::Settings;
use crate::state::State;
use crate::text;
use crate::tools::Workspace;

/// A turn waits this long for git in a small repository, which it needs only on a machine that is overloaded.
const PATIENCE: Duration = Duration::from_secs(2);

/// In a large one, an answer that takes longer than this comes as a note before a later request.
const PATIENCE_IF_LARGE: Duration = Duration::from_millis(50);

/// An index of this size lists about 5,000 files.
const LARGE_INDEX: u64 = 512 << 10;

const CLEAN: &str = "Work tree: clean when this turn began.";
const DIRTY: &str = "Work tree: dirty when this turn began; `git status` lists the uncommitted changes.";

#[derive(Default)]
pub struct Surroundings {
    branch: Option<String>,
    sandbox: Option<String>,
    pub work_tree: WorkTree,
}

/// Whether there are uncommitted changes. Git is asked once in a turn, so the agent's own edits are no news.
#[derive(Clone, Default)]
pub struct WorkTree {
    is_dirty: Arc<OnceLock<bool>>,
}

/// A question to git that is under way.
pub struct Inquiry(Option<(JoinHandle<()>, Duration)>);

impl Surroundings {
    /// It may block, and the first time includes the test of the sandbox. A fast session does without it all.
    pub fn read(workspace: &Workspace, settings: &Settings, work_tree: WorkTree) -> Self {
        if settings.fast {
            return Self::default();
        }
        Self {
            branch: describe_branch(&workspace.folder),
            sandbox: Some(describe_sandbox(workspace)),
            work_tree,
        }
    }

    pub fn describe(&self, state: &State) -> impl Iterator<Item = (Topic, String)> {
        let is_told = |text: &&str| state.epochs.told.contains(&(Topic::WorkTree, Digest::of(text)));
        let work_tree = match self.work_tree.is_dirty.get() {
            Some(is_dirty) => Some(if *is_dirty { DIRTY } else { CLEAN }),
            None => [CLEAN, DIRTY].into_iter().find(is_told),
        };
        let texts = [
            (Topic::Sandbox, self.sandbox.clone()),
            (Topic::Branch, self.branch.clone()),
            (Topic::WorkTree, self.branch.as_ref().and(work_tree).map(str::to_owned)),
        ];
        texts.into_iter().filter_map(|(topic, text)| Some((topic, text?)))
    }
}

impl WorkTree {
    /// Asks git in the background, unless the turn is past its beginning, as after a restart.
    pub fn inquire(&self, session: &Session, state: &State, settings: &Settings) -> Inquiry {
        let is_due = state.unsent().is_some() || !state.epochs.has_told(&Topic::WorkTree);
        if settings.fast || !is_due || project::branch(&state.workspace).is_none() {
            return Inquiry(None);
        }
        let folder = state.workspace.clone();
        let root = project::root(&folder);
        let is_large =
            layout::own_folder(root).join("index").metadata().is_ok_and(|index| index.len() > LARGE_INDEX);
        let check = is_large.then(|| session.services.dirt_checks.of(root));
        let patience = match &check {
            None => Some(PATIENCE),
            Some(check) => (!check.is_busy()).then_some(PATIENCE_IF_LARGE),
        };
        let environment = session.environment();
        let answer = self.is_dirty.clone();
        let asking = tokio::spawn(async move {
            let asked = match check {
                Some(check) => check.is_dirty(&environment).await,
                None => git::is_dirty(&folder, &environment).await,
            };
            if let Ok(is_dirty) = asked {
                answer.get_or_init(|| is_dirty);
            }
        });
        Inquiry(patience.map(|patience| (asking, patience)))
    }
}

impl Inquiry {
    pub async fn give_head_start(self) {
        if let Some((asking, patience)) = self.0 {
            let _ = timeout(patience, asking).await;
        }
    }
}

/// A detached `HEAD` is not named by its commit, which would change with each new one.
fn describe_branch(folder: &Path) -> Option<String> {
    let head = layout::read_file(&layout::own_folder(project::root(folder)).join("HEAD"))?;
    Some(match head.trim().strip_prefix("ref: refs/heads/") {
        // A repository that keeps its references in a table has this for a stand-in.
        Some(".invalid") => "Git branch: `git branch` names it.".to_owned(),
        Some(branch) => format!("Git branch: {}", text::preview(&branch.replace('<', "‹"), 100)),
        None => "Git branch: none, HEAD is detached.".to_owned(),
    })
}

fn describe_sandbox(workspace: &Workspace) -> String {
    let fence = &workspace.fence;
    if let Some(why) = fence.unenforced() {
        // What follows the cause is advice for a person.
        let cause = why.split([';', '(']).next().unwrap_or(why).trim();
        return format!("Sandbox: none ({cause}).\nNetwork: open.");
    }
    let writable = match fence.read_only() {
        Some(_) => "only $TMPDIR",
        None => "only the working folder, $TMPDIR and authorised paths",
    };
    let network = if fence.is_offline() {
        "restricted. Commands reach their own servers, and through a proxy the hosts that the user allows"
    } else {
        "open"
    };
    format!("Sandbox: commands can write {writable}, and cannot read credentials.\nNetwork: {network}.")
}
