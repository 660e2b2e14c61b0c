//! `snaga login` and `snaga logout`. Only the broker writes the file, so no two processes race for a token.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use snaga_shared::FailureCode::{Conflict, Invalid};
use snaga_shared::paths::Paths;
use snaga_shared::{LoginAction, LoginChoice, Reply, Secret};
use strum::VariantArray;

use super::mcp_login::McpLoginHandler;
use crate::model::{LoginsLock, SignInAttempt, revoke};
use crate::panics;
use crate::services::Services;
use crate::session::Caller;
use crate::settings::{Environment, Login, Logins, Provider};
use crate::text;

const LONGEST_KEY: usize = 16 << 10;

/// A key with one of these beginnings says whose it is. A guess from less could send it to a stranger.
const KEY_PREFIXES: [(&str, Provider); 6] = [
    ("sk-ant-api", Provider::Anthropic),
    ("sk-proj-", Provider::OpenAi),
    ("sk-svcacct-", Provider::OpenAi),
    ("sk-or-", Provider::OpenRouter),
    ("AIza", Provider::Gemini),
    ("ABSK", Provider::Bedrock),
];

const SUBSCRIPTION_PREFIX: &str = "sk-ant-oat";

pub struct LoginHandler {
    file: PathBuf,
    /// A later sign-in takes the place of one that was never finished.
    attempt: Mutex<Option<SignInAttempt>>,
    mcp: McpLoginHandler,
}

impl LoginHandler {
    pub fn new(paths: &Paths) -> Self {
        Self {
            file: Logins::file_in(&paths.data),
            attempt: Mutex::default(),
            mcp: McpLoginHandler::default(),
        }
    }

    pub async fn handle(
        &self,
        action: LoginAction,
        services: &Arc<Services>,
        caller: &Caller,
    ) -> Result<Reply> {
        let environment = &*caller.environment();
        let attempt = || panics::lock(&self.attempt);
        let text = match action {
            LoginAction::List {} => return Ok(Reply::Logins { choices: self.choices(environment).await? }),
            LoginAction::Key { provider, key: Secret(key), address } => {
                self.store_key(provider, key.trim(), address, environment).await?
            }
            LoginAction::Begin { port } => {
                let (begun, address) = SignInAttempt::begin(&self.file, port, environment).await?;
                *attempt() = Some(begun);
                address.into()
            }
            LoginAction::Finish { query: Secret(query) } => {
                let begun = attempt().take();
                let begun =
                    begun.ok_or_else(|| Conflict.because("no sign-in is under way; start it again"))?;
                let email = begun.finish(&query, environment).await?;
                format!(
                    "Signed in{}. Requests use your ChatGPT plan, which you manage at https://chatgpt.com/settings/usage.{}",
                    email.map(|email| format!(" as {}", text::preview(&email, 100))).unwrap_or_default(),
                    precedence(Provider::ChatGpt, environment)
                )
            }
            LoginAction::Mcp(action) => self.mcp.handle(action, services, caller).await?,
            LoginAction::Logout { provider } => self.log_out(provider, environment).await?,
        };
        Ok(Reply::Text { text })
    }

    async fn choices(&self, environment: &Environment) -> Result<Vec<LoginChoice>> {
        let lock = LoginsLock::take(&self.file).await?;
        let lookup = &|name: &str| environment.get(name).map(str::to_owned);
        let choice = |&provider: &Provider| {
            let lacks_address = provider.account(provider.preset().model, lookup).is_err();
            LoginChoice {
                provider: provider.to_string(),
                about: about(provider).into(),
                signs_in: provider == Provider::ChatGpt,
                is_stored: lock.logins.of(provider).is_some(),
                question: address_question(provider).filter(|_| lacks_address).map(|(_, words)| words.into()),
            }
        };
        Ok(Provider::VARIANTS.iter().map(choice).collect())
    }

    /// The key is stored with the gateway that the environment names, and only ever goes there.
    async fn store_key(
        &self,
        provider: Option<String>,
        key: &str,
        address: Option<String>,
        environment: &Environment,
    ) -> Result<String> {
        check_key(key)?;
        let by_prefix =
            KEY_PREFIXES.iter().find(|(prefix, _)| key.starts_with(prefix)).map(|(_, owner)| *owner);
        let provider = provider.as_deref().map(named).transpose()?.or(by_prefix);
        let provider =
            provider.ok_or_else(|| Invalid.because(format!("say whose key it is: {}", names())))?;
        let preset = provider.preset();
        let is_for_gateway = provider.is_redirected(&|name| environment.get(name).map(str::to_owned));
        if let Some(owner) = by_prefix.filter(|owner| *owner != provider && !is_for_gateway) {
            bail!(Invalid.because(format!("that is a key of {owner}, and would be sent to {provider}")));
        }
        // A gateway for Claude takes its key as a bearer token, which is the last of the variables.
        let is_token = is_for_gateway && provider == Provider::Anthropic;
        let key_variable = if is_token { preset.key_variables.last() } else { preset.key_variables.first() };
        let key_variable = key_variable.ok_or_else(|| Invalid.because(format!("{provider} takes no key")))?;

        let exported = provider.address_variables().filter_map(|name| Some((name, environment.get(name)?)));
        let answered =
            address_question(provider).map(|(name, _)| name).zip(address.as_deref().map(str::trim));
        let variables = exported.chain(answered).chain([(*key_variable, key)]);
        let variables: BTreeMap<_, _> = variables.map(|(name, value)| (name.into(), value.into())).collect();
        let login = Login { provider, variables, sign_in: None };
        let account = login.account(preset.model).map_err(|error| Invalid.because(format!("{error:#}")))?;

        let mut lock = LoginsLock::take(&self.file).await?;
        lock.logins.put_first(login);
        lock.save().await?;
        let server = account.url.origin().ascii_serialization();
        Ok(format!(
            "Stored the key for {provider}. It is sent only to {server}.{}",
            precedence(provider, environment)
        ))
    }

    async fn log_out(&self, provider: Option<String>, environment: &Environment) -> Result<String> {
        let mut lock = LoginsLock::take(&self.file).await?;
        let stored: Vec<_> = lock.logins.stored.iter().map(|login| login.provider.to_string()).collect();
        let provider = match (provider, stored.as_slice()) {
            (Some(name), _) => named(&name)?,
            (None, []) => return Ok("No login is stored.".into()),
            (None, [only]) => named(only)?,
            (None, _) => bail!(Invalid.because(format!("say which login to remove: {}", stored.join(", ")))),
        };
        let Some(login) = lock.logins.remove(provider) else {
            return Ok(format!("No login is stored for {provider}."));
        };
        lock.save().await?;
        drop(lock);

        let mut report = format!("Removed the login for {provider}.");
        if let Some(sign_in) = &login.sign_in
            && let Err(error) = revoke(sign_in, environment).await
        {
            report += &format!(
                " OpenAI has not confirmed it ({error:#}), so disconnect snaga in ChatGPT's settings."
            );
        }
        if let Some(variable) = exported_key(provider, environment) {
            report += &format!(" {variable} is still set in this shell.");
        }
        Ok(report)
    }
}

/// No part of the key goes into an error.
fn check_key(key: &str) -> Result<()> {
    ensure!(!key.is_empty(), Invalid.because("no key was given"));
    let is_one_word = key.len() <= LONGEST_KEY && key.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(is_one_word, Invalid.because("a key is one word of ASCII, of at most 16 KiB, and that is not"));
    ensure!(
        !key.starts_with(SUBSCRIPTION_PREFIX),
        Invalid.because("that is the token of a Claude subscription, which Anthropic lets no other program use; give an API key")
    );
    Ok(())
}

fn named(name: &str) -> Result<Provider> {
    // What was typed stays out of the message, since it may be the key itself.
    name.to_lowercase().parse().ok().context(Invalid.because(format!("the providers are {}", names())))
}

fn names() -> String {
    Provider::VARIANTS.iter().map(Provider::to_string).collect::<Vec<_>>().join(", ")
}

fn about(provider: Provider) -> &'static str {
    match provider {
        Provider::Anthropic => "an API key from platform.claude.com",
        Provider::OpenAi => "an API key from platform.openai.com",
        Provider::OpenRouter => "an API key from openrouter.ai",
        Provider::DeepSeek => "an API key from platform.deepseek.com",
        Provider::Gemini => "an API key from aistudio.google.com",
        Provider::Bedrock => "an API key of Amazon Bedrock",
        Provider::Azure => "the key of an Azure OpenAI resource",
        Provider::ChatGpt => "Continue with ChatGPT, on your Plus or Pro plan",
    }
}

/// Returns the variable that a provider without a public server needs, and how to ask for it.
fn address_question(provider: Provider) -> Option<(&'static str, &'static str)> {
    match provider {
        Provider::Bedrock => Some(("AWS_REGION", "The region, such as us-east-1")),
        Provider::Azure => {
            Some(("AZURE_OPENAI_ENDPOINT", "The endpoint, such as https://NAME.openai.azure.com"))
        }
        _ => None,
    }
}

fn exported_key(provider: Provider, environment: &Environment) -> Option<&'static str> {
    provider.key_in(&|name| environment.get(name).map(str::to_owned)).map(|(variable, _)| variable)
}

/// Warns of a variable that would be used in place of the login that has just been stored.
fn precedence(provider: Provider, environment: &Environment) -> String {
    let first = environment.get("SNAGA_BASE_URL").map(|_| "SNAGA_BASE_URL");
    let first =
        first.or_else(|| Provider::VARIANTS.iter().find_map(|other| exported_key(*other, environment)));
    match (exported_key(provider, environment), first) {
        (Some(own), _) => format!("\n{own} is set in this shell, and comes first."),
        (None, Some(other)) => {
            let model = provider.preset().model;
            format!(
                "\n{other} is set in this shell, and comes first; `--model {provider}:{model}` uses the login."
            )
        }
        (None, None) => String::new(),
    }
}
