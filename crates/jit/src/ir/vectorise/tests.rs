//! Loops over arrays, written as the builder would, and what becomes of them.

use perilune_runtime::Tag;

use super::*;
use crate::ir::testing::{graph, text};
use crate::ir::{FloatOp, Helper, Place, Test, Width};

const TARGET: Target = Target { vector_lanes: 4, metered: false, counts: false };

/// An array of floats whose address and length have been loaded before the loop.
#[derive(Clone, Copy)]
struct Array {
    items: Ref,
    length: Ref,
}

impl Array {
    fn get(self, cursor: &mut Cursor<'_>, index: Ref) -> Ref {
        let slot = cursor.word(WordOp::Add, index, -1);
        cursor.expect(Question::words(Relation::Below, slot, self.length));
        let [zero, float] = [0, Tag::Float as u8].map(|byte| cursor.constant(byte));
        let negated = cursor.node(Op::Word(WordOp::Sub), &[zero, index]);
        let has_tag = Test::Memory(Width::Byte, Place::Byte(0), Relation::Equal);
        cursor.expect(Question::new(has_tag, &[self.items, negated, float]));
        cursor.node(Op::Load(Width::Float, Place::Item), &[self.items, index])
    }

    /// Over an item that is known to be a float.
    fn set(self, cursor: &mut Cursor<'_>, index: Ref, value: Ref) {
        cursor.node(Op::Store(Width::Float, Place::Item), &[self.items, index, value]);
    }
}

/// The text of a loop over two arrays, if it is vectorised.
fn vectorised(target: Target, body: impl FnOnce(&mut Cursor<'_>, [Array; 2], Ref)) -> Option<String> {
    let mut graph = graph(|cursor| {
        let arrays = [0, 2].map(|slot| Array { items: cursor.input(slot), length: cursor.input(slot + 1) });
        let range = [cursor.input(4), cursor.input(5)];
        cursor.counted_loop(range, &[], |cursor, counter, _| {
            let header = cursor.block();
            cursor.graph[header].instructions = 5;
            body(cursor, arrays, counter);
            Vec::new()
        });
    });
    let before = text(&graph);
    if !vectorise(&mut graph, target, &mut Budget::unlimited()).unwrap() {
        assert_eq!(text(&graph), before);
        return None;
    }
    crate::ir::simplify::remove_dead(&mut graph);
    Some(text(&graph))
}

/// `a[i] = a[i + offset]`
fn shift(offset: i64) -> Option<String> {
    vectorised(TARGET, |cursor, [array, _], index| {
        let from = cursor.word(WordOp::Add, index, offset);
        let item = array.get(cursor, from);
        array.set(cursor, index, item);
    })
}

/// `a[i] = a[i] + the sum of b[i + k]`
fn inner_sum(target: Target) -> Option<String> {
    vectorised(target, |cursor, [to, from], index| {
        let range = [cursor.constant(1), cursor.constant(3)];
        let first = to.get(cursor, index);
        let sums = cursor.counted_loop(range, &[first], |cursor, offset, sums| {
            let index = cursor.node(Op::Word(WordOp::Add), &[index, offset]);
            let item = from.get(cursor, index);
            vec![cursor.node(Op::Float(FloatOp::Add), &[sums[0], item])]
        });
        to.set(cursor, index, sums[0]);
    })
}

#[test]
fn a_group_checks_then_pays_then_stores() {
    let target = Target { metered: true, counts: true, ..TARGET };
    let text = vectorised(target, |cursor, [to, from], index| {
        let earlier = cursor.word(WordOp::Add, index, -1);
        let item = from.get(cursor, earlier);
        let half = cursor.graph.add(Op::FloatConstant(0.5f64.to_bits()), &[], None);
        let product = cursor.node(Op::Float(FloatOp::Mul), &[item, half]);
        to.set(cursor, index, product);
    });
    insta::assert_snapshot!(text.unwrap());
}

#[test]
fn an_inner_loop_runs_once_for_the_group() {
    insta::assert_snapshot!(inner_sum(TARGET).unwrap());
}

#[test]
fn an_inner_loop_is_not_risked_where_its_passes_are_paid_for() {
    assert_eq!(inner_sum(Target { metered: true, ..TARGET }), None);
    assert_eq!(inner_sum(Target { counts: true, ..TARGET }), None);
}

#[test]
fn a_pass_may_not_read_what_another_of_its_group_has_written() {
    let refused: Vec<_> = (-10..=10).filter(|&offset| shift(offset).is_none()).collect();
    assert_eq!(refused, [-7, -6, -5, -4, -3, -2, -1]);
}

#[test]
fn a_loop_with_a_call_is_left_as_it_was() {
    let text = vectorised(TARGET, |cursor, [array, _], index| {
        let item = array.get(cursor, index);
        let sine = cursor.node(Op::CallFloat(Helper { address: 0, name: &"sin" }), &[item]);
        array.set(cursor, index, sine);
    });
    assert_eq!(text, None);
}

#[test]
fn so_is_one_that_would_hold_too_many_vectors() {
    let text = vectorised(TARGET, |cursor, [array, _], index| {
        let item = array.get(cursor, index);
        let squares: Vec<_> = (0..20).map(|_| cursor.node(Op::Float(FloatOp::Mul), &[item, item])).collect();
        let sum = squares.into_iter().reduce(|sum, square| cursor.node(Op::Float(FloatOp::Add), &[sum, square]));
        array.set(cursor, index, sum.unwrap());
    });
    assert_eq!(text, None);
}

#[test]
fn so_is_one_that_only_reads() {
    assert_eq!(vectorised(TARGET, |cursor, [array, _], index| _ = array.get(cursor, index)), None);
}
