//! Native functions: calling them, and the two ways in which they call back.

use perilune_platform::internal_abi;

use super::calls::{check_depth, enter, invoke, invoke_later, return_values};
use super::{Next, coroutines, hooks, poll, run, sampling, unwind};
use crate::context::{Continuation, Continued, Lua, Outcome};
use crate::error::{Error, Result};
use crate::frame::{Base, Link, Pc};
use crate::function::Native;
use crate::state::{Request, State};
use crate::thread::DEEPEST_PROTECTION;
use crate::value::{Stored, Tag};

#[inline(always)]
pub unsafe fn call_native(vm: &State, function: Base, count: usize) -> Next {
    let code = Native::from_address(function.bits() as usize).data().function;
    vm.stack.base.set(function.plus(1));
    vm.stack.top.set(function.plus(1 + count));
    if vm.hooks.traps() != 0
        && let Err(error) = hooks::on_native_call(vm)
    {
        return unwind::throw(vm, error);
    }
    conclude(vm, code(&mut Lua::new(vm)))
}

/// Tries the leaf form of the native function in a slot, if it has one, and returns the count of results. While the
/// state wants attention the function is called instead, since its return is a safepoint.
#[inline(always)]
pub unsafe fn try_leaf(vm: &State, function: Base, count: usize) -> Option<usize> {
    let code = Native::from_address(function.bits() as usize).leaf()?;
    if !vm.heap.attention.is_undisturbed() {
        return sampling::run_leaf(vm, code, function, count);
    }
    code.0(vm, function, count, 0).checked_sub(1)
}

/// Acts on what the native function of the top frame has returned.
#[inline(always)]
pub unsafe fn conclude(vm: &State, outcome: Result<Outcome>) -> Next {
    match outcome {
        // This comes first, because after a transfer the state's `base` and `top` need not be a frame's.
        Ok(Outcome::TRANSFERRED) => vm.dispatch.next.get(),
        Ok(Outcome(count)) if count as usize <= vm.stack.top.get().slots_above(vm.stack.base.get()) => {
            finish(vm, count as usize)
        }
        _ => conclude_slowly(vm, outcome.err()),
    }
}

/// Returns the top `count` values from the top frame.
#[inline(always)]
pub unsafe fn finish(vm: &State, count: usize) -> Next {
    if vm.heap.attention.tick() || vm.hooks.traps() != 0 {
        return finish_slowly(vm, count);
    }
    return_values(vm, vm.stack.base.get().minus(1), vm.stack.top.get().minus(count), count)
}

#[internal_abi]
#[inline(never)]
#[cold]
unsafe extern "C" fn finish_slowly(vm: &State, count: usize) -> Next {
    vm.dispatch.native_has_polled.set(true);
    match poll::attend(vm).and_then(|()| hooks::on_native_return(vm, count)) {
        Ok(()) => return_values(vm, vm.stack.base.get().minus(1), vm.stack.top.get().minus(count), count),
        Err(error) => unwind::throw(vm, error),
    }
}

#[internal_abi]
#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it; the ABI makes the result come in registers")]
unsafe extern "C" fn conclude_slowly(vm: &State, error: Option<Error>) -> Next {
    let available = vm.stack.top.get().slots_above(vm.stack.base.get());
    let result = match (error, vm.dispatch.request.take()) {
        _ if vm.nesting.unwinding.get() > 0 => {
            vm.nesting.unwinding.set(vm.nesting.unwinding.get() - 1);
            return coroutines::suspend_once_unwound(vm);
        }
        (Some(error), _) => Err(error),
        (_, Some(Request::Call { arguments, then })) if arguments < available => {
            Ok(invoke_later(vm, stage(vm, arguments, Link::Continued, 0, then as usize), arguments))
        }
        (_, Some(Request::Yield { values, then })) if values <= available => coroutines::suspend(vm, values, then),
        (_, Some(Request::Park { then })) => coroutines::park(vm, Some(then)),
        _ => Err(vm.throw_text(b"a native function used more values than its frame has")),
    };
    result.unwrap_or_else(|error| unwind::throw(vm, error))
}

/// Puts a marker under the function and the arguments on top of the stack, and returns the function's slot.
#[inline(always)]
pub unsafe fn stage(vm: &State, arguments: usize, link: Link, context: u32, resume: usize) -> Base {
    vm.make_room(1);
    let marker = vm.stack.top.get().minus(arguments + 1);
    marker.open_gap(vm.stack.top.get());
    vm.stack.top.set(vm.stack.top.get().plus(1));
    marker.set_marker(vm.stack.base.get(), context, resume);
    marker.plus(1).set_link(link.pc());
    marker.plus(1)
}

/// Makes the caller's frame the top one again, with the results in the marker's place. Returns their count.
#[inline(always)]
pub unsafe fn unstage(vm: &State, marker: Base) -> usize {
    let count = vm.stack.top.get().slots_above(marker) - 1;
    vm.stack.base.set(marker.marker().0);
    marker.copy_from(marker.plus(1), count);
    vm.stack.top.set(marker.plus(count));
    count
}

#[internal_abi]
pub unsafe extern "C" fn after_continued(_: Pc, marker: Base, vm: &State) -> Next {
    let then = std::mem::transmute::<usize, Continuation>(marker.marker().2);
    let continued = Continued { results: unstage(vm, marker), error: vm.errors.halted_by.take() };
    conclude(vm, then(&mut Lua::new(vm), continued))
}

/// Calls the function under the top `arguments` values and waits. Its results replace them, or else its error does.
///
/// With a handler's index, or zero for none, the search for a message handler ends here. With a continuation, a
/// yield may cross the call.
#[inline(always)]
pub unsafe fn call_directly(
    vm: &State,
    arguments: usize,
    handler: Option<u32>,
    then: Option<Continuation>,
) -> Result<usize> {
    if let Err(error) = check_depth(vm) {
        return Err(refuse_call(vm, arguments, error, handler.is_some()));
    }
    let link = if handler.is_some() { Link::DirectProtected } else { Link::Direct };
    let function = stage(vm, arguments, link, handler.unwrap_or(0), then.map_or(0, |then| then as usize));
    let marker = run_staged(vm, function, arguments, then.is_some());
    if then.is_some() && vm.nesting.unwinding.get() > 0 {
        return Err(Error::Unwinding);
    }
    let count = unstage(vm, marker);
    vm.errors.halted_by.take().map_or(Ok(count), Err)
}

/// A protected direct call of a function that has a spare slot under it. That takes the marker, so nothing moves up.
#[inline(always)]
pub unsafe fn call_over_spare_slot(vm: &State, arguments: usize, handler: u32) -> Result<usize> {
    if let Err(error) = check_depth(vm) {
        return Err(refuse_call(vm, arguments + 1, error, true));
    }
    let function = vm.stack.top.get().minus(arguments + 1);
    function.minus(1).set_marker(vm.stack.base.get(), handler, 0);
    function.set_link(Link::DirectProtected.pc());
    let count = unstage(vm, run_staged(vm, function, arguments, false));
    vm.errors.halted_by.take().map_or(Ok(count), Err)
}

/// A direct call of the first value with the others, which tells whether its first result is true.
#[inline(always)]
pub unsafe fn call_predicate<const COUNT: usize>(vm: &State, values: [Stored; COUNT]) -> Result<bool> {
    check_depth(vm)?;
    vm.make_room(1 + COUNT);
    let function = vm.stack.top.get().plus(1);
    vm.stack.top.get().set_marker(vm.stack.base.get(), 0, 0);
    values.iter().enumerate().for_each(|(index, &value)| function.plus(index).set(value));
    function.set_link(Link::Direct.pc());
    vm.stack.top.set(function.plus(COUNT));
    let marker = run_staged(vm, function, COUNT - 1, false);
    vm.stack.base.set(marker.marker().0);
    let holds = vm.stack.top.replace(marker) > marker.plus(1) && marker.plus(1).get().is_truthy();
    vm.errors.halted_by.take().map_or(Ok(holds), Err)
}

/// Runs a direct call to its end, or until a yield unwinds it, and returns its marker.
#[inline(always)]
unsafe fn run_staged(vm: &State, function: Base, arguments: usize, yieldable: bool) -> Base {
    let thread = vm.stack.thread.get().data();
    let calls = if yieldable { &thread.yieldable_calls } else { &thread.fixed_calls };
    calls.set(calls.get() + 1);
    vm.nesting.depth.set(vm.nesting.depth.get() + 1);
    let next =
        if function.tag() == Tag::Closure { enter(vm, function, arguments) } else { invoke(vm, function, arguments) };
    let marker = run(vm, next);
    vm.nesting.depth.set(vm.nesting.depth.get() - 1);
    if !yieldable || vm.nesting.unwinding.get() == 0 {
        calls.set(calls.get() - 1);
    }
    marker
}

#[cold]
unsafe fn refuse_call(vm: &State, arguments: usize, error: Error, protected: bool) -> Error {
    let error = unwind::settle(vm, error);
    vm.errors.handled.set(protected);
    vm.stack.top.set(vm.stack.top.get().minus(arguments + 1));
    vm.push(vm.errors.thrown.get());
    error
}

/// Starts the call of `pcall` or `xpcall`, whose frame has `true` or the message handler under the function.
#[inline(always)]
pub unsafe fn protect(vm: &State, link: Link) -> Result<Outcome> {
    let protections = &vm.stack.thread.get().data().protections;
    let allowance = if vm.errors.handling.get() == 0 { 0 } else { DEEPEST_PROTECTION / 10 };
    if protections.get() >= DEEPEST_PROTECTION + allowance {
        return Err(if vm.errors.handling.get() == 0 { vm.throw_text(b"C stack overflow") } else { Error::Handler });
    }
    protections.set(protections.get() + 1);
    let function = vm.stack.base.get().plus(1);
    function.set_link(link.pc());
    vm.dispatch.next.set(invoke_later(vm, function, vm.stack.top.get().slots_above(function) - 1));
    Ok(Outcome::TRANSFERRED)
}

#[internal_abi]
pub unsafe extern "C" fn after_pcall(_: Pc, base: Base, vm: &State) -> Next {
    vm.stack.thread.get().end_protection();
    let has_failed = vm.errors.halted_by.take().is_some();
    if has_failed {
        vm.errors.end();
    }
    base.set((!has_failed).into());
    vm.stack.base.set(base);
    finish(vm, vm.stack.top.get().slots_above(base))
}
