//! Facts about the work so far, computed from the log.

use std::collections::HashSet;

use snaga_shared::{Todo, ToolStatus};

use super::history::AnsweredCall;
use super::{History, aside, clip, weigh};
use crate::record::Record;
use crate::record::ToolName;
use crate::text;

const FAILURES_LISTED: usize = 6;

/// One command can change thousands, which would leave no room for the later sections.
const FILES_LISTED: usize = 100;

/// Returns the ledger. Where it cannot hold everything, its first sections and their latest items stay.
pub(super) fn render(history: &History, room: u64) -> Option<String> {
    let files = |changed: bool| {
        let matching = history.files.iter().filter(|(_, is_changed)| *is_changed == changed);
        let others = matching.clone().count().saturating_sub(FILES_LISTED);
        let named = matching.take(FILES_LISTED).map(|(path, _)| path.clone());
        named.chain((others > 0).then(|| format!("and {} more", text::grouped(others)))).collect()
    };
    let sections: [(&str, Vec<String>); 5] = [
        ("Your to-do list:", history.todos.iter().map(Todo::to_string).collect()),
        ("Files that you changed:", files(true)),
        ("The open steps of your last plan:", open_plan(history)),
        ("Commands that failed the last time they ran:", failures(history)),
        ("Files that you read:", files(false)),
    ];
    let mut lines = Vec::new();
    let mut used = weigh(&aside(""));
    for (heading, items) in sections {
        for (index, item) in items.into_iter().enumerate() {
            let line = if index == 0 { format!("{heading}\n- {item}") } else { format!("- {item}") };
            let weight = weigh(&line) + 1;
            if used + weight > room {
                break;
            }
            used += weight;
            lines.push(line);
        }
    }
    (!lines.is_empty()).then(|| aside(&lines.join("\n")))
}

/// Returns the unticked items of the latest checklist in a reply.
fn open_plan(history: &History) -> Vec<String> {
    let item = |line: &str, tick: &str| {
        let after_bullet = line.trim_start().strip_prefix(['-', '*'])?;
        let after_tick = after_bullet.trim_start().strip_prefix(tick)?;
        Some(text::preview(after_tick, 200))
    };
    let mut replies = history.entries.iter().rev().filter_map(|entry| match &entry.record {
        Record::Assistant(reply) => Some(reply.text()),
        _ => None,
    });
    let checklist = replies
        .find(|reply| reply.lines().any(|line| item(line, "[ ]").or_else(|| item(line, "[x]")).is_some()));
    checklist.unwrap_or_default().lines().filter_map(|line| item(line, "[ ]")).collect()
}

/// Describes the commands whose last run failed, latest first.
fn failures(history: &History) -> Vec<String> {
    let mut seen = HashSet::new();
    let commands =
        history.answered_calls().into_iter().rev().filter(|answered| answered.call.is_of(ToolName::Shell));
    let last_runs = commands.filter(|answered| seen.insert(answered.call.subject()));
    let describe = |AnsweredCall { call, result }: AnsweredCall| {
        let ending = text::preview(result.text.lines().last().unwrap_or_default(), 60);
        format!("`{}` {ending}: {}", text::preview(&call.subject(), 100), clip::pointer(result.call, 0))
    };
    last_runs
        .filter(|answered| answered.result.status == ToolStatus::Error)
        .take(FAILURES_LISTED)
        .map(describe)
        .collect()
}
