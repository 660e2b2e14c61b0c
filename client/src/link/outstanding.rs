//! The requests and subscriptions that the broker still owes something for.

use std::collections::BTreeMap;

use anyhow::Result;
use snaga_shared::{Call, Failure, FailureCode, Reply, Request, RequestId, Screen, Start, Subscribe, Update};

use super::upload::Upload;

/// What a link hands to its client.
pub enum Incoming {
    /// The reply to the request with this id. A subscription is answered again after each reconnection.
    Reply(RequestId, Result<Reply, Failure>),
    /// An update of the subscription with this id.
    Update(RequestId, Update),
    /// How far a slow request has come.
    Progress(String),
    /// The connection is gone, and with it any text that was streaming. The link is reconnecting.
    Lost,
}

impl Incoming {
    pub fn id(&self) -> Option<RequestId> {
        match self {
            Self::Reply(id, _) | Self::Update(id, _) => Some(*id),
            Self::Progress(_) | Self::Lost => None,
        }
    }
}

/// Where a subscription goes on after a lost connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resume {
    /// It goes on after the last event that it had, so none is missed or repeated.
    AtCursor,
    /// It starts over. The broker counts what follows a cursor as read, and a tail as unread.
    FromStart,
}

/// What a link does about one message of the broker's.
pub enum Step {
    Ignore,
    Deliver(Incoming),
    /// The link sends the next request of an upload.
    Upload {
        call: Call,
        progress: String,
    },
}

struct Subscription {
    /// The request that would take it up on a new connection.
    subscribe: Subscribe,
    resume: Resume,
}

#[derive(Default)]
pub struct Outstanding {
    last_id: RequestId,
    requests: BTreeMap<RequestId, Request>,
    /// Each upload goes by the id of its `send`, and so do its pieces.
    uploads: BTreeMap<RequestId, Upload>,
    subscriptions: BTreeMap<RequestId, Subscription>,
    /// Each watch on all sessions, with its `latest`. On a new connection it starts over.
    watches: BTreeMap<RequestId, Option<u32>>,
    /// The request that last said that nobody looks, unless one has said otherwise since.
    unfocused: Option<RequestId>,
}

impl Outstanding {
    pub fn next_id(&mut self) -> RequestId {
        self.last_id.0 += 1;
        self.last_id
    }

    pub fn add_request(&mut self, id: RequestId, request: Request) {
        match request {
            Request::Watch { latest } => {
                self.watches.insert(id, latest);
                return;
            }
            Request::Focus { focused } => self.unfocused = (!focused).then_some(id),
            _ => {}
        }
        self.requests.insert(id, request);
    }

    pub fn is_focused(&self) -> bool {
        self.unfocused.is_none()
    }

    pub fn add_subscription(&mut self, id: RequestId, subscribe: Subscribe, resume: Resume) {
        self.subscriptions.insert(id, Subscription { subscribe, resume });
    }

    pub fn remove_subscription(&mut self, id: RequestId) {
        self.subscriptions.remove(&id);
        self.watches.remove(&id);
    }

    /// Returns what a new connection must be asked, in the order that it was first asked.
    pub fn calls_to_resend(&mut self) -> Vec<Call> {
        // Keys that are lost can be typed again; keys that arrive twice cannot be taken back.
        self.requests.retain(|_, request| !matches!(request, Request::Type(_)));
        let mut requests = self.requests.clone();
        for (id, subscription) in &self.subscriptions {
            requests.insert(*id, Request::Subscribe(subscription.subscribe.clone()));
        }
        requests.extend(self.watches.iter().map(|(id, &latest)| (*id, Request::Watch { latest })));
        requests.extend(self.unfocused.map(|id| (id, Request::Focus { focused: false })));
        requests.into_iter().map(|(id, request)| Call { id, request }).collect()
    }

    pub fn on_reply(&mut self, id: RequestId, reply: Result<Reply, Failure>) -> Step {
        if self.subscriptions.contains_key(&id) || self.watches.contains_key(&id) {
            if reply.is_err() {
                self.remove_subscription(id);
            }
            return Step::Deliver(Incoming::Reply(id, reply));
        }
        let Some(request) = self.requests.remove(&id) else { return Step::Ignore };
        let upload = self.uploads.remove(&id);
        let next = match request {
            Request::Send(submit) if let Ok(Reply::Fetch { path, limit }) = &reply => {
                Upload::begin(submit, path.clone(), *limit).and_then(|upload| self.upload_more(id, upload))
            }
            Request::Upload { .. } if let (Some(upload), Ok(_)) = (upload, &reply) => {
                self.upload_more(id, upload)
            }
            _ => return Step::Deliver(Incoming::Reply(id, reply)),
        };
        next.unwrap_or_else(|error| {
            let failure = FailureCode::Invalid.because(format!("{error:#}"));
            Step::Deliver(Incoming::Reply(id, Err(failure)))
        })
    }

    fn upload_more(&mut self, id: RequestId, mut upload: Upload) -> Result<Step> {
        let progress = upload.to_string();
        let request = upload.next_request()?;
        self.requests.insert(id, request.clone());
        self.uploads.insert(id, upload);
        Ok(Step::Upload { call: Call { id, request }, progress })
    }

    pub fn on_update(&mut self, id: RequestId, update: Update) -> Step {
        if self.watches.contains_key(&id) {
            if matches!(update, Update::Ended { .. }) {
                self.watches.remove(&id);
            }
            return Step::Deliver(Incoming::Update(id, update));
        }
        let Some(Subscription { subscribe, resume }) = self.subscriptions.get_mut(&id) else {
            return Step::Ignore;
        };
        // Clients that attach from now on must not be detached by a reconnection.
        subscribe.detach_others = false;
        let cursor = match &update {
            Update::Events { events } => events.last().map(|last| last.seq),
            Update::Status { session } => Some(session.seq),
            Update::Delta(_)
            | Update::Screen(_)
            | Update::Sessions(_)
            | Update::Ended { .. }
            | Update::Unknown => None,
        };
        if let Some(cursor) = cursor
            && *resume == Resume::AtCursor
        {
            subscribe.from = Start::After(cursor);
        }
        if matches!(update, Update::Ended { .. } | Update::Screen(Screen { ending: Some(_), .. })) {
            self.subscriptions.remove(&id);
        }
        Step::Deliver(Incoming::Update(id, update))
    }
}

#[cfg(test)]
mod tests {
    use snaga_shared::{EndReason, Keys, Seq, SessionId, SessionInfo};

    use super::*;

    fn status(seq: u64) -> Update {
        Update::Status { session: Box::new(SessionInfo { seq: Seq(seq), ..SessionInfo::default() }) }
    }

    fn delivered(step: Step) -> Option<u64> {
        match step {
            Step::Deliver(incoming) => incoming.id().map(|id| id.0),
            Step::Ignore | Step::Upload { .. } => None,
        }
    }

    fn subscribed(resumes: &[Resume]) -> Outstanding {
        let mut outstanding = Outstanding::default();
        for resume in resumes {
            let id = outstanding.next_id();
            outstanding.add_subscription(id, Subscribe::events(SessionId(id.0), Start::Tail(5)), *resume);
        }
        outstanding
    }

    #[test]
    fn a_reply_is_delivered_once_and_only_for_a_request_that_was_made() {
        let mut outstanding = Outstanding::default();
        outstanding.add_request(RequestId(1), Request::Broker {});
        outstanding.add_request(RequestId(2), Request::Broker {});
        for (id, expected) in [(2, Some(2)), (2, None), (9, None), (1, Some(1))] {
            assert_eq!(delivered(outstanding.on_reply(RequestId(id), Ok(Reply::Done))), expected);
        }
        assert!(outstanding.calls_to_resend().is_empty());
    }

    #[test]
    fn nothing_is_delivered_for_a_subscription_that_is_over() {
        let mut outstanding = subscribed(&[Resume::AtCursor; 5]);
        let last_screen = Screen { ending: Some("exit 0".into()), ..Screen::default() };
        outstanding.remove_subscription(RequestId(1));
        outstanding.on_update(RequestId(2), Update::Ended { reason: EndReason::Killed });
        outstanding.on_update(RequestId(3), Update::Screen(last_screen));
        outstanding.on_reply(RequestId(4), Err(FailureCode::NotFound.because("gone")));
        for (id, expected) in [(1, None), (2, None), (3, None), (4, None), (5, Some(5))] {
            assert_eq!(delivered(outstanding.on_reply(RequestId(id), Ok(Reply::Done))), expected);
            assert_eq!(delivered(outstanding.on_update(RequestId(id), status(1))), expected);
        }
    }

    #[test]
    fn a_new_connection_gets_each_subscription_at_its_own_cursor_and_no_keys() {
        let mut outstanding = subscribed(&[Resume::AtCursor, Resume::AtCursor, Resume::FromStart]);
        outstanding.add_request(RequestId(4), Request::Type(Keys::default()));
        outstanding.add_request(RequestId(5), Request::Broker {});
        for (id, seq) in [(1, 10), (2, 20), (3, 30), (1, 11)] {
            outstanding.on_update(RequestId(id), status(seq));
        }
        let describe = |Call { id, request }| match request {
            Request::Subscribe(subscribe) => format!("{id} {:?}", subscribe.from),
            other => format!("{id} {other:?}"),
        };
        let resent: Vec<_> = outstanding.calls_to_resend().into_iter().map(describe).collect();
        assert_eq!(resent, ["1 After(Seq(11))", "2 After(Seq(20))", "3 Tail(5)", "5 Broker"]);
    }
}
