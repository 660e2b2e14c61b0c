//! Edits a draft in the user's own editor.

use std::fs;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

pub async fn edit(draft: &str) -> Result<String> {
    let chosen = |name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty());
    let editor = chosen("VISUAL").or_else(|| chosen("EDITOR")).unwrap_or("vi".into());
    let words = shlex::split(&editor).unwrap_or_default();
    let (program, arguments) = words.split_first().with_context(|| format!("`{editor}` is not a command"))?;

    let file = tempfile::Builder::new().prefix("snaga-").suffix(".md").tempfile()?;
    fs::write(&file, draft)?;
    let status = Command::new(program).args(arguments).arg(file.path()).kill_on_drop(true).status().await;
    let status = status.with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed ({status}), so the draft is as it was");

    // The file is read by its name, since an editor may replace it.
    let mut edited = String::from_utf8_lossy(&fs::read(file.path())?).into_owned();
    // Editors end a file with a line break.
    if edited.ends_with('\n') && !draft.ends_with('\n') {
        edited.pop();
    }
    Ok(edited)
}
