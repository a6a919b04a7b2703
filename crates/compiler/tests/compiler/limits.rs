//! Programs that are long, deep or too big.

use std::thread;

use perilune_bytecode::{Version, chunk};
use perilune_compiler::Error;

use crate::{VERSIONS, compile, message};

/// `count` copies of `pattern`, each with its number in place of `#`.
fn numbered(pattern: &str, count: usize) -> String {
    (0..count).map(|index| pattern.replace('#', &index.to_string())).collect()
}

#[test]
fn flat_code_may_be_long() {
    for (start, link, end) in [
        ("return x", " + x", ""),
        ("return x", " and x or x < #", ""),
        ("return x", ".f#:m()", ""),
        ("if x then", " elseif x == #.5 then f()", " end"),
        ("while x do", " if x then break end", " end"),
        ("", "goto l# do local a end ::l#:: ", ""),
        ("", "::l#:: ", ""),
    ] {
        for version in VERSIONS {
            compile([start, &numbered(link, 5000), end].concat(), version);
        }
    }
}

#[test]
fn constants_and_items_outgrow_their_fields() {
    let count = 132_000;
    let source = format!("local t = {{{}}} t.x = t:m(0.25) == 'y'", numbered("#.5,", count));
    for version in VERSIONS {
        assert_eq!(compile(&source, version).constants.len(), count + 4);
    }
}

#[test]
fn nesting_is_limited_and_fits_a_small_stack() {
    let check = || {
        for (start, open, middle, close, levels) in [
            ("return ", "(", "1", ")", 1),
            ("return ", "{a=", "1", "}", 1),
            ("return ", "f{[", "1", "]=1}", 2),
            ("return ", "f(", "1", ")", 1),
            ("return ", "not ", "x", "", 1),
            ("return ", "x..", "x", "", 1),
            ("x", ",x", "=1", "", 1),
            ("", "do ", "", " end", 1),
            ("", "if x then ", "", " end", 1),
            ("", "for i in x do local a <const> = 1 break end while x do ", "", " end", 1),
            ("", "local function f() ", "", " end", 1),
            ("", "x = f(function() ", "", " end)", 3),
        ] {
            let nested = |depth| [start, &open.repeat(depth), middle, &close.repeat(depth)].concat();
            for version in VERSIONS {
                let main = compile(nested(196 / levels), version);
                assert!(chunk::load(&chunk::dump(&main, false), b"=test", version) == Ok(main));
                assert!(message(nested(1000), version).contains("too many"), "{open}");
            }
        }
    };
    thread::Builder::new().stack_size(512 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn functions_have_limits() {
    let arguments = format!("f({}1)", "1,".repeat(260));
    assert_eq!(message(&arguments, Version::Lua54), "test:1: function or expression needs too many registers near '1'");
    assert_eq!(
        message(&arguments, Version::Lua55),
        "test:1: too many registers (limit is 255) in main function near '1'"
    );
    let upvalues = [
        numbered("local a# ", 150),
        "function f() ".into(),
        numbered("local b# ", 150),
        "\nreturn function() return 0".into(),
        numbered("+a#+b#", 150),
    ];
    for version in VERSIONS {
        compile(numbered("local a# ", 200), version);
        let locals = message(numbered("local a# ", 201), version);
        assert_eq!(locals, "test:1: too many local variables (limit is 200) in main function near <eof>");
        assert_eq!(
            message(upvalues.concat(), version),
            "test:2: too many upvalues (limit is 255) in function at line 2 near '+'"
        );
    }
    let nested = message(format!("return {}", "(".repeat(300)), Version::Lua54);
    assert_eq!(nested, "test:1: C stack overflow (too many syntax levels) near '('");
    let long_loop = format!("for i = 1, 2 do {} end", "i=i+i ".repeat(66_000));
    assert_eq!(message(long_loop, Version::Lua54), "test:1: control structure too long near 'end'");
}

#[test]
fn a_poll_sees_memory_grow_and_can_stop_the_compiler() {
    let source = numbered("x# = '#' ", 10_000);
    let mut estimates = Vec::new();
    let result = perilune_compiler::compile(source.as_bytes(), b"=test", Version::Lua54, &mut |held| {
        estimates.push(held);
        estimates.len() < 3
    });
    assert_eq!(result, Err(Error::Stopped));
    assert!(matches!(estimates[..], [first, second, third] if 0 < first && first < second && second < third));
}

#[test]
fn a_long_text_is_asked_for_before_it_is_copied() {
    const LENGTH: usize = 100_000;
    let long = "1".repeat(LENGTH);
    let sources =
        [format!("x = '{long}'"), format!("x = '\\n{long}"), format!("x = [[{long}]]"), format!("x{long} = 1")];
    let short = "x = 1".to_owned();
    for (source, name) in sources.iter().map(|source| (source, "=test")).chain([(&short, &*long)]) {
        let result =
            perilune_compiler::compile(source.as_bytes(), name.as_bytes(), Version::Lua54, &mut |held| held < LENGTH);
        assert_eq!(result, Err(Error::Stopped), "{source:.10}");
    }
}

#[test]
fn a_poll_can_stop_the_reading_of_a_large_binary_chunk() {
    for source in [numbered("x = #.5 ", 10_000), "f(function() end) ".repeat(2000), "if x then end ".repeat(2000)] {
        let bytes = chunk::dump(&compile(source, Version::Lua54), true);
        assert!(chunk::load_polling(&bytes, b"=test", Version::Lua54, &mut |held| held < 200_000).is_err());
        assert!(chunk::load_polling(&bytes, b"=test", Version::Lua54, &mut |held| held < 2_000_000).is_ok());
    }
}

#[test]
fn a_small_chunk_compiles_the_same_whatever_was_compiled_before_it() {
    let sources = [
        "local a, b = 'x', 2.5 return function() return a, b, 'y', nil == c end",
        "for i = 1, 3 do if i == 2 then goto done end end ::done:: return 'y', 'x', 7000000",
        "local _ENV = {} while x do break end",
        "return a +",
        "y = x == true or 'x'",
    ];
    for version in VERSIONS {
        let compile =
            move |source: &str| perilune_compiler::compile(source.as_bytes(), b"=test", version, &mut |_| true);
        let alone = sources.map(|source| thread::spawn(move || compile(source)).join().unwrap());
        for earlier in sources {
            for (source, expected) in sources.iter().zip(&alone) {
                drop(compile(earlier));
                assert_eq!(&compile(source), expected, "{source} after {earlier}");
            }
        }
    }
}
