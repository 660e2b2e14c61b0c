//! A context described for people.

use snaga_shared::{ContextParts, ContextReport, Seq, Timestamp};

use super::meter::weigh_message;
use super::{Briefing, Budget, Context, Pressure, Scale, Section};
use crate::model::Message;
use crate::record::{Piece, Topic};
use crate::text::grouped;

/// Reports on a context of `used` tokens, which are shared out in proportion to the weights.
pub fn measure(
    context: &Context,
    briefing: &Briefing,
    budget: Budget,
    used: u64,
    pressure: &Pressure,
    now: Timestamp,
) -> ContextReport {
    let whole = context.weight().max(1);
    let share = |weight: u64| (used as f64 * weight as f64 / whole as f64) as u64;
    // A guide that arrived as a note counts among the messages until the next epoch.
    let guides = share(briefing.weight_in(&context.system, Section::is_guide));
    let memory = share(briefing.weight_in(&context.system, |section| section.topic == Topic::Memory));
    let tools = share(context.tools_weight());
    let [summary, ledger, excerpts] =
        [Piece::Summary, Piece::Ledger, Piece::WorkingSet].map(|piece| share(context.outline.weight(piece)));
    let results = context.messages().filter(|message| matches!(message, Message::Result { .. }));
    let tool_results = share(results.map(weigh_message).sum());
    let conversation = share(context.messages().map(weigh_message).sum());
    // The user's words count as messages, also where a compaction has copied them.
    let messages = conversation.saturating_sub(summary + ledger + excerpts + tool_results);
    let others = guides + memory + tools + summary + ledger + excerpts + messages + tool_results;
    let system = used.saturating_sub(others);
    ContextReport {
        gauge: budget.gauge(used, pressure, now),
        window: budget.window,
        reserve: budget.reserve,
        turns: pressure.turns,
        max_turns: budget.max_turns,
        model: briefing.basis.model.clone(),
        tools: context.tools.iter().map(|tool| tool.name.clone()).collect(),
        parts: ContextParts {
            system,
            tools,
            guides,
            memory,
            summary,
            ledger,
            excerpts,
            messages,
            tool_results,
        },
    }
}

/// Describes what a compacted context keeps and what it leaves out, as Markdown.
pub fn layout(context: &Context, scale: Scale) -> String {
    let outline = &context.outline;
    let carry = &context.outline.carry;
    let tokens = |weight| grouped(scale.tokens(weight));
    let mut lines = vec!["| Kept | Tokens |\n|---|---|".to_owned()];
    let pieces = [
        (Piece::Words, "Your words"),
        (Piece::Ledger, "Ledger"),
        (Piece::Summary, "Summary"),
        (Piece::WorkingSet, "Working set"),
    ];
    for (piece, name) in pieces {
        lines.push(format!("| {name} | {} |", tokens(outline.weight(piece))));
    }
    let tail =
        context.items.iter().filter(|item| !item.kind.is_carried()).map(|item| weigh_message(&item.message));
    lines.push(format!(
        "| The conversation from event {} on | {} |\n",
        carry.tail.max(Seq(1)),
        tokens(tail.sum())
    ));

    let left = [
        (carry.tail > Seq(1)).then(|| format!("the rest of events 1 to {}", carry.tail.back(1))),
        (!carry.stubs.is_empty()).then(|| format!("the results of {} later calls", carry.stubs.len())),
        carry.cut.map(|(_, bytes)| format!("the middle of any text over {} bytes", grouped(bytes))),
    ];
    let left = left.into_iter().flatten().collect::<Vec<_>>().join("; ");
    lines.push(format!(
        "Left out: {left}. `snaga log` has all of it, and the agent can search and fetch it.\n"
    ));

    let files = outline.texts(|piece| piece == Piece::WorkingSet).into_iter().flat_map(str::lines);
    let outline_of_files = files.filter(|line| line.starts_with("<file path=") || line.starts_with("$ "));
    let kept = outline
        .texts(|piece| piece != Piece::WorkingSet)
        .into_iter()
        .flat_map(str::lines)
        .chain(outline_of_files);
    // Indented, it is a block of code whatever it holds.
    lines.extend(kept.filter(|line| !line.ends_with("snaga>")).map(|line| format!("    {line}")));
    lines.join("\n")
}
