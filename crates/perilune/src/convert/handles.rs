//! Values that are Lua's already, userdata, and errors.

use crate::bridge::Stack;
use crate::{
    AnyUserData, Error, FromLua, Function, IntoLua, Lua, LuaString, MaybeSend, MaybeSync, RegistryKey, Result, Table,
    Thread, UserData, Value,
};

impl IntoLua for Value {
    #[inline]
    fn into_lua(self, _: &Lua) -> Result<Value> {
        Ok(self)
    }
}

impl IntoLua for &Value {
    fn into_lua(self, _: &Lua) -> Result<Value> {
        Ok(self.clone())
    }

    #[inline]
    fn push_to(self, stack: &mut Stack<'_>) -> Result<()> {
        stack.push_value(self)
    }
}

impl FromLua for Value {
    #[inline]
    fn from_lua(value: Value, _: &Lua) -> Result<Value> {
        Ok(value)
    }

    #[inline]
    fn read(stack: &mut Stack<'_>, index: usize) -> Result<Value> {
        Ok(stack.export(stack.arg(index)))
    }
}

macro_rules! handles {
    ($($handle:ident => $variant:ident $(as $name:literal)?),*) => {$(
        impl IntoLua for $handle {
            #[inline]
            fn into_lua(self, _: &Lua) -> Result<Value> {
                Ok(Value::$variant(self))
            }

            #[inline]
            fn push_to(self, stack: &mut Stack<'_>) -> Result<()> {
                stack.push_handle(&self.0)
            }
        }

        impl IntoLua for &$handle {
            fn into_lua(self, _: &Lua) -> Result<Value> {
                Ok(Value::$variant(self.clone()))
            }

            #[inline]
            fn push_to(self, stack: &mut Stack<'_>) -> Result<()> {
                stack.push_handle(&self.0)
            }
        }

        $(impl FromLua for $handle {
            #[inline]
            fn from_lua(value: Value, _: &Lua) -> Result<Self> {
                match value {
                    Value::$variant(handle) => Ok(handle),
                    other => Err(Error::conversion(other.type_name(), $name, None)),
                }
            }
        })?
    )*};
}
handles! {
    LuaString => String,
    Table => Table as "table",
    Function => Function as "function",
    Thread => Thread as "thread",
    AnyUserData => UserData as "userdata"
}

impl<T: UserData + MaybeSend + MaybeSync + 'static> IntoLua for T {
    #[inline]
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_userdata(self).map(Value::UserData)
    }
}

impl IntoLua for Error {
    fn into_lua(self, _: &Lua) -> Result<Value> {
        Ok(Value::Error(Box::new(self)))
    }
}

/// A value that is not a Rust error gives its text as the message.
impl FromLua for Error {
    fn from_lua(value: Value, _: &Lua) -> Result<Error> {
        match value {
            Value::Error(error) => Ok(*error),
            other => other.to_string().map(Error::RuntimeError),
        }
    }
}

#[cfg(feature = "anyhow")]
impl IntoLua for anyhow::Error {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        Error::from(self).into_lua(lua)
    }
}

impl IntoLua for RegistryKey {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.registry_value(&self)
    }
}

impl IntoLua for &RegistryKey {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.registry_value(self)
    }
}

impl FromLua for RegistryKey {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        lua.create_registry_value(value)
    }
}
