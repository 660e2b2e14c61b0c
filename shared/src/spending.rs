//! What requests to models have used and cost.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::prose::counted;

/// Tokens as the provider counted them. `input` includes the cached ones, `output` the reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cached: u64,
    pub cache_written: u64,
    pub reasoning: u64,
    /// The cost in US dollars, if a price is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cached = self.cached.saturating_add(more.cached);
        self.cache_written = self.cache_written.saturating_add(more.cache_written);
        self.reasoning = self.reasoning.saturating_add(more.reasoning);
        if let Some(cost) = more.cost {
            self.cost = Some(self.cost.unwrap_or(0.0) + cost);
        }
    }
}

/// The sum of some requests. It holds what servers have counted, and never an estimate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Spending {
    /// This includes `cached` and `cache_written`.
    pub input: u64,
    pub cached: u64,
    pub cache_written: u64,
    /// This includes `reasoning`.
    pub output: u64,
    pub reasoning: u64,
    /// The dollars that are known, or nil if none are.
    pub cost: Option<f64>,
    /// The true sum may be larger, because some requests are `unpriced` or `uncounted`.
    pub partial: bool,
    pub requests: u64,
    /// So many of the requests went to a model whose price is not known.
    pub unpriced: u64,
    /// So many broke off before the server's last count, or came with none.
    pub uncounted: u64,
}

impl Spending {
    pub fn of_request(usage: Usage, is_counted: bool) -> Self {
        let Usage { input, output, cached, cache_written, reasoning, cost } = usage;
        let unpriced = u64::from(is_counted && cost.is_none());
        let uncounted = u64::from(!is_counted);
        let partial = unpriced + uncounted > 0;
        Self {
            input,
            cached,
            cache_written,
            output,
            reasoning,
            cost,
            partial,
            requests: 1,
            unpriced,
            uncounted,
        }
    }

    pub fn tokens(&self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// Returns what has been added to this sum since it was `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut added = self.combined(earlier, u64::saturating_sub);
        let has_priced = added.requests > added.unpriced + added.uncounted || self.cost != earlier.cost;
        added.cost = self.cost.filter(|_| has_priced).map(|cost| cost - earlier.cost.unwrap_or(0.0));
        added
    }

    /// Writes the cost for people, with a `+` if it is partial.
    pub fn dollars(&self) -> Option<String> {
        Some(format!("{}{}", dollars(self.cost?), if self.partial { "+" } else { "" }))
    }

    /// Says in a sentence what a partial sum lacks.
    pub fn gaps(&self) -> Option<String> {
        let requests = |count: u64| counted(count as usize, "request");
        let gaps = [
            (self.unpriced > 0).then(|| format!("{} had no known price", requests(self.unpriced))),
            (self.uncounted > 0)
                .then(|| format!("{} ended without the server's count", requests(self.uncounted))),
        ];
        let gaps: Vec<_> = gaps.into_iter().flatten().collect();
        (!gaps.is_empty()).then(|| format!("The sum is partial: {}.", gaps.join(", and ")))
    }

    fn combined(&self, other: &Self, combine: fn(u64, u64) -> u64) -> Self {
        let unpriced = combine(self.unpriced, other.unpriced);
        let uncounted = combine(self.uncounted, other.uncounted);
        Self {
            input: combine(self.input, other.input),
            cached: combine(self.cached, other.cached),
            cache_written: combine(self.cache_written, other.cache_written),
            output: combine(self.output, other.output),
            reasoning: combine(self.reasoning, other.reasoning),
            cost: None,
            partial: unpriced > 0 || uncounted > 0,
            requests: combine(self.requests, other.requests),
            unpriced,
            uncounted,
        }
    }
}

impl AddAssign for Spending {
    fn add_assign(&mut self, more: Self) {
        let cost = [self.cost, more.cost].into_iter().flatten().reduce(|sum, cost| sum + cost);
        *self = Self { cost, ..self.combined(&more, u64::saturating_add) };
    }
}

/// Writes an amount in cents, or more finely if it is small.
pub fn dollars(amount: f64) -> String {
    if amount >= 0.1 || amount == 0.0 { format!("${amount:.2}") } else { format!("${amount:.4}") }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub struct UsageQuery {
    /// Only requests that ended at this time or later count.
    pub since: Timestamp,
    pub by: Grouping,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Grouping {
    #[default]
    Day,
    Session,
    Model,
    Project,
    /// What the request was for, such as a turn or a summary.
    Purpose,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct UsageReport {
    pub total: Spending,
    /// Days are in order, and anything else has the dearest first.
    pub rows: Vec<UsageRow>,
    /// The largest comes first.
    pub cache_misses: Vec<CacheMisses>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct UsageRow {
    pub name: String,
    #[serde(flatten)]
    pub spent: Spending,
}

/// The requests that paid again, for one cause, for a conversation that had been cached.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CacheMisses {
    pub cause: MissCause,
    pub requests: u64,
    pub tokens: u64,
    /// The dollars that hits would have saved, if that is known.
    pub cost: Option<f64>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::EnumString,
)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MissCause {
    ModelSwitch,
    Undo,
    Compaction,
    Settings,
    Idle,
    Wait,
    #[serde(other)]
    Provider,
}

impl MissCause {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::ModelSwitch => "the model was switched",
            Self::Undo => "an undo changed the conversation",
            Self::Compaction => "a compaction rewrote the context",
            Self::Settings => "the tools or the thinking changed",
            Self::Idle => "the cache expired between turns",
            Self::Wait => "the cache expired while a turn waited",
            Self::Provider => "the provider missed an unchanged prefix",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_says_what_it_lacks_and_so_does_a_difference() {
        let request = |cost, is_counted| Spending::of_request(Usage { cost, ..Usage::default() }, is_counted);
        let priced = request(Some(0.5), true);
        let cases = [
            (priced, Some("$1.00"), Some("$0.50")),
            (request(Some(0.0), true), Some("$0.50"), Some("$0.00")),
            (request(None, true), Some("$0.50+"), None),
            (request(Some(0.0625), false), Some("$0.56+"), Some("$0.0625+")),
            (request(None, false), Some("$0.50+"), None),
        ];
        for (more, whole, added) in cases {
            let mut sum = priced;
            sum += more;
            assert_eq!((sum.dollars().as_deref(), sum.since(&priced).dollars().as_deref()), (whole, added));
            assert_eq!(sum.gaps().is_some(), sum.partial);
        }
    }
}
