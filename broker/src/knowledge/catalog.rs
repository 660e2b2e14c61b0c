//! Files that go by a name, such as skills and roles, and which of two with one name counts.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::Invalid;

use super::findings::Findings;
use super::front_matter::Ignored;
use super::places::{Places, Reach, Source};
use crate::settings::Adoptions;
use crate::text;

const NAME_CHARS: usize = 64;
const DESCRIPTION_CHARS: usize = 1024;

/// What a catalog knows of each of its items.
pub struct Card {
    pub name: String,
    pub description: String,
    /// This is a noun, such as "command".
    pub kind: &'static str,
    pub source: Source,
    pub ignored: Vec<Ignored>,
}

impl Card {
    /// Makes the name one word, and the description one line.
    pub(super) fn new(kind: &'static str, name: &str, description: &str, source: Source) -> Result<Self> {
        let name = text::preview(name, NAME_CHARS).replace([' ', '/', '"'], "-");
        ensure!(!name.is_empty() && !name.contains(char::is_control), "it needs a name that can be typed");
        let description = text::preview(description, DESCRIPTION_CHARS);
        Ok(Self { name, description, kind, source, ignored: Vec::new() })
    }
}

/// Names are matched in any letter case.
pub struct Catalog<Item> {
    by_name: BTreeMap<String, Item>,
    /// This has the warning about each file that could not be used, under the name that it would have had.
    broken: BTreeMap<String, String>,
    pub findings: Findings,
}

impl<Item> Default for Catalog<Item> {
    fn default() -> Self {
        Self { by_name: BTreeMap::new(), broken: BTreeMap::new(), findings: Findings::default() }
    }
}

impl<Item: AsRef<Card>> Catalog<Item> {
    /// A later item takes the name of an earlier one. But it takes that of the user's own only if it is trusted.
    pub(super) fn add(&mut self, item: Item, places: &Places) {
        let key = item.as_ref().name.to_lowercase();
        let Some(earlier) = self.by_name.remove(&key) else {
            self.by_name.insert(key, item);
            return;
        };
        let new = &item.as_ref().source;
        let old = &earlier.as_ref().source;
        let needs_trust = old.reach == Reach::Anywhere && !places.trusts(new);
        let (winner, loser) =
            if needs_trust || new.real == old.real { (earlier, item) } else { (item, earlier) };
        let Card { kind, source, .. } = loser.as_ref();
        let used = &winner.as_ref().source;
        if source.text != used.text {
            let until = if needs_trust { " until you run `snaga trust`" } else { "" };
            let why = format!("{} has its name{until}", used.path.display());
            self.findings.adoptions.ignore(&source.path, format!("the {kind}"), why);
        }
        self.by_name.insert(key, winner);
    }

    pub(super) fn add_broken(&mut self, kind: &str, name: &str, path: &Path, cause: anyhow::Error) {
        self.findings.skip(kind, path, cause);
        self.broken
            .extend(self.findings.problems.last().map(|problem| (name.to_lowercase(), problem.clone())));
    }

    pub fn all(&self) -> impl Iterator<Item = &Item> + Clone {
        self.by_name.values()
    }

    /// Fails with the cause if the file of that name could not be used.
    pub fn find(&self, name: &str) -> Result<Option<&Item>> {
        let key = name.to_lowercase();
        match (self.by_name.get(&key), self.broken.get(&key)) {
            (None, Some(problem)) => Err(Invalid.because(problem).into()),
            (item, _) => Ok(item),
        }
    }

    pub fn adoptions(&self) -> Adoptions {
        let mut adoptions = self.findings.adoptions.clone();
        for Card { name, kind, source, ignored, .. } in self.all().map(AsRef::as_ref) {
            adoptions.take(&source.path, format!("the {kind} `{name}`"));
            for Ignored { what, why } in ignored {
                adoptions.ignore(&source.path, what, why);
            }
        }
        adoptions
    }
}

/// Lists cards for the model. Many share `bytes` by shorter descriptions.
pub fn listing<'a>(cards: impl Iterator<Item = &'a Card> + Clone, bytes: usize) -> String {
    let each = bytes / cards.clone().count().max(1);
    cards.map(|card| format!("{}: {}\n", card.name, text::preview(&card.description, each))).collect()
}
