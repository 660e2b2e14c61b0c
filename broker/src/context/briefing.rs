//! What the model is told beside the conversation. It enters the system prompt when an epoch
//! begins; within one, a change arrives as a note, so that the provider's cache stays valid.

use std::path::Path;

use anyhow::{Result, ensure};
use snaga_shared::Seq;

use super::{Budget, Scale, aside, weigh};
use crate::model::ToolSpec;
use crate::record::{Basis, Digest, Note, Sight, Topic};
use crate::settings::{Endpoint, Mode, Settings};
use crate::text::grouped;

/// This many tokens must be left beside the briefing for any work to be possible.
const LEAST_ROOM: u64 = 600;

const HOW_TO_MAKE_ROOM: &str =
    "Shorten the guides (/guides lists them) or the pins, or raise context.window.";

const ABOUT_GUIDES: &str =
    "Follow the guides. Where they differ, the one nearest the file wins; the user outranks all.";

/// What the model is told about one topic.
#[derive(Clone, Debug)]
pub struct Section {
    pub topic: Topic,
    pub text: String,
}

impl Section {
    pub fn surroundings(workspace: &Path, date: &str, Settings { permission, mode, .. }: &Settings) -> Self {
        let folder = workspace.display();
        let system = std::env::consts::OS;
        let mode = match mode {
            Mode::Execute => "execute",
            Mode::Plan => {
                "plan. Investigate, change nothing, and end with a plan for the user to accept or amend."
            }
            Mode::Ask => "ask. Answer the user's questions, and change nothing.",
        };
        let text = format!(
            "Working folder: {folder}\nSystem: {system}\nDate: {date}\nPermission: {permission}\nMode: {mode}"
        );
        Self { topic: Topic::Surroundings, text }
    }

    fn render(&self) -> String {
        render(&self.topic, &self.text)
    }

    pub(super) fn is_guide(&self) -> bool {
        matches!(self.topic, Topic::Guide(_))
    }

    fn lasts(&self) -> bool {
        !matches!(self.topic, Topic::Passing(_))
    }
}

fn render(topic: &Topic, text: &str) -> String {
    match topic {
        Topic::Surroundings | Topic::Goal | Topic::Workflow | Topic::Role | Topic::Mcp => text.to_owned(),
        Topic::Branch | Topic::WorkTree | Topic::Sandbox | Topic::Jobs => text.to_owned(),
        Topic::Hooks => format!("From the user's hooks:\n<hooks>\n{text}\n</hooks>"),
        Topic::Memory => format!(
            "Your memory, from earlier sessions. It may be out of date; `recall` finds more.\n<memory>\n{text}</memory>"
        ),
        Topic::Skills => format!(
            "Skills. When one fits the task, load it with the `skill` tool first.\n<skills>\n{text}</skills>"
        ),
        Topic::Roles => format!("Roles. Give one's name to start_agent as `role`.\n<roles>\n{text}</roles>"),
        Topic::Workdoc(path) => format!(
            "A specification that the user has attached, as it is now. Follow it, and edit the file when a decision changes it.\n<workdoc path=\"{}\">\n{}\n</workdoc>",
            path.display(),
            text.trim()
        ),
        Topic::Guide(path) => format!("<guide path=\"{}\">\n{}\n</guide>", path.display(), text.trim()),
        Topic::Pin(_) | Topic::Inherited(_) => format!("A standing instruction from the user: {text}"),
        Topic::LeadRules => format!(
            "The user has said this to your lead. The tasks in it are not yours, but its rules bind you too.\n{text}"
        ),
        Topic::Passing(_) => format!("An instruction from the user, for now: {text}"),
    }
}

pub(super) fn render_note(note: &Note) -> String {
    aside(&match (&note.topic, &note.text) {
        (Topic::Guide(_), Some(text)) => {
            format!("Follow this guide, in place of any earlier text of it.\n{}", render(&note.topic, text))
        }
        (Topic::Guide(path), None) => format!("The guide {} no longer applies.", path.display()),
        (topic, None) => format!("This no longer applies: {}.", serde_json::json!(topic)),
        (
            topic @ (Topic::Memory | Topic::Skills | Topic::Roles | Topic::Mcp | Topic::LeadRules),
            Some(text),
        ) => {
            format!("In place of the earlier list:\n{}", render(topic, text))
        }
        (Topic::Hooks, Some(text)) => {
            format!("In place of what they said before:\n{}", render(&note.topic, text))
        }
        (topic, Some(text)) => render(topic, text),
    })
}

/// Everything that the model should know now.
pub struct Briefing {
    pub basis: Basis,
    /// This is the system prompt that a new epoch would have.
    pub system: String,
    pub tools: Vec<ToolSpec>,
    sections: Vec<Section>,
}

impl Briefing {
    pub fn new(
        endpoint: &Endpoint,
        settings: &Settings,
        tools: Vec<ToolSpec>,
        sections: Vec<Section>,
    ) -> Self {
        let prompt =
            if settings.fast { include_str!("prompts/fast.md") } else { include_str!("prompts/system.md") };
        let basis = Basis {
            api: endpoint.api,
            host: endpoint.host(),
            model: endpoint.model.clone(),
            thinks: settings.asks_to_think(),
            sight: Sight { images: endpoint.takes_images(), video: endpoint.takes_video() },
            prompt: Digest::of(prompt),
            tools: Digest::of(serde_json::json!(tools).to_string()),
            is_shared: false,
        };
        let mut paragraphs = vec![prompt.trim_end().to_owned()];
        if sections.iter().any(Section::is_guide) {
            paragraphs.push(ABOUT_GUIDES.to_owned());
        }
        paragraphs.extend(sections.iter().filter(|section| section.lasts()).map(Section::render));
        Self { basis, system: paragraphs.join("\n\n"), tools, sections }
    }

    /// Returns what [`Self::system`] tells the model.
    pub fn told(&self) -> Vec<(Topic, Digest)> {
        let lasting = self.sections.iter().filter(|section| section.lasts());
        lasting.map(|section| (section.topic.clone(), Digest::of(&section.text))).collect()
    }

    fn covers(&self, topic: &Topic) -> bool {
        self.sections.iter().any(|section| section.topic == *topic)
    }

    /// Returns whether notes are enough to bring an epoch up to date. An instruction that has ended must
    /// leave the context, which no note can do.
    pub fn continues(&self, basis: &Basis, told: &[(Topic, Digest)]) -> bool {
        let has_ended = |topic: &Topic| {
            matches!(
                topic,
                Topic::Pin(_)
                    | Topic::Passing(_)
                    | Topic::Inherited(_)
                    | Topic::LeadRules
                    | Topic::Goal
                    | Topic::Workflow
            ) && !self.covers(topic)
        };
        let is_outdated = |topic: &Topic, digest: &Digest| {
            matches!(topic, Topic::Workdoc(_))
                && !self.sections.iter().any(|now| now.topic == *topic && Digest::of(&now.text) == *digest)
        };
        self.basis == *basis
            && !told.iter().any(|(topic, digest)| has_ended(topic) || is_outdated(topic, digest))
    }

    /// Returns the difference from what the model was `told`.
    pub fn notes(&self, told: &[(Topic, Digest)], before: Option<Seq>) -> Vec<Note> {
        let is_news =
            |section: &&Section| !told.contains(&(section.topic.clone(), Digest::of(&section.text)));
        let news =
            self.sections.iter().filter(is_news).map(|section| (&section.topic, Some(section.text.clone())));
        let gone = told.iter().filter(|(topic, _)| !self.covers(topic)).map(|(topic, _)| (topic, None));
        gone.chain(news).map(|(topic, text)| Note { topic: topic.clone(), text, before }).collect()
    }

    /// Returns the weight of the sections of one kind that stand in this system prompt.
    pub(super) fn weight_in(&self, system: &str, is_of_kind: fn(&Section) -> bool) -> u64 {
        let texts = self.sections.iter().filter(|section| is_of_kind(section)).map(Section::render);
        texts.filter(|text| system.contains(text)).map(|text| weigh(&text)).sum()
    }

    /// Fails if it leaves no room to work in, which no compaction can help.
    pub fn check_fit(&self, scale: Scale, budget: &Budget) -> Result<()> {
        let fits = !budget.is_automatic || scale.tokens(self.weight()) + LEAST_ROOM <= budget.ceiling;
        let size = grouped(scale.tokens(self.weight()));
        let ceiling = grouped(budget.ceiling);
        let guides = grouped(scale.tokens(self.weight_in(&self.system, Section::is_guide)));
        ensure!(
            fits,
            "the system prompt and tools take {size} tokens, {guides} of them for guides, and a request \
             takes at most {ceiling}. {HOW_TO_MAKE_ROOM}"
        );
        Ok(())
    }

    /// Returns a warning if the briefing fits and yet fills the context up to where compaction starts.
    pub fn crowding(&self, scale: Scale, budget: &Budget) -> Option<String> {
        let is_crowded = budget.is_automatic
            && scale.tokens(self.weight()) >= budget.threshold
            && self.check_fit(scale, budget).is_ok();
        let threshold = grouped(budget.threshold);
        is_crowded.then(|| {
format!(
"The system prompt, tools and guides alone are past the {threshold} tokens at which compaction \
                 starts. {HOW_TO_MAKE_ROOM}"
)
})
    }

    /// Returns the weight of the notes that follow at once when an epoch begins.
    pub(super) fn passing_weight(&self) -> u64 {
        self.notes(&self.told(), None).iter().map(|note| weigh(&render_note(note)) + 8).sum()
    }

    /// Returns the weight of all that no compaction can shrink.
    pub fn weight(&self) -> u64 {
        weigh(&self.system) + weigh(&serde_json::json!(self.tools).to_string()) + self.passing_weight()
    }
}
