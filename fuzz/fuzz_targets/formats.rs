//! The input's lines are a format for `string.format` or `string.pack`, and its arguments.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| perilune_fuzz::check(include_str!("formats.lua"), input));
