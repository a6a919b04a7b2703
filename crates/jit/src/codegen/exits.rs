//! Numbering a unit's exits, and recording where each finds its values.
//!
//! Guards that would do the same when they fail share one exit, and so one stub in the code.

use std::rc::Rc;

use super::registers::Home;
use crate::ir::snapshot::{Reason, Snapshot};
use crate::ir::{Graph, SnapshotId};

/// The guards of an instruction are near each other, so only this many of the latest exits are compared.
const EXITS_COMPARED: usize = 6;

/// Where an exit finds one of its snapshot's values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Found {
    At(Home),
    /// A constant that an earlier pass has left in the snapshot, as an index from the exit's first.
    Constant(u16),
}

#[derive(Clone, Copy)]
pub struct ExitPoint {
    pub snapshot: SnapshotId,
    /// Where its part starts in each of the table's lists.
    pub first_value: u32,
    pub first_constant: u32,
}

#[derive(Default)]
pub struct ExitTable {
    pub points: Vec<ExitPoint>,
    pub values: Vec<Found>,
    pub constants: Vec<u64>,
}

fn are_alike(one: &Snapshot, other: &Snapshot) -> bool {
    // Each poll comes back to a place of its own.
    Rc::ptr_eq(&one.layout, &other.layout)
        && one.reason == other.reason
        && one.reason != Reason::Poll
        && one.values == other.values
}

impl ExitTable {
    /// The number of an exit whose values, apart from constants, are in these homes.
    pub fn number(&mut self, graph: &Graph, id: SnapshotId, homes: &[Home]) -> u32 {
        let snapshot = &graph[id];
        let first_value = self.values.len();
        let first_constant = self.constants.len();
        let mut homes = homes.iter();
        for &value in &snapshot.values {
            self.values.push(match graph.constant(value) {
                None => Found::At(*homes.next().expect("each value has a home")),
                Some(bits) => {
                    self.constants.push(bits);
                    Found::Constant((self.constants.len() - 1 - first_constant) as u16)
                }
            });
        }
        for (number, earlier) in self.points.iter().enumerate().rev().take(EXITS_COMPARED) {
            if are_alike(&graph[earlier.snapshot], snapshot)
                && self.values[earlier.first_value as usize..].starts_with(&self.values[first_value..])
            {
                self.values.truncate(first_value);
                self.constants.truncate(first_constant);
                return number as u32;
            }
        }
        self.points.push(ExitPoint {
            snapshot: id,
            first_value: first_value as u32,
            first_constant: first_constant as u32,
        });
        self.points.len() as u32 - 1
    }
}
