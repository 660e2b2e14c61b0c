//! `/code-review` has the agent look for faults in changes, in a turn in which it can change nothing.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use snaga_shared::{ChangeKind, ChangeSet};

use super::change_set::{self, ChangeQuery, Sight};
use super::{CommandContext, CommandEffect, SlashCommand, Values, compose, invalid, verb};
use crate::media::NewAttachment;
use crate::state::Intent;
use crate::{git, text};

/// The changes take at most one byte for each token of the context, which is about a quarter of it, and this.
const MOST_BYTES: usize = 256 << 10;

const FILES_NAMED: usize = 200;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "code-review",
    argument: "[--uncommitted|--base BRANCH|--commit COMMIT] [FOCUS]",
    help: "Have the agent review the changes for faults, and change nothing",
    values: Values::Fixed(&["--uncommitted", "--base ", "--commit "]),
    run,
    ..SlashCommand::PLAIN
};

/// What is to be reviewed.
struct Subject {
    /// This finishes the sentence that people see, which begins with "Review".
    name: String,
    /// The changes, or how the agent gets them.
    source: String,
}

fn run(argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (flag, rest) = verb(argument);
    let (revision, after_revision) = verb(rest);
    let (subject, focus) = match flag {
        "--uncommitted" => (uncommitted(context)?, rest),
        "--base" => (against_base(revision, context)?, after_revision),
        "--commit" => (commit(revision, context)?, after_revision),
        _ if flag.starts_with("--") => return Err(COMMAND.misused()),
        _ => (own_or_uncommitted(context)?, argument),
    };
    let Subject { name, source } = subject;
    let task = format!("<code_review>\n{}\n{source}\n</code_review>", include_str!("prompts/code_review.md"));
    let text = format!("Review {name}. {focus}").trim_end().to_owned();
    let message = compose(text, vec![NewAttachment::text("code review", task)], context)?;
    Ok(CommandEffect::Apply(Intent::Consult(message)))
}

fn own_or_uncommitted(context: &CommandContext) -> Result<Subject> {
    let query = ChangeQuery { hunks: true, ..ChangeQuery::default() };
    let changes = change_set::gather(&query, &Sight::guarded(context)?, context)?;
    if changes.files.is_empty() {
        return uncommitted(context);
    }
    let room = (context.state.budget(context.settings()?).budget as usize).min(MOST_BYTES);
    let name = format!("the changes {} ({})", changes.scope, text::counted(changes.total, "file"));
    Ok(Subject { name, source: as_patch(&changes, room) })
}

/// Writes the hunks of the files that fit in `room`, and names the others.
fn as_patch(changes: &ChangeSet, room: usize) -> String {
    let mut patch = String::new();
    let mut left_out = Vec::new();
    for file in &changes.files {
        let Some(hunks) =
            file.diff.as_ref().filter(|hunks| patch.len() + file.path.len() + hunks.len() < room)
        else {
            left_out.push(format!("{} (+{} -{})", file.path, file.added, file.removed));
            continue;
        };
        let old = if file.how == ChangeKind::Added {
            "/dev/null"
        } else {
            file.from.as_ref().unwrap_or(&file.path)
        };
        let new = if file.how == ChangeKind::Removed { "/dev/null" } else { &file.path };
        let remark = file.remark.as_ref().map(|remark| format!("[{remark}]\n")).unwrap_or_default();
        let _ = write!(patch, "--- {old}\n+++ {new}\n{remark}{hunks}");
    }
    let mut source = text::fenced("diff", &patch);
    if !left_out.is_empty() {
        let count = text::counted(left_out.len() + changes.total - changes.files.len(), "more file");
        left_out.truncate(FILES_NAMED);
        let _ =
            write!(source, "\n{count} did not fit here, so look at them yourself: {}", left_out.join(", "));
    }
    source
}

fn uncommitted(context: &CommandContext) -> Result<Subject> {
    let is_dirty = context.wait(git::is_dirty(&context.state.workspace, &context.session.environment()));
    ensure!(
        is_dirty.unwrap_or(false),
        invalid("there are no changes to review; --base BRANCH or --commit COMMIT names some in git")
    );
    let source = "`git diff HEAD` shows the changes, and `git status --short` lists the new files.";
    Ok(Subject { name: "the uncommitted changes".into(), source: source.into() })
}

fn against_base(branch: &str, context: &CommandContext) -> Result<Subject> {
    let id = commit_id(branch, context)?;
    let source = format!(
        "`git diff --merge-base {id}` shows the changes, and `git status --short` lists the new files."
    );
    Ok(Subject { name: format!("the changes against {branch}"), source })
}

fn commit(name: &str, context: &CommandContext) -> Result<Subject> {
    let id = commit_id(name, context)?;
    Ok(Subject { name: format!("the commit {name}"), source: format!("`git show {id}` shows the changes.") })
}

fn commit_id(name: &str, context: &CommandContext) -> Result<String> {
    ensure!(!name.is_empty(), COMMAND.misused());
    let found =
        context.wait(git::commit_named(name, &context.state.workspace, &context.session.environment()));
    let unknown = || invalid(format!("git has no branch or commit named `{}`", text::preview(name, 80)));
    found.context("cannot ask git")?.ok_or_else(unknown)
}
