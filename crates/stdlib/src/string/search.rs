//! `find`, `match` and `gmatch`, and what `gsub` shares with them. The subject is the frame's first value.

use std::ops::Range;

use perilune_bytecode::position;
use perilune_runtime::{Error, Intrinsic, Lua, Native, Outcome, Result, Value};

use super::pattern::{self, Capture, Caret, Matcher, PatternError};
use crate::support::{BYTES_PER_UNIT, bytes_at, check_bytes, give_all, integer, push_part};

pub const SUBJECT: usize = 1;
pub const PATTERN: usize = 2;

/// A matcher for the frame's second value.
#[inline(always)]
pub fn matcher(lua: &Lua<'_>, caret: Caret) -> Matcher {
    Matcher::new(bytes_at(lua, PATTERN), caret)
}

#[cold]
fn raise(lua: &Lua<'_>, error: PatternError) -> Error {
    match error {
        PatternError::Stopped => Error::Fatal,
        PatternError::OutOfMemory => Error::Memory,
        _ => lua.error(error.to_string()),
    }
}

/// [`Matcher::find`] on the subject, within the state's limits.
#[inline(always)]
pub fn search(
    lua: &Lua<'_>,
    matcher: &mut Matcher,
    start: usize,
    previous_end: Option<usize>,
) -> Result<Option<Range<usize>>> {
    let subject = bytes_at(lua, SUBJECT);
    if start > subject.len() {
        return Ok(None);
    }
    let found =
        matcher.find(|| bytes_at(lua, PATTERN), subject, start, previous_end, &mut |work| lua.charge(work).is_ok());
    lua.charge(matcher.take_unmetered_work())?;
    found.map_err(|error| raise(lua, error))
}

/// A capture of the last match. If the pattern has none, the whole match stands for the first.
#[inline(always)]
pub fn capture(lua: &Lua<'_>, matcher: &Matcher, index: usize, whole: &Range<usize>) -> Result<Capture> {
    match matcher.capture(index) {
        Some(capture) => capture.map_err(|error| raise(lua, error)),
        None if index == 0 => Ok(Capture::Text(whole.clone())),
        None => Err(raise(lua, PatternError::InvalidReference(index as u8 + 1))),
    }
}

/// Pushes the first `count` captures.
#[inline(always)]
pub fn push_captures(lua: &mut Lua<'_>, matcher: &Matcher, count: usize, whole: &Range<usize>) -> Result<usize> {
    for index in 0..count {
        match capture(lua, matcher, index, whole)? {
            Capture::Text(part) => push_part(lua, SUBJECT, part)?,
            Capture::Position(offset) => lua.push(integer(offset + 1)),
        }
    }
    Ok(count)
}

/// Checks the subject and the pattern, and returns the offset at which to start.
#[inline(always)]
fn check_arguments(lua: &Lua<'_>) -> Result<usize> {
    let length = check_bytes(lua, SUBJECT)?.len();
    lua.check_string(PATTERN)?;
    Ok(position::start(lua.optional_integer(3, 1)?, length))
}

pub fn find(lua: &mut Lua<'_>) -> Result<Outcome> {
    let start = check_arguments(lua)?;
    let needle = bytes_at(lua, PATTERN);
    let plain_length = if lua.arg(4).is_truthy() { needle.len() } else { pattern::plain_length(needle) };
    lua.charge(plain_length / BYTES_PER_UNIT)?;
    if plain_length == needle.len() {
        let Some(haystack) = bytes_at(lua, SUBJECT).get(start..) else { return lua.give(Value::NIL) };
        let found = pattern::find_plain(haystack, needle);
        lua.charge(found.unwrap_or(haystack.len()) / BYTES_PER_UNIT)?;
        let Some(offset) = found else { return lua.give(Value::NIL) };
        return give_all(lua, [integer(start + offset + 1), integer(start + offset + needle.len())]);
    }
    let mut matcher = matcher(lua, Caret::Anchors);
    let Some(whole) = search(lua, &mut matcher, start, None)? else { return lua.give(Value::NIL) };
    lua.push(integer(whole.start + 1));
    lua.push(integer(whole.end));
    let captures = push_captures(lua, &matcher, matcher.capture_count(), &whole)?;
    lua.results(2 + captures)
}

pub fn first_match(lua: &mut Lua<'_>) -> Result<Outcome> {
    let start = check_arguments(lua)?;
    let mut matcher = matcher(lua, Caret::Anchors);
    let Some(whole) = search(lua, &mut matcher, start, None)? else { return lua.give(Value::NIL) };
    let captures = push_captures(lua, &matcher, matcher.capture_count().max(1), &whole)?;
    lua.results(captures)
}

pub fn gmatch(lua: &mut Lua<'_>) -> Result<Outcome> {
    let start = check_arguments(lua)?;
    lua.give(Native::with(lua, next_match, Intrinsic::None, 0, &[lua.arg(SUBJECT), lua.arg(PATTERN), integer(!start)]))
}

/// Its third upvalue is where the last match ended or, until there has been one, the complement of where to start.
fn next_match(lua: &mut Lua<'_>) -> Result<Outcome> {
    lua.discard(lua.count());
    lua.push(lua.upvalue(0));
    lua.push(lua.upvalue(1));
    let progress = lua.upvalue(2).as_integer().unwrap_or(i64::MAX);
    let previous_end = usize::try_from(progress).ok();
    let mut matcher = matcher(lua, Caret::IsLiteral);
    let start = previous_end.unwrap_or(!progress as usize);
    let Some(whole) = search(lua, &mut matcher, start, previous_end)? else { return lua.results(0) };
    lua.set_upvalue(2, integer(whole.end));
    let captures = push_captures(lua, &matcher, matcher.capture_count().max(1), &whole)?;
    lua.results(captures)
}
