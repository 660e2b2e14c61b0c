//! Sessions shared by a link, as `snaga web` uses one.

use crate::support::*;

const PAGE: &str = "https://pair.example";

/// A world with the sessions `s` and `secret`, and a client that says that it serves the page.
struct Served {
    world: World,
    _page: Peer,
}

impl Served {
    fn new(settings: &[&str]) -> Self {
        let world = World::with_session(settings);
        world.create("secret", &[]);
        let mut page = world.peer();
        page.call("serve", json!({"address": PAGE, "port": 1}));
        Self { world, _page: page }
    }

    fn token(&self, order: &str) -> String {
        let address = self.world.send(&format!("/share link {order}"));
        address.trim().strip_prefix(&format!("{PAGE}/#")).unwrap().to_owned()
    }

    fn enter(&self, token: &str) -> Peer {
        let mut guest = self.world.owner();
        guest.call("identify", json!({"link": token}));
        guest
    }

    /// The request that is sent right behind the token must never run.
    fn assert_refused(&self, token: &str) {
        let mut guest = self.world.owner();
        guest.ask_together(&[("identify", json!({"link": token})), ("remove", json!({"session": 2}))]);
        assert_has(guest.answer().unwrap_err()["message"].as_str().unwrap(), "expired or was revoked");
        assert_eq!(guest.read(), None);
        assert_eq!(self.world.sessions().len(), 2);
    }
}

fn assert_cut_off(mut guest: Peer) {
    assert_eq!(
        std::iter::from_fn(|| guest.read()).last().unwrap(),
        json!({"type": "bye", "reason": "unshared"})
    );
}

#[test]
fn a_link_gives_its_role_in_one_session_under_its_name() {
    let served = Served::new(&[]);
    let world = &served.world;
    let token = served.token("sam drive");
    let mut guest = served.enter(&token);
    assert_eq!(guest.call("list", json!({}))["sessions"].as_array().unwrap().len(), 1);
    let refused = [
        ("history", json!({"session": 2, "before": 9, "limit": 9}), "not_found"),
        ("find", json!({"name": "secret"}), "not_found"),
        ("identify", json!({}), "forbidden"),
        ("serve", json!({"address": "https://other.example", "port": 2}), "forbidden"),
        ("send", json!({"session": 1, "text": "/share link kim"}), "forbidden"),
        ("send", json!({"session": 1, "text": "/compact show"}), "forbidden"),
    ];
    for (name, fields, code) in refused {
        assert_eq!(guest.try_call(name, fields.clone()).unwrap_err()["code"], code, "{name} {fields}");
    }

    guest.call("send", json!({"session": 1, "text": "/pin use tabs"}));
    guest.call("send", json!({"session": 1, "text": "hello"}));
    assert_has(world.model.next().request.system(), "use tabs");
    assert_eq!(world.events_of("user")[0]["author"], json!({"user": "sam", "terminal": "link"}));
    assert_has(world.send("/share"), "`sam` may drive, by a link until");

    let mut watcher = served.enter(&served.token("kim"));
    assert_eq!(
        watcher.try_call("send", json!({"session": 1, "text": "hi"})).unwrap_err()["code"],
        "forbidden"
    );
    let secret = token.split_once('-').unwrap().1;
    assert!(!world.program("grep").args(["-rqF", "--", secret]).arg(&world.home).status().unwrap().success());
}

#[test]
fn a_link_outlives_the_broker_and_ends_when_it_is_revoked_replaced_or_expires() {
    let served = Served::new(&[]);
    let world = &served.world;
    let [revoked, replaced, unshared] = ["a", "b", "c"].map(|name| served.token(name));
    let replaced_guest = served.enter(&replaced);
    let kept = served.token("b suggest");
    assert_cut_off(replaced_guest);
    let brief = served.token("d 3s");

    world.crash_broker();
    let mut guest = served.enter(&revoked);
    guest.call("subscribe", json!({"session": 1, "from": {"tail": 1}, "attach": true}));
    guest.events_until(|event| event["text"] == "The link of d has expired");
    world.send("/share revoke a");
    assert_cut_off(guest);
    world.run(&["unshare", "-t", "s", "--user", "c"]).ok();
    for token in [&revoked, &replaced, &unshared, &brief, &kept.replacen('1', "2", 1), "", "99-x"] {
        served.assert_refused(token);
    }
    served.enter(&kept);

    assert_has(world.run(&["send", "-t", "s", "/share link e"]).fails(1), "`snaga web`, so start that first");
    world.run(&["fork", "-t", "s", "-s", "copy"]).ok();
    assert_has(world.run(&["send", "-t", "copy", "/share"]).ok(), "Only you have access");
}

#[test]
fn a_guest_reads_results_masked_and_no_attachments() {
    let served = Served::new(&[]);
    let world = &served.world;
    world.write("notes", "it is not-yet-a-secret-42");
    world.turn("see @notes", [shell("cat notes")]);
    world.write(".env", "PASSWORD=not-yet-a-secret-42\n");
    let mut guest = served.enter(&served.token("sam"));
    let mut read = |kind: &str, offset: u64| {
        let seq = &world.events_of(kind)[0]["seq"];
        guest.ask("read_result", json!({"session": 1, "call": seq, "offset": offset}));
        String::from_utf8_lossy(&guest.read_frame().unwrap()).into_owned()
    };
    assert_has(read("tool_call", 0), "it is ****");
    assert_lacks(read("tool_call", 8), "secret-42");
    assert_has(read("user", 0), "not a call with a result");
}

#[test]
fn a_wrong_order_for_a_link_names_its_fault() {
    let served = Served::new(&[]);
    let rows = [
        ("link", "usage: /share"),
        ("link drive", "usage: /share"),
        ("link sam boss", "`boss` is not watch"),
        ("link sam 1y", "to 30 days"),
        ("link a`b", "only letters"),
        ("revoke sam", "not shared with sam"),
    ];
    for (order, fault) in rows {
        assert_has(served.world.run(&["send", "-t", "s", &format!("/share {order}")]).fails(1), fault);
    }
}

#[test]
fn personal_facts_leave_the_prompt_while_a_session_is_shared() {
    let served = Served::new(&[]);
    let world = &served.world;
    world.run(&["memory", "add", "--user", "I live above the bakery"]).ok();
    world.run(&["memory", "add", "The tests need a database"]).ok();
    assert_has(world.turn("one", []).text(), "bakery");

    served.token("sam");
    let shared = world.turn("two", []).text();
    assert_lacks(&shared, "bakery");
    assert_has(&shared, "need a database");
    world.send("/share revoke sam");
    assert_has(world.turn("three", []).text(), "bakery");
}

#[test]
fn the_terminal_shows_a_link_as_a_code_too() {
    let served = Served::new(&[]);
    let mut tui = served.world.tui(&["attach", "-t", "s"]);
    tui.shows("›");
    tui.enter("/share link sam");
    assert_has(tui.shows(&format!("{PAGE}/#1-")), "█ █▄▄▄█ █");
}
