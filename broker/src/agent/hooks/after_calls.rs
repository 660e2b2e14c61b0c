//! The hooks that follow a call, such as a formatter or a linter.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use snaga_shared::{Seq, ToolStatus};
use tokio::task::spawn_blocking;

use super::screening::recall;
use super::watching::consult_and_watch;
use super::{consult, tell};
use crate::agent::view::Step;
use crate::hooks::{Answers, Invocation};
use crate::record::{Entry, HookOccasion, HookRecord, Record, ToolCall, ToolResult};
use crate::settings::{HookEvent, Maker};
use crate::state::OpenCall;
use crate::tools::{CallContext, CallForms};

/// Returns the record that has hooks follow a call which has run, if there are any. It goes with the result.
pub fn due_after(
    open: &OpenCall,
    forms: &CallForms,
    status: ToolStatus,
    was_harmless: bool,
    context: &CallContext,
) -> Option<Record> {
    let occasion = HookOccasion::Call { call: open.seq, screened: open.screened, was_harmless };
    let is_due = !invocations(open.seq, forms, status, context).is_empty();
    is_due.then_some(Record::Hook(HookRecord::Due { occasion }))
}

fn invocations(call: Seq, forms: &CallForms, status: ToolStatus, context: &CallContext) -> Vec<Invocation> {
    let of = |event| Invocation::for_call(&context.settings.hooks, event, call, forms, &context.workspace);
    match status {
        ToolStatus::Ok => of(HookEvent::PostToolUse),
        ToolStatus::Error => {
            // To Codex, a command that has failed is a call that has worked.
            let mut invocations = of(HookEvent::PostToolUse);
            invocations.retain(|it| it.hook.maker == Maker::Codex && it.fields["tool_name"] == "Bash");
            invocations.extend(of(HookEvent::PostToolUseFailure));
            invocations
        }
        _ => Vec::new(),
    }
}

pub async fn run(
    step: Step<'_>,
    seq: Seq,
    screened: Option<Seq>,
    was_harmless: bool,
    context: CallContext,
) -> Result<()> {
    let session = step.session();
    let call = session.store().entry(session.id, seq).await?;
    let result = session.store().result_of(session.id, seq).await?;
    let mut invocations = Vec::new();
    if let (
        Some(Entry { record: Record::ToolCall(mut call), .. }),
        Some(Entry { record: Record::ToolResult(result), .. }),
    ) = (call, result)
    {
        recall(session, screened, &mut call).await?;
        let context = context.clone();
        invocations = spawn_blocking(move || with_response(&call, &result, &context)).await?;
    }
    let conclude = |answers: &Answers| {
        let objection =
            answers.objection().map(|why| format!("A hook objects to what your call has done: {why}"));
        let mut records = vec![Record::Hook(HookRecord::Done)];
        records.extend(objection.into_iter().chain(answers.context()).map(|text| tell(text, Some(seq))));
        records.extend(answers.giving_up());
        records
    };
    if !was_harmless {
        return consult_and_watch(step, invocations, Some(seq), context, conclude).await;
    }
    let Some(answers) = consult(step, invocations).await? else { return Ok(()) };
    step.turn.commit([answers.records(), conclude(&answers)].concat()).await
}

/// It may block.
fn with_response(call: &ToolCall, result: &ToolResult, context: &CallContext) -> Vec<Invocation> {
    let forms = CallForms::of(call, &[], &context.workspace);
    let path_in =
        |invocation: &Invocation| invocation.fields["tool_input"]["file_path"].as_str().map(str::to_owned);
    let is_removed = |path: String| {
        result.status == ToolStatus::Ok && !context.workspace.fence.resolve(Path::new(&path)).exists()
    };
    let mut invocations = invocations(result.call, &forms, result.status, context);
    // A formatter has nothing to do for a file that a patch has removed or moved away.
    invocations.retain(|invocation| !path_in(invocation).is_some_and(is_removed));
    let add_response = |invocation: Invocation| {
        let text = &result.text;
        let response = match (invocation.hook.maker, path_in(&invocation)) {
            (Maker::Codex, _) => Value::from(text.as_str()),
            _ if invocation.fields["tool_name"] == "Bash" => {
                json!({"stdout": text.trim_end_matches("[exit 0]"), "stderr": "", "interrupted": false})
            }
            (_, Some(path)) => json!({"filePath": path, "success": true, "output": text}),
            (_, None) => json!({"success": true, "output": text}),
        };
        match invocation.hook.event {
            HookEvent::PostToolUseFailure => invocation.with(json!({"error": text, "is_interrupt": false})),
            _ => invocation.with(json!({"tool_response": response})),
        }
    };
    invocations.into_iter().map(add_response).collect()
}
