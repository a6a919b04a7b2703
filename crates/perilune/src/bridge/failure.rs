//! Errors and panics on their way between Rust and Lua.
//!
//! A Rust error travels through Lua as a userdata that holds it. A panic waits in the state while a fatal error,
//! which no script catches, unwinds the Lua frames; the host's call then resumes it.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use perilune_runtime::{self as rt, Event};

use super::payload::Payload;
use super::{Kept, Stack, table_of};
use crate::{Error, RegistryKey, Result, StopReason, WeakLua};

/// How many errors one may wrap. A script that has a callback wrap an error over and over could otherwise
/// overflow the stack of whatever drops or prints it.
const MOST_LAYERS: usize = 256;

#[derive(Default)]
pub(crate) struct Failures {
    /// Where the error on its way to the host was raised.
    traceback: RefCell<Vec<u8>>,
    handler: Kept,
    metatable: Kept,
}

impl Failures {
    /// Says where the error that is about to be caught was raised.
    pub fn set_traceback(&self, traceback: Vec<u8>) {
        self.traceback.replace(traceback);
    }
}

/// Pushes the message handler for the host's calls. It notes a traceback and leaves the error as it is.
#[inline]
pub(super) fn push_handler(stack: &Stack<'_>) {
    fn note_traceback(vm: &mut rt::Lua<'_>) -> rt::Result<rt::Outcome> {
        if held(vm.arg(1)).is_none() {
            WeakLua::in_frame(vm, |stack| stack.extras.failures.set_traceback(stack.traceback(stack.thread(), 1)));
        }
        vm.give(vm.arg(1))
    }
    stack.push(stack.kept(&stack.extras.failures.handler, |vm| rt::Native::new(vm, note_traceback).into()));
}

fn held(value: rt::Value<'_>) -> Option<&Error> {
    Payload::of(value)
}

/// The Rust error that a value stands for, if it does.
#[inline(never)]
pub(super) fn unwrap(value: rt::Value<'_>) -> Option<Error> {
    held(value).cloned()
}

fn error_metatable<'v>(vm: &'v rt::Lua<'_>) -> rt::Value<'v> {
    let describe = rt::Native::new(vm, |vm| {
        let error = unwrap(vm.arg(1)).ok_or_else(|| vm.type_error(1, "error"))?;
        guard(vm, move |stack| stack.give_back(error.to_string()))
    });
    table_of(vm, [("__tostring", describe.into()), ("__name", vm.text("error").into()), ("__metatable", false.into())])
}

/// The bytes of text in an error that a script may have chosen.
fn weight(error: &Error) -> usize {
    let of_layer = |layer: &Error| match layer {
        Error::RuntimeError(text)
        | Error::GarbageCollectorError(text)
        | Error::CallbackError { traceback: text, .. }
        | Error::SyntaxError { message: text, .. }
        | Error::Thrown { message: text, .. }
        | Error::WithContext { context: text, .. } => text.len(),
        Error::ExternalError(error) => error.to_string().len(),
        _ => 0,
    };
    error.layers().map(|layer| size_of::<Error>() + of_layer(layer)).sum()
}

/// Pushes the userdata that stands for a Rust error. Its text counts towards the memory limit.
pub(super) fn push(stack: &mut Stack<'_>, mut error: Error) -> Result<()> {
    if let Some(root) = error.layers().skip(MOST_LAYERS).last() {
        error = root.clone();
    }
    Payload::push(stack, weight(&error), error, 0)?;
    let metatable = stack.kept(&stack.extras.failures.metatable, error_metatable).as_table();
    stack.set_metatable(stack.peek(), metatable);
    Ok(())
}

/// Runs host code in a native function, and raises its error or its panic.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn catch_failures(
    stack: &mut Stack<'_>,
    work: impl FnOnce(&mut Stack<'_>) -> std::result::Result<rt::Outcome, Box<Error>>,
) -> rt::Result<rt::Outcome> {
    match catch_unwind(AssertUnwindSafe(|| work(stack))) {
        Ok(Ok(outcome)) => Ok(outcome),
        Ok(Err(error)) => fail(stack, Ok(error)),
        Err(payload) => fail(stack, Err(payload)),
    }
}

/// Raises an error or a panic. Raising an error runs its `Display` and its `Drop`, which may panic in turn.
#[cold]
#[inline(never)]
pub(super) fn fail(stack: &mut Stack<'_>, cause: std::thread::Result<Box<Error>>) -> rt::Result<rt::Outcome> {
    let raised = cause.and_then(|error| catch_unwind(AssertUnwindSafe(|| throw(stack, *error))));
    Err(raised.unwrap_or_else(|payload| abort(stack, payload)))
}

/// Runs host code in a native function that is not a callback, raising its errors and panics as a callback's are.
pub(crate) fn guard(
    vm: &mut rt::Lua<'_>,
    work: impl FnOnce(&mut Stack<'_>) -> Result<rt::Outcome>,
) -> rt::Result<rt::Outcome> {
    WeakLua::in_frame(vm, |stack| catch_failures(stack, |stack| work(stack).map_err(Box::new)))
}

/// Raises a callback's error in Lua.
#[cold]
fn throw(stack: &mut Stack<'_>, error: Error) -> rt::Error {
    // A callback may have dropped or wrapped the error of a call that was stopped.
    if let Err(stopped) = stack.check_limits() {
        return stopped;
    }
    let pushed = match &error {
        Error::Thrown { value, .. } if value.push(stack).is_ok() => Ok(()),
        // A hook is no call of the script's, so it has no place in a traceback.
        _ if stack.callee().is_some_and(|callee| callee.intrinsic() == rt::Intrinsic::Hidden) => {
            push(stack, error.clone())
        }
        _ => {
            let traceback = String::from_utf8_lossy(&stack.traceback(stack.thread(), 0)).into_owned();
            push(stack, Error::CallbackError { traceback, cause: Arc::new(error.clone()) })
        }
    };
    drop(error);
    match pushed {
        Ok(()) => stack.throw(stack.pop()),
        Err(_) => rt::Error::Memory,
    }
}

/// Starts a panic on its way to the host.
#[cold]
fn abort(stack: &Stack<'_>, payload: Box<dyn Any + Send>) -> rt::Error {
    stack.extras.panics.defer(payload);
    stack.abort(stack.text("a callback panicked"))
}

/// What the host is told when Lua code has failed, or else has left a panic behind.
#[cold]
#[inline(never)]
pub(super) fn catch(stack: &mut Stack<'_>, error: Option<rt::Error>) -> Error {
    let traceback = stack.extras.failures.traceback.take();
    if let Some(panic) = stack.extras.panics.take_panic() {
        return panic.deliver();
    }
    let error = error.expect("there is an error where there is no panic");
    if error == rt::Error::Fatal
        && let Some(stop) = stack.stop_reason()
    {
        stack.extras.limits.acknowledge(stack, stop);
        return Error::Stopped(match stop {
            rt::Stop::Deadline => StopReason::TimeLimit,
            rt::Stop::Budget => StopReason::WorkLimit,
            rt::Stop::Interrupt => StopReason::Interrupted,
        });
    } else if error == rt::Error::Memory {
        return Error::out_of_memory();
    }
    stack.push(stack.end_error(error));
    if let Some(error) = unwrap(stack.peek()) {
        return error;
    }
    let is_object = stack.peek().tag().is_object() && stack.peek().as_string().is_none();
    let key = is_object.then(|| Arc::new(RegistryKey::of_top(stack)));
    let mut message = match describe_top(stack) {
        Ok(message) => message,
        Err(fatal) => return catch(stack, Some(fatal)),
    };
    if stack.version().raises_finalizer_errors() && message.starts_with(rt::FINALIZER_FAILED) {
        return Error::GarbageCollectorError(message);
    }
    if !traceback.is_empty() {
        message.extend(["\n", &String::from_utf8_lossy(&traceback)]);
    }
    match key {
        Some(value) => Error::Thrown { message, value },
        None => Error::RuntimeError(message),
    }
}

/// The top value as text. A `__tostring` that fails is passed over, unless it fails fatally.
fn describe_top(stack: &mut Stack<'_>) -> rt::Result<String> {
    let index = stack.count();
    if stack.peek().as_string().is_none() && !stack.metafield(stack.peek(), Event::ToString).is_nil() {
        stack.push(rt::Native::new(stack, |vm| vm.to_string().map(drop).and_then(|()| vm.results(1))));
        stack.push(stack.arg(index));
        match stack.protected_call(1, None) {
            Err(rt::Error::Fatal) => return Err(rt::Error::Fatal),
            Err(_) => stack.truncate(index),
            Ok(_) => {}
        }
    }
    Ok(String::from_utf8_lossy(stack.plain_text(stack.peek())?.as_bytes()).into_owned())
}
