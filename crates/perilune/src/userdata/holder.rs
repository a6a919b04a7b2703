//! Finding a `T` in a userdata. With the feature `userdata-wrappers` it may be inside an `Rc`, a `Mutex` or the like, and
//! which of those can lend it depends on who keeps the borrow.

use super::instance::{Identity, Instance};
use crate::{Error, Result};

/// Who keeps a borrow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    /// One of this crate's stack frames.
    Frame,
    /// A host, which may send it to another thread.
    Host,
}

impl Holder {
    /// The identity by which this holder borrows a `T`.
    #[inline]
    pub fn identity<T: 'static>(self) -> Identity<T> {
        let identity = Identity::of_type();
        #[cfg(feature = "userdata-wrappers")]
        let identity = identity.or_inside(match self {
            Holder::Frame => super::wrappers::unwrap_for_frame::<T>,
            Holder::Host => super::wrappers::unwrap::<T>,
        });
        identity
    }
}

/// Fails if an instance does not hold a `T`, in a wrapper or not. It may still be impossible to borrow.
pub(super) fn check_type<T: 'static>(instance: &Instance) -> Result<()> {
    match instance.borrow(Holder::Frame.identity::<T>()) {
        Ok(_) | Err(Error::UserDataBorrowError) => Ok(()),
        Err(error) => Err(error),
    }
}
