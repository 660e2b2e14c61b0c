//! Reads one server's entry as Claude Code or Codex has it. Their field names do not clash, so one reader
//! serves both.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use super::config::McpServerConfig;
use crate::settings::TimeSpan;
use crate::text;

const UNKNOWN: &str = "snaga has no such field";

/// A `timeout` is in milliseconds. Nobody means less than a second, and some agents count it in seconds.
const LEAST_MILLISECONDS: f64 = 1000.0;

#[derive(Default)]
pub struct Entry {
    pub config: McpServerConfig,
    pub ignored: Vec<IgnoredField>,
}

pub struct IgnoredField {
    pub name: String,
    pub why: &'static str,
}

impl Entry {
    /// An entry with a wrong value comes back with its `fault`. No value goes into that, since it may be a key.
    pub fn read(written: &Value) -> Self {
        let mut entry = Self::default();
        let outcome = entry.read_fields("", written).and_then(|()| entry.check());
        entry.config.fault = outcome.err().map(|cause| text::preview(&format!("{cause:#}"), 300));
        entry
    }

    fn check(&self) -> Result<()> {
        ensure!(self.config.names_a_server(), "it has neither a `command` nor a `url`");
        ensure!(
            self.config.command.is_none() || self.config.url.is_none(),
            "it has both a `command` and a `url`"
        );
        Ok(())
    }

    fn read_fields(&mut self, prefix: &str, written: &Value) -> Result<()> {
        for (name, value) in written.as_object().context("it is not an object")? {
            let name = format!("{prefix}{name}");
            if !value.is_null() {
                self.read_field(&name, value).with_context(|| format!("`{name}`"))?;
            }
        }
        Ok(())
    }

    fn read_field(&mut self, name: &str, value: &Value) -> Result<()> {
        let config = &mut self.config;
        match name {
            "type" | "transport" => self.read_transport(name, &word(value)?)?,
            "command" => config.command = Some(word(value)?),
            "args" => config.args = words(value)?,
            "env" => config.env = table(value)?,
            "env_vars" => config.passed_variables = words(value)?,
            "cwd" => config.cwd = Some(word(value)?),
            "url" => config.url = Some(word(value)?),
            "headers" | "http_headers" => config.headers.extend(table(value)?),
            "env_http_headers" => config.headers_from_variables = table(value)?,
            "bearer_token_env_var" => {
                config.headers.insert("Authorization".into(), format!("Bearer ${{{}}}", word(value)?));
            }
            "disabled" => config.disabled |= switch(value)?,
            "enabled" => config.disabled |= !switch(value)?,
            "timeout" if number(value)? >= LEAST_MILLISECONDS => {
                config.timeout = span(number(value)? / 1000.0)?
            }
            "timeout" | "tool_timeout_sec" => config.timeout = span(number(value)?)?,
            "startup_timeout_sec" => config.startup_timeout = span(number(value)?)?,
            "startup_timeout_ms" => config.startup_timeout = span(number(value)? / 1000.0)?,
            "enabled_tools" => config.enabled_tools = Some(words(value)?),
            "disabled_tools" | "disabledTools" => config.disabled_tools.extend(words(value)?),
            "oauth" if value.is_object() => self.read_fields("oauth.", value)?,
            "oauth.clientId" | "oauth.client_id" => config.oauth.client_id = Some(word(value)?),
            "oauth.clientSecret" | "oauth.client_secret" => config.oauth.client_secret = Some(word(value)?),
            "oauth.callbackPort" | "oauth.callback_port" => {
                config.oauth.callback_port = Some(word(value)?.parse().ok().context("it is not a port")?);
            }
            "oauth.scopes" | "scopes" => {
                config.oauth.scopes = match value.as_str() {
                    Some(scopes) => scopes.split_whitespace().map(str::to_owned).collect(),
                    None => words(value)?,
                }
            }
            "autoApprove" | "alwaysAllow" | "tools" | "default_tools_approval_mode" => {
                self.ignore(name, "snaga's rules say which tools run unasked, as in `mcp(SERVER.TOOL)`");
            }
            "headersHelper" => {
                self.ignore(name, "snaga runs no program for headers; use `${VARIABLE}` in `headers`")
            }
            "required" => self.ignore(name, "a session goes on without a server that fails, and says so"),
            _ => self.ignore(name, UNKNOWN),
        }
        Ok(())
    }

    fn read_transport(&mut self, field: &str, kind: &str) -> Result<()> {
        match &*kind.trim().to_lowercase().replace(['-', '_'], "") {
            "stdio" | "http" | "streamablehttp" => {}
            "sse" => {
                self.ignore(field, "snaga lacks the older HTTP+SSE transport, and tries streamable HTTP")
            }
            _ => bail!("snaga speaks to servers only by `stdio` and `http`"),
        }
        Ok(())
    }

    fn ignore(&mut self, name: &str, why: &'static str) {
        self.ignored.push(IgnoredField { name: text::preview(name, 60), why });
    }
}

/// People leave the quotes off a port or a switch, where a program takes text all the same.
fn word(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => bail!("it is not text"),
    }
}

fn words(value: &Value) -> Result<Vec<String>> {
    let words = value.as_array().and_then(|list| list.iter().map(|item| word(item).ok()).collect());
    words.context("it is not a list of texts")
}

fn table(value: &Value) -> Result<BTreeMap<String, String>> {
    let given =
        value.as_object().context("it is not an object")?.iter().filter(|(_, value)| !value.is_null());
    given.map(|(name, value)| Ok((name.clone(), word(value).with_context(|| format!("`{name}`"))?))).collect()
}

fn switch(value: &Value) -> Result<bool> {
    value.as_bool().context("it is neither true nor false")
}

fn number(value: &Value) -> Result<f64> {
    word(value).ok().and_then(|text| text.parse().ok()).context("it is not a number")
}

/// Zero leaves the time to `mcp.timeout`.
fn span(seconds: f64) -> Result<Option<TimeSpan>> {
    let span = Duration::try_from_secs_f64(seconds).map_err(|_| anyhow!("it is not a length of time"))?;
    Ok((!span.is_zero()).then(|| TimeSpan(span.min(TimeSpan::LONGEST))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::junk;

    #[test]
    fn a_fault_names_its_field_and_quotes_no_value() {
        let cases = [
            (json!("hunter2"), "it is not an object"),
            (json!({}), "it has neither a `command` nor a `url`"),
            (json!({"command": "a", "url": "b"}), "it has both a `command` and a `url`"),
            (json!({"command": ["hunter2"]}), "`command`: it is not text"),
            (json!({"command": "a", "args": "hunter2"}), "`args`: it is not a list of texts"),
            (json!({"command": "a", "env": {"KEY": ["hunter2"]}}), "`env`: `KEY`: it is not text"),
            (json!({"command": "a", "disabled": "no"}), "`disabled`: it is neither true nor false"),
            (json!({"command": "a", "timeout": -1}), "`timeout`: it is not a length of time"),
            (json!({"command": "a", "timeout": "NaN"}), "`timeout`: it is not a length of time"),
            (json!({"url": "a", "type": "ws"}), "`type`: snaga speaks to servers only by `stdio` and `http`"),
            (
                json!({"url": "a", "oauth": {"callbackPort": 70000}}),
                "`oauth`: `oauth.callbackPort`: it is not a port",
            ),
        ];
        for (written, fault) in cases {
            assert_eq!(Entry::read(&written).config.fault.as_deref(), Some(fault), "{written}");
        }
    }

    #[test]
    fn a_timeout_is_in_milliseconds_unless_that_would_be_under_a_second() {
        let cases = [
            ("timeout", json!(600_000), Some(600)),
            ("timeout", json!("1000"), Some(1)),
            ("timeout", json!(60), Some(60)),
            ("timeout", json!(0), None),
            ("tool_timeout_sec", json!(3600.0), Some(3600)),
        ];
        for (field, value, seconds) in cases {
            let config = Entry::read(&json!({"command": "a", field: value})).config;
            assert_eq!(config.timeout, seconds.map(TimeSpan::seconds), "{field} = {value}");
        }
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn any_entry_names_a_server_or_has_a_fault_without_its_values(
            written in junk::object(
                "type¦command¦args¦env¦url¦headers¦enabled¦timeout¦startup_timeout_ms¦oauth¦callbackPort¦scopes¦other",
                "hunter2¦stdio¦sse¦1e400¦NaN¦-0¦70000",
            ),
        ) {
            let config = Entry::read(&written).config;
            match &config.fault {
                Some(fault) => prop_assert!(!fault.contains("hunter2")),
                None => prop_assert!(config.command.is_some() != config.url.is_some()),
            }
        }
    }
}
