//! What stable Rust cannot say: a jump out of C frames, `catch`, `setjmp`, and a function with variable arguments.
//!
//! Each convention has the same items:
//! - `Registers` and `call`, which calls a C function after noting all that is needed to come back from it;
//! - `come_back`, which makes that `call` return at once;
//! - `call_catching`, which makes a [`Call`](crate::Call), and stores the address of any exception that ends it;
//! - `handler_of`, the address of that function's handler, from the language-specific data of its frame;
//! - `cooperate_with_sanitizer`, which makes errors leave C frames by `longjmp` if a sanitizer has to see them go;
//! - `VaList`, the convention's `va_list`, and `PassedList`, which is how a function is given one;
//! - `variadic!`, the body of a naked function `f(a, b, ...)` that calls `target(a, b, &mut VaList)`.

cfg_select! {
    windows => {
        mod microsoft_x64;
        pub(crate) use microsoft_x64::*;
    }
    _ => {
        mod elf;
        mod sanitizers;
        pub(crate) use elf::*;
        pub(crate) use sanitizers::cooperate_with_sanitizer;
    }
}
