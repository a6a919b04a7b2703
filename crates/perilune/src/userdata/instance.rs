//! The Rust value inside a userdata, and the borrowing of it.
//!
//! ```text
//! userdata → Instance { identity, data, access } → Guarded { borrows, contents }
//! ```
//!
//! Invariants:
//! - `data` points to a value of the type that `identity` stands for, unless `borrows` is [`GONE`].
//! - Every borrow shares the `Guarded`, so a value stays while it is borrowed, whatever becomes of the userdata.
//! - A value that a scope has lent is borrowed only by this crate's own stack frames, under the state's lock. None of
//!   those is left when the scope ends.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::bridge::sync::{Counter, Shared};
use crate::{Error, Result};

/// The count of borrows while there is a mutable one, and once the value has been taken or dropped.
const EXCLUSIVE: isize = -1;
const GONE: isize = isize::MIN;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Type(TypeId),
    /// For a type that may have lifetimes, which a `TypeId` cannot tell apart.
    Unique(u64),
}

/// Proves that an instance with the same name holds a `T`.
pub(crate) struct Identity<T>(Detached, PhantomData<fn(T) -> T>);

/// Looks inside a wrapper, mutably or not, and gives an instance of the wrapped type.
#[cfg(feature = "userdata-wrappers")]
type Unwrap = fn(&Instance, bool) -> Result<Instance>;

impl<T> Clone for Identity<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Identity<T> {}

impl<T> Identity<T> {
    #[inline]
    pub fn of_type() -> Self
    where
        T: 'static,
    {
        Identity::named(Name::Type(TypeId::of::<T>()))
    }

    #[inline]
    fn named(name: Name) -> Self {
        let detached = Detached {
            name,
            #[cfg(feature = "userdata-wrappers")]
            unwrap: None,
        };
        Identity(detached, PhantomData)
    }

    /// The identity that also finds a `T` wherever `unwrap` does.
    #[cfg(feature = "userdata-wrappers")]
    #[inline]
    pub(super) fn or_inside(self, unwrap: Unwrap) -> Self {
        Identity(Detached { unwrap: Some(unwrap), ..self.0 }, PhantomData)
    }

    /// The identity in a form that a closure can keep for longer than `T` lives.
    #[inline]
    pub(super) fn detach(self) -> Detached {
        self.0
    }

    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Identity::named(Name::Unique(NEXT.fetch_add(1, Ordering::Relaxed)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Detached {
    name: Name,
    #[cfg(feature = "userdata-wrappers")]
    unwrap: Option<Unwrap>,
}

impl Detached {
    /// # Safety
    /// It was detached from an `Identity<T>`.
    #[inline]
    pub unsafe fn attach<T>(self) -> Identity<T> {
        Identity(self, PhantomData)
    }
}

trait Erased {}
impl<T> Erased for T {}

struct Guarded<C: ?Sized> {
    borrows: Counter,
    contents: UnsafeCell<ManuallyDrop<C>>,
}

impl<C: ?Sized> Guarded<C> {
    /// Makes the contents the caller's, to move or to drop, if nothing borrows them.
    fn claim(&self) -> Result<()> {
        self.borrows.update(|count| (count == 0).then_some(GONE)).map_err(|count| refusal(count, true))
    }

    /// # Safety
    /// The caller has claimed the contents, and uses them no more.
    unsafe fn drop_contents(&self) {
        // SAFETY: the caller's promise.
        unsafe { ManuallyDrop::drop(&mut *self.contents.get()) }
    }
}

impl<C: ?Sized> Drop for Guarded<C> {
    fn drop(&mut self) {
        if self.claim().is_ok() {
            // SAFETY: they have just been claimed.
            unsafe { self.drop_contents() }
        }
    }
}

#[cold]
fn refusal(count: isize, mutably: bool) -> Error {
    match count {
        GONE => Error::UserDataDestructed,
        _ if mutably => Error::UserDataBorrowMutError,
        _ => Error::UserDataBorrowError,
    }
}

#[cfg(feature = "serde")]
type AsSerialize = fn(NonNull<()>) -> NonNull<dyn erased_serde::Serialize>;
type Cell = Shared<Guarded<dyn Erased>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Owned,
    Lent,
    LentToRead,
}

/// What a userdata made by this crate holds.
pub(crate) struct Instance {
    name: Name,
    data: NonNull<()>,
    access: Access,
    cell: Cell,
    #[cfg(feature = "serde")]
    as_serialize: Option<AsSerialize>,
}

impl Instance {
    /// The instance points at `contents`, unless `elsewhere` is given.
    ///
    /// # Safety
    /// It points at a `T`. The contents are claimed and dropped before anything that they borrow ends.
    unsafe fn new<T, C>(identity: Identity<T>, contents: C, elsewhere: Option<NonNull<T>>, access: Access) -> Instance {
        let cell = Shared::new(Guarded {
            borrows: Counter::default(),
            contents: UnsafeCell::new(ManuallyDrop::new(contents)),
        });
        let data = elsewhere.map_or(NonNull::from(&cell.contents).cast(), NonNull::cast);
        // SAFETY: only the lifetime changes, and the caller's promise covers that.
        let cell = unsafe { std::mem::transmute::<Shared<Guarded<dyn Erased + '_>>, Cell>(cell) };
        Instance {
            name: identity.0.name,
            data,
            access,
            cell,
            #[cfg(feature = "serde")]
            as_serialize: None,
        }
    }

    #[inline]
    pub fn owned<T: crate::MaybeSend + crate::MaybeSync + 'static>(value: T) -> Instance {
        // SAFETY: the contents are the `T`, which borrows nothing.
        unsafe { Instance::new(Identity::<T>::of_type(), value, None, Access::Owned) }
    }

    #[cfg(feature = "serde")]
    pub fn serializable<T: serde::Serialize + crate::MaybeSend + crate::MaybeSync + 'static>(value: T) -> Instance {
        Instance { as_serialize: Some(|data| data.cast::<T>()), ..Instance::owned(value) }
    }

    /// # Safety
    /// The lease is ended or dropped before anything that `value` borrows ends, and before the state is unlocked.
    pub unsafe fn scoped<T>(identity: Identity<T>, value: T) -> (Instance, Lease) {
        // SAFETY: the caller's promise.
        unsafe { Instance::new(identity, value, None, Access::Lent) }.leased()
    }

    /// # Safety
    /// As for [`Instance::scoped`].
    pub unsafe fn shared<T: 'static>(value: &T) -> (Instance, Lease) {
        // SAFETY: the caller's promise.
        unsafe { Instance::new(Identity::of_type(), (), Some(NonNull::from(value)), Access::LentToRead) }.leased()
    }

    /// # Safety
    /// As for [`Instance::scoped`].
    pub unsafe fn exclusive<T: 'static>(value: &mut T) -> (Instance, Lease) {
        // SAFETY: the caller's promise.
        unsafe { Instance::new(Identity::of_type(), (), Some(NonNull::from(value)), Access::Lent) }.leased()
    }

    /// An instance for a value inside a wrapper. Its last borrow drops `guards`.
    ///
    /// # Safety
    /// `guards` keeps the value in place, and keeps out other writers. If it is `writable`, readers too.
    #[cfg(feature = "userdata-wrappers")]
    pub(super) unsafe fn guarded<T: 'static, G: 'static>(value: NonNull<T>, guards: G, writable: bool) -> Instance {
        let access = if writable { Access::Lent } else { Access::LentToRead };
        // SAFETY: the caller's promise.
        unsafe { Instance::new(Identity::of_type(), guards, Some(value), access) }
    }

    fn leased(self) -> (Instance, Lease) {
        let lease = Lease(self.cell.clone());
        (self, lease)
    }

    /// The bytes that the value takes up, without what it points to.
    pub fn size(&self) -> usize {
        size_of_val(&*self.cell)
    }

    pub fn type_id(&self) -> Option<TypeId> {
        if let Name::Type(id) = self.name { Some(id) } else { None }
    }

    pub fn is_gone(&self) -> bool {
        self.cell.borrows.update(|_| None) == Err(GONE)
    }

    #[inline]
    fn locate<T>(&self, identity: Identity<T>) -> Result<NonNull<T>> {
        if self.name == identity.0.name { Ok(self.data.cast()) } else { Err(self.mismatch()) }
    }

    #[cold]
    pub(super) fn mismatch(&self) -> Error {
        if self.is_gone() { Error::UserDataDestructed } else { Error::UserDataTypeMismatch }
    }

    /// Fails for a value that a scope has lent, whose borrows must not reach a host, which could keep them.
    pub fn if_owned(&self) -> Result<&Instance> {
        if self.access == Access::Owned { Ok(self) } else { Err(self.mismatch()) }
    }

    /// Unless [`Instance::if_owned`] has passed, the result stays in the caller's frame.
    #[inline]
    pub fn borrow<T>(&self, identity: Identity<T>) -> Result<Borrowed<T>> {
        #[cfg(feature = "userdata-wrappers")]
        if let Some(unwrap) = identity.0.unwrap
            && self.name != identity.0.name
        {
            let inner = unwrap(self, false)?;
            return inner.share(inner.locate(identity)?);
        }
        self.share(self.locate(identity)?)
    }

    #[inline]
    fn share<T: ?Sized>(&self, data: NonNull<T>) -> Result<Borrowed<T>> {
        let one_more = |count: isize| if count >= 0 { count.checked_add(1) } else { None };
        self.cell.borrows.update(one_more).map_err(|count| refusal(count, false))?;
        Ok(Borrowed { data, cell: self.cell.clone() })
    }

    /// As for [`Instance::borrow`].
    #[inline]
    pub fn borrow_mut<T>(&self, identity: Identity<T>) -> Result<BorrowedMut<T>> {
        #[cfg(feature = "userdata-wrappers")]
        if let Some(unwrap) = identity.0.unwrap
            && self.name != identity.0.name
        {
            let inner = unwrap(self, true)?;
            return inner.take_exclusive_borrow(inner.locate(identity)?);
        }
        self.take_exclusive_borrow(self.locate(identity)?)
    }

    #[inline]
    fn take_exclusive_borrow<T>(&self, data: NonNull<T>) -> Result<BorrowedMut<T>> {
        let exclusive = |count| (count == 0 && self.access != Access::LentToRead).then_some(EXCLUSIVE);
        self.cell.borrows.update(exclusive).map_err(|count| refusal(count, true))?;
        Ok(BorrowedMut { data, cell: self.cell.clone(), invariant: PhantomData })
    }

    #[cfg(feature = "serde")]
    pub fn is_serializable(&self) -> bool {
        self.as_serialize.is_some() && !self.is_gone()
    }

    #[cfg(feature = "serde")]
    pub fn borrow_to_serialize(&self) -> Option<Result<Borrowed<dyn erased_serde::Serialize>>> {
        self.as_serialize.map(|erase| self.share(erase(self.data)))
    }

    pub fn take<T: 'static>(&self) -> Result<T> {
        let data = self.if_owned()?.locate(Identity::<T>::of_type())?;
        self.cell.claim()?;
        // SAFETY: the contents are this `T`, and have been claimed.
        Ok(unsafe { data.read() })
    }

    /// Empties the userdata. The value is dropped with the result, which does not borrow the state.
    pub fn claim(&self) -> Result<Claimed> {
        self.cell.claim()?;
        Ok(Claimed(self.cell.clone()))
    }
}

/// A value that nothing can reach any more, and that is dropped with this.
pub(crate) struct Claimed(Cell);

impl Drop for Claimed {
    fn drop(&mut self) {
        // SAFETY: only a successful claim makes one of these.
        unsafe { self.0.drop_contents() }
    }
}

/// A scope's hold on what it has lent.
pub(crate) struct Lease(Cell);

impl Lease {
    /// Makes the value unreachable, if it is not gone already.
    pub fn end(&self) -> Option<Claimed> {
        self.0.claim().ok().map(|()| Claimed(self.0.clone()))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.end();
    }
}

pub(crate) struct Borrowed<T: ?Sized> {
    data: NonNull<T>,
    cell: Cell,
}

pub(crate) struct BorrowedMut<T> {
    data: NonNull<T>,
    cell: Cell,
    invariant: PhantomData<fn(T) -> T>,
}

#[cfg(feature = "send")]
mod threads {
    // SAFETY: only borrows of owned values leave the state's lock, those values are `Send` and `Sync`, and the
    // counts are atomic. Such a borrow holds a wrapper's guard only if that is `Send`.
    unsafe impl<T: Send + Sync> Send for super::Borrowed<T> {}
    // SAFETY: as above.
    unsafe impl<T: Send + Sync> Sync for super::Borrowed<T> {}
    // SAFETY: as above.
    unsafe impl<T: Send + Sync> Send for super::BorrowedMut<T> {}
    // SAFETY: as above.
    unsafe impl<T: Send + Sync> Sync for super::BorrowedMut<T> {}
}

impl<T: ?Sized> Deref for Borrowed<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the count keeps the value there, and keeps out mutable borrows.
        unsafe { self.data.as_ref() }
    }
}

impl<T> Deref for BorrowedMut<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the count keeps the value there, and keeps out all other borrows.
        unsafe { self.data.as_ref() }
    }
}

impl<T> DerefMut for BorrowedMut<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`.
        unsafe { self.data.as_mut() }
    }
}

impl<T: ?Sized> Drop for Borrowed<T> {
    #[inline]
    fn drop(&mut self) {
        self.cell.borrows.add(-1);
    }
}

impl<T> Drop for BorrowedMut<T> {
    #[inline]
    fn drop(&mut self) {
        self.cell.borrows.add(-EXCLUSIVE);
    }
}
