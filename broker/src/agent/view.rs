//! All that a step takes from the file system, resolved once and off the threads that serve sessions.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use snaga_shared::Fact;
use tokio::task::spawn_blocking;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::surroundings::{Surroundings, WorkTree};
use crate::context::Section;
use crate::knowledge::guides::Guides;
use crate::knowledge::memory::Memory;
use crate::knowledge::places::Places;
use crate::knowledge::roles::Roles;
use crate::knowledge::skills::Skills;
use crate::knowledge::workdocs;
use crate::record::Topic;
use crate::services::Services;
use crate::session::{Session, TurnHandle};
use crate::settings::Settings;
use crate::state::State;
use crate::tools::Workspace;

/// A view that nothing has made stale is still read again after this, as when a call has only waited.
const LIFETIME: Duration = Duration::from_secs(1);

/// What one move of a turn works with. The view cannot change while this is borrowed.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub turn: &'a TurnHandle,
    pub view: &'a StepView,
}

impl<'a> Step<'a> {
    pub fn session(&self) -> &'a Session {
        self.turn.session()
    }
}

/// The settings, the guides and the sandbox's rules at one moment.
///
/// A view is read when a reply has come. It serves that reply's calls and the next request, unless a call
/// changes something or waits.
pub struct StepView {
    pub settings: Arc<Settings>,
    pub workspace: Workspace,
    pub guides: Guides,
    pub workdocs: Workdocs,
    pub surroundings: Surroundings,
    /// The skills, the roles and the facts stay as they were when the turn began, so that no step breaks off for them.
    pub skills: Arc<Skills>,
    pub roles: Arc<Roles>,
    pub facts: Arc<[Fact]>,
    /// The session's own settings when the view was read.
    overrides: Vec<String>,
    good_until: Instant,
    /// The count of changes to the rules before the settings were read.
    pub rule_changes: u64,
}

#[derive(Default)]
pub struct Workdocs {
    pub sections: Vec<Section>,
    /// A line on each workdoc that could not be read.
    pub problems: Vec<String>,
}

/// What a view takes over from the one before it.
struct Inherited {
    skills: Option<Arc<Skills>>,
    roles: Option<Arc<Roles>>,
    facts: Arc<[Fact]>,
    guide_paths: Vec<PathBuf>,
    work_tree: WorkTree,
}

impl StepView {
    /// Reads the view that a turn begins with. A turn that is only to be stopped needs no settings.
    pub async fn first(session: &Session, stop: &CancellationToken) -> Result<Self> {
        let rule_changes = *session.services.rule_changes.borrow();
        let state = session.state().await;
        let settings = match session.settings().await {
            Err(_) if stop.is_cancelled() => Arc::default(),
            settings => settings?,
        };
        let work_tree = WorkTree::default();
        let inquiry = work_tree.inquire(session, &state, &settings);
        let wanted = if settings.fast { 0 } else { settings.memory_index.0.unwrap_or(usize::MAX) };
        let facts = Memory::of(session.store(), &state.workspace).latest(wanted).await?.into();
        let inherited = Inherited {
            skills: None,
            roles: None,
            facts,
            guide_paths: state.epochs.guide_paths(),
            work_tree,
        };
        let view = Self::read(session, state, settings, rule_changes, inherited).await?;
        stop.run_until_cancelled(inquiry.give_head_start()).await;
        Ok(view)
    }

    /// Says whether the session's own settings are still those that the view was read with.
    pub fn is_for(&self, state: &State) -> bool {
        state.overrides_in_force() == self.overrides
    }

    /// Has the next `refresh` read the view again.
    pub fn expire(&mut self) {
        self.good_until = Instant::now();
    }

    /// Reads the view again if it has expired, or the session's own settings or any rules have changed.
    pub async fn refresh(&mut self, session: &Session) -> Result<()> {
        let rule_changes = *session.services.rule_changes.borrow();
        let state = session.state().await;
        if Instant::now() < self.good_until && self.is_for(&state) && rule_changes == self.rule_changes {
            return Ok(());
        }
        let settings = match session.settings().await {
            Ok(settings) => settings,
            // A file that is half edited must not end hours of work, so the last good settings stay. But
            // they cannot stand in for what a person has set since, which may be a lower permission.
            Err(_) if self.is_for(&state) => self.settings.clone(),
            Err(error) => return Err(error),
        };
        let inherited = Inherited {
            skills: Some(self.skills.clone()),
            roles: Some(self.roles.clone()),
            facts: self.facts.clone(),
            guide_paths: self.guides.paths(),
            work_tree: self.surroundings.work_tree.clone(),
        };
        *self = Self::read(session, state, settings, rule_changes, inherited).await?;
        Ok(())
    }

    /// Adds the guides of the folders that calls have touched.
    pub async fn add_guides_for(&mut self, touched: Vec<PathBuf>) -> Result<()> {
        if touched.is_empty() {
            return Ok(());
        }
        let mut guides = self.guides.clone();
        let visit = move || {
            for path in &touched {
                guides.touch(path);
            }
            guides
        };
        self.guides = spawn_blocking(visit).await?;
        Ok(())
    }

    async fn read(
        session: &Session,
        state: Arc<State>,
        settings: Arc<Settings>,
        rule_changes: u64,
        inherited: Inherited,
    ) -> Result<Self> {
        let id = session.id;
        let environment = session.environment();
        let secrets = session.secrets().clone();
        if !secrets.has_just_looked() {
            session.look_for_secrets().await?;
        }
        let read = move |Services { paths, .. }: &Services| {
            let folder = &state.workspace;
            let workspace = Workspace::new(folder, &settings, paths, id, &environment, &secrets);
            let places =
                Places::new(&paths.config, folder, settings.clone(), environment, workspace.fence.clone());
            let skills = match inherited.skills {
                Some(skills) => skills,
                None if settings.fast => Arc::default(),
                None => Arc::new(Skills::load(&places)),
            };
            let roles = match inherited.roles {
                Some(roles) => roles,
                None if state.work.is_multi || (state.work.is_open_to_roles() && !settings.fast) => {
                    Arc::new(Roles::load(&places, &skills))
                }
                None => Arc::default(),
            };
            Ok(Self {
                guides: Guides::load(&places, &inherited.guide_paths),
                surroundings: Surroundings::read(&workspace, &settings, inherited.work_tree),
                workspace,
                workdocs: Workdocs::read(&state, &settings),
                skills,
                roles,
                facts: inherited.facts,
                settings,
                overrides: state.overrides_in_force(),
                good_until: Instant::now() + LIFETIME,
                rule_changes,
            })
        };
        session.services.blocking(read).await
    }
}

impl Workdocs {
    fn read(state: &State, settings: &Settings) -> Self {
        let mut read = Self::default();
        for name in &settings.workdocs {
            match workdocs::read(&state.workspace, name) {
                Ok((path, text)) => read.sections.push(Section { topic: Topic::Workdoc(path), text }),
                Err(cause) => read.problems.push(format!("The workdoc {name} is skipped: {cause:#}")),
            }
        }
        read
    }
}
