//! `--sandbox`, `--max-memory` and `--timeout`.

use std::process::Stdio;

use super::{perilune, run, run_with_input};

#[test]
fn the_time_limit_ends_any_script() {
    for script in [
        "while true do pcall(function() while true do end end) end",
        "x = ('a'):rep(5000):find(('a-'):rep(12) .. 'b')",
        "kept = setmetatable({}, { __gc = function() while true do end end })",
        "kept = setmetatable({}, { __gc = function() while true do end end }) os.exit(0, true)",
    ] {
        let ended = run(&mut perilune(&["--timeout=50ms", "-e", script]));
        assert_eq!(ended.errors.matches("time limit").count(), 1, "{script}: {ended:?}");
        ended.assert_fails_with("time limit exceeded");
    }
}

#[test]
fn the_time_limit_ends_a_read_that_blocks() {
    let mut command = perilune(&["--timeout=50ms", "-e", "io.read()"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take();
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("time limit exceeded"));
}

#[test]
fn the_memory_limit_fails_a_script_wherever_it_comes_from() {
    let script = "local s = 'x' while true do s = s .. s end";
    run(&mut perilune(&["--max-memory=4M", "-e", script])).assert_fails_with("not enough memory");
    run_with_input(&mut perilune(&["--max-memory=4MiB"]), script).assert_fails_with("not enough memory");
}

#[test]
fn a_script_within_its_limits_runs_as_usual() {
    let script =
        "print(io, debug, dofile, os.getenv, os.execute, package.loadlib, pcall(require, 'perilune.inspect') or nil)";
    let mut command = perilune(&["--sandbox", "--max-memory=1.5g", "--timeout=1h", "-e", script]);
    assert_eq!(run(command.env("LUA_INIT", "error 'read'")).output(), ["nil"; 7].join("\t") + "\n");
}

#[test]
fn a_bad_amount_is_refused() {
    for option in ["--timeout", "--timeout=0", "--timeout=-1s", "--timeout=1y", "--max-memory=M", "--max-memory=0"] {
        run(&mut perilune(&[option, "-e", ""])).assert_fails_with("needs an amount above zero");
    }
}
