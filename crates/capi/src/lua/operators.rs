//! The language's operators, with their metamethods.

use std::ffi::c_int;

use perilune_bytecode::{ArithOp, CompareOp, UnaryOp};

use crate::index;
use crate::state::State;

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_arith(state: State, code: c_int) {
    use ArithOp::*;
    const BINARY: [ArithOp; 12] = [Add, Sub, Mul, Mod, Pow, Div, FloorDiv, And, Or, Xor, Shl, Shr];
    const UNARY: [UnaryOp; 2] = [UnaryOp::Negate, UnaryOp::Complement];
    state.attempt(move |lua| match BINARY.get(code as usize) {
        Some(&op) => lua.arith(op),
        None => lua.unary(UNARY[code as usize - BINARY.len()]),
    });
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_rawequal(state: State, left: c_int, right: c_int) -> c_int {
    state.on_frame(move |lua| {
        index::find(lua, left).zip(index::find(lua, right)).is_some_and(|(left, right)| left.raw_equals(right)).into()
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_compare(state: State, left: c_int, right: c_int, code: c_int) -> c_int {
    state.attempt(move |lua| {
        let Some((left, right)) = index::find(lua, left).zip(index::find(lua, right)) else { return Ok(0) };
        lua.push(left);
        lua.push(right);
        lua.compare([CompareOp::Equal, CompareOp::Less, CompareOp::LessEqual][code as usize]).map(c_int::from)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_concat(state: State, count: c_int) {
    state.attempt(move |lua| {
        lua.concat(count as usize)?;
        lua.collect_if_due()
    });
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_len(state: State, index: c_int) {
    state.attempt(move |lua| {
        lua.push(index::value(lua, index));
        lua.unary(UnaryOp::Length)
    });
}
