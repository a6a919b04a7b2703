//! Collections, which are copied to and from tables. A set is a table whose values are `true`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use crate::types::short_type_name;
use crate::{Error, FromLua, IntoLua, Lua, Result, Table, Value};

fn table_for<T>(value: &Value) -> Result<&Table> {
    value.as_table().ok_or_else(|| Error::conversion(value.type_name(), short_type_name::<T>(), Some("expected table")))
}

/// The items of a sequence, or else the keys. A set that has 1 as a member is no sequence.
fn members<T: FromLua, Set: FromIterator<T>>(value: &Value) -> Result<Set> {
    let table = table_for::<Set>(value)?;
    if !matches!(table.raw_get(1)?, Value::Nil | Value::Boolean(true)) {
        return table.sequence_values().collect();
    }
    table.pairs::<T, Value>().map(|entry| Ok(entry?.0)).collect()
}

macro_rules! into_tables {
    ($lua:ident, $items:ident => $($([$($generics:tt)*] $kind:ty),* = $table:expr;)*) => {$($(
        impl<$($generics)*> IntoLua for $kind {
            fn into_lua(self, $lua: &Lua) -> Result<Value> {
                let $items = self;
                $table.map(Value::Table)
            }
        }
    )*)*};
}
into_tables! { lua, items =>
    [T: IntoLua] Vec<T>, [T: IntoLua] Box<[T]>, [T: IntoLua, const N: usize] [T; N] = lua.create_sequence_from(items);
    [T: IntoLua + Clone] &[T] = lua.create_sequence_from(items.iter().cloned());
    [K: IntoLua, V: IntoLua, S] HashMap<K, V, S>, [K: IntoLua, V: IntoLua] BTreeMap<K, V> = lua.create_table_from(items);
    [T: IntoLua, S] HashSet<T, S>, [T: IntoLua] BTreeSet<T> =
        lua.create_table_from(items.into_iter().map(|item| (item, true)));
}

macro_rules! from_tables {
    ($value:ident => $($([$($generics:tt)*] $kind:ty),* = $result:expr;)*) => {$($(
        impl<$($generics)*> FromLua for $kind {
            fn from_lua($value: Value, _: &Lua) -> Result<Self> {
                $result
            }
        }
    )*)*};
}
from_tables! { value =>
    [T: FromLua] Vec<T>, [T: FromLua] Box<[T]> = table_for::<Self>(&value)?.sequence_values().collect();
    [K: FromLua + Eq + Hash, V: FromLua, S: BuildHasher + Default] HashMap<K, V, S>,
    [K: FromLua + Ord, V: FromLua] BTreeMap<K, V> = table_for::<Self>(&value)?.pairs().collect();
    [T: FromLua + Eq + Hash, S: BuildHasher + Default] HashSet<T, S>, [T: FromLua + Ord] BTreeSet<T> = members(&value);
}

impl<T: FromLua, const N: usize> FromLua for [T; N] {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        Vec::<T>::from_lua(value, lua)?.try_into().map_err(|items: Vec<T>| {
            let complaint = format!("expected table of length {N}, got {}", items.len());
            Error::conversion("table", short_type_name::<Self>(), Some(&complaint))
        })
    }
}
