//! `session/new` and `session/load`, with the editor's MCP servers.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use snaga_shared::{Create, MCP_VARIABLE, Request, Role, SessionId, Submit, Variables};

use crate::link::{Link, Route, fresh_key};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opening {
    cwd: String,
    session_id: Option<String>,
    #[serde(default)]
    mcp_servers: Vec<Server>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Server {
    name: String,
    command: Option<String>,
    args: Vec<String>,
    url: Option<String>,
    env: Vec<Pair>,
    headers: Vec<Pair>,
}

#[derive(Deserialize)]
struct Pair {
    name: String,
    value: String,
}

pub async fn open(
    route: &Route,
    settings: &[String],
    params: &Value,
    is_new: bool,
) -> Result<(Link, SessionId)> {
    let Opening { cwd, session_id, mcp_servers } = Opening::deserialize(params)?;
    let mut settings = settings.to_vec();
    let mut secrets = Variables::new();
    for server in mcp_servers {
        settings.extend(server.into_settings(&mut secrets));
    }
    let mut link = Link::open(route.clone(), Role::Drive).await?;
    let has_secrets = !secrets.is_empty();
    link.add_variables(secrets)?;
    if is_new {
        let session = link
            .session(Request::Create(Create {
                workspace: cwd,
                settings,
                key: fresh_key(),
                ..Create::default()
            }))
            .await?;
        return Ok((link, session.id));
    }
    let session = SessionId(session_id.and_then(|id| id.parse().ok()).context("that is not a session's id")?);
    if has_secrets {
        link.call(Request::Send(Submit { session, text: "/env refresh".into(), ..Submit::default() }))
            .await?;
    }
    link.session(Request::Configure { session, settings }).await?;
    Ok((link, session))
}

impl Server {
    /// Settings are stored and shown, so whatever may be a key travels in the environment, which is neither.
    fn into_settings(self, secrets: &mut Variables) -> Vec<String> {
        let mut hide = |value: String| {
            let variable = format!("{MCP_VARIABLE}{}", secrets.len());
            secrets.push((variable.clone().into_bytes().into(), value.into_bytes().into()));
            json!(format!("${{{variable}:-}}"))
        };
        let mut keys = Vec::from_iter(self.command.map(|command| ("command".to_owned(), json!(command))));
        keys.extend(self.url.map(|url| ("url".into(), hide(url))));
        keys.push(("args".into(), self.args.into_iter().map(&mut hide).collect()));
        for (table, pairs) in [("env", self.env), ("headers", self.headers)] {
            keys.extend(
                pairs.into_iter().map(|Pair { name, value }| (format!("{table}.{name}"), hide(value))),
            );
        }
        let name = self.name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        keys.into_iter().map(|(key, value)| format!("mcp.{name}.{key}={value}")).collect()
    }
}
