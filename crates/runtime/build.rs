//! Chooses how the interpreter dispatches: by sibling calls where the optimiser makes them jumps.

use std::env;

fn main() {
    let is = |name: &str, values: &[&str]| env::var(name).is_ok_and(|value| values.contains(&value.as_str()));
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(sibling_calls)");
    let instrumented = env::var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("sanitizer"));
    if is("OPT_LEVEL", &["2", "3"])
        && is("CARGO_CFG_TARGET_ARCH", &["x86_64", "aarch64"])
        && is("CARGO_CFG_TARGET_FAMILY", &["unix"])
        && env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none()
        && !instrumented
    {
        println!("cargo::rustc-cfg=sibling_calls");
    }
}
