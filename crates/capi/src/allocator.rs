//! A host's `lua_Alloc` as the source of a state's memory.
//!
//! The heap takes chunks of pages and large blocks, not single objects, so that is what the allocator sees.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::rc::Rc;

use perilune_runtime::{Source, System};

pub type AllocFunction = unsafe extern "C" fn(*mut c_void, *mut c_void, usize, usize) -> *mut c_void;

/// The heap needs this alignment, which an allocator that puts a header before its blocks may not give.
const ALIGNMENT: usize = 16;

/// What `lua_getallocf` gives when the host has chosen nothing.
unsafe extern "C" fn standard(_: *mut c_void, block: *mut c_void, _: usize, size: usize) -> *mut c_void {
    if size == 0 {
        libc::free(block);
        return null_mut();
    }
    libc::realloc(block, size)
}

#[derive(Default)]
pub struct Allocator {
    /// The host's function and its data. Until there is one, the heap maps its memory from the system.
    chosen: Cell<Option<(AllocFunction, *mut c_void)>>,
    /// What the host's function returned for each block that it has supplied, before that was aligned.
    supplied: RefCell<HashMap<NonNull<u8>, *mut c_void>>,
}

impl Allocator {
    pub fn get(&self) -> (AllocFunction, *mut c_void) {
        self.chosen.get().unwrap_or((standard, null_mut()))
    }

    /// As in the reference, the new function also has to free what the old one supplied.
    pub unsafe fn set(&self, function: AllocFunction, data: *mut c_void) {
        self.chosen.set(Some((function, data)));
    }
}

/// The heap's share of an [`Allocator`].
pub struct Supply(pub Rc<Allocator>);

// SAFETY: blocks are aligned here, and each goes back to whichever of the host and the system it came from.
unsafe impl Source for Supply {
    fn acquire(&self, size: usize) -> Option<NonNull<u8>> {
        let Some((function, data)) = self.0.chosen.get() else { return System.acquire(size) };
        // SAFETY: whoever set the function vouches for it, and the block has room to be aligned in.
        unsafe {
            let start = NonNull::new(function(data, null_mut(), 0, size.checked_add(ALIGNMENT)?))?;
            let block = start.cast::<u8>().add(start.addr().get().wrapping_neg() % ALIGNMENT);
            self.0.supplied.borrow_mut().insert(block, start.as_ptr());
            Some(block)
        }
    }

    unsafe fn release(&self, block: NonNull<u8>, size: usize) {
        let Some(start) = self.0.supplied.borrow_mut().remove(&block) else { return System.release(block, size) };
        let (function, data) = self.0.get();
        function(data, start, size + ALIGNMENT, 0);
    }

    fn can_discard(&self) -> bool {
        self.0.chosen.get().is_none()
    }

    unsafe fn discard(&self, pages: NonNull<u8>, size: usize) {
        if self.can_discard() {
            System.discard(pages, size);
        }
    }

    fn trim(&self) {
        System.trim();
    }
}
