//! A running `snaga web`, and as much of HTTP and WebSocket as it takes to knock on it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use crate::support::*;

const TEXT: u8 = 1;
pub const BINARY: u8 = 2;

pub const UPGRADE: &str = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n\
    sec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";

pub struct Served {
    /// Such as `127.0.0.1:20000`.
    pub host: String,
    pub token: String,
    pub child: Child,
}

impl Served {
    pub fn start(world: &World, flags: &[&str]) -> Self {
        let mut child = world.command(&["web"]).args(flags).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let Some((host, token)) = line.trim_end().trim_start_matches("http://").split_once("/#") else {
            panic!("no address: {line}{}", Ran::after(child).err)
        };
        Self { host: host.into(), token: token.into(), child }
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// Returns the head of the response, and the connection. Each of `headers` ends in CRLF.
    pub fn request(&self, method_and_path: &str, headers: &str) -> (String, Socket) {
        let mut stream = BufReader::new(self.connect());
        stream
            .get_mut()
            .write_all(format!("{method_and_path} HTTP/1.1\r\n{headers}\r\n").as_bytes())
            .unwrap();
        let lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        (lines.collect::<Vec<_>>().join("\n"), Socket(stream))
    }

    /// Opens a socket as the page does, and returns it with its welcome.
    pub fn enter(&self, token: &str) -> (Value, Socket) {
        let host = &self.host;
        let (head, mut socket) =
            self.request("GET /socket", &format!("host: {host}\r\norigin: http://{host}\r\n{UPGRADE}"));
        assert_has(head, "101");
        socket.send(TEXT, json!({"token": token}).to_string().as_bytes());
        (serde_json::from_slice(&socket.receive().unwrap()).unwrap(), socket)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Socket(BufReader<TcpStream>);

impl Socket {
    pub fn send(&mut self, kind: u8, bytes: &[u8]) {
        const LAST_FRAME: u8 = 0x80;
        const MASKED_AND_LONG: u8 = 0xff;
        let length = (bytes.len() as u64).to_be_bytes();
        let frame = [&[LAST_FRAME | kind, MASKED_AND_LONG][..], &length, &[0; 4], bytes].concat();
        // It may have hung up already.
        let _ = self.0.get_mut().write_all(&frame);
    }

    /// Returns `None` once it has closed.
    pub fn receive(&mut self) -> Option<Vec<u8>> {
        let mut read = |length: usize| {
            let mut bytes = vec![0; length];
            let read = self.0.read_exact(&mut bytes).map_err(|error| error.kind());
            assert_ne!(read, Err(std::io::ErrorKind::WouldBlock), "the socket is open and silent");
            read.ok().map(|()| bytes)
        };
        let head = read(2)?;
        let length = match head[1] {
            126 => u16::from_be_bytes(read(2)?.try_into().unwrap()),
            short => short.into(),
        };
        read(length.into()).filter(|_| [TEXT, BINARY].contains(&(head[0] & 0xf)))
    }

    /// Sends a request of the protocol, cut in two, and returns the broker's next message.
    pub fn call(&mut self, name: &str, fields: Value) -> Option<Value> {
        let body = rmp_serde::to_vec_named(&json!({"id": 1, "request": {name: fields}})).unwrap();
        self.send(BINARY, &(body.len() as u32).to_be_bytes());
        self.send(BINARY, &body);
        Some(rmp_serde::from_slice(&self.receive()?[4..]).unwrap())
    }
}
