//! Any source is a syntax error, or else code that passes the verifier, survives a dump, and runs without a crash.
#![no_main]

use perilune_bytecode::{chunk, listing};
use perilune_fuzz::{VERSIONS, run};
use perilune_runtime::Verified;

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let version = VERSIONS[source.len() % 2];
    if let Ok(main) = Verified::compile(source, b"=fuzz", version, &mut |_| true) {
        let loaded = chunk::load(&chunk::dump(&main, false), b"=fuzz", version).unwrap();
        assert_eq!(listing(&loaded), listing(&main));
        run(main, version);
    }
});
