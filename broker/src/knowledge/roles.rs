//! Roles: files that say what a sub-agent is told, and which model and tools it has.

use std::path::Path;

use anyhow::{Context, Result};
use strum::IntoEnumIterator;

use super::catalog::{self, Card, Catalog};
use super::front_matter::FrontMatter;
use super::places::{Places, Reach};
use super::skills::Skills;
use super::tool_names::ToolEntry;
use super::wishes::Wishes;
use crate::files::listing::FolderListing;
use crate::record::{RoleTerms, ToolName};
use crate::rules::Stance;
use crate::settings::rules_for_tool;
use crate::text;

/// The folder `agents` in each of these holds roles. The later one counts.
const OF_A_PROJECT: [&str; 2] = [".claude", ".snaga"];

pub type Roles = Catalog<AgentRole>;

pub struct AgentRole {
    pub card: Card,
    pub terms: RoleTerms,
    /// The sub-agent gets these on top of its lead's. Each is written `KEY=VALUE`.
    pub settings: Vec<String>,
    pub wants_worktree: bool,
    /// The skills of these names go with its brief.
    pub skills: Vec<String>,
}

impl AsRef<Card> for AgentRole {
    fn as_ref(&self) -> &Card {
        &self.card
    }
}

impl Roles {
    pub fn load(places: &Places, skills: &Skills) -> Self {
        let mut roles = Self::default();
        for parent in places.claude.iter().chain([&places.config]) {
            roles.load_folder(parent, &Reach::Anywhere, places, skills);
        }
        for folder in places.folders_down_to(&places.workspace) {
            for parent in OF_A_PROJECT.map(|name| folder.join(name)) {
                if Some(&parent) != places.claude.as_ref() {
                    roles.load_folder(&parent, &places.project(), places, skills);
                }
            }
        }
        roles
    }

    fn load_folder(&mut self, parent: &Path, reach: &Reach, places: &Places, skills: &Skills) {
        let Some(folder) = FolderListing::of(parent).find("agents") else { return };
        for path in self.findings.markdown_in(&folder) {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            if stem.eq_ignore_ascii_case("README") {
                self.findings.adoptions.ignore(&path, "the file", "a README is no role");
                continue;
            }
            match AgentRole::read(&path, &stem, reach, places, skills) {
                Ok(role) => self.add(role, places),
                Err(cause) => self.add_broken("role", &stem, &path, cause),
            }
        }
    }

    /// Lists the roles for a lead, in about `bytes`.
    pub fn listing(&self, bytes: usize) -> String {
        catalog::listing(self.all().map(AsRef::as_ref), bytes)
    }
}

impl AgentRole {
    fn read(path: &Path, stem: &str, reach: &Reach, places: &Places, skills: &Skills) -> Result<Self> {
        let source = places.read(path, reach)?;
        let (front, prompt) = FrontMatter::split(&source.text)?;
        let mut front = front.context("it does not begin with front matter between two `---` lines")?;
        let name = front.text("name")?.unwrap_or_else(|| stem.to_owned());
        let description = front.text("description")?.context("it needs a description")?;

        let given = front.list("tools")?.filter(|entries| entries != &["*"]);
        // What is less than a whole tool is taken away by a rule.
        let (denied_in_part, withheld): (Vec<_>, Vec<_>) =
            front.list("disallowedTools")?.unwrap_or_default().into_iter().partition(|entry| {
                let entry = ToolEntry::parse(entry);
                entry.pattern.is_some() || entry.is_mcp()
            });
        let terms = RoleTerms {
            prompt: prompt.to_owned(),
            tools: tools_left(given.as_deref(), &withheld, &mut front),
            mcp_rules: given
                .as_deref()
                .filter(|given| !given.contains(&ToolName::Mcp.to_string()))
                .map(mcp_rules),
        };
        let mut wishes = Wishes::new(&mut front, &source, places);
        wishes.take_model_and_effort()?;
        wishes.deny("disallowedTools", &denied_in_part);
        let mut settings = wishes.settings;
        settings.extend(permission(&mut front)?);

        let wants_worktree = wants_worktree(&mut front)?;
        let mut preloaded = front.list("skills")?.unwrap_or_default();
        preloaded.retain(|name| {
            let found = skills.asked_for(name);
            found.map_err(|_| front.ignore(entry_in("skills", name), "the agent has no such skill")).is_ok()
        });
        front.pass_over("hooks", "hooks are read only from the files of settings")?;
        front.pass_over("mcpServers", "a sub-agent has the MCP servers of its folder")?;
        front.pass_over("maxTurns", "a sub-agent is limited by its share of the lead's `limits.*`")?;

        let mut card = Card::new("role", &name, &description, source)?;
        card.ignored = front.into_ignored();
        Ok(Self { card, terms, settings, wants_worktree, skills: preloaded })
    }
}

fn entry_in(field: &str, entry: &str) -> String {
    format!("`{}` in `{field}`", text::preview(entry, 80))
}

/// Returns the names of the tools that the role keeps, or `None` if that is all of them.
fn tools_left(given: Option<&[String]>, withheld: &[String], front: &mut FrontMatter) -> Option<Vec<String>> {
    if given.is_none() && withheld.is_empty() {
        return None;
    }
    let mut tools = match given {
        Some(given) => tools_named("tools", given, front),
        None => ToolName::iter().filter(|tool| *tool != ToolName::ApplyPatch).collect(),
    };
    let withheld = tools_named("disallowedTools", withheld, front);
    tools.retain(|tool| !withheld.contains(tool));
    // A patch both writes files and edits them.
    let can_patch = [ToolName::WriteFile, ToolName::EditFile].iter().all(|tool| tools.contains(tool));
    tools.extend((can_patch && !withheld.contains(&ToolName::ApplyPatch)).then_some(ToolName::ApplyPatch));
    // Any tool's result may be clipped, and a command may be left running.
    tools.push(ToolName::ReadToolResult);
    tools.extend(tools.contains(&ToolName::Shell).then_some(ToolName::Job));
    Some(ToolName::iter().filter(|tool| tools.contains(tool)).map(|tool| tool.to_string()).collect())
}

fn tools_named(field: &str, entries: &[String], front: &mut FrontMatter) -> Vec<ToolName> {
    let mut tools = Vec::new();
    for written in entries {
        let entry = ToolEntry::parse(written);
        if entry.tools().is_empty() {
            front.ignore(entry_in(field, written), "a sub-agent has no such tool");
        } else if entry.pattern.is_some() && !entry.is_mcp() {
            front.ignore(
                format!("the pattern of {}", entry_in(field, written)),
                "the role gets the whole tool",
            );
        }
        tools.extend(entry.tools());
    }
    tools
}

fn mcp_rules(given: &[String]) -> Vec<String> {
    let entries = given.iter().filter(|entry| ToolEntry::parse(entry).is_mcp());
    // A denial may have a wildcard for the server, and these rules only narrow what the lead may do.
    let rules = entries.flat_map(|entry| rules_for_tool(entry, Stance::Deny).unwrap_or_default());
    rules.map(|rule| rule.to_string()).collect()
}

/// A role can lower the permission that it has from its lead, and never raise it.
fn permission(front: &mut FrontMatter) -> Result<Option<String>> {
    match front.text("permissionMode")? {
        Some(mode) if mode.eq_ignore_ascii_case("plan") => return Ok(Some("permission=readonly".into())),
        Some(mode) if !mode.eq_ignore_ascii_case("default") => {
            front.ignore(entry_in("permissionMode", &mode), "a sub-agent has its lead's permission");
        }
        Some(_) | None => {}
    }
    Ok(None)
}

fn wants_worktree(front: &mut FrontMatter) -> Result<bool> {
    let Some(isolation) = front.text("isolation")? else { return Ok(false) };
    let is_worktree = isolation.eq_ignore_ascii_case("worktree");
    if !is_worktree {
        front.ignore(entry_in("isolation", &isolation), "the only kind is `worktree`");
    }
    Ok(is_worktree)
}
