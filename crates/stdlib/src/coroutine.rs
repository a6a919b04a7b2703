//! The coroutine library. Resuming and yielding move control between threads, and so belong to the runtime.

use perilune_bytecode::Version;
use perilune_runtime::{Lua, Outcome, Result, Status, Table, Thread, builtins};

use crate::support::{Function, function, give_all, require, table_of};

const FUNCTIONS: &[Function] = &[
    function("close", close).only_if(Version::has_closing_values),
    function("create", |lua| lua.give(new_thread(lua)?)),
    function("isyieldable", isyieldable).only_if(Version::has_move_and_isyieldable),
    function("running", running),
    function("status", |lua| lua.give(lua.text(status(lua, lua.check_thread(1)?)))),
    function("wrap", |lua| lua.give(builtins::wrap(lua, new_thread(lua)?))),
];

pub fn create<'a>(lua: &'a Lua<'_>) -> Result<Table<'a>> {
    let library = table_of(lua, FUNCTIONS)?;
    library.set_named(lua, "resume", builtins::resume(lua))?;
    library.set_named(lua, "yield", builtins::yield_values(lua))?;
    Ok(library)
}

fn new_thread<'a>(lua: &'a Lua<'_>) -> Result<Thread<'a>> {
    let is_fit = lua.version().runs_natives_as_coroutines() || lua.arg(1).as_closure().is_some();
    require(lua, is_fit, 1, "Lua function expected")?;
    Ok(lua.new_thread(Some(lua.check_function(1)?)))
}

fn isyieldable(lua: &mut Lua<'_>) -> Result<Outcome> {
    let thread = if lua.version().isyieldable_takes_thread() { thread_or_running(lua)? } else { lua.thread() };
    lua.give(lua.is_yieldable(thread))
}

fn running(lua: &mut Lua<'_>) -> Result<Outcome> {
    let is_main = lua.thread() == lua.main_thread();
    if lua.version().running_gives_main_thread() {
        return give_all(lua, [lua.thread().into(), is_main.into()]);
    }
    lua.give((!is_main).then(|| lua.thread()))
}

fn thread_or_running<'a>(lua: &'a Lua<'_>) -> Result<Thread<'a>> {
    if lua.count() == 0 { Ok(lua.thread()) } else { lua.check_thread(1) }
}

fn status(lua: &Lua<'_>, thread: Thread<'_>) -> &'static str {
    match thread.status() {
        Status::Active if thread == lua.thread() => "running",
        // A parked thread is in the middle of its work as far as scripts can tell.
        Status::Active | Status::Parked => "normal",
        Status::Yielded => "suspended",
        Status::Idle if lua.count_on(thread) > 0 => "suspended",
        Status::Idle | Status::Failed(_) => "dead",
    }
}

fn close(lua: &mut Lua<'_>) -> Result<Outcome> {
    let closes_itself = lua.version().coroutine_closes_itself();
    let thread = if closes_itself { thread_or_running(lua)? } else { lua.check_thread(1)? };
    // A stop that ended it some time ago is over, and is reported like any other error.
    let was_stopped = thread.status() == Status::Failed(perilune_runtime::Error::Fatal);
    match status(lua, thread) {
        "running" if closes_itself && thread == lua.main_thread() => Err(lua.error("cannot close main thread")),
        "running" if closes_itself => Err(lua.close_running_thread()),
        status @ ("running" | "normal") => Err(lua.error(format!("cannot close a {status} coroutine"))),
        _ => match lua.close_thread(1) {
            Ok(()) => lua.give(true),
            Err(error) if error.is_catchable() || was_stopped => give_all(lua, [false.into(), lua.end_error(error)]),
            Err(error) => Err(error),
        },
    }
}
