//! Lua's patterns, on plain bytes.
//!
//! A pattern has no alternatives, so it compiles to a straight list of steps. That fixes the number of each
//! capture in advance, and shows which repetitions never have to give anything back. Compiled patterns are
//! cached, so a match allocates nothing.
//!
//! A fault in a pattern is a step like any other: as in the reference, it is an error only if a match gets that far.

mod cache;
mod compile;
mod matcher;
mod set;
#[cfg(test)]
mod tests;

use std::fmt;

pub use cache::{LONGEST_KEPT, compiled};
pub use compile::{Caret, Pattern};
pub use matcher::{Capture, Matcher};
use set::ByteSet;

/// Why a match could not be finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternError {
    EndsWithPercent,
    MissingBracket,
    MissingBalanceArguments,
    MissingFrontierSet,
    UnopenedCapture,
    UnfinishedCapture,
    /// A back-reference, by its digit, to a capture that is not complete at that point.
    InvalidReference(u8),
    TooManyCaptures,
    TooComplex,
    /// The caller's meter refused more work.
    Stopped,
}

impl fmt::Display for PatternError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::EndsWithPercent => "malformed pattern (ends with '%')",
            Self::MissingBracket => "malformed pattern (missing ']')",
            Self::MissingBalanceArguments => "malformed pattern (missing arguments to '%b')",
            Self::MissingFrontierSet => "missing '[' after '%f' in pattern",
            Self::UnopenedCapture => "invalid pattern capture",
            Self::UnfinishedCapture => "unfinished capture",
            Self::InvalidReference(digit) => return write!(formatter, "invalid capture index %{digit}"),
            Self::TooManyCaptures => "too many captures",
            Self::TooComplex => "pattern too complex",
            Self::Stopped => "match stopped",
        })
    }
}

/// Whether `string.find` may treat the pattern as plain text.
pub fn is_plain(pattern: &[u8]) -> bool {
    const SPECIAL: ByteSet = ByteSet::of(b"^$*+?.([%-");
    !pattern.iter().any(|&byte| SPECIAL.contains(byte))
}

/// The offset of the first occurrence of `needle`, in time linear in the two lengths.
#[inline]
pub fn find_plain(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    /// Preparing a full search costs about as much as this many false starts.
    const FALSE_STARTS: usize = 8;
    let Some((&first, rest)) = needle.split_first() else { return Some(0) };
    let mut start = 0;
    for _ in 0..FALSE_STARTS {
        start += memchr::memchr(first, &haystack[start..])? + 1;
        if rest.is_empty() || haystack[start..].starts_with(rest) {
            return Some(start - 1);
        }
    }
    memchr::memmem::find(&haystack[start..], needle).map(|offset| start + offset)
}
