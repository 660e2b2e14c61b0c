//! Reads the patch format that GPT models are trained to write.

use anyhow::{Context, Result, bail, ensure};

use crate::text;

/// What a patch does to one file.
#[derive(Debug, PartialEq)]
pub struct Section {
    pub path: String,
    pub operation: Operation,
}

#[derive(Debug, PartialEq)]
pub enum Operation {
    Add { text: String },
    Delete,
    Update { move_to: Option<String>, hunks: Vec<Hunk> },
}

#[derive(Debug, Default, PartialEq)]
pub struct Hunk {
    /// The hunk lies below each of these lines in turn, such as those that begin its class and its method.
    pub anchors: Vec<String>,
    pub lines: Vec<HunkLine>,
    pub ends_the_file: bool,
}

#[derive(Debug, PartialEq)]
pub enum HunkLine {
    Kept(String),
    Removed(String),
    Added(String),
}

/// An error tells the model how to mend the patch.
pub fn parse(patch: &str) -> Result<Vec<Section>> {
    let is_begin = |line: &&str| line.trim() == "*** Begin Patch";
    let lines: Vec<_> = patch.lines().skip_while(|line| !is_begin(line)).skip(1).collect();
    let Some(end) = lines.iter().rposition(|line| line.trim() == "*** End Patch") else {
        bail!("a patch begins with the line `*** Begin Patch` and ends with `*** End Patch`");
    };
    // What is around the patch can only be a wrapper, such as a fence or a here-document.
    let mut after = lines[end + 1..].iter().filter(|line| !line.trim().is_empty());
    ensure!(after.nth(1).is_none(), "nothing may follow `*** End Patch`");

    let mut sections = Vec::new();
    for group in lines[..end].chunk_by(|_, next| begin_section(next).is_none()) {
        // Empty lines at the end of a section only set it off from the next.
        let length = group.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        if let [header, body @ ..] = &group[..length] {
            sections.push(parse_section(header, body)?);
        }
    }
    ensure!(!sections.is_empty(), "it names no file");
    Ok(sections)
}

fn parse_section(header: &str, body: &[&str]) -> Result<Section> {
    let mut section = begin_section(header).with_context(|| misplaced(header))?;
    let Section { path, operation } = &mut section;
    ensure!(!path.is_empty() && !path.ends_with('/'), "`{path}` is not the name of a file");
    for line in body {
        ensure!(operation.take(line), misplaced(line));
    }
    if let Operation::Update { move_to, hunks } = operation {
        hunks.iter_mut().for_each(Hunk::drop_padding);
        hunks.retain(|hunk| !hunk.lines.is_empty());
        ensure!(move_to.is_some() || !hunks.is_empty(), "it has no change for {path}");
    }
    Ok(section)
}

fn misplaced(line: &str) -> String {
    format!(
        "the line `{}` does not belong where it is. Begin each file with `*** Add File: PATH`, `*** Update File: \
         PATH` or `*** Delete File: PATH`, and each line of its text with a space, - or +",
        text::preview(line, 80)
    )
}

fn begin_section(line: &str) -> Option<Section> {
    let (verb, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
    let operation = match verb {
        "Add" => Operation::Add { text: String::new() },
        "Delete" => Operation::Delete,
        "Update" => Operation::Update { move_to: None, hunks: Vec::new() },
        _ => return None,
    };
    Some(Section { path: path.trim().to_owned(), operation })
}

impl Operation {
    /// Takes the next line of its section, and says whether that belongs there.
    fn take(&mut self, line: &str) -> bool {
        match self {
            Self::Delete => false,
            Self::Add { text } => {
                let added = line.strip_prefix('+').or(line.is_empty().then_some(""));
                text.extend(added.iter().flat_map(|added| [*added, "\n"]));
                added.is_some()
            }
            Self::Update { move_to, hunks } => match line.strip_prefix("*** Move to:").map(str::trim) {
                Some(path) => {
                    !path.is_empty() && !path.ends_with('/') && move_to.replace(path.to_owned()).is_none()
                }
                None => add_to_hunks(hunks, line),
            },
        }
    }
}

fn add_to_hunks(hunks: &mut Vec<Hunk>, line: &str) -> bool {
    let header = line.strip_prefix("@@");
    let is_over = |hunk: &Hunk| hunk.ends_the_file || (header.is_some() && !hunk.lines.is_empty());
    if hunks.last().is_none_or(is_over) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return false };
    match (header, line.split_at_checked(1)) {
        (Some(header), _) => hunk.anchors.extend(anchor_in(header)),
        _ if line.trim_end() == "*** End of File" => hunk.ends_the_file = true,
        (_, Some((" ", text))) => hunk.lines.push(HunkLine::Kept(text.into())),
        (_, Some(("-", text))) => hunk.lines.push(HunkLine::Removed(text.into())),
        (_, Some(("+", text))) => hunk.lines.push(HunkLine::Added(text.into())),
        // The space before an empty line is easily lost.
        _ if line.is_empty() => hunk.lines.push(HunkLine::Kept(String::new())),
        _ => return false,
    }
    true
}

/// The line numbers of a unified diff are passed over, since models guess them.
fn anchor_in(header: &str) -> Option<String> {
    let header = header.trim();
    let after_numbers = header.strip_prefix('-').and_then(|numbers| Some(numbers.split_once("@@")?.1));
    let anchor = after_numbers.unwrap_or(header).trim_end_matches("@@").trim();
    (!anchor.is_empty()).then(|| anchor.to_owned())
}

impl Hunk {
    /// Empty lines at the end of a hunk may only set it off from the next.
    fn drop_padding(&mut self) {
        while self.lines.pop_if(|line| *line == HunkLine::Kept(String::new())).is_some() {}
    }

    /// Returns the lines that the file must hold.
    pub fn old_lines(&self) -> Vec<&str> {
        let old = self.lines.iter().filter_map(|line| match line {
            HunkLine::Kept(text) | HunkLine::Removed(text) => Some(text.as_str()),
            HunkLine::Added(_) => None,
        });
        old.collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn every_operation_is_read_from_within_a_wrapper() {
        let patch = "apply_patch <<'EOF'\r\n*** Begin Patch\r\n*** Add File: a b\r\n+one\r\n+\r\n\r\n\
                     *** Delete File: c\n*** Update File: d\n*** Move to: e\n@@ class A\n@@ -1,2 +1,2 @@ def f():\n \
                     x\n\n-y\n+z\n*** End of File\n\n*** End Patch\nEOF\n";
        let lines = vec![
            HunkLine::Kept("x".into()),
            HunkLine::Kept("".into()),
            HunkLine::Removed("y".into()),
            HunkLine::Added("z".into()),
        ];
        let hunk = Hunk { anchors: vec!["class A".into(), "def f():".into()], lines, ends_the_file: true };
        let expected = [
            ("a b", Operation::Add { text: "one\n\n".into() }),
            ("c", Operation::Delete),
            ("d", Operation::Update { move_to: Some("e".into()), hunks: vec![hunk] }),
        ];
        assert_eq!(
            parse(patch).unwrap(),
            expected.map(|(path, operation)| Section { path: path.into(), operation })
        );
    }

    #[test]
    fn a_broken_patch_is_refused_with_its_fault() {
        let cases = [
            ("", "it names no file"),
            ("--- a/f\n", "the line `--- a/f` does not belong"),
            ("*** Add File: f\n한 plus is missing\n", "the line `한 plus is missing`"),
            ("*** Update File: f\n@@\n한\n", "the line `한`"),
            ("*** Update File: f\n@@\n", "no change for f"),
            ("*** Delete File: f/\n", "not the name of a file"),
            ("*** Delete File: f\n*** End Patch\n*** Begin Patch\n", "the line `*** End Patch`"),
        ];
        for (body, fault) in cases {
            let error = parse(&format!("*** Begin Patch\n{body}*** End Patch")).unwrap_err().to_string();
            assert!(error.contains(fault), "{body:?}: {error}");
        }
        assert!(
            parse("*** Begin Patch\n*** Add File: cut\n+off").unwrap_err().to_string().contains("ends with")
        );
    }

    const PATCHES: &str = "\n¦\n¦\r¦\n+¦\n-¦\n ¦\n@@¦ @@¦-1,2¦a¦/¦한¦\n*** Add File: a¦\n*** Update File: a¦\n*** Delete File:¦\
        \n*** Move to: ¦\n*** End of File¦\n*** End Patch¦\n*** Begin Patch";

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn a_patch_that_is_taken_has_a_file_and_a_change_in_each_section(body in junk::text(PATCHES)) {
            let patch = format!("*** Begin Patch\n*** Update File: a\n+a{body}\n*** End Patch");
            for Section { path, operation } in parse(&patch).unwrap_or_default() {
                prop_assert!(!path.is_empty());
                if let Operation::Update { move_to, hunks } = operation {
                    prop_assert!(move_to.is_some() || !hunks.is_empty());
                    prop_assert!(hunks.iter().all(|hunk| !hunk.lines.is_empty()));
                }
            }
        }

        #[test]
        fn an_added_file_may_hold_any_text(text in junk::text(PATCHES)) {
            let text = text.replace('\r', "") + "\n";
            let added: String = text.lines().map(|line| format!("+{line}\n")).collect();
            let sections = parse(&format!("*** Begin Patch\n*** Add File: a\n{added}*** End Patch")).unwrap();
            prop_assert_eq!(sections, [Section { path: "a".into(), operation: Operation::Add { text } }]);
        }
    }
}
