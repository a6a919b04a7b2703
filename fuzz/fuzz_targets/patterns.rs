//! The input's lines are a pattern, a subject, a replacement and a position.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| perilune_fuzz::check(include_str!("patterns.lua"), input));
