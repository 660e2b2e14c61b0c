//! Notices an agent that goes round in circles: it makes the same calls, and learns nothing from them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use snaga_shared::{Timestamp, ToolStatus};

use crate::record::{Digest, ToolCall, ToolName, ToolResult};

/// A circle of more calls than this is not noticed.
const CALLS_REMEMBERED: usize = 32;

/// A call that takes this long may be waiting for something, whatever it is called.
const LONG_CALL: Duration = Duration::from_secs(15);

/// A warning in a result begins so. It is left out when results are compared.
const WARNING_START: &str = "\n[This same call has now ";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Repeats {
    /// These calls have failed since anything last changed. The latest comes first.
    failed: Vec<Attempt>,
    /// Each of the latest different attempts is here once. The latest comes first.
    recent: Vec<Tally>,
    /// One of the calls since the last new result was a wait.
    is_waiting: bool,
    replied_at: Timestamp,
}

/// A call of the model's that has come to its result.
#[derive(Clone, Copy)]
pub(super) struct EndedCall<'a> {
    pub signature: &'a Digest,
    pub is_a_wait: bool,
    /// It may have changed something.
    pub had_effects: bool,
    pub result: &'a ToolResult,
    pub at: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Attempt {
    call: Digest,
    result: Digest,
}

#[derive(Clone, Serialize, Deserialize)]
struct Tally {
    attempt: Attempt,
    /// So many replies have made the attempt since any call last gave a new result.
    replies: usize,
    /// The latest reply is among them.
    is_counted: bool,
}

/// A call that has been made `times` times to no avail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Circle {
    kind: CircleKind,
    times: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum CircleKind {
    FailingAlike,
    /// The failures differ, if only by a process id or an address.
    Failing,
    Repeating,
    Waiting,
}

impl Attempt {
    fn of(call: EndedCall) -> Self {
        Self { call: call.signature.clone(), result: gist(call.result) }
    }
}

impl Circle {
    /// The agent is warned from half of this on.
    fn limit(self) -> usize {
        match self.kind {
            CircleKind::FailingAlike => 6,
            CircleKind::Repeating => 10,
            CircleKind::Failing => 20,
            CircleKind::Waiting => 40,
        }
    }

    /// Returns what is added to the call's result.
    pub fn warning(self) -> String {
        let times = self.times;
        let advice = match self.kind {
            CircleKind::FailingAlike | CircleKind::Failing => format!(
                "failed {times} times. Do not repeat it: try another way, or tell the user what is in the way."
            ),
            CircleKind::Repeating => format!(
                "given the same result {times} times. Do not repeat it: use what you have, try another way, or tell the user what is in the way."
            ),
            CircleKind::Waiting => format!(
                "given the same result {times} times. Check that what you wait for can still happen. If so, wait for it in one long call."
            ),
        };
        format!("{WARNING_START}{advice}]")
    }

    /// Returns why the turn must stop, if it must.
    pub fn reason_to_stop(self) -> Option<String> {
        let times = self.times;
        (times >= self.limit()).then(|| match self.kind {
            CircleKind::FailingAlike | CircleKind::Failing => {
                format!("it made the same failing call {times} times")
            }
            CircleKind::Repeating | CircleKind::Waiting => {
                format!("it made the same call {times} times, with the same result")
            }
        })
    }
}

impl Repeats {
    /// Returns the circle that the agent would be in after this call.
    pub(super) fn circle_after(&self, call: EndedCall) -> Option<Circle> {
        let mut repeats = self.clone();
        repeats.add_call(call);
        let attempt = Attempt::of(call);
        repeats.circles_of(&attempt).next().filter(|_| call.result.status != ToolStatus::Interrupted)
    }

    pub fn reason_to_stop(&self) -> Option<String> {
        let attempts = self.failed.iter().chain(self.recent.iter().map(|tally| &tally.attempt));
        attempts.flat_map(|attempt| self.circles_of(attempt)).find_map(Circle::reason_to_stop)
    }

    fn circles_of(&self, attempt: &Attempt) -> impl Iterator<Item = Circle> {
        let failures = self.failed.iter().filter(|failed| failed.call == attempt.call);
        let replies = self.recent.iter().find(|tally| tally.attempt == *attempt).map_or(0, |it| it.replies);
        let counts = [
            (CircleKind::FailingAlike, failures.clone().filter(|failed| *failed == attempt).count()),
            (CircleKind::Failing, failures.count()),
            (if self.is_waiting { CircleKind::Waiting } else { CircleKind::Repeating }, replies),
        ];
        let circles = counts.into_iter().map(|(kind, times)| Circle { kind, times });
        circles.filter(|circle| circle.times >= circle.limit() / 2)
    }

    pub(super) fn add_reply(&mut self, at: Timestamp) {
        self.replied_at = at;
        for tally in &mut self.recent {
            tally.is_counted = false;
        }
    }

    pub(super) fn add_call(&mut self, call: EndedCall) {
        let attempt = Attempt::of(call);
        match call.result.status {
            ToolStatus::Interrupted => return,
            // A poll often fails until what it waits for has happened.
            ToolStatus::Error if call.is_a_wait => {}
            ToolStatus::Error | ToolStatus::Refused => {
                self.failed.insert(0, attempt.clone());
                self.failed.truncate(CALLS_REMEMBERED);
            }
            // Something has changed, so what failed before may work now.
            ToolStatus::Ok if call.had_effects => self.failed.clear(),
            ToolStatus::Ok => {}
        }
        self.count(attempt);
        self.is_waiting |= call.is_a_wait || call.at.since(self.replied_at) >= LONG_CALL;
    }

    fn count(&mut self, attempt: Attempt) {
        let known = self.recent.extract_if(.., |tally| tally.attempt == attempt).next();
        let replies = match known {
            Some(tally) => tally.replies + usize::from(!tally.is_counted),
            None => {
                // A new result is progress, and gives reason to make the other calls again.
                for tally in &mut self.recent {
                    tally.replies = 0;
                }
                self.is_waiting = false;
                1
            }
        };
        self.recent.insert(0, Tally { attempt, replies, is_counted: true });
        self.recent.truncate(CALLS_REMEMBERED);
    }
}

/// Says whether a call is plainly made to let time pass.
pub(super) fn is_a_wait(call: &ToolCall) -> bool {
    let arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    if call.is_of(ToolName::Sleep) {
        return true;
    }
    if call.is_of(ToolName::Job) {
        return arguments["stop"] != true
            && arguments["timeout"].as_f64().is_none_or(|seconds| seconds > 0.0);
    }
    let mut words = arguments["command"].as_str().unwrap_or_default().split([' ', ';', '&', '(', '\n']);
    let is_of_a_command = call.is_of(ToolName::Shell) || call.is_of(ToolName::Terminal);
    is_of_a_command && (arguments["wait"].as_u64() > Some(0) || words.any(|word| word == "sleep"))
}

/// Digests what a result says, apart from how long it took and when.
fn gist(result: &ToolResult) -> Digest {
    // The text of a clipped result names its own call.
    if let Some(whole) = &result.whole {
        return whole.clone();
    }
    let text = result.text.split(WARNING_START).next().unwrap_or_default();
    let is_duration = |word: &str| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric());
        word.strip_suffix("ms").or(word.strip_suffix('s')).is_some_and(|it| it.parse::<f64>().is_ok())
    };
    let is_about_time = |word: &&str| is_duration(word) || jiff::civil::Time::strptime("%T", word).is_ok();
    let mut words: Vec<_> = text.split_whitespace().filter(|word| !is_about_time(word)).collect();
    words.extend(result.image.as_ref().map(|image| image.body.as_str()));
    Digest::of(words.join(" "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use snaga_shared::Seq;

    use super::*;
    use crate::record::Origin;

    /// Returns in which round the agent is first warned, and in which it is stopped. Each call of a round is a
    /// command and its output, which is a failure if it starts with `!`.
    fn warned_and_stopped(round: impl Fn(usize) -> Vec<(String, String)>) -> (Option<usize>, Option<usize>) {
        let mut repeats = Repeats::default();
        let mut warned = None;
        for number in 1..=100 {
            repeats.add_reply(Timestamp(0));
            for (command, output) in round(number) {
                let call = ToolCall::aside(Origin::Model, ToolName::Shell, json!({"command": command}));
                let status = if output.starts_with('!') { ToolStatus::Error } else { ToolStatus::Ok };
                let plain = ToolResult::new(Seq(1), status, output);
                let ended = EndedCall {
                    signature: &Digest::of(&command),
                    is_a_wait: is_a_wait(&call),
                    had_effects: true,
                    result: &plain,
                    at: Timestamp(0),
                };
                let warning = repeats.circle_after(ended).map(Circle::warning);
                warned = warned.or(warning.is_some().then_some(number));
                let told = ToolResult::new(Seq(1), status, plain.text.clone() + &warning.unwrap_or_default());
                repeats.add_call(EndedCall { result: &told, ..ended });
            }
            if repeats.reason_to_stop().is_some() {
                return (warned, Some(number));
            }
        }
        (warned, None)
    }

    #[test]
    fn a_circle_is_told_and_stopped_and_progress_is_not() {
        const LEFT_ALONE: (Option<usize>, Option<usize>) = (None, None);
        // A `#` stands for the number of the round.
        let rows: [(&[(&str, &str)], _); 13] = [
            (&[("cat a", "x")], (Some(5), Some(10))),
            (&[("cat a", "x"), ("cat a", "x"), ("cat a", "x")], (Some(5), Some(10))),
            (&[("cat a", "x"), ("cat b", "y")], (Some(5), Some(10))),
            (&[("test", "passed in 0.#s")], (Some(5), Some(10))),
            (&[("edit", ""), ("test", "!failed")], (Some(5), Some(10))),
            (&[("test", "!failed (#ms)")], (Some(3), Some(6))),
            (&[("test", "!process # failed")], (Some(10), Some(20))),
            (&[("sleep 9; status", "!pending")], (Some(20), Some(40))),
            (&[("sleep 9", "now 12:00:#")], (Some(20), Some(40))),
            (&[("edit #", ""), ("test", "!failed")], LEFT_ALONE),
            (&[("status", "# done")], LEFT_ALONE),
            (&[("sleep 9", ""), ("status", "# done")], LEFT_ALONE),
            (&[("sleep 9; status", "!# done")], LEFT_ALONE),
        ];
        for (calls, expected) in rows {
            let round = |number: usize| {
                let fill = |text: &str| text.replace('#', &number.to_string());
                calls.iter().map(|(command, output)| (fill(command), fill(output))).collect()
            };
            assert_eq!(warned_and_stopped(round), expected, "{calls:?}");
        }
    }
}
