//! Following `__index` or `__newindex` from table to table.

use super::{NO_SLOT, ShapeId, Table};
use crate::event::Event;
use crate::string::Str;
use crate::value::Value;
use crate::world::World;

/// How many tables an `__index` or `__newindex` chain may pass through.
pub const LONGEST_CHAIN: usize = 2000;

/// Finds one event's handler in each metatable along a chain. Those mostly have one shape, whose slot it remembers.
pub(crate) struct Handlers {
    pub event: Event,
    shape: ShapeId,
    slot: u16,
}

impl Handlers {
    #[inline(always)]
    pub fn new(event: Event) -> Handlers {
        Handlers { event, shape: ShapeId::NONE, slot: NO_SLOT }
    }

    #[inline(always)]
    pub fn of<'a>(&mut self, world: &World, table: Table<'a>) -> Value<'a> {
        let Some(metatable) = table.metatable() else { return Value::NIL };
        if metatable.shape() != self.shape {
            if metatable.is_dictionary() || metatable.lacks(world, self.event) {
                return metatable.handler(world, self.event);
            }
            let Some(field) = metatable.find_field(world, world.event_name(self.event)) else { return Value::NIL };
            self.shape = metatable.shape();
            self.slot = field.slot;
        }
        // SAFETY: the metatable's shape gave the slot.
        unsafe { metatable.field(self.slot.into()) }
    }
}

impl<'a> Table<'a> {
    /// Follows `__newindex` to the table that has a value for a short string, and replaces that if it takes no more
    /// than a store. Otherwise returns the table from which the general rule has to go on.
    #[inline(always)]
    pub(crate) fn replace_in_chain(self, world: &World, name: Str<'_>, value: Value<'_>) -> Result<(), Table<'a>> {
        let mut handlers = Handlers::new(Event::NewIndex);
        let mut table = self;
        for step in 0..LONGEST_CHAIN {
            if let Some(part) = table.hash_part() {
                if let Some(node) = part.find(name.into()).filter(|node| !node.value().is_nil()) {
                    if world.needs_barrier(table.object(), value) {
                        return Err(table);
                    }
                    node.set_value(value);
                    return Ok(());
                }
            } else if table.shape() != ShapeId::EMPTY
                && let Some(field) = table.find_field(world, name)
                // SAFETY: the table's shape gave the slot.
                && !unsafe { table.field(field.slot.into()) }.is_nil()
            {
                if world.needs_barrier(table.object(), value) || !world.is_overwritten(field) {
                    return Err(table);
                }
                // SAFETY: as above.
                unsafe { table.fields().set(field.slot.into(), value) };
                return Ok(());
            }
            table = handlers.of(world, table).as_table().ok_or(table)?;
            if !world.burn_for_chain(step) {
                break;
            }
        }
        // The rule has to count the whole chain to report it, and it also reports a stop.
        Err(self)
    }

    /// [`Table::get`], which is quicker for a table that has no entries, as most links of a chain are.
    #[inline(always)]
    pub(crate) fn get_in_chain(self, world: &World, key: Value<'_>) -> Value<'a> {
        if self.shape() == ShapeId::EMPTY && self.array_length() == 0 { Value::NIL } else { self.get(world, key) }
    }
}
