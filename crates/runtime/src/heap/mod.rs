//! The heap: memory that never moves, with the marks and the accounts that the collector keeps on it.
//!
//! Small requests are cells in [pages](page), handed out by bumping a pointer through a run of free cells.
//! Larger ones are [blocks of their own](large). Both hold either an object, which begins with a
//! [`Header`], or plain storage that one object owns, such as a table's array.
//!
//! Allocation never collects. When its allowance is spent it asks for [attention](attention), and the next
//! safepoint runs the collector. A cell is never refused: it may overdraw a limit until that safepoint.

pub(crate) mod attention;
mod large;
mod object;
mod page;
mod pool;
mod small;
mod source;

use std::cell::{Cell, RefCell};

use attention::{Attention, reason};
use large::LargeBlocks;
pub use object::{Epoch, Header, Kind, state};
pub(crate) use object::{Object, handle};
pub use page::{CLASS_SIZES, LARGEST_CELL, class_of};
use page::{PAGE_SIZE, Page};
use small::Pages;
pub use source::{Source, System};

/// A request for memory was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

/// The free cells from which one size class allocates.
#[derive(Default)]
#[repr(C)]
pub struct Run {
    pub(crate) cursor: Cell<usize>,
    pub(crate) end: Cell<usize>,
}

#[repr(C)]
pub struct Heap {
    pub(crate) attention: Attention,
    pub(crate) epoch: Cell<Epoch>,
    /// A major cycle is marking, so the marks of the other epoch say which cells are free.
    pub(crate) marking: Cell<bool>,
    pub(crate) runs: [Run; CLASS_SIZES.len()],
    /// Bytes that may be allocated before the collector is due.
    pub(crate) allowance: Cell<isize>,
    /// Bytes handed out and not known to be dead, with the unused parts of the runs.
    handed_out: Cell<usize>,
    /// Bytes marked in this epoch.
    marked: Cell<usize>,
    /// Bytes of marked cells freed since. The allocator may not come by their pages until a major cycle sorts them.
    pub(crate) stranded: Cell<usize>,
    /// Bytes that objects own outside this heap.
    external: Cell<usize>,
    /// Bytes that count towards the limit but that a program cannot see, such as machine code.
    hidden: Cell<usize>,
    pub(crate) limit: Cell<usize>,
    /// Marked objects that the collector has yet to look inside, or must look inside again.
    pub(crate) gray: RefCell<Vec<Object>>,
    pages: RefCell<Pages>,
    large: RefCell<LargeBlocks>,
    source: Box<dyn Source>,
}

impl Heap {
    pub(crate) fn new(source: Box<dyn Source>) -> Heap {
        Heap {
            attention: Attention::default(),
            epoch: Cell::new(Epoch::A),
            marking: Cell::new(false),
            runs: Default::default(),
            allowance: Cell::new(0),
            handed_out: Cell::new(0),
            marked: Cell::new(0),
            stranded: Cell::new(0),
            external: Cell::new(0),
            hidden: Cell::new(0),
            limit: Cell::new(usize::MAX),
            gray: RefCell::default(),
            pages: RefCell::default(),
            large: RefCell::default(),
            source,
        }
    }

    /// A cell of the class if its run has one left.
    #[inline(always)]
    pub(crate) fn bump(&self, class: usize, cell_size: usize) -> Option<usize> {
        debug_assert_eq!(cell_size, usize::from(CLASS_SIZES[class]));
        // SAFETY: classes come from `class_of`.
        let run = unsafe { self.runs.get_unchecked(class) };
        let cell = run.cursor.get();
        (cell != run.end.get()).then(|| {
            run.cursor.set(cell + cell_size);
            cell
        })
    }

    /// Gives the class a new run, and returns its first cell.
    #[inline(never)]
    pub(crate) fn refill(&self, class: usize) -> usize {
        let epoch = if self.marking.get() { self.epoch.get().other() } else { self.epoch.get() };
        let mut pages = self.pages.borrow_mut();
        let cells = pages.next_run(class, epoch, &*self.source);
        if pages.pool.starved {
            self.attention.request(reason::COLLECT);
        }
        self.runs[class].cursor.set(cells.start + usize::from(CLASS_SIZES[class]));
        self.runs[class].end.set(cells.end);
        self.handed_out.set(self.handed_out.get() + cells.len());
        self.spend(cells.len());
        cells.start
    }

    /// Uninitialised memory of a size that the program chose.
    #[inline(always)]
    pub(crate) fn try_allocate(&self, size: usize) -> Result<usize, OutOfMemory> {
        if size > LARGEST_CELL {
            return self.allocate_large(size);
        }
        let class = class_of(size);
        Ok(self.bump(class, CLASS_SIZES[class].into()).unwrap_or_else(|| self.refill(class)))
    }

    /// Uninitialised memory of a modest size, which overdraws if it must.
    #[inline(always)]
    pub(crate) fn allocate(&self, size: usize) -> usize {
        self.try_allocate(size).unwrap_or_else(|OutOfMemory| self.overdraw(size))
    }

    #[inline(never)]
    fn allocate_large(&self, size: usize) -> Result<usize, OutOfMemory> {
        if size > isize::MAX as usize / 2 || !self.has_room_for(size) {
            return Err(OutOfMemory);
        }
        self.take_large(size, false).ok_or(OutOfMemory)
    }

    #[cold]
    fn overdraw(&self, size: usize) -> usize {
        self.attention.request(reason::COLLECT);
        let block = self.take_large(size, false).or_else(|| self.take_large(size, true));
        block.unwrap_or_else(|| std::alloc::handle_alloc_error(std::alloc::Layout::new::<[u8; LARGEST_CELL]>()))
    }

    fn take_large(&self, size: usize, borrowed: bool) -> Option<usize> {
        let address = self.large.borrow_mut().allocate(&*self.source, size, borrowed)?;
        // SAFETY: the block has just been allocated.
        let size = unsafe { large::prefix(address) }.size;
        self.handed_out.set(self.handed_out.get() + size);
        self.spend(size);
        Some(address)
    }

    /// Brings the next collection nearer.
    #[inline]
    pub(crate) fn spend(&self, bytes: usize) {
        self.allowance.set(self.allowance.get().saturating_sub_unsigned(bytes));
        if self.allowance.get() < 0 || self.counted_bytes() > self.limit.get() {
            self.attention.request(reason::COLLECT);
        }
    }

    /// Counts memory that an object has taken, or given up, outside this heap.
    pub(crate) fn count_external(&self, bytes: isize) {
        self.external.set(self.external.get().saturating_add_signed(bytes));
        self.spend(bytes.max(0) as usize);
    }

    /// Like [`Heap::count_external`], for memory that a program cannot see.
    pub(crate) fn count_hidden(&self, bytes: isize) {
        self.hidden.set(self.hidden.get().saturating_add_signed(bytes));
        self.spend(bytes.max(0) as usize);
    }

    /// Frees storage that its owner has replaced.
    ///
    /// # Safety
    /// `address` came from allocating `size` bytes here, and is not used again.
    pub(crate) unsafe fn free_storage(&self, address: usize, size: usize) {
        // SAFETY: the size says which kind of memory it is.
        let (size, was_marked) = unsafe {
            if size > LARGEST_CELL {
                let prefix = large::prefix(address);
                let facts = (prefix.size, prefix.mark.get() == Some(self.epoch.get()));
                self.large.borrow_mut().free(&*self.source, address);
                facts
            } else {
                let page = Page::containing(address);
                let (word, bit) = page.mark_bit(address, self.epoch.get());
                (page.cell_size(), word.replace(word.get() & !bit) & bit != 0)
            }
        };
        self.handed_out.set(self.handed_out.get() - size);
        if was_marked {
            self.marked.set(self.marked.get() - size);
            if size <= LARGEST_CELL {
                self.stranded.set(self.stranded.get() + size);
            }
        }
    }

    /// Keeps the memory at `address` through the next sweep.
    ///
    /// # Safety
    /// It was allocated here, as a large block if `large`, and has not been swept away.
    #[inline(always)]
    pub(crate) unsafe fn mark_memory(&self, address: usize, large: bool) {
        let epoch = self.epoch.get();
        // SAFETY: the caller's promise.
        let (size, was_marked) = unsafe {
            if large {
                let prefix = large::prefix(address);
                (prefix.size, prefix.mark.replace(Some(epoch)) == Some(epoch))
            } else {
                let page = Page::containing(address);
                let (word, bit) = page.mark_bit(address, epoch);
                (page.cell_size(), word.replace(word.get() | bit) & bit != 0)
            }
        };
        if !was_marked {
            self.marked.set(self.marked.get() + size);
        }
    }

    /// Whether the memory at `address` is marked, and the size that it takes up.
    ///
    /// # Safety
    /// As for [`Heap::mark_memory`].
    pub(crate) unsafe fn examine(&self, address: usize, large: bool) -> (bool, usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if large {
                let prefix = large::prefix(address);
                return (prefix.mark.get() == Some(self.epoch.get()), prefix.size);
            }
            let page = Page::containing(address);
            let (word, bit) = page.mark_bit(address, self.epoch.get());
            (word.get() & bit != 0, page.cell_size())
        }
    }

    /// Storage for `owner`, marked already if the collector will not come by again to do it.
    #[inline]
    pub(crate) fn allocate_storage(&self, owner: Object, size: usize) -> Result<usize, OutOfMemory> {
        let address = self.try_allocate(size)?;
        self.adopt_storage(owner, address, size);
        Ok(address)
    }

    #[inline]
    pub(crate) fn adopt_storage(&self, owner: Object, address: usize, size: usize) {
        if self.is_marked(owner) {
            // SAFETY: callers pass what they have just allocated.
            unsafe { self.mark_memory(address, size > LARGEST_CELL) };
        }
    }

    #[inline(always)]
    pub(crate) fn is_marked(&self, object: Object) -> bool {
        object.has(self.epoch.get() as u8)
    }

    /// Marks an unmarked object. The caller sees to what is inside it.
    #[inline(always)]
    pub(crate) fn mark(&self, object: Object) {
        let lasting = object.state.get() & (state::LARGE | state::AWAITED | state::FINALIZABLE | state::WATCHED);
        object.state.set(lasting | self.epoch.get() as u8);
        // SAFETY: the object is live.
        unsafe { self.mark_memory(object.address(), lasting & state::LARGE != 0) };
    }

    /// Makes an object survive the cycle under way, or else until the next major one.
    pub(crate) fn shade(&self, object: Object) {
        if !self.is_marked(object) {
            self.mark(object);
            self.gray.borrow_mut().push(object);
        }
    }

    /// Has the collector look inside a clean object again, which it expects to take `work` bytes of scanning.
    #[inline(never)]
    pub(crate) fn revisit(&self, object: Object, work: usize) {
        object.clear(state::CLEAN);
        if self.is_marked(object) {
            self.gray.borrow_mut().push(object);
            // Such an object is rarely in the cache, so it costs as much as several young ones.
            self.spend(work + 256);
        }
    }

    /// Takes back a dead string that the interner has found again before its sweep.
    pub(crate) fn resurrect(&self, object: Object) {
        let before = self.marked.get();
        self.mark(object);
        self.handed_out.set(self.handed_out.get() + self.marked.get() - before);
    }

    /// The bytes that a program sees in use.
    pub(crate) fn bytes_in_use(&self) -> usize {
        let unused: usize = self.runs.iter().map(|run| run.end.get() - run.cursor.get()).sum();
        self.handed_out.get() - unused + self.external.get()
    }

    /// The bytes that have survived a collection.
    pub(crate) fn old_bytes(&self) -> usize {
        self.marked.get() + self.external.get() + self.hidden.get()
    }

    #[inline]
    fn counted_bytes(&self) -> usize {
        self.handed_out.get() + self.external.get() + self.hidden.get()
    }

    /// Whether `bytes` more stay within the limit. Half-empty pages count once they add a quarter to it.
    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        self.excess(bytes) == 0
    }

    /// By how much `bytes` more would pass the limit.
    pub(crate) fn excess(&self, bytes: usize) -> usize {
        let limit = self.limit.get();
        if limit == usize::MAX {
            return 0;
        }
        let held = self.pages.borrow().pool.pages_in_use * PAGE_SIZE + self.large.borrow().bytes;
        let by_footprint = held.saturating_sub(limit / 4 + (1 << 20));
        by_footprint.max(self.bytes_in_use() + self.hidden.get()).saturating_add(bytes).saturating_sub(limit)
    }

    pub(crate) fn is_starved(&self) -> bool {
        self.pages.borrow().pool.starved
    }

    pub(crate) fn recover(&self) -> bool {
        self.pages.borrow_mut().pool.recover(&*self.source)
    }

    pub(crate) fn begin_major(&self) {
        self.epoch.set(self.epoch.get().other());
        self.marking.set(true);
        self.marked.set(0);
        self.stranded.set(0);
        self.gray.borrow_mut().clear();
    }

    /// Gives up what is left of the runs, so that the next allocation of any size spends from the allowance.
    pub(crate) fn forget_runs(&self) {
        for run in &self.runs {
            self.handed_out.set(self.handed_out.get() - (run.end.get() - run.cursor.replace(run.end.get())));
        }
    }

    /// Declares all that is unmarked dead. After a major cycle its memory stays readable until `sweep`.
    pub(crate) fn finish_marking(&self) {
        let major = self.marking.replace(false);
        self.forget_runs();
        self.handed_out.set(self.marked.get());
        self.large.borrow_mut().find_dead(self.epoch.get(), major);
        let mut pages = self.pages.borrow_mut();
        if major { pages.finish_major() } else { pages.finish_minor(self.epoch.get()) }
    }

    /// Makes about `most` bytes of dead memory free for reuse. Returns whether none is left.
    ///
    /// # Safety
    /// Nothing reads a dead object any more.
    pub(crate) unsafe fn sweep(&self, most: usize) -> bool {
        // SAFETY: the caller's promise.
        let blocks_done = unsafe { self.large.borrow_mut().release_dead(&*self.source, most) };
        self.pages.borrow_mut().sweep(self.epoch.get(), most / PAGE_SIZE) && blocks_done
    }

    /// Gives back up to `most` bytes of the empty pages beyond `keep` bytes. Returns whether that was all.
    pub(crate) fn give_back(&self, keep: usize, most: usize) -> bool {
        self.pages.borrow_mut().pool.discard(&*self.source, keep / PAGE_SIZE, most / PAGE_SIZE)
    }

    pub(crate) fn trim_source(&self) {
        if !self.source.can_discard() {
            self.pages.borrow_mut().pool.release_empty(&*self.source);
        }
        self.source.trim();
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: every object dies with its heap.
        unsafe {
            self.large.get_mut().release_all(&*self.source);
            self.pages.get_mut().pool.release_all(&*self.source);
        }
    }
}
