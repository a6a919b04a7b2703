//! A rooted object that knows its state. Each public kind of handle wraps one.
#![allow(unsafe_code)]

use std::ffi::c_void;

use perilune_runtime as rt;

use super::Stack;
use super::core::Entered;
use crate::{Error, Lua, Result, WeakLua};

/// Keeps an object alive. Objects never move, so it also has the address.
pub struct Handle {
    lua: WeakLua,
    address: u64,
    root: rt::Root,
    tag: rt::Tag,
}

impl Handle {
    /// `value` is an object of the stack's state.
    #[inline]
    pub(crate) fn new(stack: &Stack<'_>, value: rt::Value<'_>) -> Handle {
        Handle { lua: stack.weak().clone(), address: value.bits(), root: stack.root(value), tag: value.tag() }
    }

    #[inline]
    pub(crate) fn lua(&self) -> &WeakLua {
        &self.lua
    }

    #[inline]
    pub(crate) fn enter(&self) -> Result<Entered<'_>> {
        self.lua.enter()
    }

    /// The object, if it is of the stack's state.
    #[inline]
    pub(crate) fn get<'a>(&'a self, stack: &'a Stack<'_>) -> Result<rt::Value<'a>> {
        if self.lua != *stack.weak() {
            return Err(Error::ForeignHandle);
        }
        // SAFETY: the state is open, and the root keeps the object.
        Ok(unsafe { rt::Value::from_parts(self.tag, self.address) })
    }

    /// Looks at the object, unless its state has been closed.
    #[inline]
    pub(crate) fn inspect<T>(&self, look: impl FnOnce(&Stack<'_>, rt::Value<'_>) -> Option<T>) -> Option<T> {
        let stack = self.enter().ok()?;
        look(&stack, self.get(&stack).ok()?)
    }

    /// A string's bytes and its NUL, for as long as something else holds its state open.
    #[inline]
    pub(crate) fn text<'a>(&'a self, owner: &'a Lua) -> &'a [u8] {
        assert!(self.lua == *owner.as_weak());
        // SAFETY: as in `get`. Strings never change, so reading one needs no lock.
        let value = unsafe { rt::Value::from_parts(self.tag, self.address) };
        value.as_string().expect("the handle is a string's").as_bytes_with_nul()
    }

    /// The address that `%p` shows, or null once the state has been closed.
    pub(crate) fn to_pointer(&self) -> *const c_void {
        self.inspect(|_, value| Some(value.pointer())).unwrap_or(std::ptr::null())
    }
}

impl Clone for Handle {
    #[inline]
    fn clone(&self) -> Handle {
        self.lua.if_open(|vm| vm.share_root(self.root));
        Handle { lua: self.lua.clone(), ..*self }
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        self.lua.if_open(|vm| vm.release_root(self.root));
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Handle) -> bool {
        self.address == other.address && self.lua == other.lua
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Ref({:p})", self.to_pointer())
    }
}
