//! Deep compaction: a new context from the user's words, a ledger, a summary, the working set and
//! the recent tail. Only the summary depends on a model, and the rest is complete without it.

use std::path::Path;

use snaga_shared::Seq;

use super::fold::Kind;
use super::meter::weigh_message;
use super::{Briefing, Budget, Context, History, Outline, Scale, aside, ledger, weigh, words, working_set};
use crate::record::{Carry, Piece};
use crate::settings::{Settings, Share};
use crate::text::grouped;

/// Of the room between the fixed part and the threshold, how much a new context may fill.
const FILL: Share = Share(0.6);

/// Of that: the most for the user's words, the ledger and the tail. The working set gets what is left.
const WORDS: Share = Share(0.6);
const LEDGER: Share = Share(0.1);
const TAIL: Share = Share(0.5);

/// Of the budget.
const WORKING_SET: Share = Share(0.105);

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
    /// Where the agent can read it, if it is not to be in the context.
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

/// The weight of a share of the budget.
fn weight_of(share: Share, budget: &Budget, scale: Scale) -> u64 {
    scale.weight(share.of(budget.working_size()))
}

/// The weight left beside the briefing, below the threshold and below the ceiling.
fn above_fixed(briefing: &Briefing, budget: &Budget, scale: Scale) -> [u64; 2] {
    let fixed = briefing.weight();
    [budget.threshold, budget.ceiling].map(|tokens| scale.weight(tokens).saturating_sub(fixed))
}

/// The weight that a new context may have beside its briefing.
pub fn room(briefing: &Briefing, budget: &Budget, scale: Scale) -> u64 {
    let [below_threshold, below_ceiling] = above_fixed(briefing, budget, scale);
    // Where guides alone fill most of the threshold, the ceiling is what there is to work with.
    let is_crowded = below_threshold < weight_of(Share(0.1), budget, scale);
    FILL.of(if is_crowded { below_ceiling / 2 } else { below_threshold })
}

impl Planner<'_> {
    /// The tokens of a drafted context, once its notes have followed.
    pub fn tokens(&self, draft: &Context) -> u64 {
        self.scale.tokens(draft.weight() + self.briefing.passing_weight())
    }

    pub(super) fn share(&self, share: Share) -> u64 {
        weight_of(share, &self.budget, self.scale)
    }

    fn room(&self) -> u64 {
        room(self.briefing, &self.budget, self.scale)
    }

    /// The tokens to ask of a summary.
    pub fn summary_allowance(&self) -> u64 {
        self.scale.tokens(self.room() / 6).min(2000)
    }

    /// The longest summary that is taken.
    pub fn takes_summary(&self, text: &str) -> bool {
        weigh(text) <= self.room() / 2
    }

    /// Whether `draft` is smaller than the context, which has `used` tokens.
    pub fn gains(&self, draft: &Context, used: u64) -> bool {
        // If the provider counts far more than the weights explain, whatever leaves is likely to help.
        let is_underweighed = used > 2 * self.tokens(self.context);
        let first = self.context.items.iter().find(|item| item.kind != Kind::Opening);
        draft.weight() < self.context.weight()
            || (is_underweighed && first.is_some_and(|item| item.seq < draft.outline.carry.tail))
    }

    pub fn why_no_gain(&self, used: u64) -> String {
        let fixed = self.scale.tokens(self.briefing.weight()).min(used);
        let [used, fixed] = [used, fixed].map(grouped);
        format!(
            "Nothing to gain by compacting: of {used} tokens, {fixed} are the system prompt, tools and guides, \
             and the rest is what a compaction keeps: your own words and the latest turns."
        )
    }

    /// Whether enough leaves with `draft` to be worth a request.
    pub fn deserves_summary(&self, draft: &Context) -> bool {
        let leaving = self
            .context
            .items
            .iter()
            .filter(|item| item.kind != Kind::Opening && item.seq < draft.outline.carry.tail);
        leaving.map(|item| weigh_message(&item.message)).sum::<u64>() > self.share(Share(0.08))
    }

    pub fn plan(&self, summary: Option<Summary>) -> Context {
        let weight = |texts: &[String]| texts.iter().map(|text| weigh(text) + 1).sum::<u64>();
        let room = self.room();
        let notes = Vec::from_iter(summary.map(Summary::render));
        let ledger = Vec::from_iter(ledger::render(self.history, LEDGER.of(room)));
        let room = room.saturating_sub(weight(&notes) + weight(&ledger));

        // The words have the first claim. Those in the tail are counted twice, which only leaves room to spare.
        let last_group = self.group_weights().first().map_or(self.history.end(), |(start, _)| *start);
        let for_words = weight(&words::render(self.history, last_group, WORDS.of(room)));
        let opening = for_words + weight(&notes) + weight(&ledger);
        let mut outline = Outline {
            carry: self.tail(TAIL.of(self.room()).min(room.saturating_sub(for_words)), opening),
            ..Outline::default()
        };
        let room = room.saturating_sub(self.tail_weight(&outline.carry));

        let Carry { tail, stubs, .. } = outline.carry.clone();
        let words = words::render(self.history, tail, room.max(for_words));
        let is_shown = |call: Seq| call >= tail && stubs.binary_search(&call).is_err();
        let files = working_set::render(
            self.history,
            is_shown,
            room.saturating_sub(weight(&words)).min(self.share(WORKING_SET)),
        );
        outline.carry.summary = summary.map(|summary| outline.keep(summary.text.to_owned()));
        outline.add(Piece::Words, words);
        outline.add(Piece::Ledger, ledger);
        outline.add(Piece::Summary, notes);
        outline.add(Piece::WorkingSet, files);
        Context::draft(self.briefing, outline, &self.history.entries)
    }

    /// Each place where a tail can begin without parting a call from its result, latest first, with
    /// the weight of everything from there on.
    fn group_weights(&self) -> Vec<(Seq, u64)> {
        let mut weight = 0;
        let with_weight = self.context.items.iter().rev().map(|item| {
            weight += weigh_message(&item.message);
            (item, weight)
        });
        with_weight
            .filter(|(item, _)| matches!(item.kind, Kind::Said | Kind::Listed))
            .map(|(item, weight)| (item.seq, weight))
            .collect()
    }

    fn carry_from(&self, tail: Seq) -> Carry {
        let old = &self.context.outline.carry;
        let stubs = old.stubs.iter().copied().filter(|&call| call >= tail).collect();
        Carry {
            tail,
            stubs,
            opening: Vec::new(),
            summary: None,
            cut: old.cut.filter(|(before, _)| *before > tail),
            media_from: old.media_from.max(self.context.last_reply()),
            ..*old
        }
    }

    fn tail_weight(&self, carry: &Carry) -> u64 {
        let alone = Context::draft(
            self.briefing,
            Outline { carry: carry.clone(), ..Outline::default() },
            &self.history.entries,
        );
        alone.messages().map(weigh_message).sum()
    }

    /// `opening` is the least that must stand before it.
    fn tail(&self, room: u64, opening: u64) -> Carry {
        let groups = self.group_weights();
        // Half at most, or a short conversation could never be compacted.
        let share = self.share(self.settings.keep_tail).min(groups.last().map_or(0, |(_, all)| all / 2));
        let turn_starts = self.history.turn_starts();
        let kept_turns = turn_starts.iter().rev().take(self.settings.keep_turns.0 as usize);
        let whole_turns = kept_turns
            .rev()
            .find_map(|start| groups.iter().find(|(seq, weight)| seq == start && *weight <= room));
        let wanted = whole_turns.map_or(0, |(_, weight)| *weight).max(share.min(room));
        match groups.iter().take_while(|(_, weight)| *weight <= wanted).last() {
            Some((start, _)) => self.carry_from(*start),
            None => self.last_group_alone(groups.first().map(|(start, _)| *start), opening),
        }
    }

    /// The model has yet to act on the last message or results, so they stay if they can at all.
    fn last_group_alone(&self, start: Option<Seq>, opening: u64) -> Carry {
        let end = self.history.end();
        let [_, below_ceiling] = above_fixed(self.briefing, &self.budget, self.scale);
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
