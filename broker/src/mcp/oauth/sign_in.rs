//! The broker's half of `snaga login --mcp` and `snaga logout --mcp`.

use anyhow::{Context, Result, bail, ensure};
use http::header::CONTENT_TYPE;
use reqwest::Url;
use rmcp::transport::auth::OAuthClientConfig;
use rmcp::transport::{AuthorizationManager, CredentialStore, InMemoryCredentialStore};
use url::form_urlencoded;

use super::http::OAuthHttp;
use super::store::take_tokens;
use crate::mcp::failure;
use crate::settings::{Environment, McpLogin, OAuthConfig};
use crate::text;

/// A sign-in that waits for the browser.
pub struct McpSignIn {
    pub server: Url,
    manager: AuthorizationManager,
    received: InMemoryCredentialStore,
    /// This lacks only its tokens.
    login: McpLogin,
}

impl McpSignIn {
    /// Also returns the address to open, which leads back to `port` unless the settings name one.
    pub async fn begin(
        name: &str,
        server: Url,
        config: OAuthConfig,
        port: u16,
        environment: &Environment,
    ) -> Result<(Self, String)> {
        let (mut manager, revocation_url) = OAuthHttp::new(&server, environment).discover().await?;
        let received = InMemoryCredentialStore::new();
        manager.set_credential_store(received.clone());
        let scopes =
            if config.scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { config.scopes };
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let way_back = match config.callback_port {
            // A client that was registered for Claude Code has this very address.
            Some(port) => format!("http://localhost:{port}/callback"),
            None => format!("http://127.0.0.1:{port}/callback"),
        };

        let client_secret = match config.client_id {
            Some(id) => {
                let mut client = OAuthClientConfig::new(id, way_back);
                client.client_secret.clone_from(&config.client_secret);
                manager.configure_client(client).map_err(failure::of_sign_in)?;
                config.client_secret
            }
            None => match manager.register_client("snaga", &way_back, &scopes).await {
                Ok(client) => client.client_secret,
                Err(error) => bail!(
                    "it does not let snaga register ({}). If it takes OAuth at all, give the client that you have \
                     registered as `oauth.client_id`",
                    text::preview(&error.to_string(), 300)
                ),
            },
        };
        let address = manager.get_authorization_url(&scopes).await.map_err(failure::of_sign_in)?;
        let login = McpLogin { name: name.to_owned(), client_secret, revocation_url, ..McpLogin::default() };
        Ok((Self { server, manager, received, login }, address))
    }

    /// `query` is that of the address which the browser was sent back to.
    pub async fn finish(mut self, query: &str) -> Result<McpLogin> {
        let field =
            |name: &str| form_urlencoded::parse(query.as_bytes()).find(|it| it.0 == name).map(|it| it.1);
        if let Some(error) = field("error_description").or_else(|| field("error")) {
            bail!("the sign-in was refused: {}", text::preview(&error, 300));
        }
        let (code, state) =
            field("code").zip(field("state")).context("the browser came back without a code")?;
        let exchanged =
            self.manager.exchange_code_for_token_with_issuer(&code, &state, field("iss").as_deref()).await;
        exchanged.map_err(failure::of_sign_in)?;
        take_tokens(&mut self.login, &self.received.load().await?.context("the issuer gave no token")?)?;
        Ok(self.login)
    }
}

/// Tells the issuer that the login is over, if it has an address for that.
pub async fn revoke(server: &str, login: &McpLogin, environment: &Environment) -> Result<()> {
    let Some(url) = &login.revocation_url else { return Ok(()) };
    let token = login.refresh_token.as_ref().unwrap_or(&login.access_token);
    let secret = login.client_secret.iter().map(|secret| ("client_secret", secret));
    let fields = [("token", token), ("client_id", &login.client_id)].into_iter().chain(secret);
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let request = http::Request::post(url).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    let answer = OAuthHttp::new(&server.parse()?, environment).send(request.body(form.into_bytes())?).await?;
    ensure!(answer.status().is_success(), "it answered {}", answer.status());
    Ok(())
}
