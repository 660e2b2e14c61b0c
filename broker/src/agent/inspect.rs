//! Looks at a session's context without changing it.

use std::sync::Arc;

use anyhow::Result;
use snaga_shared::{ContextReport, Timestamp};
use tokio_util::sync::CancellationToken;

use super::contexts::RequestPlan;
use super::history;
use super::models::{self, ModelConnection};
use super::view::StepView;
use crate::context::deep::Summary;
use crate::context::{Context, report};
use crate::record::Carry;
use crate::session::{Caller, Session};
use crate::settings::Settings;
use crate::text::grouped;

/// What the next request would start from.
pub(super) struct NextRequest {
    view: StepView,
    pub plan: RequestPlan,
    pub context: Context,
    pub tokens: u64,
}

impl NextRequest {
    pub async fn of(session: &Session, caller: &Caller) -> Result<Self> {
        session.ensure_environment(caller).await?;
        probed_settings(session).await?;
        let view = StepView::first(session, &CancellationToken::new()).await?;
        let plan = RequestPlan::new(session, &view).await?;
        let mut context = plan.present_context(session, None).await?;
        let mut tokens = plan.state.meter.used();
        if !plan.state.epochs.continues_with(&plan.briefing) {
            context = plan.context_with(session, context.outline.carry).await?;
            tokens = plan.state.scale_for(&plan.briefing.basis).tokens(context.weight());
        }
        Ok(Self { view, plan, context, tokens })
    }
}

/// Returns the settings, with all that the servers can tell of their models.
pub async fn probed_settings(session: &Session) -> Result<Arc<Settings>> {
    let settings = session.settings().await?;
    if !models::is_probe_due(session, &settings) {
        return Ok(settings);
    }
    models::probe(session, &settings, &mut ModelConnection::default()).await?;
    session.settings().await
}

pub async fn measure_context(session: &Session, caller: &Caller) -> Result<ContextReport> {
    let NextRequest { plan, context, tokens, .. } = NextRequest::of(session, caller).await?;
    let pressure = &plan.state.epochs.pressure;
    Ok(report::measure(&context, &plan.briefing, plan.budget, tokens, pressure, Timestamp::now()))
}

/// Says in a sentence how large the context is that a fork starts with.
pub async fn describe_fork(fork: &Session, caller: &Caller) -> String {
    match measure_context(fork, caller).await {
        Ok(ContextReport { gauge, .. }) => {
            format!("The fork's context has {} of {} tokens.", grouped(gauge.used), grouped(gauge.budget))
        }
        Err(error) => format!("The fork's context cannot be measured: {error:#}"),
    }
}

pub async fn preview_compaction(session: &Session, caller: &Caller) -> Result<String> {
    let NextRequest { view, plan, context, tokens } = NextRequest::of(session, caller).await?;
    let history = history::gather(session, &view, &plan, &context).await?;
    let planner = plan.planner(&context, &history);
    let planned = planner.plan(context.outline.summary().map(|text| Summary { text, file: None }));
    if !planner.gains(&planned, tokens) {
        return Ok(planner.why_no_gain(tokens));
    }
    Ok(format!(
        "Compacting now would go from {} to about {} tokens, plus a new summary of up to {}.\n\n{}",
        grouped(tokens),
        grouped(planner.tokens(&planned)),
        grouped(planner.summary_allowance()),
        report::layout(&planned, planner.scale)
    ))
}

pub async fn show_compaction(session: &Session, caller: &Caller) -> Result<String> {
    let NextRequest { plan, context, .. } = NextRequest::of(session, caller).await?;
    if context.outline.carry == Carry::default() {
        return Ok("Nothing has been compacted: the model sees the whole conversation.".to_owned());
    }
    Ok(report::layout(&context, plan.state.meter.scale))
}
