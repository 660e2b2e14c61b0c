//! Watches one call: a write through its one file, and a command through snapshots of the workspace.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use snaga_shared::{Seq, Timestamp};

use super::findings::{Comparison, Presence, as_paths, notice};
use super::head::checked_out_commit;
use crate::agent::view::Step;
use crate::checkpoints::{Actor, Checkpoints, FileClaim, is_ignored};
use crate::record::{BeforeCall, Origin, Record, SnapshotScope, UndoRecord};
use crate::services::Services;
use crate::session::{Session, TurnHandle};
use crate::state::State;
use crate::tools::Effect;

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
    /// Makes the call known to other sessions, and keeps what it is about to change.
    pub async fn begin(step: Step<'_>, origin: Origin, effect: &Effect) -> Result<Self> {
        let settings = &step.view.settings;
        let services = &step.session().services;
        let state = step.turn.state().await;
        let by = actor(step.turn, &state);
        let is_read_only = step.view.workspace.fence.read_only().is_some();
        let is_wanted = settings.checkpoints && !settings.fast && !is_read_only;
        let folder = step.view.workspace.folder.clone();
        let Announced { presence, kept } = match effect {
            Effect::Write(path) => {
                let claim = services.checkpoints.claim_files(vec![path.clone()], by).await;
                let within = path.strip_prefix(&folder).ok().filter(|_| is_wanted).map(Path::to_owned);
                services
                    .blocking(move |it| {
                        Ok(announce_write(&it.checkpoints, claim, &folder, within.as_deref()))
                    })
                    .await?
            }
            Effect::Command { unconfined: false } if is_read_only && origin != Origin::User => {
                return Ok(Self::default());
            }
            Effect::Command { .. } | Effect::Foreign if is_wanted && origin != Origin::User => {
                let also = state.undo.ignored_files.clone();
                services.blocking(move |it| Ok(announce_command(&it.checkpoints, &folder, by, also))).await?
            }
            Effect::Command { .. } | Effect::Foreign => {
                let command =
                    services.blocking(move |it| Ok(it.checkpoints.outside_command(&folder))).await?;
                Announced { presence: Presence::Command(command), kept: None }
            }
            _ => return Ok(Self::default()),
        };
        let record = kept.as_ref().and_then(|kept| match kept {
            Ok(before) => Some(Record::Undo(UndoRecord::CallBegun(before.clone()))),
            Err(error) => notice(&state, error),
        });
        if let Some(record) = record {
            step.turn.commit(record).await?;
        }
        Ok(Self { presence: Some(presence), before: kept.and_then(Result::ok), resumed: None })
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

    /// Logs what the call has changed, and then has `log_result` run.
    pub async fn end(self, turn: &TurnHandle, log_result: impl Future<Output = Result<()>>) -> Result<()> {
        let Some(presence) = self.presence else { return log_result.await };
        let session = turn.session().clone();
        let state = turn.state().await;
        let by = actor(turn, &state);
        let compare = move |Services { checkpoints, .. }: &Services| {
            let findings = self.before.map(|before| {
                let ended_by = self.resumed.map(|call| end_of(&session, call, &before));
                Comparison { checkpoints, state: &state, by, ended_by }.findings(&presence, &before)
            });
            Ok((presence, findings.unwrap_or_default()))
        };
        let services = &turn.session().services;
        let (presence, findings) = services.blocking(compare).await?;
        if !findings.is_empty() {
            turn.commit(findings).await?;
        }
        match presence {
            // The file stays claimed until its change is in the log, so that the next writer finds it there.
            Presence::Write(_claim) => log_result.await,
            Presence::Command(command) => {
                drop(command);
                log_result.await?;
                let forget = move |services: &Services| {
                    services.checkpoints.forget_command(by.session);
                    Ok(())
                };
                services.blocking(forget).await
            }
        }
    }
}

fn end_of(session: &Session, call: Seq, before: &BeforeCall) -> SystemTime {
    let began = SystemTime::UNIX_EPOCH + Duration::from_millis(before.at.0);
    session.holder().ended_at(call).unwrap_or(began + BRIEF_CALL)
}

/// The file is kept if its path `within` the workspace is given.
fn announce_write(
    checkpoints: &Checkpoints,
    claim: FileClaim,
    folder: &Path,
    within: Option<&Path>,
) -> Announced {
    claim.announce();
    let kept = within.map(|path| {
        let snapshot = checkpoints.take_file(folder, path)?;
        let is_ignored = is_ignored(folder, &folder.join(path));
        let scope = SnapshotScope::File { path: path.display().to_string(), is_ignored };
        Ok(BeforeCall { at: Timestamp::now(), snapshot, scope })
    });
    Announced { presence: Presence::Write(claim), kept }
}

fn announce_command(checkpoints: &Checkpoints, folder: &Path, by: Actor, also: Vec<String>) -> Announced {
    let (command, snapshot) = checkpoints.begin_command(folder, by, &as_paths(&also));
    let scope = SnapshotScope::Workspace { also, head: checked_out_commit(folder) };
    let kept = snapshot.map(|snapshot| BeforeCall { at: Timestamp::now(), snapshot, scope });
    Announced { presence: Presence::Command(command), kept: Some(kept) }
}
