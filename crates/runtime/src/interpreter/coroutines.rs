//! Switching between threads: resuming, yielding, finishing, failing, and parking a whole chain of resumes.

use perilune_bytecode::Wording;
use perilune_platform::internal_abi;

use super::calls::{DEEPEST, check_depth, invoke_later, resume_caller, return_values};
use super::frames::location;
use super::natives::{conclude, finish, stage, unstage};
use super::unwind::{close_directly, settle};
use super::{Next, faults, hooks};
use crate::context::{Continuation, Continued, Lua, Outcome};
use crate::error::{Error, Result};
use crate::frame::{Base, Link, Pc, YIELDS_FREELY};
use crate::state::{State, Suspension};
use crate::thread::{Status, Thread, Waiter};
use crate::value::{Tag, Value};

/// Makes another thread the running one, with its hook. The caller sees to it that the present one stays reachable.
#[inline(always)]
pub fn switch_to(vm: &State, thread: Thread<'_>) {
    if vm.hooks.mask.get() != 0 || thread.data().hook_settings.is_set() {
        return switch_with_hook(vm, thread);
    }
    vm.stack.switch_to(vm, thread);
}

#[cold]
#[inline(never)]
fn switch_with_hook(vm: &State, thread: Thread<'_>) {
    hooks::save_countdown(vm);
    vm.stack.switch_to(vm, thread);
    hooks::follow_thread(vm);
}

/// Why a thread cannot be resumed, if it cannot. `pending` is how many arguments are on its stack already.
#[inline(always)]
pub fn refusal(vm: &State, thread: Thread<'_>, pending: usize) -> Option<&'static str> {
    let frame = vm.stack.top_frame(thread);
    match thread.status() {
        Status::Yielded => None,
        Status::Idle if frame.top.slots_above(frame.base) > pending => None,
        Status::Idle | Status::Failed(_) => Some("cannot resume dead coroutine"),
        Status::Active | Status::Parked => Some(match vm.version.wording() {
            Wording::Lua51 | Wording::LuaJit if thread == vm.stack.thread.get() => "cannot resume running coroutine",
            Wording::Lua51 => "cannot resume normal coroutine",
            Wording::LuaJit => "cannot resume running coroutine",
            Wording::Lua52 | Wording::Lua53 | Wording::Lua54 => "cannot resume non-suspended coroutine",
        }),
    }
}

/// Makes a resumable thread run on the top `count` values of its stack.
#[inline(always)]
pub unsafe fn enter(vm: &State, thread: Thread<'static>, waiter: Waiter, count: usize) -> Next {
    let data = thread.data();
    let status = data.status.replace(Status::Active);
    let innermost = data.partner.replace(Some(vm.stack.thread.get()));
    data.waiter.set(waiter);
    vm.nesting.depth.set(vm.nesting.depth.get() + 1);
    if status == Status::Parked {
        return unpark(vm, thread, innermost.unwrap_or(thread));
    }
    switch_to(vm, thread);
    if status == Status::Idle {
        return invoke_later(vm, stage(vm, count, Link::Coroutine, 0, 0), count);
    }
    go_on(vm, count)
}

/// Continues the top frame, which was suspended.
#[inline(always)]
unsafe fn go_on(vm: &State, count: usize) -> Next {
    let Some(then) = vm.stack.thread.get().data().continuation.take() else { return finish(vm, count) };
    continue_natively(vm, then, count)
}

#[inline(never)]
unsafe fn continue_natively(vm: &State, then: Continuation, results: usize) -> Next {
    conclude(vm, then(&mut Lua::new(vm), Continued { results, error: None }))
}

/// The body of `coroutine.resume` and of a wrapped coroutine, whose frames have `count` arguments on top.
#[inline(always)]
pub unsafe fn resume(vm: &State, thread: Thread<'static>, waiter: Waiter, count: usize) -> Result<Outcome> {
    let data = thread.data();
    // The usual case: the arguments go straight to where the call of `yield` wants its results.
    if data.status.get() == Status::Yielded
        && (data.continuation.get().is_none() && !data.hook_settings.is_set() && vm.nesting.depth.get() < DEEPEST)
        && !Base(data.base.get()).overruns(count, Base(data.limit.get()))
    {
        let first = vm.stack.top.get().minus(count);
        vm.stack.top.set(first);
        data.status.set(Status::Active);
        data.partner.set(Some(vm.stack.thread.get()));
        data.waiter.set(waiter);
        vm.nesting.depth.set(vm.nesting.depth.get() + 1);
        switch_to(vm, thread);
        vm.dispatch.next.set(return_values(vm, Base(data.base.get()).minus(1), first, count));
        return Ok(Outcome::TRANSFERRED);
    }
    resume_slowly(vm, thread, waiter, count)
}

#[inline(never)]
unsafe fn resume_slowly(vm: &State, thread: Thread<'static>, waiter: Waiter, count: usize) -> Result<Outcome> {
    let refused = |text: &str| Err(vm.throw(vm.text(text).into()));
    if let Some(text) = refusal(vm, thread, 0) {
        return refused(text);
    }
    check_depth(vm)?;
    let top = || Base(thread.data().top.get());
    if top().overruns(count, Base(thread.data().limit.get()))
        && !vm.grow_stack(thread, thread.index_of(top().0) + count)?
    {
        return refused("too many arguments to resume");
    }
    vm.stack.top.set(vm.stack.top.get().minus(count));
    top().copy_from(vm.stack.top.get(), count);
    thread.data().top.set(top().plus(count).0);
    vm.dispatch.next.set(enter(vm, thread, waiter, count));
    Ok(Outcome::TRANSFERRED)
}

/// Goes back to the thread that resumed the running one, and returns who there is waiting.
#[inline(always)]
unsafe fn leave(vm: &State, status: Status) -> Waiter {
    let data = vm.stack.thread.get().data();
    data.status.set(status);
    vm.nesting.depth.set(vm.nesting.depth.get() - 1);
    switch_to(vm, data.partner.take().expect("the thread was resumed"));
    data.waiter.get()
}

/// Leaves the running thread, and gives its top `count` values to the waiter.
#[inline(always)]
unsafe fn hand_back(vm: &State, status: Status, count: usize) -> Next {
    let thread = vm.stack.thread.get();
    let first = vm.stack.top.get().minus(count);
    let waiter = leave(vm, status);
    if waiter == Waiter::Host {
        vm.dispatch.yielded.set(count);
        return Next { pc: Pc::halt(), base: vm.stack.base.get() };
    }
    thread.data().top.set(first.0);
    let function = vm.stack.base.get().minus(1);
    if vm.hooks.traps() == 0 && !function.overruns(count + 1, vm.stack.limit.get()) {
        let call = function.call();
        let extra = usize::from(waiter == Waiter::Resume);
        function.slot().tag.set(Tag::True);
        function.plus(extra).copy_from(first, count);
        return resume_caller(vm, function, call, extra + count);
    }
    deliver_slowly(vm, waiter, first, count)
}

#[internal_abi]
#[inline(never)]
unsafe extern "C" fn deliver_slowly(vm: &State, waiter: Waiter, first: Base, count: usize) -> Next {
    if vm.stack.top.get().overruns(count + 1, vm.stack.limit.get())
        && let Some(next) = make_room_for_results(vm, waiter, count)
    {
        return next;
    }
    let extra = usize::from(waiter == Waiter::Resume);
    vm.stack.top.get().set(true.into());
    vm.stack.top.get().plus(extra).copy_from(first, count);
    vm.stack.top.set(vm.stack.top.get().plus(extra + count));
    finish(vm, extra + count)
}

#[cold]
unsafe fn make_room_for_results(vm: &State, waiter: Waiter, count: usize) -> Option<Next> {
    let thread = vm.stack.thread.get();
    let error = match vm.grow_stack(thread, thread.index_of(vm.stack.top.get().0) + count + 1) {
        Ok(true) => return None,
        Ok(false) => vm.throw_text(b"too many results to resume"),
        Err(error) => error,
    };
    Some(conclude(vm, report(vm, waiter, error)))
}

/// What `coroutine.resume` or a wrapped coroutine makes of an error.
pub fn report(vm: &State, waiter: Waiter, error: Error) -> Result<Outcome> {
    let error = settle(vm, error);
    let thrown = vm.errors.thrown.get();
    let number = if vm.version.error_locates_numbers() { thrown.as_number() } else { None };
    match (error, waiter, thrown.as_string().or_else(|| Some(vm.number_text(number?).erase()))) {
        (Error::Fatal, ..) | (Error::Memory, Waiter::Wrap, _) => Err(error),
        (_, Waiter::Wrap, Some(message)) => Err(vm.throw_joined(&[&location(vm, 1), message.as_bytes()])),
        (_, Waiter::Wrap, None) => Err(vm.throw(vm.errors.thrown.get())),
        _ => {
            vm.push(false.into());
            vm.push(vm.errors.end());
            Ok(Outcome(2))
        }
    }
}

#[internal_abi]
pub unsafe extern "C" fn after_coroutine(_: Pc, marker: Base, vm: &State) -> Next {
    hand_back(vm, Status::Idle, unstage(vm, marker))
}

/// What an error that has reached the bottom of the running thread amounts to. A coroutine that closes itself throws
/// itself as a fatal error, and keeps what closing raised, if anything, as its failure.
unsafe fn unless_closed(vm: &State, error: Error) -> Option<Error> {
    let thread = vm.stack.thread.get();
    if error != Error::Fatal || vm.errors.thrown.get().as_thread() != Some(thread) {
        return Some(error);
    }
    // Any native function can throw its thread, without having closed the variables of the frames that go.
    while thread.close_upvalues(vm, thread.data().stack.get()).is_some() {}
    vm.stack.base.set(Base(thread.data().stack.get()).plus(1));
    vm.stack.top.set(vm.stack.base.get());
    thread.data().in_hook.set(false);
    vm.errors.thrown.set(thread.data().failure.get());
    (!vm.errors.thrown.get().is_nil()).then_some(Error::Thrown)
}

/// Ends the running thread with an error, leaving its frames to be looked at. `Err` is to be thrown in the resumer.
pub unsafe fn fail(vm: &State, error: Error) -> Result<Next> {
    let Some(mut error) = unless_closed(vm, error) else { return Ok(hand_back(vm, Status::Idle, 0)) };
    let thread = vm.stack.thread.get();
    thread.data().failure.set(vm.errors.thrown.get());
    if thread.data().waiter.get() == Waiter::Host {
        vm.push(vm.errors.thrown.get());
        vm.errors.halted_by.set(Some(error));
        return Ok(hand_back(vm, Status::Failed(error), 1));
    }
    let waiter = leave(vm, Status::Failed(error));
    if waiter == Waiter::Wrap && vm.version.has_closing_values() {
        error = reset(vm, thread).unwrap_or(error);
    }
    report(vm, waiter, error).map(|Outcome(count)| finish(vm, count as usize))
}

/// Runs native code with another thread as the running one. It cannot yield meanwhile.
pub fn work_on<T>(vm: &State, thread: Thread<'static>, work: impl FnOnce() -> T) -> T {
    /// Switches back even if the work panics.
    struct Restore<'a> {
        vm: &'a State,
        thread: Thread<'static>,
        status: Status,
        previous: Thread<'static>,
    }
    impl Drop for Restore<'_> {
        fn drop(&mut self) {
            let Restore { vm, thread, status, previous } = *self;
            thread.data().fixed_calls.set(thread.data().fixed_calls.get() - 1);
            thread.data().status.set(status);
            vm.stack.take_back(previous);
            switch_to(vm, previous);
        }
    }
    let previous = vm.stack.thread.get();
    vm.stack.set_aside.borrow_mut().push(previous);
    switch_to(vm, thread);
    thread.data().fixed_calls.set(thread.data().fixed_calls.get() + 1);
    let _restore = Restore { vm, thread, status: thread.data().status.replace(Status::Active), previous };
    work()
}

/// Closes the variables of a thread that is not active, and empties it. The state holds the error that is returned.
pub unsafe fn reset(vm: &State, thread: Thread<'static>) -> Option<Error> {
    let data = thread.data();
    let mut error = None;
    // The threads that a parked one had resumed are closed first, innermost first.
    let partner = data.partner.take();
    let mut inner = if thread.status() == Status::Parked { partner } else { None };
    while let Some(current) = inner.filter(|&current| current != thread) {
        inner = current.data().partner.take();
        vm.stack.set_aside.borrow_mut().extend([thread].into_iter().chain(inner));
        error = reset(vm, current).or(error);
        inner.into_iter().chain([thread]).for_each(|kept| vm.stack.take_back(kept));
    }
    if let Status::Failed(cause) = thread.status() {
        vm.errors.thrown.set(data.failure.get());
        error = Some(cause);
    }
    data.failure.set(Value::NIL);
    data.continuation.set(None);
    data.status.set(Status::Idle);
    data.protections.set(0);
    data.in_hook.set(false);
    work_on(vm, thread, || {
        let bottom = || Base(data.stack.get()).plus(1);
        vm.stack.base.set(bottom());
        let error = close_directly(vm, 1, error).and_then(|error| unless_closed(vm, error));
        vm.stack.top.set(bottom());
        vm.stack.set_overflowed(false);
        error
    })
}

/// Turns a thread's yieldable direct calls into calls with continuations, and counts their native frames as lost.
#[cold]
unsafe fn convert_direct_calls(vm: &State, thread: Thread<'_>) {
    vm.nesting.unwinding.set(vm.nesting.unwinding.get() + u32::from(thread.data().yieldable_calls.take()));
    for frame in vm.stack.top_frame(thread).and_callers(thread) {
        match frame.link() {
            Some(Link::Direct) => frame.base.function().set_link(Link::Continued.pc()),
            Some(Link::DirectProtected) => frame.base.function().set_link(Link::ContinuedProtected.pc()),
            _ => {}
        }
    }
}

/// Carries out the state's suspension, unless native frames that it has made useless have yet to return.
#[cold]
pub unsafe fn suspend_once_unwound(vm: &State) -> Next {
    if vm.nesting.unwinding.get() > 0 {
        return Next { pc: Pc::halt(), base: vm.stack.base.get() };
    }
    match vm.nesting.suspension.get() {
        Suspension::Yield(count) => {
            // The destructors of C++ frames have run meanwhile, and may have popped values.
            let available = vm.stack.top.get().slots_above(vm.stack.base.get());
            hand_back(vm, Status::Yielded, count.min(available))
        }
        Suspension::Park => park_chain(vm),
    }
}

#[cold]
fn refuse_yield(vm: &State, is_outside: bool) -> Error {
    vm.throw_text(match vm.version.wording() {
        Wording::Lua51 => b"attempt to yield across metamethod/C-call boundary",
        Wording::LuaJit => b"attempt to yield across C-call boundary",
        Wording::Lua52 | Wording::Lua53 | Wording::Lua54 if is_outside => b"attempt to yield from outside a coroutine",
        Wording::Lua52 | Wording::Lua53 | Wording::Lua54 => b"attempt to yield across a C-call boundary",
    })
}

/// Whether no frame of the running coroutine was called by `pcall`, as a metamethod or as an iterator. The frames that
/// pass are marked, so each is looked at once however often the coroutine yields.
#[inline(never)]
unsafe fn has_only_plain_calls(vm: &State) -> bool {
    let thread = vm.stack.thread.get();
    let unmarked = || {
        let frames = vm.stack.top_frame(thread).and_callers(thread);
        frames.take_while(|frame| frame.base.function().slot().spare() & YIELDS_FREELY == 0)
    };
    let are_plain = unmarked().all(|frame| match frame.link() {
        None => faults::is_at_call(frame.caller()),
        Some(link) => !matches!(link, Link::Pcall | Link::Xpcall | Link::Metamethod),
    });
    if are_plain {
        for function in unmarked().map(|frame| frame.base.function()) {
            function.slot().set_tag_and_spare(function.tag(), function.slot().spare() | YIELDS_FREELY);
        }
    }
    are_plain
}

/// Yields the top `count` values of the top frame.
#[inline(always)]
pub unsafe fn suspend(vm: &State, count: usize, then: Option<Continuation>) -> Result<Next> {
    let thread = vm.stack.thread.get();
    if thread.data().fixed_calls.get() > 0 || !(vm.version.yields_across_indirect_calls() || has_only_plain_calls(vm)) {
        return Err(refuse_yield(vm, thread == vm.stack.main));
    }
    if vm.version.spares_captured_values()
        && thread.data().open.get().is_some()
        && !thread.data().is_spared.replace(true)
    {
        vm.spared.borrow_mut().push(thread);
    }
    thread.data().continuation.set(then);
    if thread.data().yieldable_calls.get() > 0 {
        return Ok(suspend_across_calls(vm, count));
    }
    Ok(hand_back(vm, Status::Yielded, count))
}

#[cold]
unsafe fn suspend_across_calls(vm: &State, count: usize) -> Next {
    convert_direct_calls(vm, vm.stack.thread.get());
    vm.nesting.suspension.set(Suspension::Yield(count));
    suspend_once_unwound(vm)
}

/// A thread and those that resumed it, out to the one that a host resumed.
fn chain(innermost: Thread<'static>) -> impl Iterator<Item = Thread<'static>> {
    let resumer = |thread: &Thread<'static>| {
        if thread.data().waiter.get() == Waiter::Host { None } else { thread.data().partner.get() }
    };
    std::iter::successors(Some(innermost), resumer)
}

pub fn can_park(vm: &State) -> bool {
    chain(vm.stack.thread.get()).all(|thread| thread.data().fixed_calls.get() == 0)
}

/// Suspends the whole chain of resumes and returns to the host. Without a continuation the top frame returns nothing.
pub unsafe fn park(vm: &State, then: Option<Continuation>) -> Result<Next> {
    if !can_park(vm) {
        return Err(refuse_yield(vm, false));
    }
    let innermost = vm.stack.thread.get();
    innermost.data().continuation.set(then);
    chain(innermost).for_each(|thread| convert_direct_calls(vm, thread));
    vm.nesting.suspension.set(Suspension::Park);
    Ok(suspend_once_unwound(vm))
}

unsafe fn park_chain(vm: &State) -> Next {
    let innermost = vm.stack.thread.get();
    let (nested, outermost) = chain(innermost).enumerate().last().expect("the chain has a thread");
    vm.nesting.depth.set(vm.nesting.depth.get() - nested as u32);
    switch_to(vm, outermost);
    let next = hand_back(vm, Status::Parked, 0);
    outermost.data().partner.set(Some(innermost));
    next
}

#[cold]
unsafe fn unpark(vm: &State, outermost: Thread<'static>, innermost: Thread<'static>) -> Next {
    switch_to(vm, outermost);
    vm.nesting.depth.set(vm.nesting.depth.get() + chain(innermost).count() as u32 - 1);
    switch_to(vm, innermost);
    go_on(vm, 0)
}
