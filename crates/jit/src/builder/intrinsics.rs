//! The common cases of standard functions. Anything else about them, errors above all, exits or is really called.

use perilune_runtime::engine::{header, helpers, layout};
use perilune_runtime::{Event, Intrinsic, Native, Tag};

use super::checks::Check;
use super::emit::helper;
use super::facts::region;
use super::state::Val;
use super::{Builder, Flow};
use crate::ir::snapshot::Reason;
use crate::ir::{FloatOp, Holder, Op, Place, Ref, Relation, Test, Width, WordOp};
use crate::types::Types;

pub fn is_known(intrinsic: Intrinsic) -> bool {
    !matches!(
        intrinsic,
        Intrinsic::None
            | Intrinsic::Hidden
            | Intrinsic::Members
            | Intrinsic::Pcall
            | Intrinsic::Switch
            | Intrinsic::Next
            | Intrinsic::IpairsIterator
    )
}

macro_rules! float_functions {
    ($($name:ident),*) => { $(extern "C" fn $name(value: f64) -> f64 { value.$name() })* };
}
float_functions!(sin, cos, exp, ln);

/// A call of a builtin that is being built.
#[derive(Clone, Copy)]
struct Builtin {
    function: usize,
    count: usize,
    /// What the first three arguments are likely to be.
    types: [Types; 3],
    wants_all: bool,
}

impl<'a> Builder<'a> {
    /// `None`, having changed nothing that matters, if the function has to be really called.
    pub fn intrinsic(
        &mut self,
        native: Native<'a>,
        function: usize,
        count: usize,
        wanted: Option<usize>,
    ) -> Option<Flow> {
        let site = self.site();
        let types = std::array::from_fn(|index| {
            if index < count { self.likely_in(function + 1 + index, site.operands[index]) } else { Types::NONE }
        });
        let call = Builtin { function, count, types, wants_all: wanted.is_none() };
        let is = |index: usize, wanted: Types| index < count && types[index].within(wanted);
        let (table, string, integer, number) = (Types::TABLE, Types::STRING, Types::INTEGER, Types::NUMBER);
        Some(match (native.intrinsic(), count) {
            (Intrinsic::Assert, 1..=8) => self.assert(call),
            (Intrinsic::Type, 1) => self.type_of(call),
            (Intrinsic::Select, 1..) => return self.select_values(call),
            (Intrinsic::Pairs | Intrinsic::Ipairs, 1) if is(0, table) && !call.wants_all => {
                return self.iterator(native, call);
            }
            (Intrinsic::SetMetatable, 2) if is(0, table) && is(1, table) => self.set_metatable(call),
            (Intrinsic::GetMetatable, 1) if is(0, table) => self.get_metatable(call),
            (Intrinsic::RawGet, 2) if is(0, table) => self.raw_get(call),
            (Intrinsic::RawSet, 3) if is(0, table) => self.arguments(call).and_then(|[table, key, value]| {
                self.set_by_helper(table, key, value, helpers::RAW)?;
                self.give(function, &[table])
            }),
            (Intrinsic::RawEqual, 2) if is(0, table) && is(1, table) => {
                self.arguments(call).and_then(|values: [Val; 2]| {
                    let [left, right] = values.map(|value| self.real(value).bits);
                    let answer = self.boolean(self.same(left, right));
                    self.give(function, &[answer])
                })
            }
            (Intrinsic::RawLen, 1) if is(0, table) => {
                self.one(call, Tag::Integer, |builder, table| builder.length(table, false))
            }
            (Intrinsic::ToString, 1) if is(0, number) && self.vm.metatable(0i64.into()).is_none() => {
                self.one(call, Tag::String, |builder, value| {
                    let arguments = [value.tag, builder.payload(value)];
                    Ok(builder.node(Op::Call(helper!(helpers::number_text)), &arguments))
                })
            }
            (Intrinsic::ToNumber, 1) if is(0, number) => {
                self.arguments::<1>(call).and_then(|values| self.give(function, &values))
            }
            (Intrinsic::ToNumber, 1) if is(0, string) => self.arguments(call).and_then(|[text]| {
                self.ask(helper!(helpers::parse_number), &[text.bits])?;
                let value = self.answer(0, Types::ANY)?;
                self.give(function, &[value])
            }),
            (Intrinsic::MathFloor, 1) if is(0, number) => {
                self.one(call, Tag::Integer, |builder, value| builder.round_to_integer(value, FloatOp::Floor))
            }
            (Intrinsic::MathCeil, 1) if is(0, number) => {
                self.one(call, Tag::Integer, |builder, value| builder.round_to_integer(value, FloatOp::Ceil))
            }
            (Intrinsic::MathToInteger, 1) if is(0, number) => self.one(call, Tag::Integer, Builder::exact_integer),
            (Intrinsic::MathSqrt, 1) if is(0, number) => self.float_function(call, Op::Float(FloatOp::Sqrt)),
            (Intrinsic::MathSin, 1) if is(0, number) => self.float_function(call, Op::CallFloat(helper!(sin))),
            (Intrinsic::MathCos, 1) if is(0, number) => self.float_function(call, Op::CallFloat(helper!(cos))),
            (Intrinsic::MathExp, 1) if is(0, number) => self.float_function(call, Op::CallFloat(helper!(exp))),
            (Intrinsic::MathLog, 1) if is(0, number) => self.float_function(call, Op::CallFloat(helper!(ln))),
            (Intrinsic::MathAbs, 1) if is(0, number) => self.absolute(call),
            (kind @ (Intrinsic::MathMax | Intrinsic::MathMin), 2) if is(0, number) && is(1, number) => {
                self.extreme(call, kind == Intrinsic::MathMax)
            }
            (Intrinsic::MathType, 1) if is(0, number) => self.one(call, Tag::String, |builder, value| {
                let [integer, float] = builder.vm.number_kind_names().map(|name| builder.immediate(name.into()).bits);
                let is_integer = builder.is(value, Types::INTEGER);
                Ok(builder.select(is_integer, integer, float))
            }),
            (Intrinsic::StringLen, 1) if is(0, string) => {
                self.one(call, Tag::Integer, |builder, value| Ok(builder.string_length(value.bits)))
            }
            (Intrinsic::StringByte, 1..=3) if is(0, string) && (1..count).all(|index| is(index, integer)) => {
                self.string_byte(call, wanted)
            }
            (Intrinsic::StringChar, 1) if is(0, integer) => self.one(call, Tag::String, |builder, code| {
                let bound = builder.word(256);
                builder.guard(builder.related(Relation::Below, code.bits, bound), Reason::Range)?;
                Ok(builder.single_byte(code.bits))
            }),
            (Intrinsic::StringSub, 2 | 3) if is(0, string) && (1..count).all(|index| is(index, integer)) => {
                self.substring(call)
            }
            (Intrinsic::TableInsert, 2) if is(0, table) && !types[1].overlaps(Types::NIL) => {
                self.arguments(call).and_then(|[table, value]| {
                    let (length, table, value) = (self.length(table, true)?, self.real(table), self.real(value));
                    let index = self.offset(length, 1);
                    self.append(table.bits, index, value)?;
                    self.give(function, &[])
                })
            }
            (Intrinsic::TableRemove, 1) if is(0, table) => self.pop(call),
            (Intrinsic::TableUnpack, 1) if is(0, table) => return self.unpack(call, wanted),
            _ => return None,
        })
    }

    fn arguments<const N: usize>(&mut self, call: Builtin) -> Flow<[Val; N]> {
        let mut values = [self.nil(); N];
        for (index, value) in values.iter_mut().enumerate().take(call.count) {
            *value = self.read_as(call.function + 1 + index, call.types[index])?;
        }
        Ok(values.map(|value| self.current(value)))
    }

    /// A function of one argument with one result of a known type.
    fn one(&mut self, call: Builtin, tag: Tag, compute: impl FnOnce(&mut Self, Val) -> Flow<Ref>) -> Flow {
        let [argument] = self.arguments(call)?;
        let bits = compute(self, argument)?;
        let result = self.typed(tag, bits);
        self.give(call.function, &[result])
    }

    fn float_function(&mut self, call: Builtin, op: Op) -> Flow {
        self.one(call, Tag::Float, |builder, value| {
            let float = builder.widen(value);
            Ok(builder.pure(op, &[float]))
        })
    }

    fn assert(&mut self, call: Builtin) -> Flow {
        let values: Vec<_> = (1..=call.count).map(|index| self.read(call.function + index)).collect();
        let is_false = self.is(values[0], Types::FALSY);
        self.guard(!is_false, Reason::Type)?;
        self.give(call.function, &values)
    }

    fn type_of(&mut self, call: Builtin) -> Flow {
        let mut kinds = call.types[0].tags().map(Tag::lua_type);
        let kind = kinds.next().filter(|&first| kinds.all(|kind| kind == first));
        let value = self.read(call.function + 1);
        let name = match kind {
            Some(kind) => {
                let alike = Types::ANY
                    .tags()
                    .filter(|tag| tag.lua_type() == kind)
                    .fold(Types::NONE, |types, tag| types | Types::of(tag));
                let is_kind = self.is(value, alike);
                self.guard(is_kind, Reason::Type)?;
                self.word(self.vm.type_name(kind).address() as u64)
            }
            None => {
                self.remembered(Op::Load(Width::Word, Place::StateItem(layout::TAG_NAMES)), &[value.tag], region::NONE)
            }
        };
        let name = self.typed(Tag::String, name);
        self.give(call.function, &[name])
    }

    fn select_values(&mut self, call: Builtin) -> Option<Flow> {
        let selector = self.state.slot(call.function + 1).value.and_then(|value| self.known_value(value))?;
        let values = match (selector.as_integer(), selector.as_string()) {
            (Some(first @ 1..), _) => (first.min(call.count as i64) as usize..call.count)
                .map(|index| self.read(call.function + 1 + index))
                .collect(),
            (_, Some(text)) if text.as_bytes() == b"#" => vec![self.immediate((call.count as i64 - 1).into())],
            _ => return None,
        };
        Some(self.give(call.function, &values))
    }

    fn iterator(&mut self, native: Native<'a>, call: Builtin) -> Option<Flow> {
        let is_pairs = native.intrinsic() == Intrinsic::Pairs;
        let expected = if is_pairs { Intrinsic::Next } else { Intrinsic::IpairsIterator };
        let iterator = native.upvalue(0)?.as_native().filter(|iterator| iterator.intrinsic() == expected)?;
        self.trust(|vm| Some(vm.watch_native(native))).then(|| {
            let [table] = self.arguments(call)?;
            let table = self.real(table);
            if is_pairs {
                self.guard_plain(table.bits, Event::Pairs)?;
            }
            let values = [self.constant(iterator.into()), table, self.immediate((!is_pairs).then_some(0i64).into())];
            self.give(call.function, &values)
        })
    }

    fn guard_lacks(&mut self, table: Val, event: Event) -> Flow {
        if self
            .virtual_of(table)
            .is_some_and(|known| self.vm.field_of(known.shape, self.vm.event_name(event)).is_none())
        {
            return Ok(());
        }
        let is_dictionary =
            self.known_value(table).and_then(|value| value.as_table()).is_some_and(|table| table.is_dictionary());
        let table = self.real(table).bits;
        if is_dictionary || self.site().failures > 0 {
            let name = self.immediate(self.vm.event_name(event).into());
            self.node(Op::Call(helper!(helpers::raw_get)), &[table, name.tag, name.bits]);
            return self.answer(0, Types::NIL).map(drop);
        }
        self.guard(Check::new(Test::Lacks(event.bit()), &[table], region::SHAPE), Reason::Metatable)
    }

    fn set_metatable(&mut self, call: Builtin) -> Flow {
        let [table, metatable] = self.arguments(call)?;
        self.guard_lacks(metatable, Event::Gc)?;
        let (table, metatable) = (self.current(table), self.current(metatable));
        if self.virtual_of(table).is_some_and(|known| known.metatable().types == Types::NIL) {
            self.virtual_mut(table).contents[0] = metatable;
            return self.give(call.function, &[table]);
        }
        let (table, metatable) = (self.real(table), self.real(metatable));
        self.guard_plain(table.bits, Event::Metatable)?;
        let unwatched = Test::Clear(Place::Object(layout::HEADER_STATE), header::WATCHED);
        self.guard(Check::new(unwatched, &[table.bits], region::NONE), Reason::Declined)?;
        self.store(Width::Word, Place::Object(layout::TABLE_METATABLE), &[table.bits], metatable.bits);
        self.barrier(Holder::Field, table.bits, metatable, None);
        self.clobber(region::METATABLE);
        self.assume(&self.has_metatable(table, metatable.bits));
        self.give(call.function, &[table])
    }

    fn get_metatable(&mut self, call: Builtin) -> Flow {
        let [table] = self.arguments(call)?;
        let known = self.virtual_of(table).map(|known| self.current(known.metatable()));
        if let Some(metatable) = known.filter(|metatable| metatable.types.single().is_some()) {
            if metatable.types != Types::NIL {
                self.guard_lacks(metatable, Event::Metatable)?;
            }
            return self.give(call.function, &[metatable]);
        }
        let table = self.real(table);
        let (metatable, none) =
            (self.load(Width::Word, layout::TABLE_METATABLE, table.bits, region::METATABLE), self.word(0));
        self.either(!self.same(metatable, none), |builder, has_one| {
            let result = if has_one { builder.typed(Tag::Table, metatable) } else { builder.nil() };
            if has_one {
                builder.guard_lacks(result, Event::Metatable)?;
            }
            builder.give(call.function, &[result])
        })
    }

    fn raw_get(&mut self, call: Builtin) -> Flow {
        let [table, key] = self.arguments(call)?;
        let arguments = [self.payload(table), key.tag, self.payload(key)];
        self.ask(helper!(helpers::raw_get), &arguments)?;
        let value = self.answer(0, Types::ANY)?;
        self.give(call.function, &[value])
    }

    fn absolute(&mut self, call: Builtin) -> Flow {
        let values = self.arguments::<1>(call)?;
        self.by_number_types(values, &mut |builder, [value]| {
            let bits = if value.types == Types::FLOAT {
                builder.pure(Op::Float(FloatOp::Abs), &[value.bits])
            } else {
                let zero = builder.word(0);
                let negated = builder.compute(WordOp::Sub, zero, value.bits);
                builder.select(builder.related(Relation::Less, value.bits, zero), negated, value.bits)
            };
            builder.give(call.function, &[Val { bits, ..value }])
        })
    }

    fn extreme(&mut self, call: Builtin, is_max: bool) -> Flow {
        let values = self.arguments::<2>(call)?;
        self.by_number_types(values, &mut |builder, [first, second]| {
            let (low, high) = if is_max { (first, second) } else { (second, first) };
            let second_wins = builder.compare_numbers(Relation::Less, low, high)?;
            if (first.types | second.types) == Types::INTEGER {
                let bits = builder.select(second_wins, second.bits, first.bits);
                return builder.give(call.function, &[Val { bits, ..first }]);
            }
            builder.either(second_wins, |builder, second_wins| {
                builder.give(call.function, &[if second_wins { second } else { first }])
            })
        })
    }

    /// The string of one byte.
    fn single_byte(&mut self, byte: Ref) -> Ref {
        self.vm.intern_single_bytes();
        self.remembered(Op::Load(Width::Word, Place::StateItem(layout::SINGLE_BYTES)), &[byte], region::NONE)
    }

    fn byte_at(&mut self, string: Ref, offset: Ref) -> Ref {
        self.remembered(Op::Load(Width::Byte, Place::Byte(layout::STRING_BYTES)), &[string, offset], region::NONE)
    }

    /// A position in a string, counted from its start. It is zero or less if it is before that.
    fn position(&mut self, position: Ref, length: Ref) -> Ref {
        let (zero, after) = (self.word(0), self.offset(length, 1));
        let from_end = self.compute(WordOp::Add, after, position);
        self.select(self.related(Relation::Less, position, zero), from_end, position)
    }

    fn string_byte(&mut self, call: Builtin, wanted: Option<usize>) -> Flow {
        let [string, first, last] = self.arguments(call)?;
        let (length, first) =
            (self.string_length(string.bits), if call.count == 1 { self.word(1) } else { first.bits });
        let offset = self.offset(first, -1);
        let count = if call.count == 3 { wanted.unwrap_or(1).clamp(1, 8) } else { 1 };
        let end = self.offset(offset, count as i64 - 1);
        if call.count == 3 {
            let expected = self.offset(end, 1);
            self.guard(self.same(last.bits, expected), Reason::Range)?;
            self.guard(self.related(Relation::Below, offset, length), Reason::Range)?;
        }
        let read = |builder: &mut Self| {
            let bytes = (0..count as i64).map(|index| {
                let offset = builder.offset(offset, index);
                let byte = builder.byte_at(string.bits, offset);
                builder.typed(Tag::Integer, byte)
            });
            let bytes: Vec<_> = bytes.collect();
            builder.give(call.function, &bytes)
        };
        let is_inside = self.related(Relation::Below, end, length);
        if self.site().failures == 0 || call.count == 3 || call.wants_all {
            return self.guard(is_inside, Reason::Range).and_then(|()| read(self));
        }
        self.either(is_inside, |builder, is_inside| {
            if is_inside {
                return read(builder);
            }
            let (nil, zero) = (builder.nil(), builder.word(0));
            builder.guard(builder.related(Relation::LessEqual, zero, first), Reason::Range)?;
            builder.give(call.function, &[nil])
        })
    }

    fn substring(&mut self, call: Builtin) -> Flow {
        let [string, first, last] = self.arguments(call)?;
        let (length, zero, one) = (self.string_length(string.bits), self.word(0), self.word(1));
        let finish = |builder: &mut Self, bits| {
            let result = builder.typed(Tag::String, bits);
            builder.give(call.function, &[result])
        };
        let general = |builder: &mut Self| {
            let start = builder.position(first.bits, length);
            let start = builder.select(builder.related(Relation::Less, start, one), one, start);
            let end = if call.count == 3 { builder.position(last.bits, length) } else { length };
            let end = builder.select(builder.related(Relation::Less, length, end), length, end);
            let end = builder.select(builder.related(Relation::Less, end, zero), zero, end);
            let start = builder.offset(start, -1);
            let bits = builder.ask(helper!(helpers::substring), &[string.bits, start, end])?;
            finish(builder, bits)
        };
        if call.count == 2 || self.decide(&self.same(first.bits, last.bits)) == Some(false) {
            return general(self);
        }
        let (offset, mut others, mut done) = (self.offset(first.bits, -1), Vec::new(), Vec::new());
        if self.branch(self.same(first.bits, last.bits).once(), &mut others).is_ok()
            && self.branch(self.related(Relation::Below, offset, length).once(), &mut others).is_ok()
        {
            let byte = self.byte_at(string.bits, offset);
            let bits = self.single_byte(byte);
            finish(self, bits)?;
            done.push(self.park());
        }
        if self.merge(others).and_then(|()| general(self)).is_ok() {
            done.push(self.park());
        }
        self.merge(done)
    }

    /// `table.remove` of the last item.
    fn pop(&mut self, call: Builtin) -> Flow {
        let [table] = self.arguments(call)?;
        let table = self.real(table);
        let (length, zero) = (self.length(table, true)?, self.word(0));
        let is_inside = self.has_item(table.bits, length);
        self.either(is_inside, |builder, is_inside| {
            let nil = builder.nil();
            if !is_inside {
                // It reads and clears the key 0, which only a hash part can have.
                let is_dictionary = builder.has_shape(table.bits, perilune_runtime::engine::ShapeId::DICTIONARY);
                builder.guard(!is_dictionary, Reason::Shape)?;
                builder.guard(builder.has_metatable(table, zero), Reason::Metatable)?;
                return builder.give(call.function, &[nil]);
            }
            let value = builder.item(table.bits, length, Types::ANY.without(Types::NIL))?;
            builder.store_item(table.bits, length, nil, Types::ANY);
            builder.give(call.function, &[value])
        })
    }

    /// `table.unpack` of a virtual table, or of one that has just the items that are wanted.
    fn unpack(&mut self, call: Builtin, wanted: Option<usize>) -> Option<Flow> {
        let table = self.state.slot(call.function + 1).value.and_then(|value| self.virtual_of(value));
        let count = table.map(|known| known.items().len()).or(wanted.filter(|&wanted| wanted <= 8))?;
        Some(self.arguments(call).and_then(|[table]| {
            let (length, expected) = (self.length(table, true)?, self.word(count as u64));
            self.guard(self.same(length, expected), Reason::Range)?;
            let table = self.current(table);
            if let Some(items) = self
                .virtual_of(table)
                .filter(|known| known.metatable().types == Types::NIL)
                .map(|known| known.items().to_vec())
            {
                return self.give(call.function, &items);
            }
            let (table, mut items) = (self.real(table).bits, Vec::new());
            for index in (1..=count as i64).rev() {
                let index = self.integer(index);
                if items.is_empty() {
                    let is_inside = self.has_item(table, index);
                    self.guard(is_inside, Reason::Range)?;
                }
                items.insert(0, self.item(table, index, Types::ANY.without(Types::NIL))?);
            }
            self.give(call.function, &items)
        }))
    }
}
