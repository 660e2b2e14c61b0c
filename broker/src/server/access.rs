//! What each request needs, and how it may be ordered among the others of its connection.

use snaga_shared::{Answer, Keys, Remember, Request, SessionId, Submit, Subscribe};

use crate::commands;
use crate::session::Access;

pub struct Needs {
    pub access: Access,
    /// The session whose grants decide for a guest.
    pub session: Option<SessionId>,
}

/// The match has no wildcard, so that a new request cannot be added without a decision.
pub fn needs(request: &Request) -> Needs {
    let needs = |access, session| Needs { access, session };
    match request {
        Request::Identify(_) | Request::List(_) | Request::Find(_) | Request::Unsubscribe { .. } => {
            needs(Access::Watch, None)
        }
        Request::Watch { .. } | Request::Focus { .. } => needs(Access::Watch, None),
        Request::Complete { session, .. } => needs(Access::Watch, *session),
        Request::Subscribe(Subscribe { session, detach_others: false, .. })
        | Request::History { session, .. }
        | Request::ReadResult { session, .. }
        | Request::Context { session } => needs(Access::Watch, Some(*session)),
        // A slash command is checked again, by its own entry.
        Request::Send(Submit { session, .. }) => needs(Access::Suggest, Some(*session)),
        Request::Answer(Answer { session, .. })
        | Request::Type(Keys { session, .. })
        | Request::Changes { session, .. }
        | Request::Interrupt { session, .. } => needs(Access::Drive, Some(*session)),
        Request::Backup { .. }
        | Request::Broker {}
        | Request::Configure { .. }
        | Request::Create(_)
        | Request::Diff { .. }
        | Request::Discard { .. }
        | Request::Doctor { .. }
        | Request::Fork(_)
        | Request::Import { .. }
        | Request::Kill { .. }
        | Request::Land(_)
        | Request::LogLevel { .. }
        | Request::Login(_)
        | Request::Usage(_)
        | Request::Memory { .. }
        | Request::Past { .. }
        | Request::Remove { .. }
        | Request::Rename { .. }
        | Request::Resume { .. }
        | Request::RevertFile { .. }
        | Request::Search { .. }
        | Request::Serve { .. }
        | Request::SessionFiles { .. }
        | Request::Share { .. }
        | Request::Subscribe(_)
        | Request::Trust { .. }
        | Request::Upgrade { .. }
        | Request::Validate { .. }
        | Request::Weigh { .. }
        | Request::Upload { .. } => needs(Access::Own, None),
    }
}

/// What a request's place among the others matters for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precedence {
    /// It changes nothing that a later request could depend on.
    Query,
    /// It is a message or a slash command. Either comes to the same just before an interrupt or just after it.
    Send,
    /// It begins in its turn, and nothing waits for its end.
    Aside,
    /// A person waits for it to take effect.
    Urgent,
    Interrupt(SessionId),
    /// Nothing that was sent later may come first.
    Ordered,
}

pub fn precedence(request: &Request) -> Precedence {
    match request {
        Request::Backup { .. }
        | Request::Broker {}
        | Request::Changes { .. }
        | Request::Complete { .. }
        | Request::Context { .. }
        | Request::Diff { .. }
        | Request::Doctor { .. }
        | Request::Find(_)
        | Request::Focus { .. }
        | Request::History { .. }
        | Request::List(_)
        | Request::Memory { action: Remember::List { .. }, .. }
        | Request::Past { .. }
        | Request::ReadResult { .. }
        | Request::Search { .. }
        | Request::SessionFiles { .. }
        | Request::Subscribe(Subscribe { attach: false, .. })
        | Request::Unsubscribe { .. }
        | Request::Usage(_)
        | Request::Validate { .. }
        | Request::Watch { .. }
        | Request::Weigh { .. }
        | Request::Upload { .. } => Precedence::Query,
        Request::Send(submit) if commands::is_aside(&submit.text) => Precedence::Aside,
        Request::Send(_) => Precedence::Send,
        Request::Answer(_) | Request::Kill { .. } | Request::Type(_) => Precedence::Urgent,
        Request::Interrupt { session, .. } => Precedence::Interrupt(*session),
        Request::Configure { .. }
        | Request::Create(_)
        | Request::Discard { .. }
        | Request::Fork(_)
        | Request::Identify(_)
        | Request::Import { .. }
        | Request::Land(_)
        | Request::LogLevel { .. }
        | Request::Login(_)
        | Request::Memory { .. }
        | Request::Remove { .. }
        | Request::Rename { .. }
        | Request::Resume { .. }
        | Request::Serve { .. }
        | Request::RevertFile { .. }
        | Request::Share { .. }
        | Request::Subscribe(_)
        | Request::Trust { .. }
        | Request::Upgrade { .. } => Precedence::Ordered,
    }
}
