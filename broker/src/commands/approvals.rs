//! `/approvals` lists who allowed what.

use std::collections::HashMap;

use anyhow::Result;
use snaga_shared::{Approval, ApprovalScope, Author};

use super::{CommandContext, CommandEffect, MenuEntry, SlashCommand, Values};
use crate::record::{HostRecord, Record, RecordKind, Verdict};
use crate::state::Intent;
use crate::text;

const LISTED: usize = 200;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "approvals",
    argument: "[forget]",
    help: "List who allowed what, and when; or forget what is always allowed",
    values: Values::Fixed(&["forget"]),
    entry: MenuEntry::showing(24, "Approvals", |context| {
        Ok(format!("{} always allowed", context.state.always_allowed.count()))
    })
    .sent(),
    run: |argument, context| match argument {
        "" => list(context),
        "forget" => Ok(CommandEffect::Apply(Intent::ForgetApprovals(None))),
        _ => Err(COMMAND.misused()),
    },
    ..SlashCommand::PLAIN
};

fn list(context: &CommandContext) -> Result<CommandEffect> {
    let mut asked = HashMap::new();
    let mut lines = Vec::new();
    let kinds = [RecordKind::ApprovalAsked, RecordKind::ApprovalAnswered, RecordKind::Host];
    for entry in context.latest(&kinds, LISTED)? {
        match entry.record {
            Record::ApprovalAsked(approval) | Record::Host(HostRecord::Asked { approval, .. })
                if !approval.question =>
            {
                asked.insert(approval.id, approval);
            }
            Record::ApprovalAnswered { call, verdict } => {
                if let Some(approval) = asked.remove(&call) {
                    lines.push(format!(
                        "{}, {}",
                        text::when(entry.at),
                        describe(&approval, verdict, context)
                    ));
                }
            }
            _ => {}
        }
    }
    Ok(CommandEffect::list(lines, "Nothing has been approved or denied."))
}

fn describe(approval: &Approval, verdict: Verdict, context: &CommandContext) -> String {
    let answer = if !verdict.allow {
        "denied"
    } else if verdict.scope == ApprovalScope::Session && context.state.always_allowed.covers(approval) {
        "always allows"
    } else if verdict.scope == ApprovalScope::Project {
        "allowed for the project"
    } else {
        "allowed"
    };
    let subject = text::preview(&approval.subject, 200);
    let mut line = format!("{} {answer} {}: `` {subject} ``", Author::from(verdict.by), approval.tool);
    if let Some(reason) = verdict.reason {
        line += &format!(" ({})", text::preview(&reason, 100));
    }
    line
}
