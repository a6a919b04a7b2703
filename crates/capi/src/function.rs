//! C functions as Lua values, and the reverse.
//!
//! A C function is a native one whose code is [`trampoline`] and whose extra word is the address to call. Without
//! upvalues it is the same value each time that it is pushed, as in the reference.

use std::ffi::{c_int, c_void};
use std::sync::{Mutex, PoisonError};

use perilune_runtime::{Continued, Intrinsic, Lua, Native, NativeFn, Outcome, Result, Table, Value};

use crate::state::{CFunction, State, root};
use crate::{boundary, text};

/// Calls a C function or a continuation in the top frame, and returns what it says.
#[inline(always)]
pub unsafe fn run(lua: &mut Lua<'_>, function: usize, status: c_int, context: usize) -> Result<Outcome> {
    match boundary::enter(lua, function, [State::of(lua.thread()).address(), status as usize, context, 0]) {
        Ok(count) => finish(lua, count as u32 as usize),
        Err(exit) => exit,
    }
}

/// Returns the top `count` values, once the slots that are to be closed have been.
#[inline(always)]
pub fn finish(lua: &Lua<'_>, count: usize) -> Result<Outcome> {
    if lua.has_marked_from(1) { close_next(lua, count) } else { lua.results(count) }
}

#[cold]
#[inline(never)]
fn close_next(lua: &Lua<'_>, count: usize) -> Result<Outcome> {
    fn closed(lua: &mut Lua<'_>, continued: Continued) -> Result<Outcome> {
        lua.discard(continued.results);
        finish(lua, lua.pop().as_integer().unwrap_or(0) as usize)
    }
    lua.push(count as i64);
    lua.call_then(lua.stage_close(1).expect("the frame has a marked value"), closed)
}

fn trampoline(lua: &mut Lua<'_>) -> Result<Outcome> {
    // SAFETY: only `closure` makes functions with this code, and its caller vouches for the address.
    unsafe { run(lua, lua.callee().unwrap_unchecked().extra(), 0, 0) }
}

/// The one address of [`trampoline`], by which C functions are known.
static TRAMPOLINE: NativeFn = trampoline;

/// A new C closure.
pub unsafe fn closure<'a>(lua: &'a Lua<'_>, function: CFunction, upvalues: &[Value<'_>]) -> Native<'a> {
    Native::with(lua, TRAMPOLINE, Intrinsic::None, function as usize, upvalues)
}

fn known<'a>(lua: &'a Lua<'_>) -> Table<'a> {
    lua.foreign_root(root::FUNCTIONS).as_table().unwrap_or_else(|| {
        let table = Table::new(lua);
        lua.set_foreign_root(root::FUNCTIONS, table);
        table
    })
}

fn key(function: CFunction) -> Value<'static> {
    Value::light_userdata(function as *mut c_void)
}

/// The value of a C function without upvalues.
pub unsafe fn light<'a>(lua: &'a Lua<'_>, function: CFunction) -> Native<'a> {
    known(lua).get(lua, key(function)).as_native().unwrap_or_else(|| {
        let native = closure(lua, function, &[]);
        // Pushing such a function never fails, so without the memory to remember it, it is made again next time.
        let _ = known(lua).set(lua, key(function), native.into());
        native
    })
}

/// The address by which C can call a native function, or push it again.
pub fn address_of(lua: &Lua<'_>, native: Native<'_>) -> Option<CFunction> {
    if native.code_address() == TRAMPOLINE as usize {
        // SAFETY: `closure` stored it.
        return Some(unsafe { std::mem::transmute::<usize, CFunction>(native.extra()) });
    }
    let mut lent = LENT.lock().unwrap_or_else(PoisonError::into_inner);
    let code = (native.code_address(), native.extra());
    let number = lent.iter().position(|&known| known == code).unwrap_or(lent.len());
    let proxy = *PROXIES.as_flattened().get(number)?;
    if number == lent.len() {
        lent.push(code);
    }
    known(lua).set(lua, key(proxy), native.into()).ok().map(|()| proxy)
}

/// The code of the Rust function that each proxy stands for.
static LENT: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

macro_rules! proxies {
    ($($row:literal)* ; $columns:tt) => { [$(proxies!($row $columns)),*] };
    ($row:literal [$($column:literal)*]) => { [$(proxy::<$row, $column>),*] };
}

/// C functions that stand for Rust ones, since C code has nothing but an address to tell functions apart by.
static PROXIES: [[CFunction; 16]; 16] =
    proxies!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15]);

unsafe extern "C" fn proxy<const ROW: usize, const COLUMN: usize>(state: State) -> c_int {
    call_for_proxy(state, ROW, COLUMN)
}

#[inline(never)]
unsafe extern "C" fn call_for_proxy(state: State, row: usize, column: usize) -> c_int {
    state.attempt(|lua| {
        let native = known(lua).get(lua, key(PROXIES[row][column])).as_native();
        let native = native.filter(|native| native.code_address() != TRAMPOLINE as usize);
        lua.push(native.ok_or_else(|| lua.error("attempt to call a built-in function of another state"))?);
        call_with_frame(lua)
    })
}

/// Calls the top value with copies of the rest of the frame, as if C code had called it as a C function.
pub fn call_with_frame(lua: &mut Lua<'_>) -> Result<c_int> {
    let arguments = lua.count() - 1;
    (1..=arguments).for_each(|index| lua.push(lua.arg(index)));
    lua.call(arguments).map(|count| count as c_int)
}

/// The file that the running C function's code is in.
pub fn running_file<'a>(lua: &'a Lua<'_>) -> Option<&'a [u8]> {
    let native = lua.callee().filter(|native| native.code_address() == TRAMPOLINE as usize)?;
    // SAFETY: `dladdr` takes any address, and the name lasts while the library is loaded.
    unsafe {
        let mut found = std::mem::zeroed();
        libc::dladdr(native.extra() as *const c_void, &raw mut found);
        text::optional(found.dli_fname)
    }
}
