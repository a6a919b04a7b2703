//! A position in the source, with its line.

use crate::error::{Failure, Near};

pub struct Cursor<'a> {
    pub source: &'a [u8],
    pub position: usize,
    pub line: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self { source, position: 0, line: 1 }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.source[self.position..]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.source.get(self.position).copied()
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> &'a [u8] {
        let taken = &self.rest()[..length];
        self.position += length;
        taken
    }

    #[inline]
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        self.take(rest.iter().position(|byte| !accept(*byte)).unwrap_or(rest.len()))
    }

    /// Steps over the line break that comes next.
    #[inline]
    pub fn line_break(&mut self) {
        self.position += if matches!(self.rest(), [b'\r', b'\n', ..] | [b'\n', b'\r', ..]) { 2 } else { 1 };
        self.line += 1;
    }

    pub fn fail(&self, message: impl Into<String>, near: Near) -> Box<Failure> {
        Failure::syntax(self.line, message, near)
    }
}
