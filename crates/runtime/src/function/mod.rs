//! Functions, in Lua and native, and what they are made of.

mod closure;
mod native;
mod proto;
mod upvalue;
mod verified;

pub use closure::{Closure, ClosureData};
pub use native::{Intrinsic, Member, Native, NativeData, NativeFn};
pub use proto::{Proto, ProtoData};
pub use upvalue::{Upvalue, UpvalueData};
pub use verified::Verified;
