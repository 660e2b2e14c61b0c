//! Holds JSON to a JSON Schema, for `snaga -p --output-schema`.

use anyhow::Result;
use serde_json::Value;
use snaga_shared::FailureCode::Invalid;

use crate::text;

const MOST_VIOLATIONS: usize = 10;
const VIOLATION_BYTES: usize = 400;

/// Returns a line for each of the first ways in which `instance` breaks `schema`. It blocks.
///
/// The crate is built without its resolvers, so a `$ref` reaches no file and no host.
pub fn violations(schema: &str, instance: Option<&str>) -> Result<Vec<String>> {
    let parse =
        |json| serde_json::from_str::<Value>(json).map_err(|error| Invalid.because(error.to_string()));
    let validator = jsonschema::options().should_validate_formats(true).build(&parse(schema)?);
    let validator = validator.map_err(|error| Invalid.because(describe(&error)))?;
    let Some(instance) = instance.map(parse).transpose()? else { return Ok(Vec::new()) };
    Ok(validator.iter_errors(&instance).take(MOST_VIOLATIONS).map(|error| describe(&error)).collect())
}

/// The crate's words begin with the value, which may be long, and end with what is wrong.
fn describe(error: &jsonschema::ValidationError) -> String {
    let place = error.instance_path().to_string();
    let words = if place.is_empty() { error.to_string() } else { format!("at {place}: {error}") };
    text::ends(&words, VIOLATION_BYTES)
}
