//! A person's answer to an approval or a question.

use std::sync::Arc;

use anyhow::{Result, bail};
use snaga_shared::FailureCode::{Conflict, NotFound};
use snaga_shared::{Approval, Author, Seq};

use crate::record::Record;
use crate::session::{Caller, Session};
use crate::state::{Intent, Response};
use crate::store::Page;

/// So much of the log after a call is searched for its answer.
const SEARCHED: Page = Page { entries: 256, bytes: 16 << 20 };

/// Answers the approval with this id, or else the first that is pending, and returns it.
///
/// The first answer wins, and a later one is told who gave it.
pub async fn answer(
    session: &Arc<Session>,
    id: Option<Seq>,
    response: Response,
    key: Option<String>,
    caller: &Caller,
) -> Result<Approval> {
    let mut pending = session.pending_approvals().await.into_iter();
    let Some(approval) = pending.find(|approval| id.is_none_or(|id| id == approval.id)) else {
        let Some(id) = id else { bail!(Conflict.because("no approval is pending")) };
        ensure_unanswered(session, id).await?;
        bail!(NotFound.because(format!("no approval with the id {id} is pending")));
    };
    if let Err(error) = session.apply(Intent::Answer(approval.id, response), key, caller).await {
        ensure_unanswered(session, approval.id).await?;
        return Err(error);
    }
    Ok(approval)
}

async fn ensure_unanswered(session: &Session, id: Seq) -> Result<()> {
    for entry in session.store().entries(session.id, id..Seq::END, SEARCHED).await? {
        if let Record::ApprovalAnswered { call, verdict } = entry.record
            && call == id
        {
            let deed = if verdict.allow { "approved" } else { "denied" };
            bail!(Conflict.because(format!("{} has already {deed} that", Author::from(verdict.by))));
        }
    }
    Ok(())
}
