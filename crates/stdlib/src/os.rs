//! The operating system library.

use std::ffi::{OsStr, c_int};
use std::os::unix::ffi::OsStrExt;

use perilune_bytecode::as_quoted;
use perilune_runtime::{Lua, Outcome, Result, Table, Value};

use crate::buffer::Buffer;
use crate::support::{
    Function, bytes_at, check_name, check_option, function, give_ending, give_status, optional_bytes, optional_name,
    push_field, table_of,
};
use crate::system::time::{self, Calendar, Fields};
use crate::system::{locale, process, until_zero};

const FUNCTIONS: &[Function] = &[
    function("clock", |lua| lua.give(time::processor_seconds())),
    function("date", date),
    function("difftime", |lua| {
        lua.give((i128::from(lua.check_integer(1)?) - i128::from(lua.check_integer(2)?)) as f64)
    }),
    function("execute", execute),
    function("exit", exit),
    function("getenv", getenv),
    function("remove", remove),
    function("rename", rename),
    function("setlocale", setlocale),
    function("time", time),
    function("tmpname", tmpname),
];

pub fn create<'a>(lua: &'a Lua<'_>) -> Result<Table<'a>> {
    table_of(lua, FUNCTIONS)
}

fn date(lua: &mut Lua<'_>) -> Result<Outcome> {
    /// The most that one conversion may add.
    const LONGEST_CONVERSION: usize = 250;
    let format = optional_bytes(lua, 1, b"%c")?;
    let time = if lua.arg(2).is_nil() { time::now() } else { lua.check_integer(2)? };
    let universal = format.starts_with(b"!");
    let calendar = Calendar::at(time, universal);
    let calendar = calendar.ok_or_else(|| lua.error("date result cannot be represented in this installation"))?;
    let mut done = usize::from(universal);
    if until_zero(&format[done..]) == b"*t" {
        lua.push(Table::new(lua));
        store_fields(lua, lua.count(), calendar.fields())?;
        return lua.results(1);
    }
    let mut output = Buffer::new();
    loop {
        output.reserve(lua, LONGEST_CONVERSION)?;
        lua.charge(1)?;
        let rest = &(if lua.arg(1).is_nil() { b"%c" } else { bytes_at(lua, 1) })[done..];
        let length = match rest {
            [] => return output.give(lua),
            [b'%', b'E', letter, ..] if b"cCxXyY".contains(letter) => 3,
            [b'%', b'O', letter, ..] if b"deHImMSuUVwWy".contains(letter) => 3,
            [b'%', letter, ..] if b"aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%".contains(letter) => 2,
            [b'%', ..] => {
                return Err(lua.argument_error(1, [b"invalid conversion specifier '", as_quoted(rest), b"'"].concat()));
            }
            _ => 1,
        };
        match &rest[..length] {
            [byte] => output.bytes.push(*byte),
            conversion => calendar.write(conversion, &mut output.bytes),
        }
        done += length;
    }
}

/// Assigns a date's fields in the frame's table at `index`.
fn store_fields(lua: &mut Lua<'_>, index: usize, fields: Fields) -> Result<()> {
    let number = |field: c_int, origin: i64| Value::from(i64::from(field) + origin);
    let values = [
        ("year", number(fields.year, 1900)),
        ("month", number(fields.month, 1)),
        ("day", number(fields.day, 0)),
        ("hour", number(fields.hour, 0)),
        ("min", number(fields.minute, 0)),
        ("sec", number(fields.second, 0)),
        ("yday", number(fields.year_day, 1)),
        ("wday", number(fields.week_day, 1)),
        ("isdst", fields.daylight_saving.into()),
    ];
    for (name, value) in values.into_iter().filter(|(_, value)| !value.is_nil()) {
        [lua.arg(index), lua.text(name).into(), value].into_iter().for_each(|operand| lua.push(operand));
        lua.assign(true)?;
    }
    Ok(())
}

/// A field of the first argument, less what C counts it from.
fn check_field(lua: &mut Lua<'_>, name: &str, default: Option<c_int>, origin: i64) -> Result<c_int> {
    push_field(lua, 1, name)?;
    let (value, fault) = (lua.pop(), |fault| lua.error(format!("field '{name}' {fault}")));
    if value.is_nil() {
        return default.ok_or_else(|| fault("missing in date table"));
    }
    lua.charge_text(value)?;
    let field = value.to_integer().ok_or_else(|| fault("is not an integer"))?;
    c_int::try_from(field.saturating_sub(origin)).map_err(|_| fault("is out-of-bound"))
}

fn time(lua: &mut Lua<'_>) -> Result<Outcome> {
    if lua.arg(1).is_nil() {
        return lua.give(time::now());
    }
    lua.check_table(1)?;
    let fields = Fields {
        year: check_field(lua, "year", None, 1900)?,
        month: check_field(lua, "month", None, 1)?,
        day: check_field(lua, "day", None, 0)?,
        hour: check_field(lua, "hour", Some(12), 0)?,
        minute: check_field(lua, "min", Some(0), 0)?,
        second: check_field(lua, "sec", Some(0), 0)?,
        daylight_saving: push_field(lua, 1, "isdst")
            .map(|()| (!lua.peek().is_nil()).then(|| lua.peek().is_truthy()))?,
        ..Fields::default()
    };
    let (calendar, time) = Calendar::normalize(fields);
    store_fields(lua, 1, calendar.fields())?;
    lua.give(time.ok_or_else(|| lua.error("time result cannot be represented in this installation"))?)
}

fn execute(lua: &mut Lua<'_>) -> Result<Outcome> {
    match optional_name(lua, 1)? {
        Some(command) => give_ending(lua, process::execute(command)),
        None => lua.give(process::has_shell()),
    }
}

/// Ends the process as C does, which flushes every open file.
fn exit(lua: &mut Lua<'_>) -> Result<Outcome> {
    let status = match lua.arg(1).as_boolean() {
        Some(success) => i32::from(!success),
        None => lua.optional_integer(1, 0)? as i32,
    };
    if lua.arg(2).is_truthy() {
        lua.close_and_exit(status);
    }
    std::process::exit(status)
}

fn getenv(lua: &mut Lua<'_>) -> Result<Outcome> {
    let value = std::env::var_os(OsStr::from_bytes(check_name(lua, 1)?));
    lua.give(value.map(|value| lua.string(value.as_bytes())).transpose()?)
}

fn remove(lua: &mut Lua<'_>) -> Result<Outcome> {
    let path = check_name(lua, 1)?;
    give_status(lua, process::remove(path), Some(path))
}

fn rename(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (from, to) = (OsStr::from_bytes(check_name(lua, 1)?), OsStr::from_bytes(check_name(lua, 2)?));
    give_status(lua, std::fs::rename(from, to), None)
}

fn setlocale(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (name, category) = (optional_name(lua, 1)?, check_option(lua, 2, Some("all"), &locale::CATEGORIES)?);
    let result = locale::set(category, name);
    lua.give(result.map(|name| lua.string(&name)).transpose()?)
}

fn tmpname(lua: &mut Lua<'_>) -> Result<Outcome> {
    lua.give(lua.string(&process::temporary_name().map_err(|_| lua.error("unable to generate a unique filename"))?)?)
}
