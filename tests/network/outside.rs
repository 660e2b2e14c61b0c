//! A world whose "internet" is one loopback server, which the session knows as the user's own proxy.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::*;

pub const PROXY_PASSWORD: &str = "proxy-hunter2";

/// The broker can look these names up, and no other.
const HOSTS: &str = "127.0.0.1 localhost rebound.example\n";

/// It serves `packages.example` over TLS too, with the authority in `~/ca.pem`.
const CERTIFICATES: &str =
    "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2'
    $new -subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign &&
    $new -subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
        -addext subjectAltName=DNS:packages.example -addext basicConstraints=CA:FALSE";

pub struct Online {
    world: World,
    pub outside: Server,
}

impl Deref for Online {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Online {
    /// It has no broker yet.
    pub fn new() -> Self {
        let world = World::new();
        world.write("../hosts", HOSTS);
        world.write("../nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n");
        Ran::of(world.program("sh").args(["-c", CERTIFICATES]).current_dir(&world.root)).ok();
        Self { outside: Server::start(&world), world }
    }

    /// With a session named `s` that has these settings.
    pub fn with_session(settings: &[&str]) -> Self {
        let online = Self::new();
        online.start_broker();
        online.create("s", settings);
        online
    }

    /// Returns a client that may start a broker. That gets mounts of its own, in which no name server is ever asked.
    pub fn client(&self, arguments: &[&str]) -> Command {
        let script = "for file in hosts nsswitch.conf; do mount --bind ~/$file /etc/$file || exit; done
                      exec setpriv --inh-caps=-all \"$0\" \"$@\"";
        let mut command = self.program("unshare");
        if !rustix::process::geteuid().is_root() {
            command.args(["--map-current-user", "--keep-caps"]);
        }
        command.args(["--mount", "sh", "-c", script, &binary()]).args(arguments);
        self.behind_the_proxy(command)
    }

    fn start_broker(&self) {
        Ran::of(&mut self.client(&["broker", "start"])).ok();
    }

    pub fn crash_and_restart_broker(&self) {
        self.crash_broker();
        self.start_broker();
        // A session's environment is not stored, so an idle one takes it from its next client.
        self.run_online(&["send", "-t", "s", "/hosts"]).ok();
    }

    /// Runs snaga with the user's proxy in its environment.
    pub fn run_online(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.behind_the_proxy(self.command(arguments)))
    }

    fn behind_the_proxy(&self, mut command: Command) -> Command {
        let proxy = format!("http://me:{PROXY_PASSWORD}@127.0.0.1:{}", self.outside.port);
        command.envs(["http_proxy", "HTTPS_PROXY", "SOME_TOOLS_PROXY"].map(|name| (name, &proxy)));
        command.env("NO_PROXY", "direct.example").env("SSL_CERT_FILE", self.root.join("ca.pem"));
        command
    }

    pub fn create(&self, name: &str, settings: &[&str]) {
        let settings = settings.iter().flat_map(|setting| ["-c", setting]);
        self.run_online(&Vec::from_iter(["new", "-d", "-s", name].into_iter().chain(settings))).ok();
    }

    /// `address` is a host and a path.
    pub fn publish(&self, address: &str, bytes: impl AsRef<[u8]>) {
        self.write(self.root.join("outside").join(address), bytes);
    }
}

/// A server that is a proxy and every host behind it. It answers with a file from `~/outside/HOST/`, and
/// else with the host's name. `/to/URL` redirects, `/echo` returns the body, and `/endless` never ends.
#[derive(Clone)]
pub struct Server {
    pub port: u16,
    home: PathBuf,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start(world: &World) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Self { port, home: world.root.clone(), heads: Arc::default() };
        let serving = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = serving.clone();
                thread::spawn(move || server.serve(stream));
            }
        });
        server
    }

    /// The heads of all requests so far.
    pub fn seen(&self) -> String {
        self.heads.lock().unwrap().concat()
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut version = [0];
        stream.peek(&mut version)?;
        if version == [5] {
            self.accept_socks(&mut stream)?;
        }
        let Some(target) = self.answer(&mut stream)? else { return Ok(()) };
        if !target.ends_with(":443") {
            return self.answer(&mut stream).map(drop);
        }
        let mut tls = StreamOwned::new(ServerConnection::new(self.tls()).unwrap(), stream);
        self.answer(&mut tls)?;
        tls.conn.send_close_notify();
        tls.flush()
    }

    /// Takes a SOCKS5 request without a login, for a name.
    fn accept_socks(&self, stream: &mut TcpStream) -> io::Result<()> {
        let mut request = [0; 300];
        stream.read_exact(&mut request[..3])?;
        stream.write_all(&[5, 0])?;
        let length = stream.read(&mut request)?;
        self.heads
            .lock()
            .unwrap()
            .push(format!("SOCKS {}\n", String::from_utf8_lossy(&request[5..length - 2])));
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
    }

    fn tls(&self) -> Arc<ServerConfig> {
        let chain = vec![CertificateDer::from_pem_file(self.home.join("cert.pem")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(self.home.join("key.pem")).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        Arc::new(builder.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap())
    }

    /// Answers one request, and returns its target if it was for a tunnel.
    fn answer(&self, stream: impl Read + Write) -> io::Result<Option<String>> {
        let mut stream = BufReader::new(stream);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if stream.read_line(&mut head)? == 0 {
                return Ok(None);
            }
        }
        self.heads.lock().unwrap().push(head.clone());
        let fields = head.lines().filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value)).collect();
        let mut sent = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut sent)?;
        let stream = stream.get_mut();

        let target = head.split(' ').nth(1).unwrap();
        if head.starts_with("CONNECT") {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return Ok(Some(target.to_owned()));
        }
        let host = headers["host"];
        let path =
            target.strip_prefix(&format!("http://{host}")).unwrap_or(target).split('?').next().unwrap();
        if path == "/endless" {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nbegun\n")?;
            return stream.read(&mut [0]).map(|_| None);
        }
        let (status, header, body) = self.content(host, path, sent);
        write!(
            stream,
            "HTTP/1.1 {status}\r\n{header}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
            body.len()
        )?;
        stream.write_all(&body).map(|()| None)
    }

    fn content(&self, host: &str, path: &str, sent: Vec<u8>) -> (&'static str, String, Vec<u8>) {
        let plain = || "content-type: text/plain".to_owned();
        let file = self.home.join("outside").join(host).join(&path[1..]);
        if let Some(next) = path.strip_prefix("/to/") {
            ("302 Found", format!("location: {next}"), Vec::new())
        } else if path == "/echo" {
            ("200 OK", plain(), sent)
        } else if let Ok(page) = fs::read(file.join("index.html")) {
            ("200 OK", "content-type: text/html; charset=windows-1252".into(), page)
        } else if let Ok(bytes) = fs::read(file) {
            ("200 OK", plain(), bytes)
        } else if path == "/" {
            ("200 OK", plain(), format!("this is {host}\n").into())
        } else {
            ("404 Not Found", plain(), "no such page\n".into())
        }
    }
}
