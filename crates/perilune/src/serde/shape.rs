//! Reading a Lua value as data: which tables are sequences, what is left out, and where it ends. Deserializing a
//! value and serializing one share these rules.

use std::ffi::c_void;

use super::TOO_DEEP;
use super::de::Options;
use crate::table::TablePairs;
use crate::{Error, LuaSerdeExt, Result, Table, Value};

/// A place within the value that is being read.
#[derive(Clone, Copy)]
pub(super) struct Path<'a> {
    pub options: Options,
    depth: usize,
    /// The table that this is in, and the path to that.
    within: Option<(*const c_void, &'a Path<'a>)>,
}

pub(super) enum Entries<'a> {
    AsStored(TablePairs<'a, Value, Value>),
    Sorted(std::vec::IntoIter<(Value, Value)>),
}

impl Path<'_> {
    pub fn root(options: Options) -> Self {
        Path { options, depth: 0, within: None }
    }

    fn is_within(&self, table: &Table) -> bool {
        let address = table.to_pointer();
        std::iter::successors(self.within, |(_, outer)| outer.within).any(|(outer, _)| outer == address)
    }

    /// The path to a table's contents, or else why there is none.
    pub fn enter(&self, table: &Table) -> std::result::Result<Path<'_>, &'static str> {
        if self.depth >= self.options.recursion_limit {
            return Err(TOO_DEEP);
        } else if self.is_within(table) {
            return Err("recursive table detected");
        }
        Ok(Path { options: self.options, depth: self.depth + 1, within: Some((table.to_pointer(), self)) })
    }

    /// Whether the options leave out an item, or an entry with this as its key or its value.
    pub fn skips(&self, value: &Value) -> bool {
        match value {
            Value::Table(table) => !self.options.deny_recursive_tables && self.is_within(table),
            _ => !self.options.deny_unsupported_types && !is_data(value),
        }
    }

    /// Null is data as a value, but formats have no such key.
    fn skips_key(&self, key: &Value) -> bool {
        self.skips(key) || (key.is_null() && !self.options.deny_unsupported_types)
    }

    /// The table's length, if it is to be read as a sequence.
    pub fn sequence_length(&self, table: &Table) -> Result<Option<usize>> {
        let mut stack = table.0.enter()?;
        let is_marked = table.metatable().is_some_and(|metatable| metatable == stack.lua().array_metatable());
        let length =
            if self.options.detect_mixed_tables && !is_marked { dense_length(table)? } else { table.raw_len() };
        let is_sequence = length > 0 || is_marked || (self.options.encode_empty_tables_as_array && table.is_empty());
        Ok(is_sequence.then_some(length))
    }

    /// The items that are not left out. Holes are nil.
    pub fn items<'t>(&'t self, table: &'t Table, length: usize) -> impl Iterator<Item = Result<Value>> {
        let mut holes = 0_usize;
        let items = (1..=length).map(move |index| {
            table.0.enter()?.charge_script()?;
            let item: Value = table.raw_get(index)?;
            // A few dozen keys can put a border anywhere, so the length alone bounds nothing.
            holes += usize::from(item.is_nil());
            if holes > MOST_HOLES + MOST_HOLES * (index - holes) {
                Err(Error::runtime("table is too sparse for a sequence"))
            } else {
                Ok(item)
            }
        });
        items.filter(|item| !item.as_ref().is_ok_and(|item| self.skips(item)))
    }

    /// The entries that are not left out.
    pub fn entries<'t>(&'t self, table: &'t Table) -> Result<impl Iterator<Item = Result<(Value, Value)>>> {
        let mut entries = Entries::AsStored(table.pairs());
        if self.options.sort_keys {
            let mut sorted = entries.collect::<Result<Vec<_>>>()?;
            sorted.sort_by(|left, right| left.0.order_as_key(&right.0));
            entries = Entries::Sorted(sorted.into_iter());
        }
        Ok(entries.filter(|entry| !entry.as_ref().is_ok_and(|(key, value)| self.skips_key(key) || self.skips(value))))
    }
}

/// How many holes a sequence may have for each item.
const MOST_HOLES: usize = 1024;

impl Iterator for Entries<'_> {
    type Item = Result<(Value, Value)>;

    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Entries::AsStored(pairs) => pairs.next(),
            Entries::Sorted(entries) => entries.next().map(Ok),
        }
    }
}

/// Whether serde has a form for the value.
pub(super) fn is_data(value: &Value) -> bool {
    match value {
        Value::UserData(userdata) => userdata.with_instance(|instance| Ok(instance.is_serializable())).unwrap_or(false),
        Value::LightUserData(_) => value.is_null(),
        _ => !matches!(value, Value::Function(_) | Value::Thread(_) | Value::Error(_) | Value::Other(_)),
    }
}

/// The highest key, if all keys are positive integers and the table is short or at least half full. Otherwise zero.
fn dense_length(table: &Table) -> Result<usize> {
    const SHORT: usize = 10;
    let (mut count, mut highest) = (0, 0);
    for entry in table.pairs::<Value, bool>() {
        let Some(index) = entry?.0.as_usize().filter(|&index| index > 0) else { return Ok(0) };
        (count, highest) = (count + 1, index.max(highest));
    }
    Ok(if highest < SHORT || highest <= 2 * count { highest } else { 0 })
}
