//! What a command has to work with.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use jiff::tz::TimeZone;
use snaga_shared::{InlineImage, Seq, Timestamp};

use super::effect::CommandEffect;
use crate::agent::inspect;
use crate::git::search_path;
use crate::knowledge::places::Places;
use crate::knowledge::skills::Skills;
use crate::knowledge::turns::{PastTurn, turns};
use crate::media::NewAttachment;
use crate::moments;
use crate::record::{Attachment, Entry, RecordKind};
use crate::services::Services;
use crate::session::{Caller, Session};
use crate::settings::{Endpoint, Environment, Settings};
use crate::state::{Intent, State};
use crate::tools::Workspace;

/// This is told how many of how many files have been indexed.
pub type OnProgress = Box<dyn Fn(usize, usize) + Send + Sync>;

pub struct CommandContext {
    pub session: Arc<Session>,
    pub services: Arc<Services>,
    pub caller: Caller,
    /// The state as it was when the command came in.
    pub state: Arc<State>,
    /// Most commands work while a settings file is broken.
    pub settings: Result<Arc<Settings>>,
    /// The key of the request.
    pub key: Option<String>,
    /// Nobody will answer an approval in a turn that the command starts.
    pub unattended: bool,
    /// The sender can show a review or a list of places.
    pub has_views: bool,
    /// The file that the command asked its sender for, once that has come.
    pub fetched: Option<PathBuf>,
    /// These came with the text, and go with the message that it becomes.
    pub images: Vec<InlineImage>,
    pub on_progress: OnProgress,
}

impl CommandContext {
    /// With `probes`, the servers are first asked what their models can do.
    pub async fn new(session: &Arc<Session>, caller: &Caller, probes: bool) -> Self {
        // Without one, most commands work all the same.
        let _ = session.ensure_environment(caller).await;
        // A model that cannot be reached must not keep anyone from switching to another.
        let probed = if probes { inspect::probed_settings(session).await.ok() } else { None };
        let settings = match probed {
            Some(settings) => Ok(settings),
            None => session.settings().await,
        };
        Self {
            session: session.clone(),
            services: session.services.clone(),
            caller: caller.clone(),
            state: session.state().await,
            settings,
            key: None,
            unattended: false,
            has_views: false,
            fetched: None,
            images: Vec::new(),
            on_progress: Box::new(|_, _| {}),
        }
    }

    /// Puts the bodies of these attachments into the store.
    pub fn keep(&self, new: Vec<NewAttachment>) -> Result<Vec<Attachment>> {
        let mut attachments = Vec::new();
        for NewAttachment { attachment, body } in new {
            if let Some(body) = body {
                self.wait(self.services.store.keep(self.session.id, body))?;
            }
            attachments.push(attachment);
        }
        Ok(attachments)
    }

    /// Has these go with the next message.
    pub fn stage(&self, new: Vec<NewAttachment>) -> Result<CommandEffect> {
        Ok(CommandEffect::Apply(Intent::Stage(self.keep(new)?)))
    }

    pub fn settings(&self) -> Result<&Settings> {
        self.settings.as_deref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn endpoint(&self) -> Result<&Endpoint> {
        self.settings()?.endpoint()
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Ok(Workspace::new(
            &self.state.workspace,
            self.settings()?,
            &self.services.paths,
            self.session.id,
            &self.session.environment(),
            self.session.secrets(),
        ))
    }

    /// Returns the environment for a program that the command starts outside the sandbox.
    pub fn guarded_environment(&self) -> Environment {
        search_path::guarded(&self.session.environment(), &self.state.workspace)
    }

    /// A command runs on a thread of its own, so it can wait for the store.
    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::runtime::Handle::current().block_on(work)
    }

    pub fn latest(&self, kinds: &[RecordKind], count: usize) -> Result<Vec<Entry>> {
        self.wait(self.services.store.latest(self.session.id, Seq(0)..Seq::END, kinds, count))
    }

    pub fn turns(&self) -> Result<Vec<PastTurn>> {
        self.wait(turns(&self.services.store, self.session.id, |seq| self.state.is_undone(seq)))
    }

    pub fn places(&self) -> Result<Arc<Places>> {
        let settings = self.settings.as_ref().map_err(|error| anyhow!("{error:#}"))?.clone();
        let config = &self.services.paths.config;
        Ok(Places::new(
            config,
            &self.state.workspace,
            settings,
            self.session.environment(),
            self.workspace()?.fence,
        ))
    }

    pub fn skills(&self) -> Result<Skills> {
        Ok(Skills::load(&*self.places()?))
    }

    /// Returns where a file that the user names is to be written. Nothing is ever replaced.
    pub fn new_file(&self, name: &str) -> Result<PathBuf> {
        let path = self.workspace()?.expand(name.trim_matches(['"', '\'']));
        anyhow::ensure!(
            path.symlink_metadata().is_err(),
            super::invalid(format!("{} exists already", path.display()))
        );
        Ok(path)
    }

    /// Returns the time zone of whoever sent the command.
    pub fn time_zone(&self) -> TimeZone {
        moments::zone(self.caller.environment.as_ref().and_then(|environment| environment.get("TZ")))
    }

    pub fn describe_time(&self, at: Timestamp) -> String {
        moments::describe(at, &self.time_zone())
    }

    pub fn fullness(&self) -> Result<String> {
        let budget = self.state.budget(self.settings()?).budget;
        Ok(format!("{}% full", self.state.meter.used().saturating_mul(100) / budget))
    }
}
