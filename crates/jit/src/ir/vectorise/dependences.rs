//! Whether a group may do all its loads before all its stores, and each store for all lanes before the next.
//!
//! That is wrong if a load should see what an earlier lane stores, or what its own lane has stored. It is also wrong if
//! a later lane of one store should overwrite what an earlier lane of a later store has written. Both are a matter of
//! how far apart the accesses start. Where the indices do not settle that, the group compares addresses, which covers
//! one table under two names as well.

use super::lanes::Widener;
use crate::ir::edit::Question;
use crate::ir::{Graph, Op, Place, Ref, Relation, WordOp};

/// More would cost more than the group gains.
const MOST_CHECKS: usize = 12;

/// A load or a store of the tag or the payload of an item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub array: Ref,
    /// The first lane's index.
    pub index: Ref,
    /// Each lane has the next item. Otherwise all have the same.
    pub is_linear: bool,
    pub is_store: bool,
    /// Whether the array, and the index, may differ between the passes of an inner loop. The checks come after that
    /// loop, and would see only the last.
    pub array_changes: bool,
    pub index_changes: bool,
}

/// An index as some value plus a constant.
fn split(graph: &Graph, mut index: Ref) -> (Ref, i64) {
    let mut offset = 0i64;
    while graph[index].op == Op::Word(WordOp::Add)
        && let Some(constant) = graph.constant(graph[index].arguments[1])
    {
        offset = offset.wrapping_add(constant as i64);
        index = graph[index].arguments[0];
    }
    (index, offset)
}

/// The group is wrong if `to` starts ahead of `from` by at least `least` items and by less than a group.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Hazard {
    from: Access,
    to: Access,
    least: i64,
}

impl Hazard {
    fn between(earlier: Access, later: Access) -> Option<Hazard> {
        let (from, to, least) = match (earlier.is_store, later.is_store) {
            (false, false) => return None,
            (false, true) if !earlier.is_linear => (later, earlier, 0),
            (true, false) if !later.is_linear => (earlier, later, 0),
            (true, false) => (later, earlier, 0),
            (_, true) => (earlier, later, 1),
        };
        Some(Hazard { from, to, least })
    }

    /// How many items `to` is ahead, if that is a constant.
    fn distance(&self, graph: &Graph) -> Option<i64> {
        let [from, to] = [self.from, self.to].map(|access| split(graph, access.index));
        let is_steady = !self.from.index_changes && !self.to.index_changes;
        (is_steady && from.0 == to.0).then(|| to.1.wrapping_sub(from.1))
    }
}

/// Adds the checks that the accesses, in the order of the path, need. Fails if no check would do or would ever pass.
pub fn require_independence(widener: &mut Widener<'_, '_>, accesses: &[Access]) -> Option<()> {
    let lanes = widener.target.lanes();
    let mut checked = Vec::new();
    for (position, &later) in accesses.iter().enumerate() {
        for hazard in accesses[..position].iter().filter_map(|&earlier| Hazard::between(earlier, later)) {
            let Hazard { from, to, least } = hazard;
            let distance = hazard.distance(widener.cursor.graph);
            if distance.is_some_and(|distance| !(least..lanes).contains(&distance)) || checked.contains(&hazard) {
                continue;
            }
            if from.array_changes || to.array_changes || checked.len() == MOST_CHECKS {
                return None;
            }
            checked.push(hazard);
            if distance.is_none() && !from.index_changes && !to.index_changes {
                require_distance(widener, hazard);
            } else if from.array == to.array {
                return None;
            } else {
                widener.require(!Question::words(Relation::Equal, from.array, to.array));
            }
        }
    }
    Some(())
}

fn require_distance(widener: &mut Widener<'_, '_>, Hazard { from, to, least }: Hazard) {
    let span = 8 * (widener.target.lanes() - least);
    let cursor = &mut *widener.cursor;
    let [from, to] = [from, to].map(|access| cursor.node(Op::Address(Place::Item), &[access.array, access.index]));
    let bytes = cursor.node(Op::Word(WordOp::Sub), &[to, from]);
    let beyond_least = cursor.word(WordOp::Add, bytes, -8 * least);
    let span = cursor.constant(span);
    widener.require(!Question::words(Relation::Below, beyond_least, span));
}
