//! `snaga doctor`

use std::process::ExitCode;

use anyhow::{Result, bail};
use snaga_shared::{Check, Reply, Request, Role, VERSION};

use super::args::Location;
use super::client::Client;
use super::stdio;
use crate::link::unexpected;

pub async fn run(location: &Location, json: bool) -> Result<ExitCode> {
    let checks = match Client::open(location, Role::Drive).await {
        Ok(client) => ask_broker(client).await?,
        Err(error) => {
            let fix = "mend that, or move the file that it names away to start afresh";
            vec![broker_fault(format!("{error:#}"), fix)]
        }
    };
    if json {
        stdio::say_json(&checks)?;
    } else {
        checks.iter().try_for_each(print_check)?;
    }
    Ok(if checks.iter().any(|check| check.fix.is_some()) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn ask_broker(mut client: Client) -> Result<Vec<Check>> {
    let Reply::Broker(broker) = client.link.call(Request::Broker {}).await? else { bail!(unexpected()) };
    let doctor = Request::Doctor { folder: client.folder()? };
    let Reply::Checks { mut checks } = client.link.call(doctor).await? else { bail!(unexpected()) };
    if broker.version != VERSION {
        let found = format!("it is snaga {}, and this client {VERSION}", broker.version);
        checks.push(broker_fault(found, "run `snaga broker upgrade`"));
    }
    Ok(checks)
}

fn broker_fault(found: String, fix: &str) -> Check {
    Check { name: "broker".into(), found, fix: Some(fix.into()) }
}

fn print_check(Check { name, found, fix }: &Check) -> Result<()> {
    match fix {
        None if name == "ignored" => stdio::say(&format!("note  {name}: {found}")),
        None => stdio::say(&format!("ok    {name}: {found}")),
        Some(fix) => {
            stdio::say(&format!("FAULT {name}: {found}"))?;
            stdio::say(&format!("      fix: {}", fix.replace("\n  ", "\n        ")))
        }
    }
}
