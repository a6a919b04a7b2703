//! Table constructors. List items gather in registers above the table, and are stored a batch at a time.

use perilune_bytecode::Register;
use perilune_bytecode::word::{Opcode, Word};

use super::code::{Code, Pc};
use super::emitter::Emitter;
use super::expression::Expression;
use super::problem::Generated;

pub struct Constructor {
    pub table: Register,
    /// The instruction that makes the table, which learns its size at the end.
    creation: Pc,
    batch_size: u8,
    gathered: u8,
    stored: u32,
    keyed: u32,
    /// Whether the last field was a list item. It is unfinished, since it may be the one that gives all its values.
    pub has_open_item: bool,
}

impl Constructor {
    pub fn start(code: &mut Code) -> Generated<Self> {
        let table = code.reserve(1)?;
        let creation = code.emit(Opcode::NewTable, table, 0, 0);
        code.push(code.extra(0));
        let batch_size = code.version.list_batch_size(Register::MAX - code.free);
        Ok(Self { table, creation, batch_size, gathered: 0, stored: 0, keyed: 0, has_open_item: false })
    }

    /// Adds an item that another field follows.
    pub fn add_item(&mut self, emitter: &mut Emitter, item: &mut Expression) -> Generated {
        emitter.push(item)?;
        self.gathered += 1;
        if self.gathered == self.batch_size {
            self.store_batch(&mut emitter.code, false);
        }
        Ok(())
    }

    /// Counts a field that has been stored, and frees what its key and value used.
    pub fn end_keyed_field(&mut self, code: &mut Code) {
        self.keyed += 1;
        code.free = self.table + 1 + self.gathered;
    }

    pub fn finish(mut self, emitter: &mut Emitter, last_item: Option<Expression>) -> Generated {
        let mut is_open = false;
        if let Some(mut item) = last_item {
            is_open = emitter.push_all(&mut item)?;
            self.gathered += u8::from(!is_open);
        }
        let code = &mut emitter.code;
        if is_open || self.gathered > 0 {
            self.store_batch(code, is_open);
        }
        let hash_bits = if self.keyed == 0 { 0 } else { self.keyed.next_power_of_two().ilog2() as u8 + 1 };
        let (creation, extra) = self.words(code, Opcode::NewTable, hash_bits);
        code.words[self.creation..][..2].copy_from_slice(&[creation.0, extra.0]);
        Ok(())
    }

    fn store_batch(&mut self, code: &mut Code, is_open: bool) {
        let (store, extra) = self.words(code, Opcode::SetList, if is_open { 0 } else { self.gathered });
        code.push(store);
        if store.k() {
            code.push(extra);
        }
        self.stored += u32::from(std::mem::take(&mut self.gathered));
        code.free = self.table + 1;
    }

    /// An instruction that holds the number of items stored, and the word for its high bits.
    fn words(&self, code: &Code, opcode: Opcode, b: u8) -> (Word, Word) {
        let high = self.stored >> Word::list_c_width(code.version);
        let word = code.word(opcode, self.table, 0, 0).with_list_fields(b, self.stored, code.version);
        (word.with_k(high != 0), code.extra(high))
    }
}
