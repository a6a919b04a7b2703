//! Marking: finding what each kind of object refers to.

use std::cell::RefMut;

use super::weak::Pending;
use crate::function::{Closure, Native, Proto, Upvalue};
use crate::heap::{Kind, LARGEST_CELL, Object, state};
use crate::state::State;
use crate::table::{Node, Part, Slice, Table, Weakness};
use crate::thread::Thread;
use crate::userdata::Userdata;
use crate::value::{Tag, Value};

/// How many items or nodes of a big table are scanned at a time.
const SLICE: u32 = 2048;
/// A stack keeps this many slots above its top, which is more than any frame takes, compiled or not.
const STACK_SLACK: usize = 1024;

/// Visits the roots other than a host's.
pub(super) fn for_each_root(vm: &State, mut visit: impl FnMut(Object)) {
    let strings = vm.strings.single_bytes.iter().filter_map(|string| string.get());
    strings.chain(vm.fixed_strings()).chain([vm.errors.memory_message]).for_each(|string| visit(string.object()));
    vm.host.foreign_roots.iter().filter_map(|root| root.get().object()).for_each(&mut visit);
    vm.metatables.iter().filter_map(|table| table.get()).chain([vm.registry]).for_each(|table| visit(table.object()));
    vm.errors.thrown.get().object().into_iter().for_each(&mut visit);
    vm.collector.to_finalize.borrow().iter().copied().for_each(&mut visit);
    vm.stack.set_aside.borrow().iter().chain([&vm.stack.main]).for_each(|thread| visit(thread.object()));
    visit(vm.stack.thread.get().object());
}

/// Visits what an object other than a table refers to.
#[inline(always)]
pub(super) fn for_each_reference(vm: &State, object: Object, mut visit: impl FnMut(Object)) {
    let mut value = |value: Value<'_>| value.object().into_iter().for_each(&mut visit);
    let address = object.address();
    // SAFETY: the kind says what the object is.
    unsafe {
        match object.kind {
            Kind::String | Kind::Table => {}
            Kind::Upvalue => value(Upvalue::from_address(address).get()),
            Kind::Native => Native::from_address(address).slots().iter().for_each(|slot| value(slot.get())),
            Kind::Userdata => {
                let userdata = Userdata::from_address(address);
                value(userdata.metatable().into());
                userdata.slots().iter().for_each(|slot| value(slot.get()));
            }
            Kind::Closure => {
                let closure = Closure::from_address(address);
                visit(closure.proto().object());
                closure.cells().iter().for_each(|cell| visit(cell.get().object()));
            }
            Kind::Proto => {
                let proto = Proto::from_address(address);
                proto.constants().iter().copied().for_each(value);
                proto.children().iter().for_each(|child| visit(child.object()));
            }
            Kind::Thread => {
                let (thread, data) = (Thread::from_address(address), Thread::from_address(address).data());
                let used = &thread.slots()[..thread.index_of(vm.stack.top_frame(thread).top.0)];
                used.iter().chain([&data.hook, &data.failure]).for_each(|slot| value(slot.get()));
                value(data.partner.get().into());
                thread.open_upvalues().for_each(|upvalue| visit(upvalue.object()));
            }
        }
    }
}

/// One stretch of marking. It holds the queue of gray objects meanwhile.
pub(super) struct Marker<'a> {
    pub vm: &'a State,
    epoch: u8,
    gray: Vec<Object>,
    pub pending: RefMut<'a, Pending>,
    /// Roughly the bytes scanned.
    pub work: usize,
}

impl Drop for Marker<'_> {
    fn drop(&mut self) {
        let mut shared = self.vm.heap.gray.borrow_mut();
        self.gray.append(&mut shared);
        *shared = std::mem::take(&mut self.gray);
    }
}

impl<'a> Marker<'a> {
    pub fn new(vm: &'a State) -> Self {
        let pending = vm.collector.pending.borrow_mut();
        Marker { vm, epoch: vm.heap.epoch.get() as u8, gray: vm.heap.gray.take(), pending, work: 0 }
    }

    #[inline(always)]
    pub fn is_marked(&self, object: Object) -> bool {
        object.has(self.epoch)
    }

    #[inline(always)]
    pub fn object(&mut self, object: Object) {
        if !self.is_marked(object) {
            self.vm.heap.mark(object);
            self.work += 32;
            if object.kind != Kind::String {
                self.gray.push(object);
            }
        }
    }

    #[inline(always)]
    pub fn value(&mut self, value: Value<'_>) {
        if let Some(object) = value.object() {
            self.object(object);
        }
    }

    pub fn roots(&mut self) {
        for_each_root(self.vm, |object| self.object(object));
        self.vm.collector.roots.borrow_mut().take_fresh().for_each(|object| self.object(object));
        // The running thread has no barrier.
        self.scan(self.vm.stack.thread.get().object());
    }

    /// Scans queued objects for about `budget` bytes. Returns whether none is left.
    pub fn drain(&mut self, budget: usize) -> bool {
        self.work = 0;
        while self.work < budget {
            if let Some(object) = self.gray.pop() {
                self.scan(object);
                continue;
            }
            let slice = self.vm.slices.borrow_mut().pop();
            if let Some(slice) = slice {
                self.scan_slice(slice);
                continue;
            }
            // Marking a shape shades its names.
            self.gray.append(&mut self.vm.heap.gray.borrow_mut());
            if self.gray.is_empty() {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn scan(&mut self, object: Object) {
        self.work += 32;
        if object.has(state::AWAITED) {
            self.release_awaiting(object);
        }
        object.set(state::CLEAN);
        if object.kind == Kind::Table {
            // SAFETY: the kind says so.
            self.scan_table(unsafe { Table::from_address(object.address()) });
        } else {
            self.scan_other(object);
        }
    }

    #[inline(never)]
    fn scan_other(&mut self, object: Object) {
        // SAFETY: the kind says what the object is, and it keeps these blocks allocated.
        unsafe {
            if object.kind == Kind::Thread {
                self.tidy_stack(Thread::from_address(object.address()));
            } else if object.kind == Kind::Upvalue && Upvalue::from_address(object.address()).is_open() {
                let (block, large) = Upvalue::from_address(object.address()).stack_block();
                self.vm.heap.mark_memory(block, large);
            }
        }
        for_each_reference(self.vm, object, |object| {
            self.work += 8;
            self.object(object);
        });
    }

    /// Keeps a stack, shrinks it if it is mostly unused, and clears the values above its top.
    fn tidy_stack(&mut self, thread: Thread<'_>) {
        let vm = self.vm;
        let used = thread.index_of(vm.stack.top_frame(thread).top.0);
        if thread.capacity() > 4 * (used + STACK_SLACK) && !vm.collector.stack_pinned.get() {
            // If memory is short, the stack just stays as it is.
            let _ = vm.stack.reshape(|| thread.move_stack(vm, 2 * (used + STACK_SLACK), false));
        }
        let (block, size) = thread.block();
        // SAFETY: the thread owns the block.
        unsafe { vm.heap.mark_memory(block, size > LARGEST_CELL) };
        thread.slots()[used..].iter().for_each(|slot| slot.tag.set(Tag::Nil));
        self.work += size / 2;
    }

    #[inline(always)]
    fn scan_table(&mut self, table: Table<'static>) {
        let vm = self.vm;
        for (block, size) in table.storage().into_iter().flatten() {
            // SAFETY: the table owns the block.
            unsafe { vm.heap.mark_memory(block, size > LARGEST_CELL) };
        }
        vm.shapes.mark(&vm.heap, table.shape());
        let mut weakness = Weakness::default();
        if let Some(metatable) = table.metatable() {
            self.object(metatable.object());
            weakness = self.note_weakness(table, metatable);
        }
        let fields = usize::from(vm.shapes.get(table.shape()).count);
        for slot in 0..fields {
            // SAFETY: the slots are the shape's.
            self.item(unsafe { table.field(slot) }, weakness);
        }
        self.work += 8 * fields;
        let (length, nodes) = (table.array_length() as u32, table.hash_part().map_or(0, |part| 1 << part.bits));
        if table.is_big() {
            let parts = [Part::Items { start: 0, end: length }, Part::Nodes { start: 0, end: nodes }];
            vm.slices.borrow_mut().extend(parts.map(|part| Slice { table, part, weakness }));
        } else {
            self.scan_items(table, 0, length as usize, weakness);
            self.scan_nodes(table, 0, nodes as usize, weakness);
        }
    }

    #[inline(always)]
    fn item(&mut self, value: Value<'_>, weakness: Weakness) {
        // Strings are values, which a weak table does not lose.
        if value.tag.is_object() && (!weakness.values || value.tag == Tag::String) {
            self.value(value);
        }
    }

    #[inline(always)]
    fn scan_items(&mut self, table: Table<'_>, start: usize, end: usize, weakness: Weakness) {
        // SAFETY: callers keep within the length.
        unsafe {
            if end - start > 16
                && table.items().tags(start, end).iter().fold(0, |all, tag| all | tag) & Tag::OBJECT_BIT == 0
            {
                self.work += (end - start) / 4;
                return;
            }
            (start..end).for_each(|slot| self.item(table.items().get(slot), weakness));
        }
        self.work += 32 * (end - start);
    }

    #[inline(always)]
    fn scan_nodes(&mut self, table: Table<'_>, start: usize, end: usize, weakness: Weakness) {
        if let Some(part) = table.hash_part() {
            let nodes = &part.nodes()[..end.min(1 << part.bits)];
            nodes.iter().skip(start).for_each(|node| self.scan_node(node, weakness));
            self.work += 80 * (end - start);
        }
    }

    #[inline(always)]
    fn scan_node(&mut self, node: &Node, weakness: Weakness) {
        let key = node.key().object().filter(|&key| !self.is_marked(key));
        match key {
            Some(_) if node.value().is_nil() => node.key_tag.set(Tag::DeadKey),
            // A string lasts as a weak key only if its weak value does, which is known when the table is cleared.
            Some(key) if weakness.keys && weakness.values && key.kind == Kind::String => {
                self.item(node.value(), weakness)
            }
            Some(key) if weakness.keys && key.kind != Kind::String => {
                if !weakness.values || node.value().tag == Tag::String {
                    self.await_key(key, node.value());
                }
            }
            _ => {
                key.into_iter().for_each(|key| self.object(key));
                self.item(node.value(), weakness);
            }
        }
    }

    #[inline(never)]
    fn scan_slice(&mut self, Slice { table, part, weakness }: Slice) {
        self.work += 64;
        let vm = self.vm;
        let defer = |part| vm.slices.borrow_mut().push(Slice { table, part, weakness });
        match part {
            Part::Key(key) => self.value(table.get(vm, key)),
            Part::Items { start, end } => {
                let stop = end.min(start + SLICE);
                if stop < end {
                    defer(Part::Items { start: stop, end });
                }
                let within = (stop as usize).min(table.array_length()).max(start as usize);
                self.scan_items(table, start as usize, within, weakness);
                // A rehash may have moved the rest to the hash part.
                if table.is_dictionary() {
                    let moved = within.max(table.capacity())..stop as usize;
                    moved.for_each(|slot| self.item(table.get_integer(slot as i64 + 1), weakness));
                }
            }
            Part::Nodes { start, end } => {
                let stop = end.min(start + SLICE);
                if stop < end {
                    defer(Part::Nodes { start: stop, end });
                }
                self.scan_nodes(table, start as usize, stop as usize, weakness);
            }
        }
    }
}
