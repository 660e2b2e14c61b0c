//! `snaga ls -f`

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;
use snaga_shared::{Attention, Seq, SessionId, SessionInfo, SessionState, Timestamp, Update, prose};

use super::stdio;
use crate::link::Link;
use crate::text;

/// What a new line is printed for. A session that works changes at each step, which is no news.
#[derive(PartialEq)]
struct Gist {
    name: String,
    title: String,
    workspace: String,
    state: SessionState,
    attention: Option<Attention>,
    pending: Option<Seq>,
    turns_done: u64,
}

impl Gist {
    fn of(session: &SessionInfo) -> Self {
        Self {
            name: session.name.clone(),
            title: session.title.clone(),
            workspace: session.workspace.clone(),
            state: session.state,
            attention: session.attention,
            pending: session.pending.as_ref().map(|pending| pending.id),
            turns_done: session.turns_done,
        }
    }
}

pub async fn run(mut link: Link, json: bool) -> Result<()> {
    let watch = link.watch(None)?;
    let mut known = BTreeMap::<SessionId, Gist>::new();
    loop {
        let Update::Sessions(mut news) = link.update(watch).await? else { continue };
        for session in &news.sessions {
            let earlier = known.insert(session.id, Gist::of(session));
            if earlier.as_ref() != known.get(&session.id) {
                print_session(session, json)?;
            }
        }
        // These have gone while the connection was lost.
        if let Some(listed) = news.listed {
            news.gone.extend(known.keys().filter(|id| listed.binary_search(id).is_err()));
        }
        for id in news.gone {
            if let Some(gist) = known.remove(&id) {
                print_gone(id, &gist.name, json)?;
            }
        }
    }
}

fn print_session(session: &SessionInfo, json: bool) -> Result<()> {
    if json {
        return stdio::say_json(session);
    }
    let about = text::pending(session).unwrap_or_else(|| session.title.clone());
    print_line(&format!("{}  {}  {about}", session.name, session.state))
}

fn print_gone(id: SessionId, name: &str, json: bool) -> Result<()> {
    if json {
        stdio::say_json(&json!({"id": id, "name": name, "state": "removed", "attention": null, "gone": true}))
    } else {
        print_line(&format!("{name}  removed"))
    }
}

fn print_line(line: &str) -> Result<()> {
    const COLUMNS_IN_A_PIPE: usize = 400;
    let line = format!("{}  {}", prose::local(Timestamp::now(), "%T"), line.trim_end());
    stdio::say(&text::fit(&line, stdio::columns().unwrap_or(COLUMNS_IN_A_PIPE)))
}
