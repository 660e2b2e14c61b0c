//! Letting guests in, by account or by link, and shutting them out.

use snaga_shared::FailureCode::{Conflict, Invalid};
use snaga_shared::{Author, Role, Timestamp};

use super::{Admitted, Decided, Then, check_name};
use crate::record::{Link, LinkRecord, Record};
use crate::state::State;

const MOST_LINKS: usize = 32;

pub(super) fn share(state: &State, uid: u32, user: String, role: Option<Role>, by: Author) -> Decided {
    if role == Some(Role::Unknown) {
        return Err(Invalid.because("the role must be watch, suggest or drive"));
    }
    if role.is_none() && state.guests.role_of_account(uid).is_none() {
        return Err(Invalid.because(format!("this session is not shared with {user}")));
    }
    if role.is_some() && state.guests.has_link(&user) {
        return Err(Conflict.because(format!("a link has the name {user}; revoke that first")));
    }
    Ok(Admitted::log([Record::Shared { uid, user, role, by }]).and(Then::TellGuest { uid, role }))
}

pub(super) fn make_link(state: &State, link: Link, by: Author) -> Decided {
    let name = &link.name;
    check_name(name)?;
    // The log names each author, so nobody may pass for another.
    if name.eq_ignore_ascii_case(&by.user) || state.guests.uid_of(name).is_some() {
        return Err(Conflict.because(format!("{name} is an account in this session; choose another name")));
    }
    if state.guests.links().count() >= MOST_LINKS && !state.guests.has_link(name) {
        return Err(Conflict.because(format!("this session has {MOST_LINKS} links already")));
    }
    Ok(Admitted::log([Record::Link(LinkRecord::Made { link, by })]).and(Then::SetAlarm))
}

pub(super) fn revoke_link(state: &State, name: String, by: Author) -> Decided {
    if !state.guests.has_link(&name) {
        return Err(Invalid.because(format!("this session is not shared with {name}")));
    }
    Ok(Admitted::log([Record::Link(LinkRecord::Revoked { name, by })]))
}

pub(super) fn expire_links(state: &State, now: Timestamp) -> Admitted {
    let expired = state.guests.links().filter(|link| link.expires <= now);
    Admitted::log(expired.map(|link| Record::Link(LinkRecord::Expired { name: link.name.clone() })))
}
