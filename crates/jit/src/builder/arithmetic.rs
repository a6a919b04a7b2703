//! Arithmetic, the length, and concatenation.

use perilune_bytecode::{ArithOp, Operand, UnaryOp, number};
use perilune_runtime::engine::{Then, helpers, layout};
use perilune_runtime::{Event, Tag};

use super::emit::helper;
use super::facts::region;
use super::state::Val;
use super::{Builder, Flow};
use crate::feedback::seen;
use crate::ir::snapshot::Reason;
use crate::ir::{FloatOp, Op, Ref, Relation, Width, WordOp};
use crate::types::Types;

extern "C" fn float_modulo(left: f64, right: f64) -> f64 {
    number::float_modulo(left, right)
}

extern "C" fn power(base: f64, exponent: f64) -> f64 {
    number::power(base, exponent)
}

impl Builder<'_> {
    /// A number as a float.
    pub fn widen(&mut self, value: Val) -> Ref {
        match self.current(value) {
            Val { types: Types::FLOAT, bits, .. } => bits,
            Val { types: Types::INTEGER, bits, .. } => self.pure(Op::ToFloat, &[bits]),
            value => {
                let (converted, is_integer) = (self.pure(Op::ToFloat, &[value.bits]), self.is(value, Types::INTEGER));
                let converted = self.pure(Op::BitsOfFloat, &[converted]);
                let bits = self.select(is_integer, converted, value.bits);
                self.pure(Op::FloatFromBits, &[bits])
            }
        }
    }

    /// A number as an integer, exiting unless it has exactly that value.
    pub fn exact_integer(&mut self, value: Val) -> Flow<Ref> {
        let value = self.current(value);
        if value.types == Types::INTEGER {
            return Ok(value.bits);
        }
        let float = self.widen(value);
        let integer = self.pure(Op::Truncate, &[float]);
        let back = self.pure(Op::ToFloat, &[integer]);
        self.guard(self.same(back, float), Reason::Number)?;
        let is_integer = self.is(value, Types::INTEGER);
        Ok(self.select(is_integer, value.bits, integer))
    }

    /// A number rounded to an integer, exiting if that is out of range.
    pub fn round_to_integer(&mut self, value: Val, rounding: FloatOp) -> Flow<Ref> {
        let value = self.current(value);
        if value.types == Types::INTEGER {
            return Ok(value.bits);
        }
        let float = self.widen(value);
        let rounded = self.pure(Op::Float(rounding), &[float]);
        let (integer, out_of_range) = (self.pure(Op::Truncate, &[rounded]), self.integer(i64::MIN));
        self.guard(!self.same(integer, out_of_range), Reason::Number)?;
        let is_integer = self.is(value, Types::INTEGER);
        Ok(self.select(is_integer, value.bits, integer))
    }

    /// Builds `then` for each combination of integer and float that the numbers may be.
    pub fn by_number_types<const N: usize>(
        &mut self,
        values: [Val; N],
        then: &mut dyn FnMut(&mut Self, [Val; N]) -> Flow,
    ) -> Flow {
        let values = values.map(|value| self.current(value));
        let Some(index) = values.iter().position(|value| value.types == Types::NUMBER) else {
            return then(self, values);
        };
        let is_integer = self.is(values[index], Types::INTEGER);
        self.either(is_integer, |builder, is_integer| {
            let mut values = values;
            values[index] = builder.narrow(values[index], if is_integer { Types::INTEGER } else { Types::FLOAT });
            builder.by_number_types(values, then)
        })
    }

    pub fn arith(&mut self, op: ArithOp, to: u8, left: Operand, right: Operand) -> Flow {
        let site = self.site();
        let types = [self.likely(left, site.operands[0]), self.likely(right, site.operands[1])];
        let operands = [self.operand(left, types[0])?, self.operand(right, types[1])?];
        if !(types[0] | types[1]).within(Types::NUMBER) {
            return self.operator_metamethod(op.into(), operands, Then::Store);
        }
        let (to, subtracts_constant) = (self.register(to), op == ArithOp::Sub && matches!(right, Operand::Integer(_)));
        let mut finish = |builder: &mut Self, [left, right]: [Val; 2]| {
            let value = match builder.known_integer(right.bits) {
                // The reference adds a negated constant, which makes `-0.0 - 0` positive.
                Some(0) if subtracts_constant => builder.operate(ArithOp::Add, left, right)?,
                _ => builder.operate(op, left, right)?,
            };
            builder.write(to, value);
            Ok(())
        };
        let keeps_integers =
            matches!(op, ArithOp::Add | ArithOp::Sub | ArithOp::Mul | ArithOp::Mod | ArithOp::FloorDiv);
        if keeps_integers && !types.contains(&Types::FLOAT) {
            self.by_number_types(operands, &mut finish)
        } else {
            finish(self, operands)
        }
    }

    /// The operands are numbers, and are known to be integers or not if that decides the result's type.
    fn operate(&mut self, op: ArithOp, left: Val, right: Val) -> Flow<Val> {
        let known = |value| self.known_value(value)?.as_number();
        if let Some(Ok(result)) = known(left).zip(known(right)).map(|(left, right)| number::arith(op, left, right)) {
            return Ok(self.immediate(result.into()));
        }
        let integers = (left.types | right.types) == Types::INTEGER;
        let word_op = match op {
            ArithOp::Add if integers => WordOp::Add,
            ArithOp::Sub if integers => WordOp::Sub,
            ArithOp::Mul if integers => WordOp::Mul,
            ArithOp::Mod if integers => WordOp::Mod,
            ArithOp::FloorDiv if integers => WordOp::FloorDiv,
            ArithOp::And => WordOp::And,
            ArithOp::Or => WordOp::Or,
            ArithOp::Xor => WordOp::Xor,
            ArithOp::Shl | ArithOp::Shr => WordOp::ShiftLeft,
            _ => {
                let (left, right) = (self.widen(left), self.widen(right));
                let result = self.operate_on_floats(op, left, right);
                return Ok(self.typed(Tag::Float, result));
            }
        };
        let (left, mut right) = (self.exact_integer(left)?, self.exact_integer(right)?);
        if op == ArithOp::Shr {
            let zero = self.word(0);
            right = self.compute(WordOp::Sub, zero, right);
        } else if matches!(word_op, WordOp::Mod | WordOp::FloorDiv) {
            let (successor, two) = (self.offset(right, 1), self.word(2));
            self.guard(!self.related(Relation::Below, successor, two), Reason::Number)?;
        }
        let result = self.compute(word_op, left, right);
        Ok(self.typed(Tag::Integer, result))
    }

    fn operate_on_floats(&mut self, op: ArithOp, left: Ref, right: Ref) -> Ref {
        let constant = self.graph.constant(right).map(f64::from_bits);
        // Dividing by a power of two is exactly multiplying by its reciprocal.
        let reciprocal = constant
            .filter(|divisor| divisor.to_bits() << 12 == 0 && divisor.is_normal() && divisor.recip().is_normal());
        let (op, right) = match (op, reciprocal) {
            (ArithOp::Add, _) => (Op::Float(FloatOp::Add), right),
            (ArithOp::Sub, _) => (Op::Float(FloatOp::Sub), right),
            (ArithOp::Mul, _) => (Op::Float(FloatOp::Mul), right),
            (ArithOp::Div, Some(divisor)) => (Op::Float(FloatOp::Mul), self.float(divisor.recip())),
            (ArithOp::Div, None) => (Op::Float(FloatOp::Div), right),
            (ArithOp::FloorDiv, _) => {
                let quotient = self.operate_on_floats(ArithOp::Div, left, right);
                return self.pure(Op::Float(FloatOp::Floor), &[quotient]);
            }
            (ArithOp::Pow, _) if constant == Some(2.0) => (Op::Float(FloatOp::Mul), left),
            (ArithOp::Pow, _) => (Op::CallFloat(helper!(power)), right),
            _ => (Op::CallFloat(helper!(float_modulo)), right),
        };
        self.pure(op, &[left, right])
    }

    pub fn unary(&mut self, op: UnaryOp, to: u8, from: u8) -> Flow {
        let (site, to, from) = (self.site(), self.register(to), self.register(from));
        let types = self.likely_in(from, site.operands[0]);
        let value = self.read_as(from, types)?;
        let finish = |builder: &mut Self, tag, bits| {
            let result = builder.typed(tag, bits);
            builder.write(to, result);
            Ok(())
        };
        match op {
            UnaryOp::Negate if types.within(Types::NUMBER) => self.by_number_types([value], &mut |builder, [value]| {
                let zero = builder.word(0);
                let (tag, bits) = match value.types {
                    Types::INTEGER => (Tag::Integer, builder.compute(WordOp::Sub, zero, value.bits)),
                    _ => (Tag::Float, builder.pure(Op::Float(FloatOp::Negate), &[value.bits])),
                };
                finish(builder, tag, bits)
            }),
            UnaryOp::Complement if types.within(Types::NUMBER) => {
                let (integer, ones) = (self.exact_integer(value)?, self.integer(-1));
                let bits = self.compute(WordOp::Xor, integer, ones);
                finish(self, Tag::Integer, bits)
            }
            UnaryOp::Length if types.within(Types::STRING | Types::TABLE) && !site.saw(seen::METATABLE) => {
                let is_string = self.is(value, Types::STRING);
                self.either(is_string, |builder, is_string| {
                    let length = if is_string {
                        builder.string_length(value.bits)
                    } else {
                        let table = builder.expect(value, Types::TABLE)?;
                        builder.length(table, true)?
                    };
                    finish(builder, Tag::Integer, length)
                })
            }
            UnaryOp::Negate => self.operator_metamethod(Event::Negate, [value; 2], Then::Store),
            UnaryOp::Complement => self.operator_metamethod(Event::Complement, [value; 2], Then::Store),
            _ if types == Types::TABLE => self.operator_metamethod(Event::Length, [value; 2], Then::Store),
            _ => self.interpret(),
        }
    }

    pub fn string_length(&mut self, string: Ref) -> Ref {
        let value = self.typed(Tag::String, string);
        match self.known_value(value).and_then(|value| value.as_string()) {
            Some(known) => self.word(known.len() as u64),
            None => self.load(Width::Word, layout::STRING_LENGTH, string, region::NONE),
        }
    }

    pub fn concat(&mut self, first: u8, count: usize) -> Flow {
        if !self.site().operands[0].within(Types::STRING | Types::NUMBER) {
            return self.interpret();
        }
        let first = self.register(first);
        (first..first + count).for_each(|slot| self.flush(slot));
        let arguments = [self.slot_address(first), self.word(count as u64)];
        let joined = self.ask(helper!(helpers::join), &arguments)?;
        // The helper may have replaced numbers with their texts.
        (first..first + count).for_each(|slot| *self.state.slot_mut(slot) = super::state::Slot::UNKNOWN);
        let joined = self.typed(Tag::String, joined);
        self.write(first, joined);
        Ok(())
    }
}
