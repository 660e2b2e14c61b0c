//! `snaga backup`, `export` and `import`. The broker reads and writes the files.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use snaga_shared::prose::{self, counted};
use snaga_shared::signals::Signals;
use snaga_shared::{OtherAgent, Reply, Request, SessionFile, SessionFiles};

use super::args::{Import, Target};
use super::client::Client;
use super::stdio;
use crate::link::{fresh_key, unexpected};
use crate::text;

/// Writes one session to a file, or without a target every session.
pub async fn write(mut client: Client, target: Option<Target>, file: &Path) -> Result<()> {
    let session = match target {
        Some(target) => Some(client.find(target).await?.id),
        None => None,
    };
    client.link.call(Request::Backup { file: client.for_broker(file)?, session }).await?;
    Ok(())
}

pub async fn import(mut client: Client, Import { name, from, json, file }: Import) -> Result<ExitCode> {
    let file = match (file, from) {
        (Some(id), Some(agent)) if is_an_id(&id) => find(&mut client, agent, &id.to_string_lossy()).await?,
        (Some(file), _) => client.for_broker(&file)?,
        (None, agent) => {
            list(&mut client, agent.context("it needs a file, or --from")?, json).await?;
            return Ok(ExitCode::SUCCESS);
        }
    };
    let import = Request::Import { file, workspace: client.folder()?, name, key: fresh_key() };
    let mut signals = Signals::listen()?;
    let bar = progress_bar()?;
    client.link.progress_bar = Some(bar.clone());
    // The broker gives the import up when this connection closes.
    let reply = tokio::select! {
        reply = client.link.call(import) => Ok(reply),
        exit_code = signals.next() => Err(exit_code),
    };
    bar.finish_and_clear();
    match reply {
        Ok(reply) => {
            let Reply::Session { session, warnings } = reply? else { bail!(unexpected()) };
            warnings.iter().for_each(text::warn);
            stdio::say(&session.name)?;
            Ok(ExitCode::SUCCESS)
        }
        Err(exit_code) => {
            text::warn("interrupted");
            Ok(exit_code.into())
        }
    }
}

/// It is drawn on standard error, and only if that is a terminal.
fn progress_bar() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("importing [{bar:40}] {percent}%")?.progress_chars("=> ");
    Ok(ProgressBar::new(100).with_style(style))
}

fn is_an_id(word: &Path) -> bool {
    !word.to_string_lossy().contains(['/', '.'])
}

async fn session_files(client: &mut Client, from: OtherAgent) -> Result<SessionFiles> {
    let request = Request::SessionFiles { folder: client.folder()?, from };
    let Reply::SessionFiles(found) = client.link.call(request).await? else { bail!(unexpected()) };
    if found.compressed > 0 {
        let files = counted(found.compressed, "compressed file");
        text::warn(format!("passed over {files} in {}; `zstd -d` unpacks one", found.searched));
    }
    Ok(found)
}

/// Returns the path of the one session of this folder that has `id` in its file's name.
async fn find(client: &mut Client, agent: OtherAgent, id: &str) -> Result<String> {
    let SessionFiles { mut files, .. } = session_files(client, agent).await?;
    files.retain(|file| file.path.rsplit('/').next().is_some_and(|name| name.contains(id)));
    let sessions = counted(files.len(), "session");
    ensure!(
        files.len() == 1,
        "`{id}` names {sessions} of this folder; `snaga import --from {agent}` lists all"
    );
    Ok(files.remove(0).path)
}

async fn list(client: &mut Client, agent: OtherAgent, json: bool) -> Result<()> {
    let SessionFiles { files, searched, .. } = session_files(client, agent).await?;
    if json {
        return stdio::say_json(&files);
    }
    for SessionFile { path, modified, bytes, title } in &files {
        let when = prose::local(*modified, "%Y-%m-%d %H:%M");
        stdio::say(&format!("{when}  {:>10}  {path}  {title}", DecimalBytes(*bytes).to_string()))?;
    }
    if files.is_empty() {
        text::warn(format!("{searched} holds no session of this folder"));
    } else {
        text::warn("`snaga import FILE` goes on with one");
    }
    Ok(())
}
