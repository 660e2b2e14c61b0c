//! The wire, through a client that knows only `docs/protocol.md`.

use std::io::Write;
use std::net::Shutdown;

use crate::support::*;

#[test]
fn a_bad_frame_ends_that_connection_alone() {
    let world = World::with_session(&[]);
    let mut bystander = world.peer();
    let nested = [&1000u32.to_be_bytes()[..], &[0x91; 1000]].concat();
    let frames: [&[u8]; 5] =
        [b"GET / HTTP/1.1\r\n\r\n", b"\0\0\0\x03\xc1\xc1\xc1", b"\0\0\0\0", b"\x01\0\0\x01", &nested];
    for frame in frames {
        for mut peer in [Peer::connect(&world.socket()), world.peer()] {
            peer.stream.write_all(frame).unwrap();
            assert_eq!(peer.read(), None);
        }
    }
    let mut truncated = world.peer();
    truncated.stream.write_all(b"\0\0\0\x09\x82").unwrap();
    truncated.stream.shutdown(Shutdown::Write).unwrap();
    assert_eq!(truncated.read(), None);
    assert_eq!(bystander.call("list", json!({}))["sessions"][0]["name"], "s");
}

#[test]
fn what_the_broker_does_not_know_is_refused_by_name() {
    let world = World::with_session(&[]);
    let mut peer = world.peer();
    for (name, fields, unknown) in
        [("teleport", json!({}), "teleport"), ("kill", json!({"session": 1, "gently": true}), "gently")]
    {
        let failure = peer.try_call(name, fields).unwrap_err();
        assert_eq!(failure["code"], "unsupported");
        assert_has(failure["message"].as_str().unwrap(), unknown);
    }
    assert_eq!(peer.try_call("kill", json!({"session": u64::MAX})).unwrap_err()["code"], "not_found");
    assert_eq!(
        peer.call("history", json!({"session": 1, "before": u64::MAX, "limit": u32::MAX}))["events"][0]["seq"],
        1
    );
    assert_eq!(world.info()["state"], "idle");
}

#[test]
fn another_protocol_is_refused_with_a_reason_and_can_still_stop_the_broker() {
    let world = World::with_session(&[]);
    let mut peer = Peer::connect(&world.socket());
    peer.write(&json!({"protocol": 99, "version": "9.9", "novel": true}));
    assert_has(
        peer.read().unwrap()["refusal"].as_str().unwrap(),
        "speaks protocol 1, and this client speaks 99",
    );

    let mut peer = Peer::connect(&world.socket());
    peer.write(&json!({"protocol": 99, "version": "9.9", "stop": true}));
    assert!(peer.read().unwrap()["pid"].is_u64() && peer.read().is_none());
    world.run(&["broker", "status"]).fails(1);
}

#[test]
fn a_watcher_cannot_write_whatever_it_sends() {
    let world = World::with_session(&[]);
    let mut watcher = world.peer();
    let before = world.events();
    watcher.call("identify", json!({"role": "watch"}));
    let writes = [
        ("identify", json!({"role": "drive"})),
        ("create", json!({"workspace": world.project})),
        ("configure", json!({"session": 1, "settings": ["permission=unrestricted"]})),
        ("subscribe", json!({"session": 1, "from": {"tail": 1}, "detach_others": true})),
        ("send", json!({"session": 1, "text": "hi"})),
        ("send", json!({"session": 1, "text": "/kill"})),
        ("answer", json!({"session": 1, "allow": true})),
        ("interrupt", json!({"session": 1})),
        ("resume", json!({"session": 1})),
        ("rename", json!({"session": 1, "name": "mine"})),
        ("kill", json!({"session": 1})),
        ("remove", json!({"session": 1})),
        ("trust", json!({"folder": world.project})),
    ];
    for (name, fields) in writes {
        assert_eq!(watcher.try_call(name, fields).unwrap_err()["code"], "forbidden", "{name}");
    }
    assert_eq!(world.events(), before);

    world.run(&["kill", "-t", "s"]).ok();
    watcher.call("subscribe", json!({"session": 1, "from": {"tail": 1}, "attach": true}));
    assert_eq!(world.info()["state"], "stopped", "a watcher reopened it");
}

#[test]
fn a_resent_request_has_its_effect_once() {
    let world = World::with_session(&[]);
    world.model.play(|exchange| exchange.reply(say("ok")));
    let send = json!({"session": 1, "text": "once", "key": "k"});
    let first = world.peer().call("send", send.clone());
    world.wait().ok();
    world.crash_broker();
    assert_eq!(world.events_of("user").len(), 1);
    assert_eq!(world.peer().call("send", send), first);
    assert_eq!(world.events_of("user").len(), 1);
}

#[test]
fn simultaneous_messages_get_one_order_for_everyone() {
    let world = World::with_session(&[]);
    world.model.play(|exchange| exchange.reply(say("ok")));
    let mut peers = [world.follower(), world.follower()];
    for round in 0..20 {
        for (who, peer) in peers.iter_mut().enumerate() {
            peer.ask("send", json!({"session": 1, "text": format!("{who}:{round}")}));
        }
    }
    peers.iter_mut().for_each(|peer| (0..20).for_each(|_| drop(peer.answer().unwrap())));
    world.wait().ok();
    let log = world.events();
    for peer in &mut peers {
        assert_eq!(peer.events_until(|event| event["seq"] == log.len()), log);
    }
    let said: Vec<_> =
        world.events_of("user").iter().map(|event| event["text"].as_str().unwrap().to_owned()).collect();
    assert_eq!(said.len(), 40);
    assert_eq!(world.model.last().said(), said);
}

#[test]
fn a_stalled_watcher_holds_nobody_up_and_catches_up_later() {
    let world = World::unrestricted();
    let mut stalled = world.follower();
    let pid = world.broker_pid();
    // Large for a viewer and small for the model, so that only a viewer's queue could grow.
    let flood = |rounds| {
        for _ in 0..rounds {
            let mut peer = world.peer();
            peer.call(
                "configure",
                json!({"session": 1, "settings": [format!("provider.key_env={}", "x".repeat(200_000))]}),
            );
            peer.call("configure", json!({"session": 1, "settings": ["provider.key_env=SNAGA_API_KEY"]}));
        }
        proc_figure(pid, "status", "RssAnon")
    };
    let early = flood(20);
    let late = flood(150);
    assert!(late < early + 10_000, "30 MB of events grew the broker from {early} to {late} KiB");
    assert_eq!(world.output("echo not held up"), "not held up\n");

    let last = world.info()["seq"].as_u64().unwrap();
    let seqs: Vec<_> = stalled
        .events_until(|event| event["seq"] == last)
        .iter()
        .map(|event| event["seq"].as_u64().unwrap())
        .collect();
    assert_eq!(seqs, Vec::from_iter(1..=last));
}

#[test]
fn history_pages_back_and_a_cursor_goes_on_exactly() {
    let world = World::with_session(&[]);
    world.model.play(|exchange| exchange.reply(say("ok")));
    (0..5).for_each(|turn| drop(world.ask(&format!("turn {turn}"))));
    let log = world.events();
    let mut peer = world.peer();
    assert_eq!(
        peer.call("history", json!({"session": 1, "before": 9, "limit": 3}))["events"],
        json!(log[5..8])
    );
    peer.call("subscribe", json!({"session": 1, "from": {"tail": 2}}));
    assert_eq!(peer.update()["events"], json!(log[log.len() - 2..]));
    assert_eq!(peer.update()["type"], "status");
    peer.call("subscribe", json!({"session": 1, "from": {"after": 7}}));
    assert_eq!(peer.events_until(|event| event["seq"] == log.len()), log[7..]);
}

/// Bytes read and memory held stand in for time, which a test cannot measure.
#[test]
fn attaching_costs_the_same_at_200_events_and_at_100_000() {
    let cost = |events: u64| {
        let world = World::with_session(&[]);
        world.run(&["broker", "stop"]).ok();
        let fill = "WITH RECURSIVE n(seq) AS (SELECT 2 UNION ALL SELECT seq + 1 FROM n WHERE seq < ?)
                    INSERT INTO records (session, seq, at, type, data)
                    SELECT 1, seq, 0, 'assistant', json_object('type', 'assistant', 'usage', json('{}'),
                        'parts', json_array(json_object('type', 'text', 'text', 'reply number ' || seq))) FROM n";
        world.database().execute(fill, [events]).unwrap();
        world.run(&["rename", "-t", "s", "long"]).ok();
        world.run(&["broker", "stop"]).ok();

        let tui = world.tui(&["attach", "-t", "long"]);
        tui.shows(&format!("reply number {events}"));
        let broker = world.broker_pid();
        [
            proc_figure(broker, "io", "rchar") / 1024,
            proc_figure(broker, "status", "RssAnon"),
            proc_figure(tui.pid(), "status", "RssAnon"),
        ]
    };
    let short = cost(200);
    let long = cost(100_000);
    assert!(
        short.iter().zip(long).all(|(short, long)| long <= short * 12 / 10 + 100),
        "KiB: {short:?} and {long:?}"
    );
}
