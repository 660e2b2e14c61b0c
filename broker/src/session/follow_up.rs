//! What happens when the model has nothing more to say, before its turn may end.

use anyhow::Result;

use super::turn::Turn;
use crate::record::Record;
use crate::settings::Mode;

const ABOUT_THE_PLAN: &str = "/proceed accepts this plan and starts the work. A message amends it.";

impl Turn<'_> {
    /// Returns whether there is more to do.
    pub async fn follow_up(&mut self) -> Result<bool> {
        let state = self.session.state().await;
        let Some(turn) = state.turn.as_ref().filter(|turn| turn.has_message) else { return Ok(false) };
        if self.desk.settings.mode == Mode::Plan && !turn.unattended {
            self.session.commit(Record::Notice { text: ABOUT_THE_PLAN.into() }).await?;
        }
        Ok(false)
    }
}
