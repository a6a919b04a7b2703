//! A page: cells of one size, with two sets of mark bits in front.
//!
//! ```text
//! | marks A | marks B | cell size … | cell 0 | cell 1 | … |
//! ```
//!
//! A page is aligned to its size, so a cell's address leads to its page. A set bit means that the cell survived
//! a collection. Nothing else records what is free: the allocator bumps through the runs of clear bits, so
//! dead cells are never touched. A major cycle fills one set while the allocator still consults the other.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::ptr::NonNull;

use super::Epoch;

pub const PAGE_SIZE: usize = 16 << 10;
const WORDS: usize = PAGE_SIZE / 16 / 64;
const FIRST_CELL: usize = size_of::<PageHeader>();

/// The cell sizes. Those above 128 are multiples of 16, as is [`FIRST_CELL`].
pub const CLASS_SIZES: [u16; 30] = [
    16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 160, 192, 224, 256, 320, 384, 448, 512, 640, 800,
    1072, 1328, 1600, 2000, 2672,
];
pub const LARGEST_CELL: usize = CLASS_SIZES[CLASS_SIZES.len() - 1] as usize;

static CLASS_BY_WORDS: [u8; LARGEST_CELL / 8 + 1] = {
    let (mut classes, mut words, mut class) = ([0; LARGEST_CELL / 8 + 1], 0, 0);
    while words < classes.len() {
        if words * 8 > CLASS_SIZES[class] as usize {
            class += 1;
        }
        classes[words] = class as u8;
        words += 1;
    }
    classes
};

/// The class of the smallest cell that holds `size` bytes, which are at most [`LARGEST_CELL`].
#[inline(always)]
pub fn class_of(size: usize) -> usize {
    CLASS_BY_WORDS[size.div_ceil(8)].into()
}

#[repr(C, align(16))]
pub struct PageHeader {
    cell_size: u32,
    /// Turns the division of an offset by the cell size into a multiplication.
    reciprocal: u32,
    cells: u32,
    marks: [[Cell<u64>; WORDS]; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Page(NonNull<PageHeader>);

impl Deref for Page {
    type Target = PageHeader;

    #[inline(always)]
    fn deref(&self) -> &PageHeader {
        // SAFETY: a `Page` is made only from formatted memory that its heap still owns.
        unsafe { self.0.as_ref() }
    }
}

impl Page {
    /// # Safety
    /// `address` is that of [`PAGE_SIZE`] unused bytes, aligned to that size.
    pub unsafe fn format(address: usize, class: usize) -> Page {
        let cell_size = u32::from(CLASS_SIZES[class]);
        let header = PageHeader {
            cell_size,
            reciprocal: u32::MAX / cell_size + 1,
            cells: (PAGE_SIZE - FIRST_CELL) as u32 / cell_size,
            marks: Default::default(),
        };
        // SAFETY: the caller's promise.
        unsafe {
            (address as *mut PageHeader).write(header);
            Page::containing(address)
        }
    }

    /// # Safety
    /// `address` lies in a formatted page.
    #[inline(always)]
    pub unsafe fn containing(address: usize) -> Page {
        // SAFETY: no page is at address zero.
        Page(unsafe { NonNull::new_unchecked((address & !(PAGE_SIZE - 1)) as *mut PageHeader) })
    }

    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline(always)]
    pub fn cell_size(self) -> usize {
        self.cell_size as usize
    }

    pub fn cells(self) -> usize {
        self.cells as usize
    }

    pub fn cell_address(self, index: usize) -> usize {
        self.address() + FIRST_CELL + index * self.cell_size()
    }

    /// The word and the bit that mark the cell at `address`.
    #[inline(always)]
    pub fn mark_bit(&self, address: usize, epoch: Epoch) -> (&Cell<u64>, u64) {
        let index = (((address % PAGE_SIZE - FIRST_CELL) as u64 * u64::from(self.reciprocal)) >> 32) as usize;
        (&self.marks[epoch.index()][index / 64 % WORDS], 1 << (index % 64))
    }

    pub fn marked_cells(self, epoch: Epoch) -> usize {
        self.marks[epoch.index()].iter().map(|word| word.get().count_ones() as usize).sum()
    }

    pub fn clear_marks(self, epoch: Epoch) {
        self.marks[epoch.index()].iter().for_each(|word| word.set(0));
    }

    /// The first run of unmarked cells at or after the index `from`.
    #[inline]
    pub fn free_run(self, from: usize, epoch: Epoch) -> Option<Range<usize>> {
        let start = self.find(from, epoch, false);
        (start < self.cells()).then(|| start..self.find(start, epoch, true))
    }

    #[inline]
    fn find(self, mut index: usize, epoch: Epoch, marked: bool) -> usize {
        while index < self.cells() {
            let word = self.marks[epoch.index()][index / 64 % WORDS].get();
            let candidates = (if marked { word } else { !word }) >> (index % 64);
            if candidates != 0 {
                return self.cells().min(index + candidates.trailing_zeros() as usize);
            }
            index = (index | 63) + 1;
        }
        self.cells()
    }
}
