//! The compiled forms of the patterns that are used most, kept for each system thread.
//!
//! The address of a pattern's text picks its slot, since Lua's strings are interned and never move. Only its
//! content decides a hit, so it does not matter that an address is reused, or which state asks.
//!
//! A miss does not replace anything. The work of matching patterns that missed is added up, and when it comes to many times
//! the cost of compiling, the pattern at hand is admitted. That is most likely one that is used often, and however
//! many patterns a program has, keeping them stays a small part of its time.

use std::cell::Cell;
use std::collections::TryReserveError;
use std::rc::Rc;

use super::compile::Pattern;
use super::read::Caret;
use crate::system::locale;

const SET_BITS: u32 = 8;
/// Longer patterns are not kept, which bounds the cache's memory and the cost of checking a hit.
const LONGEST_KEPT: usize = 200;
/// The work that earns a pattern its place, for each byte of it.
const WORK_PER_BYTE: usize = 32;
/// What a search or a compilation costs however short its pattern is, in bytes of pattern.
const OVERHEAD: usize = 8;

struct Entry {
    key: Key,
    pattern: Rc<Pattern>,
}

/// All that decides what a pattern compiles to, except for the middle of a long source.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    ends: [u64; 2],
    /// The length of the source, the meaning of a caret and the locale.
    rest: u64,
}

impl Key {
    /// The ends overlap or meet in a source up to this long.
    const COVERED: usize = 16;

    #[inline(always)]
    fn new(source: &[u8], caret: Caret) -> Self {
        let ends = if let Some((first, last)) = source.first_chunk().zip(source.last_chunk()) {
            [*first, *last].map(u64::from_ne_bytes)
        } else if let Some((first, last)) = source.first_chunk().zip(source.last_chunk()) {
            [*first, *last].map(|end| u32::from_ne_bytes(end).into())
        } else {
            [source.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0]
        };
        let length = source.len().min(LONGEST_KEPT + 1) as u64;
        Self { ends, rest: u64::from(locale::character_set()) << 32 | (caret as u64) << 16 | length }
    }
}

/// Two patterns that share a slot, the newer first.
type Set = [Option<Entry>; 2];
type Sets = [Set; 1 << SET_BITS];

thread_local! {
    /// Whoever uses it takes it out meanwhile.
static CACHE: Cell<Option<Box<Sets>>> = const { Cell::new(None) };
    /// The memory of a short pattern that was compiled for one call.
    static SPARE: Cell<Option<Rc<Pattern>>> = const { Cell::new(None) };
    /// The work done with uncompiled patterns since one was last admitted.
    static CREDIT: Cell<usize> = const { Cell::new(0) };
}

#[inline(always)]
fn slot_of(source: &[u8]) -> usize {
    ((source.as_ptr().addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SET_BITS)) as usize
}

/// What `action` makes of the compiled form of `source`, if that is kept.
#[inline(always)]
pub fn with<T>(source: &[u8], caret: Caret, action: impl FnOnce(&Rc<Pattern>) -> T) -> Option<T> {
    let sets = take_sets()?;
    let key = Key::new(source, caret);
    let is_hit = |entry: &&Entry| entry.key == key && (source.len() <= Key::COVERED || entry.pattern.source == source);
    let [newer, older] = &sets[slot_of(source)];
    let Some(entry) = newer.as_ref().filter(is_hit).or_else(|| older.as_ref().filter(is_hit)) else {
        put_back(sets);
        return None;
    };
    let outcome = action(&entry.pattern);
    put_back(sets);
    Some(outcome)
}

/// The cache is gone while the thread ends, when a state's finalizers may still run.
#[inline(always)]
fn take_sets() -> Option<Box<Sets>> {
    CACHE.try_with(Cell::take).ok().flatten()
}

#[inline(always)]
fn put_back(sets: Box<Sets>) {
    let before = CACHE.try_with(|cache| cache.replace(Some(sets)));
    // There was nothing, and forgetting that takes less code than dropping it.
    std::mem::forget(before);
}

/// The compiled form of `source`, if it is kept.
#[cfg(test)]
pub fn find(source: &[u8], caret: Caret) -> Option<Rc<Pattern>> {
    with(source, caret, Rc::clone)
}

/// Counts the work of a search with an uncompiled pattern.
#[inline]
pub fn note_work(work: usize) {
    CREDIT.set(CREDIT.get().saturating_add(work + OVERHEAD));
}

/// Whether it is time to admit a pattern that has missed.
#[inline]
pub fn admits(source: &[u8]) -> bool {
    source.len() <= LONGEST_KEPT && CREDIT.get() >= WORK_PER_BYTE * (source.len() + OVERHEAD)
}

/// Compiles a pattern for the call under way.
pub fn compile(source: &[u8], caret: Caret) -> Result<Rc<Pattern>, TryReserveError> {
    let spare = if source.len() <= LONGEST_KEPT { SPARE.try_with(Cell::take).ok().flatten() } else { None };
    // An outer call may still be using it.
    let mut pattern = spare.filter(|spare| Rc::strong_count(spare) == 1).unwrap_or_else(|| Rc::new(Pattern::empty()));
    Rc::get_mut(&mut pattern).expect("the pattern has one owner").compile(source, caret)?;
    if source.len() <= LONGEST_KEPT {
        SPARE.try_with(|spare| spare.set(Some(Rc::clone(&pattern)))).ok();
    }
    Ok(pattern)
}

/// Compiles a pattern and keeps it.
#[cold]
pub fn admit(source: &[u8], caret: Caret) -> Result<Rc<Pattern>, TryReserveError> {
    let mut pattern = Pattern::empty();
    pattern.compile(source, caret)?;
    pattern.steps.shrink_to_fit();
    let pattern = Rc::new(pattern);
    CREDIT.set(0);
    let entry = Entry { key: Key::new(source, caret), pattern: Rc::clone(&pattern) };
    let mut sets = take_sets().map_or_else(empty_sets, Ok)?;
    let [newer, older] = &mut sets[slot_of(source)];
    *older = newer.replace(entry);
    put_back(sets);
    Ok(pattern)
}

fn empty_sets() -> Result<Box<Sets>, TryReserveError> {
    let mut sets = Vec::new();
    sets.try_reserve_exact(1 << SET_BITS)?;
    sets.resize_with(1 << SET_BITS, Set::default);
    Ok(sets.try_into().unwrap_or_else(|_| unreachable!("there are that many")))
}
