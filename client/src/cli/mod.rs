//! The command line. Results go to standard output, and everything else to standard error.

mod args;
mod attach;
mod broker;
mod client;
mod control;
mod diff;
mod doctor;
mod follow;
mod history;
mod invocation;
mod land;
mod list;
mod log;
mod login;
mod manual;
mod memory;
mod print;
mod search;
mod send;
mod share;
mod status;
mod stdio;
mod transfer;
mod turn;
mod usage;
mod wait;
mod web;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use snaga_shared::{Answer, Fork, Request, Role};

use self::args::{Cli, Command, Location};
use self::client::Client;
use self::invocation::Invocation;
use crate::text;

/// Exit statuses beyond success and failure.
mod exit {
    pub const USAGE: u8 = 2;
    pub const NEEDS_A_PERSON: u8 = 3;
    pub const TIMED_OUT: u8 = 124;
}

/// Runs the command line. `run_broker` is what `snaga broker run` calls, before any runtime exists.
pub fn run(run_broker: fn() -> ExitCode) -> ExitCode {
    let invocation = invocation::parse();
    if let Invocation::Cli(Cli {
        command: Some(Command::Broker(args::Broker::Run)),
        location: Location { host: None, socket: None, .. },
        ..
    }) = invocation
    {
        return run_broker();
    }
    match run_in_runtime(invocation) {
        Ok(code) => code,
        // The reader, such as `head`, has all that it wants.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            text::warn(format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn run_in_runtime(invocation: Invocation) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = match invocation {
        Invocation::Cli(cli) => runtime.block_on(dispatch(cli)),
        Invocation::Print(print) => runtime.block_on(print::run(print)),
    };
    // A read of standard input may never return.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(Cli { resume, worktree, location, overrides, command, prompt }: Cli) -> Result<ExitCode> {
    let location = &location;
    let Some(command) = command else {
        return attach::open(location, resume, worktree, overrides, prompt).await;
    };
    let client = async || Client::open(location, Role::Drive).await;
    match command {
        // These choose their own exit status.
        Command::New(new) => return attach::new(location, new).await,
        Command::Attach(attach) => return attach::attach(location, attach).await,
        Command::Watch(target) => return attach::watch(location, target).await,
        Command::History { open: true, words } => return attach::at_match(location, &words).await,
        Command::Send(send) => return send::run(client().await?, send).await,
        Command::Wait { targets, timeout } => {
            return wait::run(location, targets.names(), timeout).await;
        }
        Command::Land(land) => return land::run(client().await?, land).await,
        Command::Import(import) => return transfer::import(client().await?, import).await,
        Command::Doctor { json } => return doctor::run(location, json).await,
        Command::Broker(command) => return broker::run(location.route()?, command).await,

        Command::Ls { json, follow: false } => list::run(client().await?, json).await?,
        Command::Ls { json, follow: true } => follow::run(client().await?.link, json).await?,
        Command::Diff { target, stat } => diff::run(client().await?, target, stat).await?,
        Command::Status => status::run(location).await?,
        Command::Log(log) => log::run(client().await?, log).await?,
        Command::Context { target, json } => control::context(client().await?, target, json).await?,
        Command::Approve { answer, reach } => {
            let verdict =
                Answer { allow: true, always: reach.always, scope: reach.scope(), ..Answer::default() };
            control::answer(client().await?, answer, verdict).await?;
        }
        Command::Deny { answer, reason } => {
            let verdict = Answer { allow: false, reason, ..Answer::default() };
            control::answer(client().await?, answer, verdict).await?;
        }
        Command::Interrupt(target) => {
            client().await?.tell(target, |session| Request::Interrupt { session, wait: true }).await?;
        }
        Command::Resume { target, all, overrides } => {
            control::resume(client().await?, target, all, overrides).await?
        }
        Command::Fork { target, new_name, bare, at, worktree } => {
            let fork = Fork { turns: at, name: new_name.or(bare), worktree, ..Fork::default() };
            control::fork(client().await?, target, fork).await?;
        }
        Command::Rename { target, new_name: name } => {
            client().await?.tell(target, |session| Request::Rename { session, name }).await?;
        }
        Command::Kill(targets) => control::kill(client().await?, targets.names()).await?,
        Command::Rm { names, bare } => control::remove(client().await?, [names, bare].concat()).await?,
        Command::Share { target, user, role } => share::grant(client().await?, target, user, role).await?,
        Command::Unshare { target, user } => share::revoke(client().await?, target, user).await?,
        Command::Backup { file } => transfer::write(client().await?, None, &file).await?,
        Command::Export { target, file } => transfer::write(client().await?, Some(target), &file).await?,
        Command::Search { json, limit, query } => search::run(client().await?, &query, limit, json).await?,
        Command::Memory(command) => memory::run(client().await?, command).await?,
        Command::History { open: false, words } => history::run(client().await?, &words).await?,
        Command::Trust => control::trust(client().await?).await?,
        Command::Login { mcp: Some(server), .. } => login::mcp::sign_in(client().await?, server).await?,
        Command::Logout { mcp: Some(server), .. } => login::mcp::sign_out(client().await?, server).await?,
        Command::Login { provider, mcp: None } => login::run(&mut client().await?.link, provider).await?,
        Command::Logout { provider, mcp: None } => {
            login::log_out(&mut client().await?.link, provider).await?
        }
        Command::Usage { json, since, by } => usage::run(client().await?, since, by, json).await?,
        Command::Acp { login: true, .. } => login::run(&mut client().await?.link, None).await?,
        Command::Acp { overrides, login: false } => {
            crate::acp::serve(location.route()?, overrides.settings).await?
        }
        Command::Web(web) => web::run(location.route()?, &location.folder, web).await?,
        Command::Completions { shell } => manual::completions(shell)?,
        Command::Manual => manual::man_page()?,
    }
    Ok(ExitCode::SUCCESS)
}
