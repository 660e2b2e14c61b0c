//! Where the tokens are, and what they have cost.

use anyhow::Result;
use snaga_shared::{ContextParts, ContextReport, Grouping, Spending, UsageQuery};

use super::{Access, CommandContext, CommandEffect, MenuEntry, SlashCommand};
use crate::agent::inspect;
use crate::record::{Record, RecordKind};
use crate::text::{counted, grouped};

const BAR_CELLS: u64 = 30;
const CHARTED: usize = 1000;
const CHART_COLUMNS: usize = 60;

pub const CONTEXT: SlashCommand = SlashCommand {
    name: "context",
    help: "Show how full the context is, and with what",
    run: |_, context| {
        let report = context.wait(inspect::measure_context(&context.session, &context.caller))?;
        Ok(CommandEffect::Say(describe_fullness(&report)))
    },
    needs: Access::Suggest,
    ..SlashCommand::PLAIN
};

pub const TOKENS: SlashCommand = SlashCommand {
    name: "tokens",
    help: "Show the tokens and cost so far",
    entry: MenuEntry::showing(11, "Tokens", |context| {
        Ok(format!("{} tokens", grouped(context.session.spent().tokens())))
    })
    .sent(),
    run: |_, context| {
        let spent = context.session.spent();
        let whole = match spent.requests {
            0 | 1 => "In all".to_owned(),
            several => format!("All {} requests", grouped(several)),
        };
        let gaps = spent.gaps().map(|gaps| format!("\n\n{gaps}")).unwrap_or_default();
        let heading =
            "| | Input | Cached | Hit rate | Output | Reasoning | Cost |\n|---|---|---|---|---|---|---|";
        Ok(CommandEffect::Say(
            [
                heading.to_owned(),
                row("Last request", &Spending::of_request(context.state.meter.last, true)),
                shares_of_team(context, &spent)? + &row(&whole, &spent) + &gaps,
                chart(context)?,
            ]
            .join("\n"),
        ))
    },
    needs: Access::Suggest,
    ..SlashCommand::PLAIN
};

/// Returns a row for a lead's own requests and one for those of its sub-agents, which `spent` holds both of.
fn shares_of_team(context: &CommandContext, spent: &Spending) -> Result<String> {
    if context.state.work.agents.is_empty() {
        return Ok(String::new());
    }
    let by_session = UsageQuery { by: Grouping::Session, ..UsageQuery::default() };
    let report = context.wait(context.services.store.usage(by_session, Some(context.session.id)))?;
    let own = report.rows.iter().find(|row| row.name == context.state.name);
    let own = own.map(|row| row.spent).unwrap_or_default();
    let share = |whose: &str, spent: Spending| {
        row(&format!("{whose} {}", counted(spent.requests as usize, "request")), &spent) + "\n"
    };
    Ok(share("The lead's", own) + &share("The sub-agents'", spent.since(&own)))
}

/// The size of one request.
struct Point {
    tokens: u64,
    follows_compaction: bool,
}

fn latest_requests(context: &CommandContext) -> Result<Vec<Point>> {
    let mut points = Vec::new();
    let mut follows_compaction = false;
    for entry in context.latest(&[RecordKind::Assistant, RecordKind::Epoch], CHARTED)? {
        match entry.record {
            Record::Assistant(reply) if reply.usage.input > 0 => {
                points.push(Point { tokens: reply.usage.input, follows_compaction });
                follows_compaction = false;
            }
            Record::Epoch(epoch) => follows_compaction |= epoch.compaction.is_some() && !points.is_empty(),
            _ => {}
        }
    }
    Ok(points)
}

/// Draws the sizes of the latest requests, with a mark below the first after each compaction.
fn chart(context: &CommandContext) -> Result<String> {
    let points = latest_requests(context)?;
    let Some(peak) = points.iter().map(|point| point.tokens).max() else { return Ok(String::new()) };
    let mut bars = String::new();
    let mut marks = String::new();
    for column in points.chunks(points.len().div_ceil(CHART_COLUMNS)) {
        let tokens = column.iter().map(|point| point.tokens).max().unwrap_or(0);
        let height = (tokens as f64 / peak as f64 * 7.0).round() as usize;
        bars.extend("▁▂▃▄▅▆▇█".chars().nth(height));
        marks.push(if column.iter().any(|point| point.follows_compaction) { '↑' } else { ' ' });
    }
    let requests = counted(points.len(), "request");
    let mut chart =
        format!("\nThe context over the last {requests}, up to {} tokens:\n\n    {bars}", grouped(peak));
    if marks.contains('↑') {
        chart += &format!("\n    {marks} compacted");
    }
    Ok(chart)
}

fn percent(part: u64, whole: u64) -> String {
    format!("{}%", part.saturating_mul(100) / whole.max(1))
}

fn row(name: &str, usage: &Spending) -> String {
    let input = grouped(usage.input);
    let cached = grouped(usage.cached);
    let output = grouped(usage.output);
    let reasoning = grouped(usage.reasoning);
    let mark = if usage.partial { "+" } else { "" };
    let cost = usage.cost.map_or("unknown".to_owned(), |dollars| format!("${dollars:.4}{mark}"));
    format!(
        "| {name} | {input} | {cached} | {} | {output} | {reasoning} | {cost} |",
        percent(usage.cached, usage.input)
    )
}

fn describe_fullness(
    ContextReport { gauge, window, reserve, turns, max_turns, parts, .. }: &ContextReport,
) -> String {
    let ContextParts { system, tools, guides, memory, summary, ledger, excerpts, messages, tool_results } =
        *parts;
    let used = grouped(gauge.used);
    let budget = grouped(gauge.budget);
    let window = grouped(window);
    let reserve = grouped(reserve);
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
        ("ledger", ledger),
        ("file excerpts", excerpts),
        ("messages", messages),
        ("tool results", tool_results),
    ];
    lines.extend(rows.map(|(name, tokens)| {
        let cells = (tokens as f64 / gauge.used.max(1) as f64 * BAR_CELLS as f64).ceil() as usize;
        format!("    {name:<14}{:>9} {}", grouped(tokens), "█".repeat(cells))
    }));
    lines.join("\n")
}
