//! The passive pass. It sees only what the owner typed, so nothing in a file or a command's output
//! can plant a memory, and it keeps only what it can quote them on.

use anyhow::Result;
use serde::Deserialize;
use snaga_shared::{Fact, Scope, Usage};

use super::{SideModel, json_in};
use crate::knowledge::memory::{self, Memory};
use crate::model::Purpose;
use crate::store::NewFact;
use crate::text;

const MOST_FACTS: usize = 5;
const KNOWN_SHOWN: usize = 30;
const MESSAGE_BYTES: usize = 2000;
const MOST_BYTES: usize = 12 << 10;
const SHORTEST_QUOTE: usize = 8;

#[derive(Deserialize)]
struct FoundFact {
    text: String,
    quote: String,
    scope: Option<Scope>,
    replaces: Option<u64>,
}

pub struct Learned {
    /// A line on each fact that was saved.
    pub changes: Vec<String>,
    pub usage: Usage,
}

pub async fn learn(
    side_model: &SideModel<'_>,
    memory: &Memory<'_>,
    messages: &[String],
    source: &str,
) -> Result<Learned> {
    let room = side_model.room().min(MOST_BYTES);
    let tagged = |message: &String| format!("<message>{}</message>\n", text::ends(message, MESSAGE_BYTES));
    let said: String = messages.iter().map(tagged).collect();
    let said = text::tail(&said, room);
    let known = known_facts(memory, said).await?;
    let material = format!("<known>\n{}</known>\n{said}", memory::listing(&known, room / 2));
    let answer = side_model.ask(Purpose::Memory, include_str!("prompts/memory.md"), material).await?;

    let said = plain(said);
    let findings: Vec<FoundFact> = json_in(&answer.text, '[').unwrap_or_default();
    let mut changes = Vec::new();
    for FoundFact { text, quote, scope, replaces } in findings.into_iter().take(MOST_FACTS) {
        let quote = plain(&quote);
        let is_quoted = quote.len() >= SHORTEST_QUOTE && said.contains(&quote);
        let is_news = known.iter().all(|fact| plain(&fact.text) != plain(&text));
        if is_quoted && is_news {
            let replaces = replaces.filter(|id| known.iter().any(|fact| fact.id == *id));
            // One that is refused, as a secret is, does not spoil the others.
            if let Ok(fact) = memory.save(NewFact { text, scope, source: source.to_owned(), replaces }).await
            {
                changes.push(memory::saved(&fact));
            }
        }
    }
    Ok(Learned { changes, usage: answer.usage })
}

/// Returns the facts that have to do with what was said, and then the latest.
async fn known_facts(memory: &Memory<'_>, said: &str) -> Result<Vec<Fact>> {
    let mut known = memory.find(said).await?;
    for fact in memory.latest(KNOWN_SHOWN).await? {
        if known.iter().all(|found| found.id != fact.id) {
            known.push(fact);
        }
    }
    Ok(known)
}

/// Returns the text without its case and spacing, for comparing.
fn plain(text: &str) -> String {
    text::preview(text, usize::MAX).to_lowercase()
}
