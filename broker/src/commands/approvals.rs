use std::collections::HashMap;

use anyhow::Result;

use super::{Command, Effect, Entry, Values, View};
use crate::record::{self, Record, RecordKind, Verdict};
use crate::state::rule_for;
use crate::text;

const LISTED: usize = 200;

pub const COMMAND: Command = Command {
    name: "approvals",
    argument: "[forget]",
    help: "List who allowed what, and when; or forget what is always allowed",
    values: Values::Fixed(&["forget"]),
    entry: Entry::showing(24, "Approval records", |view| {
        Ok(format!("{} always allowed", view.state.rules.len()))
    })
    .sent(),
    run: |argument, view| match argument {
        "" => list(view),
        "forget" => Ok(Effect::Log(vec![Record::RulesDropped { by: view.by.clone() }])),
        _ => Err(COMMAND.misused()),
    },
    ..Command::PLAIN
};

fn list(view: &View) -> Result<Effect> {
    let mut asked = HashMap::new();
    let mut lines = Vec::new();
    for record::Entry { at, record, .. } in
        view.latest(&[RecordKind::ApprovalAsked, RecordKind::ApprovalAnswered], LISTED)?
    {
        match record {
            Record::ApprovalAsked(approval) if !approval.question => {
                drop(asked.insert(approval.id, approval))
            }
            Record::ApprovalAnswered { call, verdict: Verdict { allow, always, by, reason } } => {
                let Some(approval) = asked.remove(&call) else { continue };
                let by = snaga_shared::Author::from(by);
                let answer = match (allow, always && view.state.rules.contains(&rule_for(&approval))) {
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
    Ok(Effect::list(lines, "Nothing has been approved or denied."))
}
