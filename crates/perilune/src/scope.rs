//! Lending Lua what lives only for a while.
//!
//! Everything that a scope makes is listed in it. When it ends, by a return or by a panic, each closure is taken out
//! of its function and each userdata is emptied, and only then is any of them dropped. The state is locked all the
//! while, so nothing that is not `Send` is reached from another thread.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bridge::callback::{self, Exclusive};
use crate::userdata::{Instance, Lease};
use crate::{AnyUserData, FromLuaMulti, Function, IntoLuaMulti, Lua, Result, UserData, UserDataRegistry};

/// Makes functions and userdata that borrow. See [`Lua::scope`].
pub struct Scope<'scope, 'env: 'scope> {
    lua: Lua,
    loans: RefCell<Loans<'env>>,
    invariant: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

#[derive(Default)]
struct Loans<'env> {
    functions: Vec<Function>,
    userdata: Vec<(AnyUserData, Lease)>,
    destructors: Vec<Box<dyn FnOnce() + 'env>>,
}

/// Ends a scope while the `Scope`, which the closures may borrow, is still there.
struct Ending<'a, 'env>(&'a RefCell<Loans<'env>>);

impl Drop for Ending<'_, '_> {
    fn drop(&mut self) {
        let Loans { functions, userdata, destructors } = self.0.take();
        if functions.is_empty() && userdata.is_empty() && destructors.is_empty() {
            return;
        }
        // What is dropped below may borrow more from the scope.
        let _again = Ending(self.0);
        let bodies: Vec<_> = functions.iter().map(callback::revoke).collect();
        let values: Vec<_> = userdata.into_iter().map(|(userdata, lease)| (userdata.retire(), lease.end())).collect();
        drop((bodies, values));
        destructors.into_iter().for_each(|destructor| destructor());
    }
}

impl Lua {
    /// Runs `body` with a [`Scope`], whose functions and userdata may borrow local variables and need not be `Send`.
    /// Using them after it has ended is an error in Lua.
    ///
    /// ```
    /// # let lua = perilune::Lua::new();
    /// let mut log = Vec::new();
    /// lua.scope(|scope| {
    ///     let note = scope.create_function_mut(|_, line: String| Ok(log.push(line)))?;
    ///     lua.load("local note = ...; note 'one'; note 'two'").call::<()>(note)
    /// })?;
    /// assert_eq!(log, ["one", "two"]);
    /// # perilune::Result::Ok(())
    /// ```
    ///
    /// What is lent has to outlive the scope:
    ///
    /// ```compile_fail,E0373
    /// # let lua = perilune::Lua::new();
    /// lua.scope(|scope| {
    ///     let too_short = 1;
    ///     scope.create_function(|_, ()| Ok(too_short))
    /// });
    /// ```
    ///
    /// And it stays borrowed until the scope ends:
    ///
    /// ```compile_fail,E0499
    /// # let lua = perilune::Lua::new();
    /// let mut count = 1;
    /// lua.scope(|scope| {
    ///     scope.create_any_userdata_ref_mut(&mut count)?;
    ///     scope.create_any_userdata_ref_mut(&mut count)
    /// });
    /// ```
    ///
    /// Nor can a callback keep the `&Lua` that it is given:
    ///
    /// ```compile_fail,E0521
    /// # let lua = perilune::Lua::new();
    /// let mut kept = None;
    /// lua.scope(|scope| scope.create_function_mut(|lua, ()| Ok(kept = Some(lua))));
    /// ```
    pub fn scope<'env, R>(&self, body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R>) -> Result<R> {
        let _held = self.hold();
        let scope = Scope { lua: self.clone(), loans: Default::default(), invariant: PhantomData };
        let _ending = Ending(&scope.loans);
        body(&scope)
    }
}

impl<'scope, 'env: 'scope> Scope<'scope, 'env> {
    /// Like [`Lua::create_function`], for a closure that may borrow.
    pub fn create_function<F, A, R>(&'scope self, function: F) -> Result<Function>
    where
        F: Fn(&Lua, A) -> Result<R> + 'scope,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        // SAFETY: the function is listed at once, so it is revoked when the scope ends.
        let function = unsafe { callback::create_scoped(&mut self.lua.enter(), callback::body(None, function)) }?;
        self.loans.borrow_mut().functions.push(function.clone());
        Ok(function)
    }

    /// Like [`Lua::create_function_mut`], for a closure that may borrow.
    pub fn create_function_mut<F, A, R>(&'scope self, function: F) -> Result<Function>
    where
        F: FnMut(&Lua, A) -> Result<R> + 'scope,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        let function = Exclusive::new(function);
        self.create_function(move |lua, arguments| function.borrow()?(lua, arguments))
    }

    /// A userdata that reads `data`. Its methods that need `&mut` fail.
    pub fn create_userdata_ref<T: UserData + 'static>(&'scope self, data: &'env T) -> Result<AnyUserData> {
        self.lua.class_of::<T>(T::register)?;
        self.create_any_userdata_ref(data)
    }

    /// A userdata that reads and changes `data`.
    pub fn create_userdata_ref_mut<T: UserData + 'static>(&'scope self, data: &'env mut T) -> Result<AnyUserData> {
        self.lua.class_of::<T>(T::register)?;
        self.create_any_userdata_ref_mut(data)
    }

    /// Like [`Scope::create_userdata_ref`], with the methods from [`Lua::register_userdata_type`].
    pub fn create_any_userdata_ref<T: 'static>(&'scope self, data: &'env T) -> Result<AnyUserData> {
        let class = self.lua.class_of::<T>(|_| {})?;
        // SAFETY: `lend` ends the lease when the scope ends, which `'env` outlives.
        self.lend(&class, unsafe { Instance::shared(data) })
    }

    /// Like [`Scope::create_userdata_ref_mut`], with the methods from [`Lua::register_userdata_type`].
    pub fn create_any_userdata_ref_mut<T: 'static>(&'scope self, data: &'env mut T) -> Result<AnyUserData> {
        let class = self.lua.class_of::<T>(|_| {})?;
        // SAFETY: as in `create_any_userdata_ref`.
        self.lend(&class, unsafe { Instance::exclusive(data) })
    }

    /// A userdata that owns a value which may borrow. Each gets a metatable of its own, so this is slow.
    pub fn create_userdata<T: UserData + 'env>(&'scope self, data: T) -> Result<AnyUserData> {
        self.create_any_userdata(data, T::register)
    }

    /// Like [`Scope::create_userdata`], with the fields and methods that `register` adds.
    pub fn create_any_userdata<T: 'env>(
        &'scope self,
        data: T,
        register: impl FnOnce(&mut UserDataRegistry<T>),
    ) -> Result<AnyUserData> {
        let mut registry = UserDataRegistry::unique(&self.lua);
        register(&mut registry);
        let identity = registry.identity();
        let class = registry.into_metatable()?;
        // SAFETY: as in `create_any_userdata_ref`.
        self.lend(&class, unsafe { Instance::scoped(identity, data) })
    }

    /// Runs `destructor` when the scope ends, after its functions and userdata have stopped working.
    pub fn add_destructor(&'scope self, destructor: impl FnOnce() + 'env) {
        self.loans.borrow_mut().destructors.push(Box::new(destructor));
    }

    fn lend(&self, class: &crate::Table, (instance, lease): (Instance, Lease)) -> Result<AnyUserData> {
        // A lease ends when it is dropped, so nothing stays lent if this fails.
        let userdata = self.lua.instantiate(class, instance)?;
        self.loans.borrow_mut().userdata.push((userdata.clone(), lease));
        Ok(userdata)
    }
}
