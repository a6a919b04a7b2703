//! Spill slots. A value that needs one has it for its whole life, so paths that meet agree on where it is.

use std::ops::RangeInclusive;

use crate::budget::GivenUp;

pub struct SpillSlots {
    /// For each slot in use, the last position at which any of its values is live.
    busy_until: Vec<u32>,
    capacity: usize,
}

impl SpillSlots {
    pub fn new(capacity: usize) -> Self {
        SpillSlots { busy_until: Vec::new(), capacity }
    }

    /// A slot that is free at all these positions.
    pub fn claim(&mut self, life: RangeInclusive<u32>) -> Result<u8, GivenUp> {
        let slot = match self.busy_until.iter().position(|until| until < life.start()) {
            Some(slot) => slot,
            None if self.busy_until.len() == self.capacity => return Err(GivenUp::TooManyValues),
            None => {
                self.busy_until.push(0);
                self.busy_until.len() - 1
            }
        };
        self.busy_until[slot] = *life.end();
        Ok(slot as u8)
    }
}
