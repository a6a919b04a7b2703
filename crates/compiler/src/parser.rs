//! Checks the grammar by recursive descent, and turns tokens into nodes.
//!
//! Lists and chains of any length are read by loops. Only nesting recurses, and [`Stream::descend`] bounds it.

mod grammar;
mod operators;
mod stream;

use perilune_bytecode::{Prototype, Version};

use crate::error::Parsed;
use crate::generator::Generator;
use stream::Stream;

pub fn parse(
    source: &[u8],
    version: Version,
    generator: Generator,
    poll: &mut dyn FnMut(usize) -> bool,
) -> Parsed<Prototype> {
    let mut stream = Stream::new(source, version, generator, poll)?;
    grammar::chunk(&mut stream)?;
    stream.finish()
}
