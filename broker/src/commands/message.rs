//! Puts a message together with all that goes with it.

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use snaga_shared::FailureCode::Invalid;
use snaga_shared::InlineImage;

use super::context::CommandContext;
use super::{hints, references};
use crate::media::{NewAttachment, image};
use crate::state::NewMessage;
use crate::text;

/// Adds hints for the agent, and what the text points at. It may block.
pub fn compose(
    text: String,
    mut attachments: Vec<NewAttachment>,
    context: &CommandContext,
) -> Result<NewMessage> {
    for image in &context.images {
        attachments.push(prepare_image(image, context)?);
    }
    // A guest's words never reach into the owner's files by themselves. And if the settings are broken, it
    // is the turn that says so.
    if context.caller.guest.is_none() && context.settings.is_ok() {
        attachments.extend(hints::gather(&text, context)?);
        attachments.extend(references::gather(&text, context)?);
    }
    let attachments = context.keep(attachments)?;
    Ok(NewMessage { text, attachments, unattended: context.unattended, ..NewMessage::default() })
}

fn prepare_image(
    InlineImage { name, base64 }: &InlineImage,
    context: &CommandContext,
) -> Result<NewAttachment> {
    let name = text::preview(name, 100);
    let prepare = || {
        context.endpoint()?.check_sight()?;
        image::prepare(BASE64_STANDARD.decode(base64)?, &name, context.settings()?.image_tier)
    };
    Ok(prepare().map_err(|cause| Invalid.because(format!("cannot use the image {name}: {cause:#}")))?)
}
