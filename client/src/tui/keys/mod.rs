//! Which keys stand for which actions: the defaults, with the user's settings over them.

mod action;
mod key;

use std::collections::BTreeMap;

use self::action::ActionSpec;
pub use self::action::{ACTIONS, Action};
pub use self::key::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chord {
    pub after_prefix: bool,
    pub key: Key,
}

/// What became of a key that was offered to one part of the screen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyUse {
    Used,
    /// The key does not apply there, and goes on to the next part.
    Passed,
}

struct Binding {
    action: Action,
    chords: Vec<Chord>,
}

pub struct Keymap {
    /// The bindings are in the order of [`ACTIONS`].
    bindings: Vec<Binding>,
}

impl Default for Keymap {
    fn default() -> Self {
        Self {
            bindings: ACTIONS
                .iter()
                .map(|spec| Binding { action: spec.action, chords: defaults(spec) })
                .collect(),
        }
    }
}

impl Keymap {
    /// Applies the settings under `keys`, and returns what is wrong with each one that it left out.
    pub fn rebind_all(&mut self, settings: &BTreeMap<String, String>) -> Vec<String> {
        let mut problems = Vec::new();
        for (name, keys) in settings {
            if let Err(problem) = self.rebind(name, keys) {
                problems.push(format!("keys.{name}: {problem}"));
            }
        }
        problems
    }

    fn rebind(&mut self, name: &str, keys: &str) -> Result<(), String> {
        let spec = ACTIONS.iter().find(|spec| spec.name == name).ok_or("there is no such action")?;
        let chosen = parse(keys)?;
        let usual = defaults(spec);
        if spec.action == Action::Prefix && chosen.iter().any(|chord| chord.after_prefix) {
            return Err("the prefix cannot follow itself".into());
        }
        for Binding { action, chords } in &mut self.bindings {
            if *action == spec.action {
                chords.clone_from(&chosen);
            } else {
                // A key that was shared stays shared. Any other is taken from the action that had it.
                chords.retain(|chord| usual.contains(chord) || !chosen.contains(chord));
            }
        }
        Ok(())
    }

    pub fn actions(&self, chord: Chord) -> Vec<Action> {
        self.bindings
            .iter()
            .filter(|binding| binding.chords.contains(&chord))
            .map(|binding| binding.action)
            .collect()
    }

    pub fn chords(&self, action: Action) -> &[Chord] {
        &self.bindings[action as usize].chords
    }

    /// Returns a label such as `Ctrl-x d`, unless the chord needs the prefix and that has no key.
    pub fn label(&self, Chord { after_prefix, key }: Chord) -> Option<String> {
        if after_prefix {
            Some(format!("{} {key}", self.chords(Action::Prefix).first()?.key))
        } else {
            Some(key.to_string())
        }
    }

    /// Returns a hint such as `Esc interrupts`, unless the action has no key.
    pub fn hint(&self, action: Action, does: &str) -> Option<String> {
        self.chords(action).iter().find_map(|chord| self.label(*chord)).map(|keys| format!("{keys} {does}"))
    }

    pub fn hints(&self, hints: &[(Action, &str)]) -> String {
        hints.iter().filter_map(|(action, does)| self.hint(*action, does)).collect::<Vec<_>>().join(" · ")
    }
}

fn defaults(spec: &ActionSpec) -> Vec<Chord> {
    parse(spec.keys).unwrap_or_default()
}

/// Reads a setting such as `ctrl-g, prefix e`, or `none`.
fn parse(keys: &str) -> Result<Vec<Chord>, String> {
    let chord = |name: &str| {
        let prefixed = name.strip_prefix("prefix ");
        let key = Key::parse(prefixed.unwrap_or(name).trim()).ok_or(format!("there is no key `{name}`"))?;
        Ok(Chord { after_prefix: prefixed.is_some(), key })
    };
    keys.split(',').map(str::trim).filter(|name| *name != "none").map(chord).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_valid_and_reads_back_from_its_label() {
        for chord in ACTIONS.iter().flat_map(|spec| parse(spec.keys).unwrap()) {
            assert_eq!(Key::parse(&chord.key.to_string()), Some(chord.key));
        }
    }

    #[test]
    fn the_manual_names_every_action() {
        let manual = include_str!("../../../../docs/terminal.md");
        for spec in ACTIONS {
            assert!(manual.contains(&format!("`{}`", spec.name)), "{}", spec.name);
        }
    }

    #[test]
    fn a_rebound_key_leaves_its_action_unless_it_was_shared() {
        let settings = [("editor", "Ctrl-E"), ("interrupt", "ctrl-c")].map(|(a, b)| (a.into(), b.into()));
        let mut keymap = Keymap::default();
        assert_eq!(keymap.rebind_all(&settings.into()), [""; 0]);
        let actions = |name| keymap.actions(parse(name).unwrap()[0]);
        assert_eq!(actions("ctrl-e"), [Action::Editor]);
        assert_eq!(actions("ctrl-c"), [Action::Clear, Action::Interrupt, Action::StopWatching]);
        assert_eq!(actions("ctrl-g"), []);
    }
}
