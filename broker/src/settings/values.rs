//! The types of settings. Each refuses a wrong value as it is read.

use std::cmp::Ordering;
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::moments;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Ollama,
}

/// A dialect says whose server it is. Those that share an API still differ in what they demand and refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Dialect {
    Anthropic,
    DeepSeek,
    Gemini,
    LlamaCpp,
    Ollama,
    OpenAi,
    OpenRouter,
    Vllm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Thinking {
    Fast,
    Auto,
    #[serde(rename = "thinking")]
    #[strum(to_string = "thinking")]
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub const ALL: [Self; 5] = [Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];
}

/// A tier bounds the size at which an image is sent. The largest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
pub enum ImageTier {
    #[serde(rename = "original")]
    #[strum(to_string = "original")]
    Original,
    #[serde(rename = "1080p")]
    #[strum(to_string = "1080p")]
    Large,
    #[serde(rename = "720p")]
    #[strum(to_string = "720p")]
    Medium,
    #[serde(rename = "540p")]
    #[strum(to_string = "540p")]
    Small,
}

/// Each permission lets the agent do more unasked than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Permission {
    Readonly,
    Approval,
    Auto,
    Unrestricted,
}

/// The confined way comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Execution {
    Sandbox,
    Direct,
    /// Commands run as under `Direct`, and do not ask.
    Container,
}

/// Each mode lets the agent do more than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    Ask,
    Plan,
    Execute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Network {
    Restricted,
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Theme {
    Classic,
    Light,
    Dark,
}

/// Continuity is how readily the agent draws on earlier sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Continuity {
    Low,
    Medium,
    High,
}

/// The context holds this many facts, or all of them for `None`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct IndexSize(pub Option<usize>);

impl PartialOrd for IndexSize {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let rank = |size: &Self| (size.0.is_none(), size.0);
        rank(self).partial_cmp(&rank(other))
    }
}

impl TryFrom<toml::Value> for IndexSize {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match (value.as_integer(), value.as_str()) {
            (Some(count @ 5..), _) => Ok(Self(usize::try_from(count).ok())),
            (_, Some("unlimited")) => Ok(Self(None)),
            _ => Err(format!("{value} is neither 5 or more nor \"unlimited\"")),
        }
    }
}

/// This is a whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "i64")]
pub struct Within<const MIN: u64, const MAX: u64>(pub u64);

impl<const MIN: u64, const MAX: u64> TryFrom<i64> for Within<MIN, MAX> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let within = u64::try_from(number).ok().filter(|number| (MIN..=MAX).contains(number));
        within.map(Self).ok_or_else(|| format!("{number} is not between {MIN} and {MAX}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SummaryForm {
    Inject,
    File,
}

/// A share lies between 0 and 1. It is written as a number, or as text such as `"80%"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Share(pub f64);

impl Share {
    pub fn of(self, whole: u64) -> u64 {
        (whole as f64 * self.0) as u64
    }
}

impl TryFrom<toml::Value> for Share {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let percent = |text: &str| text.trim().strip_suffix('%')?.trim_end().parse::<f64>().ok();
        let share = match &value {
            toml::Value::Integer(whole) => Some(*whole as f64),
            toml::Value::Float(share) => Some(*share),
            toml::Value::String(text) => percent(text).map(|percent| percent / 100.0),
            _ => None,
        };
        let share = share.filter(|share| (0.0..=1.0).contains(share));
        share
            .map(Self)
            .ok_or_else(|| format!("{value} is not a share from 0 to 1, or from \"0%\" to \"100%\""))
    }
}

/// A size of the context is a number of at least `MIN` tokens, or text such as `"80%"` for a share of the budget.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Size<const MIN: u64> {
    Tokens(u64),
    OfBudget(Share),
}

impl<const MIN: u64> Size<MIN> {
    pub fn of(self, budget: u64) -> u64 {
        match self {
            Self::Tokens(tokens) => tokens,
            Self::OfBudget(share) => share.of(budget).max(MIN),
        }
    }
}

impl<const MIN: u64> TryFrom<toml::Value> for Size<MIN> {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let wrong = format!("{value} is neither a number of tokens nor a share such as \"80%\"");
        match value {
            toml::Value::Integer(tokens) => Ok(Self::Tokens(Within::<MIN, 100_000_000>::try_from(tokens)?.0)),
            toml::Value::String(_) => Share::try_from(value).map(Self::OfBudget).map_err(|_| wrong),
            _ => Err(wrong),
        }
    }
}

impl<const MIN: u64> std::fmt::Display for Size<MIN> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tokens(tokens) => write!(f, "{tokens}"),
            Self::OfBudget(share) => write!(f, "{:.0}%", share.0 * 100.0),
        }
    }
}

/// An amount is in US dollars.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Amount(pub f64);

impl TryFrom<f64> for Amount {
    type Error = String;

    fn try_from(dollars: f64) -> Result<Self, String> {
        (0.0..1e9)
            .contains(&dollars)
            .then_some(Self(dollars))
            .ok_or_else(|| format!("{dollars} is not an amount of dollars"))
    }
}

/// A length of time is written as a number of seconds, or as text such as `"20m"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct TimeSpan(pub Duration);

impl TimeSpan {
    /// A year is far enough for any use, and near enough that adding it to a clock cannot overflow.
    pub(super) const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl TryFrom<toml::Value> for TimeSpan {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let span = match &value {
            toml::Value::Integer(seconds) => u64::try_from(*seconds).ok().map(Duration::from_secs),
            toml::Value::Float(seconds) => Duration::try_from_secs_f64(*seconds).ok(),
            toml::Value::String(text) => moments::duration(text),
            _ => None,
        };
        span.filter(|span| !span.is_zero() && *span <= Self::LONGEST).map(Self).ok_or_else(|| {
            format!(
                "{value} is not a time above zero and within a year; give seconds, or text such as \"20m\""
            )
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(pub Url);

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or_else(|| format!("`{text}` is not a URL such as http://localhost:11434/v1"))
    }
}
