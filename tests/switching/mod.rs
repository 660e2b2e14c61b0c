//! Files that were written for Claude Code or Codex.

mod commands;
mod encodings;
mod guides;
mod roles;

use std::os::unix::fs::symlink;

use crate::support::*;

/// Returns what `snaga doctor` lists under `name`, a line each.
fn listed(world: &World, name: &str) -> String {
    // Without a model to ask, doctor takes no reply from the test's script.
    let mut doctor = world.command(&["doctor", "--json"]);
    let checks = Ran::of(doctor.env_remove("SNAGA_BASE_URL")).json();
    let named = checks.as_array().unwrap().iter().filter(|check| check["name"] == name);
    named.map(|check| format!("{}\n", check["found"].as_str().unwrap())).collect()
}

fn notices(world: &World) -> String {
    world.events_of("notice").iter().map(|event| format!("{}\n", event["text"].as_str().unwrap())).collect()
}

/// Both paths are relative to the project.
fn link(world: &World, from: &str, to: &str) {
    let from = world.project.join(from);
    std::fs::create_dir_all(from.parent().unwrap()).unwrap();
    symlink(world.project.join(to), from).unwrap();
}

#[test]
fn doctor_lists_what_is_taken_over_and_each_thing_that_is_not() {
    let world = World::new();
    world.write("CLAUDE.md", "@.claude/style.md @gone.md");
    world.write(".claude/style.md", "Be brief.");
    world.write(".claude/commands/review.md", "---\ndescription: d\ncontext: fork\ncolor: red\n---\nLook.");
    world.write(".claude/commands/old.txt", "");
    world.write(".claude/skills/empty/notes.md", "");
    world.write(".claude/agents/a.md", "---\ndescription: d\ntools: Read, WebSearch\nmodel: haiku\n---\nDo.");
    world.write(".claude/output-styles/terse.md", "");
    world.write(".claude/statusline.sh", "");
    world.write(".codex/rules/default.rules", "");
    world.write("../.codex/config.toml", "model = 'm'\nbearer_token = 'hidden-value'");
    world.write(".snaga/workflows/w.toml", "[[stage]]\nname = 1");

    let taken = listed(&world, "taken over");
    for line in [
        "CLAUDE.md: the guide\n",
        ".claude/style.md: an import of CLAUDE.md\n",
        ".claude/commands/review.md: the command `review`\n",
        ".claude/agents/a.md: the role `a`\n",
    ] {
        assert_has(&taken, line);
    }
    let ignored = listed(&world, "ignored");
    for start in [
        "CLAUDE.md: the import @gone.md, because there is no such file",
        "review.md: the field `context`, because a skill runs in the conversation",
        "review.md: the field `color`, because",
        "review.md: the name /review, because snaga has a command of that name; type //review",
        "old.txt: the file, because its name does not end in .md",
        "skills/empty: this, because it is no folder with a SKILL.md",
        "a.md: `WebSearch` in `tools`, because",
        "a.md: `model: haiku`, because",
        ".claude/output-styles: all of it, because",
        ".claude: `statusline.sh`, because",
        ".codex/rules: all of it, because",
        "config.toml: the setting `model`, because snaga's `model` takes its place",
        "config.toml: `bearer_token`, because",
        "w.toml: the workflow, because w:2: ",
    ] {
        assert_has(&ignored, start);
    }
    assert_lacks(&ignored, "hidden-value");
    assert_lacks(&ignored, "style.md");

    world.model.play(|exchange| exchange.reply(say("OK")));
    assert_has(world.run(&["doctor"]).out, "\nnote  ignored: CLAUDE.md: the import");
}
