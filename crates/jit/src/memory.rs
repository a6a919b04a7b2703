//! Memory for machine code. It is writable or executable, never both, and a chunk goes when its last unit does.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

const CHUNK: usize = 256 << 10;
const PAGE: usize = 4096;

pub struct Chunk {
    start: usize,
    size: usize,
    used: Cell<usize>,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: the mapping is the chunk's own, and no unit is left in it.
        unsafe { libc::munmap(self.start as *mut _, self.size) };
    }
}

#[derive(Default)]
pub struct CodeSpace {
    current: RefCell<Option<Rc<Chunk>>>,
}

impl CodeSpace {
    /// Makes code executable, and returns its address and what keeps it so. `None` if the system refuses.
    pub fn add(&self, code: &[u8]) -> Option<(usize, Rc<Chunk>)> {
        let mut current = self.current.borrow_mut();
        if current.as_ref().is_none_or(|chunk| chunk.size - chunk.used.get() < code.len()) {
            let (size, kind) = (code.len().next_multiple_of(CHUNK), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: a new anonymous mapping touches no existing memory.
            let start = unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_NONE, kind, -1, 0) };
            *current =
                (start != libc::MAP_FAILED).then(|| Rc::new(Chunk { start: start as usize, size, used: Cell::new(0) }));
        }
        let chunk = current.clone()?;
        let address = chunk.start + chunk.used.replace((chunk.used.get() + code.len()).next_multiple_of(64));
        let pages = address / PAGE * PAGE;
        // SAFETY: the range is the chunk's. Only this state runs code from it, and that is waiting for this call.
        unsafe {
            let protect = |access| libc::mprotect(pages as *mut _, address + code.len() - pages, access) == 0;
            if !protect(libc::PROT_READ | libc::PROT_WRITE) {
                return None;
            }
            (address as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
            protect(libc::PROT_READ | libc::PROT_EXEC).then_some((address, chunk))
        }
    }
}
