//! The keys `rules.allow`, `rules.ask` and `rules.deny`.

use super::lists::{self, Listed};
use super::trust::{NewValue, NotSet};
use crate::rules::{Rule, RuleOrigin, RuleSet, Stance};

pub(super) const KEYS: [&str; 3] = ["rules.allow", "rules.ask", "rules.deny"];

impl Listed for Rule {
    const NOUN: &str = "rule";
    const EXAMPLE: &str = "shell(npm test *)";
    const MOST: usize = 1000;
}

pub(super) fn add(rules: &mut RuleSet, list: &str, value: NewValue) -> Result<(), NotSet> {
    let stance: Stance = list.parse().map_err(|_| NotSet::UnknownKey)?;
    for rule in lists::read(stance, value)? {
        rules.add(stance, rule, RuleOrigin::Session);
    }
    Ok(())
}
