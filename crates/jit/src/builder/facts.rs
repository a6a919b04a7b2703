//! What has been computed, loaded or checked on every path to here, so that it need not be again.
//!
//! Each fact names the regions of memory that it depends on, and goes when one of them is written. A loop keeps the
//! facts that its body does not write, which is how loads and guards leave loops.

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::FixedState;

use super::state::Val;
use crate::ir::{Op, Ref, Test};

/// The most facts that are kept. It bounds the time of a lookup, and how many values compete for registers.
const MOST_FACTS: usize = 96;

pub mod region {
    pub const NONE: u64 = 0;
    pub const SHAPE: u64 = 1;
    pub const METATABLE: u64 = 1 << 1;
    /// The pointer to a record's fields.
    pub const FIELDS: u64 = 1 << 2;
    pub const LENGTH: u64 = 1 << 3;
    /// The pointer to the array part.
    pub const ARRAY: u64 = 1 << 4;
    pub const ITEM: u64 = 1 << 5;
    pub const FLAGS: u64 = 1 << 6;
    /// Upvalues, and the registers that they point to.
    pub const VARIABLE: u64 = 1 << 7;
    /// Written only by a call, which also loses every value.
    pub const CALL: u64 = 1 << 8;
    /// What depends on this is never remembered.
    pub const VOLATILE: u64 = 1 << 9;
    /// Where open upvalues point.
    pub const LOCATION: u64 = 1 << 10;
    pub const ANY_FIELD: u64 = u64::MAX << 16;

    /// The fields with a name, and with the few others that share its bit.
    pub fn field(name: perilune_runtime::Str<'_>) -> u64 {
        1 << (16 + name.known_hash() % 48)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Result(Op),
    /// The value is true or false.
    Outcome(Test),
    /// Of a table, by the address of the name.
    Field(usize),
    /// Of a table, by an index.
    Item,
    Upvalue,
    Slot(usize),
    /// A narrower value for the one with this tag.
    Narrowed,
}

#[derive(PartialEq, Eq)]
struct Fact {
    arguments: [Ref; 4],
    key: Key,
    value: Val,
}

/// Paths share a fact, and mostly need only its digest and its regions.
#[derive(Clone)]
struct Entry {
    digest: u64,
    regions: u64,
    fact: Rc<Fact>,
}

#[derive(Clone, Default)]
pub struct Facts(Vec<Entry>);

fn identify(key: Key, arguments: &[Ref]) -> ([Ref; 4], u64) {
    let arguments = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(Ref(u32::MAX)));
    (arguments, FixedState::default().hash_one((key, arguments.map(|argument| argument.0))))
}

impl Facts {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    pub fn find(&self, key: Key, arguments: &[Ref]) -> Option<Val> {
        let (arguments, digest) = identify(key, arguments);
        let is_it =
            |entry: &&Entry| entry.digest == digest && (entry.fact.key, entry.fact.arguments) == (key, arguments);
        self.0.iter().rfind(is_it).map(|entry| entry.fact.value)
    }

    pub fn add(&mut self, key: Key, arguments: &[Ref], value: Val, regions: u64) {
        if regions & region::VOLATILE == 0 {
            if self.0.len() == MOST_FACTS {
                self.0.drain(..MOST_FACTS / 4);
            }
            let (arguments, digest) = identify(key, arguments);
            self.0.push(Entry { digest, regions, fact: Rc::new(Fact { arguments, key, value }) });
        }
    }

    pub fn forget(&mut self, regions: u64) {
        self.0.retain(|entry| entry.regions & regions == 0);
    }

    pub fn intersect(&mut self, other: &Facts) {
        // Both have what they share in the same order, most of the time.
        let mut hint = 0;
        self.0.retain(|entry| {
            let is_same = |known: &Entry| {
                known.digest == entry.digest && known.regions == entry.regions && known.fact == entry.fact
            };
            let found = other.0[hint..].iter().position(is_same).map(|offset| hint + offset + 1);
            hint = found.unwrap_or(hint);
            found.is_some() || other.0[..hint].iter().any(is_same)
        });
    }
}
