//! Who has access to a session, and links that give it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use snaga_shared::{FailureCode, Grant, Reply, Role, Timestamp};

use super::{CommandContext, CommandEffect, SlashCommand, Values, invalid, verb};
use crate::moments;
use crate::record::{Digest, Link};
use crate::session::links;
use crate::state::Intent;
use crate::text;

const USUAL_LIFETIME: Duration = Duration::from_hours(24);
const LONGEST_LIFETIME: Duration = Duration::from_hours(30 * 24);

pub const COMMAND: SlashCommand = SlashCommand {
    name: "share",
    argument: "[link NAME [ROLE] [DURATION]|revoke NAME]",
    help: "List who has access; or make a link for a browser, or revoke one",
    values: Values::Fixed(&["link", "revoke"]),
    run: |argument, context| match verb(argument) {
        ("", _) => Ok(list(context)),
        ("link", order) => make_link(order, context),
        ("revoke", name) if !name.is_empty() => Ok(revoke(name, context)),
        _ => Err(COMMAND.misused()),
    },
    ..SlashCommand::PLAIN
};

fn list(context: &CommandContext) -> CommandEffect {
    let viewers = context.session.status().viewers;
    let line = |Grant { user, role, expires }: Grant| {
        let way = expires
            .map_or("by account".into(), |at| format!("by a link until {}", context.describe_time(at)));
        let presence =
            if viewers.iter().any(|viewer| viewer.who.user == user) { ", and is here" } else { "" };
        format!("`{user}` may {role}, {way}{presence}")
    };
    let none = "Only you have access. `/share link NAME` makes a link for someone else.";
    CommandEffect::list(context.state.guests.grants().into_iter().map(line), none)
}

fn revoke(name: &str, context: &CommandContext) -> CommandEffect {
    let user = text::preview(name, 80);
    let text = format!("`{user}` no longer has access.");
    let intent = match context.state.guests.uid_of(name) {
        Some(uid) => Intent::Share { uid, user, role: None },
        None => Intent::RevokeLink(user),
    };
    CommandEffect::ApplyAndSay(intent, text)
}

fn make_link(order: &str, context: &CommandContext) -> Result<CommandEffect> {
    let LinkOrder { name, role, lifetime } = LinkOrder::parse(order)?;
    let not_served = FailureCode::Conflict.because("a link leads to `snaga web`, so start that first");
    let page = context.services.pages.latest().context(not_served)?;
    let token = links::new_token(context.session.id)?;
    let expires = Timestamp::now().plus(lifetime);
    let power = role.powers_beyond_reading();
    let text = format!(
        "Until {}, whoever has this link is `{name}` here. They can read all of this session, past tool output \
         included{power}. `/share revoke {name}` ends that. The link is shown only now.",
        context.describe_time(expires)
    );
    let address = format!("{}/#{token}", page.address.trim_end_matches('/'));
    let link = Link { name, role, expires, token: Digest::of(&token) };
    Ok(CommandEffect::ApplyAndReply(Intent::MakeLink(link), Reply::Link { address, text }))
}

struct LinkOrder {
    name: String,
    role: Role,
    lifetime: Duration,
}

impl LinkOrder {
    fn parse(written: &str) -> Result<Self> {
        let role_named =
            |word: &str| Role::GRANTABLE.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(word));
        let mut words = written.split_whitespace();
        let name = words.next().filter(|word| role_named(word).is_none()).ok_or_else(|| COMMAND.misused())?;
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        ensure!(is_plain, invalid("a link's name has only letters, digits, dots, dashes and underscores"));

        let mut order = Self { name: name.to_owned(), role: Role::Watch, lifetime: USUAL_LIFETIME };
        for word in words {
            match (role_named(word), moments::interval(word)) {
                (Some(role), _) => order.role = role,
                (_, Some(lifetime)) => order.lifetime = lifetime,
                _ => {
                    let word = text::preview(word, 40);
                    return Err(invalid(format!(
                        "`{word}` is not watch, suggest, drive or a duration such as 2h"
                    )));
                }
            }
        }
        let is_in_range = (Duration::from_secs(1)..=LONGEST_LIFETIME).contains(&order.lifetime);
        ensure!(is_in_range, invalid("a link lasts from a second to 30 days"));
        Ok(order)
    }
}
