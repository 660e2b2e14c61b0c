//! A lead lands the work of its sub-agents.

use super::*;

/// The lead `s` starts `s.w` in a worktree, lands it once it has reported, and repeats what it is told then.
fn play(world: &World, work: &'static str) {
    world.model.play(move |exchange| {
        let request = exchange.request.clone();
        let last = request.messages().last().unwrap().to_string();
        exchange.reply(match (request.system().contains("You lead"), request.results().last()) {
            (true, None) => {
                call("start_agent", json!({"role": "w", "brief": "Do the work", "worktree": true}))
            }
            (true, _) if last.contains("Its report") => call("land_agent", json!({"name": "s.w"})),
            (false, None) => shell(work),
            (_, Some(result)) => say(*result),
        });
    });
}

#[test]
fn a_lead_lands_uncommitted_work_in_its_own_worktree_and_then_lands_itself() {
    let world = repository();
    world.run(&["new", "-d", "-s", "s", "--worktree", "--multi"]).ok();
    world.in_worktree("s", "echo lead > two");
    play(&world, "echo agent > one");
    assert_has(world.ask("Lead the work"), "Landed 1 commit on snaga/s");
    let requests = world.model.requests();
    let of_agent = requests.iter().find(|request| request.system().contains("You are a sub-agent")).unwrap();
    assert_has(of_agent.system(), "git worktree of your own, on the branch snaga/s.w");
    for part in ["Its branch is snaga/s.w", "one | 2 +-", "1 file changed"] {
        assert_has(world.model.last().text(), part);
    }
    assert_eq!(world.in_worktree("s", "git status --short; cat one two"), " M two\nagent\nlead\n");

    assert_has(world.land(&["-t", "s"]).ok(), "The worktree is removed");
    assert_eq!(world.history(), ["first", "Do the work", "Lead the work"]);
    assert_eq!(world.listed("s.w")["workspace"], json!(world.project));
}

#[test]
fn a_landing_that_a_lead_asks_for_happens_once_across_a_crash() {
    let world = repository();
    world.configure(format!("land.check = '{}'", world.held_check()));
    play(&world, "echo agent > one");
    world.run(&["new", "-d", "-s", "s", "--multi", "go"]).ok();
    world.await_check("s.w");
    world.crash_broker();
    world.pass_check("s.w");
    world.wait().ok();
    assert_eq!(world.history(), ["first", "Do the work"]);
    assert_has(world.model.last().results().last().unwrap(), "Landed 1 commit on main");
}

#[test]
fn a_lead_cannot_land_what_it_may_not_write() {
    let world = repository();
    world.as_user("mkdir .snaga; touch .snaga/config.toml; save Settings");
    let by_plumbing = "id=$(echo 'theme = \"dark\"' | git hash-object -w --stdin); \
        git update-index --cacheinfo 100644,$id,.snaga/config.toml; git update-index --assume-unchanged .snaga/config.toml";
    play(&world, by_plumbing);
    world.run(&["new", "-d", "-s", "s", "--multi"]).ok();
    assert_has(world.ask("go"), "only the user can land a change to .snaga/config.toml");
    assert_eq!(world.read(".snaga/config.toml"), "");
}

#[test]
fn a_sub_agent_whose_lead_has_landed_lands_where_the_lead_did() {
    let world = repository();
    world.run(&["new", "-d", "-s", "s", "--worktree", "--multi"]).ok();
    world.in_worktree("s", "echo lead > two; save Lead");
    world.model.play(|exchange| {
        let is_first =
            exchange.request.system().contains("You lead") && exchange.request.results().is_empty();
        let start = call("start_agent", json!({"role": "w", "brief": "Wait", "worktree": true}));
        exchange.reply(if is_first { start } else { say("done") });
    });
    world.ask("go");
    world.in_worktree("s.w", "echo agent > one; save Agent");
    assert_has(world.land(&["-t", "s"]).ok(), "The worktree is removed");
    assert_has(world.land(&["-t", "s.w"]).ok(), "Landed 1 commit on main");
    assert_eq!(world.history(), ["first", "Lead", "Agent"]);
}
