//! Conditions, and the three things to do with one: guard it, branch on it, or select by it.

use perilune_runtime::Tag;
use perilune_runtime::engine::layout;
use smallvec::smallvec;

use super::facts::{Key, region};
use super::merge::Edge;
use super::state::{NO_BITS, Val};
use super::{Builder, Dead, Flow};
use crate::ir::snapshot::Reason;
use crate::ir::{Arguments, Condition, End, Op, Place, Ref, Relation, Test, Width};
use crate::types::Types;

#[derive(Clone)]
pub struct Check {
    condition: Condition,
    arguments: Arguments,
    regions: u64,
    /// A value, and its types if the test is true.
    narrows: Option<(Val, Types)>,
}

impl Check {
    pub fn new(test: Test, arguments: &[Ref], regions: u64) -> Check {
        Check { condition: Condition { test, outcome: true }, arguments: arguments.into(), regions, narrows: None }
    }

    /// The same, not worth remembering.
    pub fn once(self) -> Check {
        Check { regions: region::VOLATILE, ..self }
    }
}

impl std::ops::Not for Check {
    type Output = Check;

    fn not(mut self) -> Check {
        self.condition.outcome ^= true;
        self
    }
}

fn relate<T: PartialOrd>(relation: Relation, left: T, right: T) -> bool {
    match relation {
        Relation::Equal => left == right,
        Relation::Less | Relation::Below => left < right,
        Relation::LessEqual => left <= right,
    }
}

impl Builder<'_> {
    pub fn related(&self, relation: Relation, left: Ref, right: Ref) -> Check {
        let test = if self.graph[left].op.is_float() { Test::Floats(relation) } else { Test::Words(relation) };
        Check::new(test, &[left, right], region::NONE)
    }

    pub fn same(&self, left: Ref, right: Ref) -> Check {
        self.related(Relation::Equal, left, right)
    }

    /// Whether a place in memory holds a value.
    pub fn holds(&self, width: Width, place: Place, address: &[Ref], value: Ref, regions: u64) -> Check {
        if let Some(loaded) = self.state.facts.find(Key::Result(Op::Load(width, place)), address) {
            return self.same(loaded.bits, value);
        }
        let arguments: Arguments = address.iter().copied().chain([value]).collect();
        Check::new(Test::Memory(width, place, Relation::Equal), &arguments, regions)
    }

    /// Whether a value is of these types, if one comparison of its tag can tell.
    pub fn try_is(&mut self, value: Val, types: Types) -> Option<Check> {
        let value = self.current(value);
        let (inside, outside) = (value.types & types, value.types.without(types));
        let highest = |types: Types| types.tags().last().map_or(0, |tag| tag as u64);
        let lowest = |types: Types| types.tags().next().map_or(0, |tag| tag as u64);
        let (relation, operands, holds) = match (inside.single(), outside.single()) {
            _ if inside.is_empty() || outside.is_empty() => (Relation::Equal, [NO_BITS; 2], !inside.is_empty()),
            (Some(tag), _) => (Relation::Equal, [value.tag, self.word(tag as u64)], true),
            (_, Some(tag)) => (Relation::Equal, [value.tag, self.word(tag as u64)], false),
            _ if highest(inside) < lowest(outside) => (Relation::Below, [value.tag, self.word(lowest(outside))], true),
            _ if highest(outside) < lowest(inside) => (Relation::Below, [value.tag, self.word(lowest(inside))], false),
            _ if outside.tags().all(|tag| !(lowest(inside)..highest(inside)).contains(&(tag as u64))) => {
                let span = self.word(highest(inside) - lowest(inside) + 1);
                (Relation::Below, [self.offset(value.tag, -(lowest(inside) as i64)), span], true)
            }
            _ => return None,
        };
        let narrows = value.types.single().is_none().then_some((value, if holds { inside } else { outside }));
        let narrows = narrows.filter(|_| operands != [NO_BITS; 2]);
        let check = Check { narrows, ..Check::new(Test::Words(relation), &operands, region::VOLATILE) };
        Some(if holds { check } else { !check })
    }

    /// Whether a value is of these types, whose tags are a run of numbers or the rest of one.
    pub fn is(&mut self, value: Val, types: Types) -> Check {
        self.try_is(value, types).expect("one comparison tells these types")
    }

    /// Exits unless a value is of these types. If no one comparison can tell, it only rules out nil.
    pub fn expect(&mut self, value: Val, types: Types) -> Flow<Val> {
        let value = self.current(value);
        if types.is_empty() || value.types.within(types) {
            return Ok(value);
        }
        let not_nil = if types.overlaps(Types::NIL) { Types::ANY } else { Types::ANY.without(Types::NIL) };
        // A guard for a mixture of types gains nothing, unless they are the two kinds of number.
        let useful = (value.types & types).single().is_some() || (value.types & types).within(Types::NUMBER);
        let check = self.is(value, if useful { types } else { not_nil });
        self.guard(check, Reason::Type)?;
        Ok(self.narrow(value, if useful { types } else { not_nil }))
    }

    /// Takes note that a value is of these types.
    pub fn narrow(&mut self, value: Val, types: Types) -> Val {
        let before = self.current(value);
        let mut after = Val { types: before.types & types, ..before };
        if after.types == before.types {
            return before;
        }
        if let Some(tag) = after.types.single() {
            let bits = if tag == Tag::Float { self.pure(Op::FloatFromBits, &[before.bits]) } else { before.bits };
            after = self.typed(tag, bits);
        }
        for slot in self
            .state
            .slots
            .iter_mut()
            .filter(|slot| slot.value.is_some_and(|known| known.tag == before.tag && known.bits == before.bits))
        {
            (slot.value, slot.types) = (Some(after), after.types);
        }
        if before.bits != NO_BITS {
            self.originals.entry(before.bits).or_insert(before);
        }
        self.state.facts.add(Key::Narrowed, &[before.tag, before.bits], after, region::NONE);
        after
    }

    /// A value with all that has been learnt of it since it was read.
    pub fn current(&self, value: Val) -> Val {
        if value.types.single().is_none() {
            let narrowed = self.state.facts.find(Key::Narrowed, &[value.tag, value.bits]);
            return narrowed.filter(|narrowed| narrowed.types.within(value.types)).unwrap_or(value);
        }
        Val { bits: self.virtual_of(value).and_then(|table| table.real).unwrap_or(value.bits), ..value }
    }

    /// Whether the condition holds, if that is known.
    pub fn decide(&self, check: &Check) -> Option<bool> {
        let constants = || self.graph.constant(check.arguments[0]).zip(self.graph.constant(check.arguments[1]));
        let folded = match check.condition.test {
            Test::Words(relation) if check.arguments[0] == check.arguments[1] => Some(relate(relation, 0, 0)),
            Test::Words(Relation::Below) => constants().map(|(left, right)| left < right),
            Test::Words(relation) => constants().map(|(left, right)| relate(relation, left as i64, right as i64)),
            Test::Floats(relation) => {
                constants().map(|(left, right)| relate(relation, f64::from_bits(left), f64::from_bits(right)))
            }
            _ => None,
        };
        let recalled = || self.state.facts.find(Key::Outcome(check.condition.test), &check.arguments);
        folded
            .or_else(|| recalled().map(|truth| !truth.types.within(Types::FALSY)))
            .map(|truth| truth == check.condition.outcome)
    }

    /// Takes note that the condition holds.
    pub fn assume(&mut self, check: &Check) {
        let Condition { test, outcome } = check.condition;
        if let Some((value, types)) = check.narrows {
            self.narrow(value, if outcome { types } else { Types::ANY.without(types) });
        }
        let truth = Val { tag: NO_BITS, bits: NO_BITS, types: Types::of(if outcome { Tag::True } else { Tag::False }) };
        self.state.facts.add(Key::Outcome(test), &check.arguments, truth, check.regions);
        if let (Test::Memory(width, place, Relation::Equal), true, [address @ .., value]) =
            (test, outcome, &check.arguments[..])
        {
            self.remember(Op::Load(width, place), address, *value, check.regions);
        }
    }

    pub fn guard(&mut self, check: Check, reason: Reason) -> Flow {
        match self.decide(&check) {
            Some(true) => {}
            Some(false) => return self.exit(reason),
            None => {
                self.exiting_node(Op::Guard(check.condition), &check.arguments, reason);
                self.assume(&check);
            }
        }
        Ok(())
    }

    /// Leaves the current instruction to the interpreter if the state wants attention for any of these reasons.
    pub fn guard_against(&mut self, reasons: u8) -> Flow {
        let is_quiet = Test::Clear(Place::State(layout::REASONS), reasons);
        self.guard(Check::new(is_quiet, &[], region::VOLATILE), Reason::Poll)
    }

    pub fn exit<T>(&mut self, reason: Reason) -> Flow<T> {
        let exit = self.snapshot(reason);
        self.end(End::Exit(exit), &[], &[]);
        Err(Dead)
    }

    /// Goes on where the condition holds, unless it cannot, and puts the other way in `others`.
    pub fn branch(&mut self, check: Check, others: &mut Vec<Edge>) -> Flow {
        match self.decide(&check) {
            Some(true) => return Ok(()),
            Some(false) => {
                others.push(self.park());
                return Err(Dead);
            }
            None => {}
        }
        let successors = [self.graph.add_block(), self.graph.add_block()];
        self.end(End::Branch(check.condition), &check.arguments, &successors);
        let mut other = Edge { block: successors[1], state: self.state.clone() };
        self.on_edge(&mut other, |builder| builder.assume(&!check.clone()));
        others.push(other);
        self.block = successors[0];
        self.assume(&check);
        Ok(())
    }

    /// A branch if there are more cases to try, and otherwise a guard.
    pub fn attempt(&mut self, check: Check, others: Option<&mut Vec<Edge>>, reason: Reason) -> Flow {
        match others {
            Some(others) => self.branch(check, others),
            None => self.guard(check, reason),
        }
    }

    /// Builds one arm for when the condition holds and one for when it does not, and joins what is left of them.
    /// Values from inside an arm, and virtual ones from before it, are not to be used afterwards.
    pub fn either(&mut self, check: Check, mut arm: impl FnMut(&mut Self, bool) -> Flow) -> Flow {
        let (mut others, mut done) = (Vec::new(), Vec::new());
        if self.branch(check, &mut others).and_then(|()| arm(self, true)).is_ok() {
            done.push(self.park());
        }
        if self.merge(others).and_then(|()| arm(self, false)).is_ok() {
            done.push(self.park());
        }
        self.merge(done)
    }

    /// One of two words.
    pub fn select(&mut self, check: Check, yes: Ref, no: Ref) -> Ref {
        if let Some(holds) = self.decide(&check) {
            return if holds { yes } else { no };
        }
        let mut arguments: Arguments = smallvec![];
        arguments.extend(check.arguments.iter().copied().chain([yes, no]));
        self.node(Op::Select(check.condition), &arguments)
    }

    pub fn boolean(&mut self, check: Check) -> Val {
        if let Some(holds) = self.decide(&check) {
            return self.immediate(holds.into());
        }
        let [yes, no] = [Tag::True, Tag::False].map(|tag| self.word(tag as u64));
        Val { tag: self.select(check, yes, no), bits: NO_BITS, types: Types::BOOLEAN }
    }
}
