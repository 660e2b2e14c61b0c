//! What most commands start from: a link, a folder, and a way to name a session.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use snaga_shared::{
    Create, Failure, FailureCode, Find, List, Reply, Request, Role, SessionId, SessionInfo, SessionKind,
    Submit,
};

use super::args::{Location, Overrides, Target};
use crate::link::{Link, Route, fresh_key};

/// So many of a repository's latest sessions are looked at for one that needs a person, besides all that work.
const LOOKED_AT: u32 = 32;

pub struct Client {
    pub link: Link,
    folder: PathBuf,
}

impl Client {
    pub async fn open(location: &Location, role: Role) -> Result<Self> {
        Ok(Self { link: Link::open(location.route()?, role).await?, folder: location.folder.clone() })
    }

    /// Returns the working folder. It is looked up late, so that `-t` works from a folder that is gone.
    pub fn folder(&self) -> Result<String> {
        self.for_broker(&self.folder)
    }

    /// Returns `path` as the broker needs it. On another machine, a relative path starts from home.
    pub fn for_broker(&self, path: &Path) -> Result<String> {
        let path = match self.link.route {
            Route::Ssh(_) => path.to_owned(),
            _ => std::path::absolute(path).context("cannot find the current folder")?,
        };
        Ok(path.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))?.to_owned())
    }

    pub async fn find(&mut self, target: Target) -> Result<SessionInfo> {
        let find = match target.name {
            Some(name) => Find::Prefix(name),
            None => Find::Latest { folder: self.folder()?, oneshots: false },
        };
        self.link.session(Request::Find(find)).await
    }

    /// Without a name, and with no session in this folder, it takes one in a worktree of this repository.
    pub async fn find_with_worktrees(&mut self, target: Target) -> Result<SessionInfo> {
        if target.name.is_some() || self.latest(false).await?.is_some() {
            return self.find(target).await;
        }
        self.link.session(Request::Find(Find::Addressed { folder: self.folder()? })).await
    }

    /// Finds each session once, and fails before anything is done to the others if a name is wrong.
    pub async fn find_all(&mut self, finds: impl IntoIterator<Item = Find>) -> Result<Vec<SessionInfo>> {
        let mut sessions: Vec<SessionInfo> = Vec::new();
        for find in finds {
            let session = self.link.session(Request::Find(find)).await?;
            if sessions.iter().all(|earlier| earlier.id != session.id) {
                sessions.push(session);
            }
        }
        Ok(sessions)
    }

    /// Returns the sessions of this repository and its worktrees that need a person. A lead stands for its team.
    pub async fn in_need(&mut self) -> Vec<SessionInfo> {
        let Ok(folder) = self.folder() else { return Vec::new() };
        let list = List { latest: Some(LOOKED_AT), folder: Some(folder), ..List::default() };
        // It is only a hint, and what is wrong with the folder is told by the request that follows.
        let mut sessions = self.link.list(list).await.unwrap_or_default();
        sessions.retain(|session| session.attention.is_some() && session.lead.is_none());
        sessions
    }

    pub async fn latest(&mut self, oneshots: bool) -> Result<Option<SessionInfo>> {
        match self.link.session(Request::Find(Find::Latest { folder: self.folder()?, oneshots })).await {
            Ok(session) => Ok(Some(session)),
            Err(error) if has_code(&error, FailureCode::NotFound) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn create(
        &mut self,
        create: Create,
        Overrides { settings, .. }: Overrides,
    ) -> Result<SessionInfo> {
        let create = Create { workspace: self.folder()?, settings, key: fresh_key(), ..create };
        self.link.session(Request::Create(create)).await
    }

    /// Returns the folder's latest session if `resume` is set and there is one, and otherwise a new one.
    pub async fn latest_or_new(
        &mut self,
        resume: bool,
        create: Create,
        overrides: Overrides,
    ) -> Result<SessionInfo> {
        if resume {
            if let Some(session) = self.latest(create.kind != SessionKind::Interactive).await? {
                self.configure(session.id, overrides).await?;
                return Ok(session);
            }
            crate::text::warn("this folder has no session to continue, so this is a new one");
        }
        self.create(create, overrides).await
    }

    pub async fn configure(
        &mut self,
        session: SessionId,
        Overrides { settings, .. }: Overrides,
    ) -> Result<()> {
        if !settings.is_empty() {
            self.link.session(Request::Configure { session, settings }).await?;
        }
        Ok(())
    }

    pub async fn submit(&mut self, session: SessionId, text: String, unattended: bool) -> Result<Reply> {
        let submit = Submit { session, text, key: fresh_key(), unattended, ..Submit::default() };
        self.link.call(Request::Send(submit)).await
    }

    /// Removes a session, and returns a line on what became of each of its worktrees.
    pub async fn remove(&mut self, session: SessionId) -> Result<String> {
        let reply = self.link.call(Request::Remove { session, report: true }).await?;
        Ok(if let Reply::Text { text } = reply { text } else { String::new() })
    }

    /// Sends a request about the target, whose answer says no more than that it is done.
    pub async fn tell(mut self, target: Target, request: impl FnOnce(SessionId) -> Request) -> Result<()> {
        let session = self.find(target).await?;
        self.link.call(request(session.id)).await?;
        Ok(())
    }
}

/// Says whether `error` is the broker's failure with this code.
pub fn has_code(error: &anyhow::Error, code: FailureCode) -> bool {
    error.downcast_ref::<Failure>().is_some_and(|failure| failure.code == code)
}
