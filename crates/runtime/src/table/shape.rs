//! Shapes: the field names of a record, shared by all tables that received them in the same order.
//!
//! Shapes form a tree, with the empty shape at its root and one more name at each step. A chain of shapes
//! shares one key index, a [`HashPart`] from name to slot. Each shape sees only the slots below its count, so
//! the last of the chain can add to the index without changing what the others mean.
//!
//! A table holds its shape as a [`ShapeId`], which is never used for another shape. So a cache may keep an id
//! without keeping the shape alive: it just never matches again. Only code that gives tables a shape must
//! [pin](Shapes::pin) it.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::hash::HashPart;
use crate::event::Event;
use crate::heap::{Epoch, Heap};
use crate::string::Str;
use crate::value::Value;
use crate::world::{Watch, World};

/// The most fields of a record. A table with more is a dictionary.
pub const MOST_FIELDS: usize = 1024;
const MOST_CHILDREN: u16 = 4096;
/// Keys that a program computes may be data rather than names, so they get few shapes.
const MOST_COMPUTED_CHILDREN: u16 = 24;
const MOST_COMPUTED_FIELDS: u16 = 12;
const MOST_COMPUTED_SHAPES: usize = 1500;
const MOST_INDEX_BYTES: usize = 16 << 20;
pub const NO_SLOT: u16 = u16::MAX;

/// A shape's place in [`Shapes`], and above it the number of shapes that had that place before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct ShapeId(pub(crate) u32);

impl ShapeId {
    /// Of a table that keeps its keys in its own hash part.
    pub const DICTIONARY: ShapeId = ShapeId(0);
    pub const EMPTY: ShapeId = ShapeId(1);
    /// Of no table.
    pub const NONE: ShapeId = ShapeId(u32::MAX);

    pub fn bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    fn place(self) -> usize {
        self.0 as u16 as usize
    }
}

/// What has happened to a field, in all the tables that have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum History {
    Overwritten,
    Unchanged,
    /// Unchanged, and compiled code relies on that.
    Watched,
}

/// What running code reads of a shape.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    pub(crate) nodes: usize,
    pub(crate) names: *const Cell<Option<Str<'static>>>,
    pub(crate) id: ShapeId,
    /// The [`Event`]s whose names are among the fields.
    pub(crate) events: u32,
    pub(crate) count: u16,
    /// The slot of `__index`.
    pub(crate) index_slot: u16,
    pub(crate) mask: u16,
    bits: u8,
    /// Of the field that this shape added.
    pub(crate) history: History,
}

const _: () = assert!(size_of::<Shape>() == 32);

/// Where a shape keeps a field.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub slot: u16,
    /// The place of the shape that added it.
    owner: u16,
}

impl Field {
    pub(super) const ABSENT: Field = Field { slot: NO_SLOT, owner: 0 };
}

impl Shape {
    #[inline(always)]
    pub(crate) fn find(&self, name: Str<'_>) -> Option<Field> {
        let index = HashPart { nodes: self.nodes, bits: self.bits };
        // SAFETY: the mask is the index's size less one.
        let mut node = unsafe { index.nodes().get_unchecked(name.known_hash() as usize & usize::from(self.mask)) };
        while node.key_bits.get() != name.address() as u64 {
            node = node.next()?;
        }
        let entry = node.value_bits.get();
        ((entry as u16) < self.count).then_some(Field { slot: entry as u16, owner: (entry >> 16) as u16 })
    }

    #[inline(always)]
    pub(crate) fn name(&self, slot: usize) -> Str<'static> {
        assert!(slot < usize::from(self.count));
        // SAFETY: the index has a name for each slot of its shapes.
        unsafe { (*self.names.add(slot)).get().unwrap_unchecked() }
    }
}

struct KeyIndex {
    part: HashPart,
    _memory: Vec<u64>,
    names: Vec<Cell<Option<Str<'static>>>>,
    used: Cell<u16>,
}

impl KeyIndex {
    fn new(capacity: usize) -> KeyIndex {
        let bits = capacity.ilog2() as u8 + 1;
        let mut memory = Vec::<u64>::with_capacity(HashPart::size(bits) / 8);
        // SAFETY: the memory is large enough and lives as long as the part.
        let part = unsafe { HashPart::format(memory.as_mut_ptr() as usize, bits, 0) };
        KeyIndex { part, _memory: memory, names: vec![Cell::new(None); capacity], used: Cell::new(0) }
    }

    fn bytes(&self) -> usize {
        HashPart::size(self.part.bits) + 8 * self.names.len()
    }

    fn push(&self, name: Str<'static>, owner: u16) {
        let slot = self.used.replace(self.used.get() + 1);
        self.names[usize::from(slot)].set(Some(name));
        let entry = Value::from(i64::from(slot) | i64::from(owner) << 16);
        self.part.insert(name.into(), entry).expect("the index is at most half full");
    }
}

/// The rest of a shape.
struct Lineage {
    index: Rc<KeyIndex>,
    parent: u16,
    children: u16,
    computed_children: u16,
    /// How many of its fields came as computed keys, and whether the last did.
    computed_fields: u16,
    computed: bool,
    pins: u32,
}

#[derive(Default)]
struct Tree {
    lineages: Vec<Option<Lineage>>,
    transitions: HashMap<(u16, Str<'static>), ShapeId>,
    vacant: Vec<ShapeId>,
    computed_shapes: usize,
    index_bytes: usize,
}

impl Tree {
    fn lineage(&mut self, place: usize) -> &mut Lineage {
        self.lineages[place].as_mut().expect("the shape is alive")
    }
}

#[repr(C)]
pub struct Shapes {
    /// The start of `all`.
    pub(crate) first: Cell<*mut Shape>,
    all: UnsafeCell<Vec<Shape>>,
    marks: UnsafeCell<Vec<Cell<Option<Epoch>>>>,
    tree: RefCell<Tree>,
}

impl Shapes {
    pub(crate) fn new() -> Shapes {
        let index = Rc::new(KeyIndex::new(1));
        // The root never adds to its index, which it shares with the dictionary's stand-in.
        index.used.set(1);
        let empty = Shape {
            nodes: index.part.nodes,
            names: index.names.as_ptr(),
            id: ShapeId::EMPTY,
            events: 0,
            count: 0,
            index_slot: NO_SLOT,
            mask: 0,
            bits: index.part.bits,
            history: History::Overwritten,
        };
        let mut all = Vec::with_capacity(256);
        all.extend([Shape { id: ShapeId::DICTIONARY, events: u32::MAX, ..empty }, empty]);
        let root = Lineage {
            index,
            parent: 1,
            children: 0,
            computed_children: 0,
            computed_fields: 0,
            computed: false,
            pins: 0,
        };
        let mut lineages = Vec::with_capacity(256);
        lineages.extend([None, Some(root)]);
        let transitions = HashMap::with_capacity_and_hasher(220, Default::default());
        Shapes {
            first: Cell::new(all.as_mut_ptr()),
            all: UnsafeCell::new(all),
            marks: UnsafeCell::new(vec![Cell::new(None); 2]),
            tree: RefCell::new(Tree { lineages, transitions, ..Tree::default() }),
        }
    }

    /// A shape by an id that this state once issued. It may have died since, if the id comes from a cache.
    #[inline(always)]
    pub(crate) fn get(&self, id: ShapeId) -> Shape {
        // SAFETY: places are never removed.
        unsafe { *self.first.get().add(id.place()) }
    }

    fn mark_of(&self, place: usize) -> &Cell<Option<Epoch>> {
        // SAFETY: the vector changes only in `add`, which holds no such reference meanwhile.
        unsafe { &(&*self.marks.get())[place] }
    }

    fn count(&self) -> usize {
        // SAFETY: as in `mark_of`.
        unsafe { (*self.all.get()).len() }
    }

    /// The shape, if it is still alive.
    pub(crate) fn living(&self, id: ShapeId) -> Option<Shape> {
        (id.place() < self.count()).then(|| self.get(id)).filter(|shape| shape.id == id)
    }

    #[inline(always)]
    pub(crate) fn history(&self, field: Field) -> History {
        self.get(ShapeId(field.owner.into())).history
    }

    /// Returns the fact that the field's history stands for.
    pub(crate) fn set_history(&self, field: Field, history: History) -> Watch {
        // SAFETY: the owner is an ancestor of a live shape, and readers hold copies.
        let owner = unsafe { &mut *self.first.get().add(field.owner.into()) };
        owner.history = history;
        Watch::Field(owner.id)
    }

    /// The shape with one more name, unless that would pass a bound.
    pub(crate) fn child(&self, world: &World, parent: ShapeId, name: Str<'_>, computed: bool) -> Option<ShapeId> {
        let known = self.tree.borrow().transitions.get(&(parent.place() as u16, name.erase())).copied();
        let child = known.or_else(|| self.add(world, self.get(parent), name.erase(), computed))?;
        self.mark(&world.heap, child);
        Some(child)
    }

    #[inline(never)]
    fn add(&self, world: &World, parent: Shape, name: Str<'static>, computed: bool) -> Option<ShapeId> {
        let tree = &mut *self.tree.borrow_mut();
        let crowded = tree.index_bytes > MOST_INDEX_BYTES || (computed && tree.computed_shapes >= MOST_COMPUTED_SHAPES);
        let family = tree.lineage(parent.id.place());
        let too_computed =
            family.computed_children >= MOST_COMPUTED_CHILDREN || family.computed_fields >= MOST_COMPUTED_FIELDS;
        let too_big = usize::from(parent.count) == MOST_FIELDS || family.children == MOST_CHILDREN;
        if crowded || too_big || (computed && too_computed) {
            return None;
        }
        let id = tree.vacant.pop().or_else(|| (self.count() < 0xFFFF).then(|| ShapeId(self.count() as u32)))?;
        tree.computed_shapes += usize::from(computed);
        let family = tree.lineage(parent.id.place());
        family.children += 1;
        family.computed_children += u16::from(computed);
        let computed_fields = family.computed_fields + u16::from(computed);
        let mut index = family.index.clone();
        if index.used.get() != parent.count || usize::from(parent.count) == index.names.len() {
            index = Rc::new(KeyIndex::new((usize::from(parent.count) + 1).next_power_of_two().max(8)));
            for name in (0..parent.count.into()).map(|slot| parent.name(slot)) {
                index.push(name, parent.find(name).expect("a shape has its names").owner);
            }
            tree.index_bytes += index.bytes();
            world.heap.count_hidden(index.bytes() as isize);
        }
        index.push(name, id.place() as u16);
        let is_name = |event: &&Event| world.event_name(**event) == name;
        let event = name.as_bytes().starts_with(b"__").then(|| Event::ALL.iter().find(is_name).copied()).flatten();
        let shape = Shape {
            nodes: index.part.nodes,
            names: index.names.as_ptr(),
            id,
            events: parent.events | event.map_or(0, Event::bit),
            count: parent.count + 1,
            index_slot: if event == Some(Event::Index) { parent.count } else { parent.index_slot },
            mask: (1 << index.part.bits) - 1,
            bits: index.part.bits,
            history: History::Unchanged,
        };
        let parent = parent.id.place() as u16;
        // SAFETY: readers hold copies, not references.
        let (all, marks) = unsafe { (&mut *self.all.get(), &mut *self.marks.get()) };
        if id.place() == all.len() {
            all.push(shape);
            marks.push(Cell::new(None));
            tree.lineages.push(None);
        }
        all[id.place()] = shape;
        self.first.set(all.as_mut_ptr());
        tree.lineages[id.place()] =
            Some(Lineage { index, parent, children: 0, computed_children: 0, computed_fields, computed, pins: 0 });
        tree.transitions.insert((parent, name), id);
        Some(id)
    }

    /// Keeps a live shape, its ancestors and their names through this epoch.
    #[inline(always)]
    pub(crate) fn mark(&self, heap: &Heap, id: ShapeId) {
        if self.mark_of(id.place()).get() != Some(heap.epoch.get()) {
            self.mark_ancestry(heap, id.place());
        }
    }

    #[inline(never)]
    fn mark_ancestry(&self, heap: &Heap, mut place: usize) {
        let epoch = Some(heap.epoch.get());
        while self.mark_of(place).replace(epoch) != epoch && place > ShapeId::EMPTY.place() {
            let shape = self.get(ShapeId(place as u32));
            heap.shade(shape.name(usize::from(shape.count) - 1).object());
            place = self.tree.borrow_mut().lineage(place).parent.into();
        }
    }

    /// Keeps a live shape until a matching [`Shapes::unpin`].
    pub(crate) fn pin(&self, heap: &Heap, id: ShapeId) {
        self.mark(heap, id);
        self.tree.borrow_mut().lineage(id.place()).pins += 1;
    }

    pub(crate) fn unpin(&self, id: ShapeId) {
        self.tree.borrow_mut().lineage(id.place()).pins -= 1;
    }

    pub(crate) fn mark_pinned(&self, heap: &Heap) {
        self.mark(heap, ShapeId::DICTIONARY);
        self.mark(heap, ShapeId::EMPTY);
        for place in 0..self.count() {
            if self.tree.borrow().lineages[place].as_ref().is_some_and(|lineage| lineage.pins > 0) {
                self.mark_ancestry(heap, place);
            }
        }
    }

    /// Frees the shapes that a major cycle left unmarked.
    pub(crate) fn sweep(&self, heap: &Heap) {
        let tree = &mut *self.tree.borrow_mut();
        for place in ShapeId::EMPTY.place() + 1..self.count() {
            let unmarked = |_: &mut Lineage| self.mark_of(place).get() != Some(heap.epoch.get());
            let Some(lineage) = tree.lineages[place].take_if(unmarked) else { continue };
            let shape = self.get(ShapeId(place as u32));
            tree.transitions.remove(&(lineage.parent, shape.name(usize::from(shape.count) - 1)));
            if let Some(parent) = &mut tree.lineages[usize::from(lineage.parent)] {
                parent.children -= 1;
                parent.computed_children -= u16::from(lineage.computed);
            }
            tree.computed_shapes -= usize::from(lineage.computed);
            if Rc::strong_count(&lineage.index) == 1 {
                tree.index_bytes -= lineage.index.bytes();
                heap.count_hidden(-(lineage.index.bytes() as isize));
            }
            self.mark_of(place).set(None);
            // SAFETY: the place exists, and readers hold copies.
            unsafe { (*self.first.get().add(place)).id = ShapeId::NONE };
            // A place whose ids have run out is retired.
            tree.vacant.extend(shape.id.0.checked_add(1 << 16).map(ShapeId));
        }
    }
}
