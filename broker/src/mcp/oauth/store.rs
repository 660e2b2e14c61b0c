//! One server's login in the file, as the library's store of credentials.
//!
//! Every request reads the file. So all sessions use the same tokens, and a logout holds at once.

use std::path::PathBuf;

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;
use rmcp::transport::auth::StoredCredentials;
use rmcp::transport::{AuthError, CredentialRefreshGuard, CredentialStore};
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::model::LoginsLock;
use crate::settings::{Logins, McpLogin};

type Stored<'a, T> = BoxFuture<'a, Result<T, AuthError>>;

#[derive(Clone)]
pub struct LoginStore {
    pub file: PathBuf,
    pub server: String,
}

impl LoginStore {
    async fn read(&self) -> Result<Option<StoredCredentials>> {
        let file = self.file.clone();
        let logins = spawn_blocking(move || Logins::read(&file)).await??;
        logins.mcp.get(&self.server).map(credentials_of).transpose()
    }

    /// The library calls for a change only while it holds the guard, which is the file's lock.
    async fn change(&self, change: impl FnOnce(&mut McpLogin) -> Result<()> + Send + 'static) -> Result<()> {
        let Self { file, server } = self.clone();
        let rewrite = move || {
            let mut logins = Logins::read(&file)?;
            change(logins.mcp.get_mut(&server).context("the login has been removed")?)?;
            logins.write()
        };
        spawn_blocking(rewrite).await?
    }
}

/// These signatures are what `async_trait` makes of the trait's own.
impl CredentialStore for LoginStore {
    fn load<'a: 'f, 'f>(&'a self) -> Stored<'f, Option<StoredCredentials>> {
        stored(self.read())
    }

    fn save<'a: 'f, 'f>(&'a self, credentials: StoredCredentials) -> Stored<'f, ()> {
        stored(self.change(move |login| take_tokens(login, &credentials)))
    }

    /// Only `snaga logout` removes a login.
    fn clear<'a: 'f, 'f>(&'a self) -> Stored<'f, ()> {
        stored(async { Ok(()) })
    }

    fn on_refresh_token_rejected<'a: 'f, 'b: 'f, 'f>(&'a self, _: &'b StoredCredentials) -> Stored<'f, ()> {
        stored(self.change(|login| {
            login.refresh_token = None;
            Ok(())
        }))
    }

    fn acquire_refresh_guard<'a: 'f, 'f>(&'a self) -> Stored<'f, Option<CredentialRefreshGuard>> {
        stored(async { Ok(Some(CredentialRefreshGuard::new(LoginsLock::take(&self.file).await?))) })
    }
}

fn stored<'a, T>(work: impl Future<Output = Result<T>> + Send + 'a) -> Stored<'a, T> {
    Box::pin(async { work.await.map_err(|error| AuthError::CredentialStoreError(format!("{error:#}"))) })
}

/// The library's type for tokens is that of a token endpoint's answer, so it is made from one.
fn credentials_of(login: &McpLogin) -> Result<StoredCredentials> {
    let answer = json!({
        "token_type": "bearer",
        "access_token": login.access_token,
        "refresh_token": login.refresh_token,
        "expires_in": login.lifetime,
    });
    let tokens = Some(serde_json::from_value(answer)?);
    let credentials =
        StoredCredentials::new(login.client_id.clone(), tokens, login.scopes.clone(), login.received);
    Ok(credentials.with_issuer(login.issuer.clone()))
}

pub fn take_tokens(login: &mut McpLogin, credentials: &StoredCredentials) -> Result<()> {
    let answer = serde_json::to_value(&credentials.token_response)?;
    login.access_token = answer["access_token"].as_str().context("the issuer gave no token")?.to_owned();
    login.refresh_token = answer["refresh_token"].as_str().map(str::to_owned);
    login.lifetime = answer["expires_in"].as_u64();
    login.received = credentials.token_received_at;
    login.client_id.clone_from(&credentials.client_id);
    login.issuer.clone_from(&credentials.issuer);
    login.scopes.clone_from(&credentials.granted_scopes);
    Ok(())
}
