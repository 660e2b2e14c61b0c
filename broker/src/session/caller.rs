//! Who is behind a request, and what they may do.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use snaga_shared::FailureCode::{Forbidden, Invalid};
use snaga_shared::{Author, Role};

use crate::record::Guest;
use crate::settings::Environment;
use crate::{files, text};

#[derive(Clone)]
pub struct Caller {
    pub author: Author,
    /// The role that they have for the request at hand.
    pub role: Role,
    /// This is `None` for the owner.
    pub guest: Option<Guest>,
    pub environment: Option<Arc<Environment>>,
}

/// How much a caller may do, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Watch,
    Suggest,
    Drive,
    Own,
}

impl Caller {
    /// Makes a caller with the owner's rights and no environment, for what no client has asked for.
    pub fn internal(author: impl Into<Author>) -> Self {
        Self { author: author.into(), role: Role::Drive, guest: None, environment: None }
    }

    /// Returns an empty environment for a caller that has brought none, such as a guest.
    pub fn environment(&self) -> Arc<Environment> {
        self.environment.clone().unwrap_or_default()
    }

    pub fn access(&self) -> Access {
        match self.role {
            Role::Drive if self.guest.is_none() => Access::Own,
            Role::Drive => Access::Drive,
            Role::Suggest => Access::Suggest,
            Role::Watch | Role::Unknown => Access::Watch,
        }
    }

    pub fn require(&self, needed: Access) -> Result<()> {
        let complaint = match self.access() {
            Access::Own | Access::Drive => "only the owner can do that",
            Access::Suggest => "this client can only suggest",
            Access::Watch => "this client only watches",
        };
        ensure!(self.access() >= needed, Forbidden.because(complaint));
        Ok(())
    }

    /// Makes a path on the broker's machine absolute, which a client on another machine cannot do itself.
    pub fn locate(&self, path: &str) -> PathBuf {
        let variable = |name| {
            let value = self.environment.as_ref().and_then(|environment| environment.get(name));
            PathBuf::from(value.unwrap_or_default())
        };
        variable("PWD").join(files::with_home(path, &variable("HOME")))
    }

    /// Returns the real path of a folder that a session could work in.
    pub fn real_folder(&self, folder: &str) -> Result<PathBuf> {
        let unusable =
            |cause: &str| Invalid.because(format!("cannot work in {}: {cause}", text::preview(folder, 400)));
        let written = self.locate(folder);
        let real = written.canonicalize().map_err(|error| unusable(&error.to_string()))?;
        ensure!(written.is_absolute() && real.is_dir(), unusable("it is not the absolute path of a folder"));
        ensure!(real.to_str().is_some(), unusable("its path is not UTF-8"));
        Ok(real)
    }
}

/// Returns the name of the account that the broker runs as.
pub fn owner_name() -> String {
    account_name(rustix::process::geteuid().as_raw())
}

pub fn account_name(uid: u32) -> String {
    match uzers::get_user_by_uid(uid) {
        Some(user) => user.name().to_string_lossy().into_owned(),
        None => uid.to_string(),
    }
}

/// Returns the uid of an account that is given by its name or by its uid.
pub fn find_account(user: &str) -> Result<u32> {
    let uid = uzers::get_user_by_name(user).map(|found| found.uid()).or_else(|| user.parse().ok());
    Ok(uid
        .ok_or_else(|| Invalid.because(format!("there is no account named `{}`", text::preview(user, 80))))?)
}
