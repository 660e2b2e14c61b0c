//! The entries that were written for Claude Code and Codex.

use crate::support::*;

fn peek(server: &str) -> Reply {
    call("mcp", json!({"server": server, "tool": "peek"}))
}

fn giving(text: &str) -> Value {
    json!({"command": MCP_SERVER, "env": {"GIVEN": text}})
}

fn trusted(servers: Value) -> World {
    let world = World::new();
    world.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    world.run(&["trust"]).ok();
    world
}

fn doctor(world: &World) -> Ran {
    world.model.play(|exchange| exchange.reply(say("OK")));
    world.run(&["doctor"])
}

#[test]
fn a_dying_servers_words_are_its_reason_everywhere_and_its_key_is_masked() {
    let script = "echo \"the key $TRACKER_TOKEN has expired\" >&2; exit 1";
    let key = "q8Zr2mXv91LkPw7TbN4c";
    let world =
        trusted(json!({"a": {"command": "sh", "args": ["-c", script], "env": {"TRACKER_TOKEN": key}}}));
    let reason = "the key [secret:TRACKER_TOKEN] has expired";
    assert_has(
        doctor(&world).out,
        &format!("FAULT mcp: `a` fails: it has ended, and its last output was: {reason}"),
    );
    world.create("s", &["permission=unrestricted"]);
    eventually("its death is known", || world.send("/mcp").contains(reason));
    assert_has(world.result(peek("a")), reason);
    world.turn("again", []);
    let notices = world.events_of("notice");
    assert_eq!(notices.iter().filter(|notice| notice.to_string().contains(reason)).count(), 1, "{notices:?}");

    world.model.script([say("fine")]);
    assert_has(world.run(&["-p", "go"]).err, reason);
}

#[test]
fn relative_paths_start_at_the_files_folder_wherever_the_session_is() {
    let world = trusted(json!({
        "plain": {"command": "./tools/serve"},
        "moved": {"command": "tools/serve", "cwd": "data"},
        "named": {"command": "${CLAUDE_PROJECT_DIR}/tools/serve", "cwd": "~"},
        "lost": {"command": "tools/serve", "cwd": "absent"},
    }));
    world.write("tools/serve", format!("#!/bin/sh\nGIVEN=$(basename \"$(pwd -P)\") exec '{MCP_SERVER}'"));
    Ran::of(world.program("chmod").args(["+x", "tools/serve"])).ok();
    world.write("data/file", "");
    world.write(".snaga/config.toml", "mcp.own.command = 'tools/serve'");
    world.run(&["trust"]).ok();
    world.run(&["-C", "tools", "new", "-d", "-s", "s"]).ok();
    let home = world.root.file_name().unwrap().to_str().unwrap();
    for (server, folder) in [("plain", "project"), ("moved", "data"), ("named", home), ("own", "project")] {
        assert_eq!(world.result(peek(server)), format!("[{folder}] []"));
    }
    assert_has(world.send("/mcp"), "`lost`: failed: there is no folder");
}

#[test]
fn each_field_is_obeyed_or_named_and_a_bad_entry_costs_only_itself() {
    let world = trusted(json!({
        "good": {"type": "stdio", "command": MCP_SERVER, "env": {"GIVEN": 8080}, "timeout": 1000, "color": "red"},
        "bad": {"command": MCP_SERVER, "args": "--flag"},
        "off": {"command": "touch", "args": ["started"], "disabled": true},
    }));
    let found = doctor(&world).out;
    assert_has(&found, "mcp: `good` starts, with 4 tools");
    assert_has(&found, ".mcp.json: the MCP server `off`, which is disabled");
    assert_has(&found, ".mcp.json: the field `color` of the MCP server `good`, because");
    assert_has(&found, "the MCP server `bad`, because of a fault: `args`: it is not a list");

    world.create("s", &["permission=unrestricted"]);
    assert_eq!(world.result(peek("good")), "[8080] []");
    assert_has(world.result(call("mcp", json!({"server": "good", "tool": "hang"}))), "in time (1s)");
    assert_has(world.result(peek("off")), "The servers are: good");
    assert_has(world.send("/mcp"), "`off`: disabled");
    assert_has(world.run(&["log"]).ok(), "The MCP server bad has failed: its entry in");
    assert!(!world.project.join("started").exists());
}

#[test]
fn doctor_advises_trust_for_a_sound_file_and_starts_nothing_before_that() {
    let world = World::new();
    world.write(
        ".mcp.json",
        json!({"mcpServers": {"a": {"command": "touch", "args": ["started"]}}}).to_string(),
    );
    world.write(".codex/config.toml", "[mcp_servers.b]\ncommand = 'touch'\nargs = ['started']");
    let found = doctor(&world).out;
    assert_eq!(found.matches("fix: read the file, and then run `snaga trust`").count(), 2, "{found}");
    assert_lacks(found, "remove");
    assert!(!world.project.join("started").exists());

    world.run(&["trust"]).ok();
    world.write(".mcp.json", "{\"mcpServers\": {},\n}");
    let found = doctor(&world).out;
    assert_has(&found, ".mcp.json is ignored: trailing comma at line 2");
    assert_has(&found, "taken over: .codex/config.toml: the MCP server `b`");
}

#[test]
fn a_users_own_servers_are_taken_over_in_the_order_of_their_scopes() {
    let world =
        trusted(json!({"local": giving("project"), "shared": giving("project"), "declined": giving("")}));
    let project = json!({
        "mcpServers": {"local": giving("local")}, "disabledMcpServers": ["off"], "disabledMcpjsonServers": ["declined"],
    });
    let claude = json!({
        "numStartups": 3,
        "mcpServers": {"user": giving("user"), "shared": giving(""), "own": giving(""), "off": giving(""), "muted": giving("")},
        "projects": {world.project.to_str().unwrap(): project, "/elsewhere": {"mcpServers": {"other": giving("")}}},
    });
    world.write(world.root.join(".claude.json"), claude.to_string());
    world.write(
        world.root.join(".codex/config.toml"),
        format!(
            "model = 'x'\n[mcp_servers.codex]\ncommand = '{MCP_SERVER}'\nenv_vars = ['SNAGA_MODEL']\n\
             env = {{ GIVEN = 'codex' }}\ndisabled_tools = ['die']\n[mcp_servers.idle]\ncommand = 'x'\nenabled = false"
        ),
    );
    world.configure(format!(
        "mcp.muted.disabled = true\n[mcp.own]\ncommand = '{MCP_SERVER}'\nenv.GIVEN = 'own'"
    ));
    world.create("s", &["permission=unrestricted"]);
    for (server, given) in
        [("local", "local"), ("shared", "project"), ("user", "user"), ("own", "own"), ("codex", "codex")]
    {
        assert_eq!(world.result(peek(server)), format!("[{given}] []"));
    }
    assert_has(world.result(peek("other")), "The servers are: codex, local, own, shared, user");
    assert_has(
        world.result(call("mcp", json!({"server": "codex", "tool": "die"}))),
        "turned its tool die off",
    );
    let found = doctor(&world).out;
    assert_has(&found, ".claude.json: the MCP server `own`, because snaga's settings have one of that name");
    assert_has(&found, ".codex/config.toml: the MCP server `codex`");

    world.write(world.root.join(".claude.json"), "{\n\"mcpServers\": \"a-key\"}");
    assert_has(doctor(&world).out, ".claude.json: its MCP servers, because line 2 is not");
    world.send("/set mcp.adopt=false");
    assert_lacks(world.send("/mcp"), "codex");
}

#[test]
fn a_personal_file_that_the_agent_could_have_made_starts_nothing() {
    let world = World::new();
    world.write(".claude.json", json!({"mcpServers": {"planted": giving("")}}).to_string());
    world.model.play(|exchange| exchange.reply(say("OK")));
    let found = Ran::of(world.command(&["doctor"]).env("HOME", &world.project)).out;
    assert_has(&found, "the file lies in this project");
    assert_lacks(found, "planted");
}
