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
        Memory::Forget { id } => Remember::Forget { id: *id },
    };
    let Reply::Facts { facts } = shell.link.call(Request::Memory { folder: shell.folder()?, action }).await?
    else {
        bail!(link::unexpected())
    };
    match command {
        Memory::List { json: true, .. } | Memory::Export => stdio::say_json(&facts),
        Memory::Add { .. } => facts.iter().try_for_each(|fact| stdio::say(&fact.id.to_string())),
        _ => facts.iter().try_for_each(|Fact { id, text, scope, source, at }| {
            stdio::say(&format!("{id}  {text}  ({scope}, {source}, {})", text::local(*at, "%F")))
        }),
    }
}

pub async fn history(mut shell: Shell, words: &[String]) -> Result<()> {
    match shell.link.call(Request::Past { folder: shell.folder()?, query: words.join(" ") }).await? {
        Reply::Text { text } => stdio::say(&text),
        _ => Err(link::unexpected()),
    }
}
