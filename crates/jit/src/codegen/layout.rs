//! The order of the blocks in memory.
//!
//! Blocks keep the graph's order, except that those off the straight path go after all the others, and the cold ones
//! last. A block that would only jump on is left out, and whatever leads to it leads to its target.

use super::allocate::Allocation;
use crate::ir::flow::{ControlFlow, Frequency};
use crate::ir::{BlockId, End, Graph};

pub struct BlockLayout {
    order: Vec<BlockId>,
    /// For each block, the one whose code runs in its place.
    targets: Vec<BlockId>,
    /// For each block, whether it heads a loop that has no other loop in it and runs no other code.
    tight_loops: Vec<bool>,
}

fn find_tight_loops(graph: &Graph, flow: &ControlFlow) -> Vec<bool> {
    let mut is_tight = vec![false; graph.blocks.len()];
    for &block in &graph.order {
        if let Some(header) = flow.enclosing_loop(block)
            && flow.frequency(block) != Frequency::Cold
            && (flow.is_header(block) || graph.runs_other_code(block))
        {
            is_tight[header.index()] = false;
        }
        is_tight[block.index()] = flow.is_header(block) && !graph.runs_other_code(block);
    }
    is_tight
}

impl BlockLayout {
    /// If the code `counts` instructions, a block that has any has something to do.
    pub fn new(graph: &Graph, flow: &ControlFlow, allocation: &Allocation, counts: bool) -> Self {
        let mut targets: Vec<_> = (0..graph.blocks.len() as u32).map(BlockId).collect();
        for &id in graph.order[1..].iter().rev() {
            let block = &graph[id];
            let has_steps = !allocation.body(id).is_empty() || !allocation.edge(id).is_empty();
            let has_work = has_steps || (counts && block.instructions > 0);
            if block.end == End::Jump && !block.is_loop && !has_work {
                targets[id.index()] = targets[block.successors[0].index()];
            }
        }
        let mut order = Vec::with_capacity(graph.order.len());
        for frequency in [Frequency::Usual, Frequency::Aside, Frequency::Cold] {
            order
                .extend(graph.order.iter().filter(|&&id| flow.frequency(id) == frequency && targets[id.index()] == id));
        }
        BlockLayout { order, targets, tight_loops: find_tight_loops(graph, flow) }
    }

    /// Whether the block is worth the padding that aligns it.
    pub fn is_aligned(&self, block: BlockId) -> bool {
        self.tight_loops[block.index()]
    }

    /// The blocks that have code. The first is the graph's first.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// Where a jump to a block goes.
    pub fn target(&self, block: BlockId) -> BlockId {
        self.targets[block.index()]
    }
}
