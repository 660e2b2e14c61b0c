//! Has the model write the narrative part of a compaction.

use anyhow::{Result, ensure};
use snaga_shared::Usage;

use crate::context::deep::Planner;
use crate::context::{summary, weigh};
use crate::model::{Client, Message, ModelError, Purpose, Remedy, Request, ToolSpec};
use crate::settings::SummaryForm;

pub struct Summariser<'a> {
    pub planner: Planner<'a>,
    pub client: &'a Client,
    pub focus: Option<&'a str>,
    /// Of all its requests, those that led nowhere too.
    pub usage: Usage,
}

impl Summariser<'_> {
    /// `used` is the size of the context. A fault is not retried here: the cooldown is the retry.
    pub async fn write(&mut self, used: u64) -> Result<String> {
        let Planner { context, history, settings, budget, scale, .. } = self.planner;
        let allowance = self.planner.summary_allowance();
        let unseen_notes = context.outline.summary().filter(|_| settings.summary_form == SummaryForm::File);
        let instruction = summary::instruction(allowance, self.focus, unseen_notes);
        let needed = used + scale.tokens(weigh(&instruction));

        let mut text = None;
        if needed + allowance <= budget.window && needed <= budget.budget {
            let mut messages = summary::conversation(context);
            messages.push(Message::User(instruction));
            match self.ask(&context.system, &context.tools, &messages, needed).await {
                Err(error) if error.remedy == Remedy::Shrink => {}
                answer => text = Some(answer?),
            }
        }
        let text = match text {
            Some(text) => text,
            None => self.write_in_parts(allowance).await?,
        };
        let text = summary::without_instructions(&text, history);
        ensure!(!text.is_empty(), "the summary was empty");
        ensure!(self.planner.takes_summary(&text), "the summary was too long");
        Ok(text)
    }

    /// Each request gets the notes so far and the next part.
    async fn write_in_parts(&mut self, allowance: u64) -> Result<String> {
        let Planner { context, budget, scale, .. } = self.planner;
        let mut notes =
            context.outline.summary().filter(|notes| self.planner.takes_summary(notes)).map(str::to_owned);
        for part in summary::parts(context, scale, budget.ceiling / 2) {
            let instruction = summary::instruction(allowance, self.focus, notes.as_deref());
            let message = Message::User(format!("<record>\n{part}</record>\n{instruction}"));
            let text = self.ask(summary::SYSTEM_FOR_PARTS, &[], &[message], budget.ceiling).await?;
            ensure!(self.planner.takes_summary(&text), "the summary was too long");
            notes = Some(text).filter(|text| !text.trim().is_empty());
            ensure!(notes.is_some(), "the summary was empty");
        }
        Ok(notes.unwrap_or_default())
    }

    async fn ask(
        &mut self,
        system: &str,
        tools: &[ToolSpec],
        messages: &[Message],
        size: u64,
    ) -> Result<String, ModelError> {
        let Planner { settings, budget, .. } = self.planner;
        let room = budget.window.saturating_sub(size);
        let request = Request {
            system,
            tools,
            messages: messages.iter().collect(),
            purpose: Purpose::Summary,
            // Always capped, since a small model can ramble for ever.
            max_output: Some(budget.reserve.max(self.planner.summary_allowance()).min(room).max(1)),
            idle_timeout: settings.idle_timeout.0,
        };
        let reply = self.client.complete(&request, &mut |_, _| {}).await?.reply;
        self.usage += Usage { cost: settings.cost(&reply.usage), ..reply.usage };
        Ok(reply.text())
    }
}
