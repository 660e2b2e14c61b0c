//! Takes the fields that snaga knows out of another agent's JSON, and names whatever is left.

use serde_json::{Map, Value};

use crate::text;

/// To misspell one of these fields is to lose a guard.
const GUARDING: [&str; 5] = ["ask", "deny", "hooks", "matcher", "permissions"];

/// An object, with the place at which it stands in its file.
pub(super) struct Fields {
    /// This is empty, or a path with a final dot.
    prefix: String,
    left: Map<String, Value>,
}

/// The things in one file that have no effect.
#[derive(Default)]
pub(super) struct Omissions(pub Vec<Omission>);

pub(super) struct Omission {
    pub what: String,
    pub why: String,
    /// Its writer relies on it, and so is warned without having to ask `snaga doctor`.
    pub is_serious: bool,
}

impl Omissions {
    pub fn note(&mut self, what: impl Into<String>, why: impl Into<String>) {
        self.0.push(Omission { what: what.into(), why: why.into(), is_serious: false });
    }

    pub fn warn(&mut self, what: impl Into<String>, why: impl Into<String>) {
        self.0.push(Omission { what: what.into(), why: why.into(), is_serious: true });
    }
}

impl Fields {
    pub fn new(place: &str, left: Map<String, Value>) -> Self {
        Self { prefix: if place.is_empty() { String::new() } else { format!("{place}.") }, left }
    }

    pub fn names(&self) -> Vec<String> {
        self.left.keys().cloned().collect()
    }

    pub fn place_of(&self, name: &str) -> String {
        format!("{}{}", self.prefix, text::preview(name, 60))
    }

    /// Takes a field that `convert` accepts. One that it does not accept should have been `expected`.
    pub fn take<T>(
        &mut self,
        name: &str,
        expected: &str,
        convert: impl FnOnce(Value) -> Option<T>,
        omissions: &mut Omissions,
    ) -> Option<T> {
        let converted = convert(self.left.shift_remove(name).filter(|value| !value.is_null())?);
        if converted.is_none() {
            omissions.warn(format!("the field `{}`", self.place_of(name)), format!("it is not {expected}"));
        }
        converted
    }

    pub fn text(&mut self, name: &str, omissions: &mut Omissions) -> Option<String> {
        self.take(name, "text", |value| value.as_str().map(str::to_owned), omissions)
    }

    pub fn switch(&mut self, name: &str, omissions: &mut Omissions) -> Option<bool> {
        self.take(name, "true or false", |value| value.as_bool(), omissions)
    }

    pub fn list(&mut self, name: &str, omissions: &mut Omissions) -> Vec<Value> {
        self.take(name, "a list", |value| serde_json::from_value(value).ok(), omissions).unwrap_or_default()
    }

    pub fn object(&mut self, name: &str, omissions: &mut Omissions) -> Self {
        let object = self.take(name, "an object", |value| serde_json::from_value(value).ok(), omissions);
        Self::new(&self.place_of(name), object.unwrap_or_default())
    }

    pub fn objects(&mut self, name: &str, omissions: &mut Omissions) -> Vec<Self> {
        let mut objects = Vec::new();
        for (index, item) in self.list(name, omissions).into_iter().enumerate() {
            let place = format!("{}[{index}]", self.place_of(name));
            match item {
                Value::Object(object) => objects.push(Self::new(&place, object)),
                _ => omissions.warn(format!("`{place}`"), "it is not an object"),
            }
        }
        objects
    }

    /// Returns the fields that have not been taken, as JSON.
    pub fn to_json(&self) -> String {
        Value::Object(self.left.clone()).to_string()
    }

    /// Names each field that has not been taken. `why` is given its path.
    pub fn finish(self, why: impl Fn(&str) -> &'static str, omissions: &mut Omissions) {
        for name in self.left.keys() {
            let place = self.place_of(name);
            let what = format!("the field `{place}`");
            match GUARDING.iter().find(|known| *known != name && known.eq_ignore_ascii_case(name.trim())) {
                Some(known) => omissions.warn(what, format!("it must be written `{known}`")),
                None => omissions.note(what, why(&place)),
            }
        }
    }
}
