//! Finds out what each call changes, so that an undo takes back this session's work and nobody else's.
//!
//! A write is watched through its one file, and a command through snapshots of the workspace. Nothing is
//! watched between calls, and a turn that only reads costs nothing.

mod head;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use snaga_shared::{Seq, Timestamp};
use tokio_util::sync::CancellationToken;

use self::head::checked_out_commit;
use super::view::Step;
use crate::checkpoints::{
    Actor, Attributed, Change, ChangeKind, Checkpoints, EndedCall, FileClaim, RunningCommand, is_ignored,
};
use crate::record::{
    BeforeCall, CallChanges, ChangedFile, HowChanged, Origin, Record, SnapshotScope, UndoRecord,
};
use crate::session::{Session, TurnHandle};
use crate::state::{OpenSpan, State};
use crate::tools::Effect;

/// The snapshots of one workspace take at most this. The oldest go first.
const STORE_BYTES: u64 = 2 << 30;

/// A record names at most so many files, though its checkpoint holds all.
const FILES_NAMED: usize = 1000;

/// Of a call that a crash cut off and that left no time of its end, only what changed this soon is its work.
const BRIEF_CALL: Duration = Duration::from_secs(1);

/// A call that may change files, from before it starts until its result is in the log.
#[derive(Default)]
pub struct WatchedCall {
    presence: Option<Presence>,
    before: Option<BeforeCall>,
    /// This is set if the call began under an earlier broker.
    resumed: Option<Seq>,
}

/// How other sessions know of a call.
enum Presence {
    Write(FileClaim),
    Command(RunningCommand),
}

/// What a call has changed, ready for the log.
#[derive(Default)]
pub struct Findings {
    pub records: Vec<Record>,
    /// A write names its file by itself, so this is empty for one.
    pub files: Vec<ChangedFile>,
}

pub fn actor(turn: &TurnHandle, state: &State) -> Actor {
    let session = turn.session().id;
    Actor { session, team: state.work.lead().unwrap_or(session) }
}

impl WatchedCall {
    /// Makes the call known to other sessions, and keeps what it is about to change. The records that this
    /// returns must be on disk before the call starts.
    pub async fn begin(step: Step<'_>, origin: Origin, effect: &Effect) -> Result<(Self, Vec<Record>)> {
        let settings = &step.view.settings;
        let workspace = &step.view.workspace;
        let services = &step.session().services;
        let state = step.turn.state().await;
        let by = actor(step.turn, &state);
        let is_wanted = settings.checkpoints && !settings.fast && workspace.fence.read_only().is_none();
        let folder = workspace.folder.clone();
        close_released_span(step.turn).await?;

        let (presence, kept) = match effect {
            Effect::Write(path) => {
                let claim = services.checkpoints.claim_files(vec![path.clone()], by).await;
                let within = path.strip_prefix(&folder).ok().filter(|_| is_wanted).map(Path::to_owned);
                services
                    .blocking(move |services| {
                        claim.announce();
                        let kept = within.map(|path| keep_file(&services.checkpoints, &folder, &path));
                        Ok((Presence::Write(claim), kept))
                    })
                    .await?
            }
            Effect::Command { unconfined: false }
                if workspace.fence.read_only().is_some() && origin != Origin::User =>
            {
                return Ok(Default::default());
            }
            Effect::Command { .. } | Effect::Foreign => {
                let also = state.undo.ignored_files.clone();
                services
                    .blocking(move |services| {
                        let checkpoints = &services.checkpoints;
                        let (command, kept) = match origin {
                            Origin::User => (checkpoints.outside_command(&folder), None),
                            _ if !is_wanted => (checkpoints.unwatched_command(&folder, by), None),
                            Origin::Model | Origin::Check => {
                                let (command, kept) = keep_workspace(checkpoints, &folder, by, also);
                                (command, Some(kept))
                            }
                        };
                        Ok((Presence::Command(command), kept))
                    })
                    .await?
            }
            _ => return Ok(Default::default()),
        };
        let (before, records) = match kept {
            Some(Ok(before)) => (Some(before.clone()), vec![Record::Undo(UndoRecord::CallBegun(before))]),
            Some(Err(error)) => (None, Vec::from_iter(notice(&state, &error))),
            None => (None, Vec::new()),
        };
        Ok((Self { presence: Some(presence), before, resumed: None }, records))
    }

    /// Takes up the watch over a call that the log shows as started.
    pub async fn resume(turn: &TurnHandle, call: Seq, is_command: bool) -> Result<Self> {
        let state = turn.state().await;
        let services = &turn.session().services;
        let by = actor(turn, &state);
        let before = state.undo.call_under_way.clone();
        let folder = state.workspace.clone();
        let presence = match before.clone() {
            Some(BeforeCall { scope: SnapshotScope::File { path, .. }, .. }) => {
                Presence::Write(services.checkpoints.claim_files(vec![folder.join(path)], by).await)
            }
            Some(BeforeCall { snapshot, .. }) => Presence::Command(
                services
                    .blocking(move |it| Ok(it.checkpoints.resume_command(&folder, by, &snapshot)))
                    .await?,
            ),
            None if is_command => Presence::Command(
                services.blocking(move |it| Ok(it.checkpoints.outside_command(&folder))).await?,
            ),
            None => return Ok(Self::default()),
        };
        Ok(Self { presence: Some(presence), before, resumed: Some(call) })
    }

    /// Finds out what the call has changed, and has `log` commit that with the call's result.
    pub async fn end<F: Future<Output = Result<()>>>(
        self,
        turn: &TurnHandle,
        log: impl FnOnce(Findings) -> F,
    ) -> Result<()> {
        let Some(presence) = self.presence else { return log(Findings::default()).await };
        let state = turn.state().await;
        let services = &turn.session().services;
        let by = actor(turn, &state);
        let (presence, findings) = match self.before {
            Some(before) => {
                let began = SystemTime::UNIX_EPOCH + Duration::from_millis(before.at.0);
                let ended_by = self
                    .resumed
                    .map(|call| end_of_command(turn.session(), call).unwrap_or(began + BRIEF_CALL));
                let runtime = tokio::runtime::Handle::current();
                services
                    .blocking(move |services| {
                        let await_writes =
                            || runtime.block_on(services.checkpoints.await_writes_beside(by.session));
                        let comparison =
                            Comparison { checkpoints: &services.checkpoints, state: &state, by, ended_by };
                        let findings = comparison.findings(&presence, &before, await_writes);
                        Ok((presence, findings))
                    })
                    .await?
            }
            None => (presence, Findings::default()),
        };
        // A file stays claimed until its change is in the log, so that the next writer finds it there.
        let (claim, is_command) = match presence {
            Presence::Write(claim) => (Some(claim), false),
            Presence::Command(command) => {
                drop(command);
                (None, true)
            }
        };
        log(findings).await?;
        drop(claim);
        if is_command {
            services
                .blocking(move |services| {
                    services.checkpoints.forget_command(by.session);
                    Ok(())
                })
                .await?;
        }
        Ok(())
    }
}

/// Returns when a command ended, by the file that its holder wrote then, or else by its last output.
fn end_of_command(session: &Session, call: Seq) -> Option<SystemTime> {
    let spool = session.services.paths.data.join("spool").join(session.id.to_string());
    ["exit", "out"]
        .iter()
        .find_map(|kind| spool.join(format!("{call}.{kind}")).metadata().ok()?.modified().ok())
}

fn keep_file(checkpoints: &Checkpoints, folder: &Path, path: &Path) -> Result<BeforeCall> {
    let snapshot = checkpoints.take_file(folder, path)?;
    let is_ignored = is_ignored(folder, &folder.join(path));
    let scope = SnapshotScope::File { path: path.display().to_string(), is_ignored };
    Ok(BeforeCall { at: Timestamp::now(), snapshot, scope })
}

fn keep_workspace(
    checkpoints: &Checkpoints,
    folder: &Path,
    by: Actor,
    also: Vec<String>,
) -> (RunningCommand, Result<BeforeCall>) {
    let (command, snapshot) = checkpoints.begin_command(folder, by, &as_paths(&also));
    let scope = SnapshotScope::Workspace { also, head: checked_out_commit(folder) };
    (command, snapshot.map(|snapshot| BeforeCall { at: Timestamp::now(), snapshot, scope }))
}

/// Compares the files after a call with those before it.
struct Comparison<'a> {
    checkpoints: &'a Checkpoints,
    state: &'a State,
    by: Actor,
    ended_by: Option<SystemTime>,
}

impl Comparison<'_> {
    /// If the changes cannot be kept, people are told and work goes on.
    fn findings(&self, presence: &Presence, before: &BeforeCall, await_writes: impl FnOnce()) -> Findings {
        let workspace = &self.state.workspace;
        let mut findings = Findings::default();
        let attributed = self.attribute(presence, before, await_writes).unwrap_or_else(|error| {
            findings.records.extend(notice(self.state, &error));
            Attributed::default()
        });
        let mut commit = None;
        if let SnapshotScope::Workspace { head, .. } = &before.scope {
            commit = checked_out_commit(workspace).filter(|now| Some(now) != head.as_ref());
            let spans: Vec<_> = attributed.own.iter().chain(&attributed.team).cloned().collect();
            let changes = self.checkpoints.changes(workspace, &spans).unwrap_or_default();
            findings.files = changes.iter().take(FILES_NAMED).map(changed_file).collect();
        }
        let unattributed = attributed.unknown.iter().take(FILES_NAMED).map(|path| path.display().to_string());
        findings.records.push(Record::Undo(UndoRecord::CallEnded(CallChanges {
            workspace: workspace.display().to_string(),
            began: before.at,
            order: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64,
            own: attributed.own,
            team: attributed.team,
            unattributed: unattributed.collect(),
            commit,
        })));
        findings
    }

    fn attribute(
        &self,
        presence: &Presence,
        before: &BeforeCall,
        await_writes: impl FnOnce(),
    ) -> Result<Attributed> {
        let Self { checkpoints, state, by, ended_by } = *self;
        let workspace = &state.workspace;
        let (after, also) = match &before.scope {
            SnapshotScope::File { path, .. } => {
                (checkpoints.take_file(workspace, path.as_ref())?, Vec::new())
            }
            SnapshotScope::Workspace { also, .. } => {
                let also = as_paths(also);
                // An interrupted turn is the likeliest to be undone, so nothing stops this.
                (checkpoints.take(workspace, &also, &CancellationToken::new())?, also)
            }
        };
        let call = EndedCall { by, workspace, span: (before.snapshot.clone(), after), also: &also, ended_by };
        match presence {
            Presence::Write(claim) => checkpoints.attribute_write(claim, &call),
            Presence::Command(command) => {
                await_writes();
                checkpoints.attribute_command(command, &call)
            }
        }
    }
}

fn changed_file(change: &Change) -> ChangedFile {
    let how = match change.kind {
        ChangeKind::Added => HowChanged::Added,
        ChangeKind::Modified => HowChanged::Modified,
        ChangeKind::Removed => HowChanged::Removed,
    };
    ChangedFile { path: change.path.display().to_string(), how }
}

fn as_paths(names: &[String]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

fn notice(state: &State, error: &anyhow::Error) -> Option<Record> {
    let text = format!("These changes cannot be undone: {error:#}.");
    (!state.has_noticed(&text)).then_some(Record::Notice { text })
}

/// Logs what a turn that ends has left unsettled, and makes room in the store.
pub async fn close_span(turn: &TurnHandle) -> Result<()> {
    close_released_span(turn).await?;
    let state = turn.state().await;
    if let Some(open) = state.open_calls().first().filter(|_| state.undo.call_under_way.is_some()) {
        let log = |findings: Findings| turn.commit(findings.records);
        WatchedCall::resume(turn, open.seq, false).await?.end(turn, log).await?;
    }
    if state.undo.has_new_snapshots {
        let services = turn.session().services.clone();
        tokio::task::spawn_blocking(move || {
            if let Err(error) = services.checkpoints.prune(&state.workspace, STORE_BYTES) {
                tracing::warn!("cannot prune the checkpoints: {error:#}");
            }
        });
    }
    Ok(())
}

/// Closes a span that an earlier version has opened, which watched whole turns instead of calls.
async fn close_released_span(turn: &TurnHandle) -> Result<()> {
    let state = turn.state().await;
    let Some(OpenSpan { before, also }) = state.undo.open_span.clone() else { return Ok(()) };
    let folder = state.workspace.clone();
    let services = &turn.session().services;
    let after = services
        .blocking(move |it| it.checkpoints.take(&folder, &as_paths(&also), &CancellationToken::new()))
        .await;
    let mut records = Vec::from_iter(after.as_ref().err().and_then(|error| notice(&state, error)));
    let span = after.ok().map(|after| (before, after));
    records.push(Record::Checkpoint { workspace: state.workspace.display().to_string(), span });
    turn.commit(records).await
}
