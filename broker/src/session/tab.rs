//! Where a session's requests are booked: in the store, and at once in what it and its lead show.

use snaga_shared::{SessionId, Spending};

use super::feed::Feed;
use crate::model::Tab;
use crate::record::BookingStage;
use crate::store::{Payer, Store};

pub(super) fn open(id: SessionId, feed: &Feed, lead: Option<(SessionId, &Feed)>, store: Store) -> Tab {
    let payer = Payer { session: Some(id), lead: lead.map(|(id, _)| id) };
    let feeds: Vec<_> = [feed].into_iter().chain(lead.map(|(_, feed)| feed)).cloned().collect();
    Tab::new(move |booking| {
        if let BookingStage::Ended(charge) = &booking.stage {
            for feed in &feeds {
                feed.add_spending(Spending::of_request(charge.usage, charge.is_counted));
            }
        }
        store.book(payer, booking)
    })
}
