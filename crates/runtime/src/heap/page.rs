//! A page: cells of any sizes, with two sets of mark bits in front.
//!
//! ```text
//! | marks A | marks B | next, cursor | cell | cell | hole | cell | … |
//! ```
//!
//! A page is aligned to its size, so a cell's address leads to its page. Each bit stands for one *granule* of eight
//! bytes, and is set if that granule is part of a cell that survived a collection. Nothing else records what is free:
//! the allocator bumps through the *holes*, the stretches of clear bits, so dead cells are never touched. A hole has no
//! size class, so a survivor keeps only its own bytes from other uses. A major cycle fills one set of bits while the
//! allocator still consults the other.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::ptr::NonNull;

use super::Epoch;

pub const PAGE_SIZE: usize = 16 << 10;
const GRANULE: usize = 8;
const GRANULES: usize = PAGE_SIZE / GRANULE;
const WORDS: usize = GRANULES / 64;
const FIRST_GRANULE: usize = size_of::<PageHeader>() / GRANULE;
/// A page is worth a pass for cells of some size if its holes that fit them add up to this much.
const WORTH_A_PASS: usize = PAGE_SIZE / 8;

/// The cell sizes. Those above 128 are multiples of 16.
pub const CLASS_SIZES: [u16; 30] = [
    16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 160, 192, 224, 256, 320, 384, 448, 512, 640, 800,
    1056, 1312, 1584, 1968, 2640,
];
pub const CLASSES: usize = CLASS_SIZES.len();
pub const LARGEST_CELL: usize = CLASS_SIZES[CLASSES - 1] as usize;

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

/// The size of the smallest cell that holds `size` bytes, which are at most [`LARGEST_CELL`].
#[inline(always)]
pub fn cell_size(size: usize) -> usize {
    // SAFETY: the table holds only classes.
    unsafe { *CLASS_SIZES.get_unchecked(class_of(size)) }.into()
}

/// How many classes have cells that fit in a hole of this size.
fn classes_within(size: usize) -> usize {
    if size >= LARGEST_CELL { CLASSES } else { class_of(size + 1) }
}

#[repr(C, align(16))]
pub struct PageHeader {
    marks: [[Cell<u64>; WORDS]; 2],
    /// The next page of the list that this one is in.
    next: Cell<Option<Page>>,
    /// The granule that the allocator's pass has reached.
    cursor: Cell<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Page(NonNull<PageHeader>);

impl Deref for Page {
    type Target = PageHeader;

    #[inline(always)]
    fn deref(&self) -> &PageHeader {
        // SAFETY: a `Page` is made only from formatted memory that its heap still owns.
        unsafe { self.0.as_ref() }
    }
}

/// What a page has to offer after a collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    Empty,
    /// It is worth a pass for this class and for those below it.
    UpTo(usize),
    Full,
}

impl Page {
    /// # Safety
    /// `address` is that of [`PAGE_SIZE`] unused bytes, aligned to that size.
    pub unsafe fn format(address: usize) -> Page {
        let header = PageHeader { marks: Default::default(), next: Cell::new(None), cursor: Cell::new(FIRST_GRANULE) };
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
    fn word(&self, granule: usize, epoch: Epoch) -> &Cell<u64> {
        &self.marks[epoch.index()][granule / 64 % WORDS]
    }

    #[inline(always)]
    pub fn is_marked(self, address: usize, epoch: Epoch) -> bool {
        let granule = address / GRANULE;
        self.word(granule, epoch).get() >> (granule % 64) & 1 != 0
    }

    /// Marks the unmarked cell at `address`, or unmarks the marked one.
    #[inline(always)]
    pub fn flip_marks(self, address: usize, size: usize, epoch: Epoch) {
        let mut granule = address / GRANULE;
        let mut left = size / GRANULE;
        while granule % 64 + left > 64 {
            self.word(granule, epoch).update(|word| word ^ u64::MAX << (granule % 64));
            left -= 64 - granule % 64;
            granule = (granule | 63) + 1;
        }
        self.word(granule, epoch).update(|word| word ^ u64::MAX >> (64 - left) << (granule % 64));
    }

    pub fn clear_marks(self, epoch: Epoch) {
        self.marks[epoch.index()].iter().for_each(|word| word.set(0));
    }

    /// The first granule from `granule` up to `end` whose bit is `marked`, or else `end`.
    #[inline(always)]
    fn find(self, mut granule: usize, end: usize, epoch: Epoch, marked: bool) -> usize {
        while granule < end {
            let word = self.word(granule, epoch).get();
            let candidates = (if marked { word } else { !word }) >> (granule % 64);
            if candidates != 0 {
                return end.min(granule + candidates.trailing_zeros() as usize);
            }
            granule = (granule | 63) + 1;
        }
        end
    }

    /// Goes on with the allocator's pass, and returns the addresses of as many cells of `size` as the next hole that
    /// fits one has, in at most `most` bytes. Holes that are too small are passed over.
    #[inline]
    pub fn take_run(self, size: usize, most: usize, epoch: Epoch) -> Option<Range<usize>> {
        let cell = size / GRANULE;
        let mut end = self.cursor.get();
        while end < GRANULES {
            let start = self.find(end, GRANULES, epoch, false);
            end = self.find(start, GRANULES.min(start + cell.max(most / GRANULE)), epoch, true);
            if end - start >= cell {
                end -= usize::from((end - start) as u16 % cell as u16);
                self.cursor.set(end);
                return Some(self.address() + start * GRANULE..self.address() + end * GRANULE);
            }
        }
        None
    }

    /// Weighs the holes, and readies the page for a new pass.
    pub fn survey(self, epoch: Epoch) -> Room {
        self.cursor.set(FIRST_GRANULE);
        if self.marks[epoch.index()].iter().fold(0, |all, word| all | word.get()) == 0 {
            return Room::Empty;
        }
        // The bytes in holes, by how many classes fit in them.
        let mut bytes = [0_u16; CLASSES + 1];
        let mut end = FIRST_GRANULE;
        while end < GRANULES {
            let start = self.find(end, GRANULES, epoch, false);
            end = self.find(start, GRANULES, epoch, true);
            let size = (end - start) * GRANULE;
            if size >= LARGEST_CELL {
                return Room::UpTo(CLASSES - 1);
            }
            bytes[classes_within(size)] += size as u16;
        }
        let mut usable = 0;
        for class in (0..CLASSES).rev() {
            usable += usize::from(bytes[class + 1]);
            if usable >= WORTH_A_PASS {
                return Room::UpTo(class);
            }
        }
        Room::Full
    }
}

/// A stack of pages, linked through their headers so that it never needs memory. A page is in one list at most.
#[derive(Clone, Copy, Default)]
pub struct PageList(Option<Page>);

impl PageList {
    pub fn push(&mut self, page: Page) {
        page.next.set(self.0.replace(page));
    }

    pub fn pop(&mut self) -> Option<Page> {
        let page = self.0?;
        self.0 = page.next.get();
        Some(page)
    }
}
