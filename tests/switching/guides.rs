//! CLAUDE.md, Codex's files and imports.

use super::{link, listed, notices};
use crate::support::*;

/// Returns each word of the last request that begins with `rule-`, in order.
fn rules_sent(world: &World) -> String {
    let text = world.model.last().text();
    text.split_whitespace().filter_map(|word| word.strip_prefix("rule-")).collect::<Vec<_>>().join(" ")
}

#[test]
fn guides_of_all_kinds_load_in_order_and_snagas_own_is_last() {
    let world = World::with_session(&[]);
    let guides = [
        ("../.claude/CLAUDE.md", "own-claude"),
        ("../.claude/rules/a.md", "own-rule"),
        ("../.codex/AGENTS.override.md", "own-codex"),
        ("../CLAUDE.md", "above"),
        (".claude/CLAUDE.md", "folder"),
        (".claude/rules/deep/b.md", "rule"),
        ("claude.md", "claude"),
        ("AGENTS.override.md", "override"),
        ("CLAUDE.local.md", "local"),
        ("SNAGA.md", "snaga"),
    ];
    guides.iter().for_each(|(path, name)| world.write(path, format!("rule-{name}")));
    world.write("../.codex/AGENTS.md", "rule-replaced");
    world.write("AGENTS.md", "rule-replaced");
    world.turn("hi", []);
    assert_eq!(rules_sent(&world), guides.map(|(_, name)| name).join(" "));
    assert_has(listed(&world, "ignored"), "\nAGENTS.md: the guide, because AGENTS.override.md replaces it");

    world.write("../elsewhere/AGENTS.md", "rule-moved");
    world.model.script([say("ok"), say("ok")]);
    Ran::of(world.command(&["-p", "hi"]).env("CODEX_HOME", world.root.join("elsewhere"))).ok();
    assert_has(rules_sent(&world), "own-rule moved above");
    world.run(&["-p", "-c", "guides.agents_md=false", "hi"]).ok();
    assert_eq!(rules_sent(&world), "snaga");
}

#[test]
fn no_text_is_sent_twice() {
    let world = World::unrestricted();
    world.write("CLAUDE.md", "@AGENTS.md\n");
    world.write("AGENTS.md", "rule-shared @docs/a.md");
    link(&world, ".claude/CLAUDE.md", "AGENTS.md");
    world.write("CLAUDE.local.md", "rule-snaga\r\n");
    world.write("SNAGA.md", "rule-snaga");
    world.write("docs/a.md", "rule-a @b.md");
    world.write("docs/b.md", "rule-b @a.md @../AGENTS.md");
    world.write("docs/AGENTS.md", "rule-untouched");
    for folder in ["one", "two"] {
        world.write(format!("{folder}/AGENTS.md"), "rule-package");
        world.write(format!("{folder}/CLAUDE.md"), "@notes.md");
        world.write(format!("{folder}/notes.md"), format!("rule-{folder}"));
    }
    world.output("ls one/ two/");
    world.turn("again", []);
    assert_eq!(rules_sent(&world), "shared a b snaga one package two");
    assert_has(world.model.last().text(), "one/AGENTS.md applies here too");
    assert_lacks(world.model.last().text(), "no longer applies");
    assert_has(world.send("/guides"), "docs/b.md`");
    assert_eq!(notices(&world), "");
}

#[test]
fn an_import_follows_its_file_and_its_depth_is_bounded() {
    let world = World::with_session(&[]);
    world.write("CLAUDE.md", "@1.md, not `@6.md`, @types/node or me@6.md");
    (1..=6).for_each(|depth| world.write(format!("{depth}.md"), format!("rule-{depth} @{}.md", depth + 1)));
    world.turn("hi", []);
    assert_eq!(rules_sent(&world), "1 2 3 4 5");
    assert_has(notices(&world), "5.md is skipped: imports go at most 5 deep");
    world.write("2.md", "rule-edited");
    assert_has(world.turn("again", []).said()[1], "rule-edited");
}

#[test]
fn a_projects_import_stays_inside_it_and_out_of_secrets() {
    let world = World::with_session(&["rules.deny=read(denied.md)"]);
    world.write("../.claude/CLAUDE.md", "@own.md");
    for path in ["../.claude/own.md", "../outside.md", "../beyond.md", "../linked.md", "denied.md", ".git/x"]
    {
        world.write(path, format!("rule-{}", path.rsplit('/').next().unwrap()));
    }
    world.write(".env", "rule-env");
    link(&world, "out.md", "../linked.md");
    link(&world, "env.md", ".env");
    world.write("inner.md", "@../beyond.md");
    world.write("CLAUDE.md", "@~/outside.md @out.md @.env @env.md @denied.md @.git/x @inner.md");
    world.turn("hi", []);
    assert_eq!(rules_sent(&world), "own.md");
    for cause in
        ["only a trusted guide may import", "links to a file outside", "file of secrets", "git's own"]
    {
        assert_has(notices(&world), cause);
    }

    // Trust covers what this very text names, and nothing that the agent could swap in later.
    world.run(&["trust"]).ok();
    world.turn("again", []);
    assert_eq!(rules_sent(&world), "own.md outside.md");
    world.turn("edit", [shell("echo @../beyond.md >> CLAUDE.md")]);
    assert_lacks(rules_sent(&world), "beyond");
}

#[test]
fn a_rule_with_paths_arrives_with_the_first_file_that_it_is_about() {
    let world = World::unrestricted();
    world.write(".claude/rules/api.md", "---\npaths:\n  - \"src/**/*.{ts,tsx}\"\n---\nrule-api");
    world.write("src/a/b.ts", "");
    world.write("src/c.rs", "");
    world.result(call("read_file", json!({"path": "src/c.rs"})));
    assert_eq!(rules_sent(&world), "");
    world.result(call("read_file", json!({"path": "src/a/b.ts"})));
    world.crash_broker();
    world.output("true");
    assert_eq!(rules_sent(&world), "api");
    assert_lacks(world.model.last().text(), "no longer applies");
}

#[test]
fn a_deeper_file_that_is_not_loaded_is_named_even_after_a_write() {
    let world = World::unrestricted();
    world.write("docs/agents.md", "rule-page");
    world.write("docs/CLAUDE.md", b"caf\xe9");
    world.result(write("docs/new.txt", "x"));
    assert_eq!(rules_sent(&world), "");
    assert_has(notices(&world), "agents.md is skipped: it may be an ordinary page");
    assert_has(notices(&world), "CLAUDE.md is skipped: line 1 is not UTF-8");
}
