//! Carries compactions out: when one is due, when a person asks, and when the provider refuses a request.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use snaga_shared::{Compaction, CompactionKind, Timestamp, Trigger, Usage};

use super::Turn;
use crate::context::deep::{Planner, Summary};
use crate::context::{Budget, Context, shallow};
use crate::model::ModelError;
use crate::record::{Carry, Chore, Digest, Record};
use crate::session::desk::Outlook;
use crate::settings::SummaryForm;
use crate::side_calls::summary::Summariser;
use crate::text::grouped;

/// After a shallow round that would not have paid, so many calls pass before the next is planned.
const SHALLOW_PATIENCE: u64 = 10;

/// A refused request below this size says more about the server than about the model's window.
const SMALLEST_WINDOW: u64 = 4000;

impl Turn<'_> {
    async fn adopt(
        &self,
        outlook: &Outlook,
        draft: &Context,
        kind: CompactionKind,
        trigger: Trigger,
        summary: Option<Usage>,
    ) -> Result<()> {
        let meter = &outlook.state.meter;
        let before = meter.used();
        let after = meter.scale.tokens(draft.weight());
        let compaction = Compaction {
            kind,
            trigger,
            before,
            after,
            summarised: summary.is_some(),
            usage: summary.unwrap_or_default(),
        };
        let undo = match kind {
            CompactionKind::Undo => {
                self.desk.epoch_at(outlook.state.undo).await?.and_then(|restored| restored.undo)
            }
            _ => outlook.state.epoch,
        };
        self.session.commit(outlook.epoch(draft, Some(compaction), undo)).await.map(drop)
    }

    async fn decline(&self, reason: String) -> Result<()> {
        self.session
            .commit(Record::NotCompacted { reason, failed: false, automatic: false, usage: Usage::default() })
            .await
            .map(drop)
    }

    pub async fn do_chore(&mut self, chore: Chore) -> Result<()> {
        let outlook = self.brief().await?;
        let concluded = match chore.clone() {
            Chore::UndoTurns { turn, overwrite } => self.rewind(outlook, turn, overwrite).await,
            Chore::Review { save } => self.review(outlook, save).await,
            Chore::RedoTurns { overwrite } => self.redo(outlook, overwrite).await,
            Chore::Compact { focus } => {
                return self.compact(&outlook, Trigger::Asked, focus.as_deref()).await.map(drop);
            }
            Chore::Clear => return self.clear(outlook).await,
            Chore::UndoCompaction => return self.undo_compaction(outlook).await,
        };
        let Err(error) = concluded else { return Ok(()) };
        let text = format!("Not done: {error:#}.");
        self.session
            .commit(Record::Concluded { chore, text, failed: true, usage: Usage::default() })
            .await
            .map(drop)
    }

    async fn clear(&self, outlook: Outlook) -> Result<()> {
        let start = outlook.state.chore.as_ref().map_or(outlook.state.seq, |(asked, _)| *asked);
        let draft =
            self.desk.draft(&outlook, Carry { thread: start, tail: start, ..Carry::default() }).await?;
        self.adopt(&outlook, &draft, CompactionKind::Clear, Trigger::Asked, None).await
    }

    async fn undo_compaction(&self, outlook: Outlook) -> Result<()> {
        let Some(earlier) = self.desk.epoch_at(outlook.state.undo).await? else {
            return self.decline("There is no compaction to undo.".into()).await;
        };
        let draft = self.desk.draft(&outlook, earlier.carry).await?;
        let tokens = outlook.state.meter.scale.tokens(draft.weight());
        let ceiling = outlook.budget.ceiling;
        if tokens >= ceiling {
            let [tokens, ceiling] = [tokens, ceiling].map(grouped);
            return self
                .decline(format!(
                    "The earlier context does not fit: {tokens} tokens, and a request takes {ceiling}."
                ))
                .await;
        }
        self.adopt(&outlook, &draft, CompactionKind::Undo, Trigger::Asked, None).await
    }

    /// Before a request: whichever compactions are due.
    pub async fn make_room(&mut self, mut outlook: Outlook) -> Result<Outlook> {
        outlook.briefing.check_fit(outlook.state.meter.scale, &outlook.budget)?;
        if self.shed_media(&outlook).await? {
            outlook = self.desk.outlook().await?;
        }
        if self.compress(&outlook).await? {
            outlook = self.desk.outlook().await?;
        }
        let Outlook { state, budget, .. } = &outlook;
        let Some(trigger) = budget.trigger(state.meter.used(), &state.pressure, Timestamp::now()) else {
            return Ok(outlook);
        };
        self.compact(&outlook, trigger, None).await?;
        self.desk.outlook().await
    }

    /// After a refused request. The error is returned if nothing more can go.
    pub async fn shrink(&mut self, error: ModelError) -> Result<()> {
        let mut outlook = self.desk.outlook().await?;
        if !outlook.budget.is_automatic {
            bail!("{error} (the context is too large and context.auto is off; /compact makes room)");
        }
        let meter = &outlook.state.meter;
        let named = error.window();
        let too_large = meter.used() - meter.used() / 10;
        // If it names the window that is already known, the estimate was low and the window is right.
        let learned = named.unwrap_or(too_large);
        if (SMALLEST_WINDOW..outlook.budget.window).contains(&learned) {
            self.session.commit(Record::WindowLearned { tokens: learned }).await?;
            self.desk.reload_settings().await;
        }
        let workable = 2 * meter.scale.tokens(outlook.briefing.weight()) + SMALLEST_WINDOW / 2;
        let window = learned.min(too_large).max(workable);
        outlook.budget = Budget::new(&self.desk.settings, Some(window));
        let has_shrunk = self.compact(&outlook, Trigger::Overflow, None).await?;
        ensure!(has_shrunk || self.stop.is_cancelled(), error);
        Ok(())
    }

    async fn shed_media(&mut self, outlook: &Outlook) -> Result<bool> {
        let context = self.desk.context(outlook, self.context.take()).await?;
        let Some(media_from) = context.media_to_shed() else {
            self.context = Some(context);
            return Ok(false);
        };
        let draft = self.desk.draft(outlook, Carry { media_from, ..context.outline.carry }).await?;
        self.session.commit(outlook.epoch(&draft, None, outlook.state.undo)).await.map(|_| true)
    }

    /// A shallow round, if one is due and pays for the cache that it breaks.
    async fn compress(&mut self, outlook: &Outlook) -> Result<bool> {
        let settings = &self.desk.settings;
        let state = &outlook.state;
        let used = state.meter.used();
        let is_large = state.meter.used() >= settings.shallow_trigger.0;
        let is_due = state
            .compressed_at_call
            .map_or(is_large, |last| state.calls - last >= settings.shallow_every_calls.0);
        if !settings.shallow || !is_due || state.calls < self.no_shallow_before || state.pressure.is_restored
        {
            return Ok(false);
        }
        let context = self.desk.context(outlook, None).await?;
        let history = self.desk.history(outlook, &context).await?;
        let planner = self.desk.planner(outlook, &context, &history);
        let least_gain = if is_large { 0 } else { used / 6 };
        let Some(draft) = shallow::plan(planner)
            .filter(|draft| planner.gains(draft, used) && planner.tokens(draft) + least_gain < used)
        else {
            self.no_shallow_before = state.calls + SHALLOW_PATIENCE;
            return Ok(false);
        };
        self.adopt(outlook, &draft, CompactionKind::Shallow, Trigger::Tokens, None).await.map(|()| true)
    }

    /// Returns whether the context changed.
    async fn compact(&mut self, outlook: &Outlook, trigger: Trigger, focus: Option<&str>) -> Result<bool> {
        let context = self.desk.context(outlook, self.context.take()).await?;
        self.session.encode_media(&context, &mut self.encoded).await?;
        let history = self.desk.history(outlook, &context).await?;
        let planner = self.desk.planner(outlook, &context, &history);
        let used = outlook.state.meter.used();
        let cannot_wait = matches!(trigger, Trigger::Headroom | Trigger::Overflow);

        let earlier = context.outline.summary().filter(|text| planner.takes_summary(text));
        let plain = self.plan(planner, earlier)?;
        if !planner.gains(&plain, used) {
            if !cannot_wait {
                self.decline(planner.why_no_gain(used)).await?;
            }
            return Ok(false);
        }
        let is_cooling = trigger != Trigger::Asked && Timestamp::now() < outlook.state.pressure.cooling_until;
        if !is_cooling && (!cannot_wait || planner.deserves_summary(&plain)) {
            let mut summariser =
                Summariser { planner, encoded: &self.encoded, focus, usage: Usage::default() };
            self.session.feed.edit_status(|info| info.compacting = true);
            let write = async {
                let client =
                    self.session.connect(planner.settings.side_endpoint()?, &mut self.client).await?;
                summariser.write(&client, used).await
            };
            let written = self.stop.run_until_cancelled(write).await;
            self.session.feed.edit_status(|info| info.compacting = false);
            let Some(written) = written else { return Ok(false) };
            let summarised = written.and_then(|text| {
                let draft = self.plan(planner, Some(&text))?;
                ensure!(planner.gains(&draft, used), "the summary was larger than what it would replace");
                Ok(draft)
            });
            match summarised {
                Ok(draft) => {
                    return self
                        .adopt(outlook, &draft, CompactionKind::Deep, trigger, Some(summariser.usage))
                        .await
                        .map(|()| true);
                }
                Err(error) => {
                    let sequel = if cannot_wait {
                        "The next request would not fit, so this goes on without one"
                    } else {
                        "The context stays as it was"
                    };
                    let reason = format!("No summary: {error:#}. {sequel}.");
                    self.session
                        .commit(Record::NotCompacted {
                            reason,
                            failed: true,
                            automatic: false,
                            usage: summariser.usage,
                        })
                        .await?;
                }
            }
        }
        if cannot_wait {
            self.adopt(outlook, &plain, CompactionKind::Deep, trigger, None).await?;
        }
        Ok(cannot_wait)
    }

    fn plan(&self, planner: Planner, summary: Option<&str>) -> Result<Context> {
        let in_a_file = summary.filter(|_| planner.settings.summary_form == SummaryForm::File);
        let file = in_a_file.map(|text| self.leave_in_a_file(text)).transpose()?;
        Ok(planner.plan(summary.map(|text| Summary { text, file: file.as_deref() })))
    }

    fn leave_in_a_file(&self, summary: &str) -> Result<PathBuf> {
        let folder = &self.desk.workspace.summaries;
        let path = folder.join(format!("{}.md", &Digest::of(summary).as_str()[..12]));
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, summary));
        written.with_context(|| format!("cannot write {}", path.display())).map(|()| path)
    }
}
