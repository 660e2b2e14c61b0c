//! Deep compaction: a new context from the user's words, a ledger, a summary, the working set and
//! the recent tail. Only the summary depends on a model, and the rest is complete without it.

use std::path::Path;

use snaga_shared::Seq;

use super::fold::ItemKind;
use super::meter::weigh_message;
use super::{Briefing, Budget, Context, History, Outline, Scale, aside, ledger, weigh, words, working_set};
use crate::record::{Carry, Piece};
use crate::settings::{Settings, Share};
use crate::text::grouped;

/// A new context may fill this much of the room between the fixed part and the threshold.
const FILL: Share = Share(0.6);

/// The working set may fill it further, up to this much, if so many tokens stay free for the work.
const FILL_WITH_FILES: Share = Share(0.85);
const LEAST_FREE: u64 = 8000;

/// The user's words, the ledger and the tail get at most these shares of `FILL`.
const WORDS: Share = Share(0.6);
const LEDGER: Share = Share(0.1);
const TAIL: Share = Share(0.5);

/// The working set gets at most this share of the budget.
pub(super) const WORKING_SET: Share = Share(0.35);

/// What planning reads.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub briefing: &'a Briefing,
    pub context: &'a Context,
    pub history: &'a History,
    pub settings: &'a Settings,
    pub budget: Budget,
    pub scale: Scale,
}

#[derive(Clone, Copy)]
pub struct Summary<'a> {
    pub text: &'a str,
    /// The agent can read it here, if it is not to be in the context.
    pub file: Option<&'a Path>,
}

impl Summary<'_> {
    fn render(self) -> String {
        match self.file {
            Some(path) => aside(&format!(
                "Your notes on the work so far are in {}. Read them if you need them.",
                path.display()
            )),
            None => format!("{}\n{}", aside("Your notes on the work so far:"), self.text),
        }
    }
}

/// Returns the weight of a share of the budget.
fn weight_of(share: Share, budget: &Budget, scale: Scale) -> u64 {
    scale.weight(share.of(budget.working_size()))
}

/// Returns the weight that is left beside the briefing in a context of `tokens`.
fn left_within(tokens: u64, briefing: &Briefing, scale: Scale) -> u64 {
    scale.weight(tokens).saturating_sub(briefing.weight())
}

/// A place where a tail can begin without parting a call from its result.
struct TailStart {
    seq: Seq,
    /// This is the weight of everything from there on.
    weight: u64,
}

/// Returns the weight that a new context may have beside its briefing.
pub fn room(briefing: &Briefing, budget: &Budget, scale: Scale) -> u64 {
    let below_threshold = left_within(budget.threshold, briefing, scale);
    let below_ceiling = left_within(budget.ceiling, briefing, scale);
    // Where guides alone fill most of the threshold, the ceiling is what there is to work with.
    let is_crowded = below_threshold < weight_of(Share(0.1), budget, scale);
    FILL.of(if is_crowded { below_ceiling / 2 } else { below_threshold })
}

impl Planner<'_> {
    /// Returns the tokens of a planned context, once its notes have followed.
    pub fn tokens(&self, planned: &Context) -> u64 {
        self.scale.tokens(planned.weight() + self.briefing.passing_weight())
    }

    pub(super) fn share(&self, share: Share) -> u64 {
        weight_of(share, &self.budget, self.scale)
    }

    fn room(&self) -> u64 {
        room(self.briefing, &self.budget, self.scale)
    }

    pub(super) fn ledger_room(&self) -> u64 {
        LEDGER.of(self.room())
    }

    /// Returns the most that a new context may weigh.
    pub(super) fn fullest(&self) -> u64 {
        let below_threshold = left_within(self.budget.threshold, self.briefing, self.scale);
        let leaving_free = below_threshold.saturating_sub(self.scale.weight(LEAST_FREE));
        self.briefing.weight() + FILL_WITH_FILES.of(below_threshold).min(leaving_free).max(self.room())
    }

    /// Returns the room for the working set in a context whose other parts weigh `rest`.
    pub(super) fn room_for_files(&self, rest: u64) -> u64 {
        self.fullest().saturating_sub(rest + self.briefing.passing_weight()).min(self.share(WORKING_SET))
    }

    /// Returns the tokens to ask of a summary.
    pub fn summary_allowance(&self) -> u64 {
        self.scale.tokens(self.room() / 6).min(2000)
    }

    /// Returns whether a summary is short enough to be used.
    pub fn takes_summary(&self, text: &str) -> bool {
        weigh(text) <= self.room() / 2
    }

    /// Says whether some of the user's messages may find no room.
    pub fn is_short_of_room_for_words(&self) -> bool {
        !words::keep(self.history, self.history.end(), WORDS.of(self.room()) / 2).is_complete
    }

    /// Returns whether `planned` is smaller than the context, which has `used` tokens, or brings in what that skips.
    pub fn gains(&self, planned: &Context, used: u64) -> bool {
        // If the provider counts far more than the weights explain, whatever leaves is likely to help.
        let is_underweighed = used > 2 * self.tokens(self.context);
        let first = self.context.items.iter().find(|item| !item.kind.is_carried());
        planned.weight() < self.context.weight()
            || self.context.outline.carry.skips_history
            || (is_underweighed && first.is_some_and(|item| item.seq < planned.outline.carry.tail))
    }

    pub fn why_no_gain(&self, used: u64) -> String {
        let fixed = grouped(self.scale.tokens(self.briefing.weight()).min(used));
        let used = grouped(used);
        format!(
            "Nothing to gain by compacting: of {used} tokens, {fixed} are the system prompt, tools and guides, \
             and the rest is what a compaction keeps: your own words and the latest turns."
        )
    }

    /// Returns whether enough leaves with `planned` to be worth a request.
    pub fn deserves_summary(&self, planned: &Context) -> bool {
        let leaving = self
            .context
            .items
            .iter()
            .filter(|item| !item.kind.is_carried() && item.seq < planned.outline.carry.tail);
        leaving.map(|item| weigh_message(&item.message)).sum::<u64>() > self.share(Share(0.08))
    }

    /// Returns the context that a deep compaction would begin.
    pub fn plan(&self, summary: Option<Summary>) -> Context {
        let weight = |texts: &[String]| texts.iter().map(|text| weigh(text) + 1).sum::<u64>();
        let room = self.room();
        let notes = Vec::from_iter(summary.map(Summary::render));
        let ledger = Vec::from_iter(ledger::render(self.history, self.ledger_room()));
        let room = room.saturating_sub(weight(&notes) + weight(&ledger));

        // The words have the first claim. Those in the tail are counted twice, which only leaves room to spare.
        let last_group = self.tail_starts().first().map_or(self.history.end(), |start| start.seq);
        let for_words = weight(&words::keep(self.history, last_group, WORDS.of(room)).texts);
        let opening = for_words + weight(&notes) + weight(&ledger);
        let mut outline = Outline {
            carry: self.tail(TAIL.of(self.room()).min(room.saturating_sub(for_words)), opening),
            ..Outline::default()
        };
        let room = room.saturating_sub(self.tail_weight(&outline.carry));

        let words = words::keep(self.history, outline.carry.tail, room.max(for_words));
        let rest = self.briefing.weight() + self.room() - room + weight(&words.texts);
        let files = working_set::render(self.history, &outline.carry, self.room_for_files(rest));
        outline.carry.favoured = words.favoured;
        outline.carry.summary = summary.map(|summary| outline.keep(summary.text.to_owned()));
        outline.add(Piece::Words, words.texts);
        outline.add(Piece::Ledger, ledger);
        outline.add(Piece::Summary, notes);
        outline.add(Piece::WorkingSet, files);
        Context::planned(self.briefing, outline, &self.history.entries)
    }

    /// Returns each place where a tail can begin, latest first.
    fn tail_starts(&self) -> Vec<TailStart> {
        let mut starts = Vec::new();
        let mut weight = 0;
        for item in self.context.items.iter().rev().filter(|item| !item.kind.is_carried()) {
            weight += weigh_message(&item.message);
            if matches!(item.kind, ItemKind::Said | ItemKind::Listed) {
                starts.push(TailStart { seq: item.seq, weight });
            }
        }
        starts
    }

    fn carry_from(&self, tail: Seq) -> Carry {
        let old = &self.context.outline.carry;
        let stubs = old.stubs.iter().copied().filter(|&call| call >= tail).collect();
        Carry {
            tail,
            stubs,
            opening: Vec::new(),
            summary: None,
            recap_at: None,
            favoured: Vec::new(),
            skips_history: false,
            cut: old.cut.filter(|(before, _)| *before > tail),
            media_from: old.media_from.max(self.context.last_reply()),
            ..*old
        }
    }

    fn tail_weight(&self, carry: &Carry) -> u64 {
        let alone = Context::planned(
            self.briefing,
            Outline { carry: carry.clone(), ..Outline::default() },
            &self.history.entries,
        );
        alone.messages().map(weigh_message).sum()
    }

    /// Chooses the tail that stays, in at most `room`. `opening` is the least that must stand before it.
    fn tail(&self, room: u64, opening: u64) -> Carry {
        let starts = self.tail_starts();
        // It keeps half at most, or a short conversation could never be compacted.
        let half = starts.last().map_or(0, |earliest| earliest.weight / 2);
        let share = self.share(self.settings.keep_tail).min(half);
        let turn_starts = self.history.turn_starts();
        let kept_turns = turn_starts.iter().rev().take(self.settings.keep_turns.0 as usize);
        let whole_turns = kept_turns
            .rev()
            .find_map(|turn| starts.iter().find(|start| start.seq == *turn && start.weight <= room));
        let wanted = whole_turns.map_or(0, |start| start.weight).max(share.min(room));
        match starts.iter().take_while(|start| start.weight <= wanted).last() {
            Some(start) => self.carry_from(start.seq),
            None => self.last_group_alone(starts.first().map(|start| start.seq), opening),
        }
    }

    /// The model has yet to act on the last message or results, so they stay if they can at all.
    fn last_group_alone(&self, start: Option<Seq>, opening: u64) -> Carry {
        let end = self.history.end();
        let below_ceiling = left_within(self.budget.ceiling, self.briefing, self.scale);
        let most = Share(0.85).of(below_ceiling).saturating_sub(opening);
        let whole = self.carry_from(start.unwrap_or(end));
        if self.tail_weight(&whole) <= most {
            return whole;
        }
        // Once it has to be cut, it is cut enough to leave room for the work.
        let limits =
            std::iter::successors(Some(4 * most as usize), |limit| (*limit > 0).then_some(limit * 2 / 3));
        let mut cuts = limits.map(|limit| Carry { cut: Some((end, limit)), ..whole.clone() });
        cuts.find(|carry| self.tail_weight(carry) <= most / 2).unwrap_or_else(|| self.carry_from(end))
    }
}
