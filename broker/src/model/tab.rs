//! Books every try of a request, however it ends. A client cannot be made without a tab, so no request goes
//! unbilled.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use futures_util::future::BoxFuture;
use snaga_shared::{Timestamp, Usage};
use tokio::sync::watch;

use super::cached::CachedRequest;
use super::{Assembler, Completion, Flow, ModelError, OnDelta, Purpose};
use crate::record::{Booking, BookingStage, Charge};
use crate::settings::{Api, Endpoint};

/// This is far past any model's window. A report of more tokens counts as no report, so that it neither forces
/// a compaction nor uses up a limit.
const MOST_TOKENS: u64 = 100_000_000;

pub(super) fn is_believable(&Usage { input, output, cached, cache_written, reasoning, .. }: &Usage) -> bool {
    [input, output, cached, cache_written, reasoning].iter().all(|&count| count <= MOST_TOKENS)
}

/// Where the requests of one session are booked.
#[derive(Clone)]
pub struct Tab(Arc<Shared>);

/// This ends when a booking is in the store, which it gets to whether or not anybody waits.
type Stored = BoxFuture<'static, ()>;

struct Shared {
    book: Box<dyn Fn(Booking) -> Stored + Send + Sync>,
    has_unpriced_reply: AtomicBool,
    last_ping: AtomicU64,
    cached: watch::Sender<Option<Arc<CachedRequest>>>,
}

impl Tab {
    pub fn new(book: impl Fn(Booking) -> Stored + Send + Sync + 'static) -> Self {
        let cached = watch::Sender::new(None);
        Self(Arc::new(Shared {
            book: Box::new(book),
            has_unpriced_reply: AtomicBool::new(false),
            last_ping: AtomicU64::new(0),
            cached,
        }))
    }

    /// Says whether a whole reply has come without a cost since this was last asked.
    pub fn take_unpriced_reply(&self) -> bool {
        self.0.has_unpriced_reply.swap(false, Ordering::Relaxed)
    }

    /// Returns when a ping last renewed the provider's cache, which the log does not say.
    pub fn last_ping(&self) -> Timestamp {
        Timestamp(self.0.last_ping.load(Ordering::Relaxed))
    }

    pub fn note_ping(&self, at: Timestamp) {
        self.0.last_ping.store(at.0, Ordering::Relaxed);
    }

    /// Holds the conversation's last request while the provider has it cached and no other is under way.
    pub fn cached(&self) -> &watch::Sender<Option<Arc<CachedRequest>>> {
        &self.0.cached
    }
}

/// Ids grow with the clock, so no two brokers give out the same one, and nobody has to ask the store.
fn next_id(now: Timestamp) -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_max(now.0 << 10, Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed)
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Unsent,
    Sent,
    Refused,
    Replying,
    Answered,
}

/// One try of a request. It passes the events on to the API's own assembler, and notes the server's count.
pub(super) struct Entry {
    assembler: Box<dyn Assembler>,
    charge: OpenCharge,
}

/// This books the end of a try when it is dropped, and so also when the request is given up.
struct OpenCharge {
    tab: Tab,
    endpoint: Endpoint,
    booking: Booking,
    usage: Usage,
    fate: Fate,
    /// This goes to the tab if the provider turns out to have cached it.
    request: Option<CachedRequest>,
}

impl Entry {
    /// Returns once the try is in the store. One that was sent sooner would be on no bill after a crash.
    pub async fn open(
        tab: &Tab,
        endpoint: &Endpoint,
        purpose: Purpose,
        assembler: Box<dyn Assembler>,
    ) -> Self {
        let began = Timestamp::now();
        let booking = Booking {
            id: next_id(began),
            purpose: purpose.to_string(),
            model: endpoint.model.clone(),
            began,
            stage: BookingStage::Sent,
        };
        let stored = (tab.0.book)(booking.clone());
        let mut charge = OpenCharge {
            tab: tab.clone(),
            endpoint: endpoint.clone(),
            booking,
            usage: Usage::default(),
            fate: Fate::Unsent,
            request: None,
        };
        stored.await;
        charge.fate = Fate::Sent;
        Self { assembler, charge }
    }

    /// The conversation has moved on to this request, so the last one need no longer be kept warm.
    pub fn replace_cached(&mut self, request: Option<CachedRequest>) {
        self.charge.tab.cached().send_replace(None);
        self.charge.request = request;
    }

    pub fn refuse(&mut self) {
        self.charge.fate = Fate::Refused;
    }
}

impl Assembler for Entry {
    fn feed(&mut self, data: &str, on_delta: OnDelta) -> Result<Flow, ModelError> {
        let flow = self.assembler.feed(data, on_delta);
        let charge = &mut self.charge;
        charge.usage = Some(self.assembler.usage()).filter(is_believable).unwrap_or_default();
        match flow {
            Ok(Flow::Grew(1..)) => charge.fate = Fate::Replying,
            // Some servers send their refusal under HTTP 200.
            Err(_) if charge.fate == Fate::Sent && charge.usage.input == 0 => charge.fate = Fate::Refused,
            _ => {}
        }
        flow
    }

    fn is_finished(&self) -> bool {
        self.assembler.is_finished()
    }

    fn usage(&self) -> Usage {
        self.charge.usage
    }

    fn finish(self: Box<Self>) -> Result<Completion, ModelError> {
        let Self { assembler, mut charge } = *self;
        assembler.finish().inspect(|_| charge.fate = Fate::Answered)
    }
}

impl OpenCharge {
    fn close(&self) -> Charge {
        let endpoint = &self.endpoint;
        let began = self.booking.began;
        let usage = Usage { cost: endpoint.cost(&self.usage, began), ..self.usage };
        // In the other APIs a count can come before the end, and may then grow.
        let is_last_count = self.fate == Fate::Answered || endpoint.api == Api::Responses;
        let prices = endpoint.prices(usage.input, began).filter(|prices| prices.cached.is_some());
        Charge {
            usage,
            is_counted: is_last_count && (usage.input > 0 || usage.output > 0),
            ended: Timestamp::now(),
            cache_lifetime: endpoint.cache_lifetime(),
            miss_surcharge: prices.map(|prices| (prices.of_miss() - prices.of_hit()) / 1e6),
        }
    }
}

impl Drop for OpenCharge {
    fn drop(&mut self) {
        let shared = &self.tab.0;
        let charge = self.close();
        if self.fate == Fate::Answered {
            shared.has_unpriced_reply.fetch_or(charge.usage.cost.is_none(), Ordering::Relaxed);
            if let Some(request) = self.request.take().and_then(|request| request.counted(&charge.usage)) {
                shared.cached.send_replace(Some(Arc::new(request)));
            }
        }
        let stage = match self.fate {
            Fate::Unsent | Fate::Refused => BookingStage::Refused,
            Fate::Sent | Fate::Replying | Fate::Answered => BookingStage::Ended(charge),
        };
        drop((shared.book)(Booking { stage, ..self.booking.clone() }));
    }
}
