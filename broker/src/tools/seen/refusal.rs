//! Refuses a write over bytes that the model has not seen, and tells it what it has missed.

use std::ops::{Range, RangeInclusive};

use anyhow::{Result, bail};

use super::{Recollection, TextFile};
use crate::state::State;
use crate::store::{StoredUse, UseKind};
use crate::text::{self, counted, grouped};
use crate::tools::action::wait_for;
use crate::tools::comparison::Comparison;

const DIFF_SHOWN: usize = 3000;

/// Fails unless the model had seen all of `file` when it made the present call.
pub fn ensure_seen(recollection: &Recollection, file: &TextFile) -> Result<()> {
    let mut uses = recollection.uses_of(&file.name)?;
    // The model wrote the call before it got the results of the others in the same reply.
    uses.retain(|used| used.seq < recollection.context.call || used.kind != UseKind::Read);

    let has_changed = has_changed_unseen(file, &uses);
    let Some(gap) = recollection.parts_seen(file, &uses)?.first_gap(&file.text) else {
        // An empty file has nothing to see, but someone may have emptied it on purpose.
        if file.text.is_empty() && has_changed && !was_last_changed_by_itself(&uses) {
            bail!(explain_change(recollection, file, &uses)?);
        }
        return Ok(());
    };
    if has_changed {
        bail!(explain_change(recollection, file, &uses)?);
    }
    let author = last_author(recollection, file, &uses)?.unwrap_or_default();
    let (first, last) = lines_of(gap, &file.text).into_inner();
    if uses.iter().any(|used| used.sighting.is_some()) {
        bail!(
            "you have not seen lines {first} to {last} as they are now.{author} Read them first, or use edit_file"
        );
    }
    bail!("it exists, with {}, and you have not read it.{author} Read it first, or use edit_file", size(file))
}

/// Says whether the last version of which the model saw anything is not the present one.
fn has_changed_unseen(file: &TextFile, uses: &[StoredUse]) -> bool {
    let mut sightings = uses.iter().filter_map(|used| used.sighting.as_ref());
    let last = sightings.find(|seen| seen.parts.ranges().next().is_some() || seen.version == file.version);
    last.is_some_and(|last| last.version != file.version)
}

fn was_last_changed_by_itself(uses: &[StoredUse]) -> bool {
    uses.first().is_some_and(|last| last.kind != UseKind::Read && last.sighting.is_none())
}

fn explain_change(recollection: &Recollection, file: &TextFile, uses: &[StoredUse]) -> Result<String> {
    let author = last_author(recollection, file, uses)?.unwrap_or_else(|| {
        " No other session is known to have done it, so the user or a command did, or work has landed.".into()
    });
    let may_read = recollection.context.workspace.fence.may_read_real(&file.real).is_ok();
    let what = match recollection.last_whole_text(uses)?.filter(|old| may_read && *old != file.text) {
        Some(mut old) => {
            if file.text.ends_with('\n') && !old.ends_with('\n') {
                old.push('\n');
            }
            let diff = Comparison::of(&old, &file.text).diff;
            format!("From the last whole text that you had:\n{}", text::ends(&diff, DIFF_SHOWN))
        }
        None => format!("It now has {}.", size(file)),
    };
    Ok(format!(
        "it has changed since you saw it.{author} Read it again and keep that change, or use edit_file. {what}"
    ))
}

/// Returns a sentence on the session that has changed the file since the model last saw any of it.
fn last_author(recollection: &Recollection, file: &TextFile, uses: &[StoredUse]) -> Result<Option<String>> {
    let context = recollection.context;
    let saw_some = |used: &&StoredUse| used.sighting.iter().any(|seen| seen.parts.ranges().next().is_some());
    let seen_at = uses.iter().find(saw_some).map(|used| used.at).unwrap_or_default();
    let change = wait_for(context.services.store.foreign_change(context.session, &file.real))?;
    Ok(change.filter(|change| change.at >= seen_at).map(|change| {
        let author = other_session(change.author.as_deref(), &context.state);
        let is_last = change.sighting.is_none_or(|sighting| sighting.version == file.version);
        format!(" It was changed by {author}{}.", if is_last { "" } else { ", and again after that" })
    }))
}

/// Names another session in the log of this one. Its guests are not to learn what else the owner works on.
pub fn other_session(name: Option<&str>, state: &State) -> String {
    match name.filter(|_| state.guests.is_empty()) {
        Some(name) => format!("the session `{name}`"),
        None => "another session".to_owned(),
    }
}

fn size(file: &TextFile) -> String {
    format!("{} and {} bytes", counted(file.text.lines().count(), "line"), grouped(file.bytes.len()))
}

/// Returns the first and the last line, counted from 1, that some bytes of `text` lie in.
fn lines_of(bytes: Range<usize>, text: &str) -> RangeInclusive<usize> {
    let line_at = |offset| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    line_at(bytes.start)..=line_at(bytes.end - 1)
}
