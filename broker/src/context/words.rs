//! The user's own words. They are copied from the log, never from a summary, so no number of
//! compactions can wear them down.

use std::collections::HashSet;

use snaga_shared::{Outcome, Seq};

use super::{History, aside, clip, weigh};
use crate::record::{Digest, Entry, Record, states_a_rule};

const HEADING: &str = "The conversation was compacted. These are the user's earlier messages, word for word. \
    Those marked [done] are history, not open work, but the rules and wishes in them still hold. \
    search_history finds anything else that was said.";

/// Messages are cut to each of these lengths in turn, until all fit. The last leaves a stub.
const CUTS: [usize; 7] = [usize::MAX, 16_000, 8_000, 4_000, 2_000, 1_000, 300];

const SHORTEST_CUT: usize = CUTS[CUTS.len() - 1];

struct UserWords<'a> {
    seq: Seq,
    text: &'a str,
    mark: &'static str,
    /// It is the original request, or a part of the open one.
    is_vital: bool,
    whole_weight: u64,
}

impl<'a> UserWords<'a> {
    fn open(seq: Seq, text: &'a str) -> Self {
        /// This is the weight of the longest mark and the line break.
        const MARK: u64 = 8;
        Self { seq, text, mark: "open", is_vital: true, whole_weight: weigh(text) + MARK }
    }

    fn render(&self, cut: usize) -> String {
        format!("[{}] {}", self.mark, clip::shorten(self.text.to_owned(), cut, self.seq))
    }

    fn weight(&self, cut: usize) -> u64 {
        if self.text.len() <= cut { self.whole_weight } else { weigh(&self.render(cut)) + 1 }
    }
}

/// Messages, taken from the latest backwards. Once enough of them are short, and so never cut, no older
/// one of their rank could be kept, and the rest of the log need not be read.
pub struct WordQuota {
    room: u64,
    counts: fn(&str) -> bool,
    seen: HashSet<Digest>,
}

impl WordQuota {
    pub fn of_any(room: u64) -> Self {
        Self { room, counts: |_| true, seen: HashSet::new() }
    }

    pub fn of_rules(room: u64) -> Self {
        Self { counts: states_a_rule, ..Self::of_any(room) }
    }

    pub fn add(&mut self, record: &Record) {
        let Some(text) = record.own_words().filter(|text| text.len() <= SHORTEST_CUT) else { return };
        if (self.counts)(text) && self.seen.insert(Digest::of(text)) {
            self.room = self.room.saturating_sub(weigh(text) + 1);
        }
    }

    pub fn is_full(&self) -> bool {
        self.room == 0
    }
}

fn collect(history: &History, before: Seq) -> Vec<UserWords<'_>> {
    let mut said = Vec::<UserWords>::new();
    let mut open_from = 0;
    for Entry { seq, record, .. } in &history.entries {
        match record {
            Record::TurnEnded { outcome, .. } => {
                let mark = match outcome {
                    Outcome::Done => "done",
                    Outcome::Interrupted => "interrupted by the user",
                    Outcome::Failed => "cut short by an error",
                };
                for message in &mut said[open_from..] {
                    message.mark = mark;
                    message.is_vital = false;
                }
                open_from = said.len();
            }
            _ if *seq >= before => {}
            // The reason for a denial is fetched by its call.
            Record::ApprovalAnswered { call, .. } => {
                said.extend(record.own_words().map(|text| UserWords::open(*call, text)))
            }
            _ => said.extend(record.own_words().map(|text| UserWords::open(*seq, text))),
        }
    }
    if let Some(original) = said.first_mut() {
        original.is_vital = true;
    }
    // A repeated message counts where it was said last, after whatever it may have overruled.
    let mut seen = HashSet::new();
    let mut unique: Vec<_> =
        said.into_iter().rev().filter(|message| seen.insert(message.text) || message.is_vital).collect();
    unique.reverse();
    unique
}

/// Returns the messages before `before`, in at most `room`.
pub(super) fn render(history: &History, before: Seq, room: u64) -> Vec<String> {
    let said = collect(history, before);
    if said.is_empty() {
        return Vec::new();
    }
    let heading = aside(HEADING);
    let room = room.saturating_sub(weigh(&heading));
    let weight = |vital: bool, cut| {
        said.iter()
            .filter(|message| message.is_vital == vital)
            .map(|message| message.weight(cut))
            .sum::<u64>()
    };
    let longest_cut =
        |vital, room| CUTS.into_iter().find(|&cut| weight(vital, cut) <= room).unwrap_or(SHORTEST_CUT);

    // Bulk in a vital message also goes before a short instruction does, though it keeps half the room.
    let vital_cut = longest_cut(true, room.saturating_sub(weight(false, SHORTEST_CUT).min(room / 2)));
    let other_cut = longest_cut(false, room.saturating_sub(weight(true, vital_cut)));
    let texts: Vec<_> = said
        .iter()
        .map(|message| message.render(if message.is_vital { vital_cut } else { other_cut }))
        .collect();

    let mut by_worth: Vec<_> = (0..said.len()).collect();
    let is_whole = |at: usize| texts[at].len() >= said[at].text.len();
    by_worth.sort_by_cached_key(|&at| {
        std::cmp::Reverse((at == 0, said[at].is_vital, is_whole(at), states_a_rule(said[at].text), at))
    });
    let mut kept = Vec::new();
    let mut used = 0;
    for at in by_worth {
        let weight = weigh(&texts[at]) + 1;
        if used + weight <= room || at == 0 {
            used += weight;
            kept.push(at);
        }
    }
    kept.sort_unstable();

    let mut blocks = vec![heading];
    blocks.extend(in_blocks(kept.iter().map(|&at| texts[at].as_str()).collect()));
    if kept.len() < said.len() {
        blocks.push(aside("Some older messages did not fit."));
    }
    blocks
}

/// Blocks end where their content says, so that the next compaction makes nearly all the same ones,
/// which the store then keeps once.
fn in_blocks(texts: Vec<&str>) -> Vec<String> {
    let ends_a_block = |text: &&str| text.len() > 1000 || Digest::of(text).as_str().starts_with('0');
    texts.split_inclusive(ends_a_block).map(|block| block.join("\n")).collect()
}
