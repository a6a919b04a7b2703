//! What an index means: a slot from the bottom or the top of the frame, the registry, or an upvalue.

use std::ffi::c_int;

use perilune_runtime::{Table, Value};

use crate::state::Lua;

pub const REGISTRY: c_int = -1_001_000;
/// The type of what is at an index beyond the top.
pub const NO_TYPE: c_int = -1;

/// The value at an acceptable index, if there is one.
#[inline(always)]
pub unsafe fn find(lua: &Lua, index: c_int) -> Option<Value<'_>> {
    if index >= 0 {
        lua.get(index as usize)
    } else if index > REGISTRY {
        Some(lua.get_from_top(-(index as isize) as usize))
    } else if index == REGISTRY {
        Some(lua.registry().into())
    } else {
        lua.callee()?.upvalue((REGISTRY - 1 - index) as usize)
    }
}

/// Like [`find`], with nil for none.
#[inline(always)]
pub unsafe fn value(lua: &Lua, index: c_int) -> Value<'_> {
    find(lua, index).unwrap_or(Value::NIL)
}

/// The table at an index where the manual requires one.
#[inline(always)]
pub unsafe fn table(lua: &Lua, index: c_int) -> Table<'_> {
    value(lua, index).as_table().expect("C code has passed the index of a table")
}

/// The place, from 1, of an index into the frame.
#[inline(always)]
pub fn absolute(lua: &Lua, index: c_int) -> usize {
    if index > 0 { index as usize } else { (lua.count() + 1).wrapping_add_signed(index as isize) }
}

/// Stores at a valid index other than the registry's.
#[inline(always)]
pub fn store(lua: &Lua, index: c_int, value: Value<'_>) {
    if index > REGISTRY {
        lua.set(absolute(lua, index), value);
    } else {
        lua.set_upvalue((REGISTRY - 1 - index) as usize, value);
    }
}

#[inline(always)]
pub fn type_code(value: Option<Value<'_>>) -> c_int {
    value.map_or(NO_TYPE, |value| value.lua_type() as c_int)
}

/// Pushes a value and returns its type.
#[inline(always)]
pub fn push_typed(lua: &Lua, value: Value<'_>) -> c_int {
    lua.push(value);
    value.lua_type() as c_int
}

/// An index from 1 into upvalues or user values, as one from 0. One below 1 is beyond any count.
#[inline]
pub fn from_one(number: c_int) -> usize {
    (number as usize).wrapping_sub(1)
}
