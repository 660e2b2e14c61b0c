//! What to start, where, and within which fence.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use snaga_shared::inheritance::Inheritance;

use super::fence::Fence;
use super::network::{HostPolicy, NetworkAccess, UserProxy, is_about_the_users_proxy};
use super::program::Program;
use super::sandbox::{Confinement, Method};
use super::{held_secrets, unattended};
use crate::git::search_path;
use crate::secrets::{Mask, Secret};
use crate::settings::{Environment, Settings};
use crate::text::grouped;

/// Linux passes no longer argument to a program.
const SCRIPT_LIMIT: usize = (128 << 10) - 1;

/// A bash script, with all that a holder needs to start it.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub(super) script: String,
    folder: PathBuf,
    /// Of two variables with one name, the later counts.
    environment: Vec<(OsString, OsString)>,
    #[serde(default)]
    inheritance: Option<Inheritance>,
    pub(super) confinement: Option<Confinement>,
    /// Without this, a command whose network is restricted reaches nothing outside.
    pub(super) network: Option<NetworkAccess>,
    #[serde(default)]
    secrets: Vec<Secret>,
}

impl Launch {
    /// Prepares an unconfined script with the session's environment, less its model keys.
    pub fn new(
        script: &str,
        folder: &Path,
        session_name: &str,
        environment: &Environment,
        settings: &Settings,
    ) -> Result<Self> {
        let limit = grouped(SCRIPT_LIMIT);
        ensure!(
            script.len() <= SCRIPT_LIMIT,
            "A command holds at most {limit} bytes. Use write_file for long text."
        );
        let inheritance = environment.inheritance.clone();
        let inherited = environment.without_keys(settings).into_iter();
        let own = [("SNAGA_SESSION".into(), session_name.into()), ("PWD".into(), folder.into())];
        let environment = inherited.chain(own).collect();
        Ok(Self {
            script: script.into(),
            folder: folder.into(),
            environment,
            inheritance,
            confinement: None,
            network: None,
            secrets: Vec::new(),
        })
    }

    /// Has the holder keep these secrets out of what it stores.
    pub fn masking(self, mask: &Mask) -> Self {
        Self { secrets: mask.secrets().to_owned(), ..self }
    }

    /// Tells programs that they have no person and no terminal.
    pub fn unattended(mut self) -> Self {
        unattended::adapt(&mut self.environment);
        self
    }

    /// Confines the script, unless [`Fence::unenforced`] gives a reason why that cannot be done.
    pub fn within(self, fence: &Fence) -> Self {
        self.within_and_showing(fence, &[])
    }

    /// As [`Self::within`], and the script can also read these real paths.
    pub fn within_and_showing(mut self, fence: &Fence, shown: &[PathBuf]) -> Self {
        self.confinement = fence.confinement(&self.script, shown);
        if self.confinement.is_some() {
            self.environment.extend(fence.variables(&self.script));
        }
        self
    }

    /// Lets a script that has been confined to a restricted network reach what `policy` allows.
    pub fn reaching(mut self, policy: HostPolicy, environment: &Environment) -> Self {
        let Some(confinement) = self.confinement.as_ref().filter(|it| it.is_offline) else { return self };
        let user_proxy = UserProxy::of(environment);
        self.environment.retain(|(name, value)| !is_about_the_users_proxy(name, value, &user_proxy));
        // Landlock alone cannot tell the proxy from any other host.
        if confinement.method != Method::Landlock {
            self.network = Some(NetworkAccess { policy, user_proxy });
        }
        self
    }

    /// Returns what the holder is to start, and has it mask the secrets from now on.
    pub(super) fn program(&self) -> Program {
        held_secrets::add(&self.secrets);
        Program {
            path: self.find_shell().into(),
            arguments: vec!["-c".into(), "--".into(), self.script.clone().into()],
            folder: self.folder.clone(),
            environment: self.environment.clone(),
            inheritance: self.inheritance.clone(),
            has_terminal: false,
        }
    }

    /// Finds bash, which is what models write, whichever shell the user types in. It may run unconfined, so it
    /// is none that an agent can have put there.
    fn find_shell(&self) -> PathBuf {
        let path = self.environment.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
        let environment = Environment::default().with("PATH", path.unwrap_or_default());
        let path = search_path::outside_project(&environment, &self.folder);
        let on_path = std::env::split_paths(&path);
        let mut candidates = on_path.chain(["/bin".into()]).map(|folder| folder.join("bash"));
        candidates.find(|shell| shell.is_file()).unwrap_or_else(|| "/bin/sh".into())
    }
}
