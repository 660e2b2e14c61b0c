//! What snaga has made of the files that were written for other agents. `snaga doctor` lists it.
//!
//! Whoever reads such a file says here of each thing in it that it is obeyed, or why it is not.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Adoptions(Vec<Adoption>);

/// One thing in a file, such as a hook, a rule or a field.
#[derive(Clone, Debug, PartialEq)]
pub struct Adoption {
    pub file: PathBuf,
    /// This is a noun phrase, such as "3 deny rules" or "the field `color`".
    pub what: String,
    /// This is a clause, such as "snaga has no such event". Without one, the thing is obeyed.
    pub ignored_because: Option<String>,
}

impl Adoptions {
    /// Notes that `what` in `file` is obeyed.
    pub fn take(&mut self, file: &Path, what: impl Into<String>) {
        self.0.push(Adoption { file: file.to_owned(), what: what.into(), ignored_because: None });
    }

    /// Notes that `what` in `file` has no effect, and why.
    pub fn ignore(&mut self, file: &Path, what: impl Into<String>, why: impl Into<String>) {
        self.0.push(Adoption { file: file.to_owned(), what: what.into(), ignored_because: Some(why.into()) });
    }

    pub fn append(&mut self, others: &Self) {
        self.0.extend_from_slice(&others.0);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Adoption> {
        self.0.iter()
    }
}
