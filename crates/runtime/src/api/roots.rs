//! Keeping values alive for a host, where no script and no debug function can reach them.

use super::Lua;
use crate::value::Value;

/// Names a rooted value until its last holder releases it. After that it may name another value, or nil.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Root(usize);

impl Root {
    /// No two roots that a state has at one time share this.
    pub fn index(self) -> usize {
        self.0
    }
}

impl Lua<'_> {
    /// Keeps a value alive, with one holder.
    #[inline]
    pub fn root(&self, value: Value<'_>) -> Root {
        Root(self.vm.collector.roots.borrow_mut().add(value.erase()))
    }

    #[inline]
    pub fn rooted(&self, root: Root) -> Value<'_> {
        self.vm.collector.roots.borrow().get(root.0)
    }

    /// Adds a holder.
    #[inline]
    pub fn share_root(&self, root: Root) {
        self.vm.collector.roots.borrow_mut().share(root.0);
    }

    /// Removes a holder.
    #[inline]
    pub fn release_root(&self, root: Root) {
        self.vm.collector.roots.borrow_mut().release(root.0);
    }
}
