//! Which keys stand for which actions: the defaults, with the user's settings over them.

mod key;

use std::collections::BTreeMap;

use snaga_shared::key_actions::ActionSpec;
pub use snaga_shared::key_actions::{ACTIONS, Action};
use snaga_shared::key_names::{WrittenKey, parse_binding, parse_keys};

pub use self::key::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chord {
    pub after_prefix: bool,
    pub key: Key,
}

impl From<WrittenKey> for Chord {
    fn from(written: WrittenKey) -> Self {
        Self { after_prefix: written.after_prefix, key: written.into() }
    }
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
        let (spec, written) = parse_binding(name, keys)?;
        let chosen: Vec<_> = written.into_iter().map(Chord::from).collect();
        let usual = defaults(spec);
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
    parse_keys(spec.keys).unwrap_or_default().into_iter().map(Chord::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_valid_and_reads_back_from_its_label() {
        for chord in ACTIONS.iter().flat_map(|spec| parse_keys(spec.keys).unwrap()).map(Chord::from) {
            assert_eq!(Key::from(parse_keys(&chord.key.to_string()).unwrap()[0]), chord.key);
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
        let actions = |name| keymap.actions(parse_keys(name).unwrap()[0].into());
        assert_eq!(actions("ctrl-e"), [Action::Editor]);
        assert_eq!(actions("ctrl-c"), [Action::Clear, Action::Quit, Action::Interrupt, Action::StopWatching]);
        assert_eq!(actions("ctrl-g"), []);
    }
}
