//! Presents a graph to `regalloc2`.
//!
//! An instruction's operands are its arguments that are not constants, then those of its exit, then its result.
//! An exit takes its values wherever they are, so it constrains nothing.

use regalloc2::{Block, Inst, InstRange, MachineEnv, Operand, Output, PReg, PRegSet, RegClass, RegallocOptions, VReg};

use super::assembler::{RAX, RSI};
use crate::ir::{BlockId, End, Graph, Op, Ref, SnapshotId};

/// `rax`, `rcx`, `rdx` and `xmm15` are for the emitter's own use. `rbx` and `r15` are fixed.
const VOLATILE: [usize; 6] = [6, 7, 8, 9, 10, 11];
const PRESERVED: [usize; 4] = [5, 12, 13, 14];
pub const FLOAT_SCRATCH: u8 = 15;

#[derive(Clone, Copy)]
pub enum Step {
    Node(Ref),
    /// Puts a constant where a jump can pass it.
    Materialise(Ref),
    End(BlockId),
}

#[derive(Default)]
struct Shape {
    steps: std::ops::Range<usize>,
    parameters: Vec<VReg>,
    arguments: Vec<VReg>,
    predecessors: Vec<Block>,
    successors: Vec<Block>,
}

pub struct Listing<'a> {
    graph: &'a Graph,
    pub steps: Vec<Step>,
    operands: Vec<Operand>,
    /// Where each step's operands end.
    ends: Vec<u32>,
    /// In the graph's order.
    blocks: Vec<Shape>,
    numbers: Vec<Option<VReg>>,
    count: usize,
}

fn registers(class: RegClass, numbers: impl IntoIterator<Item = usize>) -> PRegSet {
    numbers.into_iter().fold(PRegSet::empty(), |set, number| set.with(PReg::new(number, class)))
}

impl<'a> Listing<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let (steps, operands, ends) = Default::default();
        let blocks = graph.order.iter().map(|_| Shape::default()).collect();
        let mut listing =
            Listing { graph, steps, operands, ends, blocks, numbers: vec![None; graph.nodes.len()], count: 0 };
        let mut positions = vec![0; graph.blocks.len()];
        graph.order.iter().enumerate().for_each(|(position, block)| positions[block.0 as usize] = position);
        for (position, &id) in graph.order.iter().enumerate() {
            let first = listing.steps.len();
            listing.blocks[position].parameters =
                graph[id].parameters.iter().map(|&value| listing.number(value)).collect();
            graph[id].nodes.iter().for_each(|&value| listing.node(value));
            listing.blocks[position].arguments = listing.end(id);
            listing.blocks[position].steps = first..listing.steps.len();
            for successor in graph[id].successors.iter().map(|successor| positions[successor.0 as usize]) {
                listing.blocks[position].successors.push(Block::new(successor));
                listing.blocks[successor].predecessors.push(Block::new(position));
            }
        }
        listing
    }

    fn fresh(&mut self, like: Ref) -> VReg {
        self.count += 1;
        VReg::new(self.count - 1, if self.graph[like].op.is_float() { RegClass::Float } else { RegClass::Int })
    }

    fn number(&mut self, value: Ref) -> VReg {
        let number = self.numbers[value.0 as usize].unwrap_or_else(|| self.fresh(value));
        *self.numbers[value.0 as usize].insert(number)
    }

    fn uses(&mut self, arguments: &[Ref], anywhere: bool, exit: Option<SnapshotId>) {
        let graph = self.graph;
        for (index, &value) in arguments
            .iter()
            .chain(graph.exit_values(exit))
            .enumerate()
            .filter(|(_, value)| !graph[**value].op.is_constant())
        {
            let number = self.number(value);
            self.operands.push(if anywhere || index >= arguments.len() {
                Operand::any_use(number)
            } else {
                Operand::reg_use(number)
            });
        }
    }

    fn push(&mut self, step: Step) {
        self.steps.push(step);
        self.ends.push(self.operands.len() as u32);
    }

    fn node(&mut self, value: Ref) {
        let node = &self.graph[value];
        let fixed = Listing::result_register(node.op);
        self.uses(&node.arguments, fixed.is_some(), node.exit);
        if node.op.has_result() {
            let number = self.number(value);
            self.operands
                .push(fixed.map_or(Operand::reg_def(number), |register| Operand::reg_fixed_def(number, register)));
        }
        self.push(Step::Node(value));
    }

    /// For a call of a helper.
    fn result_register(op: Op) -> Option<PReg> {
        match op {
            Op::Call(_) => Some(PReg::new(RSI.into(), RegClass::Int)),
            Op::CallFloat(_) => Some(PReg::new(0, RegClass::Float)),
            _ => None,
        }
    }

    fn end(&mut self, id: BlockId) -> Vec<VReg> {
        let (block, mut passed) = (&self.graph[id], Vec::new());
        if block.end != End::Jump {
            self.uses(&block.arguments, false, block.end.exit());
        }
        for &value in block.arguments.iter().filter(|_| block.end == End::Jump) {
            let is_constant = self.graph[value].op.is_constant();
            let number = if is_constant { self.fresh(value) } else { self.number(value) };
            if is_constant {
                self.operands.push(Operand::reg_def(number));
                self.push(Step::Materialise(value));
            }
            passed.push(number);
        }
        self.push(Step::End(id));
        passed
    }

    pub fn allocate(&self) -> Output {
        let machine = MachineEnv {
            preferred_regs_by_class: [
                registers(RegClass::Int, VOLATILE.into_iter().chain(PRESERVED)),
                registers(RegClass::Float, 0..15),
                PRegSet::empty(),
            ],
            non_preferred_regs_by_class: [PRegSet::empty(); 3],
            scratch_by_class: [
                Some(PReg::new(RAX.into(), RegClass::Int)),
                Some(PReg::new(FLOAT_SCRATCH.into(), RegClass::Float)),
                None,
            ],
            fixed_stack_slots: Vec::new(),
        };
        let options = RegallocOptions { validate_ssa: cfg!(self_checks), ..RegallocOptions::default() };
        let output =
            regalloc2::run(self, &machine, &options).unwrap_or_else(|error| panic!("{error} in\n{}", self.graph));
        if cfg!(self_checks) {
            let mut checker = regalloc2::checker::Checker::new(self, &machine);
            checker.prepare(&output);
            checker.run().expect("the allocation is right");
        }
        output
    }

    fn successors_at(&self, inst: Inst) -> Option<usize> {
        if let Step::End(block) = self.steps[inst.index()] { Some(self.graph[block].successors.len()) } else { None }
    }
}

impl regalloc2::Function for Listing<'_> {
    fn num_insts(&self) -> usize {
        self.steps.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let steps = &self.blocks[block.index()].steps;
        InstRange::new(Inst::new(steps.start), Inst::new(steps.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].parameters
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.successors_at(inst) == Some(0)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.successors_at(inst).is_some_and(|count| count > 0)
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        let start = inst.index().checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.operands[start as usize..self.ends[inst.index()] as usize]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        let Step::Node(value) = self.steps[inst.index()] else { return PRegSet::empty() };
        let Some(result) = Listing::result_register(self.graph[value].op) else { return PRegSet::empty() };
        let mut clobbered = registers(RegClass::Int, VOLATILE);
        clobbered.union_from(registers(RegClass::Float, 0..15));
        clobbered.remove(result);
        clobbered
    }

    fn num_vregs(&self) -> usize {
        self.count
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
