//! A driver's answer to what a guest suggests.

use anyhow::{Result, bail};
use snaga_shared::{FailureCode, Seq};

use super::{Access, CommandContext, CommandEffect, SlashCommand, given, invalid};
use crate::record::Record;
use crate::state::Intent;

pub const ACCEPT: SlashCommand = SlashCommand {
    name: "accept",
    argument: "[NUMBER]",
    help: "Pass a guest's suggestion on to the agent",
    run: accept,
    needs: Access::Drive,
    is_destructive: true,
    ..SlashCommand::PLAIN
};

pub const REJECT: SlashCommand = SlashCommand {
    name: "reject",
    argument: "[NUMBER]",
    help: "Drop a guest's suggestion",
    run: |number, context| {
        Ok(CommandEffect::Apply(Intent::Reject { suggestion: choose(&REJECT, number, context)? }))
    },
    needs: Access::Drive,
    is_destructive: true,
    ..SlashCommand::PLAIN
};

fn accept(number: &str, context: &CommandContext) -> Result<CommandEffect> {
    let suggestion = choose(&ACCEPT, number, context)?;
    match context
        .wait(context.session.store().entry(context.session.id, suggestion))?
        .map(|entry| entry.record)
    {
        Some(Record::Suggested(message)) => Ok(CommandEffect::Apply(Intent::Accept { suggestion, message })),
        _ => bail!("record {suggestion} should be a suggestion"),
    }
}

/// Without a number there must be only one suggestion, so that nobody accepts what they have not seen.
fn choose(command: &SlashCommand, number: &str, context: &CommandContext) -> Result<Seq> {
    let wanted =
        given(number).map(|number| number.parse().map(Seq)).transpose().map_err(|_| command.misused())?;
    let waiting = context.state.inbox.suggestions.iter().map(|suggestion| suggestion.seq);
    let meant: Vec<_> = waiting.filter(|seq| wanted.is_none_or(|wanted| wanted == *seq)).collect();
    match meant[..] {
        [only] => Ok(only),
        [] => bail!(FailureCode::NotFound.because("no such suggestion is waiting")),
        _ => Err(invalid("several suggestions are waiting; give the number of one")),
    }
}
