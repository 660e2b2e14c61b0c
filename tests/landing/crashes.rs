//! A broker that dies in the middle of a landing.

use std::os::unix::fs::PermissionsExt;

use super::*;

/// Writes a git that kills the broker, once, after the run that the file `fuse` counts down to.
/// Returns a `PATH` that leads to it.
fn fused_git(world: &World) -> String {
    let root = world.root.display();
    let script = format!(
        r#"#!/bin/sh
case " $* " in *" config "* | *" rev-parse "* | *" show-ref "* | *" ls-files "* | *" diff-"* | *" merge-base "*) exec /usr/bin/git "$@" ;; esac
/usr/bin/git "$@"
status=$?
if left=$(cat {root}/fuse 2>/dev/null); then
    echo $((left - 1)) > {root}/fuse
    if [ "$left" = 0 ]; then kill -9 "$(cat {root}/broker)"; touch {root}/blown; fi
fi
exit $status
"#
    );
    world.write("../bin/git", script);
    std::fs::set_permissions(world.root.join("bin/git"), PermissionsExt::from_mode(0o755)).unwrap();
    format!("{root}/bin:/usr/bin:/bin")
}

/// Has `prepare` make a world anew for each git command that `arguments` run, and kills the broker after it.
fn crash_after_each_step(prepare: impl Fn(&World, &str), arguments: &[&str], verify: impl Fn(&World, Ran)) {
    for step in 0.. {
        let world = repository();
        let path = fused_git(&world);
        prepare(&world, &path);
        world.run(&["broker", "start"]).ok();
        world.write("../broker", world.broker_pid().to_string());
        world.write("../fuse", step.to_string());
        let ran = Ran::of(world.command(arguments).env("PATH", &path));
        std::fs::remove_file(world.root.join("fuse")).unwrap();
        verify(&world, ran);
        if !world.root.join("blown").exists() {
            assert!(step > 1, "the broker was hardly ever killed");
            return;
        }
    }
}

fn start_work_with(world: &World, path: &str, script: &str) {
    Ran::of(world.command(&["new", "-d", "-s", "s", "--worktree"]).env("PATH", path)).ok();
    world.in_worktree("s", script);
}

#[test]
fn squashed_work_lands_once_wherever_the_broker_dies() {
    let prepare = |world: &World, path: &str| {
        start_work_with(world, path, "echo a > a; save Work; echo more >> a");
        world.as_user("echo mine > mine; save Mine; echo unsaved > two");
    };
    crash_after_each_step(prepare, &["land", "-t", "s", "--squash"], |world, ran| {
        assert_has(ran.ok(), "Landed 1 commit");
        assert_eq!(world.history(), ["first", "Mine", "Work"]);
        assert_eq!(
            world.git("status --short && git branch && cat a two"),
            " M two\n* main\na\nmore\nunsaved\n"
        );
        assert!(!world.worktree("s").exists());
    });
}

#[test]
fn a_conflict_loses_neither_side_wherever_the_broker_dies() {
    let prepare = |world: &World, path: &str| {
        start_work_with(world, path, "echo agent > one; save Work");
        world.as_user("echo user > one; echo mine > mine; save Mine");
        world.model.play(|exchange| {
            let has_resolved = exchange.request.messages().last().unwrap()["role"] == "tool";
            exchange.reply(if has_resolved { say("done") } else { shell("sed -i '/^[<=>]/d' one") });
        });
    };
    crash_after_each_step(prepare, &["land", "-t", "s"], |world, ran| {
        ran.ok();
        assert_eq!(world.history(), ["first", "Mine", "Work"]);
        assert_eq!(world.git("status --short && cat one mine"), "agent\nuser\nmine\n");
    });
}

#[test]
fn a_resend_makes_no_second_worktree_and_the_setup_runs_once() {
    let prepare = |world: &World, _: &str| {
        world.configure("worktree.setup = 'echo ran >> setup.local'");
        world.write(".worktreeinclude", "*.local");
        world.write("key.local", "secret\n");
    };
    crash_after_each_step(prepare, &["new", "-d", "-s", "s", "--worktree"], |world, ran| {
        ran.ok();
        world.wait().ok();
        assert_eq!(world.git("branch --format='%(refname:short)'"), "main\nsnaga/s\n");
        assert_eq!(world.in_worktree("s", "cat *.local"), "secret\nran\n");
        assert_has(world.run(&["rm", "s"]).ok(), "Removed the worktree");
    });
}

#[test]
fn a_landing_that_waits_in_line_is_not_blamed_for_crashes() {
    let world = repository();
    world.start_work("s", "echo a > a; save First");
    world.start_work("b", "echo b > b; save Second");
    let check = format!("test -f b || {{ {}; }}", world.held_check());
    let landing = world.spawn(&["land", "--all", "--check", &check]);
    world.await_check("s");
    for _ in 0..7 {
        eventually("it is in line", || world.listed("b")["state"] == "working");
        world.crash_broker();
    }
    world.pass_check("s");
    Ran::after(landing).ok();
    assert_eq!(world.history(), ["first", "First", "Second"]);
}

#[test]
fn a_check_outlives_the_broker() {
    let world = repository();
    world.start_work("s", "echo a > a; save A");
    world.start_work("b", "echo b > b; save B");
    let check = format!("test -f b || {{ {}; }}", world.held_check());
    let landing = world.spawn(&["land", "-t", "s", "-t", "b", "--keep", "--check", &check]);
    world.await_check("s");
    world.crash_broker();
    world.pass_check("s");
    Ran::after(landing).ok();
    assert_eq!(world.history(), ["first", "A", "B"]);
    assert_eq!(world.in_worktree("s", "cat build/runs"), "run\n");
}
