//! The C interface of every version of Lua, binary-compatible with the reference, and the loader of C modules.
//!
//! From the bottom, the modules are `machine` (what depends on the processor), `kept` (what a state holds for C),
//! `boundary` (going into C and leaving it early), `state` and `index` (what C's pointers and indices mean), `running`
//! (a C function's frame), `known` (its identity), `proxies` (built-in functions as C's) and `function` (C functions as
//! Lua values). On those stands the core: `lua` (`lua.h`), `auxiliary` (`lauxlib.h`) and `libraries` (`lualib.h`). It is
//! compiled once, and asks a state's version for constants and layouts. Each of the `layers` adds the functions that
//! only some versions have, or have with other parameters.
//!
//! The crate exports no symbol. One table, [`perilune_abi::with_functions`], gives the [`functions`] their C names: in
//! [`raw`] for Rust, in `perilune-exports` for programs that load modules, and in `perilune-liblua` for the libraries.
//!
//! A function collects garbage only where the reference's does, because C code relies on the rest not doing so.
//!
//! The functions are `"C-unwind"`, since a C++ exception may pass through any of them.
//!
//! The crate is empty except on Linux for x86-64 and AArch64, and on Windows for x86-64.
//!
//! # Safety
//! Every function, and every unsafe function that serves one, has the contract that its version's manual gives it:
//! states are of that version, indices and pointers are valid, and the stack has the values that are to be taken from it.
#![cfg(any(
    all(target_os = "linux", target_arch = "aarch64"),
    all(any(target_os = "linux", windows), target_arch = "x86_64")
))]
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "all share the contract above")]

mod allocator;
mod auxiliary;
mod boundary;
mod function;
mod index;
mod kept;
mod known;
mod layers;
mod libraries;
mod lua;
mod machine;
mod modules;
mod proxies;
pub mod raw;
mod record;
mod running;
mod state;
mod symbols;
mod text;

pub use boundary::{Call, Ending, Exception, Unwinder, set_unwinder};
pub use function::light as c_function;
pub use modules::{allow_modules, choose_exported_version, prepare_for_c};
pub use perilune_platform::function_label;
pub use record::{Debug51, Debug52, Debug54, Debug55, Record};
pub use state::{CFunction, State};
pub use symbols::IDENTITY;

/// The functions of all versions, under their Rust names.
pub mod functions {
    pub use crate::auxiliary::*;
    pub use crate::layers::*;
    pub use crate::lua::*;

    pub mod allocator {
        pub use crate::allocator::{AllocFunction, standard};
    }

    pub mod libraries {
        pub use crate::libraries::*;
    }
}
