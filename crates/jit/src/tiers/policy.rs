//! How long a function has to run before it is compiled, and how often its code may fail.
//!
//! The first compilations come cheap, since a program whose time goes to a few functions gains from every moment
//! sooner. The more has been compiled, the flatter the program evidently is, until a function must first spend about
//! as long in the interpreter as compiling it would take. None of this looks at a clock, so a run can be repeated.

use std::cell::Cell;

use crate::Mode;
use crate::budget::GivenUp;
use crate::builder::Speculation;

struct Thresholds {
    /// Samples that make a function hot.
    samples: usize,
    /// Calls, and passes of a loop in one call, after which a hot function is compiled.
    calls: u32,
    passes: u32,
    /// Failures of guards that any code may have, before its size is taken into account.
    failures: usize,
}

const USUAL: Thresholds = Thresholds { samples: 8, calls: 60, passes: 150, failures: 20 };
const EAGER: Thresholds = Thresholds { samples: 0, calls: 2, passes: 2, failures: 0 };
/// Pressure rises with the square of the nodes built so far, counted in steps of this many.
const NODES_A_STEP: usize = 1000;
/// Observing a function counts as building this many.
const NODES_TO_OBSERVE: usize = 12;
const FULL_PRESSURE: usize = 256;
/// Once this many nodes have been built, code is frugal.
const NODES_BEFORE_FRUGAL: usize = 20000;
/// At full pressure: the samples for each word of bytecode that make a function hot, and the failures for each
/// instruction that its code may have.
const SAMPLES_A_WORD: usize = 8;
const FAILURES_AN_INSTRUCTION: usize = 40;
/// What compiling any function costs, in words of bytecode.
const WORDS_A_FUNCTION: usize = 20;
const MOST_SAMPLES: usize = 20_000;
/// Code may fail twice as often as the function's code before it, this many times over.
const MOST_DOUBLINGS: u32 = 8;
/// A function stops watching after this many compilations, then stops guarding, and then is left as it is.
const WATCHING_COMPILATIONS: u32 = 14;
const GUARDED_COMPILATIONS: u32 = 22;
const MOST_COMPILATIONS: u32 = 28;

pub struct Policy {
    is_eager: bool,
    thresholds: &'static Thresholds,
    /// How many nodes have been built.
    spent: Cell<usize>,
}

impl Policy {
    pub fn new(mode: Mode) -> Policy {
        let is_eager = mode != Mode::On;
        Policy { is_eager, thresholds: if is_eager { &EAGER } else { &USUAL }, spent: Cell::new(0) }
    }

    /// Whether a function is compiled as soon as anything has been seen of it.
    pub fn is_eager(&self) -> bool {
        self.is_eager
    }

    pub fn note_observing(&self) {
        self.note_built(NODES_TO_OBSERVE);
    }

    pub fn note_built(&self, nodes: usize) {
        self.spent.update(|spent| spent.saturating_add(nodes));
    }

    /// The part of an amount that the pressure calls for, which says how far compiling has to pay for itself in advance.
    fn under_pressure(&self, amount: usize) -> usize {
        let steps = if self.is_eager { 0 } else { self.spent.get() / NODES_A_STEP };
        amount * steps.saturating_mul(steps).min(FULL_PRESSURE) / FULL_PRESSURE
    }

    pub fn is_frugal(&self) -> bool {
        self.spent.get() > NODES_BEFORE_FRUGAL
    }

    /// How many samples make a function of so many words hot. Each time that its code has been thrown away, it takes more.
    pub fn samples_for(&self, words: usize, discards: u32) -> u16 {
        let by_size = self.under_pressure((words + WORDS_A_FUNCTION) * SAMPLES_A_WORD) * (1 + discards as usize);
        (self.thresholds.samples + by_size.min(MOST_SAMPLES)) as u16
    }

    /// How often the interpreter has to come by a hot function's start, or one of its loops, before that is compiled.
    pub fn arrivals_for(&self, is_call: bool) -> u32 {
        if is_call { self.thresholds.calls } else { self.thresholds.passes }
    }

    /// How often code that translates so many instructions may fail before it is thrown away.
    pub fn patience_for(&self, size: usize, discards: u32) -> usize {
        if self.is_eager {
            return self.thresholds.failures + discards as usize;
        }
        let by_size = size + self.under_pressure(size * FAILURES_AN_INSTRUCTION);
        (self.thresholds.failures + by_size) << discards.min(MOST_DOUBLINGS)
    }

    /// How far a function's next code may speculate. Each of its `entries` may need code of its own first.
    pub fn speculation_after(&self, compilations: u32, entries: usize) -> Result<Speculation, GivenUp> {
        match compilations.saturating_sub(entries as u32) {
            ..WATCHING_COMPILATIONS => Ok(Speculation::Watches),
            WATCHING_COMPILATIONS..GUARDED_COMPILATIONS => Ok(Speculation::Guards),
            GUARDED_COMPILATIONS..MOST_COMPILATIONS => Ok(Speculation::None),
            _ => Err(GivenUp::TooOften),
        }
    }
}
