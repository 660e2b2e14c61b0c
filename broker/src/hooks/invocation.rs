//! Chooses the hooks for an event, and the input of each.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use snaga_shared::Seq;

use crate::rules::{Anchor, Likelihood, PathPattern, Script, Target};
use crate::settings::{Condition, Hook, HookEvent, Hooks, Maker};
use crate::tools::{CallForm, CallForms, Workspace};

/// One run of a hook that is about to be.
#[derive(Clone)]
pub struct Invocation {
    pub hook: Arc<Hook>,
    /// Its input has these besides the fields that every event has.
    pub fields: Map<String, Value>,
    /// The hook is shown a call in this form.
    pub form: Option<CallForm>,
    /// With the other runs of the same hook, it is shown all of the call.
    pub sees_all: bool,
}

impl Invocation {
    /// Returns those for an event whose matchers are about `subject`.
    pub fn for_event(hooks: &Hooks, event: HookEvent, subject: &str, fields: Value) -> Vec<Self> {
        let matching = hooks.of(event).filter(|hook| hook.matcher.matches(subject));
        let invoke =
            |hook: &Arc<Hook>| Self { hook: hook.clone(), fields: Map::new(), form: None, sees_all: true };
        matching.map(|hook| invoke(hook).with(fields.clone())).collect()
    }

    pub fn for_call(
        hooks: &Hooks,
        event: HookEvent,
        call: Seq,
        forms: &CallForms,
        workspace: &Workspace,
    ) -> Vec<Self> {
        let mut invocations = Vec::new();
        for hook in hooks.of(event) {
            let (chosen, sees_all) = choose_forms(hook, forms, workspace);
            for form in chosen {
                let mut input = form.input.clone();
                // A script for Codex reads the patch, whichever tool has changed the file.
                if let Some(patch) = forms.patch.as_ref().filter(|_| hook.maker == Maker::Codex) {
                    input.extend(patch.input.clone());
                }
                let fields = json!({"tool_name": form.tool, "tool_input": input, "tool_use_id": id_of(call)});
                let form = Some(CallForm { input, ..form.clone() });
                invocations
                    .push(Self { hook: hook.clone(), fields: Map::new(), form, sees_all }.with(fields));
            }
        }
        invocations
    }

    /// Adds the fields of an object to the input.
    pub fn with(mut self, fields: Value) -> Self {
        if let Value::Object(fields) = fields {
            self.fields.extend(fields);
        }
        self
    }
}

/// Some servers give every call the same id, so a hook is given one of snaga's own.
pub(super) fn id_of(call: Seq) -> String {
    format!("call_{call}")
}

/// Returns the forms for which the hook runs, and whether they make up the whole call.
fn choose_forms<'a>(hook: &Hook, forms: &'a CallForms, workspace: &Workspace) -> (Vec<&'a CallForm>, bool) {
    let is_wanted = |form: &&CallForm| {
        // Claude Code has renamed this tool, and matches both names.
        let is_named =
            hook.matcher.matches(&form.tool) || (form.tool == "Agent" && hook.matcher.matches("Task"));
        is_named
            && hook.condition.as_ref().is_none_or(|condition| is_met(condition, form, &hook.root, workspace))
    };
    let as_claudes: Vec<_> = forms.claude.iter().filter(is_wanted).collect();
    let real_patch = forms.patch.as_ref().filter(|patch| patch.is_whole);
    match real_patch {
        // To Codex, `Edit` and `Write` are other names for the patch.
        Some(patch)
            if hook.maker == Maker::Codex && ["Edit", "Write"].iter().any(|it| hook.matcher.matches(it)) =>
        {
            (vec![patch], true)
        }
        _ if as_claudes.is_empty() => {
            (Vec::from_iter(forms.patch.iter().chain([&forms.own]).find(is_wanted)), true)
        }
        _ => {
            let sees_all = as_claudes.len() == forms.claude.len();
            (as_claudes, sees_all)
        }
    }
}

/// A hook also runs where it cannot be told whether its condition is met.
fn is_met(condition: &Condition, form: &CallForm, root: &Path, workspace: &Workspace) -> bool {
    let is_of_the_tool = condition.tool == form.tool
        || (condition.tool == "Edit" && form.tool == "Write")
        || form
            .tool
            .strip_prefix(condition.tool.trim_end_matches("__*"))
            .is_some_and(|it| it.starts_with("__"));
    let text = |name: &str| form.input.get(name).and_then(Value::as_str);
    is_of_the_tool
        && match condition.rule.as_ref().map(|rule| &rule.target) {
            Some(Target::Shell(pattern)) => {
                pattern.is_found_in(&Script::parse(text("command").unwrap_or_default())) != Likelihood::No
            }
            Some(Target::Read(pattern) | Target::Edit(pattern)) => {
                text("file_path").is_none_or(|path| covers(pattern, path.as_ref(), root, workspace))
            }
            Some(Target::Unconfined(_) | Target::Mcp(_) | Target::Tool { .. }) | None => true,
        }
}

fn covers(pattern: &PathPattern, path: &Path, root: &Path, workspace: &Workspace) -> bool {
    let anchors = match pattern.anchor {
        Anchor::Anywhere | Anchor::Root => vec!["/".into()],
        Anchor::Project => vec![root.to_owned(), workspace.folder.clone()],
        Anchor::Home => Vec::from_iter(workspace.home.clone()),
    };
    anchors
        .iter()
        .any(|anchor| path.strip_prefix(anchor.join(&pattern.fixed)).is_ok_and(|rest| pattern.matches(rest)))
}
