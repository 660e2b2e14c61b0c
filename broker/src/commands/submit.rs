//! Carries out what a person has typed: a message, a `!` command or a slash command.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use snaga_shared::FailureCode::Invalid;
use snaga_shared::{MenuItem, Reply, Role, Seq, Submit};
use tokio::task::spawn_blocking;

use super::answer::answer;
use super::context::{CommandContext, OnProgress};
use super::effect::CommandEffect;
use super::message::compose;
use super::{Invocation, incoming, menu, model, references, skill_names};
use crate::agent::aside;
use crate::context::MOST_MEDIA;
use crate::record::{LandingRecord, LinkRecord, Record};
use crate::session::{Access, Caller, Session};
use crate::state::{Intent, NewMessage};

/// A request that is sent again with its key acts once.
pub async fn submit(
    session: &Arc<Session>,
    submit: Submit,
    caller: &Caller,
    on_progress: OnProgress,
) -> Result<Reply> {
    if !submit.images.is_empty() {
        // As with `/image`, nobody else has the owner's broker decode a file.
        caller.require(Access::Own)?;
        let too_many = Invalid.because(format!("one message takes at most {MOST_MEDIA} images"));
        ensure!(submit.images.len() <= MOST_MEDIA, too_many);
    }
    let _claim = match &submit.key {
        Some(key) => Some(session.claim_key(key).await),
        None => None,
    };
    if let Some(command) = submit.text.strip_prefix('!').map(str::trim).filter(|command| !command.is_empty())
    {
        caller.require(Access::Own)?;
        let intent = Intent::RunCommand(command.to_owned());
        return Ok(Reply::Stored { seq: log(session, intent, submit.key, caller).await? });
    }
    let invocation = match skill_names::invocation(session, &submit, caller).await? {
        Some(of_a_file) => Some(of_a_file),
        None => Invocation::parse(&submit.text)?,
    };
    match invocation {
        Some(invocation) => run_command(session, invocation, submit, caller, on_progress).await,
        None if caller.role == Role::Drive => say(session, submit, caller, on_progress).await,
        None => Ok(Reply::Suggested {
            seq: log(session, Intent::Suggest(submit.text), submit.key, caller).await?,
        }),
    }
}

/// Returns the menu for what is being typed. Only the owner is shown anything of their session in it.
pub async fn complete(text: String, session: Option<Arc<Session>>, caller: &Caller) -> Result<Vec<MenuItem>> {
    let access = caller.access();
    let context = match session.filter(|_| access == Access::Own) {
        Some(session) => Some(CommandContext::new(&session, caller, text.starts_with("/model ")).await),
        None => None,
    };
    let complete = move || {
        let mut items = menu::complete(&text, access, context.as_ref());
        skill_names::add_to_menu(&mut items, &text, context.as_ref());
        items
    };
    Ok(spawn_blocking(complete).await?)
}

/// Returns about how many tokens the `@` references of a draft would add. Only the owner's are followed.
pub async fn weigh_references(text: String, session: &Arc<Session>, caller: &Caller) -> Result<u64> {
    let context = CommandContext::new(session, caller, false).await;
    let scale = context.state.meter.scale;
    Ok(scale.tokens(spawn_blocking(move || references::weigh(&text, &context)).await??))
}

/// Applies an intent that always leaves a record.
async fn log(session: &Arc<Session>, intent: Intent, key: Option<String>, caller: &Caller) -> Result<Seq> {
    session.apply(intent, key, caller).await?.context("nothing was logged")
}

async fn say(
    session: &Arc<Session>,
    submit: Submit,
    caller: &Caller,
    on_progress: OnProgress,
) -> Result<Reply> {
    let Submit { text, key, unattended, approval, images, .. } = submit;
    // The files that a resent message refers to may be gone by now.
    if let Some(seq) = session.written_by(key.as_deref()).await? {
        return Ok(Reply::Stored { seq });
    }
    let probes = !images.is_empty() || (caller.guest.is_none() && references::names_media(&text));
    let context = CommandContext {
        unattended,
        images,
        on_progress,
        ..CommandContext::new(session, caller, probes).await
    };
    let message = spawn_blocking(move || compose(text, Vec::new(), &context)).await??;
    Ok(Reply::Stored {
        seq: log(session, Intent::Say(NewMessage { approval, ..message }), key, caller).await?,
    })
}

async fn run_command(
    session: &Arc<Session>,
    invocation: Invocation,
    submit: Submit,
    caller: &Caller,
    on_progress: OnProgress,
) -> Result<Reply> {
    let Submit { text, key, unattended, uploaded, views, approval, images, .. } = submit;
    caller.require(invocation.needs())?;
    if let Some(seq) = session.written_by(key.as_deref()).await? {
        return reply_for(session, seq).await;
    }
    let upload = key.as_deref().filter(|_| uploaded);
    let upload = upload.map(|key| incoming::take(&session.services.paths, key)).transpose()?;
    let probes = invocation.probes() || !images.is_empty() || references::names_media(&text);
    let context = CommandContext {
        key: key.clone(),
        unattended,
        has_views: views,
        fetched: upload.as_deref().map(Into::into),
        images,
        on_progress,
        ..CommandContext::new(session, caller, probes).await
    };
    let effect = spawn_blocking(move || invocation.run(&context)).await??;
    carry_out(session, effect, approval, key, caller).await
}

async fn carry_out(
    session: &Arc<Session>,
    effect: CommandEffect,
    approval: Option<Seq>,
    key: Option<String>,
    caller: &Caller,
) -> Result<Reply> {
    match effect {
        CommandEffect::Say(text) => Ok(Reply::Text { text }),
        CommandEffect::Reply(reply) => Ok(reply),
        CommandEffect::Apply(intent) => match session.apply(intent, key, caller).await? {
            Some(seq) => reply_for(session, seq).await,
            None => Ok(Reply::Done),
        },
        CommandEffect::ApplyAndSay(intent, text) => {
            session.apply(intent, key, caller).await?;
            Ok(Reply::Text { text })
        }
        CommandEffect::ApplyAndReply(intent, reply) => {
            session.apply(intent, key, caller).await.map(|_| reply)
        }
        CommandEffect::AskAside(question) => {
            Ok(Reply::Text { text: aside::answer(session, &question, caller).await? })
        }
        CommandEffect::Answer(response) => {
            Ok(Reply::Answered { approval: answer(session, approval, response, key, caller).await? })
        }
        CommandEffect::Configure { settings, report } => {
            session.apply(Intent::Configure(settings), key, caller).await?;
            let warnings = session.settings().await?.warnings.texts();
            let paragraphs: Vec<_> = report.into_iter().chain(warnings).collect();
            Ok(if paragraphs.is_empty() {
                Reply::Done
            } else {
                Reply::Text { text: paragraphs.join("\n\n") }
            })
        }
        CommandEffect::SwitchModel(name) => {
            let setting = format!("model={}", toml::Value::from(name));
            session.apply(Intent::Configure(vec![setting]), key, caller).await?;
            Ok(Reply::Text { text: model::describe_switch(session, caller).await? })
        }
    }
}

/// Returns the reply to the command that wrote this record, which is the same each time that it is sent.
async fn reply_for(session: &Session, seq: Seq) -> Result<Reply> {
    let record_at =
        async |seq| anyhow::Ok(session.store().entry(session.id, seq).await?.map(|entry| entry.record));
    Ok(match record_at(seq).await? {
        Some(Record::User(_) | Record::Queued(_) | Record::Resumed { .. }) => Reply::Stored { seq },
        Some(Record::ChoreAsked { .. }) => Reply::Begun { seq },
        Some(Record::Landing(LandingRecord::Asked { .. })) => Reply::Landing { seq },
        Some(Record::TerminalOpened(terminal)) => Reply::Terminal { terminal: terminal.id },
        Some(Record::Link(LinkRecord::Made { link, .. })) => {
            bail!("the link's address was lost with the connection; `/share link {}` replaces it", link.name)
        }
        Some(Record::Withdrawn { queued, .. }) => match record_at(queued).await? {
            Some(Record::Queued(message)) => Reply::Draft { text: message.text },
            _ => bail!("record {queued} should be a message"),
        },
        _ => Reply::Done,
    })
}
