//! The subscriptions to sessions that are not on screen, which keep the bar and the overview current.

use std::collections::hash_map::{Entry, HashMap};

use anyhow::Result;
use snaga_shared::{RequestId, SessionId, Start, Subscribe};

use crate::link::{Link, Resume};

#[derive(Default)]
pub struct Background {
    /// A subscription that has ended stays here as `None`, so that a failure cannot become a loop.
    statuses: HashMap<SessionId, Option<RequestId>>,
    /// The overview's preview starts this subscription, and may be gone before it can end it.
    preview: Option<RequestId>,
}

impl Background {
    /// Follows the status of these sessions from now on, and of no others.
    pub fn follow(&mut self, link: &mut Link, wanted: &[SessionId]) -> Result<()> {
        let unwanted = self.statuses.extract_if(|session, _| !wanted.contains(session));
        for subscription in unwanted.filter_map(|(_, subscription)| subscription) {
            link.unsubscribe(subscription)?;
        }
        for &session in wanted {
            if let Entry::Vacant(entry) = self.statuses.entry(session) {
                let subscribe = Subscribe::events(session, Start::Tail(0));
                entry.insert(Some(link.subscribe(subscribe, Resume::FromStart)?));
            }
        }
        Ok(())
    }

    /// Notes the preview's subscription, and ends the one before it.
    pub fn set_preview(&mut self, link: &mut Link, subscription: Option<RequestId>) -> Result<()> {
        if let Some(earlier) = self.preview
            && subscription != Some(earlier)
        {
            link.unsubscribe(earlier)?;
        }
        self.preview = subscription;
        Ok(())
    }

    pub fn mark_ended(&mut self, subscription: RequestId) {
        for held in self.statuses.values_mut() {
            held.take_if(|held| *held == subscription);
        }
    }

    /// Lets [`Self::follow`] subscribe again where a subscription has ended.
    pub fn forget_ended(&mut self) {
        self.statuses.retain(|_, subscription| subscription.is_some());
    }
}
