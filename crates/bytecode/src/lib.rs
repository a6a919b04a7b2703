//! What the compiler hands to the runtime: instructions, prototypes and binary chunks.
#![forbid(unsafe_code)]

mod debug;
mod decode;
mod effects;
mod instruction;
pub mod number;
mod prototype;
mod version;
pub mod word;

pub use debug::short_source;
pub use instruction::{ArithOp, CompareOp, Count, ForEach, Instruction, Operand, Register, UnaryOp};
pub use prototype::{Capture, Constant, Local, Prototype, Upvalue, Varargs};
pub use version::Version;
