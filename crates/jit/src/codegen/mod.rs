//! The part of making machine code that is the same for every processor.
//!
//! A back end describes its [`registers`], has them [allocated](allocate), and then encodes each step of each block
//! in the order of the [`layout`]. It numbers its exits through an [`exits::ExitTable`].

pub mod allocate;
mod check;
pub mod exits;
pub mod layout;
mod liveness;
mod moves;
pub mod registers;
mod spills;
