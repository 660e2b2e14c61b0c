//! What goes back to the agent.

use super::*;

/// The session `s` has committed a file of its own, and has changed `one` as the user has.
fn in_conflict() -> World {
    let world = repository();
    world.start_work("s", "echo a > a; save Harmless; echo agent > one; save Clashing");
    world.as_user("echo user > one; save Mine");
    world
}

fn assert_whole(world: &World) {
    let found = world.in_worktree("s", "git status --short --branch; cat one; git log -1 --format=%s; git rev-parse -q --verify MERGE_HEAD || true");
    assert_eq!(found, "## snaga/s\nagent\nClashing\n");
}

#[test]
fn the_agent_resolves_a_conflict_by_editing_the_file() {
    let world = in_conflict();
    world.model.script([shell("cat one"), write("one", "both\n"), say("resolved")]);
    let landing = world.land(&["-t", "s"]);
    assert_has(&landing.err, "s: The work goes back to the agent, because it conflicts");
    assert_has(landing.ok(), "The worktree is removed");
    let told = world.model.requests()[0].text();
    for fact in ["conflicts with main in one", "+<<<<<<<", " agent", "+user"] {
        assert_has(&told, fact);
    }
    assert_eq!(world.history(), ["first", "Mine", "Harmless", "Clashing"]);
    assert_eq!(world.read("one") + &world.git("status --short"), "both\n");
}

#[test]
fn the_agent_may_resolve_it_with_git_too() {
    let world = in_conflict();
    let rebase = "git merge --abort && git -c user.name=a -c user.email=a@b rebase -X theirs main";
    world.model.script([shell(rebase), say("resolved")]);
    world.land(&["-t", "s"]).ok();
    assert_eq!((world.history().len(), world.read("one")), (4, "agent\n".into()));
}

#[test]
fn the_agent_may_commit_the_open_merge() {
    let world = in_conflict();
    let commit = "echo both > one && git -c user.name=a -c user.email=a@b commit -qa --no-edit";
    world.model.script([shell(commit), say("resolved")]);
    world.land(&["-t", "s"]).ok();
    assert_eq!((world.model.last().results(), world.read("one")), (vec!["[exit 0]"], "both\n".into()));
}

#[test]
fn markers_never_land_and_the_others_go_on() {
    let world = in_conflict();
    world.start_work("b", "echo b > b; save Other");
    world.model.script([shell("echo note > note; git add one"), say("done"), say("really"), say("truly")]);
    let printed = world.refusal(&["-t", "s", "-t", "b"]);
    assert_has(&printed, "s: Not landed: after 3 tries by the agent, conflicts are not resolved in one");
    assert_has(&printed, "b: Landed 1 commit");
    assert_eq!(world.history(), ["first", "Mine", "Other"]);
    assert_whole(&world);
    assert_eq!(world.git("show refs/snaga/unfinished/s:note"), "note\n");
    assert_has(world.wait().fails(1), "conflicts are not resolved in one");
}

#[test]
fn a_conflict_without_markers_is_not_taken_for_resolved() {
    let world = repository();
    world.start_work("s", "echo agent > one");
    world.as_user("git rm -q one; save Drop");
    world.model.script([say("looks fine"), shell("git add one"), say("kept")]);
    world.land(&["-t", "s"]).ok();
    assert_has(world.model.requests()[0].text(), "modify/delete");
    assert_has(world.model.requests()[1].text(), "conflicts are not resolved in one");
    assert_eq!(world.read("one"), "agent\n");
}

#[test]
fn others_land_during_a_repair_and_an_interrupt_leaves_the_worktree_whole() {
    let world = in_conflict();
    world.start_work("b", "echo b > b; save Other");
    let landing = world.spawn(&["land", "-t", "s"]);
    let _unanswered = world.model.next();
    world.land(&["-t", "b"]).ok();
    world.run(&["interrupt", "-t", "s"]).ok();
    assert_has(Ran::after(landing).out, "Not landed: it was interrupted");
    assert_whole(&world);
}

#[test]
fn a_rebase_that_the_agent_leaves_open_is_taken_back() {
    let world = in_conflict();
    world.in_worktree("s", "git rebase main || true");
    world.model.script([say("no"), say("no"), say("no")]);
    assert_has(world.refusal(&["-t", "s"]), "`git rebase` is not finished");
    assert_whole(&world);
}

#[test]
fn a_failing_check_goes_back_with_its_output_across_a_compaction() {
    let world = repository();
    world.configure("land.check = 'test -f mended || { echo lacks $((6 * 7)); false; }'");
    world.start_work("s", "");
    world.turn(&filler(1, 3000), [write("a", "a")]);
    let landing = world.spawn(&["land", "-t", "s"]);
    let exchange = world.model.next();
    assert_has(exchange.request.text(), "lacks 42");
    let compaction = world.spawn(&["send", "-t", "s", "/compact"]);
    eventually("it is asked for", || !world.events_of("chore_asked").is_empty());
    world.model.play(|exchange| exchange.reply(say("Things happened.")));
    exchange.reply(write("mended", ""));
    Ran::after(compaction).ok();
    Ran::after(landing).ok();
    assert_has(world.model.last().system(), "on the branch snaga/s");
    assert!(world.project.join("mended").exists());
}

#[test]
fn a_check_that_never_passes_lands_nothing() {
    let world = repository();
    world.start_work("s", "echo a > a");
    world.model.play(|exchange| exchange.reply(say("cannot")));
    assert_has(
        world.refusal(&["-t", "s", "--check", "echo broken; false"]),
        "the check fails on top of main: broken",
    );
    assert_eq!((world.history().len(), world.model.requests().len()), (1, 3));
    assert_eq!(world.in_worktree("s", "cat a"), "a\n");
}

#[test]
fn the_agent_is_told_what_a_failed_check_has_left_behind() {
    let world = repository();
    world.start_work("s", "echo a > a");
    world.model.script([shell("rm report.xml; touch mended"), say("done")]);
    world.land(&["-t", "s", "--check", "test -e mended || { touch report.xml; false; }"]).ok();
    assert_has(world.model.last().text(), "It has changed report.xml");
    assert!(!world.project.join("report.xml").exists());
}

#[test]
fn a_conflict_in_a_file_that_a_rule_denies_is_left_to_the_user() {
    let world = in_conflict();
    world.send("/rules deny read(./one)");
    assert_has(world.refusal(&["-t", "s"]), "it conflicts in one, which a rule keeps the agent from");
    assert!(world.model.requests().is_empty());
    assert_whole(&world);
}
