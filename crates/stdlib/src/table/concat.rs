//! `table.concat`.
//!
//! A list of strings and numbers in an array part is measured first, so that each string is copied once, straight into
//! the result. Any other goes item by item through a buffer.

use std::ops::RangeInclusive;

use perilune_runtime::{Lua, Outcome, Result, Table, locale};

use super::access::{READ, check_length, push_item};
use crate::buffer::Buffer;
use crate::support::{bytes_at, optional_bytes, reserve_string};

const LIST: usize = 1;
const SEPARATOR: usize = 2;

pub fn concat(lua: &mut Lua<'_>) -> Result<Outcome> {
    let length = check_length(lua, READ)?;
    let separator = optional_bytes(lua, SEPARATOR, b"")?.len();
    let keys = lua.optional_integer(3, 1)?..=lua.optional_integer(4, length)?;
    let mut numbers = Buffer::new();
    if let Some(length) = measure(lua, &keys, separator, &mut numbers)? {
        reserve_string(lua, length)?;
        // A collection takes no string or number from an array part, even a weak one, so the items are as they were.
        return join(lua, lua.check_table(LIST)?, keys, length, &numbers.bytes);
    }
    drop(numbers);
    join_one_by_one(lua, keys, separator)
}

/// The length of the result, if the items are strings and numbers in an array part. The text of each number goes to
/// `numbers`, after a byte that has its length.
fn measure(
    lua: &mut Lua<'_>,
    keys: &RangeInclusive<i64>,
    separator: usize,
    numbers: &mut Buffer,
) -> Result<Option<usize>> {
    let is_within = |table: Table<'_>| table.item(*keys.start()).is_some() && table.item(*keys.end()).is_some();
    if keys.is_empty() || !lua.arg(LIST).as_table().is_some_and(is_within) {
        return Ok(None);
    }
    let gaps = (keys.end() - keys.start()) as usize;
    lua.charge(gaps)?;
    let mut length = separator.saturating_mul(gaps);
    let mut key = *keys.start();
    while let Some(table) = lua.arg(LIST).as_table() {
        while key <= *keys.end()
            && let Some(text) = table.item(key).and_then(|item| item.as_string())
        {
            length = length.saturating_add(text.len());
            key += 1;
        }
        if key > *keys.end() {
            return Ok(Some(length));
        }
        let Some(number) = table.item(key).and_then(|item| item.as_number()) else { break };
        let text = locale::number_text(number, lua.version());
        numbers.add(lua, &[text.as_bytes().len() as u8])?;
        numbers.add(lua, text.as_bytes())?;
        lua.charge(1)?;
        length = length.saturating_add(text.as_bytes().len());
        key += 1;
    }
    Ok(None)
}

fn join(
    lua: &Lua<'_>,
    table: Table<'_>,
    keys: RangeInclusive<i64>,
    length: usize,
    mut numbers: &[u8],
) -> Result<Outcome> {
    let mut text_at = |key: i64| match table.item(key).and_then(|item| item.as_string()) {
        Some(text) => text.as_bytes(),
        None => {
            let length = numbers.split_off_first().map_or(0, |&length| length.into());
            numbers.split_off(..length).unwrap_or_default()
        }
    };
    let (first, last) = keys.into_inner();
    let separator = bytes_at(lua, SEPARATOR);
    let joined = if separator.is_empty() {
        lua.string_of_pieces(length, (first..last + 1).map(text_at))
    } else {
        let start = std::iter::once(text_at(first));
        lua.string_of_pieces(length, start.chain((first + 1..last + 1).flat_map(|key| [separator, text_at(key)])))
    };
    lua.give(joined?)
}

fn join_one_by_one(lua: &mut Lua<'_>, keys: RangeInclusive<i64>, separator: usize) -> Result<Outcome> {
    let last = *keys.end();
    let mut output = Buffer::new();
    for key in keys {
        push_item(lua, LIST, key)?;
        if !output.add_top(lua)? {
            let found = lua.peek().type_name();
            return Err(lua.error(format!("invalid value ({found}) at index {key} in table for 'concat'")));
        }
        if key < last {
            output.add_part(lua, SEPARATOR, 0..separator)?;
        }
        lua.charge(1)?;
    }
    output.give(lua)
}
