//! Sessions shared with another Unix account.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::support::*;

/// `nobody`, on most systems, and an account with no name.
const GUEST: u32 = 65534;
const STRANGER: u32 = 65533;

struct Shared {
    world: World,
    socket: PathBuf,
    /// A copy that the guest can reach.
    binary: PathBuf,
}

impl Shared {
    fn new(role: &str) -> Option<Self> {
        can_run(rustix::process::geteuid().is_root(), "acting as another account").then_some(())?;
        let world = World::with_session(&[]);
        world.create("secret", &[]);
        let binary = world.root.join("snaga");
        Ran::of(world.program("cp").arg(env!("CARGO_BIN_EXE_snaga")).arg(&binary)).ok();
        fs::set_permissions(&world.root, fs::Permissions::from_mode(0o755)).unwrap();
        let socket = share(&world, role).ok().split(' ').nth(2).unwrap().into();
        Some(Self { world, socket, binary })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.world.program(&self.binary);
        command
            .uid(GUEST)
            .gid(GUEST)
            .env("SNAGA_API_KEY", "the-guests-key")
            .arg("--socket")
            .arg(&self.socket)
            .args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    fn tui(&self) -> Pty {
        let mut command = self.world.program("setpriv");
        command.args([format!("--reuid={GUEST}"), "--clear-groups".into(), format!("--regid={GUEST}")]);
        Pty::spawn(command.arg(&self.binary).arg("--socket").arg(&self.socket).arg("attach"), 100, 30)
    }

    fn connect_as(&self, uid: u32) -> Peer {
        Peer::connect_as(uid, &self.socket)
    }

    fn guest(&self) -> Peer {
        self.connect_as(GUEST).greet()
    }
}

fn share(world: &World, role: &str) -> Ran {
    world.run(&["share", "-t", "s", "--user", &GUEST.to_string(), "--role", role])
}

#[test]
fn every_request_meets_every_role() {
    let Some(shared) = Shared::new("watch") else { return };
    shared.world.model.play(|exchange| exchange.reply(say("ok")));
    let project = &shared.world.project;
    let text = |text: &str| json!({"text": text});
    // With the least role that may send it.
    let mut requests = vec![
        ("identify", json!({"terminal": "t"}), "watch"),
        ("list", json!({}), "watch"),
        ("find", json!({"name": "s"}), "watch"),
        ("watch", json!({}), "watch"),
        ("focus", json!({"focused": true}), "watch"),
        ("complete", text("/"), "watch"),
        ("unsubscribe", json!({"subscription": 1}), "watch"),
        ("broker", json!({}), "own"),
        ("log_level", json!({"level": "info"}), "own"),
        ("create", json!({"workspace": project}), "own"),
        ("search", json!({"folder": project, "query": "q", "limit": 1}), "own"),
        ("doctor", json!({"folder": project}), "own"),
        ("upload", json!({"key": "k", "offset": 0, "bytes": "x"}), "own"),
        ("memory", json!({"folder": "/", "action": {"list": {}}}), "own"),
        ("past", json!({"folder": "/"}), "own"),
        ("login", json!({"list": {}}), "own"),
        ("serve", json!({"address": "https://pair.example", "port": 1}), "own"),
        ("usage", json!({}), "own"),
        ("trust", json!({"folder": project}), "own"),
        ("backup", json!({"file": project.join("stolen")}), "own"),
        ("import", json!({"file": "x", "workspace": project}), "own"),
        ("session_files", json!({"folder": project, "from": "pi"}), "own"),
        ("validate", json!({"schema": "true"}), "own"),
        ("upgrade", json!({"executable": "/bin/false", "key": "k"}), "own"),
    ];
    let unscoped = requests.len();
    requests.extend([
        ("subscribe", json!({"from": {"tail": 1}, "attach": true}), "watch"),
        ("history", json!({"before": 9, "limit": 9}), "watch"),
        ("read_result", json!({"call": 1, "offset": 0}), "watch"),
        ("context", json!({}), "watch"),
        ("send", text("hello"), "suggest"),
        ("answer", json!({"allow": true}), "drive"),
        ("type", json!({"terminal": 1}), "drive"),
        ("fork", json!({}), "own"),
        ("weigh", text("@file"), "own"),
        ("diff", json!({}), "own"),
        ("land", json!({}), "own"),
        ("changes", json!({}), "drive"),
        ("revert_file", json!({"path": "file"}), "own"),
        ("send", text("!true"), "own"),
        ("interrupt", json!({}), "drive"),
        ("subscribe", json!({"from": {"tail": 1}, "detach_others": true}), "own"),
        ("configure", json!({"settings": ["permission=unrestricted"]}), "own"),
        ("share", json!({"user": STRANGER.to_string(), "role": "drive"}), "own"),
        ("rename", json!({"name": "mine"}), "own"),
        ("resume", json!({}), "own"),
        ("kill", json!({}), "own"),
        ("discard", json!({}), "own"),
        ("remove", json!({}), "own"),
    ]);
    let mut owner = shared.world.peer();
    let known = owner.try_call("unknown", json!({})).unwrap_err()["message"].as_str().unwrap().to_owned();
    let untested =
        known.split('`').skip(3).step_by(2).find(|name| requests.iter().all(|(tested, ..)| tested != name));
    assert_eq!(untested, None, "{known}");

    let commands = owner.call("complete", text("/"))["items"].take();
    for item in commands.as_array().unwrap() {
        let name = item["text"].as_str().unwrap().trim();
        let least = match name {
            "/context" | "/cost" | "/detach" | "/find" | "/help" | "/ports" | "/tokens" => "suggest",
            "/accept" | "/approve" | "/deny" | "/diff" | "/interrupt" | "/once" | "/reject" | "/terminal"
            | "/ttl" | "/unqueue" => "drive",
            "/exit" | "/quit" => "suggest",
            "/btw" | "/compact" | "/pin" | "/unpin" => "drive",
            _ => "own",
        };
        requests.push((
            "send",
            text(&if item["text"] == name { name.to_owned() } else { format!("{name} 1 x") }),
            least,
        ));
    }

    let roles = ["watch", "suggest", "drive", "own"];
    for (rank, role) in roles[..3].iter().enumerate() {
        share(&shared.world, role).ok();
        let mut guest = shared.guest();
        for (index, (name, fields, least)) in requests.iter().enumerate() {
            let mut code = |session: u64| {
                let mut fields = fields.clone();
                if index >= unscoped {
                    fields["session"] = session.into();
                }
                guest
                    .try_call(name, fields)
                    .err()
                    .map(|failure| failure["code"].as_str().unwrap().to_owned())
                    .unwrap_or_default()
            };
            assert_eq!(code(1) == "forbidden", !roles[..=rank].contains(least), "{role}: {name} {fields}");
            assert!(
                index < unscoped || (code(2) == code(99) && ["not_found", "forbidden"].contains(&&*code(2))),
                "{role}: {name} in another session"
            );
        }
    }
    assert_eq!(shared.world.run(&["log", "-t", "secret", "--json"]).ok().lines().count(), 1);
}

#[test]
fn a_guest_watches_only_what_is_shared_and_joins_nothing_by_it() {
    let Some(shared) = Shared::new("watch") else { return };
    let world = &shared.world;
    let mut guest = shared.guest();
    guest.call("watch", json!({}));
    assert_eq!(guest.update()["listed"], json!([1]));
    world.run(&["rename", "-t", "secret", "hidden"]).ok();
    world.run(&["rm", "hidden"]).ok();
    world.create("late", &[]);
    world.run(&["share", "-t", "late", "--user", &GUEST.to_string()]).ok();
    let news = guest.update();
    assert_eq!(
        json!([news["sessions"][0]["name"], news["sessions"][1], news["gone"]]),
        json!(["late", null, []])
    );
    world.run(&["unshare", "-t", "s"]).ok();
    assert_eq!(guest.update()["gone"], json!([1]));
    assert!(world.events_of("joined").is_empty());
}

#[test]
fn a_guest_sees_only_what_is_shared_and_a_stranger_nothing() {
    let Some(shared) = Shared::new("drive") else { return };
    assert_has(share(&shared.world, "drive").err, "run any command as you");
    assert_eq!(shared.run(&["ls", "--json"]).json().as_array().unwrap().len(), 1);
    assert_has(shared.run(&["log", "-t", "secret"]).fails(1), "not one of the sessions shared with you");
    assert_has(
        shared.connect_as(STRANGER).read().unwrap()["refusal"].as_str().unwrap(),
        "shares nothing with you",
    );
    let mut guest = shared.connect_as(GUEST);
    guest.write(&json!({"protocol": 1, "version": "test", "stop": true}));
    assert_has(guest.read().unwrap()["refusal"].as_str().unwrap(), "only its owner");

    shared.world.model.script([say("hello, guest")]);
    assert_eq!(shared.run(&["send", "--wait", "hello"]).ok(), "hello, guest\n");
    assert_eq!(shared.world.model.last().headers["authorization"], "Bearer the-secret-key");
    assert_eq!(shared.world.events_of("user")[0]["author"], shared.world.events_of("joined")[0]["who"]);
    assert_ne!(shared.world.events_of("user")[0]["author"], shared.world.events_of("shared")[0]["by"]);
}

#[test]
fn a_suggestion_reaches_the_agent_only_when_a_driver_accepts_it() {
    let Some(shared) = Shared::new("suggest") else { return };
    let world = &shared.world;
    let mut guest = shared.tui();
    let mut owner = world.tui(&["attach", "-t", "s"]);
    guest.shows("Enter suggests");
    owner.shows(" joined");
    guest.enter("bad idea");
    guest.enter("good idea");
    owner.shows("suggests: good idea");
    assert!(world.model.requests().is_empty());
    let ids: Vec<_> = world.events_of("suggested").iter().map(|event| event["seq"].clone()).collect();
    assert_has(world.run(&["send", "-t", "s", "/accept"]).fails(1), "give the number");
    world.send(&format!("/reject {}", ids[0]));
    owner.enter(&format!("/accept {}", ids[1]));
    assert_eq!(world.model.next().request.said(), ["good idea"]);
}

#[test]
fn unsharing_takes_effect_at_once_and_closes_the_socket() {
    let Some(shared) = Shared::new("drive") else { return };
    let world = &shared.world;
    let mut tui = shared.tui();
    tui.shows("›");
    world.crash_broker();
    world.run(&["broker", "start"]).ok();
    eventually("the guest is back", || world.info()["clients"] == 1);
    share(world, "watch").ok();
    tui.shows("read-only");

    let mut connected = shared.guest();
    world.run(&["unshare", "-t", "s"]).ok();
    tui.ends("the owner stopped sharing");
    assert_eq!(
        connected.try_call("history", json!({"session": 1, "before": 9, "limit": 9})).unwrap_err()["code"],
        "not_found"
    );
    eventually("the owner sees the guest leave", || !world.events_of("left").is_empty());
    assert!(!shared.socket.exists());
}

#[test]
fn a_guest_allows_nothing_beyond_the_shared_session() {
    let Some(shared) = Shared::new("drive") else { return };
    shared.world.send(&format!("/set {ASKING}"));
    shared.world.model.script([shell("echo a"), say("ok")]);
    shared.world.run(&["send", "-t", "s", "--wait", "go"]).fails(3);
    assert_has(shared.run(&["approve", "-t", "s", "--project"]).fails(1), "only the owner");
    shared.run(&["approve", "-t", "s", "--always"]).ok();
    assert_has(shared.world.send("/rules"), "shell(echo *) ``: an approval in this session");
    assert_has(shared.world.run(&["send", "-t", "secret", "/rules"]).ok(), "There is no rule");
}
