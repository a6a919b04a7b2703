//! Sets of bytes, and scanning text for their members.

use std::ops::{BitAnd, BitOr, Not};

use crate::system::locale;

/// A set of bytes, one bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub const EMPTY: Self = Self([0; 4]);
    pub const FULL: Self = Self([u64::MAX; 4]);

    pub const fn of(mut bytes: &[u8]) -> Self {
        let mut set = Self::EMPTY;
        while let [byte, rest @ ..] = bytes {
            set = set.with(*byte, *byte);
            bytes = rest;
        }
        set
    }

    /// This set and the bytes from `low` to `high`, inclusive.
    pub const fn with(mut self, low: u8, high: u8) -> Self {
        let mut byte = low as usize;
        while byte <= high as usize {
            self.0[byte / 64] |= 1 << (byte % 64);
            byte += 1;
        }
        self
    }

    /// What `%` followed by `name` matches: a class, its complement, or else that byte itself.
    pub fn escape(name: u8) -> Self {
        const DIGITS: ByteSet = ByteSet::EMPTY.with(b'0', b'9');
        const LOWER: ByteSet = ByteSet::EMPTY.with(b'a', b'z');
        const UPPER: ByteSet = ByteSet::EMPTY.with(b'A', b'Z');
        const GRAPHIC: ByteSet = ByteSet::EMPTY.with(b'!', b'~');
        let letter = name.to_ascii_lowercase();
        let mut class = match letter {
            b'a' => LOWER | UPPER,
            b'c' => const { Self::of(b"\x7f").with(0, 0x1f) },
            b'd' => DIGITS,
            b'g' => GRAPHIC,
            b'l' => LOWER,
            b'p' => GRAPHIC & !(LOWER | UPPER | DIGITS),
            b's' => const { Self::of(b" \t\n\x0b\x0c\r") },
            b'u' => UPPER,
            b'w' => LOWER | UPPER | DIGITS,
            b'x' => const { DIGITS.with(b'a', b'f').with(b'A', b'F') },
            b'z' => const { Self::of(b"\0") },
            _ => return Self::of(&[name]),
        };
        if locale::changes() > 0 {
            class = (0x80..=0xff).filter(|&byte| locale::is_in_class(letter, byte)).fold(class, |s, b| s.with(b, b));
        }
        if name == letter { class } else { !class }
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// The set's member, if it has exactly one.
    pub fn only_member(&self) -> Option<u8> {
        let index = self.0.iter().position(|&word| word != 0)?;
        let byte = (index * 64) as u8 + self.0[index].trailing_zeros() as u8;
        (*self == Self::of(&[byte])).then_some(byte)
    }
}

impl BitOr for ByteSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitAnd for ByteSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl Not for ByteSet {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

/// The quickest way to pass over a run of a set's members.
#[derive(Clone, Copy, Debug)]
pub enum Scan {
    /// Every byte is a member.
    ToEnd,
    /// Every byte but this one is a member.
    ToByte(u8),
    Members(ByteSet),
}

impl Scan {
    pub fn over(set: ByteSet) -> Self {
        if set == ByteSet::FULL { Self::ToEnd } else { (!set).only_member().map_or(Self::Members(set), Self::ToByte) }
    }

    pub fn members(&self) -> ByteSet {
        match *self {
            Self::ToEnd => ByteSet::FULL,
            Self::ToByte(stop) => !ByteSet::of(&[stop]),
            Self::Members(set) => set,
        }
    }

    #[inline(always)]
    pub fn passes(&self, byte: u8) -> bool {
        match self {
            Self::Members(set) => set.contains(byte),
            Self::ToByte(stop) => byte != *stop,
            Self::ToEnd => true,
        }
    }

    /// The position of the first byte at or after `start` that is not a member, or the end of the text.
    #[inline(always)]
    pub fn run(&self, text: &[u8], start: usize) -> usize {
        match self {
            Self::Members(set) => {
                let mut end = start;
                while text.get(end).is_some_and(|&byte| set.contains(byte)) {
                    end += 1;
                }
                end
            }
            Self::ToByte(stop) => memchr::memchr(*stop, &text[start..]).map_or(text.len(), |offset| start + offset),
            Self::ToEnd => text.len(),
        }
    }
}
