use super::*;

#[test]
fn each_kind_of_change_is_listed_and_shown() {
    let project = Project::new();
    for (name, contents) in [("binary", "\0"), ("gone", "bye\n"), ("script", "ls\n"), ("text", "one\ntwo\n")]
    {
        project.write(name, contents);
        project.set_mode(name, 0o644);
    }
    let span = project.turn(|| {
        project.write("binary", "\0\0");
        project.remove("gone");
        project.link("link", "text");
        project.write("new/line\nbreak", "hello\n");
        project.set_mode("new/line\nbreak", 0o600);
        project.set_mode("script", 0o755);
        project.write("text", "one\n2\n");
    });
    let kinds =
        project.checkpoints.changes(&project.root, &span).unwrap().into_iter().map(|change| change.kind);
    use ChangeKind::*;
    assert_eq!(Vec::from_iter(kinds), [Modified, Removed, Added, Added, Modified, Modified]);
    let expected = r#"[binary: binary, 1 bytes, now 2]
[gone: removed a file with mode 644]
--- a/gone
+++ /dev/null
@@ -1 +0,0 @@
-bye
[link: added a link to text]
["new/line\nbreak": added a file with mode 600]
--- /dev/null
+++ "b/new/line\nbreak"
@@ -0,0 +1 @@
+hello
[script: was a file with mode 644, now a file with mode 755]
--- a/text
+++ b/text
@@ -1,2 +1,2 @@
 one
-two
+2
"#;
    assert_eq!(project.checkpoints.diff(&project.root, &span, expected.len()).unwrap(), expected);
}

#[test]
fn a_long_diff_is_cut_at_a_line_and_says_so() {
    let project = Project::new();
    let span = project.turn(|| project.write("long", "ред\n".repeat(1000)));
    let diff = project.checkpoints.diff(&project.root, &span, 300).unwrap();
    assert!(diff.len() <= 300);
    assert!(diff.ends_with("+ред\n[the rest of this diff is too long to show]\n"), "{diff}");
}

#[test]
fn what_a_later_turn_took_back_is_no_change() {
    let project = Project::new();
    let spans = [project.turn(|| project.write("scratch", "")), project.turn(|| project.remove("scratch"))];
    assert_eq!(project.changed(&spans.concat()), paths(&[]));
}
