//! The one path round a loop that its groups take. Any other way is left to the loop itself.

use crate::ir::flow::ControlFlow;
use crate::ir::{BlockId, Condition, End, Graph, Op, Place, Ref, Relation, Test, WordOp};

/// Longer paths have more values than there are registers, and gain too little for their code.
const MOST_EVENTS: usize = 250;

#[derive(Clone, Copy)]
pub enum Event {
    Node(Ref),
    /// The block ends in a branch, which the path leaves by the side where this condition holds.
    Branch(BlockId, Condition),
    /// The block ends in a jump forwards, to no loop.
    Jump(BlockId),
    /// The block ends in a jump into an inner loop, whose back-edge is from `latch`.
    EnterLoop {
        from: BlockId,
        latch: BlockId,
    },
    /// The block ends the inner loop unless this condition holds.
    StayInLoop(BlockId, Condition),
    /// The block ends in the inner loop's back-edge. The path goes on from where that loop is left.
    Repeat(BlockId),
}

pub struct Trace {
    /// The only block that enters the loop, and the only one that jumps back.
    pub entry: BlockId,
    pub header: BlockId,
    pub latch: BlockId,
    pub events: Vec<Event>,
    /// How many instructions of bytecode it stands for, if it has no inner loop.
    pub instructions: u32,
}

fn only(blocks: &[BlockId]) -> Option<BlockId> {
    if let [block] = blocks { Some(*block) } else { None }
}

impl Trace {
    pub fn follow(graph: &Graph, flow: &ControlFlow, header: BlockId) -> Option<Trace> {
        let entry = only(flow.entries(header))?;
        let latch = only(flow.back_edges(header))?;
        let mut trace = Trace { entry, header, latch, events: Vec::new(), instructions: 0 };
        let mut id = header;
        let mut after_inner_loop = None;
        loop {
            let block = &graph[id];
            if trace.events.len() + block.nodes.len() > MOST_EVENTS {
                return None;
            }
            trace.events.extend(block.nodes.iter().copied().map(Event::Node));
            trace.instructions += block.instructions;
            if id == latch {
                return Some(trace);
            }
            let current_loop = flow.innermost_loop(id);
            let (event, next) = match (block.end, &block.successors[..]) {
                (End::Jump, &[target]) if !flow.is_header(target) => (Event::Jump(id), target),
                (End::Jump, &[target]) if Some(target) == current_loop => (Event::Repeat(id), after_inner_loop.take()?),
                (End::Jump, &[target])
                    if current_loop == Some(header) && flow.enclosing_loop(target) == current_loop =>
                {
                    (Event::EnterLoop { from: id, latch: only(flow.back_edges(target))? }, target)
                }
                (End::Branch(condition), &[yes, no]) => {
                    // A side that only jumps on skips something, such as an inner loop, that is more likely to run.
                    let merit = |side: BlockId| {
                        let skips = graph[side].only_jumps();
                        (flow.innermost_loop(side) == current_loop, !graph[side].aside, !skips)
                    };
                    let takes_yes = merit(yes) >= merit(no);
                    let (taken, other) = if takes_yes { (yes, no) } else { (no, yes) };
                    let condition = Condition { outcome: condition.outcome == takes_yes, ..condition };
                    let leaves_inner_loop = current_loop != Some(header) && flow.innermost_loop(other) == Some(header);
                    if flow.innermost_loop(taken) != current_loop {
                        return None;
                    } else if leaves_inner_loop && after_inner_loop.is_none() {
                        after_inner_loop = Some(other);
                        (Event::StayInLoop(id, condition), taken)
                    } else {
                        (Event::Branch(id, condition), taken)
                    }
                }
                _ => return None,
            };
            trace.events.push(event);
            id = next;
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Ref> {
        self.events.iter().filter_map(|event| if let Event::Node(node) = event { Some(*node) } else { None })
    }

    pub fn has_inner_loop(&self) -> bool {
        self.events.iter().any(|event| matches!(event, Event::EnterLoop { .. }))
    }

    /// The index of the first of the header's parameters that is likely to go up by one in each pass.
    pub fn counter(&self, graph: &Graph) -> Option<usize> {
        // Code that is entered within a `for` loop finds its step in the frame. Any other step that is not a constant
        // is seldom 1, and the loop would only pay for the gate.
        let is_from_frame = |value: Ref| matches!(graph[value].op, Op::Load(_, Place::Frame(_)));
        let counts = |(&parameter, &next): (&Ref, &Ref)| match (graph[next].op, &graph[next].arguments[..]) {
            (Op::Word(WordOp::Add), &[base, step]) if base == parameter => {
                let ends_as_for_loop =
                    matches!(self.bound(graph, parameter), Some((Relation::Equal, last)) if is_from_frame(last));
                graph.constant(step) == Some(1) || (is_from_frame(step) && ends_as_for_loop)
            }
            _ => false,
        };
        graph[self.header].parameters.iter().zip(&graph[self.latch].arguments).position(counts)
    }

    /// What a counter is compared with to end the loop, and how.
    fn bound(&self, graph: &Graph, counter: Ref) -> Option<(Relation, Ref)> {
        self.events.iter().find_map(|&event| {
            let (condition, arguments) = match event {
                Event::Branch(block, condition) => (condition, &graph[block].arguments),
                Event::Node(node) if let Op::Guard(condition) = graph[node].op => (condition, &graph[node].arguments),
                _ => return None,
            };
            let Test::Words(relation) = condition.test else { return None };
            let goes_on_below = match relation {
                Relation::Equal => !condition.outcome,
                Relation::Less | Relation::LessEqual => condition.outcome,
                Relation::Below => false,
            };
            (goes_on_below && arguments[0] == counter).then(|| (relation, arguments[1]))
        })
    }

    /// About what a counter is in the last pass, if that is known before the loop.
    pub fn last_value(&self, graph: &Graph, counter: usize) -> Option<Ref> {
        let (_, last) = self.bound(graph, graph[self.header].parameters[counter])?;
        let is_defined_by = |event: &Event| match *event {
            Event::Node(node) => node == last,
            Event::Jump(from) | Event::EnterLoop { from, .. } => {
                graph[graph[from].successors[0]].parameters.contains(&last)
            }
            _ => false,
        };
        let varies = graph[self.header].parameters.contains(&last) || self.events.iter().any(is_defined_by);
        if varies { None } else { Some(last) }
    }
}
