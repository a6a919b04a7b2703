//! Functions, in Lua and native, and what they are made of.

mod closure;
mod lowered;
mod native;
mod proto;
mod upvalue;
mod verified;

pub use closure::{Closure, ClosureData};
pub(crate) use lowered::Lowered;
pub use native::{Intrinsic, Member, Native, NativeData, NativeFn};
pub(crate) use proto::Tenure;
pub use proto::{Proto, ProtoData};
pub use upvalue::{Upvalue, UpvalueData};
pub use verified::Verified;
