//! The umask, limits, niceness and CPUs that a session has from its client.

use std::os::unix::fs::MetadataExt;

use crate::support::*;

/// Runs snaga from a shell that has first run `prelude`.
fn run_after(world: &World, prelude: &str, arguments: &str) -> Ran {
    let script = format!(r#"{prelude} "$0" {arguments}"#);
    Ran::of(world.program("bash").args(["-c", &script, env!("CARGO_BIN_EXE_snaga")]))
}

#[test]
fn a_session_has_the_umask_and_limits_of_its_client_and_not_of_the_broker() {
    for (brokers, clients, file, folder) in [("022", "077", 0o600, 0o700), ("077", "002", 0o664, 0o775)] {
        let world = World::new();
        run_after(&world, &format!("umask {brokers}; ulimit -S -n 200; ulimit -S -f 1;"), "broker start")
            .ok();
        run_after(&world, &format!("umask {clients}; ulimit -S -n 300; nice -n 3"), "new -d -s s").ok();
        // An upgrade hands all of it over.
        world.run(&["broker", "upgrade"]).ok();
        let niceness = rustix::process::getpriority_process(None).unwrap() + 3;
        let printed = world.output("touch made; ulimit -n; ulimit -f; nice; env | grep -c INHERITANCE; true");
        assert_eq!(printed, format!("300\nunlimited\n{}\n0\n", niceness.min(19)));
        world.result(write("new/written", "text"));
        let modes = ["made", "new/written", "new"]
            .map(|it| world.project.join(it).metadata().unwrap().mode() & 0o777);
        assert_eq!(modes, [file, file, folder]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_session_has_the_cpus_of_its_client() {
    let world = World::new();
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    let first = (0..).find(|cpu| allowed.is_set(*cpu)).unwrap();
    run_after(&world, &format!("taskset -c {first}"), "broker start").ok();
    world.create("s", &[]);
    assert_eq!(world.output("nproc"), format!("{}\n", allowed.count()));
}

#[test]
fn what_a_broker_cannot_give_back_is_named() {
    let world = World::limited("-t 5000");
    assert_has(world.run(&["new", "-d"]).err, "Commands keep the `ulimit -t` of the shell that started");
}
