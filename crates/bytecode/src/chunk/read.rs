//! Reads binary chunks. Memory is only taken for bytes that are there, whatever counts a chunk claims.

use std::sync::Arc;

use super::format::{ABSOLUTE_LINE, SIGNATURE, header, last_group_bit, tag};
use crate::{Capture, Constant, Local, Prototype, Upvalue, Varargs, Version, verify};

/// How deep functions may nest, which is as deep as the compiler lets them.
const MAX_DEPTH: usize = 200;

/// The main function of a chunk, verified, or the message that says what is wrong with it.
pub fn load(bytes: &[u8], chunk_name: &[u8], version: Version) -> Result<Prototype, String> {
    Reader { bytes, position: 0, version, strings: Vec::new() }.chunk().map_err(|reason| {
        let name = match chunk_name {
            [b'@' | b'=', name @ ..] => name,
            [first, ..] if *first == SIGNATURE[0] => b"binary string",
            name => name,
        };
        format!("{}: bad binary format ({reason})", String::from_utf8_lossy(name))
    })
}

type Read<T> = Result<T, &'static str>;

const CORRUPTED: &str = "corrupted chunk";

struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
    version: Version,
    /// The strings that a compact chunk may refer back to.
    strings: Vec<Arc<[u8]>>,
}

impl<'a> Reader<'a> {
    fn chunk(&mut self) -> Read<Prototype> {
        for (field, mismatch) in header(self.version) {
            if self.take(field.len())? != field {
                return Err(mismatch);
            }
        }
        let [upvalues] = self.array()?;
        let mut main = Prototype::default();
        self.function(&mut main, 0)?;
        if main.upvalues.len() != upvalues.into() {
            return Err(CORRUPTED);
        }
        verify(&main)?;
        Ok(main)
    }

    /// Fills in a function that has its parent's source. The parts are separate so that this frame is small.
    fn function(&mut self, function: &mut Prototype, depth: usize) -> Read<()> {
        if depth > MAX_DEPTH {
            return Err("functions nested too deeply");
        }
        self.code(function)?;
        for _ in 0..self.count()? {
            let mut child = Prototype { source: function.source.clone(), ..Prototype::default() };
            self.function(&mut child, depth + 1)?;
            function.children.push(Arc::new(child));
        }
        self.debug_information(function)
    }

    fn code(&mut self, function: &mut Prototype) -> Read<()> {
        function.version = self.version;
        if !self.version.has_compact_chunks() {
            function.source = self.string()?.or(function.source.take());
        }
        function.line_defined = self.count()?;
        function.last_line_defined = self.count()?;
        let varargs;
        [function.parameters, varargs, function.frame_size] = self.array()?;
        // The reference's third bit says where it keeps the function in memory.
        function.varargs = match varargs & !4 {
            0 => Varargs::None,
            1 => Varargs::Hidden,
            2 if self.version.has_named_varargs() => Varargs::Table,
            _ => return Err(CORRUPTED),
        };
        let words = self.count()? as usize;
        self.align()?;
        let (words, _) = self.take(words.saturating_mul(size_of::<u32>()))?.as_chunks();
        function.code = words.iter().map(|word| u32::from_ne_bytes(*word)).collect();
        function.constants = self.list(Self::constant)?;
        function.upvalues = self.list(|reader| {
            let [is_register, index, kind] = reader.array()?;
            let capture = if is_register != 0 { Capture::Register(index) } else { Capture::Upvalue(index) };
            Ok(Upvalue { capture, kind, name: None })
        })?;
        Ok(())
    }

    fn constant(&mut self) -> Read<Constant> {
        Ok(match self.array()? {
            [tag::NIL] => Constant::Nil,
            [tag::FALSE] => Constant::Boolean(false),
            [tag::TRUE] => Constant::Boolean(true),
            [tag::INTEGER] if self.version.has_compact_chunks() => {
                let folded = self.unsigned()?;
                Constant::Integer((folded >> 1) as i64 ^ -((folded & 1) as i64))
            }
            [tag::INTEGER] => Constant::Integer(i64::from_ne_bytes(self.array()?)),
            [tag::FLOAT] => Constant::Float(f64::from_ne_bytes(self.array()?)),
            [tag::SHORT_STRING | tag::LONG_STRING] => {
                Constant::String(self.string()?.ok_or("bad format for constant string")?)
            }
            _ => return Err("invalid constant"),
        })
    }

    fn debug_information(&mut self, function: &mut Prototype) -> Read<()> {
        if self.version.has_compact_chunks() {
            function.source = self.string()?;
        }
        function.lines = self.lines(function.line_defined)?;
        function.locals = self.list(|reader| {
            Ok(Local { name: reader.string()?.ok_or(CORRUPTED)?, start: reader.count()?, end: reader.count()? })
        })?;
        if self.count()? != 0 {
            for upvalue in &mut function.upvalues {
                upvalue.name = self.string()?;
            }
        }
        Ok(())
    }

    fn lines(&mut self, mut line: u32) -> Read<Vec<u32>> {
        let count = self.count()?;
        let distances = self.take(count as usize)?;
        let number = |reader: &mut Self| {
            reader.align()?;
            if reader.version.has_compact_chunks() { reader.array().map(u32::from_ne_bytes) } else { reader.count() }
        };
        let mut absolute = self.list(|reader| Ok((number(reader)?, number(reader)?)))?.into_iter();
        let next_line = |(pc, distance): (u32, &u8)| {
            line = match *distance as i8 {
                ABSOLUTE_LINE => absolute.next().filter(|(at, _)| *at == pc)?.1,
                distance => line.checked_add_signed(distance.into())?,
            };
            Some(line)
        };
        (0..).zip(distances).map(next_line).collect::<Option<_>>().ok_or(CORRUPTED)
    }

    fn string(&mut self) -> Read<Option<Arc<[u8]>>> {
        let is_compact = self.version.has_compact_chunks();
        match self.size()?.checked_sub(1) {
            Some(length) => {
                let text = Arc::<[u8]>::from(self.take(length)?);
                if is_compact {
                    self.take(1)?;
                    self.strings.push(text.clone());
                }
                Ok(Some(text))
            }
            None if is_compact => {
                let index = self.size()?.checked_sub(1);
                index.map(|index| self.strings.get(index).cloned().ok_or("invalid string index")).transpose()
            }
            None => Ok(None),
        }
    }

    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        (0..self.count()?).map(|_| read(self)).collect()
    }

    fn align(&mut self) -> Read<()> {
        if self.version.has_compact_chunks() {
            self.take(self.position.next_multiple_of(size_of::<u32>()) - self.position)?;
        }
        Ok(())
    }

    fn count(&mut self) -> Read<u32> {
        Ok(self.unsigned_to(i32::MAX as u64)? as u32)
    }

    fn size(&mut self) -> Read<usize> {
        Ok(self.unsigned_to(usize::MAX as u64)? as usize)
    }

    fn unsigned(&mut self) -> Read<u64> {
        self.unsigned_to(u64::MAX)
    }

    /// A variable-length integer. The limit is one less than a power of two.
    fn unsigned_to(&mut self, limit: u64) -> Read<u64> {
        let mut value = 0;
        loop {
            let [byte] = self.array()?;
            if value > limit >> 7 {
                return Err("integer overflow");
            }
            value = value << 7 | u64::from(byte & 0x7f);
            if byte & 0x80 == last_group_bit(self.version) {
                return Ok(value);
            }
        }
    }

    fn array<const LENGTH: usize>(&mut self) -> Read<[u8; LENGTH]> {
        Ok(self.take(LENGTH)?.try_into().expect("the length was asked for"))
    }

    fn take(&mut self, length: usize) -> Read<&'a [u8]> {
        let taken = self.bytes[self.position..].get(..length).ok_or("truncated chunk")?;
        self.position += length;
        Ok(taken)
    }
}
