//! Loads and stores under computed keys, and the length.

use perilune_platform::internal_abi;

use super::lookup::look_up;
use super::metamethods::{Then, call_metamethod, proceed_within_limits, take_step};
use super::variables::constant;
use super::{Next, dispatch, faults, poll, proceed, via};
use crate::error::Error;
use crate::event::Event;
use crate::frame::{Base, Pc};
use crate::operations::{Fault, Step};
use crate::state::State;
use crate::table::{Node, Table, flag};
use crate::value::{Stored, Tag, Value};

#[inline(always)]
pub unsafe fn finish_get(pc: Pc, base: Base, vm: &State, object: Stored, key: Stored) -> Next {
    take_step(pc, base, vm, vm.index(object, key))
}

#[internal_abi]
type FromHolder = unsafe extern "C" fn(Pc, Base, &State, Table<'static>) -> Next;

/// Like [`via`], for a slow path that takes a table. One that has got so far along a chain need not walk it again.
#[internal_abi]
#[inline(never)]
pub unsafe extern "C" fn via_holder(pc: Pc, base: Base, vm: &State, holder: Table<'static>, slow: FromHolder) -> Pc {
    let next = slow(pc, base, vm, holder);
    dispatch(next.pc, next.base, vm)
}

/// The value for an index within the array, unless a metamethod may apply.
#[inline(always)]
fn plain_item(table: Table<'static>, index: i64) -> Option<Stored> {
    let value = table.item(index)?;
    if value.is_nil() {
        std::hint::cold_path();
        return table.metatable().is_none().then_some(value);
    }
    Some(value)
}

#[internal_abi]
#[inline(always)]
pub unsafe extern "C" fn get(pc: Pc, base: Base, vm: &State) -> Pc {
    let instr = pc.instr();
    let object = base.at(instr.b.get()).get();
    let key = base.at(instr.c.get()).get();
    let Some(value) = object.as_table().zip(key.as_integer()).and_then(|(table, index)| plain_item(table, index))
    else {
        return get_keyed(pc, base, vm);
    };
    base.at(instr.a).set(value);
    proceed(pc, base, vm)
}

#[internal_abi]
#[inline(never)]
unsafe extern "C" fn get_keyed(pc: Pc, base: Base, vm: &State) -> Pc {
    #[internal_abi]
    unsafe extern "C" fn slowly(pc: Pc, base: Base, vm: &State) -> Next {
        finish_get(pc, base, vm, base.at(pc.instr().b.get()).get(), base.at(pc.instr().c.get()).get())
    }
    #[internal_abi]
    unsafe extern "C" fn raw(pc: Pc, base: Base, vm: &State, table: Table<'static>) -> Next {
        let key = base.at(pc.instr().c.get()).get();
        vm.burn_text(key);
        base.at(pc.instr().a).set(table.get(vm, key));
        proceed_within_limits(pc, Next { pc: pc.next(), base }, vm)
    }
    #[internal_abi]
    unsafe extern "C" fn from_holder(pc: Pc, base: Base, vm: &State, holder: Table<'static>) -> Next {
        finish_get(pc, base, vm, holder.into(), base.at(pc.instr().c.get()).get())
    }
    let instr = pc.instr();
    let object = base.at(instr.b.get()).get();
    let key = base.at(instr.c.get()).get();
    let Some(table) = object.as_table() else { return via(pc, base, vm, slowly) };
    let value = match key.as_string() {
        Some(name) if name.is_short() => match look_up(vm, table, name) {
            Ok(value) => value,
            Err(holder) => return via_holder(pc, base, vm, holder, from_holder),
        },
        None if key.tag == Tag::Integer || key.tag.is_object() => {
            let value = table.hash_part().and_then(|part| part.find(key)).map_or(Value::NIL, Node::value);
            if value.is_nil() && table.metatable().is_some() {
                return via(pc, base, vm, slowly);
            }
            value
        }
        _ if table.metatable().is_none() => return via_holder(pc, base, vm, table, raw),
        _ => return via(pc, base, vm, slowly),
    };
    base.at(instr.a).set(value);
    proceed(pc, base, vm)
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn get_item(pc: Pc, base: Base, vm: &State) -> Pc {
    #[internal_abi]
    unsafe extern "C" fn slowly(pc: Pc, base: Base, vm: &State) -> Next {
        finish_get(pc, base, vm, base.at(pc.instr().b.get()).get(), (pc.instr().k.get() as i64).into())
    }
    let instr = pc.instr();
    let table = base.at(instr.b.get()).get().as_table();
    let Some(value) = table.and_then(|table| plain_item(table, instr.k.get() as i64)) else {
        return via(pc, base, vm, slowly);
    };
    base.at(instr.a).set(value);
    proceed(pc, base, vm)
}

#[internal_abi]
pub unsafe extern "C" fn method(pc: Pc, base: Base, vm: &State) -> Next {
    let object = base.at(pc.instr().b.get()).get();
    let key = base.at(pc.instr().c.get()).get();
    base.at(pc.instr().a).plus(1).set(object);
    finish_get(pc, base, vm, object, key)
}

#[inline(always)]
unsafe fn store_operands<const CONSTANT: bool, const ITEM: bool>(pc: Pc, base: Base) -> [Stored; 3] {
    let instr = pc.instr();
    let key = if ITEM { i64::from(instr.b.get()).into() } else { base.at(instr.b.get()).get() };
    [base.at(instr.a).get(), key, if CONSTANT { constant(pc, instr.c.get()) } else { base.at(instr.c.get()).get() }]
}

#[internal_abi]
unsafe extern "C" fn set_slowly<const CONSTANT: bool, const ITEM: bool>(pc: Pc, base: Base, vm: &State) -> Next {
    let [object, key, value] = store_operands::<CONSTANT, ITEM>(pc, base);
    let Some(table) = object.as_table() else { return finish_set(pc, base, vm, [object, key, value], false) };
    if table.has_no_handler(vm, Event::NewIndex) {
        if table.set(vm, key, value).is_ok() {
            vm.burn_text(key);
            return proceed_within_limits(pc, Next { pc: pc.next(), base }, vm);
        }
    } else if let Some(name) = key.as_string().filter(|name| name.is_short()) {
        return match table.replace_in_chain(vm, name, value) {
            Ok(()) => proceed_within_limits(pc, Next { pc: pc.next(), base }, vm),
            Err(holder) => finish_set_from(pc, base, vm, holder.into(), [object, key, value], false),
        };
    }
    finish_set(pc, base, vm, [object, key, value], false)
}

#[internal_abi]
#[inline(never)]
unsafe extern "C" fn set_keyed<const CONSTANT: bool, const ITEM: bool>(pc: Pc, base: Base, vm: &State) -> Pc {
    let [object, key, value] = store_operands::<CONSTANT, ITEM>(pc, base);
    if !object.as_table().is_some_and(|table| table.try_set_node(vm, key, value)) {
        return via(pc, base, vm, set_slowly::<CONSTANT, ITEM>);
    }
    proceed(pc, base, vm)
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn set<const CONSTANT: bool, const ITEM: bool>(pc: Pc, base: Base, vm: &State) -> Pc {
    let [object, key, value] = store_operands::<CONSTANT, ITEM>(pc, base);
    let Some((table, index)) = object.as_table().zip(key.as_integer()) else {
        return set_keyed::<CONSTANT, ITEM>(pc, base, vm);
    };
    let slot = index.wrapping_sub(1) as u64;
    let length = table.array_length() as u64;
    if slot < length {
        if table.items().tag(slot as usize) == Tag::Nil && (table.has(flag::SKIPS) || table.metatable().is_some()) {
            return via(pc, base, vm, set_slowly::<CONSTANT, ITEM>);
        }
    } else {
        let appends = slot == length && slot < table.capacity() as u64 && !value.is_nil();
        if !appends || table.has(flag::SKIPS) || !table.is_plain_for(vm, Event::NewIndex) {
            return set_keyed::<CONSTANT, ITEM>(pc, base, vm);
        }
        table.data().length.set(length as u32 + 1);
    }
    table.items().set(slot as usize, value);
    if vm.needs_barrier(table.object(), value) {
        return remember(pc, base, vm, table, slot as usize);
    }
    proceed(pc, base, vm)
}

#[internal_abi]
#[inline(never)]
#[cold]
unsafe extern "C" fn remember(pc: Pc, base: Base, vm: &State, table: Table<'static>, slot: usize) -> Pc {
    table.remember_item(vm, slot);
    proceed(pc, base, vm)
}

#[inline(always)]
pub unsafe fn finish_set(pc: Pc, base: Base, vm: &State, operands: [Stored; 3], constant: bool) -> Next {
    finish_set_from(pc, base, vm, operands[0], operands, constant)
}

/// `start` is the object, or a table along its chain of `__newindex` that the store is known to reach.
#[inline(never)]
pub unsafe fn finish_set_from(
    pc: Pc,
    mut base: Base,
    vm: &State,
    start: Stored,
    [object, key, value]: [Stored; 3],
    constant: bool,
) -> Next {
    let mut rule = vm.assign(start, key, value, constant);
    if let Err(Fault::Raised(Error::Memory)) = rule {
        // The operands are in registers, upvalues or constants, so they survive.
        base = poll::collect_for_retry(pc, base, vm);
        rule = vm.assign(object, key, value, constant);
    }
    match rule {
        Ok(Step::Done(_)) => proceed_within_limits(pc, Next { pc: pc.next(), base }, vm),
        Ok(Step::Call(handler, object, key)) => {
            call_metamethod(pc, base, vm, Then::Discard, handler, &[object, key, value])
        }
        Err(fault) => faults::raise(pc, base, vm, fault),
    }
}

#[cfg_attr(switch_dispatch, inline(always))]
#[internal_abi]
pub unsafe extern "C" fn length(pc: Pc, base: Base, vm: &State) -> Pc {
    #[internal_abi]
    unsafe extern "C" fn slowly(pc: Pc, base: Base, vm: &State) -> Next {
        take_step(pc, base, vm, vm.length(base.at(pc.instr().b.get()).get()))
    }
    #[internal_abi]
    #[inline(never)]
    unsafe extern "C" fn with_metatable(pc: Pc, base: Base, vm: &State, table: Table<'static>, border: usize) -> Pc {
        if !table.has_no_handler(vm, Event::Length) {
            return via(pc, base, vm, slowly);
        }
        base.at(pc.instr().a).set((border as i64).into());
        proceed(pc, base, vm)
    }
    let value = base.at(pc.instr().b.get()).get();
    let length = match value.as_table() {
        Some(table) => match table.obvious_border() {
            Some(border) if table.is_plain_for(vm, Event::Length) => Some(border),
            Some(border) => return with_metatable(pc, base, vm, table, border),
            None => None,
        },
        None => value.as_string().map(|string| string.len()),
    };
    let Some(length) = length else { return via(pc, base, vm, slowly) };
    base.at(pc.instr().a).set((length as i64).into());
    proceed(pc, base, vm)
}
