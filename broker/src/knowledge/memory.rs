//! What one session learns and the next one knows: the user's facts, and the project's.

use std::path::Path;

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::Invalid;
use snaga_shared::{Fact, Remember};

use crate::git::project;
use crate::store::{NewFact, Store};
use crate::text;

const FACT_CHARS: usize = 1000;
const MOST_FOUND: usize = 20;

/// How well-known keys and tokens begin.
const SECRET_PREFIXES: [&str; 12] =
    ["sk-", "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "AKIA", "AIza", "hf_", "eyJ"];
const SECRET_NAMES: [&str; 6] = ["password", "passwd", "passphrase", "secret", "token", "key"];

pub struct Memory<'a> {
    store: &'a Store,
    project: String,
}

impl<'a> Memory<'a> {
    pub fn of(store: &'a Store, workspace: &Path) -> Self {
        Self { store, project: project::home(workspace).display().to_string() }
    }

    pub async fn latest(&self, limit: usize) -> Result<Vec<Fact>> {
        self.store.facts(self.project.clone(), limit).await
    }

    pub async fn find(&self, words: &str) -> Result<Vec<Fact>> {
        self.store.find_facts(self.project.clone(), words, MOST_FOUND).await
    }

    pub async fn forget(&self, id: u64) -> Result<Fact> {
        self.store.forget_fact(self.project.clone(), id).await
    }

    pub async fn save(&self, mut fact: NewFact) -> Result<Fact> {
        fact.text = text::preview(&fact.text, FACT_CHARS);
        let fault = match &fact.text {
            text if text.is_empty() => "a fact needs some text".to_owned(),
            text if text.chars().count() > FACT_CHARS => {
                format!("a fact has at most {FACT_CHARS} characters")
            }
            text if holds_a_secret(text) => "that looks like a secret, and memory keeps none".to_owned(),
            _ => String::new(),
        };
        ensure!(fault.is_empty(), Invalid.because(fault));
        self.store.save_fact(self.project.clone(), fact).await
    }

    /// What the person `user` asks for. Returns the facts that it concerns.
    pub async fn perform(&self, action: Remember, user: &str) -> Result<Vec<Fact>> {
        let new = |text, scope, replaces| NewFact { text, scope, source: user.to_owned(), replaces };
        Ok(match action {
            Remember::List { query } if query.trim().is_empty() => self.latest(usize::MAX).await?,
            Remember::List { query } => self.find(&query).await?,
            Remember::Add { text, scope } => vec![self.save(new(text, Some(scope), None)).await?],
            Remember::Edit { id, text } => vec![self.save(new(text, None, Some(id))).await?],
            Remember::Forget { id } => vec![self.forget(id).await?],
        })
    }
}

/// For a model: the first of `facts`, in at most `bytes`.
pub fn listing(facts: &[Fact], mut bytes: usize) -> String {
    let lines = facts.iter().map(|Fact { id, text, scope, .. }| format!("[{id}, {scope}] {text}\n"));
    lines.take_while(|line| bytes.checked_sub(line.len()).map(|left| bytes = left).is_some()).collect()
}

/// For people.
pub fn saved(Fact { id, text, scope, .. }: &Fact) -> String {
    format!("Remembered as {scope} fact {id}: {text}")
}

/// It goes by shape, so it cannot know a password that looks like a word in a sentence that does not name it.
fn holds_a_secret(text: &str) -> bool {
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || "=:\"'`,()".contains(c))
        .filter(|it| !it.is_empty())
        .collect();
    let has = |word: &str, test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
    let is_mixed = |word: &str| has(word, u8::is_ascii_digit) && has(word, u8::is_ascii_alphabetic);
    let is_token = |word: &&str| {
        let is_random = |run: &str| run.len() >= 24 && is_mixed(run) && has(run, u8::is_ascii_uppercase);
        word.split(['/', '.', '_', '-']).any(is_random)
            || (word.len() >= 20 && SECRET_PREFIXES.iter().any(|prefix| word.starts_with(prefix)))
    };
    let names_one = |word: &str| SECRET_NAMES.iter().any(|name| word.to_lowercase().ends_with(name));
    let is_value = |word: &&str| {
        word.len() >= 6 && is_mixed(word) && !word.contains('/') && has(word, u8::is_ascii_lowercase)
    };
    let is_named =
        (0..words.len()).any(|at| names_one(words[at]) && words[at + 1..].iter().take(2).any(is_value));
    let is_in_url = |word: &str| {
        let login = word.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.split_once('@'));
        login.is_some_and(|(login, _)| login.contains(':'))
    };
    is_named
        || words.iter().any(is_token)
        || text.contains("PRIVATE KEY-----")
        || text.split_whitespace().any(is_in_url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_talk_about_them() {
        let token = format!("use ghp_{}", "a".repeat(30));
        for secret in [
            &token,
            "the password is hunter42",
            "API_KEY=abc123def",
            "at postgres://me:pw@db/app",
            "Zm9vYmFyQmF6UXV4MTIzNDU2Nzg5MA",
        ] {
            assert!(holds_a_secret(secret), "{secret}");
        }
        for plain in [
            "The API key is in S3_ACCESS_KEY",
            "fixed in 0123456789abcdef0123456789abcdef01234567",
            "clone ssh://git@host/repo",
            "tokens last 30 days",
        ] {
            assert!(!holds_a_secret(plain), "{plain}");
        }
    }
}
