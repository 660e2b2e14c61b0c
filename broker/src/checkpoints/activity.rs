//! Who is changing what right now, across all sessions.
//!
//! A file has one writer at a time. Commands wait for nobody, so each is told what went on beside it.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use snaga_shared::SessionId;
use tokio::sync::Notify;

use super::edits::{Edit, Edits};
use super::left_running::LeftRunning;
use crate::panics::lock;
use crate::record::Digest;

/// No command runs this long, so an older note belongs to a call that nobody will take up.
const NOTE_LIFETIME: Duration = Duration::from_hours(48);

/// The session that makes a change.
#[derive(Clone, Copy)]
pub struct Actor {
    pub session: SessionId,
    /// A lead and its sub-agents are one team, which goes by the lead's id.
    pub team: SessionId,
}

/// What others have done in the folder of a command while it ran. All paths are absolute.
#[derive(Clone, Default)]
pub struct Company {
    pub writes: BTreeMap<PathBuf, Writes>,
    pub commands: Vec<Arc<Footprint>>,
}

/// The writes to one file.
#[derive(Clone, Default)]
pub struct Writes {
    /// A write of which no checkpoint was taken is missing here.
    pub edits: Vec<Edit>,
    pub teams: Vec<Option<SessionId>>,
}

/// Where a command runs, and what is known of its changes so far.
#[derive(Default)]
pub struct Footprint {
    pub folder: PathBuf,
    pub team: Option<SessionId>,
    /// This is unset until the command may start, and then `None` if no snapshot was taken.
    pub before: OnceLock<Option<Digest>>,
    pub after: OnceLock<Digest>,
    /// This counts up as commands begin.
    pub number: u64,
}

/// What a later broker must know of a command that outlives this one. A file holds it as JSON.
#[derive(Serialize, Deserialize)]
struct Note {
    folder: PathBuf,
    session: SessionId,
    written: Vec<(PathBuf, Vec<Option<SessionId>>)>,
    commands: Vec<(PathBuf, Option<SessionId>)>,
    #[serde(default)]
    left_running: Vec<LeftRunning>,
}

/// A command whose changes are to be attributed.
struct Watched {
    folder: PathBuf,
    company: Company,
    left_running: Vec<LeftRunning>,
}

/// So many of the commands in a company were known before some moment.
#[derive(Clone, Copy)]
pub struct CompanyMark(usize);

#[derive(Default)]
struct Board {
    /// Each file that is being written, with the team of its writer.
    claimed: HashMap<PathBuf, Option<SessionId>>,
    running: Vec<Arc<Footprint>>,
    watched: HashMap<SessionId, Watched>,
    commands_begun: u64,
}

pub struct Activity {
    notes: PathBuf,
    board: Mutex<Board>,
    released: Notify,
}

/// While this lives, nobody else in the broker writes these files.
pub struct FileClaim {
    activity: Arc<Activity>,
    paths: Vec<PathBuf>,
}

/// While this lives, what changes in its folder is not taken for the work of another command there.
pub struct RunningCommand {
    activity: Arc<Activity>,
    pub(super) footprint: Arc<Footprint>,
}

impl Activity {
    /// Takes over the notes that an earlier broker has left in the folder `notes`.
    pub fn new(notes: PathBuf) -> Self {
        let files = fs::read_dir(&notes).into_iter().flatten().flatten();
        let watched = files.filter_map(|file| Note::read(&file.path())).map(Note::into_watched).collect();
        Self { notes, board: Mutex::new(Board { watched, ..Board::default() }), released: Notify::new() }
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.board)
    }

    /// Waits until all of `paths` are free, and takes them in one step, so that no two claims can deadlock.
    pub async fn claim(self: &Arc<Self>, paths: Vec<PathBuf>, team: Option<SessionId>) -> FileClaim {
        self.wait_until(|board| {
            let are_free = !paths.iter().any(|path| board.claimed.contains_key(path));
            if are_free {
                board.claimed.extend(paths.iter().map(|path| (path.clone(), team)));
            }
            are_free
        })
        .await;
        FileClaim { activity: self.clone(), paths }
    }

    /// Waits for the writes that are under way beside the session's command.
    pub async fn await_writes_beside(&self, session: SessionId) {
        let claimed: Vec<_> = self.board().claimed.keys().cloned().collect();
        for path in claimed {
            self.wait_until(|board| {
                let is_near = board.watched.get(&session).is_some_and(|it| path.starts_with(&it.folder));
                !is_near || !board.claimed.contains_key(&path)
            })
            .await;
        }
    }

    async fn wait_until(&self, mut holds: impl FnMut(&mut Board) -> bool) {
        loop {
            let released = self.released.notified();
            if holds(&mut self.board()) {
                return;
            }
            released.await;
        }
    }

    /// Tells the commands that run in or around `folder` of a new one, and the new one of them if it is watched.
    pub fn begin_command(self: &Arc<Self>, folder: &Path, by: Option<Actor>) -> RunningCommand {
        let mut board = self.board();
        board.commands_begun += 1;
        let footprint = Arc::new(Footprint {
            folder: folder.to_owned(),
            team: by.map(|actor| actor.team),
            number: board.commands_begun,
            ..Footprint::default()
        });
        for (&session, watched) in &mut board.watched {
            if overlap(folder, &watched.folder) && by.is_none_or(|actor| actor.session != session) {
                watched.company.commands.push(footprint.clone());
                self.save(session, watched);
            }
        }
        board.running.push(footprint.clone());
        RunningCommand { activity: self.clone(), footprint }
    }

    /// Begins to collect what goes on beside `command`, on top of what `known` holds.
    pub fn watch(&self, session: SessionId, command: &RunningCommand, known: Company) {
        self.watch_on(&mut self.board(), session, command, known);
    }

    fn watch_on(&self, board: &mut Board, session: SessionId, command: &RunningCommand, known: Company) {
        let folder = command.footprint.folder.clone();
        let mut company = known;
        let others = board.running.iter().filter(|other| !Arc::ptr_eq(other, &command.footprint));
        company.commands.extend(others.filter(|other| overlap(&folder, &other.folder)).cloned());
        for (path, team) in board.claimed.iter().filter(|(path, _)| path.starts_with(&folder)) {
            company.writes.entry(path.clone()).or_default().add_team(*team);
        }
        let earlier = board.watched.remove(&session).filter(|earlier| earlier.folder == folder);
        for other in board.watched.values().filter(|other| overlap(&folder, &other.folder)) {
            let running = other.left_running.iter().find(|command| command.is_running());
            company
                .commands
                .extend(running.map(|command| Footprint::unseen(other.folder.clone(), Some(command.team))));
        }
        let left_running = earlier.map(|earlier| earlier.left_running).unwrap_or_default();
        let watched = Watched { folder, company, left_running };
        self.save(session, &watched);
        board.watched.insert(session, watched);
    }

    /// What is running now is listed once more, so that all before the mark can be dropped.
    pub fn mark_company(&self, session: SessionId, command: &RunningCommand) -> CompanyMark {
        let mut board = self.board();
        let known = board.watched.get_mut(&session).map(|watched| std::mem::take(&mut watched.company));
        let known = known.unwrap_or_default();
        let mark = CompanyMark(known.commands.len());
        self.watch_on(&mut board, session, command, known);
        mark
    }

    pub fn leave_running(&self, by: Actor, CompanyMark(mark): CompanyMark, commands: Vec<LeftRunning>) {
        let mut board = self.board();
        let Some(own) = board.watched.get_mut(&by.session) else { return };
        own.company.commands.drain(..mark.min(own.company.commands.len()));
        own.left_running = commands;
        let folder = own.folder.clone();
        for (&session, watched) in board.watched.iter_mut().filter(|(_, it)| overlap(&folder, &it.folder)) {
            if session != by.session {
                watched.company.commands.push(Footprint::unseen(folder.clone(), Some(by.team)));
            }
            self.save(session, watched);
        }
    }

    /// Returns `None` if the session's command was not watched all along.
    pub fn company_of(&self, session: SessionId) -> Option<Company> {
        self.board().watched.get(&session).map(|watched| watched.company.clone())
    }

    pub fn unwatch(&self, session: SessionId) {
        if self.board().watched.remove(&session).is_some() {
            // A note that stays behind expires.
            let _ = fs::remove_file(self.note_path(session));
        }
    }

    /// Returns the snapshots that the commands in `folder` have begun with.
    pub fn snapshots_in_use(&self, folder: &Path) -> Vec<Digest> {
        let board = self.board();
        let here = board.running.iter().filter(|command| command.folder == folder);
        here.filter_map(|command| command.before.get()?.clone()).collect()
    }

    fn note_path(&self, session: SessionId) -> PathBuf {
        self.notes.join(session.to_string())
    }

    /// Without its note, a later broker attributes nothing to the command, which is the safe side.
    fn save(&self, session: SessionId, watched: &Watched) {
        let path = self.note_path(session);
        if let Err(error) = Note::of(session, watched).write(&self.notes, &path) {
            tracing::warn!("cannot write {}: {error:#}", path.display());
            let _ = fs::remove_file(path);
        }
    }
}

impl FileClaim {
    /// Tells the commands that run around these files of the write. It blocks, and must come before the write.
    pub fn announce(&self) {
        let Board { claimed, watched, .. } = &mut *self.activity.board();
        for (&session, watched) in watched {
            let mut is_news = false;
            for path in self.paths.iter().filter(|path| path.starts_with(&watched.folder)) {
                let team = claimed.get(path).copied().flatten();
                is_news |= watched.company.writes.entry(path.clone()).or_default().add_team(team);
            }
            if is_news {
                self.activity.save(session, watched);
            }
        }
    }

    /// Tells them what the write has done in the workspace `root`.
    pub(super) fn explain(&self, root: &Path, edits: &Edits) {
        for watched in self.activity.board().watched.values_mut() {
            for (path, history) in edits.all() {
                if let Some(writes) = watched.company.writes.get_mut(&root.join(path)) {
                    writes.edits.extend(history.edits().cloned());
                }
            }
        }
    }
}

impl Drop for FileClaim {
    fn drop(&mut self) {
        let mut board = self.activity.board();
        for path in &self.paths {
            board.claimed.remove(path);
        }
        self.activity.released.notify_waiters();
    }
}

impl RunningCommand {
    /// Declares that the command may start, and that no snapshot will tell what it changes.
    pub(super) fn unseen(self) -> Self {
        self.footprint.before.get_or_init(|| None);
        self
    }
}

impl Drop for RunningCommand {
    fn drop(&mut self) {
        self.activity.board().running.retain(|command| !Arc::ptr_eq(command, &self.footprint));
    }
}

impl Footprint {
    /// Stands for a command that may change anything in `folder`.
    fn unseen(folder: PathBuf, team: Option<SessionId>) -> Arc<Self> {
        Arc::new(Self { folder, team, before: None.into(), ..Self::default() })
    }
}

impl Writes {
    /// Returns whether the team is new.
    fn add_team(&mut self, team: Option<SessionId>) -> bool {
        let is_new = !self.teams.contains(&team);
        if is_new {
            self.teams.push(team);
        }
        is_new
    }
}

impl Note {
    fn of(session: SessionId, Watched { folder, company, left_running }: &Watched) -> Self {
        let written = company.writes.iter().map(|(path, writes)| (path.clone(), writes.teams.clone()));
        let mut commands: Vec<_> = company.commands.iter().map(|it| (it.folder.clone(), it.team)).collect();
        commands.dedup();
        Self {
            folder: folder.clone(),
            session,
            written: written.collect(),
            commands,
            left_running: left_running.clone(),
        }
    }

    fn into_watched(self) -> (SessionId, Watched) {
        let writes =
            self.written.into_iter().map(|(path, teams)| (path, Writes { edits: Vec::new(), teams }));
        let commands =
            self.commands.into_iter().map(|(folder, team)| Footprint::unseen(folder, team)).collect();
        let company = Company { writes: writes.collect(), commands };
        (self.session, Watched { folder: self.folder, company, left_running: self.left_running })
    }

    fn read(path: &Path) -> Option<Self> {
        if path.metadata().ok()?.modified().ok()?.elapsed().is_ok_and(|age| age > NOTE_LIFETIME) {
            fs::remove_file(path).ok()?;
        }
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    fn write(&self, folder: &Path, path: &Path) -> Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        Ok(fs::write(path, serde_json::to_vec(self)?)?)
    }
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}
