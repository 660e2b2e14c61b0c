//! A client written from `docs/protocol.md`. It shares no code with the real one.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use super::{PATIENCE, Value, json};

pub struct Peer {
    pub stream: UnixStream,
    pub last_id: u64,
    updates: VecDeque<Value>,
}

impl Peer {
    /// Only on Linux can a thread have an identity of its own.
    pub fn connect_as(user: u32, socket: &Path) -> Self {
        let connect = || {
            #[cfg(target_os = "linux")]
            rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(user)).unwrap();
            assert_eq!(rustix::process::geteuid().as_raw(), user);
            Self::connect(socket)
        };
        std::thread::scope(|scope| scope.spawn(connect).join().unwrap())
    }

    pub fn connect(socket: &Path) -> Self {
        let stream = UnixStream::connect(socket).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { stream, last_id: 0, updates: VecDeque::new() }
    }

    pub fn greet(mut self) -> Self {
        self.write(&json!({"protocol": 1, "version": "test"}));
        assert_eq!(self.read().unwrap()["refusal"], Value::Null);
        self
    }

    pub fn write(&mut self, message: &Value) {
        self.write_frame(&rmp_serde::to_vec_named(message).unwrap());
    }

    pub fn write_frame(&mut self, body: &[u8]) {
        self.stream.write_all(&[&(body.len() as u32).to_be_bytes(), body].concat()).unwrap();
    }

    /// `None` once the broker has closed the connection.
    pub fn read(&mut self) -> Option<Value> {
        self.read_frame().map(|body| rmp_serde::from_slice(&body).unwrap())
    }

    pub fn read_frame(&mut self) -> Option<Vec<u8>> {
        let mut length = [0; 4];
        if let Err(error) = self.stream.read_exact(&mut length) {
            assert_ne!(error.kind(), ErrorKind::WouldBlock, "the broker sent nothing");
            return None;
        }
        let mut body = vec![0; u32::from_be_bytes(length) as usize];
        self.stream.read_exact(&mut body).ok()?;
        Some(body)
    }

    pub fn ask(&mut self, name: &str, fields: Value) {
        self.last_id += 1;
        self.write(&json!({"id": self.last_id, "request": {name: fields}}));
    }

    /// Sends these in one write, so that the broker has them all before it answers the first.
    pub fn ask_together(&mut self, requests: &[(&str, Value)]) {
        let mut frames = Vec::new();
        for (name, fields) in requests {
            self.last_id += 1;
            let body =
                rmp_serde::to_vec_named(&json!({"id": self.last_id, "request": {*name: fields}})).unwrap();
            frames.extend((body.len() as u32).to_be_bytes().into_iter().chain(body));
        }
        self.stream.write_all(&frames).unwrap();
    }

    /// The reply, or the failure.
    pub fn answer(&mut self) -> Result<Value, Value> {
        loop {
            let mut message = self.read().expect("the connection closed");
            match message["type"].as_str().unwrap() {
                "reply" => return Ok(message["reply"].take()),
                "failure" => return Err(message["failure"].take()),
                _ => self.updates.push_back(message["update"].take()),
            }
        }
    }

    pub fn try_call(&mut self, name: &str, fields: Value) -> Result<Value, Value> {
        self.ask(name, fields);
        self.answer()
    }

    #[track_caller]
    pub fn call(&mut self, name: &str, fields: Value) -> Value {
        self.try_call(name, fields).unwrap()
    }

    pub fn id_of(&mut self, name: &str) -> Value {
        self.call("find", json!({"name": name}))["session"]["id"].take()
    }

    pub fn update(&mut self) -> Value {
        self.updates
            .pop_front()
            .unwrap_or_else(|| self.read().expect("the connection closed")["update"].take())
    }

    /// Every event up to the first that `is_last`.
    pub fn events_until(&mut self, mut is_last: impl FnMut(&Value) -> bool) -> Vec<Value> {
        let mut events = Vec::new();
        loop {
            for event in self.update()["events"].as_array().into_iter().flatten() {
                events.push(event.clone());
                if is_last(event) {
                    return events;
                }
            }
        }
    }

    pub fn status_when(&mut self, holds: impl Fn(&Value) -> bool) -> Value {
        let mut statuses =
            std::iter::repeat_with(|| self.update()).filter(|update| update["type"] == "status");
        statuses.find(|status| holds(&status["session"])).unwrap()["session"].take()
    }

    /// Reads the deltas of replies and of output until their text holds `part`.
    pub fn streamed(&mut self, part: &str) -> String {
        let mut text = String::new();
        while !text.contains(part) {
            let update = self.update();
            text.extend(update["text"].as_str().filter(|_| update["source"]["type"] != "calls"));
        }
        text
    }
}
