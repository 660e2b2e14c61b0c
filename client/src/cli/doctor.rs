//! `snaga doctor`

use std::process::ExitCode;

use anyhow::{Result, bail};
use snaga_shared::{Check, Reply, Request, Role, VERSION};

use super::args::Place;
use super::shell::Shell;
use super::stdio;
use crate::link::unexpected;

pub async fn run(place: &Place, json: bool) -> Result<ExitCode> {
    let fault = |found, fix: &str| Check { name: "broker".into(), found, fix: Some(fix.into()) };
    let checks = match Shell::open(place, Role::Drive).await {
        Ok(mut shell) => {
            let Reply::Broker(broker) = shell.link.call(Request::Broker {}).await? else {
                bail!(unexpected())
            };
            let doctor = Request::Doctor { folder: shell.folder()? };
            let Reply::Checks { mut checks } = shell.link.call(doctor).await? else { bail!(unexpected()) };
            checks.extend((broker.version != VERSION).then(|| {
                fault(
                    format!("it is snaga {}, and this client {VERSION}", broker.version),
                    "run `snaga broker upgrade`",
                )
            }));
            checks
        }
        Err(error) => vec![fault(
            format!("{error:#}"),
            "mend that, or move the file that it names away to start afresh",
        )],
    };
    if json {
        stdio::say_json(&checks)?;
    } else {
        for Check { name, found, fix } in &checks {
            stdio::say(&format!("{:<5} {name}: {found}", if fix.is_some() { "FAULT" } else { "ok" }))?;
            fix.iter().try_for_each(|fix| {
                stdio::say(&format!("      fix: {}", fix.replace("\n  ", "\n        ")))
            })?;
        }
    }
    Ok(if checks.iter().any(|check| check.fix.is_some()) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
