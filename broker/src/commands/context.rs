//! Where the tokens are, and what they have cost.

use snaga_shared::{ContextParts, ContextReport, Usage};

use super::{Access, Command, Effect, Entry};
use crate::text::grouped;

const BAR_CELLS: u64 = 30;

pub const CONTEXT: Command = Command {
    name: "context",
    help: "Show how full the context is, and with what",
    run: |_, _| Ok(Effect::MeasureContext),
    needs: Access::Suggest,
    ..Command::PLAIN
};

pub const TOKENS: Command = Command {
    name: "tokens",
    help: "Show the tokens and cost so far",
    entry: Entry::showing(11, "Usage statistics", |view| {
        let Usage { input, output, .. } = view.state.meter.total;
        Ok(format!("{} tokens", grouped(input.saturating_add(output))))
    })
    .sent(),
    run: |_, view| {
        let meter = &view.state.meter;
        let whole = format!("All {} requests", grouped(meter.requests));
        let heading =
            "| | Input | Cached | Hit rate | Output | Reasoning | Cost |\n|---|---|---|---|---|---|---|";
        Ok(Effect::Say(
            [heading.to_owned(), row("Last request", &meter.last), row(&whole, &meter.total)].join("\n"),
        ))
    },
    needs: Access::Suggest,
    ..Command::PLAIN
};

fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn row(name: &str, usage: &Usage) -> String {
    let [input, cached, output, reasoning] =
        [usage.input, usage.cached, usage.output, usage.reasoning].map(grouped);
    let cost = usage.cost.map_or("unknown".to_owned(), |dollars| format!("${dollars:.4}"));
    format!(
        "| {name} | {input} | {cached} | {} | {output} | {reasoning} | {cost} |",
        percent(usage.cached, usage.input)
    )
}

pub fn describe_context(
    ContextReport { gauge, window, reserve, turns, max_turns, parts }: &ContextReport,
) -> String {
    let ContextParts { system, tools, guides, memory, summary, messages, tool_results } = *parts;
    let [used, budget, window, reserve] = [gauge.used, gauge.budget, *window, *reserve].map(grouped);
    let when = match gauge.compacts_at {
        None => "Automatic compaction is off.".to_owned(),
        Some(_) if gauge.will_compact => "It will compact before the next request.".to_owned(),
        Some(at) => {
            format!("It compacts at {} tokens, or after {max_turns} turns ({turns} so far).", grouped(at))
        }
    };
    let mut lines = vec![format!(
        "**{used} of {budget} tokens ({})**\nThe window is {window}, with {reserve} reserved for the reply.\n{when}\n",
        percent(gauge.used, gauge.budget)
    )];
    let rows = [
        ("system prompt", system),
        ("tools", tools),
        ("guides", guides),
        ("memory", memory),
        ("summary", summary),
        ("messages", messages),
        ("tool results", tool_results),
    ];
    lines.extend(rows.map(|(name, tokens)| {
        let cells = (tokens as f64 / gauge.used.max(1) as f64 * BAR_CELLS as f64).ceil() as usize;
        format!("    {name:<14}{:>9} {}", grouped(tokens), "█".repeat(cells))
    }));
    lines.join("\n")
}
