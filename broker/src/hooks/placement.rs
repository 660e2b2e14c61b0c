//! Decides whether a hook runs in the sandbox.
//!
//! A hook such as `npm test`, or a formatter with its configuration, runs code that the agent can write. So a hook
//! is confined, unless its words show that it touches nothing of the project's.

use std::path::{Path, PathBuf};

use crate::exec::Fence;
use crate::files;
use crate::git::project;
use crate::rules::Word;
use crate::settings::{Hook, script_run_by, with_places_named};

/// These neither open a file that they are given nor load anything from the working folder.
const SELF_CONTAINED: [&str; 24] = [
    ":",
    "[",
    "[[",
    "basename",
    "date",
    "dirname",
    "echo",
    "exit",
    "false",
    "kill",
    "logger",
    "notify-send",
    "osascript",
    "printf",
    "pwd",
    "read",
    "say",
    "set",
    "sleep",
    "terminal-notifier",
    "test",
    "tr",
    "true",
    "yes",
];

/// These open the files that they are given, and run none.
const FILE_USERS: [&str; 11] =
    ["afplay", "aplay", "cat", "cut", "head", "mkdir", "paplay", "tail", "tee", "touch", "wc"];

/// So do these, after a first operand that is a pattern.
const FILTERS: [&str; 2] = ["grep", "jq"];

/// A script of the user's own that has one of these words is taken to run the project's code.
const SIGNS_OF_THE_PROJECT: [&str; 27] = [
    "CLAUDE_PROJECT_DIR",
    "biome",
    "black",
    "bundle",
    "bunx",
    "cargo",
    "eslint",
    "gofmt",
    "gradle",
    "gradlew",
    "jest",
    "make",
    "mvn",
    "mypy",
    "node_modules",
    "npm",
    "npx",
    "pnpm",
    "poetry",
    "pre-commit",
    "prettier",
    "pytest",
    "rake",
    "ruff",
    "tox",
    "venv",
    "yarn",
];

const SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum Placement {
    /// It is confined, and can also read these real paths.
    Inside(Vec<PathBuf>),
    Outside,
}

/// What tells the user's places from the agent's.
struct Surveyor<'a> {
    fence: &'a Fence,
    home: Option<&'a Path>,
    checkouts: Vec<PathBuf>,
}

impl Placement {
    /// Looks at the file system, so it may block.
    pub fn of(hook: &Hook, fence: &Fence, home: Option<&Path>) -> Self {
        let main_root = project::main_root(&hook.root);
        let mut checkouts = project::checkouts(&main_root);
        checkouts.extend([hook.root.clone(), project::worktrees_folder(&main_root)]);
        let surveyor = Surveyor { fence, home, checkouts };
        if fence.unenforced().is_some()
            || !hook.sandbox.unwrap_or_else(|| !surveyor.keeps_clear(&hook.command))
        {
            return Self::Outside;
        }
        // The user's scripts lie among credentials, which stay hidden.
        let own = hook.scripts.iter().filter(|script| surveyor.is_the_users(script));
        let with_modules =
            own.map(|script| script.ancestors().find(|it| it.ends_with("hooks")).unwrap_or(script));
        Self::Inside(with_modules.filter_map(|path| path.canonicalize().ok()).collect())
    }
}

impl Surveyor<'_> {
    fn keeps_clear(&self, command: &str) -> bool {
        let script = with_places_named(command);
        let reads_a_file = command.replace("<<<", "").replace("<<", "").contains('<');
        let mut words = command.split(|c: char| c.is_whitespace() || ";&|(".contains(c));
        let chooses_programs =
            words.any(|word| word.contains("PATH=") && !word.contains("_PATH=") || word.starts_with("LD_"));
        script.doubt.is_none()
            && !reads_a_file
            && !chooses_programs
            && script.written.iter().all(|target| self.place_named(target.known()).is_some())
            && script.every_command().all(|words| self.command_keeps_clear(words))
    }

    fn command_keeps_clear(&self, words: &[Word]) -> bool {
        let Some((program, arguments)) = words.split_first() else { return true };
        let Some(program) = program.known() else { return false };
        // An option with a value could name a file too, and `-f` or `-r` has a filter read more than it is given.
        let is_plain_option = |word: &str| word.starts_with('-') && !word.contains(['=', '/']);
        let is_count = |word: &str| word.parse::<u64>().is_ok() && ["head", "tail", "cut"].contains(&program);
        let operands = arguments.iter().map(Word::known);
        let mut operands =
            operands.filter(|word| !word.is_some_and(|word| is_plain_option(word) || is_count(word)));
        let has_option = |letters: &[char]| {
            arguments
                .iter()
                .filter_map(Word::known)
                .any(|word| word.starts_with('-') && word.contains(letters))
        };
        match program {
            _ if SELF_CONTAINED.contains(&program) => true,
            _ if FILE_USERS.contains(&program) => operands.all(|word| self.place_named(word).is_some()),
            _ if FILTERS.contains(&program) => {
                let reads_more = has_option(if program == "grep" { &['f', 'r', 'R'] } else { &['f', 'L'] });
                !reads_more && operands.skip(1).all(|word| self.place_named(word).is_some())
            }
            // It finds a project of its own accord, and runs that one's Python.
            "uv" => false,
            _ if program.contains('/') && self.place_named(Some(program)).is_none() => false,
            _ => self.place_named(script_run_by(words)).is_some_and(|script| {
                let is_the_projects = |word: &str| word.starts_with('.') && !word.starts_with("..");
                !arguments.iter().filter_map(Word::known).any(is_the_projects) && is_self_contained(&script)
            }),
        }
    }

    /// Returns the path that a word names, if that is the user's.
    fn place_named(&self, word: Option<&str>) -> Option<PathBuf> {
        let word = word?;
        let path = self.home.map_or_else(|| word.into(), |home| files::with_home(word, home));
        self.is_the_users(&path).then_some(path)
    }

    /// Says whether no agent can have written the path, nor a link on the way to it.
    fn is_the_users(&self, path: &Path) -> bool {
        let is_an_agents = |real: PathBuf| {
            self.checkouts.iter().any(|root| real.starts_with(root))
                || self.fence.may_write_real(&real).is_ok()
        };
        path.starts_with("/dev")
            || (path.is_absolute() && !path.ancestors().flat_map(Path::canonicalize).any(is_an_agents))
    }
}

/// Only a script can be looked into. A compiled program is judged by its name.
fn is_self_contained(script: &Path) -> bool {
    let text = files::read_authored(script, SCRIPT_BYTES).ok().flatten().unwrap_or_default();
    let name = script.file_name().unwrap_or_default().to_string_lossy();
    let is_comment = |line: &str| ["#", "//", "/*"].iter().any(|start| line.trim_start().starts_with(start));
    let mut code = text.lines().filter(|line| !is_comment(line) || line.contains("uv run"));
    let has_sign = |line: &str| {
        let mut words = line.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        line.contains("./")
            || line.contains("uv run")
            || line.contains("go test")
            || imports_from_the_folder(line)
            || words.any(|word| SIGNS_OF_THE_PROJECT.contains(&word))
    };
    !has_sign(&name) && !code.any(has_sign)
}

/// Python and Node look for modules in the working folder when their program is not a file.
fn imports_from_the_folder(line: &str) -> bool {
    let is_interpreter = |word: &&str| {
        let name = word.rsplit(|c: char| !c.is_alphanumeric() && c != '.').next().unwrap_or(word);
        name.starts_with("python") || name == "node"
    };
    let mut words = line.split_whitespace();
    words.find(is_interpreter).is_some()
        && words.next().is_none_or(|next| next.starts_with(['-', '<', '|', ')']))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use snaga_shared::SessionId;
    use snaga_shared::paths::Paths;

    use super::*;
    use crate::settings::{Environment, Settings};

    #[test]
    fn only_what_touches_nothing_of_the_projects_leaves_the_sandbox() {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        let project = home.join("project");
        fs::create_dir_all(project.join(".git")).unwrap();
        fs::write(home.join("ring.py"), "# make a sound\nprint('\\a')").unwrap();
        fs::write(home.join("format.sh"), "npx prettier --write \"$1\"").unwrap();
        fs::write(home.join("parse.sh"), "name=$(python3 -c 'import json')").unwrap();
        fs::write(home.join("build.sh"), "/usr/bin/make test").unwrap();
        fs::write(project.join("check.sh"), "true").unwrap();
        std::os::unix::fs::symlink(project.join("check.sh"), home.join("linked.sh")).unwrap();
        let paths = Paths { config: home.join("config"), data: home.join("data") };
        let environment = Environment::default().with("HOME", &home);
        let fence = Fence::new(&Settings::default(), &project, &paths, SessionId(1), &environment);
        let surveyor = Surveyor { fence: &fence, home: Some(&home), checkouts: vec![project] };

        let clear = [
            "jq -r '.tool_input.command' >> ~/commands.txt",
            r#"input=$(cat); if echo "$input" | grep -q rm; then echo no >&2; exit 2; fi"#,
            "notify-send done 2>/dev/null || true",
            r#"python3 "$HOME/ring.py" --loud"#,
            "~/ring.py",
        ];
        let confined = [
            "./check.sh",
            r#""$CLAUDE_PROJECT_DIR"/check.sh"#,
            "npm test",
            "jq -r .tool_input.file_path | xargs prettier --write",
            "cat TODO.md",
            "cat < TODO.md",
            "grep -r TODO",
            "jq -f filter.jq",
            "cat >> log.txt",
            "cat >> ~/project/log.txt",
            "python3 -c 'import json'",
            "PATH=bin cat",
            "$TOOL",
            "sh ~/format.sh",
            "sh ~/linked.sh",
            "sh ~/parse.sh",
            "sh ~/build.sh",
            ".venv/bin/python ~/ring.py",
            "uv run ~/ring.py",
        ];
        for command in clear {
            assert!(surveyor.keeps_clear(command), "{command}");
        }
        for command in confined {
            assert!(!surveyor.keeps_clear(command), "{command}");
        }
    }
}
