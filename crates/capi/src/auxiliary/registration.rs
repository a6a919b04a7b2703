//! Registering functions, modules and references.

use std::ffi::{c_char, c_int};

use perilune_runtime::{Result, Table, Type, Value};

use super::arguments::check_stack;
use crate::index::{self, REGISTRY};
use crate::lua::lifecycle::VERSION;
use crate::lua::push::push_function;
use crate::lua::tables::{get_field, set_field, set_global};
use crate::state::{CFunction, Lua, State, retrying};
use crate::{function, text};

/// `luaL_Reg`
#[repr(C)]
struct Entry {
    name: *const c_char,
    function: Option<CFunction>,
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_checkversion_(state: State, version: f64, sizes: usize) {
    state.attempt(move |lua| {
        let cause = if sizes != size_of::<i64>() * 16 + size_of::<f64>() {
            "core and library have incompatible numeric types".into()
        } else if version != VERSION {
            format!("version mismatch: app. needs {version:?}, Lua core provides {VERSION:?}")
        } else {
            return Ok(());
        };
        let place = function::running_file(lua).map(|file| [b" (in file '", file, b"')"].concat());
        Err(lua.error([cause.into_bytes(), place.unwrap_or_default()].concat()))
    });
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_setfuncs(state: State, entries: *const Entry, upvalues: c_int) {
    state.attempt(move |lua| {
        check_stack(lua, upvalues as usize, Some(b"too many upvalues"))?;
        for entry in (0..).map(|number| entries.add(number)).take_while(|&entry| !(*entry).name.is_null()) {
            match (*entry).function {
                Some(function) => push_function(lua, function, upvalues as usize),
                None => lua.push(false),
            }
            set_field(lua, -2 - upvalues, text::bytes((*entry).name))?;
        }
        lua.discard(upvalues as usize);
        Ok(())
    });
}

/// Pushes the table in a field, making one if there is none. Returns whether there was one.
unsafe fn push_subtable(lua: &mut Lua, index: c_int, name: &[u8]) -> Result<bool> {
    if get_field(lua, index, name)? == Type::Table as c_int {
        return Ok(true);
    }
    lua.set(lua.count(), Table::new(lua));
    lua.push(lua.peek());
    set_field(lua, if (REGISTRY + 1..0).contains(&index) { index - 2 } else { index }, name)?;
    lua.collect_if_due().map(|()| false)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_getsubtable(state: State, index: c_int, name: *const c_char) -> c_int {
    state.attempt(move |lua| push_subtable(lua, index, text::bytes(name)).map(c_int::from))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_requiref(state: State, name: *const c_char, open: CFunction, is_global: c_int) {
    let name = text::bytes(name);
    state.attempt(move |lua| {
        push_subtable(lua, REGISTRY, b"_LOADED")?;
        get_field(lua, -1, name)?;
        if !lua.peek().is_truthy() {
            lua.discard(1);
            push_function(lua, open, 0);
            text::push(lua, name)?;
            lua.call_for(1, 1)?;
            lua.push(lua.peek());
            set_field(lua, -3, name)?;
        }
        lua.remove(lua.count() - 1);
        if is_global != 0 {
            lua.push(lua.peek());
            set_global(lua, name)?;
        }
        Ok(())
    });
}

/// The key of the first free reference, whose value is the next one, and so on down to zero.
const FREE_LIST: i64 = 3;
const NIL_REFERENCE: c_int = -1;

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_ref(state: State, index: c_int) -> c_int {
    let reserve = move |lua: &Lua| {
        let (table, value) = (index::table(lua, index), lua.peek());
        if value.is_nil() {
            return Ok(NIL_REFERENCE);
        }
        let free = table.get_integer(FREE_LIST).as_integer().unwrap_or(0);
        table.set_integer(lua, FREE_LIST, if free == 0 { Value::from(0) } else { table.get_integer(free) })?;
        let reference = if free == 0 { table.border() + 1 } else { free };
        table.set_integer(lua, reference, value)?;
        Ok(reference as c_int)
    };
    state.attempt(move |lua| retrying(lua, reserve).inspect(|_| lua.discard(1)))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_unref(state: State, index: c_int, reference: c_int) {
    if reference >= 0 {
        state.attempt(move |lua| {
            let table = index::table(lua, index);
            table.set_integer(lua, reference.into(), table.get_integer(FREE_LIST))?;
            Ok(table.set_integer(lua, FREE_LIST, i64::from(reference).into())?)
        });
    }
}
