//! Seeded runs that mix everything, against the real broker. The seed fixes what people and the model
//! do, and the scheduler adds variety of its own. `SNAGA_SEEDS=0..1000` runs more of them.

use std::collections::HashSet;
use std::sync::Mutex;

use fastrand::Rng;

use crate::support::*;

const GOAL: &str = "the goal of this session";
const MOVES: usize = 40;

/// Each command leaves a line that no other does, so a second run of it would show.
fn play_the_model(world: &World, seed: u64) {
    let random = Mutex::new(Rng::with_seed(seed));
    world.model.play(move |mut exchange| {
        let (choice, mark) = random.lock().map(|mut random| (random.u8(..20), random.u64(..))).unwrap();
        let effect = |nth| ("shell", json!({"command": format!("echo {mark}-{nth} >> effects; seq 300")}));
        match choice {
            0 => exchange.refuse(503, "retry-after-ms: 1\r\n", "busy"),
            1 => exchange.refuse(400, "", "bad"),
            2 => exchange.refuse(400, "", "context_length_exceeded"),
            3 => exchange.event(json!({"error": {"code": 402, "message": "no credit"}})),
            4 => {
                exchange.text("a reply that stalls");
                exchange.until_hung_up();
            }
            5 => exchange.reply_ending(calls([effect(9)]), "length"),
            _ if exchange.request.is_summary() => ramble(exchange),
            6..13 => exchange.reply(calls([effect(0), ("find_files", json!({"pattern": "*"})), effect(1)])),
            _ => ramble(exchange),
        }
    });
}

struct Simulation {
    world: World,
    random: Rng,
    driver: Peer,
    acknowledged: Vec<String>,
    /// Reads now and then, and reconnects from its cursor.
    watcher: Peer,
    watched: Vec<Value>,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let api = ["provider.api=chat", "provider.api=anthropic"][seed as usize % 2];
        let world = World::with_session(&[
            "context.window=8000",
            "provider.idle_timeout=0.3",
            "provider.retries=1",
            api,
        ]);
        play_the_model(&world, seed);
        let driver = world.owner();
        let watcher = world.follower();
        let mut simulation = Self {
            world,
            random: Rng::with_seed(!seed),
            driver,
            acknowledged: Vec::new(),
            watcher,
            watched: Vec::new(),
        };
        simulation.say(GOAL.to_owned());
        simulation
    }

    fn say(&mut self, text: String) {
        self.driver.call("send", json!({"session": 1, "text": text, "key": text}));
        self.acknowledged.push(text);
    }

    /// The session's state may rule it out, and nothing else may.
    fn attempt(&mut self, name: &str, mut fields: Value) {
        fields["session"] = 1.into();
        if let Err(failure) = self.driver.try_call(name, fields) {
            assert_eq!(failure["code"], "conflict", "{name}: {failure}");
        }
    }

    fn watch_to_the_end(&mut self) {
        let last = self.driver.call("find", json!({"name": "s"}))["session"]["seq"].as_u64().unwrap();
        while (self.watched.len() as u64) < last {
            self.watched.extend(self.watcher.update()["events"].as_array().into_iter().flatten().cloned());
        }
    }

    fn reconnect_watcher(&mut self) {
        self.watcher = self.world.peer();
        self.watcher
            .call("subscribe", json!({"session": 1, "from": {"after": self.watched.len()}, "deltas": true}));
    }

    fn restart(&mut self, how: u8) {
        match how {
            0 => drop(self.world.run(&["broker", "stop"]).ok()),
            1 => drop(self.world.run(&["broker", "upgrade"]).ok()),
            _ => self.world.crash_broker(),
        }
        self.driver = self.world.owner();
        self.reconnect_watcher();
        // A client that never saw its answer sends again.
        let last = self.acknowledged.last().unwrap().clone();
        self.driver.call("send", json!({"session": 1, "text": last, "key": last}));
    }

    fn step(&mut self) {
        match self.random.u8(..24) {
            0..5 => self.say(format!("message {}", self.acknowledged.len())),
            5..10 => {
                let allow = self.random.u8(..5) > 0;
                self.attempt("answer", json!({"allow": allow}));
            }
            10 | 11 => self.attempt("interrupt", json!({})),
            12 => self.attempt("send", json!({"text": "/compact"})),
            13 => self.attempt("send", json!({"text": "/compact undo"})),
            14 => self.attempt("send", json!({"text": "/once be brief"})),
            15 => {
                let permission = ["permission=auto", "permission=unrestricted"][self.random.usize(..2)];
                self.attempt("configure", json!({"settings": [permission]}));
            }
            16 => self.watch_to_the_end(),
            17 => self.reconnect_watcher(),
            18 => {
                let how = self.random.u8(..4);
                self.restart(how);
            }
            // Let the agent get on for a while.
            _ => drop(self.world.run(&["wait", "--timeout", "0.05"])),
        }
    }

    /// The snapshot has been carried along by every broker of the run, and must equal a fold from the start.
    fn check_snapshot(&self) {
        let stored = || -> Value {
            let snapshot =
                self.world.database().query_one("SELECT data FROM snapshots", [], |row| row.get(0));
            serde_json::from_str::<Value>(String::as_str(&snapshot.unwrap())).unwrap()
        };
        self.world.run(&["broker", "stop"]).ok();
        let carried = stored();
        self.world.database().execute("DELETE FROM snapshots", []).unwrap();
        // Loading a session without a snapshot folds its whole log, and stores what comes of that.
        self.world.sessions();
        assert_eq!(rounded(stored()), rounded(carried));
    }

    fn check(mut self) {
        self.driver.call("kill", json!({"session": 1}));
        self.reconnect_watcher();
        self.watch_to_the_end();
        let log = self.world.events();
        assert_eq!(self.watched, log, "a client saw a hole or a duplicate");

        let field = |kind: &str, field: &str| {
            log.iter()
                .filter(|event| event["type"] == kind)
                .map(|event| event[field].clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(field("user", "text"), self.acknowledged, "a message was lost, repeated or reordered");
        assert_eq!(
            field("tool_call", "seq"),
            field("tool_result", "call"),
            "a call has not exactly one result"
        );
        assert_lacks(json!(field("turn_ended", "error")).to_string(), "snaga hit a bug");

        let effects = std::fs::read_to_string(self.world.project.join("effects")).unwrap_or_default();
        assert_eq!(
            effects.lines().count(),
            effects.lines().collect::<HashSet<_>>().len(),
            "a command ran twice"
        );
        for call in log.iter().filter(|event| event["name"] == "shell") {
            let mark = call["subject"].as_str().unwrap().split(' ').nth(1).unwrap();
            let status = &log
                .iter()
                .find(|event| event["type"] == "tool_result" && event["call"] == call["seq"])
                .unwrap()["status"];
            let has_run = effects.lines().any(|line| line == mark);
            assert!(
                status == "interrupted" || has_run == (status == "ok"),
                "{call} is {status}, and has run: {has_run}"
            );
        }
        for request in self.world.model.requests().iter().filter(|request| !request.is_summary()) {
            assert!(
                request.tokens() <= 8000 && request.text().contains(GOAL),
                "a request is too large, or has lost the goal"
            );
        }
        self.check_snapshot();
    }
}

/// A fraction can change in its last digit on its way through JSON.
fn rounded(value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => format!("{:.9}", number.as_f64().unwrap()).into(),
        Value::Array(items) => items.into_iter().map(rounded).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, rounded(field))).collect(),
        other => other,
    }
}

#[test]
fn whatever_happens_the_invariants_hold() {
    for seed in seeds(8) {
        eprintln!("seed {seed}");
        let mut simulation = Simulation::new(seed);
        (0..MOVES).for_each(|_| simulation.step());
        simulation.check();
    }
}
