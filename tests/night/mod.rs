//! The night: five agents work in worktrees of one repository while nobody is there to help, their user edits
//! the main checkout, and everything fails now and then. In the morning all of their work has landed.
//!
//! `SNAGA_NIGHT_ROUNDS=40` makes it longer, and `SNAGA_SEEDS=0..10` tries other nights.

mod agents;

use std::collections::HashSet;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use fastrand::Rng;

use self::agents::{Agents, NAMES, SECRET};
use crate::network::outside::Online;
use crate::support::*;

/// The model is small, so that each agent compacts. The rest is what a user must say before leaving.
const SETTINGS: &str =
    "context.window = 16000\nhosts.allow = ['packages.example']\nland.check = 'sh test.sh'";

const PACKAGE: &str =
    "mkdir -p simple/tiny tiny-1.0.dist-info; echo 'ANSWER = 42' > tiny.py; cd tiny-1.0.dist-info
    printf 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1.0\\n' > METADATA; touch RECORD
    printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > WHEEL; cd ..
    python3 -m zipfile -c tiny-1.0-py3-none-any.whl tiny.py tiny-1.0.dist-info
    echo '<!DOCTYPE html><a href=/tiny-1.0-py3-none-any.whl>tiny</a>' > simple/tiny/index.html";

/// So many requests are answered between two faults, so the night is as hard on a slow machine as on a quick one.
const REQUESTS_A_FAULT: usize = 5;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs namespaces")]
fn every_result_has_landed_in_the_morning_and_nobodys_work_is_lost() {
    if !can_run(Ran::of(World::new().program("python3").args(["-m", "pip", "-V"])).code == 0, "pip") {
        return;
    }
    as_an_ordinary_user(|| seeds(1).for_each(|seed| spend(seed, rounds_or(2))));
}

pub fn rounds_or(usual: usize) -> usize {
    std::env::var("SNAGA_NIGHT_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

/// In each round every agent reads, edits the shared file and runs the tests.
pub fn spend(seed: u64, rounds: usize) {
    let began = Instant::now();
    let mut night = Night::fall(seed, rounds);
    night.pass();
    let commands = night.check_the_morning(rounds);
    let requests = night.agents.lock().unwrap().requests;
    let seconds = began.elapsed().as_secs();
    println!("seed {seed}: {} faults, {requests} requests, {commands} commands, {seconds} s", night.faults);
}

struct Night {
    world: Online,
    agents: Arc<Mutex<Agents>>,
    random: Rng,
    faults: usize,
    /// The user's file in the main checkout, part of which is not committed.
    diary: String,
}

impl Night {
    fn fall(seed: u64, rounds: usize) -> Self {
        let world = Online::new();
        world.configure(SETTINGS);
        world.publish("packages.example/.keep", "");
        let registry = world.root.join("outside/packages.example");
        Ran::of(world.program("sh").args(["-ec", PACKAGE]).current_dir(registry)).ok();
        world.write("shared.txt", "top\n");
        world.write("diary.txt", "");
        world.write("test.sh", "! grep -q '^[<=>]\\{7\\}' shared.txt\n");
        world.write(".env", format!("DATABASE_PASSWORD={SECRET}\n"));
        world.write(".gitignore", ".env\nbuild/\n");
        world.write(".worktreeinclude", ".env\n");
        world.commit_all();

        let agents = Agents::play(&world, seed, rounds);
        for name in NAMES {
            Ran::of(&mut world.client(&["new", "-d", "-s", name, "--worktree", "Do your part."])).ok();
        }
        Self { world, agents, random: Rng::with_seed(!seed), faults: 0, diary: String::new() }
    }

    /// Returns once `snaga land`, which the user leaves running, has ended.
    fn pass(&mut self) {
        let targets = NAMES.into_iter().flat_map(|name| ["-t", name]);
        let arguments: Vec<_> = ["land"].into_iter().chain(targets).collect();
        let mut landing = self.world.client(&arguments).spawn().unwrap();
        let mut last_progress = Instant::now();
        while landing.try_wait().unwrap().is_none() {
            if self.agents.lock().unwrap().requests >= (self.faults + 1) * REQUESTS_A_FAULT {
                self.faults += 1;
                self.edit_as_the_user();
                self.do_harm();
                last_progress = Instant::now();
            }
            assert!(last_progress.elapsed() < 3 * PATIENCE, "it is stuck: {:#?}", self.world.sessions());
            thread::sleep(Duration::from_millis(20));
        }
        let Ran { code, out, err } = Ran::after(landing);
        assert_eq!(code, 0, "{out}{err}");
    }

    fn edit_as_the_user(&mut self) {
        self.diary += &format!("entry {}\n", self.faults);
        self.world.write("diary.txt", &self.diary);
    }

    fn do_harm(&mut self) {
        let world = &self.world;
        match self.faults % 4 {
            0 => drop(Ran::of(&mut world.client(&["broker", "upgrade"])).ok()),
            // The waiting `snaga land` starts the next.
            1 => kill(
                Ran::of(&mut world.client(&["broker", "status", "--json"])).json()["pid"].as_u64().unwrap()
                    as u32,
            ),
            2 => self.random.choice(world.holder_pids()).into_iter().for_each(kill),
            _ => kill_once_it_speaks(
                world.client(&["log", "-f", "-t", self.random.choice(NAMES).unwrap()]).spawn().unwrap(),
            ),
        }
    }

    /// Returns how many commands have run.
    fn check_the_morning(&self, rounds: usize) -> usize {
        let world = &self.world;
        let landed = world.git("show main:shared.txt");
        let lines: Vec<_> =
            NAMES.iter().flat_map(|name| (0..rounds).map(move |it| agents::line(name, it))).collect();
        for line in &lines {
            assert_eq!(landed.matches(line).count(), 1, "{line} in {landed}");
        }
        assert_eq!(world.read("shared.txt"), landed);
        assert_eq!(world.read("diary.txt"), self.diary);
        assert_eq!(world.git("status --short && git branch"), " M diary.txt\n* main\n");
        assert_eq!(fs::read_dir(world.root.join("project.worktrees")).map_or(0, Iterator::count), 0);

        for name in NAMES {
            let log = world.run(&["log", "-t", name, "--json"]).ok();
            for stop in [r#""type":"approval_asked""#, r#""type":"suspended""#, r#""outcome":"failed""#] {
                assert_lacks(&log, stop);
            }
            assert_has(&log, r#""type":"compaction""#);
        }

        let seen = world.outside.seen();
        let runs: Vec<_> = seen.split_whitespace().filter(|word| word.contains("/ran/")).collect();
        assert_eq!(HashSet::<&&str>::from_iter(&runs).len(), runs.len(), "a command ran twice");
        assert!(runs.len() >= lines.len(), "the commands have left no trace");
        let requests: String = world.model.requests().iter().map(Request::text).collect();
        assert_has(&requests, "[secret:DATABASE_PASSWORD]");
        assert_lacks(&requests, SECRET);
        self.check_the_bill();
        runs.len()
    }

    /// Each request that the server has counted is on the bill with that count, or else as one whose count was
    /// lost, as when the broker was killed during the reply. So is each whose reply broke off.
    fn check_the_bill(&self) {
        let mut unbilled = self.agents.lock().unwrap().counted.clone();
        let database = self.world.database();
        let mut rows = database.prepare("SELECT input FROM requests WHERE stage = 'counted'").unwrap();
        for input in rows.query_map([], |row| row.get::<_, u64>(0)).unwrap().map(Result::unwrap) {
            unbilled.remove(unbilled.iter().position(|it| *it == input).expect("the bill has too much"));
        }
        let total = &self.world.run(&["usage", "--json"]).json()["total"];
        let counted: u64 = self.agents.lock().unwrap().counted.iter().sum();
        assert_eq!(total["input"], counted - unbilled.iter().sum::<u64>());
        let without_a_count = unbilled.len() + self.agents.lock().unwrap().broken;
        assert!(
            without_a_count as u64 <= total["uncounted"].as_u64().unwrap(),
            "{without_a_count} in {total}"
        );
    }
}

fn kill_once_it_speaks(mut client: Child) {
    std::io::Read::read_exact(client.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    client.kill().unwrap();
    client.wait().unwrap();
}
