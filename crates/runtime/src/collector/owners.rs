//! Objects that own memory outside the heap: prototypes, and userdata with a payload. Only these have to be visited
//! when they die. The young ones are listed in the world, where they are made.

use std::any::Any;
use std::cell::RefCell;

use crate::function::Proto;
use crate::heap::{Kind, Object};
use crate::userdata::Userdata;
use crate::world::World;

#[derive(Default)]
pub(crate) struct Owners {
    /// Those that have survived a collection, and those that a major cycle has yet to check.
    old: RefCell<Vec<Object>>,
    unswept: RefCell<Vec<Object>>,
    /// Payloads of dead userdata. Dropping one runs the host's code, so it waits until the collector is done.
    pub graveyard: RefCell<Vec<Box<dyn Any>>>,
}

impl Owners {
    /// Ends a minor collection. Returns how many userdata have survived it.
    pub(super) fn sweep_young(&self, world: &World) -> usize {
        let mut surviving_userdata = 0;
        for object in world.owners.take() {
            let is_userdata = object.kind() == Kind::Userdata;
            surviving_userdata += usize::from(self.keep_or_destroy(world, object) && is_userdata);
        }
        surviving_userdata
    }

    pub(super) fn begin_sweep(&self, world: &World) {
        let mut all = self.old.take();
        all.extend(world.owners.take());
        self.unswept.replace(all);
    }

    /// Checks up to `most` owners after a major cycle. Returns how many that was.
    pub(super) fn sweep(&self, world: &World, most: usize) -> usize {
        for count in 0..most {
            let Some(object) = self.unswept.borrow_mut().pop() else {
                self.unswept.take();
                return count;
            };
            self.keep_or_destroy(world, object);
        }
        most
    }

    /// Returns whether the object, which is in no list any more, is kept.
    fn keep_or_destroy(&self, world: &World, object: Object) -> bool {
        let is_alive = world.heap.is_marked(object);
        if is_alive {
            self.old.borrow_mut().push(object);
        } else {
            // SAFETY: it is dead, and in no list any more.
            unsafe { self.destroy(world, object) };
        }
        is_alive
    }

    unsafe fn destroy(&self, world: &World, object: Object) {
        // SAFETY: the caller's promise that it is dead. Owners are of these two kinds.
        unsafe {
            if object.kind() == Kind::Proto {
                Proto::from_address(object.address()).destroy(world);
            } else {
                self.graveyard.borrow_mut().extend(Userdata::from_address(object.address()).take_payload(world));
            }
        }
    }

    /// # Safety
    /// No object is used again.
    pub unsafe fn destroy_all(&self, world: &World) {
        for list in [&world.owners, &self.old, &self.unswept] {
            // SAFETY: the caller's promise.
            list.take().into_iter().for_each(|object| unsafe { self.destroy(world, object) });
        }
    }

    pub fn has_protos(&self, world: &World) -> bool {
        let lists = [&world.owners, &self.old, &self.unswept];
        lists.iter().any(|list| list.borrow().iter().any(|object| object.kind() == Kind::Proto))
    }
}
