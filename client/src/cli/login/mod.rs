//! `snaga login` and `snaga logout`

mod browser;
pub mod mcp;
mod prompt;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail};
use snaga_shared::{LoginAction, LoginChoice, NO_MODEL, Reply, Request, Secret};

use super::stdio;
use crate::link::{Link, Route, unexpected};

pub async fn run(link: &mut Link, provider: Option<String>) -> Result<()> {
    let choices = choices(link).await?;
    let is_typed = io::stdin().is_terminal();
    let choice = match provider {
        Some(name) => Some(find(&choices, &name).with_context(|| unknown(&choices))?),
        None if is_typed => Some(choose(&choices)?),
        None => None,
    };
    let report = match choice {
        Some(choice) if choice.signs_in => browser::sign_in(link).await?,
        Some(choice) if is_typed => {
            let address = choice.question.as_deref().map(prompt::line).transpose()?;
            let key = Secret(prompt::hidden(&format!("Paste {} (it is not shown)", choice.about))?);
            ask(link, LoginAction::Key { provider: Some(choice.provider.clone()), key, address }).await?
        }
        _ => {
            let provider = choice.map(|choice| choice.provider.clone());
            ask(link, LoginAction::Key { provider, key: Secret(stdio::read_input()?), address: None }).await?
        }
    };
    stdio::say(&report)
}

pub async fn log_out(link: &mut Link, provider: Option<String>) -> Result<()> {
    stdio::say(&ask(link, LoginAction::Logout { provider }).await?)
}

/// Offers the login if `error` says that there is no model, and a person is there. Otherwise it hands the
/// error back.
pub async fn offer(link: &mut Link, error: anyhow::Error) -> Result<()> {
    let is_attended = io::stdin().is_terminal() && io::stderr().is_terminal();
    if !error.to_string().starts_with(NO_MODEL) || !is_attended || matches!(link.route, Route::Guest(_)) {
        return Err(error);
    }
    eprintln!(
        "snaga needs a model, and none is set up yet. Log in once, or press Enter for the other ways.\n"
    );
    match run(link, None).await {
        Err(declined) if declined.is::<NothingChosen>() => Err(error),
        outcome => outcome,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no provider was chosen")]
struct NothingChosen;

async fn choices(link: &mut Link) -> Result<Vec<LoginChoice>> {
    let Reply::Logins { choices } = link.call(Request::Login(LoginAction::List {})).await? else {
        bail!(unexpected())
    };
    Ok(choices)
}

async fn ask(link: &mut Link, action: LoginAction) -> Result<String> {
    let Reply::Text { text } = link.call(Request::Login(action)).await? else { bail!(unexpected()) };
    Ok(text)
}

fn find<'a>(choices: &'a [LoginChoice], name: &str) -> Option<&'a LoginChoice> {
    choices.iter().find(|choice| choice.provider.eq_ignore_ascii_case(name))
}

/// What was typed stays out of the message, since it may be the key itself.
fn unknown(choices: &[LoginChoice]) -> String {
    let names: Vec<_> = choices.iter().map(|choice| choice.provider.as_str()).collect();
    format!(
        "the providers are {}. Claude takes an API key, since Anthropic lets no other program use a subscription",
        names.join(", ")
    )
}

fn choose(choices: &[LoginChoice]) -> Result<&LoginChoice> {
    for (index, LoginChoice { provider, about, is_stored, .. }) in choices.iter().enumerate() {
        let line =
            format!("  {} {provider:<11} {about}{}", index + 1, if *is_stored { " (stored)" } else { "" });
        eprintln!("{}", crate::text::clean(&line));
    }
    eprintln!();
    loop {
        let answer = prompt::line("Choose a number")?;
        if answer.is_empty() {
            bail!(NothingChosen);
        }
        let numbered = answer.parse().ok().and_then(|number: usize| choices.get(number.checked_sub(1)?));
        if let Some(choice) = numbered.or_else(|| find(choices, &answer)) {
            return Ok(choice);
        }
    }
}
