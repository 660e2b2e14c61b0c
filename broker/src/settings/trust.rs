//! Who may change a setting.
//!
//! A repository that the user has only cloned must not be able to redirect a key or data, lift a limit,
//! spend money or have its own commands run. Every key is set through [`NewValue::store`], which takes a
//! [`Trust`], so none can be added without that decision.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

/// This says what the file of an untrusted project may do with a setting of type `T`.
pub enum Trust<T> {
    Anyone,
    /// The file may set a value for which `is_tighter(new, old)` holds.
    OnlyToTighten(fn(&T, &T) -> bool),
    /// The file may set any value while there is no `limits.cost`, which a model without a price would escape.
    WithoutCostLimit,
    /// The file's value is ignored.
    Trusted,
}

/// Tightens a setting whose lesser values allow less. For a switch, that is to turn it off.
pub fn lower<T: PartialOrd>(new: &T, old: &T) -> bool {
    new < old
}

/// Tightens a setting whose greater values allow less. For a switch, that is to turn it on.
pub fn higher<T: PartialOrd>(new: &T, old: &T) -> bool {
    new > old
}

/// Tightens a switch that the server decides while it is unset.
pub fn turned_off(new: &Option<bool>, _old: &Option<bool>) -> bool {
    *new == Some(false)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writer {
    /// The value comes from the user, or from a project that the user trusts.
    User,
    UntrustedProject {
        is_cost_limited: bool,
    },
}

#[derive(Debug)]
pub enum NotSet {
    UnknownKey,
    WrongValue(toml::de::Error),
    NeedsTrust,
}

/// A new value is on its way to a setting, and not yet checked.
pub struct NewValue {
    pub value: toml::Value,
    pub writer: Writer,
}

impl NewValue {
    /// Checks the value's type and its writer's right, and only then stores it in `setting`.
    pub fn store<T: DeserializeOwned + PartialEq>(
        self,
        setting: &mut T,
        trust: Trust<T>,
    ) -> Result<(), NotSet> {
        let new: T = self.value.try_into().map_err(NotSet::WrongValue)?;
        let is_allowed = match trust {
            _ if self.writer == Writer::User || new == *setting => true,
            Trust::Anyone => true,
            Trust::OnlyToTighten(is_tighter) => is_tighter(&new, setting),
            Trust::WithoutCostLimit => self.writer == Writer::UntrustedProject { is_cost_limited: false },
            Trust::Trusted => false,
        };
        if !is_allowed {
            return Err(NotSet::NeedsTrust);
        }
        *setting = new;
        Ok(())
    }

    /// Stores text under a name that the writer chose, such as a header's.
    pub fn store_text(
        self,
        table: &mut BTreeMap<String, String>,
        name: &str,
        trust: Trust<Option<String>>,
    ) -> Result<(), NotSet> {
        let mut text = table.get(name).cloned();
        self.store(&mut text, trust)?;
        table.extend(text.map(|text| (name.to_owned(), text)));
        Ok(())
    }

    /// Sets a key of a profile or a server. That one exists at all has an effect, so this always takes trust.
    pub fn store_in_trusted_table<Table: Default>(
        self,
        tables: &mut BTreeMap<String, Table>,
        name: &str,
        set: impl FnOnce(&mut Table, Self) -> Result<(), NotSet>,
    ) -> Result<(), NotSet> {
        match self.writer {
            Writer::User => set(tables.entry(name.to_owned()).or_default(), self),
            // A wrong key or value is still reported as such.
            Writer::UntrustedProject { .. } => set(&mut Table::default(), self).and(Err(NotSet::NeedsTrust)),
        }
    }
}
