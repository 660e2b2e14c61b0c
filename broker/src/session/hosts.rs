//! Puts the questions about hosts, and brings each answer to all whom it concerns.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{Seq, Timestamp};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Session;
use super::caller::Caller;
use crate::exec::{HostPolicy, Ruling, WantedHost};
use crate::record::{BuiltInAuthor, HostDecision};
use crate::settings::{Destination, HostPattern, Settings};
use crate::state::{HostReview, Intent};
use crate::tools::AdmitHost;

/// The hosts that someone wants.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    /// These are all that the session's processes want.
    ByProcesses(&'a [WantedHost]),
    AmongOthers(&'a [WantedHost]),
}

pub(super) struct Reviewed {
    pub policy: HostPolicy,
    /// The next review is due then.
    pub next_expiry: Option<Timestamp>,
}

/// Reads the lists anew, and puts, drops or expires questions to match.
pub(super) async fn review(session: &Arc<Session>, wanted: Wanted<'_>) -> Result<Reviewed> {
    let (Wanted::ByProcesses(hosts) | Wanted::AmongOthers(hosts)) = wanted;
    loop {
        // The state is read first. An answer that it holds is then in the files, too, when they are read.
        let before = session.state().await;
        let settings = usable_settings(session).await;
        let timeout = settings.approval_timeout.map(|timeout| timeout.0);
        let listed = before.host_policy(&settings, session.services.pages.ports());
        let policy = HostPolicy { secretive: holding_secrets(session, hosts), ..listed };
        let review = HostReview {
            policy: policy.clone(),
            made_at: before.seq,
            wanted: hosts.to_vec(),
            knows_the_background: matches!(wanted, Wanted::ByProcesses(_)),
            timeout,
        };
        session.apply(Intent::ReviewHosts(review), None, &Caller::internal(BuiltInAuthor::Snaga)).await?;
        let after = session.state().await;
        if after.hosts.last_answer <= before.seq {
            let next_expiry = timeout.and_then(|timeout| after.hosts.next_expiry(timeout));
            return Ok(Reviewed { policy, next_expiry });
        }
        // Others may wait for the question that has just expired.
        session.services.announce_new_rules();
    }
}

fn holding_secrets(session: &Session, wanted: &[WantedHost]) -> Vec<HostPattern> {
    let mask = session.secrets().mask();
    let hosts = wanted.iter().map(|wanted| wanted.destination.pattern());
    hosts.filter(|host| mask.first_secret_in(host.to_string().as_bytes()).is_some()).collect()
}

/// A file that is half edited must not cut a download short. With no settings at all, nothing is allowed.
async fn usable_settings(session: &Session) -> Arc<Settings> {
    match session.settings().await {
        Ok(settings) => settings,
        Err(_) => session.journal.lock().await.last_settings().unwrap_or_default(),
    }
}

pub(super) async fn await_expiry(expiry: Option<Timestamp>) {
    match expiry {
        Some(expiry) => sleep(expiry.since(Timestamp::now())).await,
        None => std::future::pending().await,
    }
}

/// Returns what `call` asks before it fetches something.
pub fn admit_for(session: &Arc<Session>, call: Seq, stop: &CancellationToken) -> AdmitHost {
    let session = session.clone();
    let stop = stop.clone();
    Arc::new(move |destination| Box::pin(admit(session.clone(), call, destination, stop.clone())))
}

async fn admit(
    session: Arc<Session>,
    call: Seq,
    destination: Destination,
    stop: CancellationToken,
) -> Result<Option<HostPolicy>> {
    let mut changes = session.services.rule_changes.subscribe();
    let wanted = [WantedHost { destination: destination.clone(), call: Some(call) }];
    loop {
        let settings = usable_settings(&session).await;
        let policy = session.state().await.fetch_policy(&settings, session.services.pages.ports());
        match policy.judge(&destination) {
            Ruling::Allow => return Ok(Some(policy)),
            Ruling::Refuse(refusal) => return Err(refusal.into()),
            Ruling::Ask => {}
        }
        let reviewed = review(&session, Wanted::AmongOthers(&wanted)).await?;
        match reviewed.policy.judge(&destination) {
            Ruling::Allow => continue,
            Ruling::Refuse(refusal) => return Err(refusal.into()),
            Ruling::Ask => {}
        }
        tokio::select! {
            _ = changes.changed() => {}
            () = await_expiry(reviewed.next_expiry) => {}
            () = stop.cancelled() => return Ok(None),
        }
    }
}

/// Has a change that `session` has just logged take effect everywhere. When this returns, no session
/// shows a question that the change has settled.
///
/// A `shared` answer also holds for each session that asks the same, and for the lead of a sub-agent.
pub(super) async fn spread(
    session: &Arc<Session>,
    shared: Option<HostDecision>,
    caller: &Caller,
) -> Result<()> {
    session.services.announce_new_rules();
    for other in session.registry()?.loaded().await {
        let is_lead = session.lead.as_ref().is_some_and(|lead| lead.id == other.id);
        // The status takes no lock, so a session that is stuck holds nobody else up.
        if !is_lead && other.status().pending.is_none() {
            continue;
        }
        let state = other.state().await;
        let asks_the_same =
            |shared: &HostDecision| state.hosts.questions_about(&shared.host).next().is_some();
        let outcome = match shared.clone().filter(|shared| is_lead || asks_the_same(shared)) {
            Some(shared) => other.apply(Intent::DecideHost(shared), None, caller).await.map(drop),
            None if state.hosts.questions.is_empty() => Ok(()),
            None => review(&other, Wanted::AmongOthers(&[])).await.map(drop),
        };
        if let Err(error) = outcome {
            tracing::warn!("session {}: a decision about a host did not reach it: {error:#}", other.id);
        }
    }
    Ok(())
}
