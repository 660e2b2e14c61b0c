//! What the proxy lets through.

use std::net::UdpSocket;

use super::outside::PROXY_PASSWORD;
use super::*;

#[test]
fn a_listed_host_is_reached_through_the_users_proxy_whose_password_no_command_sees() {
    let world = Online::with_session(&["hosts.allow=['*.example']"]);
    assert_eq!(world.output(&get("a.example")), "this is a.example\n");
    assert_eq!(world.output("curl -sS https://packages.example/echo -d sent"), "sent\n");
    assert_eq!(world.output("curl -sS -H 'Host: other.example' http://a.example/echo -d sent"), "sent\n");
    let seen = world.outside.seen();
    assert_has(&seen, "CONNECT packages.example:443 HTTP/1.1");
    assert_lacks(&seen, "other.example");
    assert_eq!(seen.to_lowercase().matches("proxy-authorization: basic").count(), 3, "{seen}");

    // The pattern is split, so that no masking of secrets can hide a find.
    let (start, end) = PROXY_PASSWORD.split_at(5);
    assert_eq!(world.output(&format!("env | grep -c -e '{start}''{end}' -e NET_OFFLINE; true")), "0\n");
    let direct = world.output(&get("direct.example"));
    assert_has(direct, "the sandbox allows direct.example, but could not reach it: cannot look its name up");
    assert_lacks(world.outside.seen(), "direct.example");
}

#[test]
fn a_socks_proxy_is_used_and_one_that_cannot_be_is_not_gone_around() {
    let world = Online::with_session(&["hosts.allow=a.example"]);
    for (scheme, told) in
        [("socks5h", "this is a.example"), ("socks4", "only http and socks5 work"), ("x", "not hold a URL")]
    {
        let proxy = format!("{scheme}://127.0.0.1:{}", world.outside.port);
        Ran::of(world.command(&["send", "/env refresh"]).env("ALL_PROXY", proxy)).ok();
        assert_has(world.output(&get("a.example")), told);
    }
    assert_eq!(world.outside.seen().matches("SOCKS a.example").count(), 1);
}

#[test]
fn each_request_is_judged_and_a_refusal_is_named_behind_a_pipe() {
    let world = Online::with_session(&["hosts.allow=['*.example']", "hosts.deny=['b.example']"]);
    let told =
        world.result(shell("curl -s http://a.example/ http://B.example./ https://b.example/ | head -1"));
    assert_eq!(told, "this is a.example\n[exit 0; the sandbox refused b.example: hosts.deny lists it]");
    assert_lacks(world.outside.seen().to_lowercase(), "b.example");
}

#[test]
fn the_lists_of_all_layers_add_up_and_an_untrusted_project_can_only_deny() {
    let world = Online::with_session(&["hosts.allow=['a.example']"]);
    world.configure("hosts.allow = ['b.example', 'c.example', 'd.example']\nhosts.deny = ['c.example']");
    world.write(".snaga/config.toml", "hosts.allow = ['c.example', 'e.example']\nhosts.deny = ['d.example']");
    let told = world.output("curl -sf http://{a,b,c,d}.example/");
    assert!(told.starts_with("this is a.example\nthis is b.example\n[exit 22"), "{told}");
    assert_eq!(told.matches("hosts.deny lists it").count(), 2, "{told}");
    assert_eq!(ask(&world, shell(&get("e.example"))), "e.example");
    world.run(&["interrupt"]).ok();
    world.run(&["trust"]).ok();
    // This takes the reply that the interrupted turn left in the script.
    world.ask("go");
    assert!(world.output("curl -sf http://{e,c}.example/").starts_with("this is e.example\n[exit 22"));
    assert_has(
        world.run(&["send", "/set hosts.allow=['http://a.example']"]).fails(1),
        "is not a host such as",
    );
}

#[test]
fn this_machine_is_refused_unless_it_is_named_also_behind_a_name_and_without_questions() {
    let world = Online::with_session(&["permission=unrestricted", "hosts.allow=['*']"]);
    let service = Server::start(&world);
    let port = service.port;
    let via_proxy = |host| format!("curl -s --noproxy '' http://{host}:{port}/ | head -1");
    let refusal = format!(
        "it leads to a private address, which hosts.allow would have to name as \"localhost:{port}\""
    );
    for host in ["127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]", "rebound.example"] {
        assert_has(world.output(&via_proxy(host)), &refusal);
    }
    assert_eq!(service.seen(), "");
    assert_lacks(world.outside.seen(), "rebound.example");

    // Without the user's proxy, the connection goes to the address that was checked.
    world.send("/env refresh");
    assert_has(world.output(&via_proxy("rebound.example")), &refusal);
    world.send(&format!("/hosts allow localhost:{port}"));
    assert_eq!(world.output(&via_proxy("rebound.example")), format!("this is rebound.example:{port}\n"));
}

#[test]
fn a_named_service_of_this_machine_is_relayed_until_it_leaves_the_list() {
    let world = Online::with_session(&[]);
    let service = Server::start(&world);
    let local = format!("localhost:{}", service.port);
    let ssh = format!("ssh -F none -p {} 127.0.0.1 2>&1 | tail -1", service.port);
    assert_has(world.output(&ssh), "[exit 0; a connection to localhost was refused: the sandbox has");
    world.output("sleep 600 &");
    world.configure(format!("hosts.allow = ['{local}']"));
    assert_eq!(world.output(&get(&local)), format!("this is {local}\n"));
    assert_eq!(world.info()["ports"], json!([]));
    world.configure("");
    assert_has(world.output(&get(&local)), "[exit 7");
}

#[test]
fn no_list_opens_the_page_of_snaga_web() {
    let world = Online::with_session(&["permission=unrestricted"]);
    let page = Server::start(&world);
    let local = format!("localhost:{}", page.port);
    world.send(&format!("/hosts allow {local}"));
    let mut web = world.peer();
    web.call("serve", json!({"address": format!("http://{local}"), "port": page.port}));
    assert_has(world.output(&get(&local)), "[exit 7");
    assert_has(world.output(&format!("curl -s --noproxy '' http://{local}/")), "the page of `snaga web`");
    assert_has(world.result(call("web_fetch", json!({"url": format!("http://{local}/")}))), "the page of");
    assert_eq!(page.seen(), "");
}

#[test]
fn a_program_that_ignores_the_proxy_is_told_of_by_the_kernels_count_and_not_by_its_words() {
    let world = World::with_session(&[]);
    let name_server = UdpSocket::bind("127.0.0.1:0").unwrap();
    let query = format!("echo > /dev/udp/127.0.0.1/{} | tail", name_server.local_addr().unwrap().port());
    assert_has(world.output(&query), "[exit 0; the sandbox stopped a direct connection or name look-up");
    let words = "Network is unreachable: could not resolve";
    assert_eq!(world.result(shell(&format!("echo {words}; false"))), format!("{words}\n[exit 1]"));
}

#[test]
fn a_change_of_the_lists_reaches_a_command_that_runs() {
    let world = Online::with_session(&[]);
    world.configure("hosts.allow = ['*.example']");
    let mut peer = world.follower();
    let script =
        format!("curl -sN http://a.example/endless; echo cut; {}; {}", world.gate(), get("b.example"));
    world.model.script([shell(&script), say("done")]);
    world.send("go");
    peer.streamed("begun");
    world.send("/hosts deny a.example");
    peer.streamed("cut");
    world.configure("hosts.allow = ['*.example']\nhosts.deny = ['b.example']");
    world.open_gate();
    assert_has(last_result(&world), "the sandbox refused b.example: hosts.deny lists it");
}

#[test]
fn the_command_shows_and_edits_the_lists() {
    let world = Online::with_session(&[]);
    world.create("other", &[]);
    world.configure("hosts.allow = ['a.example']");
    for edit in ["allow b.example", "allow --project c.example", "deny D.example --everywhere"] {
        world.send(&format!("/hosts {edit}"));
    }
    assert_eq!(world.send("/hosts").matches(".example`").count(), 4);
    let for_other = world.run(&["send", "-t", "other", "/hosts"]).ok();
    assert_eq!(
        ["b.example", "c.example", "d.example"].map(|host| for_other.contains(host)),
        [false, true, true]
    );
    assert_has(world.run(&["send", "-t", "s", "/hosts allow d.example"]).fails(1), "hosts.deny");

    for host in ["b.example", "c.example", "d.example"] {
        world.send(&format!("/hosts forget {host}"));
    }
    assert_eq!(world.send("/hosts").trim(), "- allow `a.example`: your config.toml");
    for (host, complaint) in [("a.example", "your config.toml"), ("b.example", "no list has")] {
        assert_has(world.run(&["send", "-t", "s", &format!("/hosts forget {host}")]).fails(1), complaint);
    }
}
