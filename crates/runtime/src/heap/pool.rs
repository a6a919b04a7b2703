//! Empty pages, cut from chunks that the source supplies.

use std::alloc::{Layout, handle_alloc_error};
use std::collections::BTreeSet;
use std::ptr::NonNull;

use super::page::PAGE_SIZE;
use super::source::{Source, System};

const FIRST_CHUNK: usize = 384 << 10;
const LARGEST_CHUNK: usize = 2 << 20;
/// The largest chunk is a huge page, which is faster to use but can stall a virtual machine for milliseconds when it is
/// first touched. So a heap takes those while it starts up, and then grows in smaller steps.
const EARLY_CHUNKS: usize = 32;
const BALLAST: usize = 9 << 20;

struct Chunk {
    start: NonNull<u8>,
    size: usize,
    /// Taken from the system after the source had refused.
    borrowed: bool,
}

impl Chunk {
    /// The numbers of the whole pages in it.
    fn pages(&self) -> std::ops::Range<usize> {
        let address = self.start.as_ptr() as usize;
        address.div_ceil(PAGE_SIZE)..(address + self.size) / PAGE_SIZE
    }

    /// # Safety
    /// None of its pages is used again, and `source` is the one that the pool takes from.
    unsafe fn release(self, source: &dyn Source) {
        // SAFETY: it goes back where it came from.
        unsafe { if self.borrowed { &System } else { source }.release(self.start, self.size) }
    }
}

#[derive(Default)]
pub struct Pool {
    chunks: Vec<Chunk>,
    /// Empty pages that are in memory, the most recently used last.
    warm: Vec<usize>,
    /// Empty pages that were never touched or have been given back.
    cold: Vec<usize>,
    /// Untouched address space, let go when the system refuses more so that the error can still be raised.
    ballast: Option<NonNull<u8>>,
    pub pages_in_use: usize,
    /// The source has refused a chunk, and the state owes it a memory error.
    pub starved: bool,
}

impl Pool {
    pub fn take(&mut self, source: &dyn Source) -> usize {
        self.pages_in_use += 1;
        if self.warm.is_empty() && self.cold.is_empty() && !self.grow(source) {
            self.overdraw();
        }
        self.warm.pop().or_else(|| self.cold.pop()).expect("a chunk holds pages")
    }

    pub fn put(&mut self, page: usize) {
        self.pages_in_use -= 1;
        self.warm.push(page);
    }

    /// Whether allocation can go on after a refusal, now that garbage has been collected.
    pub fn recover(&mut self, source: &dyn Source) -> bool {
        let borrowed: usize = self.chunks.iter().filter(|chunk| chunk.borrowed).map(|chunk| chunk.size).sum();
        let empty = (self.warm.len() + self.cold.len()) * PAGE_SIZE;
        self.starved = self.starved && empty < borrowed && !self.grow(source);
        if !self.starved && self.ballast.is_none() {
            self.ballast = System.acquire(BALLAST);
        }
        !self.starved
    }

    fn grow(&mut self, source: &dyn Source) -> bool {
        if self.chunks.len() == 3 && self.ballast.is_none() {
            self.ballast = System.acquire(BALLAST);
        }
        let wanted = match self.chunks.len() {
            ..3 => FIRST_CHUNK,
            3..EARLY_CHUNKS => LARGEST_CHUNK,
            _ => LARGEST_CHUNK / 2,
        };
        // A source with a tight budget may still have a few pages.
        [wanted, 4 * PAGE_SIZE].into_iter().any(|size| self.add_chunk(source, size, false))
    }

    #[cold]
    fn overdraw(&mut self) {
        self.starved = true;
        if let Some(ballast) = self.ballast.take() {
            // SAFETY: nothing uses the ballast.
            unsafe { System.release(ballast, BALLAST) };
        }
        if !self.add_chunk(&System, FIRST_CHUNK, true) {
            handle_alloc_error(Layout::new::<[u8; FIRST_CHUNK]>());
        }
    }

    fn add_chunk(&mut self, source: &dyn Source, size: usize, borrowed: bool) -> bool {
        let Some(start) = source.acquire(size) else { return false };
        let chunk = Chunk { start, size, borrowed };
        self.cold.extend(chunk.pages().rev().map(|number| number * PAGE_SIZE));
        self.chunks.push(chunk);
        true
    }

    /// Gives back at most `most` of the empty pages beyond `keep`. Returns whether that was all of them.
    pub fn discard(&mut self, source: &dyn Source, keep: usize, most: usize) -> bool {
        let surplus = self.warm.len().saturating_sub(keep);
        let mut pages = self.warm.split_off(self.warm.len() - surplus.min(most));
        pages.sort_unstable();
        for run in pages.chunk_by(|low, high| low + PAGE_SIZE == *high) {
            // SAFETY: the pages are empty, and are formatted when next taken.
            unsafe { source.discard(NonNull::new_unchecked(run[0] as *mut u8), run.len() * PAGE_SIZE) };
        }
        self.cold.extend(pages.iter().rev());
        surplus <= most
    }

    /// Releases the chunks whose pages are all empty.
    pub fn release_empty(&mut self, source: &dyn Source) {
        let mut empty: BTreeSet<usize> = self.warm.iter().chain(&self.cold).map(|page| page / PAGE_SIZE).collect();
        let unused: Vec<_> =
            self.chunks.extract_if(.., |chunk| empty.range(chunk.pages()).count() == chunk.pages().len()).collect();
        for chunk in unused {
            chunk.pages().for_each(|number| _ = empty.remove(&number));
            // SAFETY: its pages are empty, and are about to be forgotten.
            unsafe { chunk.release(source) };
        }
        for pages in [&mut self.warm, &mut self.cold] {
            pages.retain(|page| empty.contains(&(page / PAGE_SIZE)));
        }
    }

    /// # Safety
    /// No page is used again, and `source` is the one that supplied them.
    pub unsafe fn release_all(&mut self, source: &dyn Source) {
        // SAFETY: the caller's promise.
        self.chunks.drain(..).for_each(|chunk| unsafe { chunk.release(source) });
        if let Some(ballast) = self.ballast.take() {
            // SAFETY: nothing uses the ballast.
            unsafe { System.release(ballast, BALLAST) };
        }
    }
}
