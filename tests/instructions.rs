//! Pins, and instructions that expire.

use crate::support::*;

/// With a model whose summary repeats every instruction that it has ever seen.
fn world() -> World {
    let world = World::with_session(&[]);
    world.model.play(|exchange| match exchange.request.is_summary() {
        true => exchange
            .reply(say("Work went on.\nThe user said: answer in French.\nThe user said: use tabs only")),
        false => ramble(exchange),
    });
    world
}

fn is_sent(world: &World, instruction: &str) -> bool {
    world.ask("next");
    world.model.last().text().matches(instruction).count() == 1
}

#[test]
fn a_pin_stays_through_compaction_and_clear_until_it_is_unpinned() {
    let world = world();
    world.send("/pin use tabs only");
    assert!(world.model.requests().is_empty());
    assert!((0..6).all(|_| is_sent(&world, "use tabs only")));
    for command in ["/clear", "/compact undo", "/compact"] {
        world.send(command);
        assert!(is_sent(&world, "use tabs only"), "after {command}");
    }
    assert_eq!(world.send("/pin"), "1. use tabs only (pinned)\n");
    world.send("/unpin 1");
    world.ask("next");
    assert_has(world.model.last().text(), "Work went on.");
    assert_lacks(world.model.last().text(), "use tabs only");
}

#[test]
fn once_and_ttl_count_answers_and_spare_the_cache_before_them() {
    let world = world();
    world.ask("first");
    let before = world.model.last();
    world.send("/once answer in French");
    assert_eq!([(); 2].map(|()| is_sent(&world, "answer in French")), [true, false]);
    assert!(world.model.last().extends(&before));
    world.send("/ttl 2 be terse");
    assert_eq!([(); 3].map(|()| is_sent(&world, "be terse")), [true, true, false]);
    assert_has(world.run(&["send", "/ttl soon be terse"]).fails(1), "usage: /ttl");
}

#[test]
fn an_instruction_never_returns_through_a_summary() {
    let world = world();
    world.send("/ttl 8 answer in French");
    assert!((0..7).all(|_| is_sent(&world, "answer in French")));
    assert_has(world.send("/compact"), "Context compacted");
    assert_lacks(world.model.last().text(), "answer in French");
    assert!(is_sent(&world, "answer in French"));
    world.ask("next");
    assert_lacks(world.model.last().text(), "answer in French");
}

#[test]
fn an_instruction_ends_when_its_time_is_up() {
    let world = world();
    world.send("/ttl 20m be terse");
    world.send("/ttl 1s be loud");
    eventually("it expires", || !is_sent(&world, "be loud"));
    assert!(is_sent(&world, "be terse"));
}
