//! Where a heap gets its memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Supplies a state with chunks of pages and with large blocks.
///
/// # Safety
/// A block from `acquire` is aligned to 16 bytes, and stays valid and otherwise unused until `release`.
pub unsafe trait Source {
    /// A block of `size` bytes, or `None` to refuse.
    fn acquire(&self, size: usize) -> Option<NonNull<u8>>;

    /// # Safety
    /// `block` came from `acquire(size)` on this source and is not used again.
    unsafe fn release(&self, block: NonNull<u8>, size: usize);

    /// Whether [`Source::discard`] frees anything. If not, a full collection releases the chunks that it has emptied.
    fn can_discard(&self) -> bool {
        false
    }

    /// Says that these whole pages, inside an acquired block, hold nothing for now.
    ///
    /// # Safety
    /// Their contents are written before they are next read.
    unsafe fn discard(&self, _pages: NonNull<u8>, _size: usize) {}

    /// Gives up whatever is kept for quick reuse.
    fn trim(&self) {}
}

/// The operating system's memory.
pub struct System;

/// Blocks of this size and more are mapped apart, so that releasing one returns it to the system.
const MAPPED: usize = 128 << 10;
const HUGE_PAGE: usize = 2 << 20;
const CACHE_BYTES: usize = 16 << 20;

/// Released mappings as address and size, oldest first. Reuse saves a fault for each of their pages.
static CACHE: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

fn cache() -> MutexGuard<'static, Vec<(usize, usize)>> {
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn shrink_cache(cache: &mut Vec<(usize, usize)>, limit: usize) {
    let mut total: usize = cache.iter().map(|entry| entry.1).sum();
    while total > limit {
        let (address, size) = cache.remove(0);
        total -= size;
        // SAFETY: a cached mapping has no user.
        unsafe { unmap(address, size) };
    }
}

/// Rounds up to one of eight sizes in each doubling, so that cached mappings fit later requests.
fn mapping_size(size: usize) -> Option<usize> {
    size.checked_next_multiple_of((1 << (size.ilog2() - 3)).clamp(64 << 10, HUGE_PAGE))
}

fn map(size: usize) -> Option<NonNull<u8>> {
    let slack = if size >= HUGE_PAGE { HUGE_PAGE } else { 0 };
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping touches no existing memory.
    let mapping = unsafe { libc::mmap(std::ptr::null_mut(), size.checked_add(slack)?, access, kind, -1, 0) };
    if mapping == libc::MAP_FAILED {
        return None;
    }
    let start = (mapping as usize).next_multiple_of(slack.max(1));
    let before = start - mapping as usize;
    // SAFETY: the trimmed ends and the advised middle are all parts of the new mapping.
    unsafe {
        unmap(mapping as usize, before);
        unmap(start + size, slack - before);
        #[cfg(target_os = "linux")]
        if slack > 0 {
            libc::madvise(start as *mut _, size, libc::MADV_HUGEPAGE);
        }
    }
    NonNull::new(start as *mut u8)
}

unsafe fn unmap(address: usize, size: usize) {
    if size > 0 {
        // SAFETY: the caller owns the range.
        unsafe { libc::munmap(address as *mut _, size) };
    }
}

// SAFETY: mappings are page-aligned, smaller blocks ask for 16, and the cache hands each mapping out once.
unsafe impl Source for System {
    fn acquire(&self, size: usize) -> Option<NonNull<u8>> {
        if size < MAPPED {
            // SAFETY: the size is not zero.
            return NonNull::new(unsafe { alloc::alloc(Layout::from_size_align(size.max(1), 16).ok()?) });
        }
        let size = mapping_size(size)?;
        let mut cache = cache();
        if let Some(index) = cache.iter().rposition(|entry| entry.1 == size) {
            return NonNull::new(cache.remove(index).0 as *mut u8);
        }
        // A heap that grows by big steps has outgrown what it released.
        shrink_cache(&mut cache, CACHE_BYTES.saturating_sub(2 * size.min(CACHE_BYTES)));
        map(size).or_else(|| {
            shrink_cache(&mut cache, 0);
            map(size)
        })
    }

    unsafe fn release(&self, block: NonNull<u8>, size: usize) {
        if size < MAPPED {
            // SAFETY: `acquire` used this layout.
            return unsafe { alloc::dealloc(block.as_ptr(), Layout::from_size_align_unchecked(size.max(1), 16)) };
        }
        let size = mapping_size(size).expect("the block was acquired");
        if size > CACHE_BYTES / 2 {
            // SAFETY: the caller gives up the whole mapping.
            return unsafe { unmap(block.as_ptr() as usize, size) };
        }
        let mut cache = cache();
        cache.push((block.as_ptr() as usize, size));
        shrink_cache(&mut cache, CACHE_BYTES);
    }

    fn can_discard(&self) -> bool {
        true
    }

    unsafe fn discard(&self, pages: NonNull<u8>, size: usize) {
        // The system's pages may be larger than ours, and it would round the range outwards.
        // SAFETY: `sysconf` only reads.
        let unit = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let start = (pages.as_ptr() as usize).next_multiple_of(unit);
        let end = (pages.as_ptr() as usize + size) / unit * unit;
        if start < end {
            // SAFETY: the caller does not need the contents.
            unsafe { libc::madvise(start as *mut _, end - start, libc::MADV_DONTNEED) };
        }
    }

    fn trim(&self) {
        shrink_cache(&mut cache(), 0);
    }
}
