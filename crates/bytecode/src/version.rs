//! The versions of Lua, and the one place that names how they differ.

/// A version of the language. Each state and each prototype carries one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Version {
    #[default]
    Lua54,
    Lua55,
}

impl Version {
    /// How many significant digits `tostring` gives a float.
    pub const fn float_digits(self) -> i32 {
        match self {
            Self::Lua54 => 14,
            Self::Lua55 => 15,
        }
    }

    /// Whether `tostring` adds digits to a float that would not read back as itself.
    pub const fn floats_read_back(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether a `for` loop's first variable is its control variable, which saves a register and makes it read-only.
    pub const fn loop_variable_is_control(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether extra arguments may be named, as in `function (...rest)`. Named or not, they then have a register.
    pub const fn has_named_varargs(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether `NEWTABLE` and `SETLIST` give two bits of their B field to C.
    pub const fn has_wide_list_fields(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether the key of `SELF` is always a short constant, so that other method calls take several instructions.
    pub const fn method_key_is_constant(self) -> bool {
        matches!(self, Self::Lua55)
    }
}
