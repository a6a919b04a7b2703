//! Removes checks and stores of tags that an earlier check or store has settled.
//!
//! The builder forgets an item when any item is stored, since the two may be the same. But its tag cannot have changed
//! if the store was of that same tag. So a swap of two numbers, or a butterfly, checks each tag once and stores none.

use smallvec::SmallVec;

use super::{BlockId, Condition, End, Graph, Op, Place, Ref, Relation, Test, Width};

/// With more, the oldest is forgotten, which keeps the pass linear.
const MOST_KNOWN: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
struct TagPlace {
    offset: i32,
    array: Ref,
    index: Ref,
}

#[derive(Default)]
struct KnownTags(SmallVec<[(TagPlace, u64); MOST_KNOWN]>);

impl KnownTags {
    fn at(&self, place: TagPlace) -> Option<u64> {
        self.0.iter().find(|known| known.0 == place).map(|known| known.1)
    }

    fn learn(&mut self, place: TagPlace, tag: u64) {
        if self.0.len() == MOST_KNOWN {
            self.0.remove(0);
        }
        self.0.push((place, tag));
    }

    /// Takes a node into account, and returns whether it is still needed.
    fn needs(&mut self, graph: &Graph, value: Ref) -> bool {
        let node = &graph[value];
        let place = |offset| TagPlace { offset, array: node.arguments[0], index: node.arguments[1] };
        match node.op {
            Op::Guard(Condition { test: Test::Memory(Width::Byte, Place::Byte(offset), Relation::Equal), outcome }) => {
                let Some(tag) = graph.constant(node.arguments[2]) else { return true };
                match self.at(place(offset)) {
                    Some(known) => return (known == tag) != outcome,
                    None if outcome => self.learn(place(offset), tag),
                    None => {}
                }
            }
            Op::Store(Width::Byte, Place::Byte(offset)) if let Some(tag) = graph.constant(node.arguments[2]) => {
                if self.at(place(offset)) == Some(tag) {
                    return false;
                }
                self.0.retain(|known| known.1 == tag);
                self.learn(place(offset), tag);
            }
            Op::Guard(_) | Op::Barrier(_) | Op::Charge | Op::Store(_, Place::Item | Place::Frame(_)) => {}
            op if op.is_pure() => {}
            _ => self.0.clear(),
        }
        true
    }
}

pub fn remove_settled_tags(graph: &mut Graph) {
    let mut known = KnownTags::default();
    let mut previous: Option<BlockId> = None;
    for rank in 0..graph.order.len() {
        let id = graph.order[rank];
        // What is known carries on only into the next block, and only by a branch, which is its one way in.
        let branches_here = |previous: BlockId| {
            matches!(graph[previous].end, End::Branch(_)) && graph[previous].successors.contains(&id)
        };
        if !previous.is_some_and(branches_here) {
            known.0.clear();
        }
        let mut nodes = std::mem::take(&mut graph[id].nodes);
        nodes.retain(|&mut node| known.needs(graph, node));
        graph[id].nodes = nodes;
        previous = Some(id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::edit::{Cursor, Question};
    use crate::ir::testing::{graph, text};

    fn has_tag(cursor: &mut Cursor<'_>, [array, index]: [Ref; 2], tag: u8) -> Question {
        let tag = cursor.constant(tag);
        Question::new(Test::Memory(Width::Byte, Place::Byte(0), Relation::Equal), &[array, index, tag])
    }

    fn overwrite(cursor: &mut Cursor<'_>, item: [Ref; 2], tag: u8) {
        let is_nil = has_tag(cursor, item, 0);
        cursor.expect(!is_nil);
        let tag = cursor.constant(tag);
        cursor.node(Op::Store(Width::Byte, Place::Byte(0)), &[item[0], item[1], tag]);
    }

    #[test]
    fn a_tag_outlasts_stores_of_the_same_tag_and_no_others() {
        let mut graph = graph(|cursor| {
            let [array, first, second, third] = [0, 1, 2, 3].map(|slot| cursor.input(slot));
            let is_float = has_tag(cursor, [array, first], 4);
            cursor.expect(is_float);
            overwrite(cursor, [array, second], 4);
            overwrite(cursor, [array, first], 4);
            overwrite(cursor, [array, third], 3);
            overwrite(cursor, [array, first], 4);
        });
        remove_settled_tags(&mut graph);
        insta::assert_snapshot!(text(&graph));
    }
}
