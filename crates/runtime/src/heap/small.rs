//! The pages in use, sorted by what the allocator may do with them.
//!
//! Between two collections the allocator passes over a page once at most, which is why cells that it has
//! handed out need no bit of their own. A class takes the page with the smallest holes that suit it, which leaves
//! the large holes to those that need them.

use std::ops::Range;

use super::Epoch;
use super::page::{CLASS_SIZES, CLASSES, Page, PageList, Room};
use super::pool::Pool;
use super::supply::Supply;

const SHORTEST_RUN: usize = 256;

/// The pages that are worth a pass for one class and those below it.
#[derive(Clone, Copy, Default)]
struct Shelf {
    /// The page whose pass is under way. It is among the young.
    open: Option<Page>,
    waiting: PageList,
}

#[derive(Default)]
pub struct Pages {
    shelves: [Shelf; CLASSES],
    /// The page that each class last took a run from.
    current: [Option<Page>; CLASSES],
    /// A bit for each shelf that may have a page.
    stocked: u32,
    /// For each class, how many times its next run is to be doubled from the shortest. Runs grow as a class is used
    /// and shrink at each collection, so all the classes of a small program share a page or two.
    doublings: [u8; CLASSES],
    /// Allocated into since the last collection.
    young: PageList,
    full: PageList,
    /// Not yet sorted since the last major cycle: each shelf's pages, the young and the full.
    unswept: [PageList; CLASSES + 2],
    pub pool: Pool,
}

impl Pages {
    /// Like [`Pages::next_run`], if the page that the class last took from has more for it.
    #[inline(always)]
    pub fn next_run_in_page(&mut self, class: usize, most: usize, epoch: Epoch) -> Option<Range<usize>> {
        let length = self.next_length(class, most);
        self.current[class]?.take_run(CLASS_SIZES[class].into(), length, epoch)
    }

    #[inline(always)]
    fn next_length(&mut self, class: usize, most: usize) -> usize {
        let length = SHORTEST_RUN << self.doublings[class];
        self.doublings[class] += u8::from(length < most);
        length.min(most)
    }

    /// The addresses of the next free cells of a class, going by the marks of `epoch`. They take at most `most` bytes,
    /// unless one cell is more than that.
    #[inline]
    pub fn next_run(&mut self, class: usize, most: usize, epoch: Epoch, supply: &Supply) -> Range<usize> {
        let length = most.min(SHORTEST_RUN << self.doublings[class]);
        loop {
            let suitable = self.stocked >> class;
            let index =
                if suitable == 0 { self.open_empty_page(supply) } else { class + suitable.trailing_zeros() as usize };
            let shelf = &mut self.shelves[index];
            if let Some(run) = shelf.open.and_then(|page| page.take_run(CLASS_SIZES[class].into(), length, epoch)) {
                self.current[class] = shelf.open;
                return run;
            }
            shelf.open = shelf.waiting.pop();
            match shelf.open {
                Some(page) => self.young.push(page),
                None => self.stocked &= !(1 << index),
            }
        }
    }

    /// Returns the index of its shelf.
    fn open_empty_page(&mut self, supply: &Supply) -> usize {
        // SAFETY: the pool hands out whole, unused pages.
        let page = unsafe { Page::format(self.pool.take(supply)) };
        self.young.push(page);
        self.shelves[CLASSES - 1].open = Some(page);
        self.stocked |= 1 << (CLASSES - 1);
        CLASSES - 1
    }

    fn sort(&mut self, page: Page, room: Room) {
        match room {
            Room::Empty => self.pool.put(page.address()),
            Room::Full => self.full.push(page),
            Room::UpTo(class) => {
                self.shelves[usize::from(class)].waiting.push(page);
                self.stocked |= 1 << class;
            }
        }
    }

    fn end_passes(&mut self) {
        self.shelves.iter_mut().for_each(|shelf| shelf.open = None);
        self.current = [None; CLASSES];
        self.doublings.iter_mut().for_each(|doublings| *doublings = doublings.saturating_sub(1));
    }

    /// If no cell has been marked since the last collection, each page has at least the room that it had then.
    pub fn finish_minor(&mut self, epoch: Epoch, marks_changed: bool) {
        self.end_passes();
        while let Some(page) = self.young.pop() {
            self.sort(page, if marks_changed { page.survey(epoch, false) } else { page.rewind() });
        }
    }

    pub fn finish_major(&mut self) {
        self.end_passes();
        let lists = self.shelves.iter_mut().map(|shelf| &mut shelf.waiting).chain([&mut self.young, &mut self.full]);
        for (unswept, list) in self.unswept.iter_mut().zip(lists) {
            *unswept = std::mem::take(list);
        }
        self.stocked = 0;
    }

    /// Sorts one page after a major cycle. Returns `false` if none is left.
    pub fn sweep_one(&mut self, epoch: Epoch) -> bool {
        let Some(page) = self.unswept.iter_mut().rev().find_map(PageList::pop) else { return false };
        page.clear_marks(epoch.other());
        self.sort(page, page.survey(epoch, true));
        true
    }
}
