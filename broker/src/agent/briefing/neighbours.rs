//! Tells the model that other sessions have changed files which it is working on.

use anyhow::Result;

use crate::agent::contexts::read_epoch;
use crate::record::Record;
use crate::session::Session;
use crate::state::State;
use crate::store::FileNews;
use crate::{text, tools};

const FILES_NAMED: usize = 12;

/// Returns the record that tells of the changes since the last one, if there are any.
pub async fn news(session: &Session, state: &State) -> Result<Option<Record>> {
    let mut news = session.store().file_news(session.id).await?;
    let Some(epoch) = state.epochs.present.filter(|_| !news.is_empty()) else { return Ok(None) };
    let thread = read_epoch(session, epoch).await?.carry.thread;
    news.retain(|file| file.used >= thread && !state.is_undone(file.used));
    if news.is_empty() {
        return Ok(None);
    }
    let describe = |file: &FileNews| {
        let author = tools::other_session(file.author.as_deref(), state);
        format!("`{}` by {author}", text::preview(&file.name, 200))
    };
    let mut files: Vec<_> = news.iter().take(FILES_NAMED).map(describe).collect();
    if news.len() > FILES_NAMED {
        files.push(format!("and {} more", news.len() - FILES_NAMED));
    }
    let text = format!(
        "Files that you were working on have been changed: {}. Keep those changes, and read a file again before you rely on it.",
        files.join(", ")
    );
    Ok(Some(Record::FilesChanged { text, paths: news.into_iter().map(|file| file.name).collect() }))
}
