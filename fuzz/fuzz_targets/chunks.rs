//! Any binary chunk is refused, or else runs without a crash.
#![no_main]

use perilune_bytecode::{chunk, listing};
use perilune_fuzz::{VERSIONS, run};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for version in VERSIONS {
        if let Ok(main) = chunk::load(bytes, b"=fuzz", version) {
            listing(&main);
            run(main, version);
        }
    }
});
