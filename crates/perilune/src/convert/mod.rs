//! Conversions between Rust types and Lua values.
//!
//! Each trait has one public method, which works on a [`Value`], and one hidden method, which works on the stack.
//! The standard types override the hidden one, so that they cross without a handle. The two always agree.

mod collections;
mod handles;
mod scalars;
mod text;

#[cfg(feature = "serde")]
pub(crate) use scalars::exact_integer;

use crate::bridge::{Blame, Stack};
use crate::{Lua, MultiValue, Result, Value};

/// A type that can become one Lua value.
pub trait IntoLua: Sized {
    /// Converts it.
    fn into_lua(self, lua: &Lua) -> Result<Value>;

    /// As a key it is most likely a name from the host's source, which will recur, rather than data.
    #[doc(hidden)]
    const IS_NAME: bool = false;

    #[doc(hidden)]
    #[inline]
    fn push_to(self, stack: &mut Stack<'_>) -> Result<()> {
        let value = self.into_lua(stack.lua())?;
        stack.push_value(&value)
    }
}

/// A type that can be made from one Lua value.
pub trait FromLua: Sized {
    /// Converts it.
    fn from_lua(value: Value, lua: &Lua) -> Result<Self>;

    #[doc(hidden)]
    #[inline]
    fn read(stack: &mut Stack<'_>, index: usize) -> Result<Self> {
        stack.convert(index)
    }
}

/// A type that can become any number of Lua values, such as a tuple.
pub trait IntoLuaMulti: Sized {
    /// Converts it.
    fn into_lua_multi(self, lua: &Lua) -> Result<MultiValue>;

    #[doc(hidden)]
    fn push_all(self, stack: &mut Stack<'_>) -> Result<usize> {
        (&self.into_lua_multi(stack.lua())?).push_all(stack)
    }
}

/// A type that can be made from any number of Lua values. Missing ones count as nil, and extra ones are dropped.
pub trait FromLuaMulti: Sized {
    /// Converts them.
    fn from_lua_multi(values: MultiValue, lua: &Lua) -> Result<Self>;

    #[doc(hidden)]
    fn read_all(stack: &mut Stack<'_>, first: usize, _: Blame<'_>) -> Result<Self> {
        let values = (first..=stack.count()).map(|index| stack.export(stack.arg(index))).collect();
        Self::from_lua_multi(values, stack.lua())
    }
}

/// A value that is made only once there is a state to make it in.
pub(crate) struct Deferred<F>(pub F);

impl<F: FnOnce(&Lua) -> Result<Value>> IntoLua for Deferred<F> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        self.0(lua)
    }
}
