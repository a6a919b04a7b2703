//! The table that `cargo xtask bench` prints.

use super::measure::{Interpreter, measure};
use super::sets::Set;
use crate::project::Result;

/// Prints a row for each program as it is measured. Perilune is the first of `interpreters`.
pub fn print(set: &Set, interpreters: &[Interpreter], runs: usize) -> Result {
    let peers = &interpreters[1..];
    print!("{:<16}{:>10}", "", interpreters[0].name);
    peers.iter().for_each(|peer| print!("{:>20}", peer.name));
    println!();
    let mut rows = Vec::new();
    for program in &set.programs {
        let figures = measure(program, set.quantity, interpreters, runs)?;
        print!("{:<16}{:>10}", program.name, set.quantity.show(figures[0]));
        let ratios: Vec<f64> = figures[1..].iter().map(|theirs| theirs / figures[0]).collect();
        for (&theirs, ratio) in figures[1..].iter().zip(&ratios) {
            print!("{:>12}{ratio:>7.2}x", set.quantity.show(theirs));
        }
        println!();
        rows.push(ratios);
    }
    if peers.is_empty() {
        println!("No peer is on PATH; name one with --peer.");
        return Ok(());
    }
    print!("{:<26}", "geometric mean");
    (0..peers.len()).for_each(|peer| print!("{:>19.2}x", mean(&rows, |ratios| ratios[peer])));
    println!();
    if peers.len() > 1 {
        let against_best = mean(&rows, |ratios| ratios.iter().copied().fold(f64::INFINITY, f64::min));
        println!("Against the best peer of each row, the mean is {against_best:.2}x.");
    }
    Ok(())
}

/// The geometric mean of one ratio from each row.
fn mean(rows: &[Vec<f64>], pick: impl Fn(&[f64]) -> f64) -> f64 {
    (rows.iter().map(|ratios| pick(ratios).ln()).sum::<f64>() / rows.len() as f64).exp()
}
