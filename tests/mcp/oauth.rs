//! `snaga login --mcp`, against the official library's server and issuer.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use super::sdk::sums;
use crate::support::*;

struct Server {
    process: Child,
    origin: String,
}

impl Server {
    fn start(world: &World) -> Option<Self> {
        let [python, program] = sdk_program("mcp_server.py")?;
        let mut process =
            world.program(python).args([&program, "http"]).stderr(Stdio::inherit()).spawn().unwrap();
        let origin = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Some(Self { process, origin })
    }

    /// Ends the kinds of tokens that `query` names first.
    fn books(&self, world: &World, query: &str) -> Value {
        Ran::of(world.program("curl").args(["-s", &format!("{}/books?{query}", self.origin)])).json()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// `browse` is given the address that snaga prints.
fn log_in_by(world: &World, browse: impl FnOnce(&str)) -> Ran {
    let mut login = world.spawn(&["login", "--mcp", "sums"]);
    let mut told = BufReader::new(login.stderr.take().unwrap());
    let mut lines = told.by_ref().lines().map(Result::unwrap).inspect(|line| eprintln!("{line}"));
    browse(&lines.find(|line| line.starts_with("http")).unwrap());
    let ran = Ran::after(login);
    Ran { err: std::io::read_to_string(told).unwrap(), ..ran }
}

fn log_in(world: &World) {
    let browse = |address: &str| {
        assert_has(Ran::of(world.program("curl").args(["-sL", address])).ok(), "return to snaga");
    };
    assert_has(log_in_by(world, browse).ok(), "Signed in");
}

fn add(world: &World) -> String {
    world.result(sums("add", json!({"a": 2, "b": 3})))
}

fn let_the_token_expire(world: &World) {
    let file = world.home.join("data/logins.json");
    let mut logins: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    logins["mcp"].as_object_mut().unwrap().values_mut().for_each(|login| login["received"] = json!(0));
    fs::write(file, logins.to_string()).unwrap();
}

#[test]
fn a_login_is_asked_for_used_renewed_masked_and_removed() {
    const ADVICE: &str = "run `snaga login --mcp sums`";
    let world = World::new();
    let Some(server) = Server::start(&world) else { return };
    world.configure(format!("mcp.sums.url = '{}/mcp'\npermission = 'unrestricted'", server.origin));
    world.create("s", &[]);
    assert_has(add(&world), ADVICE);
    assert_has(world.run(&["log", "-t", "s"]).ok(), ADVICE);
    log_in(&world);
    assert_eq!(add(&world), "5");
    let file = world.home.join("data/logins.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    // The result holds a token that is younger than the step.
    let_the_token_expire(&world);
    assert_eq!(world.result(sums("token", json!({}))), "[secret:MCP_ACCESS_TOKEN]");
    assert_eq!(server.books(&world, "access")["renewals"], 1);
    assert_eq!(add(&world), "5", "a token that the server refuses is renewed too");

    world.crash_broker();
    let_the_token_expire(&world);
    world.run(&["broker", "start"]).ok();
    let others = ["t", "u"].map(|name| (name, world.spawn(&["new", "-d", "-s", name])));
    assert_eq!(add(&world), "5");
    for (name, created) in others {
        Ran::after(created).ok();
        eventually("it is ready too", || world.run(&["send", "-t", name, "/mcp"]).ok().contains("ready"));
    }
    let books = server.books(&world, "");
    assert_eq!(books["renewals"], 3, "sessions that start together share one renewal");
    let log = fs::read_to_string(world.home.join("data/broker_rCURRENT.log")).unwrap();
    let seen = format!("{log}{:?}{}", world.events(), world.model.last().text());
    books["tokens"].as_array().unwrap().iter().for_each(|token| assert_lacks(&seen, token.as_str().unwrap()));

    server.books(&world, "access&refresh");
    assert_has(add(&world), ADVICE);
    log_in(&world);
    assert_eq!(add(&world), "5");

    assert_eq!(world.run(&["logout", "--mcp", "sums"]).ok(), "Removed the login for sums.\n");
    assert_eq!(server.books(&world, "")["tokens"], json!([]));
    assert_lacks(fs::read_to_string(file).unwrap(), "token");
    assert_has(add(&world), ADVICE);
}

#[test]
fn a_registered_client_returns_to_its_port_and_its_token_stays_with_its_url() {
    let world = World::new();
    let Some(server) = Server::start(&world) else { return };
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let oauth = json!({
        "clientId": format!("registered-for-{port}"), "clientSecret": "the-clients-secret", "callbackPort": port,
    });
    let entry = json!({"type": "http", "url": format!("{}/mcp", server.origin), "oauth": oauth});
    world.write(".mcp.json", json!({"mcpServers": {"sums": entry}}).to_string());
    assert_has(world.run(&["login", "--mcp", "sums"]).fails(1), "until you run `snaga trust`");
    world.run(&["trust"]).ok();

    let decline = |address: &str| {
        let state = address.split(['?', '&']).find(|field| field.starts_with("state=")).unwrap();
        let back = format!("http://127.0.0.1:{port}/callback?error=access_denied&{state}");
        Ran::of(world.program("curl").args(["-s", &back])).ok();
    };
    assert_has(log_in_by(&world, decline).fails(1), "refused: access_denied");
    log_in(&world);
    let_the_token_expire(&world);
    world.create("s", &["permission=unrestricted"]);
    assert_eq!(add(&world), "5");

    world.send(&format!("/set mcp.sums.url={}/mcp?another", server.origin));
    assert_has(add(&world), "needs a login");
    world.write(".mcp.json", "{}");
    assert_has(world.run(&["logout", "--mcp", "sums"]).ok(), "Removed the login");
}

#[test]
fn a_login_to_what_is_no_server_on_http_says_why() {
    let world = World::new();
    world.configure("mcp.local.command = 'true'");
    assert_has(world.run(&["login", "--mcp", "locl"]).fails(1), "did you mean `local`");
    assert_has(world.run(&["login", "--mcp", "local"]).fails(1), "has no url");
    assert_has(world.run(&["logout", "--mcp", "local"]).ok(), "No login is stored");
}
