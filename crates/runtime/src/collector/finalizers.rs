//! The objects that have a finalizer, and those that are waiting for it to run.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::mark::KEPT_ENTRIES;
use crate::heap::{Heap, Object, state};

/// What is counted for each place in the list: the place itself, and one in the queue.
const BYTES_A_PLACE: isize = 2 * size_of::<Object>() as isize;

#[derive(Default)]
pub(crate) struct Finalizers {
    /// A finalizer is running, so no other may start, and the program may not steer the collector.
    pub busy: Cell<bool>,
    pub closing: Cell<bool>,
    /// Objects with a finalizer, in the order they got it, and how many of them are old.
    listed: RefCell<Vec<Object>>,
    old: Cell<usize>,
    /// Dead objects, in the order in which their finalizers are to run. They are kept marked.
    pub waiting: RefCell<VecDeque<Object>>,
}

impl Finalizers {
    #[inline(never)]
    pub fn list(&self, heap: &Heap, object: Object) {
        if !self.closing.get() {
            object.set(state::FINALIZABLE);
            self.change_list(heap, |listed| listed.push(object));
            heap.count_finalizer();
        }
    }

    fn change_list(&self, heap: &Heap, change: impl FnOnce(&mut Vec<Object>)) {
        let mut listed = self.listed.borrow_mut();
        let before = listed.capacity();
        change(&mut listed);
        if listed.capacity() != before {
            heap.count_hidden((listed.capacity() as isize - before as isize) * BYTES_A_PLACE);
        }
    }

    /// Queues the unmarked objects, newest first, and has `resurrect` mark them. Returns how many of those that it has
    /// checked are alive, which in a minor collection are only the young.
    pub(super) fn separate_dead(&self, heap: &Heap, mut resurrect: impl FnMut(Object)) -> usize {
        let first = if heap.marking.get() { 0 } else { self.old.get() };
        let mut waiting = self.waiting.borrow_mut();
        if waiting.is_empty() {
            waiting.shrink_to(KEPT_ENTRIES);
        }
        let earlier = waiting.len();
        self.change_list(heap, |listed| {
            waiting.extend(listed.extract_if(first.., |object| !heap.is_marked(*object)));
            if listed.capacity() > KEPT_ENTRIES.max(4 * listed.len()) {
                listed.shrink_to(KEPT_ENTRIES.max(2 * listed.len()));
            }
            self.old.set(listed.len());
        });
        let count = waiting.len() - earlier;
        for offset in 0..count / 2 {
            waiting.swap(earlier + offset, earlier + count - 1 - offset);
        }
        waiting.range(earlier..).for_each(|&object| resurrect(object));
        self.old.get() - first
    }

    /// Queues every object that has a finalizer, as the state closes.
    pub fn queue_all(&self) {
        self.waiting.borrow_mut().extend(self.listed.borrow_mut().drain(..).rev());
        self.old.set(0);
    }
}
