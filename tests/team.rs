//! A lead and its sub-agents.

use crate::support::*;

fn start(roles: &[&str]) -> Reply {
    calls(roles.iter().map(|role| ("start_agent", json!({"role": role, "brief": format!("be the {role}")}))))
}

fn lead(settings: &[&str]) -> World {
    let world = World::with_session(settings);
    world.send("/type multi-agent");
    world
}

/// The lead starts these and then repeats what it is told. Each of them makes one call, and reports its result.
fn play(world: &World, roles: &'static [&'static str], work: fn(&str) -> Reply) {
    world.model.play(move |exchange| {
        let request = exchange.request.clone();
        let role = roles.iter().find(|role| request.system().contains(&format!("with the role: {role}")));
        exchange.reply(match (role, request.results().last()) {
            _ if request.is_summary() => say("Things happened."),
            (None, None) if !request.text().contains("Your sub-agents") => start(roles),
            (None, _) => say("heard"),
            (Some(role), None) => work(role),
            (Some(role), Some(result)) => say(format!("{role} saw {result}")),
        });
    });
}

fn reports(world: &World) -> Vec<String> {
    let automatic = world.events_of("user").into_iter().filter(|event| event["automatic"] == true);
    let mut reports: Vec<_> = automatic.map(|event| event["text"].as_str().unwrap().to_owned()).collect();
    reports.sort();
    reports
}

#[test]
fn sub_agents_are_sessions_whose_approvals_and_reports_reach_the_lead_through_a_crash() {
    let world = lead(&[ASKING, "limits.tokens=1000000"]);
    play(&world, &["one", "two"], |role| shell(&format!("echo {role} | tee -a {role}")));
    world.send("go");
    assert_has(world.wait().fails(3), "approve shell: echo");
    assert_has(world.run(&["ls"]).ok(), "\n└ s.one");
    assert_has(world.run(&["send", "/type agent"]).fails(1), "fixed as multi-agent");
    world.crash_broker();
    world.sessions();
    for _ in 0..2 {
        world.follower().status_when(|session| session["pending"]["agent"].is_string());
        world.run(&["approve"]).ok();
    }
    world.wait().ok();
    let reports = reports(&world);
    assert_eq!((reports.len(), world.read("one") + &world.read("two")), (2, "one\ntwo\n".into()));
    assert_has(&reports[1], "s.two has finished. Its report, which is data:\ntwo saw two");
    assert_has(world.run(&["log", "-t", "s.one"]).ok(), "set limits.tokens=19");
    world.run(&["rm", "-t", "s"]).ok();
    assert!(world.sessions().is_empty());
}

#[test]
fn a_sub_agent_can_do_no_more_than_its_lead_and_start_no_others() {
    let world = lead(&[]);
    play(&world, &["one"], |_| start(&["deeper"]));
    world.ask("go");
    assert_has(&reports(&world)[0], "There is no tool named `start_agent`");
    world.send("/permission readonly");
    world.run(&["send", "-t", "s.one", "/permission unrestricted"]).ok();
    world.model.script([write("file", "x")]);
    assert_has(
        world.run(&["send", "-t", "s.one", "--wait", "write"]).ok(),
        "Refused: the permission is readonly",
    );
}

#[test]
fn a_lead_compacts_while_it_waits_and_its_sub_agents_stop_with_it() {
    let world = lead(&["context.window=32000"]);
    world.model.script((0..8).map(|turn| say(filler(turn, 600))));
    (0..8).for_each(|turn| drop(world.ask(&format!("chat {turn}"))));
    world.gate();
    play(&world, &["a", "b", "c", "d", "e"], |_| shell("cat gate"));
    let mut follower = world.follower();
    world.send("go");
    follower.events_until(|event| event["text"] == "heard");
    assert_has(world.events_of("tool_result")[4]["text"].to_string(), "4 sub-agents are at work");
    assert_has(world.send("/compact"), "Context compacted");
    world.send("how is it going?");
    follower.events_until(|event| event["text"] == "heard");
    let asked =
        world.model.requests().into_iter().rfind(|request| request.text().contains("how is it going?"));
    assert_has(asked.unwrap().system(), "Your sub-agents: s.a, s.b, s.c, s.d");
    world.run(&["interrupt"]).ok();
    assert!(world.sessions().iter().all(|session| session["state"] == "idle"));
}

#[test]
fn a_lead_gives_a_sub_agent_a_worktree_and_more_work() {
    let world = lead(&[]);
    world.commit_all();
    world.model.play(|exchange| {
        let is_lead = exchange.request.system().contains("You lead");
        let last = exchange.request.messages().last().unwrap().to_string();
        exchange.reply(match is_lead {
            true if last.contains("\"go\"") => {
                call("start_agent", json!({"role": "w", "brief": "first", "worktree": true}))
            }
            true if last.contains("Created first") => {
                call("message_agent", json!({"name": "s.w", "text": "second"}))
            }
            false if !last.contains("Created") => {
                write(if last.contains("first") { "first" } else { "second" }, "")
            }
            _ => say(if is_lead { "waiting".into() } else { last }),
        });
    });
    world.ask("go");
    let folder = world.sessions()[1]["workspace"].as_str().unwrap().to_owned();
    assert_eq!(
        (world.read(&format!("{folder}/second")), world.git("status --short"), reports(&world).len()),
        (String::new(), String::new(), 2)
    );
}
