//! Watches one call: a write through its files, and a command through snapshots of the workspace.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use snaga_shared::{Seq, Timestamp};

use super::findings::{Comparison, Presence, as_paths, notice};
use crate::agent::view::Step;
use crate::checkpoints::{Actor, Checkpoints, CompanyMark, FileClaim, LeftRunning, is_ignored};
use crate::exec::Holder;
use crate::git::checked_out_commit;
use crate::record::{BeforeCall, Interim, Job, Origin, Record, SnapshotScope, UndoRecord};
use crate::services::Services;
use crate::session::TurnHandle;
use crate::state::{State, UndoHistory};
use crate::tools::Effect;

/// Of a call that a crash cut off and that left no time of its end, only what changed this soon is its work.
const BRIEF_CALL: Duration = Duration::from_secs(1);

/// A call that may change files, from before it starts until its result is in the log.
#[derive(Default)]
pub struct WatchedCall {
    presence: Option<Presence>,
    before: Option<BeforeCall>,
    /// This is set if the call may have ended long before now, as under an earlier broker.
    ending: Option<Ending>,
    /// This is set if it stands for jobs between two calls.
    part_of: Option<Seq>,
}

/// When the work ended that is being watched.
#[derive(Clone, Copy)]
enum Ending {
    /// The files of the command that this call started tell.
    OfCommand(Seq),
    At(SystemTime),
}

/// A call that other sessions have been told of.
struct Announced {
    presence: Presence,
    /// This is `None` if no checkpoint is wanted.
    kept: Option<Result<BeforeCall>>,
}

pub fn actor(turn: &TurnHandle, state: &State) -> Actor {
    let session = turn.session().id;
    Actor { session, team: state.work.lead().unwrap_or(session) }
}

impl WatchedCall {
    /// Makes the call known to other sessions, and keeps what it is about to change. It logs that together
    /// with `started`.
    pub async fn begin(
        step: Step<'_>,
        origin: Origin,
        effect: &Effect,
        started: Option<Record>,
    ) -> Result<Self> {
        let (watched, begun) = Self::announce(step, origin, effect).await?;
        let records = Vec::from_iter(begun.into_iter().chain(started));
        if !records.is_empty() {
            step.turn.commit(records).await?;
        }
        Ok(watched)
    }

    async fn announce(step: Step<'_>, origin: Origin, effect: &Effect) -> Result<(Self, Option<Record>)> {
        let settings = &step.view.settings;
        let services = &step.session().services;
        let state = step.turn.state().await;
        let by = actor(step.turn, &state);
        let is_read_only = step.view.workspace.fence.read_only().is_some();
        let is_wanted = settings.checkpoints && !settings.fast && !is_read_only;
        let folder = step.view.workspace.folder.clone();
        let Announced { presence, kept } = match effect {
            Effect::Write(_) | Effect::Patch(_) => {
                let claim = services.checkpoints.claim_files(effect.written().to_owned(), by).await;
                let within = effect.written().iter().filter_map(|path| path.strip_prefix(&folder).ok());
                let within: Vec<_> = within.filter(|_| is_wanted).map(Path::to_owned).collect();
                services
                    .blocking(move |it| Ok(announce_write(&it.checkpoints, claim, &folder, &within)))
                    .await?
            }
            Effect::Command { unconfined: false } if is_read_only && origin != Origin::User => {
                return Ok(Default::default());
            }
            Effect::Command { .. } | Effect::Job(_) | Effect::Foreign
                if is_wanted && origin != Origin::User =>
            {
                let state = state.clone();
                services
                    .blocking(move |it| Ok(announce_command(&it.checkpoints, &folder, by, &state.undo)))
                    .await?
            }
            Effect::Command { .. } | Effect::Foreign => {
                let command =
                    services.blocking(move |it| Ok(it.checkpoints.outside_command(&folder))).await?;
                Announced { presence: Presence::Command(command), kept: None }
            }
            _ => return Ok(Default::default()),
        };
        let record = kept.as_ref().and_then(|kept| match kept {
            Ok(before) => Some(Record::Undo(UndoRecord::CallBegun(before.clone()))),
            Err(error) => notice(&state, error),
        });
        Ok((Self { presence: Some(presence), before: kept.and_then(Result::ok), ..Self::default() }, record))
    }

    /// Takes up the watch over a call that the log shows as started. A call that waits for a job goes by the
    /// job's number.
    pub async fn resume(turn: &TurnHandle, call: Seq, is_command: bool) -> Result<Self> {
        let state = turn.state().await;
        let services = &turn.session().services;
        let by = actor(turn, &state);
        let before = state.undo.call_under_way.clone();
        let folder = state.workspace.clone();
        let presence = match before.clone() {
            Some(BeforeCall { scope: SnapshotScope::Files { paths, .. }, .. }) => {
                let paths = paths.iter().map(|path| folder.join(path)).collect();
                Presence::Write(services.checkpoints.claim_files(paths, by).await)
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
        Ok(Self { presence: Some(presence), before, ending: Some(Ending::OfCommand(call)), part_of: None })
    }

    /// Takes up the watch over jobs that have run since the last call. Their changes end at `ended_by`, if set.
    pub(super) async fn of_interim(
        turn: &TurnHandle,
        interim: Interim,
        ended_by: Option<SystemTime>,
    ) -> Result<Self> {
        let state = turn.state().await;
        let by = actor(turn, &state);
        let snapshot = interim.before.snapshot.clone();
        let resume = move |it: &Services| Ok(it.checkpoints.resume_command(&state.workspace, by, &snapshot));
        Ok(Self {
            presence: Some(Presence::Command(turn.session().services.blocking(resume).await?)),
            before: Some(interim.before),
            ending: ended_by.map(Ending::At),
            part_of: Some(interim.part_of),
        })
    }

    /// Logs what the call has changed, and then has `log_result` run. The call may have `left` a job running.
    pub async fn end(
        self,
        turn: &TurnHandle,
        left: Option<Job>,
        log_result: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let Some(presence) = self.presence else { return log_result.await };
        let holder = turn.session().holder();
        let state = turn.state().await;
        let by = actor(turn, &state);
        let compare = move |Services { checkpoints, .. }: &Services| {
            let Some(before) = self.before else { return Ok((presence, Vec::new(), None)) };
            let left_id = left.as_ref().map(|job| job.id);
            let others = state.jobs.all().iter().filter(|job| Some(job.id) != left_id);
            let mut jobs: Vec<_> = others.cloned().chain(left).collect();
            jobs.retain(|job| job.is_overdue && holder.is_job_running(job));
            let outlasting = match &presence {
                Presence::Command(command) if !jobs.is_empty() => Some(Outlasting {
                    mark: checkpoints.mark_company(by.session, command),
                    commands: jobs.iter().map(|job| left_running(job, by, &holder)).collect(),
                }),
                Presence::Command(_) | Presence::Write(_) => None,
            };
            let ended_by = self
                .ending
                .filter(|ending| !ending.is_of(left_id))
                .map(|ending| ending.time(&holder, &before));
            let comparison =
                Comparison { checkpoints, state: &state, by, ended_by, part_of: self.part_of, jobs: &jobs };
            let findings = comparison.findings(&presence, &before);
            Ok((presence, findings, outlasting))
        };
        let services = &turn.session().services;
        let (presence, findings, outlasting) = services.blocking(compare).await?;
        if !findings.is_empty() {
            turn.commit(findings).await?;
        }
        match presence {
            // The file stays claimed until its change is in the log, so that the next writer finds it there.
            Presence::Write(_claim) => log_result.await,
            Presence::Command(command) => {
                if let Some(Outlasting { mark, commands }) = outlasting {
                    let leave = move |services: &Services| {
                        services.checkpoints.leave_running(by, mark, commands);
                        Ok(())
                    };
                    services.blocking(leave).await?;
                }
                drop(command);
                log_result.await?;
                if turn.state().await.undo.interim.is_some() {
                    return Ok(());
                }
                let forget = move |services: &Services| {
                    services.checkpoints.forget_command(by.session);
                    Ok(())
                };
                services.blocking(forget).await
            }
        }
    }
}

/// The commands that run on after a call.
struct Outlasting {
    mark: CompanyMark,
    commands: Vec<LeftRunning>,
}

fn left_running(job: &Job, by: Actor, holder: &Holder) -> LeftRunning {
    let (output, exit) = holder.files_of(job.id);
    LeftRunning { team: by.team, output, exit, deadline: job.deadline }
}

impl Ending {
    /// A command that is left running has not ended.
    fn is_of(self, left: Option<Seq>) -> bool {
        matches!(self, Self::OfCommand(call) if Some(call) == left)
    }

    fn time(self, holder: &Holder, before: &BeforeCall) -> SystemTime {
        match self {
            Self::At(time) => time,
            Self::OfCommand(call) => holder.ended_at(call).unwrap_or(time_of(before) + BRIEF_CALL),
        }
    }
}

pub(super) fn time_of(before: &BeforeCall) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(before.at.0)
}

/// The files are kept whose paths `within` the workspace are given.
fn announce_write(
    checkpoints: &Checkpoints,
    claim: FileClaim,
    folder: &Path,
    within: &[PathBuf],
) -> Announced {
    claim.announce();
    let name = |path: &PathBuf| path.display().to_string();
    let kept = (!within.is_empty()).then(|| {
        let snapshot = checkpoints.take_files(folder, within)?;
        let ignored = within.iter().filter(|path| is_ignored(folder, &folder.join(path))).map(name).collect();
        let scope = SnapshotScope::Files { paths: within.iter().map(name).collect(), ignored };
        Ok(BeforeCall { at: Timestamp::now(), snapshot, scope })
    });
    Announced { presence: Presence::Write(claim), kept }
}

fn announce_command(checkpoints: &Checkpoints, folder: &Path, by: Actor, undo: &UndoHistory) -> Announced {
    // With a snapshot of its own, what a job has changed since the last one would be nobody's.
    if let Some(Interim { before, .. }) = &undo.interim {
        let command = checkpoints.resume_command(folder, by, &before.snapshot);
        return Announced { presence: Presence::Command(command), kept: Some(Ok(before.clone())) };
    }
    let also = undo.ignored_files.clone();
    let (command, snapshot) = checkpoints.begin_command(folder, by, &as_paths(&also));
    let scope = SnapshotScope::Workspace { also, head: checked_out_commit(folder) };
    let kept = snapshot.map(|snapshot| BeforeCall { at: Timestamp::now(), snapshot, scope });
    Announced { presence: Presence::Command(command), kept: Some(kept) }
}
