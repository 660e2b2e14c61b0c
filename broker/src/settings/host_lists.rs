//! The keys `hosts.allow` and `hosts.deny`.

use super::hosts::HostPattern;
use super::lists::{self, Listed};
use super::trust::{NewValue, NotSet};
use crate::rules::{RuleOrigin, Stance};

pub(super) const KEYS: [&str; 2] = ["hosts.allow", "hosts.deny"];

#[derive(Clone, Debug, Default)]
pub struct HostLists(pub Vec<HostEntry>);

#[derive(Clone, Debug)]
pub struct HostEntry {
    /// This is never `Ask`, which is what a host does that has no entry.
    pub stance: Stance,
    pub host: HostPattern,
    pub origin: RuleOrigin,
}

impl Listed for HostPattern {
    const NOUN: &str = "host";
    const EXAMPLE: &str = "packages.example";
    const MOST: usize = 10_000;
}

impl HostLists {
    pub fn with(&self, stance: Stance) -> impl Iterator<Item = &HostPattern> {
        self.0.iter().filter(move |entry| entry.stance == stance).map(|entry| &entry.host)
    }

    pub(super) fn add(&mut self, list: &str, value: NewValue) -> Result<(), NotSet> {
        let stance = list.parse().ok().filter(|stance| *stance != Stance::Ask).ok_or(NotSet::UnknownKey)?;
        let hosts = lists::read(stance, value)?;
        self.0.extend(hosts.into_iter().map(|host| HostEntry { stance, host, origin: RuleOrigin::Session }));
        Ok(())
    }

    /// Each entry is added as the session's. This corrects that for those of a file that has just been read.
    pub(super) fn ascribe_to(&mut self, file: RuleOrigin) {
        for entry in self.0.iter_mut().filter(|entry| entry.origin == RuleOrigin::Session) {
            entry.origin = file;
        }
    }

    /// A sub-agent has all its lead's entries, and of its own only the denials.
    pub(super) fn keep_within(&mut self, lead: &Self) {
        self.0.retain(|own| own.stance == Stance::Deny);
        self.0.extend(lead.0.iter().map(|entry| HostEntry { origin: RuleOrigin::Lead, ..entry.clone() }));
    }
}
