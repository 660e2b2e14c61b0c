//! A socket in front of the broker's that keeps chosen replies back, as a slow broker would.

use std::io::Write;
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::*;

pub struct Relay {
    /// The path to give a client with `--socket`.
    pub socket: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The reply is kept back if its request, as JSON, contains one of these.
    patterns: Vec<String>,
    held: Vec<Held>,
}

struct Held {
    client: UnixStream,
    frame: Vec<u8>,
}

impl Relay {
    pub fn start(world: &World) -> Self {
        let socket = world.root.join("relay.sock");
        let listener = UnixListener::bind(&socket).unwrap();
        let state = Arc::<Mutex<State>>::default();
        let broker = world.socket();
        let shared = state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                join(client, UnixStream::connect(&broker).unwrap(), &shared);
            }
        });
        Self { socket: socket.to_str().unwrap().into(), state }
    }

    pub fn hold(&self, pattern: &str) {
        self.state.lock().unwrap().patterns.push(pattern.into());
    }

    pub fn until_holding(&self, replies: usize) {
        eventually("the broker has replied", || self.state.lock().unwrap().held.len() >= replies);
    }

    /// Delivers the replies that were kept back, the latest first, and keeps no more back.
    pub fn release(&self) {
        let mut state = self.state.lock().unwrap();
        state.patterns.clear();
        while let Some(Held { mut client, frame }) = state.held.pop() {
            client.write_all(&frame).unwrap();
        }
    }
}

fn join(client: UnixStream, broker: UnixStream, state: &Arc<Mutex<State>>) {
    let slow_ids = Arc::<Mutex<Vec<Value>>>::default();
    let noted_ids = slow_ids.clone();
    let shared = state.clone();
    copy_frames(&client, &broker, move |call, frame, mut broker| {
        let request = call["request"].to_string();
        if shared.lock().unwrap().patterns.iter().any(|pattern| request.contains(pattern)) {
            noted_ids.lock().unwrap().push(call["id"].clone());
        }
        broker.write_all(&frame)
    });
    let shared = state.clone();
    copy_frames(&broker, &client, move |message, frame, mut client| {
        let is_slow = slow_ids.lock().unwrap().contains(&message["id"]);
        let mut state = shared.lock().unwrap();
        if is_slow && !state.patterns.is_empty() {
            state.held.push(Held { client: client.try_clone()?, frame });
            return Ok(());
        }
        client.write_all(&frame)
    });
}

/// Hands each frame of `source` to `pass`, both decoded and as it came, until either side closes.
fn copy_frames(
    source: &UnixStream,
    sink: &UnixStream,
    mut pass: impl FnMut(Value, Vec<u8>, &UnixStream) -> std::io::Result<()> + Send + 'static,
) {
    let source = source.try_clone().unwrap();
    let sink = sink.try_clone().unwrap();
    thread::spawn(move || {
        while let Ok(frame) = read_frame(&source) {
            let decoded = rmp_serde::from_slice(&frame[4..]).unwrap_or_default();
            if pass(decoded, frame, &sink).is_err() {
                break;
            }
        }
        let _ = sink.shutdown(Shutdown::Both);
    });
}

fn read_frame(mut source: impl std::io::Read) -> std::io::Result<Vec<u8>> {
    let mut length = [0; 4];
    source.read_exact(&mut length)?;
    let mut frame = length.to_vec();
    frame.resize(4 + u32::from_be_bytes(length) as usize, 0);
    source.read_exact(&mut frame[4..])?;
    Ok(frame)
}
