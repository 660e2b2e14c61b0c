//! Where snaga keeps things.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{self, Path, PathBuf};

use etcetera::BaseStrategy;

/// The variables that decide these paths, which a broker must share with the client that starts it.
pub const VARIABLES: [&str; 4] = ["SNAGA_HOME", "HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

#[derive(Clone, Debug)]
pub struct Paths {
    pub config: PathBuf,
    pub data: PathBuf,
}

impl Paths {
    pub fn from_environment() -> io::Result<Self> {
        if let Some(home) = std::env::var_os("SNAGA_HOME").filter(|home| !home.is_empty()) {
            let home = path::absolute(home)?;
            return Ok(Self { data: home.join("data"), config: home });
        }
        let base = etcetera::choose_base_strategy().map_err(io::Error::other)?;
        Ok(Self { config: base.config_dir().join("snaga"), data: base.data_dir().join("snaga") })
    }

    /// Returns the folder for sockets. It is beside the data, because `XDG_RUNTIME_DIR` vanishes at
    /// logout and sessions must not.
    pub fn sockets(&self) -> PathBuf {
        self.data.join("run")
    }

    pub fn socket(&self) -> PathBuf {
        self.sockets().join("broker.sock")
    }

    pub fn database(&self) -> PathBuf {
        self.data.join("snaga.db")
    }

    /// Returns the file that the broker keeps locked for as long as it lives, and writes its pid in.
    pub fn lock(&self) -> PathBuf {
        self.data.join("broker.lock")
    }
}

/// Returns the file with the token of `snaga web`, given the data folder.
pub fn page_token_in(data: &Path) -> PathBuf {
    data.join("web/token")
}

/// Returns the folder where other accounts find the sessions that this one shares.
pub fn guest_sockets() -> PathBuf {
    format!("/tmp/snaga-{}", rustix::process::geteuid().as_raw()).into()
}

/// Creates `folder` for this user alone, or checks that it is so.
pub fn ensure_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot create {}: {error}", folder.display()))
    })?;
    check_private(folder)
}

/// Fails unless `folder` is a real folder that only this user can enter.
pub fn check_private(folder: &Path) -> io::Result<()> {
    let found = fs::symlink_metadata(folder)?;
    let fault = if !found.is_dir() {
        "it is not a folder".to_owned()
    } else if found.uid() != rustix::process::geteuid().as_raw() {
        format!("it belongs to uid {}", found.uid())
    } else if found.mode() & 0o077 != 0 {
        format!("its mode is {:o}; run `chmod 700` on it", found.mode() & 0o777)
    } else {
        return Ok(());
    };
    Err(io::Error::new(
        io::ErrorKind::PermissionDenied,
        format!("{} is not private: {fault}", folder.display()),
    ))
}
