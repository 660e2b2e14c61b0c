//! What survives the broker, and what becomes of a holder that does not answer.

use std::time::Duration;

use rustix::process::Signal;

use crate::support::*;

#[test]
fn the_state_is_the_fold_of_the_log() {
    let world = World::asking();
    world.model.script([shell("touch approved"), say("ok")]);
    world.run(&["send", "--wait", "go"]).fails(3);
    world.send("queued");
    let state =
        |mut info: Value| ["state", "title", "pending", "queued", "model"].map(|field| info[field].take());
    let live = state(world.info());
    world.crash_broker();
    world.database().execute("DELETE FROM snapshots", []).unwrap();
    assert_eq!(state(world.info()), live);

    world.run(&["broker", "stop"]).ok();
    world.run(&["approve"]).ok();
    world.wait().ok();
    assert!(world.project.join("approved").exists());
    assert_eq!(world.model.last().said(), ["go", "queued"]);
}

#[test]
fn with_no_client_the_standby_takes_a_turn_up_with_its_own_environment() {
    let world = World::new();
    Ran::of(world.command(&["new", "-d", "-s", "s"]).env("OWN", "kept")).ok();
    let broker = world.broker_pid();
    let standby = || standby_of(broker);
    world.send("go");
    let exchange = world.model.next();
    eventually("a process stands by", || standby().is_some());
    exchange.reply(say("done"));
    eventually("it goes with the turn", || standby().is_none());

    world.send("again");
    let _unanswered = world.model.next();
    let has_been_told = |pid| proc_text(pid, "wchan").contains("pipe_read");
    eventually("another stands by", || standby().is_some_and(has_been_told));
    let successor = standby();
    kill(broker);
    world.model.next().reply(shell("echo $OWN"));
    let exchange = world.model.next();
    assert_eq!(exchange.request.results(), ["kept\n[exit 0]"]);
    exchange.reply(say("done"));
    assert_eq!(Some(world.broker_pid()), successor);
}

#[test]
fn a_stop_after_a_crash_dismisses_the_standby() {
    let world = World::with_session(&[]);
    let broker = world.broker_pid();
    world.send("go");
    let _unanswered = world.model.next();
    eventually("a process stands by", || standby_of(broker).is_some());
    let standby = standby_of(broker).unwrap();
    kill(broker);
    world.run(&["broker", "stop"]).ok();
    eventually("it has gone", || !is_alive(standby));
}

fn standby_of(broker: u32) -> Option<u32> {
    children_of(broker).into_iter().find(|pid| proc_text(*pid, "cmdline").ends_with("--standby\0"))
}

#[test]
fn the_commands_of_a_turn_share_a_holder_that_goes_with_the_turn() {
    let world = World::with_session(&[]);
    world.send("go");
    let mut exchange = world.model.next();
    let mut holders = Vec::new();
    for _ in 0..2 {
        exchange.reply(shell("true"));
        exchange = world.model.next();
        holders.push(world.holder_pid());
    }
    assert_eq!(holders[0], holders[1]);
    exchange.reply(say("done"));
    eventually("it has gone", || !is_alive(holders[0]));
}

#[test]
fn a_command_outlives_the_broker_and_runs_once() {
    for has_ended_meanwhile in [false, true] {
        let world = World::unrestricted();
        world.model.script([
            shell(&format!("echo run >> runs; echo before; {}; echo after; exit 4", world.gate())),
            say("ok"),
        ]);
        world.send("go");
        world.follower().streamed("before");
        world.crash_broker();
        if !has_ended_meanwhile {
            assert_eq!(world.info()["state"], "working");
            world.follower().streamed("before");
        }
        world.open_gate();
        eventually("it has ended", || {
            !has_ended_meanwhile || world.home.join("data/spool/1/5.exit").exists()
        });
        world.wait().ok();
        assert_eq!(world.model.last().results(), ["before\nafter\n[exit 4]"]);
        assert_eq!(world.read("runs"), "run\n");
    }
}

#[test]
fn an_attached_client_brings_the_broker_back_with_its_draft_and_the_streamed_text() {
    let world = World::with_session(&[]);
    let mut tui = world.tui(&["attach"]);
    tui.enter("go");
    let mut exchange = world.model.next();
    exchange.text("streamed before the crash");
    tui.press("my draft");
    tui.shows("› my draft");
    eventually("the draft is saved", || {
        world.database().prepare("SELECT 1 FROM drafts").unwrap().exists([]).unwrap()
    });
    world.crash_broker();

    let exchange = world.model.next();
    assert_eq!(exchange.request.messages()[2]["content"], "streamed before the crash");
    exchange.reply(say("and after it"));
    let screen = tui.shows("idle");
    assert_eq!(
        ["streamed before the crash", "and after it", "› my draft"].map(|text| screen.matches(text).count()),
        [1; 3]
    );
}

#[test]
fn a_turn_waits_for_a_client_whose_environment_has_a_model() {
    let world = World::with_session(&[]);
    world.send("go");
    let _held = world.model.next();
    world.crash_broker();
    let bare = Ran::of(world.command(&["ls", "--json"]).env_remove("SNAGA_BASE_URL")).json();
    assert_eq!(bare[0]["state"], "interrupted");
    Ran::of(world.command(&["ls"]).env("SNAGA_API_KEY", "later")).ok();
    assert_eq!(world.model.next().request.headers["authorization"], "Bearer later");
}

#[test]
fn after_a_reboot_the_outcome_is_unknown_and_a_person_resumes() {
    let world = World::unrestricted();
    world.model.script([shell("echo run >> runs; echo $$ .; exec sleep 300"), say("checked")]);
    world.send("go");
    let command = world.outer_pids(&world.follower().streamed("."))[0];
    world.crash_broker();
    kill(world.holder_pid());
    eventually("the command goes with its holder", || !is_alive(command));
    // Its output is from before this boot.
    for file in std::fs::read_dir(world.home.join("data/spool/1")).unwrap() {
        std::fs::File::open(file.unwrap().path()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }

    assert_has(world.wait().fails(1), "is interrupted: a command was cut off");
    world.crash_broker();
    assert_eq!((&world.info()["state"], world.model.requests().len()), (&json!("interrupted"), 1));
    assert_eq!(world.run(&["resume", "--all"]).ok(), "s\n");
    world.wait().ok();
    assert_has(world.model.last().results()[0], ".\n[the outcome is unknown");
    assert_eq!(world.read("runs"), "run\n");
}

#[test]
fn a_killed_holder_stops_no_turn() {
    let world = World::with_session(&[]);
    world.model.script([shell("echo run >> runs; echo begun; sleep 300"), say("checked")]);
    world.send("go");
    world.follower().streamed("begun");
    kill(world.holder_pid());
    world.wait().ok();
    assert_has(world.model.last().results()[0], "begun\n[the outcome is unknown");
    assert_eq!(world.read("runs"), "run\n");
}

#[test]
fn a_turn_that_brokers_keep_dying_on_is_parked() {
    let world = World::with_session(&[]);
    world.send("go");
    for _ in 0..6 {
        let _held = world.model.next();
        world.crash_broker();
        world.run(&["broker", "start"]).ok();
    }
    assert_has(world.wait().fails(1), "parked: the broker ended 5 times in a row");
    world.run(&["resume"]).ok();
    world.model.next().reply(say("ok"));
    world.wait().ok();
}

/// A turn of three steps, whose model goes by the request alone, as a real one would.
fn scripted_turn() -> World {
    let world = World::unrestricted();
    world.write("edited", "end");
    world.model.play(|mut exchange| {
        let effect = |name| ("shell", json!({"command": format!("echo {name} >> effects; echo did {name}")}));
        let edit = ("edit_file", json!({"path": "edited", "old": "end", "new": "once end"}));
        exchange.text("Working. ");
        let reply = match exchange.request.results().len() {
            0 => calls([effect("a"), ("read_file", json!({"path": "edited"})), edit]),
            3 => calls([effect("b")]),
            _ => say("finished"),
        };
        exchange.reply(reply);
    });
    world
}

#[track_caller]
fn assert_whole(world: &World, when: &str) {
    assert_eq!(world.wait().code, 0, "{when}");
    let request = world.model.last();
    let results = request.results();
    assert_eq!((world.events_of("user").len(), world.read("effects").as_str()), (1, "a\nb\n"), "{when}");
    assert_eq!([results[0], results[3]], ["did a\n[exit 0]", "did b\n[exit 0]"], "{when}");
    let edited = world.read("edited");
    assert!(
        edited == "once end" || (edited == "end" && results[2].contains("outcome is unknown")),
        "{when}: {edited}"
    );
    assert_eq!(world.events_of("assistant").last().unwrap()["text"], "Working. finished", "{when}");
}

#[test]
fn a_crash_at_every_record_boundary_loses_nothing_and_repeats_nothing() {
    let reference = scripted_turn();
    reference.ask("go");
    let kinds: Vec<_> = reference.events().into_iter().map(|event| event["type"].clone()).collect();
    assert!(kinds.len() > 15);
    for seq in 3..=kinds.len() {
        // Just after the commit: as soon as a client is shown it.
        let world = scripted_turn();
        let mut follower = world.follower();
        let broker = world.broker_pid();
        world.send("go");
        follower.events_until(|event| event["seq"] == seq);
        kill(broker);
        assert_whole(&world, &format!("after record {seq}"));

        // Just before it: a trigger holds the broker inside that commit until it is killed.
        let world = scripted_turn();
        let mut follower = world.follower();
        let broker = world.broker_pid();
        let database = world.database();
        let spin = "SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n)";
        database
            .execute_batch(&format!(
                "CREATE TRIGGER hold AFTER INSERT ON records WHEN new.seq = {seq} BEGIN {spin}; END"
            ))
            .unwrap();
        let begins_a_commit = |kind: &Value| kind != "tool_call" && kind != "tool_started";
        let committed = (1..seq).rfind(|&last| begins_a_commit(&kinds[last])).unwrap();
        world.send("go");
        follower.events_until(|event| event["seq"] == committed);
        eventually("the commit has begun", || is_write_locked(&world));
        kill(broker);
        database.execute_batch("DROP TRIGGER hold").unwrap();
        assert_whole(&world, &format!("before record {seq}"));
    }
}

/// Looks without taking the lock, which would get in the broker's way.
fn is_write_locked(world: &World) -> bool {
    let index =
        std::os::unix::fs::MetadataExt::ino(&world.home.join("data/snaga.db-shm").metadata().unwrap());
    let locks = std::fs::read_to_string("/proc/locks").unwrap();
    locks.lines().any(|lock| lock.contains(" WRITE ") && lock.contains(&format!(":{index} 120 ")))
}

#[test]
fn crashes_at_random_instants_lose_nothing_and_repeat_nothing() {
    for seed in seeds(12) {
        let world = scripted_turn();
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..3 {
            let mut peer = world.owner();
            let broker = peer.call("broker", json!({}))["pid"].as_u64().unwrap() as u32;
            peer.call("send", json!({"session": 1, "text": "go", "key": "the same"}));
            // This picks the instant, and waits for nothing.
            std::thread::sleep(Duration::from_micros(random.u64(..40_000)));
            kill(broker);
        }
        assert_whole(&world, &format!("seed {seed}"));
    }
}

/// A confined command can neither signal its holder nor reach its files.
const UNCONFINED: [&str; 2] = ["permission=unrestricted", "execution=direct"];

/// Starts a turn whose command runs until it is ended. Returns the process ids of its holder, of its
/// shell, and of a child that has left the shell's session.
fn start_endless_command(world: &World) -> Vec<u32> {
    world.model.script([shell("setsid sleep 300 & echo $$ $! .; wait")]);
    let mut follower = world.peer();
    follower.call("subscribe", json!({"session": 1, "from": {"tail": 0}, "deltas": true}));
    world.send("go");
    let mut pids = world.outer_pids(&follower.streamed(" ."));
    pids.insert(0, world.holder_pid());
    assert_eq!(pids.len(), 3);
    pids
}

/// Opens a terminal, and returns what blocks its holder for good, as a dead disk would: the terminal
/// ends, and the file for its last screen is a pipe that nobody reads.
fn prepare_to_block_holder(world: &World) -> impl FnOnce() {
    let gate = world.gate();
    let id = world.send(&format!("/terminal new echo $$ > pid; exec {gate}"));
    let spool = world.home.join("data/spool/1");
    std::fs::create_dir_all(&spool).unwrap();
    Ran::of(world.program("mkfifo").arg(spool.join(format!("{}.screen", id.trim())))).ok();
    move || {
        world.open_gate();
        let terminal = std::path::Path::new("/proc").join(world.read("pid").trim());
        eventually("the holder has collected the terminal's shell", || !terminal.exists());
    }
}

fn last_result(world: &World) -> Value {
    world.events_of("tool_result").pop().unwrap()
}

/// Checks what `request` leaves of a command whose holder was silent.
#[track_caller]
fn check_request_ends_the_command(world: &World, request: &str, pids: &[u32]) {
    world.run(&[request, "-t", "s"]).ok();
    assert!(!is_alive(pids[1]) && !is_alive(pids[2]), "{request}");
    eventually("the holder is gone", || !is_alive(pids[0]));
    if request == "rm" {
        assert_eq!(world.sessions(), [] as [Value; 0]);
    } else {
        assert_eq!(last_result(world)["status"], "interrupted", "{request}");
    }
}

#[test]
fn interrupt_kill_and_rm_get_past_a_stopped_holder() {
    for request in ["interrupt", "kill", "rm"] {
        let world = World::unrestricted();
        let pids = start_endless_command(&world);
        signal(pids[0], Signal::STOP);
        check_request_ends_the_command(&world, request, &pids);
    }
}

#[test]
fn interrupt_kill_and_rm_end_a_holder_that_stays_silent_and_spare_others() {
    let bystander = World::unrestricted();
    let spared = start_endless_command(&bystander);
    std::thread::scope(|scope| {
        for request in ["interrupt", "kill", "rm"] {
            scope.spawn(move || {
                let world = World::unrestricted();
                let block_holder = prepare_to_block_holder(&world);
                let pids = start_endless_command(&world);
                block_holder();
                check_request_ends_the_command(&world, request, &pids);
            });
        }
    });
    assert!(spared.into_iter().all(is_alive));
}

#[test]
fn a_new_broker_continues_a_stopped_holder_and_spares_its_background_processes() {
    let world = World::unrestricted();
    let server = world.outer_pids(&world.output("sleep 300 & echo $!"))[0];
    let pids = start_endless_command(&world);
    world.crash_broker();
    signal(pids[0], Signal::STOP);
    world.run(&["interrupt"]).ok();
    assert_eq!(last_result(&world)["status"], "interrupted");
    assert!(!is_alive(pids[1]) && is_alive(server));
}

#[test]
fn a_timeout_holds_when_the_holder_or_the_command_is_stopped() {
    let world = World::with_session(&UNCONFINED);
    let within_a_second = |command| world.result(call("shell", json!({"command": command, "timeout": 1})));
    assert_has(within_a_second("kill -STOP $PPID; sleep 300"), "[timed out after 1s");
    assert_eq!(within_a_second("kill -STOP $PPID; echo done; exit 3"), "done\n[exit 3]");
    let left = within_a_second("trap 'echo tidied; exit' TERM; kill -STOP $$");
    assert_eq!(world.result(call("job", json!({"id": job_in(&left), "stop": true}))), "tidied\n[stopped]");
}

#[test]
fn a_command_whose_holder_stays_silent_past_the_timeout_is_killed_and_the_next_one_runs() {
    let world = World::with_session(&UNCONFINED);
    // The holder blocks when it saves the exit, to a pipe that nobody reads.
    let block_holder = r#"for out in "$SNAGA_HOME"/data/spool/1/*.out; do mkfifo "${out%out}exit"; done"#;
    let command = format!("sleep 300 & echo $! > pid; {block_holder}");
    let result = world.result(call("shell", json!({"command": command, "timeout": 2})));
    assert_has(result, "stopped answering, and was killed with them");
    assert!(!is_alive(world.read("pid").trim().parse().unwrap()));
    assert_eq!(world.output("echo again"), "again\n");
}
