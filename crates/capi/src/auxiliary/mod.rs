//! The functions of `lauxlib.h`, but for those that make states and load chunks, which are with `lua.h`'s.

mod arguments;
mod buffer;
mod errors;
mod metatables;
mod registration;
