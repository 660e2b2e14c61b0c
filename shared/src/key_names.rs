//! How keys are written in the settings. The terminal UI binds them, and the broker refuses a wrong one.

use crate::key_actions::{ACTIONS, Action, ActionSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum BaseKey {
    Enter,
    Esc,
    Tab,
    Backspace,
    Delete,
    Insert,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PgUp,
    PgDn,
    Space,
    Comma,
    #[strum(disabled)]
    Function(u8),
    #[strum(disabled)]
    Character(char),
}

/// A key such as `ctrl-g`, `alt-enter`, `f5` or `prefix ?`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WrittenKey {
    pub after_prefix: bool,
    pub control: bool,
    pub alt: bool,
    pub shift: bool,
    pub base: BaseKey,
}

impl WrittenKey {
    fn parse(written: &str) -> Option<Self> {
        let prefixed = written.strip_prefix("prefix ");
        let mut name = prefixed.unwrap_or(written).trim();
        let mut modifiers = Vec::new();
        while let Some((modifier, rest)) = name.split_once('-').filter(|(before, _)| !before.is_empty()) {
            modifiers.push(modifier.to_lowercase());
            name = rest;
        }
        let mut take = |wanted: &str| modifiers.extract_if(.., |modifier| modifier == wanted).count() > 0;
        let function = || name.strip_prefix(['f', 'F'])?.parse().ok().filter(|n| (1..=24).contains(n));
        let base = name.parse().map(BaseKey::Character).ok().or_else(|| name.parse().ok());
        let key = Self {
            after_prefix: prefixed.is_some(),
            control: take("ctrl"),
            alt: take("alt"),
            shift: take("shift"),
            base: base.or_else(|| function().map(BaseKey::Function))?,
        };
        modifiers.is_empty().then_some(key)
    }
}

/// Reads a list such as `ctrl-g, prefix e`, or `none`.
pub fn parse_keys(list: &str) -> Result<Vec<WrittenKey>, String> {
    let key = |name| WrittenKey::parse(name).ok_or_else(|| format!("there is no key `{name}`"));
    list.split(',').map(str::trim).filter(|name| *name != "none").map(key).collect()
}

/// Reads the setting `keys.NAME`.
pub fn parse_binding(name: &str, list: &str) -> Result<(&'static ActionSpec, Vec<WrittenKey>), String> {
    let spec = ACTIONS.iter().find(|spec| spec.name == name).ok_or("there is no such action")?;
    let keys = parse_keys(list)?;
    if spec.action == Action::Prefix && keys.iter().any(|key| key.after_prefix) {
        return Err("the prefix cannot follow itself".into());
    }
    Ok((spec, keys))
}
