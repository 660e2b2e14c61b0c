//! `snaga broker …`

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use snaga_shared::paths::Paths;
use snaga_shared::{BrokerInfo, Reply, Request, Role, process};

use super::args::Broker;
use super::stdio;
use crate::link::{self, Link, Route, fresh_key, ssh};
use crate::text;

const NONE_RUNS: &str = "no broker is running";

pub async fn run(route: Route, command: Broker) -> Result<ExitCode> {
    match (route, command) {
        (Route::Own(paths), command) => run_here(paths, command).await.map(|()| ExitCode::SUCCESS),
        (Route::Guest(_), _) => bail!("only its owner can manage that broker"),
        (Route::Ssh(host), Broker::Start) => ssh::run(&host, "broker start").await,
        (Route::Ssh(host), Broker::Status { json: true }) => ssh::run(&host, "broker status --json").await,
        (Route::Ssh(host), Broker::Status { json: false }) => ssh::run(&host, "broker status").await,
        (Route::Ssh(host), Broker::Stop) => ssh::run(&host, "broker stop").await,
        (Route::Ssh(host), Broker::Upgrade) => ssh::run(&host, "broker upgrade").await,
        (Route::Ssh(_), Broker::Run | Broker::Bridge) => bail!("that works only on the broker's own machine"),
    }
}

async fn run_here(paths: Paths, command: Broker) -> Result<()> {
    match command {
        Broker::Start | Broker::Run => {
            drop(describe(Link::open(Route::Own(paths), Role::Drive).await?).await?)
        }
        Broker::Status { json } => {
            let info = describe(Link::open_if_running(paths).await?.context(NONE_RUNS)?).await?;
            let BrokerInfo { pid, version, protocol, socket, database, log, sessions, loaded } = &info;
            let lines = format!(
                "pid       {pid}\nversion   {version} (protocol {protocol})\nsessions  {sessions} ({loaded} in memory)\n\
                 socket    {socket}\ndatabase  {database}\nlog       {log}"
            );
            if json { stdio::say_json(&info) } else { stdio::say(&lines) }?;
        }
        Broker::Stop if link::broker::stop(&paths).await? => {}
        Broker::Stop => text::warn(NONE_RUNS),
        Broker::Upgrade => match Link::open_if_running(paths).await? {
            Some(link) => upgrade(link).await?,
            None => text::warn(format!("{NONE_RUNS}; the next command starts one of this version")),
        },
        Broker::Bridge => ssh::bridge().await?,
    }
    Ok(())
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
