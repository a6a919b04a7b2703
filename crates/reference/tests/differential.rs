//! A quick run of random programs. `cargo xtask differ` makes long ones, and shrinks what they find.

use std::env::consts::EXE_EXTENSION;
use std::ops::Range;
use std::path::Path;

use perilune_differ::{Flavour, Rig, generate};

fn agree(flavour: Flavour, seeds: Range<u64>) {
    let reference = Path::new(env!("CARGO_BIN_EXE_perilune-reference"));
    // Cargo builds the executables of the whole workspace into one folder before it runs any test.
    let perilune = reference.with_file_name("perilune").with_extension(EXE_EXTENSION);
    assert!(perilune.is_file(), "{} is missing: test with --workspace", perilune.display());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("differ-{}", flavour.name()));
    let rig = Rig::new(&perilune, reference, &folder).unwrap();
    for seed in seeds {
        if let Some(failure) = rig.compare(flavour, &generate(flavour, seed)).unwrap() {
            panic!("{failure}\nShrink it with: cargo xtask differ --flavour {} --seed {seed}", flavour.name());
        }
    }
}

#[test]
fn broad_programs_print_what_the_reference_prints() {
    agree(Flavour::Broad, 0..8);
}

#[test]
fn hot_programs_print_the_same_compiled_and_interpreted() {
    agree(Flavour::Hot, 0..4);
}
