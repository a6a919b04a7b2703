//! Binary chunks, both ways.

use std::sync::Arc;

use perilune_bytecode::chunk::{SIGNATURE, dump, load};
use perilune_bytecode::{Prototype, Version};

use crate::{PROGRAMS, VERSIONS, compile};

#[test]
fn a_chunk_keeps_everything() {
    let far_lines = format!("x = 'x' {} return -1 << 63, {}", "\n".repeat(300), "x.x,\n".repeat(100) + "x");
    let extra = VERSIONS.map(|version| ("far lines", version, &*far_lines));
    for (_, version, source) in PROGRAMS.into_iter().chain(extra) {
        let main = compile(source, version);
        assert_eq!(load(&dump(&main, false), b"=other", version), Ok(main));
    }
}

#[test]
fn stripping_keeps_only_the_code() {
    for (_, version, source) in PROGRAMS {
        let main = compile(source, version);
        let stripped = load(&dump(&main, true), b"=other", version).unwrap();
        assert_eq!((&stripped.source, stripped.line(0), stripped.locals.len()), (&None, None, 0));
        assert_eq!(stripped.upvalues[0].name, None);
        assert_eq!(dump(&stripped, true), dump(&main, true));
        assert_eq!(load(&dump(&stripped, false), b"=other", version), Ok(stripped));
    }
}

#[cfg(target_endian = "little")]
#[test]
fn the_bytes_are_the_formats() {
    let hex = |version| {
        let bytes = dump(&compile("return 'test', '=test', -70000", version), false);
        assert!(bytes.starts_with(SIGNATURE));
        bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    };
    insta::assert_snapshot!(VERSIONS.map(hex).join("\n"));
}

#[test]
fn every_prefix_is_truncated() {
    for (_, version, source) in PROGRAMS {
        let bytes = dump(&compile(source, version), false);
        for length in 0..bytes.len() {
            assert_eq!(
                load(&bytes[..length], b"@file", version),
                Err("file: bad binary format (truncated chunk)".into())
            );
        }
    }
}

#[test]
fn a_chunk_is_for_one_version() {
    let bytes = dump(&compile("", Version::Lua55), false);
    assert_eq!(load(&bytes, &bytes, Version::Lua54), Err("binary string: bad binary format (version mismatch)".into()));
}

#[test]
fn nesting_is_limited() {
    let empty = compile("", Version::Lua54);
    let nested =
        (0..300).fold(empty.clone(), |child, _| Prototype { children: [Arc::new(child)].into(), ..empty.clone() });
    let result = load(&dump(&nested, true), b"=deep", Version::Lua54);
    assert_eq!(result.map(drop), Err("deep: bad binary format (functions nested too deeply)".into()));
}
