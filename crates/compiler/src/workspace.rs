//! The tables and stacks of a compilation. Setting them up takes longer than compiling a line or two, so each system
//! thread keeps those of its last small chunk. Such chunks then also share the texts of their names.

use std::cell::Cell;

use perilune_bytecode::Version;

use crate::generator::Generator;
use crate::symbols::Symbols;

/// A workspace is kept only after a source up to this long, and while its symbols take up to this many bytes.
const LONGEST_SOURCE: usize = 2 << 10;
const MOST_SYMBOL_BYTES: usize = 16 << 10;

thread_local! {
    static SPARE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

pub struct Workspace {
    version: Version,
    pub symbols: Symbols,
    pub generator: Generator,
}

impl Workspace {
    pub fn take(version: Version) -> Box<Workspace> {
        // The spare is gone while the thread ends, when a state's finalizers may still run.
        match SPARE.try_with(Cell::take) {
            Ok(Some(spare)) if spare.version == version => spare,
            _ => Box::new(Workspace { version, symbols: Symbols::new(), generator: Generator::new(version) }),
        }
    }

    /// Follows a compilation that succeeded, which leaves every stack empty.
    pub fn give_back(self: Box<Self>, source_length: usize) {
        if source_length <= LONGEST_SOURCE && self.symbols.held() <= MOST_SYMBOL_BYTES {
            SPARE.try_with(|spare| spare.set(Some(self))).ok();
        }
    }
}
