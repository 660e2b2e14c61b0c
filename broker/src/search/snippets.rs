//! The text of hits, which comes from the files themselves and not from the index.

use std::path::Path;

use rayon::prelude::*;
use snaga_shared::Hit;

use super::passages::{self, Passage};
use super::rank::RankedFile;
use super::source;
use crate::text;

/// Only a passage with a very long line is cut by this.
const LONGEST_SNIPPET: usize = 8000;
/// Imports have all the words of a file, and show nothing.
const WITHOUT_DEFINITION: f64 = 0.7;

/// Returns the best passage of each file; then, if there is room, their other passages that match.
pub fn hits(workspace: &Path, files: &[RankedFile], limit: usize) -> Vec<Hit> {
    let room = limit.saturating_sub(files.len());
    let by_file: Vec<_> = files.par_iter().map(|file| hits_in(workspace, file, 1 + room)).collect();
    let mut hits = Vec::new();
    let mut others = Vec::new();
    for mut found in by_file.into_iter().map(Vec::into_iter) {
        hits.extend(found.next());
        others.extend(found);
    }
    others.sort_by(|a, b| b.score.total_cmp(&a.score));
    // Scaled to stay below the best passages, so that scores fall down the whole list.
    let scale = hits.last().zip(hits.first()).map_or(0.0, |(last, first)| last.score / first.score);
    hits.extend(others.into_iter().take(room).map(|other| Hit { score: other.score * scale, ..other }));
    hits
}

/// Returns the passage with the line that the query points at, and then the best.
fn hits_in(workspace: &Path, file: &RankedFile, limit: usize) -> Vec<Hit> {
    // A file that has gone in the last instant gives no hit.
    let content = source::read(&workspace.join(file.path)).unwrap_or_default();
    let own_score = |(passage, &score): (Passage, _)| {
        let weight = if passage.symbol.is_some() { 1.0 } else { WITHOUT_DEFINITION };
        hit(file.path, &passage, weight * f64::from(score))
    };
    let mut hits: Vec<_> = passages::cut(&content).into_iter().zip(&file.passages).map(own_score).collect();
    let is_pointed_at =
        |hit: &Hit| file.line.is_some_and(|line| (hit.start_line..=hit.end_line).contains(&(line as u64)));
    hits.sort_by(|a, b| is_pointed_at(b).cmp(&is_pointed_at(a)).then(b.score.total_cmp(&a.score)));
    let top = hits.iter().map(|hit| hit.score).fold(f64::MIN_POSITIVE, f64::max);
    let mut matching = Vec::new();
    for hit in hits.into_iter().take(limit) {
        // The first has the file's whole score, and each other its share of that.
        let share = if matching.is_empty() { 1.0 } else { hit.score / top };
        if share <= 0.0 {
            break;
        }
        matching.push(Hit { score: share * f64::from(file.score), ..hit });
    }
    matching
}

fn hit(path: &str, passage: &Passage, score: f64) -> Hit {
    let text = text::head(passage.text, LONGEST_SNIPPET);
    Hit {
        path: path.to_owned(),
        start_line: passage.start_line as u64,
        end_line: (passage.start_line + text.matches('\n').count()) as u64,
        score,
        symbol: passage.symbol.map(str::to_owned),
        text: text.to_owned(),
    }
}

/// Writes hits out for a model, in order, each under its path and lines, in at most `bytes`.
/// One that does not fit loses lines from its end.
pub fn within_budget(hits: &[Hit], bytes: usize) -> String {
    let mut shown = String::new();
    for hit in hits {
        let separator = if shown.is_empty() { "" } else { "\n" };
        let symbol = hit.symbol.as_ref().map(|symbol| format!("  {symbol}")).unwrap_or_default();
        let heading = |end_line| format!("{separator}{}:{}-{end_line}{symbol}\n", hit.path, hit.start_line);
        let room = bytes.saturating_sub(shown.len() + heading(hit.end_line).len());
        let snippet = format!("{}\n", hit.text);
        if let Some((lines, _)) = text::head(&snippet, room).rsplit_once('\n') {
            let end_line = hit.end_line.min(hit.start_line + lines.matches('\n').count() as u64);
            shown.extend([&heading(end_line), lines, "\n"]);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_kept_by_dropping_whole_lines() {
        let hit = |path: &str, symbol: Option<&str>| Hit {
            path: path.to_owned(),
            start_line: 9,
            end_line: 10,
            score: 1.0,
            symbol: symbol.map(str::to_owned),
            text: "하나\ntwo".to_owned(),
        };
        let hits = [hit("a.rs", Some("f")), hit("b.rs", None)];
        let whole = "a.rs:9-10  f\n하나\ntwo\n\nb.rs:9-10\n하나\ntwo\n";
        assert_eq!(within_budget(&hits, whole.len()), whole);
        assert_eq!(within_budget(&hits, whole.len() - 1), "a.rs:9-10  f\n하나\ntwo\n\nb.rs:9-9\n하나\n");
        (0..whole.len()).for_each(|bytes| assert!(within_budget(&hits, bytes).len() <= bytes));
    }
}
