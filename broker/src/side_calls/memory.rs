//! The passive pass. It sees only what the owner typed, so nothing in a file or a command's output
//! can plant a memory, and it keeps only what it can quote them on.

use anyhow::Result;
use serde::Deserialize;
use snaga_shared::{Scope, Usage};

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
struct Finding {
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
    let said: String = messages
        .iter()
        .map(|message| format!("<message>{}</message>\n", text::ends(message, MESSAGE_BYTES)))
        .collect();
    let said = text::tail(&said, room);
    let mut known = memory.find(said).await?;
    let latest = memory.latest(KNOWN_SHOWN).await?;
    known.extend(
        latest.into_iter().filter(|fact| known.iter().all(|found| found.id != fact.id)).collect::<Vec<_>>(),
    );
    let material = format!("<known>\n{}</known>\n{said}", memory::listing(&known, room / 2));
    let answer = side_model.ask(Purpose::Memory, include_str!("prompts/memory.md"), material).await?;

    let plain = |text: &str| text::preview(text, usize::MAX).to_lowercase();
    let said = plain(said);
    let mut saved = Vec::new();
    for Finding { text, quote, scope, replaces } in
        json_in::<Vec<_>>(&answer.text, '[').unwrap_or_default().into_iter().take(MOST_FACTS)
    {
        let is_news = known.iter().all(|fact| plain(&fact.text) != plain(&text));
        if is_news && plain(&quote).len() >= SHORTEST_QUOTE && said.contains(&plain(&quote)) {
            let replaces = replaces.filter(|id| known.iter().any(|fact| fact.id == *id));
            // One that is refused, as a secret is, does not spoil the others.
            let fact = memory.save(NewFact { text, scope, source: source.to_owned(), replaces }).await;
            saved.extend(fact.ok().as_ref().map(memory::saved));
        }
    }
    Ok(Learned { changes: saved, usage: answer.usage })
}
