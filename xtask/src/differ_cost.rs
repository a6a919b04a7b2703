//! `cargo xtask differ --flavour cost`: a long run of workloads, which lists those that cost more than on the reference.

use std::fs;
use std::time::{Duration, Instant};

use perilune_differ::cost::{Examiner, Finding, Verdict, Workload};

use crate::project::{self, Result};

/// How many seeds in a row may lack the text of `--only` before no workload is taken to have it.
const MOST_PASSED_OVER: u64 = 100_000;

pub fn search(examiner: &Examiner, only: &str, first: u64, duration: Duration) -> Result {
    let start = Instant::now();
    let mut seed = first;
    let mut in_step = 0;
    let mut too_costly = 0;
    let mut findings = Vec::new();
    loop {
        seed = next_seed(seed, only)?;
        let workload = Workload::generate(seed);
        match examiner.examine(&workload)? {
            Verdict::InStep => in_step += 1,
            Verdict::TooCostly => too_costly += 1,
            Verdict::Found(finding) => {
                let line = keep(seed, &examiner.reduce(workload, finding)?)?;
                eprintln!("{line}");
                findings.push(line);
            }
        }
        if start.elapsed() >= duration {
            break;
        }
        seed = seed.wrapping_add(1);
    }
    println!("Seeds {first} to {seed}: {in_step} workloads in step, and {too_costly} too costly for the reference.");
    if findings.is_empty() {
        return Ok(());
    }
    println!("{}", findings.join("\n"));
    let folder = project::target()?.join("differ");
    Err(format!("{} out of step, each kept as {}/cost-SEED.lua", findings.len(), folder.display()).into())
}

/// The first seed, from `first` on, whose workload has `only` in its description.
fn next_seed(first: u64, only: &str) -> Result<u64> {
    let mut seeds = (0..MOST_PASSED_OVER).map(|offset| first.wrapping_add(offset));
    let seed = seeds.find(|&seed| Workload::generate(seed).to_string().contains(only));
    seed.ok_or_else(|| format!("no workload has '{only}' in its description").into())
}

/// Saves a finding's program, and gives its line of the report.
fn keep(seed: u64, finding: &Finding) -> Result<String> {
    let Finding { fault, figures, description, program, .. } = finding;
    let again = format!("cargo xtask differ --flavour cost --minutes 0 --seed {seed}");
    let file = project::target()?.join(format!("differ/cost-{seed}.lua"));
    fs::write(file, format!("-- {description}\n-- {fault}: {figures}\n-- {again}\n\n{program}"))?;
    Ok(format!("seed {seed}, {fault}: {description}: {figures}"))
}
