//! One session that is long, or meets something large.

use std::time::Instant;

use super::*;

const RUNS: usize = 21;

pub fn attach() {
    for turns in [500, 33_333] {
        let world = World::with_session(&["context.max_turns=200"]);
        world.model.play(|exchange| {
            let asked = exchange.request.said().last().unwrap().to_string();
            exchange.reply(say(format!("answer to {:.20}", asked)));
        });
        let mut peer = driver(&world);
        for turn in 0..turns {
            converse(&mut peer, 1, &format!("question {turn}."));
            world.model.forget_requests();
        }
        let events = world.info()["seq"].clone();
        let last = format!("answer to question {}.", turns - 1);
        for restarts in [false, true] {
            let attach = |_| {
                if restarts {
                    world.crash_broker();
                    world.run(&["broker", "start"]).ok();
                }
                let command = world.command(&["attach", "-t", "s"]);
                let began = Instant::now();
                let tui = Pty::spawn(&command, 120, 40);
                tui.shows(&last);
                (milliseconds(began.elapsed()), pss_mib(tui.pid()) + pss_mib(world.broker_pid()))
            };
            let (times, sizes) = (0..RUNS).map(attach).unzip();
            let when = if restarts { "after a restart" } else { "broker running" };
            println!(
                "  {events} events, {when}: {:.1} ms, {:.1} MiB",
                quantile(times, 0.5),
                quantile(sizes, 0.5)
            );
        }
    }
}

pub fn soak() {
    let world = World::with_session(&["context.window=32000", "memory.passive=false"]);
    world.write("file", filler(0, 100));
    world.model.play(|exchange| match exchange.request.messages().last().unwrap()["role"] == "tool" {
        false if !exchange.request.is_summary() => exchange.reply(call("read_file", json!({"path": "file"}))),
        _ => ramble(exchange),
    });
    for thousand in 1..=10 {
        // The first five show a broker that lives on, and the others one that is restarted.
        if thousand > 5 {
            world.crash_broker();
        }
        let mut peer = driver(&world);
        let mut times = Vec::new();
        for turn in 0..1000 {
            times.push(timed(|| converse(&mut peer, 1, &format!("Now do step {turn} of part {thousand}."))));
            if turn % 100 == 0 {
                world.tui(&["attach"]).shows("filler");
                world.model.forget_requests();
            }
        }
        let broker = world.broker_pid();
        let mean = times.iter().sum::<f64>() / 1000.0;
        let descriptors = std::fs::read_dir(format!("/proc/{broker}/fd")).unwrap().count();
        let compactions: u64 = world
            .database()
            .query_one("SELECT count(*) FROM records WHERE type = 'epoch'", [], |row| row.get(0))
            .unwrap();
        println!(
            "  {thousand:>2},000 turns, {compactions:>4} epochs: median {:.1} ms, mean {mean:.1} ms a turn; broker {:.1} MiB, {descriptors} descriptors; database {} MiB",
            quantile(times, 0.5),
            pss_mib(broker),
            world.database_bytes() >> 20
        );
    }
}

pub fn huge() {
    // In KiB, of address space, which counts more than what is resident.
    const CAP: &str = "-v 524288";
    let world = World::limited(CAP);
    world.create("s", &[]);
    world.write("large", "a line of a large file\n".repeat(4_600_000));
    // A background process keeps the holder there to be measured.
    world.output("sleep 600 >/dev/null &");
    let holder = world.holder_pid();
    let tui = Pty::spawn(&world.limited_command(CAP, &["attach"]), 120, 40);
    assert_eq!(world.output("ulimit -v"), "524288\n");
    let took =
        timed(|| assert_has(world.result(shell("yes 'a line of output' | head -c 1000000000")), "[exit 0]"));
    println!("  1 GB of output: {took:.0} ms");
    let read = |offset| {
        assert_has(world.result(call("read_file", json!({"path": "large", "offset": offset}))), "a line of")
    };
    println!(
        "  a 100 MB file: {:.0} ms at its start, {:.0} ms at its end",
        timed(|| read(1)),
        timed(|| read(4_599_000))
    );
    assert!(world.events_of("notice").is_empty(), "a checkpoint failed");
    tui.shows("Read large");
    let [broker, holder, client] =
        [world.broker_pid(), holder, tui.pid()].map(|pid| proc_figure(pid, "status", "VmHWM") >> 10);
    println!("  at most: broker {broker} MiB, holder {holder} MiB, client {client} MiB");
}
