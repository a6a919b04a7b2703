//! A read-only view of how a table is stored, for people and for tests. It reads the live structures.

use super::hash::Node;
use super::{Table, flag};
use crate::value::{Tag, Value};
use crate::world::World;

/// The sizes of a table's parts. [`Table::item`], [`Table::field_at`] and [`Table::node_at`] give their contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub array: Slots,
    pub keyed: Keyed,
    /// The table's cell and the blocks that it owns, as the heap has rounded them. A shape is shared, and is left out.
    pub bytes: usize,
}

/// The array part, or the fields of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slots {
    pub capacity: usize,
    /// No slot from here on holds a value. Those before it may be nil too.
    pub length: usize,
    /// The slots are in the table's own cell.
    pub inline: bool,
}

/// Where the keys outside the array part are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyed {
    /// In the table's [shape](Table::shape).
    Record(Slots),
    /// In a hash part, which looks for a free node below the index `last_free`.
    Dictionary { nodes: usize, last_free: usize },
}

/// One node of a hash part. Nodes are numbered from zero.
#[derive(Clone, Copy, Debug)]
pub struct NodeView<'a> {
    pub occupant: Occupant<'a>,
    pub next: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub enum Occupant<'a> {
    /// The node has never been used.
    Free,
    /// The key was removed, and the collector has let go of it.
    Dead,
    /// The value is nil if the key was removed.
    Entry { key: Value<'a>, value: Value<'a>, main_position: usize },
}

impl<'a> Table<'a> {
    pub fn layout(self, world: &World) -> Layout {
        let keyed = match self.hash_part() {
            Some(part) => {
                Keyed::Dictionary { nodes: part.nodes().len(), last_free: part.prefix().last_free.get() as usize }
            }
            None => Keyed::Record(Slots {
                capacity: self.field_capacity(),
                length: world.shapes.get(self.shape()).count.into(),
                inline: self.has(flag::INLINE_FIELDS),
            }),
        };
        // SAFETY: a live table keeps its blocks allocated.
        let block_bytes = |(address, size)| unsafe { world.heap.examine_storage(address, size) }.1;
        let blocks: usize = self.storage().into_iter().flatten().map(block_bytes).sum();
        let bytes = world.heap.examine(self.object()).1 + blocks;
        let inline = self.has(flag::INLINE_ARRAY);
        Layout { array: Slots { capacity: self.capacity(), length: self.array_length(), inline }, keyed, bytes }
    }

    /// The name and the value in a record's slot, if its shape has that slot.
    pub fn field_at(self, world: &World, slot: usize) -> Option<(Value<'a>, Value<'a>)> {
        let shape = world.shapes.get(self.shape());
        // SAFETY: the slot is the shape's. A dictionary's has none.
        (slot < shape.count.into()).then(|| (shape.name(slot).into(), unsafe { self.field(slot) }))
    }

    /// A node of the hash part, if it has that many.
    pub fn node_at(self, index: usize) -> Option<NodeView<'a>> {
        let part = self.hash_part()?;
        let node = part.nodes().get(index)?;
        let index_of = |node: &Node| part.index_of(node);
        let occupant = match node.key() {
            key if key.is_nil() => Occupant::Free,
            key if key.tag == Tag::DeadKey => Occupant::Dead,
            key => Occupant::Entry { key, value: node.value(), main_position: index_of(part.main_position(key)) },
        };
        Some(NodeView { occupant, next: node.next().map(index_of) })
    }
}
