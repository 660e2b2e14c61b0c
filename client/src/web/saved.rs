//! The token and the port, which outlive `snaga web` so that an open page finds its way back.
//!
//! They are in the data folder, which the sandbox hides from commands.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use snaga_shared::paths::{self, Paths};
use tempfile::NamedTempFile;

const TOKEN_DIGITS: usize = 32;

pub struct Saved {
    pub token: String,
    folder: PathBuf,
    /// Each `snaga web` shares this lock, so that no token is replaced while one still honours it.
    _in_use: File,
}

impl Saved {
    pub fn open(paths: &Paths, new_token: bool) -> Result<Self> {
        let file = paths::page_token_in(&paths.data);
        let folder = file.parent().unwrap_or(&paths.data).to_owned();
        paths::ensure_private(&folder)?;
        let in_use = File::create(folder.join("lock"))?;
        if in_use.try_lock().is_ok() {
            if new_token || !file.exists() {
                write_privately(&file, &fresh_token()?)?;
            }
            in_use.unlock()?;
        } else {
            ensure!(!new_token, "another `snaga web` still honours the old token; stop that one first");
        }
        in_use.lock_shared()?;

        let token = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let token = String::from_utf8_lossy(token.trim_ascii()).into_owned();
        ensure!(
            token.len() == TOKEN_DIGITS && token.bytes().all(|digit| digit.is_ascii_hexdigit()),
            "{} holds no token; `snaga web --new-token` makes one",
            file.display()
        );
        Ok(Self { token, folder, _in_use: in_use })
    }

    pub fn port(&self) -> Option<u16> {
        fs::read_to_string(self.folder.join("port")).ok()?.trim().parse().ok()
    }

    pub fn remember_port(&self, port: u16) -> Result<()> {
        write_privately(&self.folder.join("port"), &port.to_string())
    }
}

fn fresh_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).context("the system has no random numbers")?;
    Ok(format!("{:0TOKEN_DIGITS$x}", u128::from_be_bytes(bytes)))
}

/// The file appears whole, and only this user can read it.
fn write_privately(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<File> {
        let mut file = NamedTempFile::new_in(path.with_file_name(""))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist(path)?)
    };
    write().map(drop).with_context(|| format!("cannot write {}", path.display()))
}
