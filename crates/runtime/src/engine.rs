//! What a compiler needs in order to plug into the runtime.

pub use crate::code::fragment;
use crate::frame::{Base, Pc};
use crate::function::Proto;
use crate::state::State;
use crate::world::Watcher;

/// A compiler, as the runtime sees it.
pub trait Engine: Watcher {
    /// A function is about to run for the first time.
    fn lowered(&self, vm: &State, proto: Proto<'_>);

    /// The fuel ran out in this function. Returns how much to issue next.
    fn sample(&self, vm: &State, proto: Proto<'_>) -> i32;

    /// An observed instruction is about to run. Returns what to run in its place, if anything.
    ///
    /// # Safety
    /// `pc` is an instruction of the Lua frame at `base`.
    unsafe fn observe(&self, vm: &State, pc: Pc, base: Base) -> Option<Pc>;

    /// A major cycle has marked all that lives.
    fn forget_dead(&self, vm: &State);
}
