//! A model server that a test scripts, or plays by hand. Like the real ones, it refuses an invalid request.

use std::collections::{HashMap, VecDeque};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use super::{Exchange, PATIENCE, Request, Value, json, validity};

#[derive(Clone, Default)]
pub struct Reply {
    pub text: String,
    /// Names, and arguments as text.
    pub calls: Vec<(String, String)>,
}

pub fn say(text: impl Into<String>) -> Reply {
    Reply { text: text.into(), calls: Vec::new() }
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    let text = |arguments: Value| arguments.as_str().map_or(arguments.to_string(), str::to_owned);
    Reply {
        text: String::new(),
        calls: calls.into_iter().map(|(name, arguments)| (name.into(), text(arguments))).collect(),
    }
}

pub fn call(name: &str, arguments: Value) -> Reply {
    calls([(name, arguments)])
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

pub fn shell(command: &str) -> Reply {
    call("shell", json!({"command": command}))
}

type Player = Arc<dyn Fn(Exchange) + Send + Sync>;

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    player: Option<Player>,
    memory: Option<Player>,
    requests: Vec<Request>,
    faults: Vec<String>,
    /// What it says of itself, by path, and the paths that were asked for.
    descriptions: HashMap<String, Value>,
    probed: Vec<String>,
}

pub struct Model {
    pub url: String,
    script: Arc<Mutex<Script>>,
    unscripted: Mutex<mpsc::Receiver<Exchange>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let script = Arc::<Mutex<Script>>::default();
        let (by_hand, unscripted) = mpsc::channel();
        let shared = script.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let script = shared.clone();
                let by_hand = by_hand.clone();
                thread::spawn(move || {
                    Exchange::read(stream).map(|exchange| serve(exchange, &script, &by_hand))
                });
            }
        });
        Self { url, script, unscripted: Mutex::new(unscripted) }
    }

    /// Answers the next requests with these, in order. Side calls are left to [`Self::play`].
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.script.lock().unwrap().replies.extend(replies);
    }

    /// Answers every request that the script does not.
    pub fn play(&self, player: impl Fn(Exchange) + Send + Sync + 'static) {
        self.script.lock().unwrap().player = Some(Arc::new(player));
    }

    pub fn play_memory(&self, player: impl Fn(Exchange) + Send + Sync + 'static) {
        self.script.lock().unwrap().memory = Some(Arc::new(player));
    }

    pub fn describe(&self, path: &str, answer: Value) {
        self.script.lock().unwrap().descriptions.insert(path.into(), answer);
    }

    pub fn probed(&self) -> Vec<String> {
        self.script.lock().unwrap().probed.clone()
    }

    /// The next request that nothing else answers.
    pub fn next(&self) -> Exchange {
        self.unscripted.lock().unwrap().recv_timeout(PATIENCE).expect("no request came")
    }

    pub fn requests(&self) -> Vec<Request> {
        self.script.lock().unwrap().requests.clone()
    }

    #[allow(dead_code, reason = "for benchmarks, which would otherwise keep gigabytes")]
    pub fn forget_requests(&self) {
        self.script.lock().unwrap().requests.clear();
    }

    pub fn summaries(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_summary).collect()
    }

    pub fn last(&self) -> Request {
        self.script.lock().unwrap().requests.last().unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let faults = std::mem::take(&mut self.script.lock().unwrap().faults);
        assert!(thread::panicking() || faults.is_empty(), "invalid requests: {faults:?}");
    }
}

fn serve(exchange: Exchange, script: &Mutex<Script>, by_hand: &mpsc::Sender<Exchange>) {
    let mut script = script.lock().unwrap();
    if exchange.request.api().is_none() {
        assert_eq!(exchange.request.purpose(), "probe");
        script.probed.push(exchange.request.path.clone());
        let answer = script.descriptions.get(&exchange.request.path).map(Value::to_string);
        return exchange.refuse(if answer.is_some() { 200 } else { 404 }, "", &answer.unwrap_or_default());
    }
    // It comes by itself a moment after a turn, so it is kept out of the way of tests that do not ask for it.
    if exchange.request.purpose() == "memory" {
        let Some(player) = script.memory.clone() else { return exchange.refuse(404, "", "") };
        drop(script);
        return player(exchange);
    }
    script.requests.push(exchange.request.clone());
    if let Err(fault) = validity::check(&exchange.request) {
        script.faults.push(fault.clone());
        return exchange.refuse(400, "", &json!({"error": {"message": fault}}).to_string());
    }
    let reply = script.replies.pop_front_if(|_| exchange.request.purpose() == "turn");
    let player = script.player.clone();
    drop(script);
    match (reply, player) {
        (Some(reply), _) => exchange.reply(reply),
        (None, Some(player)) => player(exchange),
        (None, None) => drop(by_hand.send(exchange)),
    }
}
