//! The feature `userdata-wrappers`: a userdata that holds an `Rc<T>`, an `Arc<Mutex<T>>` or the like has the members
//! of `T`, and lends a `T`.
//!
//! A borrow through a wrapper is a borrow of a temporary [`Instance`], which owns the wrapper's guard and a borrow of
//! the wrapper itself. No lock is waited for, since its holder may be the caller: one that is taken refuses the borrow.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, RwLock};
#[cfg(not(feature = "send"))]
use std::{cell::RefCell, rc::Rc};

use super::Instance;
use super::instance::{Borrowed, Identity};
use crate::{Error, Result, UserData, UserDataRegistry};

macro_rules! wrappers {
    ($($wrapper:ty),*) => {$(
        impl<T: UserData + 'static> UserData for $wrapper {
            fn register(registry: &mut UserDataRegistry<Self>) {
                registry.adopt::<T>();
            }
        }
    )*};
}
#[cfg(not(feature = "send"))]
wrappers!(Rc<T>, Rc<RefCell<T>>);
wrappers!(Arc<T>, Arc<Mutex<T>>, Arc<RwLock<T>>, Arc<parking_lot::Mutex<T>>, Arc<parking_lot::RwLock<T>>);

fn holds<W: 'static>(instance: &Instance) -> bool {
    instance.type_id() == Some(TypeId::of::<W>())
}

/// Looks inside any wrapper whose guard may go wherever a host's borrow may.
pub(super) fn unwrap<T: 'static>(instance: &Instance, mutably: bool) -> Result<Instance> {
    #[cfg(not(feature = "send"))]
    if holds::<Rc<T>>(instance) {
        return if mutably { own(instance, Rc::<T>::get_mut) } else { read(instance, |it: &Rc<T>| Some(&**it)) };
    } else if holds::<Rc<RefCell<T>>>(instance) {
        return if mutably {
            write(instance, |it: &Rc<RefCell<T>>| it.try_borrow_mut().ok())
        } else {
            read(instance, |it: &Rc<RefCell<T>>| it.try_borrow().ok())
        };
    }
    if holds::<Arc<T>>(instance) {
        if mutably { own(instance, Arc::<T>::get_mut) } else { read(instance, |it: &Arc<T>| Some(&**it)) }
    } else if holds::<Arc<parking_lot::Mutex<T>>>(instance) {
        let lock = |it: &'static Arc<parking_lot::Mutex<T>>| it.try_lock();
        if mutably { write(instance, lock) } else { read(instance, lock) }
    } else if holds::<Arc<parking_lot::RwLock<T>>>(instance) {
        if mutably {
            write(instance, |it: &Arc<parking_lot::RwLock<T>>| it.try_write())
        } else {
            read(instance, |it: &Arc<parking_lot::RwLock<T>>| it.try_read())
        }
    } else {
        Err(instance.mismatch())
    }
}

/// Also looks inside the standard library's locks, which only the thread that took them may release.
pub(super) fn unwrap_for_frame<T: 'static>(instance: &Instance, mutably: bool) -> Result<Instance> {
    if holds::<Arc<Mutex<T>>>(instance) {
        let lock = |it: &'static Arc<Mutex<T>>| it.try_lock().ok();
        if mutably { write(instance, lock) } else { read(instance, lock) }
    } else if holds::<Arc<RwLock<T>>>(instance) {
        if mutably {
            write(instance, |it: &Arc<RwLock<T>>| it.try_write().ok())
        } else {
            read(instance, |it: &Arc<RwLock<T>>| it.try_read().ok())
        }
    } else {
        unwrap::<T>(instance, mutably)
    }
}

/// Takes a wrapper's guard, and pairs it with the borrow that keeps the wrapper alive. A tuple drops its first field
/// first, so the guard never outlives the wrapper. `lock` must put its reference nowhere but in the guard.
fn guard<W: 'static, G>(
    instance: &Instance,
    lock: impl FnOnce(&'static W) -> Option<G>,
    refusal: Error,
) -> Result<(G, Borrowed<W>)> {
    let wrapper = instance.borrow(Identity::<W>::of_type())?;
    // SAFETY: the wrapper stays in place while it is borrowed, and the result drops the guard before that borrow.
    let lasting = unsafe { NonNull::from(&*wrapper).as_ref() };
    Ok((lock(lasting).ok_or(refusal)?, wrapper))
}

fn read<W: 'static, G>(instance: &Instance, lock: impl FnOnce(&'static W) -> Option<G>) -> Result<Instance>
where
    G: Deref<Target: Sized> + 'static,
{
    let guards = guard(instance, lock, Error::UserDataBorrowError)?;
    // SAFETY: the guard keeps out writers, and the value is in the wrapper's block, so it does not move with the guard.
    Ok(unsafe { Instance::guarded(NonNull::from(&*guards.0), guards, false) })
}

fn write<W: 'static, G>(instance: &Instance, lock: impl FnOnce(&'static W) -> Option<G>) -> Result<Instance>
where
    G: DerefMut<Target: Sized> + 'static,
{
    let mut guards = guard(instance, lock, Error::UserDataBorrowMutError)?;
    // SAFETY: as in `read`, and this guard keeps out readers too.
    Ok(unsafe { Instance::guarded(NonNull::from(&mut *guards.0), guards, true) })
}

/// A pointer with no lock lends its value mutably only while it is the only one.
fn own<W: 'static, T: 'static>(instance: &Instance, get_mut: fn(&mut W) -> Option<&mut T>) -> Result<Instance> {
    let mut pointer = instance.borrow_mut(Identity::<W>::of_type())?;
    let value = NonNull::from(get_mut(&mut pointer).ok_or(Error::UserDataBorrowMutError)?);
    // SAFETY: nothing can clone the only pointer to the value while that is borrowed mutably.
    Ok(unsafe { Instance::guarded(value, pointer, true) })
}
