//! Loads and stores under computed keys, the length of a table, and constructors' lists.

use perilune_bytecode::{Count, Operand};
use perilune_runtime::engine::{ShapeId, Template, flag, helpers, layout};
use perilune_runtime::{Event, Str};

use super::checks::Check;
use super::emit::helper;
use super::facts::{Key, region};
use super::fields::Lookup;
use super::state::{Top, Val};
use super::{Builder, Flow};
use crate::feedback::seen;
use crate::ir::snapshot::Reason;
use crate::ir::{Holder, Op, Place, Ref, Relation, Test, Width, WordOp};
use crate::types::Types;

const ITEM_TAG: Place = Place::Byte(0);

impl<'a> Builder<'a> {
    /// Where an item's tag is, and its payload. Tags run downwards, and tables share the negated index.
    fn item_addresses(&mut self, table: Ref, index: Ref) -> [[Ref; 2]; 2] {
        let (array, zero) = (self.load(Width::Word, layout::TABLE_ARRAY, table, region::ARRAY), self.word(0));
        [[array, self.compute(WordOp::Sub, zero, index)], [array, index]]
    }

    fn as_name(&self, key: Val) -> Option<Str<'a>> {
        self.known_value(key)?.as_string().filter(|name| name.is_short())
    }

    /// Whether an index is within the length of the array part.
    pub fn has_item(&mut self, table: Ref, index: Ref) -> Check {
        let (slot, length) =
            (self.offset(index, -1), self.load(Width::Half, layout::TABLE_LENGTH, table, region::LENGTH));
        self.related(Relation::Below, slot, length)
    }

    /// The item at an index within the length, which exits unless it is `expected`.
    pub fn item(&mut self, table: Ref, index: Ref, expected: Types) -> Flow<Val> {
        if let Some(known) = self.state.facts.find(Key::Item, &[table, index]) {
            return self.expect(known, expected);
        }
        let [tag, bits] = self.item_addresses(table, index);
        let value = self.load_value([(ITEM_TAG, &tag), (Place::Item, &bits)], Types::ANY, expected)?;
        self.state.facts.add(Key::Item, &[table, index], value, region::ITEM);
        Ok(value)
    }

    pub fn length(&mut self, table: Val, asks_metatable: bool) -> Flow<Ref> {
        let is_whole = |builder: &Self, items: &[Val]| {
            items.last().is_none_or(|&last| !builder.current(last).types.overlaps(Types::NIL))
        };
        let known =
            self.virtual_of(table).filter(|known| is_whole(self, known.items())).map(|known| known.items().len());
        if let Some(length) = known
            && (!asks_metatable || self.is_virtually_plain(table, Event::Length)?)
        {
            return Ok(self.word(length as u64));
        }
        let table = self.real(table).bits;
        if asks_metatable {
            self.guard_plain(table, Event::Length)?;
        }
        if self.state.facts.find(Key::Result(Op::Border), &[table]).is_none() {
            // Finding the border may drop nils from the end of the array.
            self.clobber(region::LENGTH);
        }
        Ok(self.remembered(Op::Border, &[table], region::ITEM))
    }

    pub fn get(&mut self, object: Val, operand: Operand, to: u8, is_method: bool) -> Flow {
        let site = self.site();
        let key = self.operand(operand, self.likely(operand, site.operands[1]))?;
        if let Some(name) = self.as_name(key) {
            return self.get_named(Lookup { object, name, to, is_method });
        } else if object.types != Types::TABLE || site.saw(seen::METAMETHOD) {
            return self.interpret();
        }
        let index = self.known_value(key).and_then(|key| key.as_integer());
        if let Some((table, index)) = self.virtual_of(object).zip(index) {
            let item = table.items().get(index.wrapping_sub(1) as usize).map(|&item| self.current(item));
            let value = item.unwrap_or_else(|| self.nil());
            if !value.types.overlaps(Types::NIL) || self.is_virtually_plain(object, Event::Index)? {
                return self.finish_get(object, to, is_method, value);
            }
        }
        let (table, expected) = (self.real(object).bits, if site.result.is_empty() { Types::ANY } else { site.result });
        let by_helper = |builder: &mut Self| {
            let arguments = [table, key.tag, builder.payload(key)];
            builder.ask(helper!(helpers::get), &arguments)?;
            builder.answer(0, expected)
        };
        let value = if key.types != Types::INTEGER || site.saw(seen::METATABLE) || !site.saw(seen::ITEM | seen::BEYOND)
        {
            by_helper(self)?
        } else {
            if expected.overlaps(Types::NIL) {
                self.guard_plain(table, Event::Index)?;
            }
            if self.state.facts.find(Key::Item, &[table, key.bits]).is_none() {
                let is_inside = self.has_item(table, key.bits);
                if site.saw(seen::BEYOND | seen::HASHED) {
                    return self.either(is_inside, |builder, is_inside| {
                        let value = if is_inside {
                            builder.item(table, key.bits, expected)?
                        } else if site.saw(seen::HASHED) || !expected.overlaps(Types::NIL) {
                            by_helper(builder)?
                        } else {
                            let is_dictionary = builder.has_shape(table, ShapeId::DICTIONARY);
                            builder.guard(!is_dictionary, Reason::Shape).map(|()| builder.nil())?
                        };
                        builder.finish_get(object, to, is_method, value)
                    });
                }
                self.guard(is_inside, Reason::Range)?;
            }
            self.item(table, key.bits, expected)?
        };
        self.finish_get(object, to, is_method, value)
    }

    pub fn set(&mut self, object: Val, operand: Operand, value: Operand) -> Flow {
        let site = self.site();
        if object.types != Types::TABLE || site.saw(seen::METAMETHOD) {
            return self.interpret();
        }
        let key = self.operand(operand, self.likely(operand, site.operands[1]))?;
        let value = self.operand(
            value,
            Some(self.likely(value, site.operands[2])).filter(|types| types.single().is_some()).unwrap_or(Types::ANY),
        )?;
        if let Some(name) = self.as_name(key).filter(|_| matches!(operand, Operand::String(_))) {
            return self.set_named(object, name, value);
        }
        let index = self.known_value(key).and_then(|key| key.as_integer());
        if let Some((table, index)) = self.virtual_of(object).zip(index) {
            let (slot, length, first) = (index.wrapping_sub(1) as usize, table.items().len(), 1 + table.fields);
            let appends = slot == length && slot < table.template.items() && !value.types.overlaps(Types::NIL);
            if (slot < length || appends) && self.is_virtually_plain(object, Event::NewIndex)? {
                let (value, contents) = (self.current(value), &mut self.virtual_mut(object).contents);
                if appends {
                    contents.push(value)
                } else {
                    contents[first + slot] = value
                }
                return Ok(());
            }
        }
        let (object, value) = (self.real(object), self.real(value));
        let is_irregular = site.saw(seen::HASHED | seen::BEYOND | seen::SKIPS);
        if key.types != Types::INTEGER || site.saw(seen::METATABLE) || !site.saw(seen::ITEM | seen::APPEND) {
            return self.set_by_helper(object, key, value, 0);
        }
        let (table, index) = (object.bits, key.bits);
        let before = self.state.facts.find(Key::Item, &[table, index]).map(|known| self.current(known).types);
        if let Some(before) = before.filter(|before| !before.overlaps(Types::NIL)) {
            self.store_item(table, index, value, before);
            return Ok(());
        } else if site.saw(seen::APPEND) && !is_irregular && !value.types.overlaps(Types::NIL) {
            return self.append(table, index, value);
        }
        let store = |builder: &mut Self| {
            if site.saw(seen::VACANT) && site.saw(seen::SKIPS) {
                builder.guard_plain(table, Event::NewIndex)?;
                return builder.either(Builder::skips_nothing(table), |builder, skips_nothing| {
                    if !skips_nothing {
                        return builder.set_by_helper(object, key, value, 0);
                    }
                    builder.store_item(table, index, value, Types::ANY);
                    Ok(())
                });
            } else if site.saw(seen::VACANT) {
                builder.guard_holes_fillable(table)?;
            } else {
                let ([address, _], nil) = (builder.item_addresses(table, index), builder.word(0));
                builder.guard(!builder.holds(Width::Byte, ITEM_TAG, &address, nil, region::VOLATILE), Reason::Type)?;
            }
            builder.store_item(table, index, value, Types::ANY);
            Ok(())
        };
        let is_inside = self.has_item(table, index);
        if !is_irregular && !site.saw(seen::APPEND) {
            return self.guard(is_inside, Reason::Range).and_then(|()| store(self));
        }
        self.either(
            is_inside,
            |builder, is_inside| if is_inside { store(builder) } else { builder.set_by_helper(object, key, value, 0) },
        )
    }

    pub fn guard_holes_fillable(&mut self, table: Ref) -> Flow {
        self.guard_plain(table, Event::NewIndex)?;
        self.guard(Builder::skips_nothing(table), Reason::Declined)
    }

    fn skips_nothing(table: Ref) -> Check {
        Check::new(Test::Clear(Place::Object(layout::TABLE_FLAGS), flag::SKIPS), &[table], region::FLAGS)
    }

    /// Stores a value that is not nil at an index within the array or just after it.
    pub fn append(&mut self, table: Ref, index: Ref, value: Val) -> Flow {
        self.guard_holes_fillable(table)?;
        self.exiting_node(Op::Append, &[table, index], Reason::Range);
        self.clobber(region::LENGTH | region::ARRAY);
        self.store_item(table, index, value, Types::ANY);
        Ok(())
    }

    pub fn store_item(&mut self, table: Ref, index: Ref, value: Val, before: Types) {
        let [tag, bits] = self.item_addresses(table, index);
        self.store_value([(ITEM_TAG, &tag), (Place::Item, &bits)], value, before);
        self.barrier(Holder::Item, table, value, Some(index));
        self.clobber(region::ITEM);
        // A nil may yet be dropped from the end of the array, and then its index is no longer within the length.
        if !value.types.overlaps(Types::NIL) {
            self.state.facts.add(Key::Item, &[table, index], value, region::ITEM);
        }
    }

    pub fn set_by_helper(&mut self, table: Val, key: Val, value: Val, options: usize) -> Flow {
        let arguments = [self.payload(table), self.tags(key, value, options), self.payload(key), self.payload(value)];
        self.ask(helper!(helpers::set), &arguments)?;
        let fields = match self.as_name(key) {
            Some(name) => region::field(name),
            None if key.types.overlaps(Types::STRING) => region::ANY_FIELD,
            None => region::NONE,
        };
        self.clobber(fields | region::SHAPE | region::FIELDS | region::LENGTH | region::ARRAY | region::ITEM);
        Ok(())
    }

    pub fn set_list(&mut self, table: u8, count: Count, offset: usize) -> Flow {
        let first = self.register(table) + 1;
        let (count, table) = (self.list_length(first, count)?, self.read_as(first - 1, Types::TABLE)?);
        let is_next = self.virtual_of(table).is_some_and(|known| known.items().len() == offset);
        // Where holes change how the length is found, only the runtime makes a list that has one.
        let marks_holes = self.frame().proto.prototype().version.seeks_border_from_middle();
        let is_plain = !marks_holes || (offset == 0 && !self.site().saw(seen::VACANT));
        if let Some(count) = count.filter(|count| is_next && is_plain && offset + count <= Template::MOST_ITEMS) {
            let mut values: Vec<_> = (first..first + count).map(|slot| self.read(slot)).collect();
            if marks_holes {
                for value in values.iter_mut().rev().skip(1) {
                    *value = self.expect(*value, Types::ANY.without(Types::NIL))?;
                }
            }
            self.virtual_mut(table).contents.extend(values);
        } else {
            (first..count.map_or(self.state.slots.len(), |count| first + count)).for_each(|slot| self.flush(slot));
            let (table, address) = (self.payload(table), self.slot_address(first));
            let count = if let Some(count) = count { self.word(count as u64) } else { self.count_to_top(address) };
            let offset = self.word(offset as u64);
            self.ask(helper!(helpers::set_list), &[table, address, count, offset])?;
            self.clobber(region::LENGTH | region::ARRAY | region::ITEM);
        }
        self.state.top = Top::None;
        Ok(())
    }
}
