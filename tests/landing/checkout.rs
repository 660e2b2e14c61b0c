//! The user's own checkout and branches, as a landing finds them.

use super::*;

const ALL_OF_IT: &str =
    "git status --short --ignored; git diff; git diff --cached; git stash list; cat *.local 2>&1 || true";

#[test]
fn the_users_uncommitted_work_is_as_it_was() {
    let world = repository();
    world.start_work("s", "echo landed > one; echo new > new");
    world.as_user("git config merge.autoStash true; echo staged > two; git add two; echo unstaged >> two; echo u > u; echo i > i.local");
    let before = world.as_user(ALL_OF_IT);
    world.land(&["-t", "s"]).ok();
    assert_eq!(world.as_user(ALL_OF_IT), before);
    assert_eq!(world.read("one") + &world.read("new"), "landed\nnew\n");
}

#[test]
fn nothing_lands_while_something_of_the_users_is_in_the_way() {
    for (users, reason, undo) in [
        ("echo mine > one", "in the way: one", "git checkout one"),
        ("echo mine > one; git add one", "in the way: one", "git reset --hard"),
        ("rm one", "in the way: one", "git checkout one"),
        ("echo mine > new", "in the way: new", "rm new"),
        ("echo mine > new.local", "in the way: new.local", "rm new.local"),
        ("mkdir new.local; echo mine > new.local/file", "new.local", "rm -r new.local"),
        ("touch .git/index.lock", "index.lock", "rm .git/index.lock"),
        (
            "git switch -qc side; echo x > x; save Side; git switch -q main; git merge -q --no-ff --no-commit side",
            "`git merge` is not finished",
            "git merge --abort",
        ),
        (
            "git rebase -q --root --exec false || true",
            "`git rebase` of main is not finished",
            "git rebase --abort",
        ),
    ] {
        let world = repository();
        world
            .start_work("s", "echo landed > one; echo new > new; echo new > new.local; git add -f new.local");
        world.as_user(users);
        let before = world.as_user(ALL_OF_IT);
        assert_has(world.refusal(&["-t", "s"]), reason);
        assert_eq!(
            (world.as_user(ALL_OF_IT), world.history()),
            (before, vec!["first".to_owned()]),
            "{users}"
        );
        assert_eq!(world.info()["state"], "failed");
        world.as_user(undo);
        world.land(&["-t", "s"]).ok();
        assert_eq!(world.read("one"), "landed\n");
    }
}

#[test]
fn the_base_may_be_checked_out_nowhere_or_elsewhere() {
    let world = repository();
    world.start_work("s", "echo a > a; save A");
    world.start_work("b", "echo b > b; save B");
    world.git("switch -qc other");
    world.land(&["-t", "s"]).ok();
    world.git("worktree add -q ../elsewhere main");
    world.land(&["-t", "b"]).ok();
    assert_eq!(world.history(), ["first", "A", "B"]);
    assert_eq!(
        world.git("status --short && ls && cd ../elsewhere && git status --short && ls"),
        "one\ntwo\na\nb\none\ntwo\n"
    );
}

#[test]
fn without_a_base_it_lands_only_on_a_branch_that_is_named() {
    let world = repository();
    world.as_user("git switch -qc topic; echo t > t; save Topic");
    world.start_work("s", "echo a > a; save A");
    world.as_user("git switch -q --detach main; git branch -qD topic");
    world.start_work("b", "echo b > b; save B");
    assert_has(world.refusal(&["-t", "s"]), "there is no branch topic");
    assert_has(world.refusal(&["-t", "b"]), "detached HEAD");
    assert_has(world.refusal(&["-t", "b", "--onto", "main~0"]), "there is no branch main~0");
    world.land(&["-t", "s", "-t", "b", "--onto", "main"]).ok();
    assert_eq!(world.history(), ["first", "A", "B"]);
}

#[test]
fn what_the_user_took_out_of_the_base_does_not_come_back() {
    for (rewrite, expected) in [
        ("git reset -q --hard HEAD~", ["first", "Work"].as_slice()),
        (
            "git rm -q secret; echo x > x; git add x; git commit -q --amend -m Mended",
            &["first", "Mended", "Work"],
        ),
    ] {
        let world = repository();
        world.as_user("echo key > secret; save Mistake");
        world.start_work("s", "echo a > a; save Work");
        world.as_user(rewrite);
        world.land(&["-t", "s"]).ok();
        assert_eq!(world.history(), expected);
        assert!(!world.project.join("secret").exists());
    }
}

#[test]
fn the_repository_may_be_bare_or_a_submodule() {
    for (layout, checkout) in [
        ("git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../main main", "../main"),
        (
            "git init -q ../outer; cd ../outer; git -c protocol.file.allow=always submodule add -q ../project",
            "../outer/project",
        ),
    ] {
        let world = repository();
        world.as_user(layout);
        world.run(&["-C", checkout, "new", "-d", "-s", "s", "--worktree"]).ok();
        world.write(format!("{}/HEAD", world.info()["workspace"].as_str().unwrap()), "a file\n");
        assert_has(world.land(&["-t", "s"]).ok(), "The worktree is removed");
        assert_eq!(world.as_user(&format!("cd {checkout}; git status --short; cat HEAD")), "a file\n");
    }
}

#[test]
fn an_undo_in_the_main_checkout_leaves_what_landed_during_its_command() {
    let world = repository();
    world.create("s", &[]);
    world.start_work("b", "echo landed > one");
    world.model.script([shell(&format!("touch begun; {}", world.gate())), say("done")]);
    world.send("go");
    eventually("the command runs", || world.project.join("begun").exists());
    world.land(&["-t", "b"]).ok();
    world.open_gate();
    world.wait().ok();
    assert_has(world.send("/undo"), "one");
    assert_eq!(world.read("one"), "landed\n");
}

#[test]
fn a_session_in_the_checkout_is_told_of_a_landing_and_no_undo_claims_to_reverse_it() {
    let world = repository();
    world.create("s", &[]);
    world.result(call("read_file", json!({"path": "one"})));
    world.start_work("b", "");
    world.model.script([shell("echo landed > one"), say("done")]);
    world.run(&["send", "-t", "b", "--wait", "go"]).ok();
    assert_has(world.land(&["-t", "b"]).ok(), "with no check");
    world.model.script([say("done")]);
    world.run(&["send", "-t", "s", "--wait", "go on"]).ok();
    assert_has(world.model.last().text(), "`one` by the session `b`");

    assert_has(world.run(&["send", "-t", "b", "--wait", "/undo"]).ok(), "What has landed stays");
    assert_eq!(world.read("one"), "landed\n");
}
