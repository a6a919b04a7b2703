//! `load`, `loadfile` and `dofile`.

use perilune_platform::text::until_zero;
use perilune_runtime::{Lua, Outcome, Result, Value};
use smallvec::SmallVec;

use crate::buffer::Buffer;
use crate::load::{self, ANY_MODE, Loaded};
use crate::support::{give_all, optional_name, require, with_memory};

/// A copy of an argument, which outlasts calls into Lua.
type Name = SmallVec<[u8; 32]>;

fn check_mode(lua: &Lua<'_>, index: usize) -> Result<Name> {
    if !lua.version().load_takes_options() {
        return Ok(Name::from_slice(ANY_MODE));
    }
    let mode = optional_name(lua, index)?.unwrap_or(ANY_MODE);
    require(lua, !(lua.version().reserves_fixed_chunk_mode() && mode.contains(&b'B')), index, "invalid mode")?;
    Ok(Name::from_slice(mode))
}

/// Ends with the function, whose environment is the argument at `environment` if that is present, or nil and why not.
fn give_function(lua: &mut Lua<'_>, loaded: Loaded, environment: usize) -> Result<Outcome> {
    let version = lua.version();
    let is_fit = |value: &Value<'_>| {
        version.load_takes_options() && (value.as_table().is_some() || !version.has_function_environments())
    };
    let outcome = loaded.map_err(|error| error.throw(lua)).and_then(|prototype| {
        with_memory(lua, |lua| {
            lua.give(lua.instantiate(&prototype, lua.get(environment).filter(is_fit).unwrap_or(lua.globals().into()))?)
        })
    });
    match outcome {
        Err(error) if error.is_catchable() => give_all(lua, [Value::NIL, lua.end_error(error)]),
        outcome => outcome,
    }
}

pub fn load(lua: &mut Lua<'_>) -> Result<Outcome> {
    if !lua.version().load_takes_options() {
        lua.check_function(1)?;
    }
    load_either(lua)
}

pub fn loadstring(lua: &mut Lua<'_>) -> Result<Outcome> {
    if !lua.version().load_takes_options() {
        lua.check_string(1)?;
    }
    load_either(lua)
}

/// Loads a string, or what a function gives.
fn load_either(lua: &mut Lua<'_>) -> Result<Outcome> {
    crate::string::buffer::take_as_string(lua, 1)?;
    let mode = check_mode(lua, 3)?;
    let name = optional_name(lua, 2)?.map(Name::from_slice);
    let loaded = if lua.arg(1).as_string().is_some() || lua.arg(1).as_number().is_some() {
        load::with_retry(lua, |lua| {
            let source = lua.check_string(1)?.as_bytes();
            load::from_bytes(lua, source, name.as_deref().unwrap_or_else(|| until_zero(source)), &mode)
        })
    } else {
        lua.check_function(1)?;
        read_pieces(lua).map_err(Into::into).and_then(|source| {
            load::with_retry(lua, |lua| {
                load::from_bytes(lua, &source.bytes, name.as_deref().unwrap_or(b"=(load)"), &mode)
            })
        })
    };
    give_function(lua, loaded, 4)
}

/// Calls the first argument until it has no more to give.
fn read_pieces(lua: &mut Lua<'_>) -> Result<Buffer> {
    let arguments = lua.count();
    let mut source = Buffer::new();
    loop {
        lua.push(lua.arg(1));
        lua.protected_call(0, None).map_err(|error| if error.is_catchable() { lua.throw(lua.pop()) } else { error })?;
        lua.resize(arguments + 1);
        let length = source.bytes.len();
        if !lua.peek().is_nil() && !source.add_top(lua)? {
            return Err(lua.error("reader function must return a string"));
        }
        if source.bytes.len() == length || has_early_error(lua, &source.bytes, length) {
            lua.resize(arguments);
            return Ok(source);
        }
    }
}

/// Whether the start of a text already has a syntax error, so that the reader need not be called again. To find out, the
/// text is compiled each time that its length passes a power of two, while it is short. `before` is its last length.
fn has_early_error(lua: &Lua<'_>, start: &[u8], before: usize) -> bool {
    const LONGEST: usize = 64;
    let has_doubled = before > 0 && start.len().ilog2() > before.ilog2();
    let is_text = start[0].is_ascii_graphic() && start[0] != b'#';
    has_doubled && start.len() <= LONGEST && is_text && perilune_compiler::is_beyond_repair(start, lua.version())
}

fn load_named_file(lua: &mut Lua<'_>, mode: &[u8]) -> Result<Loaded> {
    let path = optional_name(lua, 1)?.map(<[u8]>::to_vec);
    Ok(load::from_file(lua, path.as_deref(), mode))
}

pub fn loadfile(lua: &mut Lua<'_>) -> Result<Outcome> {
    let loaded = load_named_file(lua, &check_mode(lua, 2)?)?;
    give_function(lua, loaded, 3)
}

pub fn dofile(lua: &mut Lua<'_>) -> Result<Outcome> {
    let prototype = load_named_file(lua, ANY_MODE)?.map_err(|error| error.throw(lua))?;
    load::push_function(lua, &prototype)?;
    lua.call_then(0, |lua, continued| lua.results(continued.results))
}
