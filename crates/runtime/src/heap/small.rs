//! The pages in use, sorted by what the allocator may do with them.
//!
//! Between two collections the allocator passes over a page once at most, which is why cells that it has
//! handed out need no bit of their own.

use std::ops::Range;

use super::Epoch;
use super::page::{CLASS_SIZES, Page, class_of};
use super::pool::Pool;
use super::source::Source;

#[derive(Default)]
struct Class {
    /// The page being filled, and the index from which to look for its next run.
    current: Option<(Page, usize)>,
    /// Pages with enough free cells to be worth a pass.
    roomy: Vec<Page>,
}

#[derive(Default)]
pub struct Pages {
    classes: [Class; CLASS_SIZES.len()],
    /// Allocated into since the last collection.
    young: Vec<Page>,
    full: Vec<Page>,
    /// Not yet sorted since the last major cycle.
    unswept: Vec<Page>,
    pub pool: Pool,
}

impl Pages {
    /// The addresses of the next run of free cells of a class, going by the marks of `epoch`.
    #[inline]
    pub fn next_run(&mut self, class: usize, epoch: Epoch, source: &dyn Source) -> Range<usize> {
        let pages = &mut self.classes[class];
        loop {
            if let Some((page, from)) = &mut pages.current
                && let Some(run) = page.free_run(*from, epoch)
            {
                *from = run.end;
                return page.cell_address(run.start)..page.cell_address(run.end);
            }
            // SAFETY: the pool hands out whole, unused pages.
            let page = pages.roomy.pop().unwrap_or_else(|| unsafe { Page::format(self.pool.take(source), class) });
            self.young.push(page);
            pages.current = Some((page, 0));
        }
    }

    fn sort(&mut self, page: Page, epoch: Epoch) {
        match page.marked_cells(epoch) {
            0 => self.pool.put(page.address()),
            marked if marked * 8 > page.cells() * 7 => self.full.push(page),
            _ => self.classes[class_of(page.cell_size())].roomy.push(page),
        }
    }

    pub fn finish_minor(&mut self, epoch: Epoch) {
        self.classes.iter_mut().for_each(|class| class.current = None);
        while let Some(page) = self.young.pop() {
            self.sort(page, epoch);
        }
    }

    pub fn finish_major(&mut self) {
        std::mem::swap(&mut self.unswept, &mut self.full);
        self.unswept.append(&mut self.young);
        for class in &mut self.classes {
            class.current = None;
            self.unswept.append(&mut class.roomy);
        }
    }

    /// Sorts up to `most` pages after a major cycle. Returns whether none is left.
    pub fn sweep(&mut self, epoch: Epoch, most: usize) -> bool {
        for _ in 0..most {
            let Some(page) = self.unswept.pop() else { break };
            page.clear_marks(epoch.other());
            self.sort(page, epoch);
        }
        self.unswept.is_empty()
    }
}
