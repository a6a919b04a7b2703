//! All that differs between operating systems. No other crate calls one directly, or assumes the size of a page.
//!
//! Each public module holds the types and the rules that every system shares, and takes the rest from a *back end*,
//! which `system` names. So the imports from `system` are the whole of what a new back end has to provide. It may
//! refuse nearly all of it: a state runs without files, processes, threads, locales, libraries or machine code.
//!
//! Lua defines its files, dates and locales as C's, and C modules share them. So the back ends that have a C library
//! go through it rather than through Rust's, and `c` holds what they have in common. Names, commands and other text
//! for the system are bytes, and end at their first zero byte, as in the reference.

mod assembly;
pub mod c_library;
pub mod code;
mod error;
pub mod file;
pub mod library;
pub mod locale;
pub mod math;
pub mod memory;
pub mod names;
pub mod paths;
#[cfg(any(target_family = "wasm", windows, all(test, target_os = "linux", target_env = "gnu")))]
mod portable;
pub mod process;
pub mod program_counter;
pub mod text;
pub mod thread;
pub mod time;

cfg_select! {
    unix => {
        mod c;
        mod unix;
        use unix as system;
    }
    target_family = "wasm" => {
        mod wasm;
        use wasm as system;
        pub use wasm::host;
    }
    windows => {
        mod c;
        mod windows;
        use windows as system;
    }
}

pub use error::{Error, Result, describe};
pub use system::{float, printf};

/// Marks an `extern "C"` function, or its type, that only the interpreter and compiled code call.
///
/// These have one convention for each processor. Windows on x86-64 has fewer registers for arguments and for scratch
/// than System V, and returns a pair in memory, which would cost every handler a frame. So they use System V's there too.
#[cfg(not(all(windows, target_arch = "x86_64")))]
pub use perilune_platform_macros::c as internal_abi;
#[cfg(all(windows, target_arch = "x86_64"))]
pub use perilune_platform_macros::system_v as internal_abi;
