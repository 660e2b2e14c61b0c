//! Workflow files: snaga's own, the user's and the project's. A later one takes an earlier one's name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use toml::Spanned;

use crate::files::listing::{FolderListing, has_extension};
use crate::git::project;
use crate::record::WorkflowStage;
use crate::settings::{Mode, ProjectTrust};
use crate::{files, text};

const FILE_LIMIT: u64 = 64 << 10;

const BUILT_IN: [(&str, &str); 3] = [
    ("bugfix", include_str!("bugfix.toml")),
    ("feature", include_str!("feature.toml")),
    ("review", include_str!("review.toml")),
];

pub struct Definition {
    pub description: String,
    pub stages: Vec<WorkflowStage>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WorkflowFile {
    #[serde(default)]
    description: String,
    stage: Vec<WrittenStage>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenStage {
    name: Spanned<String>,
    instructions: String,
    mode: Option<Mode>,
    check: Option<String>,
    #[serde(default)]
    gate: bool,
    on_failure: Option<Spanned<String>>,
}

/// Returns each workflow by its name, or what is wrong with it if it is broken.
///
/// A project's workflow takes the name of one of the user's only while its text is trusted, since it could
/// leave out a gate or a check.
pub fn load(config: &Path, workspace: &Path, trust: &ProjectTrust) -> BTreeMap<String, Result<Definition>> {
    let root = project::root(workspace);
    let own: BTreeMap<_, _> =
        files_in(&config.join("workflows")).map(|file| (file.name.clone(), file)).collect();
    let of_project: Vec<_> = files_in(&root.join(".snaga/workflows"))
        .filter(|file| !own.contains_key(&file.name) || file.is_trusted(root, trust))
        .collect();
    let built_in = BUILT_IN.map(|(name, text)| (name.to_owned(), parse(text, name)));
    let written = own.into_values().chain(of_project).map(|FoundFile { name, path, text }| {
        (name, text.and_then(|text| parse(&text, &path.display().to_string())))
    });
    built_in.into_iter().chain(written).collect()
}

/// Returns each file that is no workflow, with what is wrong with it.
pub fn broken(config: &Path, workspace: &Path) -> Vec<(PathBuf, String)> {
    let folders = [config.join("workflows"), project::root(workspace).join(".snaga/workflows")];
    let fault = |FoundFile { name, path, text }| {
        let error = text.and_then(|text| parse(&text, &name)).err()?;
        Some((path, error.root_cause().to_string()))
    };
    folders.iter().flat_map(|folder| files_in(folder)).filter_map(fault).collect()
}

struct FoundFile {
    name: String,
    path: PathBuf,
    text: Result<String>,
}

impl FoundFile {
    fn is_trusted(&self, root: &Path, trust: &ProjectTrust) -> bool {
        matches!((self.path.strip_prefix(root), &self.text), (Ok(name), Ok(text)) if trust.covers(name, text))
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = FoundFile> + use<> {
    let paths = FolderListing::of(folder).visible().into_iter();
    paths.filter(|path| has_extension(path, "toml")).filter_map(|path| {
        let name = path.file_stem()?.to_string_lossy().replace(char::is_whitespace, "-");
        let text = files::read_authored(&path, FILE_LIMIT).map(Option::unwrap_or_default);
        Some(FoundFile { name, text: text.with_context(|| format!("cannot read {}", path.display())), path })
    })
}

/// Parses a workflow. An error begins with `origin` and the number of a line.
fn parse(text: &str, origin: &str) -> Result<Definition> {
    let fault = |at: usize, what: &str| {
        anyhow!("{origin}:{}: {what}", text::head(text, at).matches('\n').count() + 1)
    };
    let WorkflowFile { description, stage: written } = toml::from_str(text)
        .map_err(|error| fault(error.span().unwrap_or_default().start, error.message()))?;
    ensure!(!written.is_empty(), fault(0, "a workflow needs a [[stage]]"));
    let place =
        |name: &Spanned<String>| written.iter().position(|stage| stage.name.get_ref() == name.get_ref());
    let stage = |(index, stage): (usize, &WrittenStage)| {
        let WrittenStage { name, instructions, mode, check, gate, on_failure } = stage;
        ensure!(place(name) == Some(index), fault(name.span().start, "an earlier stage has this name"));
        let target = on_failure.as_ref().unwrap_or(name);
        let on_failure = place(target).ok_or_else(|| {
            fault(target.span().start, &format!("there is no stage named `{}`", target.get_ref()))
        })?;
        Ok(WorkflowStage {
            name: name.get_ref().clone(),
            instructions: instructions.clone(),
            mode: *mode,
            check: check.clone(),
            gate: *gate,
            on_failure,
        })
    };
    Ok(Definition { description, stages: written.iter().enumerate().map(stage).collect::<Result<_>>()? })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_file_is_a_workflow_or_an_error_with_a_line(which in 0..3usize, at in 0..2000usize, cut in 0..40usize, junk in "[\\[\\]=\"'\n한a-z_]{0,8}") {
            let text = BUILT_IN[which].1;
            prop_assert!(parse(text, "file").is_ok());
            let at = at % text.len();
            match parse(&format!("{}{junk}{}", text::head(text, at), text::tail(text, text.len().saturating_sub(at + cut))), "file") {
                Ok(Definition { stages, .. }) => prop_assert!(stages.iter().all(|stage| stage.on_failure < stages.len())),
                Err(error) => prop_assert!(error.to_string().split(':').nth(1).unwrap().parse::<u32>().is_ok()),
            }
        }
    }
}
