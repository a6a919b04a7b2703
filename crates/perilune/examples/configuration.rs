//! Loads a configuration written in Lua into a Rust struct.
//!
//! `cargo run --example configuration [FILE]`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use perilune::{Lua, LuaSerdeExt, Result};

const SAMPLE: &str = r#"
    local servers = {}
    for index, name in ipairs { "edge", "api" } do
        servers[name] = { port = 8000 + index, workers = cores * index }
    end
    return { title = "demo", servers = servers }
"#;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Configuration {
    title: String,
    servers: BTreeMap<String, Server>,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Server {
    port: u16,
    workers: Option<usize>,
}

fn load(path: Option<PathBuf>) -> Result<Configuration> {
    // A configuration has no business with files, and a mistake in one should not hang the program.
    let lua = Lua::sandboxed();
    lua.set_memory_limit(8 << 20)?;
    lua.set_time_limit(Some(Duration::from_secs(1)));
    lua.globals().set("cores", std::thread::available_parallelism()?.get())?;
    let chunk = path.map_or_else(|| lua.load(SAMPLE).set_name("=sample"), |path| lua.load(path));
    lua.from_value(chunk.eval()?)
}

fn main() {
    match load(std::env::args_os().nth(1).map(PathBuf::from)) {
        Ok(Configuration { title, servers }) => {
            println!("{title}");
            for (name, Server { port, workers }) in servers {
                println!("  {name}: port {port}, {} workers", workers.unwrap_or(1));
            }
        }
        Err(error) => {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }
}
