//! A model server that a test scripts, or plays by hand. Like the real ones, it refuses an invalid request.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use super::{PATIENCE, Value, json, validity};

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

pub fn shell(command: &str) -> Reply {
    call("shell", json!({"command": command}))
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub bytes: usize,
}

impl Request {
    pub fn is_anthropic(&self) -> bool {
        self.path.ends_with("/messages")
    }

    pub fn is_summary(&self) -> bool {
        self.headers["x-snaga-purpose"] == "summary"
    }

    /// This server counts three bytes as a token.
    pub fn tokens(&self) -> u64 {
        self.bytes as u64 / 3
    }

    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    fn contents(&self, role: &str) -> Vec<&str> {
        let of_role = self.messages().iter().filter(|message| message["role"] == role);
        of_role.map(|message| message["content"].as_str().unwrap()).collect()
    }

    pub fn system(&self) -> &str {
        self.contents("system")[0]
    }

    pub fn said(&self) -> Vec<&str> {
        self.contents("user")
    }

    pub fn results(&self) -> Vec<&str> {
        self.contents("tool")
    }

    /// Every string in it, unescaped.
    pub fn text(&self) -> String {
        fn strings(value: &Value) -> Vec<&str> {
            match value {
                Value::String(text) => vec![text],
                Value::Array(items) => items.iter().flat_map(strings).collect(),
                Value::Object(fields) => fields.values().flat_map(strings).collect(),
                _ => Vec::new(),
            }
        }
        strings(&self.body).join("\n")
    }

    pub fn extends(&self, earlier: &Self) -> bool {
        self.body["tools"] == earlier.body["tools"] && self.messages().starts_with(earlier.messages())
    }
}

type Player = Arc<dyn Fn(Exchange) + Send + Sync>;

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    player: Option<Player>,
    requests: Vec<Request>,
    faults: Vec<String>,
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
        let (script, (by_hand, unscripted)) = (Arc::<Mutex<Script>>::default(), mpsc::channel());
        let shared = script.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, by_hand) = (shared.clone(), by_hand.clone());
                thread::spawn(move || {
                    Exchange::read(stream).map(|exchange| serve(exchange, &script, &by_hand))
                });
            }
        });
        Self { url, script, unscripted: Mutex::new(unscripted) }
    }

    /// Answers the next requests with these, in order. Summaries are left to [`Self::play`].
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.script.lock().unwrap().replies.extend(replies);
    }

    /// Answers every request that the script does not.
    pub fn play(&self, player: impl Fn(Exchange) + Send + Sync + 'static) {
        self.script.lock().unwrap().player = Some(Arc::new(player));
    }

    /// The next request that nothing else answers.
    pub fn next(&self) -> Exchange {
        self.unscripted.lock().unwrap().recv_timeout(PATIENCE).expect("no request came")
    }

    pub fn requests(&self) -> Vec<Request> {
        self.script.lock().unwrap().requests.clone()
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
    script.requests.push(exchange.request.clone());
    if let Err(fault) = validity::check(&exchange.request) {
        script.faults.push(fault.clone());
        return exchange.refuse(400, "", &json!({"error": {"message": fault}}).to_string());
    }
    let (reply, player) =
        (script.replies.pop_front_if(|_| !exchange.request.is_summary()), script.player.clone());
    drop(script);
    match (reply, player) {
        (Some(reply), _) => exchange.reply(reply),
        (None, Some(player)) => player(exchange),
        (None, None) => drop(by_hand.send(exchange)),
    }
}

/// One request, whose answer is under the test's control. Dropping it cuts the stream.
pub struct Exchange {
    pub request: Request,
    stream: TcpStream,
    has_begun: bool,
    blocks: usize,
    in_text: bool,
}

impl Exchange {
    fn read(stream: TcpStream) -> Option<Self> {
        stream.set_nodelay(true).ok()?;
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let path = head.first()?.split(' ').nth(1)?.to_owned();
        let fields = head.iter().filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> =
            fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        let request = Request { path, headers, body: serde_json::from_slice(&body).ok()?, bytes: body.len() };
        Some(Self { request, stream, has_begun: false, blocks: 0, in_text: false })
    }

    /// Sends the headers, if they have not gone, and then these bytes.
    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) {
        // The client may have hung up, as after an interrupt.
        if !std::mem::replace(&mut self.has_begun, true) {
            let _ = self.stream.write_all(
                b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n",
            );
        }
        let _ = self.stream.write_all(bytes.as_ref());
    }

    pub fn event(&mut self, data: Value) {
        self.raw(format!("data: {data}\n\n"));
    }

    pub fn block(&mut self, start: Value, deltas: &[Value]) {
        self.event(json!({"type": "content_block_start", "index": self.blocks, "content_block": start}));
        (self.blocks, self.in_text) = (self.blocks + 1, false);
        deltas.iter().for_each(|delta| self.block_delta(delta));
    }

    fn block_delta(&mut self, delta: &Value) {
        self.event(json!({"type": "content_block_delta", "index": self.blocks - 1, "delta": delta}));
    }

    /// Anthropic only.
    pub fn think(&mut self, thought: &str) {
        let signature = validity::signature(&self.request, self.request.messages().len(), thought);
        let deltas = [
            json!({"type": "thinking_delta", "thinking": thought}),
            json!({"type": "signature_delta", "signature": signature}),
        ];
        self.block(json!({"type": "thinking", "thinking": ""}), &deltas);
    }

    pub fn text(&mut self, text: &str) {
        if !self.request.is_anthropic() {
            return self.event(json!({"choices": [{"delta": {"content": text}}]}));
        }
        if !self.in_text {
            self.block(json!({"type": "text", "text": ""}), &[]);
            self.in_text = true;
        }
        self.block_delta(&json!({"type": "text_delta", "text": text}));
    }

    pub fn reply(self, reply: Reply) {
        self.reply_ending(reply, "stop");
    }

    pub fn reply_ending(self, reply: Reply, reason: &str) {
        let input = self.request.tokens();
        self.reply_counted(reply, reason, input);
    }

    pub fn reply_counted(mut self, Reply { text, calls }: Reply, reason: &str, input: u64) {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        if !text.is_empty() {
            self.text(&text);
        }
        let output =
            (text.len() + calls.iter().map(|(_, arguments)| arguments.len()).sum::<usize>()).div_ceil(3);
        for (index, (name, arguments)) in calls.iter().enumerate() {
            let id = format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed));
            if self.request.is_anthropic() {
                let delta = json!({"type": "input_json_delta", "partial_json": arguments});
                self.block(json!({"type": "tool_use", "id": id, "name": name, "input": {}}), &[delta]);
            } else {
                let call =
                    json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
                self.event(json!({"choices": [{"delta": {"tool_calls": [call]}}]}));
            }
        }
        if self.request.is_anthropic() {
            let usage =
                json!({"input_tokens": input - 7, "cache_read_input_tokens": 7, "output_tokens": output});
            self.event(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
            self.event(json!({"type": "message_stop"}));
        } else {
            self.event(json!({"choices": [{"delta": {}, "finish_reason": reason}]}));
            let usage = json!({"prompt_tokens": input, "completion_tokens": output, "prompt_tokens_details": {"cached_tokens": 7}});
            self.event(json!({"choices": [], "usage": usage}));
            self.raw("data: [DONE]\n\n");
        }
    }

    /// Each of `headers` ends in CRLF.
    pub fn refuse(mut self, status: u16, headers: &str, body: &str) {
        let length = body.len();
        let _ = write!(
            self.stream,
            "HTTP/1.1 {status} No\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{body}"
        );
    }

    pub fn until_hung_up(mut self) {
        self.stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let read = self.stream.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(read, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "the client never hung up");
    }
}
