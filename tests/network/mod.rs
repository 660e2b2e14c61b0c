//! The network of confined commands. Every host is played by a loopback server of the test's own.

mod fetch;
mod lists;
pub mod outside;
mod ports;
mod programs;
mod questions;

use self::outside::{Online, Server};
use crate::support::*;

fn get(host: &str) -> String {
    format!("curl -sS http://{host}/")
}

/// Has the model make a call in `s`, and returns the host that the user is then asked about.
#[track_caller]
fn ask(world: &World, reply: Reply) -> String {
    world.model.script([reply, say("done")]);
    world.run(&["send", "-t", "s", "--wait", "go"]).fails(3);
    let pending = &world.info()["pending"];
    assert_eq!(pending["tool"], "network");
    pending["subject"].as_str().unwrap().to_owned()
}

/// Gives `answer`, and returns what the model is then told of its call.
#[track_caller]
fn answer(world: &World, answer: &[&str]) -> String {
    world.run(&[answer, &["-t", "s"]].concat()).ok();
    last_result(world)
}

#[track_caller]
fn last_result(world: &World) -> String {
    world.wait().ok();
    world.model.last().results().last().unwrap().to_string()
}
