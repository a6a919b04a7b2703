//! Running out of memory, under the system's limit and under `--max-memory`.

use std::process::Command;

use super::{PERILUNE, perilune, run};

/// Ways to use up memory, each of which stresses another of the lists that the runtime keeps outside the heap.
const WAYS: [&str; 9] = [
    "local f, t = load('return [[' .. ('x'):rep(2e6) .. ']]'), {} for i = 1, 1e12 do t[i] = string.dump(f) end",
    "local list while true do list = {{}, {}, {}, list} end",
    "local t = {} for i = 1, 1e12 do t[i] = i end",
    "local t = {} for i = 1, 1e12 do t['s' .. i] = ('x'):rep(i % 5000) end",
    "local list, class = nil, {__gc = type} while true do list = setmetatable({list}, class) end",
    "local t = {} for i = 1, 1e12 do t[i] = coroutine.wrap(coroutine.yield) t[i]() end",
    "local t = {} for i = 1, 1e12 do t[i] = assert(load('return function(a) return a + ' .. i .. ' end')) end",
    "local t, weak = {}, {__mode = 'k'} for i = 1, 1e12 do t[i] = setmetatable({}, weak) end",
    "local t, first = setmetatable({}, {__mode = 'k'}), {} local key = first while true do t[key] = {} key = t[key] end",
];

/// Uses up memory, and then goes on working without asking for a collection.
fn exhausting(way: &str) -> String {
    format!(
        "local _, message = pcall(function() {way} end)
        assert(message:find('not enough memory'), message)
        local list = {{}} for i = 1, 20000 do list[i] = {{i}} end
        assert(#('x'):rep(1e6) == 1e6)"
    )
}

#[test]
fn the_systems_refusal_is_an_error_and_the_state_goes_on() {
    for way in WAYS {
        let mut command = Command::new("sh");
        command.args(["-c", r#"ulimit -d 30000 && exec "$0" -E -e "$1""#, PERILUNE, &exhausting(way)]);
        assert_eq!(run(&mut command).output(), "", "{way}");
    }
}

#[test]
fn the_process_stays_within_half_as_much_again_as_the_limit() {
    const LIMIT_KB: usize = 24 << 10;
    let peak = "print(io.open('/proc/self/status'):read('a'):match('VmHWM:%s*(%d+)'))";
    let all: Vec<_> = WAYS.iter().map(|way| format!("do {} end", exhausting(way))).collect();
    let script = format!("{peak} {} {peak}", all.join(" "));
    // The interpreter alone, so that the pages of the compiler's own code do not count as growth.
    let mut command = perilune(&[&format!("--max-memory={LIMIT_KB}K"), "-e", &script]);
    let output = run(command.env("PERILUNE_JIT", "off")).output();
    let peaks: Vec<usize> = output.lines().map(|line| line.parse().unwrap()).collect();
    assert!(peaks[1] - peaks[0] <= LIMIT_KB + LIMIT_KB / 2, "{peaks:?}");
}

#[test]
fn messages_with_long_texts_take_no_memory_that_is_not_counted() {
    for failing in [
        "local function f(depth) if depth == 0 then error('x') end f(depth - 1) end _G[long] = f f(30)",
        "local rep = string.rep _G[long], string.rep = rep rep()",
        "os.date(long)",
        "coroutine.wrap(error)(long)",
        "error(long, 0)",
    ] {
        let script = format!("local long = ('%Q'):rep(8e6) {failing}");
        let mut command = Command::new("sh");
        command.args(["-c", r#"ulimit -d 30000 && exec "$0" -E -e "$1" 2>/dev/null"#, PERILUNE, &script]);
        assert_eq!(command.status().unwrap().code(), Some(1), "{failing}");
    }
}

#[test]
fn a_deep_recursion_that_allocates_on_its_way_back_runs_out_like_any_other() {
    for call in ["f(depth - 1)", "recursive[depth - 1]", "recursive .. depth - 1"] {
        let way = format!(
            "local recursive = {{}}
            local function f(depth) if depth == 0 then return end local x = {call} {} return x end
            setmetatable(recursive, {{__index = function(_, n) return f(n) end, __concat = function(_, n) return f(n) end}})
            for _ = 1, 2000 do f(5) end
            f(50000)",
            "x = {x} ".repeat(28)
        );
        for jit in ["off", "on"] {
            let mut command = Command::new("sh");
            command.args(["-c", r#"ulimit -d 50000 && exec "$0" -E -e "$1""#, PERILUNE, &exhausting(&way)]);
            assert_eq!(run(command.env("PERILUNE_JIT", jit)).output(), "", "{call}");
        }
    }
}

#[test]
fn strings_made_with_no_loop_or_call_between_them_are_collected() {
    let in_a_row = |step: &str| format!("local f = load('local s = ... ' .. ('{step} '):rep(100) .. 'return #s')");
    let unwinding = "local function f(s, n) if n == 0 then return s end return (f(s, n - 1):sub(2)) end";
    for definition in [&in_a_row("s = s:sub(2)"), &in_a_row("s = s .. 1"), unwinding] {
        let script = format!(
            "{definition}
            for _ = 1, 3000 do f('moon', 3) end
            f(('x'):rep(1e6), 100)
            print(io.open('/proc/self/status'):read('a'):match('VmHWM:%s*(%d+)'))"
        );
        for jit in ["off", "on"] {
            let peak_kb: usize =
                run(perilune(&["-e", &script]).env("PERILUNE_JIT", jit)).output().trim().parse().unwrap();
            assert!(peak_kb < 40 << 10, "{peak_kb} KB with the JIT {jit}: {definition}");
        }
    }
}
