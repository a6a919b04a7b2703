//! Living in a process that has AddressSanitizer, ThreadSanitizer or one of their kind.
//!
//! They keep records of each C frame, and learn that frames are gone by intercepting `longjmp`. So under one of them
//! C frames are left through the C library's functions.

use std::ffi::{c_int, c_void};

use super::elf::with_setjmp;
use crate::boundary::{Call, Ending, Unwinder, set_unwinder};

unsafe extern "C" {
    fn longjmp(buffer: *mut u8, value: c_int) -> !;
    /// The address of a function that every sanitizer has, or null.
    static PERILUNE_SANITIZER: *const c_void;
}

// Stable Rust cannot declare a weak symbol, and `dlsym` would miss a sanitizer that is linked statically.
std::arch::global_asm!(
    ".weak __sanitizer_set_report_path",
    ".pushsection .data.rel.ro.PERILUNE_SANITIZER, \"aw\"",
    ".balign 8",
    ".globl PERILUNE_SANITIZER",
    ".hidden PERILUNE_SANITIZER",
    "PERILUNE_SANITIZER:",
    ".quad __sanitizer_set_report_path",
    ".popsection",
);

fn is_sanitized() -> bool {
    // SAFETY: only the dynamic linker writes it.
    unsafe { !PERILUNE_SANITIZER.is_null() }
}

/// Comes before a state first calls C code.
pub fn cooperate_with_sanitizer() {
    static LONGJMP: Unwinder = Unwinder { call, leave };
    if is_sanitized() {
        // SAFETY: the first state that meets C code has come this way before calling any.
        unsafe { set_unwinder(&LONGJMP) };
    }
}

unsafe fn call(call: Call, buffer: *mut u8) -> Ending {
    struct Attempt {
        call: Call,
        ending: Ending,
    }
    unsafe extern "C-unwind" fn run(attempt: *mut c_void) {
        type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize) -> usize;
        let attempt = attempt.cast::<Attempt>();
        let Call { function, arguments: [first, second, third, fourth] } = (*attempt).call;
        let result = std::mem::transmute::<usize, Function>(function)(first, second, third, fourth);
        (*attempt).ending = Ending::Returned(result);
    }
    let mut attempt = Attempt { call, ending: Ending::Left };
    with_setjmp(buffer, run, (&raw mut attempt).cast());
    attempt.ending
}

unsafe fn leave(buffer: *mut u8) -> ! {
    longjmp(buffer, 1)
}
