//! Carries out the prunings and compactions that `context/` plans, when one is due or a person asks.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use snaga_shared::{Compaction, CompactionKind, Timestamp, Trigger, Usage};

use super::contexts::{RequestPlan, read_epoch};
use super::conversation::Conversation;
use super::view::Step;
use super::{absence, history, hooks, instructions, models};
use crate::context::deep::{Planner, Summary};
use crate::context::pruning::{self, Occasion};
use crate::context::{Context, without_quotes};
use crate::record::{Carry, Digest, Record};
use crate::settings::SummaryForm;
use crate::side_calls::summary::{Summariser, failed_request};
use crate::text::grouped;

#[derive(PartialEq)]
pub enum ContextChange {
    Shrunk,
    Unchanged,
    /// The fallback has taken over, and what was due is still due once the settings are read again.
    Postponed,
}

/// Does what is due before a request, and returns the plan for the context as it is afterwards.
/// Returns `None` if the fallback has taken over meanwhile.
pub async fn make_room(
    step: Step<'_>,
    conversation: &mut Conversation,
    mut plan: RequestPlan,
) -> Result<Option<RequestPlan>> {
    plan.briefing.check_fit(plan.state.meter.scale, &plan.budget)?;
    if shed_media(step, conversation, &plan).await? == ContextChange::Shrunk {
        plan = RequestPlan::new(step.session(), step.view).await?;
    }
    if prune(step, conversation, &plan).await? == ContextChange::Shrunk {
        plan = RequestPlan::new(step.session(), step.view).await?;
    }
    let Some(trigger) = occasion(step, &plan)?.compaction else { return Ok(Some(plan)) };
    if compact(step, conversation, &plan, trigger, None).await? == ContextChange::Postponed {
        return Ok(None);
    }
    RequestPlan::new(step.session(), step.view).await.map(Some)
}

fn occasion(step: Step, RequestPlan { state, settings, budget, .. }: &RequestPlan) -> Result<Occasion> {
    let now = Timestamp::now();
    let epochs = &state.epochs;
    let used = state.meter.used();
    let cache_lifetime = settings.endpoint()?.cache_lifetime();
    Ok(Occasion {
        used,
        budget: budget.budget,
        compaction: budget.trigger(used, &epochs.pressure, now),
        is_cache_cold: epochs.is_cache_cold(cache_lifetime, step.session().tab.last_ping(), now),
        is_restored: epochs.pressure.is_restored,
        calls_since_round: epochs.calls_at_last_shallow.map(|last| epochs.calls - last),
        requests: epochs.requests,
    })
}

async fn prune(step: Step<'_>, conversation: &mut Conversation, plan: &RequestPlan) -> Result<ContextChange> {
    let occasion = occasion(step, plan)?;
    // Only a compaction brings in the history that a context skips.
    let reason = occasion.reason(&plan.settings).filter(|_| !plan.state.epochs.pressure.skips_history);
    let Some(reason) = reason else { return Ok(ContextChange::Unchanged) };
    let context = conversation.take_context(step.session(), plan).await?;
    let mut planned = None;
    if reason.may_be_met(&context, plan.state.meter.scale) {
        let history = history::gather_recent(step.session(), step.view, &context).await?;
        planned = pruning::plan(plan.planner(&context, &history), reason, occasion.used);
    }
    conversation.keep(context);
    let Some(planned) = planned else { return Ok(ContextChange::Unchanged) };
    adopt(step, plan, &planned, CompactionKind::Shallow, Trigger::Tokens, None).await?;
    Ok(ContextChange::Shrunk)
}

pub async fn compact_as_asked(
    step: Step<'_>,
    conversation: &mut Conversation,
    plan: &RequestPlan,
    focus: Option<&str>,
) -> Result<()> {
    compact(step, conversation, plan, Trigger::Asked, focus).await?;
    Ok(())
}

/// Starts a fresh thread at the record that asked for it.
pub async fn clear(step: Step<'_>, plan: &RequestPlan) -> Result<()> {
    let start = plan.state.chore.as_ref().map_or(plan.state.seq, |asked| asked.seq);
    let planned =
        plan.context_with(step.session(), Carry { thread: start, tail: start, ..Carry::default() }).await?;
    adopt(step, plan, &planned, CompactionKind::Clear, Trigger::Asked, None).await
}

/// Brings back the context from before the last compaction.
pub async fn undo(step: Step<'_>, plan: &RequestPlan) -> Result<()> {
    let Some(earlier) = plan.state.epochs.before_compaction else {
        return decline(step, Trigger::Asked, "There is no compaction to undo.".into()).await;
    };
    let earlier = read_epoch(step.session(), earlier).await?;
    let planned = plan.context_with(step.session(), earlier.carry).await?;
    let compaction = describe(plan, &planned, CompactionKind::Undo, Trigger::Asked, None);
    if compaction.after >= plan.budget.ceiling {
        let tokens = grouped(compaction.after);
        let ceiling = grouped(plan.budget.ceiling);
        let reason =
            format!("The earlier context does not fit: {tokens} tokens, and a request takes {ceiling}.");
        return decline(step, Trigger::Asked, reason).await;
    }
    step.turn.commit(plan.begin_epoch(&planned, Some(compaction), earlier.undo)).await
}

/// Turns the oldest images and videos into stubs, if there are more than a request may hold.
async fn shed_media(
    step: Step<'_>,
    conversation: &mut Conversation,
    plan: &RequestPlan,
) -> Result<ContextChange> {
    let context = conversation.take_context(step.session(), plan).await?;
    let Some(media_from) = context.media_to_shed() else {
        conversation.keep(context);
        return Ok(ContextChange::Unchanged);
    };
    let planned = plan.context_with(step.session(), Carry { media_from, ..context.outline.carry }).await?;
    step.turn.commit(plan.begin_epoch(&planned, None, plan.state.epochs.before_compaction)).await?;
    Ok(ContextChange::Shrunk)
}

/// A deep compaction, with a new summary where that is worth its cost and can be had.
pub async fn compact(
    step: Step<'_>,
    conversation: &mut Conversation,
    plan: &RequestPlan,
    trigger: Trigger,
    focus: Option<&str>,
) -> Result<ContextChange> {
    let session = step.session();
    let context = conversation.take_context(session, plan).await?;
    let history = history::gather(session, step.view, plan, &context).await?;
    let planner = plan.planner(&context, &history);
    let used = plan.state.meter.used();
    let cannot_wait = matches!(trigger, Trigger::Headroom | Trigger::Overflow);

    let earlier_summary = context.outline.summary().filter(|text| planner.takes_summary(text));
    let plain = plan_around(planner, earlier_summary, &step.view.workspace.summaries)?;
    if !planner.gains(&plain, used) {
        if !cannot_wait {
            decline(step, trigger, planner.why_no_gain(used)).await?;
        }
        return Ok(ContextChange::Unchanged);
    }

    let is_cooling = trigger != Trigger::Asked && Timestamp::now() < plan.state.epochs.pressure.cooling_until;
    if is_cooling && !cannot_wait {
        return Ok(ContextChange::Unchanged);
    }
    // Where the next request would not fit, a hook is told of the compaction and cannot prevent it.
    if let Err(why) = hooks::may_compact(step, trigger, focus).await?
        && !cannot_wait
    {
        if !step.turn.stop().is_cancelled() {
            decline(step, trigger, format!("A hook keeps the context as it is: {why}")).await?;
        }
        return Ok(ContextChange::Unchanged);
    }
    if !is_cooling && (!cannot_wait || planner.deserves_summary(&plain)) {
        let Some(Summarised { planned, usage }) = summarise(step, conversation, planner, used, focus).await?
        else {
            return Ok(ContextChange::Unchanged);
        };
        let error = match planned {
            Ok(planned) => {
                adopt(step, plan, &planned, CompactionKind::Deep, trigger, Some(usage)).await?;
                return Ok(ContextChange::Shrunk);
            }
            Err(error) => error,
        };
        // After an overflow the plan has a window that only its caller knows, so it is carried out now.
        if let Some(error) = failed_request(&error).filter(|_| trigger != Trigger::Overflow)
            && absence::fall_back_for_side_call(step, error).await?
        {
            return Ok(ContextChange::Postponed);
        }
        let sequel = match cannot_wait {
            true => "The next request would not fit, so this goes on without one",
            false => "The context stays as it was",
        };
        let reason = format!("No summary: {error:#}. {sequel}.");
        let automatic = trigger != Trigger::Asked;
        step.turn.commit(Record::NotCompacted { reason, failed: true, automatic, usage }).await?;
    }
    if !cannot_wait {
        return Ok(ContextChange::Unchanged);
    }
    adopt(step, plan, &plain, CompactionKind::Deep, trigger, None).await?;
    Ok(ContextChange::Shrunk)
}

struct Summarised {
    /// The context around the new summary, or why there is none.
    planned: Result<Context>,
    /// What was spent either way.
    usage: Usage,
}

/// Returns `None` if the turn is stopped first.
async fn summarise(
    step: Step<'_>,
    conversation: &mut Conversation,
    planner: Planner<'_>,
    used: u64,
    focus: Option<&str>,
) -> Result<Option<Summarised>> {
    let feed = step.turn.feed();
    conversation.encode_media(step.session(), planner.context).await?;
    let mut summariser =
        Summariser { planner, encoded: &conversation.encoded, focus, usage: Usage::default() };
    let given = instructions::given(step.session()).await?;
    // Nothing mends a summary's file later, so it holds no instruction that could end.
    let is_in_a_file = planner.settings.summary_form == SummaryForm::File;
    let unwanted = if is_in_a_file { [given.ended, given.in_force].concat() } else { given.ended };
    let write = async {
        let client = conversation.connection.to(planner.settings.side_endpoint()?, step.session()).await?;
        let retries = models::summary_retries(step, &*step.turn.state().await);
        let text = summariser.write(&client.retrying(retries), used).await?;
        let text = without_quotes(&text, &unwanted);
        let planned = plan_around(planner, Some(&text), &step.view.workspace.summaries)?;
        ensure!(planner.gains(&planned, used), "the summary was larger than what it would replace");
        Ok(planned)
    };
    feed.show_compacting(true);
    let planned = step.turn.stop().run_until_cancelled(write).await;
    feed.show_compacting(false);
    Ok(planned.map(|planned| Summarised { planned, usage: summariser.usage }))
}

/// Plans a context that holds `summary`, or that points to it in a file in `folder`.
fn plan_around(planner: Planner, summary: Option<&str>, folder: &Path) -> Result<Context> {
    let in_a_file = summary.filter(|_| planner.settings.summary_form == SummaryForm::File);
    let file = in_a_file.map(|text| leave_in_a_file(text, folder)).transpose()?;
    Ok(planner.plan(summary.map(|text| Summary { text, file: file.as_deref() })))
}

fn leave_in_a_file(summary: &str, folder: &Path) -> Result<PathBuf> {
    let path = folder.join(format!("{}.md", &Digest::of(summary).as_str()[..12]));
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, summary));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Begins an epoch with the planned context. `summary_usage` is given if a model has summarised what leaves.
async fn adopt(
    step: Step<'_>,
    plan: &RequestPlan,
    planned: &Context,
    kind: CompactionKind,
    trigger: Trigger,
    summary_usage: Option<Usage>,
) -> Result<()> {
    let compaction = describe(plan, planned, kind, trigger, summary_usage);
    let mut commit = plan.begin_epoch(planned, Some(compaction), plan.state.epochs.present);
    commit.records.extend(hooks::due_after_compaction(kind, trigger, &plan.settings));
    step.turn.commit(commit).await
}

fn describe(
    plan: &RequestPlan,
    planned: &Context,
    kind: CompactionKind,
    trigger: Trigger,
    summary_usage: Option<Usage>,
) -> Compaction {
    let meter = &plan.state.meter;
    Compaction {
        kind,
        trigger,
        before: meter.used(),
        after: meter.scale.tokens(planned.weight()),
        summarised: summary_usage.is_some(),
        usage: summary_usage.unwrap_or_default(),
    }
}

async fn decline(step: Step<'_>, trigger: Trigger, reason: String) -> Result<()> {
    let automatic = trigger != Trigger::Asked;
    step.turn.commit(Record::NotCompacted { reason, failed: false, automatic, usage: Usage::default() }).await
}
