//! MCP servers.

mod files;
mod oauth;
mod sdk;

use crate::support::*;

fn mcp(server: &str, tool: &str, text: &str) -> Reply {
    call("mcp", json!({"server": server, "tool": tool, "arguments": {"text": text}}))
}

fn world(more: &str) -> World {
    let world = World::new();
    world.configure(format!(
        "{more}\n[mcp.own]\ncommand = '{MCP_SERVER}'\nenv.GIVEN = '${{SNAGA_MODEL}} ${{UNSET:-default}}'"
    ));
    world.create("s", &[]);
    world.send("/mcp");
    world
}

#[test]
fn running_servers_are_listed_while_the_settings_are_broken() {
    let world = world("");
    eventually("it has started", || world.send("/mcp").contains("`own`: ready"));
    world.configure("[broken");
    assert_has(world.send("/mcp"), "`own`: ready");
}

#[test]
fn its_tools_obey_modes_permissions_and_clipping() {
    let world = world("");
    assert_eq!(world.result(mcp("own", "peek", "")), "[scripted default] []");
    assert_has(world.model.last().system(), "own:\n  peek(text: string): Look\n");
    assert_has(world.result(mcp("own", "peek", "long")), "read_tool_result(id=");

    world.model.script([mcp("own", "poke", "one"), say("done")]);
    assert_has(world.run(&["send", "--wait", "go"]).fails(3), "approve mcp: own/poke");
    assert_has(world.info()["pending"]["diff"].as_str().unwrap(), r#""text": "one""#);
    world.run(&["approve", "--always"]).ok();
    world.wait().ok();
    assert_has(world.result(mcp("own", "poke", "two")), "[scripted");
    world.send("/mode plan");
    assert_has(world.result(mcp("own", "poke", "")), "Refused: the mode is plan");
}

#[test]
fn a_server_that_hangs_dies_or_prints_garbage_fails_only_its_own_calls() {
    let world = world(
        "permission = 'unrestricted'\n[mcp.noisy]\ncommand = 'seq'\nargs = ['9']\n[mcp.absent]\ncommand = 'no-such-program'",
    );
    assert_has(world.result(mcp("noisy", "any", "")), "MCP server noisy: it has failed");
    assert_has(world.send("/mcp"), "`absent`: failed: cannot run no-such-program");
    assert_has(world.result(mcp("own", "die", "")), "MCP server own");
    eventually("its death is known", || world.send("/mcp").contains("`own`: failed"));
    assert_has(world.result(mcp("own", "peek", "")), "[scripted");
    world.send("/set mcp.timeout=0.2");
    assert_has(world.result(mcp("own", "hang", "")), "did not answer in time");
}

#[test]
fn many_tools_neither_flood_the_context_nor_change_the_tool_list() {
    let world = world("");
    let first = world.turn("go", []);
    world.write(
        ".mcp.json",
        json!({"mcpServers": {"big": {"command": MCP_SERVER, "args": ["900"]}}}).to_string(),
    );
    assert_lacks(world.turn("go", []).text(), "big");
    assert_has(world.run(&["log"]).ok(), ".mcp.json is ignored until you run `snaga trust`");
    assert_has(world.send("/mcp"), ".mcp.json is ignored until you run `snaga trust`");
    world.run(&["trust"]).ok();
    assert_has(world.send("/mcp"), "`big`: ready, with 904 tools");
    assert_has(
        world.result(call("mcp", json!({"server": "big", "query": "tool_777"}))),
        r#"{"tool":"further_tool_777""#,
    );
    assert!(world.model.last().extends(&first) && world.model.last().bytes < first.bytes + 2000);
}

#[test]
fn a_stopped_server_holds_up_no_interrupt_and_ends_with_its_session() {
    let world = world(&format!(
        "[mcp.frozen]\ncommand = 'sh'\nargs = ['-c', 'echo $$ > pid; exec \"$0\"', '{MCP_SERVER}']"
    ));
    assert_has(world.result(mcp("frozen", "peek", "")), "[]");
    let server = world.read("pid").trim().parse().unwrap();
    signal(server, rustix::process::Signal::STOP);

    // This is more than a pipe buffers, so already the request waits.
    world.model.script([mcp("frozen", "peek", &"x".repeat(100_000))]);
    world.send("go");
    eventually("the call is made", || world.events_of("tool_call").len() == 2);
    world.run(&["interrupt"]).ok();
    assert_eq!(world.events_of("tool_result")[1]["status"], "interrupted");
    world.run(&["kill"]).ok();
    eventually("the server is gone", || !is_alive(server));
}
