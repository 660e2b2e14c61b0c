//! The settings of one MCP server.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use reqwest::Url;

use crate::settings::trust::Trust::Trusted;
use crate::settings::trust::{NewValue, NotSet};
use crate::settings::{Environment, Logins, McpLogin, TimeSpan};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct McpServerConfig {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub oauth: OAuthConfig,
    pub disabled: bool,
    /// This takes the place of `mcp.timeout` for a call.
    pub timeout: Option<TimeSpan>,
    /// This takes the place of `mcp.timeout` for the start.
    pub startup_timeout: Option<TimeSpan>,
    pub enabled_tools: Option<Vec<String>>,
    pub disabled_tools: Vec<String>,
    /// The program gets these variables of the session even if they hold a model's key.
    pub passed_variables: Vec<String>,
    /// Each of these headers has the value of a variable, and is left out while that is not set.
    pub headers_from_variables: BTreeMap<String, String>,
    /// Relative paths start here. Without it they start in the session's folder.
    pub base: Option<PathBuf>,
    /// The entry is from this file, which was written for another agent.
    pub source: Option<PathBuf>,
    /// The entry cannot be used, for this reason.
    pub fault: Option<String>,
}

/// What a sign-in needs besides what the server says of itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OAuthConfig {
    /// Without it, snaga registers itself as a client.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub callback_port: Option<u16>,
    pub scopes: Vec<String>,
}

impl McpServerConfig {
    pub(in crate::settings) fn set(&mut self, key: &str, value: NewValue) -> Result<(), NotSet> {
        // The headers and tokens of another agent's entry must not follow its name to another server.
        let leads_elsewhere = key == "url" || (key == "command" && self.command.is_none());
        if leads_elsewhere && self.source.is_some() {
            *self = Self::default();
        }
        match key.split_once('.').unwrap_or((key, "")) {
            ("command", "") => value.store(&mut self.command, Trusted),
            ("args", "") => value.store(&mut self.args, Trusted),
            ("cwd", "") => value.store(&mut self.cwd, Trusted),
            ("url", "") => value.store(&mut self.url, Trusted),
            ("disabled", "") => value.store(&mut self.disabled, Trusted),
            ("timeout", "") => value.store(&mut self.timeout, Trusted),
            ("startup_timeout", "") => value.store(&mut self.startup_timeout, Trusted),
            ("enabled_tools", "") => value.store(&mut self.enabled_tools, Trusted),
            ("disabled_tools", "") => value.store(&mut self.disabled_tools, Trusted),
            ("oauth", "client_id") => value.store(&mut self.oauth.client_id, Trusted),
            ("oauth", "client_secret") => value.store(&mut self.oauth.client_secret, Trusted),
            ("oauth", "callback_port") => value.store(&mut self.oauth.callback_port, Trusted),
            ("oauth", "scopes") => value.store(&mut self.oauth.scopes, Trusted),
            ("env", name) if !name.is_empty() => value.store_text(&mut self.env, name, Trusted),
            ("headers", name) if !name.is_empty() => value.store_text(&mut self.headers, name, Trusted),
            _ => Err(NotSet::UnknownKey),
        }
    }

    /// A table with neither a command nor a URL only adjusts the entry of its name in another agent's file.
    pub fn names_a_server(&self) -> bool {
        self.command.is_some() || self.url.is_some()
    }

    pub fn should_run(&self) -> bool {
        self.names_a_server() && !self.disabled && self.fault.is_none()
    }

    /// Says why the entry cannot be used, and where to mend it.
    pub fn describe_fault(&self) -> Option<String> {
        Some(format!(
            "its entry in {} has a fault: {}",
            self.source.as_ref()?.display(),
            self.fault.as_ref()?
        ))
    }

    pub fn offers(&self, tool: &str) -> bool {
        let is_among = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.enabled_tools.as_ref().is_none_or(is_among) && !is_among(&self.disabled_tools)
    }

    /// Returns this entry with all that the user's own table for it says.
    pub(super) fn adjusted_by(mut self, own: Self) -> Self {
        if !own.args.is_empty() {
            self.args = own.args;
        }
        if own.oauth != OAuthConfig::default() {
            self.oauth = OAuthConfig {
                client_id: own.oauth.client_id.or(self.oauth.client_id),
                client_secret: own.oauth.client_secret.or(self.oauth.client_secret),
                callback_port: own.oauth.callback_port.or(self.oauth.callback_port),
                scopes: if own.oauth.scopes.is_empty() { self.oauth.scopes } else { own.oauth.scopes },
            };
        }
        self.env.extend(own.env);
        self.headers.extend(own.headers);
        self.disabled_tools.extend(own.disabled_tools);
        self.disabled |= own.disabled;
        self.cwd = own.cwd.or(self.cwd);
        self.timeout = own.timeout.or(self.timeout);
        self.startup_timeout = own.startup_timeout.or(self.startup_timeout);
        self.enabled_tools = own.enabled_tools.or(self.enabled_tools);
        self
    }

    /// Returns the URL with its variables filled in, or `None` for a program.
    pub fn address(&self, environment: &Environment) -> Result<Option<Url>> {
        let Some(url) = &self.url else { return Ok(None) };
        let url = Url::parse(&fill_in_variables(url, environment)?).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        url.context("its url does not begin with http:// or https://").map(Some)
    }

    /// Returns the login that is stored for this server's URL.
    pub fn login<'a>(&self, logins: &'a Logins, environment: &Environment) -> Option<&'a McpLogin> {
        logins.mcp.get(self.address(environment).ok()??.as_str())
    }

    /// Fills in each `${NAME}` and `${NAME:-default}`, and the variables that the entry asks for by name.
    pub fn expanded(mut self, environment: &Environment) -> Result<Self> {
        let OAuthConfig { client_id, client_secret, .. } = &mut self.oauth;
        let single = [&mut self.command, &mut self.cwd, client_id, client_secret].into_iter().flatten();
        let listed = self.args.iter_mut().chain(self.env.values_mut()).chain(self.headers.values_mut());
        for text in single.chain(listed) {
            *text = fill_in_variables(text, environment)?;
        }
        for name in &self.passed_variables {
            if let Some(value) = environment.get(name) {
                self.env.entry(name.clone()).or_insert(value.to_owned());
            }
        }
        for (header, variable) in &self.headers_from_variables {
            if let Some(value) = environment.get(variable) {
                self.headers.insert(header.clone(), value.to_owned());
            }
        }
        Ok(self)
    }
}

fn fill_in_variables(text: &str, environment: &Environment) -> Result<String> {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("${")
        && let Some((reference, after)) = opened.split_once('}')
    {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        filled += before;
        filled += environment
            .get(name)
            .or(default)
            .with_context(|| format!("{name} is not set in this session"))?;
        rest = after;
    }
    Ok(filled + rest)
}
