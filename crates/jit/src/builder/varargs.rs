//! Extra arguments. An inlined frame's are slots like any other. The outermost frame's are found through its link.

use perilune_bytecode::{Count, Instruction};
use perilune_runtime::engine::{ALL, FLAG_BITS, helpers, layout};
use perilune_runtime::{Intrinsic, Tag};

use super::emit::helper;
use super::facts::region;
use super::state::{Slot, Top, tag_place};
use super::{Builder, Flow};
use crate::ir::snapshot::Reason;
use crate::ir::{Op, Place, Ref, Relation, Width, WordOp};
use crate::types::Types;

impl Builder<'_> {
    /// Copies the extra arguments of an inlined frame.
    pub fn vararg(&mut self, to: u8, count: Count) {
        let ((first, available), to) = (self.frame().extra.expect("the frame is inlined"), self.register(to));
        let wanted = if let Count::Fixed(wanted) = count { wanted.into() } else { available };
        for index in 0..wanted {
            let value = if index < available { self.read(first + index) } else { self.nil() };
            self.write(to + index, value);
        }
        if count == Count::All {
            self.state.slots.resize(to + wanted, Slot::UNKNOWN);
            self.state.top = Top::Known(to + wanted);
        }
    }

    /// By how many bytes the outermost frame has moved up, over its extra arguments.
    pub fn distance_moved(&mut self) -> Ref {
        let link = self.remembered(Op::Load(Width::Word, tag_place(0)), &[], region::NONE);
        let shift = self.integer(-8 - i64::from(FLAG_BITS));
        self.compute(WordOp::ShiftLeft, link, shift)
    }

    pub fn outermost_vararg(&mut self, to: u8, count: Count) -> Flow {
        if let Some(built) = Some(to).filter(|_| count == Count::All).and_then(|to| self.select_vararg(to)) {
            return built;
        }
        let (to, wanted) = (self.register(to), if let Count::Fixed(wanted) = count { wanted.into() } else { ALL });
        let parameters = self.word(self.frame().proto.prototype().parameters.into());
        let arguments = [self.slot_address(1), self.slot_address(to), parameters, self.word(wanted.into())];
        self.ask(helper!(helpers::copy_varargs), &arguments)?;
        self.state.slots.iter_mut().skip(to).take(wanted.into()).for_each(|slot| *slot = Slot::UNKNOWN);
        self.clobber(region::VARIABLE);
        self.state.top = if wanted == ALL { Top::Stored } else { Top::None };
        Ok(())
    }

    /// Builds `select(selector, ...)` for one result, with the call that follows, and without copying anything.
    fn select_vararg(&mut self, to: u8) -> Option<Flow> {
        let (Instruction::Call { function, results: Count::Fixed(1), .. }, after) =
            self.frame().function.analysis.instruction(self.instruction().1)
        else {
            return None;
        };
        let (result, selector) =
            (self.register(function), Some(self.register(function) + 1).filter(|_| to - function == 2)?);
        let known = |slot| self.state.slot(slot).value.and_then(|value| self.known_value(value));
        known(result)?.as_native().filter(|native| native.intrinsic() == Intrinsic::Select)?;
        let counts = known(selector).and_then(|value| value.as_string()).is_some_and(|text| text.as_bytes() == b"#");
        if !counts && self.likely_in(selector, self.site_at(self.instruction().1).operands[0]) != Types::INTEGER {
            return None;
        }
        let (distance, shift) = (self.distance_moved(), self.integer(-4));
        let (slots, parameters) =
            (self.compute(WordOp::ShiftLeft, distance, shift), self.frame().proto.prototype().parameters);
        let count = self.offset(slots, -1 - i64::from(parameters));
        if counts {
            let count = self.typed(Tag::Integer, count);
            self.write(result, count);
            return Some(self.go_to(after));
        }
        Some(self.read_as(selector, Types::INTEGER).and_then(|index| {
            let (before, four) = (self.offset(index.bits, -1), self.word(4));
            self.guard(self.related(Relation::Below, before, count), Reason::Range)?;
            let (back, moved) = (self.compute(WordOp::Sub, count, before), self.slot_address(0));
            let back = self.compute(WordOp::ShiftLeft, back, four);
            let address = [self.compute(WordOp::Sub, moved, back)];
            let value = self.load_value(
                [(Place::Object(layout::SLOT_TAG), &address), (Place::Object(0), &address)],
                Types::ANY,
                Types::ANY,
            )?;
            self.write(result, value);
            self.go_to(after)
        }))
    }
}
