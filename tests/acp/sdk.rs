//! Against an editor that is made with the protocol's official library.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::support::*;

struct SdkEditor {
    child: Child,
    lines: mpsc::Receiver<String>,
    /// All updates so far.
    told: Vec<Value>,
}

impl SdkEditor {
    fn start(world: &World, settings: &[&str], adjust: impl FnOnce(&mut Command)) -> Option<Self> {
        let [python, program] = sdk_program("editor.py")?;
        let mut command = world.program(python);
        command.args([&program, env!("CARGO_BIN_EXE_snaga"), "acp"]);
        command.args(settings.iter().flat_map(|setting| ["-c", setting]));
        adjust(&mut command);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Some(Self { child, lines, told: Vec::new() })
    }

    /// Also returns the response that opened the session.
    fn with_session(world: &World, settings: &[&str]) -> Option<(Self, Value)> {
        let mut editor = Self::start(world, settings, |_| {})?;
        editor.call("initialize", json!({"protocol_version": 1}));
        let opened = editor.call("new_session", json!({"cwd": world.project}))["result"].take();
        world.run(&["rename", "s"]).ok();
        Some((editor, opened))
    }

    fn begin(&mut self, method: &str, arguments: Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{}", json!([method, arguments])).unwrap();
    }

    fn answer(&mut self) -> Value {
        let answer: Value = serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap();
        self.told.extend_from_slice(answer["told"].as_array().unwrap());
        answer
    }

    fn call(&mut self, method: &str, arguments: Value) -> Value {
        self.begin(method, arguments);
        self.answer()
    }

    fn begin_prompt(&mut self, text: &str) {
        self.begin("prompt", json!({"session_id": "1", "prompt": [{"type": "text", "text": text}]}));
    }

    fn prompt(&mut self, text: &str) -> Value {
        self.begin_prompt(text);
        self.answer()
    }

    fn updates(&self, kind: &str) -> Vec<&Value> {
        self.told.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    /// Updates are handed over only with an answer, so this keeps asking.
    fn until_told(&mut self, kind: &str, text: &str) {
        eventually(text, || {
            self.call("list_sessions", json!({}));
            self.updates(kind).iter().any(|update| update.to_string().contains(text))
        });
    }
}

impl Drop for SdkEditor {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        if std::thread::panicking() {
            let _ = self.child.kill();
        }
        let _ = self.child.wait();
    }
}

fn present(options: &Value) -> Vec<String> {
    let describe =
        |option: &Value| format!("{}={}", option["category"], option["currentValue"]).replace('"', "");
    options["configOptions"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn edits_come_as_diffs_and_a_prompt_takes_images_and_selections() {
    let world = World::new();
    let prices = ["price.input=1", "price.output=2"];
    let Some((mut editor, _)) =
        SdkEditor::with_session(&world, &[ASKING, "provider.images=true", prices[0], prices[1]])
    else {
        return;
    };
    world.write("my file", (1..=9).map(|line| format!("line {line}\n")).collect::<String>());
    let path = world.project.join("my file");
    world.model.script([
        call("read_file", json!({"path": "my file", "offset": 2})),
        call("edit_file", json!({"path": "my file", "old": "line 8", "new": "eight"})),
        write("new", "fresh\n"),
        say("Done."),
    ]);
    let prompt = json!([
        {"type": "text", "text": "see"},
        {"type": "resource_link", "name": "f", "uri": format!("file://{}/my%20file#L3:4", world.project.display())},
        {"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(png(64, 48))},
    ]);
    let answer = editor.call("prompt", json!({"session_id": "1", "prompt": prompt}));
    assert_eq!(answer["result"]["stopReason"], "end_turn", "{answer}");
    let sent = world.model.requests()[0].messages().last().unwrap().to_string();
    assert_has(&sent, "line 3\\nline 4\\n");
    assert_lacks(&sent, "line 5");
    assert_has(&sent, "data:image/png;base64,");

    let calls = editor.updates("tool_call");
    assert_eq!([&calls[0]["kind"], &calls[1]["kind"]], ["read", "edit"]);
    assert_eq!(calls[0]["locations"], json!([{"path": path, "line": 2}]));
    let around = |line| format!("line 5\nline 6\nline 7\n{line}\nline 9\n");
    let diff =
        json!([{"type": "diff", "path": path, "oldText": around("line 8"), "newText": around("eight")}]);
    assert_eq!(answer["asked"][0]["content"], diff);
    let mut results = editor.updates("tool_call_update");
    results.retain(|update| update["status"] == "completed");
    assert_eq!(
        [&results[1]["content"], &results[1]["locations"]],
        [&diff, &json!([{"path": path, "line": 8}])]
    );
    assert_eq!(
        results[2]["content"],
        json!([{"type": "diff", "path": world.project.join("new"), "newText": "fresh\n"}])
    );

    let info = world.info();
    let gauge = editor.updates("usage_update").pop().unwrap();
    assert!(gauge["used"].as_u64() > Some(0) && gauge["size"].as_u64() > gauge["used"].as_u64(), "{gauge}");
    assert_eq!(gauge["cost"], json!({"amount": info["cost"], "currency": "USD"}));
}

#[test]
fn the_model_and_the_effort_are_options_and_skills_are_commands() {
    let world = World::new();
    world.configure(format!("[models.big]\nmodel = 'large'\nurl = '{}'", world.model.url));
    world.write(
        ".claude/skills/tidy/SKILL.md",
        "---\nname: tidy\ndescription: Tidy up\n---\nSweep the floor.",
    );
    let Some((mut editor, opened)) = SdkEditor::with_session(&world, &[]) else { return };
    assert_eq!(present(&opened), ["mode=execute", "model=scripted", "thought_level=auto"]);
    assert_eq!(opened["configOptions"][1]["options"][1]["value"], "big");
    let mut set = |option: &str, value: &str| {
        editor.call("set_config_option", json!({"session_id": "1", "config_id": option, "value": value}))
    };
    set("model", "big");
    set("effort", "high");
    assert_eq!(present(&set("mode", "ask")["result"]), ["mode=ask", "model=big", "thought_level=high"]);
    assert_has(set("effort", "heroic")["error"].to_string(), "choose from");
    assert_eq!(set("colour", "red")["error"]["code"], -32602);

    editor.until_told("available_commands_update", r#""name":"tidy""#);
    world.model.script([say("Tidied.")]);
    editor.prompt("/tidy the hall");
    assert_has(world.model.last().text(), "Sweep the floor.");
    assert_eq!(world.model.last().body["model"], "large");

    world.send("/thinking low");
    editor.until_told("config_option_update", r#""currentValue":"low""#);
}

#[test]
fn a_prompt_stops_for_its_true_reason() {
    let world = World::new();
    let Some((mut editor, _)) = SdkEditor::with_session(&world, &[]) else { return };
    editor.begin_prompt("long");
    (0..3).for_each(|_| world.model.next().reply_ending(say("and on "), "length"));
    assert_eq!(editor.answer()["result"]["stopReason"], "max_tokens");

    editor.begin_prompt("forbidden");
    world.model.next().reply_ending(say("half"), "content_filter");
    assert_eq!(editor.answer()["result"]["stopReason"], "refusal");

    editor.begin_prompt("broken");
    world.model.next().refuse(401, "", r#"{"error": {"message": "no such key"}}"#);
    assert_has(editor.answer()["error"].to_string(), "no such key");

    editor.begin_prompt("through a crash");
    let lost = world.model.next();
    world.crash_broker();
    drop(lost);
    world.model.next().reply(say("Went on."));
    assert_eq!(editor.answer()["result"]["stopReason"], "end_turn");
    assert_has(json!(editor.updates("agent_message_chunk")).to_string(), "Went on.");

    world.send("/set limits.tokens=1");
    assert_eq!(editor.prompt("costly")["result"]["stopReason"], "max_tokens");
    world.send("/set limits.tokens=9999999");
    world.model.play(|exchange| exchange.reply(say("done")));
    world.send("/set limits.time=0.001");
    assert_eq!(editor.prompt("slow")["result"]["stopReason"], "max_turn_requests");
}

#[test]
fn without_a_model_the_editor_is_asked_to_log_in() {
    let world = World::new();
    let without_a_model = |command: &mut Command| {
        command.env_remove("SNAGA_MODEL").env_remove("SNAGA_BASE_URL").env_remove("SNAGA_API_KEY");
    };
    let Some(mut editor) = SdkEditor::start(&world, &[], without_a_model) else { return };
    let mut methods = |capabilities: Value| {
        let arguments = json!({"protocol_version": 1, "client_capabilities": capabilities});
        editor.call("initialize", arguments)["result"]["authMethods"].take()
    };
    assert_eq!(methods(json!({})).as_array().unwrap().len(), 1);
    let methods = methods(json!({"auth": {"terminal": true}}));
    assert_eq!([&methods[0]["type"], &methods[0]["args"]], [&json!("terminal"), &json!(["--login"])]);
    let stored = json!({"method_id": methods[1]["id"]});
    assert_eq!(editor.call("new_session", json!({"cwd": world.project}))["error"]["code"], -32000);
    assert_eq!(editor.call("authenticate", stored.clone())["error"]["code"], -32000);

    // The key is stored with the address of the scripted server, and goes nowhere else.
    let mut login = world.command(&["acp", "--login"]);
    login.env("OPENAI_BASE_URL", &world.model.url).stdin(Stdio::piped());
    let mut login = login.spawn().unwrap();
    writeln!(login.stdin.take().unwrap(), "sk-proj-0123456789").unwrap();
    assert_has(Ran::after(login).ok(), "sent only to http://127.0.0.1");
    assert_eq!(editor.call("authenticate", stored)["error"], Value::Null);
    assert!(editor.call("new_session", json!({"cwd": world.project}))["result"]["sessionId"].is_string());
    eventually("the trial is gone", || world.sessions().len() == 1);
}
