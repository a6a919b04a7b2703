//! What compiled code and the C interface need of the C library itself.

pub use crate::system::c_library::WideChar;
#[cfg(not(target_family = "wasm"))]
pub use crate::system::c_library::{fill, free, move_bytes, reallocate};

/// The size of a `long double`, which for some compilers is only a `double`.
pub const LONG_DOUBLE_SIZE: u8 =
    if cfg!(any(target_env = "msvc", all(target_vendor = "apple", target_arch = "aarch64"))) { 8 } else { 16 };

/// Whether bit fields are laid out as by Microsoft's compiler, which MinGW follows.
pub const HAS_MICROSOFT_BIT_FIELDS: bool = cfg!(windows);

/// Whether C functions are called by Microsoft's convention for the processor.
pub const HAS_MICROSOFT_CALLS: bool = cfg!(windows);

/// Whether C follows Apple's departures from Arm's standard, in some of its types and in how it passes arguments.
pub const IS_APPLE_ARM: bool = cfg!(all(target_arch = "aarch64", target_vendor = "apple"));
