//! `--output-schema`: asks for an answer in JSON, and checks it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use snaga_shared::prose::fenced;
use snaga_shared::{Reply, Request};

use crate::link::{Link, unexpected};

/// The run fails when this many answers have not fitted.
pub const ANSWERS_TRIED: u32 = 3;

const SCHEMA_BYTES: u64 = 1 << 20;

const ONLY_JSON: &str = "Give only the JSON, with no words and no code fence around it.";

pub struct OutputSchema {
    json: String,
}

/// An answer that fits.
pub struct StructuredOutput {
    /// This is as the model wrote it, so that no number is rounded.
    pub json: String,
    pub value: Value,
}

impl OutputSchema {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(SCHEMA_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= SCHEMA_BYTES, "it is past the limit of {} MiB", SCHEMA_BYTES >> 20);
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_garbled, "it is not UTF-8");
        let schema: Value = serde_json::from_str(&text).context("it is not JSON")?;
        Ok(Self { json: schema.to_string() })
    }

    /// Fails if it is no valid schema.
    pub async fn verify(&self, link: &mut Link) -> Result<()> {
        self.violations(link, None).await.map(drop)
    }

    /// Returns what is added to the prompt. The fence keeps an `@` in the schema from attaching a file.
    pub fn instruction(&self) -> String {
        format!(
            "Your final answer to this must fit this JSON Schema. {ONLY_JSON}\n{}",
            fenced("json", &self.json)
        )
    }

    /// Returns the JSON of an answer, or else a line on each thing that is wrong with it.
    pub async fn check(&self, link: &mut Link, answer: &str) -> Result<Result<StructuredOutput, String>> {
        let output = match json_in(answer) {
            Ok(output) => output,
            Err(error) => return Ok(Err(format!("it is not JSON: {error}"))),
        };
        let violations = self.violations(link, Some(output.json.clone())).await?;
        Ok(if violations.is_empty() { Ok(output) } else { Err(violations.join("\n")) })
    }

    async fn violations(&self, link: &mut Link, instance: Option<String>) -> Result<Vec<String>> {
        let reply = link.call(Request::Validate { schema: self.json.clone(), instance }).await?;
        let Reply::Violations { violations } = reply else { bail!(unexpected()) };
        Ok(violations)
    }
}

/// Returns the message that asks for another answer.
pub fn correction(faults: &str) -> String {
    format!("That answer does not fit the schema:\n{}\nAnswer again. {ONLY_JSON}", fenced("", faults))
}

/// Reads an answer that is JSON, or that has it in its only block of code, as models write it whatever they are told.
fn json_in(answer: &str) -> serde_json::Result<StructuredOutput> {
    let lines: Vec<_> = answer.lines().collect();
    let between_fences: Vec<_> = lines.split(|line| line.trim_start().starts_with("```")).collect();
    let json = match between_fences.as_slice() {
        [_, block, _] => block.join("\n"),
        _ => lines.join("\n"),
    };
    Ok(StructuredOutput { value: serde_json::from_str(&json)?, json: json.trim().replace('\r', " ") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_taken_from_a_bare_answer_or_from_its_only_block() {
        for (answer, expected) in [
            (" {\"a\": \"```\"}\r\n", Some("{\"a\": \"```\"}")),
            ("Here:\n```json\n[1,\n2]\n```\nDone.", Some("[1,\n2]")),
            ("```\n1\n```\nor\n```\n2\n```", None),
            ("{\"a\": 1} and more", None),
            ("", None),
        ] {
            assert_eq!(json_in(answer).ok().map(|output| output.json).as_deref(), expected, "{answer}");
        }
    }
}
