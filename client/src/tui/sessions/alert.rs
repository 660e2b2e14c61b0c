//! What a person is told of sessions that they are not looking at: a notice, and the window's title.

use snaga_shared::{Attention, SessionId, SessionInfo, SessionState};

use super::urgency::Urgency;
use crate::text;

const NOTICE_COLUMNS: usize = 160;
const TITLE_COLUMNS: usize = 100;

/// A session has come to need a person, or has finished.
pub struct Alert {
    pub session: SessionId,
    pub text: String,
    /// Its settings ask for the bell.
    pub rings: bool,
}

impl Alert {
    /// `earlier` is missing for a session that has just appeared.
    pub(super) fn between(earlier: Option<&SessionInfo>, now: &SessionInfo) -> Option<Self> {
        // A lead shows what its sub-agents wait for.
        if now.in_view || now.lead.is_some() {
            return None;
        }
        let what = match now.attention {
            Some(_) if earlier.is_some_and(|earlier| need_of(earlier) == need_of(now)) => return None,
            Some(Attention::Failed) => format!("has failed: {}", now.problem.as_deref().unwrap_or_default()),
            Some(attention) => format!("needs you: {}", text::pending(now).unwrap_or(attention.to_string())),
            None if earlier.is_some_and(|earlier| has_finished(earlier, now)) => {
                format!("is done: {}", now.title)
            }
            None => return None,
        };
        let text = text::fit(format!("{} {what}", now.name).trim_end_matches([':', ' ']), NOTICE_COLUMNS);
        Some(Self { session: now.id, text, rings: now.bell })
    }
}

/// Returns what tells one need from the next.
fn need_of(session: &SessionInfo) -> impl PartialEq {
    (session.attention, session.pending.as_ref().map(|pending| pending.id))
}

fn has_finished(earlier: &SessionInfo, now: &SessionInfo) -> bool {
    now.turns_done > earlier.turns_done && now.state == SessionState::Idle && !now.oneshot
}

/// Who else needs a person comes first, since a tab shows only the start.
pub fn window_title(sessions: &[SessionInfo], shown: Option<&SessionInfo>) -> String {
    let is_other =
        |session: &&SessionInfo| session.lead.is_none() && shown.is_none_or(|it| it.id != session.id);
    let in_need =
        sessions.iter().filter(is_other).filter(|session| Urgency::of(session) == Urgency::NeedsYou);
    let names: Vec<_> = in_need.map(|session| &*session.name).collect();
    let mut parts = Vec::new();
    if !names.is_empty() {
        parts.push(format!(
            "? {} {} you",
            text::some_names(&names),
            if names.len() == 1 { "needs" } else { "need" }
        ));
    }
    if let Some(session) = shown {
        let mark = Urgency::of(session).mark().map(|mark| format!("{mark} ")).unwrap_or_default();
        parts.push(match session.attention {
            Some(attention) => format!("{mark}{}: {attention}", session.name),
            None if session.title.is_empty() => format!("{mark}{}", session.name),
            None => format!("{mark}{}: {}", session.name, session.title),
        });
    }
    parts.push("snaga".into());
    text::fit(&parts.join(" · "), TITLE_COLUMNS)
}

#[cfg(test)]
mod tests {
    use snaga_shared::{Approval, Seq};

    use super::*;

    fn idle() -> SessionInfo {
        SessionInfo { name: "api".into(), title: "Fix it".into(), ..SessionInfo::default() }
    }

    fn finished() -> SessionInfo {
        SessionInfo { turns_done: 1, ..idle() }
    }

    fn working() -> SessionInfo {
        SessionInfo { state: SessionState::Working, ..idle() }
    }

    fn asking(call: u64) -> SessionInfo {
        let pending =
            Approval { id: Seq(call), tool: "shell".into(), subject: "make".into(), ..Approval::default() };
        SessionInfo {
            state: SessionState::Waiting,
            attention: Some(Attention::Approval),
            pending: Some(pending),
            ..idle()
        }
    }

    #[test]
    fn each_need_and_each_end_is_told_once() {
        let asks = Some("api needs you: approve shell: make");
        let done = Some("api is done: Fix it");
        let planned = SessionInfo { attention: Some(Attention::Plan), ..idle() };
        for (earlier, now, expected) in [
            (Some(working()), asking(1), asks),
            (None, asking(1), asks),
            (Some(asking(1)), asking(2), asks),
            (Some(asking(1)), asking(1), None),
            (Some(working()), SessionInfo { in_view: true, ..asking(1) }, None),
            (Some(working()), SessionInfo { lead: Some(SessionId(1)), ..asking(1) }, None),
            (Some(working()), planned, Some("api needs you: a plan waits")),
            (Some(working()), finished(), done),
            (Some(idle()), finished(), done),
            // Somebody has interrupted it.
            (Some(working()), idle(), None),
            (Some(working()), SessionInfo { oneshot: true, ..finished() }, None),
            (Some(working()), SessionInfo { state: SessionState::Stopped, ..idle() }, None),
            (Some(idle()), working(), None),
            (None, idle(), None),
        ] {
            assert_eq!(
                Alert::between(earlier.as_ref(), &now).map(|it| it.text).as_deref(),
                expected,
                "{now:?}"
            );
        }
    }
}
