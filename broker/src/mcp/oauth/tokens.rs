//! The tokens that go with the requests of one connection.

use std::path::Path;

use anyhow::{Context, Result};
use reqwest::Url;
use rmcp::transport::auth::OAuthClientConfig;
use rmcp::transport::{AuthClient, AuthError};
use tokio::sync::Mutex;

use super::http::OAuthHttp;
use super::store::LoginStore;
use crate::mcp::failure;
use crate::settings::{Environment, McpLogin};

/// Sessions look at a token one at a time, so that the first renews it and the others find it new.
static RENEWAL: Mutex<()> = Mutex::const_new(());

pub struct Tokens(AuthClient<reqwest::Client>);

impl Tokens {
    pub async fn open(
        server: &Url,
        login: &McpLogin,
        logins_file: &Path,
        http: reqwest::Client,
        environment: &Environment,
    ) -> Result<Self> {
        let (mut manager, _) = OAuthHttp::new(server, environment).discover().await?;
        manager.set_credential_store(LoginStore { file: logins_file.to_owned(), server: server.to_string() });
        // A renewal names no address to return to, so any will do.
        let mut client = OAuthClientConfig::new(&login.client_id, server.as_str());
        client.client_secret.clone_from(&login.client_secret);
        manager.configure_client(client).map_err(failure::of_sign_in)?;
        Ok(Self(AuthClient::new(http, manager)))
    }

    /// Returns a client that adds the token to each request, and renews one that the server refuses.
    pub fn client(&self) -> AuthClient<reqwest::Client> {
        self.0.clone()
    }

    /// A refresh token is spent once it is sent. In a task of its own, an interrupt cannot come between that and
    /// storing the next.
    pub async fn renew_if_due(&self) -> Result<()> {
        let client = self.client();
        let renewal = tokio::spawn(async move {
            let _turn = RENEWAL.lock().await;
            client.get_access_token().await
        });
        match renewal.await? {
            // It is for the server to say whether it answers without a token.
            Ok(_) | Err(AuthError::AuthorizationRequired) => Ok(()),
            Err(error) => Err(failure::of_sign_in(error)).context("cannot renew its login"),
        }
    }
}
