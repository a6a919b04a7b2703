//! The functions of `lua.h`.

pub mod access;
mod calls;
mod chunks;
mod collector;
mod debug;
pub mod format;
pub mod hooks;
pub mod lifecycle;
mod operators;
pub mod push;
mod stack;
pub mod tables;
mod threads;
