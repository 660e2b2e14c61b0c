//! How close snaga's estimate of each request comes to the provider's count, on a recorded session.
//!
//!     cargo bench --bench meter -- RECORDING.jsonl
//!
//! The recording is in pi's session format. This program plays the model: it repeats each recorded
//! reply with its recorded token counts, and the real broker runs commands that print the recorded results.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::collections::HashMap;

use support::*;

/// Below this, an error of a few hundred tokens is a large share and harms nothing.
const LARGE: u64 = 20_000;

struct Step {
    /// What the user said since the step before.
    said: Vec<String>,
    reply: Reply,
    counted: u64,
}

fn blocks<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    message["content"].as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

fn text(message: &Value) -> String {
    blocks(message, "text").filter_map(|block| block["text"].as_str()).collect()
}

fn load(path: &str, world: &World) -> Vec<Step> {
    let lines = std::fs::read_to_string(path).unwrap();
    let messages: Vec<_> =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["message"].take()).collect();
    let results: HashMap<_, _> = messages
        .iter()
        .filter_map(|message| Some((message["toolCallId"].as_str()?, text(message))))
        .collect();
    let mut steps = Vec::new();
    let mut said = Vec::new();
    let mut files = 0;
    for message in &messages {
        let counted = ["input", "cacheRead", "cacheWrite"]
            .iter()
            .filter_map(|part| message["usage"][part].as_u64())
            .sum();
        if message["role"] == "user" {
            said.push(text(message));
        } else if counted > 0 {
            let answered = blocks(message, "toolCall")
                .filter_map(|call| Some((call, results.get(call["id"].as_str()?)?)));
            let replayed = answered.map(|(call, result)| {
                files += 1;
                world.write(files.to_string(), result);
                ("shell", json!({"command": format!("cat {files}"), "with": call["arguments"]}))
            });
            steps.push(Step {
                said: std::mem::take(&mut said),
                reply: Reply { text: text(message), ..calls(replayed) },
                counted,
            });
        }
    }
    steps
}

fn main() {
    let path =
        std::env::args().skip(1).find(|word| !word.starts_with("--")).expect("usage: meter RECORDING.jsonl");
    let world =
        World::with_session(&["permission=unrestricted", "context.auto=false", "context.window=1000000"]);
    let steps = load(&path, &world);
    let mut peer = world.peer();
    let send = |step: &Step| drop(world.pipe(&["send", "-"], format!(" {}.", step.said.join("\n"))).ok());

    let mut errors = Vec::new();
    send(&steps[0]);
    for (index, step) in steps.iter().enumerate() {
        let exchange = world.model.next();
        let estimate = peer.call("context", json!({"session": 1}))["context"]["used"].as_u64().unwrap();
        errors.push((100.0 * estimate.abs_diff(step.counted) as f64 / step.counted as f64, step.counted));
        // Sent now, it is queued and reaches the next request, as it did in the recording.
        if let Some(next) =
            steps.get(index + 1).filter(|next| !next.said.is_empty() || step.reply.calls.is_empty())
        {
            send(next);
        }
        exchange.reply_counted(step.reply.clone(), "stop", step.counted);
    }
    errors.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (worst, at) = errors.iter().rfind(|(_, counted)| *counted > LARGE).unwrap();
    println!(
        "{} requests: median error {:.2}%; worst above {LARGE} tokens {worst:.2}%, at {at}",
        errors.len(),
        errors[errors.len() / 2].0
    );
}
