//! How large the context may grow, and when it is compacted.

use serde::{Deserialize, Serialize};
use snaga_shared::{Gauge, Timestamp, Trigger};

use crate::settings::{Settings, Share};
use crate::text::grouped;

const THRESHOLD: Share = Share(0.8);
const TRIGGER: u64 = 150_000;

/// The limits of a context, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub window: u64,
    pub budget: u64,
    /// This much is kept free for the reply.
    pub reserve: u64,
    /// No request may be larger.
    pub ceiling: u64,
    /// From here on compaction is due.
    pub threshold: u64,
    pub max_turns: u64,
    pub is_automatic: bool,
    output_cap: Option<u64>,
}

/// What the log says about how urgent a compaction is, beyond the size of the context.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pressure {
    /// This counts the turns since the last compaction.
    pub turns: u64,
    /// The last attempt could not get below this size.
    pub floor: u64,
    /// A summary has failed, and is not tried again before this.
    pub cooling_until: Timestamp,
    /// A person brought this context back, so it stays for as long as it fits.
    pub is_restored: bool,
    /// See [`crate::record::Carry::skips_history`].
    #[serde(default)]
    pub skips_history: bool,
}

impl Budget {
    pub fn new(settings: &Settings, learned_window: Option<u64>) -> Self {
        let window = settings.window().min(learned_window.unwrap_or(u64::MAX));
        let budget = settings.budget.map_or(window, |budget| budget.0.min(window));
        let output_cap = settings.main.as_ref().ok().and_then(|endpoint| endpoint.output_cap());
        let reserve = settings.headroom.0.max(output_cap.unwrap_or(0)).min(window / 4);
        let ceiling = budget.min(window - reserve);
        let trigger = settings.trigger.map_or(TRIGGER, |trigger| trigger.of(budget));
        let threshold = settings.threshold.unwrap_or(THRESHOLD).of(budget).min(trigger).min(ceiling);
        let max_turns = settings.max_turns.0;
        let is_automatic = settings.auto_compact;
        Self { window, budget, reserve, ceiling, threshold, max_turns, is_automatic, output_cap }
    }

    /// Returns a warning about a trigger that the user has set too low for their own good.
    pub fn warning(&self, settings: &Settings) -> Option<String> {
        let advised = THRESHOLD.of(self.ceiling);
        let chosen = [
            settings.threshold.map(|share| share.of(self.budget)),
            settings.trigger.map(|trigger| trigger.of(self.budget)),
        ];
        let too_low =
            chosen.into_iter().flatten().min().filter(|&tokens| tokens < advised && self.is_automatic)?;
        Some(format!(
            "compaction will start at {} tokens, below 80% of the {} that are usable; \
             compacting often wastes tokens and breaks the prompt cache",
            grouped(too_low),
            grouped(self.ceiling)
        ))
    }

    /// Returns the output cap to request. Some servers count it against the window.
    pub fn max_output(&self, used: u64) -> Option<u64> {
        let left = self.window.saturating_sub(used + used / 10);
        self.output_cap.map(|cap| cap.min(self.reserve.max(left)))
    }

    /// Returns the size that shares are taken of. With a window far above the trigger, the trigger decides.
    pub(super) fn working_size(&self) -> u64 {
        self.budget.min(self.threshold + self.threshold / 4)
    }

    fn compacts_at(&self, pressure: &Pressure) -> u64 {
        // Where the context cannot get well below the threshold, every step would pay for a summary.
        let worth_trying_again = pressure.floor.saturating_add(pressure.floor / 3);
        if pressure.is_restored {
            self.ceiling
        } else {
            self.threshold.max(worth_trying_again).min(self.ceiling)
        }
    }

    /// Returns why a compaction is due, if one is.
    pub fn trigger(&self, used: u64, pressure: &Pressure, now: Timestamp) -> Option<Trigger> {
        if pressure.skips_history {
            return Some(Trigger::Headroom);
        }
        if !self.is_automatic {
            return None;
        }
        if used >= self.ceiling {
            return Some(Trigger::Headroom);
        }
        if now < pressure.cooling_until {
            return None;
        }
        if used >= self.compacts_at(pressure) {
            return Some(Trigger::Tokens);
        }
        (pressure.turns >= self.max_turns).then_some(Trigger::Turns)
    }

    pub fn gauge(&self, used: u64, pressure: &Pressure, now: Timestamp) -> Gauge {
        let compacts_at = self.is_automatic.then(|| self.compacts_at(pressure));
        Gauge {
            used,
            budget: self.budget,
            compacts_at,
            will_compact: self.trigger(used, pressure, now).is_some(),
        }
    }
}
