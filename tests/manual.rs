//! The manual against the binary.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    paths
        .filter(|path| path.extension().unwrap() == "md")
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// What stands between backticks, outside blocks of code.
fn spans() -> Vec<String> {
    let text: String = pages().iter().flat_map(|(_, text)| text.split("```").step_by(2)).collect();
    text.split('`').skip(1).step_by(2).map(str::to_owned).collect()
}

#[test]
fn subcommands_and_their_flags_exist_and_all_are_described() {
    let world = World::new();
    let spans = spans();
    let mut described = Vec::new();
    for span in spans.iter().filter(|span| span.starts_with("snaga ")) {
        let words: Vec<_> = span.split([' ', '[', ']', '\n']).skip(1).collect();
        let is_name = |word: &&&str| {
            **word == "-p" || (word.starts_with(char::is_lowercase) && word.chars().all(char::is_lowercase))
        };
        let command: Vec<_> = words.iter().take_while(is_name).copied().collect();
        let help = world.run(&[&command[..], &["--help"]].concat()).ok();
        words
            .iter()
            .filter(|word| word.starts_with('-'))
            .for_each(|flag| assert!(help.contains(flag), "{span}"));
        described.extend(command);
    }
    let help = world.run(&["--help"]).ok();
    for line in help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty()) {
        let name = line.split_whitespace().next().unwrap();
        assert!(name == "help" || described.contains(&name), "{name} is not described");
    }
    assert_has(world.run(&["completions", "bash"]).ok(), "--worktree");
    assert_has(world.run(&["manual"]).ok(), ".TH snaga");
}

#[test]
fn slash_commands_exist_and_all_are_described() {
    let world = World::with_session(&[]);
    let spans = spans();
    let help = world.send("/help");
    let names = spans.iter().filter_map(|span| span.strip_prefix('/')?.split(' ').next());
    let known: Vec<_> =
        help.lines().filter_map(|line| line.strip_prefix("- `/")?.split([' ', '`']).next()).collect();
    let is_command = |name: &&str| {
        !name.is_empty() && name.chars().all(char::is_lowercase) && !Path::new("/").join(name).exists()
    };
    names.clone().filter(is_command).for_each(|name| assert!(known.contains(&name), "there is no /{name}"));
    known.iter().for_each(|name| assert!(names.clone().any(|it| it == *name), "/{name} is not described"));
}

#[test]
fn settings_exist_and_all_are_described() {
    let source = include_str!("../broker/src/settings/mod.rs").split("\nsettings! {").nth(1).unwrap();
    let keys =
        source.lines().skip(1).take_while(|line| *line != "}").map(|line| line.split('"').nth(1).unwrap());
    let world = World::with_session(&[]);
    let spans = spans();
    keys.clone().for_each(|key| assert!(spans.iter().any(|span| span == key), "{key} is not described"));
    let is_setting = |span: &&String| {
        let in_a_table = span
            .split_once('.')
            .is_some_and(|(table, _)| keys.clone().any(|key| key.starts_with(&format!("{table}."))));
        in_a_table && span.chars().all(|c| c.is_lowercase() || "._".contains(c))
    };
    for key in spans.iter().filter(is_setting) {
        assert_lacks(world.run(&["send", &format!("/set {key}=[[]]")]).err, "unknown setting");
    }
}

#[test]
fn links_lead_to_pages_and_headings_that_exist() {
    for (page, text) in pages() {
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|it| !it.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                fs::read_to_string(if file.is_empty() { page.clone() } else { page.with_file_name(file) });
            let headings = target
                .unwrap_or_else(|_| panic!("{}: {link}", page.display()))
                .to_lowercase()
                .replace(',', "")
                .replace(' ', "-");
            assert!(
                anchor.is_empty() || headings.contains(&format!("#-{anchor}\n")),
                "{}: {link}",
                page.display()
            );
        }
    }
}
