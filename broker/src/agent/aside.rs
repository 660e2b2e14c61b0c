//! Answers a question from the session's context, and logs nothing.
//!
//! The request extends the turn's own, so the provider's cache serves most of it.

use anyhow::{Result, bail, ensure};
use snaga_shared::{FailureCode, ToolStatus};

use super::conversation::Conversation;
use super::inspect::NextRequest;
use super::{hooks, limits, models};
use crate::model::{Message, Purpose, Request};
use crate::record::{Entry, Record, ToolResult};
use crate::session::{Caller, Session};
use crate::state::check_message;

const PREAMBLE: &str = "<snaga>The user asks this on the side, while your work goes on. Answer briefly, from what \
                        you know already. No tool can be called, and you will not remember this.</snaga>";

pub async fn answer(session: &Session, question: &str, caller: &Caller) -> Result<String> {
    check_message(question)?;
    let NextRequest { plan, mut context, tokens, .. } = NextRequest::of(session, caller).await?;
    let settings = &plan.settings;
    ensure!(
        !hooks::has_unscreened_message(&plan.state, settings),
        FailureCode::Conflict
            .because("the hooks have yet to pass a message, so the conversation cannot be sent")
    );
    settings.check_cost_limit()?;
    if let Some(pause) = limits::spent(session, settings) {
        bail!(FailureCode::Conflict.because(pause.reason));
    }
    // Every call needs a result.
    for call in context.unanswered_calls() {
        let record =
            Record::ToolResult(ToolResult::new(call, ToolStatus::Ok, "This call has not ended yet."));
        context.fold(Entry { seq: context.next, at: plan.state.active_at, record });
    }

    session.look_for_secrets().await?;
    let question = Message::User(format!("{PREAMBLE}\n\n{}", session.secrets().mask_text(question)));
    let mut conversation = Conversation::default();
    conversation.encode_media(session, &context).await?;
    let client = conversation.connection.to(settings.endpoint()?, session).await?;
    let request = Request {
        system: &context.system,
        tools: &context.tools,
        messages: context.messages().chain([&question]).collect(),
        encoded: &conversation.encoded,
        purpose: Purpose::Btw,
        reasoning: settings.reasoning(),
        window: plan.budget.window,
        max_output: plan.budget.max_output(tokens),
        idle_timeout: settings.idle_timeout.0,
    };
    let client = client.retrying(models::dispensable_retries(settings));
    let answer = client.complete(&request, &mut |_, _| {}).await?.reply.text();
    ensure!(!answer.trim().is_empty(), "the model gave no answer; if it needs its tools, ask in a message");
    Ok(answer)
}
