//! One model request: bring the context up to date, stream the reply, retry, and record it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use backon::{BackoffBuilder, ExponentialBuilder};
use snaga_shared::{Retry, Seq, Timestamp};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::journal::Commit;
use super::turn::Turn;
use crate::context::{Briefing, Context, Section};
use crate::model::{Client, Completion, Finish, ModelError, Purpose, Remedy, Request};
use crate::record::{Carry, Epoch, Record, ToolResult, Topic};
use crate::settings::Endpoint;
use crate::store::Page;
use crate::tools;

/// With the write itself, this keeps the saved text within 250 ms of the screen.
const DRAFT_INTERVAL: Duration = Duration::from_millis(200);

const FIRST_RETRY: Duration = Duration::from_millis(500);
const SLOWEST_RETRY: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

impl Turn<'_> {
    pub async fn step(&mut self) -> Result<()> {
        let client = self.client().await?;
        self.brief(&client.endpoint).await?;
        let context = self.current_context().await?;
        let request = Request {
            system: &context.system,
            tools: &context.tools,
            messages: context.messages().collect(),
            purpose: Purpose::Turn,
            max_output: self.settings.max_output.map(|cap| cap.0),
            idle_timeout: self.settings.idle_timeout.0,
        };
        let completion = self.stop.run_until_cancelled(self.ask_until_answered(&client, &request)).await;
        self.show_retry(None);
        self.context = Some(context);
        match completion {
            Some(completion) => self.record(completion?).await,
            None => Ok(()),
        }
    }

    async fn client(&mut self) -> Result<Arc<Client>> {
        let environment = self.session.environment();
        let endpoint = Endpoint::resolve(&self.settings, &environment)?;
        let client = match self.client.take().filter(|client| client.endpoint == endpoint) {
            Some(client) => client,
            None => Arc::new(spawn_blocking(move || Client::new(endpoint, &environment)).await??),
        };
        Ok(self.client.insert(client).clone())
    }

    fn briefing(&self, endpoint: &Endpoint) -> Briefing {
        let date = jiff::Zoned::now().date().to_string();
        let surroundings = Section::surroundings(&self.workspace.folder, &date, self.settings.permission);
        let guides = self.guides.loaded.iter();
        let guides =
            guides.map(|guide| Section { topic: Topic::Guide(guide.path.clone()), text: guide.text.clone() });
        Briefing::new(
            endpoint,
            self.settings.fast,
            &tools::specs(),
            [surroundings].into_iter().chain(guides).collect(),
        )
    }

    /// Logs what the model and people have yet to be told.
    async fn brief(&mut self, endpoint: &Endpoint) -> Result<()> {
        let (briefing, state) = (self.briefing(endpoint), self.session.state().await);
        let warnings = self.settings.warnings.iter().chain(&self.guides.problems);
        let notices = warnings
            .filter(|text| !state.has_noticed(text))
            .map(|text| Record::Notice { text: text.clone() });
        let mut commit = Commit::from(notices.take(8).collect::<Vec<_>>());
        match self.epoch_at(state.epoch).await? {
            Some(epoch) if briefing.continues(&epoch) => {
                let unsent = state.turn.and_then(|turn| turn.unsent);
                commit.records.extend(briefing.notes(&state.told, unsent).into_iter().map(Record::Note));
            }
            earlier => {
                let (epoch, bodies) =
                    briefing.epoch(earlier.map_or_else(Carry::default, |epoch| epoch.carry));
                commit.records.push(Record::Epoch(epoch));
                commit.bodies = bodies;
            }
        }
        self.session.commit(commit).await.map(drop)
    }

    async fn epoch_at(&self, seq: Option<Seq>) -> Result<Option<Epoch>> {
        let Some(seq) = seq else { return Ok(None) };
        match self.session.store().entry(self.session.id, seq).await?.map(|entry| entry.record) {
            Some(Record::Epoch(epoch)) => Ok(Some(epoch)),
            _ => bail!("record {seq} should begin an epoch"),
        }
    }

    async fn current_context(&mut self) -> Result<Context> {
        let (store, began) = (self.session.store(), self.session.state().await.epoch);
        let mut context = match self.context.take().filter(|context| Some(context.began) == began) {
            Some(context) => context,
            None => {
                let (began, epoch) = began.zip(self.epoch_at(began).await?).context("no epoch has begun")?;
                Context::open(began, &epoch, &store.bodies(Context::bodies_of(&epoch)).await?)?
            }
        };
        let entries = store.entries(self.session.id, context.next..Seq::END, Page::ALL).await?;
        entries.into_iter().for_each(|entry| context.fold(entry));
        Ok(context)
    }

    async fn ask_until_answered(&self, client: &Client, request: &Request<'_>) -> Result<Completion> {
        let backoff =
            ExponentialBuilder::new().with_min_delay(FIRST_RETRY).with_max_delay(SLOWEST_RETRY).with_jitter();
        let mut delays = (1..).zip(backoff.with_max_times(self.settings.retries.0 as usize).build());
        loop {
            let error = match self.ask(client, request).await {
                Ok(completion) => return Ok(completion),
                Err(error) => error,
            };
            let (Remedy::Retry(asked), Some((attempt, delay))) = (error.remedy, delays.next()) else {
                return Err(error.into());
            };
            log::info!("session {}: retrying after: {error}", self.session.id);
            let delay = asked.map_or(delay, |asked| asked.min(LONGEST_RETRY_AFTER));
            self.session.feed.discard_reply();
            self.show_retry(Some(Retry { at: Timestamp::now().plus(delay), attempt, cause: error.message }));
            self.session.store().drop_draft(self.session.id).await?;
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
                if length > 0 && self.session.store().extend_draft(self.session.id, text).await.is_ok() {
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

    async fn record(&self, Completion { reply, calls, finish }: Completion) -> Result<()> {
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
        locked.commit(records).await.map(drop)
    }
}
