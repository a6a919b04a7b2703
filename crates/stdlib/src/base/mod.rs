//! The basic functions, which are globals.

pub mod collector;
mod loading;
pub mod warnings;

use perilune_runtime::{Event, Intrinsic, Lua, Native, Outcome, Result, Table, Value, builtins};

use crate::support::{
    BYTES_PER_UNIT, Function, add_functions, function, give_all, integer, intrinsic, require, with_memory,
};
use crate::system::file::File;

const FUNCTIONS: &[Function] = &[
    intrinsic("assert", assert, Intrinsic::Assert),
    function("collectgarbage", collector::collectgarbage),
    function("dofile", loading::dofile),
    function("error", error),
    intrinsic("getmetatable", getmetatable, Intrinsic::GetMetatable),
    function("load", loading::load),
    function("loadfile", loading::loadfile),
    function("print", print),
    intrinsic("rawequal", |lua| lua.give(lua.raw_equal(lua.check_any(1)?, lua.check_any(2)?)), Intrinsic::RawEqual),
    intrinsic("rawget", rawget, Intrinsic::RawGet),
    intrinsic("rawlen", rawlen, Intrinsic::RawLen),
    intrinsic("rawset", rawset, Intrinsic::RawSet),
    intrinsic("select", select, Intrinsic::Select),
    intrinsic("setmetatable", setmetatable, Intrinsic::SetMetatable),
    intrinsic("tonumber", tonumber, Intrinsic::ToNumber),
    intrinsic("tostring", tostring, Intrinsic::ToString),
    intrinsic("type", |lua| lua.give(lua.type_name(lua.check_any(1)?.lua_type())), Intrinsic::Type),
    function("warn", warnings::warn),
];

pub fn create<'a>(lua: &'a Lua<'_>) -> Result<Table<'a>> {
    let globals = lua.globals();
    add_functions(lua, globals, FUNCTIONS, &[])?;
    let next = iterator_for(lua, Intrinsic::Pairs);
    let next_item = iterator_for(lua, Intrinsic::Ipairs);
    globals.set_named(lua, "next", next)?;
    globals.set_named(lua, "pairs", Native::with(lua, pairs, Intrinsic::Pairs, 0, &[next.into()]))?;
    globals.set_named(lua, "ipairs", Native::with(lua, ipairs, Intrinsic::Ipairs, 0, &[next_item.into()]))?;
    globals.set_named(lua, "pcall", builtins::pcall(lua))?;
    globals.set_named(lua, "xpcall", builtins::xpcall(lua))?;
    globals.set_named(lua, "_G", globals)?;
    globals.set_named(lua, "_VERSION", lua.text(&["Lua ", lua.version().number()].concat()))?;
    Ok(globals)
}

fn assert(lua: &mut Lua<'_>) -> Result<Outcome> {
    if lua.check_any(1)?.is_truthy() {
        return lua.results(lua.count());
    }
    if lua.count() < 2 { Err(lua.error("assertion failed!")) } else { raise(lua, 2, 1) }
}

fn error(lua: &mut Lua<'_>) -> Result<Outcome> {
    raise(lua, 1, lua.optional_integer(2, 1)?)
}

/// Throws the argument at `index`. A string gains the position of the call at `level`.
fn raise(lua: &mut Lua<'_>, index: usize, level: i64) -> Result<Outcome> {
    const DEEPEST_LEVEL: i64 = 500_000;
    const LEVELS_PER_UNIT: usize = 8;
    if lua.arg(index).as_string().is_none() || level <= 0 {
        return Err(lua.throw(lua.arg(index)));
    }
    lua.charge(level.min(DEEPEST_LEVEL) as usize / LEVELS_PER_UNIT)?;
    lua.push(lua.string(&lua.location(level as usize))?);
    lua.push(lua.arg(index));
    lua.concat(2)?;
    Err(lua.throw(lua.peek()))
}

fn getmetatable(lua: &mut Lua<'_>) -> Result<Outcome> {
    let Some(metatable) = lua.metatable(lua.check_any(1)?) else { return lua.give(Value::NIL) };
    let stand_in = metatable.handler(lua, Event::Metatable);
    lua.give(if stand_in.is_nil() { metatable.into() } else { stand_in })
}

/// The second argument of either `setmetatable`.
#[inline(always)]
pub fn check_metatable<'a>(lua: &'a Lua<'_>) -> Result<Option<Table<'a>>> {
    let metatable = lua.get(2).filter(|value| value.is_nil() || value.as_table().is_some());
    Ok(metatable.ok_or_else(|| lua.type_error(2, "nil or table"))?.as_table())
}

fn setmetatable(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (table, metatable) = (lua.check_table(1)?, check_metatable(lua)?);
    if table.metatable().is_some_and(|old| !old.handler(lua, Event::Metatable).is_nil()) {
        return Err(lua.error("cannot change a protected metatable"));
    }
    lua.set_metatable(table.into(), metatable);
    lua.give(table)
}

fn next(lua: &mut Lua<'_>) -> Result<Outcome> {
    lua.charge_text(lua.arg(2))?;
    match lua.check_table(1)?.next(lua, lua.arg(2)) {
        Ok(Some((key, value))) => give_all(lua, [key, value]),
        Ok(None) => lua.give(Value::NIL),
        Err(_) => Err(lua.throw(lua.text("invalid key to 'next'"))),
    }
}

fn pairs(lua: &mut Lua<'_>) -> Result<Outcome> {
    fn give_loop_values(lua: &Lua<'_>, pushed: usize) -> Result<Outcome> {
        lua.resize(lua.count() - pushed + lua.version().pairs_results());
        lua.results(lua.version().pairs_results())
    }
    let subject = lua.check_any(1)?;
    let handler = lua.metafield(subject, Event::Pairs);
    lua.push(if handler.is_nil() { lua.upvalue(0) } else { handler });
    lua.push(subject);
    if handler.is_nil() {
        return give_loop_values(lua, 2);
    }
    lua.call_then(1, |lua, continued| give_loop_values(lua, continued.results))
}

fn ipairs(lua: &mut Lua<'_>) -> Result<Outcome> {
    give_all(lua, [lua.upvalue(0), lua.check_any(1)?, integer(0)])
}

fn next_item(lua: &mut Lua<'_>) -> Result<Outcome> {
    let index = lua.check_integer(2)?.wrapping_add(1);
    lua.push(index);
    crate::table::push_item(lua, 1, index)?;
    lua.results(if lua.peek().is_nil() { 1 } else { 2 })
}

fn print(lua: &mut Lua<'_>) -> Result<Outcome> {
    let output = File::output();
    for index in 1..=lua.count() {
        lua.push(lua.arg(index));
        let text = lua.to_string()?.as_bytes();
        if index > 1 {
            output.write(b"\t");
        }
        let written = output.write(text);
        lua.discard(1);
        lua.charge(written / BYTES_PER_UNIT)?;
    }
    output.write(b"\n");
    // `print` has no way to report a failure.
    output.flush().ok();
    lua.results(0)
}

fn rawget(lua: &mut Lua<'_>) -> Result<Outcome> {
    lua.charge_text(lua.arg(2))?;
    lua.give(lua.check_table(1)?.get(lua, lua.check_any(2)?))
}

fn rawlen(lua: &mut Lua<'_>) -> Result<Outcome> {
    match (lua.arg(1).as_table(), lua.arg(1).as_string()) {
        (Some(table), _) => lua.give(table.border()),
        (_, Some(string)) => lua.give(integer(string.len())),
        _ => Err(lua.type_error(1, "table or string")),
    }
}

fn rawset(lua: &mut Lua<'_>) -> Result<Outcome> {
    lua.charge_text(lua.arg(2))?;
    with_memory(lua, |lua| Ok(lua.check_table(1)?.set(lua, lua.check_any(2)?, lua.check_any(3)?)?))?;
    lua.give(lua.arg(1))
}

fn select(lua: &mut Lua<'_>) -> Result<Outcome> {
    let available = lua.count().saturating_sub(1);
    if lua.arg(1).as_string().is_some_and(|text| text.as_bytes().starts_with(b"#")) {
        return lua.give(integer(available));
    }
    let first = lua.check_integer(1)?;
    require(lua, first != 0 && first >= -(available as i64), 1, "index out of range")?;
    lua.results(if first < 0 { -first } else { (available as i64 - (first - 1)).max(0) } as usize)
}

fn tonumber(lua: &mut Lua<'_>) -> Result<Outcome> {
    lua.charge_text(lua.arg(1))?;
    if lua.arg(2).is_nil() {
        return lua.give(lua.check_any(1)?.to_number());
    }
    let base = lua.check_integer(2)?;
    let text = lua.arg(1).as_string().ok_or_else(|| lua.type_error(1, "string"))?;
    require(lua, (2..=36).contains(&base), 2, "base out of range")?;
    lua.give(integer_in_base(text.as_bytes(), base as u32))
}

/// The integer that `text` spells, wrapping around if it is too large.
fn integer_in_base(text: &[u8], base: u32) -> Option<i64> {
    let is_content = |byte: &u8| !matches!(byte, b' ' | b'\t'..=b'\r');
    let (sign, digits) = match &text[text.iter().position(is_content)?..=text.iter().rposition(is_content)?] {
        [b'-' | b'+'] => return None,
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    digits.iter().try_fold(0_i64, |number, &digit| {
        Some(number.wrapping_mul(base.into()).wrapping_add(sign * i64::from(char::from(digit).to_digit(base)?)))
    })
}

fn tostring(lua: &mut Lua<'_>) -> Result<Outcome> {
    let value = lua.check_any(1)?;
    if lua.metafield(value, Event::ToString).is_nil() {
        return lua.give(lua.plain_text(value)?);
    }
    lua.push(value);
    lua.to_string()?;
    lua.results(1)
}

/// A new copy of the iterator that `pairs` or `ipairs` has as its upvalue.
pub fn iterator_for<'a>(lua: &'a Lua<'_>, function: Intrinsic) -> Option<Native<'a>> {
    match function {
        Intrinsic::Pairs => Some(Native::with(lua, next, Intrinsic::Next, 0, &[])),
        Intrinsic::Ipairs => Some(Native::with(lua, next_item, Intrinsic::IpairsIterator, 0, &[])),
        _ => None,
    }
}
