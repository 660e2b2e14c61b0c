//! Which model answers, and how hard it thinks.

use anyhow::{Result, ensure};

use super::{Choice, CommandContext, CommandEffect, MenuEntry, SlashCommand, Values, invalid};
use crate::agent::inspect;
use crate::session::{Caller, Session};
use crate::settings::{Effort, Reasoning, models_at_hand};
use crate::text::grouped;

const MODELS_LISTED: usize = 40;

pub const MODEL: SlashCommand = SlashCommand {
    name: "model",
    argument: "[NAME]",
    help: "List the models, or switch to one",
    values: Values::Found(models),
    entry: MenuEntry::showing(15, "Model", present_model).typed(),
    probes: true,
    run: |name, context| {
        Ok(if name.is_empty() {
            CommandEffect::Say(list(context)?)
        } else {
            CommandEffect::SwitchModel(name.into())
        })
    },
    ..SlashCommand::PLAIN
};

pub const THINKING: SlashCommand = SlashCommand {
    name: "thinking",
    argument: "[auto|fast|thinking|EFFORT]",
    help: "Have the model answer at once, or think first, with an effort level",
    values: Values::Found(ways_to_think),
    entry: MenuEntry::showing(16, "Thinking", present_way).typed(),
    probes: true,
    run: |way, context| match way {
        "" => Ok(CommandEffect::Say(format!("Thinking is `{}`.", present_way(context)?))),
        "auto" => Ok(CommandEffect::configure(vec!["thinking=auto".into(), "effort=auto".into()])),
        "fast" => Ok(CommandEffect::set("thinking", way)),
        _ => {
            let ways: Vec<_> = ways_to_think(context)?.into_iter().map(|choice| choice.0).collect();
            ensure!(
                ways.iter().any(|known| known == way),
                invalid(format!("choose from {}", ways.join(", ")))
            );
            let effort = (way != "thinking").then(|| format!("effort={way}"));
            Ok(CommandEffect::configure(["thinking=thinking".to_owned()].into_iter().chain(effort).collect()))
        }
    },
    ..SlashCommand::PLAIN
};

/// Returns what the user should know of the model that they have just switched to.
pub async fn describe_switch(session: &Session, caller: &Caller) -> Result<String> {
    let report = inspect::measure_context(session, caller).await?;
    let settings = session.settings().await?;
    let endpoint = settings.endpoint()?;
    let model = endpoint.describe(report.window);
    let mut text = format!("The model is now {model}. The context has {} tokens", grouped(report.gauge.used));
    text += if report.gauge.will_compact { ", so it will compact before the next request." } else { "." };
    let listed = &endpoint.found.models;
    let is_same =
        |name: &String| name.trim_end_matches(":latest") == endpoint.model.trim_end_matches(":latest");
    if !listed.is_empty() && !listed.iter().any(is_same) {
        text += " The server does not list that name.";
    }
    Ok(text)
}

fn present_model(context: &CommandContext) -> Result<String> {
    Ok(context.settings()?.model.clone().unwrap_or(context.endpoint()?.model.clone()))
}

/// Returns the profiles, then the providers whose keys are set, then what the present server offers.
fn models(context: &CommandContext) -> Result<Vec<Choice>> {
    let settings = context.settings()?;
    let endpoint = context.endpoint()?;
    let profiles = settings.profiles.iter().map(|(name, profile)| {
        Choice(name.clone(), format!("a profile for {}", profile.model.as_ref().unwrap_or(name)))
    });
    let environment = context.session.environment();
    let providers = models_at_hand(settings, &environment)
        .into_iter()
        .map(|name| Choice(name, "it has a key or a login".into()));
    let prefix = endpoint.prefix_for_others(settings);
    let served = prefix.iter().flat_map(|prefix| {
        endpoint
            .found
            .models
            .iter()
            .map(move |model| Choice(format!("{prefix}{model}"), format!("at {}", endpoint.host())))
    });
    Ok(profiles.chain(providers).chain(served).collect())
}

fn list(context: &CommandContext) -> Result<String> {
    let endpoint = context.endpoint()?;
    let models = models(context)?;
    let mut lines = vec![format!(
        "The model is {}.\n",
        endpoint.describe(context.state.budget(context.settings()?).window)
    )];
    lines.extend(models.iter().take(MODELS_LISTED).map(|Choice(name, about)| format!("- `{name}`: {about}")));
    if models.len() > MODELS_LISTED {
        lines.push(format!("- and {} more", models.len() - MODELS_LISTED));
    }
    lines.push("\n`/model NAME` switches, also to a model that is not listed.".to_owned());
    Ok(lines.join("\n"))
}

fn check_thought(context: &CommandContext) -> Result<()> {
    let endpoint = context.endpoint()?;
    ensure!(
        endpoint.found.thinks != Some(false),
        invalid(format!("{} cannot be asked to think", endpoint.model))
    );
    Ok(())
}

fn present_way(context: &CommandContext) -> Result<String> {
    check_thought(context)?;
    let settings = context.settings()?;
    Ok(match settings.reasoning() {
        Some(Reasoning::With(effort)) => effort.to_string(),
        Some(Reasoning::Advised | Reasoning::Unasked) | None => settings.thinking.to_string(),
    })
}

fn ways_to_think(context: &CommandContext) -> Result<Vec<Choice>> {
    check_thought(context)?;
    let named = &context.endpoint()?.found.efforts;
    let levels = if named.is_empty() { &Effort::ALL[..] } else { named };
    let ways = [("auto", "as its maker advises"), ("fast", "answer at once"), ("thinking", "think first")]
        .map(|(way, about)| Choice(way.into(), about.into()));
    Ok(ways
        .into_iter()
        .chain(levels.iter().map(|level| Choice(level.to_string(), "think with this effort".into())))
        .collect())
}
