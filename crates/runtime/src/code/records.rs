//! Foresees the fields that a new table will get, so that it starts with their shape and with room for them.
//!
//! Any guess is harmless, because a field that holds nil cannot be told from one that is absent. But each takes
//! room, so stores that may be skipped are foreseen only in proportion to those that are certain.

use super::{Instr, Op, cache};
use crate::function::Proto;
use crate::string::Str;
use crate::table::{Origin, ShapeId, Template};
use crate::world::World;

/// How many fields a record may be given: a few, and some for each that it is sure to get.
const FIELDS_ON_SPEC: usize = 6;
const FIELDS_PER_CERTAIN_FIELD: usize = 3;

/// A table in a register, and the stores into it so far.
struct Record {
    register: usize,
    /// The index of its `NEW_TABLE`.
    made_at: usize,
    shape: ShapeId,
    /// The indices of the stores that added a field, in the order of the slots.
    stores: Vec<usize>,
    /// How many of them run whenever the constructor does.
    certain: usize,
    /// A branch since the constructor may skip the bytecode before this index.
    skipped_to: usize,
}

pub(super) struct Records<'a> {
    world: &'a World,
    proto: Proto<'a>,
    /// In the order of their registers.
    open: Vec<Record>,
}

impl<'a> Records<'a> {
    pub fn new(world: &'a World, proto: Proto<'a>) -> Self {
        Records { world, proto, open: Vec::new() }
    }

    /// Whether an instruction that writes from this register up could end a record.
    #[inline]
    pub fn has_any_from(&self, register: usize) -> bool {
        self.open.last().is_some_and(|record| record.register >= register)
    }

    pub fn begin(&mut self, register: u8, made_at: usize) {
        let register = register.into();
        let place = self.open.partition_point(|record| record.register < register);
        self.open.insert(
            place,
            Record { register, made_at, shape: ShapeId::EMPTY, stores: Vec::new(), certain: 0, skipped_to: 0 },
        );
    }

    /// Notes that control may go straight to the bytecode at `target`.
    pub fn branch(&mut self, target: usize) {
        for record in &mut self.open {
            record.skipped_to = record.skipped_to.max(target);
        }
    }

    /// Notes the store at `pc` in the bytecode, which has become the instruction at `index`.
    pub fn store(&mut self, register: u8, name: Str<'_>, pc: usize, index: usize) {
        let shapes = &self.world.shapes;
        if let Some(record) = self.open.iter_mut().rfind(|record| record.register == register.into())
            && record.stores.len() < Template::MOST_FIELDS
            && (pc >= record.skipped_to
                || record.stores.len() < FIELDS_ON_SPEC + FIELDS_PER_CERTAIN_FIELD * record.certain)
            && shapes.get(record.shape).find(name).is_none()
            && let Some(child) = shapes.child(self.world, record.shape, name, Origin::Foreseen)
        {
            record.shape = child;
            record.stores.push(index);
            record.certain += usize::from(pc >= record.skipped_to);
        }
    }

    /// Settles the tables in registers that are being overwritten.
    pub fn finish(&mut self, registers: std::ops::Range<usize>, instrs: &[Instr]) {
        let first = self.open.partition_point(|record| record.register < registers.start);
        while self.open.get(first).is_some_and(|record| record.register < registers.end) {
            let Record { made_at, shape, stores, .. } = self.open.remove(first);
            if stores.is_empty() {
                continue;
            }
            self.proto.pin_shape(self.world, shape);
            let new_table = &instrs[made_at];
            new_table.set_template(Template::new(shape, stores.len(), new_table.template().items()));
            for (slot, store) in stores.into_iter().map(|index| &instrs[index]).enumerate() {
                store.rewrite(Op::SET_FIELD.plus(cache::VACANT));
                store.b.set(slot as u16);
                store.set_shapes(shape, shape);
            }
        }
    }
}
