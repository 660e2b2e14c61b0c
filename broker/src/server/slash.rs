//! Carries out what a person typed: a message, or the effect of a slash command.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{Create, Find, Fork, Reply, Role, SessionId, Submit};
use tokio::task::spawn_blocking;

use super::connection::Connection;
use super::uploads;
use crate::commands::{self, Access, Effect, Invocation, View, describe_context};
use crate::exec::Input;
use crate::media::NewAttachment;
use crate::record::{Record, Verdict};
use crate::session::{Session, real_folder};

impl Connection {
    pub async fn send(&self, submit: Submit) -> Result<Reply> {
        let registry = &self.broker.registry;
        let session = registry.open(submit.session).await?;
        if let Some(command) = submit.text.strip_prefix('!').filter(|command| !command.trim().is_empty()) {
            self.require(self.caller.role, Access::Own)?;
            return Ok(Reply::Stored {
                seq: session.run_for_user(command.trim(), submit.key, &self.caller).await?,
            });
        }
        let Some(invocation) = Invocation::parse(&submit.text)? else {
            return Ok(match self.caller.role {
                Role::Drive => self.message(&session, submit, Vec::new(), Vec::new()).await?,
                _ => Reply::Suggested { seq: session.suggest(submit, &self.caller).await? },
            });
        };
        self.require(self.caller.role, invocation.needs())?;
        if session.written_by(&submit.key).await?.is_some() {
            return Ok(Reply::Done);
        }
        let upload = submit.key.as_deref().filter(|_| submit.uploaded);
        let upload = upload.map(|key| uploads::take(&registry.services.paths, key)).transpose()?;
        let view = View {
            fetched: upload.as_deref().map(Into::into),
            ..self.view(&session, invocation.probes()).await
        };
        let effect = spawn_blocking(move || invocation.run(&view)).await??;
        self.carry_out(effect, &session, submit).await
    }

    /// `records` go ahead of it.
    async fn message(
        &self,
        session: &Arc<Session>,
        submit: Submit,
        mut enclosures: Vec<NewAttachment>,
        records: Vec<Record>,
    ) -> Result<Reply> {
        // A guest's words never reach into the owner's files by themselves.
        if self.caller.guest.is_none() && session.written_by(&submit.key).await?.is_none() {
            let view = self.view(session, commands::names_media(&submit.text)).await;
            let text = submit.text.clone();
            enclosures.extend(spawn_blocking(move || commands::enclosures(&text, &view)).await??);
        }
        Ok(Reply::Stored { seq: session.submit(submit, enclosures, records, &self.caller).await? })
    }

    pub async fn complete(&self, text: String, session: Option<SessionId>) -> Result<Reply> {
        let access = self.access(self.caller.role);
        let mut view = None;
        if let Some(session) = session.filter(|_| access == Access::Own) {
            let probes = text.starts_with("/model ");
            view = Some(self.view(&*self.broker.registry.open(session).await?, probes).await);
        }
        Ok(Reply::Menu {
            items: spawn_blocking(move || commands::complete(&text, access, view.as_ref())).await?,
        })
    }

    async fn view(&self, session: &Session, probes: bool) -> View {
        // Without one, most commands work all the same.
        let _ = session.ensure_environment(&self.caller).await;
        // A model that cannot be reached must not keep anyone from switching to another.
        let probed = if probes { session.probed_settings().await.ok() } else { None };
        View {
            settings: if let Some(settings) = probed { Ok(settings) } else { session.settings().await },
            state: session.state().await,
            by: self.caller.author.clone(),
            services: self.broker.registry.services.clone(),
            session: session.id,
            environment: session.environment(),
            fetched: None,
            on_progress: Box::new(self.index_progress()),
        }
    }

    async fn carry_out(&self, effect: Effect, session: &Arc<Session>, submit: Submit) -> Result<Reply> {
        let caller = &self.caller;
        let key = submit.key.clone();
        match effect {
            Effect::Log(records) => session.log(records, key).await?,
            Effect::Fetch { path, limit } => return Ok(Reply::Fetch { path, limit }),
            Effect::Attach { enclosures, text: Some(text) } => {
                return self.message(session, Submit { text, ..submit }, enclosures, Vec::new()).await;
            }
            Effect::Attach { enclosures, text: None } => session.stage(enclosures, key, caller).await?,
            Effect::SwitchModel(name) => {
                return Ok(Reply::Text { text: session.switch_model(&name, caller).await? });
            }
            Effect::Say(text) => return Ok(Reply::Text { text }),
            Effect::Answer { allow, always, reason } => {
                let verdict = Verdict {
                    allow,
                    always,
                    reason,
                    by: crate::record::Decider::Person(caller.author.clone()),
                };
                return Ok(Reply::Answered { approval: session.answer(None, verdict, key).await? });
            }
            Effect::Configure(settings) => {
                let warnings = session.configure(settings, caller).await?;
                if !warnings.is_empty() {
                    return Ok(Reply::Text { text: warnings.join("\n\n") });
                }
            }
            Effect::Chore(chore) => {
                return Ok(Reply::Begun { seq: session.ask_for(chore, key, caller).await? });
            }
            Effect::MeasureContext => {
                return Ok(Reply::Text { text: describe_context(&session.measure_context(caller).await?) });
            }
            Effect::PreviewCompaction => {
                return Ok(Reply::Text { text: session.preview_compaction(caller).await? });
            }
            Effect::ShowCompaction => {
                return Ok(Reply::Text { text: session.show_compaction(caller).await? });
            }
            Effect::Decide { suggestion, accepted } => {
                session.decide(suggestion, accepted, key, caller).await?
            }
            Effect::Start { settings, records, text } => {
                session.configure(settings, caller).await?;
                return self.message(session, Submit { text, ..submit }, Vec::new(), records).await;
            }
            Effect::Fork { turns, name, worktree } => {
                let (fork, note) = self
                    .broker
                    .registry
                    .fork(Fork { session: session.id, turns, name, worktree, key }, caller)
                    .await?;
                fork.log(vec![Record::Notice { text: note }], None).await?;
                return Ok(Reply::Switch { session: fork.id, name: fork.state().await.name });
            }
            Effect::Switch(name) => {
                let other = self.find(Find::Prefix(name)).await?;
                return Ok(Reply::Switch { session: other.id, name: other.state().await.name });
            }
            Effect::Move(folder) => session.move_to(real_folder(&folder, caller)?, key, caller).await?,
            Effect::OpenTerminal(command) => {
                return Ok(Reply::Terminal { terminal: session.open_terminal(command, key, caller).await? });
            }
            Effect::ShowTerminal(terminal) => return Ok(Reply::Terminal { terminal }),
            Effect::CloseTerminal(terminal) => {
                session.holder().control_terminal(terminal, Input::Close).await?
            }
            Effect::Withdraw => return Ok(Reply::Draft { text: session.withdraw(key, caller).await? }),
            Effect::Detach => return Ok(Reply::Detach),
            Effect::Interrupt => session.interrupt(&caller.author, true).await,
            Effect::Kill => session.kill(caller).await?,
            Effect::New { name } => {
                let workspace = session.state().await.workspace.display().to_string();
                let create = Create { workspace, name, key, ..Create::default() };
                let (new, _) = self.broker.registry.create(create, caller).await?;
                return Ok(Reply::Switch { session: new.id, name: new.state().await.name });
            }
            Effect::Reload { also, text } => {
                let warnings = session.configure(also, caller).await?;
                session.refresh_git();
                return Ok(Reply::Text { text: [vec![text], warnings].concat().join("\n\n") });
            }
            Effect::RefreshEnvironment => {
                session.refresh_environment(caller).await?;
                return Ok(Reply::Text { text: "The session now has this client's environment.".into() });
            }
            Effect::Rename(name) => session.rename(name, caller).await?,
            Effect::Resume => return Ok(Reply::Stored { seq: session.resume(caller).await? }),
        }
        Ok(Reply::Done)
    }
}
