//! Four sessions and their user write, edit, run commands, undo and land in a seeded order, while the broker
//! crashes. Each change adds a line of its own, so a lost change is a missing line.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::*;

const IN_WORKTREES: [&str; 2] = ["a", "b"];
const BESIDE_THE_USER: [&str; 2] = ["c", "d"];
const FILES: [&str; 2] = ["one", "two"];
const MOVES: usize = 50;

/// Every file has this line, and edits put theirs below it.
const TOP: &str = "top\n";

#[test]
fn no_change_that_was_acknowledged_is_missing_at_the_end() {
    for seed in seeds(2) {
        let mut crowd = Crowd::gather(seed);
        for number in 0..MOVES {
            crowd.make_a_move(format!("line-{number}\n"));
        }
        let Crowd { world, acknowledged, .. } = crowd;
        world.as_user("git add -A; git commit -q --allow-empty -m Last");
        world.land(&["-t", "a", "-t", "b"]).ok();

        let landed = world.git("grep -h ^line- main");
        let missing: Vec<_> = acknowledged.iter().filter(|line| !landed.contains(*line)).collect();
        assert!(missing.is_empty(), "seed {seed} lost {missing:?}");
        assert!(acknowledged.len() > MOVES / 5, "seed {seed} changed too little to show anything");
        assert_eq!(world.git("status --short && git branch"), "* main\n", "seed {seed}");
    }
}

struct Crowd {
    world: World,
    random: fastrand::Rng,
    agents: BTreeMap<&'static str, Agent>,
    /// These lines were reported as added, and have not been undone.
    acknowledged: BTreeSet<String>,
}

#[derive(Default)]
struct Agent {
    /// This is each file as the agent read it, however much others have changed it since.
    has_read: BTreeMap<&'static str, String>,
    /// This is the line that each turn since the last landing was to add.
    turns: Vec<Option<String>>,
}

impl Crowd {
    fn gather(seed: u64) -> Self {
        let world = repository();
        FILES.iter().for_each(|file| world.write(file, TOP));
        world.as_user("save Top");
        play_agents(&world);
        IN_WORKTREES.iter().for_each(|name| world.start_work(name, ""));
        BESIDE_THE_USER.iter().for_each(|name| world.create(name, &[]));
        let names = IN_WORKTREES.into_iter().chain(BESIDE_THE_USER);
        let agents = names.map(|name| (name, Agent::default())).collect();
        Self { world, random: fastrand::Rng::with_seed(seed), agents, acknowledged: BTreeSet::new() }
    }

    fn make_a_move(&mut self, line: String) {
        let name = *self.random.choice(self.agents.keys()).unwrap();
        let file = self.random.choice(FILES).unwrap();
        let append = format!("echo {} >> {file}", line.trim());
        match self.random.u8(..14) {
            0..2 => self.change(name, file, "shell", json!({"command": append}), line),
            2..4 => {
                let edit = json!({"path": file, "old": TOP, "new": format!("{TOP}{line}")});
                self.change(name, file, "edit_file", edit, line);
            }
            4..8 => self.rewrite(name, file, line),
            8..10 => self.undo(name),
            10..12 => {
                self.world.as_user(&append);
                self.acknowledged.insert(line);
            }
            _ => self.land(),
        }
    }

    /// The agent writes from memory. It reads first if it must, and then often leaves the write for later.
    fn rewrite(&mut self, name: &'static str, file: &'static str, line: String) {
        if !self.agent(name).has_read.contains_key(file) {
            let text = self.text_of(name, file);
            self.call(name, "read_file", &json!({"path": file}));
            self.agent(name).has_read.insert(file, text);
            self.agent(name).turns.push(None);
            if self.random.bool() {
                return;
            }
        }
        let content = format!("{}{line}", self.agent(name).has_read[file]);
        self.change(name, file, "write_file", json!({"path": file, "content": content}), line);
    }

    fn change(&mut self, name: &'static str, file: &str, tool: &str, arguments: Value, line: String) {
        if self.call(name, tool, &arguments) {
            assert_has(self.text_of(name, file), &line);
            self.acknowledged.insert(line.clone());
        }
        // It has seen its own change, or what a refusal showed it.
        self.agent(name).has_read.remove(file);
        self.agent(name).turns.push(Some(line));
    }

    /// Returns whether the call was reported as done.
    fn call(&mut self, name: &str, tool: &str, arguments: &Value) -> bool {
        self.run_or_crash(&["send", "-t", name, "--wait", &format!("Call {tool} {arguments}")]).ok();
        let log = self.world.run(&["log", "-t", name, "--json"]).ok();
        let mut events = log.lines().rev().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.find(|event| event["type"] == "tool_result").unwrap()["status"] == "ok"
    }

    /// An undo may refuse, when someone else has changed the lines beside the agent's.
    fn undo(&mut self, name: &'static str) {
        let Some(line) = self.agent(name).turns.last().cloned() else { return };
        if self.run_or_crash(&["send", "-t", name, "--wait", "/undo"]).code != 0 {
            return;
        }
        self.agent(name).turns.pop();
        self.agent(name).has_read.clear();
        if let Some(line) = line.filter(|line| self.acknowledged.remove(line)) {
            FILES.iter().for_each(|file| assert_lacks(self.text_of(name, file), &line));
        }
    }

    /// Uncommitted lines in the main checkout may be in the way, and nothing else may keep work from landing.
    fn land(&mut self) {
        if self.random.bool() {
            self.world.as_user("git add -A; git commit -q --allow-empty -m Meanwhile");
        }
        let name = self.random.choice(IN_WORKTREES).unwrap();
        let Ran { code, out, err } = self.run_or_crash(&["land", "--keep", "-t", name]);
        assert!(code == 0 || out.contains("in the way"), "{out}{err}");
        self.agent(name).turns.clear();
    }

    /// One time in four, the broker is killed once the command has left a record or two.
    fn run_or_crash(&mut self, arguments: &[&str]) -> Ran {
        let records_before_crash = (self.random.u8(..4) == 0).then(|| self.random.u64(1..3));
        self.world.run_through_crash(arguments, records_before_crash)
    }

    fn agent(&mut self, name: &str) -> &mut Agent {
        self.agents.get_mut(name).unwrap()
    }

    fn text_of(&self, name: &str, file: &str) -> String {
        let is_apart = IN_WORKTREES.contains(&name);
        let folder = if is_apart { self.world.worktree(name) } else { self.world.project.clone() };
        fs::read_to_string(folder.join(file)).unwrap()
    }
}
