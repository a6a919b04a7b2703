//! Foresees the fields that a new table will get, so that it starts with their shape and with room for them.
//!
//! Any guess is harmless, because a field that holds nil cannot be told from one that is absent.

use super::{Instr, Op, cache};
use crate::function::Proto;
use crate::string::Str;
use crate::table::{ShapeId, Template};
use crate::world::World;

/// A table in a register, and the stores into it so far.
struct Record {
    register: usize,
    /// The index of its `NEW_TABLE`.
    made_at: usize,
    shape: ShapeId,
    /// The indices of the stores that added a field, in the order of the slots.
    stores: Vec<usize>,
}

pub(super) struct Records<'a> {
    world: &'a World,
    proto: Proto<'a>,
    open: Vec<Record>,
}

impl<'a> Records<'a> {
    pub fn new(world: &'a World, proto: Proto<'a>) -> Self {
        Records { world, proto, open: Vec::new() }
    }

    pub fn begin(&mut self, register: u8, made_at: usize) {
        self.open.push(Record { register: register.into(), made_at, shape: ShapeId::EMPTY, stores: Vec::new() });
    }

    pub fn store(&mut self, register: u8, name: Str<'_>, index: usize) {
        let shapes = &self.world.shapes;
        if let Some(record) = self.open.iter_mut().rfind(|record| record.register == register.into())
            && record.stores.len() < Template::MOST_FIELDS
            && shapes.get(record.shape).find(name).is_none()
            && let Some(child) = shapes.child(self.world, record.shape, name, false)
        {
            record.shape = child;
            record.stores.push(index);
        }
    }

    /// Settles the tables in registers that are being overwritten.
    pub fn finish(&mut self, registers: std::ops::Range<usize>, instrs: &[Instr]) {
        while let Some(position) = self.open.iter().rposition(|record| registers.contains(&record.register)) {
            let Record { made_at, shape, stores, .. } = self.open.remove(position);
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
