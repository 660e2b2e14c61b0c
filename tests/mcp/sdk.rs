//! Against a server that is made with the official library, on standard input and output.

use crate::support::*;

pub fn sums(tool: &str, arguments: Value) -> Reply {
    call("mcp", json!({"server": "sums", "tool": tool, "arguments": arguments}))
}

fn world(command: &str, args: &[&str]) -> World {
    let world = World::new();
    world.write(".mcp.json", json!({"mcpServers": {"sums": {"command": command, "args": args}}}).to_string());
    world.run(&["trust"]).ok();
    world.create("s", &["provider.images=true"]);
    eventually("it has started", || !world.send("/mcp").contains("starting"));
    world
}

fn check_what_both_revisions_have(world: &World) {
    assert_eq!(world.result(sums("add", json!({"a": 2, "b": 3}))), "5");
    let first = world.model.last();
    assert_has(first.system(), "sums:\n  > Add before you subtract.\n  add(a: integer, b: integer): Add two");
    assert_eq!(world.result(sums("count", json!({}))), "Counted.\n{\"open\":7}");
    assert_eq!(world.result(sums("roots", json!({}))), format!("file://{}", world.project.display()));
    assert_has(world.result(sums("add", json!({"a": "x"}))), "validation error");

    assert_eq!(world.result(sums("grow", json!({}))), "grew");
    eventually("the new tool is listed", || world.send("/mcp").contains("with 8 tools"));
    let later = world.turn("go", []);
    assert_has(later.text(), "grown()");
    assert!(later.extends(&first));
}

#[test]
fn instructions_structured_results_roots_new_tools_and_images_reach_the_model() {
    let Some([python, server]) = sdk_program("mcp_server.py") else { return };
    let world = world(&python, &[&server]);
    check_what_both_revisions_have(&world);

    world.write("shot.png", png(64, 48));
    assert_has(world.result(sums("picture", json!({"path": "shot.png"}))), "The image follows");
    assert_has(world.model.last().messages().last().unwrap().to_string(), "data:image/png;base64,");
    world.write("torn.png", "not an image");
    assert_has(world.result(sums("picture", json!({"path": "torn.png"}))), "not shown: it is not a PNG");

    let told = world.turn("go", [sums("crash", json!({})), sums("add", json!({"a": 1, "b": 1}))]);
    let [.., crashed, added] = told.results()[..] else { panic!() };
    assert_has(crashed, "the ledger is corrupt");
    assert_eq!(added, "2", "the server was not started again within the turn");
}

#[test]
fn a_server_that_refuses_the_handshake_offers_the_same() {
    let Some([python, server]) = sdk_program("mcp_server.py") else { return };
    let only_newest = r#"read -r first; case $first in *'"initialize"'*) exit 1;; esac
        { printf '%s\n' "$first"; cat; } | "$0" "$1""#;
    check_what_both_revisions_have(&world("sh", &["-c", only_newest, &python, &server]));
}
