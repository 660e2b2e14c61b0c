//! Two versions of a file, and how they differ.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};
use snaga_shared::{ChangeKind, FileDiff};

use crate::text;

/// No more is read for one list of changes. The files past it are compared when they are asked for.
pub const LISTED_BYTES: usize = 64 << 20;

/// The hunks of one file are cut here.
const HUNKS_BYTES: usize = 2 << 20;

/// Past this a diff is still right, and only less minimal.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(PartialEq)]
pub enum Version {
    Absent,
    File {
        bytes: Vec<u8>,
        is_executable: bool,
    },
    /// A file that has not been read, because the list is long.
    Unread,
    /// Something that has no lines. The words say what, such as `a link to main.rs`.
    Other(String),
}

impl Version {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::File { bytes, .. } => bytes,
            Self::Absent | Self::Unread | Self::Other(_) => &[],
        }
    }

    fn text(&self) -> Option<Cow<'_, str>> {
        (!self.bytes().contains(&0)).then(|| String::from_utf8_lossy(self.bytes()))
    }
}

pub struct FileVersions {
    pub path: PathBuf,
    /// The old version had this path.
    pub from: Option<PathBuf>,
    pub old: Version,
    pub new: Version,
    /// Someone else's changes could not be told apart, and are among the differences.
    pub is_mixed: bool,
}

impl FileVersions {
    /// Describes the file without comparing its lines.
    pub fn named(&self) -> FileDiff {
        let how = match (&self.old, &self.new) {
            (Version::Absent, _) => ChangeKind::Added,
            (_, Version::Absent) => ChangeKind::Removed,
            _ => ChangeKind::Modified,
        };
        FileDiff {
            path: self.path.display().to_string(),
            how,
            from: self.from.as_ref().map(|from| from.display().to_string()),
            added: 0,
            removed: 0,
            remark: Some("not compared yet".into()),
            diff: None,
        }
    }

    pub fn compare(&self) -> FileDiff {
        let mut file = self.named();
        if [&self.old, &self.new].contains(&&Version::Unread) {
            return file;
        }
        let mut remarks = self.remarks();
        let mut hunks = String::new();
        match self.old.text().zip(self.new.text()) {
            Some((old, new)) => {
                // Only a line feed ends a line, as in git and in editors.
                let old: Vec<_> = old.split_inclusive('\n').collect();
                let new: Vec<_> = new.split_inclusive('\n').collect();
                let lines =
                    TextDiff::configure().timeout(PATIENCE).newline_terminated(true).diff_slices(&old, &new);
                for change in lines.iter_all_changes() {
                    file.added += u64::from(change.tag() == ChangeTag::Insert);
                    file.removed += u64::from(change.tag() == ChangeTag::Delete);
                }
                hunks = lines.unified_diff().missing_newline_hint(false).to_string();
                if old != new && without_endings(&old).eq(without_endings(&new)) {
                    remarks.push("only the line endings differ".into());
                }
            }
            None => {
                let [old, new] = [&self.old, &self.new].map(|version| text::grouped(version.bytes().len()));
                remarks.push(format!("binary, {old} bytes, now {new}"));
            }
        }
        if hunks.len() > HUNKS_BYTES {
            hunks.truncate(text::head(&hunks, HUNKS_BYTES).rfind('\n').map_or(0, |end| end + 1));
            hunks += "[the rest of this diff is too long to show]\n";
        }
        FileDiff { diff: Some(hunks), remark: (!remarks.is_empty()).then(|| remarks.join("; ")), ..file }
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        match (&self.old, &self.new) {
            (Version::Other(was), Version::Other(is)) if was == is => remarks.push(is.clone()),
            (Version::File { is_executable: was, .. }, Version::File { is_executable: is, .. })
                if was != is =>
            {
                remarks.push(if *is { "now executable" } else { "no longer executable" }.into());
            }
            (old, new) => {
                for (tense, version) in [("was", old), ("is", new)] {
                    if let Version::Other(what) = version {
                        remarks.push(format!("{tense} {what}"));
                    }
                }
            }
        }
        if self.is_mixed {
            remarks.push("someone else's changes are among these".into());
        }
        remarks
    }
}

fn without_endings<'a>(lines: &[&'a str]) -> impl Iterator<Item = &'a str> {
    lines.iter().map(|line| line.trim_end_matches(['\r', '\n']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_hunks_cannot_show_is_said() {
        let file = |bytes: &[u8]| Version::File { bytes: bytes.into(), is_executable: false };
        let script = Version::File { bytes: b"a\n".into(), is_executable: true };
        for (old, new, hunks, remark) in [
            (file(b"a\nb"), file(b"a\nc"), "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", None),
            (file(b"a\n"), file(b"a\r\n"), "@@ -1 +1 @@\n-a\n+a\r\n", Some("only the line endings differ")),
            (Version::Absent, file(b"a\rb\n"), "@@ -0,0 +1 @@\n+a\rb\n", None),
            (file(b"a\n"), script, "", Some("now executable")),
            (file(b"\0"), file(b"\0\0"), "", Some("binary, 1 bytes, now 2")),
            (Version::Absent, Version::Other("a link to x".into()), "", Some("is a link to x")),
        ] {
            let compared = FileVersions { path: "f".into(), from: None, old, new, is_mixed: false }.compare();
            assert_eq!((compared.diff.as_deref(), compared.remark.as_deref()), (Some(hunks), remark));
        }
    }
}
