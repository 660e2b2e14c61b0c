//! Goal mode: when the agent stops, the check runs, a review judges, and the agent goes on or the goal ends.

use anyhow::Result;
use serde_json::json;
use snaga_shared::{ToolStatus, Usage};

use super::Turn;
use crate::record::{Goal, Record, UserMessage};
use crate::side_calls::verdict::{self, Finding, Review};
use crate::state::OpenTurn;
use crate::text;

/// Rounds in a row without progress.
const STALLS: u64 = 3;

impl Turn<'_> {
    pub async fn judge(&mut self, goal: &Goal, turn: &OpenTurn) -> Result<()> {
        if let (Some(command), true) = (&goal.check, turn.checks.is_empty()) {
            return self.run_check("shell", json!({"command": command})).await;
        }
        let outlook = self.desk.outlook().await?;
        let context = self.desk.context(&outlook, self.context.take()).await?;
        let ask = async {
            verdict::review(&self.session.side_model(&self.desk.settings).await?, goal, &context).await
        };
        let Some(answer) = self.stop.run_until_cancelled(ask).await else { return Ok(()) };
        self.context = Some(context);

        let no_progress = |reason: String| Review { verdict: Finding::Continue, progress: false, reason };
        let (mut review, usage) = match answer {
            Ok((Some(review), usage)) => (review, usage),
            Ok((None, usage)) => (no_progress("the review could not be understood".into()), usage),
            Err(error) => (no_progress(format!("the review failed: {error:#}")), Usage::default()),
        };
        if review.verdict == Finding::Met && turn.checks.iter().any(|(_, status)| *status != ToolStatus::Ok) {
            review = no_progress("the check does not pass".into());
        }
        review.progress &= turn.has_acted;
        let records = sequel(goal, review, usage, self.desk.settings.round_limit.0);
        self.conclude(records, |state| {
            state.work.active_goal().is_some_and(|now| now.text == goal.text && now.check == goal.check)
        })
        .await
    }
}

fn sequel(
    goal: &Goal,
    Review { verdict, progress, reason }: Review,
    usage: Usage,
    round_limit: u64,
) -> Vec<Record> {
    let rounds = goal.rounds + 1;
    let stalls = if progress { 0 } else { goal.stalls + 1 };
    let reason = text::preview(&reason, 1500);
    let pause = match verdict {
        Finding::Met => {
            return vec![Record::Goal {
                goal: None,
                news: format!("The goal is met, in round {rounds}: {reason}"),
                usage,
            }];
        }
        Finding::NeedsPerson => Some("it needs you".to_owned()),
        Finding::Continue if stalls >= STALLS => Some(format!("{STALLS} rounds brought no progress")),
        Finding::Continue => {
            (rounds.is_multiple_of(round_limit)).then(|| "limits.rounds is reached".to_owned())
        }
    };
    let goal = Some(Goal {
        rounds,
        stalls,
        verdict: text::preview(&reason, 200),
        is_paused: pause.is_some(),
        ..goal.clone()
    });
    match pause {
        Some(why) => vec![Record::Goal {
            goal,
            news: format!("The goal is paused, because {why}: {reason}. /goal resume goes on"),
            usage,
        }],
        None => {
            let message = UserMessage::automatic(format!(
                "Round {rounds}: the goal is not met yet. What is missing: {reason}"
            ));
            vec![Record::Goal { goal, news: String::new(), usage }, Record::User(message)]
        }
    }
}
