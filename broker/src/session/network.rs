//! Follows the network of a session's holder for as long as that runs: it supplies the proxy with the lists,
//! has its questions put, and shows the forwarded ports.

use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use snaga_shared::{SessionId, Timestamp};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Session;
use super::hosts::{self, Wanted};
use super::registry::Registry;
use crate::exec::{Holder, NetworkLink, NetworkStatus};

/// A broker that starts waits this long for the holders' first reports, so that its first listing has them.
const FIRST_REPORT_PATIENCE: Duration = Duration::from_millis(300);

/// A question that could not be logged, as on a full disk, is put again after this long.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Has the session's holder followed, if it is not yet.
pub(super) fn follow(registry: &Weak<Registry>, id: SessionId) {
    if let Some(registry) = registry.upgrade() {
        tokio::spawn(follow_to_the_end(registry, id, None));
    }
}

/// Follows the holders that have outlived the last broker.
pub(super) async fn take_up_holders(registry: &Arc<Registry>) {
    let mut first_reports = Vec::new();
    for id in Holder::running(&registry.services.paths).await {
        let reported = CancellationToken::new();
        tokio::spawn(follow_to_the_end(registry.clone(), id, Some(reported.clone().drop_guard())));
        first_reports.push(reported.cancelled_owned());
    }
    let _ = timeout(FIRST_REPORT_PATIENCE, join_all(first_reports)).await;
}

/// `first_report` is dropped once the holder's first report shows.
async fn follow_to_the_end(
    registry: Arc<Registry>,
    id: SessionId,
    first_report: Option<DropGuard>,
) -> Result<()> {
    let session = registry.open(id).await?;
    // One more task waits, in case a new holder has taken the place of the one that is followed.
    let Some(_following) = session.network.enter().await else { return Ok(()) };
    if let Some(link) = session.holder().follow_network().await {
        // It ends with an error when the holder exits.
        let _ = supervise(&session, link, first_report).await;
    }
    session.journal.feed.show_ports(&[]);
    if !session.state().await.hosts.questions.is_empty() {
        hosts::review(&session, Wanted::ByProcesses(&[])).await?;
    }
    Ok(())
}

async fn supervise(
    session: &Arc<Session>,
    mut link: NetworkLink,
    mut first_report: Option<DropGuard>,
) -> Result<()> {
    let mut changes = session.services.rule_changes.subscribe();
    let mut status = link.next().await?;
    let mut is_review_due = status.needs_review_since(&NetworkStatus::default());
    let mut next_review = None;
    loop {
        session.journal.feed.show_ports(&status.ports);
        if is_review_due {
            match hosts::review(session, Wanted::ByProcesses(&status.wanted)).await {
                Ok(reviewed) => {
                    next_review = reviewed.next_expiry;
                    link.confirm(status.requests, reviewed.policy).await?;
                }
                Err(error) => {
                    tracing::debug!("session {}: cannot ask about a host: {error:#}", session.id);
                    next_review = Some(Timestamp::now().plus(RETRY_PAUSE));
                }
            }
        }
        first_report.take();
        is_review_due = tokio::select! {
            report = link.next() => {
                let earlier = std::mem::replace(&mut status, report?);
                status.needs_review_since(&earlier)
            }
            _ = changes.changed() => true,
            () = hosts::await_expiry(next_review) => true,
        };
    }
}
