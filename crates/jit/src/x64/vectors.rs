//! Code for vectors: of two numbers with SSE, and of four with AVX2.
//!
//! Some processors are slow at SSE instructions while the upper halves of the registers are in use. So with AVX2 a unit
//! encodes its scalar instructions as AVX too, and clears those halves when it leaves a vector loop.

use super::assembler::{Assembler, Location, Register, sse};
use super::operands::{FLOAT_SCRATCH, Input};
use crate::ir::{FloatOp, Place, VectorOp, WordOp};

const LOAD: [u8; 2] = [0, 0x10];
const STORE: [u8; 2] = [0, 0x11];
const SQRT: [u8; 2] = [0x66, 0x51];
const SHIFT: [u8; 2] = [0x66, 0x73];
const DUPLICATE: [u8; 2] = [0xF2, 0x12];
/// Opcodes after `0F 3A` and `0F 38`.
const ROUND: u8 = 0x09;
const TEST: u8 = 0x17;
const BROADCAST: u8 = 0x19;

/// How many numbers a vector register holds.
pub fn vector_lanes() -> usize {
    if std::arch::is_x86_feature_detected!("avx2") { 4 } else { 2 }
}

fn binary_instruction(op: VectorOp) -> [u8; 2] {
    let opcode = match op {
        VectorOp::Float(FloatOp::Add) => 0x58,
        VectorOp::Float(FloatOp::Mul) => 0x59,
        VectorOp::Float(FloatOp::Sub) => 0x5C,
        VectorOp::Float(FloatOp::Div) => 0x5E,
        VectorOp::MultiplyHalves => 0xF4,
        VectorOp::Word(WordOp::Add) => 0xD4,
        VectorOp::Word(WordOp::Sub) => 0xFB,
        VectorOp::Word(WordOp::And) => 0xDB,
        VectorOp::Word(WordOp::Or) => 0xEB,
        VectorOp::Word(WordOp::Xor) => 0xEF,
        _ => unreachable!("the vectoriser makes no {op:?}"),
    };
    [0x66, opcode]
}

/// Between a register and anywhere.
pub fn copy(code: &mut Assembler, from: Location, to: Location) {
    match (from, to) {
        _ if from == to => {}
        (_, Location::Register(to)) => code.packed(LOAD, to, None, from),
        (Location::Register(from), _) => code.packed(STORE, from, None, to),
        _ => unreachable!("one side is a register"),
    }
}

fn location(input: Input) -> Location {
    let Input::At(location) = input else { unreachable!("no vector is a constant") };
    location
}

/// The register that a vector is in, which is the scratch register if it was spilled.
fn register(code: &mut Assembler, input: Input) -> Register {
    match location(input) {
        Location::Register(register) => register,
        slot => {
            copy(code, slot, Location::Register(FLOAT_SCRATCH));
            FLOAT_SCRATCH
        }
    }
}

fn items(code: &mut Assembler, inputs: &[Input], skipped: u8) -> Location {
    code.place(Place::Item, inputs).plus(8 * i32::from(skipped))
}

/// Sets the flags as for equality if every lane is zero.
pub fn test(code: &mut Assembler, vector: Input) {
    let vector = register(code, vector);
    code.packed_escaped(0x38, TEST, vector, Location::Register(vector));
}

/// An operation without a result.
pub fn perform(code: &mut Assembler, op: VectorOp, inputs: &[Input]) {
    match op {
        VectorOp::Store(skipped) => {
            let from = register(code, inputs[2]);
            let to = items(code, inputs, skipped);
            copy(code, Location::Register(from), to);
        }
        VectorOp::Leave if code.uses_avx() => code.clear_upper_halves(),
        _ => {}
    }
}

/// `takes_float` says which class of register the first argument is in.
pub fn compute(code: &mut Assembler, op: VectorOp, result: Register, inputs: &[Input], takes_float: bool) {
    let destination = Location::Register(result);
    match op {
        VectorOp::Load(skipped) => {
            let from = items(code, inputs, skipped);
            copy(code, from, destination);
        }
        VectorOp::Splat => splat(code, result, inputs[0], takes_float),
        VectorOp::Ramp { first, float } => {
            let word = |lane: u8| if float { f64::from(first + lane).to_bits() } else { u64::from(first + lane) };
            let from = code.pooled_run(&[0, 1, 2, 3].map(word));
            copy(code, from, destination);
        }
        VectorOp::ShiftLeft(distance) => {
            let extension = if distance < 0 { 2 } else { 6 };
            let mut from = Location::Register(register(code, inputs[0]));
            if !code.uses_avx() {
                copy(code, from, destination);
                from = destination;
            }
            code.packed(SHIFT, extension, Some(result), from);
            code.byte(distance.unsigned_abs());
        }
        VectorOp::Float(FloatOp::Sqrt) => {
            let from = register(code, inputs[0]);
            code.packed(SQRT, result, None, Location::Register(from));
        }
        VectorOp::Float(op @ (FloatOp::Floor | FloatOp::Ceil)) => {
            let from = register(code, inputs[0]);
            code.packed_escaped(0x3A, ROUND, result, Location::Register(from));
            code.byte(sse::rounding(op == FloatOp::Ceil));
        }
        _ => binary(code, binary_instruction(op), result, inputs[0], inputs[1]),
    }
}

fn splat(code: &mut Assembler, result: Register, scalar: Input, is_float: bool) {
    let from = match code.readable(scalar) {
        word @ Location::Register(_) if !is_float => {
            code.sse(sse::FROM_BITS, result, word);
            Location::Register(result)
        }
        from => from,
    };
    if code.uses_avx() {
        code.packed_escaped(0x38, BROADCAST, result, from);
    } else {
        code.packed(DUPLICATE, result, None, from);
    }
}

/// As for scalars, the operands are never swapped.
fn binary(code: &mut Assembler, instruction: [u8; 2], result: Register, left: Input, right: Input) {
    if code.uses_avx() {
        let left = register(code, left);
        return code.packed(instruction, result, Some(left), location(right));
    }
    // SSE overwrites its left operand, and wants memory more aligned than a spill slot is.
    let mut right = register(code, right);
    if right == result && !left.is(result) {
        copy(code, Location::Register(right), Location::Register(FLOAT_SCRATCH));
        right = FLOAT_SCRATCH;
    }
    copy(code, location(left), Location::Register(result));
    code.packed(instruction, result, Some(result), Location::Register(right));
}
