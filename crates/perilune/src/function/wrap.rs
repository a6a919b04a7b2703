//! Plain Rust functions as Lua values: they take their arguments one by one, and no `&Lua`.

use crate::convert::Deferred;
use crate::{ExternalError, ExternalResult, FromLuaMulti, Function, IntoLua, IntoLuaMulti, Lua, MaybeSend, Value};

/// A function whose parameters, as a tuple, are `A`.
pub trait LuaNativeFn<A: FromLuaMulti> {
    /// What it returns.
    type Output;

    /// Calls it.
    fn call(&self, arguments: A) -> Self::Output;
}

/// Like [`LuaNativeFn`], for a closure that changes what it has captured.
pub trait LuaNativeFnMut<A: FromLuaMulti> {
    /// What it returns.
    type Output;

    /// Calls it.
    fn call(&mut self, arguments: A) -> Self::Output;
}

/// Like [`LuaNativeFn`], for an async function.
#[cfg(feature = "async")]
pub trait LuaNativeAsyncFn<A: FromLuaMulti> {
    /// What its future gives.
    type Output;

    /// Calls it.
    fn call(&self, arguments: A) -> impl Future<Output = Self::Output> + MaybeSend + 'static + use<Self, A>;
}

macro_rules! arities {
    () => {
        arities!(@one);
    };
    ($first:ident $($rest:ident)*) => {
        arities!(@one $first $($rest)*);
        arities!($($rest)*);
    };
    (@one $($name:ident)*) => {
        arities!(@plain LuaNativeFn, Fn, [], $($name)*);
        arities!(@plain LuaNativeFnMut, FnMut, [mut], $($name)*);

        #[cfg(feature = "async")]
        #[allow(non_snake_case, reason = "each value is named after its type")]
        impl<Callee: Fn($($name),*) -> Task, Task: Future + MaybeSend + 'static, $($name),*> LuaNativeAsyncFn<($($name,)*)> for Callee
        where
            ($($name,)*): FromLuaMulti,
        {
            type Output = Task::Output;

            fn call(&self, ($($name,)*): ($($name,)*)) -> impl Future<Output = Task::Output> + MaybeSend + 'static + use<Callee, Task, $($name),*> {
                self($($name),*)
            }
        }
    };
    (@plain $native:ident, $closure:ident, [$($mutable:tt)?], $($name:ident)*) => {
        #[allow(non_snake_case, reason = "each value is named after its type")]
        impl<Callee: $closure($($name),*) -> R, R, $($name),*> $native<($($name,)*)> for Callee
        where
            ($($name,)*): FromLuaMulti,
        {
            type Output = R;

            fn call(&$($mutable)? self, ($($name,)*): ($($name,)*)) -> R {
                self($($name),*)
            }
        }
    };
}
arities!(A B C D E F G H I J K L M N O P);

fn deferred(create: impl FnOnce(&Lua) -> crate::Result<Function>) -> impl IntoLua {
    Deferred(|lua: &Lua| create(lua).map(Value::Function))
}

impl Function {
    /// A function that returns a `Result`, whose error is raised in Lua.
    ///
    /// ```
    /// # use perilune::Function;
    /// # let lua = perilune::Lua::new();
    /// lua.globals().set("parse", Function::wrap(|text: String| text.parse::<i32>()))?;
    /// assert_eq!(lua.load("parse '12'").eval::<i32>()?, 12);
    /// # perilune::Result::Ok(())
    /// ```
    pub fn wrap<F, A, R, E>(function: F) -> impl IntoLua
    where
        F: LuaNativeFn<A, Output = Result<R, E>> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
        E: ExternalError,
    {
        deferred(|lua| lua.create_function(move |_, arguments| function.call(arguments).into_lua_err()))
    }

    /// Like [`Function::wrap`], for a closure that changes what it has captured.
    pub fn wrap_mut<F, A, R, E>(mut function: F) -> impl IntoLua
    where
        F: LuaNativeFnMut<A, Output = Result<R, E>> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
        E: ExternalError,
    {
        deferred(|lua| lua.create_function_mut(move |_, arguments| function.call(arguments).into_lua_err()))
    }

    /// A function whose result goes to Lua as it is, so that an `Err` becomes `nil` and the error.
    pub fn wrap_raw<F, A>(function: F) -> impl IntoLua
    where
        F: LuaNativeFn<A, Output: IntoLuaMulti> + MaybeSend + 'static,
        A: FromLuaMulti,
    {
        deferred(|lua| lua.create_function(move |_, arguments| Ok(function.call(arguments))))
    }

    /// Like [`Function::wrap_raw`], for a closure that changes what it has captured.
    pub fn wrap_raw_mut<F, A>(mut function: F) -> impl IntoLua
    where
        F: LuaNativeFnMut<A, Output: IntoLuaMulti> + MaybeSend + 'static,
        A: FromLuaMulti,
    {
        deferred(|lua| lua.create_function_mut(move |_, arguments| Ok(function.call(arguments))))
    }

    /// Like [`Function::wrap`], for an async function.
    #[cfg(feature = "async")]
    pub fn wrap_async<F, A, R, E>(function: F) -> impl IntoLua
    where
        F: LuaNativeAsyncFn<A, Output = Result<R, E>> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
        E: ExternalError,
    {
        deferred(|lua| {
            lua.create_async_function(move |_, arguments| {
                let future = function.call(arguments);
                async { future.await.into_lua_err() }
            })
        })
    }

    /// Like [`Function::wrap_raw`], for an async function.
    #[cfg(feature = "async")]
    pub fn wrap_raw_async<F, A>(function: F) -> impl IntoLua
    where
        F: LuaNativeAsyncFn<A, Output: IntoLuaMulti> + MaybeSend + 'static,
        A: FromLuaMulti,
    {
        deferred(|lua| {
            lua.create_async_function(move |_, arguments| {
                let future = function.call(arguments);
                async { Ok(future.await) }
            })
        })
    }
}
