//! A call inside a C++ `try` block, which Rust has no way to write. In C++ it would be:
//!
//! ```text
//! try { return function(first, second, third, fourth); }
//! catch (lua_longjmp *) { … } catch (std::exception &) { … } catch (...) { … }
//! ```

use std::arch::naked_asm;

use crate::runtime::{__gxx_personality_v0, LUA_ERROR_TYPE, STANDARD_EXCEPTION_TYPE};

/// The handlers, in the order in which they are tried.
#[derive(Clone, Copy)]
pub enum Handler {
    LuaError,
    Standard,
    Any,
}

/// Both processors return it in the two registers in which the unwinder gives a handler its exception and its number.
#[repr(C)]
pub struct Outcome {
    /// The function's result, or the address of the `_Unwind_Exception`.
    pub value: usize,
    /// Zero, or a handler's number from 1.
    selector: u32,
}

impl Outcome {
    pub fn handler(&self) -> Option<Handler> {
        let index = self.selector.checked_sub(1)?;
        Some([Handler::LuaError, Handler::Standard, Handler::Any][index as usize])
    }
}

/// Calls the function and clears the selector. Label 3 follows the call, and label 4 is where handlers land.
#[cfg(target_arch = "x86_64")]
macro_rules! instructions {
    () => {
        "push rax
        .cfi_adjust_cfa_offset 8
        call r8
        3: xor edx, edx
        4: pop rcx
        .cfi_adjust_cfa_offset -8
        ret"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! instructions {
    () => {
        "stp x29, x30, [sp, -16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov x29, sp
        blr x4
        3: mov x1, 0
        4: ldp x29, x30, [sp], 16
        .cfi_def_cfa_offset 0
        ret"
    };
}

/// The table after the code is the "language-specific data area" that C++'s personality routine reads. In it, the
/// encoding 0x9b is a 32-bit distance to a pointer, 0x1b a distance to the thing itself, and 0xff stands for none.
#[unsafe(naked)]
pub unsafe extern "C" fn call(first: usize, second: usize, third: usize, fourth: usize, function: usize) -> Outcome {
    naked_asm!(
        "2:",
        ".cfi_startproc",
        ".cfi_personality 0x9b, .Lperilune_personality",
        ".cfi_lsda 0x1b, .Lperilune_handlers",
        instructions!(),
        ".cfi_endproc",
        ".pushsection .gcc_except_table.perilune_handlers, \"a\"",
        ".balign 4",
        ".Lperilune_handlers:",
        // Handlers are counted from the function's start. The list of types ends at label 6.
        ".byte 0xff, 0x9b",
        ".uleb128 6f - 5f",
        "5:",
        // One range of code, in four bytes: its start, its length, its landing place and its first action.
        ".byte 0x01, 4",
        ".uleb128 0, 3b - 2b, 4b - 2b, 1",
        // Each action is the number of a type, and the distance to the next action.
        ".byte 1, 1, 2, 1, 3, 0",
        // The types are numbered backwards from the end, and null catches anything.
        ".balign 4",
        ".long 0",
        ".long .Lperilune_standard - .",
        ".long .Lperilune_lua_error - .",
        "6:",
        ".popsection",
        ".pushsection .data.rel.ro.perilune_handlers, \"aw\"",
        ".balign 8",
        ".Lperilune_personality: .quad {personality}",
        ".Lperilune_standard: .quad {standard}",
        ".Lperilune_lua_error: .quad {lua_error}",
        ".popsection",
        personality = sym __gxx_personality_v0,
        standard = sym STANDARD_EXCEPTION_TYPE,
        lua_error = sym LUA_ERROR_TYPE,
    )
}
