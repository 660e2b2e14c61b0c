//! Names what lies in the folders of Claude Code and Codex, and is read by no part of snaga.

use std::path::Path;

use super::places::Places;
use super::unused_hooks;
use crate::files;
use crate::files::listing::FolderListing;
use crate::settings::Adoptions;
use crate::text;

const MOST_NAMED: usize = 30;
const CONFIG_LIMIT: u64 = 1 << 20;

/// What snaga makes of one agent's folder.
struct AgentFolder {
    name: &'static str,
    /// The readers of these say what they take over.
    read: &'static [&'static str],
    read_only_at_home: &'static [&'static str],
    /// People have set these up, so each gets a line with its reason.
    explained: &'static [(&'static str, &'static str)],
}

const CLAUDE: AgentFolder = AgentFolder {
    name: ".claude",
    read: &[
        "CLAUDE.md",
        "rules",
        "commands",
        "skills",
        "agents",
        "hooks",
        "settings.json",
        "settings.local.json",
    ],
    read_only_at_home: &[],
    explained: &[
        ("plugins", "snaga loads no plugins; copy a plugin's commands, skills and agents beside your own"),
        ("output-styles", "snaga has no output styles; put the style into a guide"),
        ("keybindings.json", "snaga's keys are set under [keys] in its settings"),
        ("agent-memory", "snaga keeps a memory of its own (`/memory`)"),
        ("projects", "a session of Claude Code's is taken over only by `snaga import --from claude`"),
    ],
};

const CODEX: AgentFolder = AgentFolder {
    name: ".codex",
    read: &["skills", "hooks", "hooks.json", "config.toml"],
    read_only_at_home: &["AGENTS.md", "AGENTS.override.md", "prompts"],
    explained: &[
        ("plugins", "snaga loads no plugins; copy a plugin's skills beside your own"),
        (
            "rules",
            "snaga does not read Codex's rules; write them as `rules.allow`, `rules.ask` and `rules.deny`",
        ),
        ("agents", "snaga's roles are Markdown files, in .snaga/agents or .claude/agents"),
        ("sessions", "a session of Codex's is taken over only by `snaga import --from codex`"),
    ],
};

/// Adds to `adoptions` each thing that they do not mention yet. It may block.
pub fn survey(places: &Places, adoptions: &mut Adoptions) {
    for (kind, own) in [(&CLAUDE, &places.claude), (&CODEX, &places.codex)] {
        if let Some(own) = own {
            kind.survey(own, true, adoptions);
        }
        let of_project = places.root.join(kind.name);
        if Some(&of_project) != own.as_ref() {
            kind.survey(&of_project, false, adoptions);
        }
    }
    unused_hooks::survey(places, adoptions);
    survey_below_the_root(places, adoptions);
    let is_beyond_home = |folder: &&Path| places.home.as_ref().is_none_or(|home| !folder.starts_with(home));
    for folder in places.root.ancestors().skip(1).filter(is_beyond_home) {
        let guide = folder.join("CLAUDE.md");
        if guide.is_file() {
            adoptions.ignore(&guide, "the guide", "it lies outside both the project and your home folder");
        }
    }
}

fn survey_below_the_root(places: &Places, adoptions: &mut Adoptions) {
    let settings =
        [".claude/settings.json", ".claude/settings.local.json", ".codex/hooks.json", ".codex/config.toml"];
    for folder in places.folders_down_to(&places.workspace).into_iter().skip(1) {
        for file in settings.map(|name| folder.join(name)).iter().filter(|file| file.is_file()) {
            adoptions.ignore(file, "the file", "settings are read only at the project's root");
        }
    }
}

impl AgentFolder {
    fn survey(&self, folder: &Path, is_at_home: bool, adoptions: &mut Adoptions) {
        let read = self.read.iter().chain(self.read_only_at_home.iter().filter(|_| is_at_home));
        let mut others = Vec::new();
        for path in FolderListing::of(folder).visible() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            match read.clone().find(|known| known.eq_ignore_ascii_case(&name)) {
                Some(&"config.toml") if name == "config.toml" => name_codex_settings(&path, adoptions),
                // Files of settings are opened by their exact names.
                Some(known)
                    if !known.ends_with(".md") && known.contains('.') && !folder.join(known).exists() =>
                {
                    adoptions.ignore(&path, "the file", format!("its name must be written {known}"));
                }
                Some(_) => {}
                None if adoptions.iter().any(|adoption| adoption.file.starts_with(&path)) => {}
                None => match self.explained.iter().find(|(known, _)| *known == name) {
                    Some((_, why)) => adoptions.ignore(&path, "all of it", *why),
                    None => others.push(name.into_owned()),
                },
            }
        }
        if !others.is_empty() {
            adoptions.ignore(folder, enumerated(&others), "snaga looks for no such name");
        }
    }
}

/// The reader of MCP servers takes those from this file, and says so if it is broken.
fn name_codex_settings(path: &Path, adoptions: &mut Adoptions) {
    let text = files::read_authored(path, CONFIG_LIMIT).ok().flatten().unwrap_or_default();
    let table = text.parse::<toml::Table>().unwrap_or_default();
    let mut others = Vec::new();
    unused_hooks::name_those_in_toml(path, &table, adoptions);
    for key in table.keys().filter(|key| !["hooks", "mcp_servers"].contains(&key.as_str())) {
        let own = match key.as_str() {
            "model" => "`model`",
            "model_reasoning_effort" => "`effort`",
            "model_provider" | "model_providers" => "[provider]",
            "approval_policy" => "`permission`",
            "sandbox_mode" => "`execution`",
            "notify" => "`notify.command`",
            _ => {
                others.push(key.clone());
                continue;
            }
        };
        adoptions.ignore(path, format!("the setting `{key}`"), format!("snaga's {own} takes its place"));
    }
    if !others.is_empty() {
        adoptions.ignore(path, enumerated(&others), "snaga does not read Codex's settings");
    }
}

fn enumerated(names: &[String]) -> String {
    let mut named: Vec<_> =
        names.iter().take(MOST_NAMED).map(|name| format!("`{}`", text::preview(name, 60))).collect();
    if names.len() > MOST_NAMED {
        named.push(format!("and {} more", text::grouped(names.len() - MOST_NAMED)));
    }
    named.join(", ")
}
