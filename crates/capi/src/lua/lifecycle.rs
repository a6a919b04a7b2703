//! Making and closing states, and the functions that a host gives one: allocator, panic and warnings.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::rc::Rc;

use perilune_bytecode::Version;
use perilune_runtime::{Options, Runtime};
use perilune_stdlib::system::file::File;

use crate::allocator::{AllocFunction, Allocator, Supply};
use crate::state::{CFunction, PanicFunction, State, kept};
use crate::{boundary, modules, text};

/// `LUA_VERSION_NUM`
pub const VERSION: f64 = 504.0;

const IDENTITY: &str = concat!("$LuaVersion: Lua 5.4 $$Implementation: Perilune ", env!("CARGO_PKG_VERSION"), " $\0");

#[unsafe(no_mangle)]
static lua_ident: [u8; IDENTITY.len()] = *IDENTITY.as_bytes().first_chunk().unwrap();

/// A state that C code has made owns itself, until `lua_close`.
struct Owner(Cell<Option<Runtime>>);

/// Makes every state that C code asks for. Returns null if the allocator refuses what a state starts with.
unsafe fn create(allocator: Rc<Allocator>) -> State {
    let source = Box::new(Supply(allocator.clone()));
    let mut runtime = Runtime::new(Options { version: Version::Lua54, source, ..Options::from_environment() });
    let state = State::of(runtime.lua().main_thread());
    let lua = state.lua();
    #[cfg(feature = "jit")]
    perilune_jit::install(&lua, perilune_jit::Options::from_environment().unwrap_or_default());
    perilune_runtime::locale::always_ask();
    modules::allow_modules(&lua);
    modules::prepare_for_c(&lua);
    if lua.is_overdrawn() {
        return State::NULL;
    }
    lua.set_extension(allocator);
    lua.set_extension(Rc::new(Owner(Some(runtime).into())));
    state
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_newstate(function: AllocFunction, data: *mut c_void) -> State {
    let allocator = Rc::<Allocator>::default();
    allocator.set(function, data);
    create(allocator)
}

unsafe extern "C-unwind" fn report_panic(state: State) -> c_int {
    state.with(|lua| {
        let message = lua.peek().as_string().map_or(&b"error object is not a string"[..], |text| text.as_bytes());
        let line = [b"PANIC: unprotected error in call to Lua API (", message, b")\n"].concat();
        File::errors().write(&line);
    });
    0
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_newstate() -> State {
    let state = create(Rc::default());
    if state != State::NULL {
        lua_atpanic(state, Some(report_panic));
        perilune_stdlib::print_warnings(&mut state.lua());
    }
    state
}

/// C code that closes the command's or a Rust host's state goes on to end the process, so that one is not freed.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_close(state: State) {
    let mut lua = state.lua();
    match lua.extension::<Owner>().map(|owner| owner.0.take()) {
        Some(runtime) => drop(runtime),
        None => lua.close_in_place(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_atpanic(state: State, function: Option<CFunction>) -> Option<CFunction> {
    kept::<PanicFunction>(&state.lua()).0.replace(function)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_version(_: State) -> f64 {
    VERSION
}

/// The limit is fixed, as it has been in the reference since 5.4.3.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setcstacklimit(_: State, _: c_int) -> c_int {
    200
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_getallocf(state: State, data: *mut *mut c_void) -> AllocFunction {
    let (function, its_data) = kept::<Allocator>(&state.lua()).get();
    text::report(data, its_data);
    function
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_setallocf(state: State, function: AllocFunction, data: *mut c_void) {
    let lua = state.lua();
    let allocator = kept::<Allocator>(&lua);
    allocator.set(function, data);
    if lua.extension::<Owner>().is_none() {
        // The command and Rust hosts take memory from the system, which is where an allocator's supply returns it.
        lua.wrap_source(Box::new(Supply(allocator)));
    }
}

type WarnFunction = unsafe extern "C-unwind" fn(*mut c_void, *const c_char, c_int);

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_setwarnf(state: State, function: Option<WarnFunction>, data: *mut c_void) {
    let mut lua = state.lua();
    let main = State::of(lua.main_thread());
    let Some(function) = function else { return lua.set_warning_handler(None) };
    lua.set_warning_handler(Some(Rc::new(move |piece, more| {
        let piece = [piece, b"\0"].concat();
        let arguments = [data as usize, piece.as_ptr() as usize, more.into(), 0];
        main.lua().without_yields(|lua| boundary::call_back(lua, function as usize, arguments)).map(drop)
    })));
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_warning(state: State, piece: *const c_char, more: c_int) {
    state.attempt(|lua| lua.warn(text::bytes(piece), more != 0));
}
