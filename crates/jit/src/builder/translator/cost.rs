//! Keeps a build within its budget, by foreseeing the memory that the rest of the compilation will need for it.

use crate::budget::{Budget, GivenUp};
use crate::builder::frame::{AbstractFrame, Edge};

/// What the graph, the register allocator and the code take for each of these, as measured on real programs.
const BYTES_A_NODE: usize = 200;
const BYTES_A_BLOCK: usize = 400;
/// For a value that a jump passes, and for a value or a slot that an exit lists.
const BYTES_AN_OPERAND: usize = 24;
/// The work of translating an instruction, apart from going through what is known.
const WORK_AN_INSTRUCTION: usize = 16;

pub struct Cost<'a> {
    pub budget: Budget<'a>,
    /// The bytes of the paths that wait to be continued.
    pub waiting: usize,
    /// Once this is set, every path ends where it is.
    pub given_up: Option<GivenUp>,
}

fn bytes_of(edge: &Edge) -> usize {
    size_of::<Edge>() + edge.state.bytes()
}

impl<'a> Cost<'a> {
    pub fn new(budget: Budget<'a>) -> Self {
        Cost { budget, waiting: 0, given_up: None }
    }

    pub fn note_waiting(&mut self, edge: &Edge) {
        self.waiting += bytes_of(edge);
    }

    pub fn note_resumed(&mut self, edges: &[Edge]) {
        self.waiting = self.waiting.saturating_sub(edges.iter().map(bytes_of).sum());
    }

    pub fn pay_for_instruction(&mut self, frame: &AbstractFrame<'_>) -> Result<(), GivenUp> {
        if let Some(reason) = self.given_up {
            return Err(reason);
        }
        let graph = frame.ir.graph();
        let bytes = BYTES_A_NODE * graph.nodes.len()
            + BYTES_A_BLOCK * graph.blocks.len()
            + BYTES_AN_OPERAND * (frame.ir.passed() + frame.exit_parts)
            + frame.ir.bytes_of_facts()
            + self.waiting;
        let work = WORK_AN_INSTRUCTION + frame.state.slots.len() + frame.position.analysis.loops.len() / 8;
        let verdict = self.budget.spend(work).and_then(|()| self.budget.hold(bytes));
        self.given_up = verdict.err();
        verdict
    }
}
