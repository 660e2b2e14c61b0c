//! `grep` and `find_files` look where they are asked to, and say where they have not.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

fn grep(arguments: Value) -> (&'static str, Value) {
    ("grep", arguments)
}

fn find(pattern: &str) -> (&'static str, Value) {
    ("find_files", json!({"pattern": pattern}))
}

/// Makes all calls in one step, and compares what the model is told of each.
#[track_caller]
fn check<const N: usize>(world: &World, cases: [((&str, Value), &str); N]) {
    let results = world.results(calls(cases.iter().map(|(call, _)| call.clone())));
    for (result, (call, expected)) in results.iter().zip(cases) {
        assert_eq!(result, expected, "{call:?}");
    }
}

#[test]
fn ignored_and_binary_files_are_named_where_they_may_hold_the_answer() {
    let world = World::with_session(&[]);
    world.write(".gitignore", "target\r\n*.log\r\n");
    for path in ["src/a.rs", "src/b.md", ".github/c.rs", "target/d.rs", ".git/e.rs", "src/f.log"] {
        world.write(path, "first\r\nthe needle\r\n");
    }
    world.write("src/binary.o", "\0the needle\n");
    world.write("src/other.o", "\0hay\n");
    let all = ".github/c.rs:2:the needle\nsrc/a.rs:2:the needle\nsrc/b.md:2:the needle\n\
               [binary files that match: src/binary.o]";
    let ignored = "[no matches; ignored, and searched only with ignored=true: target";
    check(
        &world,
        [
            (grep(json!({"pattern": "(?i)NEEDLE$"})), all),
            (grep(json!({"pattern": "needle", "glob": "src/*.rs"})), "src/a.rs:2:the needle"),
            (grep(json!({"pattern": "absent"})), &format!("{ignored}, src/f.log]")),
            (grep(json!({"pattern": "needle", "path": "target"})), "target/d.rs:2:the needle"),
            (grep(json!({"pattern": "needle", "glob": "*.log", "ignored": true})), "src/f.log:2:the needle"),
            (grep(json!({"pattern": "absent", "path": ".github"})), "[no matches]"),
            (find("*.rs"), ".github/c.rs\nsrc/a.rs"),
            (find("d.rs"), &format!("{ignored}]")),
            (find("src"), &format!("{ignored}; only files are listed, but these folders match: src]")),
            (("find_files", json!({"pattern": "d.rs", "ignored": true})), "target/d.rs"),
        ],
    );
    assert_has(world.result(call("grep", json!({"pattern": "("}))), "not a valid regex");
}

#[test]
fn a_glob_may_name_its_own_folder_and_is_judged_by_it() {
    let world = World::with_session(&[]);
    for path in ["src/a.rs", "src/deep/b.rs", "other/src/c.rs", "../.ssh/id"] {
        world.write(path, "needle\n");
    }
    symlink("project", world.root.join("shortcut")).unwrap();
    let project = world.project.display();
    check(
        &world,
        [
            (find(&format!("{project}/src/*.rs")), "src/a.rs"),
            (find(&format!("{project}/**/src/*.rs")), "other/src/c.rs\nsrc/a.rs"),
            (find(&format!("{project}/src/deep/b.rs")), "src/deep/b.rs"),
            (find("~/shortcut/src/**"), "src/a.rs\nsrc/deep/b.rs"),
            (find("../project/other/*/*"), "other/src/c.rs"),
            (
                grep(json!({"pattern": "e", "path": ".", "glob": format!("{project}/src/*")})),
                "src/a.rs:1:needle",
            ),
        ],
    );
    world.model.script([calls([find("~/.ssh/*")])]);
    world.run(&["send", "--wait", "go"]).fails(3);
    assert_eq!(world.info()["pending"]["why"], "it is a credential store");
}

#[test]
fn links_are_followed_as_far_as_the_agent_may_read() {
    let world = World::with_session(&[]);
    for path in ["own/a.rs", "../library/b.rs", "../.ssh/c.rs"] {
        world.write(path, "needle\n");
    }
    world.configure("paths.read = ['~/library']");
    let links = [
        ("../library", "vendor"),
        ("../project/vendor", "../library/back"),
        ("own", "alias"),
        ("own/a.rs", "named.txt"),
        ("../.ssh", "keys"),
        (".", "loop"),
        ("absent", "broken"),
    ];
    for (target, link) in links {
        symlink(target, world.project.join(link)).unwrap();
    }
    let closed = "not searched, since that needs approval: keys";
    let unusual =
        "links that lead nowhere: broken; links to a folder above them, not followed: loop, vendor/back";
    check(
        &world,
        [
            (
                grep(json!({"pattern": "needle"})),
                &format!("own/a.rs:1:needle\nvendor/b.rs:1:needle\n[{closed}]"),
            ),
            (grep(json!({"pattern": "needle", "glob": "*.txt"})), &format!("named.txt:1:needle\n[{closed}]")),
            (grep(json!({"pattern": "e", "glob": "alias/*"})), &format!("alias/a.rs:1:needle\n[{closed}]")),
            (grep(json!({"pattern": "absent"})), &format!("[no matches; {closed}; {unusual}]")),
            (find("*.rs"), &format!("own/a.rs\nalias/a.rs\nvendor/b.rs\n[{closed}]")),
            (find("named.txt"), &format!("named.txt\n[{closed}]")),
        ],
    );
}

#[test]
fn what_is_too_large_or_cannot_be_read_is_named() {
    let world = World::with_session(&[]);
    fs::File::create(world.project.join("disk.img")).unwrap().set_len(17 << 20).unwrap();
    world.write("one line", "x".repeat(17 << 20));
    let told = world.result(call("grep", json!({"pattern": "needle"})));
    assert_eq!(told, "[no matches; too large to search here, so use a shell command: disk.img, one line]");

    // Root reads any folder, but none whose path is longer than the system takes.
    let name = "n".repeat(250);
    world.git(&format!(
        "--version; mkdir deep; cd deep; for _ in $(seq 17); do mkdir {name}; cd -P {name}; done; true"
    ));
    world.write("locked/file", "");
    fs::set_permissions(world.project.join("locked"), fs::Permissions::from_mode(0o000)).unwrap();
    let told = world.result(call("find_files", json!({"pattern": "*.rs"})));
    fs::set_permissions(world.project.join("locked"), fs::Permissions::from_mode(0o755)).unwrap();
    assert_has(told, "[no matches; cannot be read: deep/n");
}

#[test]
fn grep_gives_context_names_and_counts_under_its_own_names_and_claude_codes() {
    let world = World::with_session(&[]);
    world.write("a.rs", "1\nHit\n3\n4\n5\nhit hit\n");
    world.write("b.py", "hit\n\n");
    let around = "a.rs-1-1\na.rs:2:Hit\na.rs-3-3\n--\na.rs-5-5\na.rs:6:hit hit\n--\nb.py:1:hit\nb.py-2-";
    check(
        &world,
        [
            (grep(json!({"pattern": "(?i)hit", "context": 1})), around),
            (
                grep(json!({"pattern": "hit", "-C": "1", "-i": true, "-n": true, "output_mode": "content"})),
                around,
            ),
            (grep(json!({"pattern": "Hit", "-A": 2})), "a.rs:2:Hit\na.rs-3-3\na.rs-4-4"),
            (grep(json!({"pattern": "Hit", "-B": 9})), "a.rs-1-1\na.rs:2:Hit"),
            (grep(json!({"pattern": "hit", "names_only": true, "context": 1})), "a.rs\nb.py"),
            (grep(json!({"pattern": "hit", "output_mode": "files_with_matches", "type": "py"})), "b.py"),
            (grep(json!({"pattern": "hit", "-i": true, "output_mode": "count"})), "a.rs:2\nb.py:1"),
            (grep(json!({"pattern": "hit", "names_only": true, "glob": "*.md, *.py"})), "b.py"),
            (grep(json!({"pattern": "hit", "names_only": true, "glob": "!*.py"})), "a.rs"),
            (grep(json!({"pattern": "h.t", "-o": true, "path": "a.rs"})), "a.rs:6:hit\na.rs:6:hit"),
            (grep(json!({"pattern": "3.4\\n", "multiline": true})), "a.rs:3:3\na.rs:4:4"),
            (
                grep(json!({"pattern": "^\\d", "offset": 1, "head_limit": 2})),
                "a.rs:3:3\na.rs:4:4\n[only the first 2 matches; narrow the search]",
            ),
        ],
    );
}

#[test]
fn what_a_rule_denies_is_told_from_what_needs_approval() {
    let world = World::with_session(&["rules.deny=['read(./private)']", "rules.ask=['read(./guarded)']"]);
    for path in ["open", "private/notes", "guarded"] {
        world.write(path, "needle\n");
    }
    symlink("private/notes", world.project.join("shortcut")).unwrap();
    let left_out = "[not searched, since that needs approval: guarded; \
                    not searched, since reading them is denied: shortcut, private]";
    check(
        &world,
        [
            (grep(json!({"pattern": "needle"})), &format!("open:1:needle\n{left_out}")),
            (find("*"), &format!("open\n{left_out}")),
        ],
    );
}

#[test]
fn no_file_tool_opens_the_token_of_the_web_page() {
    for permission in ["permission=auto", "permission=unrestricted"] {
        let world = World::with_session(&[permission]);
        let file = world.home.join("data/web/token");
        world.write(&file, "needle-4471");
        let refusals = world.results(calls([
            ("read_file", json!({"path": file})),
            ("write_file", json!({"path": file, "content": "chosen"})),
            grep(json!({"pattern": "needle", "path": file})),
        ]));
        refusals.iter().for_each(|refusal| assert_has(refusal, "it holds the token of the user's web page"));
        if permission.ends_with("unrestricted") {
            let searched = world.result(call("grep", json!({"pattern": "needle", "path": file.parent()})));
            assert!(
                searched.starts_with("[no matches; not searched, since reading them is denied"),
                "{searched}"
            );
        }
    }
}
