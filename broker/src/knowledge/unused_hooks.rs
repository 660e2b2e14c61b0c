//! Names the hooks of Claude Code and Codex that do not run here, or cannot do all that they do there.

use std::path::{Path, PathBuf};

use super::places::Places;
use crate::files::listing::FolderListing;
use crate::settings::{Adoptions, Hook};
use crate::{files, text};

/// Claude Code runs this file before each command, and its hooks write to it.
const ENV_FILE: &str = "CLAUDE_ENV_FILE";

const SCRIPT_BYTES: u64 = 1 << 20;
const MOST_PLUGINS: usize = 500;

/// It may block.
pub fn survey(places: &Places, adoptions: &mut Adoptions) {
    for plugin in places.claude.iter().chain(&places.codex).flat_map(|own| installed_plugins(own)) {
        let file = plugin.join("hooks/hooks.json");
        if file.is_file() {
            let why = "snaga loads no plugins; copy the hooks that you need beside your own";
            adoptions.ignore(&file, "each hook of this plugin", why);
        }
    }
    for hook in places.settings.hooks.active.iter().filter(|hook| names_the_env_file(hook)) {
        let why = "a hook cannot set variables for commands; export them before you start snaga";
        adoptions.ignore(&hook.file, format!("`{ENV_FILE}` in {}", hook.name()), why);
    }
}

/// `config` is what Codex's `config.toml` at `path` holds.
pub fn name_those_in_toml(path: &Path, config: &toml::Table, adoptions: &mut Adoptions) {
    let tables = config.get("hooks").and_then(toml::Value::as_table).into_iter().flatten();
    // Only an event has a list. Codex keeps its own state in the same table.
    for (event, _) in tables.filter(|(_, groups)| groups.is_array()) {
        let what = format!("each hook under `hooks.{}`", text::preview(event, 60));
        adoptions.ignore(path, what, "snaga reads Codex's hooks only from hooks.json");
    }
}

/// Both agents keep each as `plugins/cache/MARKETPLACE/PLUGIN/VERSION`.
fn installed_plugins(own: &Path) -> Vec<PathBuf> {
    let below = |folders: Vec<PathBuf>| {
        let entries = folders.iter().flat_map(|folder| FolderListing::of(folder).visible());
        entries.take(MOST_PLUGINS).collect()
    };
    below(below(below(vec![own.join("plugins/cache")])))
}

fn names_the_env_file(hook: &Hook) -> bool {
    let mut scripts = hook.scripts.iter().filter_map(|script| files::read_bytes(script, SCRIPT_BYTES).ok());
    hook.command.contains(ENV_FILE) || scripts.any(|script| files::text_of(&script).contains(ENV_FILE))
}
