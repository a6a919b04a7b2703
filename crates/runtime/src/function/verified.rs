//! Code that is safe to run.
//!
//! The interpreter and the JIT check no operand, while a [`Prototype`] is plain data that anyone can fill in. So a
//! state takes only this type, which comes from the compiler or through the verifier, and cannot be changed.

use std::ops::Deref;
use std::sync::Arc;

use perilune_bytecode::{Prototype, Version, chunk};

/// The main function of a chunk that has been compiled or verified. There is no other way to make one:
///
/// ```compile_fail,E0423
/// let forged = perilune_runtime::Verified(std::sync::Arc::new(perilune_bytecode::Prototype::default()));
/// ```
#[derive(Clone, Debug)]
pub struct Verified(pub(crate) Arc<Prototype>);

impl Verified {
    /// See [`perilune_compiler::compile`].
    pub fn compile(
        source: &[u8],
        chunk_name: &[u8],
        version: Version,
        poll: &mut dyn FnMut(usize) -> bool,
    ) -> Result<Verified, perilune_compiler::Error> {
        perilune_compiler::compile(source, chunk_name, version, poll).map(|main| Verified(Arc::new(main)))
    }

    /// See [`chunk::load_polling`].
    pub fn load(
        bytes: &[u8],
        chunk_name: &[u8],
        version: Version,
        poll: &mut dyn FnMut(usize) -> bool,
    ) -> Result<Verified, String> {
        chunk::load_polling(bytes, chunk_name, version, poll).map(|main| Verified(Arc::new(main)))
    }
}

impl Deref for Verified {
    type Target = Prototype;

    fn deref(&self) -> &Prototype {
        &self.0
    }
}
