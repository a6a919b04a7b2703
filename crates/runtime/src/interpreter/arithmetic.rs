//! Arithmetic and bitwise operations.

use perilune_bytecode::{ArithOp, number};

use super::metamethods::take_step;
use super::{Next, proceed, via};
use crate::code::{Op, form};
use crate::frame::{Base, Pc};
use crate::state::State;
use crate::value::{Stored, Tag, Value};

const OPERATORS: [ArithOp; 12] = {
    use ArithOp::{Add, And, Div, FloorDiv, Mod, Mul, Or, Pow, Shl, Shr, Sub, Xor};
    [Add, Sub, Mul, Mod, Pow, Div, FloorDiv, And, Or, Xor, Shl, Shr]
};

/// The two operands in source order, given the register among them and the other as bits or as an offset.
#[inline(always)]
pub unsafe fn operands(base: Base, form: u8, register: u16, other: u64) -> (Stored, Stored) {
    let register = base.at(register).get();
    match form {
        form::REGISTERS => (register, base.at(other as u16).get()),
        form::RIGHT_INTEGER => (register, Value::new(Tag::Integer, other)),
        form::RIGHT_FLOAT => (register, Value::new(Tag::Float, other)),
        form::LEFT_INTEGER => (Value::new(Tag::Integer, other), register),
        form::LEFT_FLOAT.. => (Value::new(Tag::Float, other), register),
    }
}

#[inline(always)]
fn widen(value: Stored) -> Option<f64> {
    value.as_float().or_else(|| value.as_integer().map(|integer| integer as f64))
}

#[inline(always)]
fn on_integers(op: ArithOp, left: i64, right: i64) -> Option<Stored> {
    Some(Value::from(match op {
        ArithOp::Add => left.wrapping_add(right),
        ArithOp::Sub => left.wrapping_sub(right),
        ArithOp::Mul => left.wrapping_mul(right),
        ArithOp::Mod | ArithOp::FloorDiv if right <= 0 => return None,
        ArithOp::Mod => number::modulo(left, right),
        ArithOp::FloorDiv => number::floor_div(left, right),
        ArithOp::And => left & right,
        ArithOp::Or => left | right,
        ArithOp::Xor => left ^ right,
        ArithOp::Shl => number::shift_left(left, right),
        ArithOp::Shr => number::shift_right(left, right),
        ArithOp::Div | ArithOp::Pow => return on_floats(op, left as f64, right as f64),
    }))
}

/// The operations that need no call of a library.
#[inline(always)]
fn on_floats(op: ArithOp, left: f64, right: f64) -> Option<Stored> {
    Some(Value::from(match op {
        ArithOp::Add => left + right,
        ArithOp::Sub => left - right,
        ArithOp::Mul => left * right,
        ArithOp::Div => left / right,
        _ => return None,
    }))
}

pub unsafe extern "C" fn binary<const OP: usize, const FORM: u8>(pc: Pc, base: Base, vm: &State) -> Pc {
    let (instr, op) = (pc.instr(), OPERATORS[OP]);
    let (left, right) = operands(base, FORM, instr.b.get(), instr.k.get());
    let on_floats = |op, left, right: f64| match (op, FORM) {
        // The reference adds a negated constant, which makes `-0.0 - 0` positive.
        (ArithOp::Sub, form::RIGHT_INTEGER) => on_floats(ArithOp::Add, left, 0.0 - right),
        _ => on_floats(op, left, right),
    };
    // Each case ends in its own dispatch, which gives each its own history in the branch predictor.
    if left.tag == Tag::Integer && right.tag == Tag::Integer {
        if let Some(result) = on_integers(op, left.bits as i64, right.bits as i64) {
            base.at(instr.a).set(result);
            return proceed(pc, base, vm);
        }
    } else if let Some(result) =
        left.as_float().zip(right.as_float()).and_then(|(left, right)| on_floats(op, left, right))
    {
        base.at(instr.a).set(result);
        return proceed(pc, base, vm);
    } else if let Some(result) = widen(left).zip(widen(right)).and_then(|(left, right)| on_floats(op, left, right)) {
        base.at(instr.a).set(result);
        return proceed(pc, base, vm);
    }
    via(pc, base, vm, binary_slowly)
}

unsafe extern "C" fn binary_slowly(pc: Pc, base: Base, vm: &State) -> Next {
    let (instr, variant) = (pc.instr(), pc.instr().real.get().0 - Op::ARITH.0);
    let (left, right) = operands(base, variant % form::COUNT, instr.b.get(), instr.k.get());
    take_step(pc, base, vm, vm.arith(OPERATORS[usize::from(variant / form::COUNT)], left, right))
}

pub unsafe extern "C" fn negate(pc: Pc, base: Base, vm: &State) -> Pc {
    unsafe extern "C" fn slowly(pc: Pc, base: Base, vm: &State) -> Next {
        take_step(pc, base, vm, vm.negate(base.at(pc.instr().b.get()).get()))
    }
    let value = base.at(pc.instr().b.get()).get();
    base.at(pc.instr().a).set(match value.tag {
        Tag::Integer => (value.bits as i64).wrapping_neg().into(),
        Tag::Float => (-f64::from_bits(value.bits)).into(),
        _ => return via(pc, base, vm, slowly),
    });
    proceed(pc, base, vm)
}

pub unsafe extern "C" fn complement(pc: Pc, base: Base, vm: &State) -> Pc {
    unsafe extern "C" fn slowly(pc: Pc, base: Base, vm: &State) -> Next {
        take_step(pc, base, vm, vm.complement(base.at(pc.instr().b.get()).get()))
    }
    let Some(integer) = base.at(pc.instr().b.get()).get().as_integer() else { return via(pc, base, vm, slowly) };
    base.at(pc.instr().a).set((!integer).into());
    proceed(pc, base, vm)
}
