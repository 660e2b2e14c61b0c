//! What the model is told beside the conversation. It enters the system prompt when an epoch
//! begins; within one, a change arrives as a note, so that the provider's cache stays valid.

use std::path::Path;

use snaga_shared::Seq;

use super::aside;
use crate::model::ToolSpec;
use crate::record::{Basis, Bodies, Carry, Digest, Epoch, Note, Topic};
use crate::settings::{Endpoint, Permission};

#[derive(Clone, Debug)]
pub struct Section {
    pub topic: Topic,
    pub text: String,
}

impl Section {
    pub fn surroundings(workspace: &Path, date: &str, permission: Permission) -> Self {
        let (folder, system) = (workspace.display(), std::env::consts::OS);
        let text =
            format!("Working folder: {folder}\nSystem: {system}\nDate: {date}\nPermission: {permission}");
        Self { topic: Topic::Surroundings, text }
    }
}

fn render(topic: &Topic, text: &str) -> String {
    match topic {
        Topic::Surroundings => text.to_owned(),
        Topic::Guide(path) => format!("<guide path=\"{}\">\n{}\n</guide>", path.display(), text.trim()),
    }
}

const ABOUT_GUIDES: &str =
    "Follow the guides. Where they differ, the one nearest the file wins; the user outranks all.";

pub(super) fn render_note(note: &Note) -> String {
    aside(&match (&note.topic, &note.text) {
        (Topic::Guide(_), Some(text)) => {
            format!("Follow this guide, in place of any earlier text of it.\n{}", render(&note.topic, text))
        }
        (Topic::Guide(path), None) => format!("The guide {} no longer applies.", path.display()),
        (topic, text) => render(topic, text.as_deref().unwrap_or_default()),
    })
}

/// Everything that the model should know now.
pub struct Briefing {
    basis: Basis,
    prompt: &'static str,
    tools: String,
    sections: Vec<Section>,
}

impl Briefing {
    pub fn new(endpoint: &Endpoint, fast: bool, tools: &[ToolSpec], sections: Vec<Section>) -> Self {
        let prompt = if fast { include_str!("prompts/fast.md") } else { include_str!("prompts/system.md") };
        let tools = serde_json::json!(tools).to_string();
        let basis = Basis {
            api: endpoint.api,
            host: endpoint.host(),
            model: endpoint.model.clone(),
            prompt: Digest::of(prompt),
            tools: Digest::of(&tools),
        };
        Self { basis, prompt, tools, sections }
    }

    /// Whether notes are enough to bring `epoch` up to date.
    pub fn continues(&self, epoch: &Epoch) -> bool {
        self.basis == epoch.basis
    }

    /// A new epoch, and the bodies that it names.
    pub fn epoch(&self, carry: Carry) -> (Epoch, Bodies) {
        let has_guides = self.sections.iter().any(|section| matches!(section.topic, Topic::Guide(_)));
        let mut paragraphs = vec![self.prompt.trim_end().to_owned()];
        paragraphs.extend(has_guides.then(|| ABOUT_GUIDES.to_owned()));
        paragraphs.extend(self.sections.iter().map(|section| render(&section.topic, &section.text)));
        let system = paragraphs.join("\n\n");
        let epoch = Epoch {
            basis: self.basis.clone(),
            system: Digest::of(&system),
            sections: self
                .sections
                .iter()
                .map(|section| (section.topic.clone(), Digest::of(&section.text)))
                .collect(),
            carry,
        };
        let bodies =
            Bodies::from([(epoch.system.clone(), system), (self.basis.tools.clone(), self.tools.clone())]);
        (epoch, bodies)
    }

    /// The difference from what the model was `told`.
    pub fn notes(&self, told: &[(Topic, Digest)], before: Option<Seq>) -> Vec<Note> {
        let is_news =
            |section: &&Section| !told.contains(&(section.topic.clone(), Digest::of(&section.text)));
        let news =
            self.sections.iter().filter(is_news).map(|section| (&section.topic, Some(section.text.clone())));
        let gone =
            told.iter().filter(|(topic, _)| self.sections.iter().all(|section| section.topic != *topic));
        let changes = gone.map(|(topic, _)| (topic, None)).chain(news);
        changes.map(|(topic, text)| Note { topic: topic.clone(), text, before }).collect()
    }
}
