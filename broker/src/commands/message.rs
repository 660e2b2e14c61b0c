//! Puts a message together with all that goes with it.

use anyhow::Result;

use super::context::CommandContext;
use super::{hints, references};
use crate::media::NewAttachment;
use crate::state::NewMessage;

/// Adds hints for the agent, and what the text points at. It may block.
pub fn compose(
    text: String,
    mut attachments: Vec<NewAttachment>,
    context: &CommandContext,
) -> Result<NewMessage> {
    // A guest's words never reach into the owner's files by themselves. And if the settings are broken, it
    // is the turn that says so.
    if context.caller.guest.is_none() && context.settings.is_ok() {
        attachments.extend(hints::gather(&text, context)?);
        attachments.extend(references::gather(&text, context)?);
    }
    Ok(NewMessage { text, attachments: context.keep(attachments)?, unattended: context.unattended })
}
