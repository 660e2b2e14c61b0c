//! Reads a settings file as a flat list of keys and values.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::files::listing::FolderListing;
use crate::{files, text};

pub const FILE_LIMIT: u64 = 1 << 20;

/// A table's name is repeated in each of its keys, so without this a small file could fill the memory.
const LONGEST_KEY: usize = 256;

pub struct Assignment {
    /// The key includes the names of the tables around it, as in `provider.price.input`.
    pub key: String,
    pub value: toml::Value,
    pub line: usize,
}

/// Returns the text of a settings file. A missing one is empty.
pub fn read_text(path: &Path) -> Result<String> {
    let text = files::read_authored(path, FILE_LIMIT);
    Ok(text.with_context(|| format!("cannot read {}", path.display()))?.unwrap_or_default())
}

/// Returns a warning if the file at `path` is missing, and one of its name in another letter case is there.
pub fn warn_of_letter_case(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?;
    let found =
        FolderListing::of(path.parent()?).find(name).filter(|found| found != path && !path.exists())?;
    Some(format!("{} is ignored, since its name must be written {name}", found.display()))
}

/// Returns the assignments in the order of their lines. An error names `path`.
pub fn parse_assignments(text: &str, path: &Path) -> Result<Vec<Assignment>> {
    let shown = path.display();
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_at = |offset| line_ends.partition_point(|&end| end < offset) + 1;
    let located = |error: toml::de::Error| {
        anyhow!("{shown}:{}: {}", line_at(error.span().unwrap_or_default().start), error.message())
    };

    let mut assignments = Vec::new();
    let mut tables = vec![(String::new(), DeTable::parse(text).map_err(located)?.into_inner())];
    while let Some((prefix, table)) = tables.pop() {
        for (name, value) in table {
            let key = format!("{prefix}{}", name.get_ref());
            let line = line_at(name.span().start);
            ensure!(
                key.len() <= LONGEST_KEY,
                "{shown}:{line}: the key `{}` is too long",
                text::preview(&key, 40)
            );
            let span = value.span();
            match value.into_inner() {
                DeValue::Table(inner) => tables.push((key + ".", inner)),
                value => {
                    let value = ValueDeserializer::from(toml::Spanned::new(span, value));
                    let value = toml::Value::deserialize(value).map_err(located)?;
                    assignments.push(Assignment { key, value, line });
                }
            }
        }
    }
    assignments.sort_by_key(|assignment| assignment.line);
    Ok(assignments)
}
