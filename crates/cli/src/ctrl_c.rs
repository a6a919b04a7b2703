//! Ctrl-C. While Lua code runs, the first becomes the error "interrupted!" and a second ends the process.

use std::ffi::c_int;
use std::sync::OnceLock;

use perilune_runtime::Interrupter;

static TARGET: OnceLock<Interrupter> = OnceLock::new();

/// Names the state that Ctrl-C interrupts.
pub fn direct_at(interrupter: Interrupter) {
    TARGET.get_or_init(|| interrupter);
}

extern "C" fn on_signal(_: c_int) {
    if let Some(target) = TARGET.get() {
        target.ctrl_c();
    }
}

fn set_handler(handler: libc::sighandler_t) {
    // SAFETY: a `sigaction` of zeros is valid, and the handler only reads and writes atomics.
    unsafe {
        // Without `SA_RESTART`, a script that is waiting for input is interrupted too.
        let action = libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_RESETHAND, ..std::mem::zeroed() };
        libc::sigaction(libc::SIGINT, &action, std::ptr::null_mut());
    }
}

pub fn while_catching<T>(work: impl FnOnce() -> T) -> T {
    set_handler(on_signal as extern "C" fn(c_int) as libc::sighandler_t);
    let result = work();
    set_handler(libc::SIG_DFL);
    result
}
