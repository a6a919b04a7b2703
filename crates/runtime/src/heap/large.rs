//! Blocks too large for a page. Each has a prefix that holds its mark, and links it into one of a few lists.
//!
//! A dead block is used again for a request of about its size, or else released when about as much memory is wanted.
//! The allocator then reuses it at once, where a whole collection's worth, freed together, would go back to the system
//! and have to be faulted in anew.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::NonNull;

use super::Epoch;
use super::supply::{Block, Supply};

/// An allocator maps a block of this size apart and never reuses it, so there is no gain in keeping it.
const NEVER_KEPT: usize = 32 << 20;

/// How many of the latest dead blocks are looked at for one that fits.
const CANDIDATES: usize = 12;
/// The largest block that is kept beyond what the heap needs otherwise, in the hope of a request of its size.
pub const LARGEST_RECYCLED: usize = 3 << 20;
/// Blocks mostly die newest first. A sweep that has found all the dead after this few of the living ends early.
const FEW_KEPT: usize = 32;

/// How many minor collections a block may be left young by.
const MOST_SPARINGS: u8 = 4;

/// How a young block has fared in minor collections.
#[derive(Clone, Copy, Default)]
pub struct Age {
    /// The collection under way has found it alive, and is leaving it young.
    pub is_spared: bool,
    /// How many earlier ones have.
    pub sparings: u8,
}

impl Age {
    pub fn may_be_spared(self) -> bool {
        self.sparings < MOST_SPARINGS
    }
}

type Link = Option<&'static Prefix>;

#[repr(C, align(16))]
pub struct Prefix {
    previous: Cell<Link>,
    next: Cell<Link>,
    /// With the prefix.
    pub size: usize,
    pub mark: Cell<Option<Epoch>>,
    pub age: Cell<Age>,
    borrowed: bool,
}

/// # Safety
/// `address` is that of a large block, which outlives every use of the result.
#[inline]
pub unsafe fn prefix(address: usize) -> &'static Prefix {
    // SAFETY: the caller's promise.
    unsafe { &*(address as *const Prefix).sub(1) }
}

/// The layout of a block with `size` bytes after its prefix.
pub fn layout(size: usize) -> Option<Layout> {
    Layout::from_size_align(size.checked_add(size_of::<Prefix>())?, align_of::<Prefix>()).ok()
}

#[derive(Default)]
struct List(Link);

impl List {
    fn push(&mut self, block: &'static Prefix) {
        block.previous.set(None);
        block.next.set(self.0);
        if let Some(second) = self.0.replace(block) {
            second.previous.set(Some(block));
        }
    }

    /// Takes out a block that is in this list, or that is not the first of another.
    fn remove(&mut self, block: &'static Prefix) {
        let Some(previous) = block.previous.get() else {
            self.pop();
            return;
        };
        previous.next.set(block.next.get());
        if let Some(next) = block.next.get() {
            next.previous.set(Some(previous));
        }
    }

    fn pop(&mut self) -> Link {
        let block = self.0?;
        self.0 = block.next.get();
        if let Some(first) = self.0 {
            first.previous.set(None);
        }
        Some(block)
    }
}

#[derive(Default)]
pub struct LargeBlocks {
    young: List,
    old: List,
    /// The young and the old blocks that a major cycle has yet to check.
    unswept: [List; 2],
    /// The bytes of the dead blocks among those.
    unswept_dead_bytes: usize,
    /// How many blocks the sweep has found alive.
    kept: usize,
    dead: List,
    dead_bytes: usize,
    /// The size of the largest block that has died since the heap last gave all back. A program that drops blocks of
    /// this size is likely to build more, so twice as much is kept: one such block, and those that it grows through.
    recycled: usize,
    /// The bytes that have been taken, and for which no dead block has been released yet.
    owed: usize,
    /// The bytes of the blocks that are not known to be dead.
    pub bytes: usize,
}

impl LargeBlocks {
    /// Takes in a block of a [`layout`], and returns the address after its prefix.
    pub fn adopt(&mut self, Block { start, layout, borrowed }: Block) -> usize {
        let header = Prefix {
            previous: Cell::new(None),
            next: Cell::new(None),
            size: layout.size(),
            mark: Cell::new(None),
            age: Cell::new(Age::default()),
            borrowed,
        };
        let address = start.as_ptr() as usize + size_of::<Prefix>();
        // SAFETY: the block is new, aligned and large enough, and stays until it is taken off its list.
        unsafe {
            start.cast::<Prefix>().write(header);
            self.young.push(prefix(address));
        }
        self.bytes += layout.size();
        address
    }

    /// # Safety
    /// `address` came from `adopt`, and is not used again.
    pub unsafe fn free(&mut self, supply: &Supply, address: usize) {
        // SAFETY: the caller's promise.
        let block = unsafe { prefix(address) };
        let starts_with_block = |list: &&mut List| list.0.is_some_and(|first| std::ptr::eq(first, block));
        let older = self.unswept.iter_mut().chain([&mut self.old]).find(starts_with_block);
        older.unwrap_or(&mut self.young).remove(block);
        // SAFETY: the caller's promise, and the block is in no list any more.
        unsafe { self.retire(supply, block, block.size <= self.recycled) };
    }

    /// # Safety
    /// The block is dead, and in no list.
    unsafe fn bury(&mut self, supply: &Supply, block: &'static Prefix) {
        if block.size <= LARGEST_RECYCLED {
            self.recycled = self.recycled.max(block.size);
        }
        // SAFETY: the caller's promise.
        unsafe { self.retire(supply, block, block.size < NEVER_KEPT) };
    }

    unsafe fn retire(&mut self, supply: &Supply, block: &'static Prefix, is_worth_keeping: bool) {
        self.bytes -= block.size;
        if is_worth_keeping && !block.borrowed && !supply.is_budgeted() {
            self.dead_bytes += block.size;
            self.dead.push(block);
        } else {
            // SAFETY: callers pass a block that is dead, and in no list.
            unsafe { release(supply, std::ptr::from_ref(block) as usize) };
        }
    }

    /// A dead block that fits a [`layout`] closely, if there is one at hand.
    pub fn reuse(&mut self, wanted: Layout) -> Option<Block> {
        let fits = |block: &&Prefix| (wanted.size()..=wanted.size() + wanted.size() / 8).contains(&block.size);
        let block = std::iter::successors(self.dead.0, |block| block.next.get()).take(CANDIDATES).find(fits)?;
        self.dead.remove(block);
        self.dead_bytes -= block.size;
        // SAFETY: a prefix is there.
        Some(unsafe { block_at(std::ptr::from_ref(block) as usize) })
    }

    /// Sorts the young blocks after a minor collection. Returns the bytes of those that stay young.
    ///
    /// # Safety
    /// Nothing reads a young block that is neither marked nor spared.
    pub unsafe fn finish_minor(&mut self, supply: &Supply, epoch: Epoch) -> usize {
        let mut young = std::mem::take(&mut self.young);
        let mut spared = 0;
        while let Some(block) = young.pop() {
            if block.mark.get() == Some(epoch) {
                self.old.push(block);
            } else if block.age.get().is_spared {
                block.age.set(Age { is_spared: false, sparings: block.age.get().sparings + 1 });
                spared += block.size;
                self.young.push(block);
            } else {
                // SAFETY: the caller's promise.
                unsafe { self.bury(supply, block) };
            }
        }
        spared
    }

    pub fn finish_major(&mut self, marked_bytes: usize) {
        self.unswept_dead_bytes = self.bytes - marked_bytes;
        self.kept = 0;
        self.unswept = [std::mem::take(&mut self.young), std::mem::take(&mut self.old)];
    }

    /// Checks one block after a major cycle. Returns `false` if none is left.
    ///
    /// # Safety
    /// Nothing reads an unmarked block any more.
    pub unsafe fn sweep_one(&mut self, supply: &Supply, epoch: Epoch) -> bool {
        if self.unswept_dead_bytes == 0 && self.unswept[0].0.is_none() && self.kept < FEW_KEPT {
            // All that are left are alive, so it is less work to put the few that have been kept in front of them.
            std::mem::swap(&mut self.old, &mut self.unswept[1]);
            self.kept = FEW_KEPT;
        }
        let Some(block) = self.unswept.iter_mut().find_map(List::pop) else { return false };
        if block.mark.get() == Some(epoch) {
            self.old.push(block);
            self.kept += 1;
        } else {
            self.unswept_dead_bytes -= block.size;
            // SAFETY: the caller's promise.
            unsafe { self.bury(supply, block) };
        }
        true
    }

    /// Releases dead blocks in exchange for `bytes` that are about to be taken. A block that is much larger waits
    /// until enough has been taken.
    #[inline]
    pub fn make_way_for(&mut self, supply: &Supply, bytes: usize) {
        self.owed = self.owed.saturating_add(bytes);
        while self.dead_bytes > 2 * self.recycled
            && let Some(block) = self.dead.0
        {
            if block.size - block.size / 8 > self.owed {
                return;
            }
            self.owed = self.owed.saturating_sub(block.size);
            self.release_last_dead(supply);
        }
        self.owed = 0;
    }

    /// Releases about `most` bytes of the dead blocks beyond `keep` bytes. Returns how much that was.
    #[inline]
    pub fn give_back(&mut self, supply: &Supply, keep: usize, most: usize) -> usize {
        let before = self.dead_bytes;
        self.recycled = self.recycled.min(keep / 2);
        while self.dead_bytes > keep.max(before.saturating_sub(most)) {
            self.release_last_dead(supply);
        }
        before - self.dead_bytes
    }

    fn release_last_dead(&mut self, supply: &Supply) {
        if let Some(block) = self.dead.pop() {
            self.dead_bytes -= block.size;
            // SAFETY: nothing reads a dead block.
            unsafe { release(supply, std::ptr::from_ref(block) as usize) };
        }
    }

    /// # Safety
    /// No block is used again.
    pub unsafe fn release_all(&mut self, supply: &Supply) {
        for list in [&mut self.young, &mut self.old, &mut self.dead].into_iter().chain(&mut self.unswept) {
            while let Some(block) = list.pop() {
                // SAFETY: the caller's promise.
                unsafe { release(supply, std::ptr::from_ref(block) as usize) };
            }
        }
    }
}

/// # Safety
/// A prefix is at `start`.
unsafe fn block_at(start: usize) -> Block {
    // SAFETY: the caller's promise. The prefix records the layout that the block was acquired with.
    unsafe {
        let Prefix { size, borrowed, .. } = *(start as *const Prefix);
        let layout = Layout::from_size_align_unchecked(size, align_of::<Prefix>());
        Block { start: NonNull::new_unchecked(start as *mut u8), layout, borrowed }
    }
}

/// # Safety
/// A prefix is at `start`, and its block is in no list and is not used again.
unsafe fn release(supply: &Supply, start: usize) {
    // SAFETY: the caller's promise.
    unsafe { supply.release(block_at(start)) }
}
