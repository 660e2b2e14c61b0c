//! `/rules` shows and changes what is allowed, asked about and denied by pattern.

use anyhow::{Result, ensure};

use super::{Choice, CommandContext, CommandEffect, SlashCommand, Values, invalid, verb};
use crate::git::project;
use crate::rules::{Entry, Rule, RuleOrigin, Stance};
use crate::state::Intent;

pub const COMMAND: SlashCommand = SlashCommand {
    name: "rules",
    argument: "[allow|ask|deny [--project|--everywhere] RULE|remove RULE]",
    help: "Show the rules for commands, files and MCP tools; or add or remove one",
    values: Values::Found(choices),
    run: |argument, context| match verb(argument) {
        ("", _) => list(context),
        ("remove", rule) if !rule.is_empty() => remove(unquoted(rule), context),
        (stance, rest) => add(stance.parse().map_err(|_| COMMAND.misused())?, rest, context),
    },
    ..SlashCommand::PLAIN
};

const STANCES: [Stance; 3] = [Stance::Deny, Stance::Ask, Stance::Allow];

fn choices(context: &CommandContext) -> Result<Vec<Choice>> {
    let additions = STANCES.into_iter().flat_map(|stance| {
        [("", "in this session"), ("--project ", "in this project"), ("--everywhere ", "in every project")]
            .map(|(flag, reach)| Choice(format!("{stance} {flag}"), format!("add a rule {reach}")))
    });
    let removable = context.settings()?.rules.iter().filter(|entry| is_removable(entry));
    let removals =
        removable.map(|it| Choice(format!("remove {}", it.rule), format!("{}, {}", it.stance, it.origin)));
    Ok(additions.chain(removals).collect())
}

fn list(context: &CommandContext) -> Result<CommandEffect> {
    let rules = &context.settings()?.rules;
    let in_order = STANCES.into_iter().flat_map(|stance| rules.iter().filter(move |it| it.stance == stance));
    let lines = in_order.map(|Entry { stance, rule, origin }| format!("{stance} `` {rule} ``: {origin}"));
    Ok(CommandEffect::list(lines, "There is no rule. `/rules deny read(.env*)` would add one."))
}

fn unquoted(rule: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| rule.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(rule)
}

fn add(stance: Stance, argument: &str, context: &CommandContext) -> Result<CommandEffect> {
    let (flag, written) = if argument.starts_with("--") { verb(argument) } else { ("", argument) };
    ensure!(!written.is_empty(), COMMAND.misused());
    let rule: Rule = unquoted(written).parse().map_err(invalid)?;
    let (project, reach) = match flag {
        "" => return add_for_session(stance, &rule, context),
        "--project" => (Some(project::main_root(&context.state.workspace)), "this project"),
        "--everywhere" => (None, "every project"),
        _ => return Err(COMMAND.misused()),
    };
    context.wait(context.services.store.save_rules(project.as_deref(), stance, vec![rule.to_string()]))?;
    context.services.announce_new_rules();
    Ok(CommandEffect::Say(format!("Saved for {reach}: {stance} `` {rule} ``.")).acknowledged())
}

fn add_for_session(stance: Stance, rule: &Rule, context: &CommandContext) -> Result<CommandEffect> {
    let is_binding = stance != Stance::Allow || context.state.work.lead().is_none();
    ensure!(is_binding, invalid("a sub-agent may do no more than its lead, so add the rule there"));
    let settings = session_lists(context, rule.as_str(), Some(stance))?;
    Ok(CommandEffect::Configure {
        settings,
        report: Some(format!("For this session: {stance} `` {rule} ``.")),
    })
}

/// Returns the overrides that take `rule` out of the session's own lists, and put it into that of `stance`.
fn session_lists(context: &CommandContext, rule: &str, stance: Option<Stance>) -> Result<Vec<String>> {
    let own = context.settings()?.rules.iter().filter(|entry| entry.origin == RuleOrigin::Session);
    let changed = STANCES.into_iter().filter_map(|list| {
        let before: Vec<_> = own.clone().filter(|it| it.stance == list).map(|it| it.rule.as_str()).collect();
        let mut after = before.clone();
        after.retain(|other| *other != rule);
        after.extend((stance == Some(list)).then_some(rule));
        (after != before).then(|| format!("rules.{list}={}", toml::Value::from(after)))
    });
    Ok(changed.collect())
}

fn is_removable(entry: &Entry) -> bool {
    use RuleOrigin::{Approval, SavedEverywhere, SavedForProject, Session};
    matches!(entry.origin, Approval | SavedEverywhere | SavedForProject | Session)
}

fn remove(rule: &str, context: &CommandContext) -> Result<CommandEffect> {
    let CommandContext { session, services, caller, state, .. } = context;
    let same = context.settings()?.rules.iter().filter(|entry| entry.rule.as_str() == rule);
    let (removed, staying): (Vec<_>, Vec<_>) = same.partition(|entry| is_removable(entry));
    let stays = staying.first().map(|entry| format!("comes from {}, so remove it there", entry.origin));
    if removed.is_empty() {
        return Err(invalid(
            stays.map_or("there is no such rule; /rules lists them".into(), |it| format!("it {it}")),
        ));
    }
    context.wait(services.store.remove_saved_rule(&project::main_root(&state.workspace), rule.to_owned()))?;
    if removed.iter().any(|entry| entry.origin == RuleOrigin::Approval) {
        context.wait(session.apply(Intent::ForgetApprovals(Some(rule.to_owned())), None, caller))?;
    }
    services.announce_new_rules();
    let rest = stays.map(|stays| format!(" It also {stays}.")).unwrap_or_default();
    let report = Some(format!("Removed `` {rule} ``.{rest}"));
    Ok(CommandEffect::Configure { settings: session_lists(context, rule, None)?, report })
}
