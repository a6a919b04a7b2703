//! Messages for invalid programs, which are the reference's.

use perilune_bytecode::Version;
use perilune_compiler::Error;

use crate::{VERSIONS, message, try_compile};

#[track_caller]
fn assert_messages(version: Version, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(message(source, version), format!("test:{expected}"), "{source}");
    }
}

#[test]
fn in_tokens() {
    let cases = [
        ("x = 3x", "1: malformed number near '3x'"),
        ("x = 1..2", "1: malformed number near '1..2'"),
        ("x = 'a\\tb\nc'", "1: unfinished string near ''a\tb'"),
        ("x = 'a\\", "1: unfinished string near <eof>"),
        (r"x = 'a\q'", r"1: invalid escape sequence near ''a\q'"),
        (r"x = '\256 '", r"1: decimal escape too large near ''\256 '"),
        (r"x = '\x5g'", r"1: hexadecimal digit expected near ''\x5g'"),
        (r"x = '\u1'", r"1: missing '{' near ''\u1'"),
        (r"x = '\u{1 '", r"1: missing '}' near ''\u{1 '"),
        (r"x = '\u{80000000}'", r"1: UTF-8 value too large near ''\u{80000000'"),
        ("x = [==x", "1: invalid long string delimiter near '[=='"),
        ("x = [[\n\n", "3: unfinished long string (starting at line 1) near <eof>"),
        ("\n--[=[ ]]", "2: unfinished long comment (starting at line 2) near <eof>"),
        ("x = \x01", r"1: unexpected symbol near '<\1>'"),
        ("x = é", r"1: unexpected symbol near '<\195>'"),
    ];
    VERSIONS.into_iter().for_each(|version| assert_messages(version, &cases));
}

#[test]
fn in_grammar_and_meaning() {
    let cases = [
        ("x y", "1: syntax error near 'y'"),
        ("x, f() = 1", "1: syntax error near '='"),
        ("[=[a]=]", "1: unexpected symbol near '[=[a]=]'"),
        ("if x then\nelse", "2: 'end' expected (to close 'if' at line 1) near <eof>"),
        ("f(1 2)", "1: ')' expected near '2'"),
        ("x.end = 1", "1: <name> expected near 'end'"),
        ("x:y z", "1: function arguments expected near 'z'"),
        ("for i do end", "1: '=' or 'in' expected near 'do'"),
        ("function f(a,) end", "1: <name> or '...' expected near ')'"),
        ("return 1 x", "1: <eof> expected near 'x'"),
        ("function f() return ... end", "1: cannot use '...' outside a vararg function near '...'"),
        ("local x <static>", "1: unknown attribute 'static'"),
        ("local x <close>, y <close>", "1: multiple to-be-closed variables in local list"),
        ("local x <const> = 1; x = 2", "1: attempt to assign to const variable 'x'"),
        ("local x <close>; return function() function x() end end", "1: attempt to assign to const variable 'x'"),
        ("do ::a:: end goto a", "1: no visible label 'a' for <goto> at line 1"),
        ("::a:: f()\ndo ::a:: end", "2: label 'a' already defined on line 1"),
    ];
    VERSIONS.into_iter().for_each(|version| assert_messages(version, &cases));
}

#[test]
fn of_lua_54() {
    assert_messages(
        Version::Lua54,
        &[
            ("break\nf()", "2: break outside loop at line 1"),
            ("goto a; local x ::a:: f()", "1: <goto a> at line 1 jumps into the scope of local 'x'"),
            ("global x", "1: syntax error near 'x'"),
            ("local <const> x", "1: <name> expected near '<'"),
            ("function f(...rest) end", "1: ')' expected near 'rest'"),
        ],
    );
}

#[test]
fn of_lua_55() {
    assert_messages(
        Version::Lua55,
        &[
            ("while x do f = function() break end end", "1: break outside loop near 'break'"),
            ("goto a; global * ::a:: f()", "1: <goto a> at line 1 jumps into the scope of '*'"),
            ("global x; return function() return x, y\nend", "1: variable 'y' not declared"),
            ("global <const> *; x = 1", "1: attempt to assign to const variable 'x'"),
            ("global x <const>; global *; x = 1", "1: attempt to assign to const variable 'x'"),
            ("global x <close>", "1: global variables cannot be to-be-closed"),
            ("global _ENV, x; x = 1", "1: _ENV is global when accessing variable 'x'"),
            ("for i = 1, 2 do i = 1 end", "1: attempt to assign to const variable 'i'"),
            ("for k, v in f do v, k = 1 end", "1: attempt to assign to const variable 'k'"),
            ("function f(...rest) rest = 1 end", "1: attempt to assign to const variable 'rest'"),
        ],
    );
}

#[test]
fn only_an_early_end_is_incomplete() {
    for (source, expected) in
        [("if x then", true), ("x = [[", true), ("x =", true), ("x = )", false), ("goto a", false)]
    {
        let result = try_compile(source, Version::Lua54);
        assert!(matches!(result, Err(Error::Syntax { incomplete, .. }) if incomplete == expected), "{source}");
    }
}
