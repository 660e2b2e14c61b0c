//! The `apply_patch` tool adds, changes, moves and deletes several files at once, or none of them.

mod hunks;
mod outcome;
mod parse;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use self::outcome::Outcome;
pub use self::parse::{HunkLine, Operation, Section, parse};
use super::action::{Action, FutureOutput, blocking};
use super::{CallContext, Effect, Workspace, rewrite};

const MOST_FILES: usize = 100;

const FAILURE: &str = "Cannot apply the patch, and no file was changed";

/// Add, update, move or delete files with one patch, which applies wholly or not at all.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch {
    /// `*** Begin Patch`, then sections `*** Add File: PATH`, `*** Delete File: PATH` or `*** Update File: PATH`
    /// with `@@` hunks, then `*** End Patch`
    input: String,
}

/// Says whether a model is one of OpenAI's, which are trained on this format. Others edit better with `edit_file`.
pub fn suits(model: &str) -> bool {
    let model = model.to_ascii_lowercase();
    model.contains("gpt-") || model.contains("codex")
}

/// One section of a patch, with its paths resolved.
struct Step {
    operation: Operation,
    /// This is the path as the model wrote it.
    path: String,
    real: PathBuf,
    is_link: bool,
    moved_to: Option<PathBuf>,
}

pub struct PlannedPatch {
    /// The error tells the model how to mend the patch.
    steps: Result<Vec<Step>, String>,
}

impl PlannedPatch {
    pub fn new(arguments: ApplyPatch, workspace: &Workspace) -> Self {
        Self { steps: plan_steps(&arguments.input, workspace).map_err(|error| format!("{error:#}")) }
    }

    fn outcome(&self, context: &CallContext) -> Result<Outcome> {
        Outcome::of(self.steps.as_ref().map_err(|fault| anyhow!("{fault}"))?, context)
    }
}

fn plan_steps(patch: &str, workspace: &Workspace) -> Result<Vec<Step>> {
    let sections = parse(patch)?;
    ensure!(sections.len() <= MOST_FILES, "it has more than {MOST_FILES} files. Split it");
    let plan = |Section { path, operation }| {
        let moved_to = match &operation {
            Operation::Update { move_to: Some(target), .. } => Some(workspace.resolve(target)),
            _ => None,
        };
        let written = workspace.expand(&path);
        let is_link = written
            .parent()
            .zip(written.file_name())
            .is_some_and(|(folder, name)| workspace.fence.resolve(folder).join(name).is_symlink());
        Step { real: workspace.resolve(&path), is_link, moved_to, operation, path }
    };
    Ok(sections.into_iter().map(plan).collect())
}

impl Action for PlannedPatch {
    fn effect(&self, _: &CallContext) -> Effect {
        let Ok(steps) = &self.steps else { return Effect::None };
        let mut paths = Vec::new();
        for path in steps.iter().flat_map(|step| [&step.real].into_iter().chain(&step.moved_to)) {
            if !paths.contains(path) {
                paths.push(path.clone());
            }
        }
        Effect::Patch(paths)
    }

    fn diff(&self, context: &CallContext) -> Result<Option<String>> {
        Ok(Some(self.outcome(context).context(FAILURE)?.diff()))
    }

    fn run(self: Arc<Self>, context: CallContext) -> FutureOutput {
        blocking(move || rewrite::retrying(|| self.outcome(&context)?.apply(&context)).context(FAILURE))
    }
}
