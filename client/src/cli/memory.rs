//! `snaga memory` and `history`

use anyhow::{Result, bail};
use snaga_shared::{Fact, Remember, Reply, Request, Scope};

use super::args::Memory;
use super::shell::Shell;
use super::stdio;
use crate::{link, text};

pub async fn run(mut shell: Shell, command: Memory) -> Result<()> {
    let action = match &command {
        Memory::List { words, .. } => Remember::List { query: words.join(" ") },
        Memory::Export => Remember::List { query: String::new() },
        Memory::Add { user, text } => Remember::Add {
            text: stdio::message(text)?,
            scope: if *user { Scope::User } else { Scope::Project },
        },
        Memory::Edit { id, text } => Remember::Edit { id: *id, text: stdio::message(text)? },
        Memory::Forget { which } => Remember::Forget { id: identify(&mut shell, &which.join(" ")).await? },
    };
    let facts = ask(&mut shell, action).await?;
    match command {
        Memory::List { json: true, .. } | Memory::Export => stdio::say_json(&facts),
        Memory::Add { .. } => facts.iter().try_for_each(|fact| stdio::say(&fact.id.to_string())),
        _ => facts.iter().try_for_each(|Fact { id, text, scope, source, at }| {
            stdio::say(&format!("{id}  {text}  ({scope}, {source}, {})", text::local(*at, "%F")))
        }),
    }
}

async fn ask(shell: &mut Shell, action: Remember) -> Result<Vec<Fact>> {
    let request = Request::Memory { folder: shell.folder()?, action };
    let Reply::Facts { facts } = shell.link.call(request).await? else { bail!(link::unexpected()) };
    Ok(facts)
}

async fn identify(shell: &mut Shell, which: &str) -> Result<u64> {
    if let Ok(id) = which.parse() {
        return Ok(id);
    }
    let mut facts = ask(shell, Remember::List { query: String::new() }).await?;
    facts.retain(|fact| fact.text.to_lowercase().contains(&which.to_lowercase()));
    match &facts[..] {
        [only] => Ok(only.id),
        _ => bail!("{} facts hold that text; `snaga memory list` gives their ids", facts.len()),
    }
}

pub async fn history(mut shell: Shell, words: &[String]) -> Result<()> {
    match shell.link.call(Request::Past { folder: shell.folder()?, query: words.join(" ") }).await? {
        Reply::Text { text } => stdio::say(&text),
        _ => Err(link::unexpected()),
    }
}
