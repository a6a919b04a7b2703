//! What the builder knows at a point of the program: what each slot of the stack holds, and whether memory does too.
//!
//! Slots are numbered from the outermost frame's function, through all inlined frames. A value stays out of memory
//! until a call needs it there, and one that is in memory is not loaded until something uses it.

use std::rc::Rc;

use perilune_bytecode::Operand;
use perilune_runtime::engine::layout;
use perilune_runtime::{Tag, Value};

use super::facts::{Facts, Key, region};
use super::objects::Virtual;
use super::{Builder, Flow};
use crate::ir::snapshot::{Layout, Reason};
use crate::ir::{Op, Place, Ref, Width, WordOp};
use crate::types::Types;

/// A Lua value. With one type its tag is a constant, and if that is `Float` its bits are a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val {
    pub tag: Ref,
    pub bits: Ref,
    pub types: Types,
}

/// The bits of nil and of the booleans, which are not worth storing.
pub const NO_BITS: Ref = Ref(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    /// `None` if it is only in memory.
    pub value: Option<Val>,
    pub types: Types,
    /// Memory does not have the value yet.
    pub dirty: bool,
    /// The tag that memory has, if that is known.
    pub stored_tag: Option<Tag>,
    /// What its spare bytes have to be, or zero.
    pub link: u64,
}

impl Slot {
    /// Also what a dead slot is.
    pub const UNKNOWN: Slot = Slot::in_memory(Types::ANY);

    pub const fn in_memory(types: Types) -> Slot {
        Slot { value: None, types, dirty: false, stored_tag: None, link: 0 }
    }
}

/// Where a list of all values ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Top {
    /// No list is pending.
    None,
    Known(usize),
    /// The state's `top` says.
    Stored,
}

#[derive(Clone)]
pub struct Knowledge {
    pub slots: Vec<Slot>,
    pub top: Top,
    pub facts: Facts,
    pub virtuals: Vec<Virtual>,
    /// For each loop that is being built, the regions written on the way here from its head.
    pub effects: Vec<u64>,
    /// An allocation has been removed, and none made since.
    pub uncharged: bool,
    /// The most instructions since a poll, on any way here.
    pub unpolled: u16,
    /// Whether a Lua function has returned since then. Returns do not poll, so the next allocation has to.
    pub has_called: bool,
    /// The exit to the start of this instruction, once one has been needed.
    pub exit: Option<(Rc<Layout>, Rc<[Ref]>)>,
}

impl Default for Knowledge {
    fn default() -> Self {
        let (slots, facts, virtuals, effects) = Default::default();
        Knowledge {
            slots,
            top: Top::None,
            facts,
            virtuals,
            effects,
            uncharged: false,
            unpolled: 0,
            has_called: false,
            exit: None,
        }
    }
}

impl Knowledge {
    pub fn slot(&self, index: usize) -> Slot {
        self.slots.get(index).copied().unwrap_or(Slot::UNKNOWN)
    }

    pub fn slot_mut(&mut self, index: usize) -> &mut Slot {
        if index >= self.slots.len() {
            self.slots.resize(index + 1, Slot::UNKNOWN);
        }
        &mut self.slots[index]
    }
}

pub fn bits_place(slot: usize) -> Place {
    Place::Frame(16 * slot as i32)
}

pub fn tag_place(slot: usize) -> Place {
    Place::Frame(16 * slot as i32 + layout::SLOT_TAG)
}

impl<'a> Builder<'a> {
    pub fn register(&self, register: u8) -> usize {
        self.frame().base + usize::from(register)
    }

    /// Whether the slot is a register of this frame that closures can read, and that they can write.
    fn exposure(&self, slot: usize) -> (bool, bool) {
        let (frame, point) = (self.frame(), self.point());
        let register = slot.wrapping_sub(frame.base);
        let captured = point.captured.has(register);
        (captured, captured && (point.shared.has(register) || self.vm.has_rewired_upvalues()))
    }

    pub fn types_in(&self, slot: usize) -> Types {
        let shared = || self.state.facts.find(Key::Slot(slot), &[]).map_or(Types::ANY, |value| value.types);
        if self.exposure(slot).1 { shared() } else { self.state.slot(slot).types }
    }

    pub fn read(&mut self, slot: usize) -> Val {
        self.read_as(slot, Types::ANY).expect("any value will do")
    }

    /// Reads a slot and exits unless its value is of these types, where a guard can check for them.
    pub fn read_as(&mut self, slot: usize, types: Types) -> Flow<Val> {
        let shared = self.exposure(slot).1;
        let known = if shared { self.state.facts.find(Key::Slot(slot), &[]) } else { self.state.slot(slot).value };
        if let Some(value) = known {
            return self.expect(value, types);
        }
        let value = self.load_value([(tag_place(slot), &[]), (bits_place(slot), &[])], self.types_in(slot), types)?;
        if shared {
            self.state.facts.add(Key::Slot(slot), &[], value, region::VARIABLE);
        } else {
            let entry = self.state.slot_mut(slot);
            (entry.value, entry.types) = (Some(value), value.types);
        }
        Ok(value)
    }

    pub fn constant_operand(&self, operand: Operand) -> Result<Value<'a>, usize> {
        Ok(match operand {
            Operand::Register(register) => return Err(self.register(register)),
            Operand::Nil => Value::NIL,
            Operand::Boolean(boolean) => boolean.into(),
            Operand::Integer(integer) => integer.into(),
            Operand::Float(float) => float.into(),
            Operand::String(index) => self.frame().proto.constants()[index as usize],
        })
    }

    pub fn operand(&mut self, operand: Operand, types: Types) -> Flow<Val> {
        match self.constant_operand(operand) {
            // The prototype keeps its constants alive, and the code goes with it.
            Ok(value) => Ok(self.immediate(value)),
            Err(slot) => self.read_as(slot, types),
        }
    }

    /// What a slot is likely to hold, given what is known here and what has been seen anywhere.
    pub fn likely_in(&self, slot: usize, seen: Types) -> Types {
        let known = self.types_in(slot);
        if known.overlaps(seen) { known & seen } else { known }
    }

    pub fn likely(&self, operand: Operand, seen: Types) -> Types {
        self.constant_operand(operand).map_or_else(|slot| self.likely_in(slot, seen), |value| Types::of(value.tag()))
    }

    pub fn write(&mut self, slot: usize, value: Val) {
        let (captured, shared) = self.exposure(slot);
        self.assign(slot, value, 0);
        if captured {
            self.flush(slot);
            self.clobber(region::VARIABLE);
        }
        if shared {
            let value = std::mem::replace(self.state.slot_mut(slot), Slot::UNKNOWN).value;
            self.state.facts.add(Key::Slot(slot), &[], value.expect("it was just assigned"), region::VARIABLE);
        }
    }

    /// Writes a slot that no closure can see.
    pub fn assign(&mut self, slot: usize, value: Val, link: u64) {
        let value = self.current(value);
        self.reach = self.reach.max(slot);
        let entry = self.state.slot_mut(slot);
        let stored_tag = if entry.dirty { entry.stored_tag } else { entry.types.single() };
        *entry = Slot { value: Some(value), types: value.types, dirty: true, stored_tag, link };
    }

    /// Brings memory up to date for a slot.
    pub fn flush(&mut self, slot: usize) {
        let Slot { value: Some(value), dirty: true, stored_tag, link, .. } = self.state.slot(slot) else { return };
        let value = self.real(value);
        if value.bits != NO_BITS {
            self.store(self.width_of(value.bits), bits_place(slot), &[], value.bits);
        }
        match value.types.single() {
            Some(tag) if link != 0 => {
                let word = self.word(link << 8 | tag as u64);
                self.store(Width::Word, tag_place(slot), &[], word);
            }
            Some(tag) if stored_tag == Some(tag) => {}
            _ => self.store(Width::Byte, tag_place(slot), &[], value.tag),
        }
        let entry = self.state.slot_mut(slot);
        (entry.dirty, entry.stored_tag) = (false, None);
    }

    /// Flushes a slot, and remembers only its types unless it is a constant.
    pub fn spill(&mut self, slot: usize) {
        self.flush(slot);
        if !self.state.slot(slot).value.is_some_and(|value| self.is_constant(value)) {
            self.state.slot_mut(slot).value = None;
        }
    }

    /// Leaves the slots below `end` as the interpreter would have them, and forgets all else, since anything may run.
    pub fn hand_over(&mut self, end: usize) {
        self.state.slots.truncate(end);
        (0..self.state.slots.len()).for_each(|slot| self.spill(slot));
        self.charge();
        self.clobber(u64::MAX);
        self.state.facts = Facts::default();
        self.state.virtuals.clear();
    }

    /// Whether a slot is live just before the current instruction.
    pub fn is_live(&self, slot: usize) -> bool {
        let base = self.frame().base;
        slot < base || self.point().live.has(slot - base) || matches!(self.state.top, Top::Known(top) if slot < top)
    }

    /// Forgets what is dead at the current instruction, and puts in memory what closures can see there.
    pub fn prune(&mut self) {
        for slot in self.frame().base..self.state.slots.len() {
            let (captured, shared) = self.exposure(slot);
            if captured && self.state.slots[slot].dirty {
                self.flush(slot);
                self.clobber(region::VARIABLE);
            }
            if shared || !self.is_live(slot) {
                self.state.slots[slot] = Slot::UNKNOWN;
            }
        }
        while self.state.slots.last() == Some(&Slot::UNKNOWN) {
            self.state.slots.pop();
        }
    }

    pub fn slot_address(&mut self, slot: usize) -> Ref {
        self.node(Op::Address(bits_place(slot)), &[])
    }

    /// How many slots there are from an address to the stored top.
    pub fn count_to_top(&mut self, first: Ref) -> Ref {
        let (top, shift) = (self.node(Op::Load(Width::Word, Place::State(layout::TOP)), &[]), self.integer(-4));
        let bytes = self.compute(WordOp::Sub, top, first);
        self.compute(WordOp::ShiftLeft, bytes, shift)
    }

    /// Has the state's `top` say where the pending list ends.
    pub fn store_top(&mut self) {
        if let Top::Known(top) = self.state.top {
            (0..top).for_each(|slot| self.flush(slot));
            let address = self.slot_address(top);
            self.store(Width::Word, Place::State(layout::TOP), &[], address);
            self.state.top = Top::Stored;
        }
    }

    /// The length of the list from `first`, if it is known or has always been the same.
    pub fn list_length(&mut self, first: usize, count: perilune_bytecode::Count) -> Flow<Option<usize>> {
        let site = self.site();
        match (count, self.state.top) {
            (perilune_bytecode::Count::Fixed(count), _) => Ok(Some(count.into())),
            (_, Top::Known(top)) => Ok(top.checked_sub(first)),
            _ if site.runs == 0 || site.saw(crate::feedback::seen::VARIED_COUNT) || self.is_generic(&site) => Ok(None),
            _ => {
                let top = first + usize::from(site.count);
                let address = self.slot_address(top);
                self.guard(
                    self.holds(Width::Word, Place::State(layout::TOP), &[], address, region::VOLATILE),
                    Reason::Range,
                )?;
                self.state.top = Top::Known(top);
                self.reach = self.reach.max(top);
                Ok(Some(site.count.into()))
            }
        }
    }
}
