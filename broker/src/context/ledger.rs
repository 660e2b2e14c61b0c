//! Facts about the work so far, computed from the log.

use std::collections::HashSet;

use snaga_shared::{Todo, ToolStatus};

use super::history::Exchange;
use super::{History, aside, clip, weigh};
use crate::record::Record;
use crate::text;

const FAILURES_LISTED: usize = 6;

/// Where it cannot hold everything, its first sections and their latest items come first.
pub(super) fn render(history: &History, room: u64) -> Option<String> {
    let files = |changed: bool| {
        history.files.iter().filter(|file| file.1 == changed).map(|file| file.0.clone()).collect()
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

/// The unticked items of the latest checklist in a reply.
fn open_plan(history: &History) -> Vec<String> {
    let item = |line: &str, tick: &str| {
        Some(text::preview(line.trim_start().strip_prefix(['-', '*'])?.trim_start().strip_prefix(tick)?, 200))
    };
    let mut replies = history.entries.iter().rev().filter_map(|entry| match &entry.record {
        Record::Assistant(reply) => Some(reply.text()),
        _ => None,
    });
    let checklist = replies
        .find(|reply| reply.lines().any(|line| item(line, "[ ]").or_else(|| item(line, "[x]")).is_some()));
    checklist.unwrap_or_default().lines().filter_map(|line| item(line, "[ ]")).collect()
}

fn failures(history: &History) -> Vec<String> {
    let mut seen = HashSet::new();
    let commands = history.exchanges().into_iter().rev().filter(|exchange| exchange.call.name == "shell");
    let last_runs = commands.filter(|exchange| seen.insert(exchange.call.subject()));
    let describe = |Exchange { call, result }: Exchange| {
        let ending = text::preview(result.text.lines().last().unwrap_or_default(), 60);
        format!("`{}` {ending}: {}", text::preview(&call.subject(), 100), clip::pointer(result.call, 0))
    };
    last_runs
        .filter(|exchange| exchange.result.status == ToolStatus::Error)
        .take(FAILURES_LISTED)
        .map(describe)
        .collect()
}
