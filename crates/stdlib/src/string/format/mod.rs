//! `string.format`.

mod decimal;
mod directive;

use directive::{Directive, DirectiveError, LONGEST_NUMBER};
use perilune_bytecode::number::Number;
use perilune_runtime::{Error, Event, Lua, Outcome, Result, Type};

use crate::buffer::Buffer;
use crate::support::{bytes_at, check_bytes, require};
use crate::system::{printf, until_zero};

const FORMAT: usize = 1;

pub fn format(lua: &mut Lua<'_>) -> Result<Outcome> {
    let (length, arguments) = (check_bytes(lua, FORMAT)?.len(), lua.count());
    let (mut output, mut done, mut argument) = (Buffer::new(), 0, FORMAT);
    while done < length {
        output.reserve(lua, length - done + LONGEST_NUMBER)?;
        let rest = bytes_at(lua, FORMAT).get(done..length).unwrap_or_default();
        let literal = rest.iter().position(|&byte| byte == b'%').unwrap_or(rest.len());
        match &rest[..literal] {
            [] => {}
            [byte] => output.bytes.push(*byte),
            text => output.bytes.extend_from_slice(text),
        }
        let Some(rest) = rest.get(literal + 1..) else { break };
        if rest.starts_with(b"%") {
            output.bytes.push(b'%');
            done += literal + 2;
            continue;
        }
        argument += 1;
        require(lua, argument <= arguments, argument, "no value")?;
        let directive = Directive::parse(rest).map_err(|error| explain(lua, error, rest))?;
        done += literal + 1 + directive.length;
        let bytes = &mut output.bytes;
        match directive.conversion {
            b's' => add_text(lua, &mut output, directive, argument)?,
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => directive.write_integer(lua.check_integer(argument)?, bytes),
            b'c' => directive.write_text(&[lua.check_integer(argument)? as u8], bytes),
            b'p' => match lua.arg(argument).pointer() {
                pointer if pointer.is_null() => directive.write_text(b"(null)", bytes),
                pointer => directive.write_text(format!("{pointer:p}").as_bytes(), bytes),
            },
            b'q' => add_literal(lua, &mut output, argument)?,
            _ => directive.write_float(&rest[..directive.length], lua.check_float(argument)?, bytes),
        }
    }
    output.give(lua)
}

#[cold]
fn explain(lua: &Lua<'_>, error: DirectiveError, written: &[u8]) -> Error {
    lua.error(match error {
        DirectiveError::TooLong => b"invalid format (too long)".to_vec(),
        DirectiveError::Unknown(length) => {
            [b"invalid conversion '%", until_zero(&written[..length]), b"' to 'format'"].concat()
        }
        DirectiveError::BadModifiers(length) => {
            [b"invalid conversion specification: '%", &written[..length], b"'"].concat()
        }
        DirectiveError::QuotedWithModifiers => b"specifier '%q' cannot have modifiers".to_vec(),
    })
}

/// `%s`
#[inline(always)]
fn add_text(lua: &mut Lua<'_>, output: &mut Buffer, directive: Directive, argument: usize) -> Result<()> {
    lua.push(lua.arg(argument));
    if directive.length == 1 && lua.metafield(lua.peek(), Event::ToString).is_nil() && output.add_top(lua)? {
        return Ok(());
    }
    let length = lua.to_string()?.len();
    output.reserve(lua, directive.longest_text(length))?;
    let text = bytes_at(lua, lua.count());
    require(lua, directive.length == 1 || !text.contains(&0), argument, "string contains zeros")?;
    directive.write_text(text, &mut output.bytes);
    lua.discard(1);
    Ok(())
}

/// `%q`: Lua source for the argument's exact value.
fn add_literal(lua: &mut Lua<'_>, output: &mut Buffer, argument: usize) -> Result<()> {
    let value = lua.arg(argument);
    let bytes = &mut output.bytes;
    match (value.as_number(), value.lua_type()) {
        // Its magnitude in decimal would read as a float.
        (Some(Number::Integer(i64::MIN)), _) => bytes.extend(b"0x8000000000000000"),
        (Some(Number::Float(f64::INFINITY)), _) => bytes.extend(b"1e9999"),
        (Some(Number::Float(f64::NEG_INFINITY)), _) => bytes.extend(b"-1e9999"),
        (Some(Number::Float(float)), _) if float.is_nan() => bytes.extend(b"(0/0)"),
        (Some(Number::Float(float)), _) => {
            let start = bytes.len();
            printf::float(b"a", float, bytes);
            // Source has a point whatever the locale has.
            bytes[start..].iter_mut().filter(|byte| **byte == b',').for_each(|byte| *byte = b'.');
        }
        (_, Type::Number | Type::Nil | Type::Boolean) => bytes.extend(lua.plain_text(value)?.as_bytes()),
        (_, Type::String) => {
            let text = bytes_at(lua, argument);
            let escapes = text.iter().filter(|&&byte| needs_escape(byte)).count();
            output.reserve(lua, text.len() + 3 * escapes + 2)?;
            quote(bytes_at(lua, argument), &mut output.bytes);
        }
        _ => return Err(lua.argument_error(argument, "value has no literal form")),
    }
    Ok(())
}

fn needs_escape(byte: u8) -> bool {
    byte.is_ascii_control() || byte == b'"' || byte == b'\\'
}

fn quote(mut text: &[u8], output: &mut Vec<u8>) {
    output.push(b'"');
    while let Some(offset) = text.iter().position(|&byte| needs_escape(byte)) {
        output.extend_from_slice(&text[..offset]);
        output.push(b'\\');
        let byte = text[offset];
        text = &text[offset + 1..];
        if matches!(byte, b'"' | b'\\' | b'\n') {
            output.push(byte);
        } else {
            // A digit after it must not be read as part of the escape.
            let digits = [byte / 100, byte / 10 % 10, byte % 10].map(|digit| b'0' + digit);
            let is_padded = text.first().is_some_and(u8::is_ascii_digit);
            output.extend(&digits[if is_padded { 0 } else { usize::from(byte < 100) + usize::from(byte < 10) }..]);
        }
    }
    output.extend_from_slice(text);
    output.push(b'"');
}
