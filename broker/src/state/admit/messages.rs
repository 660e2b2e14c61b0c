//! Messages, what goes with them, and answers to the agent.

use snaga_shared::FailureCode::{Conflict, Forbidden, Invalid, NotFound};
use snaga_shared::{Approval, ApprovalScope, Author, Failure, Seq, Submit, limits};

use super::{Admitted, Circumstances, Decided, Then, hosts};
use crate::context::{MOST_MEDIA, MOST_MEDIA_BYTES};
use crate::record::{Attachment, Decider, Record, UserMessage, Verdict};
use crate::state::intent::{Intent, NewMessage, Response};
use crate::state::{State, title};
use crate::text::grouped;

const QUEUE_LIMIT: usize = 100;
const SUGGESTION_LIMIT: usize = 20;
const ATTACHMENT_LIMIT: usize = 64;
const REASON_BYTES: usize = 16 << 10;

pub fn check_message(text: &str) -> Result<(), Failure> {
    if text.trim().is_empty() {
        return Err(Invalid.because("the message is empty"));
    }
    if text.len() > limits::MESSAGE {
        let size = grouped(text.len());
        let limit = grouped(limits::MESSAGE);
        return Err(Invalid.because(format!("the message has {size} bytes, and the limit is {limit}")));
    }
    Ok(())
}

pub(super) fn say(state: &State, message: NewMessage, now: &Circumstances) -> Decided {
    check_message(&message.text)?;
    if message.approval == Some(Submit::TYPED_AHEAD) {
        return prompt(state, message, now);
    }
    if let Some(denied) = denied_by(&message, state, now) {
        return deny_in_words(state, denied, message, now);
    }
    // An answer is text alone, so a message with attachments waits for the next step.
    if !message.attachments.is_empty() {
        return prompt(state, message, now);
    }
    let own = state.pending_approvals().next().filter(|_| now.is_running);
    match own.or(now.relayed.first().map(|relayed| &relayed.shown)) {
        Some(pending) if pending.question => {
            let answer = pending.option_named(&message.text).map_or(&message.text, |at| &pending.options[at]);
            let response = Response { allow: true, reason: Some(answer.clone()), ..Response::default() };
            let mut admitted = give_verdict(state, pending.id, response, now)?;
            if let Some(agent) = &pending.agent {
                let text = format!("{} answered {agent}: {answer}", now.by);
                admitted.records.push(Record::Notice { text });
            }
            Ok(admitted)
        }
        _ => prompt(state, message, now),
    }
}

/// Returns the approval that a message is a "no" to. It holds the agent up, and either the writer had it before
/// them, or the message says no itself. Any other message waits, since a script may go on to approve.
fn denied_by<'a>(message: &NewMessage, state: &'a State, now: &'a Circumstances) -> Option<&'a Approval> {
    let holds_up = |own: &&Approval| state.hosts.question(own.id).is_none_or(|asked| asked.call.is_some());
    let relayed = now.relayed.iter().map(|relayed| &relayed.shown);
    let mut pending = state.pending_approvals().filter(holds_up).chain(relayed);
    let meant = match message.approval {
        Some(id) => pending.find(|approval| approval.id == id),
        None => pending.next().filter(|_| !message.unattended && says_no(&message.text)),
    };
    meant.filter(|approval| !approval.question)
}

/// "No, use pytest" says no, and "No new files" does not.
fn says_no(text: &str) -> bool {
    let Some((word, rest)) = text.trim().split_at_checked(2) else { return false };
    word.eq_ignore_ascii_case("no") && (rest.is_empty() || rest.starts_with([',', '.', ':', ';', '!']))
}

fn deny_in_words(state: &State, denied: &Approval, message: NewMessage, now: &Circumstances) -> Decided {
    let response = Response { reason: Some(message.text.clone()), ..Response::default() };
    let mut denial = answer(state, denied.id, response, now)?;
    if let Some(agent) = &denied.agent {
        let text = format!("{} denied a call of {agent}: {}", now.by, message.text);
        denial.records.push(Record::Notice { text });
    }
    let fits_in_a_reason =
        message.attachments.is_empty() && now.staged.is_empty() && message.text.len() <= REASON_BYTES;
    if fits_in_a_reason && (now.is_running || denied.agent.is_some()) {
        return Ok(denial);
    }
    // The agent gets the whole message too, and a turn that nothing runs goes on with it.
    let sent = prompt(state, message, now)?;
    match denial.then {
        Then::Nothing => Ok(sent.after(denial.records)),
        then if now.is_running => Ok(sent.after(denial.records).and(then)),
        _ => Ok(sent),
    }
}

pub(super) fn prompt(state: &State, message: NewMessage, now: &Circumstances) -> Decided {
    let NewMessage { text, attachments, unattended, mode_left, settings, .. } = message;
    check_message(&text)?;
    let author = now.by.clone();
    let message =
        UserMessage { text, author, unattended, attachments, mode_left, settings, ..UserMessage::default() };
    arrive(state, message, now)
}

/// Starts a turn with the message, or queues it for the open one.
fn arrive(state: &State, mut message: UserMessage, now: &Circumstances) -> Decided {
    if state.inbox.queued.len() >= QUEUE_LIMIT {
        return Err(Conflict.because(format!("{QUEUE_LIMIT} messages are queued already")));
    }
    if state.killed && now.is_guest {
        return Err(Conflict.because("the owner has stopped this session"));
    }
    message.attachments = with_staged(message.attachments, now)?;
    // To steer a turn or to amend a plan is to go on with the same work.
    let is_between_tasks = !state.title.is_empty() && state.turn.is_none() && !state.has_open_plan();
    message.retitles = is_between_tasks && title::names_a_task(&message.text);
    let records = match &state.turn {
        None => vec![Record::User(message)],
        Some(_) if now.is_running => vec![Record::Queued(message)],
        Some(_) => {
            vec![Record::Queued(message), Record::Resumed { by: Some(now.by.clone()), only_waits: false }]
        }
    };
    Ok(Admitted::log(records).and(Then::RunTurn))
}

/// Gives the agent a message that no person has just written. It resumes no turn that is paused.
pub(super) fn tell_agent(state: &State, text: String) -> Admitted {
    let unattended = state.turn.as_ref().map_or(state.is_scripted(), |turn| turn.unattended);
    let message = UserMessage { unattended, ..UserMessage::automatic(text) };
    match state.turn {
        Some(_) => Admitted::log([Record::Queued(message)]),
        None => Admitted::log([Record::User(message)]).and(Then::RunTurn),
    }
}

pub(super) fn withdraw(state: &State, by: Author) -> Decided {
    match state.inbox.queued.iter().rfind(|queued| queued.author.user == by.user) {
        Some(queued) => Ok(Admitted::log([Record::Withdrawn { queued: queued.seq, by }])),
        None => Err(Conflict.because("no message of yours is queued")),
    }
}

pub(super) fn stage(attachments: Vec<Attachment>, now: &Circumstances) -> Decided {
    with_staged(attachments.clone(), now)?;
    Ok(Admitted::log([Record::Staged { attachments, by: now.by.clone() }]))
}

/// Returns what is staged and then `own`, if all of it fits in one message.
fn with_staged(own: Vec<Attachment>, now: &Circumstances) -> Result<Vec<Attachment>, Failure> {
    let all: Vec<_> = now.staged.iter().cloned().chain(own).collect();
    let media: Vec<_> = all.iter().filter_map(Attachment::media).collect();
    let media_bytes: u64 = media.iter().map(|media| media.bytes).sum();
    let text_bytes: usize = all.iter().filter_map(Attachment::text).map(str::len).sum();
    let fits = all.len() <= ATTACHMENT_LIMIT
        && media.len() <= MOST_MEDIA
        && media_bytes <= MOST_MEDIA_BYTES
        && text_bytes <= limits::MESSAGE / 2;
    if !fits {
        return Err(Invalid.because(format!(
            "one message takes at most {ATTACHMENT_LIMIT} attachments: {} MiB of text, and {MOST_MEDIA} images \
             or {} MiB of them (images.tier makes them smaller; /drop drops those that wait)",
            (limits::MESSAGE / 2) >> 20,
            MOST_MEDIA_BYTES >> 20
        )));
    }
    Ok(all)
}

pub(super) fn suggest(state: &State, text: String, author: Author) -> Decided {
    check_message(&text)?;
    if state.inbox.suggestions.len() >= SUGGESTION_LIMIT {
        return Err(Conflict.because(format!("{SUGGESTION_LIMIT} suggestions are waiting already")));
    }
    Ok(Admitted::log([Record::Suggested(UserMessage { text, author, ..UserMessage::default() })]))
}

/// Accepts a suggestion if its message is given, and else rejects it.
pub(super) fn decide(
    state: &State,
    suggestion: Seq,
    accepted: Option<UserMessage>,
    now: &Circumstances,
) -> Decided {
    if state.inbox.suggestions.iter().all(|waiting| waiting.seq != suggestion) {
        return Err(NotFound.because("no such suggestion is waiting"));
    }
    let decided = Record::Decided { suggestion, accepted: accepted.is_some(), by: now.by.clone() };
    match accepted {
        Some(message) => Ok(arrive(state, message, now)?.after([decided])),
        None => Ok(Admitted::log([decided])),
    }
}

pub(super) fn answer(state: &State, approval: Seq, mut response: Response, now: &Circumstances) -> Decided {
    if let Some(reason) = &mut response.reason {
        reason.truncate(reason.floor_char_boundary(REASON_BYTES));
    }
    give_verdict(state, approval, response, now)
}

/// The first answer wins, since an approval is no longer pending after it.
fn give_verdict(state: &State, approval: Seq, response: Response, now: &Circumstances) -> Decided {
    if let Some(pending) = state.pending_approvals().find(|pending| pending.id == approval) {
        let offers_yes = pending.options.iter().any(|option| option.to_lowercase().starts_with("yes"));
        if response.allow && response.reason.is_none() && !pending.options.is_empty() && !offers_yes {
            return Err(Invalid.because("this question has choices, so send one of them as a message"));
        }
        let scope = chosen_scope(pending, &response, now)?;
        let Response { allow, reason, .. } = response;
        let verdict = Verdict { allow, scope, reason, by: Decider::Person(now.by.clone()) };
        if let Some(question) = state.hosts.question(approval) {
            return Ok(hosts::answer(state, question, verdict, now));
        }
        let then = if scope == ApprovalScope::Project {
            Then::SaveRules(pending.rules.clone())
        } else {
            Then::Nothing
        };
        return Ok(Admitted::log([Record::ApprovalAnswered { call: approval, verdict }]).and(then));
    }
    let Some(relayed) = now.relayed.iter().find(|relayed| relayed.shown.id == approval) else {
        return Err(NotFound.because(format!("no approval with the id {approval} is pending")));
    };
    let intent = Box::new(Intent::Answer(relayed.call, response));
    Ok(Admitted::only(Then::PassOn { agent: relayed.agent, intent }))
}

fn chosen_scope(
    approval: &Approval,
    response: &Response,
    now: &Circumstances,
) -> Result<ApprovalScope, Failure> {
    let scope = match response.scope {
        None if response.allow && response.always => approval.scope_of_always(),
        None | Some(ApprovalScope::Once) => ApprovalScope::Once,
        Some(_) if !response.allow => return Err(Invalid.because("a denial holds only for this once")),
        Some(scope) if approval.choice(scope).is_some() => scope,
        Some(scope) => {
            return Err(Invalid.because(format!("this approval offers no choice with the scope `{scope}`")));
        }
    };
    // A guest was given one session, and not the owner's others.
    if now.is_guest && scope > ApprovalScope::Session {
        return Err(Forbidden.because("only the owner can allow something beyond this session"));
    }
    Ok(scope)
}
