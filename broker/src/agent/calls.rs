//! Takes each tool call from the model's request, through hooks, permission and approval, to one result.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use futures_util::future::join_all;
use snaga_shared::{Seq, Source, ToolStatus};
use tokio::task::spawn_blocking;

use super::approvals::{self, Asking, Judgement};
use super::checkpoints::{self, WatchedCall};
use super::hooks::screening::{self, HookedCall};
use super::view::Step;
use super::{delegation, hooks, limits, waking};
use crate::context::clip;
use crate::hooks::Invocation;
use crate::record::{Entry, Origin, Pause, Record, Screening, ToolCall};
use crate::session::hosts;
use crate::state::{CallStage, OpenCall, State};
use crate::tools::permission::{self, Decision};
use crate::tools::{self, CallContext, Effect, PlannedCall, ToolOutput};

/// So many calls that only read may run at once.
const SIDE_BY_SIDE: usize = 8;

const REBOOTED: &str = "a command was cut off at an unknown point by a reboot";

/// What came of some calls, besides their results.
pub struct Settled {
    /// They changed nothing and waited for nobody, so the step's view still holds.
    pub only_looked: bool,
    /// The files and folders whose guides now apply.
    pub touched: Vec<PathBuf>,
    pub pause: Option<Pause>,
}

/// An open call, with what is to be done about it.
struct JudgedCall {
    open: OpenCall,
    context: CallContext,
    /// The error tells the model how to mend the call.
    plan: Result<JudgedPlan>,
}

struct JudgedPlan {
    planned: PlannedCall,
    judgement: Judgement,
    hooked: Option<HookedCall>,
    /// These hooks must run before the judgement is acted on.
    before_use: Vec<Invocation>,
}

/// A call that has come to its output.
struct Outcome {
    output: ToolOutput,
    watched: WatchedCall,
    has_run: bool,
}

impl From<ToolOutput> for Outcome {
    fn from(output: ToolOutput) -> Self {
        Self { output, watched: WatchedCall::default(), has_run: false }
    }
}

/// Takes the next open calls one move further. Those that only read run side by side, and the others one at
/// a time, in the model's order.
pub async fn settle_next(step: Step<'_>) -> Result<Settled> {
    let batch = next_batch(step).await?;
    let outputs = join_all(batch.iter().map(|call| carry_out(step, call))).await;
    let mut settled = Settled { only_looked: true, touched: Vec::new(), pause: None };
    for (call, output) in batch.into_iter().zip(outputs) {
        settled.only_looked &= call.only_looks();
        let Some(Outcome { mut output, watched, has_run }) = output? else { continue };
        if output.is_lost_to_a_reboot {
            settled.pause = Some(Pause { reason: REBOOTED.into(), at_limit: false });
        }
        if let Some(planned) = call.planned().filter(|_| output.status != ToolStatus::Refused) {
            settled.touched.extend_from_slice(&planned.touches);
        }
        output.records.extend(call.hooks_due_after(output.status).filter(|_| has_run));
        watched.end(step.turn, output.job_left().cloned(), log_result(step, &call, output)).await?;
    }
    Ok(settled)
}

impl JudgedCall {
    /// Plans the call, which looks at the file system.
    fn new(open: OpenCall, call: &ToolCall, screening: Option<Screening>, context: CallContext) -> Self {
        let plan = tools::plan(call, &context).map(|mut planned| {
            let decision =
                permission::decide(context.settings.permission, &planned.effect, &context.workspace);
            if let Some(screening) = &screening {
                screening::add_ruling(&mut planned, screening, &decision, &context);
            }
            let judgement = judge(&open, &planned, decision, &context);
            let hooked = HookedCall::of(call, &planned, screening, &context);
            let may_yet_run = matches!(judgement, Judgement::Run | Judgement::Ask(_))
                && !matches!(open.stage, CallStage::Started);
            let before_use =
                hooked.as_ref().filter(|_| may_yet_run).map(|hooked| hooked.before_use(&context));
            JudgedPlan { planned, judgement, hooked, before_use: before_use.unwrap_or_default() }
        });
        let plan = plan.and_then(|plan| {
            if matches!(plan.judgement, Judgement::Ask(_)) {
                tools::ensure_showable(call, &context)?;
            }
            Ok(plan)
        });
        Self { open, context, plan }
    }

    fn planned(&self) -> Option<&PlannedCall> {
        self.plan.as_ref().ok().map(|plan| &plan.planned)
    }

    fn hooks_due_after(&self, status: ToolStatus) -> Option<Record> {
        let JudgedPlan { planned, hooked, .. } = self.plan.as_ref().ok()?;
        hooks::due_after(
            &self.open,
            &hooked.as_ref()?.forms,
            status,
            planned.effect.is_harmless(),
            &self.context,
        )
    }

    fn only_looks(&self) -> bool {
        let Ok(JudgedPlan { planned, judgement, before_use, .. }) = &self.plan else { return true };
        match judgement {
            _ if !before_use.is_empty() => false,
            Judgement::Run => planned.effect.is_harmless() && planned.effect != Effect::Sleep,
            Judgement::Tell(..) => true,
            Judgement::Ask(_) | Judgement::Wait | Judgement::Release => false,
        }
    }
}

fn judge(open: &OpenCall, planned: &PlannedCall, decision: Decision, context: &CallContext) -> Judgement {
    // Even a turn that is stopping has to find out what became of a call that has started.
    if matches!(open.stage, CallStage::Started) {
        return Judgement::Run;
    }
    if context.stop.is_cancelled() {
        return Judgement::Tell(ToolStatus::Interrupted, "Not run: the user interrupted.".into());
    }
    if planned.effect != Effect::None
        && let Err(error) = context.workspace.ensure_exists()
    {
        return Judgement::Tell(ToolStatus::Error, format!("{error:#}"));
    }
    if open.origin == Origin::User {
        return Judgement::Run;
    }
    if let Some(why) = context.state.turn.as_ref().and_then(|turn| turn.setbacks.gave_up.as_ref()) {
        return Judgement::Tell(ToolStatus::Refused, format!("Not run: {why}."));
    }
    approvals::judge_by_rules(&open.stage, planned, decision)
}

async fn next_batch(step: Step<'_>) -> Result<Vec<JudgedCall>> {
    let session = step.session();
    let state = session.state().await;
    let mut batch = Vec::new();
    for open in state.open_calls().iter().take(SIDE_BY_SIDE).cloned() {
        let Some(Entry { record: Record::ToolCall(mut call), .. }) =
            session.store().entry(session.id, open.seq).await?
        else {
            bail!("record {} should be a call", open.seq)
        };
        session.unmask_call(open.seq, &mut call).await;
        let screening = screening::recall(session, open.screened, &mut call).await?;
        let context = call_context(step, open.seq, &state).await;
        let judged = spawn_blocking(move || JudgedCall::new(open, &call, screening, context)).await?;
        let runs_alone = !judged.only_looks();
        if !runs_alone || batch.is_empty() {
            batch.push(judged);
        }
        if runs_alone {
            break;
        }
    }
    Ok(batch)
}

pub async fn call_context(step: Step<'_>, call: Seq, state: &Arc<State>) -> CallContext {
    let session = step.turn.session();
    let feed = step.turn.feed().clone();
    let holder = step.turn.holder();
    CallContext {
        call,
        session: session.id,
        state: state.clone(),
        is_shared: session.is_shared().await,
        result_limit: clip::result_limit(state.budget(&step.view.settings).budget),
        workspace: step.view.workspace.clone(),
        settings: step.view.settings.clone(),
        environment: session.environment(),
        known_secrets: session.secrets().mask(),
        services: session.services.clone(),
        skills: step.view.skills.clone(),
        roles: step.view.roles.clone(),
        holder: holder.clone(),
        delegate: delegation::delegate(session, step.view),
        admit_host: hosts::admit_for(session, call, step.turn.stop()),
        sleep: waking::sleeper(step),
        stop: step.turn.stop().clone(),
        on_output: Arc::new(move |text| {
            // A holder that waits for room goes on reporting, though there is nothing new.
            feed.show_output_held_up(text.is_empty() && !holder.has_room_for_output());
            feed.stream(Source::Output { call }, text);
        }),
    }
}

/// Returns `None` for a call that has waited for a person or for hooks, and must now be planned and judged again.
///
/// An error here is the store's. What goes wrong with a tool is an output for the model.
async fn carry_out(step: Step<'_>, call: &JudgedCall) -> Result<Option<Outcome>> {
    let seq = call.open.seq;
    let JudgedPlan { planned, judgement, hooked, before_use } = match &call.plan {
        Ok(plan) => plan,
        Err(error) => return Ok(Some(failure(error).into())),
    };
    if let Some(hooked) = hooked.as_ref().filter(|_| !before_use.is_empty()) {
        hooked.screen(step, seq, before_use.clone()).await?;
        return Ok(None);
    }
    let before_asking = hooked
        .as_ref()
        .filter(|_| matches!(judgement, Judgement::Ask(_)) && planned.effect != Effect::Question);
    let before_asking = before_asking.map(|hooked| (hooked, hooked.before_asking(&call.context)));
    match judgement {
        Judgement::Tell(status, text) => return Ok(Some(ToolOutput::new(*status, text).into())),
        Judgement::Run => return run(step, &call.open, planned).await.map(Some),
        Judgement::Ask(why) => match approvals::prepare_to_ask(step, seq, planned, why).await? {
            Asking::AlwaysAllowed => return run(step, &call.open, planned).await.map(Some),
            Asking::Needed(_) | Asking::Pointless(ToolStatus::Refused, _)
                if let Some((hooked, invocations)) = &before_asking
                    && !invocations.is_empty() =>
            {
                hooked.screen(step, seq, invocations.clone()).await?;
                return Ok(None);
            }
            Asking::Pointless(status, text) => return Ok(Some(ToolOutput::new(status, text).into())),
            Asking::Needed(approval) => step.turn.commit(Record::ApprovalAsked(approval)).await?,
        },
        Judgement::Release => approvals::release(step, seq).await?,
        Judgement::Wait => {}
    }
    approvals::await_answer(step, seq).await?;
    Ok(None)
}

async fn run(step: Step<'_>, open: &OpenCall, planned: &PlannedCall) -> Result<Outcome> {
    let is_started = matches!(open.stage, CallStage::Started);
    // A command that still has its ticket never ran, so its changes are all still to come.
    let watched = if is_started && !step.session().holder().has_ticket(open.seq) {
        let call = if let Effect::Job(id) = planned.effect { id } else { open.seq };
        WatchedCall::resume(step.turn, call, matches!(planned.effect, Effect::Command { .. })).await?
    } else {
        start(step, open, planned).await?
    };
    let ran = if is_started { planned.recover().await } else { planned.run().await };
    Ok(Outcome { output: ran.unwrap_or_else(|error| failure(&error)), watched, has_run: true })
}

fn failure(error: &anyhow::Error) -> ToolOutput {
    ToolOutput::new(ToolStatus::Error, format!("{error:#}"))
}

/// Logs a call that changes something as started, so that it never runs twice.
async fn start(step: Step<'_>, open: &OpenCall, planned: &PlannedCall) -> Result<WatchedCall> {
    let is_new = !matches!(open.stage, CallStage::Started);
    if is_new {
        planned.prepare()?;
    }
    if planned.effect.is_harmless() {
        return Ok(WatchedCall::default());
    }
    checkpoints::close_released_span(step.turn).await?;
    checkpoints::catch_up(step.turn).await?;
    let started = is_new.then_some(Record::ToolStarted { call: open.seq });
    WatchedCall::begin(step, open.origin, &planned.effect, started).await
}

async fn log_result(step: Step<'_>, call: &JudgedCall, mut output: ToolOutput) -> Result<()> {
    let further = std::mem::take(&mut output.records);
    // A command may have just written a secret to its file.
    if !call.only_looks() {
        step.session().look_for_secrets().await?;
    }
    let context = call.context.clone();
    let output = spawn_blocking(move || output.masked(&context)).await?;
    let mut result = output.into_result(&call.context).await?;
    result.changes.extend(checkpoints::changed_files(step.turn).await);
    limits::flag_repeat(&*step.turn.state().await, &mut result);
    let mut records = vec![Record::ToolResult(result)];
    records.extend_from_slice(&further);
    step.turn.commit(records).await?;

    for record in further {
        if let Record::TerminalOpened(terminal) = record {
            step.turn.follow_terminal(terminal.id);
        }
    }
    let effect = call.planned().map(|planned| &planned.effect);
    let command = match effect {
        Some(Effect::Command { .. }) => Some(call.open.seq),
        Some(Effect::Job(id)) => Some(*id),
        _ => None,
    };
    if let Some(command) = command
        && step.turn.state().await.jobs.get(command).is_none()
    {
        call.context.holder.forget(command);
        call.context.holder.mask_last_screen(command, &step.session().secrets().mask());
    }
    if effect.is_some_and(Effect::may_change_files) {
        step.turn.refresh_git_bar();
    }
    Ok(())
}
