//! The account of a state's lowered code.

use std::cell::{Cell, RefCell};

use super::{Proto, Tenure};

/// A state with no more code than this keeps all of it.
const ALWAYS_KEPT: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Lowered {
    bytes: Cell<usize>,
    /// The functions whose code the next collection is to take away if it can. They are held weakly.
    pub surplus: RefCell<Vec<Proto<'static>>>,
}

impl Lowered {
    pub fn add(&self, proto: Proto<'_>, bytes: usize) {
        self.bytes.update(|total| total + bytes);
        if self.bytes.get() > ALWAYS_KEPT && proto.data().tenure.get() != Tenure::Permanent {
            self.surplus.borrow_mut().push(proto.erase());
        }
    }

    pub fn subtract(&self, bytes: usize) {
        self.bytes.update(|total| total - bytes);
    }
}
