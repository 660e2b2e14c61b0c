//! Chooses what git is told of a repository's configuration, which a confined command may have written.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// None of these names a program, or a place to write to. A `*` stands for the rest of a key, or for the part
/// of it that its writer chooses.
const HARMLESS: [&str; 41] = [
    "author.*",
    "branch.*.merge",
    "branch.*.remote",
    "committer.*",
    "core.attributesfile",
    "core.autocrlf",
    "core.bare",
    "core.checkstat",
    "core.eol",
    "core.excludesfile",
    "core.filemode",
    "core.ignorecase",
    "core.logallrefupdates",
    "core.precomposeunicode",
    "core.repositoryformatversion",
    "core.safecrlf",
    "core.sharedrepository",
    "core.sparsecheckout*",
    "core.symlinks",
    "core.trustctime",
    "diff.algorithm",
    "diff.renamelimit",
    "diff.renames",
    "extensions.*",
    // A filter that is required fails without its program, so nothing is ever committed unencrypted.
    "filter.*.required",
    "gpg.format",
    "i18n.*",
    "index.*",
    "lfs.fetchexclude",
    "lfs.fetchinclude",
    "lfs.url",
    "merge.conflictstyle",
    "merge.directoryrenames",
    "merge.renamelimit",
    "merge.renames",
    "merge.renormalize",
    "remote.*.fetch",
    "remote.*.promisor",
    "remote.*.url",
    "status.showuntrackedfiles",
    "user.*",
];

/// With this, git would read a second file of the repository's.
const WORKTREE_CONFIG: &str = "extensions.worktreeconfig";

const SIGNING: &str = "commit.gpgsign";

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: OsString,
    pub value: OsString,
}

/// What stands in for a repository's configuration. The user's own files apply beneath it.
#[derive(Default)]
pub struct Config {
    pub settings: Vec<Setting>,
    /// These can hold a password, and so are not written to a file.
    pub urls: Vec<Setting>,
    /// These make the checkout a sparse one, and a worktree that is made from it needs them too.
    pub sparseness: Vec<Setting>,
    /// The user has all their commits signed, and this repository is no exception.
    pub signs: bool,
}

impl Config {
    /// `listing` is what `git config -z --show-scope --list` prints. A commit gets `email` if git knows none.
    pub fn from_listing(listing: &[u8], email: Option<&str>) -> Self {
        let mut config = Self::default();
        let mut author = vec![
            Setting::new("user.name", "snaga"),
            Setting::new("user.email", email.unwrap_or("snaga@localhost")),
        ];
        let mut fields = listing.split(|byte| *byte == 0);
        while let Some((scope, entry)) = fields.next().zip(fields.next()) {
            let setting = Setting::parse(entry);
            author.retain(|default| default.key != setting.key);
            match scope {
                b"system" | b"global" => config.note_users(setting),
                b"local" => config.take_repositorys(setting),
                b"worktree" => {
                    let is_sparseness = setting.is("core.sparsecheckout*") || setting.is("index.sparse");
                    config.sparseness.extend(is_sparseness.then(|| setting.clone()));
                    config.take_repositorys(setting);
                }
                _ => {}
            }
        }
        config.settings.extend(author);
        config
    }

    /// The user's filters, merge drivers and signing apply. Their hooks and their way of merging do not.
    fn note_users(&mut self, setting: Setting) {
        if setting.is(SIGNING) {
            self.signs = setting.is_on();
        } else if setting.is("branch.*.mergeoptions") {
            self.settings.push(Setting::new(setting.key, ""));
        } else if setting.is("hook.*.command") {
            let hook = setting.key.as_bytes().strip_suffix(b"command").unwrap_or_default();
            self.settings.push(Setting::new(OsStr::from_bytes(&[hook, b"enabled"].concat()), "false"));
        }
    }

    fn take_repositorys(&mut self, setting: Setting) {
        if setting.is(SIGNING) {
            self.signs &= setting.is_on();
        } else if !setting.is(WORKTREE_CONFIG) && HARMLESS.iter().any(|pattern| setting.is(pattern)) {
            if setting.is("*.url") { &mut self.urls } else { &mut self.settings }.push(setting);
        }
    }
}

impl Setting {
    fn new(key: impl Into<OsString>, value: &str) -> Self {
        Self { key: key.into(), value: value.into() }
    }

    fn parse(entry: &[u8]) -> Self {
        let mut parts = entry.splitn(2, |byte| *byte == b'\n');
        let key = OsStr::from_bytes(parts.next().unwrap_or_default()).to_owned();
        Self { key, value: OsStr::from_bytes(parts.next().unwrap_or(b"true")).to_owned() }
    }

    fn is(&self, pattern: &str) -> bool {
        let key = self.key.as_bytes();
        match pattern.split_once('*') {
            Some((start, end)) => {
                key.strip_prefix(start.as_bytes()).is_some_and(|rest| rest.ends_with(end.as_bytes()))
            }
            None => key == pattern.as_bytes(),
        }
    }

    fn is_on(&self) -> bool {
        !["", "0", "false", "no", "off"].iter().any(|off| self.value.eq_ignore_ascii_case(off))
    }
}

/// Writes settings out as a file that git reads back as just these.
pub fn file_of(settings: &[Setting]) -> Vec<u8> {
    let is_dot = |byte: &u8| *byte == b'.';
    let mut file = Vec::new();
    for Setting { key, value } in settings {
        let key = key.as_bytes();
        let Some((first, last)) = key.iter().position(is_dot).zip(key.iter().rposition(is_dot)) else {
            continue;
        };
        let subsection = if first < last { quoted(&key[first + 1..last]) } else { Vec::new() };
        let value = quoted(value.as_bytes());
        file.extend(
            [b"[", &key[..first], &subsection, b"]\n", &key[last + 1..], b" =", &value, b"\n"].concat(),
        );
    }
    file
}

/// Returns a space, and the text in git's quotes.
fn quoted(text: &[u8]) -> Vec<u8> {
    let mut quoted = b" \"".to_vec();
    for &byte in text {
        match byte {
            b'\n' => quoted.extend(b"\\n"),
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn a_repository_can_name_no_program_and_no_place() {
        for (listing, key, expected) in [
            ("local\0filter.x.clean\nevil\0", "filter.x.clean", None),
            ("local\0filter.x.required.clean\nevil\0", "filter.x.required.clean", None),
            ("worktree\0merge.a=b.driver\nevil\0", "merge.a=b.driver", None),
            ("local\0lfs.extension.x.clean\nevil\0", "lfs.extension.x.clean", None),
            ("local\0include.path\nmore\0", "include.path", None),
            ("local\0core.worktree\n/\0", "core.worktree", None),
            ("local\0extensions.worktreeconfig\ntrue\0", "extensions.worktreeconfig", None),
            ("local\0remote.o.url\nhttps://me:pw@git.example\0", "remote.o.url", None),
            ("local\0filter.x.required\0", "filter.x.required", Some("true")),
            ("local\0extensions.objectformat\nsha256\0", "extensions.objectformat", Some("sha256")),
            ("global\0branch.main.mergeoptions\n--squash\0", "branch.main.mergeoptions", Some("")),
            ("global\0hook.lint.command\nmake\0", "hook.lint.enabled", Some("false")),
            ("global\0user.name\nAda\0", "user.name", None),
            ("local\0user.name\nAda\0", "user.name", Some("Ada")),
            ("local\0user.name\nAda\0", "user.email", Some("snaga@localhost")),
        ] {
            let settings = Config::from_listing(listing.as_bytes(), None).settings;
            let found = settings.iter().rfind(|setting| setting.key == key);
            assert_eq!(found.and_then(|setting| setting.value.to_str()), expected, "{listing:?}");
        }
    }

    #[test]
    fn only_the_user_turns_signing_on() {
        for (listing, signs) in [
            ("global\0commit.gpgsign\nYes\0", true),
            ("local\0commit.gpgsign\ntrue\0", false),
            ("global\0commit.gpgsign\0local\0commit.gpgsign\nfalse\0", false),
        ] {
            assert_eq!(Config::from_listing(listing.as_bytes(), None).signs, signs, "{listing:?}");
        }
    }

    #[test]
    fn no_key_or_value_breaks_out_of_its_place() {
        let settings = [
            Setting::new("user.name", "a\"\n[filter \"x\"]\nclean = evil \\"),
            Setting::new("branch.a.b\"] [filter \"x\\.remote", " # ; "),
        ];
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, file_of(&settings)).unwrap();
        let mut git = std::process::Command::new("git");
        git.current_dir("/");
        let listed = git.args(["config", "-z", "--list", "--file"]).arg(file.path()).output().unwrap().stdout;
        let entries = listed.split(|byte| *byte == 0).filter(|entry| !entry.is_empty());
        assert_eq!(entries.map(Setting::parse).collect::<Vec<_>>(), settings);
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn no_name_or_value_adds_a_line_to_the_file(
            name in junk::bytes("\"¦\\¦]¦[¦.¦ ¦#¦a"),
            value in junk::bytes("\n¦\r¦\"¦\\¦[core]¦fsmonitor = a"),
        ) {
            let without = |bytes: &[u8], unwanted: &[u8]| Vec::from_iter(bytes.iter().copied().filter(|it| !unwanted.contains(it)));
            let listing = [b"local\0branch.", &without(&name, b"\0\n")[..], b".merge\n", &without(&value, b"\0"), b"\0"].concat();
            let config = Config::from_listing(&listing, None);
            prop_assert_eq!(config.settings.len(), 3);
            let file = file_of(&config.settings);
            prop_assert_eq!(file.iter().filter(|byte| **byte == b'\n').count(), 6);
        }
    }
}
