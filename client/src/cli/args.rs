//! The command line's grammar.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use snaga_shared::ApprovalScope;
use snaga_shared::paths::Paths;
use snaga_shared::{Grouping, LogLevel, OtherAgent, Role, Timestamp, durations};
use strum::VariantNames;

use super::web::Web;
use crate::link::Route;

/// tmux for a coding agent. With no command: a new session in this folder.
#[derive(Parser)]
#[command(
    name = "snaga",
    version,
    after_help = "A new session with a first message: snaga \"A PROMPT\"\nOne turn, for scripts: snaga -p PROMPT (see snaga -p --help)"
)]
pub struct Cli {
    /// Attach to this folder's latest session
    #[arg(long = "continue")]
    pub resume: bool,
    /// Give the new session a git worktree of its own
    #[arg(long, conflicts_with = "resume")]
    pub worktree: bool,
    #[command(flatten)]
    pub location: Location,
    #[command(flatten)]
    pub overrides: Overrides,
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The first message. It stands where a subcommand would, so `invocation` reads it.
    #[arg(skip)]
    pub prompt: Option<String>,
}

#[derive(Args)]
pub struct Location {
    /// Work in this folder
    #[arg(short = 'C', value_name = "DIR", global = true, default_value = ".", hide_default_value = true)]
    pub folder: PathBuf,
    /// Use the broker on another machine, through ssh. Paths are then that machine's
    #[arg(long, global = true, conflicts_with = "socket")]
    pub host: Option<String>,
    /// Use sessions that another account shares, at the socket that `share` printed
    #[arg(long, value_name = "PATH", global = true)]
    pub socket: Option<PathBuf>,
}

impl Location {
    pub fn route(&self) -> std::io::Result<Route> {
        if let Some(host) = &self.host {
            Ok(Route::Ssh(host.clone()))
        } else if let Some(socket) = &self.socket {
            Ok(Route::Guest(socket.clone()))
        } else {
            Ok(Route::Own(Paths::from_environment()?))
        }
    }
}

#[derive(Args, Clone, Default)]
pub struct Overrides {
    /// Override a setting for the session (repeatable)
    #[arg(short = 'c', value_name = "KEY=VALUE")]
    pub settings: Vec<String>,
    /// The same as -c model=NAME
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
}

impl Overrides {
    /// Turns `--model` into the setting that it stands for.
    pub fn expand(&mut self) {
        self.settings.extend(self.model.take().map(|name| format!("model={name}")));
    }
}

#[derive(Args)]
pub struct Target {
    /// A session's name, or the start of one [default: this folder's latest]
    #[arg(short = 't', value_name = "NAME")]
    pub name: Option<String>,
}

/// The session of a command that also takes its name without `-t`.
#[derive(Args)]
pub struct ShownTarget {
    #[command(flatten)]
    target: Target,
    /// The same as -t NAME
    #[arg(value_name = "NAME", conflicts_with = "name")]
    session: Option<String>,
}

impl From<ShownTarget> for Target {
    fn from(ShownTarget { target, session }: ShownTarget) -> Self {
        Self { name: target.name.or(session) }
    }
}

#[derive(Args)]
pub struct Targets {
    /// A session's name, or the start of one (repeatable) [default: this folder's latest]
    #[arg(short = 't', value_name = "NAME")]
    names: Vec<String>,
    #[arg(value_name = "NAME", hide = true)]
    bare: Vec<String>,
}

impl Targets {
    pub fn names(self) -> Vec<String> {
        [self.names, self.bare].concat()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a session
    New(New),
    /// Show a session, and take part in it
    #[command(visible_alias = "a")]
    Attach(Attach),
    /// Show a session, read-only
    Watch(ShownTarget),
    /// List sessions
    Ls {
        /// Print a JSON array; with -f, one session a line
        #[arg(long)]
        json: bool,
        /// Go on, with a line each time a session appears, changes its state or goes
        #[arg(short = 'f', long)]
        follow: bool,
    },
    /// Send a message or a slash command
    Send(Send),
    /// Wait until sessions stop working. Exit 0 idle, 1 failed or stopped, 3 waiting for a person, 124 timed out
    Wait {
        #[command(flatten)]
        targets: Targets,
        /// Give up after this long
        #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
        timeout: Option<Duration>,
    },
    /// Allow the call that waits for approval
    Approve {
        #[command(flatten)]
        answer: PendingApproval,
        #[command(flatten)]
        reach: Reach,
    },
    /// Refuse the call that waits for approval
    Deny {
        #[command(flatten)]
        answer: PendingApproval,
        /// Tell the agent why
        #[arg(short = 'm', long)]
        reason: Option<String>,
    },
    /// Stop the turn
    Interrupt(Target),
    /// Continue an interrupted or paused turn, with this shell's environment
    Resume {
        #[command(flatten)]
        target: Target,
        /// Every interrupted session
        #[arg(long, conflicts_with_all = ["name", "settings", "model"])]
        all: bool,
        #[command(flatten)]
        overrides: Overrides,
    },
    /// Print a session's transcript
    Log(Log),
    /// Show how full a session's context is
    Context {
        #[command(flatten)]
        target: Target,
        /// Print {used, budget, compacts_at, …} in tokens
        #[arg(long)]
        json: bool,
    },
    /// Find the code in this folder that best matches a description
    Search {
        /// Print a JSON array of {path, start_line, end_line, score, symbol, text}
        #[arg(long)]
        json: bool,
        /// At most this many passages
        #[arg(short = 'n', value_name = "N", default_value_t = 10)]
        limit: u32,
        /// Words, an error message or a whole bug report; - reads standard input
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// Branch a new session off another, and print its name
    Fork {
        #[command(flatten)]
        target: Target,
        /// Its name
        #[arg(short = 's', value_name = "NAME")]
        new_name: Option<String>,
        #[arg(value_name = "NAME", hide = true, conflicts_with = "new_name")]
        bare: Option<String>,
        /// Keep only this many turns
        #[arg(long, value_name = "TURN")]
        at: Option<usize>,
        /// Give it a git worktree of its own
        #[arg(long)]
        worktree: bool,
    },
    /// Print what a session has changed; for a worktree, against the branch that it started from
    Diff {
        #[command(flatten)]
        target: Target,
        /// Print a line for each file, and no patch
        #[arg(long)]
        stat: bool,
    },
    /// Put the work of worktree sessions on the branch that they started from. Exit 0 if all of it landed
    Land(Land),
    /// Print one line on all sessions, for the status bar of tmux
    Status,
    /// Show or change what the agent remembers of you and this project
    #[command(subcommand)]
    Memory(Memory),
    /// List this project's sessions, or search what was said in them
    History {
        /// Go to the best match in the terminal UI, with the others listed
        #[arg(long)]
        open: bool,
        words: Vec<String>,
    },
    /// Rename a session
    Rename {
        #[command(flatten)]
        target: Target,
        new_name: String,
    },
    /// Stop a session's work and keep its history
    Kill(Targets),
    /// Delete a session and its history, and its worktree if that holds nothing unlanded
    Rm {
        /// The session's whole name (repeatable)
        #[arg(short = 't', value_name = "NAME", required_unless_present = "bare")]
        names: Vec<String>,
        #[arg(value_name = "NAME", hide = true)]
        bare: Vec<String>,
    },
    /// Let another account on this machine into a session
    Share {
        #[command(flatten)]
        target: Target,
        #[arg(long)]
        user: String,
        /// watch, suggest, or drive, which lets them run commands as you
        #[arg(long, value_parser = parse_role, default_value = "watch")]
        role: Role,
    },
    /// Shut a guest out, at once
    Unshare {
        #[command(flatten)]
        target: Target,
        /// [default: every guest]
        #[arg(long)]
        user: Option<String>,
    },
    /// Write a consistent copy of all sessions to a new file
    Backup { file: PathBuf },
    /// Write one session to a new file
    Export {
        #[command(flatten)]
        target: Target,
        file: PathBuf,
    },
    /// Add an exported session, or one of Claude Code, Codex or pi, to work in this folder, and print its name
    Import(Import),
    /// Trust this project's settings and MCP servers, as their files are now
    Trust,
    /// Store a provider's key, which a pipe can give, or sign in with ChatGPT
    Login {
        /// anthropic, openai, openrouter, deepseek, gemini, bedrock, azure or chatgpt [default: asks]
        provider: Option<String>,
        /// Sign in to this MCP server, by its name or its URL
        #[arg(long, value_name = "NAME", conflicts_with = "provider")]
        mcp: Option<String>,
    },
    /// Remove a stored key or sign-in
    Logout {
        /// [default: the only one that is stored]
        provider: Option<String>,
        /// Sign out of this MCP server
        #[arg(long, value_name = "NAME", conflicts_with = "provider")]
        mcp: Option<String>,
    },
    /// Show what all sessions have used and cost
    Usage {
        /// Print {total, rows, cache_misses}
        #[arg(long)]
        json: bool,
        /// Count only from then on: a time such as 7d, or a day such as 2026-12-01
        #[arg(long, value_name = "WHEN", value_parser = parse_since)]
        since: Option<Timestamp>,
        /// What each row stands for
        #[arg(long, default_value_t, value_parser = PossibleValuesParser::new(Grouping::VARIANTS).try_map(|name| name.parse::<Grouping>()))]
        by: Grouping,
    },
    /// Check the broker, settings, database, sandbox and model; exit 1 on a fault
    Doctor {
        /// Print an array of {name, found, fix}
        #[arg(long)]
        json: bool,
    },
    /// Serve an editor, in the Agent Client Protocol on standard input and output
    Acp {
        #[command(flatten)]
        overrides: Overrides,
        /// Do as `snaga login` does. An editor adds this to its command when there is no model
        #[arg(long)]
        login: bool,
    },
    /// Serve every session to a browser or a phone, and print the address
    Web(Web),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(hide = true)]
    Manual,
    /// Manage the process that owns the sessions
    #[command(subcommand)]
    Broker(Broker),
}

#[derive(Args)]
pub struct New {
    /// Its name [default: the folder's]
    #[arg(short = 's', value_name = "NAME")]
    pub name: Option<String>,
    /// Stay detached, and print the name
    #[arg(short = 'd')]
    pub detached: bool,
    /// Give it a git worktree of its own
    #[arg(long)]
    pub worktree: bool,
    /// Let it start sub-agents
    #[arg(long)]
    pub multi: bool,
    #[command(flatten)]
    pub overrides: Overrides,
    /// The first message; - reads standard input
    pub prompt: Vec<String>,
}

#[derive(Args)]
pub struct Attach {
    #[command(flatten)]
    pub target: ShownTarget,
    /// Only watch
    #[arg(short = 'r', conflicts_with_all = ["detach_others", "settings", "model"])]
    pub read_only: bool,
    /// Detach the other clients
    #[arg(short = 'd')]
    pub detach_others: bool,
    #[command(flatten)]
    pub overrides: Overrides,
}

#[derive(Args)]
pub struct Send {
    #[command(flatten)]
    pub target: Target,
    /// Print the reply, and exit as `wait` does
    #[arg(long)]
    pub wait: bool,
    #[command(flatten)]
    pub overrides: Overrides,
    /// The text; - reads standard input
    #[arg(required = true)]
    pub text: Vec<String>,
}

#[derive(Args)]
pub struct Import {
    /// Its name [default: the folder's]
    #[arg(short = 's', value_name = "NAME", requires = "file")]
    pub name: Option<String>,
    /// List the sessions that this agent has had in this folder, or find FILE among them by its id
    #[arg(long, value_name = "AGENT", value_parser = PossibleValuesParser::new(OtherAgent::VARIANTS).try_map(|name| name.parse::<OtherAgent>()))]
    pub from: Option<OtherAgent>,
    /// Print the list as a JSON array of {path, modified, bytes, title}
    #[arg(long, conflicts_with = "file")]
    pub json: bool,
    #[arg(required_unless_present = "from")]
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Land {
    /// A session's name, or the start of one (repeatable; they land in this order) [default: this folder's latest]
    #[arg(short = 't', value_name = "NAME")]
    pub names: Vec<String>,
    /// Land every session that has a worktree of this repository, oldest first
    #[arg(long, conflicts_with = "names")]
    pub all: bool,
    /// A command that must pass on the combined result [default: the setting land.check]
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Land each session's work as one commit
    #[arg(long)]
    pub squash: bool,
    /// Keep the worktree, and the session in it
    #[arg(long)]
    pub keep: bool,
    /// Land on this branch, and not on the one that the worktree started from
    #[arg(long, value_name = "BRANCH")]
    pub onto: Option<String>,
    /// Land the work as it stands, although its agent has failed or was interrupted
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct PendingApproval {
    #[command(flatten)]
    pub target: Target,
    /// Answer only this approval
    pub id: Option<u64>,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Reach {
    /// And its like from now on, as the approval offers
    #[arg(long)]
    pub always: bool,
    /// And its like in every session of this project
    #[arg(long)]
    pub project: bool,
    /// And its like in every project
    #[arg(long)]
    pub everywhere: bool,
}

impl Reach {
    pub fn scope(&self) -> Option<ApprovalScope> {
        self.project
            .then_some(ApprovalScope::Project)
            .or(self.everywhere.then_some(ApprovalScope::Everywhere))
    }
}

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    pub target: Target,
    /// Print one event a line
    #[arg(long)]
    pub json: bool,
    /// Go on printing as the session does
    #[arg(short = 'f', long)]
    pub follow: bool,
}

#[derive(Subcommand)]
pub enum Memory {
    /// List the facts, or those with any of these words
    List {
        /// Print a JSON array of {id, text, scope, source, at}
        #[arg(long)]
        json: bool,
        words: Vec<String>,
    },
    /// Add a fact, and print its id
    Add {
        /// For every project, and not only this one
        #[arg(long)]
        user: bool,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Replace the text of a fact
    Edit {
        id: u64,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Delete a fact, by its id or by text that only it holds
    Forget {
        #[arg(required = true, value_name = "ID|TEXT")]
        which: Vec<String>,
    },
    /// Print all facts as JSON
    Export,
}

#[derive(Subcommand)]
pub enum Broker {
    /// Start it in the background
    Start,
    /// Run it in the foreground
    Run,
    /// Say whether it runs; exit 1 if not
    Status {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Stop it. Open turns go on when the next one starts
    Stop,
    /// Move it to this binary while sessions work
    Upgrade,
    /// Set how much it writes to its log file, until it exits
    Log {
        #[arg(value_parser = PossibleValuesParser::new(LogLevel::VARIANTS).try_map(|name| name.parse::<LogLevel>()))]
        level: LogLevel,
    },
    /// The far end of --host
    #[command(hide = true)]
    Bridge,
}

/// Run one turn and print the reply. What would need approval is refused.
#[derive(Parser)]
#[command(
    name = "snaga",
    after_help = "Exit status: 0 done, 1 failed, 3 something was refused, 124 timed out"
)]
pub struct Print {
    /// Run one turn
    #[arg(short = 'p', long = "print", required = true)]
    _print: bool,
    /// Use a minimal prompt, and skip the probe, memory and checkpoints: the run cannot be undone
    #[arg(long)]
    pub fast: bool,
    /// Print {session, status, text, usage, files_changed, refused, error}
    #[arg(long, conflicts_with = "output_format")]
    pub json: bool,
    /// Print the reply, or JSON in Claude Code's shape
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub output_format: OutputFormat,
    /// Hold the answer to the JSON Schema in this file, and ask again if it does not fit
    #[arg(long, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,
    /// Claude Code demands this with stream-json, so scripts have it. It changes nothing
    #[arg(long = "verbose", hide = true)]
    _verbose: bool,
    /// The session's name [default: the folder's]
    #[arg(short = 's', value_name = "NAME")]
    pub name: Option<String>,
    /// Go on in this folder's latest session, or in the one that -s names
    #[arg(long = "continue", conflicts_with = "ephemeral")]
    pub resume: bool,
    /// Stop the turn after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
    /// Let it start sub-agents
    #[arg(long, conflicts_with = "resume")]
    pub multi: bool,
    /// Work in a git worktree of its own, which `snaga land` lands
    #[arg(long, conflicts_with = "resume")]
    pub worktree: bool,
    /// Leave no session behind
    #[arg(long)]
    pub ephemeral: bool,
    #[command(flatten)]
    pub location: Location,
    #[command(flatten)]
    pub overrides: Overrides,
    /// Piped standard input is added to it
    pub prompt: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OutputFormat {
    /// The reply
    Text,
    /// One object with the result
    Json,
    /// A line for each message as it comes, and then the result
    StreamJson,
}

fn parse_role(text: &str) -> Result<Role, String> {
    let known = Role::GRANTABLE.into_iter().find(|role| role.to_string() == text);
    known.ok_or_else(|| "expected watch, suggest or drive".to_owned())
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    let span = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    span.ok_or_else(|| "expected a number of seconds".to_owned())
}

/// Reads a length of time before now, or the start of a day in local time.
fn parse_since(text: &str) -> Result<Timestamp, String> {
    let ago = |span: Duration| {
        Timestamp(Timestamp::now().0.saturating_sub(span.as_millis().try_into().unwrap_or(u64::MAX)))
    };
    let day = || {
        let start = text.parse::<jiff::civil::Date>().ok()?.to_zoned(jiff::tz::TimeZone::system()).ok()?;
        Some(Timestamp(start.timestamp().as_millisecond().try_into().unwrap_or(0)))
    };
    let span = durations::within_reason(text).and_then(|it| humantime::parse_duration(it).ok());
    let since = span.map(ago).or_else(day);
    since.ok_or_else(|| "expected a time such as 7d or 12h, or a day such as 2026-12-01".to_owned())
}
