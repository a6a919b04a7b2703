//! What the program has used since the collector last looked, against what it was allowed.

use std::cell::Cell;

/// The three things that bring a collection nearer. Each is counted apart, so that none can stand in for another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Bytes allocated.
    pub bytes: usize,
    /// Units of marking that stores have queued.
    pub work: usize,
    /// Objects that have been given a finalizer, or a host's value to drop.
    pub finalizers: usize,
}

impl Usage {
    pub const UNLIMITED: Usage = Usage { bytes: usize::MAX, work: usize::MAX, finalizers: usize::MAX };

    pub fn plus(self, other: Usage) -> Usage {
        Usage {
            bytes: self.bytes.saturating_add(other.bytes),
            work: self.work.saturating_add(other.work),
            finalizers: self.finalizers.saturating_add(other.finalizers),
        }
    }

    pub fn minus(self, other: Usage) -> Usage {
        Usage {
            bytes: self.bytes.saturating_sub(other.bytes),
            work: self.work.saturating_sub(other.work),
            finalizers: self.finalizers.saturating_sub(other.finalizers),
        }
    }

    pub fn least(self, other: Usage) -> Usage {
        Usage {
            bytes: self.bytes.min(other.bytes),
            work: self.work.min(other.work),
            finalizers: self.finalizers.min(other.finalizers),
        }
    }

    /// Whether any of the three has reached its limit.
    #[inline]
    pub fn reaches(self, limit: Usage) -> bool {
        self.bytes >= limit.bytes || self.work >= limit.work || self.finalizers >= limit.finalizers
    }
}

pub struct Gauge {
    used: Cell<usize>,
    allowed: Cell<usize>,
}

impl Default for Gauge {
    fn default() -> Gauge {
        Gauge { used: Cell::new(0), allowed: Cell::new(usize::MAX) }
    }
}

impl Gauge {
    /// Returns whether that has used up the allowance.
    #[inline]
    pub fn add(&self, amount: usize) -> bool {
        self.used.set(self.used.get().saturating_add(amount));
        self.is_spent()
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.used.get() >= self.allowed.get()
    }
}

#[derive(Default)]
pub struct Meter {
    pub bytes: Gauge,
    pub work: Gauge,
    pub finalizers: Gauge,
}

impl Meter {
    #[inline]
    pub fn is_spent(&self) -> bool {
        self.bytes.is_spent() || self.work.is_spent() || self.finalizers.is_spent()
    }

    /// Returns what has been used, and starts again from nothing.
    pub fn take(&self) -> Usage {
        Usage { bytes: self.bytes.used.take(), work: self.work.used.take(), finalizers: self.finalizers.used.take() }
    }

    pub fn allow(&self, allowance: Usage) {
        self.bytes.allowed.set(allowance.bytes);
        self.work.allowed.set(allowance.work);
        self.finalizers.allowed.set(allowance.finalizers);
    }
}
