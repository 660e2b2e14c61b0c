//! Files that are not UTF-8, and names in another letter case.

use super::notices;
use crate::support::*;

const CAUSE: &str = "line 2 is not UTF-8 text; save the file as UTF-8";

/// Its second line is in Shift-JIS.
fn legacy(first_line: &str) -> Vec<u8> {
    [first_line.as_bytes(), b"\n# \x8d\xed\x8f\x9c\n"].concat()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn each_kind_of_file_that_is_not_utf8_is_named_with_its_line() {
    let world = World::with_session(&["workdocs=['workdocs/w.md']"]);
    let files =
        ["AGENTS.md", "in.md", ".claude/skills/k/SKILL.md", ".claude/commands/c.md", ".claude/agents/a.md"];
    files.iter().chain(&["workdocs/w.md"]).for_each(|path| world.write(path, legacy("garbled-text")));
    world.write("CLAUDE.md", "@in.md");
    assert_lacks(world.turn("hi", []).text(), "garbled-text");
    let notices = notices(&world);
    for name in ["AGENTS.md", "CLAUDE.md", "skills/k", "c.md", "a.md", "w.md"] {
        assert_has(&notices, &format!("{name} is skipped: {CAUSE}"));
    }

    world.write(".snaga/workflows/f.toml", legacy(""));
    assert_has(world.run(&["send", "/workflow f"]).fails(1), &format!("f.toml: {CAUSE}"));
    world.configure(legacy("notify.command = 'true'"));
    assert_has(world.run(&["new", "-d"]).fails(1), &format!("config.toml: {CAUSE}"));
}

#[test]
fn only_a_byte_order_mark_names_another_encoding() {
    let world = World::with_session(&[]);
    world.write("SNAGA.md", utf16("\u{feff}marked 削除\r\n"));
    world.write("AGENTS.md", utf16("unmarked"));
    world.write(".claude/commands/old.md", "---\rdescription: From an old Mac\r---\rbody\r");
    let request = world.turn("hi", []);
    assert_has(request.system(), "marked 削除\n</guide>");
    assert_has(request.system(), "old: From an old Mac\n");
    assert_has(notices(&world), "AGENTS.md is skipped: line 1 is not UTF-8");
}

#[test]
fn a_name_in_another_letter_case_is_found_or_named() {
    let world = World::with_session(&[]);
    world.write("agents.md", "lower-guide");
    world.write(".claude/Skills/zebra/skill.md", "---\ndescription: d\nallowed-tools: Bash\n---\nbody");
    world.write("workdocs/Spec.MD", "upper-workdoc");
    world.write(".snaga/workflows/Mine.TOML", "[[stage]]\nname = 'a'\ninstructions = 'upper-stage'");
    world.write(".snaga/Config.toml", "theme = 'x'");
    world.run(&["trust"]).ok();
    world.send("/workdoc attach spec");
    assert_has(world.send("/skill"), "`//zebra`: d\n  - Sets `rules.allow");
    let request = world.turn("/workflow mine", []);
    ["lower-guide", "upper-workdoc", "upper-stage"].iter().for_each(|text| assert_has(request.text(), text));
    assert_has(notices(&world), "Config.toml is ignored, since its name must be written config.toml");
}
