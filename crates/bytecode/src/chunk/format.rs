//! The constants that the reader and the writer of chunks agree on.

use crate::Version;

/// How every binary chunk starts. No source text starts with its first byte.
pub const SIGNATURE: &[u8] = b"\x1bLua";

/// The fields of a header, each with what it means if a chunk has other bytes there.
pub fn header(version: Version) -> Vec<(Vec<u8>, &'static str)> {
    let mut fields = vec![
        (SIGNATURE.into(), "not a binary chunk"),
        (vec![version.chunk_byte()], "version mismatch"),
        (vec![0], "format mismatch"),
        (b"\x19\x93\r\n\x1a\n".into(), "corrupted chunk"),
    ];
    if version.has_compact_chunks() {
        fields.extend([
            (vec![4], "int size mismatch"),
            ((-0x5678_i32).to_ne_bytes().into(), "int format mismatch"),
            (vec![4], "instruction size mismatch"),
            (0x1234_5678_u32.to_ne_bytes().into(), "instruction format mismatch"),
            (vec![8], "Lua integer size mismatch"),
            ((-0x5678_i64).to_ne_bytes().into(), "Lua integer format mismatch"),
            (vec![8], "Lua number size mismatch"),
            ((-370.5_f64).to_ne_bytes().into(), "Lua number format mismatch"),
        ]);
    } else {
        fields.extend([
            (vec![4], "Instruction size mismatch"),
            (vec![8], "lua_Integer size mismatch"),
            (vec![8], "lua_Number size mismatch"),
            (0x5678_i64.to_ne_bytes().into(), "integer format mismatch"),
            (370.5_f64.to_ne_bytes().into(), "float format mismatch"),
        ]);
    }
    fields
}

/// A variable-length integer is groups of seven bits, highest first. This is the eighth bit of its last byte, and
/// the other bytes have the opposite.
pub fn last_group_bit(version: Version) -> u8 {
    if version.has_compact_chunks() { 0 } else { 0x80 }
}

/// The byte before a constant.
pub mod tag {
    pub const NIL: u8 = 0x00;
    pub const FALSE: u8 = 0x01;
    pub const TRUE: u8 = 0x11;
    pub const INTEGER: u8 = 0x03;
    pub const FLOAT: u8 = 0x13;
    pub const SHORT_STRING: u8 = 0x04;
    pub const LONG_STRING: u8 = 0x14;
}

/// Each word's line is stored as its distance from the line before. This distance says to take it from a second
/// list, of absolute lines.
pub const ABSOLUTE_LINE: i8 = i8::MIN;

/// The reference finds a line by assuming that absolute ones are at most this many words apart.
pub const ABSOLUTE_LINE_SPACING: usize = 128;
