//! The shape of a graph's control flow: each block's predecessors, the loops around it, and how often it runs.
//!
//! It describes the graph as it was when it was computed. A pass that adds blocks or edges has to compute it again.

use super::{BlockId, End, Graph, Op};

/// For each block, those that lead to it, in the graph's order.
pub struct Predecessors {
    /// Where each block's list starts, and after the last where the lists end.
    starts: Vec<u32>,
    lists: Vec<BlockId>,
}

impl Predecessors {
    pub fn new(graph: &Graph) -> Self {
        let mut starts = vec![0; graph.blocks.len() + 1];
        for &block in &graph.order {
            for successor in &graph[block].successors {
                starts[successor.index()] += 1;
            }
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        // Each list is filled from its end, which leaves `starts` at its start.
        let mut lists = vec![BlockId(0); total as usize];
        for &block in graph.order.iter().rev() {
            for successor in &graph[block].successors {
                starts[successor.index()] -= 1;
                lists[starts[successor.index()] as usize] = block;
            }
        }
        Predecessors { starts, lists }
    }

    pub fn of(&self, block: BlockId) -> &[BlockId] {
        &self.lists[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// How often a block is expected to run, beside those around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Frequency {
    #[default]
    Usual,
    /// It is off the straight path, and may still run often.
    Aside,
    /// Nothing elsewhere is to be made slower for its sake.
    Cold,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    /// Its index in the graph's order.
    rank: u32,
    /// The header of the innermost loop around it. For a header, that is the next loop out.
    enclosing: Option<BlockId>,
    depth: u16,
    is_header: bool,
    frequency: Frequency,
}

pub struct ControlFlow {
    predecessors: Predecessors,
    blocks: Vec<Standing>,
}

impl ControlFlow {
    pub fn new(graph: &Graph) -> Self {
        let blocks = vec![Standing::default(); graph.blocks.len()];
        let mut flow = ControlFlow { predecessors: Predecessors::new(graph), blocks };
        for (rank, block) in graph.order.iter().enumerate() {
            flow.blocks[block.index()].rank = rank as u32;
        }
        for &header in graph.order.iter().rev().filter(|&&block| graph[block].is_loop) {
            flow.find_loop(header);
        }
        for &block in &graph.order {
            let Standing { enclosing, is_header, .. } = flow.blocks[block.index()];
            let outer_depth = enclosing.map_or(0, |header| flow.depth(header));
            flow.blocks[block.index()].depth = outer_depth + u16::from(is_header);
            flow.blocks[block.index()].frequency = flow.estimate_frequency(graph, block);
        }
        flow
    }

    /// Claims the blocks from which a back-edge can be reached. Inner loops have been found, and are claimed whole.
    fn find_loop(&mut self, header: BlockId) {
        let mut pending = self.back_edges(header).to_vec();
        self.blocks[header.index()].is_header = !pending.is_empty();
        while let Some(mut block) = pending.pop() {
            while let Some(outer) = self.blocks[block.index()].enclosing {
                block = outer;
            }
            if self.rank(block) > self.rank(header) {
                self.blocks[block.index()].enclosing = Some(header);
                pending.extend(self.entries(block));
            }
        }
    }

    fn estimate_frequency(&self, graph: &Graph, id: BlockId) -> Frequency {
        let block = &graph[id];
        let calls = || block.nodes.iter().any(|&node| matches!(graph[node].op, Op::Call(_) | Op::CallFloat(_)));
        let follows_cold = || self.entries(id).iter().all(|&entry| self.frequency(entry) == Frequency::Cold);
        // An aside block that only carries values to a join is as likely as the branch that it stands for.
        if self.rank(id) == 0 {
            Frequency::Usual
        } else if block.aside && (block.end != End::Jump || calls() || follows_cold()) {
            Frequency::Cold
        } else if block.aside || block.end.exit().is_some() {
            Frequency::Aside
        } else {
            Frequency::Usual
        }
    }

    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// The predecessors that come before the block.
    pub fn entries(&self, block: BlockId) -> &[BlockId] {
        let all = self.predecessors(block);
        &all[..all.len() - self.back_edges(block).len()]
    }

    /// The predecessors that jump back to the block.
    pub fn back_edges(&self, block: BlockId) -> &[BlockId] {
        let all = self.predecessors(block);
        let count = all.iter().rev().take_while(|&&source| self.rank(source) >= self.rank(block)).count();
        &all[all.len() - count..]
    }

    /// The block's index in the graph's order.
    pub fn rank(&self, block: BlockId) -> usize {
        self.blocks[block.index()].rank as usize
    }

    /// How many loops the block is in.
    pub fn depth(&self, block: BlockId) -> u16 {
        self.blocks[block.index()].depth
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.blocks[block.index()].is_header
    }

    /// The header of the innermost loop that the block is in, other than one that it heads itself.
    pub fn enclosing_loop(&self, block: BlockId) -> Option<BlockId> {
        self.blocks[block.index()].enclosing
    }

    /// The header of the innermost loop that the block is in.
    pub fn innermost_loop(&self, block: BlockId) -> Option<BlockId> {
        if self.is_header(block) { Some(block) } else { self.enclosing_loop(block) }
    }

    pub fn frequency(&self, block: BlockId) -> Frequency {
        self.blocks[block.index()].frequency
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::testing::graph;

    #[test]
    fn a_block_that_leaves_a_loop_is_not_in_it_wherever_it_is_placed() {
        let mut blocks = Vec::new();
        let graph = graph(|cursor| {
            let bound = cursor.input(0);
            cursor.counted_loop([bound; 2], &[], |cursor, _, _| {
                cursor.counted_loop([bound; 2], &[], |cursor, counter, _| {
                    let question = cursor.is_zero(counter);
                    let stays = cursor.branch_off(question);
                    let exit = cursor.snapshot(&[]);
                    cursor.end(End::Exit(exit), &[], &[]);
                    blocks.extend([cursor.block(), stays]);
                    cursor.move_to(stays);
                    Vec::new()
                });
                blocks.push(cursor.block());
                Vec::new()
            });
            blocks.push(cursor.block());
        });
        let flow = ControlFlow::new(&graph);
        assert_eq!(blocks.iter().map(|&block| flow.depth(block)).collect::<Vec<_>>(), [0, 2, 1, 0]);
    }
}
