//! `luaL_Buffer`, whose fields the header's macros use directly.
//!
//! A buffer holds one slot of the stack from start to finish. Its bytes are in the structure itself until they
//! outgrow that, and then in a userdata in the slot, so an error leaves nothing to free.

use std::ffi::{c_char, c_int};

use perilune_runtime::{Result, Value};

use crate::lua::access::string_at;
use crate::lua::push::push_userdata;
use crate::state::{Lua, State};
use crate::text;

const FIRST_CAPACITY: usize = 1024;

/// C code passes it uninitialised, and `start` may point into it, so it is only reached through pointers.
#[repr(C)]
struct Buffer {
    start: *mut u8,
    capacity: usize,
    length: usize,
    state: State,
    first: [u8; FIRST_CAPACITY],
}

/// Makes room for `more` bytes and returns where they go. `above` values are on the stack over the buffer's slot.
#[inline(always)]
unsafe fn make_room(buffer: *mut Buffer, more: usize, above: usize) -> *mut u8 {
    if (*buffer).capacity - (*buffer).length < more {
        (*buffer).state.attempt(move |lua| grow(lua, buffer, more, above));
    }
    (*buffer).start.add((*buffer).length)
}

#[cold]
unsafe fn grow(lua: &mut Lua, buffer: *mut Buffer, more: usize, above: usize) -> Result<()> {
    let needed = (*buffer).length.checked_add(more).ok_or_else(|| lua.error("buffer too large"))?;
    let capacity = needed.max(2 * (*buffer).capacity);
    let start = push_userdata(lua, capacity, 0)?;
    start.copy_from_nonoverlapping((*buffer).start, (*buffer).length);
    let block = lua.pop();
    lua.set(lua.count() - above, block);
    ((*buffer).start, (*buffer).capacity) = (start, capacity);
    Ok(())
}

#[inline(always)]
unsafe fn append(buffer: *mut Buffer, bytes: &[u8], above: usize) {
    make_room(buffer, bytes.len(), above).copy_from(bytes.as_ptr(), bytes.len());
    (*buffer).length += bytes.len();
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_buffinit(state: State, buffer: *mut Buffer) {
    (*buffer).start = (&raw mut (*buffer).first).cast();
    ((*buffer).capacity, (*buffer).length, (*buffer).state) = (FIRST_CAPACITY, 0, state);
    state.on_frame(move |lua| lua.push(Value::light_userdata(buffer.cast())));
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_buffinitsize(state: State, buffer: *mut Buffer, size: usize) -> *mut u8 {
    luaL_buffinit(state, buffer);
    make_room(buffer, size, 0)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_prepbuffsize(buffer: *mut Buffer, size: usize) -> *mut u8 {
    make_room(buffer, size, 0)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_addlstring(buffer: *mut Buffer, start: *const c_char, length: usize) {
    append(buffer, text::counted(start, length), 0);
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_addstring(buffer: *mut Buffer, start: *const c_char) {
    append(buffer, text::bytes(start), 0);
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_addvalue(buffer: *mut Buffer) {
    const TOP: c_int = -1;
    let (state, mut length) = ((*buffer).state, 0);
    let start = state.attempt(|lua| string_at(lua, TOP, &raw mut length)).unwrap_or(std::ptr::null());
    append(buffer, text::counted(start, length), 1);
    state.on_frame(|lua| lua.discard(1));
}

unsafe fn finish(buffer: *mut Buffer) -> *const c_char {
    (*buffer).state.attempt(move |lua| {
        let start = text::push(lua, text::counted((*buffer).start.cast(), (*buffer).length))?;
        lua.remove(lua.count() - 1);
        Ok(start)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_pushresult(buffer: *mut Buffer) {
    finish(buffer);
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_pushresultsize(buffer: *mut Buffer, added: usize) {
    (*buffer).length += added;
    finish(buffer);
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_addgsub(
    buffer: *mut Buffer,
    subject: *const c_char,
    old: *const c_char,
    new: *const c_char,
) {
    let (mut rest, old, new) = (text::bytes(subject), text::bytes(old), text::bytes(new));
    while let Some(start) = memchr::memmem::find(rest, old).filter(|_| !old.is_empty()) {
        append(buffer, &rest[..start], 0);
        append(buffer, new, 0);
        rest = &rest[start + old.len()..];
    }
    append(buffer, rest, 0);
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_gsub(
    state: State,
    subject: *const c_char,
    old: *const c_char,
    new: *const c_char,
) -> *const c_char {
    let mut buffer = std::mem::MaybeUninit::uninit();
    luaL_buffinit(state, buffer.as_mut_ptr());
    luaL_addgsub(buffer.as_mut_ptr(), subject, old, new);
    finish(buffer.as_mut_ptr())
}
