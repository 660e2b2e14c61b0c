//! An editor, through `snaga acp`.

mod sdk;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc;

use crate::support::*;
use crate::tui::relay::Relay;

struct Editor {
    child: Child,
    lines: mpsc::Receiver<String>,
    updates: Vec<Value>,
}

impl Editor {
    fn start(world: &World) -> Self {
        Self::start_with(world, &["acp", "-c", ASKING])
    }

    fn start_with(world: &World, arguments: &[&str]) -> Self {
        let mut child = world.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines, updates: Vec::new() }
    }

    fn write(&mut self, message: impl std::fmt::Display) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}));
    }

    /// Reads one message, and returns it unless it is an update.
    fn read(&mut self) -> Option<Value> {
        let mut message: Value = serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        if message["method"] != "session/update" {
            return Some(message);
        }
        self.updates.push(message["params"]["update"].take());
        None
    }

    /// Returns the next message that is not an update.
    fn next(&mut self) -> Value {
        loop {
            if let Some(message) = self.read() {
                return message;
            }
        }
    }

    fn until_it_shows(&mut self, text: &str) {
        while !self.text("agent_message_chunk").contains(text) {
            assert_eq!(self.read(), None);
        }
    }

    fn load(&mut self, world: &World) {
        self.call("session/load", json!({"sessionId": "1", "cwd": world.project, "mcpServers": []}));
    }

    fn cancel(&mut self) {
        self.write(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": "1"}}));
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.ask(method, params);
        self.next()["result"].take()
    }

    fn prompt(&mut self, text: &str) {
        self.ask("session/prompt", json!({"sessionId": "1", "prompt": [{"type": "text", "text": text}]}));
    }

    fn text(&self, kind: &str) -> String {
        self.updates
            .iter()
            .filter(|it| it["sessionUpdate"] == kind)
            .map(|it| it["content"]["text"].as_str().unwrap())
            .collect()
    }

    fn close(mut self) {
        drop(self.child.stdin.take());
        Ran::after(self.child).ok();
    }
}

#[test]
fn an_editor_prompts_approves_cancels_and_leaves_the_session_running() {
    let world = World::new();
    let mut editor = Editor::start(&world);
    editor.write("not JSON");
    assert_eq!(editor.next()["error"]["code"], -32700);
    assert_eq!(
        editor.call("initialize", json!({"protocolVersion": 1}))["agentCapabilities"]["loadSession"],
        true
    );
    let server = json!({"name": "its own", "command": MCP_SERVER, "args": [], "env": [{"name": "GIVEN", "value": "a-key"}]});
    assert_eq!(
        editor.call("session/new", json!({"cwd": world.project, "mcpServers": [server]}))["sessionId"],
        "1"
    );
    world.run(&["rename", "s"]).ok();
    assert_lacks(
        world
            .database()
            .query_one("SELECT group_concat(data) FROM records", [], |row| row.get::<_, String>(0))
            .unwrap(),
        "a-key",
    );

    world.write("my file", "linked text");
    world.model.script([
        shell("env"),
        call("mcp", json!({"server": "its-own", "tool": "peek"})),
        say("Written."),
    ]);
    let link = json!({"type": "resource_link", "name": "f", "uri": format!("file://{}/my%20file", world.project.display())});
    editor
        .ask("session/prompt", json!({"sessionId": "1", "prompt": [{"type": "text", "text": "see"}, link]}));
    let asked = editor.next();
    assert_has(asked["params"]["toolCall"]["title"].as_str().unwrap(), "approve shell: env");
    editor.write(json!({"jsonrpc": "2.0", "id": asked["id"], "result": {"outcome": {"outcome": "selected", "optionId": "allow_once"}}}));
    let response = editor.next()["result"].take();
    assert_eq!(response["stopReason"], "end_turn");
    let usage = &response["usage"];
    let spent = &world.info()["spent"];
    assert!(usage["outputTokens"].as_u64() > Some(0));
    assert_eq!([&usage["inputTokens"], &usage["outputTokens"]], [&spent["input"], &spent["output"]]);
    assert_eq!(editor.text("agent_message_chunk").matches("Written.").count(), 1);
    let request = world.model.last();
    assert_has(request.said()[0], "linked text");
    assert_eq!((request.results()[0].contains("a-key"), request.results()[1]), (false, "[a-key] []"));
    assert!(
        editor
            .updates
            .iter()
            .any(|update| update["availableCommands"].to_string().contains(r#""name":"compact""#))
    );

    editor.call("session/set_mode", json!({"sessionId": "1", "modeId": "ask"}));
    editor.prompt("/mode");
    editor.next();
    assert_has(editor.text("agent_message_chunk"), "The mode is `ask`");
    editor.prompt("slow");
    let slow = world.model.next();
    editor.cancel();
    assert_eq!(editor.next()["result"]["stopReason"], "cancelled");
    slow.until_hung_up();

    editor.prompt("last");
    let last = world.model.next();
    editor.close();
    last.reply(say("Still here."));
    world.wait().ok();
}

#[test]
fn an_editor_lists_and_loads_a_terminals_session_and_both_see_all() {
    let world = World::with_session(&[]);
    world.turn("earlier", [call("todo", json!({"list": "- [x] step"}))]);
    let mut editor = Editor::start(&world);
    assert_eq!(
        editor.call("session/list", json!({"cwd": world.project}))["sessions"][0]["title"],
        "s: earlier"
    );
    editor.load(&world);
    assert_eq!([editor.text("user_message_chunk"), editor.text("agent_message_chunk")], ["earlier", "done"]);
    assert!(editor.updates.iter().any(|update| update["entries"][0]["content"] == "step"));

    world.turn(" and from the terminal", []);
    world.model.script([say("!")]);
    editor.prompt("from the editor");
    editor.next();
    assert_eq!(editor.text("user_message_chunk"), "earlier and from the terminal");
    editor.ask("session/load", json!({"sessionId": "9", "cwd": "/"}));
    assert_has(editor.next()["error"]["message"].as_str().unwrap(), "no session with the id 9");
    editor.close();
}

#[test]
fn an_editor_that_came_through_a_link_is_listed_the_sessions_of_the_folder() {
    let world = World::with_session(&[]);
    let link = world.root.join("link");
    std::os::unix::fs::symlink(&world.project, &link).unwrap();
    let mut editor = Editor::start(&world);
    assert_eq!(editor.call("session/list", json!({"cwd": link}))["sessions"][0]["sessionId"], "1");
    editor.close();
}

#[test]
fn a_prompt_that_lands_ends_with_the_landing() {
    let world = World::new();
    world.write("one", "1\n");
    world.commit_all();
    world.run(&["new", "-d", "-s", "s", "--worktree"]).ok();
    let mut editor = Editor::start(&world);
    editor.load(&world);
    editor.prompt("/land");
    assert_eq!(editor.next()["result"]["stopReason"], "end_turn");
    assert_has(editor.text("agent_message_chunk"), "Nothing to land");
    editor.close();
}

#[test]
fn a_reply_that_is_retried_is_shown_whole_and_not_spliced_into_the_first_attempt() {
    let world = World::with_session(&[]);
    let mut editor = Editor::start(&world);
    editor.load(&world);
    editor.prompt("go");
    let mut cut = world.model.next();
    cut.text("Delete the file");
    editor.until_it_shows("Delete the file");
    drop(cut);
    world.model.next().reply(say("Keep the backup and nothing else."));
    assert_eq!(editor.next()["result"]["stopReason"], "end_turn");
    let shown = editor.text("agent_message_chunk");
    assert!(shown.ends_with("starts again.*\n\nKeep the backup and nothing else."), "{shown}");
    editor.close();
}

#[test]
fn a_cancel_does_not_wait_for_the_replies_to_earlier_requests() {
    let world = World::with_session(&[]);
    let relay = Relay::start(&world);
    let mut editor = Editor::start_with(&world, &["--socket", &relay.socket, "acp"]);
    editor.load(&world);
    relay.hold("slow");
    relay.hold("\"list\"");
    editor.prompt("slow");
    let exchange = world.model.next();
    editor.ask("session/list", json!({}));
    editor.cancel();
    exchange.until_hung_up();

    relay.until_holding(2);
    relay.release();
    let answers = [editor.next(), editor.next()];
    assert!(answers.iter().any(|answer| answer["result"]["stopReason"] == "cancelled"), "{answers:?}");
    assert_eq!(editor.text("user_message_chunk"), "", "the editor was sent its own prompt");
    editor.close();
}

#[test]
fn a_request_that_does_not_fit_the_protocol_is_refused_and_the_next_one_served() {
    let world = World::with_session(&[]);
    let mut editor = Editor::start(&world);
    editor.load(&world);
    let audio = json!({"type": "audio", "data": "", "mimeType": "audio/wav"});
    let image = |data: &str| json!({"type": "image", "data": data, "mimeType": "image/png"});
    for (method, params, code) in [
        ("session/teleport", json!({}), -32601),
        ("session/new", json!({"cwd": 5}), -32602),
        ("session/prompt", json!({"sessionId": "1"}), -32602),
        ("session/prompt", json!({"sessionId": "2", "prompt": []}), -32602),
        ("session/prompt", json!({"sessionId": "1", "prompt": [audio]}), -32602),
        ("session/prompt", json!({"sessionId": "1", "prompt": [image("AAAA")]}), -32603),
        ("session/prompt", json!({"sessionId": "1", "prompt": [image(&"A".repeat(17 << 20))]}), -32603),
        ("session/set_mode", json!({"sessionId": "1", "modeId": "fly"}), -32603),
    ] {
        editor.ask(method, params);
        assert_eq!(editor.next()["error"]["code"], code, "{method}");
    }
    editor.close();
}
