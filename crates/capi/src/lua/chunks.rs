//! Loading and dumping chunks.

use std::ffi::{c_char, c_int, c_void};

use perilune_bytecode::chunk;
use perilune_runtime::{Error, Result};
use perilune_stdlib::load::{self, ANY_MODE, LoadError, Loaded};

use crate::state::{Lua, State, status};
use crate::{boundary, text};

type Reader = unsafe extern "C-unwind" fn(State, *mut c_void, *mut usize) -> *const c_char;
type Writer = unsafe extern "C-unwind" fn(State, *const c_void, usize, *mut c_void) -> c_int;

/// Pushes the function that `loading` gives, or else its error, and returns the status.
unsafe fn push_loaded(state: State, loading: impl FnOnce(&mut Lua) -> Loaded) -> c_int {
    let result = state.with(|lua| {
        let Err(failure) = loading(lua).and_then(|prototype| Ok(load::push_function(lua, &prototype)?)) else {
            // Loading raises no error, so a want of memory is left for the next function that may.
            return match lua.collect_if_due() {
                Err(Error::Fatal) => Err(Error::Fatal),
                _ => Ok(status::OK),
            };
        };
        let code = match failure {
            LoadError::Syntax { .. } => Ok(status::SYNTAX),
            LoadError::File(_) => Ok(status::FILE),
            LoadError::Runtime(error) => Err(error),
        };
        lua.push(lua.error_value(failure.throw(lua)));
        code
    });
    result.unwrap_or_else(|error| state.caught(error))
}

unsafe fn from_bytes(lua: &mut Lua, source: &[u8], name: *const c_char, mode: *const c_char) -> Loaded {
    let (name, mode) = (text::optional(name).unwrap_or(b"?"), text::optional(mode).unwrap_or(ANY_MODE));
    load::persistently(lua, |lua| load::from_bytes(lua, source, name, mode))
}

/// Appends the reader's next piece to `source`. Returns whether there was one.
unsafe fn read_piece(lua: &Lua, reader: Reader, data: *mut c_void, source: &mut Vec<u8>) -> Result<bool> {
    let mut length = 0;
    let arguments = [State::of(lua.thread()).address(), data as usize, &raw mut length as usize, 0];
    let piece = boundary::call_back(lua, reader as usize, arguments)? as *const c_char;
    if piece.is_null() || length == 0 {
        return Ok(false);
    }
    source.try_reserve(length)?;
    source.extend(text::counted(piece, length));
    Ok(true)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_load(
    state: State,
    reader: Reader,
    data: *mut c_void,
    name: *const c_char,
    mode: *const c_char,
) -> c_int {
    push_loaded(state, |lua| {
        let count = lua.count();
        let read = |lua: &mut Lua| chunk::gather(lua.version(), |source| read_piece(lua, reader, data, source));
        let source = lua.without_yields(read).inspect_err(|_| lua.resize(count))?;
        from_bytes(lua, &source, name, mode)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_loadbufferx(
    state: State,
    start: *const c_char,
    length: usize,
    name: *const c_char,
    mode: *const c_char,
) -> c_int {
    push_loaded(state, |lua| from_bytes(lua, text::counted(start, length), name, mode))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_loadstring(state: State, source: *const c_char) -> c_int {
    push_loaded(state, |lua| from_bytes(lua, text::bytes(source), source, std::ptr::null()))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_loadfilex(state: State, path: *const c_char, mode: *const c_char) -> c_int {
    push_loaded(state, |lua| load::from_file(lua, text::optional(path), text::optional(mode).unwrap_or(ANY_MODE)))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_dump(state: State, writer: Writer, data: *mut c_void, strip: c_int) -> c_int {
    state.attempt(|lua| {
        let Some(closure) = lua.peek().as_closure() else { return Ok(1) };
        let prototype = closure.proto().prototype().clone();
        let bytes = chunk::dump_within(&prototype, strip != 0, |size| lua.reserve_memory(size))?;
        let arguments = [state.address(), bytes.as_ptr() as usize, bytes.len(), data as usize];
        lua.without_yields(|lua| boundary::call_back(lua, writer as usize, arguments)).map(|status| status as c_int)
    })
}
