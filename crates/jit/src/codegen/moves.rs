//! Parallel moves: putting in order the copies that an edge has to make all at once.

use super::registers::{BANKS, Class, Home, MOST_REGISTERS, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: Home,
    pub to: Home,
    pub class: Class,
}

const HOMES: usize = MOST_REGISTERS + 256;

fn index(home: Home) -> usize {
    match home {
        Home::Register(register) => register.0.into(),
        Home::Spill(slot) => MOST_REGISTERS + usize::from(slot),
    }
}

/// Moves that all read before any writes. No two have the same destination.
pub struct ParallelMove {
    destinations: Vec<Home>,
    /// By home: the move that has yet to write it, and how many have yet to read it.
    writer: [Option<Move>; HOMES],
    readers: [u16; HOMES],
}

impl ParallelMove {
    pub fn new() -> Self {
        ParallelMove { destinations: Vec::new(), writer: [None; HOMES], readers: [0; HOMES] }
    }

    pub fn add(&mut self, copy: Move) {
        if copy.from != copy.to {
            self.destinations.push(copy.to);
            self.writer[index(copy.to)] = Some(copy);
            self.readers[index(copy.from)] += 1;
        }
    }

    /// Hands out moves that have the same effect one after another, and is then empty.
    pub fn sequence(&mut self, scratch: [Register; BANKS], mut emit: impl FnMut(Move)) {
        for position in 0..self.destinations.len() {
            self.follow_chain(self.destinations[position], &mut emit);
        }
        // Only cycles are left. Setting one source aside opens its cycle into a chain.
        while let Some(to) = self.destinations.pop() {
            let Some(copy) = self.writer[index(to)].take() else { continue };
            let aside = Home::Register(scratch[copy.class.bank()]);
            emit(Move { to: aside, ..copy });
            self.readers[index(copy.from)] -= 1;
            self.follow_chain(copy.from, &mut emit);
            emit(Move { from: aside, ..copy });
        }
    }

    /// Writes a home if nothing still needs it, then the home that this has read, and so on.
    fn follow_chain(&mut self, mut home: Home, emit: &mut impl FnMut(Move)) {
        while self.readers[index(home)] == 0
            && let Some(copy) = self.writer[index(home)].take()
        {
            emit(copy);
            self.readers[index(copy.from)] -= 1;
            home = copy.from;
        }
    }
}
