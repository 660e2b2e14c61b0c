//! Ends the agent's sleep: at its time, or sooner if the turn has something else to see to.

use std::sync::Arc;

use snaga_shared::Timestamp;

use super::limits;
use super::view::Step;
use crate::session::sleep_until;
use crate::state::State;
use crate::tools::{Sleep, Waking};

pub fn sleeper(step: Step) -> Sleep {
    let session = step.turn.session().clone();
    let settings = step.view.settings.clone();
    Arc::new(move |until| {
        let session = session.clone();
        let settings = settings.clone();
        Box::pin(async move {
            let time_left = limits::time_left(&*session.state().await, &settings);
            let limit = time_left.map(|left| Timestamp::now().plus(left)).filter(|limit| *limit < until);
            let (end, waking) = limit.map_or((until, Waking::OnTime), |limit| (limit, Waking::AtLimit));
            let is_undisturbed = |state: &State| state.inbox.queued.is_empty() && state.chore.is_none();
            tokio::select! {
                biased;
                () = sleep_until(end) => waking,
                () = session.wait_while(is_undisturbed) => Waking::Disturbed,
            }
        })
    })
}
