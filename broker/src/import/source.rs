//! The file that holds a conversation, and the earlier ones that it goes on from.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ignore::WalkBuilder;
use serde_json::Value;
use snaga_shared::{OtherAgent, Timestamp};

use super::dialect::{LineReader, writer_of};
use super::item::Line;
use super::lines::{Flaw, JsonLine, JsonLines};
use crate::{files, text};

const FILE_BYTES: u64 = 4 << 30;

/// One of a file's first so many lines must show whose it is.
const LINES_TRIED: usize = 1000;

/// Each of a conversation's files stays open while it is read.
const MOST_FILES: usize = 100;

/// Codex keeps its files in a folder for each year, month and day.
const CODEX_DEPTH: usize = 4;

const COMPRESSED_START: &[u8] = b"\x28\xb5\x2f\xfd";
const EXPORT_START: &[u8] = b"SQLite format 3\0";

pub struct SessionSource {
    pub agent: OtherAgent,
    /// The conversation took place in this folder.
    pub folder: Option<PathBuf>,
    pub(super) began: Timestamp,
    /// This sentence names an earlier file that could not be had.
    pub(super) missing_start: Option<String>,
    /// These are in the order of the conversation.
    stretches: Vec<Stretch>,
}

/// A file, or as much of it as a later one goes on from.
struct Stretch {
    path: PathBuf,
    file: File,
    /// Its agent may still be writing, and both passes must see the same lines.
    size: u64,
    end_ordinal: Option<u64>,
}

/// A line as it has been read.
pub(super) struct ReadLine<'a> {
    pub file: &'a Path,
    pub number: u64,
    pub at: Option<Timestamp>,
    pub line: Line,
    pub flaw: Option<Flaw>,
    bytes_done: u64,
    bytes_in_all: u64,
}

impl ReadLine<'_> {
    /// Returns how far the pass has come, if all of it counts as `whole`.
    pub fn percent_of(&self, whole: u8) -> u8 {
        (self.bytes_done * u64::from(whole) / self.bytes_in_all.max(1)).min(whole.into()) as u8
    }
}

impl SessionSource {
    /// Returns `None` for an export of snaga's own. It blocks.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let stretch = Stretch::open(path, None)?;
        if stretch.starts_with(EXPORT_START)? {
            return Ok(None);
        }
        let (agent, mut first) = stretch.first_known_line()?;
        let folder = first["cwd"].as_str().or(first["payload"]["cwd"].as_str()).map(PathBuf::from);
        let mut stretches = vec![stretch];
        let mut missing_start = None;
        // After a fork or a revert, Codex begins a file that holds only what is new.
        while let Some(id) = first["payload"]["history_base"]["thread_id"].as_str() {
            ensure!(stretches.len() < MOST_FILES, "it goes on from more than {MOST_FILES} earlier files");
            let end_ordinal = first["payload"]["history_base"]["end_ordinal_exclusive"].as_u64();
            match earlier_stretch(path, id, end_ordinal) {
                Ok((earlier, its_first)) => {
                    stretches.insert(0, earlier);
                    first = its_first;
                }
                Err(error) => {
                    missing_start = Some(format!("The start of the conversation is missing: {error:#}."));
                    break;
                }
            }
        }
        let began = time_of(&first).unwrap_or_else(Timestamp::now);
        Ok(Some(Self { agent, folder, began, missing_start, stretches }))
    }

    /// Shows each line to `visit`, until that fails.
    pub(super) fn read(&self, mut visit: impl FnMut(ReadLine) -> Result<()>) -> Result<()> {
        self.lines().try_for_each(|line| visit(line?))
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Result<ReadLine<'_>>> {
        let mut reader = LineReader::of(self.agent);
        let bytes_in_all = self.stretches.iter().map(|stretch| stretch.size).sum();
        let with_bytes_before = self.stretches.iter().scan(0, |sum, stretch| {
            *sum += stretch.size;
            Some((stretch, *sum - stretch.size))
        });
        let lines = with_bytes_before
            .flat_map(|(stretch, before)| stretch.lines().map(move |line| (stretch, before, line)));
        lines.map(move |(stretch, bytes_before, line)| {
            let JsonLine { number, value, flaw } = line?;
            let line = reader.read(&value);
            Ok(ReadLine {
                file: &stretch.path,
                number,
                at: time_of(&value),
                flaw: flaw.or(line.is_none().then_some(Flaw::Misshapen)),
                line: line.unwrap_or_default(),
                bytes_done: bytes_before + (&stretch.file).stream_position()?,
                bytes_in_all,
            })
        })
    }
}

impl Stretch {
    fn open(path: &Path, end_ordinal: Option<u64>) -> Result<Self> {
        let file = files::open_regular(path)?;
        let size = file.metadata()?.len();
        ensure!(
            size <= FILE_BYTES,
            "it has {} bytes, and the limit is {} GiB",
            text::grouped(size),
            FILE_BYTES >> 30
        );
        Ok(Self { path: path.into(), file, size, end_ordinal })
    }

    fn starts_with(&self, start: &[u8]) -> Result<bool> {
        let mut found = Vec::new();
        (&self.file).rewind()?;
        (&self.file).take(start.len() as u64).read_to_end(&mut found)?;
        Ok(found == start)
    }

    fn lines(&self) -> impl Iterator<Item = std::io::Result<JsonLine>> {
        let failure = (&self.file).rewind().err().map(Err);
        let is_shared = |line: &JsonLine| {
            line.value["ordinal"].as_u64().zip(self.end_ordinal).is_none_or(|(ordinal, end)| ordinal < end)
        };
        let lines = JsonLines::new(files::as_utf8((&self.file).take(self.size)));
        failure.into_iter().chain(lines.take_while(move |line| line.as_ref().map_or(true, is_shared)))
    }

    fn first_known_line(&self) -> Result<(OtherAgent, Value)> {
        ensure!(!self.starts_with(COMPRESSED_START)?, "it is compressed; `zstd -d` unpacks it");
        ensure!(self.size > 0, "it is empty");
        ensure!(
            !self.starts_with(b"[")?,
            "it is a JSON array, and a session file has an object on each line"
        );
        let mut first_flaw = None;
        for line in self.lines().take(LINES_TRIED) {
            let JsonLine { number, value, flaw } = line?;
            if let Some(agent) = writer_of(&value) {
                return Ok((agent, value));
            }
            first_flaw = first_flaw.or(flaw.map(|flaw| format!(": line {number} {flaw}")));
        }
        let detail = first_flaw.unwrap_or_default();
        bail!("it is no export of snaga's, and holds no session of Claude Code, Codex or pi{detail}")
    }
}

/// Opens the file that Codex calls `id`, which lies beside `later` or among Codex's other sessions.
fn earlier_stretch(later: &Path, id: &str, end_ordinal: Option<u64>) -> Result<(Stretch, Value)> {
    const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];
    let mut ancestors = later.ancestors().take(CODEX_DEPTH + 1);
    let of_codex = ancestors.find(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)));
    let elsewhere = of_codex.into_iter().flat_map(|folder| FOLDERS.map(|name| folder.with_file_name(name)));
    let beside = files_below(&later.with_file_name(""), 1);
    let candidates = beside.chain(elsewhere.flat_map(|folder| codex_files_in(&folder)));

    let ending = format!("{id}.jsonl");
    let has_id = |path: &PathBuf| path.to_string_lossy().trim_end_matches(".zst").ends_with(&ending);
    let mut found: Vec<_> = candidates.filter(has_id).collect();
    // An unpacked file comes before the compressed one beside it.
    found.sort();
    let path =
        found.first().with_context(|| format!("no file's name ends in {}", text::preview(&ending, 80)))?;
    let open = || {
        let stretch = Stretch::open(path, end_ordinal)?;
        let (_, first) = stretch.first_known_line()?;
        anyhow::Ok((stretch, first))
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}

pub(super) fn codex_files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files_below(folder, CODEX_DEPTH)
}

pub(super) fn files_below(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkBuilder::new(folder).standard_filters(false).max_depth(Some(depth)).build();
    entries.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file())
}

/// A time in the future would keep its session the most recent, so none is later than now.
fn time_of(line: &Value) -> Option<Timestamp> {
    let written: jiff::Timestamp = line["timestamp"].as_str()?.parse().ok()?;
    Some(Timestamp(written.as_millisecond().try_into().ok()?).min(Timestamp::now()))
}
