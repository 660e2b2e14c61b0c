//! The command line. Results go to standard output, and everything else to standard error.

mod args;
mod attach;
mod broker;
mod control;
mod doctor;
mod invocation;
mod list;
mod log;
mod manual;
mod memory;
mod print;
mod search;
mod send;
mod share;
mod shell;
mod stdio;
mod transfer;
mod wait;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use snaga_shared::{Answer, Fork, Request, Role};

use self::args::{Attach, Command, Overrides, Place, Usual};
use self::invocation::Invocation;
use self::shell::Shell;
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
    if let Invocation::Usual(Usual {
        command: Some(Command::Broker(args::Broker::Run)),
        place: Place { host: None, socket: None, .. },
        ..
    }) = invocation
    {
        return run_broker();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(async {
            match invocation {
                Invocation::Usual(usual) => dispatch(usual).await,
                Invocation::Print(print) => print::run(print).await,
            }
        });
        // A read of standard input may never return.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        // The reader, such as `head`, has all that it wants.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        text::warn(format!("{error:#}"));
        ExitCode::FAILURE
    })
}

async fn dispatch(Usual { resume, place, overrides, command }: Usual) -> Result<ExitCode> {
    let place = &place;
    let shell = async || Shell::open(place, Role::Drive).await;
    match command {
        None => return attach::open(place, resume, overrides).await,
        Some(Command::New(new)) => return attach::new(place, new).await,
        Some(Command::Attach(attach)) => return attach::attach(place, attach).await,
        Some(Command::Watch(target)) => {
            let attach =
                Attach { target, read_only: true, detach_others: false, overrides: Overrides::default() };
            return attach::attach(place, attach).await;
        }
        Some(Command::Ls { json }) => list::run(shell().await?, json).await?,
        Some(Command::Send(send)) => return send::run(shell().await?, send).await,
        Some(Command::Wait { target, timeout }) => return wait::run(shell().await?, target, timeout).await,
        Some(Command::Approve { answer, always }) => {
            control::answer(shell().await?, answer, Answer { allow: true, always, ..Answer::default() })
                .await?
        }
        Some(Command::Fork { target, new_name, bare, at, worktree }) => {
            control::fork(
                shell().await?,
                target,
                Fork { turns: at, name: new_name.or(bare), worktree, ..Fork::default() },
            )
            .await?
        }
        Some(Command::Status) => list::status(place).await?,
        Some(Command::Deny { answer, reason }) => {
            control::answer(shell().await?, answer, Answer { reason, ..Answer::default() }).await?
        }
        Some(Command::Interrupt(target)) => {
            shell().await?.tell(target, |session| Request::Interrupt { session, wait: true }).await?
        }
        Some(Command::Resume { target, all, overrides }) => {
            control::resume(shell().await?, target, all, overrides).await?
        }
        Some(Command::Log(log)) => log::run(shell().await?, log).await?,
        Some(Command::Rename { target, new_name: name }) => {
            shell().await?.tell(target, |session| Request::Rename { session, name }).await?;
        }
        Some(Command::Kill(target)) => {
            shell().await?.tell(target, |session| Request::Kill { session }).await?
        }
        Some(Command::Rm { name, bare }) => {
            control::remove(shell().await?, name.or(bare).unwrap_or_default()).await?
        }
        Some(Command::Context { target, json }) => control::context(shell().await?, target, json).await?,
        Some(Command::Share { target, user, role }) => {
            share::grant(shell().await?, target, user, role).await?
        }
        Some(Command::Unshare { target, user }) => share::revoke(shell().await?, target, user).await?,
        Some(Command::Backup { file }) => transfer::write(shell().await?, None, &file).await?,
        Some(Command::Export { target, file }) => {
            transfer::write(shell().await?, Some(target), &file).await?
        }
        Some(Command::Import { name, file }) => transfer::import(shell().await?, name, &file).await?,
        Some(Command::Search { json, limit, query }) => {
            search::run(shell().await?, &query, limit, json).await?
        }
        Some(Command::Completions { shell }) => manual::completions(shell)?,
        Some(Command::Acp(overrides)) => crate::acp::serve(place.route()?, overrides.settings).await?,
        Some(Command::Manual) => manual::man_page()?,
        Some(Command::Memory(command)) => memory::run(shell().await?, command).await?,
        Some(Command::History { words }) => memory::history(shell().await?, &words).await?,
        Some(Command::Trust) => control::trust(shell().await?).await?,
        Some(Command::Doctor { json }) => return doctor::run(place, json).await,
        Some(Command::Broker(command)) => return broker::run(place.route()?, command).await,
    }
    Ok(ExitCode::SUCCESS)
}
