//! Removes block parameters that say nothing new, and then whatever nothing uses.

use super::flow::Predecessors;
use super::{BlockId, End, Graph, Ref};
use crate::budget::{Budget, GivenUp};

/// Replaces a parameter that always gets one value, or the same values as an earlier one.
pub fn merge_parameters(graph: &mut Graph, budget: &mut Budget<'_>) -> Result<(), GivenUp> {
    let sources = Predecessors::new(graph);
    let mut same: Vec<Ref> = (0..graph.nodes.len() as u32).map(Ref).collect();
    let resolve = |same: &[Ref], mut value: Ref| {
        while same[value.0 as usize] != value {
            value = same[value.0 as usize];
        }
        value
    };
    let joins: Vec<_> = graph.order.iter().copied().filter(|&block| !graph[block].parameters.is_empty()).collect();
    let mut rounds = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        rounds += 1;
        for &block in &joins {
            let parameters = graph[block].parameters.len();
            budget.spend(1 + parameters * (parameters + sources.of(block).len()) / 8)?;
            for (index, &parameter) in graph[block].parameters.iter().enumerate() {
                if same[parameter.0 as usize] != parameter {
                    continue;
                }
                let inputs = |index| sources.of(block).iter().map(move |&source| (source, index));
                let input = |(source, index): (BlockId, usize)| resolve(&same, graph[source].arguments[index]);
                let mut others = inputs(index).map(input).filter(|&value| value != parameter);
                let only = others.next().filter(|&first| others.all(|value| value == first));
                let twin = || (0..index).find(|&earlier| inputs(earlier).map(input).eq(inputs(index).map(input)));
                if let Some(replacement) = only.or_else(|| twin().map(|earlier| graph[block].parameters[earlier])) {
                    let replacement = resolve(&same, replacement);
                    changed |= replacement != parameter;
                    same[parameter.0 as usize] = replacement;
                }
            }
        }
    }
    if rounds == 1 {
        return Ok(());
    }
    let of_nodes = graph.nodes.iter_mut().flat_map(|node| &mut node.arguments);
    let of_blocks = graph.blocks.iter_mut().flat_map(|block| &mut block.arguments);
    let of_exits = graph.snapshots.iter_mut().flat_map(|snapshot| &mut snapshot.values);
    of_nodes.chain(of_blocks).chain(of_exits).for_each(|value| *value = resolve(&same, *value));
    Ok(())
}

/// The values that have been found to be needed.
struct Needed {
    flags: Vec<bool>,
    /// Those whose own needs have yet to be followed.
    pending: Vec<Ref>,
}

impl Needed {
    fn add<'a>(&mut self, values: impl IntoIterator<Item = &'a Ref>) {
        for &value in values {
            if !std::mem::replace(&mut self.flags[value.index()], true) {
                self.pending.push(value);
            }
        }
    }

    fn has(&self, value: Ref) -> bool {
        self.flags[value.index()]
    }
}

pub fn remove_dead(graph: &mut Graph) {
    let sources = Predecessors::new(graph);
    let mut needed = Needed { flags: vec![false; graph.nodes.len()], pending: Vec::with_capacity(graph.nodes.len()) };
    // For each parameter, its block and its index there.
    let mut owners = vec![(BlockId(0), 0); graph.nodes.len()];
    for &id in &graph.order {
        let block = &graph[id];
        for (parameter, index) in block.parameters.iter().zip(0u32..) {
            owners[parameter.index()] = (id, index);
        }
        needed.add(block.nodes.iter().filter(|&&value| !graph[value].op.is_pure()));
        if block.end != End::Jump {
            needed.add(&block.arguments);
            needed.add(graph.exit_values(block.end.exit()));
        }
    }
    while let Some(value) = needed.pending.pop() {
        let node = &graph[value];
        needed.add(&node.arguments);
        needed.add(graph.exit_values(node.exit));
        if node.op.is_parameter() {
            let (block, index) = owners[value.index()];
            needed.add(sources.of(block).iter().map(|&source| &graph[source].arguments[index as usize]));
        }
    }
    for rank in 0..graph.order.len() {
        let block = graph.order[rank];
        graph[block].nodes.retain(|&mut value| needed.has(value));
        if graph[block].parameters.iter().all(|&value| needed.has(value)) {
            continue;
        }
        let mut parameters = std::mem::take(&mut graph[block].parameters);
        for &source in sources.of(block) {
            let mut kept = parameters.iter().map(|&value| needed.has(value));
            graph[source].arguments.retain(|_| kept.next() == Some(true));
        }
        parameters.retain(|&mut value| needed.has(value));
        graph[block].parameters = parameters;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::testing::{graph, text};
    use crate::ir::{Op, WordOp};

    #[test]
    fn parameters_that_never_change_repeat_another_or_go_unused_are_removed() {
        let mut graph = graph(|cursor| {
            let [first, last, fixed] = [0, 1, 2].map(|slot| cursor.input(slot));
            let results =
                cursor.counted_loop([first, last], &[fixed, last, last, first], |cursor, counter, variables| {
                    let sum = cursor.node(Op::Word(WordOp::Add), &[variables[1], variables[2]]);
                    let unused = cursor.node(Op::Word(WordOp::Mul), &[variables[3], counter]);
                    vec![variables[0], sum, sum, unused]
                });
            results[..3].iter().for_each(|&result| cursor.output(0, result));
        });
        merge_parameters(&mut graph, &mut Budget::unlimited()).unwrap();
        remove_dead(&mut graph);
        insta::assert_snapshot!(text(&graph));
    }
}
