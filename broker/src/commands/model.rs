//! Which model answers, and how hard it thinks.

use anyhow::{Result, ensure};

use super::{Choice, Command, Effect, Entry, Values, View, invalid};
use crate::settings::{Effort, Thinking, models_at_hand};

const MODELS_LISTED: usize = 40;

pub const MODEL: Command = Command {
    name: "model",
    argument: "[NAME]",
    help: "List the models, or switch to one",
    values: Values::Found(models),
    entry: Entry::showing(15, "Switch model", present_model).typed(),
    probes: true,
    run: |name, view| {
        Ok(if name.is_empty() { Effect::Say(list(view)?) } else { Effect::SwitchModel(name.into()) })
    },
    ..Command::PLAIN
};

pub const THINKING: Command = Command {
    name: "thinking",
    argument: "[fast|thinking|EFFORT]",
    help: "Have the model answer at once, or think first, with an effort level",
    values: Values::Found(ways_to_think),
    entry: Entry::showing(16, "Thinking mode", present_way).typed(),
    probes: true,
    run: |way, view| match way {
        "" => Ok(Effect::Say(format!("Thinking is `{}`.", present_way(view)?))),
        "fast" => Ok(Effect::set("thinking", way)),
        _ => {
            let ways: Vec<_> = ways_to_think(view)?.into_iter().map(|choice| choice.0).collect();
            ensure!(
                ways.iter().any(|known| known == way),
                invalid(format!("choose from {}", ways.join(", ")))
            );
            let effort = (way != "thinking").then(|| format!("effort={way}"));
            Ok(Effect::Configure(["thinking=thinking".to_owned()].into_iter().chain(effort).collect()))
        }
    },
    ..Command::PLAIN
};

fn present_model(view: &View) -> Result<String> {
    Ok(view.settings()?.model.clone().unwrap_or(view.endpoint()?.model.clone()))
}

/// Profiles, then the providers whose keys are set, then what the present server offers.
fn models(view: &View) -> Result<Vec<Choice>> {
    let settings = view.settings()?;
    let endpoint = view.endpoint()?;
    let profiles = settings.profiles.iter().map(|(name, profile)| {
        Choice(name.clone(), format!("a profile for {}", profile.model.as_ref().unwrap_or(name)))
    });
    let providers = models_at_hand(&view.environment).map(|name| Choice(name, "its key is set".into()));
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

fn list(view: &View) -> Result<String> {
    let endpoint = view.endpoint()?;
    let models = models(view)?;
    let mut lines =
        vec![format!("The model is {}.\n", endpoint.describe(view.state.budget(view.settings()?).window))];
    lines.extend(models.iter().take(MODELS_LISTED).map(|Choice(name, about)| format!("- `{name}`: {about}")));
    lines.extend(
        (models.len() > MODELS_LISTED).then(|| format!("- and {} more", models.len() - MODELS_LISTED)),
    );
    lines.push("\n`/model NAME` switches, also to a model that is not listed.".to_owned());
    Ok(lines.join("\n"))
}

fn check_thought(view: &View) -> Result<()> {
    let endpoint = view.endpoint()?;
    ensure!(
        endpoint.found.thinks != Some(false),
        invalid(format!("{} cannot be asked to think", endpoint.model))
    );
    Ok(())
}

fn present_way(view: &View) -> Result<String> {
    check_thought(view)?;
    let settings = view.settings()?;
    Ok(if settings.thinking == Thinking::Fast { "fast".to_owned() } else { settings.effort.to_string() })
}

fn ways_to_think(view: &View) -> Result<Vec<Choice>> {
    check_thought(view)?;
    let named = &view.endpoint()?.found.efforts;
    let levels = if named.is_empty() { &Effort::ALL[..] } else { named };
    let ways = [("fast", "answer at once"), ("thinking", "think first")]
        .map(|(way, about)| Choice(way.into(), about.into()));
    Ok(ways
        .into_iter()
        .chain(levels.iter().map(|level| Choice(level.to_string(), "think with this effort".into())))
        .collect())
}
