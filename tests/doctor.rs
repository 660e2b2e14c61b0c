//! `snaga doctor`

use crate::support::*;

fn diagnosis(world: &World) -> String {
    let ran = world.run(&["doctor"]);
    assert_eq!(ran.code, i32::from(ran.out.contains("FAULT")), "{}", ran.out);
    ran.out
}

#[test]
fn each_fault_is_named_with_its_fix() {
    let world = World::new();
    world.model.play(|exchange| exchange.reply(say("OK")));
    let healthy = diagnosis(&world);
    ["broker", "database", "settings", "model"]
        .iter()
        .for_each(|part| assert_has(&healthy, &format!("ok    {part}: ")));

    world.model.play(|exchange| exchange.refuse(401, "", "no"));
    assert_has(diagnosis(&world), "fix: check the key");
    world.configure("\nmodell = 'x'");
    assert_has(diagnosis(&world), "config.toml:2: unknown setting `modell`; did you mean `model`?");
    world.run(&["broker", "stop"]).ok();
    world.write(world.home.join("data/snaga.db"), "not a database at all, but long enough to be read as one");
    assert_has(diagnosis(&world), "FAULT broker: cannot start the broker");
}
