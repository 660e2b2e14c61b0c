//! Skills and commands: instructions that go by a name, and are loaded when the user or the model asks.

mod arguments;
mod fitting;
mod skill;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::{Invalid, NotFound};

use self::skill::Dialect;
pub use self::skill::Skill;
use super::catalog::{self, Catalog};
use super::places::{Places, Reach};
use crate::files::listing::FolderListing;
use crate::text;

pub type Skills = Catalog<Skill>;

/// Each row has a folder of the project, and the one in it that holds skills. The later one counts.
const OF_A_PROJECT: [(&str, &str, Dialect); 5] = [
    (".claude", "commands", Dialect::ClaudeCommand),
    (".codex", "skills", Dialect::Skill),
    (".claude", "skills", Dialect::ClaudeSkill),
    (".agents", "skills", Dialect::Skill),
    (".snaga", "skills", Dialect::Skill),
];

impl Skills {
    pub fn load(places: &Places) -> Self {
        let own = [
            (places.codex.clone(), "prompts", Dialect::CodexPrompt),
            (places.claude.clone(), "commands", Dialect::ClaudeCommand),
            (places.codex.clone(), "skills", Dialect::Skill),
            (places.claude.clone(), "skills", Dialect::ClaudeSkill),
            (places.home.as_ref().map(|home| home.join(".agents")), "skills", Dialect::Skill),
            (Some(places.config.clone()), "skills", Dialect::Skill),
        ];
        let mut skills = Self::default();
        for (parent, name, dialect) in own {
            if let Some(parent) = parent {
                skills.load_folder(&parent, name, dialect, &Reach::Anywhere, places);
            }
        }
        for folder in places.folders_down_to(&places.workspace) {
            for (parent, name, dialect) in OF_A_PROJECT {
                let parent = folder.join(parent);
                if !places.is_users_own(&parent) || folder == places.config {
                    skills.load_folder(&parent, name, dialect, &places.project(), places);
                }
            }
        }
        skills
    }

    fn load_folder(&mut self, parent: &Path, name: &str, dialect: Dialect, reach: &Reach, places: &Places) {
        let Some(folder) = FolderListing::of(parent).find(name) else { return };
        for path in self.candidates_in(&folder, dialect) {
            let name = name_from_path(&path, &folder, dialect);
            match Skill::read(&path, &name, dialect, reach, places) {
                Ok(Some(skill)) => self.add(skill, places),
                Ok(None) => self.findings.adoptions.ignore(&path, "this", "it is no folder with a SKILL.md"),
                Err(cause) => self.add_broken(dialect.kind(), &name, &path, cause),
            }
        }
    }

    fn candidates_in(&mut self, folder: &Path, dialect: Dialect) -> Vec<PathBuf> {
        if dialect.is_one_file() {
            return self.findings.markdown_in(folder);
        }
        let listing = FolderListing::of(folder);
        self.findings.within_limit(folder, listing.visible(), listing.fault)
    }

    pub fn for_users(&self) -> impl Iterator<Item = &Skill> + Clone {
        self.all().filter(|skill| skill.is_for_users)
    }

    fn for_the_model(&self) -> impl Iterator<Item = &Skill> + Clone {
        self.all().filter(|skill| skill.is_for_the_model)
    }

    /// Returns a skill that the user may start.
    pub fn typed(&self, name: &str) -> Result<&Skill> {
        let skill = self.find(name)?.ok_or_else(|| unknown(name, self.for_users()))?;
        let refusal = format!("`{name}` is only for the agent, since its `user-invocable` is false");
        ensure!(skill.is_for_users, Invalid.because(refusal));
        Ok(skill)
    }

    /// Returns a skill that the model may load.
    pub fn asked_for(&self, name: &str) -> Result<&Skill> {
        let skill = self.find(name)?.ok_or_else(|| unknown(name, self.for_the_model()))?;
        ensure!(
            skill.is_for_the_model,
            "Only the user can start `{name}`. If they have, it is in their message. If not, leave it to them."
        );
        Ok(skill)
    }

    /// Lists the skills that the model may load, in about `bytes`.
    pub fn listing(&self, bytes: usize) -> String {
        catalog::listing(self.for_the_model().map(AsRef::as_ref), bytes)
    }

    /// Returns the names of the few that the model could use for `task`.
    pub fn fitting(&self, task: &str) -> Vec<&str> {
        fitting::best_for(task, self.for_the_model().map(AsRef::as_ref))
    }
}

fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a Skill>) -> anyhow::Error {
    let hint = text::did_you_mean(name, known.map(|skill| skill.card.name.as_str()));
    NotFound.because(format!("there is no skill named `{}`{hint}", text::preview(name, 80))).into()
}

/// The command `git/push.md` is `git:push`.
fn name_from_path(path: &Path, folder: &Path, dialect: Dialect) -> String {
    let relative = path.strip_prefix(folder).unwrap_or(path);
    let stem = if dialect.is_one_file() { relative.with_extension("") } else { relative.to_owned() };
    stem.to_string_lossy().replace('/', ":")
}
