//! One skill or command: what its file says, and the text that the model gets of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use snaga_shared::SessionId;

use super::arguments::{Filled, Placeholders};
use crate::files::listing::FolderListing;
use crate::knowledge::catalog::Card;
use crate::knowledge::front_matter::FrontMatter;
use crate::knowledge::imports::{self, Imports, Refused};
use crate::knowledge::places::{Places, Reach};
use crate::knowledge::wishes::Wishes;
use crate::text;

const HINT_CHARS: usize = 80;

/// Claude Code runs these before the model sees the text. As calls of the agent's they pass its permissions.
const RUN_THESE_FIRST: &str = "First run each command that is written !`command`, or in a block marked with !, and \
    read its output in its place.";

/// Whom a file was written for, which decides what its placeholders mean.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Skill,
    ClaudeSkill,
    ClaudeCommand,
    CodexPrompt,
}

impl Dialect {
    pub fn is_one_file(self) -> bool {
        matches!(self, Self::ClaudeCommand | Self::CodexPrompt)
    }

    pub fn kind(self) -> &'static str {
        if self.is_one_file() { "command" } else { "skill" }
    }

    fn placeholders(self, names: Vec<String>) -> Placeholders {
        let first_number = match self {
            Self::Skill => None,
            Self::ClaudeSkill | Self::ClaudeCommand => Some(0),
            Self::CodexPrompt => Some(1),
        };
        Placeholders { first_number, names, takes_assignments: self == Self::CodexPrompt }
    }
}

pub struct Skill {
    pub card: Card,
    /// This shows how its arguments are written.
    pub hint: String,
    pub is_for_users: bool,
    pub is_for_the_model: bool,
    /// Each is written `KEY=VALUE`, and holds for the turn that the user starts with the skill.
    pub settings: Vec<String>,
    dialect: Dialect,
    placeholders: Placeholders,
    body: String,
    project_root: PathBuf,
}

impl AsRef<Card> for Skill {
    fn as_ref(&self) -> &Card {
        &self.card
    }
}

impl Skill {
    /// `path` is a command's file or a skill's folder. Returns `None` for a folder without a SKILL.md.
    pub(super) fn read(
        path: &Path,
        name: &str,
        dialect: Dialect,
        reach: &Reach,
        places: &Places,
    ) -> Result<Option<Self>> {
        if dialect.is_one_file() {
            return Self::read_file(path, name, dialect, reach, places).map(Some);
        }
        let listing = FolderListing::of(path);
        let Some(file) = listing.find("SKILL.md") else { return Ok(None) };
        let mut skill = Self::read_file(&file, name, dialect, reach, places)?;
        if let Some(policy) = listing.find("agents").and_then(|it| FolderListing::of(&it).find("openai.yaml"))
        {
            skill.is_for_the_model &=
                codex_lets_the_model(&policy, reach, places).context("agents/openai.yaml")?;
        }
        Ok(Some(skill))
    }

    fn read_file(file: &Path, name: &str, dialect: Dialect, reach: &Reach, places: &Places) -> Result<Self> {
        let source = places.read(file, reach)?;
        let (front, body) = FrontMatter::split(&source.text)?;
        ensure!(
            front.is_some() || dialect != Dialect::Skill,
            "it does not begin with front matter between two `---` lines"
        );
        ensure!(front.is_some() || !body.is_empty(), "it is empty");
        let mut front = front.unwrap_or_default();
        let body = body.to_owned();

        let name = match front.text("name")? {
            Some(written) if !dialect.is_one_file() => written,
            Some(written) if written != name => {
                front.ignore("the field `name`".into(), "a command has the name of its file");
                name.to_owned()
            }
            _ => name.to_owned(),
        };
        let told = [front.text("description")?, front.text("when_to_use")?];
        let description = told.into_iter().flatten().reduce(|what, when| format!("{what} {when}"));
        // Without a description, nothing says that the writer wanted the model to start it.
        let is_for_the_model = front.flag("disable-model-invocation")? != Some(true)
            && description.is_some()
            && dialect != Dialect::CodexPrompt;
        let is_for_users = front.flag("user-invocable")? != Some(false);
        ensure!(is_for_users || is_for_the_model, "its front matter lets neither you nor the agent start it");
        let hint = text::preview(&front.text("argument-hint")?.unwrap_or_default(), HINT_CHARS);
        let placeholders = dialect.placeholders(front.list("arguments")?.unwrap_or_default());

        let mut wishes = Wishes::new(&mut front, &source, places);
        wishes.take_model_and_effort()?;
        wishes.take_allowed_tools()?;
        wishes.take_disallowed_tools()?;
        let settings = wishes.settings;
        front.pass_over("context", "a skill runs in the conversation, and not in a sub-agent")?;
        front.pass_over("agent", "a skill runs in the conversation, and not in a sub-agent")?;
        front.pass_over("hooks", "hooks are read only from the files of settings")?;
        front.pass_over("paths", "a skill is offered whichever files the agent works on")?;

        let first_line = body.lines().next().unwrap_or_default().trim_start_matches('#');
        let mut card =
            Card::new(dialect.kind(), &name, description.as_deref().unwrap_or(first_line), source)?;
        card.ignored = front.into_ignored();
        let project_root = places.root.clone();
        Ok(Self {
            card,
            hint,
            is_for_users,
            is_for_the_model,
            settings,
            dialect,
            placeholders,
            body,
            project_root,
        })
    }

    /// Returns the instructions with the words of `arguments` in their places.
    pub fn render(&self, arguments: &str, session: SessionId) -> Result<Filled> {
        let folder = self.card.source.path.parent().unwrap_or(&self.project_root).display();
        let variables = [
            ("{CLAUDE_SKILL_DIR}", folder.to_string()),
            ("{CLAUDE_PROJECT_DIR}", self.project_root.display().to_string()),
            ("{CLAUDE_SESSION_ID}", session.to_string()),
        ];
        let mut filled = self.placeholders.fill(&self.body, arguments, &variables)?;
        if self.has_commands() {
            filled.text = format!("{RUN_THESE_FIRST}\n\n{}", filled.text);
        }
        filled.text =
            format!("<skill name=\"{}\" folder=\"{folder}\">\n{}\n</skill>", self.card.name, filled.text);
        Ok(filled)
    }

    fn has_commands(&self) -> bool {
        let is_claudes = matches!(self.dialect, Dialect::ClaudeSkill | Dialect::ClaudeCommand);
        is_claudes && self.body.split_whitespace().any(|word| word.starts_with("!`") || word == "```!")
    }

    /// Returns a label and a text for each file that a command names with `@`. Those that the user has named in
    /// `arguments` go with the message anyway.
    pub fn referenced_files(&self, arguments: &str, places: &Places) -> Result<Vec<(String, String)>> {
        if self.dialect != Dialect::ClaudeCommand {
            return Ok(Vec::new());
        }
        let typed = imports::words_in(arguments);
        let mut words = imports::words_in(&self.placeholders.fill(&self.body, arguments, &[])?.text);
        words.retain(|word| !typed.contains(word));
        let Imports { files, refused, .. } = Imports::of(words, &self.card.source, &places.workspace, places);
        let attached = files.iter().map(|file| {
            let name = file.path.strip_prefix(&places.workspace).unwrap_or(&file.path);
            (name.display().to_string(), imports::render(name, &file.text))
        });
        let missing = refused.iter().map(|Refused { word, cause, .. }| {
            let label = format!("{word}{}{cause}", snaga_shared::Attached::FAILURE);
            (label.clone(), format!("<snaga>{label}</snaga>"))
        });
        Ok(attached.chain(missing).collect())
    }
}

/// Codex marks a skill for the user alone in a file beside it.
fn codex_lets_the_model(file: &Path, reach: &Reach, places: &Places) -> Result<bool> {
    let parsed: Value = serde_saphyr::from_str(&places.read(file, reach)?.text)
        .map_err(|error| anyhow::anyhow!(text::preview(&error.to_string(), 120)))?;
    Ok(matches!(parsed["policy"]["allow_implicit_invocation"], Value::Null | Value::Bool(true)))
}
