//! Has the model write the narrative part of a compaction.

use anyhow::{Result, ensure};
use snaga_shared::Usage;

use crate::context::deep::Planner;
use crate::context::summary;
use crate::model::{Client, Encoded, Message, ModelError, Purpose, Remedy, Request, ToolSpec};
use crate::settings::SummaryForm;
use crate::text::weigh;

pub struct Summariser<'a> {
    pub planner: Planner<'a>,
    pub encoded: &'a Encoded,
    pub focus: Option<&'a str>,
    /// What all its requests have used, those that led nowhere too.
    pub usage: Usage,
}

impl Summariser<'_> {
    /// `used` is the size of the context.
    pub async fn write(&mut self, client: &Client, used: u64) -> Result<String> {
        let Planner { context, history, settings, budget, scale, .. } = self.planner;
        let allowance = self.planner.summary_allowance();
        let unseen_notes = context.outline.summary().filter(|_| settings.summary_form == SummaryForm::File);
        let instruction = summary::instruction(allowance, self.focus, unseen_notes);
        let needed = used + scale.tokens(weigh(&instruction));

        let mut text = None;
        // Another model has no cache of the conversation, and must not be sent its thinking.
        if settings.side.is_none() && needed + allowance <= budget.window && needed <= budget.budget {
            let mut messages = summary::conversation(context);
            messages.push(Message::User(instruction));
            match self.ask(client, &context.system, &context.tools, &messages, needed).await {
                Err(error) if error.remedy == Remedy::Shrink => {}
                answer => text = Some(answer?),
            }
        }
        let text = match text {
            Some(text) => text,
            None => self.write_in_parts(client, allowance).await?,
        };
        let text = summary::without_instructions(&text, history);
        ensure!(!text.is_empty(), "the summary was empty");
        ensure!(self.planner.takes_summary(&text), "the summary was too long");
        Ok(text)
    }

    /// Each request gets the notes so far and the next part.
    async fn write_in_parts(&mut self, client: &Client, allowance: u64) -> Result<String> {
        let Planner { context, scale, .. } = self.planner;
        let size = self.window(client) * 3 / 4;
        let mut notes =
            context.outline.summary().filter(|notes| self.planner.takes_summary(notes)).map(str::to_owned);
        for part in summary::parts(context, scale, size.min(self.planner.budget.ceiling) / 2) {
            let instruction = summary::instruction(allowance, self.focus, notes.as_deref());
            let message = Message::User(format!("<record>\n{part}</record>\n{instruction}"));
            let text = self.ask(client, summary::SYSTEM_FOR_PARTS, &[], &[message], size).await?;
            ensure!(self.planner.takes_summary(&text), "the summary was too long");
            notes = Some(text).filter(|text| !text.trim().is_empty());
            ensure!(notes.is_some(), "the summary was empty");
        }
        Ok(notes.unwrap_or_default())
    }

    fn window(&self, client: &Client) -> u64 {
        let Planner { settings, budget, .. } = self.planner;
        if settings.side.is_some() { client.endpoint.window(None) } else { budget.window }
    }

    async fn ask(
        &mut self,
        client: &Client,
        system: &str,
        tools: &[ToolSpec],
        messages: &[Message],
        size: u64,
    ) -> Result<String, ModelError> {
        let Planner { settings, budget, .. } = self.planner;
        let window = self.window(client);
        let is_replay = system != summary::SYSTEM_FOR_PARTS;
        let room = window.saturating_sub(size).min(client.endpoint.found.max_output.unwrap_or(u64::MAX));
        let request = Request {
            system,
            tools,
            messages: messages.iter().collect(),
            encoded: self.encoded,
            purpose: Purpose::Summary,
            reasoning: settings.reasoning().filter(|_| is_replay),
            window,
            // It is always capped, since a small model can ramble for ever.
            max_output: Some(budget.reserve.max(self.planner.summary_allowance()).min(room).max(1)),
            idle_timeout: settings.idle_timeout.0,
        };
        let reply = client.complete(&request, &mut |_, _| {}).await?.reply;
        self.usage += reply.usage;
        Ok(reply.text())
    }
}
