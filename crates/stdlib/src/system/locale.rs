//! Setting the locale, and its classes and cases of characters. Where those are ASCII's, the library has its own rules.

use std::ffi::{CStr, c_int};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Mutex;

use perilune_runtime::locale::is_known_to_be_c;

use super::c_string;

pub const CATEGORIES: [(&str, c_int); 6] = [
    ("all", libc::LC_ALL),
    ("collate", libc::LC_COLLATE),
    ("ctype", libc::LC_CTYPE),
    ("monetary", libc::LC_MONETARY),
    ("numeric", libc::LC_NUMERIC),
    ("time", libc::LC_TIME),
];

/// The [`character_set`] in which no byte above 127 is a character by itself, which is so of UTF-8 too.
pub const ASCII: u32 = 0;

/// A number for the locale's set of characters, which decides the classes of bytes.
#[inline]
pub fn character_set() -> u32 {
    #[inline(never)]
    fn ask() -> u32 {
        // SAFETY: the result is a C string that lasts until the locale changes. It has a byte after a letter.
        unsafe {
            let name = libc::nl_langinfo(libc::CODESET);
            let starts_with = |first: u8, second: u8| *name as u8 == first && *name.add(1) as u8 == second;
            // The names are "UTF-8" and, for ASCII, "ANSI_X3.4-1968".
            if starts_with(b'U', b'T') || starts_with(b'A', b'N') {
                return ASCII;
            }
            BuildHasherDefault::<DefaultHasher>::new().hash_one(CStr::from_ptr(name)) as u32 | 1
        }
    }
    if is_known_to_be_c() { ASCII } else { ask() }
}

/// Whether letters change case as they do in ASCII. Among the locales that use UTF-8, only Turkic ones' do not.
#[inline]
pub fn has_ascii_case() -> bool {
    is_known_to_be_c() || character_set() == ASCII && to_upper(b'i') == b'I'
}

/// Sets a category's locale, or with no name only asks for it. Returns the locale's name.
pub fn set(category: c_int, name: Option<&[u8]>) -> Option<Vec<u8>> {
    let name = name.map(c_string);
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    // SAFETY: the name is null or a C string. The result is null or a C string that lasts until the next call, which
    // the lock holds off.
    unsafe {
        let result = libc::setlocale(category, name.as_deref().map_or(std::ptr::null(), CStr::as_ptr));
        (!result.is_null()).then(|| CStr::from_ptr(result).to_bytes().to_vec())
    }
}

/// Whether the locale puts `byte` in the class that a pattern names by `letter`.
pub fn is_in_class(letter: u8, byte: u8) -> bool {
    let test = match letter {
        b'a' => libc::isalpha,
        b'c' => libc::iscntrl,
        b'g' => libc::isgraph,
        b'l' => libc::islower,
        b'p' => libc::ispunct,
        b's' => libc::isspace,
        b'u' => libc::isupper,
        b'w' => libc::isalnum,
        _ => return false,
    };
    // SAFETY: these functions accept every value of an unsigned char.
    unsafe { test(byte.into()) != 0 }
}

pub fn to_upper(byte: u8) -> u8 {
    // SAFETY: the function accepts every value of an unsigned char.
    unsafe { libc::toupper(byte.into()) as u8 }
}

pub fn to_lower(byte: u8) -> u8 {
    // SAFETY: the function accepts every value of an unsigned char.
    unsafe { libc::tolower(byte.into()) as u8 }
}
