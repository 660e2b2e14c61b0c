//! One model request: bring the context up to date, stream the reply, retry, and record it.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use snaga_shared::{Retry, Seq, Timestamp};
use tokio::time::{Instant, sleep};

use super::Turn;
use crate::model::{Client, Completion, Finish, ModelError, Purpose, Remedy, Request};
use crate::record::{Record, ToolResult};
use crate::session::desk::Outlook;
use crate::session::limits;

/// With the write itself, this keeps the saved text within 250 ms of the screen.
const DRAFT_INTERVAL: Duration = Duration::from_millis(200);

const RETRIES: u64 = 5;
const CUT_REPLIES_TRIED: u32 = 3;
const FIRST_RETRY: Duration = Duration::from_millis(500);
const SLOWEST_RETRY: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

/// A request that is still refused after this many compactions fails the turn.
const SHRINKS_TRIED: usize = 3;

impl Turn<'_> {
    pub async fn step(&mut self) -> Result<()> {
        let briefed = self.brief().await?;
        let mut outlook = self.make_room(briefed).await?;
        for shrinks in 0.. {
            match self.request(&outlook).await? {
                None => break,
                Some(Ok(completion)) => return self.record(completion).await,
                Some(Err(error)) if error.remedy == Remedy::Shrink && shrinks < SHRINKS_TRIED => {
                    self.shrink(error).await?
                }
                Some(Err(error)) if error.refuses_thinking() && outlook.briefing.basis.thinks => {
                    self.session.services.probes.note_that_it_cannot_think(self.desk.settings.endpoint()?);
                    self.desk.reload_settings().await;
                    self.brief().await?;
                }
                Some(Err(error)) => bail!(error),
            }
            outlook = self.desk.outlook().await?;
        }
        Ok(())
    }

    /// `None` if the turn was stopped.
    async fn request(&mut self, outlook: &Outlook) -> Result<Option<Result<Completion, ModelError>>> {
        let client = self.client().await?;
        let context = self.desk.context(outlook, self.context.take()).await?;
        self.session.encode_media(&context, &mut self.encoded).await?;
        let request = Request {
            system: &context.system,
            tools: &context.tools,
            messages: context.messages().collect(),
            encoded: &self.encoded,
            purpose: Purpose::Turn,
            reasoning: self.desk.settings.reasoning(),
            window: outlook.budget.window,
            max_output: outlook.budget.max_output(outlook.state.meter.used()),
            idle_timeout: self.desk.settings.idle_timeout.0,
        };
        let answer = self.stop.run_until_cancelled(self.ask_until_answered(&client, &request)).await;
        self.show_retry(None);
        self.context = Some(context);
        answer.transpose()
    }

    pub async fn client(&mut self) -> Result<Client> {
        self.session.connect(self.desk.settings.endpoint()?, &mut self.client).await
    }

    /// Logs what the model and people have yet to be told.
    pub async fn brief(&mut self) -> Result<Outlook> {
        let probe = self.stop.run_until_cancelled(self.session.probe(&self.desk.settings, &mut self.client));
        if probe.await.transpose()? == Some(true) {
            self.desk.reload_settings().await;
        }
        let outlook = self.desk.outlook().await?;
        let Outlook { state, briefing, budget, problems } = &outlook;
        let crowding = briefing.crowding(state.meter.scale, budget);
        let blindness = limits::unenforceable(state, &self.desk.settings);
        let shortfalls = self.desk.settings.shortfalls();
        let warnings = self
            .desk
            .settings
            .warnings
            .iter()
            .chain(problems)
            .chain(&crowding)
            .chain(&blindness)
            .chain(&shortfalls)
            .take(8);
        let notices = warnings.filter(|text| !state.has_noticed(text));
        let mut records: Vec<_> = notices.map(|text| Record::Notice { text: text.clone() }).collect();
        if state.continues(briefing) {
            records.extend(briefing.notes(&state.told, state.unsent()).into_iter().map(Record::Note));
        } else {
            let carry = self.desk.epoch_at(state.epoch).await?.map(|epoch| epoch.carry).unwrap_or_default();
            self.session
                .commit(outlook.epoch(&self.desk.draft(&outlook, carry).await?, None, state.undo))
                .await?;
        }
        self.session.commit(records).await?;
        Ok(Outlook { state: self.session.state().await, ..outlook })
    }

    /// The outer error is the store's.
    async fn ask_until_answered(
        &self,
        client: &Client,
        request: &Request<'_>,
    ) -> Result<Result<Completion, ModelError>> {
        let backoff =
            ExponentialBuilder::new().with_min_delay(FIRST_RETRY).with_max_delay(SLOWEST_RETRY).with_jitter();
        let mut delays = (1..).zip(backoff.without_max_times().build());
        let mut faults = 0;
        let began = Instant::now();
        let settings = &self.desk.settings;
        let state = self.session.state().await;
        loop {
            let error = match self.ask(client, request).await {
                Ok(completion) => return Ok(Ok(completion)),
                Err(error) => error,
            };
            // An outage costs nothing to wait out. A server that has never answered is more likely
            // misnamed, a reply that breaks off is paid for each time, and a script wants an answer.
            let is_outage = (error.is_outage || state.meter.requests > 0) && !self.session.feed.is_replying();
            let is_waited_out = is_outage
                && settings.retries.is_none()
                && !state.turn.as_ref().is_some_and(|turn| turn.unattended);
            faults += u64::from(!is_waited_out);
            let may_retry = faults <= settings.retries.map_or(RETRIES, |retries| retries.0)
                && began.elapsed() < settings.patience.0;
            self.session.feed.discard_reply();
            self.session.store().drop_partial_reply(self.session.id).await?;
            let (Remedy::Retry(asked), Some((attempt, delay))) =
                (error.remedy, delays.next().filter(|_| may_retry))
            else {
                return Ok(Err(error));
            };
            log::info!("session {}: retrying after: {error}", self.session.id);
            let delay = asked.map_or(delay, |asked| asked.min(LONGEST_RETRY_AFTER));
            self.show_retry(Some(Retry { at: Timestamp::now().plus(delay), attempt, cause: error.message }));
            sleep(delay).await;
            self.show_retry(None);
        }
    }

    /// Shows the reply as it streams, and saves it for the case of a crash.
    async fn ask(&self, client: &Client, request: &Request<'_>) -> Result<Completion, ModelError> {
        let feed = &self.session.feed;
        let mut show = |source, text: &str| feed.stream(source, text);
        let save_drafts = async {
            let mut saved = 0;
            loop {
                sleep(DRAFT_INTERVAL).await;
                let text = feed.reply_from(saved);
                let length = text.len();
                if length > 0
                    && self.session.store().extend_partial_reply(self.session.id, text).await.is_ok()
                {
                    saved += length;
                }
            }
        };
        tokio::select! {
            completion = client.complete(request, &mut show) => completion,
            never = save_drafts => never,
        }
    }

    fn show_retry(&self, retry: Option<Retry>) {
        if retry.is_some() || self.session.feed.0.borrow().info.retry.is_some() {
            self.session.feed.edit_status(|info| info.retry = retry);
        }
    }

    async fn record(&mut self, Completion { reply, calls, finish }: Completion) -> Result<()> {
        let fault = match finish {
            Finish::Complete if calls.is_empty() && reply.text().trim().is_empty() => {
                Some("The model's reply was empty.")
            }
            Finish::Complete => None,
            Finish::Length => Some("The reply was cut off by the model's output limit."),
            Finish::Refused => Some("The provider stopped the reply."),
        };
        let mut locked = self.session.lock().await;
        let call_seqs = (locked.state.seq.0 + 2..).map(Seq).take(calls.len());
        let mut records: Vec<_> =
            [Record::Assistant(reply)].into_iter().chain(calls.into_iter().map(Record::ToolCall)).collect();
        if let Some(fault) = fault {
            let text = format!("{fault} None of its calls ran. Try again in smaller steps.");
            let not_run =
                |call| Record::ToolResult(ToolResult::new(call, snaga_shared::ToolStatus::Error, &text));
            records.extend(call_seqs.map(not_run).chain([Record::Notice { text: fault.into() }]));
        }
        locked.commit(records).await?;
        self.cut_replies = if finish == Finish::Length { self.cut_replies + 1 } else { 0 };
        ensure!(
            self.cut_replies < CUT_REPLIES_TRIED,
            "the output limit cut off {CUT_REPLIES_TRIED} replies in a row; raise provider.max_output"
        );
        ensure!(finish != Finish::Refused, "the provider would not answer this");
        Ok(())
    }
}
