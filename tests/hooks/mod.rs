//! Hooks, and the permission rules that lie in the same files.

mod calls;
mod confinement;
mod files;
mod permissions;
mod turns;

use crate::support::*;

const PROJECT_FILE: &str = ".claude/settings.json";

/// Each hook is given as its event, its matcher, and its command or its whole entry.
fn declared<const N: usize>(hooks: [(&str, &str, Value); N]) -> String {
    let mut events = serde_json::Map::new();
    for (event, matcher, hook) in hooks {
        let hook = if hook.is_string() { json!({"type": "command", "command": hook}) } else { hook };
        let groups = events.entry(event).or_insert(json!([]));
        groups.as_array_mut().unwrap().push(json!({"matcher": matcher, "hooks": [hook]}));
    }
    json!({"hooks": events}).to_string()
}

/// Has a session `s` under the default settings, in a project that is trusted with these hooks.
fn hooked<const N: usize>(hooks: [(&str, &str, Value); N]) -> World {
    hooked_with(&[], hooks)
}

fn hooked_with<const N: usize>(settings: &[&str], hooks: [(&str, &str, Value); N]) -> World {
    let world = World::new();
    world.write(PROJECT_FILE, declared(hooks));
    world.run(&["trust"]).ok();
    world.create("s", settings);
    world
}

/// A hook that keeps its input beside the project, for [`inputs`].
fn keep() -> Value {
    json!("cat >> ~/inputs")
}

fn inputs(world: &World) -> Vec<Value> {
    let kept = std::fs::read_to_string(world.root.join("inputs")).unwrap_or_default();
    kept.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn events_seen(world: &World) -> Vec<String> {
    let describe = |input: &Value| {
        let detail =
            ["source", "reason", "trigger", "tool_name"].iter().find_map(|name| input[name].as_str());
        format!("{} {}", input["hook_event_name"].as_str().unwrap(), detail.unwrap_or_default())
            .trim()
            .to_owned()
    };
    inputs(world).iter().map(describe).collect()
}

fn answering(answer: Value) -> Value {
    json!(format!("echo '{answer}'"))
}

fn deciding(specific: Value) -> Value {
    answering(json!({"hookSpecificOutput": specific}))
}

fn unconfined(command: &str) -> Reply {
    call("shell", json!({"command": command, "unconfined": true}))
}

fn log(world: &World) -> String {
    world.run(&["log", "-t", "s"]).ok()
}

fn doctor(world: &World) -> String {
    world.model.play(|exchange| exchange.reply(say("OK")));
    world.run(&["doctor"]).out
}

fn exists(world: &World, path: &str) -> bool {
    world.project.join(path).exists()
}
