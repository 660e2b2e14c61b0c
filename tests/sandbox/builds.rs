//! What builds need: their caches, terminals, and the same for an ordinary user as for root.

use std::os::unix::process::CommandExt;

use crate::support::*;

const NOBODY: u32 = 65534;

const USE_CACHES: &str = "cat ~/.cargo/registry/old && echo poisoned > ~/.cargo/registry/old && \
                          mkdir -p $npm_config_cache && echo new > $npm_config_cache/new";

#[test]
fn a_build_reads_the_users_caches_and_writes_to_its_own() {
    let world = World::with_session(&[]);
    world.write("../.cargo/registry/old", "cached\n");
    assert_eq!(world.output(USE_CACHES), "cached\n");
    assert_eq!(world.output("cat ~/.cargo/registry/old $npm_config_cache/new"), "poisoned\nnew\n");
    assert_eq!(world.read("../.cargo/registry/old"), "cached\n");
    assert!(!world.root.join(".npm").exists());
}

#[test]
fn what_the_user_fetches_during_a_turn_shows_in_its_next_command() {
    let world = World::with_session(&[]);
    world.write("../.cargo/registry/old", "");
    world.send("go");
    world.model.next().reply(shell("cat ~/.cargo/registry/new"));
    let exchange = world.model.next();
    world.write("../.cargo/registry/new", "fetched\n");
    exchange.reply(shell("cat ~/.cargo/registry/new && touch ~/.cargo/registry/own"));
    assert_eq!(world.model.next().request.results()[1], "fetched\n[exit 0]");
}

#[test]
fn a_command_has_devices_terminals_and_shared_memory() {
    let world = World::with_session(&[]);
    let python = "import multiprocessing, os; multiprocessing.Lock(); print(os.ttyname(os.openpty()[1]))";
    let script = format!("head -c1 /dev/urandom > /dev/null && python3 -c '{python}' > /dev/stdout");
    assert_eq!(world.output(&script), "/dev/pts/0\n");
}

#[test]
fn an_ordinary_user_is_confined_too() {
    if !can_run(rustix::process::geteuid().is_root(), "acting as another account") {
        return;
    }
    let world = World::new();
    world.write("../.cargo/registry/old", "cached\n");
    world.write("../.ssh/id", "hunter2");
    let binary = world.root.join("snaga");
    Ran::of(world.program("cp").arg(env!("CARGO_BIN_EXE_snaga")).arg(&binary)).ok();
    Ran::of(world.program("chown").args(["-R", &format!("{NOBODY}:{NOBODY}")]).arg(&world.root)).ok();
    let snaga = |arguments: &[&str]| Ran::of(world.program(&binary).uid(NOBODY).gid(NOBODY).args(arguments));

    let script =
        [USE_CACHES, "id -u; touch inside ../outside; ls ~/.s?h; chmod 555 .", "chmod 755 .; mkdir .snaga/"];
    world.model.script([calls(script.map(|command| ("shell", json!({"command": command})))), say("done")]);
    let ran =
        [&["new", "-d", "-s", "s"][..], &["send", "--wait", "go"], &["kill"], &["broker", "stop"]].map(snaga);
    for command in ran {
        command.ok();
    }

    let request = world.model.last();
    assert_eq!(request.results()[0], "cached\n[exit 0]");
    assert_has(
        request.results()[1],
        "65534\ntouch: cannot touch '../outside': Read-only file system\n[exit 0",
    );
    assert!(world.project.join("inside").exists() && !world.home.join("data/scratch/1").exists());
    assert_has(request.results()[2], "File exists");
    assert_eq!(world.read("../.cargo/registry/old"), "cached\n");
}
