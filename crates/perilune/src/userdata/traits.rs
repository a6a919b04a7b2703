//! How a Rust type declares its fields and methods.

use crate::bridge::callback::Exclusive;
use crate::{AnyUserData, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, MaybeSend, Result, UserDataRegistry};
#[cfg(feature = "async")]
use crate::{UserDataRef, UserDataRefMut};

/// A Rust type that goes to Lua as a userdata. It is dropped some time after scripts can no longer reach it.
///
/// ```
/// use perilune::{MetaMethod, UserData, UserDataFields, UserDataMethods};
///
/// struct Counter(i64);
///
/// impl UserData for Counter {
///     fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
///         fields.add_field_method_get("count", |_, this| Ok(this.0));
///     }
///
///     fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
///         methods.add_method_mut("add", |_, this, amount: i64| Ok(this.0 += amount));
///         methods.add_meta_method(MetaMethod::ToString, |_, this, ()| Ok(format!("at {}", this.0)));
///     }
/// }
/// # let lua = perilune::Lua::new();
/// let script = "local c = ...; c:add(2); return c.count, tostring(c)";
/// assert_eq!(lua.load(script).call::<(i64, String)>(Counter(1))?, (3, "at 3".into()));
/// # perilune::Result::Ok(())
/// ```
pub trait UserData: Sized {
    /// Declares its fields.
    fn add_fields<F: UserDataFields<Self>>(_fields: &mut F) {}

    /// Declares its methods and metamethods.
    fn add_methods<M: UserDataMethods<Self>>(_methods: &mut M) {}

    /// Declares everything. This is called once for each state.
    fn register(registry: &mut UserDataRegistry<Self>) {
        Self::add_fields(registry);
        Self::add_methods(registry);
    }
}

/// Collects the methods and metamethods of `T`.
pub trait UserDataMethods<T> {
    /// Adds a method, which scripts call as `object:name(...)` and which borrows the value.
    fn add_method<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: Fn(&Lua, &T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti;

    /// Like [`add_method`](Self::add_method), borrowing the value mutably.
    fn add_method_mut<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: FnMut(&Lua, &mut T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti;

    /// Adds a function, which takes its arguments as they come.
    fn add_function<F, A, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(&Lua, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti;

    /// Like [`add_function`](Self::add_function), for a closure that changes what it has captured.
    fn add_function_mut<F, A, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: FnMut(&Lua, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        let function = Exclusive::new(function);
        self.add_function(name, move |lua, arguments| function.borrow()?(lua, arguments));
    }

    /// Like [`add_method`](Self::add_method), for one that awaits. The value stays borrowed meanwhile.
    #[cfg(feature = "async")]
    fn add_async_method<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, UserDataRef<T>, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti;

    /// Like [`add_method_mut`](Self::add_method_mut), for one that awaits. The value stays borrowed meanwhile.
    #[cfg(feature = "async")]
    fn add_async_method_mut<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, UserDataRefMut<T>, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti;

    /// Like [`add_function`](Self::add_function), for one that awaits.
    #[cfg(feature = "async")]
    fn add_async_function<F, A, FR, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(Lua, A) -> FR + MaybeSend + 'static,
        A: FromLuaMulti,
        FR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti;

    /// Adds a method that takes the value out of the userdata.
    fn add_method_once<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(&Lua, T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti;

    /// Like [`add_method_once`](Self::add_method_once), for one that awaits.
    #[cfg(feature = "async")]
    fn add_async_method_once<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, T, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti;

    /// Adds a metamethod whose first operand is the value, borrowed.
    fn add_meta_method<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: Fn(&Lua, &T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti;

    /// Like [`add_meta_method`](Self::add_meta_method), borrowing the value mutably.
    fn add_meta_method_mut<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: FnMut(&Lua, &mut T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti;

    /// Adds a metamethod that takes its operands as they come. In `2 * object` the value is the second.
    fn add_meta_function<F, A, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(&Lua, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti;

    /// Like [`add_meta_function`](Self::add_meta_function), for a closure that changes what it has captured.
    fn add_meta_function_mut<F, A, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: FnMut(&Lua, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        let function = Exclusive::new(function);
        self.add_meta_function(name, move |lua, arguments| function.borrow()?(lua, arguments));
    }

    /// Like [`add_meta_method`](Self::add_meta_method), for one that awaits. The value stays borrowed meanwhile.
    #[cfg(feature = "async")]
    fn add_async_meta_method<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, UserDataRef<T>, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti;

    /// Like [`add_meta_method_mut`](Self::add_meta_method_mut), for one that awaits. The value stays borrowed meanwhile.
    #[cfg(feature = "async")]
    fn add_async_meta_method_mut<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, UserDataRefMut<T>, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti;

    /// Like [`add_meta_function`](Self::add_meta_function), for one that awaits.
    #[cfg(feature = "async")]
    fn add_async_meta_function<F, A, FR, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(Lua, A) -> FR + MaybeSend + 'static,
        A: FromLuaMulti,
        FR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti;
}

/// Collects the fields of `T`. Reading a name that is neither a field nor a method goes to `__index`.
pub trait UserDataFields<T> {
    /// Adds a field that is the same for every value of the type.
    fn add_field<V>(&mut self, name: impl Into<String>, value: V)
    where
        V: IntoLua + 'static;

    /// Adds a field that is read from the value.
    fn add_field_method_get<M, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: Fn(&Lua, &T) -> Result<R> + MaybeSend + 'static,
        R: IntoLua;

    /// Adds a field that is assigned in the value.
    fn add_field_method_set<M, A>(&mut self, name: impl Into<String>, method: M)
    where
        M: FnMut(&Lua, &mut T, A) -> Result<()> + MaybeSend + 'static,
        A: FromLua;

    /// Adds a field that is read through the userdata's handle.
    fn add_field_function_get<F, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(&Lua, AnyUserData) -> Result<R> + MaybeSend + 'static,
        R: IntoLua;

    /// Adds a field that is assigned through the userdata's handle.
    fn add_field_function_set<F, A>(&mut self, name: impl Into<String>, function: F)
    where
        F: FnMut(&Lua, AnyUserData, A) -> Result<()> + MaybeSend + 'static,
        A: FromLua;

    /// Sets a field of the metatable, such as `__name`.
    fn add_meta_field<V>(&mut self, name: impl Into<String>, value: V)
    where
        V: IntoLua + 'static,
    {
        self.add_meta_field_with(name, |_| Ok(value));
    }

    /// Sets a field of the metatable to a value that takes a state to make.
    fn add_meta_field_with<F, R>(&mut self, name: impl Into<String>, make: F)
    where
        F: FnOnce(&Lua) -> Result<R> + 'static,
        R: IntoLua;
}

/// What `#[userdata_impl]` submits for an `impl` block. It does nothing to a registry for another type.
#[cfg(feature = "macros")]
pub struct Registration(pub fn(&mut dyn std::any::Any));

#[cfg(feature = "macros")]
inventory::collect!(Registration);

#[cfg(feature = "macros")]
impl Registration {
    /// Has every block for `T` declare its items.
    pub fn apply_all<T: 'static>(registry: &mut UserDataRegistry<T>) {
        inventory::iter::<Registration>().for_each(|registration| registration.0(registry));
    }
}
