//! Perilune's compiler to machine code: a speculative method compiler.
//!
//! `tiers` decides what to compile. `feedback` and `analysis` say what a function does, `builder` turns that into the
//! SSA of `ir`, `codegen` gives it registers, and a back end makes machine code of it. A failed guard goes through `exit`
//! to the interpreter.
//!
//! Where there is no back end, [`install`] does nothing and the state interprets.
#![cfg_attr(not(all(target_arch = "x86_64", unix)), allow(dead_code, unused_imports, reason = "there is no back end"))]

mod analysis;
mod budget;
#[cfg(all(target_arch = "x86_64", unix))]
mod builder;
mod codegen;
#[cfg(all(target_arch = "x86_64", unix))]
mod exit;
mod feedback;
#[cfg(all(target_arch = "x86_64", unix))]
mod function;
#[cfg(all(target_arch = "x86_64", unix))]
mod install;
mod ir;
mod machine;
#[cfg(all(target_arch = "x86_64", unix))]
mod memory;
mod options;
mod report;
#[cfg(all(target_arch = "x86_64", unix))]
mod tiers;
mod types;
#[cfg(all(target_arch = "x86_64", unix))]
mod unit;
#[cfg(all(target_arch = "x86_64", unix))]
mod x64;

use std::cell::RefCell;
use std::rc::Rc;

pub use options::{Mode, Options};
use perilune_runtime::Lua;
pub use report::Report;
#[cfg(all(target_arch = "x86_64", unix))]
use x64 as backend;

/// Gives a new state the compiler, before it has loaded any chunk. Returns the report, if one is wanted and kept.
pub fn install(lua: &Lua<'_>, options: Options) -> Option<Rc<RefCell<Report>>> {
    #[cfg(all(target_arch = "x86_64", unix))]
    if options.mode != Mode::Off && backend::is_supported() {
        let jit = tiers::Jit::new(options);
        let (report, interpreted) = (jit.report(), backend::stubs::call_interpreted as *const () as usize);
        // SAFETY: the stubs and the code that this crate makes keep to the interpreter's rules.
        unsafe { perilune_runtime::engine::install(lua, jit, backend::stubs::trampoline, interpreted) };
        return report;
    }
    let _ = (lua, options);
    None
}
