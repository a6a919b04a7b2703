//! Recently compiled patterns, kept for each system thread.
//!
//! The address of a pattern's text picks its slot, since Lua's strings are interned and never move. Only its
//! content decides a hit, so it does not matter that an address is reused, or which state asks.

use std::cell::RefCell;
use std::collections::TryReserveError;
use std::rc::Rc;

use super::compile::{Caret, Pattern};
use crate::system::locale;

const SET_BITS: u32 = 8;
/// Longer patterns are compiled at each use, which bounds the cache's memory.
pub const LONGEST_KEPT: usize = 200;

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
        Self { ends, rest: u64::from(locale::changes()) << 32 | (caret as u64) << 16 | length }
    }
}

/// Two patterns that share a slot, the newer first.
type Set = [Option<Entry>; 2];

thread_local! {
    static CACHE: RefCell<Vec<Set>> = const { RefCell::new(Vec::new()) };
}

/// The compiled form of `source`.
#[inline(always)]
pub fn compiled(source: &[u8], caret: Caret) -> Result<Rc<Pattern>, TryReserveError> {
    let slot = ((source.as_ptr().addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SET_BITS)) as usize;
    let key = Key::new(source, caret);
    let hit = CACHE.try_with(|cache| {
        let cache = cache.borrow();
        let mut entries = cache.get(slot)?.iter().flatten();
        let entry = entries
            .find(|entry| entry.key == key && (source.len() <= Key::COVERED || entry.pattern.source == source))?;
        Some(Rc::clone(&entry.pattern))
    });
    match hit {
        Ok(Some(pattern)) => Ok(pattern),
        Ok(None) if source.len() <= LONGEST_KEPT => insert(slot, source, caret),
        // The cache is gone while the thread ends, when a state's finalizers may still run.
        _ => compile(None, source, caret),
    }
}

#[cold]
fn insert(slot: usize, source: &[u8], caret: Caret) -> Result<Rc<Pattern>, TryReserveError> {
    CACHE.with_borrow_mut(|cache| {
        cache.resize_with(1 << SET_BITS, Set::default);
        let [newer, older] = &mut cache[slot];
        let pattern = compile(older.take().map(|entry| entry.pattern), source, caret)?;
        *older = newer.replace(Entry { key: Key::new(source, caret), pattern: Rc::clone(&pattern) });
        Ok(pattern)
    })
}

/// Compiles into the memory of `evicted`, unless a match is still using that.
#[cold]
fn compile(evicted: Option<Rc<Pattern>>, source: &[u8], caret: Caret) -> Result<Rc<Pattern>, TryReserveError> {
    let mut pattern = evicted.filter(|old| Rc::strong_count(old) == 1).unwrap_or_else(|| Rc::new(Pattern::empty()));
    Rc::get_mut(&mut pattern).expect("the pattern has one owner").compile(source, caret)?;
    Ok(pattern)
}
