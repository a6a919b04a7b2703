//! Making nodes. Constants are folded, and what is already known is not done again.

use perilune_bytecode::number;
use perilune_runtime::engine::layout;
use perilune_runtime::{Tag, Value};

use super::facts::{Key, region};
use super::state::{NO_BITS, Val};
use super::{Builder, Flow};
use crate::ir::snapshot::Reason;
use crate::ir::{Arguments, Helper, Op, Place, Ref, Width, WordOp};
use crate::types::{Types, tag_numbered};

/// Names a function of the runtime's, or of this crate's, for compiled code to call.
macro_rules! helper {
    ($function:path) => {
        $crate::ir::Helper { address: $function as *const () as usize, name: &stringify!($function) }
    };
}
pub(super) use helper;

impl<'a> Builder<'a> {
    fn intern(&mut self, op: Op) -> Ref {
        *self.constants.entry(op).or_insert_with(|| self.graph.add(op, &[], None))
    }

    pub fn word(&mut self, bits: u64) -> Ref {
        self.intern(Op::Constant(bits))
    }

    pub fn integer(&mut self, integer: i64) -> Ref {
        self.word(integer as u64)
    }

    pub fn float(&mut self, float: f64) -> Ref {
        self.intern(Op::FloatConstant(float.to_bits()))
    }

    pub fn known_integer(&self, value: Ref) -> Option<i64> {
        self.graph.constant(value).map(|bits| bits as i64)
    }

    pub fn typed(&mut self, tag: Tag, bits: Ref) -> Val {
        Val { tag: self.word(tag as u64), bits, types: Types::of(tag) }
    }

    pub fn nil(&mut self) -> Val {
        self.typed(Tag::Nil, NO_BITS)
    }

    /// A constant that is no object, or that something else keeps alive for as long as the code can run.
    pub fn immediate(&mut self, value: Value<'_>) -> Val {
        let bits = match value.as_float() {
            Some(float) => self.float(float),
            None if value.tag() <= Tag::True => NO_BITS,
            None => self.word(value.bits()),
        };
        self.typed(value.tag(), bits)
    }

    /// Any constant. If it is an object, the code is dropped when it dies.
    pub fn constant(&mut self, value: Value<'_>) -> Val {
        self.references.extend(self.vm.refer_to(value));
        self.immediate(value)
    }

    pub fn is_constant(&self, value: Val) -> bool {
        value.types.single().is_some() && self.graph.constant(value.bits).is_some()
    }

    pub fn known_value(&self, value: Val) -> Option<Value<'a>> {
        let tag = tag_numbered(self.graph.constant(value.tag)? as u8);
        let bits = if tag <= Tag::True { 0 } else { self.graph.constant(value.bits)? };
        // SAFETY: constants are made from live values, and nothing collects during a compilation.
        Some(unsafe { Value::from_parts(tag, bits) })
    }

    pub fn width_of(&self, value: Ref) -> Width {
        if self.graph[value].op.is_float() { Width::Float } else { Width::Word }
    }

    pub fn node(&mut self, op: Op, arguments: &[Ref]) -> Ref {
        let value = self.graph.add(op, arguments, None);
        self.place();
        self.graph[self.block].nodes.push(value);
        value
    }

    /// A node that can exit to the start of the current instruction.
    pub fn exiting_node(&mut self, op: Op, arguments: &[Ref], reason: Reason) {
        let exit = self.snapshot(reason);
        let value = self.node(op, arguments);
        self.graph.nodes[value.0 as usize].exit = Some(exit);
    }

    /// A node whose result stays right until one of the regions is written.
    pub fn remembered(&mut self, op: Op, arguments: &[Ref], regions: u64) -> Ref {
        if let Some(known) = self.state.facts.find(Key::Result(op), arguments) {
            return known.bits;
        }
        let result = self.node(op, arguments);
        self.remember(op, arguments, result, regions);
        result
    }

    pub fn remember(&mut self, op: Op, arguments: &[Ref], bits: Ref, regions: u64) {
        self.state.facts.add(Key::Result(op), arguments, Val { tag: NO_BITS, bits, types: Types::NONE }, regions);
    }

    pub fn pure(&mut self, op: Op, arguments: &[Ref]) -> Ref {
        let first = arguments.first().map(|&argument| &self.graph[argument]);
        match (op, first.map(|node| node.op)) {
            (Op::ToFloat, Some(Op::Constant(bits))) => self.float(bits as i64 as f64),
            (Op::FloatFromBits, Some(Op::Constant(bits))) => self.float(f64::from_bits(bits)),
            (Op::BitsOfFloat, Some(Op::FloatConstant(bits))) => self.word(bits),
            (Op::BitsOfFloat, Some(Op::FloatFromBits)) | (Op::FloatFromBits, Some(Op::BitsOfFloat)) => {
                self.graph[arguments[0]].arguments[0]
            }
            _ => self.remembered(op, arguments, region::NONE),
        }
    }

    pub fn compute(&mut self, op: WordOp, left: Ref, right: Ref) -> Ref {
        use WordOp::{Add, And, FloorDiv, Mod, Mul, Or, ShiftLeft, Sub, Xor};
        match (op, self.known_integer(left), self.known_integer(right)) {
            (_, Some(left), Some(right)) => self.integer(match op {
                Add => left.wrapping_add(right),
                Sub => left.wrapping_sub(right),
                Mul => left.wrapping_mul(right),
                And => left & right,
                Or => left | right,
                Xor => left ^ right,
                ShiftLeft => number::shift_left(left, right),
                FloorDiv => number::floor_div(left, right),
                Mod => number::modulo(left, right),
            }),
            (Add | Mul | And | Or | Xor, Some(_), None) => self.compute(op, right, left),
            (Add | Or | Xor | ShiftLeft, _, Some(0)) | (Mul | FloorDiv, _, Some(1)) => left,
            (Sub, _, Some(constant)) => self.offset(left, constant.wrapping_neg()),
            (Add, _, Some(outer)) if self.graph[left].op == Op::Word(Add) => {
                let inner = [0, 1].map(|index| self.graph[left].arguments[index]);
                match self.known_integer(inner[1]) {
                    Some(constant) => self.offset(inner[0], constant.wrapping_add(outer)),
                    None => self.pure(Op::Word(op), &[left, right]),
                }
            }
            _ => self.pure(Op::Word(op), &[left, right]),
        }
    }

    pub fn offset(&mut self, value: Ref, by: i64) -> Ref {
        let by = self.integer(by);
        self.compute(WordOp::Add, value, by)
    }

    /// A value's payload as a word.
    pub fn payload(&mut self, value: Val) -> Ref {
        let bits = self.real(value).bits;
        if self.graph[bits].op.is_float() { self.pure(Op::BitsOfFloat, &[bits]) } else { bits }
    }

    pub fn load(&mut self, width: Width, offset: i32, object: Ref, regions: u64) -> Ref {
        self.remembered(Op::Load(width, Place::Object(offset)), &[object], regions)
    }

    pub fn store(&mut self, width: Width, place: Place, address: &[Ref], value: Ref) {
        let arguments: Arguments = address.iter().copied().chain([value]).collect();
        self.node(Op::Store(width, place), &arguments);
    }

    pub fn clobber(&mut self, regions: u64) {
        self.state.facts.forget(regions);
        self.state.effects.iter_mut().for_each(|effects| *effects |= regions);
    }

    /// Loads a value that is `known` to be of some types from the places of its tag and its payload, and exits
    /// unless it is `expected`.
    pub fn load_value(&mut self, [tag, bits]: [(Place, &[Ref]); 2], known: Types, expected: Types) -> Flow<Val> {
        let Some(only) = (known & expected).single() else {
            let value = Val {
                tag: self.node(Op::Load(Width::Byte, tag.0), tag.1),
                bits: self.node(Op::Load(Width::Word, bits.0), bits.1),
                types: known,
            };
            let value = known.single().map_or(value, |only| self.typed(only, value.bits));
            return self.expect(value, expected);
        };
        if known.single().is_none() {
            let wanted = self.word(only as u64);
            self.guard(self.holds(Width::Byte, tag.0, tag.1, wanted, region::VOLATILE), Reason::Type)?;
        }
        let loaded = self.node(Op::Load(if only == Tag::Float { Width::Float } else { Width::Word }, bits.0), bits.1);
        Ok(self.typed(only, loaded))
    }

    /// Stores a value that is not virtual. `before` is what is known of the one that it replaces.
    pub fn store_value(&mut self, [tag, bits]: [(Place, &[Ref]); 2], value: Val, before: Types) {
        if value.types.single().is_none() || before != value.types {
            self.store(Width::Byte, tag.0, tag.1, value.tag);
        }
        if !value.types.within(Types::BARE) {
            self.store(self.width_of(value.bits), bits.0, bits.1, value.bits);
        }
    }

    /// Calls a helper, and exits if it declines.
    pub fn ask(&mut self, helper: Helper, arguments: &[Ref]) -> Flow<Ref> {
        let (answer, zero) = (self.node(Op::Call(helper), arguments), self.word(0));
        self.guard(!self.same(answer, zero).once(), Reason::Declined)?;
        Ok(answer)
    }

    /// A value that a helper has just left in the state.
    pub fn answer(&mut self, index: i32, expected: Types) -> Flow<Val> {
        let place = |offset| Place::State(layout::RESULTS + 16 * index + offset);
        self.load_value([(place(layout::SLOT_TAG), &[]), (place(0), &[])], Types::ANY, expected)
    }

    /// The tags of two values in one word, for a helper.
    pub fn tags(&mut self, low: Val, high: Val, more: usize) -> Ref {
        let (eight, more) = (self.word(8), self.word(more as u64));
        let high = self.compute(WordOp::ShiftLeft, high.tag, eight);
        let high = self.compute(WordOp::Or, high, more);
        self.compute(WordOp::Or, low.tag, high)
    }
}
