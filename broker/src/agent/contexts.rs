//! Plans the next request, and reads the contexts for it from the log.

use std::sync::Arc;

use anyhow::{Result, bail};
use snaga_shared::{Compaction, Lifetime, Scope, Seq, Timestamp};

use super::hooks;
use super::instructions;
use super::jobs;
use super::view::StepView;
use crate::context::deep::Planner;
use crate::context::{Briefing, Budget, Context, History, Outline, Section};
use crate::knowledge::memory;
use crate::record::{Carry, Entry, Epoch, Record, ToolName, Topic};
use crate::session::{Commit, Session};
use crate::settings::Settings;
use crate::state::{Instruction, State};
use crate::store::Page;
use crate::{text, tools};

const SKILLS_BYTES: usize = 16 << 10;

/// A first context reads this much of the log at most, which is more than the largest window takes.
const FIRST_CONTEXT: Page = Page { entries: 20_000, bytes: 4 << 20 };

/// The session at one moment, as the next request would see it.
pub struct RequestPlan {
    pub state: Arc<State>,
    pub settings: Arc<Settings>,
    pub briefing: Briefing,
    pub budget: Budget,
}

impl RequestPlan {
    pub async fn new(session: &Session, view: &StepView) -> Result<Self> {
        let settings = view.settings.clone();
        let endpoint = settings.endpoint()?;
        let state = session.state().await;
        let budget = state.budget(&settings);
        let can_call_tools = endpoint.found.tools != Some(false);
        let tools = if can_call_tools { tools::specs(&settings, &state) } else { Vec::new() };
        let inherited = instructions::inherited(session).await?;
        let is_shared = session.is_shared().await;
        let sections = sections(session, view, &state, &budget, inherited, is_shared);
        let mut briefing = Briefing::new(endpoint, &settings, tools, sections);
        // No note can make the model forget a fact, so sharing begins an epoch.
        briefing.basis.is_shared = is_shared;
        Ok(Self { state, settings, briefing, budget })
    }

    /// Returns the commit that begins an epoch with a planned context. `/compact undo` will go back to `undo`.
    pub fn begin_epoch(
        &self,
        planned: &Context,
        compaction: Option<Compaction>,
        undo: Option<Seq>,
    ) -> Commit {
        let (epoch, bodies) = planned.epoch(&self.briefing, compaction, undo);
        let notes = self.briefing.notes(&epoch.sections, self.state.unsent());
        let mut records = vec![Record::Epoch(Box::new(epoch))];
        records.extend(notes.into_iter().map(Record::Note));
        Commit { records, bodies, key: None }
    }

    /// Returns the context of the present epoch. Given that of an earlier step, it reads only what is new.
    pub async fn present_context(&self, session: &Session, earlier: Option<Context>) -> Result<Context> {
        let Some(began) = self.state.epochs.present else {
            return self.context_with(session, first_carry(session, &self.state).await?).await;
        };
        let mut context = match earlier {
            Some(context) if context.began == began => context,
            _ => {
                let epoch = read_epoch(session, began).await?;
                let bodies = session.store().bodies(Context::digests(&epoch)).await?;
                Context::open(began, &epoch, bodies)?
            }
        };
        for entry in entries_from(session, context.next, &self.state).await? {
            context.fold(entry);
        }
        Ok(context)
    }

    /// Returns the context of an epoch that would begin now with this carry.
    pub async fn context_with(&self, session: &Session, carry: Carry) -> Result<Context> {
        let bodies = session.store().bodies(Outline::digests(&carry)).await?;
        let entries = entries_from(session, carry.tail, &self.state).await?;
        let mut outline = Outline { carry, bodies };
        if outline.summary().is_some() {
            outline.forget(&instructions::given(session).await?.ended);
        }
        Ok(Context::planned(&self.briefing, outline, &entries))
    }

    pub fn planner<'a>(&'a self, context: &'a Context, history: &'a History) -> Planner<'a> {
        Planner {
            briefing: &self.briefing,
            context,
            history,
            settings: &self.settings,
            budget: self.budget,
            scale: self.state.meter.scale,
        }
    }
}

/// Returns all that the model is told beside the conversation.
fn sections(
    session: &Session,
    view: &StepView,
    state: &State,
    budget: &Budget,
    inherited: Vec<Section>,
    is_shared: bool,
) -> Vec<Section> {
    let date = jiff::Zoned::now().date().to_string();
    let mut sections = vec![Section::surroundings(&view.workspace.folder, &date, &view.settings)];
    let mut add = |topic, text: String| {
        if !text.is_empty() {
            sections.push(Section { topic, text });
        }
    };
    for (topic, text) in view.surroundings.describe(state) {
        add(topic, text);
    }
    add(Topic::Jobs, jobs::listing(state, &session.holder()));
    for guide in &view.guides.loaded {
        add(Topic::Guide(guide.path.clone()), guide.text.clone());
    }
    // A token has three bytes or more, so each list gets about a tenth of the budget at most.
    let list_bytes = budget.budget as usize / 3;
    let facts = view.facts.iter().filter(|fact| !is_shared || fact.scope == Scope::Project);
    add(Topic::Memory, memory::listing(facts, list_bytes));
    if state.work.may_use(ToolName::Skill) {
        add(Topic::Skills, view.skills.listing(list_bytes.min(SKILLS_BYTES)));
    }
    if state.work.is_multi {
        add(Topic::Roles, view.roles.listing(list_bytes.min(SKILLS_BYTES)));
    }
    if let Some(servers) = session
        .services
        .mcp
        .of(session.id)
        .filter(|_| view.settings.uses_mcp() && state.work.may_use(ToolName::Mcp))
    {
        add(Topic::Mcp, servers.overview());
    }
    add(Topic::Hooks, text::ends(&hooks::lasting_context(state, &view.settings), list_bytes));
    sections.extend(state.work.sections());
    sections.extend(view.workdocs.sections.iter().cloned());
    sections.extend(inherited);
    for Instruction { id, text, lifetime } in state.instructions.in_force(Timestamp::now()) {
        let topic = if *lifetime == Lifetime::Pinned { Topic::Pin(*id) } else { Topic::Passing(*id) };
        sections.push(Section { topic, text: text.clone() });
    }
    let mask = session.secrets().mask();
    for section in &mut sections {
        mask.apply(&mut section.text);
    }
    sections
}

/// Returns the carry of a context that no epoch comes before. That is the whole log, unless an import has made
/// it too long to read.
pub async fn first_carry(session: &Session, state: &State) -> Result<Carry> {
    let store = session.store();
    let can_begin = |entry: &&Entry| {
        matches!(entry.record, Record::User(_) | Record::Assistant(_)) && !state.is_undone(entry.seq)
    };
    let mut end = Seq::END;
    loop {
        let latest = store.entries_before(session.id, end, FIRST_CONTEXT).await?;
        end = latest.first().map_or(Seq(1), |oldest| oldest.seq);
        if end == Seq(1) {
            return Ok(Carry::default());
        }
        if let Some(&Entry { seq: tail, .. }) = latest.iter().find(can_begin) {
            let first = store.first_message(session.id, Seq(0)).await?;
            let skips_history = first.is_some_and(|first| first.seq < tail);
            return Ok(if skips_history {
                Carry { tail, skips_history, ..Carry::default() }
            } else {
                Carry::default()
            });
        }
    }
}

pub async fn read_epoch(session: &Session, seq: Seq) -> Result<Epoch> {
    match session.store().entry(session.id, seq).await? {
        Some(Entry { record: Record::Epoch(epoch), .. }) => Ok(*epoch),
        _ => bail!("record {seq} should begin an epoch"),
    }
}

/// Returns the records from `seq` on that are still a part of the conversation.
pub async fn entries_from(session: &Session, seq: Seq, state: &State) -> Result<Vec<Entry>> {
    let mut entries = session.store().entries(session.id, seq..Seq::END, Page::ALL).await?;
    entries.retain(|entry| !state.is_undone(entry.seq));
    Ok(entries)
}
