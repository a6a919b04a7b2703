//! Writes binary chunks.

use std::collections::HashMap;
use std::sync::Arc;

use super::format::{ABSOLUTE_LINE, ABSOLUTE_LINE_SPACING, header, last_group_bit, tag};
use crate::{Capture, Constant, Prototype, Varargs, Version};

/// The chunk whose main function is `prototype`. `strip` leaves out names and lines.
pub fn dump(prototype: &Prototype, strip: bool) -> Vec<u8> {
    let version = prototype.version;
    let bytes = header(version, &[version.chunk_byte()]).flat_map(|(field, _)| field).copied().collect();
    let mut writer = Writer { bytes, version, strip, by_text: HashMap::new(), by_address: HashMap::new() };
    writer.bytes.push(prototype.upvalues.len() as u8);
    writer.function(prototype, None);
    writer.bytes
}

struct Writer<'a> {
    bytes: Vec<u8>,
    version: Version,
    strip: bool,
    /// The number of each string that a compact chunk has already.
    by_text: HashMap<&'a [u8], usize>,
    /// The same, without hashing the text again: every function names its source, which may be the whole program.
    by_address: HashMap<*const u8, usize>,
}

impl<'a> Writer<'a> {
    fn function(&mut self, function: &'a Prototype, parent_source: Option<&Arc<[u8]>>) {
        let is_compact = self.version.has_compact_chunks();
        let source = function.source.as_ref().filter(|_| !self.strip);
        if !is_compact {
            self.string(source.filter(|source| !parent_source.is_some_and(|parent| Arc::ptr_eq(parent, source))));
        }
        self.unsigned(function.line_defined.into());
        self.unsigned(function.last_line_defined.into());
        let varargs = match function.varargs {
            Varargs::None => 0,
            Varargs::Hidden => 1,
            Varargs::Table => 2,
        };
        self.bytes.extend([function.parameters, varargs, function.frame_size]);
        self.size(function.code.len());
        self.align();
        self.bytes.extend(function.code.iter().flat_map(|word| word.to_ne_bytes()));
        self.list(&function.constants, Self::constant);
        self.list(&function.upvalues, |writer, upvalue| {
            writer.bytes.extend(match upvalue.capture {
                Capture::Register(register) => [1, register, upvalue.kind],
                Capture::Upvalue(index) => [0, index, upvalue.kind],
            });
        });
        self.list(&function.children, |writer, child| writer.function(child, source));
        if is_compact {
            self.string(source);
        }
        self.lines(self.unless_stripped(&function.lines), function.line_defined);
        self.list(self.unless_stripped(&function.locals), |writer, local| {
            writer.string(Some(&local.name));
            writer.unsigned(local.start.into());
            writer.unsigned(local.end.into());
        });
        self.list(self.unless_stripped(&function.upvalues), |writer, upvalue| writer.string(upvalue.name.as_ref()));
    }

    fn unless_stripped<T>(&self, items: &'a [T]) -> &'a [T] {
        if self.strip { &[] } else { items }
    }

    fn constant(&mut self, constant: &'a Constant) {
        match *constant {
            Constant::Nil => self.bytes.push(tag::NIL),
            Constant::Boolean(boolean) => self.bytes.push(if boolean { tag::TRUE } else { tag::FALSE }),
            Constant::Integer(integer) => {
                self.bytes.push(tag::INTEGER);
                if self.version.has_compact_chunks() {
                    self.unsigned((integer << 1 ^ integer >> 63) as u64);
                } else {
                    self.bytes.extend(integer.to_ne_bytes());
                }
            }
            Constant::Float(float) => {
                self.bytes.push(tag::FLOAT);
                self.bytes.extend(float.to_ne_bytes());
            }
            Constant::String(ref text) => {
                let is_short = text.len() <= Constant::MAX_SHORT_STRING;
                self.bytes.push(if is_short { tag::SHORT_STRING } else { tag::LONG_STRING });
                self.string(Some(text));
            }
        }
    }

    fn lines(&mut self, lines: &[u32], mut previous: u32) {
        let mut absolute = Vec::new();
        let mut last_absolute = 0;
        self.size(lines.len());
        for (pc, &line) in lines.iter().enumerate() {
            let distance = i8::try_from(i64::from(line) - i64::from(previous)).unwrap_or(ABSOLUTE_LINE);
            let distance = if pc - last_absolute == ABSOLUTE_LINE_SPACING { ABSOLUTE_LINE } else { distance };
            if distance == ABSOLUTE_LINE {
                absolute.extend([pc as u32, line]);
                last_absolute = pc;
            }
            self.bytes.push(distance as u8);
            previous = line;
        }
        self.size(absolute.len() / 2);
        for number in absolute {
            if self.version.has_compact_chunks() {
                self.align();
                self.bytes.extend(number.to_ne_bytes());
            } else {
                self.unsigned(number.into());
            }
        }
    }

    fn string(&mut self, text: Option<&'a Arc<[u8]>>) {
        let is_compact = self.version.has_compact_chunks();
        let earlier = match text {
            None => Some(0),
            Some(text) if is_compact => self.number_of(text),
            Some(_) => None,
        };
        if let Some(number) = earlier {
            self.size(0);
            if is_compact {
                self.size(number);
            }
        } else if let Some(text) = text {
            self.size(text.len() + 1);
            self.bytes.extend_from_slice(text);
            self.bytes.extend(is_compact.then_some(0));
        }
    }

    /// The number of a string that has been written. Any other string gets the next number.
    fn number_of(&mut self, text: &'a [u8]) -> Option<usize> {
        let next = self.by_text.len() + 1;
        let number = *self.by_address.entry(text.as_ptr()).or_insert_with(|| *self.by_text.entry(text).or_insert(next));
        (number != next).then_some(number)
    }

    fn list<T>(&mut self, items: &'a [T], mut write: impl FnMut(&mut Self, &'a T)) {
        self.size(items.len());
        items.iter().for_each(|item| write(self, item));
    }

    fn align(&mut self) {
        if self.version.has_compact_chunks() {
            self.bytes.resize(self.bytes.len().next_multiple_of(size_of::<u32>()), 0);
        }
    }

    fn size(&mut self, size: usize) {
        self.unsigned(size as u64);
    }

    fn unsigned(&mut self, value: u64) {
        let last = last_group_bit(self.version);
        for group in (0..=value.max(1).ilog2() / 7).rev() {
            self.bytes.push((value >> (7 * group)) as u8 & 0x7f | if group == 0 { last } else { last ^ 0x80 });
        }
    }
}
