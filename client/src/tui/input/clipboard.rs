//! Gets an image out of the clipboard. A terminal pastes only text, so the desktop's own program is asked.

use std::env;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(3);
const PNG: &[u8; 4] = b"\x89PNG";

const APPLE_SCRIPT: &str = "on run {target}\n\
    write (the clipboard as «class PNGf») to (open for access POSIX file target with write permission)\n\
    end run";

/// The file goes with this value.
pub struct ClipboardImage(TempDir);

impl ClipboardImage {
    pub fn path(&self) -> PathBuf {
        self.0.path().join("clipboard.png")
    }

    /// An error says why there is none, and what to do instead.
    pub async fn read() -> Result<Self> {
        let image = Self(tempfile::Builder::new().prefix("snaga-").tempdir()?);
        let (mut reader, package) = reader(&image.path())?;
        reader.stdin(Stdio::null()).stdout(File::create(image.path())?).stderr(Stdio::null());
        let status = timeout(PATIENCE, reader.kill_on_drop(true).status()).await;
        let status = match status.ok().context("The clipboard does not answer.")? {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("To paste an image, install {package}. /image PATH sends a file.")
            }
            status => status?,
        };
        // Some owners of the clipboard answer with their text, whatever they are asked for.
        let mut start = [0; PNG.len()];
        let is_png = File::open(image.path())?.read_exact(&mut start).is_ok() && start == *PNG;
        ensure!(
            status.success() && is_png,
            "The clipboard holds no image. Your terminal's own key pastes text."
        );
        Ok(image)
    }
}

/// Returns the command that writes the clipboard's image to its output or to `file`, and the package that has it.
fn reader(file: &Path) -> Result<(Command, &'static str)> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let command = |program, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments);
        command
    };
    if is_set("WAYLAND_DISPLAY") {
        Ok((command("wl-paste", &["--no-newline", "--type", "image/png"]), "wl-clipboard"))
    } else if cfg!(target_os = "macos") && !is_set("SSH_CONNECTION") {
        Ok((command("osascript", &["-e", APPLE_SCRIPT, &file.to_string_lossy()]), "osascript"))
    } else if is_set("DISPLAY") {
        Ok((command("xclip", &["-selection", "clipboard", "-target", "image/png", "-out"]), "xclip"))
    } else {
        bail!(
            "There is no clipboard to paste an image from, since no display is set, as over SSH. \
             /image PATH sends a file, and `snaga --host` pastes from your own machine."
        )
    }
}
