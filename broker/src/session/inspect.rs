//! Looks at a session's context without changing it.

use anyhow::Result;
use snaga_shared::{ContextReport, Timestamp};

use super::desk::{Desk, Outlook};
use super::{Caller, Session};
use crate::context::deep::Summary;
use crate::context::{Context, report};
use crate::text::grouped;

impl Session {
    /// The context that the next request would start from, and its tokens.
    async fn look(&self, caller: &Caller) -> Result<(Desk<'_>, Outlook, Context, u64)> {
        self.ensure_environment(caller).await?;
        let desk = Desk::new(self, self.probed_settings().await?).await?;
        let outlook = desk.outlook().await?;
        let context = desk.context(&outlook, None).await?;
        let meter = &outlook.state.meter;
        if outlook.state.continues(&outlook.briefing) {
            let used = meter.used();
            return Ok((desk, outlook, context, used));
        }
        let context = desk.draft(&outlook, context.outline.carry).await?;
        let used = outlook.state.scale_for(&outlook.briefing.basis).tokens(context.weight());
        Ok((desk, outlook, context, used))
    }

    pub async fn measure_context(&self, caller: &Caller) -> Result<ContextReport> {
        let (_, Outlook { state, briefing, budget, .. }, context, used) = self.look(caller).await?;
        Ok(report::measure(&context, &briefing, budget, used, &state.pressure, Timestamp::now()))
    }

    pub async fn preview_compaction(&self, caller: &Caller) -> Result<String> {
        let (desk, outlook, context, used) = self.look(caller).await?;
        let history = desk.history(&outlook, &context).await?;
        let planner = desk.planner(&outlook, &context, &history);
        let draft = planner.plan(context.outline.summary().map(|text| Summary { text, file: None }));
        if !planner.gains(&draft, used) {
            return Ok(planner.why_no_gain(used));
        }
        let [before, after, summary] =
            [used, planner.tokens(&draft), planner.summary_allowance()].map(grouped);
        let plan = format!(
            "Compacting now would go from {before} to about {after} tokens, plus a new summary of up to {summary}."
        );
        Ok(format!("{plan}\n\n{}", report::layout(&draft, planner.scale)))
    }

    pub async fn show_compaction(&self, caller: &Caller) -> Result<String> {
        let (_, outlook, context, _) = self.look(caller).await?;
        if context.outline.carry == Default::default() {
            return Ok("Nothing has been compacted: the model sees the whole conversation.".to_owned());
        }
        Ok(report::layout(&context, outlook.state.meter.scale))
    }
}
