//! The server's side of one request, in each of the four APIs.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Api, PATIENCE, Reply, Request, Value, json, validity};

/// One request, whose answer is under the test's control. Dropping it cuts the stream.
pub struct Exchange {
    pub request: Request,
    stream: TcpStream,
    has_begun: bool,
    blocks: usize,
    in_text: bool,
    said: String,
}

impl Exchange {
    pub(super) fn read(stream: TcpStream) -> Option<Self> {
        stream.set_nodelay(true).ok()?;
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let path = head.first()?.split(' ').nth(1)?.to_owned();
        let fields = head.iter().filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> =
            fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let request = Request {
            path,
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
            bytes: body.len(),
        };
        Some(Self { request, stream, has_begun: false, blocks: 0, in_text: false, said: String::new() })
    }

    /// Sends the headers, if they have not gone, and then these bytes.
    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) {
        // The client may have hung up, as after an interrupt.
        if !std::mem::replace(&mut self.has_begun, true) {
            let kind = if self.api() == Api::Ollama { "application/x-ndjson" } else { "text/event-stream" };
            let _ = self.stream.write_all(
                format!("HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n").as_bytes(),
            );
        }
        self.bare(bytes.as_ref());
    }

    pub fn bare(&mut self, bytes: &[u8]) {
        let _ = self.stream.write_all(bytes);
    }

    pub fn event(&mut self, data: Value) {
        self.raw(if self.api() == Api::Ollama { format!("{data}\n") } else { format!("data: {data}\n\n") });
    }

    fn api(&self) -> Api {
        self.request.api().unwrap()
    }

    fn item(&mut self, item: Value) {
        self.event(json!({"type": "response.output_item.done", "item": item}));
    }

    pub fn block(&mut self, start: Value, deltas: &[Value]) {
        self.event(json!({"type": "content_block_start", "index": self.blocks, "content_block": start}));
        self.blocks += 1;
        self.in_text = false;
        deltas.iter().for_each(|delta| self.block_delta(delta));
    }

    fn block_delta(&mut self, delta: &Value) {
        self.event(json!({"type": "content_block_delta", "index": self.blocks - 1, "delta": delta}));
    }

    pub fn think(&mut self, thought: &str) {
        match self.api() {
            Api::Chat => self.event(json!({"choices": [{"delta": {"reasoning_content": thought}}]})),
            Api::Ollama => self.event(json!({"message": {"thinking": thought}})),
            Api::Responses => {
                self.event(json!({"type": "response.reasoning_summary_text.delta", "delta": thought}));
                let summary = json!([{"type": "summary_text", "text": thought}]);
                let sealed = validity::encrypted(&self.request, thought);
                self.item(json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": sealed}));
            }
            Api::Anthropic => {
                let signature = validity::signature(&self.request, self.request.messages().len(), thought);
                let deltas = [
                    json!({"type": "thinking_delta", "thinking": thought}),
                    json!({"type": "signature_delta", "signature": signature}),
                ];
                self.block(json!({"type": "thinking", "thinking": ""}), &deltas);
            }
        }
    }

    pub fn text(&mut self, text: &str) {
        match self.api() {
            Api::Chat => self.event(json!({"choices": [{"delta": {"content": text}}]})),
            Api::Ollama => self.event(json!({"message": {"content": text}})),
            Api::Responses => {
                self.said += text;
                self.event(json!({"type": "response.output_text.delta", "delta": text}));
            }
            Api::Anthropic => {
                if !self.in_text {
                    self.block(json!({"type": "text", "text": ""}), &[]);
                    self.in_text = true;
                }
                self.block_delta(&json!({"type": "text_delta", "text": text}));
            }
        }
    }

    pub fn call(&mut self, index: usize, name: &str, arguments: &str) {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        let id = format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed));
        match self.api() {
            Api::Chat => {
                let call =
                    json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
                self.event(json!({"choices": [{"delta": {"tool_calls": [call]}}]}));
            }
            Api::Ollama => {
                let function =
                    json!({"name": name, "arguments": serde_json::from_str::<Value>(arguments).ok()});
                self.event(json!({"message": {"tool_calls": [{"function": function}]}}));
            }
            Api::Responses => {
                self.event(json!({"type": "response.function_call_arguments.delta", "delta": arguments}));
                self.item(json!({"type": "function_call", "id": "fc_1", "call_id": id, "name": name, "arguments": arguments}));
            }
            Api::Anthropic => {
                let delta = json!({"type": "input_json_delta", "partial_json": arguments});
                self.block(json!({"type": "tool_use", "id": id, "name": name, "input": {}}), &[delta]);
            }
        }
    }

    pub fn reply(self, reply: Reply) {
        self.reply_ending(reply, "stop");
    }

    pub fn reply_ending(self, reply: Reply, reason: &str) {
        let input = self.request.tokens();
        self.reply_counted(reply, reason, input);
    }

    pub fn reply_counted(mut self, Reply { text, calls }: Reply, reason: &str, input: u64) {
        if !text.is_empty() {
            self.text(&text);
        }
        if !self.said.is_empty() {
            let content = json!([{"type": "output_text", "text": self.said}]);
            self.item(json!({"type": "message", "id": "msg_1", "phase": "commentary", "content": content}));
        }
        calls.iter().enumerate().for_each(|(index, (name, arguments))| self.call(index, name, arguments));
        let output =
            (text.len() + calls.iter().map(|(_, arguments)| arguments.len()).sum::<usize>()).div_ceil(3);
        match self.api() {
            Api::Chat => {
                self.event(json!({"choices": [{"delta": {}, "finish_reason": reason}]}));
                let usage = json!({"prompt_tokens": input, "completion_tokens": output, "prompt_tokens_details": {"cached_tokens": 7}});
                self.event(json!({"choices": [], "usage": usage}));
                self.raw("data: [DONE]\n\n");
            }
            Api::Ollama => self.event(json!({"done": true, "done_reason": reason, "prompt_eval_count": input, "eval_count": output})),
            Api::Responses => {
                let status = if reason == "stop" { "completed" } else { "incomplete" };
                let usage = json!({"input_tokens": input, "output_tokens": output, "input_tokens_details": {"cached_tokens": 7}});
                self.event(json!({"type": format!("response.{status}"), "response": {"status": status, "usage": usage}}));
            }
            Api::Anthropic => {
                let usage = json!({"input_tokens": input - 7, "cache_read_input_tokens": 7, "output_tokens": output});
                self.event(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
                self.event(json!({"type": "message_stop"}));
            }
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
