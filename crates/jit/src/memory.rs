//! Memory for machine code. It is writable or executable, never both.
//!
//! Code is packed into the pages of mapped regions. A page counts towards the state's memory while any code is on it,
//! and goes back to the system, and to later code, when none is. A region is unmapped with its last code.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::{Rc, Weak};

use perilune_runtime::engine::State;

use crate::budget::GivenUp;

const PAGE: usize = 4096;
/// Each region has twice the pages of the one before, between these, so that a state with little code maps little.
const FEWEST_PAGES: usize = 2;
const MOST_PAGES: usize = 64;
const ALIGNMENT: usize = 64;

struct Region {
    /// It drops its prototypes, and with them their code, before it goes.
    vm: *const State,
    start: usize,
    /// How many pieces of code each page has a part of.
    users: Box<[Cell<u8>]>,
    /// The offset after the newest piece.
    end: Cell<usize>,
}

fn pages_of(bytes: &Range<usize>) -> Range<usize> {
    bytes.start / PAGE..bytes.end.div_ceil(PAGE)
}

impl Region {
    fn map(vm: &State, pages: usize) -> Option<Region> {
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), pages * PAGE, libc::PROT_NONE, kind, -1, 0) };
        if start == libc::MAP_FAILED {
            return None;
        }
        Some(Region { vm, start: start as usize, users: vec![Cell::new(0); pages].into(), end: Cell::new(0) })
    }

    fn are_free(&self, pages: Range<usize>) -> bool {
        self.users.get(pages).is_some_and(|users| users.iter().all(|users| users.get() == 0))
    }

    /// An offset with room for `length` bytes: after the newest piece if possible, or else at the start of a page.
    fn find_room(&self, length: usize) -> Option<usize> {
        let next = self.end.get().next_multiple_of(ALIGNMENT);
        if self.are_free(next.div_ceil(PAGE)..(next + length).div_ceil(PAGE)) {
            return Some(next);
        }
        let first = (0..self.users.len()).find(|&first| self.are_free(first..first + length.div_ceil(PAGE)))?;
        Some(first * PAGE)
    }

    fn count(&self, bytes: isize) {
        // SAFETY: the state outlives its code.
        unsafe { &*self.vm }.count_compiled_bytes(bytes);
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the mapping is the region's own, and no code is left in it.
        unsafe { libc::munmap(self.start as *mut _, self.users.len() * PAGE) };
    }
}

/// The place of some code, which stays executable for as long as this lives.
pub struct Piece {
    region: Rc<Region>,
    bytes: Range<usize>,
}

impl Piece {
    fn claim(region: Rc<Region>, bytes: Range<usize>) -> Piece {
        for users in &region.users[pages_of(&bytes)] {
            if users.replace(users.get() + 1) == 0 {
                region.count(PAGE as isize);
            }
        }
        region.end.set(bytes.end);
        Piece { region, bytes }
    }

    pub fn address(&self) -> usize {
        self.region.start + self.bytes.start
    }

    /// Returns whether the system allowed it.
    fn fill(&self, code: &[u8]) -> bool {
        let pages = pages_of(&self.bytes);
        let start = self.region.start + pages.start * PAGE;
        // SAFETY: the pages are the region's. Only this state runs code from them, and that is waiting for this call.
        unsafe {
            let protect = |access| libc::mprotect(start as *mut _, pages.len() * PAGE, access) == 0;
            if !protect(libc::PROT_READ | libc::PROT_WRITE) {
                return false;
            }
            (self.address() as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
            protect(libc::PROT_READ | libc::PROT_EXEC)
        }
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        let region = &self.region;
        for page in pages_of(&self.bytes) {
            if region.users[page].replace(region.users[page].get() - 1) == 1 {
                region.count(-(PAGE as isize));
                // SAFETY: the page is the region's, and has no code on it.
                unsafe { libc::madvise((region.start + page * PAGE) as *mut _, PAGE, libc::MADV_DONTNEED) };
            }
        }
    }
}

#[derive(Default)]
pub struct CodeSpace {
    /// The newest is last.
    regions: RefCell<Vec<Weak<Region>>>,
}

impl CodeSpace {
    /// Makes code executable. After [`GivenUp::NoExecutableMemory`], other code may have lost its right to run.
    pub fn add(&self, vm: &State, code: &[u8]) -> Result<Piece, GivenUp> {
        if !vm.has_room_for(code.len() + PAGE) {
            return Err(GivenUp::NoMemory);
        }
        let mut regions = self.regions.borrow_mut();
        regions.retain(|region| region.strong_count() > 0);
        let mut live = regions.iter().rev().filter_map(Weak::upgrade);
        let (offset, region) = match live.find_map(|region| Some((region.find_room(code.len())?, region))) {
            Some(found) => found,
            None => {
                let usual = (FEWEST_PAGES << regions.len().min(8)).min(MOST_PAGES);
                let region = Rc::new(Region::map(vm, usual.max(code.len().div_ceil(PAGE))).ok_or(GivenUp::NoMemory)?);
                regions.push(Rc::downgrade(&region));
                (0, region)
            }
        };
        let piece = Piece::claim(region, offset..offset + code.len());
        if piece.fill(code) { Ok(piece) } else { Err(GivenUp::NoExecutableMemory) }
    }
}
