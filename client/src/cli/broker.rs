//! `snaga broker …`

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use snaga_shared::{BrokerInfo, Reply, Request, Role};

use super::args::Broker;
use super::stdio;
use crate::link::{self, Link};
use crate::text;

const NONE_RUNS: &str = "no broker is running";

pub async fn run(command: Broker) -> Result<ExitCode> {
    match command {
        Broker::Start | Broker::Run => drop(describe(Link::open(Role::Drive).await?).await?),
        Broker::Status { json } => {
            let info = describe(Link::open_if_running().await?.context(NONE_RUNS)?).await?;
            let BrokerInfo { pid, version, protocol, socket, database, log, sessions, loaded } = &info;
            let lines = format!(
                "pid       {pid}\nversion   {version} (protocol {protocol})\nsessions  {sessions} ({loaded} in memory)\n\
                 socket    {socket}\ndatabase  {database}\nlog       {log}"
            );
            if json { stdio::say_json(&info) } else { stdio::say(&lines) }?;
        }
        Broker::Stop if link::broker::stop().await? => {}
        Broker::Stop => text::warn(NONE_RUNS),
    }
    Ok(ExitCode::SUCCESS)
}

async fn describe(mut link: Link) -> Result<BrokerInfo> {
    let Reply::Broker(info) = link.call(Request::Broker {}).await? else { bail!(link::unexpected()) };
    Ok(info)
}
