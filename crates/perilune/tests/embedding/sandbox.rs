//! What a sandboxed state withholds, and what each grant gives back.

use std::collections::BTreeSet;

use perilune::{Lua, LuaOptions, Result, Sandbox, StdLib};

const PROBES: &str = "io io.popen dofile loadfile debug os.execute os.exit os.getenv os.remove os.rename os.tmpname \
                      os.setlocale package.loadlib package.searchpath package.cpath package.searchers[2] \
                      package.searchers[3] package.loaded.io package.preload['perilune.inspect'] load(string.dump(load''))";

fn reachable(sandbox: Sandbox) -> Result<BTreeSet<&'static str>> {
    let lua = Lua::new_with(StdLib::ALL, LuaOptions::new().sandbox(sandbox))?;
    lua.load_std_libs(StdLib::ALL)?;
    Ok(PROBES.split(' ').filter(|probe| lua.load(*probe).eval().unwrap_or(false)).collect())
}

#[test]
fn each_grant_gives_only_its_own() -> Result<()> {
    let files =
        "io dofile loadfile os.remove os.rename os.tmpname package.searchpath package.searchers[2] package.loaded.io";
    for (sandbox, expected) in [
        (Sandbox::new(), ""),
        (Sandbox::new().allow_files(), files),
        (Sandbox::new().allow_processes(), "os.execute os.exit os.setlocale"),
        (Sandbox::new().allow_environment(), "os.getenv"),
        (Sandbox::new().allow_binary_chunks(), "load(string.dump(load''))"),
        (Sandbox::new().allow_debug(), "debug package.preload['perilune.inspect']"),
    ] {
        assert_eq!(reachable(sandbox)?, expected.split_whitespace().collect());
    }
    assert!(reachable(Sandbox::new().allow_files().allow_processes())?.contains("io.popen"));
    Ok(())
}

#[test]
fn require_finds_only_what_the_host_has_offered() -> Result<()> {
    let (lua, folder) = (Lua::sandboxed(), tempfile::tempdir()?);
    std::fs::write(folder.path().join("secret.lua"), "return 1")?;
    lua.register_module("offered", 2)?;
    let source = "package.path = ... .. '/?.lua'; return pcall(require, 'secret'), require 'offered'";
    assert_eq!(lua.load(source).call::<(bool, i32)>(folder.path())?, (false, 2));
    Ok(())
}
