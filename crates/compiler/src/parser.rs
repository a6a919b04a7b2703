//! Checks the grammar by recursive descent, and turns tokens into nodes.
//!
//! Lists and chains of any length are read by loops. Only nesting recurses, and [`Stream::descend`] bounds it.

mod grammar;
mod operators;
mod stream;

use perilune_bytecode::{Prototype, Version};

use crate::error::Parsed;
use crate::meter::Meter;
use crate::workspace::Workspace;
use stream::Stream;

pub fn parse<'a>(
    source: &'a [u8],
    version: Version,
    workspace: &'a mut Workspace,
    meter: Meter<'a>,
) -> Parsed<Prototype> {
    let mut stream = Stream::new(source, version, workspace, meter)?;
    grammar::chunk(&mut stream)?;
    stream.finish()
}
