//! Runs a plugin under limits, and reloads it when its file changes.
//!
//! `cargo run --example plugin_host [FILE]`
//!
//! A plugin returns a function, which is called with a table that outlasts reloads. With a file, the host runs until
//! it is interrupted: edit the file and watch. Without one, it writes a few versions of a plugin itself.

use std::path::{Path, PathBuf};
use std::time::Duration;

use perilune::{Function, Lua, Result, Table};

const VERSIONS: [&str; 5] = [
    "return function(kept) kept.count = (kept.count or 0) + 1; return 'counted ' .. kept.count end",
    "return function( -- a file that was saved too soon",
    "return function() while true do pcall(function() while true do end end) end end",
    "return function() local text = 'x'; while true do text = text .. text end end",
    "return function(kept) kept.count = kept.count + 10; return 'now at ' .. kept.count end",
];

struct Plugin {
    lua: Lua,
    path: PathBuf,
    /// The text that was tried last, and the last version that loaded.
    source: Vec<u8>,
    tick: Option<Function>,
    kept: Table,
}

impl Plugin {
    fn new(path: &Path) -> Result<Plugin> {
        let lua = Lua::sandboxed();
        lua.set_memory_limit(16 << 20)?;
        lua.set_time_limit(Some(Duration::from_millis(100)));
        Ok(Plugin { kept: lua.create_table()?, lua, path: path.into(), source: Vec::new(), tick: None })
    }

    /// A version that fails to load leaves the one before it running.
    fn reload_if_changed(&mut self) -> Result<()> {
        let source = std::fs::read(&self.path)?;
        if source != self.source {
            self.source = source;
            // Each version has globals of its own, so none depends on what an earlier one left behind.
            let globals = self.lua.create_table()?;
            globals.set_metatable(Some(self.lua.create_table_from([("__index", self.lua.globals())])?))?;
            self.tick = Some(self.lua.load(&*self.path).set_name("=plugin").set_environment(globals).call(())?);
            println!("loaded a new version");
        }
        Ok(())
    }

    fn step(&mut self) {
        if let Err(error) = self.reload_if_changed() {
            println!("not loaded: {error}");
        }
        match self.tick.as_ref().map(|tick| tick.call::<String>(&self.kept)) {
            Some(Ok(answer)) => println!("plugin: {answer}"),
            Some(Err(error)) => println!("plugin failed: {error}"),
            None => {}
        }
    }
}

fn main() -> Result<()> {
    if let Some(path) = std::env::args_os().nth(1) {
        let mut plugin = Plugin::new(path.as_ref())?;
        loop {
            plugin.step();
            std::thread::sleep(Duration::from_millis(500));
        }
    }
    let file = tempfile::NamedTempFile::new()?;
    let mut plugin = Plugin::new(file.path())?;
    for version in VERSIONS {
        std::fs::write(file.path(), version)?;
        plugin.step();
    }
    Ok(())
}
