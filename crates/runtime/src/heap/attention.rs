//! The one poll. Running code burns fuel at calls and loop back-edges, and looks up when it runs out.
//!
//! Whoever wants the running code's attention sets a reason and empties the tank. Another thread's emptying
//! can be overwritten by a decrement in flight, but the tank is small, so the reason is soon seen anyway.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicU8};

pub mod reason {
    pub const COLLECT: u8 = 1;
    pub const CTRL_C: u8 = 2;
    pub const HOOKS: u8 = 4;
    pub const DEADLINE: u8 = 8;
    pub const BUDGET: u8 = 16;
    pub const INTERRUPT: u8 = 32;
    /// The process has forked, and left behind the thread that watches the state's deadline.
    pub const FORKED: u8 = 64;
    /// The reasons that stay until the host clears them.
    pub const STOP: u8 = DEADLINE | BUDGET | INTERRUPT;
}

/// The part that other threads and signal handlers touch.
#[derive(Default)]
#[repr(C)]
pub struct Signals {
    pub(crate) fuel: AtomicI32,
    pub(crate) reasons: AtomicU8,
}

impl Signals {
    pub(crate) fn raise(&self, reason: u8) {
        self.reasons.fetch_or(reason, SeqCst);
        self.fuel.store(0, SeqCst);
    }
}

#[derive(Default)]
#[repr(C)]
pub struct Attention {
    pub(crate) signals: Signals,
    /// All the fuel issued so far, with what is still in the tank.
    issued: Cell<i64>,
}

impl Attention {
    /// Burns one unit. Returns whether the tank has run dry.
    #[inline(always)]
    pub(crate) fn tick(&self) -> bool {
        self.burn(1)
    }

    #[inline(always)]
    pub(crate) fn burn(&self, units: i32) -> bool {
        let left = self.signals.fuel.load(Relaxed).wrapping_sub(units);
        self.signals.fuel.store(left, Relaxed);
        left < 0
    }

    #[inline(always)]
    pub(crate) fn is_dry(&self) -> bool {
        self.signals.fuel.load(Relaxed) < 0
    }

    #[inline]
    pub(crate) fn work_done(&self) -> u64 {
        (self.issued.get() - i64::from(self.signals.fuel.load(Relaxed))) as u64
    }

    #[inline]
    pub(crate) fn refill(&self, units: i32) {
        self.issued.set(self.work_done() as i64 + i64::from(units));
        self.signals.fuel.store(units, Relaxed);
    }

    pub(crate) fn request(&self, reason: u8) {
        if self.reasons() & reason == 0 {
            self.signals.reasons.fetch_or(reason, SeqCst);
        }
        // A dry tank stays so, for whoever is about to look at it.
        if !self.is_dry() {
            self.refill(0);
        }
    }

    #[inline]
    pub(crate) fn reasons(&self) -> u8 {
        self.signals.reasons.load(Relaxed)
    }

    pub(crate) fn clear(&self, reason: u8) {
        self.signals.reasons.fetch_and(!reason, SeqCst);
    }
}
