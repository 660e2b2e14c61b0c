//! Sessions and their user add lines and land in a seeded order, while the broker crashes.

use super::*;

const SESSIONS: [&str; 3] = ["a", "b", "c"];
const FILES: [&str; 4] = ["one", "two", "three", "four"];
const MOVES: usize = 24;

#[test]
fn every_line_that_anyone_added_lands_exactly_once() {
    for seed in seeds(2) {
        let mut random = fastrand::Rng::with_seed(seed);
        let world = repository();
        play_agents(&world);
        for name in SESSIONS {
            world.start_work(name, "");
        }
        let mut added = Vec::new();
        for number in 0..MOVES {
            let name = random.choice(SESSIONS).unwrap();
            let line = format!("line-{number}");
            let mut script = format!("echo {line} >> {}", random.choice(FILES).unwrap());
            if random.bool() {
                script += &format!("; git add -A; git -c user.name=n -c user.email=n@n commit -qm {line}");
            }
            let message = format!("Call shell {}", json!({"command": script}));
            match random.u8(..10) {
                0..4 => drop(world.run(&["send", "-t", name, "--wait", &message]).ok()),
                4..6 => drop(world.as_user(&script)),
                _ => {
                    land_two(&world, &mut random);
                    continue;
                }
            }
            added.push(line);
        }
        world.as_user("git add -A; git commit -q --allow-empty -m Last");
        world.land(&["-t", "a", "-t", "b", "-t", "c"]).ok();

        let landed = world.git("grep -h ^line- main");
        let mut landed: Vec<_> = landed.lines().collect();
        landed.sort();
        added.sort();
        assert_eq!(landed, added, "seed {seed}");
        assert_eq!(world.git("status --short && git branch"), "* main\n", "seed {seed}");
    }
}

/// The user's uncommitted lines are often in the way, and nothing else may keep the work from landing.
fn land_two(world: &World, random: &mut fastrand::Rng) {
    let mut arguments = vec!["land", "--keep"];
    arguments.extend(random.choose_multiple(SESSIONS, 2).into_iter().flat_map(|name| ["-t", name]));
    arguments.extend(random.bool().then_some("--squash"));
    arguments.extend(random.bool().then_some("--check=true"));
    let records_before_crash = random.bool().then(|| random.u64(1..4));
    for line in world.run_through_crash(&arguments, records_before_crash).out.lines() {
        assert!(!line.contains("Not landed") || line.contains("in the way"), "{line}");
    }
}
