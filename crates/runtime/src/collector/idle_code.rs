//! Taking lowered code away from functions that are not running.
//!
//! Lowered code is several times the size of bytecode, and much of what a large program loads runs only once. So once a
//! state has a lot of code, a function loses its own at the first collection that finds it on no stack. If it is called
//! again, it is lowered again and keeps that code for good. So no function is lowered more than twice.
//!
//! A frame in code that is newer than the last collection is on a thread that has run since, and a minor collection
//! scans all of those. A function that is found on a stack waits for a major cycle, which scans every thread.

use std::cell::RefCell;

use crate::function::{Proto, Tenure};
use crate::value::Slot;
use crate::world::World;

#[derive(Default)]
pub(crate) struct IdleCode {
    /// The functions that were on a stack at their last turn. They are marked, so only a major cycle can free them.
    postponed: RefCell<Vec<Proto<'static>>>,
}

/// Notes the functions among the slots of a stack.
pub(super) fn note_running(slots: &[Slot]) {
    for closure in slots.iter().filter_map(|slot| slot.get().as_closure()) {
        let tenure = &closure.proto().data().tenure;
        if tenure.get() == Tenure::Revocable {
            tenure.set(Tenure::OnStack);
        }
    }
}

impl IdleCode {
    /// Comes before a major cycle scans any stack.
    pub(super) fn begin_major(&self, world: &World) {
        for proto in self.postponed.take() {
            proto.data().tenure.set(Tenure::Revocable);
            world.lowered.surplus.borrow_mut().push(proto);
        }
    }

    /// # Safety
    /// Marking has just ended.
    pub(super) unsafe fn take_away(&self, world: &World) {
        for proto in world.lowered.surplus.take() {
            if !world.heap.is_marked(proto.object()) || proto.attachment().get().is_some() {
                continue;
            }
            if proto.data().tenure.get() == Tenure::OnStack {
                self.postponed.borrow_mut().push(proto);
            } else {
                proto.data().tenure.set(Tenure::Permanent);
                // SAFETY: no stack has the function, and the engine refers only to code that has an attachment.
                unsafe { proto.drop_code(world) };
            }
        }
    }
}
