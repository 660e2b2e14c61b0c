//! The model of the night. It looks at an agent's worktree to see what is left to do, as a real one would after
//! a command whose outcome is unknown. Now and then it fails in one of the ways that providers do.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use crate::support::*;

pub const NAMES: [&str; 5] = ["ash", "birch", "cedar", "elm", "fir"];
pub const SECRET: &str = "correct-horse-7-battery";

const INSTALL: &str = "python3 -m pip --isolated install -q --disable-pip-version-check --cert ~/ca.pem \
                       -i https://packages.example/simple -U -t build/vendor tiny";

/// All five serve on one port, and each must find its own server there.
const TEST: &str = r#"ask() { curl -sf --retry "$1" --retry-connrefused --retry-delay 1 localhost:3000/name; }
    ask 0 > /dev/null || (python3 -m http.server -d build 3000 > /dev/null 2>&1 &)
    test "$(ask 30)" = "$SNAGA_SESSION" && PYTHONPATH=build/vendor python3 -c 'import tiny' && sh test.sh"#;

/// An outage lasts for this many requests, whoever sends them.
const OUTAGE: usize = 6;

pub struct Agents {
    worktrees: PathBuf,
    rounds: usize,
    random: Rng,
    pub requests: usize,
    /// The tokens of each request that was answered with a count.
    pub counted: Vec<u64>,
    /// So many replies broke off before their count.
    pub broken: usize,
    /// The last reply to each of these was a fault.
    let_down: HashSet<&'static str>,
}

pub fn line(name: &str, round: usize) -> String {
    format!("{name} {round}\n")
}

impl Agents {
    pub fn play(world: &World, seed: u64, rounds: usize) -> Arc<Mutex<Self>> {
        let agents = Arc::new(Mutex::new(Self {
            worktrees: world.root.join("project.worktrees"),
            rounds,
            random: Rng::with_seed(seed),
            requests: 0,
            counted: Vec::new(),
            broken: 0,
            let_down: HashSet::new(),
        }));
        let playing = agents.clone();
        world.model.play(move |exchange| playing.lock().unwrap().answer(exchange));
        agents
    }

    fn answer(&mut self, mut exchange: Exchange) {
        self.requests += 1;
        if (20..20 + OUTAGE).contains(&(self.requests % 200)) {
            return exchange.refuse(503, "", "the service is down");
        }
        let is_working_there =
            |name: &&str| exchange.request.system().contains(&format!(".worktrees/{name}\n"));
        let Some(name) = NAMES.into_iter().find(is_working_there) else {
            self.counted.push(exchange.request.tokens());
            return ramble(exchange);
        };
        let fault = if self.let_down.remove(name) { u8::MAX } else { self.random.u8(..24) };
        if fault < 4 {
            self.let_down.insert(name);
        }
        let (reply, ending) = match fault {
            0 => return exchange.refuse(429, "retry-after-ms: 200\r\n", "slow down"),
            1 => {
                self.broken += 1;
                return exchange.text("a stream that breaks o");
            }
            2 => (say(""), "stop"),
            3 => (say("a reply that runs out of"), "length"),
            _ => (self.next_move(name, &self.worktrees.join(name)), "stop"),
        };
        self.counted.push(exchange.request.tokens());
        exchange.reply_ending(reply, ending);
    }

    fn next_move(&self, name: &str, worktree: &Path) -> Reply {
        let shared = fs::read_to_string(worktree.join("shared.txt")).unwrap();
        let step = |done: String, script: &str| {
            // A command that ran twice would tell the package's host twice.
            let trace = format!("curl -s http://packages.example/ran/{} > /dev/null", self.requests);
            let command = format!(
                "{trace}; mkdir -p build; echo $SNAGA_SESSION > build/name\n{script} && touch build/{done}"
            );
            (!worktree.join("build").join(done).exists()).then(|| shell(&command))
        };
        if shared.contains("<<<<<<<") {
            return shell(r"sed -i '/^[<=>]\{7\}/d' shared.txt");
        }
        let round = |round| {
            let line = line(name, round);
            let edit = json!({"path": "shared.txt", "old": "top\n", "new": format!("top\n{line}")});
            let look_around = format!("cat .env; seq {round}00000 {round}03000");
            step(format!("looked-{round}"), &look_around)
                .or_else(|| (!shared.contains(&line)).then(|| call("edit_file", edit)))
                .or_else(|| step(format!("tested-{round}"), TEST))
        };
        let reply = step("installed".into(), INSTALL).or_else(|| (0..self.rounds).find_map(round));
        let musing = filler(self.requests, 2000);
        reply.map_or(say("My part is done."), |reply| Reply { text: musing, ..reply })
    }
}
