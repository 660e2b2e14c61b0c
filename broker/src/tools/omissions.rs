//! What a search has not looked at, so that "no matches" never claims more than is known.

use std::collections::BTreeMap;

use crate::text::{self, grouped};

const NAMED_FOR_A_REASON: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    BinaryMatch,
    Unreadable,
    TooLarge,
    Closed,
    Denied,
    BrokenLink,
    LinkUpward,
    Ignored,
    Folder,
}

impl Omission {
    fn heading(self) -> &'static str {
        match self {
            Self::BinaryMatch => "binary files that match",
            Self::Unreadable => "cannot be read",
            Self::TooLarge => "too large to search here, so use a shell command",
            Self::Closed => "not searched, since that needs approval",
            Self::Denied => "not searched, since reading them is denied",
            Self::BrokenLink => "links that lead nowhere",
            Self::LinkUpward => "links to a folder above them, not followed",
            Self::Ignored => "ignored, and searched only with ignored=true",
            Self::Folder => "only files are listed, but these folders match",
        }
    }

    /// Every project has some of these, so they are worth their tokens only when nothing was found.
    fn is_usual(self) -> bool {
        matches!(self, Self::BrokenLink | Self::LinkUpward | Self::Ignored | Self::Folder)
    }
}

#[derive(Default)]
pub struct Omissions(BTreeMap<Omission, Examples>);

#[derive(Default)]
struct Examples {
    names: Vec<String>,
    more: usize,
}

impl Omissions {
    pub fn add(&mut self, why: Omission, name: &str) {
        let examples = self.0.entry(why).or_default();
        if examples.names.len() < NAMED_FOR_A_REASON {
            examples.names.push(text::preview(name, 200));
        } else {
            examples.more += 1;
        }
    }

    /// Yields a note for each reason.
    pub fn notes(&self, has_matches: bool) -> impl Iterator<Item = String> {
        let told = self.0.iter().filter(move |(why, _)| !(has_matches && why.is_usual()));
        told.map(|(why, Examples { names, more })| {
            let more = if *more > 0 { format!(", and {} more", grouped(more)) } else { String::new() };
            format!("{}: {}{more}", why.heading(), names.join(", "))
        })
    }
}
