//! `snaga login --mcp` and `snaga logout --mcp`.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use reqwest::Url;
use snaga_shared::FailureCode::{Conflict, Invalid, NotFound};
use snaga_shared::{McpLoginAction, Secret};

use crate::mcp::{McpSignIn, revoke};
use crate::model::LoginsLock;
use crate::panics;
use crate::services::Services;
use crate::session::{Caller, load_settings};
use crate::settings::{Environment, Logins, McpServerConfig, ProjectFile};
use crate::text;

#[derive(Default)]
pub struct McpLoginHandler {
    /// A later sign-in takes the place of one that was never finished.
    attempt: Mutex<Option<McpSignIn>>,
}

impl McpLoginHandler {
    /// Returns the address to open for a sign-in that begins, and otherwise a report.
    pub async fn handle(
        &self,
        action: McpLoginAction,
        services: &Arc<Services>,
        caller: &Caller,
    ) -> Result<String> {
        let attempt = || panics::lock(&self.attempt);
        let environment = caller.environment();
        match action {
            McpLoginAction::Begin { server, folder, port } => {
                let (url, config) = find(&server, &folder, services, caller).await?;
                let oauth = McpServerConfig { oauth: config.oauth, ..McpServerConfig::default() };
                let begun =
                    McpSignIn::begin(&server, url, oauth.expanded(&environment)?.oauth, port, &environment);
                let (begun, address) = begun.await.context("cannot sign in to that server")?;
                *attempt() = Some(begun);
                Ok(address)
            }
            McpLoginAction::Finish { query: Secret(query) } => {
                let begun = attempt().take();
                let begun =
                    begun.ok_or_else(|| Conflict.because("no sign-in is under way; start it again"))?;
                let server = begun.server.clone();
                let login = begun.finish(&query).await?;
                let mut lock = LoginsLock::take(&Logins::file_in(&services.paths.data)).await?;
                lock.logins.mcp.insert(server.to_string(), login);
                lock.save().await?;
                let origin = server.origin().ascii_serialization();
                Ok(format!("Signed in. The token is sent only to that server, at {origin}."))
            }
            McpLoginAction::Logout { server, folder } => {
                let url = find(&server, &folder, services, caller).await.ok().map(|(url, _)| url);
                log_out(&server, url, services, &environment).await
            }
        }
    }
}

/// Finds the server that a session in `folder` knows as `name`. An editor's servers are in no file, so a URL
/// stands for itself.
async fn find(
    name: &str,
    folder: &str,
    services: &Arc<Services>,
    caller: &Caller,
) -> Result<(Url, McpServerConfig)> {
    let environment = caller.environment();
    let settings =
        load_settings(services, caller.real_folder(folder)?, environment.clone(), Vec::new()).await?;
    let shown = text::preview(name, 100);
    let config = match settings.servers.get(name) {
        Some(config) => config.clone(),
        None if name.contains("://") => {
            McpServerConfig { url: Some(name.into()), ..McpServerConfig::default() }
        }
        None => {
            let mut cause = format!("this folder has no MCP server `{shown}`");
            cause += &text::did_you_mean(name, settings.servers.keys().map(String::as_str));
            let ignored = settings.warnings.iter().filter(|warning| warning.file == Some(ProjectFile::Mcp));
            cause.extend(ignored.map(|warning| format!("\n{}", warning.text)));
            bail!(NotFound.because(cause))
        }
    };
    if let Some(fault) = &config.fault {
        bail!(Invalid.because(format!("the entry of `{shown}` has a fault: {fault}")));
    }
    let is_a_program =
        || Invalid.because(format!("`{shown}` has no url, and a program takes its keys in `env`"));
    Ok((config.address(&environment)?.ok_or_else(is_a_program)?, config))
}

/// Without a `url` the server has left the settings, and its login is found by the name that it had.
async fn log_out(
    name: &str,
    url: Option<Url>,
    services: &Services,
    environment: &Environment,
) -> Result<String> {
    let shown = text::preview(name, 100);
    let mut lock = LoginsLock::take(&Logins::file_in(&services.paths.data)).await?;
    let meant = lock.logins.mcp.extract_if(.., |server, login| match &url {
        Some(url) => server == url.as_str(),
        None => login.name == name,
    });
    let removed: Vec<_> = meant.collect();
    if removed.is_empty() {
        return Ok(format!("No login is stored for {shown}."));
    }
    lock.save().await?;
    drop(lock);

    let mut report = format!("Removed the login for {shown}.");
    for (server, login) in removed {
        if let Err(error) = revoke(&server, &login, environment).await {
            report +=
                &format!(" Its issuer has not confirmed it ({error:#}), so disconnect snaga there too.");
        }
    }
    Ok(report)
}
