//! Which model to call, where, and with which key.

use anyhow::{Context, Result};
use reqwest::Url;

use super::{Api, Environment, Settings};

const OWN_KEY: &str = "SNAGA_API_KEY";

/// A provider whose key is enough to start.
struct Known {
    key_variable: &'static str,
    url: &'static str,
    api: Api,
    model: &'static str,
}

const KNOWN: [Known; 4] = [
    Known {
        key_variable: "ANTHROPIC_API_KEY",
        url: "https://api.anthropic.com/v1",
        api: Api::Anthropic,
        model: "claude-sonnet-5-6",
    },
    // Later OpenAI models refuse tools with reasoning on Chat Completions.
    Known {
        key_variable: "OPENAI_API_KEY",
        url: "https://api.openai.com/v1",
        api: Api::Chat,
        model: "gpt-5.2",
    },
    Known {
        key_variable: "OPENROUTER_API_KEY",
        url: "https://openrouter.ai/api/v1",
        api: Api::Chat,
        model: "openrouter/auto",
    },
    Known {
        key_variable: "DEEPSEEK_API_KEY",
        url: "https://api.deepseek.com/v1",
        api: Api::Chat,
        model: "deepseek-chat",
    },
];

/// Not `Debug`, so that the key cannot slip into a log.
#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub api: Api,
    pub url: Url,
    pub model: String,
    pub key: Option<String>,
    /// Where the key was looked for.
    pub key_variable: String,
}

impl Endpoint {
    pub fn resolve(settings: &Settings, environment: &Environment) -> Result<Self> {
        let (url, known) = match &settings.url {
            Some(url) => {
                let same_origin =
                    |known: &&Known| Url::parse(known.url).is_ok_and(|own| own.origin() == url.0.origin());
                (url.0.clone(), KNOWN.iter().find(same_origin))
            }
            None => {
                let usable = |known: &&Known| {
                    environment.get(known.key_variable).is_some()
                        && settings.api.is_none_or(|api| api == known.api)
                };
                let known = KNOWN.iter().find(usable).context(include_str!("no_model.txt").trim_end())?;
                (Url::parse(known.url)?, Some(known))
            }
        };
        let own_key_applies = settings.url.is_some() && environment.get(OWN_KEY).is_some();
        let key_variable = match (&settings.key_env, known) {
            (Some(named), _) if settings.url.is_some() => named.as_str(),
            (_, Some(known)) if !own_key_applies => known.key_variable,
            _ => OWN_KEY,
        };
        let model = settings.model.as_deref().or(known.map(|known| known.model));
        Ok(Self {
            api: settings.api.or(known.map(|known| known.api)).unwrap_or(Api::Chat),
            url,
            model: model
                .context("a server is set but no model: export SNAGA_MODEL, or set `model`")?
                .to_owned(),
            key: environment.get(key_variable).map(str::to_owned),
            key_variable: key_variable.to_owned(),
        })
    }

    /// Scheme, host and port, without any credentials that the URL holds.
    pub fn host(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

/// Variables that may hold a model's key, which the agent's commands must not get.
pub(super) fn secret_variables(settings: &Settings) -> impl Iterator<Item = &str> {
    KNOWN.iter().map(|known| known.key_variable).chain([OWN_KEY]).chain(settings.key_env.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::BaseUrl;

    fn resolve(url: Option<&str>, variables: &[(&str, &str)]) -> (String, Option<String>) {
        let url = url.map(|url| BaseUrl(url.parse().unwrap()));
        let settings = Settings { url, model: Some("m".into()), ..Settings::default() };
        let bytes = |text: &str| snaga_shared::ByteBuf::from(text.as_bytes());
        let variables: Vec<_> = variables.iter().map(|(name, value)| (bytes(name), bytes(value))).collect();
        let endpoint = Endpoint::resolve(&settings, &variables.into()).unwrap();
        (endpoint.host(), endpoint.key)
    }

    #[test]
    fn a_key_goes_only_to_its_own_provider() {
        let keys = [("OPENAI_API_KEY", "openai"), ("OPENROUTER_API_KEY", "router")];
        assert_eq!(resolve(None, &keys), ("https://api.openai.com".into(), Some("openai".into())));
        assert_eq!(resolve(Some("https://openrouter.ai/api/v1"), &keys).1.as_deref(), Some("router"));
        assert_eq!(resolve(Some("https://api.openai.com.example/v1"), &keys).1, None);
        assert_eq!(resolve(Some("http://api.openai.com/v1"), &keys).1, None);
        assert_eq!(resolve(None, &[(OWN_KEY, "own"), keys[0]]).1.as_deref(), Some("openai"));
    }
}
