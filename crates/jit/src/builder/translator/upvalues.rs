//! Loads and stores of upvalues. One that no function will assign again is a constant until the debug library does.

use perilune_bytecode::Capture;
use perilune_runtime::Upvalue;
use perilune_runtime::engine::{header, layout};

use super::Translator;
use crate::builder::emitter::{Check, Emitter, Key, Location, Regions, ValueLocation};
use crate::builder::value::Val;
use crate::builder::{Flow, Speculation};
use crate::feedback::seen;
use crate::ir::snapshot::Reason;
use crate::ir::{Holder, Ref, Width};
use crate::types::Types;
use crate::unit::Attachment;

/// One of the running closure's upvalues.
#[derive(Clone, Copy)]
struct Cell<'a> {
    address: Ref,
    constant: Option<Upvalue<'a>>,
}

impl<'a> Cell<'a> {
    fn find(t: &mut Translator<'a>, index: u8) -> Flow<Self> {
        let site = t.site();
        let frame = &mut t.frame;
        let closure = frame.read(frame.position.base - 1);
        let location = Location::cell(closure.bits, index);
        if let Some(known) = frame.known_value(closure).and_then(|value| value.as_closure())
            && frame.assumptions.watch(|vm| Some(vm.watch_closure(known)))
        {
            return Ok(Cell::constant(t, known.upvalue(index.into()).expect("the code is verified")));
        }
        // What a function has from further out than its parent is mostly the same in all its closures.
        let likely = t.activation.sample.upvalue(index.into()).expect("the code is verified");
        let capture = frame.position.proto.prototype().upvalues[usize::from(index)].capture;
        let has_been_steady =
            site.failures == 0 && site.upvalue == likely.address() as u32 && !site.saw(seen::VARIED_UPVALUE);
        if matches!(capture, Capture::Upvalue(_)) && has_been_steady && t.speculation == Speculation::Watches {
            frame.guard(Check::holds(location, likely.address()), Reason::Upvalue)?;
            return Ok(Cell::constant(t, likely));
        }
        Ok(Cell { address: frame.ir.load(location), constant: None })
    }

    fn constant(t: &mut Translator<'a>, upvalue: Upvalue<'a>) -> Self {
        t.frame.assumptions.references.push(t.vm.refer_to_upvalue(upvalue));
        Cell { address: t.frame.ir.word(upvalue.address()), constant: Some(upvalue) }
    }

    fn variable(self, ir: &mut Emitter) -> ValueLocation {
        if self.constant.is_some_and(|upvalue| !upvalue.is_open()) {
            return ValueLocation::slot_at(self.address, layout::UPVALUE_OWN);
        }
        ValueLocation::slot_at(ir.load(Location::variable(self.address)), 0)
    }
}

/// Whether the function whose variable it is will never assign it again.
fn is_settled(t: &Translator<'_>, upvalue: Upvalue<'_>) -> bool {
    if !upvalue.is_open() {
        return true;
    }
    // SAFETY: the request names the running frame.
    let Some((proto, pc, register)) = (unsafe { t.vm.variable_of(upvalue, t.running) }) else { return false };
    Attachment::ensure(t.vm, proto).is_ok_and(|owner| !owner.function.analysis.may_assign(register, pc))
}

pub fn get(t: &mut Translator<'_>, index: u8, expected: Types) -> Flow<Val> {
    let cell = Cell::find(t, index)?;
    let expected = if expected.is_empty() { Types::ANY } else { expected };
    if let Some(known) = t.frame.ir.recall(Key::Upvalue, &[cell.address]) {
        let known = t.frame.current(known);
        return if known.types.overlaps(expected) { t.frame.expect(known, expected) } else { Ok(known) };
    }
    if let Some(upvalue) = cell.constant
        && !t.vm.is_assigned(upvalue)
        && is_settled(t, upvalue)
        && t.frame.assumptions.watch(|vm| vm.watch_upvalue(upvalue))
    {
        return Ok(t.frame.constant(upvalue.get()));
    }
    let frame = &mut t.frame;
    let location = cell.variable(&mut frame.ir);
    let value = frame.load_value(location, Types::ANY, expected)?;
    frame.ir.remember(Key::Upvalue, &[cell.address], value, Regions::VARIABLE);
    Ok(value)
}

pub fn set(t: &mut Translator<'_>, index: u8, from: u8) -> Flow {
    let cell = Cell::find(t, index)?;
    let frame = &mut t.frame;
    if !cell.constant.is_some_and(|upvalue| t.vm.is_assigned(upvalue)) {
        frame.guard(Check::clear(Location::header_state(cell.address), header::WATCHED), Reason::Upvalue)?;
        frame.ir.store(Location::in_object(Width::Byte, cell.address, layout::UPVALUE_ASSIGNED), 1);
    }
    let value = frame.read(frame.register(from));
    let value = frame.real(value);
    let location = cell.variable(&mut frame.ir);
    let before = frame.ir.recall(Key::Upvalue, &[cell.address]).map_or(Types::ANY, |known| frame.current(known).types);
    frame.ir.store_value(location, value, before);
    frame.barrier(Holder::Upvalue, cell.address, value, None);
    frame.ir.clobber(Regions::VARIABLE);
    frame.ir.remember(Key::Upvalue, &[cell.address], value, Regions::VARIABLE);
    Ok(())
}
