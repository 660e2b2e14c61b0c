//! Finds the script files that a hook's command runs. They count as a part of the hook.

use std::path::{Path, PathBuf};

use super::Hook;
use crate::files;
use crate::rules::{Script, Word};
use crate::settings::file::FILE_LIMIT;

/// Each of these runs the file that is its first operand.
const INTERPRETERS: [&str; 15] = [
    ".", "bash", "bun", "dash", "deno", "node", "perl", "php", "python", "ruby", "sh", "source", "tsx", "uv",
    "zsh",
];

/// After one of these options comes code, or the name of a module.
const GIVE_CODE: [&str; 4] = ["-c", "-m", "-p", "--eval"];

/// What lies in these is installed or built, which the agent must go on being able to do.
const NOT_WRITTEN_BY_HAND: [&str; 5] = [".venv", "node_modules", "target", "vendor", "venv"];

/// The ways in which commands name the project's root and the home folder.
const PLACES: [(&str, &str); 6] = [
    ("$(git rev-parse --show-toplevel)", "."),
    ("${CLAUDE_PROJECT_DIR:-.}", "."),
    ("${CLAUDE_PROJECT_DIR}", "."),
    ("$CLAUDE_PROJECT_DIR", "."),
    ("${HOME}", "~"),
    ("$HOME", "~"),
];

/// Parses a hook's command with `.` for the project's root and `~` for the home folder.
pub fn with_places_named(command: &str) -> Script {
    let named = PLACES.iter().fold(command.to_owned(), |text, (written, place)| text.replace(written, place));
    Script::parse(&named)
}

/// Returns the word of one command that may name a script: its program, or what an interpreter is given.
pub fn script_run_by(command: &[Word]) -> Option<&str> {
    let (program, arguments) = command.split_first()?;
    let program = program.known()?;
    let name = program.rsplit('/').next().unwrap_or(program);
    let without_version = name.trim_end_matches(|c: char| c.is_ascii_digit() || (c == '.' && name != "."));
    if !INTERPRETERS.contains(&without_version) {
        return program.contains('/').then_some(program);
    }
    // Code or a subcommand must not pass for a file, or the agent could end the hook's trust by creating that.
    let code_letter = if name.ends_with("sh") { 'c' } else { 'e' };
    let gives_code =
        |word: &str| GIVE_CODE.contains(&word) || (!word.starts_with("--") && word.ends_with(code_letter));
    let is_passed_over = |word: &str| (word.starts_with('-') && !gives_code(word)) || word == "run";
    let operand = arguments.iter().map(Word::known).find(|word| !word.is_some_and(is_passed_over))??;
    (!operand.starts_with('-') && operand.contains(['.', '/'])).then_some(operand)
}

impl Hook {
    /// Has the hook run in the checkout at `root`, and returns the text that the user must have trusted for that:
    /// its declaration, and its scripts there.
    pub(in crate::settings) fn settle_in(&mut self, root: &Path, home: Option<&Path>) -> String {
        root.clone_into(&mut self.root);
        self.scripts.clear();
        let mut trusted = self.declaration.clone();
        for written in with_places_named(&self.command).every_command().filter_map(script_run_by) {
            let path = home.map_or_else(|| PathBuf::from(written), |home| files::with_home(written, home));
            let path: PathBuf = root.join(path).components().collect();
            let in_project = path.strip_prefix(root).ok().filter(|_| !written.starts_with('~'));
            if in_project.is_some_and(|path| {
                NOT_WRITTEN_BY_HAND.iter().any(|folder| path.iter().any(|it| it == *folder))
            }) {
                continue;
            }
            if in_project.is_none() {
                self.scripts.extend(path.is_file().then_some(path));
            } else if let Ok(bytes) = files::read_bytes(&path, FILE_LIMIT) {
                trusted += &format!("\0{written}\0{}", files::text_of(&bytes));
                self.scripts.push(path);
            }
        }
        trusted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_told_from_the_files_that_a_command_works_on() {
        let cases = [
            (r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/check.sh src/a.py"#, "./.claude/hooks/check.sh"),
            ("CI=1 timeout 5 python3.13 -u tools/lint.py src/a.py", "tools/lint.py"),
            (r#"/usr/bin/python3 "$(git rev-parse --show-toplevel)/.codex/x.py""#, "./.codex/x.py"),
            ("uv run --quiet $HOME/hooks/x.py && . ./lib.sh", "~/hooks/x.py ./lib.sh"),
            ("bash -e ci.sh; bash -ec 'ls a.txt'; node -e a.b; python -m a.b; uv run pytest", "ci.sh"),
            ("cat notes/TODO.md; npx eslint src/index.js", ""),
        ];
        for (command, scripts) in cases {
            let parsed = with_places_named(command);
            assert_eq!(
                parsed.every_command().filter_map(script_run_by).collect::<Vec<_>>().join(" "),
                scripts
            );
        }
    }
}
