//! Times and intervals as people and models write them.

use std::time::Duration;

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{ToSpan, Zoned};
use snaga_shared::{Timestamp, durations};

pub const EXAMPLES: &str = "20m, 14:30, 9am, tomorrow 9:00 or 2027-01-31 09:00";

/// Nothing can be set further ahead than this.
pub const FURTHEST: Duration = Duration::from_hours(366 * 24);

/// A time has at most this many words, as in `tomorrow 9:30 pm`.
const MOST_WORDS: usize = 3;

/// Returns the zone that a value of `TZ` names, or else that of the machine.
pub fn zone(variable: Option<&str>) -> TimeZone {
    let named =
        |name: &str| TimeZone::get(name.trim_start_matches(':')).or_else(|_| TimeZone::posix(name)).ok();
    variable.and_then(named).unwrap_or_else(TimeZone::system)
}

pub fn in_zone(at: Timestamp, zone: &TimeZone) -> Zoned {
    let instant = i64::try_from(at.0).ok().and_then(|at| jiff::Timestamp::from_millisecond(at).ok());
    instant.unwrap_or(jiff::Timestamp::MAX).to_zoned(zone.clone())
}

/// Writes a time with its day, and with its zone since the reader may be in another.
pub fn describe(at: Timestamp, zone: &TimeZone) -> String {
    in_zone(at, zone).strftime("%a %Y-%m-%d %H:%M:%S %Z").to_string()
}

/// Reads a length of time such as `90s`, `1h30m` or `10 minutes`.
pub fn interval(written: &str) -> Option<Duration> {
    duration(&written.to_lowercase())
}

/// Reads a length of time in which `M` is a month and `m` a minute.
pub fn duration(written: &str) -> Option<Duration> {
    humantime::parse_duration(durations::within_reason(written)?).ok()
}

/// Reads a time, which may be in the past only if it has a date. A time of day means the next such.
pub fn moment(written: &str, now: &Zoned) -> Option<Timestamp> {
    let written = written.trim().to_lowercase();
    let from_now = written.strip_prefix("in ").or(written.strip_prefix('+')).unwrap_or(&written);
    let instant = if let Some(wait) = interval(from_now) {
        now.timestamp().checked_add(wait).ok()?
    } else if let Ok(instant) = written.parse::<jiff::Timestamp>() {
        instant
    } else {
        local_time(&written, now)?.to_zoned(now.time_zone().clone()).ok()?.timestamp()
    };
    Some(Timestamp(instant.as_millisecond().try_into().unwrap_or(0)))
}

fn local_time(written: &str, now: &Zoned) -> Option<DateTime> {
    let tomorrow = now.date().checked_add(1.day()).ok()?;
    if let Some(time) = time_of_day(written) {
        let day = if time > now.time() { now.date() } else { tomorrow };
        return Some(day.to_datetime(time));
    }
    let (day, time) = written.split_once(' ').or(written.split_once('t'))?;
    let day = match day {
        "today" => now.date(),
        "tomorrow" => tomorrow,
        date => date.parse().ok()?,
    };
    Some(day.to_datetime(time_of_day(time)?))
}

fn time_of_day(written: &str) -> Option<Time> {
    let compact = written.replace(' ', "");
    // Without this, `14:30 10 things` would read as one time.
    let formats: &[&str] = if compact == written { &["%H:%M", "%H:%M:%S"] } else { &[] };
    let mut formats = formats.iter().chain(&["%I:%M%p", "%I%p"]);
    formats.find_map(|format| Time::strptime(format, &compact).ok())
}

/// Reads as many of the first words as make sense to `read`, and returns the rest too.
pub fn split_off<T>(text: &str, read: impl Fn(&str) -> Option<T>) -> Option<(T, &str)> {
    let spaces = text.match_indices(char::is_whitespace).map(|(at, _)| at);
    let ends: Vec<_> = spaces.chain([text.len()]).take(MOST_WORDS).collect();
    ends.into_iter().rev().find_map(|end| Some((read(&text[..end])?, text[end..].trim())))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn a_time_is_split_from_what_follows() {
        // The clocks go forward in the night after this.
        let zone = zone(Some("CET-1CEST,M3.5.0,M10.5.0/3"));
        let now = jiff::civil::date(2027, 3, 27).at(12, 0, 0, 0).to_zoned(zone.clone()).unwrap();
        let rows = [
            ("20m go", Some(("Sat 2027-03-27 12:20:00 CET", "go"))),
            ("+1h30m go on", Some(("Sat 2027-03-27 13:30:00 CET", "go on"))),
            ("in 20 Minutes go", Some(("Sat 2027-03-27 12:20:00 CET", "go"))),
            ("14:30 10 things", Some(("Sat 2027-03-27 14:30:00 CET", "10 things"))),
            ("12:00 go", Some(("Sun 2027-03-28 12:00:00 CEST", "go"))),
            ("9AM\ngo", Some(("Sun 2027-03-28 09:00:00 CEST", "go"))),
            ("9:30 pm go", Some(("Sat 2027-03-27 21:30:00 CET", "go"))),
            ("2:30 go", Some(("Sun 2027-03-28 03:30:00 CEST", "go"))),
            ("tomorrow 1 pm go", Some(("Sun 2027-03-28 13:00:00 CEST", "go"))),
            ("2027-04-01 09:00 go", Some(("Thu 2027-04-01 09:00:00 CEST", "go"))),
            ("2027-04-01T09:00:05", Some(("Thu 2027-04-01 09:00:05 CEST", ""))),
            ("2027-04-01T09:00:00Z 가", Some(("Thu 2027-04-01 11:00:00 CEST", "가"))),
            ("9 go", None),
            ("25:00 go", None),
            ("99999999999y go", None),
            ("", None),
        ];
        for (text, expected) in rows {
            let found =
                split_off(text, |words| moment(words, &now)).map(|(at, rest)| (describe(at, &zone), rest));
            assert_eq!(found.as_ref().map(|(at, rest)| (at.as_str(), *rest)), expected, "{text}");
        }
    }

    #[test]
    fn a_length_of_time_at_the_edge_of_what_can_be_held_is_refused() {
        for written in ["18446744073709551615s1000000000ns", "18 446744073 709551615s 1000ms"] {
            assert_eq!(interval(written), None);
        }
        assert_eq!(interval("7m12.500000000s"), Some(Duration::from_millis(432_500)));
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn what_follows_any_time_is_kept_whole(
            time in junk::text(" ¦in ¦+¦-¦:¦.¦0¦1¦12¦59¦9999¦18446744073709551615s¦1000ms¦s¦m¦y¦am¦pm¦t¦z¦[utc]¦tomorrow ¦9999-12-31¦İ"),
            length in 0..60usize,
        ) {
            let now = in_zone(Timestamp(1 << 40), &TimeZone::UTC);
            let text = format!("{} then go", crate::text::head(&time, length));
            if let Some((at, rest)) = split_off(&text, |words| moment(words, &now)) {
                prop_assert!(text.ends_with(rest) && rest.ends_with("then go"));
                prop_assert!(describe(at, &TimeZone::UTC).ends_with("UTC"));
            }
        }

        #[test]
        fn an_interval_reads_back(seconds in 1..FURTHEST.as_secs()) {
            let every = Duration::from_secs(seconds);
            prop_assert_eq!(interval(&humantime::format_duration(every).to_string()), Some(every));
        }
    }
}
