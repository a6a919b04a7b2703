//! Blocks too large for a page. Each has a prefix that holds its mark.

use std::cell::Cell;
use std::ptr::NonNull;

use super::Epoch;
use super::source::{Source, System};

#[repr(C, align(16))]
pub struct Prefix {
    /// With the prefix.
    pub size: usize,
    /// The block's place in [`LargeBlocks::all`].
    index: Cell<u32>,
    pub mark: Cell<Option<Epoch>>,
    /// Taken from the system after the source had refused.
    borrowed: bool,
}

/// # Safety
/// `address` is that of a large block, which outlives `'a`.
#[inline]
pub unsafe fn prefix<'a>(address: usize) -> &'a Prefix {
    // SAFETY: the caller's promise.
    unsafe { &*(address as *const Prefix).sub(1) }
}

#[derive(Default)]
pub struct LargeBlocks {
    /// Addresses, oldest first. A freed block leaves a zero until the next sweep.
    all: Vec<usize>,
    /// Where the blocks allocated since the last collection begin.
    first_young: usize,
    /// Found dead and waiting for release.
    dead: Vec<usize>,
    pub bytes: usize,
}

impl LargeBlocks {
    pub fn allocate(&mut self, source: &dyn Source, size: usize, borrowed: bool) -> Option<usize> {
        let size = size.checked_add(size_of::<Prefix>())?;
        let index = Cell::new(u32::try_from(self.all.len()).ok()?);
        self.all.try_reserve(1).ok()?;
        let start = if borrowed { System.acquire(size) } else { source.acquire(size) }?.cast::<Prefix>();
        // SAFETY: the block is new, aligned and large enough.
        unsafe { start.write(Prefix { size, index, mark: Cell::new(None), borrowed }) };
        let address = start.as_ptr() as usize + size_of::<Prefix>();
        self.all.push(address);
        self.bytes += size;
        Some(address)
    }

    /// # Safety
    /// `address` came from `allocate` with this source, and is not used again.
    pub unsafe fn free(&mut self, source: &dyn Source, address: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            self.all[prefix(address).index.get() as usize] = 0;
            self.release(source, address);
        }
    }

    unsafe fn release(&mut self, source: &dyn Source, address: usize) {
        // SAFETY: the caller gives up the block, which starts at its prefix.
        unsafe {
            let header = prefix(address);
            let (start, size) = (NonNull::new_unchecked((address - size_of::<Prefix>()) as *mut u8), header.size);
            self.bytes -= size;
            if header.borrowed { System.release(start, size) } else { source.release(start, size) }
        }
    }

    /// Sets aside the unmarked blocks, among all or only among the young.
    pub fn find_dead(&mut self, epoch: Epoch, major: bool) {
        let first = if major { 0 } else { self.first_young };
        let mut kept = first;
        for index in first..self.all.len() {
            let address = self.all[index];
            if address == 0 {
                continue;
            }
            // SAFETY: a listed block is allocated.
            let header = unsafe { prefix(address) };
            if header.mark.get() == Some(epoch) {
                header.index.set(kept as u32);
                self.all[kept] = address;
                kept += 1;
            } else {
                self.dead.push(address);
            }
        }
        self.all.truncate(kept);
        self.first_young = kept;
    }

    /// Releases dead blocks until about `most` bytes are gone. Returns whether none is left.
    ///
    /// # Safety
    /// Nothing reads a dead block any more.
    pub unsafe fn release_dead(&mut self, source: &dyn Source, most: usize) -> bool {
        let floor = self.bytes.saturating_sub(most);
        while self.bytes > floor
            && let Some(address) = self.dead.pop()
        {
            // SAFETY: the caller's promise.
            unsafe { self.release(source, address) };
        }
        self.dead.is_empty()
    }

    /// # Safety
    /// No block is used again.
    pub unsafe fn release_all(&mut self, source: &dyn Source) {
        self.dead.extend(self.all.drain(..).filter(|&address| address != 0));
        // SAFETY: the caller's promise.
        unsafe { self.release_dead(source, usize::MAX) };
    }
}
