//! The sets of programs that can be measured.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use super::measure::{Program, Quantity};
use crate::project::{self, Result};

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

/// The uses in `benches/sets/data.lua`.
const DATA: [&str; 12] = [
    "array",
    "queue",
    "string-keys",
    "number-keys",
    "object-keys",
    "churn",
    "records",
    "old-heap",
    "closures",
    "text",
    "sort",
    "coroutines",
];

/// The kinds of object in `benches/sets/keep.lua`.
const KEPT: [&str; 7] = ["point", "entity", "triple", "float", "string", "closure", "coroutine"];

pub struct Set {
    pub programs: Vec<Program>,
    pub quantity: Quantity,
}

fn timed(programs: Vec<Program>) -> Set {
    Set { programs, quantity: Quantity::Time }
}

/// One of the sets whose programs are in this repository.
pub fn named(name: &str) -> Result<Set> {
    let benches = project::root().join("benches");
    let program = |name: &str, arguments: &[&str]| Program {
        name: name.into(),
        folder: benches.join("sets"),
        arguments: arguments.iter().map(OsString::from).collect(),
        prints_checksum: true,
    };
    Ok(match name {
        "data" => timed(DATA.map(|name| program(name, &["data.lua", name])).into()),
        "heap" => {
            Set { programs: KEPT.map(|name| program(name, &["keep.lua", name])).into(), quantity: Quantity::PeakMemory }
        }
        "pause" => Set {
            programs: vec![Program { prints_checksum: false, ..program(name, &["pause.lua"]) }],
            quantity: Quantity::PrintedPause,
        },
        "start-up" => Set { programs: vec![program(name, &["-e", "x=1"])], quantity: Quantity::BriefTime },
        "dearer" => in_folder(benches.join(name))?,
        _ => return Err(format!("there is no set '{name}'; see --help").into()),
    })
}

pub fn in_folder(folder: PathBuf) -> Result<Set> {
    let mut programs = Vec::new();
    for entry in fs::read_dir(&folder)? {
        let file = entry?.file_name();
        if let Some(name) = file.to_string_lossy().strip_suffix(".lua") {
            let arguments = vec![file.clone()];
            programs.push(Program { name: name.into(), folder: folder.clone(), arguments, prints_checksum: true });
        }
    }
    programs.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(timed(programs))
}

pub fn are_we_fast_yet(checkout: PathBuf) -> Result<Set> {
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
    Ok(timed(ARE_WE_FAST_YET.map(program).into()))
}

/// Other people's programs, each run in its checkout by a driver from `benches/programs`.
pub fn real_programs(checkouts: &[(String, PathBuf)], repeats: u32) -> Result<Set> {
    let benches = project::root().join("benches");
    let mut programs = Vec::new();
    for (name, folder) in checkouts {
        let driver = benches.join("programs").join(name).with_extension("lua");
        if !driver.is_file() {
            return Err(format!("there is no driver for '{name}'; see --help").into());
        }
        if !folder.is_dir() {
            return Err(format!("{} is not a folder", folder.display()).into());
        }
        let arguments =
            vec![benches.join("sets/again.lua").into(), repeats.to_string().into(), driver.into(), ".".into()];
        programs.push(Program { name: name.clone(), folder: folder.clone(), arguments, prints_checksum: true });
    }
    Ok(timed(programs))
}
