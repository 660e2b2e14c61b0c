//! A driver's answer to what a guest suggests.

use anyhow::Result;
use snaga_shared::Seq;

use super::{Access, Command, Effect};

pub const ACCEPT: Command = Command {
    name: "accept",
    argument: "[NUMBER]",
    help: "Pass a guest's suggestion on to the agent",
    run: |number, _| decide(&ACCEPT, number, true),
    needs: Access::Drive,
    ..Command::PLAIN
};

pub const REJECT: Command = Command {
    name: "reject",
    argument: "[NUMBER]",
    help: "Drop a guest's suggestion",
    run: |number, _| decide(&REJECT, number, false),
    needs: Access::Drive,
    ..Command::PLAIN
};

fn decide(command: &Command, number: &str, accepted: bool) -> Result<Effect> {
    let suggestion =
        (!number.is_empty()).then(|| number.parse().map(Seq)).transpose().map_err(|_| command.misused())?;
    Ok(Effect::Decide { suggestion, accepted })
}
