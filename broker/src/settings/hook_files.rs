//! The JSON files that hold hooks, and with them Claude Code's permission rules.
//!
//! Other programs write these files too, so trust follows their parts: each hook with its scripts, and all that
//! a file allows. What restricts the agent needs none.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;
use serde_json::Map;

use super::claude_rules::{self, ClaudeRules};
use super::file::FILE_LIMIT;
use super::hooks::{Hook, Maker, take_hooks};
use super::json_fields::{Fields, Omission, Omissions};
use super::{Environment, HostEntry, ProjectFile, Settings, TrustedFile, Warning};
use crate::rules::{RuleOrigin, Stance};
use crate::{files, text};

/// These lie at a project's root.
pub const PROJECT_HOOK_FILES: [(&str, Maker); 4] = [
    (".snaga/hooks.json", Maker::Snaga),
    (".claude/settings.json", Maker::ClaudeCode),
    (".claude/settings.local.json", Maker::ClaudeCode),
    (".codex/hooks.json", Maker::Codex),
];

const UNTRUSTED: &str = "you have not run `snaga trust` since it was written or changed";

/// The places in which a session's files lie.
pub(super) struct HookFiles<'a> {
    pub config_folder: &'a Path,
    pub root: &'a Path,
    /// This differs from `root` in a worktree, which lacks the files that are not committed.
    pub main_root: &'a Path,
    pub environment: &'a Environment,
}

struct HookFile {
    path: PathBuf,
    maker: Maker,
    /// A project's file has this name in the checkout at `root`. The user's own files have none.
    name: Option<&'static str>,
    root: PathBuf,
}

#[derive(Default)]
struct Contents {
    hooks: Vec<Hook>,
    rules: ClaudeRules,
    disables_hooks: Option<bool>,
    hook_omissions: Omissions,
    other_omissions: Omissions,
}

/// Returns the folders of Claude Code and of Codex with the user's own files in each.
pub fn own_hook_files(environment: &Environment) -> impl Iterator<Item = (PathBuf, &'static str, Maker)> {
    let folder = |variable, usual| {
        let chosen = environment.get(variable).map(PathBuf::from);
        chosen.or_else(|| Some(Path::new(environment.get("HOME")?).join(usual))).filter(|it| it.is_absolute())
    };
    let files = [
        (folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json", Maker::ClaudeCode),
        (folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.local.json", Maker::ClaudeCode),
        (folder("CODEX_HOME", ".codex"), "hooks.json", Maker::Codex),
    ];
    files.into_iter().filter_map(|(folder, name, maker)| Some((folder?, name, maker)))
}

/// Returns the parts that take trust in the files that hold for the checkout at `root`.
pub fn hooks_and_allowances_in(root: &Path, main_root: &Path) -> Vec<TrustedFile> {
    let mut parts = Vec::new();
    for file in project_files(root, main_root) {
        let (Some(name), Ok(Some(text))) = (file.name, file.read()) else { continue };
        let Ok(mut contents) = file.parse(&text) else { continue };
        let allowances = Some(contents.allowances()).filter(|text| !text.is_empty());
        let hooks = contents.hooks.iter_mut().map(|hook| hook.settle_in(&file.root, None));
        parts.extend(hooks.chain(allowances).map(|text| TrustedFile::new(name, &text)));
    }
    parts
}

fn project_files(root: &Path, main_root: &Path) -> Vec<HookFile> {
    let roots = [Some(root), Some(main_root).filter(|main| *main != root)];
    let files_in = |root: &Path| {
        PROJECT_HOOK_FILES.map(|(name, maker)| HookFile {
            path: root.join(name),
            maker,
            name: Some(name),
            root: root.to_owned(),
        })
    };
    roots.into_iter().flatten().flat_map(files_in).collect()
}

impl HookFiles<'_> {
    /// Other programs read these files too, so a fault in one is a warning, unless it could lift all its denials.
    pub fn apply(&self, settings: &mut Settings) -> anyhow::Result<()> {
        let mut texts = Vec::new();
        let mut are_hooks_disabled = None;
        for file in self.all() {
            let parsed = match file.read() {
                Ok(None) => continue,
                Ok(Some(text)) => {
                    let is_a_copy = file.name.is_some() && texts.contains(&(file.name, text.clone()));
                    let parsed = file.parse(&text).map(|contents| (contents, is_a_copy));
                    texts.push((file.name, text));
                    parsed
                }
                Err(cause) => Err(cause),
            };
            match parsed {
                // The worktree's copy has been read. But if a script has changed there, the main checkout's runs.
                Ok((contents, true)) => drop(self.add_hooks(&file, contents.hooks, settings)),
                Ok((contents, false)) => {
                    let disables = self.apply_file(&file, contents, settings);
                    are_hooks_disabled = disables.or(are_hooks_disabled);
                }
                Err(cause) if file.maker == Maker::ClaudeCode => {
                    bail!("cannot read {}, which may hold deny rules: {cause}", file.path.display());
                }
                Err(cause) => {
                    settings
                        .warnings
                        .push(file.warning(format!("{} is ignored: {cause}", file.path.display()), false));
                    settings.hooks.ignored.ignore(&file.path, "the file", cause);
                }
            }
        }
        let hooks = &mut settings.hooks;
        if are_hooks_disabled == Some(true) {
            for hook in hooks.active.extract_if(.., |hook| hook.maker == Maker::ClaudeCode) {
                hooks.ignored.ignore(&hook.file, hook.name(), "`disableAllHooks` is set");
            }
        }
        for hook in &hooks.active {
            settings.adoptions.take(&hook.file, hook.name());
        }
        settings.adoptions.append(&hooks.ignored);
        Ok(())
    }

    fn all(&self) -> Vec<HookFile> {
        let own = |path, maker| HookFile { path, maker, name: None, root: self.root.to_owned() };
        let mut all = vec![own(self.config_folder.join("hooks.json"), Maker::Snaga)];
        all.extend(
            own_hook_files(self.environment).map(|(folder, name, maker)| own(folder.join(name), maker)),
        );
        let mut in_project = project_files(self.root, self.main_root);
        // The home folder can be the project.
        in_project.retain(|file| all.iter().all(|own| own.path != file.path));
        all.extend(in_project);
        all
    }

    /// Returns what the file says, and may say, of `disableAllHooks`.
    fn apply_file(&self, file: &HookFile, contents: Contents, settings: &mut Settings) -> Option<bool> {
        let allowances = contents.allowances();
        let may_allow =
            allowances.is_empty() || file.name.is_none_or(|name| settings.trust.covers(name, &allowances));
        let Contents { hooks, rules, disables_hooks, hook_omissions, other_omissions } = contents;

        let mut untrusted = Vec::new();
        let untrusted_hooks = self.add_hooks(file, hooks, settings);
        for hook in &untrusted_hooks {
            settings.hooks.ignored.ignore(&file.path, hook.name(), UNTRUSTED);
        }
        untrusted.extend((!untrusted_hooks.is_empty()).then(|| text::counted(untrusted_hooks.len(), "hook")));
        if !may_allow {
            let what =
                if disables_hooks == Some(true) { "what it allows or turns off" } else { "what it allows" };
            settings.adoptions.ignore(&file.path, what, UNTRUSTED);
            untrusted.push(what.to_owned());
        }
        if !untrusted.is_empty() {
            let text = format!(
                "{}: snaga ignores {} until you run `snaga trust`",
                file.path.display(),
                untrusted.join(" and ")
            );
            settings.warnings.push(file.warning(text, true));
        }
        file.add_rules(rules, may_allow, settings);
        file.report(hook_omissions, other_omissions, settings);
        disables_hooks.filter(|_| may_allow)
    }

    /// Returns those that lack trust.
    fn add_hooks(&self, file: &HookFile, hooks: Vec<Hook>, settings: &mut Settings) -> Vec<Hook> {
        let home = self.environment.get("HOME").map(Path::new);
        let mut untrusted = Vec::new();
        for mut hook in hooks {
            let text = hook.settle_in(&file.root, home);
            // A hook of the main checkout runs in the worktree, if that has the same scripts.
            if file.root != self.root && hook.settle_in(self.root, home) != text {
                hook.settle_in(&file.root, home);
            }
            if settings.hooks.active.iter().any(|other| other.repeats(&hook)) {
                continue;
            }
            if file.name.is_none_or(|name| settings.trust.covers(name, &text)) {
                settings.hooks.active.push(Arc::new(hook));
            } else {
                untrusted.push(hook);
            }
        }
        untrusted
    }
}

impl HookFile {
    fn read(&self) -> Result<Option<String>, String> {
        match files::read_authored(&self.path, FILE_LIMIT) {
            // The sandbox holds the file's place with an empty one.
            Ok(text) => Ok(text.filter(|text| !text.trim().is_empty())),
            // A folder of another account's need not hold such a file at all.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && !self.path.exists() => Ok(None),
            Err(error) => Err(error.to_string()),
        }
    }

    fn parse(&self, text: &str) -> Result<Contents, String> {
        let object: Map<_, _> = serde_json::from_str(text).map_err(|error| {
            format!("it is not a JSON object: {}", text::preview(&error.to_string(), 200))
        })?;
        let mut fields = Fields::new("", object);
        let mut contents = Contents::default();
        contents.hooks = take_hooks(&mut fields, &self.path, self.maker, &mut contents.hook_omissions);
        if self.maker == Maker::ClaudeCode {
            contents.rules = ClaudeRules::take(&mut fields, &mut contents.other_omissions);
            contents.disables_hooks = fields.switch("disableAllHooks", &mut contents.hook_omissions);
        }
        for name in fields.names().iter().filter(|name| name.parse::<super::HookEvent>().is_ok()) {
            fields.take(name, "within the field `hooks`", |_| None::<()>, &mut contents.hook_omissions);
        }
        fields.finish(claude_rules::why_ignored, &mut contents.other_omissions);
        Ok(contents)
    }

    fn add_rules(&self, ClaudeRules { rules, hosts }: ClaudeRules, may_allow: bool, settings: &mut Settings) {
        let origin = match self.name {
            None => RuleOrigin::OwnClaudeFile,
            Some(name) if name.contains(".local.") => RuleOrigin::LocalClaudeFile,
            Some(_) => RuleOrigin::ProjectClaudeFile,
        };
        let holds = |stance: Stance| may_allow || stance != Stance::Allow;
        for stance in [Stance::Deny, Stance::Ask, Stance::Allow].into_iter().filter(|stance| holds(*stance)) {
            let rules = rules.iter().filter(|(its, _)| *its == stance).count();
            let hosts = hosts.iter().filter(|(its, _)| *its == stance).count();
            if rules > 0 {
                settings.adoptions.take(&self.path, text::counted(rules, &format!("{stance} rule")));
            }
            if hosts > 0 {
                settings.adoptions.take(&self.path, format!("{} to {stance}", text::counted(hosts, "host")));
            }
        }
        for (stance, rule) in rules.into_iter().filter(|(stance, _)| holds(*stance)) {
            settings.rules.add(stance, rule, origin);
        }
        let hosts = hosts.into_iter().filter(|(stance, _)| holds(*stance));
        settings.hosts.0.extend(hosts.map(|(stance, host)| HostEntry { stance, host, origin }));
    }

    /// A file gets one warning, however many mistakes it has.
    fn report(&self, of_hooks: Omissions, others: Omissions, settings: &mut Settings) {
        let mut serious = of_hooks.0.iter().chain(&others.0).filter(|omission| omission.is_serious);
        if let Some(Omission { what, why, .. }) = serious.next() {
            let more = if serious.next().is_some() { " (`snaga doctor` lists more)" } else { "" };
            let text = format!("{}: {what} is ignored, because {why}{more}", self.path.display());
            settings.warnings.push(self.warning(text, false));
        }
        for Omission { what, why, .. } in of_hooks.0 {
            settings.hooks.ignored.ignore(&self.path, what, why);
        }
        for Omission { what, why, .. } in others.0 {
            settings.adoptions.ignore(&self.path, what, why);
        }
    }

    fn warning(&self, text: String, needs_trust: bool) -> Warning {
        Warning { text, file: self.name.map(|_| ProjectFile::Hooks), needs_trust }
    }
}

impl Contents {
    /// Returns all that loosens what the agent may do, other than hooks.
    fn allowances(&self) -> String {
        let switch = if self.disables_hooks == Some(true) { "disableAllHooks" } else { "" };
        self.rules.allowances() + switch
    }
}
