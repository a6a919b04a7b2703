//! `cargo xtask bench`: whole-process times of Lua programs, on Perilune and on its peers.

use std::ffi::OsString;
use std::fs;
use std::path::{self, PathBuf};
use std::process::Command;
use std::time::Instant;

use pico_args::Arguments;

use crate::c_bench;
use crate::project::{self, Result};

pub const USAGE: &str = "\
cargo xtask bench [OPTIONS]
    Times the programs in benches/, and prints how many times faster than each peer Perilune is.
    --awfy FOLDER     time Are We Fast Yet instead; FOLDER is a checkout of it
    --c-modules       time benches/c instead, beside lua5.4; needs a C compiler, lua-cjson and LPeg
    --peer NAME=PATH  an interpreter to compare with; repeatable (default: lua5.4, lua5.5 and luajit on PATH)
    --perilune PATH   time this executable instead of making a release build
    --only TEXT       only the programs whose name contains TEXT
    --runs N          take the best of N runs (default: 3)
";

/// Only the first can load modules that were compiled for Lua 5.4.
const USUAL_PEERS: [&str; 3] = ["lua5.4", "lua5.5", "luajit"];

/// The benchmarks of Are We Fast Yet, each with a problem size for which it can verify its own result.
const ARE_WE_FAST_YET: [(&str, u32); 14] = [
    ("Bounce", 1500),
    ("CD", 100),
    ("DeltaBlue", 12_000),
    ("Havlak", 1),
    ("Json", 80),
    ("List", 1500),
    ("Mandelbrot", 750),
    ("NBody", 250_000),
    ("Permute", 1000),
    ("Queens", 1000),
    ("Richards", 30),
    ("Sieve", 3000),
    ("Storage", 500),
    ("Towers", 600),
];

struct Interpreter {
    name: String,
    path: PathBuf,
}

struct Program {
    name: String,
    folder: PathBuf,
    arguments: Vec<OsString>,
    /// Whether every interpreter must print the same. Other programs check themselves, and print their times.
    prints_checksum: bool,
}

pub fn run(mut arguments: Arguments) -> Result {
    let awfy: Option<PathBuf> = arguments.opt_value_from_str("--awfy")?;
    let c_modules = arguments.contains("--c-modules");
    let named_peers = arguments.values_from_fn("--peer", named_peer)?;
    let perilune: Option<PathBuf> = arguments.opt_value_from_str("--perilune")?;
    let only: String = arguments.opt_value_from_str("--only")?.unwrap_or_default();
    let runs: usize = arguments.opt_value_from_str("--runs")?.unwrap_or(3);
    project::finish(arguments)?;

    let mut programs = match awfy {
        Some(checkout) => are_we_fast_yet(checkout)?,
        None if c_modules => programs_in(c_bench::prepare()?)?,
        None => programs_in(project::root().join("benches"))?,
    };
    programs.retain(|program| program.name.contains(&only));
    if programs.is_empty() {
        return Err(format!("no program's name contains '{only}'").into());
    }
    let path = match perilune {
        Some(path) => path::absolute(path)?,
        None => project::build("perilune-cli", "perilune")?,
    };
    let mut interpreters = vec![Interpreter { name: "perilune".into(), path }];
    let usual_peers = if c_modules { &USUAL_PEERS[..1] } else { &USUAL_PEERS };
    interpreters.extend(if named_peers.is_empty() { installed(usual_peers) } else { named_peers });
    report(&programs, &interpreters, runs.max(1))
}

fn named_peer(argument: &str) -> Result<Interpreter> {
    let (name, path) = argument.split_once('=').ok_or("a peer is NAME=PATH")?;
    // Programs run in their own folders. A bare name is left for PATH to find.
    let path = if path.contains(path::is_separator) { path::absolute(path)? } else { path.into() };
    Ok(Interpreter { name: name.into(), path })
}

fn installed(names: &[&str]) -> Vec<Interpreter> {
    let installed = names.iter().copied().filter(|name| Command::new(name).arg("-v").output().is_ok());
    installed.map(|name| Interpreter { name: name.into(), path: name.into() }).collect()
}

fn programs_in(folder: PathBuf) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for entry in fs::read_dir(&folder)? {
        let file = entry?.file_name();
        if let Some(name) = file.to_string_lossy().strip_suffix(".lua") {
            let arguments = vec![file.clone()];
            programs.push(Program { name: name.into(), folder: folder.clone(), arguments, prints_checksum: true });
        }
    }
    programs.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(programs)
}

fn are_we_fast_yet(checkout: PathBuf) -> Result<Vec<Program>> {
    let folder = checkout.join("benchmarks/Lua");
    if !folder.join("harness.lua").is_file() {
        return Err(format!("{} has no benchmarks/Lua/harness.lua", checkout.display()).into());
    }
    let program = |(name, size): (&str, u32)| Program {
        name: name.into(),
        folder: folder.clone(),
        arguments: ["harness.lua", name, "1", &size.to_string()].map(OsString::from).into(),
        prints_checksum: false,
    };
    Ok(ARE_WE_FAST_YET.map(program).into())
}

/// Prints a row for each program as it is measured. Perilune is the first of `interpreters`.
fn report(programs: &[Program], interpreters: &[Interpreter], runs: usize) -> Result {
    let peers = &interpreters[1..];
    print!("{:<16}{:>10}", "", interpreters[0].name);
    peers.iter().for_each(|peer| print!("{:>20}", peer.name));
    println!();
    let mut logarithms = vec![0.0; peers.len()];
    for program in programs {
        let seconds = measure(program, interpreters, runs)?;
        print!("{:<16}{:>8.3} s", program.name, seconds[0]);
        for (theirs, sum) in seconds[1..].iter().zip(&mut logarithms) {
            let ratio = theirs / seconds[0];
            *sum += ratio.ln();
            print!("{theirs:>10.3} s{ratio:>7.2}x");
        }
        println!();
    }
    if peers.is_empty() {
        println!("No peer is on PATH; name one with --peer.");
    } else {
        print!("{:<26}", "geometric mean");
        logarithms.iter().for_each(|sum| print!("{:>19.2}x", (sum / programs.len() as f64).exp()));
        println!();
    }
    Ok(())
}

/// The best time of each interpreter. They take turns, so that a busy spell on the machine falls on all alike.
fn measure(program: &Program, interpreters: &[Interpreter], runs: usize) -> Result<Vec<f64>> {
    let mut best = vec![f64::INFINITY; interpreters.len()];
    let mut checksum = None;
    for _ in 0..runs {
        for (interpreter, best) in interpreters.iter().zip(&mut best) {
            let mut command = Command::new(&interpreter.path);
            command.args(&program.arguments).current_dir(&program.folder);
            let start = Instant::now();
            let printed = project::output(&mut command)?;
            *best = best.min(start.elapsed().as_secs_f64());
            if program.prints_checksum && *checksum.get_or_insert_with(|| printed.clone()) != printed {
                return Err(
                    format!("{}: {} disagrees with perilune's first run", program.name, interpreter.name).into()
                );
            }
        }
    }
    Ok(best)
}
