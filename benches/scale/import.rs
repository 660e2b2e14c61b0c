//! A long session file of another agent, imported while a session is at work.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Instant;

use super::*;

const MEGABYTES: [usize; 2] = [20, 200];

/// With results of this many tokens a line has 2 KB on average.
const RESULT_TOKENS: usize = 2000;

pub fn import() {
    for megabytes in MEGABYTES {
        let world = World::with_session(&["memory.passive=false"]);
        world.model.play(|exchange| exchange.reply(say("ok")));
        let mut file = BufWriter::new(File::create(world.root.join("long.jsonl")).unwrap());
        let mut bytes = 0;
        for turn in (0..).map(|number| session_files::claude_turn(number, RESULT_TOKENS)) {
            file.write_all(turn.as_bytes()).unwrap();
            bytes += turn.len();
            if bytes >= megabytes * 1_000_000 {
                break;
            }
        }
        file.into_inner().unwrap().sync_all().unwrap();

        let mut peer = driver(&world);
        let mut turn = || timed(|| converse(&mut peer, 1, "meanwhile"));
        let alone = quantile((0..5).map(|_| turn()).collect(), 0.5);
        let broker = world.broker_pid();
        let peak_mib = || proc_figure(broker, "status", "VmHWM") >> 10;
        let before = peak_mib();

        let began = Instant::now();
        let mut client = world.spawn(&["import", "-s", "long", "../long.jsonl"]);
        let mut turns = Vec::new();
        while client.try_wait().unwrap().is_none() {
            turns.push(turn());
            world.model.forget_requests();
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        let seconds = began.elapsed().as_secs_f64();
        Ran::after(client).ok();
        println!(
            "  {megabytes} MB: {seconds:.1} s; the broker at most {} MiB, from {before} MiB",
            peak_mib()
        );
        println!(
            "    another session's turn: median {:.0} ms, at most {:.0} ms; {alone:.0} ms without the import",
            quantile(turns.clone(), 0.5),
            quantile(turns, 1.0)
        );
        let first = timed(|| drop(world.run(&["send", "-t", "long", "--wait", "go on"]).ok()));
        println!("    its own first turn: {first:.0} ms; the broker at most {} MiB", peak_mib());
    }
}
