//! When a server that has turned a request away will take one again. Each says so in its own way.

use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::wording::{Complaint, after};
use crate::model::items;
use crate::moments;

/// A count since 1970 that is larger than this is of milliseconds, and not of seconds.
const MOST_SECONDS: f64 = 1e11;

/// A count that is smaller than this is of the seconds that are left, and not of those since 1970.
const FEWEST_SECONDS: f64 = 1e9;

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

pub fn time_until(headers: &HeaderMap, complaint: &Complaint, now: SystemTime) -> Option<Duration> {
    // A quota's own reset comes first, since a gateway may add a short `Retry-After` to any refusal.
    in_fields(&complaint.error, now)
        .or_else(|| date_in_words(&complaint.words, now))
        .or_else(|| retry_after(headers, now))
        .or_else(|| span_in_words(&complaint.words))
        .or_else(|| rate_limit_reset(headers, &complaint.error, now).filter(|_| complaint.is_rate_limit()))
}

fn in_fields(error: &Value, now: SystemTime) -> Option<Duration> {
    let of_gemini = |detail: &Value| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok()?);
    let left = error["resets_in_seconds"].as_f64().and_then(seconds);
    left.or_else(|| until_count(error["resets_at"].as_f64()?, now))
        .or_else(|| items(&error["details"]).iter().find_map(of_gemini))
}

/// Reads Anthropic's "You will regain access on 2026-11-01 at 00:00 UTC".
fn date_in_words(words: &str, now: SystemTime) -> Option<Duration> {
    let (written, _) = after(words, "regain access on ")?.split_once(" utc")?;
    let moment = jiff::civil::DateTime::strptime("%Y-%m-%d at %H:%M", written).ok()?;
    Some(until(moment.to_zoned(TimeZone::UTC).ok()?.timestamp().into(), now))
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    let date = || httpdate::parse_http_date(header(headers, "retry-after")?).ok()?.duration_since(now).ok();
    let precise = number("retry-after-ms").and_then(|milliseconds| seconds(milliseconds / 1000.0));
    precise.or_else(|| seconds(number("retry-after")?)).or_else(date)
}

/// Reads "Please try again in 7m12.5s".
fn span_in_words(words: &str) -> Option<Duration> {
    let rest = after(words, "try again in ")?;
    let written = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next()?;
    moments::duration(written.trim_end_matches('.'))
}

fn rate_limit_reset(headers: &HeaderMap, error: &Value, now: SystemTime) -> Option<Duration> {
    let quoted = error["metadata"]["headers"]["X-RateLimit-Reset"].as_str();
    until_count(quoted.or(header(headers, "x-ratelimit-reset"))?.parse().ok()?, now)
}

fn until_count(count: f64, now: SystemTime) -> Option<Duration> {
    if count < FEWEST_SECONDS {
        return seconds(count);
    }
    let since_1970 = seconds(if count > MOST_SECONDS { count / 1000.0 } else { count })?;
    Some(until(SystemTime::UNIX_EPOCH.checked_add(since_1970)?, now))
}

fn until(moment: SystemTime, now: SystemTime) -> Duration {
    moment.duration_since(now).unwrap_or_default()
}

fn seconds(count: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(count).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;
    use crate::model::error::wording::window_in;

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn no_body_hides_the_wait_in_a_header(
            mut error in junk::object("resets_at¦resets_in_seconds¦details¦retryDelay¦metadata¦raw¦code", "5s¦1e400s¦-1s¦429"),
            message in junk::text(
                "try again in ¦regain access on ¦9999-12-31¦-9999-01-01¦ at 23:59 UTC¦18446744073709551615s¦1000ms¦1¦.¦m¦İ¦\
                 maximum context length is ¦,¦<title>¦</title>",
            ),
        ) {
            error["message"] = message.as_str().into();
            let headers = HeaderMap::from_iter([(reqwest::header::RETRY_AFTER, 7.into())]);
            prop_assert!(window_in(&message).is_none() || message.contains("maximum"));
            for body in [serde_json::json!({"error": error}).to_string(), message] {
                prop_assert!(time_until(&headers, &Complaint::read(&body), SystemTime::UNIX_EPOCH).is_some());
            }
        }
    }
}
