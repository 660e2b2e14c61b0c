//! What a request is put together from. A turn works at a desk, and so does a command that only looks.

use std::sync::Arc;

use anyhow::{Result, bail};
use snaga_shared::{Compaction, Fact, Lifetime, Seq, Timestamp};

use super::Session;
use super::journal::Commit;
use crate::context::deep::Planner;
use crate::context::{Briefing, Budget, Context, History, Outline, Section};
use crate::knowledge::guides::Guides;
use crate::knowledge::memory::{self, Memory};
use crate::knowledge::skills::Skills;
use crate::knowledge::workdocs;
use crate::record::{Carry, Entry, Epoch, Record, Topic};
use crate::services::Services;
use crate::settings::Settings;
use crate::state::{Instruction, State};
use crate::store::Page;
use crate::tools::{self, Workspace};

const SKILLS_BYTES: usize = 16 << 10;

pub struct Desk<'a> {
    pub session: &'a Session,
    pub settings: Arc<Settings>,
    pub workspace: Workspace,
    pub guides: Guides,
    pub skills: Arc<Skills>,
    /// As it was when the turn began, so that no step breaks off to hear of it.
    facts: Vec<Fact>,
}

/// The session at one moment, as the next request would see it.
pub struct Outlook {
    pub state: State,
    pub briefing: Briefing,
    pub budget: Budget,
    /// Files that were passed over, and why.
    pub problems: Vec<String>,
}

impl Outlook {
    /// What begins an epoch with a drafted context.
    pub fn epoch(&self, draft: &Context, compaction: Option<Compaction>, undo: Option<Seq>) -> Commit {
        let (epoch, bodies) = draft.epoch(&self.briefing, compaction, undo);
        let notes = self.briefing.notes(&epoch.sections, self.state.unsent()).into_iter().map(Record::Note);
        Commit {
            records: [Record::Epoch(Box::new(epoch))].into_iter().chain(notes).collect(),
            bodies,
            key: None,
        }
    }
}

impl<'a> Desk<'a> {
    pub async fn new(session: &'a Session, settings: Arc<Settings>) -> Result<Self> {
        let state = session.state().await;
        let workspace = session.workspace(&settings, &state.workspace);
        let wanted = if settings.fast { 0 } else { settings.memory_index.0.unwrap_or(usize::MAX) };
        let facts = Memory::of(session.store(), &state.workspace).latest(wanted).await?;
        let own = settings.clone();
        let environment = session.environment();
        let load = session.services.blocking(move |Services { paths, .. }| {
            let skills =
                (!own.fast).then(|| Skills::load(&paths.config, &state.workspace, &own, &environment));
            Ok((
                Guides::load(&paths.config, &state.workspace, own.agents_md, &state.guide_paths()),
                skills.unwrap_or_default(),
            ))
        });
        let (guides, skills) = load.await?;
        Ok(Self { session, settings, workspace, guides, skills: Arc::new(skills), facts })
    }

    /// A file that is half edited must not end hours of work, so the last good settings stay.
    pub async fn reload_settings(&mut self) {
        if let Ok(settings) = self.session.settings().await {
            self.settings = settings;
        }
        self.workspace = self.session.workspace(&self.settings, &self.workspace.folder);
    }

    pub async fn outlook(&self) -> Result<Outlook> {
        let endpoint = self.settings.endpoint()?;
        let state = self.session.state().await;
        let servers = self
            .session
            .services
            .mcp
            .of(self.session.id)
            .filter(|_| self.settings.uses_mcp())
            .map(|servers| servers.overview());
        let date = jiff::Zoned::now().date().to_string();
        let mut sections = vec![Section::surroundings(&self.workspace.folder, &date, &self.settings)];
        let guides = self.guides.loaded.iter();
        sections.extend(
            guides.map(|guide| Section { topic: Topic::Guide(guide.path.clone()), text: guide.text.clone() }),
        );
        let budget = state.budget(&self.settings);
        // Each list gets about a tenth of the budget at most.
        let room = budget.budget as usize / 3;
        let lists = [
            (Topic::Memory, memory::listing(&self.facts, room)),
            (Topic::Skills, self.skills.listing(room.min(SKILLS_BYTES))),
        ];
        sections.extend(
            lists
                .into_iter()
                .filter(|(_, text)| !text.is_empty())
                .map(|(topic, text)| Section { topic, text }),
        );
        sections.extend(
            servers.map(|text| Section { topic: Topic::Mcp, text }).into_iter().chain(state.work.sections()),
        );
        let mut problems = [&self.guides.problems[..], &self.skills.problems].concat();
        for name in &self.settings.workdocs {
            match workdocs::read(&self.workspace.folder, name) {
                Ok((path, text)) => sections.push(Section { topic: Topic::Workdoc(path), text }),
                Err(cause) => problems.push(format!("The workdoc {name} is skipped: {cause:#}")),
            }
        }
        sections.extend(state.instructions_at(Timestamp::now()).map(|Instruction { id, text, lifetime }| {
            let topic = if *lifetime == Lifetime::Pinned { Topic::Pin(*id) } else { Topic::Passing(*id) };
            Section { topic, text: text.clone() }
        }));
        let tools = if endpoint.found.tools == Some(false) {
            Vec::new()
        } else {
            tools::specs(&self.settings, &state)
        };
        let briefing = Briefing::new(endpoint, &self.settings, tools, sections);
        Ok(Outlook { state, briefing, budget, problems })
    }

    pub async fn epoch_at(&self, seq: Option<Seq>) -> Result<Option<Epoch>> {
        let Some(seq) = seq else { return Ok(None) };
        match self.session.store().entry(self.session.id, seq).await?.map(|entry| entry.record) {
            Some(Record::Epoch(epoch)) => Ok(Some(*epoch)),
            _ => bail!("record {seq} should begin an epoch"),
        }
    }

    pub async fn entries_from(&self, seq: Seq, state: &State) -> Result<Vec<Entry>> {
        let mut entries = self.session.store().entries(self.session.id, seq..Seq::END, Page::ALL).await?;
        entries.retain(|entry| !state.is_undone(entry.seq));
        Ok(entries)
    }

    /// The context of the session's epoch. With the one from an earlier step, only what is new is read.
    pub async fn context(&self, outlook: &Outlook, earlier: Option<Context>) -> Result<Context> {
        let began = outlook.state.epoch;
        let mut context = match earlier.filter(|context| Some(context.began) == began) {
            Some(context) => context,
            None => match began.zip(self.epoch_at(began).await?) {
                Some((began, epoch)) => Context::open(
                    began,
                    &epoch,
                    self.session.store().bodies(Context::digests(&epoch)).await?,
                )?,
                None => return self.draft(outlook, Carry::default()).await,
            },
        };
        self.entries_from(context.next, &outlook.state)
            .await?
            .into_iter()
            .for_each(|entry| context.fold(entry));
        Ok(context)
    }

    /// The context of an epoch that would begin now with this carry.
    pub async fn draft(&self, outlook: &Outlook, carry: Carry) -> Result<Context> {
        let bodies = self.session.store().bodies(Outline::digests(&carry)).await?;
        let entries = self.entries_from(carry.tail, &outlook.state).await?;
        Ok(Context::draft(&outlook.briefing, Outline { carry, bodies }, &entries))
    }

    pub fn planner<'p>(
        &'p self,
        outlook: &'p Outlook,
        context: &'p Context,
        history: &'p History,
    ) -> Planner<'p> {
        let Outlook { state, briefing, budget, .. } = outlook;
        Planner {
            briefing,
            context,
            history,
            settings: &self.settings,
            budget: *budget,
            scale: state.meter.scale,
        }
    }
}
