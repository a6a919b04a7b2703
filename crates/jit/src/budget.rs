//! What one compilation may cost, and why one is given up.
//!
//! A script chooses what is compiled, so compiling answers to the state's limits like anything else that the script
//! does. It also has bounds of its own, since the register allocator cannot be interrupted and nothing else bounds it.

use perilune_runtime::engine::State;

/// The most work in one compilation. A unit is about as much as looking at one value or one instruction.
const MOST_WORK: usize = 4_000_000;
/// The most working memory in one compilation.
const MOST_BYTES: usize = 24 << 20;
/// How much work is done between two looks at the state's limits, and how much of it is one unit of the state's.
const WORK_BETWEEN_POLLS: usize = 4096;
const WORK_A_UNIT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GivenUp {
    TooLong,
    TooComplex,
    TooManyValues,
    TooOften,
    NoMemory,
    NoExecutableMemory,
    Stopped,
}

impl GivenUp {
    /// Whether another try could end otherwise.
    pub fn may_pass(self) -> bool {
        matches!(self, GivenUp::NoMemory | GivenUp::Stopped)
    }

    pub fn describe(self) -> &'static str {
        match self {
            GivenUp::TooLong => "the function is too long",
            GivenUp::TooComplex => "it would take too much time or memory",
            GivenUp::TooManyValues => "too many values are live at once",
            GivenUp::TooOften => "it has been compiled too often",
            GivenUp::NoMemory => "not enough memory",
            GivenUp::NoExecutableMemory => "the system refused executable memory",
            GivenUp::Stopped => "a limit stopped the program",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Budget<'a> {
    /// Only a test has none.
    vm: Option<&'a State>,
    work: usize,
    /// The work that the state has been told of.
    charged: usize,
    /// The state is known to have room for this much.
    granted: usize,
}

impl<'a> Budget<'a> {
    pub fn new(vm: &'a State) -> Self {
        Budget { vm: Some(vm), work: 0, charged: 0, granted: 0 }
    }

    /// A budget that answers to no state.
    #[cfg(test)]
    pub fn unlimited() -> Budget<'static> {
        Budget { vm: None, work: 0, charged: 0, granted: 0 }
    }

    #[inline]
    pub fn spend(&mut self, work: usize) -> Result<(), GivenUp> {
        self.work += work;
        if self.work - self.charged < WORK_BETWEEN_POLLS { Ok(()) } else { self.poll() }
    }

    /// Fails if the work is used up, or if all code is to stop.
    pub fn poll(&mut self) -> Result<(), GivenUp> {
        let units = (self.work - self.charged) / WORK_A_UNIT;
        self.charged = self.work;
        if self.vm.is_some_and(|vm| !vm.charge_compiling(units)) {
            return Err(GivenUp::Stopped);
        }
        if self.work > MOST_WORK { Err(GivenUp::TooComplex) } else { Ok(()) }
    }

    /// Asks whether the compilation may come to hold `bytes` in all.
    #[inline]
    pub fn hold(&mut self, bytes: usize) -> Result<(), GivenUp> {
        if bytes <= self.granted {
            return Ok(());
        }
        if bytes > MOST_BYTES {
            return Err(GivenUp::TooComplex);
        }
        self.granted = (bytes + bytes / 4).min(MOST_BYTES);
        if self.vm.is_none_or(|vm| vm.has_room_for(self.granted)) { Ok(()) } else { Err(GivenUp::NoMemory) }
    }
}
