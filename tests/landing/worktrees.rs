//! How a worktree begins, is looked at, and goes.

use super::*;

#[test]
fn the_branch_has_the_sessions_name_where_git_allows_that() {
    let world = repository();
    world.git("branch snaga/taken");
    let branch_of = |name| world.listed(name)["branch"].as_str().unwrap().to_owned();
    world.start_work("s", "");
    assert_eq!(world.send("/new two words --worktree").trim(), "two words");
    assert_has(world.run(&["new", "-d", "-s", "taken", "--worktree"]).err, "The branch is snaga/taken-2");
    assert_has(world.run(&["new", "-d", "-s", "s", "--worktree"]).fails(1), "already a session named `s`");
    for _ in 0..2 {
        world.run(&["new", "-d", "--worktree"]).ok();
    }
    assert_eq!(
        ["s", "two words", "taken", "project", "project-2"].map(branch_of),
        ["snaga/s", "snaga/two-words", "snaga/taken-2", "snaga/project", "snaga/project-2"]
    );
    assert_eq!(world.git("worktree list").lines().count(), 6);
    assert_eq!(world.listed("two words")["unlanded"]["base"], "main");
}

#[test]
fn a_one_shot_and_the_terminal_ui_can_have_a_worktree() {
    let world = repository();
    world.model.script([write("new", "a\nb\n"), say("done")]);
    assert_has(world.run(&["-p", "--worktree", "Add it"]).err, "`snaga land -t project` lands that");
    let tui = world.tui(&["--worktree"]);
    tui.shows("snaga/project-2");
    drop(tui);
    assert!(!world.project.join("new").exists());
    world.land(&["-t", "project"]).ok();
    assert_eq!(world.read("new"), "a\nb\n");
}

#[test]
fn included_files_are_copied_if_they_are_ignored_and_never_land() {
    let world = repository();
    world.write("../outside/far.local", "far");
    world.as_user(
        "printf '*.local\\nplain\\n.env\\n' > .worktreeinclude; echo .env >> .gitignore; mkdir deep build
         echo a > deep/a.local; echo env > .env; echo plain > plain; echo out > build/out
         ln -s ../outside/far.local link.local; ln -s ../outside linked",
    );
    assert_has(world.run(&["new", "-d", "-s", "s", "--worktree"]).err, "link.local was not copied");
    assert_eq!(world.in_worktree("s", "git ls-files --others; echo work > work"), ".env\ndeep/a.local\n");
    assert_has(world.land(&["-t", "s"]).ok(), "The worktree is removed");
    assert_eq!(world.git("show --format= --name-only"), "work\n");
}

#[test]
fn the_setup_takes_trust_runs_before_the_first_turn_and_tells_of_a_failure() {
    let world = repository();
    world.write(
        ".snaga/config.toml",
        "worktree.setup = 'echo ready > ready.local; echo lacks $((6 * 7)); false'\nland.check = 'false'",
    );
    assert_has(world.run(&["new", "-d", "-s", "wary", "--worktree"]).err, "worktree.setup");
    world.in_worktree("wary", "test ! -e ready.local; echo a > a");
    world.land(&["-t", "wary"]).ok();

    world.run(&["trust"]).ok();
    world.model.script([shell("cat ready.local"), say("done")]);
    let ran = world.run(&["-p", "--worktree", "go"]);
    assert_eq!(ran.code, 0, "{}", ran.err);
    assert_has(ran.err, "worktree.setup has failed: lacks 42");
    assert_has(world.model.requests()[0].text(), "lacks 42");
    assert_has(world.model.last().results()[0], "ready");
    world.start_work("s", "");
    assert_has(world.wait().fails(1), "worktree.setup has failed: lacks 42");
}

#[test]
fn the_diff_of_a_worktree_is_a_patch_and_leaves_its_index_alone() {
    let world = repository();
    world.start_work("s", r"echo a > a; save A; echo changed > one; printf '\033]0;x\007\377\r\n' > hostile; printf '\0\1' > binary");
    world.as_user("echo mine > mine; save Mine");
    let before = world.in_worktree("s", "git status --short");
    let snaga = env!("CARGO_BIN_EXE_snaga");
    world.as_user(&format!("{snaga} diff -t s | git apply --whitespace=nowarn; for file in a one hostile binary; do cmp $file ../project.worktrees/s/$file; done"));
    assert_has(
        world.run(&["diff", "-t", "s", "--stat"]).ok(),
        "4 files changed, 3 insertions(+), 1 deletion(-)",
    );
    Pty::spawn(&world.command(&["diff", "-t", "s"]), 100, 60).shows("+␛]0;x␇");
    assert_eq!(world.in_worktree("s", "git status --short"), before);
    assert_eq!(
        world.info()["unlanded"],
        json!({"base": "main", "ahead": 1, "files": 4, "added": 3, "removed": 1})
    );
    assert_has(world.run(&["ls"]).ok(), "+3 -1 ↑1");
}

#[test]
fn the_diff_of_any_other_session_is_what_it_changed() {
    let world = repository();
    world.create("s", &[]);
    assert_eq!(world.run(&["diff"]).ok(), "");
    world.turn("go", [shell("echo changed > one; echo '```' > new")]);
    world.write("two", "the user's");
    assert_has(world.run(&["diff", "--stat"]).ok(), "2 files changed, 2 insertions(+), 1 deletion(-)");
    world.as_user(&format!("{} diff | git apply --reverse", env!("CARGO_BIN_EXE_snaga")));
    assert_eq!(world.git("status --short"), " M two\n");
}

#[test]
fn rm_removes_only_a_worktree_that_holds_nothing_unlanded() {
    let world = repository();
    for (script, said) in [
        ("mkdir build; echo out > build/out", "Removed the worktree"),
        (
            "echo a > a; save A; git -C ../../project merge -q --ff-only $(git rev-parse HEAD)",
            "Removed the worktree",
        ),
        ("echo u > u", "it holds uncommitted work in u"),
        ("echo b > b; save B; git branch copy", "it holds 1 unlanded commit"),
        ("git init -q inner", "it holds uncommitted work in inner/"),
        ("echo c > c; save C; rm -r $PWD", "Left the branch"),
        ("rm -r $PWD", "Removed the branch"),
    ] {
        let name = world.run(&["new", "-d", "--worktree"]).ok();
        let name = name.trim();
        world.in_worktree(name, script);
        assert_has(world.run(&["rm", name]).ok(), said);
        let is_kept = !said.starts_with("Removed");
        assert_eq!(!world.git(&format!("branch --list snaga/{name}")).is_empty(), is_kept, "{script}");
        assert_eq!(world.worktree(name).exists(), is_kept && !script.contains("rm -r"), "{script}");
    }
}

#[test]
fn a_session_whose_folder_is_gone_says_so() {
    let world = repository();
    world.start_work("s", "echo a > a; save A; rm -r $PWD");
    assert_eq!(world.info()["folder_gone"], true);
    assert_has(world.run(&["ls"]).ok(), "its folder is gone");
    world.tui(&["attach", "-t", "s"]).shows("/workspace FOLDER");
    world.model.script([say("hello")]);
    assert_has(world.run(&["send", "-t", "s", "--wait", "hi"]).err, "project.worktrees/s is gone");
    assert_has(world.run(&["diff", "-t", "s"]).ok(), "+a");
    assert_has(world.refusal(&["-t", "s"]), "what was committed is on snaga/s");
}

#[test]
fn an_ignored_file_that_the_agent_wrote_keeps_the_worktree() {
    let world = repository();
    world.start_work("s", "");
    world.turn("go", [write("notes.local", "mine"), shell("mkdir build; echo out > build/out; echo a > a")]);
    let why = "it holds ignored files that the agent wrote: notes.local.";
    assert_has(world.land(&["-t", "s"]).ok(), why);
    assert_has(world.run(&["rm", "s"]).ok(), why);
    assert_eq!(world.read("a") + &world.in_worktree("s", "cat notes.local"), "a\nmine");
}

#[test]
fn an_edited_copy_keeps_the_worktree_and_an_edited_original_does_not() {
    let world = repository();
    world.as_user("echo '*.local' > .worktreeinclude; echo old > keys.local");
    world.start_work("edited", "echo new >> keys.local; echo a > a");
    world.start_work("untouched", "");
    world.write("keys.local", "newer");
    let why = "have been edited: keys.local";
    assert_has(world.land(&["-t", "edited"]).ok(), why);
    assert_has(world.run(&["rm", "edited"]).ok(), why);
    assert_eq!(world.in_worktree("edited", "cat keys.local"), "old\nnew\n");
    assert_has(world.run(&["rm", "untouched"]).ok(), "Removed the worktree");
}

#[test]
fn rm_names_a_worktree_that_the_session_has_moved_out_of() {
    let world = repository();
    world.start_work("s", "");
    world.turn("go", [write("a", "work")]);
    world.send(&format!("/workspace {}", world.project.display()));
    assert_has(world.ask("/undo"), "project.worktrees/s`, which is not this folder");
    assert_has(world.run(&["rm", "s"]).ok(), "it holds uncommitted work in a");
}

#[test]
fn the_overview_follows_what_a_worktree_holds() {
    let world = repository();
    world.create("here", &[]);
    world.start_work("s", "");
    let mut tui = world.tui(&["attach", "-t", "here"]);
    tui.press("\x18s");
    tui.shows("+0 -0 ↑0");
    world.turn("go", [shell("seq 3 > one")]);
    tui.shows("+2 -0 ↑0");
}
