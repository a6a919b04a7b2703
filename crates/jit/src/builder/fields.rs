//! Loads and stores under a name, and the search along metatables.
//!
//! A table that is a constant, such as a class or the globals, is read at compile time and watched. For any other,
//! each shape that has been seen gets a case.

use perilune_runtime::engine::{ShapeId, Template, Then, helpers, layout};
use perilune_runtime::{Event, Member, Str, Table, Tag};

use super::checks::Check;
use super::emit::helper;
use super::facts::{Key, region};
use super::merge::Edge;
use super::state::Val;
use super::{Builder, Flow};
use crate::feedback::{Case, Fallback, seen};
use crate::ir::snapshot::Reason;
use crate::ir::{Holder, Op, Place, Ref, Test, Width};
use crate::types::Types;

const DEEPEST_CLASS: usize = 32;

/// A load under a name that is being built.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub object: Val,
    pub name: Str<'a>,
    pub to: u8,
    pub is_method: bool,
}

fn field_places(slot: u16, fields: &[Ref]) -> [(Place, &[Ref]); 2] {
    [(Place::Object(-1 - i32::from(slot)), fields), (Place::Object(8 * i32::from(slot)), fields)]
}

impl<'a> Builder<'a> {
    pub fn has_shape(&mut self, table: Ref, shape: ShapeId) -> Check {
        let shape = self.word(shape.bits().into());
        self.holds(Width::Half, Place::Object(layout::TABLE_SHAPE), &[table], shape, region::SHAPE)
    }

    pub fn metatable_place(object: Val) -> Place {
        Place::Object(if object.types == Types::TABLE { layout::TABLE_METATABLE } else { layout::USERDATA_METATABLE })
    }

    /// Whether a table or a userdata has this metatable, or none for zero.
    pub fn has_metatable(&self, object: Val, metatable: Ref) -> Check {
        self.holds(Width::Word, Builder::metatable_place(object), &[object.bits], metatable, region::METATABLE)
    }

    /// Exits unless it is plain at a glance that the table has no metamethod for the event.
    pub fn guard_plain(&mut self, table: Ref, event: Event) -> Flow {
        let (object, none) = (self.typed(Tag::Table, table), self.word(0));
        let constant =
            self.known_value(object).and_then(|value| value.as_table()).filter(|table| table.metatable().is_none());
        if self.decide(&self.has_metatable(object, none)) == Some(true)
            || constant.is_some_and(|table| self.trust(|vm| vm.watch_table(table)))
        {
            return Ok(());
        }
        self.guard(Check::new(Test::Plain(event.bit()), &[table], region::SHAPE | region::METATABLE), Reason::Metatable)
    }

    pub fn barrier(&mut self, holder: Holder, object: Ref, value: Val, index: Option<Ref>) {
        if value.types.overlaps(Types::OBJECT) {
            let tag = if value.types.within(Types::OBJECT) { self.word(Tag::Table as u64) } else { value.tag };
            self.node(
                Op::Barrier(holder),
                &[object, tag, value.bits, index.unwrap_or(tag)][..3 + usize::from(index.is_some())],
            );
        }
    }

    /// A record's field as it is stored, which exits unless it is `expected`.
    fn field(&mut self, table: Ref, name: Str<'_>, slot: u16, expected: Types) -> Flow<Val> {
        if let Some(known) = self.state.facts.find(Key::Field(name.address()), &[table]) {
            let known = self.current(known);
            return self.expect(
                known,
                if known.types.overlaps(expected) { expected } else { Types::ANY.without(Types::NIL) | expected },
            );
        }
        let fields = self.load(Width::Word, layout::TABLE_FIELDS, table, region::FIELDS);
        let value = self.load_value(field_places(slot, &[fields]), Types::ANY, expected)?;
        self.state.facts.add(Key::Field(name.address()), &[table], value, region::field(name));
        Ok(value)
    }

    /// The raw value under a name in a table that is virtual or a constant record. It is nil exactly if that is so now,
    /// unless the table has no metatable to go on to. `None`, having emitted nothing, for another table.
    pub fn static_field(&mut self, holder: Val, name: Str<'_>, expected: Types) -> Option<Flow<Val>> {
        if let Some(table) = self.virtual_of(holder) {
            let value = self
                .vm
                .field_of(table.shape, name)
                .map(|field| self.current(table.contents[1 + usize::from(field.slot)]));
            let is_last = table.metatable().types == Types::NIL;
            let value = value.unwrap_or_else(|| self.nil());
            return (is_last || value.types == Types::NIL || !value.types.overlaps(Types::NIL)).then_some(Ok(value));
        }
        let table = self.known_value(holder)?.as_table().filter(|&table| self.trust(|vm| vm.watch_table(table)))?;
        let (value, Some(field)) = (table.get_short(self.vm, name), table.find_field(self.vm, name)) else {
            let is_unchanged = self.has_shape(holder.bits, table.shape());
            return Some(self.guard(is_unchanged, Reason::Shape).map(|()| self.nil()));
        };
        if !value.is_nil() && self.trust(|vm| vm.watch_field(field)) {
            return Some(Ok(self.constant(value)));
        }
        let expected = match table.metatable() {
            None => expected | Types::of(value.tag()),
            Some(_) if value.is_nil() => Types::NIL,
            Some(_) => expected.without(Types::NIL) | Types::of(value.tag()),
        };
        Some(self.field(holder.bits, name, field.slot, expected))
    }

    /// The metatable, or nil, of a value for which [`Builder::static_field`] has answered, or of a string.
    fn static_metatable(&mut self, holder: Val) -> Val {
        if let Some(table) = self.virtual_of(holder) {
            return self.current(table.metatable());
        }
        let sample = self.known_value(holder).unwrap_or(self.vm.event_name(Event::Index).into());
        self.constant(self.vm.metatable(sample).into())
    }

    /// The metamethod in a metatable that is nil, virtual or a constant, as one of the same. `None` for another.
    pub fn static_handler(&mut self, metatable: Val, event: Event) -> Option<Flow<Val>> {
        if metatable.types == Types::NIL {
            return Some(Ok(metatable));
        }
        let now =
            self.known_value(metatable).and_then(|value| value.as_table()).map(|table| table.handler(self.vm, event));
        let handler = self.static_field(metatable, self.vm.event_name(event), Types::NONE)?;
        match (handler, now) {
            (Ok(handler), _) if self.is_virtual(handler) || self.known_value(handler).is_some() => Some(Ok(handler)),
            (Ok(handler), Some(now)) if now.tag().is_object() && handler.types == Types::of(now.tag()) => {
                let now = self.constant(now);
                Some(self.guard(self.same(handler.bits, now.bits), Reason::Metatable).map(|()| now))
            }
            (Ok(_), _) => None,
            (Err(dead), _) => Some(Err(dead)),
        }
    }

    /// Goes on if the object's metatable is as it was seen, with its metamethod or nil. The object is not virtual.
    pub fn seen_handler(
        &mut self,
        object: Val,
        fallback: Fallback,
        event: Event,
        mut others: Option<&mut Vec<Edge>>,
    ) -> Flow<Val> {
        let none = self.word(0);
        let Fallback::Handler { metatable, shape, handler } = fallback else {
            self.attempt(self.has_metatable(object, none), others, Reason::Metatable)?;
            return Ok(self.nil());
        };
        if let Some(known) = metatable
            .map(|known| known.value(self.vm))
            .filter(|known| known.as_table().is_some_and(|table| self.can_watch(table)))
        {
            let known = self.constant(known);
            self.attempt(self.has_metatable(object, known.bits), others, Reason::Metatable)?;
            return self.static_handler(known, event).unwrap_or_else(|| self.exit(Reason::Metatable));
        }
        // Each object may have a metatable of its own, so it is what the metatable holds that counts.
        let table =
            self.remembered(Op::Load(Width::Word, Builder::metatable_place(object)), &[object.bits], region::METATABLE);
        self.attempt(!self.same(table, none), others.as_deref_mut(), Reason::Metatable)?;
        let is_alike = self.has_shape(table, shape);
        self.attempt(is_alike, others.as_deref_mut(), Reason::Metatable)?;
        let (name, handler) =
            (self.vm.event_name(event), self.constant(handler.map(|known| known.value(self.vm)).into()));
        if shape == ShapeId::DICTIONARY {
            let tag = self.word(Tag::String as u64);
            let name = self.word(name.address() as u64);
            self.node(Op::Call(helper!(helpers::raw_get)), &[table, tag, name]);
            let found = self.answer(0, handler.types)?;
            if handler.types != Types::NIL {
                self.attempt(self.same(found.bits, handler.bits), others, Reason::Metatable)?;
            }
        } else if let Some(field) = self.vm.field_of(shape, name) {
            let fields = [self.load(Width::Word, layout::TABLE_FIELDS, table, region::FIELDS)];
            let [tag, bits] = field_places(field.slot, &fields);
            self.attempt(
                self.holds(Width::Byte, tag.0, tag.1, handler.tag, region::field(name)),
                others.as_deref_mut(),
                Reason::Metatable,
            )?;
            if handler.types != Types::NIL {
                self.attempt(
                    self.holds(Width::Word, bits.0, bits.1, handler.bits, region::field(name)),
                    others,
                    Reason::Metatable,
                )?;
            }
        }
        Ok(handler)
    }

    fn can_watch(&mut self, table: Table<'_>) -> bool {
        self.trust(|vm| vm.watch_table(table))
    }

    pub fn finish_get(&mut self, object: Val, to: u8, is_method: bool, value: Val) -> Flow {
        if is_method {
            self.write(self.register(to) + 1, object);
        }
        self.write(self.register(to), value);
        Ok(())
    }

    fn found(&mut self, lookup: Lookup<'_>, value: Val) -> Flow {
        self.finish_get(lookup.object, lookup.to, lookup.is_method, value)
    }

    fn expected_result(&self) -> Types {
        Some(self.site().result).filter(|types| !types.is_empty()).unwrap_or(Types::ANY)
    }

    /// Looks the name up at run time, from a table on.
    fn search(&mut self, lookup: Lookup<'_>, table: Val) -> Flow {
        if self.site().saw(seen::METAMETHOD) {
            return self.interpret();
        }
        let arguments = [self.real(table).bits, self.word(lookup.name.address() as u64)];
        self.ask(helper!(helpers::get_name), &arguments)?;
        let value = self.answer(0, self.expected_result())?;
        self.found(lookup, value)
    }

    /// Goes on with the `__index` that `holder`, which lacks the name, has led to.
    fn inherit(&mut self, lookup: Lookup<'a>, mut holder: Val, mut handler: Val) -> Flow {
        for _ in 0..DEEPEST_CLASS {
            match handler.types {
                Types::NIL if holder.types == Types::TABLE => return self.found(lookup, handler),
                Types::TABLE => holder = handler,
                _ => {
                    let native = self.known_value(handler).and_then(|value| value.as_native());
                    match native.and_then(|native| native.member(self.vm, lookup.name.into())) {
                        Some(Member::Constant(value)) => {
                            let value = self.constant(value);
                            return self.found(lookup, value);
                        }
                        Some(Member::Accessor(getter)) => handler = self.constant(getter),
                        None => {}
                    }
                    let name = self.immediate(lookup.name.into());
                    let receiver = lookup.is_method.then(|| (self.register(lookup.to) + 1, lookup.object));
                    return self.call_handler(handler, [holder, name], Then::Store, receiver);
                }
            }
            let Some(value) = self.static_field(holder, lookup.name, self.site().result).transpose()? else { break };
            let metatable = self.static_metatable(holder);
            if value.types != Types::NIL || metatable.types == Types::NIL {
                return self.found(lookup, value);
            }
            let Some(next) = self.static_handler(metatable, Event::Index).transpose()? else { break };
            handler = next;
        }
        self.search(lookup, holder)
    }

    pub fn get_named(&mut self, lookup: Lookup<'a>) -> Flow {
        let (object, name, site) = (lookup.object, lookup.name, self.site());
        if object.types == Types::STRING {
            let metatable = self.static_metatable(object);
            return match self.static_handler(metatable, Event::Index).transpose()? {
                Some(handler) => self.inherit(lookup, object, handler),
                None => self.interpret(),
            };
        } else if object.types != Types::TABLE && object.types != Types::of(Tag::Userdata) {
            return self.interpret();
        }
        let is_constant =
            self.known_value(object).and_then(|value| value.as_table()).is_some_and(|table| self.can_watch(table));
        let is_static = |table: &super::objects::Virtual| {
            let own = self
                .vm
                .field_of(table.shape, name)
                .map_or(Types::NIL, |field| self.current(table.contents[1 + usize::from(field.slot)]).types);
            let metatable = self.current(table.metatable());
            let is_known = self.is_virtual(metatable) || self.known_value(metatable).is_some();
            !own.overlaps(Types::NIL) || metatable.types == Types::NIL || (own == Types::NIL && is_known)
        };
        if is_constant || self.virtual_of(object).is_some_and(is_static) {
            return self.inherit(lookup, object, object);
        }
        let known = self.state.facts.find(Key::Field(name.address()), &[object.bits]).map(|known| self.current(known));
        if let Some(known) = known.filter(|known| !known.types.overlaps(Types::NIL)) {
            return self.found(lookup, known);
        }
        let object = self.real(object);
        let lookup = Lookup { object, ..lookup };
        let cases = self.possible_cases(object, site.cases());
        if cases.is_empty() {
            return if object.types == Types::TABLE { self.search(lookup, object) } else { self.interpret() };
        }
        self.by_cases(&cases, |builder, case, mut others| {
            if object.types == Types::TABLE {
                let is_case = builder.has_shape(object.bits, case.shape);
                builder.attempt(is_case, others.as_deref_mut(), Reason::Shape)?;
            }
            let mut fall_back = |builder: &mut Self| {
                let handler = builder.seen_handler(object, case.fallback, Event::Index, others.as_deref_mut())?;
                builder.inherit(lookup, object, handler)
            };
            let Some(field) = builder.vm.field_of(case.shape, name) else { return fall_back(builder) };
            if case.fallback == Fallback::Unneeded {
                let expected = Some(site.result.without(Types::NIL)).filter(|types| !types.is_empty());
                let value =
                    builder.field(object.bits, name, field.slot, expected.unwrap_or(Types::ANY.without(Types::NIL)))?;
                return builder.found(lookup, value);
            }
            let value = builder.field(object.bits, name, field.slot, Types::ANY)?;
            if case.fallback == Fallback::NoMetatable && cases.len() == 1 {
                return builder
                    .seen_handler(object, case.fallback, Event::Index, None)
                    .and_then(|_| builder.found(lookup, value));
            }
            let is_nil = builder.is(value, Types::NIL);
            if !case.own {
                return builder.guard(is_nil, Reason::Type).and_then(|()| fall_back(builder));
            }
            builder.either(!is_nil, |builder, is_own| {
                if !is_own {
                    return fall_back(builder);
                }
                let value = builder.expect(value, site.result.without(Types::NIL))?;
                builder.found(lookup, value)
            })
        })
    }

    /// The cases that an object may be in. None if a general lookup has to do.
    fn possible_cases(&mut self, object: Val, cases: &[Case]) -> Vec<Case> {
        let has_varied = cases.len() > 1 || self.frame().proto.is_polymorphic_at(self.frame().pc);
        let is_known = self
            .state
            .facts
            .find(Key::Result(Op::Load(Width::Half, Place::Object(layout::TABLE_SHAPE))), &[object.bits]);
        if self.hedges
            && has_varied
            && is_known.is_none()
            && object.types == Types::TABLE
            && !self.site().saw(seen::METAMETHOD)
        {
            return Vec::new();
        }
        let mut possible = Vec::new();
        for case in cases.iter().filter(|case| (case.shape == ShapeId::NONE) != (object.types == Types::TABLE)) {
            if case.shape == ShapeId::DICTIONARY {
                return Vec::new();
            }
            let lives = |shape| shape == ShapeId::NONE || self.vm.field_count(shape).is_some();
            if lives(case.shape) && !matches!(case.fallback, Fallback::Handler { shape, .. } if !lives(shape)) {
                let is_case = self.has_shape(object.bits, case.shape);
                possible.extend((case.shape == ShapeId::NONE || self.decide(&is_case) != Some(false)).then_some(*case));
            }
        }
        possible
    }

    /// Builds each case, giving all but the last a list for the paths that are not in it, and joins them.
    pub fn by_cases<C: Copy>(
        &mut self,
        cases: &[C],
        mut build: impl FnMut(&mut Self, C, Option<&mut Vec<Edge>>) -> Flow,
    ) -> Flow {
        let mut done = Vec::new();
        for (index, &case) in cases.iter().enumerate() {
            let mut others = Vec::new();
            if build(self, case, Some(&mut others).filter(|_| index + 1 < cases.len())).is_ok() {
                done.push(self.park());
            }
            if self.merge(others).is_err() {
                break;
            }
        }
        self.merge(done)
    }

    /// Whether a virtual table has no metamethod for an event, guarding it if need be.
    pub fn is_virtually_plain(&mut self, table: Val, event: Event) -> Flow<bool> {
        let metatable = self.static_metatable(table);
        Ok(self.static_handler(metatable, event).transpose()?.is_some_and(|handler| handler.types == Types::NIL))
    }

    pub fn set_named(&mut self, object: Val, name: Str<'a>, value: Val) -> Flow {
        let site = self.site();
        if let Some(shape) = self.virtual_of(object).map(|table| table.shape)
            && self.is_virtually_plain(object, Event::NewIndex)?
        {
            let (value, fields) = (self.current(value), self.virtual_mut(object).fields);
            if let Some(field) = self.vm.field_of(shape, name) {
                self.virtual_mut(object).contents[1 + usize::from(field.slot)] = value;
                return Ok(());
            } else if let Some(child) =
                self.vm.transition(self.root, shape, name).filter(|_| fields < Template::MOST_FIELDS)
            {
                let table = self.virtual_mut(object);
                table.contents.insert(1 + fields, value);
                (table.shape, table.fields) = (child, fields + 1);
                return Ok(());
            }
        }
        let (object, value) = (self.real(object), self.real(value));
        // A constant record keeps its fields where they are, whatever it gains.
        let constant = self
            .known_value(object)
            .and_then(|value| value.as_table())
            .filter(|table| table.find_field(self.vm, name).is_some());
        if let Some(table) = constant.filter(|&table| !site.saw(seen::METATABLE) && self.can_watch(table)) {
            return self.store_field(object.bits, table.shape(), name, value);
        }
        let cases = self.possible_cases(object, site.cases());
        let is_cached = |case: &Case| {
            self.vm.field_of(case.shape, name).is_some() || self.vm.transition(self.root, case.shape, name).is_some()
        };
        if cases.is_empty() || site.saw(seen::METATABLE) || !cases.iter().all(is_cached) {
            let name = self.immediate(name.into());
            return self.set_by_helper(object, name, value, helpers::CONSTANT_KEY);
        }
        self.by_cases(&cases, |builder, case, others| {
            let is_case = builder.has_shape(object.bits, case.shape);
            builder.attempt(is_case, others, Reason::Shape)?;
            builder.store_field(object.bits, case.shape, name, value)
        })
    }

    /// The table has the shape, or one that extends it if that has the field.
    fn store_field(&mut self, table: Ref, shape: ShapeId, name: Str<'_>, value: Val) -> Flow {
        let known = self.state.facts.find(Key::Field(name.address()), &[table]);
        let mut before = known.map_or(Types::ANY, |known| self.current(known).types);
        let slot = if let Some(field) = self.vm.field_of(shape, name) {
            let (fields, nil) =
                ([self.load(Width::Word, layout::TABLE_FIELDS, table, region::FIELDS)], self.word(Tag::Nil as u64));
            let [(place, address), _] = field_places(field.slot, &fields);
            let is_vacant = self.holds(Width::Byte, place, address, nil, region::VOLATILE);
            if !self.vm.is_overwritten(field) {
                // Other code may rely on this field's never changing, so only the interpreter replaces a value.
                self.guard(is_vacant, Reason::Type)?;
                self.guard_plain(table, Event::NewIndex)?;
                before = Types::NIL;
            } else if before.overlaps(Types::NIL) && self.site().saw(seen::VACANT) {
                self.guard_plain(table, Event::NewIndex)?;
            } else if before.overlaps(Types::NIL) {
                self.guard(!is_vacant, Reason::Type)?;
            }
            field.slot
        } else {
            let child = self.vm.transition(self.root, shape, name).expect("the transition has been made");
            let slot = self.vm.field_of(child, name).expect("the child has the field").slot;
            self.guard_plain(table, Event::NewIndex)?;
            self.exiting_node(Op::AddField { shape: child.bits(), slot }, &[table], Reason::Declined);
            self.clobber(region::SHAPE | region::FIELDS);
            let is_child = self.has_shape(table, child);
            self.assume(&is_child);
            before = Types::NIL;
            slot
        };
        let fields = self.load(Width::Word, layout::TABLE_FIELDS, table, region::FIELDS);
        self.store_value(field_places(slot, &[fields]), value, before);
        self.barrier(Holder::Field, table, value, None);
        self.clobber(region::field(name));
        self.state.facts.add(Key::Field(name.address()), &[table], value, region::field(name));
        Ok(())
    }
}
