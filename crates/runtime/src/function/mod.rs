//! Functions, in Lua and native, and what they are made of.

mod closure;
mod native;
mod proto;
mod upvalue;

pub use closure::Closure;
pub use native::{Intrinsic, Native, NativeFn};
pub use proto::Proto;
pub use upvalue::Upvalue;
