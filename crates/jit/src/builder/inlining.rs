//! Inlining Lua functions and metamethods.
//!
//! An inlined frame has its slots just where the interpreter would put them, link and all. They are written only
//! if something really calls or exits, so the rest of the runtime never meets a frame that it does not understand.

use std::hash::BuildHasher;

use perilune_bytecode::{Instruction, Varargs};
use perilune_runtime::engine::{FLAG_BITS, MOVED, TAIL_CALLED, Then};
use perilune_runtime::{Closure, Event, Tag};

use super::merge::Edge;
use super::state::{Slot, Top, Val};
use super::{Builder, Daring, Dead, Flow, Frame};
use crate::feedback::seen;
use crate::types::Types;
use crate::unit::Attachment;

const DEEPEST: usize = 7;
/// In instructions that have run: a function that is always inlined, the largest that ever is, and all of them together.
const TINY: usize = 16;
const LARGEST: usize = 140;
const BUDGET: usize = 500;

impl<'a> Builder<'a> {
    /// `rivals` is how many functions the site calls.
    pub fn may_inline(&self, closure: Closure<'_>, rivals: usize) -> bool {
        let (proto, frame) = (closure.proto(), self.frame());
        let Some(function) = Attachment::function_of(proto).filter(|_| self.daring > Daring::Generic) else {
            return false;
        };
        let size = function.reached.get();
        let recursion = self.frames.iter().filter(|frame| frame.proto == proto).count();
        // A call that is not in a loop, or that is seldom made, is worth less code.
        let is_rare = self.site().runs < 10 && self.site_at(frame.function.analysis.entry).runs >= 40;
        let largest = if is_rare {
            0
        } else if self.loop_depth > 0 {
            LARGEST / rivals
        } else {
            LARGEST / 2 / rivals
        };
        let fits =
            (size <= TINY && self.inlined_size < 2 * BUDGET) || (size <= largest && self.inlined_size + size <= BUDGET);
        fits && size > 0
            && recursion <= usize::from(size <= 2 * TINY)
            && self.frames.len() <= DEEPEST
            && frame.base + frame.proto.frame_slots() + proto.frame_slots() < 600
            && proto.prototype().varargs != Varargs::Table
            && !function.analysis.has_closing
            && !self.lessons.not_inlined.contains(&(frame.path, frame.pc))
    }

    /// Builds a call of the closure in a slot, or of a sibling of `sample`, and returns the paths that come back.
    pub fn inline(
        &mut self,
        sample: Closure<'a>,
        function: usize,
        count: usize,
        link: u64,
        is_metamethod: bool,
    ) -> Vec<Edge> {
        let path = foldhash::fast::FixedState::default().hash_one((
            self.frame().path,
            self.frame().pc,
            sample.proto().address(),
        ));
        self.inline_at(path, sample, (function, count), link, is_metamethod)
    }

    fn inline_at(
        &mut self,
        path: u64,
        sample: Closure<'a>,
        (function, count): (usize, usize),
        link: u64,
        is_metamethod: bool,
    ) -> Vec<Edge> {
        let mut frame = Frame { is_inlined: true, is_metamethod, ..Frame::new(sample, function, path) };
        let (parameters, nil) = (usize::from(frame.proto.prototype().parameters), self.nil());
        self.references.push(self.vm.refer_to_proto(frame.proto));
        self.inlined_size += frame.function.reached.get();
        let Slot { value, .. } = self.state.slot(function);
        let closure = value.expect("the callee has been read");
        let closure = self.narrow(closure, Types::of(Tag::Closure));
        self.assign(function, closure, link);
        self.state.slots.truncate(function + 1 + count);
        (count..parameters).for_each(|index| self.assign(function + 1 + index, nil, 0));
        if frame.proto.prototype().varargs == Varargs::Hidden {
            let moved = function + 1 + count.max(parameters);
            self.assign(moved, closure, (16 * (moved - function) as u64) << FLAG_BITS | MOVED);
            for index in 1..=parameters {
                let value = self.read_plainly(function + index);
                self.assign(moved + index, value, 0);
                self.assign(function + index, nil, 0);
            }
            self.assign(moved + 1 + parameters, nil, 0);
            (frame.base, frame.extra) =
                (moved + 1, Some((function + 1 + parameters, count.saturating_sub(parameters))));
        }
        self.reach = self.reach.max(frame.base + frame.proto.frame_slots());
        (self.state.top, self.state.exit) = (Top::None, None);
        let entry = frame.pc;
        self.frames.push(frame);
        self.prune();
        let edge = self.park();
        self.frame_mut().pending.insert(entry, vec![edge]);
        self.build_until(usize::MAX);
        self.frames.pop().expect("the frame was pushed").returns
    }

    /// Reads an argument, whatever the caller's own analysis says of its slot.
    fn read_plainly(&mut self, slot: usize) -> Val {
        self.state.slot(slot).value.unwrap_or_else(|| self.read(slot))
    }

    /// The callee takes the place of the current frame, which is inlined.
    pub fn inline_tail_call(&mut self, sample: Closure<'a>, function: usize, count: usize, close: bool) -> Flow {
        let values = self.take_values(function, 1 + count, close)?;
        let (result, link) = (self.frame().result, self.state.slot(self.frame().result).link | TAIL_CALLED);
        self.give(result, &values)?;
        let mut frame = self.frames.pop().expect("the frame is inlined");
        let path = foldhash::fast::FixedState::default().hash_one((frame.path, frame.pc, sample.proto().address()));
        // The frame is gone from the chain that bounds inlining, so the budget has to stand in for it.
        self.inlined_size += 2 * TINY;
        frame.returns.extend(self.inline_at(path, sample, (result, count), link, frame.is_metamethod));
        self.frames.push(frame);
        Err(Dead)
    }

    /// An operator whose operands need a metamethod. It is inlined if the first that can have one always has the same.
    pub fn operator_metamethod(&mut self, event: Event, operands: [Val; 2], then: Then) -> Flow {
        let (site, operands) = (self.site(), operands.map(|value| self.current(value)));
        let number_is_plain = self.vm.metatable(0i64.into()).is_none();
        let object = operands[usize::from(operands[0].types.within(Types::NUMBER) && number_is_plain)];
        let is_object = object.types == Types::TABLE || object.types == Types::of(Tag::Userdata);
        let metatable = self.virtual_of(object).map(|table| self.current(table.metatable()));
        let handler = match (metatable.and_then(|metatable| self.static_handler(metatable, event)), site.cases()) {
            (Some(handler), _) => handler?,
            (None, [first, rest @ ..])
                if is_object
                    && site.saw(seen::METAMETHOD)
                    && rest.iter().all(|case| case.fallback == first.fallback) =>
            {
                let object = self.real(object);
                self.seen_handler(object, first.fallback, event, None)?
            }
            _ => return self.interpret(),
        };
        self.call_handler(handler, operands, then, None)
    }

    /// Inlines a metamethod or calls a native one, after writing `receiver` to its slot, or else has the interpreter run the instruction.
    pub fn call_handler(
        &mut self,
        handler: Val,
        arguments: [Val; 2],
        then: Then,
        receiver: Option<(usize, Val)>,
    ) -> Flow {
        if matches!(then, Then::Store) && self.known_value(handler).is_some_and(|value| value.as_native().is_some()) {
            self.prune();
            receiver.into_iter().for_each(|(slot, value)| self.write(slot, value));
            return self.call_native_handler([handler, arguments[0], arguments[1]], destination(self.instruction().0));
        }
        let closure = self.known_value(handler).and_then(|value| value.as_closure());
        let Some(closure) = closure.filter(|&closure| self.may_inline(closure, 1)) else { return self.interpret() };
        let ((instruction, next), frame) = (self.instruction(), self.frame());
        let (marker, caller) =
            (frame.base + frame.proto.frame_slots(), frame.proto.last_instruction_at(frame.pc).0 as u64);
        let context = self.word(frame.proto.frame_slots() as u64 | u64::from(then.pack()) << 32);
        let context = self.typed(Tag::Nil, context);
        self.prune();
        receiver.into_iter().for_each(|(slot, value)| self.write(slot, value));
        self.assign(marker, context, caller);
        [handler, arguments[0], arguments[1]]
            .into_iter()
            .zip(marker + 1..)
            .for_each(|(value, slot)| self.assign(slot, value, 0));
        let mut done = Vec::new();
        for edge in self.inline(closure, marker + 1, 2, self.vm.metamethod_link(), true) {
            self.resume(edge);
            self.adjust(marker + 1, Some(1));
            let result = self.read(marker + 1);
            self.state.slots.truncate(marker);
            if let (Then::JumpIf(truth), Some(target)) = (then, instruction.target()) {
                let is_false = self.is(result, Types::FALSY);
                let _ = self.either(is_false, |builder, is_false| {
                    builder.go_to(if is_false != truth { target as usize } else { next })
                });
                continue;
            }
            self.write(self.register(destination(instruction)), result);
            done.push(self.park());
        }
        self.merge(done)
    }
}

/// The register that gets the result of an instruction's metamethod.
fn destination(instruction: Instruction) -> u8 {
    match instruction {
        Instruction::Arith { to, .. }
        | Instruction::Unary { to, .. }
        | Instruction::Get { to, .. }
        | Instruction::GetUpvalueField { to, .. }
        | Instruction::Method { to, .. } => to,
        _ => unreachable!("{instruction:?} has no result"),
    }
}
