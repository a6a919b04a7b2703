//! Awaiting, with an executor so small that it shows each wake.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_core::Stream;
use perilune::{Error, Lua, Result, StopReason, UserData, UserDataMethods};

use crate::{Drops, root};

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

/// Returns the output and the count of polls. A future that is pending without a wake would hang an executor.
fn finish<T>(future: impl Future<Output = T>) -> (T, usize) {
    let (mut future, woken) = (pin!(future), Arc::new(Woken::default()));
    let waker = Waker::from(woken.clone());
    let mut polls = (1..).map(|polls| (future.as_mut().poll(&mut Context::from_waker(&waker)), polls));
    let ready = polls.find_map(|(poll, polls)| match poll {
        Poll::Ready(output) => Some((output, polls)),
        Poll::Pending if woken.0.swap(false, Ordering::SeqCst) => None,
        Poll::Pending => panic!("nothing will wake it"),
    });
    ready.unwrap()
}

async fn later<T>(value: T) -> Result<T> {
    let mut waited = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut waited, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    Ok(value)
}

fn state() -> Result<Lua> {
    let lua = Lua::new();
    lua.globals().set("later", lua.create_async_function(|_, value: i64| later(value))?)?;
    Ok(lua)
}

#[test]
fn a_script_awaits_anywhere_that_it_could_yield() -> Result<()> {
    struct Slow;
    impl UserData for Slow {
        fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
            methods.add_async_method_mut("get", |_, _, value: i64| later(value));
            methods.add_async_meta_method("__index", |_, _, key: i64| later(key));
        }
    }
    let lua = state()?;
    lua.globals().set("slow", Slow)?;
    for source in [
        "later(5)",
        "select(2, pcall(later, 5))",
        "setmetatable({}, {__index = function(_, key) return later(key) end})[5]",
        "package.preload.m = function() return later(5) end; return require 'm'",
        "coroutine.wrap(function() coroutine.yield(coroutine.wrap(later)(5)) end)()",
        "local n; do local x <close> = setmetatable({}, {__close = function() n = later(5) end}) end; return n",
        "for n in later, 5 do return n end",
        "slow:get(5)",
        "slow[5]",
    ] {
        let (result, polls) = finish(lua.load(source).eval_async::<i64>());
        assert_eq!((result?, polls), (5, 2), "{source}");
    }
    Ok(())
}

#[test]
fn an_await_that_cannot_suspend_is_an_error() -> Result<()> {
    let lua = state()?;
    assert!(root(lua.load("later(1)").exec()).to_string().contains("C-call boundary"));
    assert!(root(finish(lua.load("table.sort({1, 2}, later)").exec_async()).0).to_string().contains("C-call boundary"));
    assert_eq!(finish(lua.load("later(1)").eval_async::<i64>()).0?, 1);
    Ok(())
}

#[test]
fn cancelling_drops_the_future_and_closes_variables() -> Result<()> {
    let (lua, drops) = (state()?, Drops::default());
    let counter = drops.clone();
    let forever = lua.create_async_function(move |lua, ()| {
        let held = (lua, counter.token());
        async move {
            std::future::pending::<()>().await;
            Ok(held.1)
        }
    })?;
    let source = "local x <close> = setmetatable({}, {__close = function() closed = true end}); coroutine.wrap(...)()";
    let mut call = lua.load(source).into_function()?.call_async::<()>(forever);
    assert!(Pin::new(&mut call).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    drop(call);
    assert_eq!((drops.count(), lua.globals().get("closed")?), (1, true));
    let weak = lua.weak();
    drop(lua);
    assert!(weak.try_upgrade().is_none());
    Ok(())
}

#[test]
fn a_coroutine_is_a_stream_of_its_yields() -> Result<()> {
    let lua = state()?;
    let from_rust =
        lua.create_async_function(|lua, n: i64| async move { lua.yield_with::<()>(later(n).await?).await })?;
    let body = lua.load("coroutine.yield(later(1)); (...)(2); return 3").into_function()?;
    let mut stream = lua.create_thread(body)?.into_async::<i64>(from_rust)?;
    let items =
        std::iter::from_fn(|| finish(std::future::poll_fn(|context| Pin::new(&mut stream).poll_next(context))).0);
    assert_eq!(items.collect::<Result<Vec<_>>>()?, [1, 2, 3]);
    Ok(())
}

#[test]
fn calls_nest_and_share_the_thread_by_slices() -> Result<()> {
    let lua = state()?;
    let nested =
        lua.create_async_function(|lua, ()| async move { lua.load("later(1) + later(2)").eval_async::<i64>().await })?;
    let body = lua.load("for _ = 1, 10000 do end return (...)()").into_function()?;
    let (result, polls) = finish(body.call_async::<i64>(nested).with_slice(1000));
    assert!(result? == 3 && polls > 10, "{polls}");
    lua.set_work_budget(Some(1000));
    let endless = lua.load("while true do pcall(later, 1) end").exec_async();
    assert!(matches!(finish(endless).0, Err(Error::Stopped(StopReason::WorkLimit))));
    Ok(())
}
