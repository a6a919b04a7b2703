//! Lua 5.4's C interface, binary-compatible with the reference, and the loader of C modules.
//!
//! The layers are `machine` (what depends on the processor), `boundary` (going into C and leaving it early), `state`
//! and `index` (what C's pointers and indices mean), `function` (C functions as Lua values) and `proxies` (the
//! reverse). The exported names are on top of those, in `lua` (`lua.h`), `auxiliary` (`lauxlib.h`) and
//! `libraries` (`lualib.h`).
//!
//! A function collects garbage only where the reference's does, because C code relies on the rest not doing so.
//!
//! The exported functions are `"C-unwind"`, since a panic function may throw a C++ exception through any of them.
//!
//! The crate is empty except on Linux for x86-64 and AArch64.
//!
//! # Safety
//! Every exported function, and every unsafe function that serves one, has the contract that the Lua 5.4 manual
//! gives it: states, indices and pointers are valid, and the stack has the values that are to be taken from it.
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(unsafe_op_in_unsafe_fn, reason = "all share the contract above")]

mod allocator;
mod auxiliary;
mod boundary;
mod function;
mod index;
mod libraries;
mod lua;
mod machine;
mod modules;
mod proxies;
mod state;
mod text;

pub use boundary::{Call, Ending, Exception, Unwinder, set_unwinder};
pub use modules::allow_modules;
