//! Other accounts in a session.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::FailureCode::{Conflict, Invalid, NotFound};
use snaga_shared::{Author, EndReason, Role, Seq, Submit};

use super::inbox::check_message;
use super::journal::Commit;
use super::{Caller, Session};
use crate::record::{Record, UserMessage};
use crate::text;

const SUGGESTION_LIMIT: usize = 20;

/// An account's uid and name, from either.
fn account(user: &str) -> Result<(u32, String)> {
    let uid = uzers::get_user_by_name(user).map(|found| found.uid()).or_else(|| user.parse().ok());
    let uid = uid
        .ok_or_else(|| Invalid.because(format!("there is no account named `{}`", text::preview(user, 80))))?;
    Ok((uid, account_name(uid)))
}

pub fn account_name(uid: u32) -> String {
    uzers::get_user_by_uid(uid)
        .map_or_else(|| uid.to_string(), |user| user.name().to_string_lossy().into_owned())
}

impl Session {
    /// Gives `user` a role, or with `None` takes it away. Either holds from the moment that this returns.
    pub async fn share(&self, user: &str, role: Option<Role>, caller: &Caller) -> Result<()> {
        let mut locked = self.lock().await;
        // An account that has been deleted can still be named as it was.
        let known = locked
            .state
            .guests
            .iter()
            .find(|guest| guest.user == user)
            .map(|guest| (guest.uid, guest.user.clone()));
        let (uid, user) = known.map_or_else(|| account(user), Ok)?;
        let obstacle = match role {
            _ if uid == rustix::process::geteuid().as_raw() => Some(format!("{user} owns this session")),
            Some(Role::Unknown) => Some("the role must be watch, suggest or drive".to_owned()),
            None if locked.state.role_of(uid).is_none() => {
                Some(format!("this session is not shared with {user}"))
            }
            _ => None,
        };
        obstacle.map_or(Ok(()), |obstacle| Err(Invalid.because(obstacle)))?;
        locked.commit(Record::Shared { uid, user, role, by: caller.author.clone() }).await?;
        match role {
            Some(role) => self.feed.set_role(uid, role),
            None => self.feed.end(EndReason::Unshared, |follower| follower.guest == Some(uid)),
        }
        Ok(())
    }

    pub async fn role_of(&self, uid: u32) -> Option<Role> {
        self.lock().await.state.role_of(uid)
    }

    pub async fn note_visit(&self, who: &Author, joined: bool) -> Result<()> {
        self.commit(Record::Visit { who: who.clone(), joined }).await.map(drop)
    }

    /// Stores a message that reaches the agent only if a driver accepts it.
    pub async fn suggest(&self, Submit { text, key, .. }: Submit, caller: &Caller) -> Result<Seq> {
        check_message(&text)?;
        let mut locked = self.lock().await;
        if let Some(seq) = self.written_by(&key).await? {
            return Ok(seq);
        }
        let too_many = || Conflict.because(format!("{SUGGESTION_LIMIT} suggestions are waiting already"));
        anyhow::ensure!(locked.state.suggestions.len() < SUGGESTION_LIMIT, too_many());
        let message = UserMessage { text, author: caller.author.clone(), ..UserMessage::default() };
        locked.commit(Commit { key, ..Record::Suggested(message).into() }).await
    }

    /// Without an id, there must be only one, so that nobody accepts what they have not seen.
    pub async fn decide(
        self: &Arc<Self>,
        id: Option<Seq>,
        accepted: bool,
        key: Option<String>,
        caller: &Caller,
    ) -> Result<()> {
        self.prepare_for(caller).await?;
        let mut locked = self.lock().await;
        let waiting: Vec<_> = locked
            .state
            .suggestions
            .iter()
            .map(|it| it.seq)
            .filter(|&seq| id.is_none_or(|id| id == seq))
            .collect();
        let suggestion = match waiting[..] {
            [only] => only,
            [] => return Err(NotFound.because("no such suggestion is waiting").into()),
            _ => {
                return Err(Invalid
                    .because("several suggestions are waiting; give the number of one")
                    .into());
            }
        };
        let decided = Record::Decided { suggestion, accepted, by: caller.author.clone() };
        let mut commit = Commit { key, ..decided.into() };
        match self.store().entry(self.id, suggestion).await?.map(|entry| entry.record) {
            Some(Record::Suggested(message)) if accepted => {
                commit.records.extend(locked.arrival(message, caller).await?);
                self.commit_and_run(&mut locked, commit).await.map(drop)
            }
            _ => locked.commit(commit).await.map(drop),
        }
    }
}
