//! Time limits in a process that forks and that handles signals. It is a program of its own, since it does both.
#![cfg(target_os = "linux")]

use std::time::{Duration, Instant};

use perilune::{Error, Lua, StopReason};

fn times_out(lua: &Lua) -> bool {
    matches!(lua.load("while true do end").exec(), Err(Error::Stopped(StopReason::TimeLimit)))
}

/// Whether `check` holds in a child process.
fn in_child(check: impl FnOnce() -> bool) -> bool {
    let mut status = 0;
    // SAFETY: the child runs only the check, and a timer ends it if that never returns.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(120);
            libc::_exit(i32::from(!check()));
        }
        libc::waitpid(child, &raw mut status, 0) == child && status == 0
    }
}

fn threads() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    tasks.filter_map(|task| std::fs::read_to_string(task.unwrap().path().join("status")).ok()).collect()
}

#[test]
fn time_limits_hold_in_a_child_and_the_clock_takes_no_signals() {
    let lua = Lua::sandboxed();
    lua.set_time_limit(Some(Duration::from_millis(10)));
    assert!(times_out(&lua));
    assert!(in_child(|| times_out(&lua) && in_child(|| times_out(&lua))));

    lua.set_time_limit(None);
    lua.set_deadline(Some(Instant::now() + Duration::from_millis(300)));
    assert!(in_child(|| threads().len() == 1));
    assert!(in_child(|| times_out(&lua)));
    assert!(times_out(&lua));

    let clock = threads().into_iter().find(|status| status.contains("perilune-clock")).unwrap();
    let blocked = clock.lines().find_map(|line| line.strip_prefix("SigBlk:")).unwrap();
    let blocked = u64::from_str_radix(blocked.trim(), 16).unwrap();
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGCHLD, libc::SIGALRM, libc::SIGUSR1, libc::SIGRTMIN()] {
        assert_ne!(blocked & 1 << (signal - 1), 0, "{signal}");
    }
}
