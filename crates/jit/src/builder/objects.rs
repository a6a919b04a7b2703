//! Virtual tables: those that are not allocated until something other than a known load or store sees them.
//!
//! Each path decides for itself, so a table that escapes only on a rare path is allocated only there. An exit
//! describes the virtual tables that it needs, and they are built if it is taken.

use std::rc::Rc;

use perilune_runtime::engine::{ShapeId, Template, first_byte, flag, layout};
use perilune_runtime::{Kind, Tag};
use smallvec::{Array, SmallVec};

use super::Builder;
use super::facts::{Key, region};
use super::state::{Knowledge, NO_BITS, Top, Val};
use crate::ir::snapshot::{Layout, Pair, Reason, Removed, Snapshot, Source, Write};
use crate::ir::{Graph, Op, Place, Ref, SnapshotId, Width};
use crate::types::Types;

/// Bounds how deeply they nest, and so the recursion over them.
const MOST_VIRTUALS: usize = 48;

#[derive(Clone)]
pub struct Virtual {
    id: Ref,
    /// What it has become on this path.
    pub real: Option<Ref>,
    /// The site's, for the room that it has learnt to leave.
    pub template: Template,
    pub shape: ShapeId,
    pub fields: usize,
    /// The metatable or nil, the fields, and the items.
    pub contents: Vec<Val>,
}

impl Virtual {
    pub fn is_like(&self, other: &Virtual) -> bool {
        (self.shape, self.contents.len()) == (other.shape, other.contents.len())
    }

    pub fn metatable(&self) -> Val {
        self.contents[0]
    }

    pub fn items(&self) -> &[Val] {
        &self.contents[1 + self.fields..]
    }
}

impl Knowledge {
    pub fn find_virtual(&self, id: Ref) -> &Virtual {
        self.virtuals.iter().rfind(|table| table.id == id).expect("the table is known on this path")
    }
}

impl Builder<'_> {
    pub fn new_table(&mut self, template: Template) -> Val {
        if self.state.virtuals.len() == MOST_VIRTUALS {
            self.allocate_all();
        }
        let fields = self.vm.field_count(template.shape()).expect("the site pins its shape");
        let (id, contents) = (self.graph.add(Op::Virtual, &[], None), vec![self.nil(); 1 + fields]);
        self.state.virtuals.push(Virtual { id, real: None, template, shape: template.shape(), fields, contents });
        self.state.uncharged = true;
        self.typed(Tag::Table, id)
    }

    /// Allocates every virtual table that a slot still holds.
    pub fn allocate_all(&mut self) {
        for slot in 0..self.state.slots.len() {
            self.state.slots[slot].value.map(|value| self.real(value));
        }
        self.state.virtuals.clear();
    }

    pub fn is_virtual(&self, value: Val) -> bool {
        self.graph[value.bits].op == Op::Virtual
    }

    pub fn virtual_of(&self, value: Val) -> Option<&Virtual> {
        self.is_virtual(value).then(|| self.state.find_virtual(value.bits))
    }

    pub fn virtual_mut(&mut self, value: Val) -> &mut Virtual {
        self.state.virtuals.iter_mut().rfind(|table| table.id == value.bits).expect("the table is virtual")
    }

    /// Lets the collector advance for the allocations that were removed on this path.
    pub fn charge(&mut self) {
        if std::mem::take(&mut self.state.uncharged) {
            self.node(Op::Charge, &[]);
        }
    }

    fn template_for(&self, table: &Virtual) -> Template {
        self.vm.template(
            self.root,
            table.shape,
            table.template.fields(),
            table.template.items().max(table.items().len()),
        )
    }

    /// The value, allocated now if it is a virtual table.
    pub fn real(&mut self, value: Val) -> Val {
        let value = self.current(value);
        let Some(table) = self.virtual_of(value).cloned() else { return value };
        let template = self.template_for(&table);
        let cell = self.node(Op::Allocate(template.class() as u8), &[]);
        self.state.uncharged = false;
        self.virtual_mut(value).real = Some(cell);
        let Knowledge { slots, virtuals, .. } = &mut self.state;
        let holders = slots
            .iter_mut()
            .filter_map(|slot| slot.value.as_mut())
            .chain(virtuals.iter_mut().flat_map(|table| &mut table.contents));
        holders.filter(|holder| holder.bits == value.bits).for_each(|holder| holder.bits = cell);
        let contents: Vec<_> = table.contents.iter().map(|&part| self.real(part)).collect();
        self.initialise(cell, template, &contents, table.fields);
        Val { bits: cell, ..value }
    }

    fn initialise(&mut self, cell: Ref, template: Template, contents: &[Val], fields: usize) {
        let (metatable, (fields, items)) = (contents[0], contents[1..].split_at(fields));
        let byte = |value: u8, offset: i32| u64::from(value) << (8 * offset);
        let header = u64::from(first_byte(Kind::Table, template.class()))
            | byte(flag::INLINE_FIELDS | flag::INLINE_ARRAY, layout::TABLE_FLAGS)
            | byte(template.fields() as u8, layout::TABLE_ROOM)
            | u64::from(template.shape().bits()) << (8 * layout::TABLE_SHAPE);
        let sizes =
            items.len() as u64 | (template.items() as u64) << (8 * (layout::TABLE_CAPACITY - layout::TABLE_LENGTH));
        // Where paths with and without a metatable have met, the bits are zero on those without.
        let metatable = if metatable.types == Types::NIL { self.word(0) } else { metatable.bits };
        let [fields_at, items_at] = [template.fields_offset(), template.items_offset()].map(|offset| offset as i32);
        let [fields_pointer, items_pointer] =
            [fields_at, items_at].map(|at| self.node(Op::Address(Place::Object(at)), &[cell]));
        for (offset, value) in [
            (0, self.word(header)),
            (layout::TABLE_LENGTH, self.word(sizes)),
            (layout::TABLE_METATABLE, metatable),
            (layout::TABLE_ARRAY, items_pointer),
            (layout::TABLE_FIELDS, fields_pointer),
        ] {
            self.store(Width::Word, Place::Object(offset), &[cell], value);
        }
        self.fill_columns(cell, fields_at, fields, template.fields());
        self.fill_columns(cell, items_at, items, items.len());
        let shape = self.word(template.shape().bits().into());
        self.remember(Op::Load(Width::Half, Place::Object(layout::TABLE_SHAPE)), &[cell], shape, region::SHAPE);
        self.remember(
            Op::Load(Width::Word, Place::Object(layout::TABLE_METATABLE)),
            &[cell],
            metatable,
            region::METATABLE,
        );
        for (&item, index) in items.iter().zip(1..).take(4) {
            let index = self.integer(index);
            self.state.facts.add(Key::Item, &[cell, index], item, region::ITEM);
        }
    }

    /// Writes values, and nil tags up to `count`, around the offset `at`. Constant tags go eight to a store.
    fn fill_columns(&mut self, cell: Ref, at: i32, values: &[Val], count: usize) {
        for word in 0..count.div_ceil(8) {
            let tag = |index: usize| {
                values.get(8 * word + 7 - index).and_then(|value| value.types.single()).unwrap_or(Tag::Nil) as u8
            };
            let tags = self.word(u64::from_le_bytes(std::array::from_fn(tag)));
            self.store(Width::Word, Place::Object(at - 8 - 8 * word as i32), &[cell], tags);
        }
        for (&value, index) in values.iter().zip(0..) {
            self.store_value(
                [(Place::Object(at - 1 - index), &[cell]), (Place::Object(at + 8 * index), &[cell])],
                value,
                value.types,
            );
        }
    }

    /// An exit to the start of the current instruction.
    pub fn snapshot(&mut self, reason: Reason) -> SnapshotId {
        let (layout, values) = self.prepare_exit();
        self.graph.snapshots.push(Snapshot { reason, layout, values: values.to_vec() });
        SnapshotId(self.graph.snapshots.len() as u32 - 1)
    }

    /// Fixes what the current instruction's exits write, so that it may go on to change slots before its last guard.
    pub fn prepare_exit(&mut self) -> (Rc<Layout>, Rc<[Ref]>) {
        if let Some(known) = &self.state.exit {
            return known.clone();
        }
        let mut sources = Sources::default();
        let mut writes = SmallVec::<[Write; 32]>::new();
        let mut tables = Vec::new();
        for (index, slot) in
            self.state.slots.iter().enumerate().filter(|(index, slot)| slot.dirty && self.is_live(*index))
        {
            let value = sources.pair(&self.graph, slot.value.expect("a dirty slot has a value"));
            writes.push(Write { slot: index as u16, value, link: sources.constant(slot.link) });
        }
        while let Some(&id) = sources.tables.get(tables.len()) {
            let table = self.state.find_virtual(id);
            let contents = table.contents.iter().map(|&part| sources.pair(&self.graph, part)).collect();
            tables.push(Removed { template: self.template_for(table), contents });
        }
        let frame = self.frame();
        let top = if let Top::Known(top) = self.state.top { Some(top as u16) } else { None };
        let (pc, live) = (frame.pc as u32, self.point().live.end() as u16);
        let layout = Layout {
            proto: frame.proto.address(),
            pc,
            frame: frame.base as u16,
            live,
            top,
            writes: writes[..].into(),
            tables: tables.into(),
            constants: sources.constants[..].into(),
        };
        self.state.exit.insert((Rc::new(layout), sources.values[..].into())).clone()
    }
}

/// The lists that the sources of one exit are indices into.
#[derive(Default)]
struct Sources {
    values: SmallVec<[Ref; 32]>,
    tables: SmallVec<[Ref; 4]>,
    constants: SmallVec<[u64; 16]>,
}

/// Adds an item to a list unless it is there, and returns its index.
fn index_in<A: Array<Item: Copy + PartialEq>>(list: &mut SmallVec<A>, item: A::Item) -> u16 {
    list.iter().position(|&known| known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u16
}

impl Sources {
    fn constant(&mut self, bits: u64) -> Source {
        u16::try_from(bits).map_or_else(|_| Source::Constant(index_in(&mut self.constants, bits)), Source::Small)
    }

    fn pair(&mut self, graph: &Graph, value: Val) -> Pair {
        let mut source = |value: Ref| match graph[value].op {
            Op::Constant(bits) | Op::FloatConstant(bits) => self.constant(bits),
            Op::Virtual => Source::Table(index_in(&mut self.tables, value)),
            _ => Source::Value(index_in(&mut self.values, value)),
        };
        debug_assert!(graph.constant(NO_BITS) == Some(0));
        Pair { tag: source(value.tag), bits: source(value.bits) }
    }
}
