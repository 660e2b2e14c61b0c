//! The other accounts that a session is shared with, and its links.

use serde::{Deserialize, Serialize};
use snaga_shared::{Grant, Role, Seq, SessionId, Timestamp};

use crate::record::{Digest, Guest, Link, LinkRecord};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Guests {
    accounts: Vec<Account>,
    links: Vec<MadeLink>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Account {
    uid: u32,
    user: String,
    role: Role,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MadeLink {
    pub made: Seq,
    pub link: Link,
}

impl Guests {
    pub(super) fn set_role(&mut self, uid: u32, user: &str, role: Option<Role>) {
        self.accounts.retain(|account| account.uid != uid);
        self.accounts.extend(role.map(|role| Account { uid, user: user.to_owned(), role }));
    }

    pub(super) fn fold(&mut self, seq: Seq, record: &LinkRecord) {
        let (LinkRecord::Made { link: Link { name, .. }, .. }
        | LinkRecord::Revoked { name, .. }
        | LinkRecord::Expired { name }) = record;
        self.links.retain(|made| made.link.name != *name);
        if let LinkRecord::Made { link, .. } = record {
            self.links.push(MadeLink { made: seq, link: link.clone() });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.accounts.is_empty() && self.links.is_empty()
    }

    /// Returns the role that `guest` has in the session `here`, whose guests these are.
    pub fn role_of(&self, guest: Guest, here: SessionId, now: Timestamp) -> Option<Role> {
        match guest {
            Guest::Account(uid) => self.role_of_account(uid),
            Guest::Link { session, made } => {
                let link = &self.links.iter().find(|it| it.made == made)?.link;
                (session == here && now < link.expires).then_some(link.role)
            }
        }
    }

    pub(super) fn role_of_account(&self, uid: u32) -> Option<Role> {
        self.accounts.iter().find(|account| account.uid == uid).map(|account| account.role)
    }

    /// Finds a guest by the name that it was shared under, even if its account has since been deleted.
    pub fn uid_of(&self, user: &str) -> Option<u32> {
        self.accounts.iter().find(|account| account.user == user).map(|account| account.uid)
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().map(|made| &made.link)
    }

    pub fn has_link(&self, name: &str) -> bool {
        self.links().any(|link| link.name == name)
    }

    pub fn link_with(&self, token: &Digest) -> Option<&MadeLink> {
        self.links.iter().find(|made| made.link.token == *token)
    }

    pub fn grants(&self) -> Vec<Grant> {
        let of_account = |it: &Account| Grant { user: it.user.clone(), role: it.role, expires: None };
        let of_link = |it: &Link| Grant { user: it.name.clone(), role: it.role, expires: Some(it.expires) };
        self.accounts.iter().map(of_account).chain(self.links().map(of_link)).collect()
    }
}
