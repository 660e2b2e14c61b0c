//! Which model to call, where, and with which key.

use std::fmt;

use anyhow::{Context, Result, ensure};
use reqwest::Url;

use super::{Abilities, Api, BaseUrl, Dialect, Environment, Profile, Settings};

const GENERAL_KEY: &str = "SNAGA_API_KEY";
pub(super) const USUAL_WINDOW: u64 = 128_000;

/// Ollama sets memory aside for the whole window, so it is not asked for all that a model could do.
const OLLAMA_WINDOW: u64 = 32_768;

/// Anthropic's API demands a cap.
const ANTHROPIC_MAX_OUTPUT: u64 = 16_384;

/// For a known provider, its key is enough to start.
struct KnownProvider {
    dialect: Dialect,
    key_variable: &'static str,
    url: &'static str,
    api: Api,
    model: &'static str,
}

const KNOWN_PROVIDERS: [KnownProvider; 5] = [
    KnownProvider {
        dialect: Dialect::Anthropic,
        key_variable: "ANTHROPIC_API_KEY",
        url: "https://api.anthropic.com/v1",
        api: Api::Anthropic,
        model: "claude-sonnet-5-6",
    },
    // On Chat Completions, OpenAI's models refuse tools together with reasoning.
    KnownProvider {
        dialect: Dialect::OpenAi,
        key_variable: "OPENAI_API_KEY",
        url: "https://api.openai.com/v1",
        api: Api::Responses,
        model: "gpt-5.6-terra",
    },
    KnownProvider {
        dialect: Dialect::OpenRouter,
        key_variable: "OPENROUTER_API_KEY",
        url: "https://openrouter.ai/api/v1",
        api: Api::Chat,
        model: "openrouter/auto",
    },
    KnownProvider {
        dialect: Dialect::DeepSeek,
        key_variable: "DEEPSEEK_API_KEY",
        url: "https://api.deepseek.com/v1",
        api: Api::Chat,
        model: "deepseek-v4-flash",
    },
    KnownProvider {
        dialect: Dialect::Gemini,
        key_variable: "GEMINI_API_KEY",
        url: "https://generativelanguage.googleapis.com/v1beta/openai",
        api: Api::Chat,
        model: "gemini-3.8-flash",
    },
];

#[derive(Clone, PartialEq)]
pub struct Key(pub String);

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[the key]")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub api: Api,
    pub url: Url,
    pub model: String,
    pub key: Option<Key>,
    /// The key was looked for in this variable.
    pub key_variable: String,
    /// The user wrote this about the model.
    pub profile: Profile,
    /// The server says this about the model. It is empty until the server has been asked.
    pub found: Abilities,
}

impl Endpoint {
    /// `name` is a profile, `PROVIDER:MODEL`, or a model of the usual provider.
    pub(super) fn resolve(
        name: Option<&str>,
        settings: &Settings,
        environment: &Environment,
    ) -> Result<Self> {
        let mut profile = match name.and_then(|name| settings.profiles.get(name)) {
            Some(profile) => profile.clone(),
            None if name.and_then(split_provider).is_some() => Profile::default(),
            None => Profile { model: name.map(Into::into), ..settings.provider.clone() },
        };
        let model = profile.model.clone().or(name.map(Into::into));
        let mut model = model.as_deref();
        match model.and_then(split_provider) {
            _ if profile.url.is_some() => {}
            Some((known, own_name)) => {
                let has_key = environment.get(known.key_variable).is_some();
                let is_named = profile.key_env.is_some() || profile.key_command.is_some();
                ensure!(has_key || is_named, "{} is not set in this session", known.key_variable);
                profile.key_env.get_or_insert(known.key_variable.into());
                profile.url = Some(BaseUrl(known.url.parse()?));
                model = Some(own_name);
            }
            None => profile = profile.served_by(&settings.provider),
        }

        let Location { url, known } = locate(&profile, environment)?;
        // The general key is for the usual provider, and must not travel to a profile's own server.
        let is_usual = profile.url.is_some() && profile.url == settings.provider.url;
        let key_variable = match (&profile.key_env, known) {
            (Some(named), _) if profile.url.is_some() => named.as_str(),
            (_, Some(known)) if !is_usual || environment.get(GENERAL_KEY).is_none() => known.key_variable,
            _ if is_usual => GENERAL_KEY,
            _ => "the profile's key_env",
        };
        let model = model.or(known.map(|known| known.model));
        profile.dialect = profile.dialect.or(known.map(|known| known.dialect));
        Ok(Self {
            api: profile.api.or(known.map(|known| known.api)).unwrap_or(Api::Chat),
            url,
            model: model
                .context("a server is set but no model: export SNAGA_MODEL, or set `model`")?
                .to_owned(),
            key: environment.get(key_variable).map(|key| Key(key.to_owned())),
            key_variable: key_variable.to_owned(),
            profile,
            found: Abilities::default(),
        })
    }

    /// Returns the scheme, host and port, without any credentials that the URL holds.
    pub fn host(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn dialect(&self) -> Option<Dialect> {
        self.profile.dialect.or(self.found.dialect)
    }

    /// `general` is `context.window`. No setting can go past what the server serves.
    pub fn window(&self, general: Option<u64>) -> u64 {
        let usual = (self.api == Api::Ollama).then_some(OLLAMA_WINDOW);
        let wanted = self.profile.window.map(|window| window.0).or(general).or(usual);
        wanted.into_iter().chain(self.found.window).min().unwrap_or(USUAL_WINDOW)
    }

    pub fn output_cap(&self) -> Option<u64> {
        let demanded = (self.api == Api::Anthropic).then_some(ANTHROPIC_MAX_OUTPUT);
        let cap = self.profile.max_output.map(|cap| cap.0).or(demanded)?;
        Some(cap.min(self.found.max_output.unwrap_or(cap)))
    }

    pub fn takes_images(&self) -> bool {
        let is_usual_there =
            matches!(self.dialect(), Some(Dialect::Anthropic | Dialect::OpenAi | Dialect::Gemini));
        self.profile.images.or(self.found.images).unwrap_or(is_usual_there)
    }

    /// Tells whether the model takes a video whole, and not only as frames.
    pub fn takes_video(&self) -> bool {
        self.api == Api::Chat && self.profile.video.or(self.found.video).unwrap_or(false)
    }

    /// Describes the model in a clause, for people.
    pub fn describe(&self, window: u64) -> String {
        let abilities = [
            (self.found.tools == Some(false), "; it cannot call tools"),
            (self.takes_images(), "; it takes images"),
            (self.takes_video(), "; it takes video"),
            (self.found.thinks == Some(true), "; it can think"),
        ];
        let abilities: String =
            abilities.iter().filter(|(holds, _)| *holds).map(|(_, words)| *words).collect();
        let Self { model, api, .. } = self;
        let window = crate::text::grouped(window);
        format!(
            "`{model}` at {}, through the {api} API, with a window of {window} tokens{abilities}",
            self.host()
        )
    }

    /// Returns what goes before the name of another model of this server, if one can be named without a profile.
    pub fn prefix_for_others(&self, settings: &Settings) -> Option<String> {
        if settings.provider.url.as_ref().is_some_and(|usual| usual.0 == self.url) {
            return Some(String::new());
        }
        KNOWN_PROVIDERS
            .iter()
            .find(|known| known.url == self.url.as_str())
            .map(|known| format!("{}:", known.dialect))
    }

    /// Fails with a reason for the user unless the model takes images.
    pub fn check_sight(&self) -> Result<()> {
        let model = &self.model;
        let is_known = self.profile.images.or(self.found.images).is_some();
        ensure!(self.takes_images() || !is_known, "{model} takes no images; /model switches to another");
        ensure!(
            self.takes_images(),
            "the server does not say that {model} takes images; if it does, set `images = true` in its profile"
        );
        Ok(())
    }
}

/// Splits `PROVIDER:MODEL`.
fn split_provider(name: &str) -> Option<(&'static KnownProvider, &str)> {
    let (provider, model) = name.split_once(':')?;
    Some((KNOWN_PROVIDERS.iter().find(|known| known.dialect.to_string() == provider)?, model))
}

struct Location {
    url: Url,
    known: Option<&'static KnownProvider>,
}

/// Finds the server: the profile's own, or else that of the first provider whose key is set.
fn locate(profile: &Profile, environment: &Environment) -> Result<Location> {
    if let Some(BaseUrl(url)) = &profile.url {
        let same_origin =
            |known: &&KnownProvider| Url::parse(known.url).is_ok_and(|own| own.origin() == url.origin());
        return Ok(Location { url: url.clone(), known: KNOWN_PROVIDERS.iter().find(same_origin) });
    }
    let speaks = |known: &KnownProvider| {
        profile.api.is_none_or(|api| api == known.api || (api, known.dialect) == (Api::Chat, Dialect::OpenAi))
    };
    let known =
        KNOWN_PROVIDERS.iter().find(|known| environment.get(known.key_variable).is_some() && speaks(known));
    let known = known.context(include_str!("no_model.txt").trim_end())?;
    Ok(Location { url: known.url.parse()?, known: Some(known) })
}

/// Yields the usual model of each provider whose key is set, as `model` takes it.
pub fn models_at_hand(environment: &Environment) -> impl Iterator<Item = String> {
    let has_key = |known: &&KnownProvider| environment.get(known.key_variable).is_some();
    KNOWN_PROVIDERS.iter().filter(has_key).map(|known| format!("{}:{}", known.dialect, known.model))
}

/// Yields the variables that may hold a model's key, which the agent's commands must not get.
pub(super) fn key_variables(settings: &Settings) -> impl Iterator<Item = &str> {
    let profiles = settings.profiles.values().chain([&settings.provider]);
    let named = profiles.filter_map(|profile| profile.key_env.as_deref());
    KNOWN_PROVIDERS.iter().map(|known| known.key_variable).chain([GENERAL_KEY]).chain(named)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve_named(name: &str, url: Option<&str>, variables: &[(&str, &str)]) -> (String, Option<String>) {
        let at = |url: Option<&str>| Profile {
            url: url.map(|url| BaseUrl(url.parse().unwrap())),
            ..Profile::default()
        };
        let profiles = [("own".into(), at(Some("http://own.example"))), ("cheap".into(), at(None))].into();
        let settings = Settings { provider: at(url), profiles, ..Settings::default() };
        let bytes = |text: &str| snaga_shared::ByteBuf::from(text.as_bytes());
        let variables: Vec<_> = variables.iter().map(|(name, value)| (bytes(name), bytes(value))).collect();
        let endpoint = Endpoint::resolve(Some(name), &settings, &variables.into()).unwrap();
        (endpoint.host(), endpoint.key.map(|key| key.0))
    }

    fn resolve(url: Option<&str>, variables: &[(&str, &str)]) -> (String, Option<String>) {
        resolve_named("m", url, variables)
    }

    #[test]
    fn another_model_gets_only_the_key_of_its_own_server() {
        let named = |name| {
            resolve_named(
                name,
                Some("http://usual.example"),
                &[(GENERAL_KEY, "usual"), ("OPENAI_API_KEY", "openai")],
            )
        };
        assert_eq!(named("own"), ("http://own.example".into(), None));
        assert_eq!(named("cheap"), ("http://usual.example".into(), Some("usual".into())));
        assert_eq!(named("qwen3:8b"), named("cheap"));
        assert_eq!(named("openai:m"), ("https://api.openai.com".into(), Some("openai".into())));
    }

    #[test]
    fn a_key_goes_only_to_its_own_provider() {
        let keys = [("OPENAI_API_KEY", "openai"), ("OPENROUTER_API_KEY", "router")];
        assert_eq!(resolve(None, &keys), ("https://api.openai.com".into(), Some("openai".into())));
        assert_eq!(resolve(Some("https://openrouter.ai/api/v1"), &keys).1.as_deref(), Some("router"));
        assert_eq!(resolve(Some("https://api.openai.com.example/v1"), &keys).1, None);
        assert_eq!(resolve(Some("http://api.openai.com/v1"), &keys).1, None);
        assert_eq!(resolve(None, &[(GENERAL_KEY, "own"), keys[0]]).1.as_deref(), Some("openai"));
    }
}
