//! The broker's unified diffs as the protocol's, which hold an old and a new text.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1 as acp;

/// One changed stretch of a file, with the unchanged lines around it.
#[derive(Debug, PartialEq)]
pub struct Hunk {
    path: PathBuf,
    /// A file that had no text has none.
    old: Option<String>,
    new: String,
    /// The first change is at this line of the new file.
    line: u32,
    has_change: bool,
}

impl Hunk {
    /// Reads the diff of `file`, or that of a patch, which has each file's under its name. Returns `None` for
    /// any other text, and for a diff that was too long to be shown whole.
    pub fn all_in(diff: &str, file: Option<&str>, workspace: &Path) -> Option<Vec<Self>> {
        let mut file = file;
        let mut hunks = Vec::new();
        for line in diff.split_inclusive('\n') {
            if let Some(title) = line.strip_prefix("Write ").or(line.strip_prefix("Remove ")) {
                file = Some(title.strip_suffix(":\n")?);
            } else if let Some(ranges) = line.strip_prefix("@@ -") {
                hunks.push(Self::begin(workspace.join(file?), ranges)?);
            } else {
                hunks.last_mut()?.add(line)?;
            }
        }
        (!hunks.is_empty()).then_some(hunks)
    }

    /// `ranges` is like `3,7 +3,8 @@`.
    fn begin(path: PathBuf, ranges: &str) -> Option<Self> {
        let (old, new) = ranges.split_once(" +")?;
        let line: u32 = new.split([',', ' ']).next()?.parse().ok()?;
        let old = (old != "0,0").then(String::new);
        Some(Self { path, old, new: String::new(), line: line.max(1), has_change: false })
    }

    fn add(&mut self, line: &str) -> Option<()> {
        match line.split_at_checked(1)? {
            (" ", text) => {
                self.old.as_mut()?.push_str(text);
                self.new.push_str(text);
                self.line = self.line.saturating_add(u32::from(!self.has_change));
                return Some(());
            }
            ("-", text) => self.old.as_mut()?.push_str(text),
            ("+", text) => self.new.push_str(text),
            _ => return None,
        }
        self.has_change = true;
        Some(())
    }

    pub fn location(&self) -> acp::ToolCallLocation {
        acp::ToolCallLocation::new(&self.path).line(self.line)
    }

    pub fn into_content(self) -> acp::ToolCallContent {
        acp::ToolCallContent::Diff(acp::Diff::new(self.path, self.new).old_text(self.old))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(diff: &str) -> Option<Vec<String>> {
        let describe =
            |Hunk { path, old, new, line, .. }| format!("{}:{line} {old:?} {new:?}", path.display());
        Some(Hunk::all_in(diff, Some("a"), Path::new("/w"))?.into_iter().map(describe).collect())
    }

    #[test]
    fn each_hunk_has_its_file_its_texts_and_its_first_changed_line() {
        let cases: [(&str, &[&str]); 3] = [
            ("@@ -0,0 +1 @@\n+새\r\n", &[r#"/w/a:1 None "새\r\n""#]),
            (
                "@@ -4,3 +4,3 @@\n a\n-Write b:\n+@@ -1\n c\n@@ -20 +20 @@\n-x\n+y\n",
                &[r#"/w/a:5 Some("a\nWrite b:\nc\n") "a\n@@ -1\nc\n""#, r#"/w/a:20 Some("x\n") "y\n""#],
            ),
            (
                "Remove b c:\n@@ -1 +0,0 @@\n-x\nWrite /d:\n@@ -0,0 +1 @@\n+x\n",
                &[r#"/w/b c:1 Some("x\n") """#, r#"/d:1 None "x\n""#],
            ),
        ];
        for (diff, hunks) in cases {
            assert_eq!(read(diff).unwrap(), hunks);
        }
        for other in
            ["", " {\n }\n", "@@ -1 +1 @@\n-a\n[the rest of this diff is too long to show]\n", "@@ -é"]
        {
            assert_eq!(read(other), None, "{other}");
        }
    }
}
