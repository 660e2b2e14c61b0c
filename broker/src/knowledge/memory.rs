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

/// Well-known keys and tokens begin with these.
const SECRET_PREFIXES: [&str; 12] =
    ["sk-", "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "AKIA", "AIza", "hf_", "eyJ"];
const SECRET_NAMES: [&str; 6] = ["password", "passwd", "passphrase", "secret", "token", "key"];

/// The facts that apply in one workspace.
pub struct Memory<'a> {
    store: &'a Store,
    project: String,
}

impl<'a> Memory<'a> {
    pub fn of(store: &'a Store, workspace: &Path) -> Self {
        Self { store, project: project::main_root(workspace).display().to_string() }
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
        ensure!(!fact.text.is_empty(), Invalid.because("a fact needs some text"));
        ensure!(
            fact.text.chars().count() <= FACT_CHARS,
            Invalid.because(format!("a fact has at most {FACT_CHARS} characters"))
        );
        ensure!(
            !holds_a_secret(&fact.text),
            Invalid.because("that looks like a secret, and memory keeps none")
        );
        self.store.save_fact(self.project.clone(), fact).await
    }

    /// Does what the person `user` asks for, and returns the facts that it concerns.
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

/// Lists the first of `facts` for a model, in at most `bytes`.
pub fn listing<'a>(facts: impl IntoIterator<Item = &'a Fact>, bytes: usize) -> String {
    let mut listing = String::new();
    for Fact { id, text, scope, .. } in facts {
        let line = format!("[{id}, {scope}] {text}\n");
        if listing.len() + line.len() > bytes {
            break;
        }
        listing += &line;
    }
    listing
}

/// Tells a person that a fact was saved.
pub fn saved(Fact { id, text, scope, .. }: &Fact) -> String {
    format!("Remembered as {scope} fact {id}: {text}")
}

/// Goes by shape, so it cannot know a password that looks like a word in a sentence that does not name it.
fn holds_a_secret(text: &str) -> bool {
    let is_separator = |c: char| c.is_whitespace() || "=:\"'`,()".contains(c);
    let words: Vec<_> = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    let is_followed_by_value =
        |at: usize| words[at + 1..].iter().take(2).any(|word| could_be_a_password(word));
    (0..words.len()).any(|at| names_a_secret(words[at]) && is_followed_by_value(at))
        || words.iter().any(|word| is_a_token(word))
        || text.contains("PRIVATE KEY-----")
        || text.split_whitespace().any(is_url_with_password)
}

fn names_a_secret(word: &str) -> bool {
    SECRET_NAMES.iter().any(|name| word.to_lowercase().ends_with(name))
}

fn could_be_a_password(word: &str) -> bool {
    word.len() >= 6
        && has(word, u8::is_ascii_digit)
        && has(word, u8::is_ascii_lowercase)
        && !word.contains('/')
}

fn is_a_token(word: &str) -> bool {
    let is_random =
        |run: &str| run.len() >= 24 && has(run, u8::is_ascii_digit) && has(run, u8::is_ascii_uppercase);
    word.split(['/', '.', '_', '-']).any(is_random)
        || (word.len() >= 20 && SECRET_PREFIXES.iter().any(|prefix| word.starts_with(prefix)))
}

fn is_url_with_password(word: &str) -> bool {
    let login = word.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.split_once('@'));
    login.is_some_and(|(login, _)| login.contains(':'))
}

fn has(word: &str, is_wanted: fn(&u8) -> bool) -> bool {
    word.as_bytes().iter().any(is_wanted)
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
