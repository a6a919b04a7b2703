//! Tests, comparisons and forward jumps.

use perilune_bytecode::CompareOp;
use perilune_platform::internal_abi;

use super::arithmetic::{float_operands, operands, tags};
use super::metamethods::{Then, call_metamethod, proceed_within_limits};
use super::{Next, dispatch, dispatch_apart, faults, proceed, via};
use crate::code::{Op, comparand, form};
use crate::event::Event;
use crate::frame::{Base, Pc};
use crate::operations::Step;
use crate::state::State;
use crate::table::Table;
use crate::value::{Stored, Tag, Value};

/// Each way has its own dispatch. A conditional move would make the next instruction wait for the comparison.
#[inline(always)]
unsafe fn branch(taken: bool, pc: Pc, base: Base, vm: &State) -> Pc {
    if taken { dispatch_apart::<0>(pc.target(), base, vm) } else { dispatch_apart::<1>(pc.next(), base, vm) }
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn jump(pc: Pc, base: Base, vm: &State) -> Pc {
    dispatch(pc.target(), base, vm)
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn not(pc: Pc, base: Base, vm: &State) -> Pc {
    base.at(pc.instr().a).set((!base.at(pc.instr().b.get()).get().is_truthy()).into());
    proceed(pc, base, vm)
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn test<const EXPECT: bool>(pc: Pc, base: Base, vm: &State) -> Pc {
    branch(base.at(pc.instr().a).get().is_truthy() == EXPECT, pc, base, vm)
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn test_set<const EXPECT: bool>(pc: Pc, base: Base, vm: &State) -> Pc {
    let value = base.at(pc.instr().k.get() as u16).get();
    if value.is_truthy() != EXPECT {
        return proceed(pc, base, vm);
    }
    base.at(pc.instr().a).set(value);
    dispatch(pc.target(), base, vm)
}

#[inline(always)]
unsafe fn comparand_of(pc: Pc, base: Base, kind: u8) -> Stored {
    let k = pc.instr().k.get();
    match kind {
        comparand::REGISTER => base.at(k as u16).get(),
        comparand::INTEGER => Value::new(Tag::Integer, k),
        comparand::FLOAT => Value::new(Tag::Float, k),
        comparand::TAG => Value::new(std::mem::transmute::<u8, Tag>(k as u8), 0),
        _ => Value::new(Tag::String, k),
    }
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn equal<const KIND: u8, const EXPECT: bool>(pc: Pc, base: Base, vm: &State) -> Pc {
    if base.at(pc.instr().a).tag() == Tag::Cdata || comparand_of(pc, base, KIND).tag == Tag::Cdata {
        return via(pc, base, vm, equal_slowly);
    }
    equal_without_cdata::<KIND, EXPECT>(pc, base, vm)
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn equal_without_cdata<const KIND: u8, const EXPECT: bool>(pc: Pc, base: Base, vm: &State) -> Pc {
    let (left, right) = (base.at(pc.instr().a).get(), comparand_of(pc, base, KIND));
    let is_plain = |value: Stored| Table::from_address(value.bits as usize).is_plain_for(vm, Event::Equal);
    let is_number = |value: Stored| matches!(value.tag, Tag::Integer | Tag::Float);
    let equal = if left.tag != right.tag {
        if is_number(right) && is_number(left) && KIND != comparand::TAG {
            return via(pc, base, vm, equal_slowly);
        }
        false
    } else if KIND == comparand::TAG {
        true
    } else if right.tag == Tag::Integer || KIND == comparand::SHORT_STRING {
        left.bits == right.bits
    } else if right.tag == Tag::Float {
        f64::from_bits(left.bits) == f64::from_bits(right.bits)
    } else if left.bits == right.bits || right.tag <= Tag::True {
        true
    } else if right.as_string().is_some_and(|string| string.is_short())
        || (right.tag == Tag::Table && is_plain(left) && is_plain(right))
    {
        false
    } else if right.tag == Tag::Table {
        return equal_with_metatables::<EXPECT>(pc, base, vm);
    } else {
        return via(pc, base, vm, equal_slowly);
    };
    branch(equal == EXPECT, pc, base, vm)
}

/// The registers hold different tables, and a metatable may have `__eq`.
#[internal_abi]
#[inline(never)]
unsafe extern "C" fn equal_with_metatables<const EXPECT: bool>(pc: Pc, base: Base, vm: &State) -> Pc {
    let left = Table::from_address(base.at(pc.instr().a).bits() as usize);
    let right = Table::from_address(comparand_of(pc, base, comparand::REGISTER).bits as usize);
    let shares_metatable = left.metatable() == right.metatable();
    if left.has_no_handler(vm, Event::Equal) && (shares_metatable || right.has_no_handler(vm, Event::Equal)) {
        return branch(!EXPECT, pc, base, vm);
    }
    via(pc, base, vm, equal_slowly)
}

#[internal_abi]
unsafe extern "C" fn equal_slowly(pc: Pc, base: Base, vm: &State) -> Next {
    let variant = pc.instr().real.get().0 - Op::EQUAL.0;
    let operands = (base.at(pc.instr().a).get(), comparand_of(pc, base, variant / 2));
    compare(pc, base, vm, CompareOp::Equal, operands, variant % 2 == 1)
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn order<const STRICT: bool, const FORM: u8, const EXPECT: bool>(
    pc: Pc,
    base: Base,
    vm: &State,
) -> Pc {
    #[inline(always)]
    fn holds<T: PartialOrd>(strict: bool, left: T, right: T) -> bool {
        if strict { left < right } else { left <= right }
    }
    let (left, right) = operands(base, FORM, pc.instr().a, pc.instr().k.get());
    if tags(left.tag, right.tag) == tags(Tag::Integer, Tag::Integer) {
        return branch(holds(STRICT, left.bits as i64, right.bits as i64) == EXPECT, pc, base, vm);
    }
    if tags(left.tag, right.tag) == tags(Tag::Float, Tag::Float) {
        let (left, right) = float_operands(base, FORM, pc.instr().a, pc.instr().k.get());
        return match holds(STRICT, left, right) == EXPECT {
            true => dispatch_apart::<2>(pc.target(), base, vm),
            false => dispatch_apart::<3>(pc.next(), base, vm),
        };
    }
    std::hint::cold_path();
    // An integer of 32 bits is exact as a float.
    let exact = |value: Stored| value.as_float().or_else(|| Some(f64::from(i32::try_from(value.as_integer()?).ok()?)));
    let Some((left, right)) = exact(left).zip(exact(right)) else { return via(pc, base, vm, order_slowly) };
    branch(holds(STRICT, left, right) == EXPECT, pc, base, vm)
}

#[internal_abi]
unsafe extern "C" fn order_slowly(pc: Pc, base: Base, vm: &State) -> Next {
    let variant = pc.instr().real.get().0 - Op::ORDER.0;
    let op = if variant / 2 < form::COUNT { CompareOp::Less } else { CompareOp::LessEqual };
    compare(
        pc,
        base,
        vm,
        op,
        operands(base, variant / 2 % form::COUNT, pc.instr().a, pc.instr().k.get()),
        variant % 2 == 1,
    )
}

#[inline(always)]
unsafe fn compare(
    pc: Pc,
    base: Base,
    vm: &State,
    op: CompareOp,
    (left, right): (Stored, Stored),
    expect: bool,
) -> Next {
    match vm.compare(op, left, right) {
        Ok((Step::Done(answer), _)) => {
            let next = if answer.is_truthy() == expect { pc.target() } else { pc.next() };
            proceed_within_limits(pc, Next { pc: next, base }, vm)
        }
        Ok((Step::Call(handler, left, right), negated)) => {
            call_metamethod(pc, base, vm, Then::JumpIf(expect != negated), handler, &[left, right])
        }
        Err(fault) => faults::raise(pc, base, vm, fault),
    }
}
