//! The collector: generational by sticky marks, with incremental major cycles, behind one write barrier.
//!
//! A mark outlives the collection that set it, so marked means old. A *minor* collection marks what is reachable
//! from the roots and from the old objects that the barrier has queued, and all other young memory is free.
//!
//! A *major* cycle changes the epoch, which unmarks everything, and marks again in steps between which the program
//! runs. The same barrier queues the marked objects that it writes to. Stacks have no barrier, so marking ends
//! only when a step has scanned the running thread and emptied the queue within its budget. Sweeping is in steps
//! too: first whatever must still read dead objects (the interner, owners of outside memory), then the pages.
//! Minor collections pause while a major cycle marks.
//!
//! The collector runs only at safepoints, when the top frame is a native one and every live value is in a root.

mod mark;
mod roots;
mod verify;
mod weak;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use mark::Marker;
use roots::Roots;
pub use verify::{Census, Tally};
use weak::Pending;

use crate::function::Proto;
use crate::heap::attention::reason;
use crate::heap::{Kind, Object, state};
use crate::state::State;
use crate::userdata::Userdata;
use crate::world::World;

const SMALLEST_NURSERY: usize = 512 << 10;
const LARGEST_NURSERY: usize = 3 << 20;
/// The nursery shrinks until about this much of it survives, which is what a minor collection's time goes to.
const MINOR_WORK: usize = 768 << 10;
/// Bytes of allocation between the steps of a major cycle, and bytes of marking that a step does.
const STEP_ALLOWANCE: usize = 128 << 10;
const STEP_WORK: usize = 768 << 10;
/// A major cycle comes after this many times the live data has been allocated, even if none of it survived.
const MAJOR_AFTER: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Generational,
    /// Major cycles only.
    Incremental,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    Marking,
    Sweeping,
}

#[derive(Default)]
pub(crate) struct Collector {
    pub mode: Cell<Mode>,
    pub stopped: Cell<bool>,
    /// A finalizer is running, so no other may start, and the program may not steer the collector.
    pub busy: Cell<bool>,
    pub closing: Cell<bool>,
    pub stress: Cell<bool>,
    /// Compiled code is waiting with pointers into the running thread's stack.
    pub stack_pinned: Cell<bool>,
    /// A weak table has lost an entry since this was last reset.
    pub cleared_weak: Cell<bool>,
    /// By what percentage of the live data the heap grows before a major cycle.
    pub pause: Cell<usize>,
    phase: Cell<Phase>,
    /// The allowance last granted.
    granted: Cell<usize>,
    /// It leaves out the garbage that outlasts a cycle, or each cycle would allow more of that than the last.
    live_after_major: Cell<usize>,
    /// The part of that which is empty nodes of weak tables. Garbage made those grow, so they earn it no more room.
    vacant_after_major: Cell<usize>,
    allocated_since_major: Cell<usize>,
    allocated_since_minor: Cell<usize>,
    /// Marking that allocation has paid for and that no step has done yet.
    debt: Cell<usize>,
    /// How much of the last nursery had to be scanned.
    sixteenths_surviving: Cell<usize>,
    stress_turn: Cell<usize>,
    pending: RefCell<Pending>,
    pub roots: RefCell<Roots>,
    /// Objects with a finalizer, in the order they got it, and how many of them are old.
    finalizable: RefCell<Vec<Object>>,
    old_finalizable: Cell<usize>,
    pub to_finalize: RefCell<VecDeque<Object>>,
    /// Owners that have survived a collection, and those that a major cycle has yet to check.
    old_owners: RefCell<Vec<Object>>,
    unswept_owners: RefCell<Vec<Object>>,
    /// Payloads of dead userdata. Dropping one runs the host's code, so it waits until the collector is done.
    pub graveyard: RefCell<Vec<Box<dyn Any>>>,
}

impl Collector {
    #[cold]
    pub fn list_for_finalization(&self, world: &World, object: Object) {
        if !self.closing.get() {
            object.set(state::FINALIZABLE);
            self.finalizable.borrow_mut().push(object);
            world.heap.spend(128);
        }
    }

    /// Queues every object that has a finalizer, as the state closes.
    pub fn finalize_everything(&self) {
        self.to_finalize.borrow_mut().extend(self.finalizable.take().into_iter().rev());
        self.old_finalizable.set(0);
    }

    pub fn is_in_cycle(&self) -> bool {
        self.phase.get() != Phase::Idle
    }
}

impl State {
    /// Does the work that allocation has made due.
    pub(crate) fn collect_step(&self) {
        let collector = &self.collector;
        let allocated = (collector.granted.get() as isize).saturating_sub(self.heap.allowance.get()).max(0) as usize;
        collector.allocated_since_major.set(collector.allocated_since_major.get().saturating_add(allocated));
        collector.allocated_since_minor.update(|before| before.saturating_add(allocated));
        if collector.stress.get() {
            return self.stress_step();
        }
        let generational = collector.mode.get() == Mode::Generational;
        match collector.phase.get() {
            Phase::Idle if generational => {
                self.collect_minor();
                if self.major_is_due() {
                    self.begin_major();
                }
            }
            Phase::Idle => self.begin_major(),
            Phase::Sweeping if generational && collector.allocated_since_minor.get() > self.nursery() => {
                self.collect_minor()
            }
            _ => {
                // A step is short unless the program allocates in such leaps that the cycle would never end.
                let debt = collector.debt.get().saturating_add(allocated.saturating_mul(STEP_WORK / STEP_ALLOWANCE));
                let work = if debt / 4 > collector.live_after_major.get() + (8 << 20) { debt } else { STEP_WORK };
                collector.debt.set(debt.saturating_sub(work));
                self.advance(work);
            }
        }
        self.grant();
    }

    /// Does the work that allocating `bytes` would bring on, or one step for zero. Returns whether a cycle ended.
    pub(crate) fn step_on_request(&self, bytes: usize) -> bool {
        let collector = &self.collector;
        let generational = collector.mode.get() == Mode::Generational;
        if generational && collector.phase.get() != Phase::Marking {
            self.collect_minor();
        }
        if !collector.is_in_cycle() && (!generational || self.major_is_due() || bytes > self.heap.old_bytes()) {
            self.begin_major();
        }
        // The first bytes count for more, so that even the smallest steps make headway, and larger ones make more.
        let weighted = if bytes == 0 { 8 << 10 } else { bytes.saturating_add(16 * bytes.min(128)) };
        let mut work = weighted.saturating_mul(STEP_WORK / STEP_ALLOWANCE);
        while collector.is_in_cycle() && work > 0 {
            self.advance(work.min(STEP_WORK));
            work = work.saturating_sub(STEP_WORK);
        }
        self.grant();
        !collector.is_in_cycle()
    }

    /// Takes turns at each kind of collection, and checks the heap after each.
    fn stress_step(&self) {
        let turn = self.collector.stress_turn.replace(self.collector.stress_turn.get() + 1);
        // Work in step with the heap's size is spaced out by that size, so that large programs still finish.
        let spacing = 1 + (self.heap.old_bytes() >> 15).pow(2) / 8;
        match self.collector.phase.get() {
            Phase::Idle if turn.is_multiple_of(61 * spacing) || self.collector.mode.get() == Mode::Incremental => {
                self.begin_major();
            }
            Phase::Idle => {
                self.collect_minor();
                if turn.is_multiple_of(7 * spacing) {
                    verify::check(self);
                }
            }
            _ => self.advance(4096 + self.heap.old_bytes() / 16),
        }
        self.grant();
    }

    fn major_is_due(&self) -> bool {
        let live = self.collector.live_after_major.get();
        self.heap.old_bytes() + self.heap.stranded.get() > self.major_threshold()
            || self.collector.allocated_since_major.get() > live.saturating_mul(MAJOR_AFTER).max(4 << 20)
    }

    fn major_threshold(&self) -> usize {
        let live = self.collector.live_after_major.get();
        let in_use = live.saturating_sub(self.collector.vacant_after_major.get());
        let growth = (in_use / 100).saturating_mul(self.collector.pause.get());
        let least = if self.collector.mode.get() == Mode::Generational { 4 << 20 } else { 32 << 10 };
        // Under a limit, garbage is kept well short of it.
        live.saturating_add(growth.max(least).min(self.heap.limit.get().saturating_sub(live) / 2))
    }

    fn nursery(&self) -> usize {
        let stack = self.stack.thread.get().index_of(self.stack.top.get().0) * 32;
        let affordable = MINOR_WORK * 16 / (self.collector.sixteenths_surviving.get() + 1);
        (self.heap.old_bytes() / 2).min(affordable).clamp(SMALLEST_NURSERY, LARGEST_NURSERY) + stack
    }

    /// Sets how much may be allocated before the next step.
    pub(crate) fn grant(&self) {
        let collector = &self.collector;
        let allowance = match (collector.phase.get(), collector.mode.get()) {
            _ if collector.stopped.get() => isize::MAX as usize,
            _ if collector.stress.get() => 0,
            (Phase::Idle, Mode::Generational) => self.nursery(),
            (Phase::Idle, Mode::Incremental) => self.major_threshold().saturating_sub(self.heap.bytes_in_use()),
            _ if collector.debt.get() > STEP_WORK => STEP_ALLOWANCE / 8,
            _ => STEP_ALLOWANCE,
        };
        collector.granted.set(allowance.min(isize::MAX as usize));
        self.heap.allowance.set(collector.granted.get() as isize);
        if self.heap.attention.reasons() & reason::COLLECT != 0 {
            self.heap.attention.clear(reason::COLLECT);
        }
        if allowance == 0 && collector.stress.get() {
            self.heap.forget_runs();
        }
    }

    pub(crate) fn collect_minor(&self) {
        debug_assert!(self.collector.phase.get() != Phase::Marking);
        let mut marker = Marker::new(self);
        marker.roots();
        marker.drain(usize::MAX);
        self.collector
            .sixteenths_surviving
            .set(16 * marker.work / self.collector.allocated_since_minor.get().max(SMALLEST_NURSERY));
        self.finish_marking(marker, false);
        let owners = self.owners.take();
        self.sweep_owners(owners.into_iter());
        if self.collector.phase.get() == Phase::Idle {
            // SAFETY: the young strings and owners have been dealt with, and no older dead object is left.
            unsafe { self.heap.sweep(usize::MAX) };
        }
    }

    pub(crate) fn begin_major(&self) {
        self.heap.begin_major();
        self.slices.borrow_mut().clear();
        self.collector.phase.set(Phase::Marking);
        self.collector.debt.set(0);
        self.shapes.mark_pinned(&self.heap);
        let mut marker = Marker::new(self);
        self.collector.roots.borrow().all().for_each(|object| marker.object(object));
        marker.roots();
    }

    /// Does about `work` bytes' worth of the major cycle under way.
    pub(crate) fn advance(&self, work: usize) {
        if self.collector.phase.get() == Phase::Sweeping {
            return self.sweep(work);
        }
        // The sweep to come checks every old string, so the young need not pile up until then.
        self.strings.promote(|_| true);
        let mut marker = Marker::new(self);
        if marker.drain(work) {
            marker.roots();
            if marker.drain(work.max(self.nursery() / 4)) {
                let resurrected = self.finish_marking(marker, true);
                self.shapes.sweep(&self.heap);
                self.strings.begin_sweep();
                let mut owners = self.collector.old_owners.take();
                owners.append(&mut self.owners.borrow_mut());
                self.collector.unswept_owners.replace(owners);
                self.collector.phase.set(Phase::Sweeping);
                self.collector.live_after_major.set(self.heap.old_bytes().saturating_sub(resurrected));
                self.collector.allocated_since_major.set(0);
            }
        }
    }

    /// All that is strongly reachable is marked. Sees to weak tables and finalizers, and frees the rest.
    /// Returns the bytes that are kept only for finalizers.
    fn finish_marking(&self, mut marker: Marker<'_>, major: bool) -> usize {
        let (collector, reachable) = (&self.collector, self.heap.old_bytes());
        // An object that is about to be finalized leaves weak values first, but stays as a weak key.
        marker.clear_weak_tables(false);
        let mut finalizable = collector.finalizable.borrow_mut();
        let first = if major { 0 } else { collector.old_finalizable.get() };
        let dead: Vec<_> = finalizable.extract_if(first.., |object| !self.heap.is_marked(*object)).collect();
        collector.old_finalizable.set(finalizable.len());
        dead.iter().for_each(|&object| marker.object(object));
        collector.to_finalize.borrow_mut().extend(dead.into_iter().rev());
        marker.drain(usize::MAX);
        let resurrected = self.heap.old_bytes().saturating_sub(reachable);
        if major {
            collector.vacant_after_major.set(marker.vacant_weak_bytes());
        }
        marker.clear_weak_tables(true);
        drop(marker);
        self.strings.promote(|string| self.heap.is_marked(string.object()));
        self.sightings.iter().for_each(|sighting| sighting.set(None));
        if let Some(engine) = self.engine.get().filter(|_| major) {
            engine.forget_dead(self);
        }
        self.heap.finish_marking();
        collector.allocated_since_minor.set(0);
        resurrected
    }

    fn sweep(&self, work: usize) {
        // Sweeping goes by whole pages, so less than this would do nothing.
        let work = work.max(32 << 10);
        let owners = {
            let mut unswept = self.collector.unswept_owners.borrow_mut();
            let kept = unswept.len().saturating_sub(work / 512);
            unswept.split_off(kept)
        };
        let before = self.heap.old_bytes();
        self.sweep_owners(owners.into_iter());
        self.collector.live_after_major.update(|live| live.saturating_sub(before - self.heap.old_bytes()));
        let done = self.strings.sweep(&self.heap, (work >> 18).max(1))
            && self.collector.unswept_owners.borrow().is_empty()
            // SAFETY: the interner and the owners are done with the dead.
            && unsafe { self.heap.sweep(work.saturating_mul(16)) }
            && self.heap.give_back(self.major_threshold() - self.collector.live_after_major.get() + LARGEST_NURSERY, work.saturating_mul(4));
        if done {
            self.collector.phase.set(Phase::Idle);
        }
    }

    fn sweep_owners(&self, owners: impl Iterator<Item = Object>) {
        for object in owners {
            if self.heap.is_marked(object) {
                self.collector.old_owners.borrow_mut().push(object);
            } else {
                // SAFETY: it is dead, and in no list any more.
                unsafe { self.destroy(object) };
            }
        }
    }

    unsafe fn destroy(&self, object: Object) {
        // SAFETY: the caller's promise that it is dead. Owners are of these two kinds.
        unsafe {
            if object.kind == Kind::Proto {
                Proto::from_address(object.address()).destroy(self);
            } else {
                self.collector
                    .graveyard
                    .borrow_mut()
                    .extend(Userdata::from_address(object.address()).take_payload(self));
            }
        }
    }

    /// # Safety
    /// No object is used again.
    pub(crate) unsafe fn destroy_owners(&self) {
        for list in [&self.owners, &self.collector.old_owners, &self.collector.unswept_owners] {
            // SAFETY: the caller's promise.
            list.take().into_iter().for_each(|object| unsafe { self.destroy(object) });
        }
    }

    pub(crate) fn has_protos(&self) -> bool {
        let lists = [&self.owners, &self.collector.old_owners, &self.collector.unswept_owners];
        lists.iter().any(|list| list.borrow().iter().any(|object| object.kind == Kind::Proto))
    }

    pub(crate) fn finish_cycle(&self) {
        while self.collector.is_in_cycle() {
            self.advance(usize::MAX);
        }
    }

    /// Frees all that is unreachable now, and gives empty pages back.
    pub(crate) fn collect_fully(&self) {
        self.finish_cycle();
        self.begin_major();
        self.finish_cycle();
        self.collector.live_after_major.set(self.heap.old_bytes());
        self.heap.give_back(LARGEST_NURSERY, usize::MAX);
        self.heap.trim_source();
        if self.collector.stress.get() {
            verify::check(self);
        }
        self.grant();
    }

    pub(crate) fn census(&self) -> Census {
        verify::census(self)
    }
}
