//! `snaga memory`

use anyhow::{Result, bail};
use snaga_shared::{Fact, Remember, Reply, Request, Scope, prose};

use super::args::Memory;
use super::client::Client;
use super::stdio;
use crate::link;

pub async fn run(mut client: Client, command: Memory) -> Result<()> {
    let action = match &command {
        Memory::List { words, .. } => Remember::List { query: words.join(" ") },
        Memory::Export => Remember::List { query: String::new() },
        Memory::Add { user, text } => Remember::Add {
            text: stdio::message(text)?,
            scope: if *user { Scope::User } else { Scope::Project },
        },
        Memory::Edit { id, text } => Remember::Edit { id: *id, text: stdio::message(text)? },
        Memory::Forget { which } => Remember::Forget { id: find_fact(&mut client, &which.join(" ")).await? },
    };
    let facts = ask(&mut client, action).await?;
    match command {
        Memory::List { json: true, .. } | Memory::Export => stdio::say_json(&facts),
        Memory::Add { .. } => facts.iter().try_for_each(|fact| stdio::say(&fact.id.to_string())),
        _ => facts.iter().try_for_each(|Fact { id, text, scope, source, at }| {
            stdio::say(&format!("{id}  {text}  ({scope}, {source}, {})", prose::local(*at, "%F")))
        }),
    }
}

async fn ask(client: &mut Client, action: Remember) -> Result<Vec<Fact>> {
    let request = Request::Memory { folder: client.folder()?, action };
    let Reply::Facts { facts } = client.link.call(request).await? else { bail!(link::unexpected()) };
    Ok(facts)
}

/// Returns the id that `which` is, or that of the only fact that holds it as text.
async fn find_fact(client: &mut Client, which: &str) -> Result<u64> {
    if let Ok(id) = which.parse() {
        return Ok(id);
    }
    let mut facts = ask(client, Remember::List { query: String::new() }).await?;
    facts.retain(|fact| fact.text.to_lowercase().contains(&which.to_lowercase()));
    match &facts[..] {
        [only] => Ok(only.id),
        _ => bail!("{} facts hold that text; `snaga memory list` gives their ids", facts.len()),
    }
}
