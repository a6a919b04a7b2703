//! Code for the operations on the heap whose slow paths keep every register.

use perilune_runtime::Tag;
use perilune_runtime::engine::{CLASS_SIZES, flag, header, helpers, layout};

use super::assembler::{Alu, Flags, Location, R15, RAX, RCX, RDX, Register, Shift, Size, at};
use super::{Emitter, Input};
use crate::ir::Holder;

impl Emitter<'_> {
    pub(super) fn lacks(&mut self, table: Input, events: u32) -> Flags {
        let table = self.register(table, RAX);
        self.code.load_16(RAX, at(table, layout::TABLE_SHAPE));
        self.code.shift(Shift::Left, RAX, Some(layout::SHAPE_SIZE.ilog2() as u8));
        self.code.alu(Alu::Add, Size::Qword, RAX, at(R15, layout::SHAPES));
        self.code.test_constant(Size::Dword, at(RAX, layout::SHAPE_EVENTS), events);
        Flags::EQUAL
    }

    pub(super) fn is_plain(&mut self, table: Input, events: u32) -> Flags {
        let table = self.register(table, RAX);
        self.code.load(Size::Qword, RAX, at(table, layout::TABLE_METATABLE));
        self.code.test(Size::Qword, Location::Register(RAX), RAX);
        let has_none = self.code.skip_if(Flags::EQUAL);
        self.lacks(Input::At(Location::Register(RAX)), events);
        self.code.land(has_none);
        Flags::EQUAL
    }

    pub(super) fn allocate(&mut self, result: Register, class: u8) {
        let (run, done) = (layout::RUNS + i32::from(class) * layout::RUN_SIZE, self.code.label());
        self.code.load(Size::Qword, result, at(R15, run));
        self.code.alu(Alu::Compare, Size::Qword, result, at(R15, run + layout::RUN_END));
        let refill = self.defer(move |emitter| {
            emitter.code.constant(RCX, class.into());
            emitter.call_preserving(helpers::refill as *const ());
            emitter.code.copy(result, RAX);
            emitter.code.jump(done);
        });
        self.code.jump_if(Flags::EQUAL, refill);
        self.code.address(RAX, at(result, CLASS_SIZES[usize::from(class)].into()));
        self.code.store(Size::Qword, at(R15, run), RAX);
        self.code.bind(done);
    }

    pub(super) fn charge(&mut self) {
        self.code.alu_constant(Alu::Sub, Size::Dword, at(R15, layout::REMOVABLE), 1);
        self.aside_if(Flags::SIGN, |emitter| emitter.call_preserving(helpers::report_removed as *const ()));
    }

    pub(super) fn barrier(&mut self, holder: Holder, inputs: &[Input]) {
        let (object, tag, value, index) = (inputs[0], inputs[1], inputs[2], inputs.get(3).copied());
        if matches!(tag, Input::Constant(tag) if tag as u8 & Tag::OBJECT_BIT == 0) {
            return;
        }
        let base = self.register(object, RAX);
        self.code.test_constant(Size::Byte, at(base, layout::HEADER_STATE), header::CLEAN.into());
        let mut skips = vec![self.code.skip_if(Flags::EQUAL)];
        if let Input::At(tag) = tag {
            self.code.test_constant(Size::Byte, tag, Tag::OBJECT_BIT.into());
            skips.push(self.code.skip_if(Flags::EQUAL));
        }
        let stored = self.register(value, RDX);
        self.code.load(Size::Byte, RAX, at(R15, layout::EPOCH));
        self.code.test(Size::Byte, at(stored, layout::HEADER_STATE), RAX);
        self.aside_if(Flags::EQUAL, move |emitter| {
            emitter.load_word(RCX, object);
            emitter.load_word(RDX, index.unwrap_or(value));
            emitter.call_preserving(match holder {
                Holder::Field => helpers::remember_field as *const (),
                Holder::Item => helpers::remember_item as *const (),
                Holder::Upvalue => helpers::remember_upvalue as *const (),
            });
        });
        skips.into_iter().for_each(|skip| self.code.land(skip));
    }

    /// Calls a helper with a table and one more word, and exits if it declines.
    fn ask(&mut self, helper: *const (), table: Input, word: Input, exit: u32) {
        self.load_word(RCX, table);
        self.load_word(RDX, word);
        self.call_preserving(helper);
        self.code.test(Size::Dword, Location::Register(RAX), RAX);
        self.exit_if(Flags::EQUAL, exit);
    }

    pub(super) fn append(&mut self, table: Input, index: Input, exit: u32) {
        let (base, key, done) = (self.register(table, RCX), self.register(index, RDX), self.code.label());
        let grow = self.defer(move |emitter| {
            emitter.ask(helpers::append_slot as *const (), table, index, exit);
            emitter.code.jump(done);
        });
        let elsewhere = self.defer(move |emitter| {
            // The key may be within the length already.
            emitter.code.alu_constant(Alu::Sub, Size::Qword, Location::Register(RAX), 1);
            emitter.code.address(RDX, at(key, -1));
            emitter.code.alu(Alu::Compare, Size::Qword, RDX, Location::Register(RAX));
            emitter.exit_if(Flags::ABOVE_EQUAL, exit);
            emitter.code.jump(done);
        });
        self.code.load(Size::Dword, RAX, at(base, layout::TABLE_LENGTH));
        self.code.address(RAX, at(RAX, 1));
        self.code.alu(Alu::Compare, Size::Qword, RAX, Location::Register(key));
        self.code.jump_if(!Flags::EQUAL, elsewhere);
        self.code.alu(Alu::Compare, Size::Dword, RAX, at(base, layout::TABLE_CAPACITY));
        self.code.jump_if(Flags::ABOVE, grow);
        self.code.store(Size::Dword, at(base, layout::TABLE_LENGTH), RAX);
        self.code.bind(done);
    }

    pub(super) fn add_field(&mut self, table: Input, shape: u32, slot: u16, exit: u32) {
        let base = self.register(table, RAX);
        self.code.alu_constant(Alu::Compare, Size::Byte, at(base, layout::TABLE_ROOM), slot.min(255).into());
        self.aside_if(!Flags::ABOVE, move |emitter| {
            emitter.ask(helpers::add_field as *const (), table, Input::Constant(shape.into()), exit)
        });
        let base = self.register(table, RAX);
        self.code.store_constant(Size::Dword, at(base, layout::TABLE_SHAPE), shape as i32);
    }

    pub(super) fn border(&mut self, result: Register, table: Input) {
        let (base, done) = (self.register(table, RCX), self.code.label());
        let search = self.defer(move |emitter| {
            emitter.load_word(RCX, table);
            emitter.call_preserving(helpers::border as *const ());
            emitter.code.jump(done);
        });
        // The last item has been taken off, as from a stack.
        let shorten = self.defer(move |emitter| {
            emitter.code.alu_constant(Alu::Sub, Size::Dword, Location::Register(RAX), 1);
            let is_empty = emitter.code.skip_if(Flags::EQUAL);
            emitter.code.alu_constant(Alu::Compare, Size::Byte, at(RDX, 1), Tag::Nil as i32);
            emitter.code.jump_if(Flags::EQUAL, search);
            emitter.code.land(is_empty);
            emitter.code.store(Size::Dword, at(base, layout::TABLE_LENGTH), RAX);
            emitter.code.jump(done);
        });
        self.code.test_constant(Size::Byte, at(base, layout::TABLE_FLAGS), flag::HIDES_BORDER.into());
        self.code.jump_if(!Flags::EQUAL, search);
        self.code.load(Size::Dword, RAX, at(base, layout::TABLE_LENGTH));
        self.code.test(Size::Dword, Location::Register(RAX), RAX);
        let is_empty = self.code.skip_if(Flags::EQUAL);
        self.code.load(Size::Qword, RDX, at(base, layout::TABLE_ARRAY));
        self.code.alu(Alu::Sub, Size::Qword, RDX, Location::Register(RAX));
        self.code.alu_constant(Alu::Compare, Size::Byte, at(RDX, 0), Tag::Nil as i32);
        self.code.jump_if(Flags::EQUAL, shorten);
        self.code.land(is_empty);
        self.code.bind(done);
        self.code.copy(result, RAX);
    }
}
