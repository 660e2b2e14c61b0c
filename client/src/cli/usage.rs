//! `snaga usage`

use anyhow::{Result, bail};
use snaga_shared::prose::counted;
use snaga_shared::{
    CacheMisses, Grouping, Reply, Request, Spending, Timestamp, UsageQuery, UsageReport, UsageRow, dollars,
};
use unicode_width::UnicodeWidthStr;

use super::client::Client;
use super::stdio;
use crate::link::unexpected;
use crate::text;

const LONGEST_BAR: usize = 20;
const SHORTEST_BAR: usize = 8;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const LONGEST_NAME: usize = 60;
const SHORTEST_NAME: usize = 10;
const GAP: &str = "  ";

pub async fn run(mut client: Client, since: Option<Timestamp>, by: Grouping, json: bool) -> Result<()> {
    let query = UsageQuery { since: since.unwrap_or_default(), by };
    let Reply::Usage { report } = client.link.call(Request::Usage(query)).await? else { bail!(unexpected()) };
    if json {
        return stdio::say_json(&report);
    }
    if report.total.requests == 0 {
        text::warn(if since.is_some() {
            "no model was asked in that time"
        } else {
            "no model has been asked yet"
        });
        return Ok(());
    }
    stdio::say(&describe(&report, by, stdio::columns().unwrap_or(usize::MAX)))
}

fn describe(UsageReport { total, rows, cache_misses }: &UsageReport, by: Grouping, columns: usize) -> String {
    // The bars show tokens where no cost is known.
    let size = |spent: &Spending| match total.cost {
        Some(cost) if cost > 0.0 => spent.cost.unwrap_or(0.0),
        _ => spent.tokens() as f64,
    };
    let largest = rows.iter().map(|row| size(&row.spent)).fold(f64::MIN_POSITIVE, f64::max);
    let heading = by.to_string().to_uppercase();
    let mut table = vec![[&heading, "REQUESTS", "INPUT", "CACHED", "OUTPUT", "COST", ""].map(String::from)];
    table.extend(rows.iter().map(|UsageRow { name, spent }| cells(name, spent)));
    table.push(cells("total", total));

    // On a narrow screen the bars give way first, and then the names.
    let [name_width, numbers @ .., _] = widths(&table);
    let taken: usize = numbers.iter().map(|width| width + GAP.len()).sum();
    let room = columns.saturating_sub(taken + GAP.len());
    let name_width = name_width.min(room.saturating_sub(SHORTEST_BAR).clamp(SHORTEST_NAME, LONGEST_NAME));
    let bar_width = room.saturating_sub(name_width).min(LONGEST_BAR);
    for ([name, .., chart], row) in table[1..].iter_mut().zip(rows) {
        *name = shorten(&row.name, name_width);
        *chart = bar(size(&row.spent) / largest, bar_width);
    }

    let mut paragraphs = vec![align(&table)];
    paragraphs.extend(total.gaps());
    if !cache_misses.is_empty() {
        let lines: Vec<_> = cache_misses.iter().map(describe_misses).collect();
        paragraphs.push(format!("Cache misses:\n{}", lines.join("\n")));
    }
    paragraphs.join("\n\n")
}

/// Paths differ at their ends, so a name loses its first folders before anything else.
fn shorten(name: &str, columns: usize) -> String {
    let ends = name.match_indices('/').map(|(at, _)| format!("…{}", &name[at..]));
    let mut forms = std::iter::once(name.to_owned()).chain(ends);
    text::fit(forms.find(|form| form.width() <= columns).as_deref().unwrap_or(name), columns)
}

/// The last cell is left for the bar.
fn cells(name: &str, spent: &Spending) -> [String; 7] {
    [
        text::fit(name, LONGEST_NAME),
        spent.requests.to_string(),
        tokens(spent.input),
        format!("{}%", spent.cached.saturating_mul(100) / spent.input.max(1)),
        tokens(spent.output),
        spent.dollars().unwrap_or_else(|| "unknown".into()),
        String::new(),
    ]
}

fn widths(table: &[[String; 7]]) -> [usize; 7] {
    std::array::from_fn(|column| table.iter().map(|row| row[column].width()).max().unwrap_or(0))
}

/// Names and bars go to the left, and numbers to the right.
fn align(table: &[[String; 7]]) -> String {
    let widths = widths(table);
    let line = |[name, numbers @ .., bar]: &[String; 7]| {
        let numbers =
            numbers.iter().zip(&widths[1..]).map(|(number, width)| format!("{GAP}{number:>width$}"));
        let padding = " ".repeat(widths[0] - name.width());
        format!("{name}{padding}{}{GAP}{bar}", numbers.collect::<String>()).trim_end().to_owned()
    };
    table.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn bar(share: f64, columns: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * columns as f64 * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

fn tokens(count: u64) -> String {
    if count >= 1_000_000 { format!("{:.1}M", count as f64 / 1e6) } else { text::thousands(count) }
}

fn describe_misses(CacheMisses { cause, requests, tokens: missed, cost }: &CacheMisses) -> String {
    let cost = cost.map(|cost| format!(", {}", dollars(cost))).unwrap_or_default();
    format!(
        "  {}: {}, {} tokens{cost}",
        cause.explanation(),
        counted(*requests as usize, "request"),
        tokens(*missed)
    )
}
