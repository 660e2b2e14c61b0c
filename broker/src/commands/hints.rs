//! What snaga adds to a message, where the user has asked for that.

use anyhow::Result;
use snaga_shared::Seq;

use super::CommandContext;
use crate::knowledge::past::Past;
use crate::media::NewAttachment;

pub fn gather(text: &str, context: &CommandContext) -> Result<Vec<NewAttachment>> {
    let settings = context.settings()?;
    let state = &context.state;
    let mut hints = Vec::new();
    // Guests read every message, and may see no other session.
    if settings.recent_hints && state.last_said == Seq(0) && state.guests.is_empty() {
        let hint = context.wait(Past::of(&context.services.store, &state.workspace).hint(settings))?;
        hints.extend(hint.map(|text| NewAttachment::text("recent sessions", text)));
    }
    if settings.skill_hints && !settings.fast {
        let names = context.skills()?.fitting(text).join(", ");
        let hint = format!("<snaga>These skills may fit this task: {names}</snaga>");
        hints.extend(
            (!names.is_empty()).then(|| NewAttachment::text(format!("suggested skills: {names}"), hint)),
        );
    }
    Ok(hints)
}
