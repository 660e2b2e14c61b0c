//! The broker as a daemon: starting, being the only one, and stopping.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::process::Signal;

use crate::support::*;

const SNAGA: &str = env!("CARGO_BIN_EXE_snaga");

#[test]
fn status_starts_nothing_and_stop_waits_for_the_exit() {
    let world = World::new();
    assert_has(world.run(&["broker", "status"]).fails(1), "no broker is running");
    assert!(!world.home.exists());
    world.run(&["broker", "start"]).ok();
    assert_eq!(world.broker()["socket"], world.socket().to_str().unwrap());
    world.run(&["broker", "stop"]).ok();
    world.run(&["broker", "status"]).fails(1);
    assert!(!world.socket().exists());
}

#[test]
fn five_clients_after_a_crash_share_one_new_broker() {
    let world = World::with_session(&[]);
    world.model.play(|exchange| exchange.reply(say("hello")));
    world.crash_broker();
    let clients: Vec<_> = (0..5).map(|_| world.spawn(&["-p", "hi"])).collect();
    clients.into_iter().for_each(|client| assert_eq!(Ran::after(client).ok(), "hello\n"));
    let log = fs::read_to_string(world.broker()["log"].as_str().unwrap()).unwrap();
    assert_eq!(log.matches("serves as process").count(), 2, "{log}");
    assert_eq!(world.sessions().iter().map(|session| &session["name"]).collect::<HashSet<_>>().len(), 6);
}

#[test]
fn the_daemon_owes_nothing_to_its_starter_but_the_umask() {
    let world = World::new();
    Ran::of(world.program("bash").args(["-c", &format!("umask 027; exec 7>leak; {SNAGA} broker start")]))
        .ok();
    let pid = world.broker_pid();
    let link = |name: &str| fs::read_link(format!("/proc/{pid}/{name}")).unwrap();
    assert_eq!(link("cwd").to_str(), Some("/"));
    assert_eq!(["fd/0", "fd/1", "fd/2"].map(link), ["/dev/null"; 3].map(std::path::PathBuf::from));
    let open: Vec<_> = fs::read_dir(format!("/proc/{pid}/fd"))
        .unwrap()
        .flat_map(|fd| fs::read_link(fd.unwrap().path()))
        .collect();
    assert!(!open.contains(&world.project.join("leak")));
    assert_eq!(proc_figure(pid, "status", "NSsid"), u64::from(pid));
    assert_eq!(proc_figure(pid, "status", "Umask"), 27);
    assert_lacks(fs::read_to_string(format!("/proc/{pid}/environ")).unwrap(), "the-secret-key");
}

#[test]
fn a_long_home_works_for_clients_and_for_commands() {
    let mut world = World::new();
    world.home = world.root.join("a long name, 긴 이름 ".repeat(8));
    world.create("s", &["permission=unrestricted"]);
    assert_eq!(world.output("echo reached"), "reached\n");
}

#[test]
fn a_deleted_socket_comes_back() {
    let world = World::with_session(&[]);
    let pid = world.broker_pid();
    fs::remove_dir_all(world.socket().parent().unwrap()).unwrap();
    assert_eq!(world.broker_pid(), pid);
}

#[test]
fn a_socket_folder_that_is_not_private_is_refused() {
    let world = World::new();
    let folder = world.socket().parent().unwrap().to_owned();
    fs::create_dir_all(&folder).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    assert_has(world.run(&["ls"]).fails(1), "is not private: its mode is 755");
    fs::remove_dir(&folder).unwrap();
    symlink(&world.project, &folder).unwrap();
    assert_has(world.run(&["ls"]).fails(1), "is not private: it is not a folder");
}

#[test]
fn a_signal_stops_a_foreground_broker_as_the_command_does() {
    let world = World::new();
    let mut broker = world.spawn(&["broker", "run"]);
    BufReader::new(broker.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    assert_has(world.run(&["broker", "run"]).fails(1), "already running");
    let mut peer = world.peer();
    signal(broker.id(), Signal::TERM);
    assert_eq!(peer.read(), Some(json!({"type": "bye", "reason": "broker_stopped"})));
    assert!(broker.wait().unwrap().success() && !world.socket().exists());
}

#[test]
fn running_out_of_descriptors_passes() {
    let world = World::limited("-n 40");
    let log = world.broker()["log"].as_str().unwrap().to_owned();
    let crowd: Vec<_> = (0..60).map(|_| Peer::connect(&world.socket())).collect();
    eventually("accept fails", || fs::read_to_string(&log).unwrap().contains("cannot accept"));
    drop(crowd);
    world.create("s", &[]);
    assert!(fs::read_to_string(&log).unwrap().matches("cannot accept").count() < 600, "it spun");
}

#[test]
fn commands_still_run_after_the_binary_is_replaced() {
    let world = World::new();
    let copy = world.root.join("snaga");
    let install = || Ran::of(world.program("cp").arg("--remove-destination").arg(SNAGA).arg(&copy)).ok();
    install();
    Ran::of(world.program(&copy).args(["new", "-d", "-s", "s", "-c", "permission=unrestricted"])).ok();
    install();
    assert_eq!(world.output("echo replaced"), "replaced\n");
    fs::remove_file(&copy).unwrap();
    assert_eq!(world.output("echo removed"), "removed\n");
}

#[test]
fn the_diagnostic_log_is_bounded() {
    let world = World::with_session(&[]);
    let log = world.broker()["log"].as_str().unwrap().to_owned();
    for _ in 0..3 {
        world.run(&["broker", "stop"]).ok();
        fs::write(&log, vec![b'x'; (1 << 20) + 1]).unwrap();
        world.run(&["broker", "start"]).ok();
    }
    let files = fs::read_dir(world.home.join("data")).unwrap().flatten();
    assert_eq!(files.filter(|file| file.path().extension() == Some("log".as_ref())).count(), 2);
    assert!(fs::metadata(&log).unwrap().len() < 1000);
}

#[test]
fn an_idle_session_leaves_memory_and_keeps_its_environment() {
    let world = World::new();
    Ran::of(world.command(&["new", "-d", "-s", "s", "-c", "permission=unrestricted"]).env("MINE", "kept"))
        .ok();
    eventually("the session is unloaded", || world.broker()["loaded"] == 0);
    assert_eq!(world.output("echo $MINE"), "kept\n");
}

#[test]
fn one_sessions_damage_stays_in_that_session() {
    let world = World::with_session(&[]);
    world.create("damaged", &[]);
    world.model.play(|exchange| exchange.reply(say("fine")));
    world.run(&["send", "-t", "damaged", "--wait", "hi"]).ok();
    world.database().execute("UPDATE records SET data = '{' WHERE type = 'assistant'", []).unwrap();
    assert_has(world.run(&["send", "-t", "damaged", "--wait", "hi"]).fails(1), "is unreadable");
    assert_eq!(world.ask("hi"), "fine\n");
    world.run(&["rm", "-t", "damaged"]).ok();
}

#[test]
fn a_frozen_broker_holds_up_no_status_bar_and_no_timeout() {
    let world = World::with_session(&[]);
    let broker = world.broker_pid();
    signal(broker, rustix::process::Signal::STOP);
    let [status, wait, print] =
        [&["status"][..], &["wait", "--timeout", "1"], &["-p", "--timeout", "1", "hi"]]
            .map(|it| world.spawn(it))
            .map(Ran::after);
    signal(broker, rustix::process::Signal::CONT);
    assert_eq!(status.ok(), "broker not answering\n");
    assert_has(wait.fails(124), "does not answer");
    assert_has(print.fails(124), "does not answer");
}
