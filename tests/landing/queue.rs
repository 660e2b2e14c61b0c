//! Landings that meet no obstacle.

use super::*;

#[test]
fn sessions_land_in_order_with_their_commits_and_go_on_in_the_main_checkout() {
    let world = repository();
    world.start_work("b", "echo b > b; save 'Add b'; git rm -q two; save 'Drop two'");
    world.start_work("s", "");
    world.turn("Change one", [shell("cat one"), write("one", "changed\n"), shell("echo new > 'a new file'")]);
    world.as_user("echo mine > mine; save 'My own'");
    let requests = world.model.requests().len();

    let printed = world.land(&["-t", "s", "-t", "b", "--check", "test -f mine && grep -q changed one"]).ok();
    assert_has(&printed, "s: Landed 1 commit on main");
    assert_has(&printed, "b: Landed 2 commits on main");
    assert_eq!(world.history(), ["first", "My own", "Change one", "Add b", "Drop two"]);
    assert_eq!(world.git("log -3 --format=%an"), "Ada\nAda\nsnaga\n");
    assert_eq!(
        world.git("status --short --branch && git branch && ls"),
        "## main\n* main\na new file\nb\nmine\none\n"
    );
    assert!(!world.root.join("project.worktrees").exists());
    assert_eq!(world.model.requests().len(), requests);

    assert_eq!((&world.info()["state"], &world.info()["unlanded"]), (&json!("idle"), &Value::Null));
    assert_eq!(world.output("pwd").trim(), world.project.to_str().unwrap());
    assert_has(world.land(&["-t", "s"]).ok(), "its work has landed already");
    world.create("plain", &[]);
    assert_has(world.refusal(&["-t", "plain"]), "no worktree of its own");
}

#[test]
fn an_agent_that_waits_for_a_person_holds_up_no_later_landing() {
    let world = repository();
    world.start_work("s", "");
    world.start_work("b", "echo b > b; save Other");
    world.send("/permission approval");
    world.send("Asking");
    let exchange = world.model.next();
    let landing = world.spawn(&["land", "--all"]);
    eventually("both are in the queue", || world.listed("b")["state"] == "working");
    exchange.reply(write("a", "a"));
    world.run(&["wait", "-t", "b"]).ok();
    assert_eq!(world.history(), ["first", "Other"]);

    world.model.script([say("done")]);
    world.run(&["approve", "-t", "s"]).ok();
    Ran::after(landing).ok();
    assert_eq!(world.history(), ["first", "Other", "Asking"]);
    assert_has(world.land(&["--all"]).ok(), "Nothing to land");
}

#[test]
fn work_that_its_agent_has_not_finished_lands_only_by_force() {
    let world = repository();
    world.start_work("s", "");
    world.send("Half");
    world.model.next().reply(write("a", "a"));
    world.model.next().refuse(402, "", "out of credit");
    world.wait().fails(1);
    assert_has(world.run(&["ls"]).ok(), "402 Payment Required");
    assert_has(world.run(&["diff", "--stat"]).ok(), "1 file changed");
    world.crash_broker();
    assert_has(world.refusal(&[]), "out of credit");

    world.send("More");
    let _unanswered = world.model.next();
    world.run(&["kill", "-t", "s"]).ok();
    assert_has(world.refusal(&[]), "its agent has not finished: it was interrupted");
    assert_eq!(world.history(), ["first"]);
    world.land(&["--force"]).ok();
    assert_eq!(world.history(), ["first", "Half"]);
}

#[test]
fn squashed_work_that_is_kept_lands_only_once() {
    let world = repository();
    world.start_work("s", "echo a > a; save 'Add a'; echo b > b; save 'Add b'");
    assert_has(world.send("/land --squash --keep"), "Landed 1 commit");
    assert_eq!(world.git("log -1 --format=%B").trim(), "Add a\n\nAdd b");
    assert_has(world.land(&["-t", "s", "--keep"]).ok(), "Nothing to land");
    world.in_worktree("s", "echo more >> a; save More");
    world.land(&["-t", "s"]).ok();
    assert_eq!(world.history(), ["first", "Add a", "More"]);
}

#[test]
fn a_landing_waits_for_the_agent_and_the_next_waits_for_it() {
    let world = repository();
    world.start_work("s", "");
    world.start_work("b", "echo b > b; save Second");
    world.send("Slow work");
    let exchange = world.model.next();
    assert_has(world.run(&["send", "-t", "b", "/land s b"]).ok(), "`b` is in the queue");
    assert_has(world.refusal(&["-t", "s"]), "under way already");
    world.model.script([say("done")]);
    exchange.reply(write("late", "x"));
    world.run(&["wait", "-t", "b"]).ok();
    assert_eq!(world.history(), ["first", "Slow work", "Second"]);
}

#[test]
fn a_commit_of_the_users_during_the_check_is_checked_too() {
    let world = repository();
    world.start_work("s", "echo a > a; save Work");
    let check = format!("test -f mine || {{ {}; }}", world.held_check());
    let landing = world.spawn(&["land", "-t", "s", "--check", &check]);
    world.await_check("s");
    world.as_user("echo mine > mine; save Mine");
    world.pass_check("s");
    Ran::after(landing).ok();
    assert_eq!(world.history(), ["first", "Mine", "Work"]);
    assert_eq!(world.events_of("tool_result").len(), 2);
}

#[test]
fn a_check_is_confined_and_one_that_waits_for_approval_holds_nobody_up() {
    let world = repository();
    world.start_work("s", "echo a > a; save Asking");
    world.start_work("b", "echo b > b; save Other");
    world.send("/permission approval");
    let escape = format!("touch {}/escaped; true", world.project.display());
    let landing = world.spawn(&["land", "-t", "s", "--check", &escape]);
    let approve = || {
        eventually("it asks", || !world.info()["pending"].is_null());
        world.run(&["approve", "-t", "s"]).ok();
    };
    eventually("it asks", || !world.info()["pending"].is_null());
    world.land(&["-t", "b"]).ok();
    approve();
    approve();
    assert_has(Ran::after(landing).err, "s waits for you");
    assert_eq!(world.history(), ["first", "Other", "Asking"]);
    assert_eq!(world.git("status --short"), "");
}

#[test]
fn a_session_in_a_subfolder_lands_the_whole_worktree_and_stays_in_that_folder() {
    let world = repository();
    world.as_user("mkdir sub; echo x > sub/x; save Sub");
    world.run(&["-C", "sub", "new", "-d", "-s", "s", "--worktree"]).ok();
    world.in_worktree("s", "echo top > top");
    // The process keeps the sandbox's placeholders in the worktree.
    world.turn("Work", [shell("echo y > y; sleep 600 > /dev/null 2>&1 &")]);
    assert_has(world.land(&["-t", "s"]).ok(), "The worktree is removed");
    assert_eq!(world.git("ls-files"), ".gitignore\none\nsub/x\nsub/y\ntop\ntwo\n");
    assert_eq!(world.info()["workspace"], json!(world.project.join("sub")));
    assert!(!world.worktree("s").exists());
}

#[test]
fn a_worktree_stays_while_a_fork_or_a_terminal_is_in_it() {
    let world = repository();
    world.start_work("s", "echo a > a");
    world.run(&["fork", "-t", "s", "-s", "twin"]).ok();
    world.run(&["send", "-t", "twin", "busy"]).ok();
    let exchange = world.model.next();
    assert_has(world.refusal(&["-t", "s"]), "twin is at work in the same worktree");
    exchange.reply(say("done"));
    world.run(&["wait", "-t", "twin"]).ok();
    assert_has(world.land(&["-t", "s"]).ok(), "The worktree stays: the session twin works there");
    world.run(&["send", "-t", "twin", "/terminal new cat"]).ok();
    assert_has(world.land(&["-t", "twin"]).ok(), "The worktree stays: a terminal is open");
    world.run(&["kill", "-t", "twin"]).ok();
    assert_has(world.land(&["-t", "twin"]).ok(), "The worktree is removed");
}

#[test]
fn work_on_a_branch_that_the_agent_began_lands() {
    let world = repository();
    world.start_work("s", "git switch -qc feature; echo a > a; save Feature; echo b > b");
    world.land(&["-t", "s"]).ok();
    assert_eq!(world.history(), ["first", "Feature", "Work of the session s"]);
    assert_eq!(world.git("log -1 --format=%s feature"), "Feature\n");
}

#[test]
fn a_worktree_of_the_released_version_lands_on_the_branch_of_the_main_checkout() {
    let world = repository();
    world.git("worktree add -q -b snaga/old-1a2b3c ../project.worktrees/old-1a2b3c");
    world.run(&["-C", "../project.worktrees/old-1a2b3c", "new", "-d", "-s", "s"]).ok();
    world.in_worktree("old-1a2b3c", "echo a > a; save Old");
    world.as_user("echo mine > mine; save Mine");
    assert_eq!(world.info()["unlanded"]["ahead"], 1);
    assert_has(world.land(&["-t", "s"]).ok(), "The worktree is removed");
    assert_eq!(world.history(), ["first", "Mine", "Old"]);
}

#[test]
fn git_runs_no_program_that_the_repository_names() {
    let world = repository();
    world.write("../trap", format!("#!/bin/sh\ntouch {}/sprung\ncat\n", world.root.display()));
    world.as_user(
        "echo '* filter=x merge=x diff=x' > .gitattributes; seq 9 > long; save Attributes; trap=$PWD/../trap; chmod +x $trap
         for hook in pre-commit post-commit post-checkout post-merge post-index-change reference-transaction; do
             mkdir -p .git/hooks; cp $trap .git/hooks/$hook
         done
         for key in filter.x.clean filter.x.smudge merge.x.driver diff.x.textconv diff.external core.fsmonitor gpg.program; do
             git config $key $trap
         done
         git config commit.gpgSign true",
    );
    world.start_work("s", "sed -i s/1/one/ long");
    world.start_work("b", "sed -i s/9/nine/ long");
    assert_has(world.run(&["diff", "-t", "s"]).ok(), "+one");
    world.land(&["-t", "s", "-t", "b"]).ok();
    assert_eq!(world.read("long"), "one\n2\n3\n4\n5\n6\n7\n8\nnine\n");
    assert!(!world.root.join("sprung").exists());
}
