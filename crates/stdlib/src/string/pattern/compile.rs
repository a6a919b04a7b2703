//! Turns the text of a pattern into steps.

use std::cell::Cell;
use std::collections::TryReserveError;
use std::ops::Range;

use super::PatternError;
use super::set::{ByteSet, Scan};

pub const MAX_CAPTURES: usize = 32;

/// What a leading `^` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caret {
    Anchors,
    /// It matches itself, as in `gmatch`.
    IsLiteral,
}

/// One item of a pattern. A repetition's `least` is 1 for `+` and otherwise 0.
#[derive(Clone, Debug)]
pub enum Step {
    Byte(u8),
    /// Several bytes that stand for themselves, as a range of the pattern's source.
    Text(Range<usize>),
    One(ByteSet),
    Optional(ByteSet),
    /// A repetition that takes all it can, where nothing shorter could let the rest match.
    Run {
        scan: Scan,
        least: u8,
    },
    Greedy {
        scan: Scan,
        least: u8,
    },
    /// `skip` passes the members of `set` at which the rest cannot begin.
    Lazy {
        set: ByteSet,
        skip: Scan,
    },
    Open(u8),
    Close(u8),
    Reference(u8),
    Balanced(u8, u8),
    Frontier(ByteSet),
    End,
    Fail,
    Malformed(PatternError),
}

/// A compiled pattern.
#[derive(Debug)]
pub struct Pattern {
    pub(super) source: Vec<u8>,
    pub(super) steps: Vec<Step>,
    /// Passes the bytes at which no match can begin.
    pub(super) skip: Scan,
    pub(super) anchored: bool,
    pub(super) captures: u8,
    /// One bit for each capture that is `()`.
    pub(super) positions: u32,
    /// One bit for each capture that lacks its `)`.
    pub(super) unfinished: u32,
    /// Where each capture of the last match starts and ends. Keeping them here spares each match their setting up.
    pub(super) bounds: [[Cell<usize>; 2]; MAX_CAPTURES],
}

impl Pattern {
    /// An upper bound on the memory that compiling takes for each byte of source.
    pub const BYTES_PER_SOURCE_BYTE: usize = size_of::<Step>() + 1;

    pub(super) fn empty() -> Self {
        let skip = Scan::Members(ByteSet::EMPTY);
        Self {
            source: Vec::new(),
            steps: Vec::new(),
            skip,
            anchored: false,
            captures: 0,
            positions: 0,
            unfinished: 0,
            bounds: Default::default(),
        }
    }

    pub fn is_anchored(&self) -> bool {
        self.anchored
    }

    pub fn capture_count(&self) -> usize {
        self.captures.into()
    }

    /// Replaces this pattern with another, reusing its memory.
    pub(super) fn compile(&mut self, source: &[u8], caret: Caret) -> Result<(), TryReserveError> {
        self.source.clear();
        self.steps.clear();
        self.source.try_reserve(source.len())?;
        self.steps.try_reserve(source.len())?;
        self.source.extend_from_slice(source);
        (self.captures, self.positions, self.unfinished) = (0, 0, 0);
        self.anchored = caret == Caret::Anchors && source.first() == Some(&b'^');
        let mut at = usize::from(self.anchored);
        while at < source.len() {
            at = self.item(source, at).unwrap_or_else(|error| {
                self.steps.push(Step::Malformed(error));
                source.len()
            });
        }
        self.look_ahead();
        Ok(())
    }

    /// Adds the item that begins at `at`, and returns where the next begins.
    fn item(&mut self, source: &[u8], at: usize) -> Result<usize, PatternError> {
        let (step, next) = match source[at..] {
            [b'(', b')', ..] => {
                let index = self.new_capture()?;
                self.positions |= 1 << index;
                (Step::Open(index), at + 2)
            }
            [b'(', ..] => {
                let index = self.new_capture()?;
                self.unfinished |= 1 << index;
                (Step::Open(index), at + 1)
            }
            [b')', ..] => {
                let index = self.unfinished.checked_ilog2().ok_or(PatternError::UnopenedCapture)?;
                self.unfinished ^= 1 << index;
                (Step::Close(index as u8), at + 1)
            }
            [b'$'] => (Step::End, at + 1),
            [b'%', b'b', open, close, ..] => (Step::Balanced(open, close), at + 4),
            [b'%', b'b', ..] => return Err(PatternError::MissingBalanceArguments),
            [b'%', b'f', b'[', ..] => bracket(source, at + 2).map(|(set, next)| (Step::Frontier(set), next))?,
            [b'%', b'f', ..] => return Err(PatternError::MissingFrontierSet),
            [b'%', digit @ b'0'..=b'9', ..] => (self.reference(digit - b'0')?, at + 2),
            _ => return self.class_item(source, at),
        };
        self.steps.push(step);
        Ok(next)
    }

    fn new_capture(&mut self) -> Result<u8, PatternError> {
        if self.capture_count() == MAX_CAPTURES {
            return Err(PatternError::TooManyCaptures);
        }
        self.captures += 1;
        Ok(self.captures - 1)
    }

    fn reference(&self, number: u8) -> Result<Step, PatternError> {
        match number.checked_sub(1).filter(|&index| index < self.captures && self.unfinished >> index & 1 == 0) {
            None => Err(PatternError::InvalidReference(number)),
            // A position has no text that could occur again.
            Some(index) if self.positions >> index & 1 != 0 => Ok(Step::Fail),
            Some(index) => Ok(Step::Reference(index)),
        }
    }

    /// Adds a single-byte class and the repetition that follows it.
    fn class_item(&mut self, source: &[u8], at: usize) -> Result<usize, PatternError> {
        let (set, end) = match source[at..] {
            [b'.', ..] => (ByteSet::FULL, at + 1),
            [b'[', ..] => bracket(source, at)?,
            [b'%', name, ..] => (ByteSet::escape(name), at + 2),
            [b'%'] => return Err(PatternError::EndsWithPercent),
            _ => (ByteSet::of(&source[at..=at]), at + 1),
        };
        let repeated = match source.get(end) {
            Some(b'*') => Step::Greedy { scan: Scan::over(set), least: 0 },
            Some(b'+') => Step::Greedy { scan: Scan::over(set), least: 1 },
            Some(b'-') => Step::Lazy { set, skip: Scan::ToEnd },
            Some(b'?') => Step::Optional(set),
            _ => {
                self.single(set, at..end);
                return Ok(end);
            }
        };
        self.steps.push(repeated);
        Ok(end + 1)
    }

    /// Adds a class that matches once. A byte that stands for itself joins those just before it.
    fn single(&mut self, set: ByteSet, written: Range<usize>) {
        let Some(byte) = set.only_member() else { return self.steps.push(Step::One(set)) };
        match self.steps.last_mut() {
            Some(Step::Text(text)) if written.len() == 1 => text.end = written.end,
            Some(last @ &mut Step::Byte(previous))
                if written.len() == 1 && self.source[written.start - 1] == previous =>
            {
                *last = Step::Text(written.start - 1..written.end);
            }
            _ => self.steps.push(Step::Byte(byte)),
        }
    }

    /// Works backwards, keeping the bytes at which the rest of the pattern could begin, and uses them to spare
    /// each repetition the attempts that must fail. The end of the subject is no byte, and is always tried.
    fn look_ahead(&mut self) {
        let mut first = ByteSet::FULL;
        let mut rest_always_matches = true;
        for step in self.steps.iter_mut().rev() {
            let follows = first;
            first = match *step {
                Step::Open(_) | Step::Close(_) => continue,
                Step::Byte(byte) | Step::Balanced(byte, _) => ByteSet::of(&[byte]),
                Step::Text(ref text) => ByteSet::of(&self.source[text.start..=text.start]),
                Step::One(set) => set,
                Step::Optional(set) => set | follows,
                Step::Frontier(set) => set & follows,
                Step::End | Step::Fail => ByteSet::EMPTY,
                Step::Reference(_) | Step::Malformed(_) => ByteSet::FULL,
                Step::Greedy { scan, least } | Step::Run { scan, least } => {
                    let set = scan.members();
                    if rest_always_matches || set & follows == ByteSet::EMPTY {
                        *step = Step::Run { scan, least };
                    }
                    if least == 0 { set | follows } else { set }
                }
                Step::Lazy { set, .. } => {
                    *step = match set & follows {
                        ByteSet::EMPTY => Step::Run { scan: Scan::over(set), least: 0 },
                        _ => Step::Lazy { set, skip: Scan::over(set & !follows) },
                    };
                    set | follows
                }
            };
            rest_always_matches = false;
        }
        self.skip = Scan::over(!first);
    }
}

/// Reads the set whose `[` is at `open`. Returns it and the position after its `]`.
fn bracket(source: &[u8], open: usize) -> Result<(ByteSet, usize), PatternError> {
    let negated = source.get(open + 1) == Some(&b'^');
    let start = open + 1 + usize::from(negated);
    // The first member may be a `]`.
    let mut close = start;
    while close == start || source.get(close) != Some(&b']') {
        close += if *source.get(close).ok_or(PatternError::MissingBracket)? == b'%' { 2 } else { 1 };
    }
    let mut set = ByteSet::EMPTY;
    let mut members = &source[start..close];
    loop {
        (set, members) = match members {
            [] => return Ok((if negated { !set } else { set }, close + 1)),
            [b'%', name, rest @ ..] => (set | ByteSet::escape(*name), rest),
            [low, b'-', high, rest @ ..] => (set.with(*low, *high), rest),
            // Only a range that ends in `%` leaves one alone at the end, and it then escapes the closing bracket.
            [b'%'] => (set.with(b']', b']'), &[][..]),
            [byte, rest @ ..] => (set.with(*byte, *byte), rest),
        };
    }
}
