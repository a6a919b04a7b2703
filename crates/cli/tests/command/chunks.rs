//! `--compile` and `--list`.

use crate::{perilune, run, run_with_input};

#[test]
fn a_compiled_chunk_runs_and_may_be_stripped() {
    let folder = tempfile::tempdir().unwrap();
    let run_there = |arguments: &[&str]| run(perilune(arguments).current_dir(&folder));
    std::fs::write(folder.path().join("source.lua"), "#!perilune\nprint(debug.getinfo(1).short_src, ...)").unwrap();
    run_there(&["--compile", "-o", "full", "source.lua"]).output();
    run_there(&["--compile", "full", "-s", "-o", "stripped"]).output();
    run_there(&["--lua=5.5", "--compile", "-o", "newer", "source.lua"]).output();
    assert_eq!(run_there(&["full", "x"]).output(), "source.lua\tx\n");
    assert_eq!(run_there(&["stripped"]).output(), "?\n");
    assert_eq!(run_there(&["--lua=5.5", "newer"]).output(), "source.lua\n");
    run_there(&["newer"]).assert_fails_with("version mismatch");
    run_there(&["--compile", "-o", "no/folder", "source.lua"]).assert_fails_with("cannot write no/folder");
}

#[test]
fn a_syntax_error_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    run_with_input(perilune(&["--compile", "-o", "out", "-"]).current_dir(&folder), "x =")
        .assert_fails_with("stdin:1:");
    assert!(!folder.path().join("out").exists());
}

#[test]
fn a_listing_shows_the_code_without_running_it() {
    let listing = run_with_input(&mut perilune(&["--list", "-"]), "os.exit(5)").output();
    assert!(listing.contains("GETTABUP") && listing.contains("\"exit\""), "{listing}");
}
