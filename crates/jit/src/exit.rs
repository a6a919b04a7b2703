//! Leaving compiled code: writing back what the interpreter needs, and deciding what the exit means.

use std::cell::Cell;
use std::rc::Rc;

use perilune_runtime::engine::{Base, Next, Pc, State};
use perilune_runtime::{Proto, Value};
use smallvec::SmallVec;

use crate::backend::stubs::Saved;
use crate::ir::snapshot::{Layout, Pair, Reason, Source};
use crate::machine::Home;
use crate::types::tag_numbered;
use crate::unit::Unit;

/// Added to an exit's number when it is taken only to test it.
pub const FORCED: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub enum Found {
    At(Home),
    /// An index into the exit's constants.
    Constant(u16),
}

pub struct Exit {
    pub reason: Reason,
    pub layout: Rc<Layout>,
    /// For each of the layout's values.
    pub values: Box<[Found]>,
    pub constants: Box<[u64]>,
    /// For a poll, the address at which the code goes on.
    pub back: Option<usize>,
    pub taken: Cell<u32>,
}

impl Exit {
    /// Its size, with its share of its layout.
    pub fn bytes(&self) -> usize {
        let parts = self.layout.tables.iter().map(|table| size_of_val(table) + size_of_val(&table.contents[..]));
        let layout = size_of::<Layout>() + size_of_val(&self.layout.writes[..]) + parts.sum::<usize>();
        size_of::<Exit>() + size_of_val(&*self.values) + layout / Rc::strong_count(&self.layout)
    }

    /// The innermost function at the exit.
    pub fn proto(&self) -> Proto<'_> {
        // SAFETY: an exit is looked at only while its unit is valid or its frames are on the stack.
        unsafe { Proto::from_address(self.layout.proto) }
    }

    /// Makes the stack what the interpreter would have had, and returns where it goes on.
    unsafe fn write_back(&self, vm: &State, base: Base, saved: &Saved) -> Next {
        let layout = &self.layout;
        let tables: SmallVec<[_; 4]> = layout.tables.iter().map(|table| vm.restore_table(table.template)).collect();
        let word = |source| match source {
            Source::Constant(bits) => bits,
            Source::Table(index) => tables[usize::from(index)].address() as u64,
            Source::Value(index) => match self.values[usize::from(index)] {
                Found::Constant(index) => self.constants[usize::from(index)],
                Found::At(Home::Register(number)) => saved[usize::from(number)],
                // SAFETY: the allocator has put the value there.
                Found::At(Home::Spill(index)) => unsafe { vm.spilled(index.into()) },
            },
        };
        // SAFETY: compiled code has kept each tag with its payload.
        let value = |pair: Pair| unsafe { Value::from_parts(tag_numbered(word(pair.tag) as u8), word(pair.bits)) };
        for (&table, removed) in tables.iter().zip(&layout.tables) {
            vm.restore_contents(table, removed.contents.iter().map(|&pair| value(pair)))
                .expect("the template has room");
        }
        let origin = Base(base.0.wrapping_sub(1));
        // SAFETY: the slots are within the reach that the code has checked.
        unsafe {
            layout
                .writes
                .iter()
                .for_each(|write| vm.restore_slot(origin, write.slot.into(), value(write.value), write.link));
            layout.top.into_iter().for_each(|top| vm.restore_top(origin, top.into()));
        }
        Next {
            pc: self.proto().instruction_at(layout.pc as usize),
            base: Base(origin.0.wrapping_add(layout.frame.into())),
        }
    }
}

/// Takes an exit. Returns where the interpreter goes on, or else no instruction and the address to go back to.
///
/// # Safety
/// Only the exit stub calls it, from the code of `unit`, which is in an `Rc`.
pub unsafe extern "C" fn take(vm: &State, base: Base, number: u32, unit: *const Unit, saved: *const Saved) -> Next {
    // SAFETY: the caller's promise. Finalizers may run below, so the unit is held meanwhile.
    let (unit, saved) = unsafe {
        Rc::increment_strong_count(unit);
        (Rc::from_raw(unit), &*saved)
    };
    let exit = &unit.code.get().expect("the code is running").exits[(number & !FORCED) as usize];
    let back = exit
        .back
        .filter(|_| number & FORCED == 0)
        .map(|address| Next { pc: Pc(std::ptr::null()), base: Base(address as *mut _) });
    if let Some(back) = back.filter(|_| vm.refuel()) {
        return back;
    }
    // SAFETY: the code has just left off at this exit.
    let next = unsafe { exit.write_back(vm, base, saved) };
    let live = usize::from(exit.layout.live);
    match (back, unit.jit.upgrade()) {
        // SAFETY: `next` is the top frame now, and a collection in place does not move the stack.
        (Some(back), _) => unsafe {
            if vm.collect_in_place(next, live) && unit.valid.get() { back } else { vm.attend_at(next, live) }
        },
        (None, Some(jit)) => {
            jit.note_exit(vm, &unit, exit, number & FORCED != 0);
            next
        }
        (None, None) => next,
    }
}
