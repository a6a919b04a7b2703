//! Compiles Lua source to prototypes.
//!
//! ```text
//! bytes → lexer → tokens → parser → nodes → generator → prototype
//! ```
//!
//! The parser knows only the grammar. It hands over the syntax tree a node at a time, children before parents, so
//! no tree is ever stored and errors come in source order. The generator is a stack machine that sees no tokens and
//! never recurses. Time is linear in the source, and only real nesting uses the native stack.
//!
//! Programs can see registers, folded constants and the line of each instruction, through error messages, hooks and
//! the debug library. So the code is the code that the reference would generate. In particular calls, constructors,
//! closures and concatenations work at the first free register, with nothing live above them.
#![forbid(unsafe_code)]

mod error;
mod generator;
mod lexer;
mod parser;
mod symbols;
mod syntax;

use perilune_bytecode::{Prototype, Version};

pub use error::Error;

/// Compiles a chunk. Skipping a file's byte order mark or `#` line is up to the caller.
///
/// `poll` is called every few thousand tokens, and at the end, with an estimate of the bytes that the compilation
/// holds. It returns whether to go on.
pub fn compile(
    source: &[u8],
    chunk_name: &[u8],
    version: Version,
    poll: &mut dyn FnMut(usize) -> bool,
) -> Result<Prototype, Error> {
    let generator = generator::Generator::new(chunk_name, version);
    parser::parse(source, version, generator, poll).map_err(|failure| failure.into_error(chunk_name))
}
