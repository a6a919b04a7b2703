//! Loading C modules for `require` and `package.loadlib`, and letting C code share the `io` library's files.

mod fitness;

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

pub use fitness::{choose_exported_version, exported_version};
use perilune_abi::Abi;
use perilune_bytecode::chunk;
use perilune_platform::library::{self, Complaint, Library, Scope, Symbols};
use perilune_runtime::{Lua, Native, NativeFn, Outcome, Result};
use perilune_stdlib::{BYTECODE_PREFIX, CStreams, Lookup, NativeLoader, load};

use crate::kept::kept;
use crate::lua::hooks;
use crate::running;
use crate::state::{CFunction, State};
use crate::{function, symbols};

/// Lets `require` and `package.loadlib` load C modules in this state. Another crate has to export the names.
///
/// # Safety
/// Scripts can then run any native code on the machine, and can misuse a module through the debug library.
pub unsafe fn allow_modules(lua: &Lua<'_>) {
    lua.set_extension(Rc::new(NativeLoader(look_up)));
}

/// Readies a state for C code, which most states never meet.
pub unsafe fn prepare_for_c(lua: &Lua<'_>) {
    unsafe fn serve(state: *mut c_void, native: NativeFn) -> c_int {
        let state = std::mem::transmute::<*mut c_void, State>(state);
        state.attempt(|lua| {
            lua.push(Native::new(lua, native));
            running::call_with_frame(lua)
        })
    }
    unsafe fn call(lua: &mut Lua<'_>, close: perilune_stdlib::CFunction) -> Result<Outcome> {
        running::run(lua, close as usize, 0, 0)
    }
    crate::machine::cooperate_with_sanitizer();
    hooks::prepare(lua);
    perilune_stdlib::share_files_with_c(&CStreams { call, serve });
}

/// The libraries that a state has opened, by path. They are closed with it, after its finalizers, last first.
#[derive(Default)]
struct Opened(RefCell<Vec<(Vec<u8>, Library)>>);

impl Drop for Opened {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(drop);
    }
}

impl Opened {
    unsafe fn open(&self, path: &[u8], scope: Scope, abi: Abi) -> std::result::Result<Symbols, Complaint> {
        if let Some((_, library)) = self.0.borrow().iter().find(|(known, _)| known == path) {
            return Ok(library.symbols());
        }
        fitness::check_process(path, abi)?;
        fitness::check_libraries(path, abi)?;
        if exported_version().is_some() {
            library::stand_in_for(&abi.dll_names(), || symbols::addresses(abi))?;
        }
        let library = Library::open(path, scope).map_err(|complaint| fitness::explain(complaint, abi))?;
        fitness::check_imports(path, &library, abi)?;
        let symbols = library.symbols();
        self.0.borrow_mut().push((path.into(), library));
        Ok(symbols)
    }
}

fn look_up(lua: &mut Lua<'_>, path: &[u8], symbol: &[u8]) -> Result<Lookup> {
    let fail = |outcome, message: &[u8]| Ok(lua.string(message).map(|message| lua.push(message)).map(|()| outcome)?);
    let links_only = symbol.starts_with(b"*");
    // SAFETY: whoever allowed modules answers for the code that they run.
    unsafe {
        prepare_for_c(lua);
        let scope = if links_only { Scope::Global } else { Scope::Local };
        let library =
            match kept::<Opened>(lua).open(perilune_platform::text::until_zero(path), scope, Abi::of(lua.version())) {
                Ok(library) => library,
                Err(message) => return fail(Lookup::NoLibrary, &message),
            };
        if links_only {
            lua.push(true);
            return Ok(Lookup::Found);
        }
        let address = match library.find(symbol) {
            Ok(address) => address.as_ptr(),
            Err(message) => return fail(Lookup::NoFunction, &message),
        };
        match symbol.strip_prefix(BYTECODE_PREFIX) {
            Some(name) if lua.version().links_bytecode() => push_linked_chunk(lua, address.cast(), name)?,
            _ => lua.push(function::light(lua, std::mem::transmute::<*mut c_void, CFunction>(address))),
        }
    }
    Ok(Lookup::Found)
}

/// Nothing says how long the chunk at `start` is but the chunk itself, so it is read a byte at a time.
unsafe fn push_linked_chunk(lua: &mut Lua<'_>, start: *const u8, name: &[u8]) -> Result<()> {
    let is_binary = Some(&*start) == chunk::SIGNATURE.first();
    let bytes = chunk::gather(lua.version(), |bytes| -> Result<bool> {
        bytes.try_reserve(1)?;
        bytes.push(*start.add(bytes.len()));
        Ok(is_binary)
    })?;
    let prototype = load::from_bytes(lua, &bytes, name, b"b").map_err(|failure| failure.throw(lua))?;
    load::push_function(lua, &prototype)
}
