//! The versions of Lua, and the one place that names how they differ.

/// A version of the language. Each state and each prototype carries one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Version {
    #[default]
    Lua54,
    Lua55,
}
