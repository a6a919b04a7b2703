//! What can be known or checked of a metatable, and of any table that is a constant or virtual.
//!
//! A table that is a constant, such as a class or the globals, is read at compile time and watched.

use perilune_runtime::engine::{ShapeId, helpers};
use perilune_runtime::{Event, Str, Table, Tag};

use super::probes;
use crate::builder::Flow;
use crate::builder::emitter::{Check, Join, Key, Location, Paths, ValueLocation, helper};
use crate::builder::frame::{AbstractFrame, Edge, Position};
use crate::builder::value::Val;
use crate::feedback::{Fallback, seen};
use crate::ir::Ref;
use crate::ir::snapshot::Reason;
use crate::types::Types;

/// The table, if the value is a constant record that can be watched, which it then is.
pub fn watched_table<'a>(frame: &mut AbstractFrame<'a>, value: Val) -> Option<Table<'a>> {
    let table = frame.known_value(value)?.as_table()?;
    frame.assumptions.watch_table(table).then_some(table)
}

/// Exits if the table may have a metamethod for the event. Only a site that has had to search a metatable does so.
pub fn guard_plain(frame: &mut AbstractFrame<'_>, table: Ref, event: Event) -> Flow {
    let has_none = Check::holds(Location::table_metatable(table), 0);
    let is_known_to_have_none = frame.ir.decide(has_none);
    if is_known_to_have_none == Some(true) {
        return Ok(());
    }
    let object = frame.ir.typed(Tag::Table, table);
    if let Some(constant) = frame.known_value(object).and_then(|value| value.as_table())
        && constant.metatable().is_none()
        && frame.assumptions.watch_table(constant)
    {
        return Ok(());
    }
    let Position { function, pc, .. } = frame.position;
    let site = &function.sites.borrow()[pc];
    if site.saw(seen::SEARCHED_METATABLE) {
        let handler = search_for_handler(frame, table, event)?;
        let is_nil = frame.is(handler, Types::NIL);
        return frame.guard(is_nil, Reason::Metatable);
    }
    let may_have_one = is_known_to_have_none.is_some() || site.saw(seen::ANY_METATABLE) || site.failures > 0;
    frame.guard(if may_have_one { Check::is_plain(table, event.bit()) } else { has_none }, Reason::Metatable)
}

/// A table's metamethod, or nil. If the metatable's shape does not rule one out, it is probed as a dictionary.
fn search_for_handler(frame: &mut AbstractFrame<'_>, table: Ref, event: Event) -> Flow<Val> {
    let mut join = Join::default();
    let mut others = Paths::new();
    let none = frame.ir.branch(Check::is_plain(table, event.bit()), &mut others).map(|()| frame.ir.nil());
    join.arrive(&mut frame.ir, none);
    if frame.ir.merge(others).is_ok() {
        let metatable = frame.ir.load(Location::table_metatable(table));
        let found = dictionary_field(frame, metatable, frame.vm.event_name(event));
        join.arrive(&mut frame.ir, found);
    }
    join.finish(&mut frame.ir)
}

/// Whether a virtual table has no metamethod for an event, guarding that if need be.
pub fn is_virtually_plain(frame: &mut AbstractFrame<'_>, table: Val, event: Event) -> Flow<bool> {
    let metatable = static_metatable(frame, table);
    Ok(static_handler(frame, metatable, event)?.is_some_and(|handler| handler.types == Types::NIL))
}

pub fn raw_get(frame: &mut AbstractFrame<'_>, table: Ref, key: Val, expected: Types) -> Flow<Val> {
    let arguments = [table, key.tag, frame.payload(key)];
    if key.types.overlaps(Types::STRING) && frame.known_value(key).is_none() {
        // Hashing a long string is work that may pass a limit.
        frame.ask(helper!(helpers::raw_get), &arguments)?;
    } else {
        frame.ir.call(helper!(helpers::raw_get), &arguments);
    }
    frame.answer(0, expected)
}

pub fn field_location(frame: &mut AbstractFrame<'_>, table: Ref, slot: u16) -> ValueLocation {
    let fields = frame.ir.load(Location::fields(table));
    let (start, offset) = frame.ir.as_offset(fields).unwrap_or((fields, 0));
    ValueLocation::in_columns(start, offset as i32, slot.into())
}

/// What is known of a table's own value under a name.
pub fn known_field(frame: &AbstractFrame<'_>, table: Ref, name: Str<'_>) -> Option<Val> {
    frame.ir.recall(Key::Field(name.address()), &[table]).map(|known| frame.current(known))
}

/// A record's field as it is stored, which exits unless it is `expected`.
pub fn field(frame: &mut AbstractFrame<'_>, table: Ref, name: Str<'_>, slot: u16, expected: Types) -> Flow<Val> {
    if let Some(known) = known_field(frame, table, name) {
        // What is known beats what has been seen, but nil still has to be ruled out.
        let expected = if known.types.overlaps(expected) { expected } else { expected | Types::NOT_NIL };
        return frame.expect(known, expected);
    }
    let location = field_location(frame, table, slot);
    let value = frame.load_value(location, Types::ANY, expected)?;
    let region = frame.ir.region_of(name);
    frame.ir.remember(Key::Field(name.address()), &[table], value, region);
    Ok(value)
}

/// The own value under a name of a table that is most likely a dictionary. It may be nil.
pub fn dictionary_field(frame: &mut AbstractFrame<'_>, table: Ref, name: Str<'_>) -> Flow<Val> {
    match known_field(frame, table, name) {
        Some(known) => Ok(known),
        None => probes::own_value_in_dictionary(&mut frame.ir, table, name),
    }
}

/// A virtual table's own value under a name, if it has the field.
pub fn virtual_field(frame: &AbstractFrame<'_>, table: Val, name: Str<'_>) -> Option<Val> {
    let table = frame.virtual_of(table)?;
    let field = frame.vm.field_of(table.table().shape, name)?;
    Some(frame.current(table.fields()[usize::from(field.slot)]))
}

/// The own value under a name of a table that is virtual or a constant record. Whether it is nil is known, unless the
/// table has no metatable to go on to. `None`, having emitted nothing, for another table.
pub fn static_field(frame: &mut AbstractFrame<'_>, holder: Val, name: Str<'_>, expected: Types) -> Flow<Option<Val>> {
    if let Some(table) = frame.virtual_of(holder) {
        let is_last = table.metatable().types == Types::NIL;
        let value = virtual_field(frame, holder, name).unwrap_or_else(|| frame.ir.nil());
        return Ok((is_last || value.types == Types::NIL || !value.may_be_nil()).then_some(value));
    }
    let Some(table) = watched_table(frame, holder) else { return Ok(None) };
    let Some(found) = table.find_field(frame.vm, name) else {
        frame.guard(Check::has_shape(holder.bits, table.shape()), Reason::Shape)?;
        return Ok(Some(frame.ir.nil()));
    };
    let now = table.get_short(frame.vm, name);
    if !now.is_nil() && frame.assumptions.watch(|vm| vm.watch_field(found)) {
        return Ok(Some(frame.constant(now)));
    }
    let expected = match table.metatable() {
        None => expected | Types::of(now.tag()),
        Some(_) if now.is_nil() => Types::NIL,
        Some(_) => expected.without(Types::NIL) | Types::of(now.tag()),
    };
    field(frame, holder.bits, name, found.slot, expected).map(Some)
}

/// The metatable, or nil, of a string, or of a table for which [`static_field`] has answered.
pub fn static_metatable(frame: &mut AbstractFrame<'_>, holder: Val) -> Val {
    if let Some(table) = frame.virtual_of(holder) {
        return frame.current(table.metatable());
    }
    let any_string = frame.vm.event_name(Event::Index).into();
    let sample = frame.known_value(holder).unwrap_or(any_string);
    frame.constant(frame.vm.metatable(sample).into())
}

/// The metamethod in a metatable that is nil, virtual or a constant, as one of the same. `None` for another.
pub fn static_handler(frame: &mut AbstractFrame<'_>, metatable: Val, event: Event) -> Flow<Option<Val>> {
    if metatable.types == Types::NIL {
        return Ok(Some(metatable));
    }
    static_entry(frame, metatable, frame.vm.event_name(event))
}

/// The same for any name, in a metatable that is not nil.
pub fn static_entry(frame: &mut AbstractFrame<'_>, metatable: Val, name: Str<'_>) -> Flow<Option<Val>> {
    let Some(handler) = static_field(frame, metatable, name, Types::NONE)? else { return Ok(None) };
    if frame.is_virtual(handler) || frame.known_value(handler).is_some() {
        return Ok(Some(handler));
    }
    // The field has been overwritten at some time, so it is checked against what it is now.
    let Some(table) = frame.known_value(metatable).and_then(|value| value.as_table()) else { return Ok(None) };
    let now = table.get_short(frame.vm, name);
    if !now.tag().is_object() || handler.types != Types::of(now.tag()) {
        return Ok(None);
    }
    let now = frame.constant(now);
    frame.guard(Check::equal(handler.bits, now.bits), Reason::Metatable)?;
    Ok(Some(now))
}

/// Whether the current instruction has seen just one object, whose metatable of this shape may well have been made for it
/// alone, as in `setmetatable(object, {__index = Class})`.
fn may_have_own_metatable(frame: &AbstractFrame<'_>, object: Val, shape: ShapeId) -> bool {
    let Position { function, pc, .. } = frame.position;
    frame.known_value(object).is_none()
        && frame.vm.field_count(shape) == Some(1)
        && !function.sites.borrow()[pc].saw(seen::VARIED_OBJECT)
}

/// Goes on if the object's metatable is as it was seen, with its metamethod or nil. The object is not virtual.
pub fn seen_handler(
    frame: &mut AbstractFrame<'_>,
    object: Val,
    fallback: Fallback,
    event: Event,
    mut others: Option<&mut Vec<Edge>>,
) -> Flow<Val> {
    let vm = frame.vm;
    let mut require =
        |frame: &mut AbstractFrame<'_>, check| frame.attempt(check, others.as_deref_mut(), Reason::Metatable);
    let Fallback::Handler { metatable, shape, handler } = fallback else {
        require(frame, Check::holds(Location::metatable(object), 0))?;
        return Ok(frame.ir.nil());
    };
    let may_be_its_own = may_have_own_metatable(frame, object, shape);
    if let Some(known) = metatable.and_then(|known| known.value(vm).as_table())
        && !may_be_its_own
        && frame.assumptions.watch_table(known)
    {
        let known = frame.constant(known.into());
        require(frame, Check::holds(Location::metatable(object), known.bits))?;
        return static_handler(frame, known, event)?.ok_or_else(|| frame.exit(Reason::Metatable));
    }
    // Each object may have a metatable of its own, so it is what the metatable holds that counts.
    let table = frame.ir.load(Location::metatable(object));
    require(frame, !Check::equal(table, 0))?;
    require(frame, Check::has_shape(table, shape))?;
    let name = vm.event_name(event);
    let handler = frame.constant(handler.map(|known| known.value(vm)).into());
    if shape == ShapeId::DICTIONARY {
        let found = dictionary_field(frame, table, name)?;
        let found = frame.expect(found, handler.types)?;
        if handler.types != Types::NIL {
            require(frame, Check::equal(found.bits, handler.bits))?;
        }
    } else if let Some(found) = vm.field_of(shape, name) {
        let location = field_location(frame, table, found.slot);
        let region = frame.ir.region_of(name);
        require(frame, Check::holds(location.tag.until(region), handler.tag))?;
        if handler.types != Types::NIL {
            require(frame, Check::holds(location.bits.until(region), handler.bits))?;
        }
    }
    Ok(handler)
}
