//! Perilune under the name of mlua 0.12.
//!
//! Cargo replaces a package only with one of the same name. Patching `mlua` with this one gives every crate of a
//! build the same `Lua`, including those whose manifests the host cannot edit.
#![forbid(unsafe_code)]

pub use perilune::*;
