//! The types of settings. Each refuses a wrong value as it is read.

use std::fmt;
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Ollama,
}

/// Whose server it is. Those that share an API still differ in what they demand and refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    Fast,
    Thinking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

/// How large an image is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tier {
    #[serde(rename = "original")]
    Original,
    #[serde(rename = "1080p")]
    Large,
    #[serde(rename = "720p")]
    Medium,
    #[serde(rename = "540p")]
    Small,
}

/// In order of how much the agent may do unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    Readonly,
    Approval,
    Auto,
    Unrestricted,
}

/// Each is shown as it is written in a file.
macro_rules! shown_by_name {
    ($($choice:ty),*) => {$(
        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

shown_by_name!(
    Api,
    Continuity,
    SummaryForm,
    Dialect,
    Effort,
    Execution,
    Mode,
    Network,
    Permission,
    Theme,
    Thinking,
    Tier
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Execution {
    Sandbox,
    Direct,
}

/// In order of how much the agent may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Ask,
    Plan,
    Execute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    Restricted,
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    Classic,
    Light,
    Dark,
}

/// How readily the agent draws on earlier sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Continuity {
    Low,
    Medium,
    High,
}

/// How many facts are in the context. `None` for all.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct IndexSize(pub Option<usize>);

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

/// A whole number from `MIN` to `MAX`.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SummaryForm {
    Inject,
    File,
}

/// From 0 to 1.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Share(pub f64);

impl Share {
    pub fn of(self, whole: u64) -> u64 {
        (whole as f64 * self.0) as u64
    }
}

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(share: f64) -> Result<Self, String> {
        (0.0..=1.0)
            .contains(&share)
            .then_some(Self(share))
            .ok_or_else(|| format!("{share} is not a share from 0 to 1"))
    }
}

/// US dollars.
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

/// A length of time: a number of seconds, or text such as `"20m"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct TimeSpan(pub Duration);

impl TimeSpan {
    /// Far enough for any use, and near enough that adding it to a clock cannot overflow.
    const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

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
            toml::Value::String(text) => humantime::parse_duration(text).ok(),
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
