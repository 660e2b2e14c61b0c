//! Shallow compression: old tool results become stubs. No model is called, and the user's
//! messages and the agent's answers stay as they are.

use std::collections::HashSet;

use snaga_shared::Seq;

use super::deep::Planner;
use super::history::AnsweredCall;
use super::{Context, working_set};
use crate::record::{Piece, Record, ToolName};
use crate::settings::Share;

/// The working set gets this share of the budget, in place of the reads and edits that stubs leave out.
const WORKING_SET: Share = Share(0.19);

/// So many of the latest stubs stay calls with a result. Older ones shrink to a line each.
const STUBS_IN_FULL: usize = 6;

/// Returns the context that a shallow compression would begin, or `None` if there is no result to replace.
pub fn plan(planner: Planner) -> Option<Context> {
    let Planner { briefing, context, history, settings, .. } = planner;
    let mut outline = context.outline.clone();
    let carry = &mut outline.carry;

    let shown: Vec<_> =
        history.answered_calls().into_iter().filter(|answered| answered.result.call >= carry.tail).collect();
    let spared_turns =
        history.turn_starts().into_iter().rev().take(settings.shallow_keep_turns.0 as usize).min();
    // The model has not yet seen the results of its latest step.
    let latest_step = history.entries.iter().rfind(|entry| matches!(entry.record, Record::Assistant(_)))?.seq;
    let is_old =
        |call: Seq| call < spared_turns.unwrap_or(Seq::END).min(latest_step) && !context.is_stub(call);
    let older = by_age(&shown).into_iter().skip(settings.shallow_keep_results.0 as usize);
    let mut candidates: Vec<_> = older.filter(|result| is_old(result.call)).collect();
    if candidates.is_empty() {
        return None;
    }
    candidates.sort_by_key(|result| (!result.is_spent, result.call));
    candidates.truncate(settings.shallow_max_per_round.0 as usize);
    carry.stubs.extend(candidates.iter().map(|result| result.call));
    carry.stubs.sort_unstable();
    carry.listed_before = carry.stubs.iter().rev().nth(STUBS_IN_FULL).copied().unwrap_or_default();

    carry.opening.retain(|(piece, _)| *piece != Piece::WorkingSet);
    let is_shown = |call: Seq| call >= carry.tail && carry.stubs.binary_search(&call).is_err();
    let freed = shown
        .iter()
        .filter(|answered| !is_shown(answered.result.call))
        .map(|answered| answered.call.arguments.len() + answered.result.text.len());
    // It may take back half of what the stubs free, at about three bytes to the token.
    let room = planner.share(WORKING_SET).min(freed.sum::<usize>() as u64 / 6);
    let files = working_set::render(history, is_shown, room);
    outline.add(Piece::WorkingSet, files);
    Some(Context::planned(briefing, outline, &history.entries))
}

struct JudgedResult {
    call: Seq,
    /// The file has been used again since, the search has been acted on, or the command has run again
    /// or been followed by a change.
    is_spent: bool,
}

/// Judges each result, latest first.
fn by_age(answered_calls: &[AnsweredCall]) -> Vec<JudgedResult> {
    let mut later_files = HashSet::new();
    let mut later_calls = HashSet::new();
    let mut changed_since = false;
    let judge = |&AnsweredCall { call, result }: &AnsweredCall| {
        let is_repeated = !later_calls.insert((call.name.clone(), call.arguments.clone()));
        let is_spent = match &result.file {
            Some(file) => !later_files.insert(file.path.clone()),
            None if call.is_of(ToolName::Shell) => changed_since,
            None => !later_files.is_empty(),
        };
        changed_since |= result.file.as_ref().is_some_and(|file| file.changed);
        JudgedResult { call: result.call, is_spent: is_spent || is_repeated }
    };
    answered_calls.iter().rev().map(judge).collect()
}
