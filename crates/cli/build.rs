//! Exports Lua's C interface from the executable, which is where C modules look for it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The tests compile modules for the same target.
    println!("cargo::rustc-env=TARGET={}", std::env::var("TARGET").expect("Cargo sets it"));
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=lua*");
    }
}
