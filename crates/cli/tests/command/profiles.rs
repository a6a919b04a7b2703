//! Profiles through the command. Those of the heap need no clock, so they show that samples reach each output.

use std::fs;

use tempfile::TempDir;

use crate::{perilune, run};

const KEEPS_ROWS: &str = "rows = {} for i = 1, 1000 do rows[i] = {i} end";

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn a_report_goes_to_the_standard_error_stream_however_the_script_ends() {
    for (ending, status) in [("", 0), ("os.exit(3)", 3), ("os.exit(4, true)", 4), ("error 'failed'", 1)] {
        let ended = run(&mut perilune(&["--profile", "--heap-profile", "-e", KEEPS_ROWS, "-e", ending]));
        assert_eq!((ended.status, ended.output.as_str()), (Some(status), ""));
        assert_eq!(["Time: ", "Heap: "].map(|title| ended.errors.matches(title).count()), [1, 1], "{ended:?}");
        assert!(ended.errors.contains("KB  (command line):1 in main chunk"), "{ended:?}");
    }
}

#[test]
fn a_file_has_the_format_of_its_extension() {
    let folder = TempDir::new().unwrap();
    let script =
        "local t = {['</text><script>&'] = function() return ('x'):rep(1e5) end} kept = t['</text><script>&']()";
    for option in ["--heap-profile=h.svg", "--heap-profile=h.folded", "--profile=t.json", "--profile=t.svg"] {
        assert_eq!(run(perilune(&[option, "-e", script]).current_dir(&folder)).output(), "");
    }
    for name in ["h.svg", "h.live.svg"] {
        let picture = read(&folder, name);
        assert!(picture.contains("&lt;/text&gt;&lt;script&gt;&amp;") && !picture.contains("</text><script>&"));
    }
    for name in ["h.folded", "h.live.folded"] {
        let is_the_string =
            |line: &str| line.starts_with("main chunk ((command line));") && line.contains(";string.rep 1");
        assert!(read(&folder, name).lines().any(is_the_string), "{}", read(&folder, name));
    }
    assert!(read(&folder, "t.json").contains(r#""unit":"microseconds""#));
    assert!(read(&folder, "t.svg").trim_end().ends_with("</svg>"));
}

#[test]
fn a_file_that_cannot_be_written_stops_the_command_before_the_script() {
    let ended = run(&mut perilune(&["--profile=no/such/folder.svg", "-e", "print 'ran'"]));
    assert_eq!(ended.output, "");
    ended.assert_fails_with("cannot write a profile to no/such/folder.svg");
    run(&mut perilune(&["--profile="])).assert_fails_with("'--profile=' needs a file");
    run(&mut perilune(&["--profiles"])).assert_fails_with("unrecognized option '--profiles'");
}

#[test]
fn the_environment_asks_for_a_profile_too() {
    let folder = TempDir::new().unwrap();
    run(perilune(&["-e", KEEPS_ROWS]).env("PERILUNE_HEAP_PROFILE", "heap").current_dir(&folder)).output();
    assert!(read(&folder, "heap").contains("(command line):1 in main chunk"));
}

#[test]
fn a_script_profiles_a_part_of_itself() {
    let folder = TempDir::new().unwrap();
    let script = "local profile = require 'perilune.profile'
        before = ('x'):rep(1e5)
        profile.start 'heap'
        during = ('y'):rep(1e5)
        print(pcall(profile.start))
        local report = profile.stop 'part.folded'
        print(report:find(':2 in') == nil, report:find(':4 in main chunk') ~= nil, pcall(profile.stop))
        profile.start()
        print((profile.stop 'no/such/folder.json'))";
    let expected = "false\ta profile is already being recorded\ntrue\ttrue\tfalse\tno profile is being recorded\nnil\n";
    assert_eq!(run(perilune(&["-e", script]).current_dir(&folder)).output().replace('\r', ""), expected);
    assert!(read(&folder, "part.folded").contains("string.rep"));
}

#[test]
fn a_sandboxed_script_cannot_start_a_profile() {
    run(&mut perilune(&["--sandbox", "-e", "require 'perilune.profile'"])).assert_fails_with("not found");
    run(&mut perilune(&["--lua=jit", "--sandbox", "-e", "require 'jit.profile'"])).assert_fails_with("not found");
    let reporting = run(&mut perilune(&["--lua=jit", "--sandbox", "-e", "require 'jit.p'.start()"]));
    reporting.assert_fails_with("a sandboxed script cannot profile");
    let without_io = run(&mut perilune(&["--lua=jit", "-e", "io = nil require 'jit.p'.start('', 'out')"]));
    without_io.assert_fails_with("writing a file needs the 'io' library");
}

#[test]
fn luajits_option_prints_a_report_or_writes_a_file() {
    let folder = TempDir::new().unwrap();
    assert!(run(&mut perilune(&["--lua=jit", "-jp", "-e", ""])).output().starts_with("Time: "));
    assert_eq!(run(perilune(&["--lua=jit", "-jp=fl,out.json", "-e", ""]).current_dir(&folder)).output(), "");
    assert!(read(&folder, "out.json").contains("speedscope"));
}

/// The loop ends only through the callback, however long the clock takes.
#[test]
fn luajits_sampler_calls_back_with_the_running_thread() {
    let script = "local profile = require 'jit.profile'
        local dump
        local function spin() while not dump do end end
        profile.start('li1', function(thread, samples, state)
            local stack = profile.dumpstack(thread, 'fZ < ', 2)
            assert(samples >= 1 and state:find '^[NICGJ]$' and coroutine.running() ~= thread)
            if stack:find '^spin' then dump = stack end
        end)
        spin()
        profile.stop()
        print(dump)
        print(pcall(function()
            profile.start('i1', function() profile.stop() error('from the callback', 0) end)
            while true do end
        end))";
    for mode in ["off", "eager"] {
        let output = run(perilune(&["--lua=jit", "-e", script]).env("PERILUNE_JIT", mode)).output();
        assert_eq!(output.lines().collect::<Vec<_>>(), ["spin < (command line):0", "false\tfrom the callback"]);
    }
}

/// These have the compiled code in which it is hardest to say where the stack is.
#[test]
fn scripts_print_the_same_when_they_are_profiled() {
    let folder = TempDir::new().unwrap();
    let scripts = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/scripts");
    let names = ["hot-tail-call-of-a-sibling", "hot-temporary-table-escapes", "hot-callee-starts-yielding"];
    for (name, variable) in
        names.into_iter().flat_map(|name| [(name, "PERILUNE_PROFILE"), (name, "PERILUNE_HEAP_PROFILE")])
    {
        let mut command = perilune(&[&format!("{name}.lua")]);
        command.current_dir(&scripts).env("PERILUNE_JIT", "eager").env(variable, folder.path().join("profile"));
        let expected = fs::read_to_string(scripts.join(name).with_extension("out")).unwrap();
        assert!(run(&mut command).output().lines().eq(expected.lines()), "{name} with {variable}");
    }
}

#[test]
fn the_script_is_never_overwritten() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.lua"), "return").unwrap();
    fs::hard_link(folder.path().join("a.lua"), folder.path().join("link")).unwrap();
    for option in ["--profile=a.lua", "--heap-profile=./a.lua", "--profile=link"] {
        run(perilune(&[option, "a.lua"]).current_dir(&folder)).assert_fails_with("will not overwrite the script a.lua");
        assert_eq!(read(&folder, "a.lua"), "return");
    }
}

#[test]
fn an_earlier_profile_is_gone_before_the_script_starts() {
    let folder = TempDir::new().unwrap();
    for name in ["h.folded", "h.live.folded"] {
        fs::write(folder.path().join(name), "earlier 1").unwrap();
    }
    let script = "io.write(io.open 'h.folded':read 'a', io.open 'h.live.folded':read 'a')";
    assert_eq!(run(perilune(&["--heap-profile=h.folded", "-e", script]).current_dir(&folder)).output(), "");
}

#[test]
fn a_flame_graph_keeps_the_semicolons_in_names() {
    let folder = TempDir::new().unwrap();
    let script = "kept = load('return (\"x\"):rep(1e5) .. 1', '=one;two')()";
    run(perilune(&["--heap-profile=h.svg", "-e", script]).current_dir(&folder)).output();
    assert!(read(&folder, "h.svg").contains("one;two"));
}
