//! Ctrl-C and closed pipes.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::perilune;

#[test]
fn the_first_ctrl_c_is_an_error_and_the_second_ends_the_process() {
    let source = "while true do print(pcall(function() print('ready') while true do end end)) end";
    let mut child = perilune(&["-e", source]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    // SAFETY: the process is this test's own child, which has not been waited for.
    let interrupt = || assert_eq!(unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGINT) }, 0);
    assert_eq!(lines.next().unwrap(), "ready");
    interrupt();
    assert!(lines.next().unwrap().ends_with("interrupted!"));
    assert_eq!(lines.next().unwrap(), "ready");
    interrupt();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
}

#[test]
fn a_closed_pipe_ends_the_process_quietly() {
    let mut child = perilune(&["-e", "while true do print('line') end"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.signal(), &ended.stderr[..]), (Some(libc::SIGPIPE), &b""[..]));
}
