//! Which of the free registers a value is best given. Any would be right, but a good choice saves a move.

use crate::codegen::liveness::{Liveness, is_call};
use crate::codegen::registers::{Register, RegisterFile, RegisterSet};
use crate::ir::flow::{ControlFlow, Frequency};
use crate::ir::{BlockId, End, Graph, Ref};

/// How many jumps a value is followed through, in search of a parameter that has a register.
const LONGEST_CHAIN: usize = 4;

#[derive(Clone, Copy, Default)]
struct Hint {
    /// The parameter that it is passed to.
    passed_to: Option<Ref>,
    /// The register that it was defined in. Until then, a parameter has that of its first argument.
    register: Option<Register>,
}

pub struct Hints {
    values: Vec<Hint>,
    /// The positions of the calls outside cold blocks, the last first. Those that have been passed are dropped.
    calls: Vec<u32>,
    /// For each loop's header, the registers of its parameters.
    loop_registers: Vec<RegisterSet>,
    /// Those of the current loop, which are kept free for the next pass's values if there are others to take.
    reserved: RegisterSet,
}

impl Hints {
    pub fn new(graph: &Graph, flow: &ControlFlow, liveness: &Liveness<'_>) -> Self {
        let mut values = vec![Hint::default(); graph.nodes.len()];
        let mut calls = Vec::new();
        for &id in &graph.order {
            let block = &graph[id];
            if block.end == End::Jump {
                let target = block.successors[0];
                let is_back_edge = flow.rank(target) <= flow.rank(id);
                for (argument, &parameter) in block.arguments.iter().zip(&graph[target].parameters) {
                    let hint = &mut values[argument.index()];
                    if is_back_edge || hint.passed_to.is_none() {
                        hint.passed_to = Some(parameter);
                    }
                }
            }
            if liveness.pressure(id).calls && flow.frequency(id) != Frequency::Cold {
                let nodes = block.nodes.iter().zip(liveness.start(id)..);
                calls.extend(nodes.filter(|&(&node, _)| is_call(graph[node].op)).map(|(_, position)| position));
            }
        }
        calls.reverse();
        let loop_registers = vec![RegisterSet::EMPTY; graph.blocks.len()];
        Hints { values, calls, loop_registers, reserved: RegisterSet::EMPTY }
    }

    pub fn enter(&mut self, innermost_loop: Option<BlockId>) {
        self.reserved = innermost_loop.map_or(RegisterSet::EMPTY, |header| self.loop_registers[header.index()]);
    }

    /// Records the register that a value is defined in.
    pub fn note(&mut self, value: Ref, register: Register) {
        self.values[value.index()].register = Some(register);
        if let Some(parameter) = self.values[value.index()].passed_to {
            self.values[parameter.index()].register.get_or_insert(register);
        }
    }

    pub fn note_loop_parameter(&mut self, header: BlockId, register: Register) {
        self.loop_registers[header.index()].insert(register);
    }

    /// The register of the nearest parameter that the value is on its way to, if that is free.
    pub fn destination(&self, mut value: Ref, free: RegisterSet) -> Option<Register> {
        for _ in 0..LONGEST_CHAIN {
            value = self.values[value.index()].passed_to?;
            if let Some(register) = self.values[value.index()].register {
                return free.contains(register).then_some(register);
            }
        }
        None
    }

    /// One of the free registers, unless there is none. `arguments` has those of a node's first two arguments.
    #[inline]
    pub fn choose(
        &mut self,
        value: Ref,
        free: RegisterSet,
        [left, right]: [Option<Register>; 2],
        file: &RegisterFile,
        liveness: &Liveness<'_>,
    ) -> Option<Register> {
        // Back where it was before it was spilled, it is likely to be where the next join wants it.
        let former = self.values[value.index()].register.filter(|&register| free.contains(register));
        if let Some(register) = former.or_else(|| self.destination(value, free)) {
            return Some(register);
        }
        let life = liveness.life(value);
        while self.calls.pop_if(|call| *call <= *life.start()).is_some() {}
        let outlives_call = self.calls.last().is_some_and(|call| call < life.end());
        let mut candidates = if outlives_call { free.preferring(file.preserved) } else { free };
        // An instruction with two operands overwrites its left one, and would have to move the right one away first.
        if let Some(left) = left.filter(|&left| candidates.contains(left)) {
            return Some(left);
        }
        candidates = candidates.avoiding(self.reserved);
        if let Some(right) = right {
            candidates = candidates.avoiding(RegisterSet::of(&[right.0]));
        }
        candidates.avoiding(file.preserved).first()
    }
}
