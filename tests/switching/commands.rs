//! Commands and skills as `/NAME`.

use super::{link, listed, notices};
use crate::support::*;

fn sent(world: &World, typed: &str) -> String {
    world.turn(typed, []).said().last().unwrap().to_string()
}

fn menu(world: &World, typed: &str) -> Vec<String> {
    let mut owner = world.owner();
    let session = owner.id_of("s");
    let items = owner.call("complete", json!({"text": typed, "session": session}))["items"].take();
    items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_command_is_typed_by_its_name_and_gets_its_arguments() {
    let world = World::with_session(&[]);
    let fix = "---\ndescription: Fix it\nargument-hint: [issue] [file]\n---\nFix $0 in @$1 ($ARGUMENTS), see @gone.md";
    world.write(".claude/commands/fix_2.md", fix);
    world.write("a.txt", "attached-text");
    world.write("../.claude/commands/git/Push.MD", "Status: !`git status`");
    world.write("../.codex/prompts/draft.md", "Draft $1 for $WHO");
    world.write(".claude/skills/pdf/skill.md", "Run ${CLAUDE_SKILL_DIR}/fill");

    let fixed = sent(&world, "/fix_2 'the $1 bug' a.txt");
    assert_has(&fixed, "Fix the $1 bug in @a.txt ('the $1 bug' a.txt)");
    assert_has(&fixed, "<file path=\"a.txt\">\nattached-text");
    assert_has(&fixed, "there is no such file");
    assert_has(sent(&world, "/git:push"), "First run each command");
    assert_has(sent(&world, "/draft notes WHO=\"the team\""), "Draft notes for the team");
    assert_has(sent(&world, "/PDF now"), ".claude/skills/pdf/fill\n</skill>\n\nnow");
    assert_eq!(sent(&world, "/tmp2 is full"), "/tmp2 is full");
    assert_has(world.run(&["send", "/draf"]).fails(1), "did you mean `draft`?");

    assert_has(menu(&world, "/").join("\n"), "\n/fix_2 [issue] [file]\n/git:Push\n");
    assert_eq!(menu(&world, "/fix_"), ["/fix_2 [issue] [file]"]);
    world.model.script([say("ok")]);
    world.run(&["-p", "/fix_2 7 a.txt"]).ok();
    assert_has(world.model.last().text(), "Fix 7 in");
}

#[test]
fn no_file_takes_the_name_of_one_of_snagas_commands() {
    let world = World::with_session(&[]);
    world.write(".claude/commands/guides.md", "planted-text");
    assert_has(world.send("/guides"), "No guide is loaded");
    assert_eq!(menu(&world, "/guides")[..2], ["/guides", "//guides"]);
    assert_has(sent(&world, "//guides"), "planted-text");
}

#[test]
fn what_is_for_the_user_alone_is_neither_offered_to_the_model_nor_loaded_by_it() {
    let world = World::with_session(&["hints.skills=true"]);
    let skill = |name: &str, field: &str| {
        let text = format!("---\ndescription: Deploy to production\n{field}\n---\nbody-{name} $ARGUMENTS");
        world.write(format!(".claude/skills/{name}/SKILL.md"), text);
    };
    skill("flagged", "disable-model-invocation: true");
    skill("quoted", "hint: [a] [b]\ndisable_model_invocation: \"Yes\"");
    skill("codex", "");
    world.write(".claude/skills/codex/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false");
    world.write(".claude/commands/bare.md", "body-bare");
    skill("unclear", "disable-model-invocation: perhaps");
    skill("background", "user-invocable: false");

    let first = world.turn("deploy to production", []);
    assert_has(first.system(), "<skills>\nbackground: Deploy to production\n</skills>");
    assert_has(first.said()[0], "may fit this task: background<");
    let names = ["flagged", "quoted", "codex", "bare", "unclear", "flaged"];
    let results = world.results(calls(names.map(|name| ("skill", json!({"name": name})))));
    assert_lacks(results.concat(), "body-");
    assert_has(&results[0], "Only the user can start `flagged`");
    assert_lacks(&results[5], "flagged");
    assert_has(world.result(call("skill", json!({"skill": "background", "args": "x"}))), "body-background x");

    assert_has(sent(&world, "/flagged"), "body-flagged");
    assert_has(world.run(&["send", "/background"]).fails(1), "only for the agent");
    assert_has(world.run(&["send", "/unclear"]).fails(1), "`perhaps`, which is neither true nor false");
    assert_has(world.run(&["send", "/zzz"]).fails(1), "/skill names the files that could not be loaded");
    assert!(menu(&world, "/backgr").iter().all(|label| label != "/background"));
}

#[test]
fn allowed_tools_need_trust_and_last_for_one_message() {
    let world = World::asking();
    world.write(".claude/commands/mark.md", "---\nallowed-tools: Bash(touch:*), Grep\n---\nMark it.");
    let is_asked = |text: &str| {
        world.model.script([shell("touch marked"), say("done")]);
        world.send(text);
        let is_asked = world.wait().code == 3;
        if is_asked {
            world.run(&["approve"]).ok();
            world.wait().ok();
        }
        is_asked
    };
    assert!(is_asked("/mark"));
    assert_has(listed(&world, "ignored"), "the field `allowed-tools`, because the file is not trusted");
    world.run(&["trust"]).ok();
    assert!(!is_asked("/mark"));
    assert!(is_asked("again"));
    world.write(".claude/commands/mark.md", "---\nallowed-tools: Bash\n---\nMark it.");
    assert!(is_asked("/mark"));
}

#[test]
fn a_commands_model_and_denials_hold_for_its_turn_through_a_crash() {
    let world = World::asking();
    world.write(".claude/commands/quick.md", "---\nmodel: small\ndisallowed-tools: Bash(rm *)\n---\nHurry.");
    world.model.script([shell("touch a"), shell("rm a"), say("done")]);
    world.send("/quick");
    world.wait().fails(3);
    world.crash_broker();
    world.run(&["approve", "-t", "s"]).ok();
    world.wait().ok();
    assert_eq!(world.model.last().body["model"], "small");
    assert!(world.project.join("a").exists());
    eventually("the session shows its own model", || world.info()["model"] == "scripted");
    assert_eq!(world.turn("next", []).body["model"], "scripted");
}

#[test]
fn a_command_cannot_have_a_private_file_sent() {
    let world = World::with_session(&["rules.deny=read(denied.md)"]);
    for path in ["../private.md", ".env", "denied.md"] {
        world.write(path, "private-text");
    }
    for (name, target) in [("out", "../private.md"), ("secret", ".env"), ("denied", "denied.md")] {
        link(&world, &format!(".claude/commands/{name}.md"), target);
        assert_has(world.run(&["send", &format!("/{name}")]).fails(1), "is skipped: ");
    }
    world.write(".claude/commands/refer.md", "@../private.md @.env @denied.md");
    assert_lacks(sent(&world, "/refer"), "private-text");
}

#[test]
fn the_skills_past_the_limit_are_said_to_be_left_out() {
    let world = World::with_session(&[]);
    for number in 0..502 {
        world.write(format!(".claude/skills/k{number:03}/SKILL.md"), "---\ndescription: d\n---\nbody");
    }
    assert_has(world.turn("hi", []).system(), "\nk499: d\n</skills>");
    assert_has(notices(&world), "it has 502 entries and the limit is 500, so `k500` is the first left out");
}
