//! Extra arguments. An inlined frame's are slots like any other. The outermost frame's are found through its link.

use perilune_bytecode::{Count, Instruction};
use perilune_runtime::engine::{ALL, FLAG_BITS, helpers, layout};
use perilune_runtime::{Intrinsic, Tag};

use super::Translator;
use crate::builder::Flow;
use crate::builder::emitter::{Check, Emitter, Location, Regions, ValueLocation, helper};
use crate::builder::frame::{AbstractFrame, Slot, Top};
use crate::builder::value::Val;
use crate::ir::Ref;
use crate::ir::snapshot::Reason;
use crate::types::Types;

/// Copies the extra arguments of an inlined frame.
pub fn copy_known(t: &mut Translator<'_>, to: u8, count: Count) {
    let extras = t.activation.extras.expect("the function has extra arguments");
    let frame = &mut t.frame;
    let to = frame.register(to);
    let wanted = if let Count::Fixed(wanted) = count { wanted.into() } else { extras.count };
    for index in 0..wanted {
        let value = if index < extras.count { frame.read(extras.first + index) } else { frame.ir.nil() };
        frame.write(to + index, value);
    }
    if count == Count::All {
        frame.state.slots.resize(to + wanted, Slot::UNKNOWN);
        frame.state.top = Top::Known(to + wanted);
    }
}

/// By how many bytes the outermost frame has moved up, over its extra arguments.
pub fn distance_moved(ir: &mut Emitter) -> Ref {
    let link = ir.load(Location::linked_tag(0).constant());
    ir.shift_right(link, u8::BITS + FLAG_BITS)
}

pub fn copy_outermost(t: &mut Translator<'_>, to: u8, count: Count) -> Flow {
    if count == Count::All
        && let Some(select) = Select::following(t, to)
    {
        let value = select.value(&mut t.frame)?;
        t.frame.write(select.function, value);
        return Err(t.go_to(select.after));
    }
    let frame = &mut t.frame;
    let to = frame.register(to);
    let wanted = if let Count::Fixed(wanted) = count { wanted.into() } else { ALL };
    let parameters = frame.ir.word(frame.position.proto.prototype().parameters);
    let arguments = [frame.slot_address(1), frame.slot_address(to), parameters, frame.ir.word(wanted)];
    frame.ask(helper!(helpers::copy_varargs), &arguments)?;
    frame.state.forget_slots(to, wanted.into());
    frame.ir.clobber(Regions::VARIABLE);
    frame.state.top = if wanted == ALL { Top::Stored } else { Top::None };
    Ok(())
}

/// A call `select(selector, ...)` for one result, which is built without copying anything.
#[derive(Clone, Copy)]
struct Select {
    /// The function's slot, which the selector's follows.
    function: usize,
    is_count: bool,
    /// The instruction after the call.
    after: usize,
}

impl Select {
    /// The call, if the extra arguments that are about to be copied to a register are for one.
    fn following(t: &Translator<'_>, to: u8) -> Option<Select> {
        let call = t.next_pc();
        let (Instruction::Call { function, results: Count::Fixed(1), .. }, after) = t.instruction_at(call) else {
            return None;
        };
        let frame = &t.frame;
        let function = frame.register(function);
        if frame.register(to) != function + 2
            || frame.constant_in(function)?.as_native()?.intrinsic() != Intrinsic::Select
        {
            return None;
        }
        let selector = frame.constant_in(function + 1).and_then(|value| value.as_string());
        let is_count = selector.is_some_and(|text| text.as_bytes() == b"#");
        let is_index = frame.likely_in(function + 1, t.site_at(call).operands[0]) == Types::INTEGER;
        (is_count || (is_index && t.site().failures == 0)).then_some(Select { function, is_count, after })
    }

    fn value(self, frame: &mut AbstractFrame<'_>) -> Flow<Val> {
        let slot_shift = layout::SLOT_SIZE.ilog2();
        let distance = distance_moved(&mut frame.ir);
        let slots = frame.ir.shift_right(distance, slot_shift);
        let count = frame.ir.subtract(slots, 1 + usize::from(frame.position.proto.prototype().parameters));
        if self.is_count {
            return Ok(frame.ir.typed(Tag::Integer, count));
        }
        let index = frame.read_as(self.function + 1, Types::INTEGER)?;
        let skipped = frame.ir.subtract(index.bits, 1);
        frame.guard(Check::below(skipped, count), Reason::Range)?;
        // The last extra argument is just under the function's copy.
        let remaining = frame.ir.subtract(count, skipped);
        let bytes = frame.ir.shift_left(remaining, slot_shift);
        let moved = frame.slot_address(0);
        let address = frame.ir.subtract(moved, bytes);
        Ok(frame.ir.load_value(ValueLocation::slot_at(address, 0), Types::ANY))
    }
}
