//! Looking at calls in progress, their variables, and the upvalues of functions.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Weak};

use perilune_bytecode::{Prototype, Varargs, short_source};
use perilune_runtime::{Frame, Thread, Value};
use perilune_stdlib::active_lines;

use crate::index::{self, from_one};
use crate::state::{Lua, State, kept};
use crate::text;

/// `lua_Debug`. C code leaves it uninitialised, so it is only reached through pointers, a field at a time.
#[repr(C)]
pub struct Record {
    event: c_int,
    name: *const c_char,
    name_kind: *const c_char,
    kind: *const c_char,
    source: *const c_char,
    source_length: usize,
    line: c_int,
    first_line: c_int,
    last_line: c_int,
    upvalues: u8,
    parameters: u8,
    has_varargs: c_char,
    is_tail_call: c_char,
    first_transferred: u16,
    transferred: u16,
    short_source: [u8; 60],
    /// The private part.
    place: Place,
}

/// Where a call is, in the one word that C code has room for: its thread, and above that the frame's id.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Place(u64);

impl Place {
    /// Addresses fit in 48 bits, and a thread's is a multiple of 16.
    const ALIGNMENT_BITS: u32 = 4;
    const THREAD_BITS: u32 = 48 - Self::ALIGNMENT_BITS;

    fn new(thread: Thread<'_>, frame: usize) -> Place {
        debug_assert!(thread.address().trailing_zeros() >= Self::ALIGNMENT_BITS);
        debug_assert!(frame >> (u64::BITS - Self::THREAD_BITS) == 0);
        Place(thread.address() as u64 >> Self::ALIGNMENT_BITS | (frame as u64) << Self::THREAD_BITS)
    }

    unsafe fn frame(self, lua: &Lua) -> Option<Frame<'_>> {
        let address = (self.0 % (1 << Self::THREAD_BITS)) << Self::ALIGNMENT_BITS;
        let id = (self.0 >> Self::THREAD_BITS) as usize;
        lua.frames(Thread::from_address(address as usize)).find(|frame| frame.id() == id)
    }
}

const _: () = assert!(size_of::<Record>() == 136 && std::mem::offset_of!(Record, short_source) == 68);

impl Record {
    pub fn for_hook(event: c_int, line: c_int, thread: Thread<'_>, frame: usize) -> Record {
        // SAFETY: the fields are numbers and pointers.
        Record { event, line, place: Place::new(thread, frame), ..unsafe { std::mem::zeroed() } }
    }

    pub fn event_and_line(&self) -> (c_int, c_int) {
        (self.event, self.line)
    }
}

/// Copies, each ending in a NUL, of what prototypes hold without one. C code may keep them while the function lives.
#[derive(Default)]
struct Terminated {
    names: RefCell<HashSet<Box<[u8]>>>,
    /// A chunk's name may be its whole text, so that copy goes once its chunk has.
    sources: RefCell<HashMap<*const u8, SourceCopy>>,
}

struct SourceCopy {
    original: Weak<[u8]>,
    copy: Box<[u8]>,
}

fn lasting_name(lua: &Lua, name: Option<&[u8]>) -> *const c_char {
    let Some(name) = name else { return null() };
    let (name, copies) = ([name, b"\0"].concat().into_boxed_slice(), kept::<Terminated>(lua));
    let mut names = copies.names.borrow_mut();
    if !names.contains(&name) {
        names.insert(name.clone());
    }
    names.get(&name).map_or(null(), |name| name.as_ptr().cast())
}

fn lasting_source(lua: &Lua, source: &Arc<[u8]>) -> *const c_char {
    let copies = kept::<Terminated>(lua);
    let mut sources = copies.sources.borrow_mut();
    if sources.len() == sources.capacity() {
        sources.retain(|_, source| source.original.strong_count() > 0);
        let live = sources.len();
        sources.reserve(live + 1);
    }
    let new = || SourceCopy { original: Arc::downgrade(source), copy: [source, &b"\0"[..]].concat().into() };
    sources.entry(source.as_ptr()).or_insert_with(new).copy.as_ptr().cast()
}

unsafe fn frame_of(lua: &Lua, record: *const Record) -> Option<Frame<'_>> {
    (*record).place.frame(lua)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_getstack(state: State, level: c_int, record: *mut Record) -> c_int {
    let lua = state.lua();
    let frame = usize::try_from(level).ok().and_then(|level| lua.frames(state.thread()).nth(level));
    frame.inspect(|frame| (*record).place = Place::new(state.thread(), frame.id())).is_some().into()
}

unsafe fn describe_source(lua: &Lua, prototype: Option<&Prototype>, record: *mut Record) {
    let fixed = if prototype.is_some() { c"=?" } else { c"=[C]" };
    let source = prototype.and_then(|prototype| prototype.source.as_ref());
    let name = source.map_or(fixed.to_bytes(), |source| source);
    (*record).source = source.map_or(fixed.as_ptr(), |source| lasting_source(lua, source));
    (*record).source_length = name.len();
    let (short, mut padded) = (short_source(name), [0; 60]);
    padded[..short.len()].copy_from_slice(&short);
    (*record).short_source = padded;
    (*record).first_line = prototype.map_or(-1, |prototype| prototype.line_defined as c_int);
    (*record).last_line = prototype.map_or(-1, |prototype| prototype.last_line_defined as c_int);
    (*record).kind = match (*record).first_line {
        -1 => c"C".as_ptr(),
        0 => c"main".as_ptr(),
        _ => c"Lua".as_ptr(),
    };
}

/// Fills in the fields that an option names. Returns whether there is such an option.
unsafe fn describe(lua: &Lua, option: u8, function: Value<'_>, frame: Option<Frame<'_>>, record: *mut Record) -> bool {
    let prototype = function.as_closure().map(|closure| &**closure.proto().prototype());
    match option {
        b'S' => describe_source(lua, prototype, record),
        b'l' => (*record).line = frame.and_then(Frame::line).map_or(-1, |line| line as c_int),
        b'u' => {
            let native_upvalues = function.as_native().map_or(0, |native| native.upvalue_count());
            (*record).upvalues = prototype.map_or(native_upvalues, |prototype| prototype.upvalues.len()) as u8;
            (*record).parameters = prototype.map_or(0, |prototype| prototype.parameters);
            (*record).has_varargs = prototype.is_none_or(|prototype| prototype.varargs != Varargs::None).into();
        }
        b't' => (*record).is_tail_call = frame.is_some_and(Frame::is_tail_call).into(),
        b'n' => {
            let (kind, name) = frame.and_then(Frame::name).unzip();
            (*record).name_kind = lasting_name(lua, Some(kind.unwrap_or("").as_bytes()));
            (*record).name = lasting_name(lua, name.as_deref());
        }
        b'r' => {
            let (first, count) = frame.map_or((0, 0), Frame::transfer);
            ((*record).first_transferred, (*record).transferred) = (first as u16, count as u16);
        }
        _ => return matches!(option, b'f' | b'L'),
    }
    true
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_getinfo(state: State, options: *const c_char, record: *mut Record) -> c_int {
    state.attempt(move |lua| {
        let (options, function, frame) = match text::bytes(options) {
            [b'>', options @ ..] => (options, lua.pop(), None),
            options => {
                let Some(frame) = frame_of(lua, record) else { return Ok(0) };
                (options, frame.function(), Some(frame))
            }
        };
        let unknown = options.iter().filter(|&&option| !describe(lua, option, function, frame, record)).count();
        if options.contains(&b'f') {
            lua.push(function);
        }
        if options.contains(&b'L') {
            lua.push(function.as_closure().map(|closure| active_lines(lua, closure.proto().prototype())).transpose()?);
        }
        Ok((unknown == 0).into())
    })
}

/// Pushes a variable's value and returns its name.
fn push_variable(lua: &Lua, variable: Option<(&[u8], Value<'_>)>) -> *const c_char {
    lasting_name(lua, variable.inspect(|&(_, value)| lua.push(value)).map(|(name, _)| name))
}

/// Drops the value that has been assigned, if there was a variable with this name to take it.
fn finish_assignment(lua: &Lua, name: Option<&[u8]>) -> *const c_char {
    lasting_name(lua, name.inspect(|_| lua.discard(1)))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_getlocal(state: State, record: *const Record, number: c_int) -> *const c_char {
    state.on_frame(move |lua| {
        if record.is_null() {
            let prototype = lua.peek().as_closure().map(|closure| closure.proto().prototype());
            return lasting_name(lua, prototype.and_then(|prototype| prototype.local_name(from_one(number), 0)));
        }
        push_variable(lua, frame_of(lua, record).and_then(|frame| frame.local(number.into())))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_setlocal(state: State, record: *const Record, number: c_int) -> *const c_char {
    state.on_frame(move |lua| {
        finish_assignment(lua, frame_of(lua, record).and_then(|frame| frame.set_local(number.into(), lua.peek())))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_getupvalue(state: State, index: c_int, number: c_int) -> *const c_char {
    state.on_frame(move |lua| push_variable(lua, lua.function_upvalue(index::value(lua, index), from_one(number))))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_setupvalue(state: State, index: c_int, number: c_int) -> *const c_char {
    state.on_frame(move |lua| {
        finish_assignment(lua, lua.set_function_upvalue(index::value(lua, index), from_one(number), lua.peek()))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_upvalueid(state: State, index: c_int, number: c_int) -> *mut c_void {
    state.on_frame(move |lua| lua.upvalue_id(index::value(lua, index), from_one(number)).unwrap_or(null_mut()))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_upvaluejoin(
    state: State,
    target: c_int,
    target_number: c_int,
    source: c_int,
    source_number: c_int,
) {
    state.on_frame(move |lua| {
        let upvalue = index::value(lua, source).as_closure().and_then(|source| source.upvalue(from_one(source_number)));
        if let Some((target, upvalue)) = index::value(lua, target).as_closure().zip(upvalue) {
            target.join_upvalue(lua, from_one(target_number), upvalue);
        }
    });
}
