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
    snaga_shared::FileKind::Video.covers(path)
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
    let seconds = length(file, environment)?;
    let tier = if tier == ImageTier::Original { ImageTier::Medium } else { tier };
    let mut frames = Vec::new();
    for index in 0..FRAMES {
        let at = seconds * (f64::from(index) + 0.5) / f64::from(FRAMES);
        let mut ffmpeg = ffmpeg_tool("ffmpeg", environment);
        ffmpeg.args(["-timelimit", "30", "-ss", &format!("{at:.3}"), "-i"]).arg(file);
        ffmpeg.args(["-map", "0:V:0", "-frames:v", "1", "-q:v", "3", "-f", "mjpeg", "-"]);
        // Where it finds no frame, one version of ffmpeg fails and another prints nothing.
        if let Some(jpeg) = output_of(ffmpeg)?.filter(|jpeg| !jpeg.is_empty()) {
            frames.push(image::prepare(jpeg, &format!("of {name} at {at:.1} s"), tier)?);
        }
    }
    ensure!(!frames.is_empty(), "it has no picture");
    Ok(frames)
}

/// Returns the seconds from the first picture to the last. The length that a file states is that of its sound
/// if that is longer, and a recording that was streamed states none.
fn length(file: &Path, environment: &Environment) -> Result<f64> {
    let mut ffprobe = ffmpeg_tool("ffprobe", environment);
    ffprobe.arg("-i").arg(file).args(["-select_streams", "V:0"]);
    ffprobe.args(["-show_entries", "packet=pts_time,dts_time", "-of", "csv=p=0"]);
    let packets = output_of(ffprobe)?.context("it is not a video that ffmpeg can read")?;
    span_of(&String::from_utf8_lossy(&packets)).context("it has no picture")
}

/// Each line has the times of one packet.
fn span_of(packets: &str) -> Option<f64> {
    let times = packets.lines().filter_map(|line| line.split(',').find_map(|time| time.parse::<f64>().ok()));
    let first = times.clone().reduce(f64::min)?;
    let last = times.reduce(f64::max)?;
    Some(last - first).filter(|seconds| seconds.is_finite())
}

fn ffmpeg_tool(program: &str, environment: &Environment) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(environment.get("PATH").map(|path| ("PATH", path)));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
    command.args(["-v", "error", "-format_whitelist", CONTAINERS]);
    command
}

/// Returns `None` if the program reports a failure.
fn output_of(mut command: Command) -> Result<Option<Vec<u8>>> {
    let program = command.get_program().display().to_string();
    let child = match command.spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("this model takes it only as frames, and {program} is not installed")
        }
        spawned => spawned?,
    };
    let output = output_within(child, FFMPEG_PATIENCE).with_context(|| format!("{program} failed"))?;
    Ok(output.status.success().then_some(output.stdout))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn any_packets_span_a_length_that_can_be_sought(packets in junk::text("\n¦\n¦,¦N/A¦-¦.¦0¦15¦e308¦nan¦inf")) {
            prop_assert!(span_of(&packets).is_none_or(|seconds| seconds.is_finite() && seconds >= 0.0));
        }
    }
}
