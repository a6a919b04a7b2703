//! What the compiler hands to the runtime: instructions, prototypes and binary chunks.
#![forbid(unsafe_code)]

mod instruction;
mod prototype;
mod version;

pub use instruction::{ArithOp, CompareOp, Count, ForEach, Instruction, Operand, Register, UnaryOp};
pub use prototype::{Capture, Constant, Local, Prototype, Upvalue, Varargs};
pub use version::Version;
