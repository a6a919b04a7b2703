//! What stable Rust cannot say: a jump out of C frames, `setjmp`, and a function with variable arguments.
//!
//! Each processor has the same items:
//! - `Registers` and `call`, which calls a C function after noting all that is needed to come back from it;
//! - `come_back`, which makes that `call` return at once;
//! - `with_setjmp`, which calls `work(data)` and returns when that does or when `longjmp` is given the buffer;
//! - `VaList`, the processor's `va_list`;
//! - `variadic!`, the body of a naked function `f(a, b, ...)` that calls `target(a, b, &mut VaList)`.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;

pub(crate) use processor::{Registers, VaList, call, come_back, variadic, with_setjmp};

type Work = unsafe extern "C-unwind" fn(*mut std::ffi::c_void);

unsafe extern "C" {
    fn _setjmp(buffer: *mut u8) -> std::ffi::c_int;
}
