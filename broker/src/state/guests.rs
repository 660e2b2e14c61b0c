//! The other accounts that a session is shared with.

use serde::{Deserialize, Serialize};
use snaga_shared::{Grant, Role};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Guests(Vec<Guest>);

#[derive(Clone, Serialize, Deserialize)]
struct Guest {
    uid: u32,
    user: String,
    role: Role,
}

impl Guests {
    pub(super) fn set_role(&mut self, uid: u32, user: &str, role: Option<Role>) {
        self.0.retain(|guest| guest.uid != uid);
        self.0.extend(role.map(|role| Guest { uid, user: user.to_owned(), role }));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn role_of(&self, uid: u32) -> Option<Role> {
        self.0.iter().find(|guest| guest.uid == uid).map(|guest| guest.role)
    }

    /// Finds a guest by the name that it was shared under, even if its account has since been deleted.
    pub fn uid_of(&self, user: &str) -> Option<u32> {
        self.0.iter().find(|guest| guest.user == user).map(|guest| guest.uid)
    }

    pub fn grants(&self) -> Vec<Grant> {
        self.0.iter().map(|guest| Grant { user: guest.user.clone(), role: guest.role }).collect()
    }
}
