//! Copying the pieces of a new string. Most are a few bytes long, for which a call of `memcpy` costs more than the copy.

use std::mem::MaybeUninit;

/// Copies the first and the last `N` bytes, which overlap or meet.
#[inline(always)]
unsafe fn copy_ends<const N: usize>(to: *mut u8, from: &[u8]) {
    let last = from.len() - N;
    // SAFETY: callers pass at least `N` bytes, and room for them all.
    unsafe {
        to.copy_from_nonoverlapping(from.as_ptr(), N);
        to.add(last).copy_from_nonoverlapping(from.as_ptr().add(last), N);
    }
}

/// # Safety
/// There is room for the bytes at `to`, apart from where they are.
#[inline(always)]
pub(crate) unsafe fn copy_bytes(to: *mut u8, from: &[u8]) {
    // SAFETY: the caller's promise, and each case keeps within the length.
    unsafe {
        match from.len() {
            0 => {}
            length @ 1..4 => {
                for index in [0, length / 2, length - 1] {
                    to.add(index).write(from[index]);
                }
            }
            4..8 => copy_ends::<4>(to, from),
            8..16 => copy_ends::<8>(to, from),
            16..=32 => copy_ends::<16>(to, from),
            length => to.copy_from_nonoverlapping(from.as_ptr(), length),
        }
    }
}

/// [`Vec::extend_from_slice`], for bytes that are usually few.
#[inline(always)]
pub fn append_bytes(output: &mut Vec<u8>, bytes: &[u8]) {
    output.reserve(bytes.len());
    // SAFETY: there is room after the length, and it is then written.
    unsafe {
        copy_bytes(output.as_mut_ptr().add(output.len()), bytes);
        output.set_len(output.len() + bytes.len());
    }
}

/// Writes the pieces one after another, and panics unless they are `length` bytes in all.
///
/// # Safety
/// There is room for `length` bytes at `to`, apart from the pieces.
#[inline(always)]
pub(crate) unsafe fn write_pieces<'p>(to: *mut u8, length: usize, pieces: impl Iterator<Item = &'p [u8]>) {
    let written = pieces.fold(0, |written, piece| {
        assert!(piece.len() <= length - written);
        // SAFETY: the piece fits in what is left.
        unsafe { copy_bytes(to.add(written), piece) };
        written + piece.len()
    });
    assert_eq!(written, length);
}

/// Text that is put together on the native stack.
pub(crate) struct ShortText {
    bytes: [MaybeUninit<u8>; 256],
    length: usize,
}

impl ShortText {
    #[inline(always)]
    pub fn new() -> ShortText {
        ShortText { bytes: [const { MaybeUninit::uninit() }; _], length: 0 }
    }

    /// Returns whether there was room.
    #[inline(always)]
    pub fn add(&mut self, piece: &[u8]) -> bool {
        let Some(room) = self.bytes.get_mut(self.length..self.length + piece.len()) else { return false };
        // SAFETY: the room is as long as the piece.
        unsafe { copy_bytes(room.as_mut_ptr().cast(), piece) };
        self.length += piece.len();
        true
    }

    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: so many have been written.
        unsafe { std::slice::from_raw_parts(self.bytes.as_ptr().cast(), self.length) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_is_copied_exactly() {
        let source: Vec<u8> = (1..=70).collect();
        for length in 0..=source.len() {
            let mut target = [0; 72];
            // SAFETY: the target has room after its first byte.
            unsafe { copy_bytes(target.as_mut_ptr().add(1), &source[..length]) };
            assert_eq!(target[1..=length], source[..length]);
            assert!(target[0] == 0 && target[length + 1..].iter().all(|&byte| byte == 0));
        }
    }
}
