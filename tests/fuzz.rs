//! Seeded junk for the parsers, through the real broker. A panic anywhere fails the test as its world is dropped.

use fastrand::Rng;

use crate::support::*;

const ROUNDS: usize = 150;

const PIECES: [&str; 40] = [
    " ",
    " ",
    " ",
    "\n",
    "\t",
    "\0",
    "@",
    "@\"",
    "\"",
    "'",
    "\\",
    "`",
    "```",
    "/",
    "//",
    ":",
    "#L",
    "-",
    "=",
    ".",
    "0",
    "1",
    "9",
    "18446744073709551615",
    "-1",
    "한",
    "e\u{301}",
    "\u{202e}",
    "file",
    "folder",
    "codebase",
    "all",
    "new",
    "add",
    "edit",
    "--force",
    " --check ",
    "theme",
    "*",
    "(",
];

/// A handler's panic reads "snaga hit a bug", and that of a blocking task or a query "panicked".
fn tells_of_a_panic(answer: &str) -> bool {
    answer.contains("snaga hit a bug") || answer.contains("panicked")
}

fn junk(random: &mut Rng) -> String {
    (0..random.usize(..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

#[test]
fn commands_references_and_completions_take_any_text() {
    for seed in seeds(1) {
        let world = World::with_session(&["checkpoints=false"]);
        let mut random = Rng::with_seed(seed);
        world.write("file", "one\ntwo\n");
        world.write("folder/한", "");
        world.model.play(|exchange| exchange.reply(say("ok")));
        let mut peer = world.peer();
        let items = peer.call("complete", json!({"text": "/"}))["items"].take();
        let names = items.as_array().unwrap().iter().map(|item| item["text"].as_str().unwrap().trim());
        // Junk must not be run, or name a place outside this test's folders.
        let reaching = ["/terminal", "/goal", "/workspace", "/paths", "/memory", "/workdoc"];
        let starts: Vec<_> =
            names.filter(|name| !reaching.contains(name)).map(|name| format!("{name} ")).collect();
        for _ in 0..ROUNDS {
            let command = random.choice(&starts).unwrap().clone() + &junk(&mut random);
            let reference = format!(
                "see @{}{}",
                random.choice(["file", "file:", "folder", "\"file\""]).unwrap(),
                junk(&mut random)
            );
            for text in [command, reference] {
                peer.call("complete", json!({"session": 1, "text": text}));
                let failure =
                    peer.try_call("send", json!({"session": 1, "text": text})).err().unwrap_or_default();
                assert!(!tells_of_a_panic(&failure.to_string()), "seed {seed}: {text:?}");
            }
        }
    }
}

/// One value somewhere inside becomes another.
fn mutate(value: &mut Value, random: &mut Rng) {
    let inner = match value {
        Value::Object(fields) if !fields.is_empty() && random.u8(..8) > 0 => {
            let nth = random.usize(..fields.len());
            fields.values_mut().nth(nth)
        }
        Value::Array(items) if !items.is_empty() && random.u8(..8) > 0 => {
            let nth = random.usize(..items.len());
            items.get_mut(nth)
        }
        _ => None,
    };
    match inner {
        Some(inner) => mutate(inner, random),
        None => {
            let others = [
                json!(null),
                json!(-1),
                json!(0),
                json!(u32::MAX),
                json!(u64::MAX),
                json!(1e300),
                json!([[]]),
                json!({}),
                json!(junk(random)),
            ];
            *value = random.choice(others).unwrap();
        }
    }
}

#[test]
fn frames_with_any_values_or_bytes_are_answered_or_end_their_connection() {
    let requests = json!([
        {"history": {"session": 1, "before": 9, "limit": 9}},
        {"read_result": {"session": 1, "call": 5, "offset": 0}},
        {"subscribe": {"session": 1, "from": {"after": 1}, "terminal": null}},
        {"subscribe": {"session": 1, "from": {"tail": 1}}},
        {"type": {"session": 1, "terminal": 1, "text": "", "size": [1, 1]}},
        {"answer": {"session": 1, "approval": 1, "allow": true}},
        {"fork": {"session": 1, "turns": 1, "name": null}},
        {"upload": {"key": "k", "offset": 0, "bytes": "b"}},
        {"configure": {"session": 1, "settings": ["theme=dark"]}},
        {"find": {"prefix": "s"}},
    ]);
    for seed in seeds(1) {
        let world = World::with_session(&[]);
        let mut random = Rng::with_seed(seed);
        world.turn("go", [shell("true")]);
        for _ in 0..ROUNDS {
            let mut call = json!({"id": 1, "request": random.choice(requests.as_array().unwrap())});
            mutate(&mut call, &mut random);
            let mut body = rmp_serde::to_vec_named(&call).unwrap();
            if random.u8(..4) == 0 {
                let at = random.usize(..body.len());
                body[at] = random.u8(..);
            }
            let mut peer = world.peer();
            peer.write_frame(&body);
            let answer = String::from_utf8_lossy(&peer.read_frame().unwrap_or_default()).into_owned();
            assert!(!tells_of_a_panic(&answer), "seed {seed}: {call} gives {answer}");
        }
        assert_eq!(world.info()["state"], "idle");
    }
}

#[test]
fn a_damaged_stream_of_any_api_leaves_the_next_request_valid() {
    let call = json!({"index": 0, "id": "c", "function": {"name": "todo", "arguments": "{}"}});
    let apis = [
        (
            "chat",
            json!([
                {"choices": [{"delta": {"content": "a", "reasoning_content": "b", "tool_calls": [call]}}]},
                {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 9, "completion_tokens": 9}},
            ]),
        ),
        (
            "ollama",
            json!([
                {"message": {"content": "a", "tool_calls": [{"function": {"name": "todo", "arguments": {}}}]}},
                {"done": true, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 9},
            ]),
        ),
        (
            "responses",
            json!([
                {"type": "response.output_text.delta", "delta": "a"},
                {"type": "response.output_item.done", "item": {"type": "function_call", "call_id": "c", "name": "todo", "arguments": "{}"}},
                {"type": "response.completed", "response": {"status": "completed", "usage": {"input_tokens": 9, "output_tokens": 9}}},
            ]),
        ),
        (
            "anthropic",
            json!([
                {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "c", "name": "todo", "input": {}}},
                {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{}"}},
                {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": 9, "cache_read_input_tokens": 9}},
                {"type": "message_stop"},
            ]),
        ),
    ];
    for (seed, (api, events)) in seeds(1).flat_map(|seed| apis.clone().map(|api| (seed, api))) {
        let world = World::with_session(&[&format!("provider.api={api}"), "provider.retries=0"]);
        let random = std::sync::Mutex::new(Rng::with_seed(seed));
        world.model.play(move |mut exchange| {
            let last = exchange.request.messages().last().unwrap().to_string();
            if !last.contains("damage") || last.contains("and now?") || exchange.request.is_summary() {
                return exchange.reply(say("ok"));
            }
            let mut events = events.clone();
            mutate(&mut events, &mut random.lock().unwrap());
            events.as_array().into_iter().flatten().for_each(|event| exchange.event(event.clone()));
        });
        (0..ROUNDS / 6).for_each(|_| drop(world.run(&["send", "--wait", "damage"])));
        assert!(!tells_of_a_panic(&json!(world.events_of("turn_ended")).to_string()), "seed {seed}, {api}");
        assert_eq!(world.ask("and now?"), "ok\n", "seed {seed}, {api}");
    }
}

#[test]
fn a_damaged_session_file_of_any_agent_is_refused_or_leaves_the_next_request_valid() {
    let samples = [session_files::claude_sample(), session_files::codex_sample(), session_files::pi_sample()];
    for seed in seeds(1) {
        let world = World::new();
        let mut random = Rng::with_seed(seed);
        world.configure("checkpoints = false\nprovider.api = 'anthropic'");
        world.model.play(|exchange| exchange.reply(say("ok")));
        for sample in samples.iter().cycle().take(ROUNDS / 6) {
            let mut lines = sample.clone();
            for _ in 0..4 {
                let [one, other] = [(); 2].map(|()| random.usize(..lines.len()));
                match random.u8(..6) {
                    0 => lines.swap(one, other),
                    1 => lines.insert(one, lines[other].clone()),
                    _ => mutate(&mut lines[one], &mut random),
                }
            }
            let mut file = session_files::jsonl(&lines).into_bytes();
            let at = random.usize(..file.len());
            file[at] = random.u8(..);
            world.write("old.jsonl", &file);
            let imported = world.run(&["import", "old.jsonl"]);
            assert!(!tells_of_a_panic(&imported.err), "seed {seed}: {}", file.escape_ascii());
            if imported.code == 0 {
                let ran = world.run(&["send", "-t", imported.out.trim(), "--wait", "go on"]);
                assert_eq!(ran.out, "ok\n", "seed {seed}: {} {}", ran.err, file.escape_ascii());
            }
        }
        assert!(!world.sessions().is_empty(), "seed {seed}: no file was taken");
    }
}
