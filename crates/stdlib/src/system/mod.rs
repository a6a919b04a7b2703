//! Safe wrappers over the C library.
//!
//! Lua defines its files, dates and locales as C's, and C modules share them, so the standard library goes through
//! the C library rather than through Rust's. Text that goes to C ends at its first zero byte, as in the reference.

#![allow(unsafe_code)]

pub mod file;
pub mod float;
pub mod locale;
pub mod printf;
pub mod process;
pub mod time;

use std::ffi::{CStr, CString, c_int};
use std::io;

/// `text` up to its first zero byte.
pub fn until_zero(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}

fn c_string(text: &[u8]) -> CString {
    CString::new(until_zero(text)).expect("the text has no zero byte")
}

/// Turns the status of a C function that returns zero on success into a result.
fn check(status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// The C library's words for an error, without the number that Rust adds.
pub fn describe(error: &io::Error) -> String {
    let Some(code) = error.raw_os_error() else { return error.to_string() };
    let mut text = [0_u8; 256];
    // SAFETY: the buffer has the length that is given, and one byte more, which stays zero.
    unsafe { libc::strerror_r(code, text.as_mut_ptr().cast(), text.len() - 1) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
}
