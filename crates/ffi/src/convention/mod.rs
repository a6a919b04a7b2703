//! Calling conventions. Each platform has the same items:
//!
//! - `Outgoing`, a call of C code. It takes the result's type, then each argument in turn, then makes the call, and
//!   then gives the result. It is told where the variable arguments start.
//!   `abandon` leaves the C frames under a callback, so that the call returns at once.
//! - `Incoming`, the arguments and the result of a callback, which are scalars.
//! - `write_stubs`, which fills a page with the entries of callbacks, one every `STUB_SIZE` bytes. A callback is a record
//!   that starts with a C function, which its entry calls with the record and the `Incoming`.
//! - `IS_SUPPORTED`, without which none of these is used.
//!
//! A scalar travels as the word that [`Scalar::encode`](crate::scalar::Scalar::encode) gives.

cfg_select! {
    all(target_arch = "x86_64", unix) => {
        mod system_v_x64;
        mod x64_stubs;
        use system_v_x64 as platform;
    }
    all(target_arch = "x86_64", windows) => {
        mod microsoft_x64;
        mod x64_stubs;
        use microsoft_x64 as platform;
    }
    all(target_arch = "aarch64", unix) => {
        mod aapcs64;
        use aapcs64 as platform;
    }
    _ => {
        mod unsupported;
        use unsupported as platform;
    }
}

use perilune_platform::c_library::IS_APPLE_ARM;
pub use platform::{IS_SUPPORTED, Incoming, Outgoing, STUB_SIZE, write_stubs};

/// Whether a call of so many scalars can be made knowing only which are floats, as compiled code makes it.
pub fn passes_whole_words(declared: usize, variable: usize) -> bool {
    const SURELY_IN_REGISTERS: usize = 8;
    !IS_APPLE_ARM || (declared <= SURELY_IN_REGISTERS && variable == 0)
}

pub const UNSUPPORTED: &str = "C functions cannot be called on this platform";

/// The convention has no way to pass a value of some type.
pub struct Unpassable;
