//! Microsoft's calling convention for x86-64, with the unwind tables of Windows.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

/// The stack pointer of [`call_saving`], whose frame has the other registers.
pub type Registers = MaybeUninit<usize>;

type Word = MaybeUninit<usize>;

#[inline(always)]
pub unsafe fn call(saved: *mut Registers, function: usize, [first, second, third, fourth]: [Word; 4]) -> usize {
    call_saving(first, second, third, fourth, saved, function)
}

/// The places of a callee's first four arguments, ten vector registers, and a word that aligns the stack.
const FRAME: usize = 32 + 160 + 8;

/// Saves every register that a callee has to. Inline assembly could not move the stack pointer and keep the unwind
/// tables true.
#[unsafe(naked)]
unsafe extern "C-unwind" fn call_saving(_: Word, _: Word, _: Word, _: Word, _: *mut Registers, _: usize) -> usize {
    naked_asm!(
        ".seh_proc {this}",
        ".irp register, rbp, rbx, rsi, rdi, r12, r13, r14, r15",
        r"push \register",
        r".seh_pushreg \register",
        ".endr",
        "sub rsp, {frame}",
        ".seh_stackalloc {frame}",
        ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        r"movaps [rsp + 16 * (\number - 4)], xmm\number",
        r".seh_savexmm xmm\number, 16 * (\number - 4)",
        ".endr",
        ".seh_endprologue",
        "mov rax, [rsp + {fifth}]",
        "mov [rax], rsp",
        "call [rsp + {fifth} + 8]",
        // A function that returns has kept the registers. The unwinder must not take this place for an epilogue.
        "nop",
        "add rsp, {frame} + 64",
        "ret",
        ".seh_endproc",
        this = sym call_saving,
        frame = const FRAME,
        fifth = const FRAME + 64 + 8 + 32,
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn come_back(saved: *const Registers) -> ! {
    naked_asm!(
        "mov rsp, [rcx]",
        ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        r"movaps xmm\number, [rsp + 16 * (\number - 4)]",
        ".endr",
        "add rsp, {frame}",
        ".irp register, r15, r14, r13, r12, rdi, rsi, rbx, rbp",
        r"pop \register",
        ".endr",
        "xor eax, eax",
        "ret",
        frame = const FRAME,
    )
}

/// Label 2 is the handler.
#[unsafe(naked)]
pub unsafe extern "C" fn call_catching(call: *const crate::Call, caught: *mut *mut c_void) -> usize {
    naked_asm!(
        ".seh_proc {this}",
        ".seh_handler {personality}, @unwind, @except",
        "sub rsp, 40",
        ".seh_stackalloc 40",
        ".seh_endprologue",
        "mov [rsp + 32], rdx",
        "mov rax, rcx",
        "mov rcx, [rax + 8]",
        "mov rdx, [rax + 16]",
        "mov r8, [rax + 24]",
        "mov r9, [rax + 32]",
        "call [rax]",
        "nop",
        "3: add rsp, 40",
        "ret",
        "2: mov rcx, [rsp + 32]",
        "mov [rcx], rax",
        "jmp 3b",
        ".pushsection .text",
        ".seh_handlerdata",
        ".long 2b - {this}",
        ".popsection",
        ".seh_endproc",
        this = sym call_catching,
        personality = sym personality,
    )
}

/// The data is the handler's distance from the start of the function.
#[cfg(not(target_env = "msvc"))]
pub unsafe fn handler_of(data: usize) -> usize {
    call_catching as *const () as usize + *(data as *const u32) as usize
}

/// MinGW's runtime turns the system's questions about its own exceptions into those of a portable unwinder.
#[allow(unused_variables, reason = "MSVC's runtime does not")]
unsafe extern "C" fn personality(record: usize, frame: usize, context: usize, dispatcher: usize) -> c_int {
    cfg_select! {
        target_env = "gnu" => {
            unsafe extern "C" {
                fn _GCC_specific_handler(_: usize, _: usize, _: usize, _: usize, personality: *const ()) -> c_int;
            }
            _GCC_specific_handler(record, frame, context, dispatcher, crate::boundary::catch_all as *const ())
        }
        _ => {
            const CONTINUE_SEARCH: c_int = 1;
            CONTINUE_SEARCH
        }
    }
}

/// Does nothing, since sanitizers are detected only through ELF's weak symbols.
pub fn cooperate_with_sanitizer() {}

/// The next argument. Each is one word, and a float is among them too.
#[repr(transparent)]
pub struct VaList(*const u64);

pub type PassedList<'a> = VaList;

impl VaList {
    /// The next integer or pointer. The bits above its width are arbitrary.
    pub unsafe fn word(&mut self) -> u64 {
        self.0 = self.0.add(1);
        *self.0.sub(1)
    }

    pub unsafe fn float(&mut self) -> f64 {
        f64::from_bits(self.word())
    }
}

/// The third and the fourth argument go to their places, which are just before the others.
macro_rules! variadic {
    ($target:path) => {
        std::arch::naked_asm!(
            // The entry in the table starts here, whichever symbol names it.
            ".seh_proc {target}",
            "sub rsp, 40",
            ".seh_stackalloc 40",
            ".seh_endprologue",
            "lea rax, [rsp + 64]",
            "mov [rax], r8",
            "mov [rax + 8], r9",
            "lea r8, [rsp + 32]",
            "mov [r8], rax",
            "call {target}",
            "nop",
            "add rsp, 40",
            "ret",
            ".seh_endproc",
            target = sym $target,
        )
    };
}
pub(crate) use variadic;
