//! Splits source into tokens. Source is bytes, and a line ends with any of `\n`, `\r`, `\r\n` and `\n\r`.

mod cursor;
mod strings;
mod token;

use perilune_bytecode::number;

use crate::error::{Failure, Near, Parsed};
use crate::meter::Meter;
use crate::symbols::Symbols;
use crate::syntax::Literal;
use cursor::Cursor;
pub use token::Token;

/// A token and where it is.
#[derive(Clone, Copy)]
pub struct Lexeme {
    pub token: Token,
    /// The value of a number or string, or a name as a string.
    pub literal: Literal,
    start: u32,
    end: u32,
}

impl Lexeme {
    pub const END: Self = Self { token: Token::EndOfSource, literal: Literal::Nil, start: 0, end: 0 };
}

pub struct Lexer<'a> {
    cursor: Cursor<'a>,
    /// Where a string's escapes are decoded.
    buffer: Vec<u8>,
    pub symbols: &'a mut Symbols,
    pub meter: Meter<'a>,
}

const IS_NAME_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128_u8 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

#[inline]
fn intern(symbols: &mut Symbols, meter: &mut Meter<'_>, text: &[u8]) -> Parsed<Literal> {
    meter.admit_text(text.len())?;
    let before = symbols.held();
    let symbol = symbols.intern(text);
    meter.keep_text(symbols.held() - before);
    Ok(Literal::String(symbol))
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], symbols: &'a mut Symbols, meter: Meter<'a>) -> Parsed<Self> {
        if i32::try_from(source.len()).is_err() {
            return Err(Failure::syntax(1, "chunk is too large (limit is 2 GiB)", Near::Nothing));
        }
        Ok(Self { cursor: Cursor::new(source), buffer: Vec::new(), symbols, meter })
    }

    /// The line on which the last token ended.
    pub fn line(&self) -> u32 {
        self.cursor.line
    }

    /// Reads the next token into `lexeme`.
    pub fn read(&mut self, lexeme: &mut Lexeme) -> Parsed {
        self.skip_blanks()?;
        let start = self.cursor.position;
        lexeme.token = match self.cursor.window() {
            [0, ..] if self.cursor.peek().is_none() => Token::EndOfSource,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let word = self.cursor.take_while(|byte| IS_NAME_BYTE[usize::from(byte)]);
                match Token::keyword(word) {
                    Some(keyword) => keyword,
                    None => {
                        lexeme.literal = intern(self.symbols, &mut self.meter, word)?;
                        Token::Name
                    }
                }
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                lexeme.literal = self.numeral()?;
                Token::Number
            }
            [b'"' | b'\'', ..] | [b'[', b'[' | b'=', ..] => {
                let text = strings::read(&mut self.cursor, &mut self.buffer, &mut self.meter)?;
                lexeme.literal = intern(self.symbols, &mut self.meter, text)?;
                Token::String
            }
            window => {
                let (token, length) = Token::punctuation(window);
                self.cursor.position += length;
                token
            }
        };
        (lexeme.start, lexeme.end) = (start as u32, self.cursor.position as u32);
        Ok(())
    }

    fn skip_blanks(&mut self) -> Parsed {
        loop {
            self.cursor.skip_white_space();
            if !self.cursor.rest().starts_with(b"--") {
                return Ok(());
            }
            self.cursor.position += 2;
            strings::skip_comment(&mut self.cursor)?;
        }
    }

    /// Takes whatever looks like a numeral, and a letter that touches it, so that `3x` is one malformed number.
    fn numeral(&mut self) -> Parsed<Literal> {
        let rest = self.cursor.rest();
        let digits = usize::from(rest[0] == b'.');
        let (mut length, exponent) = match rest[digits..] {
            [b'0', b'x' | b'X', ..] => (digits + 2, b'p'),
            _ => (digits + 1, b'e'),
        };
        loop {
            match rest[length..] {
                [b'0'..=b'9' | b'.', ..] => length += 1,
                [mark, b'+' | b'-', ..] if mark.to_ascii_lowercase() == exponent => length += 2,
                [byte, ..] if byte.is_ascii_hexdigit() || byte.to_ascii_lowercase() == exponent => length += 1,
                _ => break,
            }
        }
        length += usize::from(rest.get(length).is_some_and(|byte| IS_NAME_BYTE[usize::from(*byte)]));
        self.cursor.position += length;
        self.meter.admit_text(length)?;
        let text = &rest[..length];
        number::parse(text)
            .map(Literal::from)
            .ok_or_else(|| self.cursor.fail("malformed number", Near::Text(text.into())))
    }

    /// How a message shows a token. A string shows its value, inside its delimiters.
    pub fn near(&self, lexeme: &Lexeme) -> Near {
        let text = &self.cursor.source[lexeme.start as usize..lexeme.end as usize];
        match (lexeme.token, lexeme.literal, text) {
            (Token::EndOfSource, ..) => Near::End,
            (Token::String, Literal::String(value), _) => {
                let delimiter = strings::long_bracket(text).unwrap_or(1);
                Near::Text([&text[..delimiter], self.symbols.text(value), &text[text.len() - delimiter..]].concat())
            }
            (.., [0]) => Near::Nothing,
            (.., [byte]) if !byte.is_ascii_graphic() => Near::Text(format!("<\\{byte}>").into()),
            _ => Near::Text(text.into()),
        }
    }
}
