//! Links, by which people without an account come into a session.

use serde::{Deserialize, Serialize};
use serde_with::serde_as;
use snaga_shared::{Author, EventKind, Role, Timestamp};

use super::Digest;
use super::borrowed::{StoredAuthor, StoredRole};

#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// Whoever uses the link goes by this name.
    pub name: String,
    #[serde_as(as = "StoredRole")]
    pub role: Role,
    pub expires: Timestamp,
    /// The token itself is never stored.
    pub token: Digest,
}

#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum LinkRecord {
    /// It replaces an earlier link of the same name.
    Made {
        link: Link,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    Revoked {
        name: String,
        #[serde_as(as = "StoredAuthor")]
        by: Author,
    },
    Expired {
        name: String,
    },
}

impl LinkRecord {
    pub(super) fn into_event(self) -> EventKind {
        match self {
            Self::Made { link, by } => EventKind::Shared { user: link.name, role: Some(link.role), by },
            Self::Revoked { name, by } => EventKind::Shared { user: name, role: None, by },
            Self::Expired { name } => {
                EventKind::Remark { about: "share".into(), text: format!("The link of {name} has expired") }
            }
        }
    }
}
