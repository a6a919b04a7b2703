//! Upvalues and closures.

use perilune_bytecode::Capture;
use perilune_runtime::engine::{header, helpers, layout};
use perilune_runtime::{Tag, Upvalue};

use super::checks::Check;
use super::emit::helper;
use super::facts::{Key, region};
use super::state::Val;
use super::{Builder, Daring, Flow};
use crate::analysis::Registers;
use crate::feedback::seen;
use crate::ir::snapshot::Reason;
use crate::ir::{Holder, Op, Place, Ref, Test, Width};
use crate::types::Types;
use crate::unit::Attachment;

impl<'a> Builder<'a> {
    /// The pointer to one of the running closure's upvalues, and the upvalue if it is a constant.
    fn cell(&mut self, index: u8) -> Flow<(Ref, Option<Upvalue<'a>>)> {
        let (site, frame, offset) = (self.site(), self.frame(), layout::CLOSURE_UPVALUES + 8 * i32::from(index));
        let inherited = matches!(frame.proto.prototype().upvalues[usize::from(index)].capture, Capture::Upvalue(_));
        let likely = frame.sample.upvalue(index.into()).expect("the code is verified");
        let closure = self.read(frame.base - 1);
        let known = self.known_value(closure).and_then(|value| value.as_closure());
        let upvalue = match known.filter(|&known| self.trust(|vm| Some(vm.watch_closure(known)))) {
            Some(known) => known.upvalue(index.into()).expect("the code is verified"),
            // What a function has from further out than its parent is mostly the same in all its closures.
            None if inherited
                && self.daring == Daring::Trusting
                && site.failures == 0
                && site.upvalue == likely.address() as u32
                && !site.saw(seen::VARIED_UPVALUE) =>
            {
                let address = self.word(likely.address() as u64);
                self.guard(
                    self.holds(Width::Word, Place::Object(offset), &[closure.bits], address, region::NONE),
                    Reason::Upvalue,
                )?;
                likely
            }
            None => return Ok((self.load(Width::Word, offset, closure.bits, region::NONE), None)),
        };
        self.references.push(self.vm.refer_to_upvalue(upvalue));
        Ok((self.word(upvalue.address() as u64), Some(upvalue)))
    }

    /// Whether the function whose variable it is will never assign it again.
    fn is_settled(&self, upvalue: Upvalue<'_>) -> bool {
        // SAFETY: the request names the running frame.
        let variable = || unsafe { self.vm.variable_of(upvalue, self.running) };
        !upvalue.is_open()
            || variable().is_some_and(|(proto, pc, register)| {
                Attachment::ensure(self.vm, proto).is_ok_and(|known| !known.function.analysis.may_assign(register, pc))
            })
    }

    /// Where an upvalue's value is, as a base and an offset.
    fn location(&mut self, (cell, known): (Ref, Option<Upvalue<'_>>)) -> (Ref, i32) {
        if known.is_some_and(|upvalue| !upvalue.is_open()) {
            return (cell, layout::UPVALUE_OWN);
        }
        (self.load(Width::Word, layout::UPVALUE_LOCATION, cell, region::LOCATION), 0)
    }

    pub fn upvalue(&mut self, index: u8, expected: Types) -> Flow<Val> {
        let cell = self.cell(index)?;
        if let Some(known) = self.state.facts.find(Key::Upvalue, &[cell.0]) {
            return Ok(self.current(known));
        }
        if let Some(upvalue) = cell.1.filter(|&upvalue| !self.vm.is_assigned(upvalue) && self.is_settled(upvalue))
            && self.trust(|vm| vm.watch_upvalue(upvalue))
        {
            return Ok(self.constant(upvalue.get()));
        }
        let (base, offset) = self.location(cell);
        let places = [(Place::Object(offset + layout::SLOT_TAG), &[base][..]), (Place::Object(offset), &[base])];
        let value = self.load_value(places, Types::ANY, if expected.is_empty() { Types::ANY } else { expected })?;
        self.state.facts.add(Key::Upvalue, &[cell.0], value, region::VARIABLE);
        Ok(value)
    }

    pub fn set_upvalue(&mut self, index: u8, from: u8) -> Flow {
        let cell = self.cell(index)?;
        if !cell.1.is_some_and(|upvalue| self.vm.is_assigned(upvalue)) {
            let unwatched = Test::Clear(Place::Object(layout::HEADER_STATE), header::WATCHED);
            self.guard(Check::new(unwatched, &[cell.0], region::NONE), Reason::Upvalue)?;
            let yes = self.word(1);
            self.store(Width::Byte, Place::Object(layout::UPVALUE_ASSIGNED), &[cell.0], yes);
        }
        let value = self.read(self.register(from));
        let (value, (base, offset)) = (self.real(value), self.location(cell));
        let before =
            self.state.facts.find(Key::Upvalue, &[cell.0]).map_or(Types::ANY, |known| self.current(known).types);
        self.store_value(
            [(Place::Object(offset + layout::SLOT_TAG), &[base]), (Place::Object(offset), &[base])],
            value,
            before,
        );
        self.barrier(Holder::Upvalue, cell.0, value, None);
        self.clobber(region::VARIABLE);
        self.state.facts.add(Key::Upvalue, &[cell.0], value, region::VARIABLE);
        Ok(())
    }

    pub fn closure(&mut self, to: u8, child: usize) {
        let (pc, base, child) = (self.frame().pc, self.frame().base, self.frame().proto.children()[child]);
        self.flush(base - 1);
        let arguments = [self.slot_address(base), self.word(child.address() as u64)];
        let closure = self.node(Op::Call(helper!(helpers::closure)), &arguments);
        self.remember(
            Op::Load(Width::Word, Place::Object(layout::CLOSURE_PROTO)),
            &[closure],
            arguments[1],
            region::NONE,
        );
        self.state.uncharged = false;
        let closure = self.typed(Tag::Closure, closure);
        self.write(self.register(to), closure);
        // More registers are captured from the next instruction on.
        self.frame_mut().pc = self.instruction().1;
        self.prune();
        self.frame_mut().pc = pc;
    }

    /// Whether closing from a register up is likely to need no call.
    pub fn can_close(&self, from: u8) -> bool {
        !self.needs_closing(from) || !(self.frame().function.analysis.has_closing || self.is_generic(&self.site()))
    }

    fn needs_closing(&self, from: u8) -> bool {
        self.frame().may_close || self.point().captured.without(Registers::range(0..from.into())).end() > 0
    }

    pub fn close(&mut self, from: u8) -> Flow {
        if self.needs_closing(from) {
            let level = self.slot_address(self.register(from));
            if self.frame().may_close {
                self.ask(helper!(helpers::close), &[level])?;
            } else {
                self.node(Op::Call(helper!(helpers::close)), &[level]);
            }
            self.clobber(region::VARIABLE | region::LOCATION);
        }
        Ok(())
    }
}
