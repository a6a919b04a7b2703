//! Conversions between Lua values and anything that serde handles.
//!
//! | Rust | Lua |
//! |---|---|
//! | struct, map | table |
//! | sequence, tuple | table with the [array metatable](LuaSerdeExt::array_metatable) |
//! | `None`, `()` | [`Value::NULL`] |
//! | unit variant | its name |
//! | other variant | `{ Name = contents }` |

pub mod de;
mod reading_options;
pub mod ser;
mod shape;
mod value;

pub use de::{Deserializer, Options as DeserializeOptions};
use perilune_runtime as rt;
pub use ser::{Options as SerializeOptions, Serializer};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use value::SerializableValue;

use crate::bridge::{Stack, table_of};
use crate::convert::Deferred;
use crate::types::Sealed;
use crate::userdata::Instance;
use crate::{AnyUserData, Error, IntoLua, Lua, MaybeSend, MaybeSync, Result, Table, UserData, Value};

const DEFAULT_RECURSION_LIMIT: usize = 128;
const TOO_DEEP: &str = "recursion limit exceeded";

/// The methods of [`Lua`] for serde.
///
/// ```
/// use perilune::{Lua, LuaSerdeExt};
///
/// #[derive(Debug, PartialEq, serde::Deserialize)]
/// struct Server { name: String, ports: Vec<u16> }
///
/// let lua = Lua::new();
/// let server: Server = lua.from_value(lua.load("{ name = 'edge', ports = { 80 } }").eval()?)?;
/// assert_eq!(server, Server { name: "edge".into(), ports: vec![80] });
/// # perilune::Result::Ok(())
/// ```
#[allow(clippy::wrong_self_convention, reason = "`from_value` is the name that hosts know")]
pub trait LuaSerdeExt: Sealed {
    /// [`Value::NULL`].
    fn null(&self) -> Value {
        Value::NULL
    }

    /// The metatable that marks a table as a sequence, even when it is empty.
    fn array_metatable(&self) -> Table;

    /// Makes a Lua value.
    fn to_value<T: Serialize + ?Sized>(&self, value: &T) -> Result<Value> {
        self.to_value_with(value, SerializeOptions::new())
    }

    /// Makes a Lua value, with options.
    fn to_value_with<T: Serialize + ?Sized>(&self, value: &T, options: SerializeOptions) -> Result<Value>;

    /// Reads a Lua value.
    fn from_value<T: DeserializeOwned>(&self, value: Value) -> Result<T> {
        self.from_value_with(value, DeserializeOptions::new())
    }

    /// Reads a Lua value, with options.
    fn from_value_with<T: DeserializeOwned>(&self, value: Value, options: DeserializeOptions) -> Result<T> {
        T::deserialize(Deserializer::new_with_options(value, options))
    }
}

fn array_metatable<'a>(stack: &'a Stack<'_>) -> rt::Table<'a> {
    let metatable = stack.kept(&stack.extras.array_metatable, |vm| table_of(vm, [("__metatable", false.into())]));
    metatable.as_table().expect("it was made as one")
}

impl Sealed for Lua {}

impl LuaSerdeExt for Lua {
    fn array_metatable(&self) -> Table {
        let stack = self.enter();
        Table(stack.handle(array_metatable(&stack)))
    }

    fn to_value_with<T: Serialize + ?Sized>(&self, value: &T, options: SerializeOptions) -> Result<Value> {
        let mut stack = self.enter();
        ser::push(&mut stack, value, options)?;
        stack.read_top()
    }
}

impl Lua {
    /// Like [`Lua::create_userdata`], for a userdata that serializes as its value does.
    pub fn create_ser_userdata<T>(&self, data: T) -> Result<AnyUserData>
    where
        T: UserData + Serialize + MaybeSend + MaybeSync + 'static,
    {
        self.instantiate(&self.class_of(T::register)?, Instance::serializable(data))
    }

    /// Like [`Lua::create_any_userdata`], for a userdata that serializes as its value does.
    pub fn create_ser_any_userdata<T: Serialize + MaybeSend + MaybeSync + 'static>(
        &self,
        data: T,
    ) -> Result<AnyUserData> {
        self.instantiate(&self.class_of::<T>(|_| {})?, Instance::serializable(data))
    }
}

impl AnyUserData {
    /// A value that goes through [`Lua::create_ser_any_userdata`] when it is given to Lua.
    pub fn wrap_ser<T: Serialize + MaybeSend + MaybeSync + 'static>(data: T) -> impl IntoLua {
        Deferred(|lua: &Lua| lua.create_ser_any_userdata(data).map(Value::UserData))
    }
}

impl serde::ser::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Error {
        Error::SerializeError(message.to_string())
    }
}

impl serde::de::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Error {
        Error::DeserializeError(message.to_string())
    }
}
