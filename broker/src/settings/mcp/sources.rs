//! Takes over the MCP servers that were set up for Claude Code and Codex.
//!
//! Other programs read these files too, so no fault in one stops a session.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};

use super::claude_file::ClaudeFile;
use super::config::McpServerConfig;
use super::entry::{Entry, IgnoredField};
use crate::settings::file::FILE_LIMIT;
use crate::settings::layers::{Sources, UNTIL_TRUSTED};
use crate::settings::trusted_files::{CODEX_FILE, MCP_FILE};
use crate::settings::{ProjectFile, Settings, Warning};
use crate::{files, text};

const MOST_SERVERS: usize = 100;
const MOST_FIELDS_NAMED: usize = 20;

type Entries = Map<String, Value>;

/// What one file says of servers.
#[derive(Default)]
struct ServerFile {
    /// The rest was parsed from this text.
    text: String,
    entries: Entries,
    other_fields: Vec<String>,
}

/// The servers that have been found so far. The files are read from the strongest to the weakest.
struct Takeover<'a> {
    sources: &'a Sources<'a>,
    settings: &'a mut Settings,
    /// The user has switched these off in Claude Code, for this project.
    disabled: Vec<String>,
    /// Each server that is taken over, by its name.
    taken: BTreeMap<String, McpServerConfig>,
}

impl Settings {
    /// Has the relative paths of the servers that the project's own settings name start at its root.
    /// `own` holds the servers as they were before.
    pub(in crate::settings) fn anchor_servers(
        &mut self,
        own: &BTreeMap<String, McpServerConfig>,
        root: &Path,
    ) {
        for (name, server) in &mut self.servers {
            if own.get(name).is_none_or(|own| own.command != server.command || own.cwd != server.cwd) {
                server.base = Some(root.to_owned());
            }
        }
    }

    pub(in crate::settings) fn take_over_servers(&mut self, sources: &Sources) {
        let mut takeover = Takeover { sources, settings: self, disabled: Vec::new(), taken: BTreeMap::new() };
        takeover.read_all();
        for (name, config) in takeover.taken {
            let own = self.servers.remove(&name).filter(|own| !own.names_a_server());
            self.servers.insert(name, config.adjusted_by(own.unwrap_or_default()));
        }
    }
}

impl Takeover<'_> {
    fn read_all(&mut self) {
        let Sources { project_root, main_root, .. } = *self.sources;
        let claude_path = self.personal_file("CLAUDE_CONFIG_DIR", "", ".claude.json");
        let claude =
            claude_path.and_then(|path| Some((self.or_ignore(&path, ClaudeFile::read(&path))?, path)));

        if let Some((file, path)) = &claude
            && let Some(project) = file.projects.get(project_root).or(file.projects.get(main_root))
        {
            self.disabled.clone_from(&project.disabled_mcp_servers);
            self.add_below_own(path, &project.mcp_servers, Some(project_root));
            self.disabled.extend_from_slice(&project.disabled_mcpjson_servers);
        }
        if let Some(file) = self.trusted(MCP_FILE, read_mcp_json) {
            self.add(&project_root.join(MCP_FILE), &file.entries, Some(project_root));
        }
        if self.settings.adopts_servers
            && let Some(file) = self.trusted(CODEX_FILE, read_codex_config)
        {
            self.add_below_own(&project_root.join(CODEX_FILE), &file.entries, Some(project_root));
        }
        if let Some((file, path)) = &claude {
            self.add_below_own(path, &file.mcp_servers, None);
        }
        if let Some(path) = self.personal_file("CODEX_HOME", ".codex", "config.toml")
            && let Some(file) = self.or_ignore(&path, read_codex_config(&path))
        {
            self.add_below_own(&path, &file.entries, None);
        }
    }

    /// Returns the path of a file in the folder that `variable` names, or else in `folder` below the home folder.
    fn personal_file(&mut self, variable: &str, folder: &str, name: &str) -> Option<PathBuf> {
        let environment = self.sources.environment;
        let at_home = || Some(Path::new(environment.get("HOME")?).join(folder));
        let path = environment.get(variable).map(PathBuf::from).or_else(at_home)?.join(name);
        if !path.is_absolute() || !path.is_file() {
            return None;
        }
        let why = if !self.settings.adopts_servers {
            "`mcp.adopt` is off"
        } else if path.canonicalize().ok()?.starts_with(self.sources.project_root) {
            "the file lies in this project, where a command of the agent's could have made it"
        } else {
            return Some(path);
        };
        self.settings.adoptions.ignore(&path, "its MCP servers", why);
        None
    }

    fn or_ignore<T>(&mut self, path: &Path, read: Result<T>) -> Option<T> {
        let adoptions = &mut self.settings.adoptions;
        read.inspect_err(|cause| adoptions.ignore(path, "its MCP servers", format!("{cause:#}"))).ok()
    }

    /// Returns a file of the project, unless it is broken or its servers lack trust.
    fn trusted(&mut self, name: &str, read: fn(&Path) -> Result<ServerFile>) -> Option<ServerFile> {
        let path = self.sources.project_root.join(name);
        let shown = path.display();
        let file =
            read(&path).inspect_err(|cause| self.warn(format!("{shown} is ignored: {cause:#}"))).ok()?;
        if !file.entries.is_empty() && !self.settings.trust.covers(name, &file.text) {
            let was_trusted = self.settings.trust.earlier_version(name).is_some();
            self.settings.ask_for_trust(ProjectFile::Mcp, format!("{shown} is {UNTIL_TRUSTED}"), was_trusted);
            let what = text::counted(file.entries.len(), "MCP server");
            self.settings.adoptions.ignore(&path, what, "it needs `snaga trust`");
            return None;
        }
        for field in file.other_fields.iter().take(MOST_FIELDS_NAMED) {
            let what = format!("the field `{}`", text::preview(field, 60));
            self.settings.adoptions.ignore(&path, what, "snaga reads only `mcpServers`");
        }
        Some(file)
    }

    /// Adds the entries whose names snaga's own settings have not given to a server.
    fn add_below_own(&mut self, path: &Path, entries: &Entries, base: Option<&Path>) {
        let mut entries = entries.clone();
        entries.retain(|name, _| {
            let is_own = self.settings.servers.get(name).is_some_and(McpServerConfig::names_a_server);
            if is_own {
                self.settings.adoptions.ignore(path, server(name), "snaga's settings have one of that name");
            }
            !is_own
        });
        self.add(path, &entries, base);
    }

    fn add(&mut self, path: &Path, entries: &Entries, base: Option<&Path>) {
        for (name, written) in entries.iter().take(MOST_SERVERS) {
            if let Some(stronger) = self.taken.get(name).and_then(|taken| taken.source.as_ref()) {
                let why = format!("{} has one of that name", stronger.display());
                self.settings.adoptions.ignore(path, server(name), why);
                continue;
            }
            let Entry { mut config, ignored } = Entry::read(written);
            config.source = Some(path.to_owned());
            config.base = base.map(Path::to_owned);
            config.disabled |= self.disabled.contains(name);
            self.note(path, name, &config, &ignored);
            self.taken.insert(name.clone(), config);
        }
        if entries.len() > MOST_SERVERS {
            let what = format!("all MCP servers after the first {MOST_SERVERS}");
            self.warn(format!("{}: {what} are ignored", path.display()));
        }
    }

    fn note(&mut self, path: &Path, name: &str, config: &McpServerConfig, ignored: &[IgnoredField]) {
        let adoptions = &mut self.settings.adoptions;
        match &config.fault {
            Some(fault) => return adoptions.ignore(path, server(name), format!("of a fault: {fault}")),
            None if config.disabled => adoptions.take(path, format!("{}, which is disabled", server(name))),
            None => adoptions.take(path, server(name)),
        }
        for IgnoredField { name: field, why } in ignored.iter().take(MOST_FIELDS_NAMED) {
            adoptions.ignore(path, format!("the field `{field}` of {}", server(name)), *why);
        }
    }

    fn warn(&mut self, text: String) {
        let text = text::preview(&text, 1000);
        self.settings.warnings.push(Warning { text, file: Some(ProjectFile::Mcp), needs_trust: false });
    }
}

fn server(name: &str) -> String {
    format!("the MCP server `{}`", text::preview(name, 60))
}

/// A missing file is empty, and so is the folder with which the sandbox holds its place.
fn read_text(path: &Path) -> Result<String> {
    match files::read_authored(path, FILE_LIMIT) {
        Err(_) if path.is_dir() => Ok(String::new()),
        text => Ok(text?.unwrap_or_default()),
    }
}

fn read_mcp_json(path: &Path) -> Result<ServerFile> {
    let text = read_text(path)?;
    if text.trim().is_empty() {
        return Ok(ServerFile::default());
    }
    let Value::Object(mut fields) = serde_json::from_str(&text)? else { bail!("it is not a JSON object") };
    fields.remove("$schema");
    let entries = match fields.remove("mcpServers") {
        Some(Value::Object(entries)) => entries,
        None if fields.is_empty() => Entries::new(),
        _ => bail!("it has no object `mcpServers`"),
    };
    Ok(ServerFile { text, entries, other_fields: fields.into_iter().map(|(name, _)| name).collect() })
}

fn read_codex_config(path: &Path) -> Result<ServerFile> {
    let text = read_text(path)?;
    // The parser's own message quotes the line, which could hold a key.
    let mut fields: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let before = text::head(&text, error.span().unwrap_or_default().start);
        anyhow!("line {} is not TOML: {}", before.matches('\n').count() + 1, error.message())
    })?;
    let entries = match fields.remove("mcp_servers") {
        Some(servers) => servers.try_into().ok().context("`mcp_servers` is not a table")?,
        None => Entries::new(),
    };
    Ok(ServerFile { text, entries, other_fields: Vec::new() })
}
