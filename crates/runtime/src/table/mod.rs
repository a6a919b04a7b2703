//! The table: an [array part](array) for the keys 1..n, and for the other keys either the [fields](record) of a
//! [shape](shape) or a [hash part](hash) of its own.
//!
//! ```text
//! | header | flags | room | shape | length | capacity | metatable | array | fields or nodes | inline storage … |
//! ```
//!
//! A table starts as a record with the empty shape. It becomes a dictionary, for good, when it gets a key that
//! is neither a short string nor fit for the array part, or when shapes run out. Storage that the allocation
//! site has foreseen sits in the table's own cell.
//!
//! Invariants:
//! - An integer key within the array's capacity has no value in the hash part.
//! - The array's slots from `length` on, and the fields beyond the shape's count, count as nil.
//! - A table with `INTEGER_KEYS` or `HOLES` has an `EXACT` capacity.
//! - Keys are normalised: a float with an integer value is that integer, and a boolean's payload is zero.

mod array;
mod barrier;
mod border;
mod chain;
mod clear;
mod columns;
mod dictionary;
mod frontier;
mod hash;
mod key_index;
pub mod layout;
mod lookups;
mod record;
mod rehash;
mod shape;
mod shape_budget;
mod traverse;

use std::cell::Cell;

pub(crate) use barrier::{ITEM_WORK, NODE_WORK, Part, RememberedSet, Slice};
pub(crate) use chain::Handlers;
pub use chain::LONGEST_CHAIN;
pub(crate) use columns::Columns;
pub(crate) use hash::HashPart;
pub use hash::Node;
pub use key_index::{FIRST_KEY, Field, KEY_SIZE, NO_SLOT};
pub use lookups::first_lookup_for;
pub(crate) use lookups::{CachedLookup, Lookups};
use perilune_bytecode::number;
pub use record::Template;
pub(crate) use shape::Shapes;
pub use shape::{History, MOST_FIELDS, Shape, ShapeId};
pub(crate) use shape_budget::Origin;
pub use traverse::{Position, UnknownKey};

use crate::event::Event;
use crate::heap::{Header, OutOfMemory, handle};
use crate::string::Str;
use crate::value::{Tag, Value, value_kind};
use crate::world::World;

/// The bits of a table's flags.
pub mod flag {
    /// The fields are in the table's own cell.
    pub const INLINE_FIELDS: u8 = 1;
    pub const INLINE_ARRAY: u8 = 2;
    /// The hash part may hold positive integers.
    pub const INTEGER_KEYS: u8 = 4;
    /// The array part keeps a frontier for `next`, so filling a hole takes the slow path.
    pub const SKIPS: u8 = 8;
    /// The collector has listed the table for clearing.
    pub const LISTED: u8 = 16;
    /// The array part's capacity is no guess: it is what the reference's would be.
    pub const EXACT: u8 = 32;
    /// The array part may have holes, and the version of Lua then searches all of it for a border.
    pub const HOLES: u8 = 64;
    /// The collector has cut the array part short, perhaps under a traversal that was beyond its new end.
    pub const TRIMMED: u8 = 128;
    /// With any of these, the array's length need not be the border even if the last item is there.
    pub const HIDES_BORDER: u8 = INTEGER_KEYS | HOLES;
}

/// Payloads follow it, so its size is a multiple of theirs.
#[repr(C, align(8))]
pub struct TableData {
    header: Header,
    pub(crate) flags: Cell<u8>,
    /// For a record, a code for how many fields fit. For a dictionary, the logarithm of its number of nodes.
    pub(crate) room: Cell<u8>,
    pub(crate) shape: Cell<ShapeId>,
    pub(crate) length: Cell<u32>,
    pub(crate) capacity: Cell<u32>,
    pub(crate) metatable: Cell<Option<Table<'static>>>,
    pub(crate) array: Cell<Columns>,
    pub(crate) fields: Cell<Columns>,
}

const _: () = assert!(size_of::<TableData>() <= 40);

handle! {
    /// A Lua table. Its methods are raw: they call no metamethods.
    Table, TableData
}
value_kind!(Table, Table, as_table);

/// Why a value could not be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetError {
    NilKey,
    NanKey,
    OutOfMemory,
}

impl From<OutOfMemory> for SetError {
    fn from(_: OutOfMemory) -> SetError {
        SetError::OutOfMemory
    }
}

/// A key as tables store it. Nil and NaN stay as they are, and match nothing.
#[inline(always)]
fn normalise<'a>(world: &World, key: Value<'a>) -> Value<'a> {
    match key.tag {
        Tag::Float => number::float_to_integer(f64::from_bits(key.bits)).map_or(key, Value::from),
        Tag::False | Tag::True => Value::new(key.tag, 0),
        _ => {
            key.as_string().map(|string| string.hash(&world.strings));
            key
        }
    }
}

impl<'a> Table<'a> {
    #[inline]
    pub fn new(world: &'a World) -> Self {
        Template::new(ShapeId::EMPTY, 0, 0).instantiate(world)
    }

    /// An empty table with room for `items` in its array part and for `others`.
    #[inline]
    pub fn with_capacity(world: &'a World, items: usize, others: usize) -> Result<Self, OutOfMemory> {
        let table = Template::new(ShapeId::EMPTY, others, items).instantiate(world);
        if Template::needs_reserving(items, others) {
            table.reserve(world, items, others)?;
        }
        table.set_flag(flag::EXACT, items > 0);
        Ok(table)
    }

    /// Makes room in a new table.
    pub(crate) fn reserve(self, world: &World, items: usize, others: usize) -> Result<(), OutOfMemory> {
        if others > record::MOST_RESERVED && self.shape() == ShapeId::EMPTY {
            self.rebuild(world, self.capacity(), others)?;
        }
        self.reserve_array(world, items)?;
        if items > Template::MOST_ITEMS {
            self.set_flag(flag::EXACT, true);
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn has(self, flags: u8) -> bool {
        self.data().flags.get() & flags != 0
    }

    #[inline(always)]
    pub(crate) fn set_flag(self, flags: u8, on: bool) {
        let others = self.data().flags.get() & !flags;
        self.data().flags.set(if on { others | flags } else { others });
    }

    #[inline(always)]
    pub fn shape(self) -> ShapeId {
        self.data().shape.get()
    }

    #[inline(always)]
    pub fn is_dictionary(self) -> bool {
        self.shape() == ShapeId::DICTIONARY
    }

    #[inline(always)]
    pub fn metatable(self) -> Option<Table<'a>> {
        self.data().metatable.get()
    }

    /// Sets the metatable without looking for `__gc`.
    #[inline]
    pub(crate) fn attach_metatable(self, world: &World, metatable: Option<Table<'_>>) {
        world.announce_change(self.object());
        self.data().metatable.set(metatable.map(Table::erase));
        self.barrier(world, metatable.into());
    }

    /// This table's field for an event, when it serves as a metatable.
    #[inline(always)]
    pub fn handler(self, world: &World, event: Event) -> Value<'a> {
        if self.lacks(world, event) { Value::NIL } else { self.get_short(world, world.event_name(event)) }
    }

    /// Whether the shape proves that this table has no field for the event.
    #[inline(always)]
    pub(crate) fn lacks(self, world: &World, event: Event) -> bool {
        world.shapes.get(self.shape()).events & event.bit() == 0
    }

    /// Whether it is plain at a glance that the event has no metamethod for this table.
    #[inline(always)]
    pub fn is_plain_for(self, world: &World, event: Event) -> bool {
        self.metatable().is_none_or(|metatable| metatable.lacks(world, event))
    }

    /// Whether the event has no metamethod for this table. A metatable that is a dictionary has to be searched.
    #[inline(always)]
    pub(crate) fn has_no_handler(self, world: &World, event: Event) -> bool {
        self.metatable().is_none_or(|metatable| metatable.handler(world, event).is_nil())
    }

    #[inline]
    pub fn get(self, world: &World, key: Value<'_>) -> Value<'a> {
        match (key.as_integer(), key.as_string()) {
            (Some(index), _) => self.get_integer(index),
            (_, Some(name)) if name.is_short() => self.get_short(world, name),
            _ => self.get_other(world, key),
        }
    }

    #[inline(never)]
    fn get_other(self, world: &World, key: Value<'_>) -> Value<'a> {
        let key = normalise(world, key);
        match key.as_integer() {
            Some(index) => self.get_integer(index),
            None if key.is_nil() => Value::NIL,
            None => self.find_node(key).map_or(Value::NIL, Node::value),
        }
    }

    #[inline(always)]
    pub fn get_integer(self, index: i64) -> Value<'a> {
        self.item(index).unwrap_or_else(|| {
            self.hash_part().and_then(|part| part.find(index.into())).map_or(Value::NIL, Node::value)
        })
    }

    /// The value for a string, which must be short to be found.
    #[inline(always)]
    pub fn get_short(self, world: &World, name: Str<'_>) -> Value<'a> {
        match self.hash_part() {
            Some(part) => part.find(name.into()).map_or(Value::NIL, Node::value),
            // SAFETY: the table's shape gave the slot.
            None => self.find_field(world, name).map_or(Value::NIL, |field| unsafe { self.field(field.slot.into()) }),
        }
    }

    /// The value for a name in the host's own code.
    pub fn get_named(self, world: &World, name: &str) -> Value<'a> {
        self.get(world, world.text(name).into())
    }

    #[inline(always)]
    pub fn set(self, world: &World, key: Value<'_>, value: Value<'_>) -> Result<(), SetError> {
        match (key.as_integer(), key.as_string()) {
            (Some(index), _) => Ok(self.set_integer(world, index, value)?),
            (_, Some(name)) if name.is_short() => Ok(self.set_short(world, name, value)?),
            _ => self.set_other(world, key, value),
        }
    }

    #[inline(never)]
    fn set_short(self, world: &World, name: Str<'_>, value: Value<'_>) -> Result<(), OutOfMemory> {
        if self.is_dictionary() {
            self.set_node(world, name.into(), value)
        } else {
            self.set_field(world, name, value, true)
        }
    }

    #[inline(never)]
    fn set_other(self, world: &World, key: Value<'_>, value: Value<'_>) -> Result<(), SetError> {
        let key = normalise(world, key);
        match key.as_integer() {
            Some(index) => self.set_integer(world, index, value)?,
            None if key.is_nil() => return Err(SetError::NilKey),
            None if key.as_float().is_some_and(f64::is_nan) => return Err(SetError::NanKey),
            None => self.set_node(world, key, value)?,
        }
        Ok(())
    }

    /// Stores under a name from the source of a program or of its host, which is expected to recur.
    pub fn set_constant(self, world: &World, name: Str<'_>, value: Value<'_>) -> Result<(), OutOfMemory> {
        if name.is_short() && !self.is_dictionary() {
            return self.set_field(world, name, value, false);
        }
        self.set_any_node(world, normalise(world, name.into()), value)
    }

    /// [`Table::set_constant`] for a name in the host's own code.
    pub fn set_named<'v>(self, world: &World, name: &str, value: impl Into<Value<'v>>) -> Result<(), OutOfMemory> {
        self.set_constant(world, world.text(name), value.into())
    }

    /// The blocks outside the table's own cell, each as an address and a size.
    #[inline(always)]
    pub(crate) fn storage(self) -> [Option<(usize, usize)>; 2] {
        [self.array_block(), self.keyed_block()]
    }

    #[inline(always)]
    fn keyed_block(self) -> Option<(usize, usize)> {
        match self.hash_part() {
            Some(part) => Some((part.block(), HashPart::size(part.bits))),
            None => self.fields_block(),
        }
    }
}

/// Frees a block that a table has just stopped pointing to.
fn release(world: &World, block: Option<(usize, usize)>) {
    if let Some((address, size)) = block {
        // SAFETY: a table is its blocks' only owner, and nothing keeps a pointer into one across a store.
        unsafe { world.heap.free_storage(address, size) };
    }
}
