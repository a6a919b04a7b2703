//! The watching thread, as the operating system sees it.

#[cfg(not(unix))]
pub use portable::{prepare_for_forks, start_watching};
#[cfg(unix)]
pub use unix::{prepare_for_forks, start_watching};

/// A host's thread-local variables come out of a thread's stack too.
const STACK_SIZE: usize = 256 << 10;

#[cfg(not(unix))]
mod portable {
    pub fn prepare_for_forks() -> std::io::Result<()> {
        Ok(())
    }

    pub fn start_watching() -> std::io::Result<()> {
        let builder = std::thread::Builder::new().name("perilune-clock".into()).stack_size(super::STACK_SIZE);
        builder.spawn(crate::deadlines::watch).map(drop)
    }
}

#[cfg(unix)]
mod unix {
    use std::cell::Cell;
    use std::ffi::{c_int, c_void};
    use std::io;
    use std::mem::{ManuallyDrop, MaybeUninit};
    use std::ptr::null_mut;
    use std::sync::MutexGuard;
    use std::sync::atomic::{AtomicBool, Ordering};

    use crate::deadlines::{Schedule, schedule, watch};

    thread_local! {
        /// The lock, while this thread forks. It has no destructor, so it can be used even as the thread ends.
        static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Schedule>>>> = const { Cell::new(None) };
    }

    fn check(code: c_int) -> io::Result<()> {
        if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
    }

    /// Sees to it that a child gets the schedule whole and unlocked.
    pub fn prepare_for_forks() -> io::Result<()> {
        // A `Once` would stay locked in a child that is forked meanwhile. So threads that race may each register the
        // handlers, which do no harm when they are called twice.
        static IS_PREPARED: AtomicBool = AtomicBool::new(false);
        extern "C" fn lock() {
            HELD.set(HELD.take().or_else(|| Some(ManuallyDrop::new(schedule()))));
        }
        extern "C" fn unlock_in_parent() {
            drop(HELD.take().map(ManuallyDrop::into_inner));
        }
        extern "C" fn unlock_in_child() {
            if let Some(mut schedule) = HELD.take().map(ManuallyDrop::into_inner) {
                schedule.note_fork();
            }
        }
        if !IS_PREPARED.load(Ordering::Acquire) {
            // SAFETY: the handlers take and release a lock that nothing holds while it forks.
            check(unsafe { libc::pthread_atfork(Some(lock), Some(unlock_in_parent), Some(unlock_in_child)) })?;
            IS_PREPARED.store(true, Ordering::Release);
        }
        Ok(())
    }

    /// Starts a thread that has every signal blocked from its first instant, so that the process's signals go to the
    /// host's own threads. `std::thread` takes locks that another thread may have held when the process forked.
    pub fn start_watching() -> io::Result<()> {
        extern "C" fn run(_: *mut c_void) -> *mut c_void {
            #[cfg(target_os = "linux")]
            // SAFETY: the name is a C string of at most 15 bytes.
            unsafe {
                libc::pthread_setname_np(libc::pthread_self(), c"perilune-clock".as_ptr());
            }
            watch();
            null_mut()
        }
        let mut attributes = MaybeUninit::uninit();
        let mut every_signal = MaybeUninit::uninit();
        let mut blocked_before = MaybeUninit::uninit();
        let mut thread = MaybeUninit::uninit();
        // SAFETY: each of those is initialised by one call before another reads it.
        unsafe {
            check(libc::pthread_attr_init(attributes.as_mut_ptr()))?;
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), super::STACK_SIZE);
            libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
            libc::sigfillset(every_signal.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, every_signal.as_ptr(), blocked_before.as_mut_ptr());
            let mut code = libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), run, null_mut());
            if code == libc::EINVAL {
                // The host's thread-local variables need a larger stack.
                code = libc::pthread_create(thread.as_mut_ptr(), std::ptr::null(), run, null_mut());
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, blocked_before.as_ptr(), null_mut());
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            check(code)
        }
    }
}
