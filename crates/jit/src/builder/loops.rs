//! Loops.
//!
//! A loop's head is built before its body, on a [`Plan`]: the types that its variables will have, and the regions
//! of memory that its body will write. A small innermost loop has its first pass peeled off, so whatever that
//! checks and loads is known at the head, and the loop proper repeats only what its own stores undo.
//!
//! A loop that calls keeps its variables in the stack, where the call needs them anyway.

use foldhash::HashMap;
use perilune_bytecode::{ForEach, Instruction};
use perilune_runtime::engine::{ShapeId, helpers, layout};
use perilune_runtime::{Event, Intrinsic, Tag};

use super::emit::helper;
use super::facts::region;
use super::merge::Edge;
use super::state::{Slot, Top, Val};
use super::{Builder, Dead, Flow};
use crate::analysis::Loop;
use crate::feedback::seen;
use crate::ir::snapshot::Reason;
use crate::ir::{End, FloatOp, Op, Place, Ref, Relation, Width, WordOp};
use crate::types::Types;

/// The most words of bytecode, and of nodes with all that they inline, that are peeled.
const LONGEST_PEELED: usize = 150;
const MOST_PEELED_NODES: usize = 700;

#[derive(Clone, Default)]
pub struct Plan {
    effects: u64,
    /// By register.
    types: HashMap<usize, Types>,
    too_large_to_peel: bool,
}

pub struct OpenLoop {
    pub head: usize,
    pub last: usize,
    pub back_edges: Vec<Edge>,
}

impl Builder<'_> {
    fn plan(&mut self, known: &Loop) -> &mut Plan {
        self.lessons.plans.entry((self.frame().path, known.head)).or_default()
    }

    /// Builds a loop's body once, and goes on from where its back-edges meet. Returns what the way there writes.
    fn build_body(&mut self, known: &Loop) -> Flow<u64> {
        self.state.effects.truncate(self.loop_depth);
        self.state.effects.push(0);
        self.loop_depth += 1;
        self.frame_mut().loops.push(OpenLoop { head: known.head, last: known.last, back_edges: Vec::new() });
        let _ = self.build_straight(known.head);
        self.build_until(known.last);
        let open = self.frame_mut().loops.pop().expect("the loop is open");
        self.note_resumed(&open.back_edges);
        let merged = self.merge(open.back_edges);
        self.loop_depth -= 1;
        self.move_to(known.head);
        merged.map(|()| self.state.effects.pop().expect("the loop has its effects"))
    }

    pub fn build_loop(&mut self, known: &Loop, entries: Vec<Edge>) {
        let _ = self.merge(entries).and_then(|()| self.peel(known)).and_then(|()| self.build_repeating(known));
    }

    fn peel(&mut self, known: &Loop) -> Flow {
        let (worst, plan) = (self.lessons.assume_worst, self.plan(known));
        let is_pointless = worst || plan.too_large_to_peel || plan.effects & region::CALL != 0;
        if is_pointless || !known.is_innermost || known.last - known.head > LONGEST_PEELED {
            return Ok(());
        }
        let before = self.graph.nodes.len();
        let effects = self.build_body(known)?;
        let too_large = self.graph.nodes.len() - before > MOST_PEELED_NODES;
        let plan = self.plan(known);
        (plan.effects, plan.too_large_to_peel) = (plan.effects | effects, too_large);
        self.stale |= too_large || effects & region::CALL != 0;
        Ok(())
    }

    fn build_repeating(&mut self, known: &Loop) -> Flow {
        let (base, worst, plan) = (self.frame().base, self.lessons.assume_worst, self.plan(known).clone());
        let effects = if worst { u64::MAX } else { plan.effects };
        let calls = effects & region::CALL != 0;
        let point = self.point();
        let is_shared =
            |register| point.shared.has(register) || (point.captured.has(register) && self.vm.has_rewired_upvalues());
        let varying = (0..point.live.end())
            .filter(|&register| point.live.has(register) && known.written.has(register) && !is_shared(register));
        let varying: Vec<_> = varying.collect();
        self.allocate_all();
        for slot in 0..self.state.slots.len() {
            let Some(value) = self.state.slots[slot].value else { continue };
            if !self.is_constant(value) && !varying.contains(&slot.wrapping_sub(base)) {
                self.flush(slot);
            }
        }
        self.charge();
        if calls {
            self.hand_over(usize::MAX);
        }
        let head = self.graph.add_block();
        self.graph[head].is_loop = true;
        let mut variables = Vec::new();
        for register in varying {
            let guessed = if worst { Types::ANY } else { plan.types.get(&register).copied().unwrap_or_default() };
            let types = guessed | self.types_in(base + register);
            let parameter = (!calls).then(|| self.value_parameter(head, types, true));
            if let Some(parameter) = parameter {
                let value = self.read(base + register);
                self.pass(value, parameter);
            }
            variables.push((register, types, parameter));
        }
        self.end(End::Jump, &[], &[head]);
        self.block = head;
        self.place();
        self.clobber(effects);
        // The body may flush a slot that is dirty here, and so may a poll.
        self.state.slots.iter_mut().for_each(|slot| slot.stored_tag = None);
        for &(register, types, value) in &variables {
            let dirty = value.is_some() && !point.captured.has(register);
            *self.state.slot_mut(base + register) = Slot { value, dirty, ..Slot::in_memory(types) };
        }
        let written = self.build_body(known)?;
        let mut is_wrong = written & !effects != 0;
        self.plan(known).effects |= written;
        for &(register, types, _) in &variables {
            let found = self.types_in(base + register);
            is_wrong |= !found.within(types);
            *self.plan(known).types.entry(register).or_default() |= found;
        }
        if is_wrong {
            self.stale = true;
            return self.exit(Reason::Boundary);
        }
        let values: Vec<_> = (variables.iter())
            .filter_map(|&(register, _, parameter)| {
                if calls {
                    self.flush(base + register);
                }
                let value = parameter.map(|_| self.read(base + register))?;
                parameter.map(|parameter| (self.real(value), parameter))
            })
            .collect();
        self.charge();
        self.state.exit = None;
        self.exiting_node(Op::Poll, &[], Reason::Poll);
        values.into_iter().for_each(|(value, parameter)| self.pass(value, parameter));
        self.end(End::Jump, &[], &[head]);
        Err(Dead)
    }

    pub fn for_prepare(&mut self, base: u8, variable: u8, exit: usize) -> Flow {
        let (state, site) = (self.register(base), self.site());
        let types: [Types; 3] = std::array::from_fn(|index| self.likely_in(state + index, site.operands[index]));
        if types[0] != Types::INTEGER || !types[1].within(Types::NUMBER) || types[2] != Types::INTEGER {
            return self.interpret();
        }
        let (start, limit) = (self.read_as(state, types[0])?, self.read_as(state + 1, types[1])?);
        let (step, zero) = (self.read_as(state + 2, types[2])?, self.word(0));
        self.guard(!self.same(step.bits, zero), Reason::Number)?;
        self.either(self.related(Relation::Less, zero, step.bits), |builder, upwards| {
            let limit = match types[1] {
                Types::INTEGER => limit.bits,
                _ => builder.round_to_integer(limit, if upwards { FloatOp::Floor } else { FloatOp::Ceil })?,
            };
            let (low, high) = if upwards { (start.bits, limit) } else { (limit, start.bits) };
            builder.either(builder.related(Relation::Less, high, low), |builder, is_empty| {
                if is_empty {
                    return builder.go_to(exit);
                }
                let last = if matches!(builder.known_integer(step.bits), Some(1 | -1)) {
                    limit
                } else {
                    builder.node(Op::Call(helper!(last_index)), &[start.bits, limit, step.bits])
                };
                let last = builder.typed(Tag::Integer, last);
                for (slot, value) in
                    [(state, last), (state + 1, step), (state + 2, start), (builder.register(variable), start)]
                {
                    builder.write(slot, value);
                }
                Ok(())
            })
        })
    }

    pub fn for_loop(&mut self, base: u8, variable: u8, body: usize) -> Flow {
        let (state, site, next) = (self.register(base), self.site(), self.instruction().1);
        let types = self.likely_in(state + 1, site.operands[1]);
        let is_certain = (0..3).all(|index| self.types_in(state + index) == types);
        if (types != Types::INTEGER && types != Types::FLOAT) || (self.is_generic(&site) && !is_certain) {
            return self.interpret();
        }
        let (last, step, index) =
            (self.read_as(state, types)?, self.read_as(state + 1, types)?, self.read_as(state + 2, types)?);
        let advance = |builder: &mut Self, bits: Ref| {
            [state + 2, builder.register(variable)]
                .into_iter()
                .for_each(|slot| builder.write(slot, Val { bits, ..index }));
            builder.go_to(body)
        };
        if types == Types::INTEGER {
            return self.either(!self.same(index.bits, last.bits).once(), |builder, goes_on| {
                if !goes_on {
                    return builder.go_to(next);
                }
                let advanced = builder.compute(WordOp::Add, index.bits, step.bits);
                advance(builder, advanced)
            });
        }
        let (advanced, zero) = (self.pure(Op::Float(FloatOp::Add), &[index.bits, step.bits]), self.float(0.0));
        self.either(self.related(Relation::Less, zero, step.bits), |builder, upwards| {
            let (low, high) = if upwards { (advanced, last.bits) } else { (last.bits, advanced) };
            let goes_on = builder.related(Relation::LessEqual, low, high);
            builder.either(
                goes_on,
                |builder, goes_on| if goes_on { advance(builder, advanced) } else { builder.go_to(next) },
            )
        })
    }

    pub fn for_each_prepare(&mut self, registers: ForEach, call: usize) -> Flow {
        let (state, site) = (self.register(registers.base), self.site());
        if self.likely_in(state + 3, site.operands[0]) != Types::NIL
            || (self.is_generic(&site) && self.types_in(state + 3) != Types::NIL)
        {
            self.frame_mut().may_close = true;
            return self.interpret();
        }
        self.read_as(state + 3, Types::NIL)?;
        let (control, start) = (self.read(state + 2), self.word(0));
        let closing = self.typed(Tag::Nil, start);
        self.write(self.register(registers.control), control);
        self.write(self.register(registers.closing), closing);
        self.start_iterating(call)
    }

    /// A generic loop is entered at its end. A copy of that here makes the body's start its only way in.
    pub fn start_iterating(&mut self, call: usize) -> Flow {
        let from = self.frame().pc;
        self.move_to(call);
        let result = if self.is_unreached(call) { self.exit(Reason::Unreached) } else { self.iterate() };
        self.frame_mut().pc = from;
        result
    }

    /// Builds a `ForEachCall` and the `ForEachLoop` after it.
    pub fn iterate(&mut self) -> Flow {
        let ((Instruction::ForEachCall { registers, results }, after), site) = (self.instruction(), self.site()) else {
            unreachable!()
        };
        let (Instruction::ForEachLoop { body, .. }, exit) = self.frame().function.analysis.instruction(after) else {
            unreachable!()
        };
        let [state, control, closing, first] = [registers.base, registers.control, registers.closing, registers.first]
            .map(|register| self.register(register));
        let mut proceed = |builder: &mut Self, entry: Option<[Val; 2]>| {
            let Some(entry) = entry else { return builder.go_to(exit) };
            let nil = builder.nil();
            builder.write(control, entry[0]);
            (0..results.into())
                .for_each(|index| builder.write(first + index, entry.get(index).copied().unwrap_or(nil)));
            builder.go_to(body as usize)
        };
        let builtin =
            site.iterator.filter(|_| !self.is_generic(&site) && !site.saw(seen::VARIED_ITERATOR | seen::METATABLE));
        if let Some(kind @ (Intrinsic::Next | Intrinsic::IpairsIterator)) = builtin {
            let iterator = self.read_as(state, Types::of(Tag::Native))?;
            if self
                .known_value(iterator)
                .and_then(|value| value.as_native())
                .is_none_or(|native| native.intrinsic() != kind)
            {
                let kind = self.word(kind as u64);
                let place = Place::Object(layout::NATIVE_INTRINSIC);
                self.guard(self.holds(Width::Byte, place, &[iterator.bits], kind, region::NONE), Reason::Callee)?;
            }
            let table = self.read_as(state + 1, Types::TABLE)?;
            let table = self.real(table).bits;
            return if kind == Intrinsic::Next {
                self.next_entry(table, control, closing, &mut proceed)
            } else {
                self.next_item(table, control, &mut proceed)
            };
        }
        self.prepare_exit();
        let arguments = [state, state + 1, control].map(|slot| self.read(slot));
        arguments.into_iter().enumerate().for_each(|(index, value)| self.write(first + index, value));
        // As in the interpreter, a call leaves the position of a loop over `next` unknown.
        if self.likely_in(first, site.callee) != Types::of(Tag::Closure) || self.is_generic(&site) {
            self.forget_position(closing);
        }
        self.call(first, 2, Some(results.into()), None)?;
        self.state.top = Top::None;
        let key = self.read(first);
        let is_nil = self.is(key, Types::NIL);
        self.either(!is_nil, |builder, goes_on| {
            if !goes_on {
                return builder.go_to(exit);
            }
            let key = builder.read(first);
            builder.write(control, key);
            builder.go_to(body as usize)
        })
    }

    fn forget_position(&mut self, closing: usize) {
        let (value, zero) = (self.read(closing), self.word(0));
        if value.bits != zero && value.types.overlaps(Types::NIL) {
            let is_nil = self.is(value, Types::NIL);
            let bits = self.select(is_nil, zero, value.bits);
            self.write(closing, Val { bits, ..value });
        }
    }

    fn next_item(
        &mut self,
        table: Ref,
        control: usize,
        proceed: &mut dyn FnMut(&mut Self, Option<[Val; 2]>) -> Flow,
    ) -> Flow {
        let (site, before) = (self.site(), self.read_as(control, Types::INTEGER)?);
        let index = self.offset(before.bits, 1);
        let key = self.typed(Tag::Integer, index);
        let mut finish = |builder: &mut Self, value: Val| {
            let is_nil = builder.is(value, Types::NIL);
            builder.either(!is_nil, |builder, goes_on| {
                if !goes_on {
                    builder.guard_plain(table, Event::Index)?;
                    return proceed(builder, None);
                }
                let value = builder.expect(value, site.operands[1])?;
                proceed(builder, Some([key, value]))
            })
        };
        let is_inside = self.has_item(table, index);
        self.either(is_inside, |builder, is_inside| {
            let value = if is_inside {
                builder.item(table, index, Types::ANY)?
            } else if site.saw(seen::HASHED) || site.failures > 0 {
                builder.node(Op::Call(helper!(helpers::raw_get)), &[table, key.tag, index]);
                builder.answer(0, Types::ANY)?
            } else {
                let is_dictionary = builder.has_shape(table, ShapeId::DICTIONARY);
                builder.guard(!is_dictionary, Reason::Shape)?;
                builder.nil()
            };
            finish(builder, value)
        })
    }

    fn next_entry(
        &mut self,
        table: Ref,
        control: usize,
        closing: usize,
        proceed: &mut dyn FnMut(&mut Self, Option<[Val; 2]>) -> Flow,
    ) -> Flow {
        let (site, position, zero) = (self.site(), self.read_as(closing, Types::NIL)?.bits, self.word(0));
        if self.known_integer(position) == Some(0) {
            self.read_as(control, Types::NIL)?;
            self.clobber(region::FLAGS);
        } else {
            self.guard(!self.same(position, zero).once(), Reason::Range)?;
        }
        let mut advance = |builder: &mut Self, position: Ref, entry| {
            let state = builder.typed(Tag::Nil, position);
            builder.write(closing, state);
            proceed(builder, entry)
        };
        if site.saw(seen::ITEM) {
            let (index, mut others) = (self.offset(position, 1), Vec::new());
            let is_inside = self.has_item(table, index);
            let _ = self.branch(is_inside, &mut others).and_then(|()| {
                let value = self.item(table, index, Types::ANY)?;
                let is_nil = self.is(value, Types::NIL);
                self.branch(!is_nil, &mut others)?;
                let entry = [self.typed(Tag::Integer, index), self.expect(value, site.operands[1])?];
                advance(self, index, Some(entry))
            });
            self.merge(others)?;
        }
        let after = self.node(Op::Call(helper!(helpers::next_entry)), &[table, position]);
        self.either(!self.same(after, zero).once(), |builder, goes_on| {
            let entry = if goes_on {
                Some([builder.answer(0, site.operands[0])?, builder.answer(1, site.operands[1])?])
            } else {
                None
            };
            advance(builder, after, entry)
        })
    }
}

extern "C" fn last_index(_: &perilune_runtime::engine::State, start: i64, limit: i64, step: i64) -> i64 {
    perilune_runtime::engine::last_index(start, limit, step).unwrap_or(start)
}
