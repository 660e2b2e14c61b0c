//! What the lists of rules and of hosts have in common. They add up, where other keys replace each other.

use std::str::FromStr;

use serde::de::Error as _;

use super::trust::{NewValue, NotSet, Writer};
use crate::rules::Stance;
use crate::text;

/// Something that a list with a stance holds.
pub(super) trait Listed: FromStr<Err = String> {
    const NOUN: &str;
    const EXAMPLE: &str;
    const MOST: usize;
}

/// Reads a list. A single item can stand for one, which spares `-c` two levels of quotes.
///
/// An untrusted project can add what restricts, since no list can take that away.
pub(super) fn read<T: Listed>(
    stance: Stance,
    NewValue { value, writer }: NewValue,
) -> Result<Vec<T>, NotSet> {
    let items = parse(value).map_err(|fault| NotSet::WrongValue(toml::de::Error::custom(fault)))?;
    if stance == Stance::Allow && writer != Writer::User && !items.is_empty() {
        return Err(NotSet::NeedsTrust);
    }
    Ok(items)
}

fn parse<T: Listed>(value: toml::Value) -> Result<Vec<T>, String> {
    let items = match value {
        toml::Value::Array(items) => items,
        single => vec![single],
    };
    if items.len() > T::MOST {
        return Err(format!("a list has at most {} {}s", text::grouped(T::MOST), T::NOUN));
    }
    let not_text = || format!("a {} is text, such as \"{}\"", T::NOUN, T::EXAMPLE);
    items.iter().map(|item| item.as_str().ok_or_else(not_text)?.parse()).collect()
}
