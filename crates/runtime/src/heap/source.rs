//! Where a heap gets its memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// Supplies a state with chunks of pages and with large blocks.
///
/// # Safety
/// A block from `acquire` fits its layout, and stays valid and otherwise unused until `release`.
pub unsafe trait Source {
    /// A block for a layout whose size is not zero, or `None` to refuse.
    fn acquire(&self, layout: Layout) -> Option<NonNull<u8>>;

    /// # Safety
    /// `block` came from `acquire(layout)` on this source and is not used again.
    unsafe fn release(&self, block: NonNull<u8>, layout: Layout);

    /// Whether somebody counts what this source hands out. Such a source is also asked for as much as the state holds
    /// outside its heap, and gets empty chunks back.
    fn is_budgeted(&self) -> bool {
        true
    }
}

/// The process's own allocator.
pub struct System;

// SAFETY: the global allocator makes the same promise.
unsafe impl Source for System {
    fn acquire(&self, layout: Layout) -> Option<NonNull<u8>> {
        if layout.size() == 0 {
            return None;
        }
        // SAFETY: the size is not zero.
        NonNull::new(unsafe { alloc::alloc(layout) })
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { alloc::dealloc(block.as_ptr(), layout) }
    }

    fn is_budgeted(&self) -> bool {
        false
    }
}
