//! A walk over all that is reachable, apart from the marker: to check the heap, and to count it.

use foldhash::HashSet;

use super::mark::{for_each_reference, for_each_root};
use crate::heap::{Kind, LARGEST_CELL, Object, state};
use crate::state::State;
use crate::table::{Position, Table};
use crate::thread::Thread;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub objects: usize,
    /// With the storage that the objects own in the heap.
    pub bytes: usize,
}

/// The reachable objects, by [`Kind`].
#[derive(Clone, Debug, Default)]
pub struct Census([Tally; 8]);

impl Census {
    pub fn of(&self, kind: Kind) -> Tally {
        self.0[kind as usize]
    }
}

/// Visits each piece of reachable memory with its object, whether it is marked, and its size.
fn walk(vm: &State, mut visit: impl FnMut(Object, usize, (bool, usize))) {
    let (mut seen, mut queue) = (HashSet::default(), Vec::new());
    for_each_root(vm, |object| queue.push(object));
    queue.extend(vm.collector.roots.borrow().all());
    while let Some(object) = queue.pop() {
        if !seen.insert(object) {
            continue;
        }
        // SAFETY: reachable objects and their storage are allocated, and the kind says what each is.
        unsafe {
            visit(object, object.address(), vm.heap.examine(object.address(), object.has(state::LARGE)));
            let mut storage = [None; 2];
            if object.kind == Kind::Thread {
                storage[0] = Some(Thread::from_address(object.address()).block());
            } else if object.kind == Kind::Table {
                let table = Table::from_address(object.address());
                storage = table.storage();
                assert!(vm.shapes.living(table.shape()).is_some(), "{table:?} has a dead shape");
                queue.extend(table.metatable().map(Table::object));
                let mut position = Position::default();
                while let Some((next, key, value)) = table.entry_from(vm, position) {
                    queue.extend([key, value].into_iter().filter_map(|value| value.object()));
                    position = next;
                }
            }
            for (address, size) in storage.into_iter().flatten() {
                visit(object, address, vm.heap.examine(address, size > LARGEST_CELL));
            }
        }
        for_each_reference(vm, object, |object| queue.push(object));
    }
}

/// Panics unless all that is reachable has survived the collection that has just ended.
pub(super) fn check(vm: &State) {
    walk(vm, |object, address, (marked, _)| {
        assert!(marked && vm.heap.is_marked(object), "{:?} at {address:#x} is reachable but not marked", object.kind);
    });
}

pub(super) fn census(vm: &State) -> Census {
    let mut census = Census::default();
    walk(vm, |object, address, (_, size)| {
        let tally = &mut census.0[object.kind as usize];
        tally.objects += usize::from(address == object.address());
        tally.bytes += size;
    });
    census
}
