//! Checks an allocation by running it symbolically: every operand's home has to hold that very value, on every path.
//!
//! It shares nothing with the allocator but its output. Debug builds run it on all that they compile.

use super::allocate::{Allocation, FirstHome, Step};
use super::liveness::is_call;
use super::registers::{Class, Home, RegisterFile};
use crate::ir::{BlockId, End, Graph, Ref, SnapshotId};

/// What is known to be where. After a jump, one home may hold both an argument and its parameter.
#[derive(Clone, Default)]
struct Contents(Vec<(Home, Ref)>);

impl Contents {
    fn clear(&mut self, home: Home) {
        self.0.retain(|&(other, _)| other != home);
    }

    fn copy(&mut self, from: Home, to: Home) {
        let copies: Vec<_> = self.0.iter().filter(|entry| entry.0 == from).map(|&(_, value)| (to, value)).collect();
        self.clear(to);
        self.0.extend(copies);
    }

    fn pass(&mut self, arguments: &[Ref], parameters: &[Ref]) {
        let mut passed = Vec::new();
        for (&argument, &parameter) in arguments.iter().zip(parameters) {
            passed.extend(self.0.iter().filter(|entry| entry.1 == argument).map(|&(home, _)| (home, parameter)));
        }
        self.0.retain(|(_, value)| !parameters.contains(value));
        self.0.extend(passed);
    }

    /// Keeps what another path agrees with, and returns whether anything was lost.
    fn meet(&mut self, other: &Contents) -> bool {
        let before = self.0.len();
        self.0.retain(|entry| other.0.contains(entry));
        self.0.len() < before
    }
}

struct Checker<'a> {
    graph: &'a Graph,
    file: &'a RegisterFile,
    allocation: &'a Allocation,
}

impl Checker<'_> {
    fn operands(&self, contents: &Contents, arguments: &[Ref], exit: Option<SnapshotId>, first: FirstHome) {
        let graph = self.graph;
        let values = arguments.iter().chain(graph.exit_values(exit)).filter(|&&value| !graph[value].op.is_constant());
        for (&value, &home) in values.zip(self.allocation.homes(first)) {
            assert!(contents.0.contains(&(home, value)), "{value:?} is not in {home:?} in\n{graph}");
        }
    }

    fn step(&self, contents: &mut Contents, step: Step) {
        match step {
            Step::Move(copy) => contents.copy(copy.from, copy.to),
            Step::Materialise { constant, to } => {
                contents.clear(to);
                contents.0.push((to, constant));
            }
            Step::Node { node: value, operands, result, saved } => {
                let node = &self.graph[value];
                self.operands(contents, &node.arguments, node.exit, operands);
                if is_call(node.op) {
                    (self.file.volatile() - saved).iter().for_each(|register| contents.clear(Home::Register(register)));
                } else if !self.file.reads_spills {
                    let count = node.arguments.iter().filter(|&&value| !self.graph[value].op.is_constant()).count();
                    let homes = &self.allocation.homes(operands)[..count];
                    assert!(homes.iter().all(|home| matches!(home, Home::Register(_))), "{value:?} reads a spill");
                }
                // Copies from an earlier pass of a loop are out of date.
                contents.0.retain(|&(_, other)| other != value);
                if let Some(register) = result {
                    let class = Class::of(node.op).expect("a constant is in no block");
                    assert!(self.file.of_class(class).contains(register), "{value:?} is in the wrong class");
                    assert!(!saved.contains(register), "restoring {register:?} overwrites {value:?}");
                    contents.clear(Home::Register(register));
                    contents.0.push((Home::Register(register), value));
                }
            }
        }
    }

    fn block(&self, id: BlockId, contents: &mut Contents) {
        let block = &self.graph[id];
        for &step in self.allocation.body(id).iter().chain(self.allocation.edge(id)) {
            self.step(contents, step);
        }
        if block.end == End::Jump {
            contents.pass(&block.arguments, &self.graph[block.successors[0]].parameters);
        } else {
            self.operands(contents, &block.arguments, block.end.exit(), self.allocation.end_operands(id));
        }
    }
}

/// Panics at the first thing wrong.
pub fn check(graph: &Graph, file: &RegisterFile, allocation: &Allocation) {
    let checker = Checker { graph, file, allocation };
    let mut starts: Vec<Option<Contents>> = vec![None; graph.blocks.len()];
    let mut is_stale = vec![true; graph.blocks.len()];
    while graph.order.iter().any(|block| is_stale[block.index()]) {
        for &id in &graph.order {
            if !std::mem::take(&mut is_stale[id.index()]) {
                continue;
            }
            let mut contents = starts[id.index()].clone().unwrap_or_default();
            checker.block(id, &mut contents);
            for successor in &graph[id].successors {
                let start = starts[successor.index()].get_or_insert_with(|| contents.clone());
                is_stale[successor.index()] |= start.meet(&contents);
            }
        }
    }
}
