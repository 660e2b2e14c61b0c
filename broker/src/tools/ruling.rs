//! What the user's rules say of a call. A denial comes first, then a rule that asks, and then those that allow.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;

use super::act::{Act, CommandLine, CommandReader};
use super::permission::{self, Decision};
use super::{CallContext, Effect, web_fetch};
use crate::exec::FileAct;
use crate::git::project;
use crate::record::{Origin, ToolCall};
use crate::rules::suggest::{self, Setting};
use crate::rules::{CommandPattern, Entry, Likelihood, Rule, Script, Stance, Target, Word};

/// A call that would need more rules is offered as a whole.
const MOST_SUGGESTED: usize = 5;

/// So many words of a command outside the sandbox are tried as paths.
const WORDS_TRIED_AS_PATHS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    /// The permissions decide.
    Silent,
    /// The call need not ask. It is still refused where the permissions refuse it.
    Allow,
    /// A person must be asked for this reason, whatever the permissions are.
    Ask(String),
    /// The call is refused for this reason.
    Deny(String),
}

/// The rules of a session, as they bear on one call. Every method may block.
pub struct Rulebook<'a> {
    pub effect: &'a Effect,
    pub context: &'a CallContext,
}

impl Rulebook<'_> {
    pub fn rule_on(&self, acts: &[Act]) -> Ruling {
        let rulings: Vec<_> = acts.iter().map(|act| self.rule_on_one(act)).collect();
        let is_settled = |(act, ruling): (&Act, &Ruling)| *ruling == Ruling::Allow || self.needs_no_rule(act);
        match rulings.iter().max() {
            Some(Ruling::Allow) if !acts.iter().zip(&rulings).all(is_settled) => Ruling::Silent,
            strictest => strictest.cloned().unwrap_or(Ruling::Silent),
        }
    }

    /// Says what the `tool` rules say. They only restrict, since to allow a tool would lift every other check.
    pub fn rule_on_tool(&self, call: &ToolCall) -> Ruling {
        let is_restriction = |entry: &&Entry| {
            entry.stance != Stance::Allow && matches!(entry.rule.target, Target::Tool { .. })
        };
        let subjects = LazyCell::new(|| subjects_of(call));
        let restricting = self.context.settings.rules.iter().filter(is_restriction);
        let matching = restricting.filter(|entry| entry.rule.is_about_own_tool(&call.name, &subjects));
        matching.filter(|_| call.origin == Origin::Model).map(Ruling::by).max().unwrap_or(Ruling::Silent)
    }

    /// Returns the rules that would let this call and its like run unasked, if rules can say that.
    pub fn suggest(&self, acts: &[Act]) -> Option<Vec<String>> {
        let mut rules = Vec::new();
        for act in
            acts.iter().filter(|act| self.rule_on_one(act) != Ruling::Allow && !self.needs_no_rule(act))
        {
            rules.extend(self.suggest_for(act)?);
        }
        rules.sort();
        rules.dedup();
        let is_sound =
            (1..=MOST_SUGGESTED).contains(&rules.len()) && rules.iter().all(|it| it.parse::<Rule>().is_ok());
        is_sound.then_some(rules)
    }

    fn entries(&self, stance: Stance) -> impl Iterator<Item = &Entry> {
        self.context.settings.rules.iter().filter(move |entry| entry.stance == stance)
    }

    /// Of the files that one call changes, some may be within the permissions.
    fn needs_no_rule(&self, act: &Act) -> bool {
        let Act::Edit(path) = act else { return false };
        let CallContext { settings, workspace, .. } = self.context;
        permission::decide(settings.permission, &Effect::Write(path.clone()), workspace) == Decision::Run
    }

    fn rule_on_one(&self, act: &Act) -> Ruling {
        match act {
            Act::Read(path) => self.rule_on_file(FileAct::Read, path),
            Act::Edit(path) => self.rule_on_file(FileAct::Edit, path),
            Act::Run(line) => self.rule_on_command(line),
            Act::Mcp { server, tool } => {
                let matching =
                    self.context.settings.rules.iter().filter(|it| it.rule.is_about_tool(server, tool));
                matching.map(Ruling::by).max().unwrap_or(Ruling::Silent)
            }
        }
    }

    fn rule_on_file(&self, act: FileAct, real: &Path) -> Ruling {
        let fence = &self.context.workspace.fence;
        match fence.barriers().restriction(act, real) {
            Some(entry) => Ruling::by(entry),
            None if fence.is_allowed_by_a_rule(act, real) => Ruling::Allow,
            None => Ruling::Silent,
        }
    }

    fn setting(&self) -> Setting {
        match (self.effect, self.context.workspace.fence.unenforced()) {
            (_, Some(_)) => Setting::NoSandbox,
            (Effect::Command { unconfined: true }, None) => Setting::Unconfined,
            (_, None) => Setting::Sandbox,
        }
    }

    /// Yields the rules of one stance that bear on the command.
    fn command_patterns(&self, stance: Stance) -> impl Iterator<Item = (&Entry, &CommandPattern)> {
        let setting = self.setting();
        self.entries(stance).filter_map(move |entry| match (&entry.rule.target, stance, setting) {
            (Target::Shell(_), Stance::Allow, Setting::Unconfined)
            | (Target::Unconfined(_), Stance::Ask | Stance::Deny, Setting::Sandbox) => None,
            (Target::Shell(pattern) | Target::Unconfined(pattern), _, _) => Some((entry, pattern)),
            _ => None,
        })
    }

    fn rule_on_command(&self, line: &CommandLine) -> Ruling {
        let barriers = self.context.workspace.fence.barriers();
        if let Some(excess) = barriers.excess() {
            return Ruling::Deny(format!("no command can run, because {excess}. Tell the user"));
        }
        let script = Script::parse(&line.text);
        let restricting = self.command_patterns(Stance::Ask).chain(self.command_patterns(Stance::Deny));
        let by_command =
            restricting.map(|(entry, pattern)| match (pattern.is_found_in(&script), &line.reader) {
                (Likelihood::Yes, _) => Ruling::by(entry),
                (_, CommandReader::EditedLine) => {
                    self.rule_in_doubt(entry, "it edits or recalls a line in the shell")
                }
                (Likelihood::No, _) | (Likelihood::Maybe, CommandReader::OtherProgram) => Ruling::Silent,
                (Likelihood::Maybe, _) => self.rule_in_doubt(
                    entry,
                    script.doubt.unwrap_or("some of its words are known only as it runs"),
                ),
            });
        let by_file = self.files_named(&script, line).into_iter();
        let by_file = by_file.filter_map(|(act, real)| barriers.restriction(act, &real).map(Ruling::by));
        match by_command.chain(by_file).max() {
            Some(restriction @ (Ruling::Ask(_) | Ruling::Deny(_))) => restriction,
            _ if self.allows_whole(line) || self.uncovered(&script, line).is_some_and(|it| it.is_empty()) => {
                Ruling::Allow
            }
            _ => Ruling::Silent,
        }
    }

    /// The model can write its command in another way, so nobody has to be waited for. A check cannot.
    fn rule_in_doubt(&self, entry: &Entry, doubt: &str) -> Ruling {
        let CallContext { state, call, .. } = self.context;
        let is_models = state.open_call(*call).is_some_and(|open| open.origin == Origin::Model);
        let why = format!("the rule `{}` may apply, since {doubt}", entry.rule);
        if entry.stance == Stance::Deny && is_models {
            Ruling::Deny(format!("{why}. If that is not what it does, write it out in plain words"))
        } else {
            Ruling::Ask(why)
        }
    }

    /// Returns the files on which the sandbox cannot have the last word: a redirection may create one, and
    /// outside the sandbox nothing is hidden.
    fn files_named(&self, script: &Script, line: &CommandLine) -> Vec<(FileAct, PathBuf)> {
        let workspace = &self.context.workspace;
        let start = match &line.reader {
            CommandReader::OtherProgram => return Vec::new(),
            CommandReader::NewShell(folder) => folder,
            CommandReader::OpenShell | CommandReader::EditedLine => &workspace.folder,
        };
        let mut folder = start.clone();
        let mut folders = vec![folder.clone()];
        for name in script.folders().filter_map(Word::known).take(MOST_SUGGESTED) {
            folder = self.locate(&folder, name);
            folders.push(folder.clone());
        }
        let written = script.written.iter().map(|word| (FileAct::Edit, word));
        let read =
            script.words().filter(|_| self.setting() != Setting::Sandbox).map(|word| (FileAct::Read, word));
        let named = written
            .chain(read)
            .filter_map(|(act, word)| Some((act, word.known()?)))
            .take(WORDS_TRIED_AS_PATHS);
        let paths =
            named.flat_map(|(act, name)| folders.iter().map(move |folder| (act, self.locate(folder, name))));
        let paths = paths.filter(|(act, path)| *act == FileAct::Edit || path.exists());
        paths.map(|(act, path)| (act, workspace.fence.resolve(&path))).collect()
    }

    fn locate(&self, folder: &Path, name: &str) -> PathBuf {
        if name.starts_with('~') { self.context.workspace.expand(name) } else { folder.join(name) }
    }

    /// Without a sandbox, only a person can tell whether a command keeps to a read-only mode.
    fn may_be_allowed(&self) -> bool {
        self.context.workspace.fence.read_only().is_none()
    }

    fn allows_whole(&self, line: &CommandLine) -> bool {
        let is_at_home =
            matches!(&line.reader, CommandReader::NewShell(folder) if self.is_fit_folder(folder));
        let allows = |pattern: &CommandPattern| {
            matches!(pattern, CommandPattern::Everything) || (is_at_home && pattern.matches_whole(&line.text))
        };
        self.may_be_allowed() && self.command_patterns(Stance::Allow).any(|(_, pattern)| allows(pattern))
    }

    /// In another folder the same words run other scripts and hooks, which the agent may have written.
    fn is_fit_folder(&self, folder: &Path) -> bool {
        let workspace = &self.context.workspace;
        let real = workspace.fence.resolve(folder);
        real == workspace.folder || (self.setting() != Setting::Unconfined && workspace.contains(&real))
    }

    /// Returns the commands of a script that no rule allows, or `None` if rules for them would not be enough.
    fn uncovered<'s>(&self, script: &'s Script, line: &CommandLine) -> Option<Vec<&'s [Word]>> {
        let folder = match &line.reader {
            _ if !self.may_be_allowed() => return None,
            CommandReader::NewShell(folder) => Some(self.is_fit_folder(folder).then_some(folder)?),
            CommandReader::OpenShell => None,
            CommandReader::EditedLine | CommandReader::OtherProgram => return None,
        };
        let commands: Vec<_> = script.plain_commands()?.collect();
        let place =
            |word: &Word| Some(self.locate(folder?, word.known().filter(|name| !name.starts_with('-'))?));
        let may_be_written = |word: &Word| {
            let fence = &self.context.workspace.fence;
            let is_allowed =
                place(word).is_some_and(|it| fence.is_allowed_by_a_rule(FileAct::Edit, &fence.resolve(&it)));
            // An earlier command could change the folder, or put a link in the file's place.
            is_allowed && commands.len() == 1
        };
        if commands.is_empty() || !script.written.iter().all(may_be_written) {
            return None;
        }
        let is_first_step_into_the_project = |index: usize, words: &[Word]| match words {
            [cd, target] if index == 0 && cd.known() == Some("cd") => {
                place(target).is_some_and(|folder| self.is_fit_folder(&folder))
            }
            _ => false,
        };
        let is_covered = |(index, words): &(usize, &[Word])| {
            is_first_step_into_the_project(*index, words)
                || self.command_patterns(Stance::Allow).any(|(_, pattern)| pattern.allows(words))
        };
        // A `cd` alone is no reason to let a call pass that no rule is about.
        let has_work = commands.len() > 1 || !is_first_step_into_the_project(0, commands[0]);
        let uncovered = commands.iter().copied().enumerate().filter(|command| !is_covered(command));
        has_work.then(|| uncovered.map(|(_, words)| words).collect())
    }

    fn suggest_for(&self, act: &Act) -> Option<Vec<String>> {
        match act {
            // These are credentials, so each session asks for itself.
            Act::Read(_) => None,
            Act::Edit(real) => Some(vec![format!("edit({})", self.suggest_for_file(real)?)]),
            Act::Run(line) => self.suggest_for_command(line),
            Act::Mcp { server, tool } => (suggest::is_plain(server) && suggest::is_plain(tool))
                .then(|| vec![format!("mcp({server}.{tool})")]),
        }
    }

    fn suggest_for_file(&self, real: &Path) -> Option<String> {
        let workspace = &self.context.workspace;
        let is_within_the_fence = workspace.fence.may_write_real(real).is_ok();
        match real.strip_prefix(project::root(&workspace.folder)) {
            Ok(name) if is_within_the_fence => {
                suggest::for_folder_of(name).or_else(|| suggest::for_file(name))
            }
            // Git's own files, settings and start-up files all have a hidden name on their path.
            _ if real.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
                && !is_within_the_fence =>
            {
                None
            }
            _ if workspace.fence.name_of(real) != real => None,
            _ => suggest::for_file(real),
        }
    }

    fn suggest_for_command(&self, line: &CommandLine) -> Option<Vec<String>> {
        let CommandReader::NewShell(folder) = &line.reader else { return None };
        if !self.may_be_allowed() || !self.is_fit_folder(folder) {
            return None;
        }
        let setting = self.setting();
        let script = Script::parse(&line.text);
        let uncovered = self.uncovered(&script, line).filter(|commands| commands.len() <= MOST_SUGGESTED);
        let patterns = uncovered
            .and_then(|it| it.into_iter().map(|words| suggest::for_command(words, setting)).collect());
        let patterns: Vec<_> =
            patterns.unwrap_or_else(|| vec![format!("={}", line.text.trim_matches([' ', '\n']))]);
        let kind = if setting == Setting::Unconfined { "unconfined" } else { "shell" };
        Some(patterns.iter().map(|pattern| format!("{kind}({pattern})")).collect())
    }
}

/// Returns the host, the skill or the role that a call names.
fn subjects_of(call: &ToolCall) -> Vec<String> {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let url = arguments["url"].as_str().and_then(|url| web_fetch::parse_url(url).ok());
    let host = url.as_ref().and_then(Url::host_str).map(|host| host.trim_end_matches('.'));
    let names = ["name", "skill", "role"].map(|key| arguments[key].as_str());
    names.into_iter().chain([host]).flatten().map(|subject| subject.trim().to_owned()).collect()
}

impl Ruling {
    fn by(entry: &Entry) -> Self {
        let rule = &entry.rule;
        match entry.stance {
            Stance::Allow => Self::Allow,
            Stance::Ask => Self::Ask(format!("the rule `{rule}` asks for it")),
            Stance::Deny => Self::Deny(format!("the rule `{rule}` denies it. Do not try to get around that")),
        }
    }
}
