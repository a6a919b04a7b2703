//! The searches that need no matcher: those that fail at their first byte, and those for a single class.
//!
//! Most searches of real programs are like this, and setting a matcher up would take them longer than the search.

use std::rc::Rc;

use super::attempt::BYTES_PER_UNIT;
use super::cache;
use super::compile::Pattern;
use super::read::Caret;

/// The outcome of such a search.
#[derive(Clone, Copy)]
pub struct Settled {
    /// The match. It is never empty, so an empty range is where the search has given up.
    pub start: usize,
    pub end: usize,
    /// The pattern has one capture, which is the whole match. Otherwise it has none.
    pub is_captured: bool,
}

impl Settled {
    #[inline(always)]
    pub fn is_match(self) -> bool {
        self.start != self.end
    }

    /// The work of the search, which began at `start`.
    #[inline(always)]
    pub fn work_from(self, start: usize) -> usize {
        (self.end - start) / BYTES_PER_UNIT
    }
}

/// A search that takes a matcher, with the pattern if that is compiled.
pub struct Unsettled(pub(super) Option<Rc<Pattern>>);

/// Searches from `start`, which is within the subject or at its end.
#[inline(always)]
pub fn glance(source: &[u8], caret: Caret, subject: &[u8], start: usize) -> Result<Settled, Unsettled> {
    let cached = cache::with(
        source,
        caret,
        #[inline(always)]
        |pattern| settle(pattern, subject, start).ok_or_else(|| Unsettled(Some(Rc::clone(pattern)))),
    );
    cached.unwrap_or(Err(Unsettled(None)))
}

#[inline(always)]
pub(super) fn settle(pattern: &Pattern, subject: &[u8], start: usize) -> Option<Settled> {
    let failure = |at: usize| Some(Settled { start: at, end: at, is_captured: false });
    // Scanners try one anchored pattern after another.
    if pattern.anchored && subject.get(start).is_some_and(|&byte| pattern.skip.passes(byte)) {
        return failure(start);
    }
    let class = pattern.single_class.as_ref()?;
    let first = if pattern.anchored { start } else { pattern.skip.run(subject, start) };
    if first == subject.len() {
        return failure(first);
    }
    let end = match &class.rest {
        Some(rest) => rest.run(subject, first + 1),
        None => first + 1,
    };
    Some(Settled { start: first, end, is_captured: pattern.captures > 0 })
}
