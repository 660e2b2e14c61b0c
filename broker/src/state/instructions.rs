//! Pins, and instructions that expire.

use serde::{Deserialize, Serialize};
use snaga_shared::{Lifetime, Seq, Timestamp};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Instructions(Vec<Instruction>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Instruction {
    /// The record that gave it.
    pub id: Seq,
    pub text: String,
    /// What is left of its lifetime.
    pub lifetime: Lifetime,
}

impl Instruction {
    fn has_expired(&self, now: Timestamp) -> bool {
        matches!(self.lifetime, Lifetime::Until { at } if at <= now)
    }
}

impl Instructions {
    pub fn in_force(&self, now: Timestamp) -> impl Iterator<Item = &Instruction> {
        self.0.iter().filter(move |instruction| !instruction.has_expired(now))
    }

    pub(super) fn add(&mut self, instruction: Instruction, now: Timestamp) {
        self.0.retain(|old| !old.has_expired(now));
        self.0.push(instruction);
    }

    pub(super) fn remove(&mut self, id: Seq) {
        self.0.retain(|instruction| instruction.id != id);
    }

    /// Uses up one turn of each instruction that the model had been told when it answered.
    pub(super) fn count_answer(&mut self, was_told: impl Fn(Seq) -> bool) {
        self.0.retain_mut(|instruction| match &mut instruction.lifetime {
            Lifetime::Turns { turns } if was_told(instruction.id) => {
                *turns = turns.saturating_sub(1);
                *turns > 0
            }
            _ => true,
        });
    }
}
