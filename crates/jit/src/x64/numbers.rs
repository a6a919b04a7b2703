//! Code for arithmetic. A result may share its register with any argument.

use super::allocate::FLOAT_SCRATCH;
use super::assembler::{Alu, Flags, Location, RAX, RCX, RDX, Register, Shift, Size, Unary, at, sse};
use super::{Emitter, Input};
use crate::ir::{FloatOp, Op, Relation, WordOp};

const fn direct(register: Register) -> Location {
    Location::Register(register)
}

impl Emitter<'_> {
    pub(super) fn word(&mut self, op: WordOp, result: Register, left: Input, right: Input) {
        let is_commutative = matches!(op, WordOp::Add | WordOp::Mul | WordOp::And | WordOp::Or | WordOp::Xor);
        let (left, right) = if is_commutative && right.is(result) { (right, left) } else { (left, right) };
        let alu = match (op, left, right, right.small()) {
            (WordOp::Add, Input::At(Location::Register(base)), _, Some(offset)) => {
                return self.code.address(result, at(base, offset));
            }
            (WordOp::Add, Input::At(Location::Register(base)), Input::At(Location::Register(index)), _)
                if base != result =>
            {
                return self.code.address(result, Location::Memory { base, index: Some((index, 0)), offset: 0 });
            }
            (WordOp::Mul, ..) => return self.multiply(result, left, right),
            (WordOp::ShiftLeft, ..) => return self.shift(result, left, right),
            (WordOp::FloorDiv | WordOp::Mod, _, Input::Constant(divisor), _) if (divisor as i64) > 0 => {
                return self.divide_by_constant(op == WordOp::Mod, result, left, divisor);
            }
            (WordOp::FloorDiv | WordOp::Mod, ..) => return self.divide(op == WordOp::Mod, result, left, right),
            (WordOp::And, Input::At(from), Input::Constant(0xFFFF_FFFF), _) => {
                return self.code.load(Size::Dword, result, from);
            }
            (WordOp::Sub, Input::Constant(0), ..) => {
                self.load_word(result, right);
                return self.code.unary(Unary::Negate, result);
            }
            (WordOp::Add, ..) => Alu::Add,
            (WordOp::Sub, ..) => Alu::Sub,
            (WordOp::And, ..) => Alu::And,
            (WordOp::Or, ..) => Alu::Or,
            (WordOp::Xor, ..) => Alu::Xor,
        };
        let work = if right.is(result) && !left.is(result) { RAX } else { result };
        self.load_word(work, left);
        self.combine(alu, work, right);
        self.code.copy(result, work);
    }

    fn multiply(&mut self, result: Register, left: Input, right: Input) {
        match right.small() {
            Some(factor @ 1..) if factor.count_ones() == 1 => {
                self.shift(result, left, Input::Constant(factor.ilog2().into()))
            }
            Some(factor) => {
                let left = self.register(left, RAX);
                self.code.multiply_constant(result, left, factor);
            }
            None => {
                let right = self.readable(right);
                self.load_word(result, left);
                self.code.multiply(result, right);
            }
        }
    }

    fn shift(&mut self, result: Register, value: Input, distance: Input) {
        if let Input::Constant(distance) = distance {
            let (op, distance) =
                (if (distance as i64) < 0 { Shift::Right } else { Shift::Left }, (distance as i64).unsigned_abs());
            self.load_word(result, if distance < 64 { value } else { Input::Constant(0) });
            return self.code.shift(op, result, Some(distance as u8 & 63));
        }
        self.load_word(RCX, distance);
        self.load_word(RAX, value);
        self.code.copy(RDX, RAX);
        self.code.shift(Shift::Left, RAX, None);
        self.code.unary(Unary::Negate, RCX);
        self.code.shift(Shift::Right, RDX, None);
        self.code.test(Size::Qword, direct(RCX), RCX);
        self.code.copy_if(Flags::GREATER, RAX, RDX);
        // Beyond 63 either way, nothing is left.
        self.code.address(RCX, at(RCX, 63));
        self.code.alu_constant(Alu::Compare, Size::Qword, direct(RCX), 127);
        self.code.constant(result, 0);
        self.code.copy_if(Flags::BELOW, result, RAX);
    }

    fn divide_by_constant(&mut self, wants_remainder: bool, result: Register, left: Input, divisor: u64) {
        if divisor.is_power_of_two() {
            self.load_word(result, left);
            return match wants_remainder {
                true => self.combine(Alu::And, result, Input::Constant(divisor - 1)),
                false => self.code.shift(Shift::RightSigned, result, Some(divisor.ilog2() as u8)),
            };
        }
        // Complementing a negative dividend, and then the quotient, rounds downwards. What is divided has 63 bits,
        // for which a reciprocal of 64 bits, rounded up, is exact.
        let reciprocal = (1u128 << (64 + divisor.ilog2())).div_ceil(divisor.into()) as u64;
        self.load_word(RCX, left);
        self.code.shift(Shift::RightSigned, RCX, Some(63));
        self.load_word(RDX, left);
        self.code.alu(Alu::Xor, Size::Qword, RDX, direct(RCX));
        self.code.constant(RAX, reciprocal);
        self.code.unary(Unary::WideMultiply, RDX);
        self.code.shift(Shift::Right, RDX, Some(divisor.ilog2() as u8));
        self.code.alu(Alu::Xor, Size::Qword, RDX, direct(RCX));
        if !wants_remainder {
            return self.code.copy(result, RDX);
        }
        self.multiply(RDX, Input::At(direct(RDX)), Input::Constant(divisor));
        self.load_word(result, left);
        self.code.alu(Alu::Sub, Size::Qword, result, direct(RDX));
    }

    fn divide(&mut self, wants_remainder: bool, result: Register, left: Input, right: Input) {
        let divisor = self.register(right, RCX);
        self.load_word(RAX, left);
        self.code.extend_sign();
        self.code.unary(Unary::SignedDivide, divisor);
        self.code.test(Size::Qword, direct(RDX), RDX);
        let exact = self.code.skip_if(Flags::EQUAL);
        // The processor rounds towards zero, which is one too high when the remainder's sign is not the divisor's.
        let sign = if wants_remainder { RAX } else { RDX };
        self.code.copy(sign, RDX);
        self.code.alu(Alu::Xor, Size::Qword, sign, direct(divisor));
        self.code.shift(Shift::RightSigned, sign, Some(63));
        if wants_remainder {
            self.code.alu(Alu::And, Size::Qword, RAX, direct(divisor));
            self.code.alu(Alu::Add, Size::Qword, RDX, direct(RAX));
        } else {
            self.code.alu(Alu::Add, Size::Qword, RAX, direct(RDX));
        }
        self.code.land(exact);
        self.code.copy(result, if wants_remainder { RDX } else { RAX });
    }

    pub(super) fn float(&mut self, op: FloatOp, result: Register, inputs: &[Input]) {
        let (instruction, right) = match op {
            FloatOp::Add => (sse::ADD, inputs[1]),
            FloatOp::Sub => (sse::SUB, inputs[1]),
            FloatOp::Mul => (sse::MUL, inputs[1]),
            FloatOp::Div => (sse::DIV, inputs[1]),
            FloatOp::Negate | FloatOp::Abs => {
                let (instruction, mask) =
                    if op == FloatOp::Abs { (sse::AND, u64::MAX >> 1) } else { (sse::XOR, 1 << 63) };
                self.load_float(FLOAT_SCRATCH, Input::Constant(mask));
                (instruction, Input::At(direct(FLOAT_SCRATCH)))
            }
            FloatOp::Sqrt | FloatOp::Floor | FloatOp::Ceil => {
                self.load_float(result, inputs[0]);
                return match op {
                    FloatOp::Sqrt => self.code.sse(sse::SQRT, result, direct(result)),
                    _ => self.code.round(result, result, op == FloatOp::Ceil),
                };
            }
        };
        // The operands are never swapped, since of two NaNs the first is the result, and its sign shows.
        let mut right = self.readable(right);
        if right == direct(result) && !inputs[0].is(result) {
            self.code.sse(sse::COPY, FLOAT_SCRATCH, right);
            right = direct(FLOAT_SCRATCH);
        }
        self.load_float(result, inputs[0]);
        self.code.sse(instruction, result, right);
    }

    pub(super) fn convert(&mut self, op: Op, result: Register, input: Input) {
        let from = self.readable(input);
        match op {
            Op::ToFloat => {
                // The conversion keeps the register's upper half, and would wait for it.
                self.code.sse(sse::XOR, result, direct(result));
                self.code.sse(sse::FROM_INTEGER, result, from);
            }
            Op::Truncate => self.code.sse(sse::TRUNCATE, result, from),
            Op::FloatFromBits => self.code.sse(sse::FROM_BITS, result, from),
            _ => {
                let from = self.float_register(input);
                self.code.sse(sse::TO_BITS, from, direct(result));
            }
        }
    }

    pub(super) fn compare_floats(&mut self, relation: Relation, left: Input, right: Input) -> Flags {
        if relation == Relation::Equal {
            let (left, right) = if matches!(right, Input::Constant(_)) { (right, left) } else { (left, right) };
            if let (Input::Constant(left), Input::Constant(right)) = (left, right) {
                self.code.constant(RAX, (f64::from_bits(left) == f64::from_bits(right)).into());
                self.code.test(Size::Dword, direct(RAX), RAX);
                return !Flags::EQUAL;
            }
            let right = self.float_register(right);
            self.load_float(FLOAT_SCRATCH, left);
            self.code.float_equality_mask(FLOAT_SCRATCH, right);
            self.code.sse(sse::TO_BITS, FLOAT_SCRATCH, direct(RAX));
            self.code.test(Size::Dword, direct(RAX), RAX);
            return !Flags::EQUAL;
        }
        // A NaN sets the flags as for "below", so the question is put the other way round.
        let (right, left) = (self.float_register(right), self.readable(left));
        self.code.sse(sse::COMPARE, right, left);
        if relation == Relation::Less { Flags::ABOVE } else { Flags::ABOVE_EQUAL }
    }
}
