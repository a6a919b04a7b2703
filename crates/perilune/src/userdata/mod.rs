//! Rust values in Lua, with fields, methods and metamethods.

mod class;
mod holder;
mod instance;
mod meta_method;
mod references;
mod registry;
mod traced;
mod traits;
#[cfg(feature = "userdata-wrappers")]
mod wrappers;

use std::any::TypeId;
use std::ffi::c_void;

pub(crate) use class::Classes;
use holder::Holder;
pub(crate) use instance::{Instance, Lease};
pub use meta_method::MetaMethod;
use perilune_runtime as rt;
pub use references::{UserDataOwned, UserDataRef, UserDataRefMut};
pub use registry::UserDataRegistry;
pub use traced::Traced;
#[cfg(feature = "macros")]
#[doc(hidden)]
pub use traits::Registration;
pub use traits::{UserData, UserDataFields, UserDataMethods};

use crate::bridge::Handle;
use crate::bridge::payload::Payload;
use crate::convert::Deferred;
use crate::table::TablePairs;
use crate::{Error, FromLua, IntoLua, Lua, LuaString, MaybeSend, MaybeSync, Nil, Result, Table, Value, WeakLua};

/// A handle to a userdata of any type. `==` compares identity.
///
/// Its value is borrowed by Rust's rules, checked as the program runs: a borrow that would break them is an error.
#[derive(Clone, PartialEq)]
pub struct AnyUserData(pub(crate) Handle);

/// Stands for the type `T` itself. See [`Lua::create_proxy`].
struct Proxy<T>(std::marker::PhantomData<fn() -> T>);

/// The Rust side of a value, if it is a userdata that this crate made.
#[inline]
fn instance_of(value: rt::Value<'_>) -> Result<&Instance> {
    match Payload::of(value) {
        Some(instance) => Ok(instance),
        None => Err(not_an_instance(value)),
    }
}

#[cold]
fn not_an_instance(value: rt::Value<'_>) -> Error {
    match value.as_userdata() {
        Some(_) => Error::UserDataTypeMismatch,
        None => Error::conversion(value.type_name(), "userdata", None),
    }
}

impl Lua {
    /// Moves a value into a userdata, with the fields and methods that its type declares.
    pub fn create_userdata<T: UserData + MaybeSend + MaybeSync + 'static>(&self, data: T) -> Result<AnyUserData> {
        self.instantiate(&self.class_of(T::register)?, Instance::owned(data))
    }

    /// Moves any value into a userdata, with the fields and methods from [`Lua::register_userdata_type`].
    pub fn create_any_userdata<T: MaybeSend + MaybeSync + 'static>(&self, data: T) -> Result<AnyUserData> {
        self.instantiate(&self.class_of::<T>(|_| {})?, Instance::owned(data))
    }

    /// A userdata that stands for the type itself, so that scripts can reach its functions and constant fields.
    pub fn create_proxy<T: UserData + 'static>(&self) -> Result<AnyUserData> {
        let class = self.class_for::<Proxy<T>>(|lua| UserDataRegistry::metatable(lua, T::register))?;
        self.instantiate(&class, Instance::owned(Proxy::<T>(std::marker::PhantomData)))
    }

    pub(crate) fn instantiate(&self, class: &Table, instance: Instance) -> Result<AnyUserData> {
        let mut stack = self.enter();
        stack.collect_if_due()?;
        Payload::push(&mut stack, instance.size(), instance, 1)?;
        stack.set_metatable(stack.peek(), class.0.get(&stack)?.as_table());
        Ok(AnyUserData(stack.handle(stack.peek())))
    }
}

impl AnyUserData {
    pub(crate) fn with_instance<R>(&self, work: impl FnOnce(&Instance) -> Result<R>) -> Result<R> {
        let stack = self.0.enter()?;
        work(instance_of(self.0.get(&stack)?)?)
    }

    /// Whether it holds a `T`.
    pub fn is<T: 'static>(&self) -> bool {
        self.type_id() == Some(TypeId::of::<T>())
    }

    /// Whether it is what [`Lua::create_proxy`] makes for `T`.
    pub fn is_proxy<T: 'static>(&self) -> bool {
        self.is::<Proxy<T>>()
    }

    /// The type that it holds, if it holds one that has no lifetimes.
    pub fn type_id(&self) -> Option<TypeId> {
        self.with_instance(|instance| Ok(if instance.is_gone() { None } else { instance.type_id() })).ok()?
    }

    /// The `__name` of its metatable, or else `userdata`.
    pub fn type_name(&self) -> Result<LuaString> {
        let stack = self.0.enter()?;
        let name = stack.metafield(self.0.get(&stack)?, rt::Event::Name).as_string();
        Ok(LuaString(stack.handle(name.unwrap_or_else(|| stack.text("userdata")))))
    }

    /// Borrows the value. For one that a [`Scope`](crate::Scope) has lent, use [`AnyUserData::borrow_scoped`].
    pub fn borrow<T: 'static>(&self) -> Result<UserDataRef<T>> {
        self.with_instance(UserDataRef::new)
    }

    /// Borrows the value mutably. For one that a scope has lent, use [`AnyUserData::borrow_mut_scoped`].
    pub fn borrow_mut<T: 'static>(&self) -> Result<UserDataRefMut<T>> {
        self.with_instance(UserDataRefMut::new)
    }

    /// Borrows the value for as long as `work` takes.
    pub fn borrow_scoped<T: 'static, R>(&self, work: impl FnOnce(&T) -> R) -> Result<R> {
        let _entered = self.0.enter()?;
        Ok(work(&*self.with_instance(|instance| instance.borrow(Holder::Frame.identity()))?))
    }

    /// Borrows the value mutably for as long as `work` takes.
    pub fn borrow_mut_scoped<T: 'static, R>(&self, work: impl FnOnce(&mut T) -> R) -> Result<R> {
        let _entered = self.0.enter()?;
        Ok(work(&mut *self.with_instance(|instance| instance.borrow_mut(Holder::Frame.identity()))?))
    }

    /// Moves the value out. Using the userdata after that fails with [`Error::UserDataDestructed`].
    pub fn take<T: 'static>(&self) -> Result<T> {
        let value = self.with_instance(Instance::take)?;
        self.retire();
        Ok(value)
    }

    /// Drops the value now. Using the userdata after that fails with [`Error::UserDataDestructed`].
    pub fn destroy(&self) -> Result<()> {
        // The lock covers the drop, since a scope's value need not be `Send`.
        let _entered = self.0.enter()?;
        let value = self.with_instance(Instance::claim)?;
        self.retire();
        drop(value);
        Ok(())
    }

    /// The table of its user values, which is made if there is none and one is `wanted`.
    fn user_values(&self, wanted: bool) -> Result<Option<Table>> {
        let stack = self.0.enter()?;
        let value = self.0.get(&stack)?;
        if instance_of(value)?.is_gone() {
            return Err(Error::UserDataDestructed);
        }
        let userdata = value.as_userdata().expect("it has an instance");
        if wanted && userdata.user_value(0).and_then(rt::Value::as_table).is_none() {
            userdata.set_user_value(&stack, 0, rt::Table::new(&stack).into());
        }
        Ok(userdata.user_value(0).and_then(rt::Value::as_table).map(|table| Table(stack.handle(table))))
    }

    fn store(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.user_values(true)?.expect("it was wanted").raw_set(key, value)
    }

    fn fetch<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        match self.user_values(false)? {
            Some(values) => values.raw_get(key),
            None => V::from_lua(Nil, self.0.enter()?.lua()),
        }
    }

    /// Attaches a Lua value, which lives as long as the userdata does and may refer back to it.
    pub fn set_user_value(&self, value: impl IntoLua) -> Result<()> {
        self.set_nth_user_value(1, value)
    }

    /// What [`AnyUserData::set_user_value`] attached.
    pub fn user_value<V: FromLua>(&self) -> Result<V> {
        self.nth_user_value(1)
    }

    /// Attaches a Lua value under a number from 1 to 65,535.
    pub fn set_nth_user_value(&self, number: usize, value: impl IntoLua) -> Result<()> {
        self.store(user_value_key(number)?, value)
    }

    /// What is attached under a number.
    pub fn nth_user_value<V: FromLua>(&self, number: usize) -> Result<V> {
        self.fetch(user_value_key(number)?)
    }

    /// Attaches a Lua value under a name.
    pub fn set_named_user_value(&self, name: &str, value: impl IntoLua) -> Result<()> {
        self.store(name, value)
    }

    /// What is attached under a name.
    pub fn named_user_value<V: FromLua>(&self, name: &str) -> Result<V> {
        self.fetch(name)
    }

    /// The metatable, which all userdata of its type share.
    pub fn metatable(&self) -> Result<UserDataMetatable> {
        self.user_values(false)?;
        self.raw_metatable().map(UserDataMetatable).ok_or(Error::UserDataTypeMismatch)
    }

    pub(crate) fn raw_metatable(&self) -> Option<Table> {
        self.0.inspect(|stack, userdata| Some(Table(stack.handle(stack.metatable(userdata)?))))
    }

    /// The address that Lua shows for it, which identifies it while it lives.
    pub fn to_pointer(&self) -> *const c_void {
        self.0.to_pointer()
    }

    #[doc(hidden)]
    pub fn weak_lua(&self) -> &WeakLua {
        self.0.lua()
    }

    /// A value that goes through [`Lua::create_any_userdata`] when it is given to Lua.
    pub fn wrap<T: MaybeSend + MaybeSync + 'static>(data: T) -> impl IntoLua {
        Deferred(|lua: &Lua| lua.create_any_userdata(data).map(Value::UserData))
    }
}

fn user_value_key(number: usize) -> Result<u16> {
    u16::try_from(number).ok().filter(|&key| key > 0).ok_or_else(|| Error::runtime("user value index out of bounds"))
}

/// The metatable of a userdata. `__gc` and `__metatable` are out of reach.
#[derive(Clone, Debug)]
pub struct UserDataMetatable(Table);

impl UserDataMetatable {
    /// A field.
    pub fn get<V: FromLua>(&self, name: impl AsRef<str>) -> Result<V> {
        self.0.raw_get(meta_method::unrestricted(name.as_ref())?)
    }

    /// Sets a field other than `__index` and `__newindex`, which the type's fields and methods depend on.
    pub fn set(&self, name: impl AsRef<str>, value: impl IntoLua) -> Result<()> {
        match meta_method::unrestricted(name.as_ref())? {
            name @ ("__index" | "__newindex") => Err(Error::MetaMethodRestricted(name.into())),
            name => self.0.raw_set(name, value),
        }
    }

    /// Whether it has a field.
    pub fn contains(&self, name: impl AsRef<str>) -> Result<bool> {
        self.get(name).map(|value: Value| !value.is_nil())
    }

    /// Its fields.
    pub fn pairs<V: FromLua>(&self) -> UserDataMetatablePairs<'_, V> {
        UserDataMetatablePairs(self.0.pairs(), std::marker::PhantomData)
    }
}

/// See [`UserDataMetatable::pairs`].
pub struct UserDataMetatablePairs<'a, V>(TablePairs<'a, String, Value>, std::marker::PhantomData<V>);

impl<V: FromLua> Iterator for UserDataMetatablePairs<'_, V> {
    type Item = Result<(String, V)>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry =
            self.0.find(|entry| !entry.as_ref().is_ok_and(|(name, _)| meta_method::unrestricted(name).is_err()))?;
        Some(entry.and_then(|(name, value)| Ok((name, V::from_lua(value, self.0.table.0.enter()?.lua())?))))
    }
}
