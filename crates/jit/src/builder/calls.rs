//! Calls, tail calls and returns.
//!
//! However a call is built, its paths end with the results from the function's slot up and the top after them. A
//! path that has really called has the top stored, or has them adjusted already.

use perilune_bytecode::{Count, Instruction, Varargs};
use perilune_runtime::engine::{ALL, COMPILED_CALLER, FLAG_BITS, Fragment, TAIL_CALLED, helpers, layout};
use perilune_runtime::{Closure, Tag, Value};

use super::emit::helper;
use super::facts::region;
use super::merge::Edge;
use super::state::{Slot, Top, Val, bits_place, tag_place};
use super::{Builder, Dead, Flow};
use crate::feedback::seen;
use crate::ir::snapshot::Reason;
use crate::ir::{Call, End, Op, Place, Ref, Width, WordOp};
use crate::types::Types;

/// A function that a call site has a case for.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    function: Value<'a>,
    /// Any closure of its prototype is in the case.
    by_proto: bool,
}

impl<'a> Builder<'a> {
    pub fn call_instruction(&mut self, function: u8, arguments: Count, results: Count) -> Flow {
        let (function, next) = (self.register(function), self.instruction().1);
        let wanted = if let Count::Fixed(wanted) = results { Some(wanted.into()) } else { None };
        if let Some(count) = self.list_length(function + 1, arguments)? {
            return self.call(function, count, wanted, Some(next));
        }
        self.call_really(function, None, wanted).map(|()| self.adjust(function, wanted))
    }

    /// The functions worth a case of their own, and whether others have been called too.
    fn candidates(&mut self, function: usize, may_inline: bool) -> (Vec<Candidate<'a>>, bool) {
        let site = self.site();
        let known = self.state.slot(function).value.and_then(|value| self.known_value(value));
        let seen = site
            .targets()
            .iter()
            .map(|target| Candidate { function: target.function.value(self.vm), by_proto: target.has_siblings });
        let all: Vec<_> = match known {
            Some(function) => vec![Candidate { function, by_proto: false }],
            None if self.is_generic(&site) => Vec::new(),
            None => seen.collect(),
        };
        let is_worthwhile =
            |candidate: &&Candidate<'_>| match (candidate.function.as_closure(), candidate.function.as_native()) {
                (Some(closure), _) => may_inline && self.may_inline(closure, all.len()),
                (_, Some(native)) => super::intrinsics::is_known(native.intrinsic()) && !self.is_generic(&site),
                _ => false,
            };
        let chosen: Vec<_> = all.iter().filter(is_worthwhile).copied().collect();
        let has_others =
            chosen.len() < all.len() || all.is_empty() || (known.is_none() && (self.hedges || site.saw(seen::MANY)));
        (chosen, has_others)
    }

    /// Builds `build` for each candidate, on the path where the slot holds it, and with none for all other functions.
    fn dispatch(
        &mut self,
        function: usize,
        may_inline: bool,
        mut build: impl FnMut(&mut Self, Option<Value<'a>>) -> Flow,
    ) -> Flow {
        let (candidates, has_others) = self.candidates(function, may_inline);
        let cases: Vec<_> = candidates.into_iter().map(Some).chain(has_others.then_some(None)).collect();
        self.by_cases(&cases, |builder, case, mut others| {
            let Some(Candidate { function: target, by_proto }) = case else { return build(builder, None) };
            let likely = builder.likely_in(function, builder.site().callee);
            let callee = builder.read_as(function, if others.is_none() { Types::of(target.tag()) } else { likely })?;
            let is_kind = builder.is(callee, Types::of(target.tag()));
            builder.attempt(is_kind, others.as_deref_mut(), Reason::Callee)?;
            if let Some(closure) = target.as_closure().filter(|_| by_proto) {
                builder.references.push(builder.vm.refer_to_proto(closure.proto()));
                let proto = builder.word(closure.proto().address() as u64);
                let is_it = builder.holds(
                    Width::Word,
                    Place::Object(layout::CLOSURE_PROTO),
                    &[callee.bits],
                    proto,
                    region::NONE,
                );
                builder.attempt(is_it, others, Reason::Callee)?;
            } else {
                let constant = builder.constant(target);
                builder.attempt(builder.same(callee.bits, constant.bits), others, Reason::Callee)?;
                let slot = builder.state.slot_mut(function);
                (slot.value, slot.types) = (Some(constant), constant.types);
            }
            build(builder, Some(target))
        })
    }

    /// Calls the function in a slot. With `next`, each path goes on there by itself; otherwise they are joined.
    pub fn call(&mut self, function: usize, count: usize, wanted: Option<usize>, next: Option<usize>) -> Flow {
        self.dispatch(function, true, |builder, target| {
            let mut returns = Vec::new();
            if let Some(closure) = target.and_then(Value::as_closure) {
                let link = (builder.frame().proto.link_at(builder.frame().pc).0 as u64) << FLAG_BITS;
                returns = builder.inline(closure, function, count, link, false);
            } else if builder.call_builtin_or_really(target, function, count, wanted).is_ok() {
                returns.push(builder.park());
            }
            let several = returns.len() > 1 && wanted.is_some();
            let mut done = Vec::new();
            for edge in returns {
                builder.resume(edge);
                builder.adjust(function, wanted);
                match next.filter(|_| several) {
                    Some(next) => drop(builder.go_to::<()>(next)),
                    None => done.push(builder.park()),
                }
            }
            builder.merge(done)
        })
    }

    fn call_builtin_or_really(
        &mut self,
        target: Option<Value<'a>>,
        function: usize,
        count: usize,
        wanted: Option<usize>,
    ) -> Flow {
        let builtin =
            target.and_then(Value::as_native).and_then(|native| self.intrinsic(native, function, count, wanted));
        builtin.unwrap_or_else(|| self.call_really(function, Some(count), wanted))
    }

    /// Puts a builtin's or an inlined function's results in place.
    pub fn give(&mut self, function: usize, values: &[Val]) -> Flow {
        values.iter().enumerate().for_each(|(index, &value)| self.assign(function + index, value, 0));
        self.state.slots.truncate(function + values.len());
        self.state.top = Top::Known(function + values.len());
        Ok(())
    }

    pub fn adjust(&mut self, function: usize, wanted: Option<usize>) {
        let Some(wanted) = wanted else { return };
        if let Top::Known(top) = self.state.top {
            let nil = self.nil();
            (top..function + wanted).for_each(|slot| self.assign(slot, nil, 0));
        }
        self.state.slots.truncate(function + wanted);
        self.state.top = Top::None;
    }

    /// The prototype to call a closure through, or nothing if the call goes to the code that is being built.
    fn callee_proto(&mut self, callee: Val) -> Option<Ref> {
        match self.known_value(callee).and_then(Value::as_closure).map(Closure::proto) {
            Some(proto) if proto == self.root && self.is_entry && proto.prototype().varargs != Varargs::Table => None,
            Some(proto) => Some(self.word(proto.address() as u64)),
            None => Some(self.load(Width::Word, layout::CLOSURE_PROTO, callee.bits, region::NONE)),
        }
    }

    /// Without a count, the arguments reach to the stored top.
    fn call_really(&mut self, function: usize, count: Option<usize>, wanted: Option<usize>) -> Flow {
        let (site, functions) = (self.site(), Types::of(Tag::Closure) | Types::of(Tag::Native));
        let types = self.likely_in(function, site.callee);
        if !types.within(functions) || (self.is_generic(&site) && !self.types_in(function).within(functions)) {
            return self.call_through_interpreter(function, count, wanted);
        }
        let callee = self.read_as(function, types)?;
        let is_lua = self.is(callee, Types::of(Tag::Closure));
        self.either(is_lua, |builder, is_lua| {
            let callee = builder.expect(callee, Types::of(if is_lua { Tag::Closure } else { Tag::Native }))?;
            let (call, link) = builder.prepare_call(function, count, wanted);
            let proto = is_lua.then(|| builder.callee_proto(callee)).flatten();
            builder.assign(function, callee, link | if is_lua { COMPILED_CALLER } else { 0 });
            builder.hand_over(count.map_or(usize::MAX, |count| function + 1 + count));
            let op = match is_lua {
                true => Op::CallLua(call),
                false if site.saw(seen::SWITCH) => Op::CallAny(call),
                false => Op::CallNative(call),
            };
            builder.state.has_called |= !matches!(op, Op::CallNative(_));
            builder.node(op, proto.as_slice());
            builder.after_call(function)
        })
    }

    fn prepare_call(&mut self, function: usize, count: Option<usize>, wanted: Option<usize>) -> (Call, u64) {
        let fragment = Fragment::call(self.frame().proto, self.frame().pc);
        let link = (fragment.start().0 as u64) << FLAG_BITS;
        let (frame, results) = (self.frame().base as u16, wanted.map_or(ALL, |wanted| wanted as u16));
        (
            Call {
                fragment: self.add_fragment(fragment),
                frame,
                function: function as u16,
                arguments: count.map_or(ALL, |count| count as u16),
                results,
            },
            link,
        )
    }

    /// Calls a native metamethod with its two arguments, above the frame, and has the result stored in a register.
    pub fn call_native_handler(&mut self, call: [Val; 3], to: u8) -> Flow {
        let (frame, above) = (self.frame().base, self.frame().proto.frame_slots());
        let (function, fragment) =
            (frame + above, Fragment::metamethod(self.frame().proto, self.frame().pc, above, to));
        let links = [(fragment.start().0 as u64) << FLAG_BITS, 0, 0];
        (0..call.len()).for_each(|index| self.assign(function + index, call[index], links[index]));
        self.reach = self.reach.max(function + call.len());
        self.hand_over(function + call.len());
        let fragment = self.add_fragment(fragment);
        self.node(
            Op::CallAny(Call { fragment, frame: frame as u16, function: function as u16, arguments: 2, results: 1 }),
            &[],
        );
        self.state.has_called = true;
        self.after_call(function)?;
        *self.state.slot_mut(frame + usize::from(to)) = Slot::UNKNOWN;
        self.state.top = Top::None;
        Ok(())
    }

    fn after_call(&mut self, function: usize) -> Flow {
        self.state.slots.truncate(function);
        (self.state.top, self.state.exit) = (Top::Stored, None);
        Ok(())
    }

    /// Calls a value of any type, which is staged already.
    fn call_through_interpreter(&mut self, function: usize, count: Option<usize>, wanted: Option<usize>) -> Flow {
        let (call, link) = self.prepare_call(function, count, wanted);
        self.hand_over(count.map_or(usize::MAX, |count| function + 1 + count));
        let (tag, link) = (self.node(Op::Load(Width::Byte, tag_place(function)), &[]), self.word(link << 8));
        let word = self.compute(WordOp::Or, tag, link);
        self.store(Width::Word, tag_place(function), &[], word);
        self.state.facts = Default::default();
        self.node(Op::CallAny(call), &[]);
        self.state.has_called = true;
        self.after_call(function)
    }

    pub fn tail_call(&mut self, function: u8, arguments: Count, close: bool) -> Flow {
        let (function, site) = (self.register(function), self.site());
        let count = self.list_length(function + 1, arguments)?;
        let Some(count) = count.filter(|_| !close || self.can_close(0)) else {
            return self.leave_through_interpreter();
        };
        let is_inlined = self.frame().is_inlined;
        self.dispatch(function, is_inlined, |builder, target| {
            if let Some(closure) = target.and_then(Value::as_closure) {
                return builder.inline_tail_call(closure, function, count, close);
            }
            // The builtin's guards and effects come before the closing, which it cannot notice.
            let native = target.and_then(Value::as_native).filter(|_| !close || !builder.frame().may_close);
            if let Some(done) = native.and_then(|native| builder.intrinsic(native, function, count, None)) {
                done?;
                let Top::Known(top) = builder.state.top else { unreachable!("a builtin's paths agree on the count") };
                return builder.return_values(function, top - function, close);
            }
            let is_irregular = if is_inlined { builder.frame().is_metamethod } else { builder.has_hidden_arguments() };
            if is_irregular
                || builder.likely_in(function, site.callee) != Types::of(Tag::Closure)
                || builder.is_generic(&site)
            {
                return builder.leave_through_interpreter();
            }
            builder.read_as(function, Types::of(Tag::Closure))?;
            if is_inlined {
                builder.replace_inlined_frame(function, count, close)
            } else {
                builder.replace_frame(function, count, close)
            }
        })
    }

    /// Reads the values in some slots, and then closes the frame's upvalues if asked to.
    pub fn take_values(&mut self, first: usize, count: usize, close: bool) -> Flow<Vec<Val>> {
        if close {
            self.close(0)?;
        }
        Ok((first..first + count).map(|slot| self.read(slot)).collect())
    }

    /// Writes values over the outermost frame, from a slot up.
    fn overwrite_frame(&mut self, first: usize, values: &[Val]) {
        let values: Vec<_> = values.iter().map(|&value| self.real(value)).collect();
        for (slot, value) in (first..).zip(values) {
            let before = self.state.slot(slot);
            if before.dirty || before.value != Some(value) {
                self.assign(slot, value, 0);
                self.flush(slot);
            }
        }
        self.charge();
    }

    /// The callee takes the place of an inlined frame, so to the frame under that it is a real call.
    fn replace_inlined_frame(&mut self, function: usize, count: usize, close: bool) -> Flow {
        let (values, result) = (self.take_values(function, 1 + count, close)?, self.frame().result);
        self.give(result, &values)?;
        let mut frame = self.frames.pop().expect("the frame is inlined");
        let wanted = match self.instruction().0 {
            Instruction::Call { results: Count::Fixed(wanted), .. }
            | Instruction::ForEachCall { results: wanted, .. } => Some(wanted.into()),
            _ => None,
        };
        let ((call, link), proto) = (self.prepare_call(result, Some(count), wanted), self.callee_proto(values[0]));
        self.assign(result, values[0], link | COMPILED_CALLER | TAIL_CALLED);
        self.hand_over(result + 1 + count);
        self.node(Op::CallLua(call), proto.as_slice());
        self.state.has_called = true;
        self.after_call(result)?;
        frame.returns.push(self.park());
        self.frames.push(frame);
        Err(Dead)
    }

    fn replace_frame(&mut self, function: usize, count: usize, close: bool) -> Flow {
        let values = self.take_values(function, 1 + count, close)?;
        let proto = self.callee_proto(values[0]);
        let link = self.node(Op::Load(Width::Word, tag_place(0)), &[]);
        let (kept, flag) = (self.word(!(0xF0 << 8)), self.word(TAIL_CALLED << 8));
        let link = self.compute(WordOp::And, link, kept);
        let link = self.compute(WordOp::Or, link, flag);
        self.store(Width::Word, tag_place(0), &[], link);
        self.store(Width::Word, bits_place(0), &[], values[0].bits);
        self.overwrite_frame(1, &values[1..]);
        self.end(End::TailCall { arguments: count as u16 }, proto.as_slice(), &[]);
        Err(Dead)
    }

    pub fn leave(&mut self, first: u8, count: Count, close: bool) -> Flow {
        let first = self.register(first);
        match self.list_length(first, count)? {
            _ if close && !self.can_close(0) => self.leave_through_interpreter(),
            Some(count) => self.return_values(first, count, close),
            None if self.frame().is_inlined => self.leave_through_interpreter(),
            None => {
                self.guard_against(perilune_runtime::engine::reason::STOP)?;
                self.take_values(first, 0, close)?;
                (first..self.state.slots.len()).for_each(|slot| self.flush(slot));
                let ((function, link), first) = (self.original_function(), self.slot_address(first));
                let count = self.node(Op::Call(helper!(helpers::move_results)), &[function, first]);
                self.return_to_caller(link, count, Some(function))
            }
        }
    }

    /// The address of the slot that the outermost frame's results go to, and the word there that has its link.
    fn original_function(&mut self) -> (Ref, Ref) {
        let mut function = self.slot_address(0);
        if self.has_hidden_arguments() {
            let distance = self.distance_moved();
            function = self.compute(WordOp::Sub, function, distance);
        }
        (function, self.node(Op::Load(Width::Word, Place::Object(layout::SLOT_TAG)), &[function]))
    }

    fn return_to_caller(&mut self, link: Ref, count: Ref, function: Option<Ref>) -> Flow {
        self.charge();
        self.end(End::Return, &[link, count, function.unwrap_or(link)][..2 + usize::from(function.is_some())], &[]);
        Err(Dead)
    }

    fn return_values(&mut self, first: usize, count: usize, close: bool) -> Flow {
        let mut values = self.take_values(first, count, close)?;
        if self.frame().is_inlined {
            self.give(self.frame().result, &values)?;
            self.state.exit = None;
            let edge = self.park();
            self.frame_mut().returns.push(edge);
            return Err(Dead);
        }
        // A caller that wants one result need not look at the count.
        values.extend((count == 0).then(|| self.nil()));
        let count = self.word(count as u64);
        if !self.has_hidden_arguments() {
            let link = self.node(Op::Load(Width::Word, tag_place(0)), &[]);
            self.overwrite_frame(0, &values);
            return self.return_to_caller(link, count, None);
        }
        let (function, link) = self.original_function();
        for (value, offset) in values.into_iter().zip((0..).step_by(16)) {
            let value = self.real(value);
            self.store_value(
                [(Place::Object(offset + layout::SLOT_TAG), &[function]), (Place::Object(offset), &[function])],
                value,
                Types::ANY,
            );
        }
        self.return_to_caller(link, count, Some(function))
    }

    /// Has the interpreter run the return or the tail call. From an inlined frame that leads back to its caller's code.
    fn leave_through_interpreter(&mut self) -> Flow {
        let [.., caller, frame] = &self.frames[..] else { return self.interpret() };
        let (place, result, base) = ((caller.path, caller.pc), frame.result, frame.base as u16);
        if frame.is_metamethod {
            self.stale = true;
            self.lessons.not_inlined.insert(place);
            return self.exit(Reason::Boundary);
        }
        let (fragment, back, back_frame) =
            (Fragment::copy(frame.proto, frame.pc), Fragment::call(caller.proto, caller.pc), caller.base as u16);
        let link = (back.start().0 as u64) << FLAG_BITS | self.state.slot(result).link & TAIL_CALLED;
        let (fragment, back, function) = (self.add_fragment(fragment), self.add_fragment(back), self.read(result));
        self.assign(result, function, link);
        self.prune();
        self.store_top();
        self.hand_over(usize::MAX);
        let block = self.graph.add_block();
        self.end(End::Interpret { fragment, frame: base, back, back_frame }, &[], &[block]);
        self.after_call(result)?;
        let edge = Edge { block, state: self.park().state };
        self.frame_mut().returns.push(edge);
        Err(Dead)
    }
}
