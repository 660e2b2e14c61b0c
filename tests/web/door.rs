use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use super::client::{BINARY, Served, UPGRADE};
use crate::support::*;

/// Returns the address of a new link to `s`, and its token.
fn link(world: &World, order: &str) -> (String, String) {
    let said = world.send(&format!("/share link {order}"));
    let address = said.split_whitespace().find(|word| word.starts_with("http")).unwrap();
    let (address, token) = address.split_once("/#").unwrap();
    (address.into(), token.into())
}

#[test]
fn only_its_own_names_and_pages_are_answered() {
    let world = World::with_session(&[]);
    let web = Served::start(&world, &["--tunnel", "Box.example"]);
    let ours = web.host.as_str();
    let localhost = ours.replace("127.0.0.1", "localhost");
    let origin = |origin: &str| format!("origin: {origin}\r\n");
    let socket_from = |from: &str| origin(from) + UPGRADE;
    let cases = [
        ("GET /", ours, String::new(), 200),
        ("GET /session/7/changes", &localhost, String::new(), 200),
        ("GET /app.js", "box.example", String::new(), 200),
        ("GET /../Cargo.toml", ours, String::new(), 404),
        ("GET /", "rebound.example", String::new(), 403),
        ("GET /", "box.example.rebound.example", String::new(), 403),
        ("GET /", "127.0.0.1:3000", String::new(), 403),
        ("GET /app.js", ours, origin("http://127.0.0.1:3000"), 403),
        ("POST /", ours, String::new(), 405),
        ("POST /", ours, "content-length: 1000000000\r\n".into(), 413),
        ("GET /", ours, "transfer-encoding: chunked\r\n".into(), 413),
        ("GET /socket", ours, socket_from(&format!("http://{ours}")), 101),
        ("GET /socket", "box.example", socket_from("https://box.example"), 101),
        ("GET /socket", "box.example", socket_from("http://box.example"), 403),
        ("GET /socket", ours, socket_from("http://127.0.0.1:3000"), 403),
        ("GET /socket", ours, socket_from("null"), 403),
        ("GET /socket", ours, UPGRADE.into(), 403),
    ];
    for (request, host, headers, status) in cases {
        let (head, _) = web.request(request, &format!("host: {host}\r\n{headers}"));
        assert!(head.starts_with(&format!("HTTP/1.1 {status}")), "{request} {host} {headers}: {head}");
        assert_has(&head, "content-security-policy: default-src 'none'");
        assert_lacks(&head, "set-cookie");
    }
    assert_eq!(link(&world, "kim").0, "https://box.example");
    assert_has(world.run(&["web", "--tunnel", "box.example/path"]).fails(2), "give a name such as");
    assert_has(world.run(&["web", "--host", "box"]).fails(1), "your own broker");
}

#[test]
fn the_token_and_the_port_outlive_the_process_until_the_token_is_replaced() {
    let world = World::with_session(&[]);
    let first = Served::start(&world, &[]);
    let host = first.host.clone();
    let token = first.token.clone();
    assert!(host.starts_with("127.0.0.1:") && token.len() == 32, "{host} {token}");
    assert_has(world.run(&["web"]).fails(1), "is in use");
    assert_has(world.run(&["web", "--port", "0", "--new-token"]).fails(1), "stop that one first");
    drop(first);

    let second = Served::start(&world, &[]);
    assert_eq!((&second.host, &second.token), (&host, &token));
    let (_, mut socket) = second.enter(&token);
    assert_eq!(socket.call("find", json!({"name": "s"})).unwrap()["reply"]["session"]["id"], 1);
    drop(second);

    let third = Served::start(&world, &["--new-token"]);
    for wrong in [&token, "", &third.token[..31]] {
        let (welcome, mut socket) = third.enter(wrong);
        assert_eq!(welcome["type"], "refused");
        assert_eq!(socket.call("list", json!({})), None);
    }
    assert_eq!(third.enter(&third.token).0["type"], "admitted");
    drop(third);

    world.write(world.home.join("data/web/token"), "");
    assert_has(world.run(&["web"]).fails(1), "--new-token");
}

#[test]
fn the_token_is_in_one_private_file_that_no_confined_command_reads() {
    let world = World::with_session(&[]);
    let web = Served::start(&world, &[]);
    web.enter(&web.token);
    let file = world.home.join("data/web/token");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);

    let path = file.to_str().unwrap();
    let fetch = format!("curl -sm 5 http://{}/manifest.json", web.host);
    let seen = world.output(&format!("cat {path}; {fetch}; echo tried"));
    assert_has(&seen, "tried");
    assert_lacks(&seen, &web.token);
    assert_lacks(&seen, "start_url");
    assert_has(Ran::of(world.program("sh").args(["-c", &fetch])).ok(), "start_url");
    let holders =
        Ran::of(world.program("grep").args(["-rlF", "-D", "skip", &web.token]).arg(&world.root)).ok();
    assert_eq!(holders.trim(), path);
}

#[test]
fn a_guests_socket_has_the_links_role_and_no_more() {
    let world = World::with_session(&[]);
    let web = Served::start(&world, &[]);
    let (_, token) = link(&world, "kim watch");
    let (welcome, mut socket) = web.enter(&token);
    assert_eq!((&welcome["type"], &welcome["folder"]), (&json!("admitted"), &Value::Null));
    assert_eq!(socket.call("context", json!({"session": 1})).unwrap()["type"], "reply");
    let beyond = [
        ("identify", json!({"role": "drive"})),
        ("send", json!({"session": 1, "text": "hello"})),
        ("create", json!({"workspace": world.project})),
    ];
    for (name, fields) in beyond {
        assert_eq!(socket.call(name, fields).unwrap()["failure"]["code"], "forbidden", "{name}");
    }
    world.send("/share revoke kim");
    while socket.receive().is_some() {}
    assert_eq!(web.enter(&token).0["type"], "refused");
}

#[test]
fn each_new_broker_learns_of_the_page() {
    let world = World::with_session(&[]);
    let web = Served::start(&world, &[]);
    let makes_links = || world.run(&["send", "-t", "s", "/share link kim"]).code == 0;
    world.crash_broker();
    eventually("the broker after a crash makes links", makes_links);
    world.run(&["broker", "stop"]).ok();
    assert_eq!(web.enter(&web.token).0["type"], "stopped");
    eventually("the broker after a stop makes links", makes_links);
}

#[test]
fn guesses_messages_and_connections_are_bounded() {
    let world = World::with_session(&[]);
    let web = Served::start(&world, &[]);
    let (_, guests) = link(&world, "kim");
    assert_eq!(web.enter(&guests).0["type"], "admitted");
    let verdicts: Vec<_> = (0..21).map(|guess| web.enter(&format!("1-{guess}")).0["type"].take()).collect();
    assert_eq!(verdicts[19..], ["refused", "later"]);
    assert_eq!(web.enter(&guests).0["type"], "admitted");

    let (_, mut owners) = web.enter(&web.token);
    assert!(owners.call("list", json!({})).is_some());
    // It is the start of a frame that the broker would wait for.
    owners.send(BINARY, &[&[0, 0x10, 0, 0], &[0; 64 << 10][..]].concat());
    assert_eq!(owners.receive(), None);

    let held: Vec<_> = (0..256).map(|_| web.connect()).collect();
    let mut refusal = String::new();
    web.connect().read_to_string(&mut refusal).unwrap();
    assert_has(refusal, "too many connections");
    drop(held);
    let host = format!("host: {}\r\n", web.host);
    eventually("there is room again", || web.request("GET /", &host).0.contains("200 OK"));
}
