//! Reading a Lua value into anything that implements `Deserialize`.

use serde::de::{self, DeserializeSeed, Error as _, Unexpected, Visitor};

use super::shape::{Path, is_data};
use super::{DEFAULT_RECURSION_LIMIT, LuaSerdeExt, SerializeOptions};
use crate::convert::exact_integer;
use crate::types::setters;
use crate::{AnyUserData, Error, Result, Table, Value};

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
    /// Whether a table with other keys beside its sequence, or with many holes, is a map. Otherwise any table whose
    /// length is not zero is a sequence.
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

/// A serde deserializer over a Lua value.
#[derive(Debug, Default)]
pub struct Deserializer {
    value: Value,
    options: Options,
}

impl Deserializer {
    /// One with the default options.
    pub fn new(value: Value) -> Deserializer {
        Deserializer::new_with_options(value, Options::new())
    }

    /// One with these options.
    pub fn new_with_options(value: Value, options: Options) -> Deserializer {
        Deserializer { value, options }
    }
}

/// Declares the methods that need no more than `deserialize_any`.
macro_rules! self_describing {
    () => {
        serde::forward_to_deserialize_any! {
            bool f32 f64 char str string bytes byte_buf identifier
        }
    };
}

macro_rules! from_the_root {
    ($($method:ident($($argument:ident: $kind:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $kind,)* visitor: V) -> Result<V::Value> {
            Reader(self.value, &Path::root(self.options)).$method($($argument,)* visitor)
        }
    )*};
}

type Names = &'static [&'static str];

impl<'de> de::Deserializer<'de> for Deserializer {
    type Error = Error;

    self_describing!();
    from_the_root! {
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_any() deserialize_option() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_ignored_any() deserialize_tuple(length: usize) deserialize_unit_struct(name: &'static str)
        deserialize_newtype_struct(name: &'static str) deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: Names) deserialize_enum(name: &'static str, variants: Names)
    }
}

/// A value at some place within the whole.
struct Reader<'a>(Value, &'a Path<'a>);

impl Reader<'_> {
    /// Puts the data that a serializable userdata stands for in its place.
    #[inline]
    fn resolved(self) -> Result<Self> {
        match &self.0 {
            Value::UserData(userdata) if is_data(&self.0) => Ok(Reader(contents(userdata)?, self.1)),
            _ => Ok(self),
        }
    }

    fn mismatch(&self, expected: &dyn de::Expected) -> Error {
        Error::invalid_type(Unexpected::Other(self.0.type_name()), expected)
    }

    fn is_nothing(&self) -> bool {
        self.0.is_nil() || self.0.is_null()
    }
}

fn contents(userdata: &AnyUserData) -> Result<Value> {
    userdata.0.enter()?.lua().to_value_with(userdata, SerializeOptions::new())
}

fn read_items<'de, V: Visitor<'de>>(table: &Table, length: usize, path: &Path<'_>, visitor: V) -> Result<V::Value> {
    let inside = path.enter(table).map_err(Error::custom)?;
    let mut items = Items(inside.items(table, length), &inside);
    let result = visitor.visit_seq(&mut items)?;
    items.0.next().map_or(Ok(result), |_| Err(Error::invalid_length(length, &"fewer elements in the table")))
}

fn read_entries<'de, V: Visitor<'de>>(table: &Table, path: &Path<'_>, visitor: V) -> Result<V::Value> {
    let inside = path.enter(table).map_err(Error::custom)?;
    visitor.visit_map(Entries { entries: inside.entries(table)?, value: Value::Nil, path: &inside })
}

/// Declares the methods for integers, which take a float that is whole too.
macro_rules! integers {
    ($($method:ident $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.0.as_number().and_then(exact_integer) {
                Some(integer) => visitor.$visit(integer),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Error;

    integers! {
        deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32, deserialize_i64 visit_i64,
        deserialize_u8 visit_u8, deserialize_u16 visit_u16, deserialize_u32 visit_u32, deserialize_u64 visit_u64,
        deserialize_i128 visit_i128, deserialize_u128 visit_u128
    }
    self_describing!();

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Reader(value, path) = self.resolved()?;
        match &value {
            Value::Nil => visitor.visit_unit(),
            Value::Boolean(boolean) => visitor.visit_bool(*boolean),
            Value::Integer(integer) => visitor.visit_i64(*integer),
            Value::Number(float) => visitor.visit_f64(*float),
            Value::String(string) => {
                let mut stack = string.0.enter()?;
                let bytes = string.bytes_in(stack.lua());
                match str::from_utf8(bytes) {
                    Ok(text) => visitor.visit_str(text),
                    Err(_) => visitor.visit_bytes(bytes),
                }
            }
            Value::Table(table) => match path.sequence_length(table)? {
                Some(length) => read_items(table, length, path, visitor),
                None => read_entries(table, path, visitor),
            },
            _ if value.is_null() => visitor.visit_none(),
            _ if path.skips(&value) => visitor.visit_unit(),
            _ => Err(Error::custom(format!("unsupported value type `{}`", value.type_name()))),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_nothing() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let reader = self.resolved()?;
        if reader.is_nothing() { visitor.visit_unit() } else { reader.deserialize_any(visitor) }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let reader = self.resolved()?;
        let Value::Table(table) = &reader.0 else { return Err(reader.mismatch(&visitor)) };
        read_items(table, reader.1.sequence_length(table)?.unwrap_or_else(|| table.raw_len()), reader.1, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &'static str, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let reader = self.resolved()?;
        let Value::Table(table) = &reader.0 else { return Err(reader.mismatch(&visitor)) };
        read_entries(table, reader.1, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &'static str, _: Names, visitor: V) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &'static str, _: Names, visitor: V) -> Result<V::Value> {
        let Reader(value, path) = self.resolved()?;
        let table = match value {
            Value::String(_) => return visitor.visit_enum(Variant(value, None, path)),
            Value::Table(table) => table,
            _ => return Err(Reader(value, path).mismatch(&visitor)),
        };
        let (inside, mut entries) = (path.enter(&table).map_err(Error::custom)?, table.pairs());
        match (entries.next().transpose()?, entries.next()) {
            (Some((name, contents)), None) => visitor.visit_enum(Variant(name, Some(contents), &inside)),
            _ => Err(Error::invalid_value(Unexpected::Map, &"map with a single key")),
        }
    }

    /// What is ignored is not looked at, so a table may have functions in fields that its struct lacks.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}

struct Items<'a, I>(I, &'a Path<'a>);

impl<'de, I: Iterator<Item = Result<Value>>> de::SeqAccess<'de> for Items<'_, I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0.next().map(|item| seed.deserialize(Reader(item?, self.1))).transpose()
    }
}

struct Entries<'a, I> {
    entries: I,
    /// Of the key that has just been read.
    value: Value,
    path: &'a Path<'a>,
}

impl<'de, I: Iterator<Item = Result<(Value, Value)>>> de::MapAccess<'de> for Entries<'_, I> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some((key, value)) = self.entries.next().transpose()? else { return Ok(None) };
        self.value = value;
        seed.deserialize(Reader(key, self.path)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(Reader(std::mem::take(&mut self.value), self.path))
    }
}

/// A variant's name, and its contents if it has any.
struct Variant<'a>(Value, Option<Value>, &'a Path<'a>);

impl<'a> Variant<'a> {
    fn contents(self, expected: &str) -> Result<Reader<'a>> {
        self.1.map(|value| Reader(value, self.2)).ok_or_else(|| Error::invalid_type(Unexpected::UnitVariant, &expected))
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(Reader(std::mem::take(&mut self.0), self.2))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        self.1.map_or(Ok(()), |_| Err(Error::invalid_type(Unexpected::NewtypeVariant, &"unit variant")))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.contents("newtype variant")?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_seq(self.contents("tuple variant")?, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: Names, visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_map(self.contents("struct variant")?, visitor)
    }
}
