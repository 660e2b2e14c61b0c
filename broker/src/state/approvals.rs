//! The calls that a person has allowed for the rest of the session.

use serde::{Deserialize, Serialize};
use snaga_shared::Approval;

use crate::record::Digest;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AlwaysAllowed(Vec<Digest>);

impl AlwaysAllowed {
    pub(super) fn add(&mut self, approval: &Approval) {
        self.0.push(fingerprint(approval));
    }

    pub fn covers(&self, approval: &Approval) -> bool {
        self.0.contains(&fingerprint(approval))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// A call must match exactly, so that nothing can be chained to a command that is allowed.
fn fingerprint(Approval { tool, subject, why, .. }: &Approval) -> Digest {
    Digest::of(serde_json::json!([tool, subject, why]).to_string())
}
