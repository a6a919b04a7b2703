//! Debug hooks. A hooked thread dispatches every instruction through [`trace`], and has no fuel, so that calls
//! and native returns take their slow paths. Code that is not hooked pays nothing.

use super::calls::{call_slowly, count_from};
use super::loops::stage_iterator;
use super::natives::call_directly;
use super::{Next, coroutines, dispatch, faults, poll, run_unwatched, unwind};
use crate::code::{ALL, Op};
use crate::context::{Continued, Lua, Outcome};
use crate::error::Result;
use crate::frame::{Activation, Base, Link, Pc, TAIL_CALLED};
use crate::heap::attention::reason;
use crate::state::State;
use crate::value::{Tag, Value};

/// The bits of a hook's mask, as in `lua.h`.
pub mod hook {
    pub const CALL: u8 = 1;
    pub const RETURN: u8 = 2;
    pub const LINE: u8 = 4;
    pub const COUNT: u8 = 8;
}

/// Has dispatch follow the running thread's hook mask.
#[cold]
pub fn update(vm: &State) {
    let mask = vm.stack.thread.get().data().hook_mask.get();
    if (vm.hooks.mask.replace(mask) == 0) != (mask == 0) {
        let handlers = if mask == 0 { &super::HANDLERS } else { &super::table::TRACING_HANDLERS };
        vm.dispatch.handlers.iter().zip(handlers).for_each(|(cell, &handler)| cell.set(handler));
        if mask == 0 { vm.heap.attention.clear(reason::HOOKS) } else { vm.heap.attention.request(reason::HOOKS) }
    }
}

fn wants(vm: &State, events: u8) -> bool {
    vm.hooks.mask.get() & events != 0 && !vm.stack.thread.get().data().in_hook.get()
}

/// Calls the hook about the frame under the top one, which is the runtime's own.
unsafe fn call_hook(vm: &State, event: &str, line: Option<u32>, (first, count): (usize, usize)) -> Result<()> {
    let thread = vm.stack.thread.get().data();
    for value in [thread.hook.get(), vm.text(event).into(), Value::from(line.map(i64::from))] {
        vm.push(value);
    }
    let outer = vm.hooks.transfer.replace((first as u32, count as u32));
    thread.in_hook.set(true);
    let result = call_directly(vm, 2, None, None);
    thread.in_hook.set(false);
    vm.hooks.transfer.set(outer);
    vm.stack.top.set(vm.stack.base.get());
    result.map(drop)
}

unsafe fn hook_native(vm: &State, event: &str, transfer: (usize, usize)) -> Result<()> {
    if vm.stack.base.get().minus(1).tag() == Tag::Nil {
        return Ok(());
    }
    poll::interrupt_native(vm, Link::Hook);
    call_hook(vm, event, None, transfer)?;
    poll::end_interruption(vm);
    Ok(())
}

#[cold]
pub unsafe fn on_native_call(vm: &State) -> Result<()> {
    if wants(vm, hook::CALL) {
        hook_native(vm, "call", (1, vm.stack.top.get().slots_above(vm.stack.base.get())))
    } else {
        Ok(())
    }
}

/// The caller's line is not news when control comes back to it.
unsafe fn note_return(vm: &State, frame: Activation) {
    if wants(vm, u8::MAX) && frame.caller().is_lua() {
        vm.stack.thread.get().data().traced.set(frame.caller().origin() as u32);
    }
}

pub unsafe fn on_native_return(vm: &State, count: usize) -> Result<()> {
    if wants(vm, hook::RETURN) {
        hook_native(vm, "return", (vm.stack.top.get().slots_above(vm.stack.base.get()) - count + 1, count))?;
    }
    note_return(vm, vm.stack.top_frame(vm.stack.thread.get()));
    Ok(())
}

/// The top frame has interrupted a Lua function at its start.
pub unsafe fn on_lua_call(vm: &State) -> Result<()> {
    if !wants(vm, u8::MAX) {
        return Ok(());
    }
    vm.stack.thread.get().data().traced.set(u32::MAX);
    if !wants(vm, hook::CALL) {
        return Ok(());
    }
    let base = vm.stack.top_frame(vm.stack.thread.get()).caller().base;
    let event = if base.function().slot().spare() & TAIL_CALLED == 0 { "call" } else { "tail call" };
    vm.stack.base.get().minus(1).set_link(Link::Hook.pc());
    call_hook(vm, event, None, (1, base.proto().prototype().parameters.into()))
}

pub unsafe extern "C" fn trace(pc: Pc, base: Base, vm: &State) -> Pc {
    let next = report(pc, base, vm);
    if next.pc == Pc::NONE { run_unwatched(pc, next.base, vm) } else { dispatch(next.pc, next.base, vm) }
}

/// Tells the hook about an instruction. Gives no `pc` if the instruction's own handler is to run next.
#[inline(never)]
unsafe extern "C" fn report(pc: Pc, mut base: Base, vm: &State) -> Next {
    let (thread, instr, op) = (vm.stack.thread.get().data(), pc.instr(), pc.instr().real.get());
    let leads = base.proto().code().and_then(|code| code.site(pc.0)).is_some_and(|site| site.leads);
    let is_step = leads && op != Op::VARARG_PREPARE && op != Op::FOR_EACH_LOOP && !thread.skip_hook.take();
    let returns = (Op::RETURN_NONE..=Op::RETURN).contains(&op);
    if wants(vm, u8::MAX) && (is_step || returns) {
        let takes_all = match op {
            Op::CALL | Op::TAIL_CALL | Op::RETURN | Op::SET_LIST => instr.b.get() == ALL,
            _ => op == Op::CLOSE && instr.c.get() != 0,
        };
        let top = if takes_all { vm.stack.top.get().slots_above(base) } else { 0 };
        let results = returns.then(|| (usize::from(instr.a / 16) + 1, count_from(vm, base.at(instr.a), instr.b.get())));
        let (origin, prototype) = (faults::origin(pc, base), base.proto().prototype());
        poll::interrupt(vm, Next { pc, base }, base.proto().frame_slots().max(top), top, Link::Hook);
        vm.hooks.wants_yield.set(false);
        if is_step && let Err(error) = report_step(vm, prototype, origin) {
            return unwind::throw(vm, error);
        }
        if vm.hooks.wants_yield.take() {
            thread.skip_hook.set(true);
            return coroutines::suspend(vm, 0, Some(after_yield)).unwrap_or_else(|error| {
                thread.skip_hook.set(false);
                unwind::throw(vm, error)
            });
        }
        if let Some(results) = results.filter(|_| wants(vm, hook::RETURN))
            && let Err(error) = call_hook(vm, "return", None, results)
        {
            return unwind::throw(vm, error);
        }
        base = poll::end_interruption(vm).base;
        if returns {
            note_return(vm, Activation { base, top: base, pc });
        }
    }
    // The iterator's call is not to be optimised away.
    if op == Op::FOR_EACH_CALL { call_slowly(pc, stage_iterator(pc, base), vm, 2) } else { Next { pc: Pc::NONE, base } }
}

unsafe fn report_step(vm: &State, prototype: &perilune_bytecode::Prototype, origin: usize) -> Result<()> {
    let thread = vm.stack.thread.get().data();
    if wants(vm, hook::COUNT) && thread.hook_countdown.replace(thread.hook_countdown.get().saturating_sub(1)) <= 1 {
        thread.hook_countdown.set(thread.hook_period.get());
        call_hook(vm, "count", None, (0, 0))?;
    }
    let before = thread.traced.replace(origin as u32) as usize;
    if wants(vm, hook::LINE) && (origin <= before || prototype.line(origin) != prototype.line(before)) {
        call_hook(vm, "line", prototype.line(origin), (0, 0))?;
    }
    Ok(())
}

fn after_yield(lua: &mut Lua<'_>, _: Continued) -> Result<Outcome> {
    let thread = lua.state().stack.thread.get().data();
    thread.skip_hook.set(thread.hook_mask.get() != 0);
    Ok(Outcome(0))
}
