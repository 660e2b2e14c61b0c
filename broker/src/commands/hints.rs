//! What snaga adds to a message, where the user has asked for that.

use anyhow::Result;
use snaga_shared::Seq;

use super::View;
use crate::knowledge::past::Past;
use crate::media::NewAttachment;

pub fn gather(text: &str, view: &View) -> Result<Vec<NewAttachment>> {
    let settings = view.settings()?;
    let state = &view.state;
    let mut hints = Vec::new();
    // Guests read every message, and may see no other session.
    if settings.recent_hints && state.last_said == Seq(0) && state.guests.is_empty() {
        let hint = view.wait(Past::of(&view.services.store, &state.workspace).hint(settings))?;
        hints.extend(hint.map(|text| NewAttachment::text("recent sessions", text)));
    }
    if settings.skill_hints && !settings.fast {
        let names = view.skills()?.fitting(text).join(", ");
        let hint = format!("<snaga>These skills may fit this task: {names}</snaga>");
        hints.extend(
            (!names.is_empty()).then(|| NewAttachment::text(format!("suggested skills: {names}"), hint)),
        );
    }
    Ok(hints)
}
