//! The published prices and sizes of hosted models.
//!
//! The table is litellm's, trimmed by `scripts/trim_models.py`. It stays text in the binary, and a lookup
//! parses one line of it, so it costs nothing at start-up and no memory of the broker's own.

use serde::Deserialize;
use snaga_shared::{Timestamp, Usage};

use super::Effort;

const TABLE: &str = include_str!("models.tsv");

/// Nobody else can serve these makers' models, so whoever offers one resells it.
const CLOSED_MAKERS: [&str; 3] = ["anthropic", "openai", "gemini"];

/// The table's name for each seller, by how its host name ends.
const SELLERS_BY_HOST: [(&str, &str); 8] = [
    (".openai.azure.com", "azure"),
    (".services.ai.azure.com", "azure"),
    (".api.aws", "bedrock"),
    ("api.cerebras.ai", "cerebras"),
    ("api.groq.com", "groq"),
    ("api.mistral.ai", "mistral"),
    ("api.moonshot.ai", "moonshot"),
    ("api.x.ai", "xai"),
];

const MINUTES_A_DAY: u64 = 24 * 60;

/// What the table says of one model. `None` and an empty list stand for what it does not say.
#[derive(Clone, Debug, Deserialize)]
pub struct Listing {
    pub window: u64,
    pub max_output: Option<u64>,
    pub images: Option<bool>,
    pub thinks: Option<bool>,
    pub is_adaptive: Option<bool>,
    /// The model cannot be told not to think.
    #[serde(default)]
    pub always_thinks: bool,
    #[serde(default)]
    pub efforts: Vec<Effort>,
    prices: Prices,
    long: Option<LongContext>,
    off_peak: Option<OffPeak>,
}

/// Each price is in dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    /// Without this or `cache_written`, such tokens cost as much as any other input.
    pub cached: Option<f64>,
    pub cache_written: Option<f64>,
}

/// A request with more input than `above` pays these prices for all of its tokens.
#[derive(Clone, Debug, Deserialize)]
struct LongContext {
    above: u64,
    prices: Prices,
}

#[derive(Clone, Debug, Deserialize)]
struct OffPeak {
    /// Each pair is a range of minutes since Monday midnight, in UTC.
    minutes: Vec<(u64, u64)>,
    prices: Prices,
}

impl Listing {
    /// Looks a model up as `seller` offers it. A dated snapshot that is not listed counts as its model.
    pub(super) fn sold_by(seller: &str, model: &str) -> Option<Self> {
        let find = |model: &str| {
            let start = format!("\n{seller}/{model}\t");
            let at = memchr::memmem::find(TABLE.as_bytes(), start.as_bytes())?;
            serde_json::from_str(TABLE[at + start.len()..].lines().next()?).ok()
        };
        find(model).or_else(|| find(without_date(model)?))
    }

    /// Looks up a model whose weights are not published, under the names that resellers give it.
    pub(super) fn resold(model: &str) -> Option<Self> {
        let model = model.rsplit('/').next()?;
        if model.starts_with("gemma") {
            return None;
        }
        // OpenRouter writes `claude-sonnet-5.5`.
        let model = if model.starts_with("claude") { model.replace('.', "-") } else { model.to_owned() };
        CLOSED_MAKERS.iter().find_map(|maker| Self::sold_by(maker, &model))
    }

    /// Returns the name of the latest model in a family, such as `haiku`.
    pub(super) fn newest_claude(family: &str) -> Option<&'static str> {
        let start = format!("claude-{family}-");
        let versioned = TABLE.lines().filter_map(|line| {
            let (name, _) = line.strip_prefix("anthropic/")?.split_once('\t')?;
            // The date of a snapshot fits no `u8`.
            let numbers = name.strip_prefix(&start)?.split('-').map(|number| number.parse::<u8>().ok());
            Some((numbers.collect::<Option<Vec<_>>>()?, name))
        });
        versioned.max().map(|(_, name)| name)
    }

    /// Returns the prices of a request with `input` tokens that is sent at `at`.
    pub(super) fn prices(&self, input: u64, at: Timestamp) -> Prices {
        // The first of January 1970 was a Thursday.
        let minute = (at.0 / 60_000 + 3 * MINUTES_A_DAY) % (7 * MINUTES_A_DAY);
        let is_on = |offer: &&OffPeak| offer.minutes.iter().any(|&(from, to)| (from..to).contains(&minute));
        let long = self.long.as_ref().filter(|long| input > long.above).map(|long| long.prices);
        let off_peak = self.off_peak.as_ref().filter(is_on).map(|offer| offer.prices);
        long.or(off_peak).unwrap_or(self.prices)
    }
}

impl Prices {
    pub fn cost(&self, usage: &Usage) -> f64 {
        let plain = usage.input.saturating_sub(usage.cached).saturating_sub(usage.cache_written);
        let items = [
            (plain, self.input),
            (usage.cached, self.of_hit()),
            (usage.cache_written, self.of_miss()),
            (usage.output, self.output),
        ];
        items.iter().map(|&(tokens, per_million)| tokens as f64 * per_million / 1e6).sum()
    }

    /// Returns the price of input that is read from the cache.
    pub fn of_hit(&self) -> f64 {
        self.cached.unwrap_or(self.input)
    }

    /// Returns the price of input that has to be written to the cache.
    pub fn of_miss(&self) -> f64 {
        self.cache_written.unwrap_or(self.input)
    }
}

pub(super) fn seller_at(host: &str) -> Option<&'static str> {
    SELLERS_BY_HOST.iter().find(|(ending, _)| host.ends_with(ending)).map(|(_, seller)| *seller)
}

/// Takes `-20261221` or `-2026-12-21` off the end of a name.
fn without_date(model: &str) -> Option<&str> {
    let (name, date) = model.rsplit_once("-20")?;
    let digits = date.replace('-', "");
    (digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_can_be_found_and_read() {
        let names: Vec<_> = TABLE.lines().skip(1).map(|line| line.split('\t').next().unwrap()).collect();
        assert!(names.len() > 300);
        for name in names {
            let (seller, model) = name.split_once('/').unwrap();
            assert!(Listing::sold_by(seller, model).is_some(), "{name}");
        }
    }

    #[test]
    fn a_reseller_is_believed_only_about_closed_models() {
        let cases = [
            ("anthropic/claude-sonnet-5.5", true),
            ("claude-sonnet-5-5-20270101", true),
            ("gpt-6.1-terra-2027-01-01", true),
            ("google/gemini-3.8-flash", true),
            ("claude-sonnet", false),
            ("claude-sonnet-5-5-turbo", false),
            ("deepseek-flash", false),
            ("openai/gpt-oss-120b", false),
            ("gemma-4-31b-it", false),
            ("", false),
        ];
        for (model, is_listed) in cases {
            assert_eq!(Listing::resold(model).is_some(), is_listed, "{model}");
        }
    }

    #[test]
    fn prices_follow_the_size_of_the_request_and_the_hour() {
        let row = r#"{"window": 9, "prices": {"input": 2, "output": 0},
            "long": {"above": 100, "prices": {"input": 4, "output": 0}},
            "off_peak": {"minutes": [[0, 60]], "prices": {"input": 1, "output": 0}}}"#;
        let listing: Listing = serde_json::from_str(row).unwrap();
        let cases = [
            (100, "2026-12-29T00:30Z", 2.0),
            (101, "2026-12-29T00:30Z", 4.0),
            (100, "2026-12-28T00:59Z", 1.0),
            (100, "2026-12-28T01:00Z", 2.0),
        ];
        for (input, time, price) in cases {
            let at = Timestamp(time.parse::<jiff::Timestamp>().unwrap().as_millisecond() as u64);
            assert_eq!(listing.prices(input, at).input, price, "{input} at {time}");
        }
    }
}
