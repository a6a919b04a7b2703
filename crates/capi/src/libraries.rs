//! The functions of `lualib.h`.

use std::ffi::c_int;

use perilune_stdlib::Library;

use crate::state::State;

macro_rules! openers {
    ($($name:ident => $library:ident,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(state: State) -> c_int {
            state.attempt(|lua| Library::$library.create(lua).map(|library| lua.push(library)));
            1
        }
    )*};
}

openers! {
    luaopen_base => Base,
    luaopen_coroutine => Coroutine,
    luaopen_debug => Debug,
    luaopen_io => Io,
    luaopen_math => Math,
    luaopen_os => Os,
    luaopen_package => Package,
    luaopen_string => String,
    luaopen_table => Table,
    luaopen_utf8 => Utf8,
}

/// A library that `package.loaded` has already is kept, as `luaL_requiref` would keep it.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn luaL_openlibs(state: State) {
    state.attempt(|lua| {
        for library in Library::ALL {
            let loaded = lua.registry().get_named(lua, "_LOADED").as_table();
            match loaded.map(|loaded| loaded.get_named(lua, library.name())).filter(|known| known.is_truthy()) {
                Some(known) => lua.globals().set_named(lua, library.name(), known)?,
                None => library.open(lua)?,
            }
        }
        lua.collect_if_due()
    });
}
