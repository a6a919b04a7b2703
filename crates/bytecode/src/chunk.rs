//! Binary chunks, in the reference's format for each version.
//!
//! A chunk is a header and then the main function, with its children inside it. Numbers and words are in the
//! machine's byte order. Nothing in a chunk is trusted: [`load`] returns only code that has been verified.

mod format;
mod read;
mod write;

pub use format::SIGNATURE;
pub use read::{gather, load, load_polling};
pub use write::{dump, dump_within};
