//! The folders and the commands of one test.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::{fs, thread};

use rustix::fs::{Mode, OFlags};
use tempfile::TempDir;

use super::disk::Disk;
use super::{Model, PATIENCE, Peer, Pty, Reply, Request, Value, binary, json, say};

pub const ASKING: &str = "permission=approval";

pub struct World {
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    pub model: Model,
    /// It may hold the broker's socket, so it stays until the broker has been stopped.
    _disk: Option<Disk>,
    _folder: TempDir,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::after(command.spawn().unwrap())
    }

    pub fn after(child: Child) -> Self {
        let pid = child.id();
        let (done, ended) = mpsc::channel();
        thread::spawn(move || done.send(child.wait_with_output().unwrap()));
        let output = ended.recv_timeout(PATIENCE).unwrap_or_else(|_| {
            super::kill(pid);
            panic!("a command never ended: {:?}", ended.recv().unwrap())
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self.out
    }

    /// Standard error, of a command that must have ended with `code`.
    #[track_caller]
    pub fn fails(self, code: i32) -> String {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self.err
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err))
    }
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let home = root.join("home");
        let project = root.join("project");
        fs::create_dir_all(project.join(".git")).unwrap();
        Self { root, home, project, model: Model::start(), _disk: None, _folder: folder }
    }

    /// `folder` is `home` or `project`. Returns nothing where the test has to be skipped.
    pub fn with_small_disk(folder: &str, size: &str) -> Option<Self> {
        let mut world = Self::new();
        world._disk = Some(Disk::mount(&world, folder, size)?);
        Some(world)
    }

    /// With a session named `s` that has these settings.
    pub fn with_session(settings: &[&str]) -> Self {
        let world = Self::new();
        world.create("s", settings);
        world
    }

    /// With a session named `s` whose agent need not ask.
    pub fn unrestricted() -> Self {
        Self::with_session(&["permission=unrestricted"])
    }

    /// With a session named `s` whose agent must ask before every change.
    pub fn asking() -> Self {
        Self::with_session(&[ASKING])
    }

    /// Its broker was started from a shell that had run `ulimit` with these arguments.
    pub fn limited(limit: &str) -> Self {
        let world = Self::new();
        Ran::of(&mut world.limited_command(limit, &["broker", "start"])).ok();
        world
    }

    pub fn limited_command(&self, limit: &str, arguments: &[&str]) -> Command {
        let mut command = self.program("bash");
        command.args(["-c", &format!(r#"ulimit {limit} && exec "$0" "$@""#), &binary()]).args(arguments);
        command
    }

    pub fn create(&self, name: &str, settings: &[&str]) {
        Ran::of(
            self.command(&["new", "-d", "-s", name])
                .args(settings.iter().flat_map(|setting| ["-c", setting])),
        )
        .ok();
    }

    /// Any program, in the project and with the environment that snaga gets.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(if self.project.exists() { &self.project } else { &self.root }).env_clear();
        command.envs([("PATH", "/usr/bin:/bin"), ("TERM", "xterm-256color"), ("SNAGA_MODEL", "scripted")]);
        command.envs([("SNAGA_BASE_URL", self.model.url.as_str()), ("SNAGA_API_KEY", "the-secret-key")]);
        command.env("SNAGA_HOME", &self.home).env("HOME", &self.root);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(binary());
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        // It may refuse the input before the end.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        Ran::after(child)
    }

    pub fn tui(&self, arguments: &[&str]) -> Pty {
        let pty = Pty::spawn(&self.command(arguments), 100, 30);
        pty.shows("─");
        pty
    }

    #[track_caller]
    pub fn send(&self, text: &str) -> String {
        self.run(&["send", "-t", "s", text]).ok()
    }

    /// Sends to `s` and returns the reply.
    #[track_caller]
    pub fn ask(&self, text: &str) -> String {
        self.pipe(&["send", "-t", "s", "--wait", "-"], text).ok()
    }

    pub fn wait(&self) -> Ran {
        self.run(&["wait", "-t", "s", "--timeout", "60"])
    }

    /// Has the model make these calls in `s`, and returns what it is told of each.
    #[track_caller]
    pub fn results(&self, reply: Reply) -> Vec<String> {
        let count = reply.calls.len();
        self.model.script([reply, say("done")]);
        self.ask("go");
        let request = self.model.last();
        request.results().rchunks(count).next().unwrap().iter().map(|result| result.to_string()).collect()
    }

    #[track_caller]
    pub fn result(&self, reply: Reply) -> String {
        self.results(reply).remove(0)
    }

    /// What the model is told of a command, less the line that says that it succeeded.
    #[track_caller]
    pub fn output(&self, command: &str) -> String {
        self.result(super::shell(command)).trim_end_matches("[exit 0]").to_owned()
    }

    pub fn events(&self) -> Vec<Value> {
        self.run(&["log", "-t", "s", "--json"])
            .ok()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn events_of(&self, kind: &str) -> Vec<Value> {
        self.events().into_iter().filter(|event| event["type"] == kind).collect()
    }

    pub fn sessions(&self) -> Vec<Value> {
        serde_json::from_value(self.run(&["ls", "--json"]).json()).unwrap()
    }

    pub fn info(&self) -> Value {
        self.sessions().into_iter().find(|session| session["name"] == "s").unwrap()
    }

    pub fn broker(&self) -> Value {
        self.run(&["broker", "status", "--json"]).json()
    }

    pub fn broker_pid(&self) -> u32 {
        self.broker()["pid"].as_u64().unwrap() as u32
    }

    /// The process that holds the commands of the session `s`.
    #[track_caller]
    pub fn holder_pid(&self) -> u32 {
        let arguments = format!("--holder\0{}\0", self.home.join("data/spool/1").display());
        let is_holder = |pid: &u32| proc_text(*pid, "cmdline").ends_with(&arguments);
        all_pids().filter(is_holder).min().expect("no holder runs")
    }

    /// The processes that hold the commands of any session.
    pub fn holder_pids(&self) -> Vec<u32> {
        let arguments = format!("--holder\0{}/", self.home.join("data/spool").display());
        all_pids().filter(|pid| proc_text(*pid, "cmdline").contains(&arguments)).collect()
    }

    /// The number by which this test knows the process that a confined command of `s` knows as `inner`.
    #[track_caller]
    pub fn outer_pid(&self, inner: u32) -> u32 {
        let holder = self.holder_pid();
        let field = |pid, name| -> Option<u32> {
            let status = proc_text(pid, "status");
            status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().last()?.parse().ok()
        };
        let is_held =
            |pid| std::iter::successors(Some(pid), |&pid| field(pid, "PPid:")).any(|it| it == holder);
        let is_it = |&pid: &u32| pid != inner && field(pid, "NSpid:") == Some(inner) && is_held(pid);
        all_pids().find(is_it).expect("no such process is in the sandbox")
    }

    /// The same for each number in `text`.
    #[track_caller]
    pub fn outer_pids(&self, text: &str) -> Vec<u32> {
        text.split_whitespace()
            .filter_map(|word| word.parse().ok())
            .map(|inner| self.outer_pid(inner))
            .collect()
    }

    pub fn crash_broker(&self) {
        super::kill(self.broker_pid());
    }

    pub fn socket(&self) -> PathBuf {
        self.home.join("data/run/broker.sock")
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home.join("data/snaga.db")).unwrap()
    }

    pub fn database_bytes(&self) -> u64 {
        let pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        self.database().query_one(pages, [], |row| row.get(0)).unwrap()
    }

    pub fn stored_bytes(&self) -> u64 {
        Ran::of(self.program("du").arg("-sb").arg(&self.home))
            .ok()
            .split('\t')
            .next()
            .unwrap()
            .parse()
            .unwrap()
    }

    pub fn peer(&self) -> Peer {
        Peer::connect(&self.socket()).greet()
    }

    /// A peer that, like a real client, starts the broker if need be.
    pub fn owner(&self) -> Peer {
        self.run(&["broker", "start"]).ok();
        self.peer()
    }

    /// A peer that follows `s` from its start, deltas included.
    pub fn follower(&self) -> Peer {
        let mut peer = self.peer();
        let session = peer.id_of("s");
        peer.call("subscribe", json!({"session": session, "from": {"after": 0}, "deltas": true}));
        peer
    }

    /// `path` is relative to the project.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn configure(&self, toml: impl AsRef<[u8]>) {
        self.write(self.home.join("config.toml"), toml);
    }

    /// Makes the project a repository, with all its files in one commit.
    pub fn commit_all(&self) {
        self.git("init -q -b main . && git add -A && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first");
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        Ran::of(self.program("sh").args(["-c", &format!("git {arguments}")])).ok()
    }

    /// Has the model answer `text` with these replies and then a last word.
    #[track_caller]
    pub fn turn(&self, text: &str, replies: impl IntoIterator<Item = Reply>) -> Request {
        self.model.script(replies.into_iter().chain([say("done")]));
        self.ask(text);
        self.model.last()
    }

    /// A command that waits until [`Self::open_gate`].
    pub fn gate(&self) -> &'static str {
        Ran::of(self.program("mkfifo").arg("gate")).ok();
        "cat gate"
    }

    pub fn open_gate(&self) {
        // Without a reader this fails, where a plain open would wait for ever.
        let open =
            || rustix::fs::open(self.project.join("gate"), OFlags::WRONLY | OFlags::NONBLOCK, Mode::empty());
        super::eventually("a command waits at the gate", || open().is_ok());
    }
}

fn all_pids() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// Empty if the process has gone.
pub fn proc_text(pid: u32, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
}

pub fn children_of(parent: u32) -> Vec<u32> {
    all_pids().filter(|pid| proc_text(*pid, "status").contains(&format!("\nPPid:\t{parent}\n"))).collect()
}

impl Drop for World {
    fn drop(&mut self) {
        if self.run(&["broker", "status"]).code == 0 {
            let listed =
                serde_json::from_str::<Vec<Value>>(&self.run(&["ls", "--json"]).out).unwrap_or_default();
            listed
                .iter()
                .for_each(|session| drop(self.run(&["kill", "-t", session["name"].as_str().unwrap()])));
            self.run(&["broker", "stop"]);
        }
        let log = fs::read_to_string(self.home.join("data/broker_rCURRENT.log")).unwrap_or_default();
        if log.contains("panicked") {
            eprintln!("{log}");
            assert!(std::thread::panicking(), "the broker panicked");
        }
    }
}
