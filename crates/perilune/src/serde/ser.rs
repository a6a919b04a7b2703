//! Making a Lua value from anything that implements `Serialize`.

use std::marker::PhantomData;

use serde::ser::{self, Error as _, Serialize};

use super::{DEFAULT_RECURSION_LIMIT, TOO_DEEP, array_metatable};
use crate::bridge::Stack;
use crate::types::setters;
use crate::{Error, IntoLua, Lua, LuaString, Nil, Result, Table, Value};

/// The struct, and its one field, that `serde_json` passes a number as under its feature `arbitrary_precision`.
const JSON_NUMBER: &str = "$serde_json::private::Number";

/// How a Lua value is made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How deeply values may nest. It starts at 128.
    pub recursion_limit: usize,
    /// Whether sequences get the [array metatable](super::LuaSerdeExt::array_metatable), as they do at first.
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

use output::Output;

mod output {
    use super::{IntoLua, Lua, Result, Stack, Value};

    /// Where a serializer puts what it makes: in a [`Value`] for a host, or on the stack for the table that holds it.
    pub trait Output {
        type Ok;

        fn emit(self, value: impl IntoLua) -> Result<Self::Ok>;

        fn with_stack<T>(&mut self, work: impl FnOnce(&mut Stack<'_>) -> T) -> T;
    }

    impl Output for &Lua {
        type Ok = Value;

        fn emit(self, value: impl IntoLua) -> Result<Value> {
            value.into_lua(self)
        }

        fn with_stack<T>(&mut self, work: impl FnOnce(&mut Stack<'_>) -> T) -> T {
            work(&mut self.enter())
        }
    }

    impl Output for &mut Stack<'_> {
        type Ok = ();

        #[inline]
        fn emit(self, value: impl IntoLua) -> Result<()> {
            value.push_to(self)
        }

        #[inline]
        fn with_stack<T>(&mut self, work: impl FnOnce(&mut Stack<'_>) -> T) -> T {
            work(self)
        }
    }
}

/// A serde serializer that makes Lua values.
#[derive(Debug)]
pub struct Serializer<'a, O = &'a Lua> {
    output: O,
    /// Its limit is what is left at this depth.
    options: Options,
    lifetime: PhantomData<&'a ()>,
}

impl<'a> Serializer<'a> {
    /// One with the default options.
    pub fn new(lua: &'a Lua) -> Self {
        Serializer::new_with_options(lua, Options::new())
    }

    /// One with these options.
    pub fn new_with_options(lua: &'a Lua, options: Options) -> Self {
        Serializer { output: lua, options, lifetime: PhantomData }
    }
}

/// Pushes the one Lua value that a Rust value serializes as.
#[inline]
pub(super) fn push<T: Serialize + ?Sized>(stack: &mut Stack<'_>, value: &T, options: Options) -> Result<()> {
    let count = stack.count() + 1;
    value.serialize(Serializer { output: &mut *stack, options, lifetime: PhantomData })?;
    // A `Serialize` that drops the error of a field leaves that field's key behind.
    if stack.count() == count { Ok(()) } else { Err(Error::custom("a value failed to serialize")) }
}

/// A Rust value that goes to Lua through serde.
struct Serialized<'a, T: ?Sized>(&'a T, Options);

impl<T: Serialize + ?Sized> IntoLua for Serialized<'_, T> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        self.0.serialize(Serializer::new_with_options(lua, self.1))
    }

    #[inline]
    fn push_to(self, stack: &mut Stack<'_>) -> Result<()> {
        push(stack, self.0, self.1)
    }
}

impl<O: Output> Serializer<'_, O> {
    #[inline]
    fn deeper(self) -> Result<Self> {
        let left = self.options.recursion_limit.checked_sub(1).ok_or_else(|| Error::custom(TOO_DEEP))?;
        Ok(Serializer { options: self.options.recursion_limit(left), ..self })
    }

    #[inline]
    fn table(self, items: usize, others: usize) -> Result<TableBuilder<O>> {
        let Serializer { mut output, options, .. } = self.deeper()?;
        let table = output.with_stack(|stack| Table::with_capacity(stack, items, others))?;
        Ok(TableBuilder { output, options, table, length: 0, key: Nil, wrapping: Wrapping::None })
    }
}

macro_rules! scalars {
    ($($method:ident $kind:ty),*) => {$(
        #[inline]
        fn $method(self, value: $kind) -> Result<O::Ok> {
            self.output.emit(value)
        }
    )*};
}

impl<O: Output> ser::Serializer for Serializer<'_, O> {
    type Ok = O::Ok;
    type Error = Error;
    type SerializeSeq = TableBuilder<O>;
    type SerializeTuple = TableBuilder<O>;
    type SerializeTupleStruct = TableBuilder<O>;
    type SerializeTupleVariant = TableBuilder<O>;
    type SerializeMap = TableBuilder<O>;
    type SerializeStruct = TableBuilder<O>;
    type SerializeStructVariant = TableBuilder<O>;

    scalars! {
        serialize_bool bool, serialize_char char, serialize_str &str, serialize_f32 f32, serialize_f64 f64,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<O::Ok> {
        self.output.emit(LuaString::wrap(bytes))
    }

    fn serialize_none(self) -> Result<O::Ok> {
        self.output.emit(if self.options.serialize_none_to_null { Value::NULL } else { Nil })
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<O::Ok> {
        value.serialize(self.deeper()?)
    }

    fn serialize_unit(self) -> Result<O::Ok> {
        self.output.emit(if self.options.serialize_unit_to_null { Value::NULL } else { Nil })
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<O::Ok> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result<O::Ok> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result<O::Ok> {
        value.serialize(self.deeper()?)
    }

    fn serialize_newtype_variant<T>(self, _: &'static str, _: u32, variant: &'static str, value: &T) -> Result<O::Ok>
    where
        T: Serialize + ?Sized,
    {
        let mut builder = self.table(0, 1)?;
        builder.put(variant, value)?;
        builder.finish()
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<TableBuilder<O>> {
        let mut builder = self.table(length.unwrap_or(0), 0)?;
        if builder.options.set_array_metatable {
            let table = &builder.table;
            builder
                .output
                .with_stack(|stack| stack.set_metatable(table.raw(stack).into(), Some(array_metatable(stack))));
        }
        Ok(builder)
    }

    fn serialize_tuple(self, length: usize) -> Result<TableBuilder<O>> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_struct(self, _: &'static str, length: usize) -> Result<TableBuilder<O>> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
        length: usize,
    ) -> Result<TableBuilder<O>> {
        Ok(TableBuilder { wrapping: Wrapping::Variant(name), ..self.serialize_seq(Some(length))? })
    }

    fn serialize_map(self, length: Option<usize>) -> Result<TableBuilder<O>> {
        self.table(0, length.unwrap_or(0))
    }

    fn serialize_struct(self, name: &'static str, length: usize) -> Result<TableBuilder<O>> {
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
    ) -> Result<TableBuilder<O>> {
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
pub struct TableBuilder<O> {
    output: O,
    /// For its contents.
    options: Options,
    table: Table,
    length: i64,
    /// Of the entry whose value comes next.
    key: Value,
    wrapping: Wrapping,
}

impl<O: Output> TableBuilder<O> {
    #[inline]
    fn put<T: Serialize + ?Sized>(&mut self, key: impl IntoLua, value: &T) -> Result<()> {
        self.output.with_stack(|stack| self.table.put(stack, key, Serialized(value, self.options), true))
    }

    #[inline]
    fn finish(mut self) -> Result<O::Ok> {
        match self.wrapping {
            Wrapping::None => self.output.emit(self.table),
            Wrapping::Variant(name) => {
                let outer = self.output.with_stack(|stack| stack.lua().create_table_from([(name, self.table)]))?;
                self.output.emit(outer)
            }
            Wrapping::JsonNumber => {
                let text: String = self.table.raw_get(JSON_NUMBER)?;
                let number = text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Number));
                self.output.emit(number.map_err(Error::custom)?)
            }
        }
    }
}

macro_rules! builders {
    ($($builder:ident { $($method:tt)* })*) => {$(
        impl<O: Output> ser::$builder for TableBuilder<O> {
            type Ok = O::Ok;
            type Error = Error;

            builders!(@ $($method)*);

            fn end(self) -> Result<O::Ok> {
                self.finish()
            }
        }
    )*};
    (@ items $method:ident) => {
        fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<()> {
            self.length += 1;
            self.put(self.length, item)
        }
    };
    (@ fields) => {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<()> {
            self.put(name, value)
        }
    };
    (@ entries) => {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
            self.key = self.output.with_stack(|stack| Serialized(key, self.options).into_lua(stack.lua()))?;
            Ok(())
        }

        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
            let key = std::mem::take(&mut self.key);
            self.put(key, value)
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
