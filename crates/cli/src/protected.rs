//! Running a piece of the user's code, and reporting its errors.

use perilune_bytecode::Wording;
use perilune_platform::text::until_zero;
use perilune_runtime::{Error, Event, Lua, Native, Outcome, Result, Value};
use perilune_stdlib::load::{self, Loaded};

use crate::{console, ctrl_c};

/// Pushes the function for a chunk, or throws the reason that there is none.
pub fn push_chunk(lua: &mut Lua<'_>, loaded: Loaded) -> Result<()> {
    let prototype = loaded.map_err(|error| error.throw(lua))?;
    load::push_function(lua, &prototype)
}

/// Calls the function under the top `arguments` values, open to Ctrl-C. An error gains a traceback.
pub fn call(lua: &mut Lua<'_>, arguments: usize) -> Result<usize> {
    let handler = lua.count() - arguments;
    lua.insert(handler, Native::new(lua, explain));
    let results = ctrl_c::while_catching(|| lua.protected_call(arguments, Some(handler)));
    lua.remove(handler);
    results
}

/// The message handler.
fn explain(lua: &mut Lua<'_>) -> Result<Outcome> {
    let is_text = lua.arg(1).as_string().is_some() || lua.arg(1).as_number().is_some();
    if lua.arg(1).is_nil() && lua.version().is_silent_about_nil_errors() {
        return lua.give(Value::NIL);
    }
    if is_text && lua.version().asks_debug_for_traceback() {
        return explain_by_library(lua);
    }
    let is_luajit = lua.version().wording() == Wording::LuaJit;
    let has_handler = !lua.metafield(lua.arg(1), Event::ToString).is_nil();
    if !is_text && (!lua.version().describes_error_objects() || (is_luajit && !has_handler)) {
        return lua.give(lua.text("(error object is not a string)"));
    }
    if has_handler && lua.arg(1).as_string().is_none() {
        lua.push(lua.metafield(lua.arg(1), Event::ToString));
        lua.push(lua.arg(1));
        lua.call_for(1, 1)?;
        match lua.peek().as_string() {
            Some(text) if is_luajit => lua.set(1, text),
            Some(_) => return lua.results(1),
            None => {}
        }
    }
    let error = lua.arg(1);
    let text = match error.as_string().or_else(|| Some(lua.number_text(error.as_number()?))) {
        Some(text) => text,
        None if lua.version().wording() == Wording::Lua52 => return lua.give(lua.text("(no error message)")),
        None => lua.text(&format!("(error object is a {} value)", error.type_name())),
    };
    lua.give(lua.string_of_parts(&[until_zero(text.as_bytes()), b"\n", &lua.traceback(lua.thread(), 1)])?)
}

/// Hands the message to the global `debug.traceback`, if there is one.
fn explain_by_library(lua: &mut Lua<'_>) -> Result<Outcome> {
    /// The level of the code that failed, which is under this handler.
    const LEVEL: i64 = 2;
    let library = lua.globals().get_named(lua, "debug").as_table();
    let Some(traceback) =
        library.map(|library| library.get_named(lua, "traceback")).filter(|field| field.is_function())
    else {
        return lua.give(lua.arg(1));
    };
    lua.push_all([traceback, lua.arg(1), LEVEL.into()]);
    lua.call_for(2, 1)?;
    lua.results(1)
}

pub fn message(error: Value<'_>) -> &[u8] {
    error.as_string().map_or(b"(error message not a string)", |text| until_zero(text.as_bytes()))
}

/// Prints the error that has just been returned.
pub fn report(lua: &Lua<'_>, program: Option<&[u8]>, error: Error) {
    let value = lua.end_error(error);
    if !(value.is_nil() && lua.version().is_silent_about_nil_errors()) {
        console::complain(program, message(value));
    }
}
