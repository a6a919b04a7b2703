//! Any binary chunk is refused, or else runs without a crash.
#![no_main]

use perilune_bytecode::listing;
use perilune_fuzz::{VERSIONS, run};
use perilune_runtime::Verified;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for version in VERSIONS {
        if let Ok(main) = Verified::load(bytes, b"=fuzz", version, &mut |_| true) {
            listing(&main);
            run(main, version);
        }
    }
});
