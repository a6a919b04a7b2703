//! Asks the caller of the compiler whether to go on, and for memory before it is taken.

use crate::error::{Failure, Parsed};

/// A text up to this long is copied without asking.
const SHORT_TEXT: usize = 1024;
/// A token's text may be held three times over: decoded, as a symbol, and as a value or in a message.
const COPIES: usize = 3;

pub struct Meter<'a> {
    poll: &'a mut dyn FnMut(usize) -> bool,
    /// The bytes that the compilation was last known to hold.
    held: usize,
}

impl<'a> Meter<'a> {
    pub fn new(poll: &'a mut dyn FnMut(usize) -> bool) -> Self {
        Self { poll, held: 0 }
    }

    /// Tells the caller what the compilation holds.
    #[cold]
    pub fn report(&mut self, held: usize) -> Parsed {
        self.held = held;
        self.ask(0)
    }

    /// Asks for what the text of a token takes, if it is long.
    #[inline]
    pub fn admit_text(&mut self, length: usize) -> Parsed {
        if length > SHORT_TEXT { self.ask(COPIES * length) } else { Ok(()) }
    }

    /// Asks for one copy of a text, if it is long.
    pub fn admit_copy(&mut self, length: usize) -> Parsed {
        if length > SHORT_TEXT { self.ask(length) } else { Ok(()) }
    }

    /// Counts a text that is kept from now on.
    #[inline]
    pub fn keep_text(&mut self, length: usize) {
        self.held += length;
    }

    #[cold]
    fn ask(&mut self, more: usize) -> Parsed {
        if (self.poll)(self.held + more) { Ok(()) } else { Err(Box::new(Failure::Stopped)) }
    }
}
