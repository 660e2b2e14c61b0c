//! A question beside the conversation.

use super::{Access, CommandEffect, SlashCommand};

pub const COMMAND: SlashCommand = SlashCommand {
    name: "btw",
    argument: "QUESTION",
    help: "Ask beside the conversation, even while the agent works; it leaves no trace",
    run: |question, _| Ok(CommandEffect::AskAside(question.to_owned())),
    needs: Access::Drive,
    ..SlashCommand::PLAIN
};

/// Says whether typed text is such a question, whose answer nothing else should wait for.
pub fn is_aside(text: &str) -> bool {
    super::split(text).is_some_and(|(name, _)| name.eq_ignore_ascii_case(COMMAND.name))
}
