//! Which code relies on what, so that it can be made invalid when that changes or dies.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use foldhash::HashMap;
use perilune_runtime::engine::{State, Watch};

use crate::unit::Unit;

#[derive(Default)]
pub struct Dependencies {
    units: RefCell<Vec<Weak<Unit>>>,
    watchers: RefCell<HashMap<Watch, Vec<Weak<Unit>>>>,
}

impl Dependencies {
    pub fn add(&self, unit: &Rc<Unit>, watches: Vec<Watch>) {
        let unit = Rc::downgrade(unit);
        let mut watchers = self.watchers.borrow_mut();
        for watch in watches {
            let units = watchers.entry(watch).or_default();
            if !units.last().is_some_and(|last| last.ptr_eq(&unit)) {
                units.push(unit.clone());
            }
        }
        self.units.borrow_mut().push(unit);
    }

    pub fn break_watch(&self, watch: Watch) {
        let units = match watch {
            Watch::Everything => {
                self.watchers.take();
                self.units.take()
            }
            _ => self.watchers.borrow_mut().remove(&watch).unwrap_or_default(),
        };
        units.iter().filter_map(Weak::upgrade).for_each(|unit| unit.invalidate());
    }

    /// Makes invalid the code whose constants have died, and forgets all that is invalid.
    pub fn forget_dead(&self, vm: &State) {
        for unit in self.units.borrow().iter().filter_map(Weak::upgrade) {
            // SAFETY: a valid unit's references have been valid until now.
            if unit.references.borrow().iter().any(|&reference| !unsafe { vm.is_alive(reference) }) {
                unit.invalidate();
            }
        }
        let is_valid = |unit: &Weak<Unit>| unit.upgrade().is_some_and(|unit| unit.valid.get());
        if self.units.borrow().iter().all(is_valid) {
            return;
        }
        self.units.borrow_mut().retain(is_valid);
        self.watchers.borrow_mut().retain(|_, units| {
            units.retain(is_valid);
            !units.is_empty()
        });
    }
}
