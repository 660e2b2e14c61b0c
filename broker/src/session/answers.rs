//! A person's answer to an approval or a question.

use anyhow::Result;
use snaga_shared::FailureCode::{Conflict, NotFound};
use snaga_shared::{Approval, Seq};

use super::Session;
use super::journal::Commit;
use crate::record::{Record, Verdict};
use crate::store::Page;
use crate::text;

impl Session {
    /// The first answer wins. A later one is told who gave it.
    pub async fn answer(&self, id: Option<Seq>, verdict: Verdict, key: Option<String>) -> Result<Approval> {
        let mut locked = self.lock().await;
        let pending =
            locked.state.pending_approvals().find(|approval| id.is_none_or(|id| id == approval.id)).cloned();
        let Some(approval) = pending else {
            let relayed = locked.relayed.clone().filter(|approval| id.is_none_or(|id| id == approval.id));
            drop(locked);
            return match relayed {
                Some(approval) => self.pass_answer_on(approval, verdict).await,
                None => Err(self.why_not_pending(id).await?),
            };
        };
        let reason = verdict.reason.as_deref().map(|reason| text::head(reason, 16 << 10).to_owned());
        let answered = Record::ApprovalAnswered { call: approval.id, verdict: Verdict { reason, ..verdict } };
        locked.commit(Commit { key, ..answered.into() }).await?;
        Ok(approval)
    }

    async fn why_not_pending(&self, id: Option<Seq>) -> Result<anyhow::Error> {
        let Some(id) = id else { return Ok(Conflict.because("no approval is pending").into()) };
        let later =
            self.store().entries(self.id, id..Seq::END, Page { entries: 256, bytes: 16 << 20 }).await?;
        let answered = later.into_iter().find_map(|entry| match entry.record {
            Record::ApprovalAnswered { call, verdict } if call == id => Some(verdict),
            _ => None,
        });
        let failure = match answered {
            Some(Verdict { allow: true, by, .. }) => {
                Conflict.because(format!("{} has already approved that", snaga_shared::Author::from(by)))
            }
            Some(Verdict { allow: false, by, .. }) => {
                Conflict.because(format!("{} has already denied that", snaga_shared::Author::from(by)))
            }
            None => NotFound.because(format!("no approval with the id {id} is pending")),
        };
        Ok(failure.into())
    }
}
