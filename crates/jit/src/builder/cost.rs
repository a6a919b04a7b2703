//! Keeps a build within its budget, by foreseeing the memory that the rest of the compilation will need for it.

use super::Builder;
use super::merge::Edge;
use super::state::Knowledge;
use crate::budget::GivenUp;

/// What the graph, the register allocator and the code take for each of these, as measured on real programs.
const BYTES_A_NODE: usize = 640;
const BYTES_A_BLOCK: usize = 1000;
/// For a value that an exit needs or a jump passes, and for a slot that an exit writes.
const BYTES_AN_OPERAND: usize = 140;
const BYTES_A_WRITE: usize = 24;
/// The work of translating an instruction, apart from going through what is known.
const WORK_AN_INSTRUCTION: usize = 16;

/// The size of what one build has made so far, beyond its nodes and blocks.
#[derive(Default)]
pub struct Tally {
    /// How many snapshots have been counted.
    snapshots: usize,
    pub operands: usize,
    writes: usize,
    /// The bytes of the knowledge of the paths that wait to be continued.
    pub waiting: usize,
}

impl Knowledge {
    pub fn bytes(&self) -> usize {
        size_of::<Knowledge>() + size_of_val(&self.slots[..]) + self.facts.bytes()
    }
}

impl Builder<'_> {
    /// Notes that paths which have been waiting are about to be continued.
    pub fn note_resumed(&mut self, edges: &[Edge]) {
        let bytes = edges.iter().map(|edge| edge.state.bytes()).sum();
        self.tally.waiting = self.tally.waiting.saturating_sub(bytes);
    }

    /// Pays for an instruction. Once that fails, every path ends where it is.
    pub fn pay_for_instruction(&mut self) -> Result<(), GivenUp> {
        if let Some(reason) = self.given_up {
            return Err(reason);
        }
        let tally = &mut self.tally;
        for snapshot in &self.graph.snapshots[tally.snapshots..] {
            tally.operands += snapshot.values.len();
            tally.writes += snapshot.layout.writes.len();
        }
        tally.snapshots = self.graph.snapshots.len();
        let bytes = BYTES_A_NODE * self.graph.nodes.len()
            + BYTES_A_BLOCK * self.graph.blocks.len()
            + BYTES_AN_OPERAND * tally.operands
            + BYTES_A_WRITE * tally.writes
            + tally.waiting;
        let work = WORK_AN_INSTRUCTION + self.state.slots.len() + self.frame().function.analysis.loops.len() / 8;
        let verdict = self.budget.spend(work).and_then(|()| self.budget.hold(bytes));
        self.given_up = verdict.err();
        verdict
    }
}
