//! Userdata inside `Rc`, `Arc` and locks.

use std::sync::{Arc, Mutex, RwLock};

use perilune::prelude::*;
use perilune::{AnyUserData, Error, Function, Result};

use crate::{Drops, Token, root};

struct Count(i64);

impl LuaUserData for Count {
    fn register(registry: &mut LuaUserDataRegistry<Self>) {
        registry.add_field_method_get("n", |_, this| Ok(this.0));
        registry.add_method_mut("add", |_, this, amount: i64| {
            this.0 += amount;
            Ok(())
        });
        registry.add_method_mut("writing", |_, _, inner: Function| inner.call::<()>(()));
    }
}

fn add_one(lua: &Lua, count: &AnyUserData) -> Result<i64> {
    lua.load("local count = ...; count:add(1); return count.n").call(count)
}

#[test]
fn every_wrapper_has_the_members_of_its_contents() -> Result<()> {
    let lua = Lua::new();
    let wrapped = [
        #[cfg(not(feature = "send"))]
        lua.create_userdata(std::rc::Rc::new(Count(1)))?,
        #[cfg(not(feature = "send"))]
        lua.create_userdata(std::rc::Rc::new(std::cell::RefCell::new(Count(1))))?,
        lua.create_userdata(Arc::new(Count(1)))?,
        lua.create_userdata(Arc::new(Mutex::new(Count(1))))?,
        lua.create_userdata(Arc::new(RwLock::new(Count(1))))?,
        lua.create_userdata(Arc::new(parking_lot::Mutex::new(Count(1))))?,
        lua.create_userdata(Arc::new(parking_lot::RwLock::new(Count(1))))?,
    ];
    for count in &wrapped {
        assert_eq!(add_one(&lua, count)?, 2);
        count.borrow_mut_scoped(|count: &mut Count| count.0 *= 10)?;
        assert_eq!(count.borrow_scoped(|count: &Count| count.0)?, 20);
        let overlapping = lua.load("local count = ...; count:writing(function() return count.n end)").call::<()>(count);
        assert!(root(overlapping).to_string().contains("error borrowing userdata"));
        assert!(!count.is::<Count>());
        assert!(matches!(count.take::<Count>(), Err(Error::UserDataTypeMismatch)));
        assert!(matches!(count.borrow_scoped(|_: &u8| ()), Err(Error::UserDataTypeMismatch)));
        count.destroy()?;
        assert!(matches!(count.borrow_scoped(|_: &Count| ()), Err(Error::UserDataDestructed)));
    }
    Ok(())
}

#[test]
fn what_the_host_shares_or_has_locked_is_refused_without_waiting() -> Result<()> {
    let lua = Lua::new();
    let shared = Arc::new(Count(1));
    let count = lua.create_userdata(shared.clone())?;
    assert!(root(add_one(&lua, &count)).to_string().contains("error mutably borrowing"));
    assert_eq!(count.borrow::<Count>()?.0, 1);

    let locked = Arc::new(Mutex::new(Count(1)));
    let count = lua.create_userdata(locked.clone())?;
    let guard = locked.lock().unwrap();
    assert!(add_one(&lua, &count).is_err());
    drop(guard);
    assert_eq!(add_one(&lua, &count)?, 2);
    assert_eq!(locked.lock().unwrap().0, 2);
    // The host could take this borrow, and the lock's guard in it, to another thread.
    assert!(matches!(count.borrow::<Count>(), Err(Error::UserDataTypeMismatch)));
    Ok(())
}

#[test]
fn a_borrow_keeps_its_lock_and_its_value_beyond_the_state() -> Result<()> {
    let lua = Lua::new();
    let drops = Drops::default();
    let shared = Arc::new(parking_lot::RwLock::new(drops.token()));
    let observer = Arc::downgrade(&shared);
    let borrow = lua.create_userdata(shared)?.borrow_mut::<Token>()?;
    drop(lua);
    assert!(observer.upgrade().unwrap().is_locked_exclusive());
    assert_eq!(drops.count(), 0);
    drop(borrow);
    assert_eq!(drops.count(), 1);
    Ok(())
}
