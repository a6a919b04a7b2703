//! A cache of where shapes keep names, for the loads and stores that meet too many shapes to remember their own.
//!
//! A hit reads one line of memory and takes no branch that depends on a chain. An entry never goes stale: a shape's
//! id is not used again, a name that it has lives as long as it does, and a string that takes the address of a dead
//! one is as absent from the shape as that was. The cache starts tiny, and grows as it misses.

use std::cell::{Cell, UnsafeCell};

use super::shape::{Field, ShapeId, Shapes};
use crate::string::Str;

const MOST_ENTRIES: usize = 4096;
/// Every name misses once, as when the libraries are opened. That alone must not make the cache grow.
const MISSES_PER_ENTRY: usize = 32;

#[derive(Clone, Copy)]
struct Entry {
    name: usize,
    shape: ShapeId,
    /// Of the slot `NO_SLOT` if the name is absent.
    field: Field,
}

const EMPTY: Entry = Entry { name: 0, shape: ShapeId::NONE, field: Field::ABSENT };

pub(crate) struct Lookups {
    entries: UnsafeCell<Box<[Entry]>>,
    misses: Cell<usize>,
}

impl Default for Lookups {
    fn default() -> Lookups {
        Lookups { entries: UnsafeCell::new([EMPTY; 16].into()), misses: Cell::new(0) }
    }
}

impl Lookups {
    #[inline(always)]
    fn entry(&self, shape: ShapeId, name: Str<'_>) -> *mut Entry {
        // SAFETY: no reference to the entries outlives a method of this type.
        let entries = unsafe { &mut *self.entries.get() };
        let hash = (shape.0 ^ name.address() as u32).wrapping_mul(0x9E37_79B9) >> 20;
        entries.as_mut_ptr().wrapping_add(hash as usize & (entries.len() - 1))
    }

    /// The slot that the shape has for the name, or `NO_SLOT`, if that is cached.
    #[inline(always)]
    pub fn recall(&self, shape: ShapeId, name: Str<'_>) -> Option<usize> {
        self.hit(shape, name).map(|entry| entry.field.slot.into())
    }

    #[inline(always)]
    fn hit(&self, shape: ShapeId, name: Str<'_>) -> Option<&Entry> {
        // SAFETY: the count of entries is a power of two, so the index is in range.
        let entry = unsafe { &*self.entry(shape, name) };
        if entry.shape != shape || entry.name != name.address() {
            std::hint::cold_path();
            return None;
        }
        Some(entry)
    }

    #[inline(always)]
    pub fn find(&self, shapes: &Shapes, shape: ShapeId, name: Str<'_>) -> Option<Field> {
        match self.hit(shape, name) {
            Some(entry) => Some(entry.field).filter(|field| field.slot != Field::ABSENT.slot),
            None => self.learn(shapes, shape, name),
        }
    }

    #[inline(never)]
    #[cold]
    fn learn(&self, shapes: &Shapes, shape: ShapeId, name: Str<'_>) -> Option<Field> {
        // SAFETY: as in `entry`.
        let entries = unsafe { &mut *self.entries.get() };
        self.misses.set(self.misses.get() + 1);
        if self.misses.get() > MISSES_PER_ENTRY * entries.len() && entries.len() < MOST_ENTRIES {
            *entries = vec![EMPTY; 4 * entries.len()].into();
        }
        let field = shapes.get(shape).find(name);
        // SAFETY: as in `recall`.
        unsafe {
            *self.entry(shape, name) = Entry { name: name.address(), shape, field: field.unwrap_or(Field::ABSENT) }
        };
        field
    }
}
