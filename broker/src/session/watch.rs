//! One client's watch on all sessions: first each of them, and then each that appears, changes or goes.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use snaga_shared::{SessionId, SessionInfo, SessionNews, frame};
use tokio::time::{Instant, sleep_until};

use super::caller::Caller;
use super::feed::Feed;
use super::lookup;
use super::registry::Registry;
use super::roster::{Changed, Notepad};

/// What changes within this time of the last update goes into one, so that busy sessions cost little.
const PAUSE: Duration = Duration::from_millis(20);

/// One update holds at most so many sessions, and no further one after so many bytes.
const PAGE_SESSIONS: usize = 64;
const PAGE_BYTES: usize = 256 << 10;

pub struct SessionWatch {
    registry: Arc<Registry>,
    caller: Caller,
    latest: Option<u32>,
    notepad: Arc<Notepad>,
    /// The sessions to look at before more is taken from the notepad.
    due: BTreeMap<SessionId, Option<Feed>>,
    /// A hash of what the client was last sent of each session.
    sent: HashMap<SessionId, u64>,
    is_listed: bool,
    rests_until: Instant,
}

impl SessionWatch {
    pub async fn open(registry: Arc<Registry>, latest: Option<u32>, caller: &Caller) -> Result<Self> {
        let mut watch = Self {
            // It comes before the listing, so that no change falls between the two.
            notepad: registry.roster.enrol(),
            registry,
            caller: caller.clone(),
            latest,
            due: BTreeMap::new(),
            sent: HashMap::new(),
            is_listed: false,
            rests_until: Instant::now(),
        };
        watch.look_at_all().await?;
        Ok(watch)
    }

    /// Waits until there is something to tell.
    pub async fn next(&mut self) -> Result<SessionNews> {
        loop {
            if self.is_listed && self.due.is_empty() {
                self.await_changes().await?;
            }
            let news = self.next_page().await?;
            if !news.sessions.is_empty() || !news.gone.is_empty() || news.listed.is_some() {
                self.rests_until = Instant::now() + PAUSE;
                return Ok(news);
            }
        }
    }

    async fn await_changes(&mut self) -> Result<()> {
        sleep_until(self.rests_until).await;
        match self.notepad.take().await {
            Changed::These(sessions) => self.due = sessions,
            Changed::TooMany => self.look_at_all().await?,
        }
        Ok(())
    }

    async fn look_at_all(&mut self) -> Result<()> {
        let mut visible = lookup::visible(&self.registry, self.latest, &self.caller).await?;
        if self.caller.guest.is_none() {
            // One that is on somebody's screen belongs in the list, however old it is.
            visible.extend(self.registry.loaded().await.iter().map(|session| session.id));
        }
        self.due = visible.iter().chain(self.sent.keys()).map(|id| (*id, None)).collect();
        Ok(())
    }

    async fn next_page(&mut self) -> Result<SessionNews> {
        let shared = match self.caller.guest {
            Some(_) => Some(lookup::visible(&self.registry, None, &self.caller).await?),
            None => None,
        };
        let mut news = SessionNews::default();
        let mut bytes = 0;
        while news.sessions.len() < PAGE_SESSIONS
            && bytes < PAGE_BYTES
            && let Some((id, feed)) = self.due.pop_first()
        {
            let is_visible = shared.as_ref().is_none_or(|shared| shared.contains(&id));
            let row = if is_visible { self.row(id, feed).await? } else { None };
            match row {
                Some(row) => {
                    bytes += frame::encode(&row)?.len();
                    news.sessions.push(row);
                }
                None => news.gone.extend(self.sent.remove(&id).map(|_| id)),
            }
        }
        for row in lookup::look_at_folders(std::mem::take(&mut news.sessions)).await? {
            let mut hasher = DefaultHasher::new();
            hasher.write(&frame::encode(&row)?);
            if self.sent.insert(row.id, hasher.finish()) != Some(hasher.finish()) {
                news.sessions.push(row);
            }
        }
        if self.due.is_empty() && !self.is_listed {
            self.is_listed = true;
            let mut listed: Vec<_> = self.sent.keys().copied().collect();
            listed.sort();
            news.listed = Some(listed);
        }
        Ok(news)
    }

    async fn row(&self, id: SessionId, feed: Option<Feed>) -> Result<Option<SessionInfo>> {
        let mut row = match feed {
            Some(feed) => lookup::row_of_feed(&self.registry.services.store, id, &feed).await?,
            None => lookup::row_of(&self.registry, id).await?,
        };
        // The log is masked already, but the cause of a retry is not in it.
        if self.caller.guest.is_some()
            && let Some(row) = &mut row
            && let Ok(session) = self.registry.open(id).await
        {
            session.secrets().mask().fields(row)?;
        }
        Ok(row)
    }
}
