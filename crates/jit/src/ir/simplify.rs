//! Removes block parameters that say nothing new, and then whatever nothing uses.

use super::{BlockId, End, Graph, Ref};
use crate::budget::{Budget, GivenUp};

/// For each block, those that jump to it.
fn jumps_to(graph: &Graph) -> Vec<Vec<BlockId>> {
    let mut sources = vec![Vec::new(); graph.blocks.len()];
    for &block in graph.order.iter().filter(|&&block| graph[block].end == End::Jump) {
        sources[graph[block].successors[0].0 as usize].push(block);
    }
    sources
}

/// Replaces a parameter that always gets one value, or the same values as an earlier one.
pub fn merge_parameters(graph: &mut Graph, budget: &mut Budget<'_>) -> Result<(), GivenUp> {
    let sources = jumps_to(graph);
    let mut same: Vec<Ref> = (0..graph.nodes.len() as u32).map(Ref).collect();
    let resolve = |same: &[Ref], mut value: Ref| {
        while same[value.0 as usize] != value {
            value = same[value.0 as usize];
        }
        value
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &graph.order {
            let parameters = graph[block].parameters.len();
            budget.spend(1 + parameters * (parameters + sources[block.0 as usize].len()) / 8)?;
            for (index, &parameter) in graph[block].parameters.iter().enumerate() {
                if same[parameter.0 as usize] != parameter {
                    continue;
                }
                let inputs = |index| sources[block.0 as usize].iter().map(move |&source| (source, index));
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
    let of_nodes = graph.nodes.iter_mut().flat_map(|node| &mut node.arguments);
    let of_blocks = graph.blocks.iter_mut().flat_map(|block| &mut block.arguments);
    let of_exits = graph.snapshots.iter_mut().flat_map(|snapshot| &mut snapshot.values);
    of_nodes.chain(of_blocks).chain(of_exits).for_each(|value| *value = resolve(&same, *value));
    Ok(())
}

pub fn remove_dead(graph: &mut Graph) {
    let sources = jumps_to(graph);
    let (mut live, mut queue) = (vec![false; graph.nodes.len()], Vec::new());
    let mut owner = vec![None; graph.nodes.len()];
    for &id in &graph.order {
        let block = &graph[id];
        block.parameters.iter().enumerate().for_each(|(index, value)| owner[value.0 as usize] = Some((id, index)));
        queue.extend(block.nodes.iter().filter(|&&value| !graph[value].op.is_pure()));
        if block.end != End::Jump {
            queue.extend(block.arguments.iter().chain(graph.exit_values(block.end.exit())));
        }
    }
    while let Some(value) = queue.pop() {
        let value: Ref = value;
        if std::mem::replace(&mut live[value.0 as usize], true) {
            continue;
        }
        queue.extend(graph[value].arguments.iter().chain(graph.exit_values(graph[value].exit)));
        if let Some((block, index)) = owner[value.0 as usize] {
            queue.extend(sources[block.0 as usize].iter().map(|&source| graph[source].arguments[index]));
        }
    }
    for (index, sources) in sources.iter().enumerate() {
        let parameters = std::mem::take(&mut graph.blocks[index].parameters);
        for &source in sources {
            let mut kept = parameters.iter().map(|value| live[value.0 as usize]);
            graph[source].arguments.retain(|_| kept.next() == Some(true));
        }
        graph.blocks[index].parameters = parameters.into_iter().filter(|value| live[value.0 as usize]).collect();
        graph.blocks[index].nodes.retain(|value| live[value.0 as usize]);
    }
}
