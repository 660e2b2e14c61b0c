//! Judges whether a reply is an answer. A turn may end as done only after one that is.

use std::ops::Range;

use anyhow::Result;
use snaga_shared::{Seq, ToolStatus};

use crate::model::{Completion, Finish, ToolSpec};
use crate::record::{Record, RecordKind, Setback, StoppedBy, ToolResult};
use crate::session::{Session, TurnHandle};
use crate::text;

/// The turn fails when this many replies in a row are no answer.
const REPLIES_TRIED: u32 = 3;

/// The ways in which a reply falls short of an answer.
#[derive(Clone, Copy, PartialEq)]
enum Shortfall {
    Empty,
    OnlyThinking,
    Cut,
    WrittenCall,
    BrokenCall,
    UnknownEnd,
    Refused,
}

impl Shortfall {
    fn of(completion: &Completion, tools: &[ToolSpec]) -> Option<Self> {
        let has_thought =
            completion.reply.parts.iter().any(|part| part.thinking().is_some_and(|it| !it.is_empty()));
        match completion.finish {
            Finish::Length => Some(Self::Cut),
            Finish::Refused => Some(Self::Refused),
            Finish::BrokenCall => Some(Self::BrokenCall),
            // Their results bring the model back anyway.
            Finish::Unknown if completion.has_whole_calls() => None,
            Finish::Unknown => Some(Self::UnknownEnd),
            Finish::Complete if !completion.calls.is_empty() => None,
            Finish::Complete if completion.says_nothing() && has_thought => Some(Self::OnlyThinking),
            Finish::Complete if completion.says_nothing() => Some(Self::Empty),
            Finish::Complete => completion.holds_a_written_call(tools).then_some(Self::WrittenCall),
        }
    }

    /// Returns what became of the reply, to follow "the reply". `reason` is in the server's words.
    fn describe(self, reason: &str) -> String {
        let reason = text::preview(reason, 400);
        match self {
            Self::Empty => "was empty".into(),
            Self::OnlyThinking => "held only thinking".into(),
            Self::Cut => "was cut off by the model's output limit".into(),
            Self::WrittenCall => "held a tool call as text, which did not run".into(),
            Self::BrokenCall => format!("held a tool call that the server could not read ({reason})"),
            Self::UnknownEnd => format!("ended for an unknown reason ({reason})"),
            Self::Refused => format!("was stopped by the provider ({reason})"),
        }
    }

    /// Decides whether the model is asked again. `what` is from [`Self::describe`].
    fn setback(self, what: &str, in_a_row: u32, has_text: bool, has_calls: bool) -> Setback {
        if self == Self::Refused {
            let why = format!("the provider would not answer this: the reply {what}");
            return Setback::GaveUp { why, cause: Some(StoppedBy::Refusal) };
        }
        if in_a_row >= REPLIES_TRIED {
            let advice = self.advice_for_the_user();
            let why = format!("the model gave no answer in {in_a_row} replies; the last {what}{advice}");
            return Setback::GaveUp { why, cause: (self == Self::Cut).then_some(StoppedBy::OutputLimit) };
        }
        let text = format!("Your reply {what}. {}", self.advice_for_the_model(has_text));
        let continues = matches!(self, Self::Cut | Self::UnknownEnd) && has_text && !has_calls;
        Setback::AskedAgain { in_a_row, text: (!has_calls).then_some(text), continues }
    }

    fn advice_for_the_model(self, has_text: bool) -> &'static str {
        match self {
            Self::Cut | Self::UnknownEnd if has_text => {
                "Continue it exactly where it stopped, and repeat nothing. Both parts will be shown as one."
            }
            Self::Cut => "Think less at a time, and take one small step now.",
            Self::Empty | Self::OnlyThinking | Self::UnknownEnd => {
                "Make your next tool call, or if the work is finished, give the user your answer."
            }
            Self::WrittenCall => {
                "Make the call through the tool interface. If it was only an example, answer again and put it in a \
                 code block with words after it."
            }
            Self::BrokenCall | Self::Refused => {
                "Make the call again, with valid JSON for its arguments. Split a large one into smaller ones."
            }
        }
    }

    fn advice_for_the_user(self) -> &'static str {
        match self {
            Self::Cut => "; raise provider.max_output, or lower the effort",
            Self::WrittenCall => "; check that the server parses this model's tool calls",
            Self::Empty | Self::OnlyThinking | Self::BrokenCall | Self::UnknownEnd | Self::Refused => "",
        }
    }
}

/// Logs a reply with its calls, and in the same commit what is to be done if it is no answer.
pub async fn record(turn: &TurnHandle, completion: Completion, tools: &[ToolSpec]) -> Result<()> {
    let shortfall = Shortfall::of(&completion, tools);
    let has_text = !completion.says_nothing();
    let Completion { reply, calls, reason, .. } = completion;
    let has_calls = !calls.is_empty();

    let mut locked = turn.lock().await;
    let first_call = locked.state.seq.next().next();
    let call_seqs = (first_call.0..).map(Seq).take(calls.len());
    let mut records = vec![Record::Assistant(reply)];
    records.extend(calls.into_iter().map(Record::ToolCall));
    if let Some(shortfall) = shortfall {
        let what = shortfall.describe(&reason);
        let not_run = format!("The reply {what}. None of its calls ran. Try again in smaller steps.");
        records.extend(
            call_seqs.map(|call| Record::ToolResult(ToolResult::new(call, ToolStatus::Error, &not_run))),
        );
        records.push(Record::Notice { text: format!("The model's reply {what}.") });

        let in_a_row = 1 + locked.state.turn.as_ref().map_or(0, |turn| turn.setbacks.unanswered);
        records.push(Record::Setback(shortfall.setback(&what, in_a_row, has_text, has_calls)));
    }
    locked.commit(records).await?;
    Ok(())
}

/// Returns the text of the last reply in `range`, together with those that it continues.
pub async fn last_answer(session: &Session, range: Range<Seq>) -> Result<Option<String>> {
    let kinds = [RecordKind::Assistant, RecordKind::Setback];
    let entries = session.store().latest(session.id, range, &kinds, 2 * REPLIES_TRIED as usize).await?;
    let mut answer: Option<String> = None;
    let mut is_continued = false;
    for entry in entries {
        match entry.record {
            Record::Setback(setback) => is_continued |= setback.is_continuation(),
            Record::Assistant(reply) if is_continued => {
                let text = reply.text();
                is_continued = text.trim().is_empty() && reply.call_count() == 0;
                answer.get_or_insert_default().push_str(&text);
            }
            record => answer = record.said(),
        }
    }
    Ok(answer)
}
