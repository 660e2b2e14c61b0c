//! What greets a user who comes back.

use std::time::Duration;

use anyhow::Result;
use snaga_shared::{Timestamp, prose};

use super::Session;
use crate::store::Unseen;
use crate::text::{self, counted};

const FILES_NAMED: usize = 6;

/// Returns what the owner should know as they attach, if anything.
pub async fn greeting(session: &Session) -> Result<Option<String>> {
    let mut paragraphs = Vec::from_iter(while_away(session).await?);
    let folder = session.status().workspace;
    if !tokio::fs::try_exists(&folder).await.unwrap_or(true) {
        paragraphs.push(prose::folder_is_gone(&folder));
    }
    Ok((!paragraphs.is_empty()).then(|| paragraphs.join("\n\n")))
}

/// Says what the agent has done since a person last looked, if anything.
async fn while_away(session: &Session) -> Result<Option<String>> {
    if session.journal.feed.has_owner_attached() {
        return Ok(None);
    }
    let Some(unseen) = session.store().unseen(session.id).await? else { return Ok(None) };
    let mut facts = facts(&unseen);
    if facts.is_empty() {
        return Ok(None);
    }
    facts.extend(
        session.store().spending_unseen(session.id).await?.dollars().map(|cost| format!("cost {cost}")),
    );
    let minutes = Timestamp::now().since(unseen.since).as_secs() / 60;
    let how_long = match minutes {
        0 => String::new(),
        _ => format!(" ({})", humantime::format_duration(Duration::from_mins(minutes))),
    };
    Ok(Some(format!("**While you were away{how_long}:** {}", facts.join(" · "))))
}

fn facts(Unseen { turns, calls, compactions, changed, .. }: &Unseen) -> Vec<String> {
    let mut facts = Vec::new();
    if *turns > 0 {
        facts.push(format!("{} ended", counted(*turns, "turn")));
    }
    if *calls > 0 {
        facts.push(counted(*calls, "tool call"));
    }
    if *compactions > 0 {
        facts.push(counted(*compactions, "compaction"));
    }
    if !changed.is_empty() {
        let named = changed.iter().take(FILES_NAMED).map(|path| format!("`{}`", text::preview(path, 80)));
        let mut fact = format!("changed {}", named.collect::<Vec<_>>().join(", "));
        if changed.len() > FILES_NAMED {
            fact += &format!(" and {}", counted(changed.len() - FILES_NAMED, "other"));
        }
        facts.push(fact);
    }
    facts
}
