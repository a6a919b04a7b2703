//! Which events a thread's hook is for. A signal handler or another system thread may change that at any moment.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

/// Changes that race with each other may mix the period of one with the rest of another, as in the reference.
#[derive(Default)]
pub struct HookSettings {
    /// The mask in the lowest byte, and above it the address of a foreign hook, or zero.
    word: AtomicU64,
    period: AtomicU32,
    /// What is left of the period while the thread is not running. Only the state's own system thread touches it.
    pub countdown: Cell<u32>,
}

impl HookSettings {
    /// Is added to a mask that the interpreter has not seen yet.
    pub const CHANGED: u8 = 0x80;
    const EVENTS: u8 = 0x0f;

    pub fn change(&self, address: usize, mask: u8, period: u32) {
        let mask = mask & Self::EVENTS;
        self.period.store(period, Relaxed);
        self.word.store(if mask == 0 { 0 } else { (address as u64) << 8 | u64::from(mask | Self::CHANGED) }, Release);
    }

    /// The mask and the period. After a change, the period starts anew.
    #[inline]
    pub fn accept(&self) -> (u8, u32) {
        let mut mask = self.word.load(Acquire) as u8;
        if mask & Self::CHANGED != 0 {
            mask = self.word.fetch_and(!u64::from(Self::CHANGED), Acquire) as u8;
            self.countdown.set(self.period());
        }
        (mask & Self::EVENTS, self.period())
    }

    #[inline(always)]
    pub fn is_set(&self) -> bool {
        self.word.load(Relaxed) != 0
    }

    pub fn mask(&self) -> u8 {
        self.word.load(Relaxed) as u8 & Self::EVENTS
    }

    #[inline(always)]
    pub fn period(&self) -> u32 {
        self.period.load(Relaxed)
    }

    #[inline]
    pub fn address(&self) -> usize {
        (self.word.load(Relaxed) >> 8) as usize
    }
}
