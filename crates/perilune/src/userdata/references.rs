//! Borrows of a userdata's value that a host can keep, and that a callback can take as arguments.

use std::ops::{Deref, DerefMut};

use super::holder::Holder;
use super::instance::{Borrowed, BorrowedMut};
use super::{Instance, instance_of};
use crate::bridge::Stack;
use crate::types::format_as_target;
use crate::{AnyUserData, FromLua, Lua, Result, Value};

/// A shared borrow of a userdata's value. It keeps the value alive, even beyond the state.
pub struct UserDataRef<T: 'static>(Borrowed<T>);

/// An exclusive borrow of a userdata's value. It keeps the value alive, even beyond the state.
pub struct UserDataRefMut<T: 'static>(BorrowedMut<T>);

/// An argument that takes the value out of its userdata, as [`AnyUserData::take`] does.
pub struct UserDataOwned<T>(pub T);

macro_rules! borrows {
    ($($guard:ident = $borrow:ident),*) => {$(
        impl<T: 'static> $guard<T> {
            #[inline]
            pub(super) fn new(instance: &Instance) -> Result<Self> {
                instance.if_owned()?.$borrow(Holder::Host.identity()).map($guard)
            }
        }

        impl<T: 'static> FromLua for $guard<T> {
            fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
                AnyUserData::from_lua(value, lua)?.$borrow()
            }

            #[inline]
            fn read(stack: &mut Stack<'_>, index: usize) -> Result<Self> {
                match instance_of(stack.arg(index)) {
                    Ok(instance) => Self::new(instance),
                    Err(_) => stack.convert(index),
                }
            }
        }
    )*};
}
borrows!(UserDataRef = borrow, UserDataRefMut = borrow_mut);

impl<T: 'static> FromLua for UserDataOwned<T> {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        AnyUserData::from_lua(value, lua)?.take().map(UserDataOwned)
    }
}

macro_rules! targets {
    ($($guard:ident $($mutable:ident)?),*) => {$(
        impl<T> Deref for $guard<T> {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                &self.0
            }
        }

        $(impl<T> $mutable for $guard<T> {
            #[inline]
            fn deref_mut(&mut self) -> &mut T {
                &mut self.0
            }
        })?

        format_as_target!([T: Sized] $guard<T>);
    )*};
}
targets!(UserDataRef, UserDataRefMut DerefMut, UserDataOwned DerefMut);
