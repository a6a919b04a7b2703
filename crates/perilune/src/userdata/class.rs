//! The metatables of Rust types: one for each type and state, made when it is first needed.
//!
//! `__index` is a plain table of the members where it can be, since compiled code caches that. With getters or a
//! fallback it is a function that runs a getter in its own frame, so that reading a field is one native call.

use std::any::TypeId;
use std::cell::{Cell, RefCell};

use hashbrown::HashMap;
use perilune_runtime as rt;

use super::meta_method::unrestricted;
use crate::bridge::callback::{self, Accessors, Otherwise};
use crate::{AnyUserData, Error, Lua, MetaMethod, Result, Table, UserDataRegistry, Value};

#[derive(Default)]
pub(crate) struct Classes {
    tables: RefCell<HashMap<TypeId, Table>>,
    traced_keys: Cell<i64>,
}

impl Classes {
    pub fn clear(&self) {
        self.tables.take();
    }

    pub(super) fn next_traced_key(&self) -> i64 {
        self.traced_keys.set(self.traced_keys.get() - 1);
        self.traced_keys.get()
    }
}

impl Lua {
    /// The table that the state keeps for the type `K`, which `make` gives the first time.
    pub(crate) fn class_for<K: 'static>(&self, make: impl FnOnce(&Lua) -> Result<Table>) -> Result<Table> {
        let held = self.hold();
        let known = held.extras.classes.tables.borrow().get(&TypeId::of::<K>()).cloned();
        known.map_or_else(|| make(self).inspect(|class| self.set_class::<K>(class.clone())), Ok)
    }

    fn set_class<K: 'static>(&self, class: Table) {
        self.hold().extras.classes.tables.borrow_mut().insert(TypeId::of::<K>(), class);
    }

    pub(crate) fn class_of<T: 'static>(&self, register: impl FnOnce(&mut UserDataRegistry<T>)) -> Result<Table> {
        self.class_for::<T>(|lua| UserDataRegistry::metatable(lua, register))
    }

    /// Gives fields and methods to a type that need not implement [`UserData`](crate::UserData), for the userdata
    /// that [`Lua::create_any_userdata`] makes from now on.
    pub fn register_userdata_type<T: 'static>(&self, register: impl FnOnce(&mut UserDataRegistry<T>)) -> Result<()> {
        UserDataRegistry::metatable(self, register).map(|class| self.set_class::<T>(class))
    }
}

/// What a type has declared.
pub(super) struct Members {
    pub name: String,
    /// Methods, functions and constant fields.
    pub constants: Vec<(String, Value)>,
    pub getters: Accessors,
    pub setters: Accessors,
    pub meta: Vec<(String, Value)>,
}

impl Members {
    pub fn into_metatable(self, lua: &Lua) -> Result<Table> {
        let metatable = lua.create_table()?;
        metatable.raw_set(MetaMethod::Type.name(), self.name)?;
        for (name, value) in self.meta {
            let is_fallback = name == MetaMethod::Index || name == MetaMethod::NewIndex;
            if is_fallback && !matches!(value, Value::Nil | Value::Table(_) | Value::Function(_)) {
                let message = Some("expected nil, table or function".into());
                return Err(Error::MetaMethodTypeError { method: name, type_name: value.type_name(), message });
            }
            metatable.raw_set(unrestricted(&name)?, value)?;
        }
        metatable.raw_set("__metatable", false)?;
        let (index, new_index) = (MetaMethod::Index.name(), MetaMethod::NewIndex.name());
        if !(self.getters.is_empty() && self.constants.is_empty()) {
            let (constants, fallback) =
                (Value::Table(lua.create_table_from(self.constants.iter().map(|(name, value)| (name.as_str(), value)))?), metatable.raw_get(index)?);
            if self.getters.is_empty() && Value::is_nil(&fallback) {
                metatable.raw_set(index, constants)?;
            } else {
                metatable
                    .raw_set(index, self.getters.into_metamethod::<Get>(&mut lua.enter(), &[fallback, constants])?)?;
            }
        }
        if !self.setters.is_empty() {
            let fallback = metatable.raw_get(new_index)?;
            metatable.raw_set(new_index, self.setters.into_metamethod::<Set>(&mut lua.enter(), &[fallback])?)?;
        }
        Ok(metatable)
    }
}

/// The upvalues of the two metamethods.
const FALLBACK: usize = 1;
const CONSTANTS: usize = 2;

struct Get;
struct Set;

impl Otherwise for Get {
    #[inline]
    fn run(vm: &mut rt::Lua<'_>) -> rt::Result<rt::Outcome> {
        match vm.upvalue(CONSTANTS).as_table().map(|constants| constants.get(vm, vm.arg(2))) {
            Some(constant) if !constant.is_nil() => vm.give(constant),
            _ if vm.upvalue(FALLBACK).is_nil() => vm.give(rt::Value::NIL),
            _ => fall_back(vm, 2, |vm| vm.index().and_then(|()| vm.results(1))),
        }
    }
}

impl Otherwise for Set {
    fn run(vm: &mut rt::Lua<'_>) -> rt::Result<rt::Outcome> {
        if vm.upvalue(FALLBACK).is_nil() {
            let key = vm.plain_text(vm.arg(2))?.as_bytes();
            return Err(vm.error([b"attempt to set an unknown field '", key, b"'"].concat()));
        }
        fall_back(vm, 3, |vm| vm.assign(false).and_then(|()| vm.results(0)))
    }
}

/// Hands a metamethod's arguments to the type's own function or table for other keys.
#[inline(never)]
fn fall_back(vm: &mut rt::Lua<'_>, arguments: usize, on_table: rt::NativeFn) -> rt::Result<rt::Outcome> {
    vm.resize(arguments);
    let fallback = vm.upvalue(FALLBACK);
    if fallback.is_function() {
        vm.insert(1, fallback);
        vm.call_then(arguments, |vm, continued| vm.results(continued.results))
    } else {
        vm.set(1, fallback);
        on_table(vm)
    }
}

impl AnyUserData {
    /// Makes every use of a userdata whose value has gone say so, and lets go of its user values.
    pub(crate) fn retire(&self) {
        struct Retired;
        let Ok(stack) = self.0.enter() else { return };
        let Some(userdata) = self.0.get(&stack).ok().and_then(rt::Value::as_userdata) else { return };
        // This is built in the runtime's own terms, so that no finalizer runs and no limit gets in the way.
        let class = stack
            .extras
            .classes
            .tables
            .borrow_mut()
            .entry(TypeId::of::<Retired>())
            .or_insert_with(|| {
                let refuse = rt::Native::new(&stack, |vm| callback::guard(vm, |_| Err(Error::UserDataDestructed)));
                let events = MetaMethod::ALL
                    .iter()
                    .filter(|event| !matches!(event, MetaMethod::Type | MetaMethod::ToDebugString));
                let class = rt::Table::new(&stack);
                for (name, value) in
                    events.map(|event| (event.name(), refuse.into())).chain([("__metatable", rt::Value::from(false))])
                {
                    class.set_named(&stack, name, value).expect("a cell is never refused");
                }
                Table(stack.handle(class))
            })
            .clone();
        stack.set_metatable(userdata.into(), Some(class.raw(&stack)));
        userdata.set_user_value(&stack, 0, rt::Value::NIL);
    }
}
