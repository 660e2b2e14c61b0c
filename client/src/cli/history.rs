//! `snaga history`

use anyhow::Result;
use snaga_shared::{Place, Reply, Request, prose};
use unicode_width::UnicodeWidthStr;

use super::client::Client;
use super::stdio;
use crate::{link, text};

/// A terminal gets one row for each session or match, and a pipe the whole text.
pub async fn run(mut client: Client, words: &[String]) -> Result<()> {
    let width = stdio::columns();
    let past = Request::Past { folder: client.folder()?, query: words.join(" "), places: width.is_some() };
    match (client.link.call(past).await?, width) {
        (Reply::Text { text }, _) => stdio::say(&text),
        (Reply::Places { places, .. }, Some(width)) => print_rows(&places, width),
        _ => Err(link::unexpected()),
    }
}

fn print_rows(places: &[Place], width: usize) -> Result<()> {
    let names: Vec<_> = places.iter().map(|place| text::fit(&place.name, width / 4)).collect();
    let Some(name_width) = names.iter().map(|name| name.width()).max() else {
        return stdio::say("Nothing was found in this project's sessions.");
    };
    for (place, name) in places.iter().zip(&names) {
        let padding = " ".repeat(name_width - name.width());
        let when = prose::local(place.at, "%F %R");
        // A session is listed with its first message, and only a match has a speaker.
        let who = place.seq.map(|_| format!("{}: ", place.who)).unwrap_or_default();
        stdio::say(&text::fit(&format!("{name}{padding}  {when}  {who}{}", place.text), width))?;
    }
    Ok(())
}
