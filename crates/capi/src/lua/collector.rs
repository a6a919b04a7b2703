//! `lua_gc`.

use std::ffi::c_int;

use perilune_runtime::Mode;
use perilune_stdlib::Parameter;

use crate::state::{Lua, State};

const STOP: c_int = 0;
const RESTART: c_int = 1;
const COLLECT: c_int = 2;
const COUNT: c_int = 3;
const COUNT_BYTES: c_int = 4;
const STEP: c_int = 5;
const SET_PAUSE: c_int = 6;
const SET_STEP_MULTIPLIER: c_int = 7;
const IS_RUNNING: c_int = 9;
const GENERATIONAL: c_int = 10;
const INCREMENTAL: c_int = 11;

/// Sets the parameters that are not zero, and the mode. Returns the mode before.
fn set_mode(lua: &Lua, mode: Mode, settings: [(Parameter, c_int); 2]) -> c_int {
    for (parameter, value) in settings {
        parameter.exchange(lua, (value != 0).then_some(value.into()));
    }
    if lua.set_collector_mode(mode) == Mode::Incremental { INCREMENTAL } else { GENERATIONAL }
}

/// Both processors pass the first few variable integers as they pass fixed ones. Those not given are not used.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn lua_gc(state: State, request: c_int, first: c_int, second: c_int) -> c_int {
    state.attempt(move |lua| {
        Ok(match request {
            _ if lua.is_collector_busy() => -1,
            STOP | RESTART => {
                lua.set_collector_running(request == RESTART);
                0
            }
            COLLECT => lua.collect_garbage().map(|()| 0)?,
            COUNT => (lua.used_memory() >> 10) as c_int,
            COUNT_BYTES => (lua.used_memory() & 0x3ff) as c_int,
            STEP => lua.collect_step((first.max(0) as usize) << 10)?.into(),
            SET_PAUSE => Parameter::Pause.exchange(lua, Some(first.into())) as c_int,
            SET_STEP_MULTIPLIER => Parameter::StepMultiplier.exchange(lua, Some(first.into())) as c_int,
            IS_RUNNING => lua.is_collector_running().into(),
            GENERATIONAL => set_mode(
                lua,
                Mode::Generational,
                [(Parameter::MinorMultiplier, first), (Parameter::MinorToMajor, second)],
            ),
            INCREMENTAL => {
                set_mode(lua, Mode::Incremental, [(Parameter::Pause, first), (Parameter::StepMultiplier, second)])
            }
            _ => -1,
        })
    })
}
