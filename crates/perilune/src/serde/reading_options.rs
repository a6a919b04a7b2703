//! The choices in reading a Lua value as data.

use super::DEFAULT_RECURSION_LIMIT;
use crate::types::setters;

/// How a Lua value is read as data.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How deeply tables may nest. It starts at 128.
    pub recursion_limit: usize,
    /// Whether a function or the like is an error, as it is at first, rather than left out.
    pub deny_unsupported_types: bool,
    /// Whether a table inside itself is an error, as it is at first, rather than left out.
    pub deny_recursive_tables: bool,
    /// Whether entries come in the order of their keys.
    pub sort_keys: bool,
    /// Whether an empty table is a sequence rather than a map.
    pub encode_empty_tables_as_array: bool,
    /// Whether a table with other keys beside its sequence, or with many holes, is a map, and any other is a sequence,
    /// even an empty one. Otherwise any table whose length is not zero is a sequence.
    pub detect_mixed_tables: bool,
}

impl Options {
    /// The defaults.
    pub const fn new() -> Options {
        Options {
            recursion_limit: DEFAULT_RECURSION_LIMIT,
            deny_unsupported_types: true,
            deny_recursive_tables: true,
            sort_keys: false,
            encode_empty_tables_as_array: false,
            detect_mixed_tables: false,
        }
    }

    setters! {
        recursion_limit: usize,
        deny_unsupported_types: bool,
        deny_recursive_tables: bool,
        sort_keys: bool,
        encode_empty_tables_as_array: bool,
        detect_mixed_tables: bool,
    }
}

impl Default for Options {
    fn default() -> Options {
        Options::new()
    }
}
