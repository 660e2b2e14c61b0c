//! A session's environment variables. They come from a client and are never stored.

use std::collections::{BTreeMap, btree_map};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

use snaga_shared::inheritance::{self, Inheritance};
use snaga_shared::{MCP_VARIABLE, Variables, frame};

use super::{Settings, provider_keys};

/// A command knows its holder by this variable.
pub const HOLDER_VARIABLE: &str = "SNAGA_HOLDER";

/// These belong to a login and not to a project, as in tmux's `update-environment`.
const LOGIN_VARIABLES: [&str; 9] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "KRB5CCNAME",
    "SSH_AGENT_PID",
    "SSH_ASKPASS",
    "SSH_AUTH_SOCK",
    "SSH_CONNECTION",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
];

/// This type is not `Debug`, so that keys cannot slip into a log.
#[derive(Clone, Default)]
pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    /// A client that is not snaga's own may send none, and its commands then have the broker's.
    pub inheritance: Option<Inheritance>,
}

impl Environment {
    /// A variable that is empty or not UTF-8 counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str().map(str::trim).filter(|value| !value.is_empty())
    }

    /// Returns the environment for a program that the session starts.
    pub fn without_keys(&self, settings: &Settings) -> Self {
        let mut kept = self.variables.clone();
        kept.retain(|name, value| {
            let name = name.to_string_lossy();
            let is_key = settings.secret_variables().any(|secret| name == secret)
                || provider_keys::is_provider_key(&name, &value.to_string_lossy());
            let is_passed = settings.passed_keys.iter().any(|pattern| provider_keys::fits(&name, pattern));
            !name.starts_with(MCP_VARIABLE) && (is_passed || !is_key)
        });
        Self { variables: kept, inheritance: self.inheritance.clone() }
    }

    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub fn to_variables(&self) -> Variables {
        let bytes = |text: &OsStr| text.as_encoded_bytes().to_vec().into();
        let inheritance =
            self.inheritance.iter().map(|it| (bytes(inheritance::VARIABLE.as_ref()), it.encode().into()));
        self.iter().map(|(name, value)| (bytes(name), bytes(value))).chain(inheritance).collect()
    }

    /// Gives a program the session's umask, limits, niceness and CPUs.
    pub fn hand_down(&self, command: &mut Command) {
        self.inheritance.iter().for_each(|inheritance| inheritance.impose_on(command));
    }

    /// Returns the session's umask, unless that is the broker's own.
    pub fn umask(&self) -> Option<u32> {
        self.inheritance.as_ref().map(|it| it.umask).filter(|umask| *umask != Inheritance::own().umask)
    }

    /// Returns a warning if the session's commands cannot have all that its client had.
    pub fn shortfall(&self) -> Option<String> {
        let out_of_reach = self.inheritance.as_ref()?.out_of_reach().join(" and ");
        (!out_of_reach.is_empty()).then(|| {
            format!(
                "Commands keep the {out_of_reach} of the shell that started the broker. After `snaga broker \
                 stop`, the next broker has that of this shell."
            )
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    /// Returns this environment with the login of `client`.
    pub fn reconnected(&self, client: &Self) -> Self {
        let is_of_the_login = |name: &OsString| LOGIN_VARIABLES.iter().any(|known| name == known);
        let kept = self.iter().filter(|(name, _)| !is_of_the_login(name));
        let fresh = client.iter().filter(|(name, _)| is_of_the_login(name));
        let variables = kept.chain(fresh).map(|(name, value)| (name.clone(), value.clone())).collect();
        Self { variables, inheritance: self.inheritance.clone() }
    }
}

impl IntoIterator for Environment {
    type Item = (OsString, OsString);
    type IntoIter = btree_map::IntoIter<OsString, OsString>;

    fn into_iter(self) -> Self::IntoIter {
        self.variables.into_iter()
    }
}

impl From<Variables> for Environment {
    fn from(variables: Variables) -> Self {
        let text = |bytes: snaga_shared::ByteBuf| OsString::from_vec(bytes.into_vec());
        let mut variables: BTreeMap<_, _> =
            variables.into_iter().map(|(name, value)| (text(name), text(value))).collect();
        // A client that runs within a session has this, which is no other program's to inherit.
        variables.remove(OsStr::new(HOLDER_VARIABLE));
        let inheritance = variables.remove(OsStr::new(inheritance::VARIABLE));
        Self { variables, inheritance: inheritance.and_then(|it| frame::decode(it.as_encoded_bytes()).ok()) }
    }
}
