//! What work costs with nothing switched off: each command is confined and can be undone.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::*;

const CALLS_IN_A_REPLY: usize = 100;
const AGENTS: usize = 50;
const STEPS: usize = 30;

/// An agent's model takes between one and three times this for a reply.
const THINKING: Duration = Duration::from_secs(1);

fn median(runs: usize, mut work: impl FnMut()) -> f64 {
    quantile((0..runs).map(|_| timed(&mut work)).collect(), 0.5)
}

fn repository(files: usize) -> World {
    let world = World::new();
    for file in 0..files {
        world.write(format!("d{}/f{file}.txt", file / 100), format!("file {file}\n").repeat(40));
    }
    world.git("init -q -b main . && git config gc.auto 0");
    world.commit_all();
    Ran::of(&mut world.program("sync")).ok();
    world
}

/// The least that a command could cost is bash and two fsyncs, and the least for a turn is `git status`.
pub fn commands() {
    for files in [2000, 100_000] {
        let world = repository(files);
        world.create("s", &["context.window=1000000"]);
        let mut written = 0..;
        let mut turn = |commands| {
            let probe = |number| ("shell", json!({"command": format!("echo {number} > probe")}));
            let commands = written.by_ref().take(commands).map(probe);
            world.model.script([calls(commands), say("done")]);
            world.ask("go");
        };
        let first = timed(|| turn(1));
        let later = median(11, || turn(1));
        let command = median(3, || turn(CALLS_IN_A_REPLY)) / CALLS_IN_A_REPLY as f64;
        assert_has(world.send("/diff"), "probe");

        let mut log = File::create(world.root.join("floor")).unwrap();
        let mut sync = || log.write_all(&[0; 200]).and_then(|()| log.sync_all()).unwrap();
        let floor = median(101, || {
            sync();
            assert!(world.program("bash").args(["-c", "echo 1 > probe"]).status().unwrap().success());
            sync();
        });
        let status = median(5, || drop(world.git("status --porcelain")));
        println!("  {files} files: a command {command:.1} ms; bash and two fsyncs {floor:.1} ms");
        println!("    the first turn {first:.0} ms, a later one {later:.0} ms; git status {status:.0} ms");
    }
}

/// From start to exit, with the broker running.
pub fn one_shot() {
    let world = repository(100);
    world.model.play(|exchange| exchange.reply(say("done")));
    let ask = || assert_eq!(world.run(&["-p", "hello"]).ok(), "done\n");
    println!("  the first, which starts the broker: {:.1} ms", timed(ask));
    println!("  a later one: {:.1} ms", median(51, ask));
}

/// Each agent has a worktree. A step lasts from a reply with one command that writes a file to the next request.
pub fn agents() {
    let world = repository(2000);
    let names: Vec<_> = (0..AGENTS).map(|number| format!("agent-{number}")).collect();
    for name in &names {
        world.run(&["new", "-d", "-s", name, "--worktree"]).ok();
    }
    let broker = world.broker_pid();
    let idle = pss_mib(broker);
    let steps = play_agents(&world);
    for name in &names {
        world.run(&["send", "-t", name, "go"]).ok();
    }
    while steps.lock().unwrap().len() < AGENTS * STEPS / 2 {
        sleep(THINKING);
    }
    // These are the standby, the holders and their inits. Commands and git come and go.
    let is_helper = |pid: &u32| {
        ["--standby", "--holder", "--sandbox-init"].iter().any(|it| proc_text(*pid, "cmdline").contains(it))
    };
    let family = children_of(broker).into_iter().flat_map(|pid| [vec![pid], children_of(pid)]).flatten();
    let helpers: Vec<_> = family.filter(is_helper).collect();
    let each = |total: f64| total / AGENTS as f64;
    println!(
        "  each agent: {:.1} processes with {:.1} MiB, and {:.1} MiB in the broker",
        each(helpers.len() as f64),
        each(helpers.iter().copied().map(pss_mib).sum()),
        each(pss_mib(broker) - idle)
    );
    for name in &names {
        world.run(&["wait", "-t", name]).ok();
    }
    let steps = steps.lock().unwrap();
    assert_eq!(steps.len(), AGENTS * STEPS);
    for (which, is_first) in [("an agent's first step", true), ("a later step", false)] {
        let times: Vec<_> =
            steps.iter().filter(|step| (step.number == 1) == is_first).map(|step| step.took).collect();
        let [median, slow] = [0.5, 0.99].map(|share| quantile(times.clone(), share));
        println!("  {which}: median {median:.0} ms, 99th percentile {slow:.0} ms, of {}", times.len());
    }
}

struct Step {
    number: usize,
    took: f64,
}

fn play_agents(world: &World) -> Arc<Mutex<Vec<Step>>> {
    let steps = Arc::<Mutex<Vec<Step>>>::default();
    let taken = steps.clone();
    let replied = Mutex::new(HashMap::<String, Instant>::new());
    world.model.play(move |exchange| {
        let agent = exchange.request.system().to_owned();
        let results = exchange.request.results();
        let number = results.len();
        if let Some(at) = replied.lock().unwrap().remove(&agent) {
            assert_has(results[number - 1], "[exit 0]");
            taken.lock().unwrap().push(Step { number, took: milliseconds(at.elapsed()) });
        }
        if number == STEPS {
            return exchange.reply(say("done"));
        }
        sleep(THINKING.mul_f64(1.0 + 2.0 * fastrand::f64()));
        replied.lock().unwrap().insert(agent, Instant::now());
        exchange.reply(shell(&format!("echo {number} > d1/f{}.txt", 100 + number)));
    });
    steps
}
