use super::*;

#[test]
fn a_later_edit_stops_the_whole_undo_until_it_may_be_overwritten() {
    let project = Project::new();
    let write_all =
        |text| ["deleted", "edited", "left"].into_iter().for_each(|name| project.write(name, text));
    write_all("old");
    let span = project.turn(|| write_all("agent"));
    project.write("edited", "user");
    project.remove("deleted");
    project.write("unrelated", "user");
    let state = project.state();

    assert_eq!(project.revert(&span, false), Reverted::Conflicts(paths(&["deleted", "edited"])));
    assert_eq!(project.state(), state);
    assert_eq!(project.revert(&span, true), done(&["deleted", "edited", "left"], &[]));
    assert_eq!(
        ["deleted", "edited", "left", "unrelated"].map(|name| project.read(name)),
        ["old", "old", "old", "user"]
    );
}

#[test]
fn an_edit_between_two_turns_is_a_conflict_only_in_a_file_that_they_changed() {
    let project = Project::new();
    project.write("both", "old");
    let [first] = project.turn(|| project.write("both", "first"));
    project.write("both", "user");
    project.write("own", "user");
    let [second] = project.turn(|| project.write("both", "second"));
    let spans = [first, second];

    assert_eq!(project.revert(&spans, false), Reverted::Conflicts(paths(&["both"])));
    assert_eq!(project.revert(&spans, true), done(&["both"], &[]));
    assert_eq!([project.read("both"), project.read("own")], ["old", "user"]);
}

#[test]
fn a_new_folder_stays_if_the_user_put_something_in_it() {
    let project = Project::new();
    let span = project.turn(|| project.write("new/agent", ""));
    project.write("new/user", "mine");
    assert_eq!(project.revert(&span, false), done(&["new/agent"], &["new"]));
    assert_eq!(project.read("new/user"), "mine");
}

#[test]
fn not_even_an_overwrite_trades_the_users_folder_for_a_file() {
    let project = Project::new();
    project.write("name", "old");
    let span = project.turn(|| project.remove("name"));
    project.write("name/user", "mine");
    assert_eq!(project.revert(&span, false), Reverted::Conflicts(paths(&["name"])));
    assert_eq!(project.revert(&span, true), done(&[], &["name"]));
    assert_eq!(project.read("name/user"), "mine");
}

#[test]
fn nothing_is_written_or_removed_through_a_link() {
    let project = Project::new();
    let edited = ["folder/edited", "hard", "soft"];
    edited.iter().for_each(|name| project.write(name, "old"));
    let span =
        project.turn(|| edited.iter().chain(&["folder/added"]).for_each(|name| project.write(name, "agent")));
    ["../outside/added", "../outside/edited"].iter().for_each(|name| project.write(name, "agent"));
    ["folder", "hard", "soft"].iter().for_each(|name| project.remove(name));
    project.link("folder", "../outside");
    project.link("soft", "../outside/edited");
    fs::hard_link(project.root.join("../outside/edited"), project.root.join("hard")).unwrap();

    assert_eq!(project.revert(&span, true), done(&["hard", "soft"], &["folder/edited"]));
    assert_eq!([project.read("hard"), project.read("soft")], ["old"; 2]);
    assert_eq!([project.read("../outside/added"), project.read("../outside/edited")], ["agent"; 2]);
}

#[test]
fn an_undo_that_was_cut_short_can_be_rolled_back_or_finished() {
    let project = Project::new();
    ["done", "halfway", "swapped"].iter().for_each(|name| project.write(name, "old"));
    let state = project.state();
    let span = project.turn(|| {
        project.remove("swapped");
        ["done", "halfway", "swapped/inner"].iter().for_each(|name| project.write(name, "agent"));
    });
    let before_undo = project.state();
    let (from, to) = project.checkpoints.plan_revert(&project.root, &span, false).unwrap().span.unwrap();
    let cut_short = || {
        project.remove("swapped");
        project.write("done", "old");
    };

    cut_short();
    project.apply(&(to.clone(), from.clone()));
    assert_eq!(project.state(), before_undo);
    cut_short();
    project.apply(&(from, to));
    assert_eq!(project.state(), state);
}

#[test]
fn a_read_only_folder_is_restored_with_what_it_held() {
    let project = Project::new();
    project.write("locked/file", "old");
    project.set_mode("locked/file", 0o444);
    project.set_mode("locked", 0o555);
    let state = project.state();
    let span = project.turn(|| {
        project.set_mode("locked", 0o755);
        project.remove("locked");
    });
    let undone = project.undo(&span);
    assert_eq!(project.state(), state);
    project.undo(&undone);
    assert!(!project.root.join("locked").exists());
}

#[test]
fn a_file_that_stops_being_ignored_is_not_taken_for_new() {
    let project = Project::new();
    project.write(".gitignore", ".env");
    project.write(".env", "secret");
    let span = project.turn(|| project.remove(".gitignore"));
    assert_eq!(project.revert(&span, false), done(&[".gitignore"], &[]));
    assert_eq!(project.read(".env"), "secret");
}

#[test]
fn ignored_files_named_in_the_middle_of_a_turn_are_undone_and_redone() {
    let project = Project::new();
    project.write(".gitignore", "build/");
    project.write("build/real", "old");
    project.link("alias", "build/real");
    let first_state = project.state();
    let start = project.take();
    project.write("plain", "agent");
    let also = [project.root.join("alias"), "build/deep/new".into()];
    let [rest] = project.turn_with(&also, || {
        ["alias", "build/deep/new"].iter().for_each(|name| project.write(name, "agent"))
    });
    let last_state = project.state();
    let spans = [(start, rest.0.clone()), rest];

    assert_eq!(project.changed(&spans), paths(&["build/deep/new", "build/real", "plain"]));
    let undone = project.undo(&spans);
    assert_eq!(project.state(), first_state);
    project.undo(&undone);
    assert_eq!(project.state(), last_state);
}
