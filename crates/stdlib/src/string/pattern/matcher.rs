//! Runs a compiled pattern over a subject, backtracking by recursion to a bounded depth.
//!
//! Every step that is tried rewrites the capture it owns, so backtracking has nothing to undo.

use std::cell::Cell;
use std::ops::Range;

use super::PatternError;
use super::compile::{MAX_CAPTURES, Pattern, Step};

/// How many choices may be open at once.
const MAX_DEPTH: u32 = 200;
/// How much work is done between two calls of the meter.
const METER_INTERVAL: usize = 4096;
/// How many bytes a scan passes for one unit of work.
const BYTES_PER_UNIT: usize = 4;

/// What a capture holds, in offsets into the subject.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Capture {
    Text(Range<usize>),
    Position(usize),
}

/// Finds matches of one pattern. The captures of a match are to be read before any matcher uses the pattern again.
pub struct Matcher<'p> {
    pattern: &'p Pattern,
    /// Work done since the meter was last called.
    work: usize,
    /// Why the last attempt gave `Outcome::Abandoned`.
    error: PatternError,
}

/// Is told the amount of work done since its last call, and answers whether to go on.
type Meter<'m> = dyn FnMut(usize) -> bool + 'm;

enum Outcome {
    Matched(usize),
    Failed,
    Abandoned,
}

impl<'p> Matcher<'p> {
    #[inline(always)]
    pub fn new(pattern: &'p Pattern) -> Self {
        Self { pattern, work: 0, error: PatternError::Stopped }
    }

    /// The first match that begins at or after `start` (only at it, if the pattern is anchored) and does not end
    /// at `previous_end`, which is how iteration avoids an empty match right behind the last one.
    ///
    /// `start` must be within the subject or at its end.
    #[inline(always)]
    pub fn find(
        &mut self,
        subject: &[u8],
        mut start: usize,
        previous_end: Option<usize>,
        meter: &mut Meter<'_>,
    ) -> Result<Option<Range<usize>>, PatternError> {
        let pattern = self.pattern;
        loop {
            if pattern.anchored {
                // Scanners try one anchored pattern after another, and most fail at the first byte.
                if subject.get(start).is_some_and(|&byte| pattern.skip.passes(byte)) {
                    return Ok(None);
                }
            } else {
                let candidate = pattern.skip.run(subject, start);
                self.work += (candidate - start) / BYTES_PER_UNIT;
                start = candidate;
            }
            match self.attempt(subject, start, &pattern.steps, MAX_DEPTH, meter) {
                Outcome::Matched(end) if Some(end) != previous_end => return Ok(Some(start..end)),
                Outcome::Abandoned => return Err(self.error),
                _ if pattern.anchored || start == subject.len() => return Ok(None),
                _ => start += 1,
            }
        }
    }

    /// A capture of the last match. `index` must be below the pattern's count of captures.
    #[inline]
    pub fn capture(&self, index: usize) -> Result<Capture, PatternError> {
        let [start, end] = self.bounds(index);
        if self.pattern.positions >> index & 1 != 0 {
            Ok(Capture::Position(start))
        } else if self.pattern.unfinished >> index & 1 != 0 {
            Err(PatternError::UnfinishedCapture)
        } else {
            Ok(Capture::Text(start..end))
        }
    }

    #[inline(always)]
    fn bounds(&self, index: usize) -> [usize; 2] {
        self.pattern.bounds[index].each_ref().map(Cell::get)
    }

    pub fn pattern(&self) -> &'p Pattern {
        self.pattern
    }

    /// The work that the meter has not been told of.
    pub fn take_unmetered_work(&mut self) -> usize {
        std::mem::take(&mut self.work)
    }

    #[cold]
    fn abandon(&mut self, error: PatternError) -> Outcome {
        self.error = error;
        Outcome::Abandoned
    }

    /// Matches `steps` at exactly `at`.
    fn attempt(&mut self, subject: &[u8], mut at: usize, mut steps: &[Step], depth: u32, meter: &mut Meter) -> Outcome {
        if depth == 0 {
            return self.abandon(PatternError::TooComplex);
        }
        self.work += 1 + steps.len();
        if self.work >= METER_INTERVAL && !meter(std::mem::take(&mut self.work)) {
            return self.abandon(PatternError::Stopped);
        }
        while let [step, rest @ ..] = steps {
            steps = rest;
            match *step {
                Step::Byte(byte) if subject.get(at) == Some(&byte) => at += 1,
                Step::One(ref set) if subject.get(at).is_some_and(|&byte| set.contains(byte)) => at += 1,
                Step::Byte(_) | Step::One(_) | Step::Fail => return Outcome::Failed,
                Step::Text(ref text) => match self.repeats(subject, at, &self.pattern.source[text.clone()]) {
                    Some(end) => at = end,
                    None => return Outcome::Failed,
                },
                Step::Reference(index) => {
                    let [start, end] = self.bounds(index.into());
                    match self.repeats(subject, at, &subject[start..end]) {
                        Some(end) => at = end,
                        None => return Outcome::Failed,
                    }
                }
                Step::Open(index) => self.pattern.bounds[usize::from(index) % MAX_CAPTURES][0].set(at),
                Step::Close(index) => self.pattern.bounds[usize::from(index) % MAX_CAPTURES][1].set(at),
                Step::Run { ref scan, least } => {
                    let end = scan.run(subject, at);
                    if end - at < least.into() {
                        return Outcome::Failed;
                    }
                    self.work += (end - at) / BYTES_PER_UNIT;
                    at = end;
                }
                Step::Optional(ref set) => {
                    if subject.get(at).is_some_and(|&byte| set.contains(byte)) {
                        match self.attempt(subject, at + 1, rest, depth - 1, meter) {
                            Outcome::Failed => {}
                            outcome => return outcome,
                        }
                    }
                }
                Step::Greedy { ref scan, least } => {
                    let (shortest, longest) = (at + usize::from(least), scan.run(subject, at));
                    if longest < shortest {
                        return Outcome::Failed;
                    }
                    self.work += (longest - at) / BYTES_PER_UNIT;
                    at = longest;
                    while at > shortest {
                        match self.attempt(subject, at, rest, depth - 1, meter) {
                            Outcome::Failed => at -= 1,
                            outcome => return outcome,
                        }
                    }
                }
                Step::Lazy { ref set, ref skip } => loop {
                    let candidate = skip.run(subject, at);
                    self.work += (candidate - at) / BYTES_PER_UNIT;
                    at = candidate;
                    if !subject.get(at).is_some_and(|&byte| set.contains(byte)) {
                        break;
                    }
                    match self.attempt(subject, at, rest, depth - 1, meter) {
                        Outcome::Failed => at += 1,
                        outcome => return outcome,
                    }
                },
                Step::Balanced(open, close) => {
                    if subject.get(at) != Some(&open) {
                        return Outcome::Failed;
                    }
                    let end = balance(subject, at, open, close);
                    self.work += (end.unwrap_or(subject.len()) - at) / BYTES_PER_UNIT;
                    let Some(end) = end else { return Outcome::Failed };
                    at = end;
                }
                Step::Frontier(ref set) => {
                    // Beyond either end, the subject reads as a zero byte.
                    let is_member = |position: usize| set.contains(subject.get(position).copied().unwrap_or(0));
                    if is_member(at.wrapping_sub(1)) || !is_member(at) {
                        return Outcome::Failed;
                    }
                }
                Step::End if at == subject.len() => {}
                Step::End => return Outcome::Failed,
                Step::Malformed(error) => return self.abandon(error),
            }
        }
        Outcome::Matched(at)
    }

    /// Where `text` ends, if the subject has it at `at`.
    #[inline(always)]
    fn repeats(&mut self, subject: &[u8], at: usize, text: &[u8]) -> Option<usize> {
        let candidate = subject.get(at..at + text.len())?;
        let agreed = candidate.iter().zip(text).take_while(|(left, right)| left == right).count();
        self.work += agreed / BYTES_PER_UNIT;
        (agreed == text.len()).then_some(at + agreed)
    }
}

/// The position after the `close` that balances the `open` at `start`.
fn balance(subject: &[u8], start: usize, open: u8, close: u8) -> Option<usize> {
    let mut depth = 1_usize;
    let offset = subject[start + 1..].iter().position(|&byte| {
        if byte == close {
            depth -= 1;
        } else if byte == open {
            depth += 1;
        }
        depth == 0
    })?;
    Some(start + offset + 2)
}
