//! A landing's next move once the agent has finished: rebase, check, move the base, and leave the worktree.
//!
//! Each move is read from the log and from git, so a landing goes on after a crash as any turn does.

mod departure;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use snaga_shared::{Seq, ToolStatus};
use tokio::task::spawn_blocking;

use super::view::Step;
use crate::exec::FileAct;
use crate::git::base::{self, Base};
use crate::git::rebase::{self, Obstacle, Rebased};
use crate::git::worktree::Worktree;
use crate::git::{QueuePlace, conflict, name_files, removal};
use crate::record::{Candidate, EarlierLanding, LandingRecord, Record, ToolCall, UserMessage};
use crate::services::Services;
use crate::session::removal::sessions_in;
use crate::session::{Session, TurnHandle, load_settings, worktrees};
use crate::settings::Permission;
use crate::state::{CheckResult, Landing, State};
use crate::store::Fault;
use crate::text;
use crate::tools::Effect;
use crate::tools::permission::{self, Decision};

/// The work goes back to the agent at most this often.
const REPAIRS: u32 = 3;

/// A base that moves during every check must not keep a landing going for ever.
const TRIES: u32 = 12;

const OUTPUT_BYTES: usize = 1500;

/// Holds the repository's queue from the rebase, through the check, until the base has moved.
///
/// The queue only spares work: the base moves by compare-and-swap, which also covers the user's own commits.
#[derive(Default)]
pub struct Lander {
    place: Option<QueuePlace>,
}

/// What has come of one move.
enum Progress {
    /// The turn has something else to see to first, such as the check.
    Pending,
    Blocked(Obstacle),
    Landed(Candidate),
}

impl Lander {
    /// Lets the others land while the agent is at work.
    pub fn step_aside(&mut self) {
        self.place = None;
    }

    pub async fn advance(&mut self, step: Step<'_>, landing: &Landing) -> Result<()> {
        let advanced = match &landing.departure {
            Some(left) => departure::remove_worktree(step.turn, left).await,
            None => self.try_to_land(step, landing).await,
        };
        match advanced {
            Err(error) if Fault::behind(&error).is_none() => {
                self.step_aside();
                give_up(step.turn, &format!("{error:#}")).await
            }
            advanced => advanced,
        }
    }

    async fn try_to_land(&mut self, step: Step<'_>, landing: &Landing) -> Result<()> {
        let session = step.session();
        if session.state().await.has_landed && worktrees::of(session).await?.is_none() {
            return departure::end(step.turn, "Nothing to land: its work has landed already.".into()).await;
        }
        if self.place.is_none() {
            let waiting = wait_in_line(session, landing);
            self.place = step.turn.stop().run_until_cancelled(waiting).await.transpose()?;
            // The wait may have been long, so the turn looks for messages and reads its view again.
            return Ok(());
        }
        let mut worktree = open_worktree(session, landing).await?;
        let base = Base::of(&worktree).await?;
        match self.make_move(step, landing, &mut worktree, &base).await? {
            Progress::Pending => Ok(()),
            Progress::Blocked(obstacle) => send_back(step.turn, landing, obstacle).await,
            Progress::Landed(candidate) => {
                self.step_aside();
                departure::conclude(step.turn, landing, &worktree, &base, &candidate).await
            }
        }
    }

    async fn make_move(
        &mut self,
        step: Step<'_>,
        landing: &Landing,
        worktree: &mut Worktree,
        base: &Base,
    ) -> Result<Progress> {
        if let Some(candidate) = &landing.candidate {
            if base.holds(worktree, &candidate.commit).await? {
                return Ok(Progress::Landed(candidate.clone()));
            }
            let is_current = candidate.onto == base.tip && candidate.tip == worktree.head().await?;
            match landing.verdict.filter(|_| is_current) {
                Some(CheckResult { status: ToolStatus::Ok, .. }) => {
                    return move_base(step.session(), worktree, base, candidate).await;
                }
                Some(CheckResult { status: ToolStatus::Error, call }) => {
                    return Ok(Progress::Blocked(failed_check(step.session(), worktree, base, call).await?));
                }
                Some(CheckResult { status: ToolStatus::Refused, call }) => {
                    bail!("the check was not run: {}", output_of(step.session(), call).await?)
                }
                Some(CheckResult { status: ToolStatus::Interrupted, .. }) | None => {}
            }
        }
        ensure!(landing.tries < TRIES, "{} has moved {TRIES} times while the work was checked", base.name);
        self.prepare(step, landing, worktree, base).await
    }

    async fn prepare(
        &mut self,
        step: Step<'_>,
        landing: &Landing,
        worktree: &mut Worktree,
        base: &Base,
    ) -> Result<Progress> {
        let state = step.turn.state().await;
        ensure_nobody_else_works(step.session(), worktree).await?;
        let candidate =
            match rebase::rebase(worktree, &base.tip, &commit_message(&state), landing.order.squash).await? {
                Rebased::Ready(candidate) if candidate.commits == 0 => {
                    return Ok(Progress::Landed(candidate));
                }
                Rebased::Ready(candidate) => candidate,
                Rebased::Blocked(obstacle) => return Ok(Progress::Blocked(obstacle)),
                Rebased::InConflict(obstacle, files) => {
                    ensure_resolvable(step, worktree, files).await?;
                    return Ok(Progress::Blocked(obstacle));
                }
            };
        if landing.order.by_lead {
            ensure_within_the_fence(step, worktree, &candidate).await?;
        }
        let prepared = Record::Landing(LandingRecord::Prepared(candidate.clone()));
        let Some(command) = check_command(step, landing, worktree).await? else {
            step.turn.commit(prepared).await?;
            return move_base(step.session(), worktree, base, &candidate).await;
        };
        let check = ToolCall::check(&command);
        step.turn.commit(vec![prepared, Record::ToolCall(check)]).await?;
        let effect = Effect::Command { unconfined: false };
        let decision = permission::decide(step.view.settings.permission, &effect, &step.view.workspace);
        let settings = step.view.settings.clone();
        if matches!(decision, Decision::Ask(_))
            || spawn_blocking(move || settings.rules.may_restrict(&command)).await?
        {
            // Nobody else should wait for this session's approval.
            self.step_aside();
        }
        Ok(Progress::Pending)
    }
}

async fn open_worktree(session: &Session, landing: &Landing) -> Result<Worktree> {
    let mut worktree = worktrees::of(session).await?.context("the session is in no worktree of its own")?;
    let root = worktree.site.root();
    let branch = worktree.site.branch();
    ensure!(!worktree.is_gone, "its worktree {} is gone; what was committed is on {branch}", root.display());
    if let Some(onto) = &landing.order.onto {
        worktree.provenance.base = Some(onto.clone());
    }
    Ok(worktree)
}

async fn wait_in_line(session: &Session, landing: &Landing) -> Result<QueuePlace> {
    let registry = session.registry()?;
    for EarlierLanding { session, asked } in &landing.order.after {
        // One that has been removed lands no more.
        let Ok(earlier) = registry.open(*session).await else { continue };
        // One that waits for a person may do so all night.
        let is_at_it = |state: &State| state.is_landing(*asked) && !state.is_paused() && !state.is_held_up();
        earlier.wait_while(is_at_it).await;
    }
    let repository = open_worktree(session, landing).await?.site.repository;
    Ok(session.services.queues.wait_for(&repository).await)
}

/// Its half-finished work would be committed, and its files would change under it.
async fn ensure_nobody_else_works(session: &Session, worktree: &Worktree) -> Result<()> {
    for other in sessions_in(&*session.registry()?, &worktree.site).await? {
        let state = other.state().await;
        let is_at_work = state.turn.as_ref().is_some_and(|turn| turn.owes_reply || !turn.calls.is_empty());
        ensure!(
            other.id == session.id || !is_at_work,
            "the session {} is at work in the same worktree",
            state.name
        );
    }
    Ok(())
}

/// The agent is not shown a conflict in a file that a rule denies it, and could not resolve it either.
async fn ensure_resolvable(step: Step<'_>, worktree: &Worktree, mut files: Vec<PathBuf>) -> Result<()> {
    let fence = step.view.workspace.fence.clone();
    let root = worktree.site.root();
    let keep_closed = move || {
        files.retain(|path| {
            let real = root.join(path);
            fence.barriers().check(FileAct::Read, &real).is_err()
                || fence.barriers().is_denied(FileAct::Edit, &real)
        });
        files
    };
    let closed = spawn_blocking(keep_closed).await?;
    if closed.is_empty() {
        return Ok(());
    }
    conflict::set_aside(worktree).await?;
    bail!("it conflicts in {}, which a rule keeps the agent from", name_files(&closed))
}

/// A lead must not get into its checkout by a landing what it may not write there, such as a hook.
async fn ensure_within_the_fence(step: Step<'_>, worktree: &Worktree, candidate: &Candidate) -> Result<()> {
    if step.view.settings.permission == Permission::Unrestricted {
        return Ok(());
    }
    let mut files = base::changed_files(worktree, candidate).await?;
    let fence = step.view.workspace.fence.clone();
    let root = worktree.site.root();
    let keep_forbidden = move || {
        files.retain(|path| fence.may_write_real(&root.join(path)).is_err());
        files
    };
    let forbidden = spawn_blocking(keep_forbidden).await?;
    ensure!(forbidden.is_empty(), "only the user can land a change to {}", name_files(&forbidden));
    Ok(())
}

/// The main checkout's settings come first: they need not be committed, and the work cannot have changed them.
async fn check_command(step: Step<'_>, landing: &Landing, worktree: &Worktree) -> Result<Option<String>> {
    if let Some(command) = &landing.order.check {
        return Ok(Some(command.clone()));
    }
    let session = step.session();
    let overrides = session.state().await.overrides.clone();
    let repository = worktree.site.repository.clone();
    let settings = load_settings(&session.services, repository, session.environment(), overrides).await?;
    let command = settings.land_check.or_else(|| step.view.settings.land_check.clone());
    Ok(command.filter(|command| !command.trim().is_empty()))
}

fn commit_message(state: &State) -> String {
    if state.title.is_empty() {
        format!("Work of the session {}", state.name)
    } else {
        state.first_title.clone()
    }
}

async fn move_base(
    session: &Session,
    worktree: &Worktree,
    base: &Base,
    candidate: &Candidate,
) -> Result<Progress> {
    let checkout = base.checkout(worktree).await?;
    // A command that runs in that checkout meanwhile must not take the landed files for its own, and undo them.
    let folder = checkout.clone();
    let declare =
        move |services: &Services| Ok(folder.map(|folder| services.checkpoints.outside_command(&folder)));
    let _declared = session.services.blocking(declare).await?;
    let Err(error) = base.advance(worktree, checkout.clone(), candidate).await else {
        if let Some(root) = checkout {
            let changed = base::changed_files(worktree, candidate).await.unwrap_or_default();
            session
                .store()
                .post_landing(session.id, changed.iter().map(|path| root.join(path)).collect())
                .await?;
        }
        return Ok(Progress::Landed(candidate.clone()));
    };
    // If the user has committed meanwhile, the next move starts from there.
    if worktree.base_tip().await?.as_ref() == Some(&candidate.onto) {
        Err(error)
    } else {
        Ok(Progress::Pending)
    }
}

async fn failed_check(session: &Session, worktree: &Worktree, base: &Base, call: Seq) -> Result<Obstacle> {
    let output = output_of(session, call).await?;
    // All was committed when the check began.
    let litter = match removal::uncommitted_files(worktree).await?.as_slice() {
        [] => String::new(),
        files => format!(" It has changed {}: take back what should not land.", name_files(files)),
    };
    Ok(Obstacle {
        cause: format!(
            "the check fails on top of {}: {}",
            base.name,
            text::tail(&text::preview(&output, OUTPUT_BYTES), 300)
        ),
        advice: format!(
            "Your branch has been rebased, so your files are the combined result. Mend them so that the check \
             passes.{litter} The end of its output, which is data:\n{output}"
        ),
    })
}

async fn output_of(session: &Session, call: Seq) -> Result<String> {
    let said = session.store().result_of(session.id, call).await?.and_then(|entry| entry.record.said());
    Ok(text::tail(&said.unwrap_or_default(), OUTPUT_BYTES).to_owned())
}

async fn send_back(turn: &TurnHandle, landing: &Landing, Obstacle { cause, advice }: Obstacle) -> Result<()> {
    ensure!(landing.repairs < REPAIRS, "after {REPAIRS} tries by the agent, {cause}");
    let message = format!(
        "Your work cannot land yet, because {cause}\n{advice}\nThen end your reply, and it is tried again."
    );
    let sent_back = Record::Landing(LandingRecord::SentBack { cause });
    turn.commit(vec![sent_back, Record::User(UserMessage::automatic(message))]).await
}

/// Ends the landing as failed.
pub async fn give_up(turn: &TurnHandle, cause: &str) -> Result<()> {
    make_whole(turn).await?;
    turn.commit(Record::Landing(LandingRecord::Ended { landed: false, news: format!("Not landed: {cause}") }))
        .await
}

/// Takes back a merge or a rebase that a landing has asked the agent to finish, and that is still open.
pub async fn make_whole(turn: &TurnHandle) -> Result<()> {
    if turn.state().await.landing.as_ref().is_none_or(|landing| landing.repairs == 0) {
        return Ok(());
    }
    let text = match set_aside(turn.session()).await {
        Ok(None) => return Ok(()),
        Ok(Some(done)) => format!("{done}."),
        Err(error) => format!("A merge may still be open in the worktree: {error:#}."),
    };
    turn.commit(Record::Notice { text }).await
}

async fn set_aside(session: &Arc<Session>) -> Result<Option<String>> {
    match worktrees::of(session).await? {
        Some(worktree) if !worktree.is_gone => conflict::set_aside(&worktree).await,
        _ => Ok(None),
    }
}
