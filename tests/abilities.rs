//! What snaga finds out from a server.

use crate::support::*;

fn window(world: &World) -> Value {
    world.run(&["context", "-t", "s", "--json"]).json()["window"].take()
}

fn listing(entry: Value) -> Value {
    json!({"data": [entry, {"id": "another"}]})
}

fn as_ollama(world: &World, capabilities: Value) {
    let about = json!({"general.architecture": "llama", "llama.context_length": 131_072});
    world.model.describe("/v1/models", listing(json!({"id": "scripted:latest"})));
    world.model.describe("/api/version", json!({"version": "0.24.0"}));
    world.model.describe("/api/show", json!({"capabilities": capabilities, "model_info": about}));
    world.model.describe("/api/generate", json!({"done": true}));
    world
        .model
        .describe("/api/ps", json!({"models": [{"name": "scripted:latest", "context_length": 16_384}]}));
}

#[test]
fn the_window_is_the_served_one() {
    let entries = [
        json!({"id": "scripted", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131_072}}),
        json!({"id": "scripted", "owned_by": "vllm", "max_model_len": 9000}),
        json!({"id": "scripted", "context_length": 9000}),
        json!({"id": "scripted", "max_input_tokens": 9000}),
    ];
    for entry in entries {
        let world = World::with_session(&["context.window=200000"]);
        world.model.describe("/v1/models", listing(entry));
        world.model.describe("/props", json!({"default_generation_settings": {"n_ctx": 9000}}));
        assert_eq!(window(&world), 9000);
        assert_has(world.send("/model"), "`another`");
    }
    let world = World::with_session(&[]);
    as_ollama(&world, json!(["tools"]));
    assert_eq!(window(&world), 16_384);
}

#[test]
fn ollama_is_told_its_window_and_not_to_truncate() {
    let world = World::with_session(&["provider.api=ollama"]);
    as_ollama(&world, json!(["completion"]));
    world.model.script([say("ok")]);
    world.ask("go");
    let body = world.model.last().body;
    assert_eq!(
        [&body["options"]["num_ctx"], &body["truncate"], &body["tools"]],
        [&json!(32_768), &json!(false), &Value::Null]
    );
    assert_has(world.run(&["log"]).ok(), "scripted cannot call tools");
    assert_has(world.run(&["send", "/thinking high"]).fails(1), "scripted cannot be asked to think");
}

#[test]
fn anthropic_thinks_in_the_way_and_at_a_level_that_the_model_has() {
    let world = World::with_session(&["provider.api=anthropic", "thinking=thinking", "effort=max"]);
    let yes = json!({"supported": true});
    let capabilities = json!({"thinking": {"supported": true, "types": {"adaptive": yes}}, "effort": {"low": yes, "high": yes}});
    world.model.describe(
        "/v1/models",
        listing(json!({"id": "scripted", "max_tokens": 4096, "capabilities": capabilities})),
    );
    world.model.script([say("ok")]);
    world.ask("go");
    let body = world.model.last().body;
    assert_eq!(
        json!([body["thinking"]["type"], body["output_config"]["effort"], body["max_tokens"]]),
        json!(["adaptive", "high", 4096])
    );
}

#[test]
fn a_server_is_asked_once_not_at_all_with_fast_and_may_say_nothing() {
    let world = World::new();
    world.model.play(|exchange| exchange.reply(say("ok")));
    world.run(&["-p", "--fast", "go"]).ok();
    assert!(world.model.probed().is_empty());
    (0..2).for_each(|_| drop(world.run(&["-p", "go"]).ok()));
    world.create("s", &["context.window=50000"]);
    assert_eq!((window(&world), world.model.probed()), (json!(50_000), vec!["/v1/models".to_owned()]));
}
