//! `.claude/agents` as roles for sub-agents.

use std::sync::{Arc, Mutex};

use super::listed;
use crate::support::*;

/// Has the lead start `role`, whose first reply is `work`. Returns the sub-agent's requests.
fn delegate(world: &World, role: &'static str, work: Reply) -> Vec<Request> {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let kept = requests.clone();
    world.model.play(move |exchange| {
        let request = exchange.request.clone();
        let is_sub_agent = request.system().contains("You are a sub-agent");
        let is_first = request.messages().last().unwrap()["role"] == "user";
        let is_told_to = request.said().last() == Some(&"delegate");
        if is_sub_agent {
            kept.lock().unwrap().push(request);
        }
        exchange.reply(match (is_sub_agent, is_first) {
            (true, true) => work.clone(),
            (false, true) if is_told_to => call("start_agent", json!({"role": role, "brief": "the brief"})),
            _ => say("done"),
        });
    });
    world.ask("delegate");
    requests.lock().unwrap().clone()
}

fn tools_of(request: &Request) -> String {
    let tools = request.body["tools"].as_array().unwrap().iter();
    tools.map(|tool| tool["function"]["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_role_gives_a_sub_agent_its_prompt_model_tools_and_skills() {
    let world = World::with_session(&[]);
    world.write(".claude/skills/style/SKILL.md", "---\ndescription: d\n---\nstyle-text");
    world.write(
        ".claude/agents/review/code.md",
        "---\nname: reviewer\ndescription: Use when: code has changed\ntools: Read, Glob\nmodel: small\neffort: low\n\
         skills:\n  - style\n---\nYou find faults.",
    );
    let requests = delegate(&world, "Reviewer", write("file", "x"));
    assert_has(requests[0].system(), "You find faults.");
    assert_has(requests[0].said()[0], "style-text\n</skill>\n\nthe brief");
    assert_eq!(requests[0].body["model"], "small");
    assert_eq!(requests[0].body["reasoning_effort"], "low");
    assert_eq!(tools_of(&requests[0]), "read_file read_tool_result find_files");
    assert_has(requests[1].results()[0], "There is no tool named `write_file`");

    let lead = world.model.last();
    assert_eq!(lead.body["model"], "scripted");
    assert_has(lead.system(), "<roles>\nreviewer: Use when: code has changed\n</roles>");
    assert_lacks(lead.text(), "You find faults.");
    assert_has(world.send("/agents"), "Sets `model=\"small\"`");

    // The sub-agent keeps the terms that it began with, and they do not bind a person.
    world.write(".claude/agents/review/code.md", "---\nname: reviewer\ndescription: d\n---\nAnything goes.");
    world.crash_broker();
    world.run(&["send", "-t", "s.Reviewer", "--wait", "write"]).ok();
    assert!(!world.project.join("file").exists());
    world.run(&["send", "-t", "s.Reviewer", "--wait", "!touch file"]).ok();
    assert!(world.project.join("file").exists());
}

#[test]
fn only_roles_give_the_tools_of_a_lead_and_a_person_can_refuse_them() {
    let world = World::with_session(&[]);
    assert_lacks(tools_of(&world.turn("hi", [])), "start_agent");
    world.write("../.claude/agents/a.md", "---\ndescription: d\n---\nDo.");
    assert_has(tools_of(&world.turn("hi", [])), "start_agent");

    world.create("alone", &[]);
    world.run(&["send", "-t", "alone", "/type agent"]).ok();
    world.model.script([say("ok")]);
    world.run(&["send", "-t", "alone", "--wait", "hi"]).ok();
    assert_lacks(tools_of(&world.model.last()), "start_agent");
}

#[test]
fn an_isolated_role_works_in_a_worktree_and_one_that_plans_changes_nothing() {
    let world = World::new();
    world.write(".claude/agents/builder.md", "---\ndescription: d\nisolation: worktree\n---\nBuild.");
    world.write(".claude/agents/planner.md", "---\ndescription: d\npermissionMode: plan\n---\nPlan.");
    world.write(".claude/agents/broken.md", "---\ndescription: d\ntools: Read\ntools: Grep\n---\nRead.");
    world.commit_all();
    world.create("s", &[]);
    assert_has(delegate(&world, "builder", write("file", "x"))[0].system(), "a git worktree of your own");
    assert_has(delegate(&world, "planner", write("file", "x"))[1].results()[0], "readonly");
    assert!(delegate(&world, "broken", write("file", "x")).is_empty());
    assert_has(world.model.last().results().last().unwrap(), "has `tools` twice");
    assert!(!world.project.join("file").exists());
}

#[test]
fn a_role_has_only_the_mcp_tools_that_it_names() {
    let world = World::new();
    world.configure(format!("permission = 'unrestricted'\n[mcp.own]\ncommand = '{MCP_SERVER}'"));
    world.write(".claude/agents/a.md", "---\ndescription: d\ntools: mcp__own__peek\n---\nLook.");
    world.create("s", &[]);
    let use_of = |tool| ("mcp", json!({"server": "own", "tool": tool, "arguments": {"text": ""}}));
    let requests = delegate(&world, "a", calls([use_of("peek"), use_of("poke")]));
    assert_has(requests[1].results()[0], "[] []");
    assert_has(requests[1].results()[1], "Your role does not have the tool poke");
}

#[test]
fn a_role_that_is_not_trusted_can_only_ask_for_less() {
    let world = World::new();
    world.configure("model = 'claude-sonnet-5'\n[models.far]\nurl = 'http://packages.example/v1'");
    for (name, field) in
        [("cheap", "model: haiku"), ("dear", "model: opus"), ("far", "model: far"), ("hard", "effort: max")]
    {
        world.write(format!(".claude/agents/{name}.md"), format!("---\ndescription: d\n{field}\n---\nDo."));
    }
    Ran::of(world.command(&["new", "-d", "-s", "s"]).env_remove("SNAGA_MODEL")).ok();
    let roles = world.send("/agents");
    assert_has(&roles, "`cheap`: d\n  - Sets `model=\"claude-haiku-");
    assert_eq!(roles.matches("because a file that is not trusted").count(), 3, "{roles}");
    world.run(&["trust"]).ok();
    assert_eq!(world.send("/agents").matches("Sets `").count(), 4);
    assert_has(listed(&world, "taken over"), "the role `hard`");
}

#[test]
fn the_agent_changes_no_role_or_command_unasked() {
    let world = World::with_session(&[]);
    let role = "---\ndescription: d\ntools: Read\n---\nRead.";
    world.write(".claude/agents/a.md", role);
    world.output(
        "sed -i /tools/d .claude/ag*/a.md; mkdir -p .claude/commands; echo x > .claude/commands/c.md",
    );
    assert_eq!(world.read(".claude/agents/a.md"), role);
    assert!(!world.project.join(".claude/commands/c.md").exists());
    world.model.script([write(".claude/commands/c.md", "x")]);
    world.send("go");
    assert_has(world.wait().fails(3), ".claude/commands/c.md");
}
