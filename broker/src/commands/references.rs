//! `@` references: what a message points at goes with it. A word that names no file stays text,
//! with a remark if it looks like a path.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use snaga_shared::Attached;
use tokio_util::sync::CancellationToken;

use super::mentions::{self, Mention};
use super::{CommandContext, excerpts, invalid};
use crate::context::clip;
use crate::exec::FileAct;
use crate::media::{NewAttachment, image, is_named_like_media, video};
use crate::tools::{self, Workspace};
use crate::{files, text};

pub(super) const CODEBASE: &str = "codebase";

/// A name is looked for among so many of the workspace's files.
pub(super) const FILES_SEARCHED: usize = 50_000;
const MISSING_NAMED: usize = 5;

/// A draft is weighed as it is typed, which is too often to decode an image or to search. These stand in.
const USUAL_MEDIA_WEIGHT: u64 = 1500;
const USUAL_SEARCH_WEIGHT: u64 = 2500;

/// What all references of a message share, in tool results' worth.
const RESULTS_IN_A_MESSAGE: usize = 3;

/// What a reference stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Referent {
    real: PathBuf,
    lines: Option<RangeInclusive<usize>>,
}

pub fn gather(message: &str, context: &CommandContext) -> Result<Vec<NewAttachment>> {
    let mentions = mentions::find(message);
    if mentions.is_empty() {
        return Ok(Vec::new());
    }
    let workspace = context.workspace()?;
    let each = clip::result_limit(context.state.budget(context.settings()?).budget);
    let mut attachments = Vec::<NewAttachment>::new();
    let mut has_searched = false;
    let mut seen = HashSet::new();
    let mut missing = BTreeSet::new();
    for mention in mentions {
        let used: usize = attachments.iter().filter_map(|it| it.attachment.text()).map(str::len).sum();
        let room = each.min((RESULTS_IN_A_MESSAGE * each).saturating_sub(used));
        let (Mention::At(word) | Mention::Dropped(word)) = &mention;
        let is_meant = matches!(mention, Mention::At(_));
        if is_meant && names_the_codebase(word) && !has_searched {
            has_searched = true;
            attachments.push(search(message, &workspace, room, context)?);
            continue;
        }

        let found = locate(word, &workspace);
        if is_meant && found.is_none() && missing.len() < MISSING_NAMED {
            missing.extend(why_missing(word, &workspace));
        }
        let Some(referent) = found.filter(|found| seen.insert(found.clone())) else { continue };
        workspace.secrets.look_at(&referent.real);
        if !is_meant && !referent.is_media() {
            continue;
        }
        let name = workspace.show(&referent.real);
        match referent.load(&name, &workspace, room, context) {
            Ok(loaded) => attachments.extend(loaded),
            Err(error) if is_meant => return Err(invalid(format!("cannot attach {name}: {error:#}"))),
            // It may only be talked about, so the message goes all the same.
            Err(error) => attachments.push(not_attached(&name, &format!("{error:#}"))),
        }
    }
    attachments.extend(missing.iter().map(|(name, why)| not_attached(name, why)));
    Ok(attachments)
}

impl Referent {
    fn is_media(&self) -> bool {
        self.real.is_file() && is_named_like_media(&self.real)
    }

    fn load(
        &self,
        name: &str,
        workspace: &Workspace,
        room: usize,
        context: &CommandContext,
    ) -> Result<Vec<NewAttachment>> {
        let fence = &workspace.fence;
        // The message may hold pasted text, which must not be able to name a key file.
        if let Err(why) = fence.may_read_real(&self.real) {
            let is_harmless = self.is_media() && fence.barriers().check(FileAct::Read, &self.real).is_ok();
            ensure!(is_harmless, invalid(why));
        }
        if self.is_media() {
            return media(&self.real, name, context);
        }
        Ok(vec![self.excerpt(name, workspace, room)?])
    }

    fn excerpt(&self, name: &str, workspace: &Workspace, room: usize) -> Result<NewAttachment> {
        if self.real.is_dir() {
            excerpts::folder(workspace, name, room)
        } else {
            excerpts::file(&self.real, name, self.lines.clone(), room)
        }
    }
}

fn names_the_codebase(word: &str) -> bool {
    mentions::readings(word).any(|(name, _)| name == CODEBASE)
}

/// The rest of the message is the query.
fn search(
    message: &str,
    workspace: &Workspace,
    room: usize,
    context: &CommandContext,
) -> Result<NewAttachment> {
    let query = message.replacen("@codebase", "", 1);
    ensure!(!query.trim().is_empty(), invalid("@codebase needs a query after it"));
    let indexes = &context.services.indexes;
    let never = CancellationToken::new();
    let found = tools::passages(indexes, workspace, &query, room, &context.on_progress, &never)?;
    Ok(NewAttachment::text("@codebase", format!("<search_results>\n{}</search_results>", found.text)))
}

/// Returns about how much the references of a draft would weigh.
pub fn weigh(draft: &str, context: &CommandContext) -> Result<u64> {
    let workspace = context.workspace()?;
    let each = clip::result_limit(context.state.budget(context.settings()?).budget);
    let mut left = RESULTS_IN_A_MESSAGE * each;
    let mut has_searched = false;
    let mut seen = HashSet::new();
    let mut weight = 0;
    for mention in mentions::find(draft) {
        let Mention::At(word) = mention else { continue };
        if names_the_codebase(&word) && !has_searched {
            has_searched = true;
            weight += USUAL_SEARCH_WEIGHT;
            continue;
        }
        let found = locate(&word, &workspace).filter(|found| seen.insert(found.clone()));
        let Some(referent) = found else { continue };
        if referent.is_media() {
            weight += USUAL_MEDIA_WEIGHT;
            continue;
        }
        if workspace.fence.may_read_real(&referent.real).is_err() {
            continue;
        }
        let loaded = referent.excerpt(&workspace.show(&referent.real), &workspace, each.min(left));
        // What is wrong with it is said when the message is sent.
        let Ok(NewAttachment { attachment, .. }) = loaded else { continue };
        left = left.saturating_sub(attachment.text().map_or(0, str::len));
        weight += attachment.shown().tokens;
    }
    Ok(weight)
}

fn locate(word: &str, workspace: &Workspace) -> Option<Referent> {
    let mut readings =
        mentions::readings(word).map(|(path, lines)| Referent { real: workspace.resolve(path), lines });
    readings.find(|referent| referent.real.exists())
}

/// Returns the path that a word which names no file was meant to be, and what is wrong with it. A handle such
/// as `@someone` and a package such as `@types/node` are no paths.
fn why_missing(word: &str, workspace: &Workspace) -> Option<(String, String)> {
    let (name, _) = mentions::readings(word).last()?;
    let path = workspace.expand(name);
    let has_extension =
        path.extension().and_then(|it| it.to_str()).is_some_and(|it| it.starts_with(char::is_alphabetic));
    let is_in_a_folder = name.trim_end_matches('/').contains('/') && path.parent().is_some_and(Path::is_dir);
    if !has_extension && !is_in_a_folder && !name.ends_with('/') {
        return None;
    }
    let files = workspace.files(".").into_iter().flatten().take(FILES_SEARCHED);
    let files: Vec<_> = files.map(|path| workspace.show(&path)).collect();
    let hint = match files.iter().find(|file| Path::new(file).file_name() == path.file_name()) {
        Some(elsewhere) => format!("; did you mean `{elsewhere}`?"),
        None => text::did_you_mean(name, files.iter().map(String::as_str)),
    };
    Some((text::preview(name, 200), format!("there is no such file{hint}")))
}

/// Tells the model and people alike.
fn not_attached(name: &str, why: &str) -> NewAttachment {
    let text = format!("{name}{}{why}", Attached::FAILURE);
    NewAttachment::text(&text, format!("<snaga>{text}</snaga>"))
}

/// Says whether it will matter what the model can see.
pub fn names_media(message: &str) -> bool {
    mentions::find(message).iter().any(|(Mention::At(word) | Mention::Dropped(word))| {
        mentions::readings(word).any(|(path, _)| is_named_like_media(path.as_ref()))
    })
}

fn media(path: &Path, name: &str, context: &CommandContext) -> Result<Vec<NewAttachment>> {
    let settings = context.settings()?;
    if video::is_named_like_one(path) {
        // The programs that read a video open it by its name, so this is the last look for a link.
        files::real::require_present(path)?;
        return video::load(path, name, settings, &context.guarded_environment());
    }
    context.endpoint()?.check_sight()?;
    let load = || {
        let bytes = files::read_whole(files::real::open(path)?, image::FILE_LIMIT)?;
        image::prepare(bytes, name, settings.image_tier)
    };
    Ok(vec![load().with_context(|| format!("cannot use the image {name}"))?])
}
