//! The rate at which weights turn into tokens, calibrated by what the provider counts.

use serde::{Deserialize, Serialize};

/// Tokens for each unit of weight.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scale(f64);

impl Default for Scale {
    /// This is on the high side, since compacting early costs less than a refused request.
    fn default() -> Self {
        Self(1.15)
    }
}

impl Scale {
    const LEAST: f64 = 0.5;
    const MOST: f64 = 3.0;

    /// A short context is mostly the template's fixed overhead, so the default counts for this much.
    const PRIOR_WEIGHT: f64 = 1500.0;

    /// Returns the scale after the provider has counted `tokens` for a request of `weight`.
    pub(super) fn measured(tokens: u64, weight: u64) -> Self {
        let prior_tokens = Self::default().0 * Self::PRIOR_WEIGHT;
        let ratio = (tokens as f64 + prior_tokens) / (weight as f64 + Self::PRIOR_WEIGHT);
        Self(ratio.clamp(Self::LEAST, Self::MOST))
    }

    pub fn tokens(self, weight: u64) -> u64 {
        (weight as f64 * self.0).ceil() as u64
    }

    pub fn weight(self, tokens: u64) -> u64 {
        (tokens as f64 / self.0) as u64
    }
}
