//! Blocks too large for a page. Each has a prefix that holds its mark, and links it into one of a few lists.
//!
//! A dead block is released only when about as much memory is wanted again. The allocator then reuses it at once,
//! where a whole collection's worth, freed together, would go back to the system and have to be faulted in anew.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::NonNull;

use super::Epoch;
use super::supply::{Block, Supply};

/// An allocator maps a block of this size apart and never reuses it, so there is no gain in keeping it.
const NEVER_KEPT: usize = 32 << 20;

/// How a young block has fared in minor collections.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Age {
    New,
    /// The collection under way has found it alive, and is leaving it young.
    Spared,
    /// It has been spared once, and grows old if it is found again.
    Survivor,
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
    dead: List,
    dead_bytes: usize,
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
            age: Cell::new(Age::New),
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
        if let Some(previous) = block.previous.get() {
            previous.next.set(block.next.get());
            if let Some(next) = block.next.get() {
                next.previous.set(Some(previous));
            }
        } else {
            let mut lists = [&mut self.young, &mut self.old].into_iter().chain(&mut self.unswept);
            let starts_with_block = |list: &&mut List| list.0.is_some_and(|first| std::ptr::eq(first, block));
            lists.find(starts_with_block).expect("a block is in a list").pop();
        }
        self.bytes -= block.size;
        // SAFETY: the caller's promise, and the block is in no list any more.
        unsafe { release(supply, address - size_of::<Prefix>()) };
    }

    /// # Safety
    /// The block is dead, and in no list.
    unsafe fn bury(&mut self, supply: &Supply, block: &'static Prefix) {
        self.bytes -= block.size;
        if block.size >= NEVER_KEPT || supply.is_budgeted() {
            // SAFETY: the caller's promise.
            return unsafe { release(supply, std::ptr::from_ref(block) as usize) };
        }
        self.dead_bytes += block.size;
        self.dead.push(block);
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
            } else if block.age.get() == Age::Spared {
                block.age.set(Age::Survivor);
                spared += block.size;
                self.young.push(block);
            } else {
                // SAFETY: the caller's promise.
                unsafe { self.bury(supply, block) };
            }
        }
        spared
    }

    pub fn finish_major(&mut self) {
        self.unswept = [std::mem::take(&mut self.young), std::mem::take(&mut self.old)];
    }

    /// Checks one block after a major cycle. Returns `false` if none is left.
    ///
    /// # Safety
    /// Nothing reads an unmarked block any more.
    pub unsafe fn sweep_one(&mut self, supply: &Supply, epoch: Epoch) -> bool {
        let Some(block) = self.unswept.iter_mut().find_map(List::pop) else { return false };
        if block.mark.get() == Some(epoch) {
            self.old.push(block);
        } else {
            // SAFETY: the caller's promise.
            unsafe { self.bury(supply, block) };
        }
        true
    }

    #[inline]
    pub fn dead_bytes(&self) -> usize {
        self.dead_bytes
    }

    /// Releases dead blocks until `bytes` are gone, or none is left.
    #[inline]
    pub fn release_dead(&mut self, supply: &Supply, bytes: usize) {
        let floor = self.dead_bytes.saturating_sub(bytes);
        while self.dead_bytes > floor
            && let Some(block) = self.dead.pop()
        {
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
/// A prefix is at `start`, and its block is in no list and is not used again.
unsafe fn release(supply: &Supply, start: usize) {
    // SAFETY: the caller's promise. The prefix records the layout that the block was acquired with.
    unsafe {
        let Prefix { size, borrowed, .. } = *(start as *const Prefix);
        let layout = Layout::from_size_align_unchecked(size, align_of::<Prefix>());
        supply.release(Block { start: NonNull::new_unchecked(start as *mut u8), layout, borrowed });
    }
}
