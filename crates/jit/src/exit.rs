//! Leaving compiled code: writing back what the interpreter needs.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use perilune_runtime::engine::{Base, Next, State};
use perilune_runtime::{Proto, Value};
use smallvec::SmallVec;

use crate::backend::stubs::Saved;
use crate::ir::snapshot::{Layout, Pair, Reason, Source};
use crate::machine::Home;
use crate::types::tag_numbered;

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
    pub back: Option<NonZeroUsize>,
    pub taken: Cell<u32>,
}

impl Exit {
    /// Its size, with its share of its layout.
    pub fn bytes(&self) -> usize {
        let parts = self.layout.tables.iter().map(|table| size_of_val(table) + size_of_val(&table.contents[..]));
        let layout = size_of::<Layout>()
            + size_of_val(&*self.layout.writes)
            + size_of_val(&*self.layout.constants)
            + parts.sum::<usize>();
        size_of::<Exit>() + size_of_val(&*self.values) + layout / Rc::strong_count(&self.layout)
    }

    /// The innermost function at the exit.
    pub fn proto(&self) -> Proto<'_> {
        // SAFETY: an exit is looked at only while its unit is valid or its frames are on the stack.
        unsafe { Proto::from_address(self.layout.proto) }
    }

    /// Makes the stack what the interpreter would have had, and returns where it goes on.
    ///
    /// # Safety
    /// The code has just left off at this exit, in the frame at `base`, with its registers in `saved`.
    pub unsafe fn write_back(&self, vm: &State, base: Base, saved: &Saved) -> Next {
        let layout = &self.layout;
        // SAFETY: the function that is running owns the templates.
        let tables: SmallVec<[_; 4]> =
            layout.tables.iter().map(|table| unsafe { vm.restore_table(table.template) }).collect();
        let word = |source| match source {
            Source::Small(bits) => bits.into(),
            Source::Constant(index) => layout.constants[usize::from(index)],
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
            // SAFETY: the table has just been made, and the code was holding the values.
            unsafe { vm.restore_contents(table, removed.contents.iter().map(|&pair| value(pair))) };
        }
        let origin = Base(base.0.wrapping_sub(1));
        // SAFETY: the slots are within the reach that the code has checked.
        unsafe {
            layout
                .writes
                .iter()
                .for_each(|write| vm.restore_slot(origin, write.slot.into(), value(write.value), word(write.link)));
            layout.top.into_iter().for_each(|top| vm.restore_top(origin, top.into()));
        }
        Next {
            pc: self.proto().instruction_at(layout.pc as usize),
            base: Base(origin.0.wrapping_add(layout.frame.into())),
        }
    }
}
