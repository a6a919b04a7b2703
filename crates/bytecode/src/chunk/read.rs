//! Reads binary chunks. Memory is only taken for bytes that are there, whatever counts a chunk claims.

use std::sync::Arc;

use super::format::{ABSOLUTE_LINE, SIGNATURE, header, last_group_bit, tag};
use crate::{Capture, Constant, Local, Prototype, Upvalue, Varargs, Version, verify};

/// How deep functions may nest, which is as deep as the compiler lets them.
const MAX_DEPTH: usize = 200;

/// The main function of a chunk, verified, or the message that says what is wrong with it.
pub fn load(bytes: &[u8], chunk_name: &[u8], version: Version) -> Result<Prototype, String> {
    let verified = Reader::new(bytes, version).chunk().and_then(|main| verify(&main).map(|()| main));
    verified.map_err(|reason| {
        let name = match chunk_name {
            [b'@' | b'=', name @ ..] => name,
            [first, ..] if *first == SIGNATURE[0] => b"binary string",
            name => name,
        };
        format!("{}: bad binary format ({reason})", String::from_utf8_lossy(name))
    })
}

/// Collects one chunk from a stream. `more` appends the next piece, and says whether there was one.
///
/// Text goes on to the end of the stream. A binary chunk has an end of its own, and no piece is asked for after that.
pub fn gather<E>(version: Version, mut more: impl FnMut(&mut Vec<u8>) -> Result<bool, E>) -> Result<Vec<u8>, E> {
    let mut bytes = Vec::new();
    if !more(&mut bytes)? {
        return Ok(bytes);
    }
    if bytes.first() != SIGNATURE.first() {
        while more(&mut bytes)? {}
        return Ok(bytes);
    }
    let mut failure = None;
    let mut more = |bytes: &mut Vec<u8>| more(bytes).map_err(|error| failure = Some(error)) == Ok(true);
    // Whatever is wrong with the chunk is found again when it is loaded.
    let _ = Reader::new(Stream { bytes: &mut bytes, more: &mut more }, version).chunk();
    failure.map_or(Ok(bytes), Err)
}

/// Where a chunk's bytes come from.
trait Input {
    fn first(&mut self, count: usize) -> Option<&[u8]>;
}

impl Input for &[u8] {
    fn first(&mut self, count: usize) -> Option<&[u8]> {
        self.get(..count)
    }
}

struct Stream<'a> {
    bytes: &'a mut Vec<u8>,
    more: &'a mut dyn FnMut(&mut Vec<u8>) -> bool,
}

impl Input for Stream<'_> {
    fn first(&mut self, count: usize) -> Option<&[u8]> {
        while self.bytes.len() < count && (self.more)(self.bytes) {}
        self.bytes.get(..count)
    }
}

type Read<T> = Result<T, &'static str>;

const CORRUPTED: &str = "corrupted chunk";

struct Reader<I> {
    input: I,
    position: usize,
    version: Version,
    /// The strings that a compact chunk may refer back to.
    strings: Vec<Arc<[u8]>>,
}

impl<I: Input> Reader<I> {
    fn new(input: I, version: Version) -> Self {
        Reader { input, position: 0, version, strings: Vec::new() }
    }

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
        let distances = self.take(count as usize)?.to_vec();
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
        (0..).zip(&distances).map(next_line).collect::<Option<_>>().ok_or(CORRUPTED)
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

    fn take(&mut self, length: usize) -> Read<&[u8]> {
        let start = self.position;
        self.position = start.saturating_add(length);
        Ok(&self.input.first(self.position).ok_or("truncated chunk")?[start..])
    }
}
