//! `snaga broker …`

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use snaga_shared::paths::Paths;
use snaga_shared::{BrokerInfo, Reply, Request, Role, process};

use super::args::Broker;
use super::stdio;
use crate::link::broker::Stopped;
use crate::link::{self, Link, Route, fresh_key, ssh};
use crate::text;

const NONE_RUNS: &str = "no broker is running";

pub async fn run(route: Route, command: Broker) -> Result<ExitCode> {
    match route {
        Route::Own(paths) => {
            run_here(paths, command).await?;
            Ok(ExitCode::SUCCESS)
        }
        Route::Ssh(host) => ssh::run(&host, &remote_arguments(command)?).await,
        Route::Guest(_) => bail!("only its owner can manage that broker"),
    }
}

fn remote_arguments(command: Broker) -> Result<String> {
    let arguments = match command {
        Broker::Log { level } => &format!("broker log {level}"),
        Broker::Start => "broker start",
        Broker::Status { json: true } => "broker status --json",
        Broker::Status { json: false } => "broker status",
        Broker::Stop => "broker stop",
        Broker::Upgrade => "broker upgrade",
        Broker::Run | Broker::Bridge => bail!("that works only on the broker's own machine"),
    };
    Ok(arguments.to_owned())
}

async fn run_here(paths: Paths, command: Broker) -> Result<()> {
    match command {
        Broker::Start | Broker::Run => {
            // The reply proves that the broker serves.
            describe(Link::open(Route::Own(paths), Role::Drive).await?).await?;
        }
        Broker::Status { json } => {
            let link = Link::open_if_running(paths).await?.context(NONE_RUNS)?;
            let info = describe(link).await?;
            if json { stdio::say_json(&info)? } else { print_status(info)? }
        }
        Broker::Stop => {
            if link::broker::stop(&paths).await? == Stopped::NoneWasRunning {
                text::warn(NONE_RUNS);
            }
        }
        Broker::Upgrade => match Link::open_if_running(paths).await? {
            Some(link) => upgrade(link).await?,
            None => text::warn(format!("{NONE_RUNS}; the next command starts one of this version")),
        },
        Broker::Log { level } => {
            let mut link = Link::open_if_running(paths).await?.context(NONE_RUNS)?;
            link.call(Request::LogLevel { level }).await?;
        }
        Broker::Bridge => link::bridge::run().await?,
    }
    Ok(())
}

fn print_status(info: BrokerInfo) -> Result<()> {
    let BrokerInfo { pid, version, protocol, socket, database, log, sessions, loaded } = info;
    stdio::say(&format!(
        "pid       {pid}\n\
         version   {version} (protocol {protocol})\n\
         sessions  {sessions} ({loaded} in memory)\n\
         socket    {socket}\n\
         database  {database}\n\
         log       {log}"
    ))
}

async fn describe(mut link: Link) -> Result<BrokerInfo> {
    let Reply::Broker(info) = link.call(Request::Broker {}).await? else { bail!(link::unexpected()) };
    Ok(info)
}

async fn upgrade(mut link: Link) -> Result<()> {
    let executable =
        process::own_executable()?.to_str().context("the path of this binary is not UTF-8")?.to_owned();
    let request = Request::Upgrade { executable, key: fresh_key().unwrap_or_default() };
    // The old broker only says that it has heard. The one that serves next says how it went.
    loop {
        if let Reply::Broker(BrokerInfo { version, pid, .. }) = link.call(request.clone()).await? {
            return stdio::say(&format!("the broker is now snaga {version}, as process {pid}"));
        }
    }
}
