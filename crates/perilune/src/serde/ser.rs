//! Making a Lua value from anything that implements `Serialize`.

use serde::ser::{self, Error as _, Serialize};

use super::{DEFAULT_RECURSION_LIMIT, LuaSerdeExt, TOO_DEEP};
use crate::types::setters;
use crate::{Error, IntoLua, Lua, Nil, Result, Table, Value};

/// The struct, and its one field, that `serde_json` passes a number as under its feature `arbitrary_precision`.
const JSON_NUMBER: &str = "$serde_json::private::Number";

/// How a Lua value is made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How deeply values may nest. It starts at 128.
    pub recursion_limit: usize,
    /// Whether sequences get the [array metatable](LuaSerdeExt::array_metatable), as they do at first.
    pub set_array_metatable: bool,
    /// Whether `None` becomes [`Value::NULL`], as it does at first, rather than `nil`.
    pub serialize_none_to_null: bool,
    /// Whether `()` and unit structs become [`Value::NULL`], as they do at first, rather than `nil`.
    pub serialize_unit_to_null: bool,
    /// Whether the numbers of `serde_json`'s feature `arbitrary_precision` become numbers rather than tables.
    pub detect_serde_json_arbitrary_precision: bool,
}

impl Options {
    /// The defaults.
    pub const fn new() -> Options {
        Options {
            recursion_limit: DEFAULT_RECURSION_LIMIT,
            set_array_metatable: true,
            serialize_none_to_null: true,
            serialize_unit_to_null: true,
            detect_serde_json_arbitrary_precision: false,
        }
    }

    setters! {
        recursion_limit: usize,
        set_array_metatable: bool,
        serialize_none_to_null: bool,
        serialize_unit_to_null: bool,
        detect_serde_json_arbitrary_precision: bool,
    }
}

impl Default for Options {
    fn default() -> Options {
        Options::new()
    }
}

/// A serde serializer that makes Lua values.
#[derive(Clone, Copy, Debug)]
pub struct Serializer<'a> {
    lua: &'a Lua,
    /// Its limit is what is left at this depth.
    options: Options,
}

impl<'a> Serializer<'a> {
    /// One with the default options.
    pub fn new(lua: &'a Lua) -> Self {
        Serializer::new_with_options(lua, Options::new())
    }

    /// One with these options.
    pub fn new_with_options(lua: &'a Lua, options: Options) -> Self {
        Serializer { lua, options }
    }

    fn deeper(self) -> Result<Self> {
        let left = self.options.recursion_limit.checked_sub(1).ok_or_else(|| Error::custom(TOO_DEEP))?;
        Ok(Serializer { options: self.options.recursion_limit(left), ..self })
    }

    fn table(self, items: usize, others: usize) -> Result<TableBuilder<'a>> {
        let (inside, table) = (self.deeper()?, self.lua.create_table_with_capacity(items, others)?);
        Ok(TableBuilder { inside, table, length: 0, key: Nil, wrapping: Wrapping::None })
    }

    fn variant(self, name: &'static str, contents: Value) -> Result<Value> {
        self.lua.create_table_from([(name, contents)]).map(Value::Table)
    }
}

macro_rules! scalars {
    ($($method:ident $kind:ty),*) => {$(
        #[inline]
        fn $method(self, value: $kind) -> Result<Value> {
            value.into_lua(self.lua)
        }
    )*};
}

impl<'a> ser::Serializer for Serializer<'a> {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = TableBuilder<'a>;
    type SerializeTuple = TableBuilder<'a>;
    type SerializeTupleStruct = TableBuilder<'a>;
    type SerializeTupleVariant = TableBuilder<'a>;
    type SerializeMap = TableBuilder<'a>;
    type SerializeStruct = TableBuilder<'a>;
    type SerializeStructVariant = TableBuilder<'a>;

    scalars! {
        serialize_bool bool, serialize_char char, serialize_str &str, serialize_f32 f32, serialize_f64 f64,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Value> {
        self.lua.create_string(bytes).map(Value::String)
    }

    fn serialize_none(self) -> Result<Value> {
        Ok(if self.options.serialize_none_to_null { Value::NULL } else { Nil })
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value> {
        value.serialize(self.deeper()?)
    }

    fn serialize_unit(self) -> Result<Value> {
        Ok(if self.options.serialize_unit_to_null { Value::NULL } else { Nil })
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<Value> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result<Value> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result<Value> {
        value.serialize(self.deeper()?)
    }

    fn serialize_newtype_variant<T>(self, _: &'static str, _: u32, variant: &'static str, value: &T) -> Result<Value>
    where
        T: Serialize + ?Sized,
    {
        self.variant(variant, value.serialize(self.deeper()?)?)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<TableBuilder<'a>> {
        let builder = self.table(length.unwrap_or(0), 0)?;
        if self.options.set_array_metatable {
            builder.table.set_metatable(Some(self.lua.array_metatable()))?;
        }
        Ok(builder)
    }

    fn serialize_tuple(self, length: usize) -> Result<TableBuilder<'a>> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_struct(self, _: &'static str, length: usize) -> Result<TableBuilder<'a>> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        length: usize,
    ) -> Result<TableBuilder<'a>> {
        Ok(TableBuilder { wrapping: Wrapping::Variant(name), ..self.serialize_seq(Some(length))? })
    }

    fn serialize_map(self, length: Option<usize>) -> Result<TableBuilder<'a>> {
        self.table(0, length.unwrap_or(0))
    }

    fn serialize_struct(self, name: &'static str, length: usize) -> Result<TableBuilder<'a>> {
        if self.options.detect_serde_json_arbitrary_precision && name == JSON_NUMBER {
            // A number is no level of nesting.
            let unlimited = Serializer { options: self.options.recursion_limit(1), ..self };
            return Ok(TableBuilder { wrapping: Wrapping::JsonNumber, ..unlimited.table(0, 1)? });
        }
        self.table(0, length)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        length: usize,
    ) -> Result<TableBuilder<'a>> {
        Ok(TableBuilder { wrapping: Wrapping::Variant(name), ..self.table(0, length)? })
    }
}

/// What a finished table becomes.
enum Wrapping {
    None,
    Variant(&'static str),
    JsonNumber,
}

/// Fills the table for a sequence, a map or a struct.
#[doc(hidden)]
pub struct TableBuilder<'a> {
    inside: Serializer<'a>,
    table: Table,
    length: i64,
    /// Of the entry whose value comes next.
    key: Value,
    wrapping: Wrapping,
}

impl TableBuilder<'_> {
    fn push<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<()> {
        self.length += 1;
        self.table.raw_set(self.length, item.serialize(self.inside)?)
    }

    fn finish(self) -> Result<Value> {
        match self.wrapping {
            Wrapping::None => Ok(Value::Table(self.table)),
            Wrapping::Variant(name) => self.inside.variant(name, Value::Table(self.table)),
            Wrapping::JsonNumber => {
                let text: String = self.table.raw_get(JSON_NUMBER)?;
                let number = text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Number));
                number.map_err(Error::custom)
            }
        }
    }
}

macro_rules! builders {
    ($($builder:ident { $($method:tt)* })*) => {$(
        impl ser::$builder for TableBuilder<'_> {
            type Ok = Value;
            type Error = Error;

            builders!(@ $($method)*);

            fn end(self) -> Result<Value> {
                self.finish()
            }
        }
    )*};
    (@ items $method:ident) => {
        fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<()> {
            self.push(item)
        }
    };
    (@ fields) => {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<()> {
            self.table.raw_set(name, value.serialize(self.inside)?)
        }
    };
    (@ entries) => {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
            key.serialize(self.inside).map(|key| self.key = key)
        }

        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
            self.table.raw_set(std::mem::take(&mut self.key), value.serialize(self.inside)?)
        }
    };
}
builders! {
    SerializeSeq { items serialize_element }
    SerializeTuple { items serialize_element }
    SerializeTupleStruct { items serialize_field }
    SerializeTupleVariant { items serialize_field }
    SerializeMap { entries }
    SerializeStruct { fields }
    SerializeStructVariant { fields }
}
