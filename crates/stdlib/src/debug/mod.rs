//! The debug library.

mod info;

pub use info::active_lines;
use perilune_bytecode::Version;
use perilune_platform::file::File;
use perilune_runtime::{Frame, Intrinsic, Lua, Outcome, Result, Table, Thread, Type, Value, hook};

use crate::base::{check_metatable, environments};
use crate::load;
use crate::support::{
    Function, check_name, function, give_all, integer, optional_name, registry_table, require, table_of,
};

const FUNCTIONS: &[Function] = &[
    function("debug", debug),
    function("getfenv", environments::get_any).only_if(Version::has_function_environments),
    function("gethook", gethook),
    function("getinfo", info::getinfo),
    function("getlocal", getlocal),
    function("getmetatable", |lua| lua.give(lua.metatable(lua.check_any(1)?))),
    function("getregistry", |lua| lua.give(lua.registry())),
    function("getupvalue", getupvalue),
    function("getuservalue", getuservalue).only_if(Version::has_names_of_lua52),
    // The limit on nested native calls is fixed, as it has been in the reference since 5.4.3.
    function("setcstacklimit", |lua| lua.check_integer(1).and_then(|_| lua.give(integer(200))))
        .only_if(Version::has_setcstacklimit),
    function("setfenv", environments::set_any).only_if(Version::has_function_environments),
    function("sethook", sethook),
    function("setlocal", setlocal),
    function("setmetatable", setmetatable),
    function("setupvalue", setupvalue),
    function("setuservalue", setuservalue).only_if(Version::has_names_of_lua52),
    function("traceback", traceback),
    function("upvalueid", upvalueid).only_if(Version::has_upvalue_and_path_tools),
    function("upvaluejoin", upvaluejoin).only_if(Version::has_upvalue_and_path_tools),
];

const EVENTS: [(u8, u8); 3] = [(b'c', hook::CALL), (b'r', hook::RETURN), (b'l', hook::LINE)];

pub fn create<'a>(lua: &'a Lua<'_>) -> Result<Table<'a>> {
    table_of(lua, FUNCTIONS)
}

/// The thread that is given first, or else the running one, and the index of the argument after it.
fn thread_argument<'a>(lua: &'a Lua<'_>) -> (Thread<'a>, usize) {
    lua.arg(1).as_thread().map_or((lua.thread(), 1), |thread| (thread, 2))
}

#[inline(always)]
fn frame_at<'a>(lua: &'a Lua<'_>, thread: Thread<'a>, level: i64) -> Option<Frame<'a>> {
    lua.frames(thread).nth(level.try_into().ok()?)
}

#[inline(always)]
fn check_frame<'a>(lua: &'a Lua<'_>, thread: Thread<'a>, index: usize) -> Result<Frame<'a>> {
    frame_at(lua, thread, lua.check_integer(index)?).ok_or_else(|| lua.argument_error(index, "level out of range"))
}

/// A number from 1 as an index from 0. One below 1 becomes an index that nothing has.
fn index_of(number: i64) -> usize {
    usize::try_from(number).unwrap_or(0).wrapping_sub(1)
}

/// The function at `index`, and the index of the upvalue whose number follows it.
fn check_upvalue<'a>(lua: &'a Lua<'_>, index: usize) -> Result<(Value<'a>, usize)> {
    let upvalue = index_of(lua.check_integer(index + 1)?);
    let function = lua.check_function(index)?;
    let is_reachable = function.as_closure().is_some() || lua.version().debugs_parameters_and_natives();
    Ok((function, if is_reachable { upvalue } else { usize::MAX }))
}

fn debug(lua: &mut Lua<'_>) -> Result<Outcome> {
    loop {
        File::errors().write(b"lua_debug> ");
        let Some(line) = File::input().read_whole_line().filter(|line| line != b"cont") else { return lua.results(0) };
        lua.resize(0);
        let outcome = load::from_bytes(lua, &line, b"=(debug command)", load::ANY_MODE)
            .map_err(|error| error.throw(lua))
            .and_then(|prototype| load::push_function(lua, &prototype))
            .and_then(|()| lua.protected_call(0, None));
        match outcome {
            Ok(_) => {}
            Err(error) if error.is_catchable() => {
                lua.push(lua.end_error(error));
                File::errors().write(&[lua.to_string()?.as_bytes(), b"\n"].concat());
            }
            Err(error) => return Err(error),
        }
    }
}

fn gethook(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (function, mask, period) = lua.hook(thread_argument(lua).0);
    if mask == 0 && lua.version().debug_fails_softly() {
        return lua.give(Value::NIL);
    }
    let is_external = function.as_native().is_some_and(|native| native.intrinsic() == Intrinsic::Hidden);
    let letters: Vec<u8> = EVENTS.iter().filter(|(_, event)| mask & event != 0).map(|(letter, _)| *letter).collect();
    let function = if is_external { lua.text("external hook").into() } else { function };
    give_all(lua, [function, lua.string(&letters)?.into(), i64::from(period).into()])
}

fn sethook(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (thread, first) = thread_argument(lua);
    if lua.arg(first).is_nil() {
        return install_hook(lua, thread, Value::NIL, 0, 0);
    }
    let letters = check_name(lua, first + 1)?;
    let function = lua.check_function(first)?;
    let period = lua.optional_integer(first + 2, 0)?.clamp(0, i32::MAX.into()) as u32;
    let events = EVENTS.iter().filter(|(letter, _)| letters.contains(letter)).map(|(_, event)| event).sum::<u8>();
    install_hook(lua, thread, function, events | if period > 0 { hook::COUNT } else { 0 }, period)
}

/// Sets a hook, and lists it in the registry, where the reference keeps each thread's and programs may look for it.
fn install_hook(lua: &Lua<'_>, thread: Thread<'_>, function: Value<'_>, mask: u8, period: u32) -> Result<Outcome> {
    let hooks = registry_table(lua, "_HOOKKEY")?;
    hooks.set_named(lua, "__mode", lua.text("k"))?;
    lua.set_metatable(hooks.into(), Some(hooks));
    hooks.set(lua, thread.into(), function)?;
    lua.set_hook(thread, function, mask, period);
    lua.results(0)
}

fn getlocal(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (thread, first) = thread_argument(lua);
    let number = lua.check_integer(first + 1)?;
    if lua.arg(first).is_function() && lua.version().debugs_extra_arguments() {
        let name = lua
            .arg(first)
            .as_closure()
            .and_then(|function| function.proto().prototype().local_name(index_of(number), 0));
        return lua.give(name.map(|name| lua.string(name)).transpose()?);
    }
    match check_frame(lua, thread, first)?.local(number) {
        Some((name, value)) => give_all(lua, [lua.string(name)?.into(), value]),
        None => lua.give(Value::NIL),
    }
}

fn setlocal(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (thread, first) = thread_argument(lua);
    let frame = check_frame(lua, thread, first)?;
    let number = lua.check_integer(first + 1)?;
    lua.give(frame.set_local(number, lua.check_any(first + 2)?).map(|name| lua.string(name)).transpose()?)
}

fn setmetatable(lua: &mut Lua<'_>) -> Result<Outcome> {
    lua.set_metatable(lua.arg(1), check_metatable(lua)?);
    lua.give(if lua.version().has_later_debug_results() { lua.arg(1) } else { true.into() })
}

fn getupvalue(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (function, index) = check_upvalue(lua, 1)?;
    let Some((name, value)) = lua.function_upvalue(function, index) else { return lua.results(0) };
    give_all(lua, [lua.string(name)?.into(), value])
}

fn setupvalue(lua: &mut Lua<'_>) -> Result<Outcome> {
    let value = lua.check_any(3)?;
    let (function, index) = check_upvalue(lua, 1)?;
    match lua.set_function_upvalue(function, index, value) {
        Some(name) => lua.give(lua.string(name)?),
        None => lua.results(0),
    }
}

fn upvalueid(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (function, index) = check_upvalue(lua, 1)?;
    let id = lua.upvalue_id(function, index);
    require(lua, id.is_some() || lua.version().debug_fails_softly(), 2, "invalid upvalue index")?;
    lua.give(id.map(Value::light_userdata))
}

fn upvaluejoin(lua: &mut Lua<'_>) -> Result<Outcome> {
    let check = |argument: usize| {
        let (function, index) = check_upvalue(lua, argument)?;
        lua.upvalue_id(function, index).ok_or_else(|| lua.argument_error(argument + 1, "invalid upvalue index"))?;
        let index = lua.closure_index(index);
        let upvalue = function.as_closure().and_then(|closure| Some((closure, index, closure.upvalue(index)?)));
        upvalue.ok_or_else(|| lua.argument_error(argument, "Lua function expected"))
    };
    let (closure, index, _) = check(1)?;
    let (.., upvalue) = check(3)?;
    closure.join_upvalue(lua, index, upvalue);
    lua.results(0)
}

fn getuservalue(lua: &mut Lua<'_>) -> Result<Outcome> {
    if lua.version().has_function_environments() {
        return lua.give(lua.arg(1).as_userdata().and_then(|userdata| lua.environment(userdata.into())));
    }
    if !lua.version().numbers_user_values() {
        return lua.give(lua.only_user_value(lua.arg(1)));
    }
    let index = index_of(lua.optional_integer(2, 1)?);
    match lua.arg(1).as_userdata().and_then(|userdata| userdata.user_value(index)) {
        Some(value) => give_all(lua, [value, true.into()]),
        None => lua.give(Value::NIL),
    }
}

fn setuservalue(lua: &mut Lua<'_>) -> Result<Outcome> {
    let userdata = lua.arg(1).as_userdata().ok_or_else(|| lua.type_error(1, "userdata"))?;
    if !lua.version().numbers_user_values() {
        if lua.version().user_value_is_any_value() {
            lua.check_any(2)?;
        } else if !lua.arg(2).is_nil() {
            lua.check_table(2)?;
        }
        lua.set_only_user_value(userdata.into(), lua.arg(2))?;
        return lua.give(userdata);
    }
    let index = index_of(lua.optional_integer(3, 1)?);
    lua.give(userdata.set_user_value(lua, index, lua.check_any(2)?).then_some(userdata))
}

fn traceback(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (thread, first) = thread_argument(lua);
    let is_message = match lua.get(first).map(Value::lua_type) {
        Some(Type::Nil) => lua.version().has_later_debug_results(),
        kind => matches!(kind, None | Some(Type::String | Type::Number)),
    };
    if !is_message {
        return lua.give(lua.arg(first));
    }
    let message = optional_name(lua, first)?;
    let separator: &[u8] = if message.is_some() { b"\n" } else { b"" };
    let default_level = if thread == lua.thread() { 1 } else { 0 };
    let level = lua.optional_integer(first + 1, default_level)?;
    let traceback = lua.traceback(thread, level.try_into().unwrap_or(usize::MAX));
    lua.give(lua.string_of_parts(&[message.unwrap_or_default(), separator, &traceback])?)
}
