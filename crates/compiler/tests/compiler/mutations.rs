//! Damaged sources and chunks give an error or verified code, and never a panic.

use perilune_bytecode::chunk::{dump, load};
use perilune_bytecode::{Prototype, listing};

use crate::{PROGRAMS, compile, try_compile};

const ROUNDS: usize = 1500;

/// A linear congruential generator.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    /// Flips a bit, or replaces a short stretch with a random byte or with another stretch.
    fn damage(&mut self, original: &[u8]) -> Vec<u8> {
        let mut stretch = || {
            let start = self.below(original.len());
            start..original.len().min(start + self.below(12))
        };
        let (to, from) = (stretch(), stretch());
        let mut bytes = original.to_vec();
        match self.below(4) {
            0 => bytes[to.start] ^= 1 << self.below(8),
            1 => bytes[to.start] = self.below(256) as u8,
            2 => drop(bytes.drain(to)),
            _ => drop(bytes.splice(to, original[from].iter().copied())),
        }
        bytes
    }
}

/// Asks what a runtime may ask of any function that it runs.
fn inspect(function: &Prototype) {
    for (pc, instruction) in function.instructions() {
        function.describe_callee(pc);
        instruction.reads(function, |register| assert!(register < function.frame_size));
    }
    function.children.iter().for_each(|child| inspect(child));
}

#[test]
fn sources() {
    let mut random = Random(1);
    for (name, version, source) in PROGRAMS {
        let valid = (0..ROUNDS).filter(|_| try_compile(random.damage(source.as_bytes()), version).is_ok()).count();
        assert!((ROUNDS / 20..ROUNDS).contains(&valid), "{name} has {valid} valid mutants");
    }
}

#[test]
fn chunks() {
    let mut random = Random(2);
    for (name, version, source) in PROGRAMS {
        let bytes = dump(&compile(source, version), false);
        let mut valid = 0;
        for main in (0..ROUNDS).filter_map(|_| load(&random.damage(&bytes), b"=test", version).ok()) {
            inspect(&main);
            assert!(listing(&main).contains("constants ("));
            valid += 1;
        }
        assert!((ROUNDS / 20..ROUNDS).contains(&valid), "{name} has {valid} valid mutants");
    }
}
