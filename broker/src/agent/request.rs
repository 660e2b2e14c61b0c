//! One request to the model: stream its reply, and record it.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use snaga_shared::{Seq, ToolStatus};
use tokio::time::sleep;

use super::contexts::RequestPlan;
use super::conversation::Conversation;
use super::view::Step;
use super::{compaction, models};
use crate::model::{Client, Completion, Finish, ModelError, Purpose, Remedy, Request};
use crate::record::{Record, ToolResult};
use crate::session::TurnHandle;

/// With the write itself, this keeps the saved text within 250 ms of the screen.
const SAVE_INTERVAL: Duration = Duration::from_millis(200);

const CUT_REPLIES_TRIED: u32 = 3;

/// A request that is still refused after this many compactions fails the turn.
const SHRINKS_TRIED: usize = 3;

#[derive(Default)]
pub struct Requester {
    /// How many replies in a row the output limit has cut off.
    cut_replies: u32,
}

enum Exchange {
    Answered(Completion),
    Failed(ModelError),
    Stopped,
}

impl Requester {
    /// Returns without a reply if the turn is stopped, or if the request must be planned anew.
    pub async fn ask(
        &mut self,
        step: Step<'_>,
        conversation: &mut Conversation,
        mut plan: RequestPlan,
    ) -> Result<()> {
        let mut shrinks = 0;
        loop {
            let error = match exchange(step, conversation, &plan).await? {
                Exchange::Answered(completion) => return self.record(step.turn, completion).await,
                Exchange::Stopped => return Ok(()),
                Exchange::Failed(error) => error,
            };
            if error.refuses_thinking() && plan.briefing.basis.thinks {
                step.session().services.probes.note_that_it_cannot_think(plan.settings.endpoint()?);
                return Ok(());
            }
            if error.remedy != Remedy::Shrink || shrinks == SHRINKS_TRIED {
                bail!(error);
            }
            shrinks += 1;
            compaction::shrink(step, conversation, error).await?;
            plan = RequestPlan::new(step.session(), step.view).await?;
        }
    }

    async fn record(
        &mut self,
        turn: &TurnHandle,
        Completion { reply, calls, finish }: Completion,
    ) -> Result<()> {
        let fault = match finish {
            Finish::Complete if calls.is_empty() && reply.text().trim().is_empty() => {
                Some("The model's reply was empty.")
            }
            Finish::Complete => None,
            Finish::Length => Some("The reply was cut off by the model's output limit."),
            Finish::Refused => Some("The provider stopped the reply."),
        };
        let mut locked = turn.lock().await;
        let first_call = locked.state.seq.next().next();
        let call_seqs = (first_call.0..).map(Seq).take(calls.len());
        let mut records = vec![Record::Assistant(reply)];
        records.extend(calls.into_iter().map(Record::ToolCall));
        if let Some(fault) = fault {
            let text = format!("{fault} None of its calls ran. Try again in smaller steps.");
            records.extend(
                call_seqs.map(|call| Record::ToolResult(ToolResult::new(call, ToolStatus::Error, &text))),
            );
            records.push(Record::Notice { text: fault.into() });
        }
        locked.commit(records).await?;

        self.cut_replies = if finish == Finish::Length { self.cut_replies + 1 } else { 0 };
        ensure!(
            self.cut_replies < CUT_REPLIES_TRIED,
            "the output limit cut off {CUT_REPLIES_TRIED} replies in a row; raise provider.max_output"
        );
        ensure!(finish != Finish::Refused, "the provider would not answer this");
        Ok(())
    }
}

async fn exchange(step: Step<'_>, conversation: &mut Conversation, plan: &RequestPlan) -> Result<Exchange> {
    let session = step.session();
    let settings = &plan.settings;
    // A command that fetches the key may hang.
    let connecting = conversation.connection.to(settings.endpoint()?, session);
    let Some(client) = step.turn.stop().run_until_cancelled(connecting).await else {
        return Ok(Exchange::Stopped);
    };
    let client = client?.retrying(models::essential_retries(step, &plan.state));
    let context = conversation.take_context(session, plan).await?;
    conversation.encode_media(session, &context).await?;
    let request = Request {
        system: &context.system,
        tools: &context.tools,
        messages: context.messages().collect(),
        encoded: &conversation.encoded,
        purpose: Purpose::Turn,
        reasoning: settings.reasoning(),
        window: plan.budget.window,
        max_output: plan.budget.max_output(plan.state.meter.used()),
        idle_timeout: settings.idle_timeout.0,
    };
    let exchange = stream_reply(step.turn, &client, &request).await;
    conversation.keep(context);
    if let Exchange::Failed(_) = exchange {
        step.turn.feed().discard_reply();
        session.store().drop_partial_reply(session.id).await?;
    }
    Ok(exchange)
}

/// Shows the reply as it streams, and saves it for the case of a crash.
async fn stream_reply(turn: &TurnHandle, client: &Client, request: &Request<'_>) -> Exchange {
    let mut show = |source, text: &str| turn.feed().stream(source, text);
    tokio::select! {
        biased;
        () = turn.stop().cancelled() => Exchange::Stopped,
        completion = client.complete(request, &mut show) => completion.map_or_else(Exchange::Failed, Exchange::Answered),
        never = save_as_it_streams(turn) => never,
    }
}

/// A write that fails is tried again with the next piece.
async fn save_as_it_streams(turn: &TurnHandle) -> Exchange {
    let session = turn.session();
    let mut changes = turn.feed().changes();
    let mut saved = Default::default();
    loop {
        sleep(SAVE_INTERVAL).await;
        let growth = turn.feed().reply_since(saved);
        let save = async {
            if growth.replaces_earlier {
                session.store().drop_partial_reply(session.id).await?;
            }
            if !growth.text.is_empty() {
                session.store().extend_partial_reply(session.id, growth.text).await?;
            }
            anyhow::Ok(())
        };
        if save.await.is_ok() {
            saved = growth.end;
        }
        changes.next().await;
    }
}
