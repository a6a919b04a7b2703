//! Tests and comparisons. A way that the interpreter has never taken becomes an exit.

use perilune_bytecode::{CompareOp, Operand};
use perilune_runtime::engine::{Then, helpers};
use perilune_runtime::{Event, LONGEST_SHORT, Tag};

use super::checks::Check;
use super::emit::helper;
use super::state::Val;
use super::{Builder, Flow};
use crate::feedback::seen;
use crate::ir::snapshot::Reason;
use crate::ir::{Op, Ref, Relation};
use crate::types::Types;

impl Builder<'_> {
    /// Builds `arm` for whether the condition holds, which decides between the two instructions given, the first if so.
    fn fork(&mut self, check: Check, ways: [usize; 2], mut arm: impl FnMut(&mut Self, bool) -> Flow) -> Flow {
        match ways.map(|way| self.is_unreached(way)) {
            [false, true] if self.decide(&check).is_none() => {
                self.guard(check, Reason::Unreached).and_then(|()| arm(self, true))
            }
            [true, false] if self.decide(&check).is_none() => {
                self.guard(!check, Reason::Unreached).and_then(|()| arm(self, false))
            }
            _ => self.either(check, arm),
        }
    }

    fn jump_by(&mut self, check: Check, ways: [usize; 2]) -> Flow {
        self.fork(check, ways, |builder, holds| builder.go_to(ways[usize::from(!holds)]))
    }

    pub fn test(&mut self, value: u8, to: Option<u8>, expect: bool, target: usize) -> Flow {
        let (value, next) = (self.read(self.register(value)), self.instruction().1);
        let is_false = self.is(value, Types::FALSY);
        self.fork(if expect { !is_false } else { is_false }, [target, next], |builder, jumps| {
            if let Some(to) = to.filter(|_| jumps) {
                builder.write(builder.register(to), value);
            }
            builder.go_to(if jumps { target } else { next })
        })
    }

    pub fn compare(&mut self, op: CompareOp, left: Operand, right: Operand, expect: bool, target: usize) -> Flow {
        let (site, next) = (self.site(), self.instruction().1);
        let ways = if expect { [target, next] } else { [next, target] };
        let types = [self.likely(left, site.operands[0]), self.likely(right, site.operands[1])];
        // A comparison with nil, with a boolean or with a name is no harder for a value of unknown type.
        let is_simple = |operand| self.constant_operand(operand).is_ok_and(|value| value.as_number().is_none());
        let wanted =
            if op == CompareOp::Equal && is_simple(right) && types[0] != Types::STRING { Types::ANY } else { types[0] };
        let operands = [self.operand(left, wanted)?, self.operand(right, types[1])?];
        let [left, right] = operands.map(|value| self.current(value));
        let (relation, event) = match op {
            CompareOp::Equal => (Relation::Equal, Event::Equal),
            CompareOp::Less => (Relation::Less, Event::Less),
            CompareOp::LessEqual => (Relation::LessEqual, Event::LessEqual),
        };
        if (left.types | right.types).within(Types::NUMBER) {
            return self.by_number_types([left, right], &mut |builder, [left, right]| {
                let check = builder.compare_numbers(relation, left, right)?;
                builder.jump_by(check, ways)
            });
        } else if op == CompareOp::Equal {
            return self.equality(left, right, ways, expect);
        } else if (left.types | right.types) == Types::STRING {
            self.guard_against(perilune_runtime::engine::reason::STOP)?;
            let (order, zero) =
                (self.node(Op::Call(helper!(helpers::order_strings)), &[left.bits, right.bits]), self.word(0));
            return self.jump_by(self.related(relation, order, zero).once(), ways);
        }
        self.operator_metamethod(event, [left, right], Then::JumpIf(expect))
    }

    /// Each is known to be an integer or to be a float.
    pub fn compare_numbers(&mut self, relation: Relation, left: Val, right: Val) -> Flow<Check> {
        if left.types == right.types {
            return Ok(self.related(relation, left.bits, right.bits));
        }
        let (left, right) = (self.exact_float(left)?, self.exact_float(right)?);
        Ok(self.related(relation, left, right))
    }

    fn exact_float(&mut self, value: Val) -> Flow<Ref> {
        if value.types == Types::INTEGER {
            let (shifted, span) = (self.offset(value.bits, 1 << 53), self.word(1 << 54));
            self.guard(self.related(Relation::Below, shifted, span), Reason::Number)?;
        }
        Ok(self.widen(value))
    }

    /// The operands are not both known to be numbers.
    fn equality(&mut self, left: Val, right: Val, ways: [usize; 2], expect: bool) -> Flow {
        let (site, common) = (self.site(), left.types & right.types);
        if let Some((left, right)) =
            self.known_value(left).zip(self.known_value(right)).filter(|_| !site.saw(seen::METATABLE))
            && (left.raw_equals(right) || !common.overlaps(Types::TABLE | Types::of(Tag::Userdata)))
        {
            return self.go_to(ways[usize::from(!left.raw_equals(right))]);
        }
        // The one of known type, if there is one, goes on the right.
        let (other, known) = if right.types.single().is_none() { (right, left) } else { (left, right) };
        let is_identity =
            !(known.types.overlaps(Types::NUMBER) && other.types.overlaps(Types::NUMBER.without(known.types)));
        let Some(tag) = known
            .types
            .single()
            .filter(|_| is_identity || !site.operands[usize::from(other == right)].overlaps(Types::FLOAT))
        else {
            return self.general_equality(left, right, ways);
        };
        if !is_identity {
            let is_other_number = self.is(other, Types::NUMBER.without(known.types));
            if tag == Tag::Float {
                return self.general_equality(left, right, ways);
            }
            self.guard(!is_other_number, Reason::Type)?;
        }
        let same_type = self.is(other, known.types);
        if tag <= Tag::True {
            return self.jump_by(same_type, ways);
        }
        self.fork(same_type, [self.frame().pc, ways[1]], |builder, same_type| {
            if !same_type {
                return builder.go_to(ways[1]);
            }
            let other = builder.narrow(other, known.types);
            let asks = matches!(tag, Tag::Table | Tag::Userdata) && (tag == Tag::Userdata || site.saw(seen::METATABLE));
            let [other, known] = [other, known].map(|value| builder.real(value));
            let is_short = |value| {
                builder.known_value(value).and_then(|value| value.as_string()).is_some_and(|string| string.is_short())
            };
            if !matches!(tag, Tag::Table | Tag::Userdata | Tag::String) || is_short(known) || is_short(other) {
                return builder.jump_by(builder.same(other.bits, known.bits), ways);
            }
            builder.fork(builder.same(other.bits, known.bits), [ways[0], builder.frame().pc], |builder, is_same| {
                match tag {
                    _ if is_same => builder.go_to(ways[0]),
                    _ if asks && site.saw(seen::METAMETHOD) => builder.operator_metamethod(
                        Event::Equal,
                        [left, right].map(|value| builder.current(value)),
                        Then::JumpIf(expect),
                    ),
                    _ if asks => builder.general_equality(left, right, ways),
                    Tag::String => {
                        let (length, longest) = (builder.string_length(known.bits), builder.word(LONGEST_SHORT as u64));
                        let is_short = builder.related(Relation::LessEqual, length, longest);
                        if site.failures == 0 {
                            return builder.guard(is_short, Reason::Range).and_then(|()| builder.go_to(ways[1]));
                        }
                        builder.either(is_short, |builder, is_short| {
                            if is_short { builder.go_to(ways[1]) } else { builder.general_equality(left, right, ways) }
                        })
                    }
                    _ => {
                        builder.guard_plain(other.bits, Event::Equal)?;
                        builder.guard_plain(known.bits, Event::Equal)?;
                        builder.go_to(ways[1])
                    }
                }
            })
        })
    }

    fn general_equality(&mut self, left: Val, right: Val, ways: [usize; 2]) -> Flow {
        if self.site().saw(seen::METAMETHOD) {
            return self.interpret();
        }
        let arguments = [self.tags(left, right, 0), self.payload(left), self.payload(right)];
        let (answer, equal) = (self.ask(helper!(helpers::equal), &arguments)?, self.word(Tag::True as u64));
        self.jump_by(self.same(answer, equal).once(), ways)
    }
}
