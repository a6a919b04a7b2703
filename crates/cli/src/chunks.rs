//! `--compile`, `--list` and `--check`, which do the jobs of `luac`. For any file, `-` names the standard stream.

use std::path::{Path, PathBuf};

use perilune_bytecode::{chunk, listing, source_in_syntax_error};
use perilune_platform::text::to_os;
use perilune_platform::{describe, file};
use perilune_runtime::{Lua, Verified};
use perilune_stdlib::load::{self, ANY_MODE, Loaded};

use crate::console::{self, Verdict};

pub fn path(name: &[u8]) -> PathBuf {
    to_os(name).into_owned().into()
}

pub fn is_same_file(first: &Path, second: &Path) -> bool {
    // The comparison opens both, and opening a pipe would wait for its other end.
    first.is_file() && second.is_file() && same_file::is_same_file(first, second).unwrap_or(false)
}

pub fn read(lua: &mut Lua<'_>, input: &[u8]) -> Verdict<Verified> {
    let loaded = load::from_file(lua, if input == b"-" { None } else { Some(input) }, ANY_MODE);
    explained(lua, loaded).map_err(|message| with_whole_name(lua, input, message))
}

/// A syntax error shortens a long file name, and then an editor cannot find the file. This puts the name back.
fn with_whole_name(lua: &Lua<'_>, file: &[u8], message: Vec<u8>) -> Vec<u8> {
    let shortened = source_in_syntax_error(&[b"@", file].concat(), lua.version());
    match message.strip_prefix(&shortened[..]) {
        Some(rest) => [file, rest].concat(),
        None => message,
    }
}

pub fn explained(lua: &Lua<'_>, loaded: Loaded) -> Verdict<Verified> {
    loaded.map_err(|error| crate::protected::message(lua.error_value(error.throw(lua))).to_vec())
}

pub fn compile(lua: &mut Lua<'_>, input: &[u8], output: &Path, strip: bool) -> Verdict {
    write(output, &chunk::dump(&*read(lua, input)?, strip))
}

pub fn write(output: &Path, bytes: &[u8]) -> Verdict {
    if output == Path::new("-") {
        file::make_binary(&file::File::output());
        return console::answer(bytes);
    }
    std::fs::write(output, bytes).map_err(|error| write_failure(output, &error))
}

pub fn write_failure(output: &Path, error: &std::io::Error) -> Vec<u8> {
    format!("cannot write {}: {}", output.display(), describe(error)).into_bytes()
}

pub fn list(lua: &mut Lua<'_>, input: &[u8]) -> Verdict {
    console::answer(listing(&*read(lua, input)?).as_bytes())
}

/// Reports the first error in each file, on a line that starts as editors expect, with `FILE:LINE:`.
pub fn check(lua: &mut Lua<'_>, inputs: &[&[u8]]) -> Verdict {
    let mut failures = 0;
    for input in inputs {
        if let Err(message) = read(lua, input) {
            console::complain(None, &message);
            failures += 1;
        }
    }
    match failures {
        0 => Ok(()),
        1 => Err("1 file failed the check".into()),
        _ => Err(format!("{failures} files failed the check").into_bytes()),
    }
}
