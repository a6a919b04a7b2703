//! The process's locale. Until a script changes it, the library takes it to be "C" and uses its own ASCII rules.

use std::ffi::{CStr, c_int};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use super::c_string;

pub const CATEGORIES: [(&str, c_int); 6] = [
    ("all", libc::LC_ALL),
    ("collate", libc::LC_COLLATE),
    ("ctype", libc::LC_CTYPE),
    ("monetary", libc::LC_MONETARY),
    ("numeric", libc::LC_NUMERIC),
    ("time", libc::LC_TIME),
];

static CHANGES: AtomicU32 = AtomicU32::new(0);

/// Zero while the locale is "C", and otherwise a number that differs after each change.
#[inline]
pub fn changes() -> u32 {
    CHANGES.load(Ordering::Relaxed)
}

/// Sets a category's locale, or with no name only asks for it. Returns the locale's name.
pub fn set(category: c_int, name: Option<&[u8]>) -> Option<Vec<u8>> {
    static COUNT: Mutex<u32> = Mutex::new(0);
    let mut count = COUNT.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let call = |category, name: Option<&CStr>| {
        // SAFETY: the name is null or a C string. The result is null or a C string that lasts until the next call,
        // which the lock holds off.
        unsafe {
            let result = libc::setlocale(category, name.map_or(std::ptr::null(), CStr::as_ptr));
            (!result.is_null()).then(|| CStr::from_ptr(result).to_bytes().to_vec())
        }
    };
    let result = call(category, name.map(c_string).as_deref())?;
    if name.is_some() {
        *count = count.checked_add(1).unwrap_or(1);
        let is_plain = call(libc::LC_ALL, None).is_some_and(|all| all == b"C");
        CHANGES.store(if is_plain { 0 } else { *count }, Ordering::Relaxed);
    }
    Some(result)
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
