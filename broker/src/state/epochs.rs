//! What the model has been told in the present epoch, and how urgent the next one is.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use snaga_shared::{CompactionKind, Seq, Timestamp};

use crate::context::{Briefing, Pressure};
use crate::record::{Basis, Digest, Epoch, Note, Topic};

/// After a summary has failed, none is tried unasked for this long.
const COOLDOWN: Duration = Duration::from_secs(60);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Epochs {
    /// The record that began the present epoch.
    pub present: Option<Seq>,
    /// The epoch that `/compact undo` goes back to.
    pub before_compaction: Option<Seq>,
    pub basis: Option<Basis>,
    pub told: Vec<(Topic, Digest)>,
    pub pressure: Pressure,
    /// The window that the provider has shown, where that is smaller than the settings say.
    pub learned_window: Option<u64>,
    /// How many calls have had a result.
    pub calls: u64,
    /// What `calls` was at the last round of pruning.
    pub calls_at_last_shallow: Option<u64>,
    /// How many requests of the present epoch have been answered.
    pub requests: u64,
    /// When the provider last read a request that begins as the next one will.
    cache_used_at: Option<Timestamp>,
}

impl Epochs {
    /// Says whether the epoch can go on, given what the model should know now.
    pub fn continues_with(&self, briefing: &Briefing) -> bool {
        self.basis.as_ref().is_some_and(|basis| briefing.continues(basis, &self.told))
    }

    /// Says whether a cache of this `lifetime` has lost the context, which a ping last renewed at `pinged`.
    pub fn is_cache_cold(&self, lifetime: Duration, pinged: Timestamp, now: Timestamp) -> bool {
        self.cache_used_at.is_none_or(|at| now.since(at.max(pinged)) > lifetime)
    }

    pub(super) fn count_reply(&mut self, at: Timestamp) {
        self.requests += 1;
        self.cache_used_at = Some(at);
    }

    pub fn has_told(&self, topic: &Topic) -> bool {
        self.told.iter().any(|(told, _)| told == topic)
    }

    /// Returns the guides that the model has, those of deeper folders included.
    pub fn guide_paths(&self) -> Vec<PathBuf> {
        let path_of = |topic: &Topic| match topic {
            Topic::Guide(path) => Some(path.clone()),
            _ => None,
        };
        self.told.iter().filter_map(|(topic, _)| path_of(topic)).collect()
    }

    /// What was learned about one model does not hold for another.
    pub(super) fn is_for(&self, model: &str) -> bool {
        self.basis.as_ref().is_some_and(|basis| basis.model == model)
    }

    pub(super) fn begin(&mut self, seq: Seq, epoch: &Epoch) {
        if !self.is_for(&epoch.basis.model) {
            self.learned_window = None;
            self.pressure.floor = 0;
        }
        if self.basis.as_ref() != Some(&epoch.basis) {
            self.cache_used_at = None;
        }
        self.present = Some(seq);
        self.requests = 0;
        self.before_compaction = epoch.undo;
        self.basis = Some(epoch.basis.clone());
        self.told.clone_from(&epoch.sections);
        self.pressure.skips_history = epoch.carry.skips_history;

        let Some(compaction) = &epoch.compaction else { return };
        self.calls_at_last_shallow = match compaction.kind {
            CompactionKind::Shallow => Some(self.calls),
            CompactionKind::Deep => self.calls_at_last_shallow.map(|_| self.calls),
            CompactionKind::Clear | CompactionKind::Undo => None,
        };
        if compaction.kind != CompactionKind::Shallow {
            self.reach_floor(compaction.after);
            self.pressure.is_restored = compaction.kind == CompactionKind::Undo;
        }
    }

    pub(super) fn tell(&mut self, Note { topic, text, .. }: &Note) {
        self.told.retain(|(told, _)| told != topic);
        self.told.extend(text.as_ref().map(|text| (topic.clone(), Digest::of(text))));
    }

    /// Notes that a compaction could not get the context below `tokens`.
    pub(super) fn reach_floor(&mut self, tokens: u64) {
        self.pressure.floor = tokens;
        self.pressure.turns = 0;
    }

    pub(super) fn cool_down(&mut self, now: Timestamp) {
        self.pressure.cooling_until = now.plus(COOLDOWN);
    }

    /// Has the next request begin an epoch, with the guides of the new folder alone.
    pub(super) fn leave_folder(&mut self) {
        self.basis = None;
        self.told.retain(|(topic, _)| !matches!(topic, Topic::Guide(_)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ping_keeps_the_cache_warm_as_a_reply_does() {
        let minute = |count: u64| Timestamp(0).plus(Duration::from_secs(60 * count));
        let lifetime = Duration::from_secs(300);
        let mut epochs = Epochs::default();
        assert!(epochs.is_cache_cold(lifetime, minute(9), minute(10)));
        epochs.count_reply(minute(10));
        for (pinged, now, is_cold) in [(0, 14, false), (0, 16, true), (18, 20, false), (14, 20, true)] {
            assert_eq!(
                epochs.is_cache_cold(lifetime, minute(pinged), minute(now)),
                is_cold,
                "{pinged} {now}"
            );
        }
    }
}
