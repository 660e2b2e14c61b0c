//! Carries out what a person typed: a message, or the effect of a slash command.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{Create, Reply, Role, SessionKind, Submit};
use tokio::task::spawn_blocking;

use super::connection::Connection;
use crate::commands::{Effect, Invocation, View, describe_context};
use crate::record::Verdict;
use crate::session::Session;

impl Connection {
    pub async fn send(&self, submit: Submit) -> Result<Reply> {
        let registry = &self.broker.registry;
        let session = registry.open(submit.session).await?;
        let Some(invocation) = Invocation::parse(&submit.text)? else {
            return Ok(match self.caller.role {
                Role::Drive => Reply::Stored { seq: session.submit(submit, &self.caller).await? },
                _ => Reply::Suggested { seq: session.suggest(submit, &self.caller).await? },
            });
        };
        self.require(self.caller.role, invocation.needs)?;
        if session.written_by(&submit.key).await?.is_some() {
            return Ok(Reply::Done);
        }
        let config_folder = registry.services.paths.config.clone();
        let view = View { state: session.state().await, config_folder, settings: session.settings().await };
        let effect = spawn_blocking(move || invocation.run(&view)).await??;
        self.carry_out(effect, &session, submit.key).await
    }

    async fn carry_out(&self, effect: Effect, session: &Arc<Session>, key: Option<String>) -> Result<Reply> {
        let caller = &self.caller;
        match effect {
            Effect::Say(text) => return Ok(Reply::Text { text }),
            Effect::Answer { allow, reason } => {
                let verdict = Verdict { allow, reason, by: caller.author.clone() };
                return Ok(Reply::Answered { approval: session.answer(None, verdict, key).await? });
            }
            Effect::Configure(setting) => {
                let warnings = session.configure(vec![setting], caller).await?;
                if !warnings.is_empty() {
                    return Ok(Reply::Text { text: warnings.join("\n\n") });
                }
            }
            Effect::Chore(chore) => {
                return Ok(Reply::Begun { seq: session.ask_for(chore, key, caller).await? });
            }
            Effect::Instruct { text, lifetime } => session.instruct(text, lifetime, key, caller).await?,
            Effect::Unpin(ids) => session.unpin(ids, key, caller).await?,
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
            Effect::Detach => return Ok(Reply::Detach),
            Effect::Interrupt => session.interrupt(&caller.author, true).await,
            Effect::Kill => session.kill(caller).await?,
            Effect::New { name } => {
                let workspace = session.state().await.workspace.display().to_string();
                let create =
                    Create { workspace, name, kind: SessionKind::Interactive, settings: Vec::new(), key };
                let (new, _) = self.broker.registry.create(create, caller).await?;
                return Ok(Reply::Switch { session: new.id, name: new.state().await.name });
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
