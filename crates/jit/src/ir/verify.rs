//! Checks the invariants of the intermediate form. Debug builds run it after each pass.

use foldhash::HashSet;

use super::{End, Graph, Ref};

/// Panics at the first thing wrong.
pub fn verify(graph: &Graph) {
    // The values that are available at the start of each block: defined on every path, with no call since.
    let mut available: Vec<Option<HashSet<Ref>>> = vec![None; graph.blocks.len()];
    available[graph.order[0].0 as usize] = Some(HashSet::default());
    let mut placed = vec![false; graph.blocks.len()];
    for &id in &graph.order {
        let block = &graph[id];
        assert!(!std::mem::replace(&mut placed[id.0 as usize], true), "{id:?} is placed twice in\n{graph}");
        let mut known =
            available[id.0 as usize].clone().unwrap_or_else(|| panic!("nothing leads to {id:?} in\n{graph}"));
        known.extend(&block.parameters);
        let check = |known: &HashSet<Ref>, values: &[Ref], exit| {
            for value in values.iter().chain(graph.exit_values(exit)) {
                assert!(
                    known.contains(value) || graph[*value].op.is_constant(),
                    "{value:?} is not available in {id:?} of\n{graph}"
                );
            }
        };
        for &value in &block.nodes {
            check(&known, &graph[value].arguments, graph[value].exit);
            if graph[value].op.runs_other_code() {
                known.clear();
            }
            known.insert(value);
        }
        check(&known, &block.arguments, block.end.exit());
        match block.end {
            End::Open => panic!("{id:?} has no end in\n{graph}"),
            End::Interpret { .. } => known.clear(),
            End::Jump => {
                let classes =
                    |values: &[Ref]| values.iter().map(|&value| graph[value].op.is_float()).collect::<Vec<_>>();
                assert_eq!(
                    classes(&block.arguments),
                    classes(&graph[block.successors[0]].parameters),
                    "in {id:?} of\n{graph}"
                );
            }
            _ => {}
        }
        for &successor in &block.successors {
            let index = successor.0 as usize;
            assert!(block.end == End::Jump || available[index].is_none(), "{id:?} has a critical edge in\n{graph}");
            assert!(!placed[index] || graph[successor].is_loop, "{id:?} jumps back to no loop in\n{graph}");
            available[index].get_or_insert_with(|| known.clone()).retain(|value| known.contains(value));
        }
    }
}
