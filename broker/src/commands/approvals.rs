use std::collections::HashMap;

use anyhow::Result;
use snaga_shared::Author;

use super::{CommandContext, CommandEffect, MenuEntry, SlashCommand, Values};
use crate::record::{Entry, Record, RecordKind, Verdict};
use crate::state::Intent;
use crate::text;

const LISTED: usize = 200;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "approvals",
    argument: "[forget]",
    help: "List who allowed what, and when; or forget what is always allowed",
    values: Values::Fixed(&["forget"]),
    entry: MenuEntry::showing(24, "Approval records", |context| {
        Ok(format!("{} always allowed", context.state.always_allowed.count()))
    })
    .sent(),
    run: |argument, context| match argument {
        "" => list(context),
        "forget" => Ok(CommandEffect::Apply(Intent::ForgetApprovals)),
        _ => Err(COMMAND.misused()),
    },
    ..SlashCommand::PLAIN
};

fn list(context: &CommandContext) -> Result<CommandEffect> {
    let mut asked = HashMap::new();
    let mut lines = Vec::new();
    for Entry { at, record, .. } in
        context.latest(&[RecordKind::ApprovalAsked, RecordKind::ApprovalAnswered], LISTED)?
    {
        match record {
            Record::ApprovalAsked(approval) if !approval.question => {
                drop(asked.insert(approval.id, approval))
            }
            Record::ApprovalAnswered { call, verdict: Verdict { allow, always, by, reason } } => {
                let Some(approval) = asked.remove(&call) else { continue };
                let by = Author::from(by);
                let answer = match (allow, always && context.state.always_allowed.covers(&approval)) {
                    (true, true) => "always allows",
                    (true, false) => "allowed",
                    (false, _) => "denied",
                };
                let reason =
                    reason.map(|reason| format!(" ({})", text::preview(&reason, 100))).unwrap_or_default();
                let subject = text::preview(&approval.subject, 200);
                lines.push(format!(
                    "{}, {by} {answer} {}: `` {subject} ``{reason}",
                    text::when(at),
                    approval.tool
                ));
            }
            _ => {}
        }
    }
    Ok(CommandEffect::list(lines, "Nothing has been approved or denied."))
}
