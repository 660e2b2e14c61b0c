//! A video for a model: whole where its API takes one, and otherwise as frames.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{NewAttachment, image};
use crate::exec::output_within;
use crate::files;
use crate::settings::{Endpoint, Environment, ImageTier, Settings};
use crate::text::grouped;

pub const FILE_LIMIT: u64 = 512 << 20;

/// In base64, this is what fits the 20 MB that providers take inline.
const WHOLE_LIMIT: u64 = 14 << 20;

/// This is a rough guess, which the provider's first count replaces.
const BYTES_IN_A_TOKEN: u64 = 500;

const FRAMES: u32 = 8;

/// Each run gets this long. ffmpeg's own `-timelimit` counts only the time in which it computes.
const FFMPEG_PATIENCE: Duration = Duration::from_secs(60);

/// ffmpeg would also follow a playlist that poses as a video, to wherever it points.
const CONTAINERS: &str = "mov,matroska,avi,mpegts,mpeg";

pub fn is_named_like_one(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["mp4", "mov", "m4v", "webm", "mkv", "avi"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Fails if the model takes neither a video nor its frames.
pub fn check_use(endpoint: &Endpoint) -> Result<()> {
    if endpoint.takes_video() { Ok(()) } else { endpoint.check_sight() }
}

/// Loads a video as attachments. `name` is what the user calls the file.
pub fn load(
    file: &Path,
    name: &str,
    settings: &Settings,
    environment: &Environment,
) -> Result<Vec<NewAttachment>> {
    let loaded = whole_or_frames(file, name, settings, environment);
    loaded.with_context(|| format!("cannot use the video {name}"))
}

fn whole_or_frames(
    file: &Path,
    name: &str,
    settings: &Settings,
    environment: &Environment,
) -> Result<Vec<NewAttachment>> {
    let endpoint = settings.endpoint()?;
    let size = files::open_regular(file)?.metadata()?.len();
    ensure!(size <= FILE_LIMIT, "it has {} bytes, and the limit is {}", grouped(size), grouped(FILE_LIMIT));
    if endpoint.takes_video() && size <= WHOLE_LIMIT {
        let bytes = files::read_bytes(file, WHOLE_LIMIT)?;
        if let Some(mime) = mime(&bytes) {
            let weight = 1000 + size / BYTES_IN_A_TOKEN;
            return Ok(vec![NewAttachment::media(format!("video {name}"), mime, weight, bytes)]);
        }
    }
    endpoint.check_sight()?;
    frames(file, name, settings.image_tier, environment)
}

fn mime(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => Some("video/mp4"),
        [0x1a, 0x45, 0xdf, 0xa3, ..] => Some("video/webm"),
        _ => None,
    }
}

/// Returns evenly spaced frames, each from the middle of its stretch.
fn frames(file: &Path, name: &str, tier: ImageTier, environment: &Environment) -> Result<Vec<NewAttachment>> {
    let mut ffprobe = ffmpeg_tool("ffprobe", environment);
    ffprobe.arg("-i").arg(file).args(["-show_entries", "format=duration", "-of", "csv=p=0"]);
    let length = output_of(ffprobe)?;
    let seconds: f64 =
        String::from_utf8_lossy(&length).trim().parse().ok().context("its length is not known")?;

    let tier = if tier == ImageTier::Original { ImageTier::Medium } else { tier };
    let mut frames = Vec::new();
    for index in 0..FRAMES {
        let at = format!("{:.1}", seconds * (f64::from(index) + 0.5) / f64::from(FRAMES));
        let mut ffmpeg = ffmpeg_tool("ffmpeg", environment);
        ffmpeg.args(["-timelimit", "30", "-ss", &at, "-i"]).arg(file);
        ffmpeg.args(["-frames:v", "1", "-q:v", "3", "-f", "mjpeg", "-"]);
        let jpeg = output_of(ffmpeg)?;
        // A short clip has no frame that late.
        if !jpeg.is_empty() {
            frames.push(image::prepare(jpeg, &format!("of {name} at {at} s"), tier)?);
        }
    }
    ensure!(!frames.is_empty(), "it has no picture");
    Ok(frames)
}

fn ffmpeg_tool(program: &str, environment: &Environment) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(environment.get("PATH").map(|path| ("PATH", path)));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
    command.args(["-v", "error", "-format_whitelist", CONTAINERS]);
    command
}

fn output_of(mut command: Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let child = match command.spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("this model takes it only as frames, and {program} is not installed")
        }
        spawned => spawned?,
    };
    let output = output_within(child, FFMPEG_PATIENCE).with_context(|| format!("{program} failed"))?;
    ensure!(output.status.success(), "it is not a video that ffmpeg can read");
    Ok(output.stdout)
}
