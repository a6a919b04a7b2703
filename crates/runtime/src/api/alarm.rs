//! Deadlines. One thread watches the clock for every state in the process, so running code never reads it.
//!
//! An alarm rings only while the schedule is locked, so once it has been dropped it cannot ring again.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Interrupter, Stop};

/// A state can miss a signal that races with its own poll, so an alarm rings again after this, then twice this, and so on.
const FIRST_REPEAT: Duration = Duration::from_millis(1);

struct Schedule {
    /// Each alarm by its deadline and serial number.
    waiting: BTreeMap<(Instant, u64), Interrupter>,
    /// Those whose deadline has passed, and how long until they ring again.
    ringing: BTreeMap<(Instant, u64), Interrupter>,
    repeat: Duration,
    serial: u64,
    /// When the thread wakes next, if it is not waiting for an alarm to be set.
    wakes_at: Option<Instant>,
    started: bool,
}

static SCHEDULE: Mutex<Schedule> = Mutex::new(Schedule {
    waiting: BTreeMap::new(),
    ringing: BTreeMap::new(),
    repeat: FIRST_REPEAT,
    serial: 0,
    wakes_at: None,
    started: false,
});
static CHANGED: Condvar = Condvar::new();

fn schedule() -> MutexGuard<'static, Schedule> {
    SCHEDULE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stops a state with [`Stop::Deadline`] at a given time, unless it is dropped first.
#[must_use]
pub struct Alarm((Instant, u64));

impl Alarm {
    /// Fails only if the watching thread cannot be started.
    pub fn set(interrupter: Interrupter, deadline: Instant) -> io::Result<Alarm> {
        let mut schedule = schedule();
        if !schedule.started {
            std::thread::Builder::new().name("perilune-deadline".into()).stack_size(64 << 10).spawn(watch)?;
            schedule.started = true;
        }
        if deadline <= Instant::now() {
            interrupter.stop(Stop::Deadline);
        }
        schedule.serial += 1;
        let key = (deadline, schedule.serial);
        schedule.waiting.insert(key, interrupter);
        if schedule.wakes_at.is_none_or(|wakes_at| deadline < wakes_at) {
            schedule.wakes_at = Some(deadline);
            CHANGED.notify_one();
        }
        Ok(Alarm(key))
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        let mut schedule = schedule();
        schedule.waiting.remove(&self.0);
        schedule.ringing.remove(&self.0);
    }
}

impl Schedule {
    /// Rings what is due, and returns when to look again.
    fn ring(&mut self, now: Instant) -> Option<Instant> {
        self.repeat = self.repeat.saturating_mul(2);
        while let Some(due) = self.waiting.first_entry().filter(|entry| entry.key().0 <= now) {
            let (key, interrupter) = due.remove_entry();
            self.ringing.insert(key, interrupter);
            self.repeat = FIRST_REPEAT;
        }
        self.ringing.values().for_each(|interrupter| interrupter.stop(Stop::Deadline));
        let again = now.checked_add(self.repeat).filter(|_| !self.ringing.is_empty());
        // Keeping a time whose alarm has gone saves a host that sets one for every call from waking this thread.
        let promised = self.wakes_at.filter(|&wakes_at| wakes_at > now);
        [again, promised, self.waiting.first_key_value().map(|(key, _)| key.0)].into_iter().flatten().min()
    }
}

fn watch() {
    let mut schedule = schedule();
    loop {
        let now = Instant::now();
        schedule.wakes_at = schedule.ring(now);
        schedule = match schedule.wakes_at {
            Some(time) => CHANGED.wait_timeout(schedule, time - now).unwrap_or_else(PoisonError::into_inner).0,
            None => CHANGED.wait(schedule).unwrap_or_else(PoisonError::into_inner),
        };
    }
}
