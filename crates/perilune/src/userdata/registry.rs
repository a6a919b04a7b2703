//! Turning what a type declares into callbacks.
//!
//! Arguments are converted before the value is borrowed, since converting one may need the value too. A bad `self`
//! is still reported before a bad argument, because `object.method(1)` has both, and the first is the mistake.

use std::sync::Arc;

use super::class::Members;
use super::holder::{Holder, check_type};
use super::instance::Identity;
use super::{Instance, instance_of};
use crate::bridge::callback::{self, Body, Exclusive};
use crate::bridge::{Blame, Stack};
use crate::types::short_type_name;
use crate::{
    AnyUserData, Error, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, MaybeSend, Result, Table, UserDataFields,
    UserDataMethods, UserDataOwned, Value,
};
#[cfg(feature = "async")]
use crate::{UserDataRef, UserDataRefMut, asynchronous};

/// Collects the fields and methods of `T`, through [`UserDataFields`] and [`UserDataMethods`].
pub struct UserDataRegistry<T> {
    lua: Lua,
    identity: Identity<T>,
    /// Declaring returns nothing, so the first failure waits here.
    members: Result<Members>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Constants,
    Getters,
    Setters,
    Meta,
}

#[cold]
fn bad_self(stack: &Stack<'_>, label: &str, mut cause: Error) -> Error {
    if stack.count() == 0 {
        cause = Error::conversion("missing argument", "userdata", None);
    } else if let Error::FromLuaConversionError { message, .. } = &mut cause
        && let Some((kind, _)) = label.split_once('.')
    {
        *message = Some(format!("expected userdata of type '{kind}'"));
    }
    Error::BadArgument { to: Some(label.into()), pos: 1, name: Some("self".into()), cause: Arc::new(cause) }
}

/// A method's arguments from the index `first`. If one is bad, `check_self` may find an earlier fault.
#[inline]
fn read_arguments<A: FromLuaMulti>(
    stack: &mut Stack<'_>,
    first: usize,
    label: &str,
    check_self: impl FnOnce(&Instance) -> Result<()>,
) -> Result<A> {
    A::read_all(stack, first, Blame::Argument(Some(label))).map_err(|bad_argument| {
        match instance_of(stack.arg(1)).and_then(check_self) {
            Ok(()) => bad_argument,
            Err(error) => bad_self(stack, label, error),
        }
    })
}

impl<T> UserDataRegistry<T> {
    fn new(lua: &Lua, identity: Identity<T>) -> Self {
        UserDataRegistry { lua: lua.clone(), identity, members: Ok(Members::default()) }
    }

    /// The metatable for a type that has no lifetimes.
    pub(super) fn metatable(lua: &Lua, register: impl FnOnce(&mut Self)) -> Result<Table>
    where
        T: 'static,
    {
        let mut registry = Self::new(lua, Holder::Frame.identity());
        register(&mut registry);
        registry.into_metatable()
    }

    /// A registry whose methods accept only an instance that is made with its identity.
    pub(crate) fn unique(lua: &Lua) -> Self {
        Self::new(lua, Identity::unique())
    }

    pub(crate) fn identity(&self) -> Identity<T> {
        self.identity
    }

    pub(crate) fn into_metatable(self) -> Result<Table> {
        self.members?.into_metatable(&self.lua, short_type_name::<T>())
    }

    /// Declares the members of the type that `T` wraps.
    #[cfg(feature = "userdata-wrappers")]
    pub(super) fn adopt<Inner: crate::UserData + 'static>(&mut self) {
        let mut inner = UserDataRegistry::new(&self.lua, Holder::Frame.identity());
        std::mem::swap(&mut self.members, &mut inner.members);
        Inner::register(&mut inner);
        self.members = inner.members;
    }

    /// Adds a constant field whose value takes a state to make.
    pub fn add_field_with<R: IntoLua>(&mut self, name: impl Into<String>, make: impl FnOnce(&Lua) -> Result<R>) {
        self.add_value(Place::Constants, name.into(), |lua| make(lua)?.into_lua(lua));
    }

    fn add_value(&mut self, place: Place, name: String, make: impl FnOnce(&Lua) -> Result<Value>) {
        let Ok(members) = &mut self.members else { return };
        let list = match place {
            Place::Constants => &mut members.constants,
            Place::Getters => &mut members.getters,
            Place::Setters => &mut members.setters,
            Place::Meta => &mut members.meta,
        };
        match make(&self.lua) {
            Ok(value) => list.push((name, value)),
            Err(error) => self.members = Err(error),
        }
    }

    /// `make` is given the name for messages.
    fn add(&mut self, place: Place, name: String, make: impl FnOnce(String) -> Body<'static>) {
        let body = make(format!("{}.{name}", short_type_name::<T>()));
        self.add_value(place, name, |lua| callback::create(&mut lua.enter(), body).map(Value::Function));
    }

    #[allow(unsafe_code)]
    fn add_reader<M, A, R>(&mut self, place: Place, name: String, method: M)
    where
        M: Fn(&Lua, &T, A) -> Result<R> + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        let identity = self.identity.detach();
        self.add(place, name, |label| {
            callback::boxed(move |stack| {
                // SAFETY: it was detached from this registry's identity.
                let identity = unsafe { identity.attach::<T>() };
                let arguments = read_arguments(stack, 2, &label, |this| this.borrow(identity).map(drop))?;
                let this = instance_of(stack.arg(1)).and_then(|instance| instance.borrow(identity));
                let lua = stack.lua();
                let results = method(lua, &*this.map_err(|error| bad_self(stack, &label, error))?, arguments)?;
                stack.give_back(results)
            })
        });
    }

    #[allow(unsafe_code)]
    fn add_writer<M, A, R>(&mut self, place: Place, name: String, method: M)
    where
        M: FnMut(&Lua, &mut T, A) -> Result<R> + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        // A setter's frame has the key before the value.
        let identity = self.identity.detach();
        let first = 2 + usize::from(place == Place::Setters);
        let method = Exclusive::new(method);
        self.add(place, name, |label| {
            callback::boxed(move |stack| {
                // SAFETY: it was detached from this registry's identity.
                let identity = unsafe { identity.attach::<T>() };
                let arguments = read_arguments(stack, first, &label, |this| this.borrow_mut(identity).map(drop))?;
                let mut method = method.borrow()?;
                let this = instance_of(stack.arg(1)).and_then(|instance| instance.borrow_mut(identity));
                let lua = stack.lua();
                let results = method(lua, &mut *this.map_err(|error| bad_self(stack, &label, error))?, arguments)?;
                stack.give_back(results)
            })
        });
    }

    #[cfg(feature = "async")]
    fn add_awaiting<M, This, A, MR, R>(&mut self, place: Place, name: String, method: M)
    where
        M: Fn(Lua, This, A) -> MR + 'static,
        T: 'static,
        This: FromLua,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + 'static,
        R: IntoLuaMulti,
    {
        self.add(place, name, |label| {
            callback::boxed(move |stack| {
                let arguments = read_arguments(stack, 2, &label, check_type::<T>)?;
                let this = This::read(stack, 1).map_err(|error| bad_self(stack, &label, error))?;
                let future = method(stack.lua().clone(), this, arguments);
                asynchronous::start(stack, future)
            })
        });
    }
}

impl<T> UserDataMethods<T> for UserDataRegistry<T> {
    fn add_method<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: Fn(&Lua, &T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.add_reader(Place::Constants, name.into(), method);
    }

    fn add_method_mut<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: FnMut(&Lua, &mut T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.add_writer(Place::Constants, name.into(), method);
    }

    fn add_function<F, A, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(&Lua, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.add(Place::Constants, name.into(), |label| callback::body(Some(label), function));
    }

    #[cfg(feature = "async")]
    fn add_async_method<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, UserDataRef<T>, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti,
    {
        self.add_awaiting(Place::Constants, name.into(), method);
    }

    #[cfg(feature = "async")]
    fn add_async_method_mut<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, UserDataRefMut<T>, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti,
    {
        self.add_awaiting(Place::Constants, name.into(), method);
    }

    #[cfg(feature = "async")]
    fn add_async_function<F, A, FR, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(Lua, A) -> FR + MaybeSend + 'static,
        A: FromLuaMulti,
        FR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti,
    {
        self.add(Place::Constants, name.into(), |label| asynchronous::body(Some(label), function));
    }

    fn add_method_once<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(&Lua, T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.add(Place::Constants, name.into(), |label| {
            callback::boxed(move |stack| {
                // A call with bad arguments leaves the value where it is.
                let arguments = read_arguments(stack, 2, &label, check_type::<T>)?;
                let UserDataOwned(this) =
                    UserDataOwned::read(stack, 1).map_err(|error| bad_self(stack, &label, error))?;
                let results = method(stack.lua(), this, arguments)?;
                stack.give_back(results)
            })
        });
    }

    #[cfg(feature = "async")]
    fn add_async_method_once<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, T, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti,
    {
        self.add_awaiting(Place::Constants, name.into(), move |lua, UserDataOwned(this), arguments| {
            method(lua, this, arguments)
        });
    }

    fn add_meta_method<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: Fn(&Lua, &T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.add_reader(Place::Meta, name.into(), method);
    }

    fn add_meta_method_mut<M, A, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: FnMut(&Lua, &mut T, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.add_writer(Place::Meta, name.into(), method);
    }

    fn add_meta_function<F, A, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(&Lua, A) -> Result<R> + MaybeSend + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.add(Place::Meta, name.into(), |label| callback::body(Some(label), function));
    }

    #[cfg(feature = "async")]
    fn add_async_meta_method<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, UserDataRef<T>, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti,
    {
        self.add_awaiting(Place::Meta, name.into(), method);
    }

    #[cfg(feature = "async")]
    fn add_async_meta_method_mut<M, A, MR, R>(&mut self, name: impl Into<String>, method: M)
    where
        T: 'static,
        M: Fn(Lua, UserDataRefMut<T>, A) -> MR + MaybeSend + 'static,
        A: FromLuaMulti,
        MR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti,
    {
        self.add_awaiting(Place::Meta, name.into(), method);
    }

    #[cfg(feature = "async")]
    fn add_async_meta_function<F, A, FR, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(Lua, A) -> FR + MaybeSend + 'static,
        A: FromLuaMulti,
        FR: Future<Output = Result<R>> + MaybeSend + 'static,
        R: IntoLuaMulti,
    {
        self.add(Place::Meta, name.into(), |label| asynchronous::body(Some(label), function));
    }
}

impl<T> UserDataFields<T> for UserDataRegistry<T> {
    fn add_field<V>(&mut self, name: impl Into<String>, value: V)
    where
        V: IntoLua + 'static,
    {
        self.add_value(Place::Constants, name.into(), |lua| value.into_lua(lua));
    }

    fn add_field_method_get<M, R>(&mut self, name: impl Into<String>, method: M)
    where
        M: Fn(&Lua, &T) -> Result<R> + MaybeSend + 'static,
        R: IntoLua,
    {
        self.add_reader(Place::Getters, name.into(), move |lua, this, ()| method(lua, this));
    }

    fn add_field_method_set<M, A>(&mut self, name: impl Into<String>, method: M)
    where
        M: FnMut(&Lua, &mut T, A) -> Result<()> + MaybeSend + 'static,
        A: FromLua,
    {
        self.add_writer(Place::Setters, name.into(), method);
    }

    fn add_field_function_get<F, R>(&mut self, name: impl Into<String>, function: F)
    where
        F: Fn(&Lua, AnyUserData) -> Result<R> + MaybeSend + 'static,
        R: IntoLua,
    {
        self.add(Place::Getters, name.into(), |label| callback::body(Some(label), function));
    }

    fn add_field_function_set<F, A>(&mut self, name: impl Into<String>, function: F)
    where
        F: FnMut(&Lua, AnyUserData, A) -> Result<()> + MaybeSend + 'static,
        A: FromLua,
    {
        let function = Exclusive::new(function);
        let setter = move |lua: &Lua, (this, _key, value): (_, bool, _)| function.borrow()?(lua, this, value);
        self.add(Place::Setters, name.into(), |label| callback::body(Some(label), setter));
    }

    fn add_meta_field_with<F, R>(&mut self, name: impl Into<String>, make: F)
    where
        F: FnOnce(&Lua) -> Result<R> + 'static,
        R: IntoLua,
    {
        self.add_value(Place::Meta, name.into(), |lua| make(lua)?.into_lua(lua));
    }
}
