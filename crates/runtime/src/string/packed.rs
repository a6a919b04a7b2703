//! The shortest strings as one number, which is hashed, compared, joined and stored without a loop over its bytes.

/// Up to 15 bytes, the first of them lowest, and zeros after them.
#[derive(Clone, Copy)]
pub(crate) struct Packed {
    bytes: u128,
    length: usize,
}

impl Packed {
    pub const LONGEST: usize = 15;
    pub const EMPTY: Packed = Packed { bytes: 0, length: 0 };

    /// Reads by overlapping words, since there may be nothing to read after the text.
    #[inline(always)]
    pub fn new(text: &[u8]) -> Option<Packed> {
        let length = text.len();
        let words = if length > Packed::LONGEST {
            return None;
        } else if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
            [u64::from_le_bytes(*first), u64::from_le_bytes(*last) >> 8 >> (8 * (Packed::LONGEST - length))]
        } else if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
            [u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (length - 4)), 0]
        } else if length > 0 {
            let placed = |index: usize| u64::from(text[index]) << (8 * index);
            [placed(0) | placed(length / 2) | placed(length - 1), 0]
        } else {
            [0, 0]
        };
        Some(Packed::from_words(words, length))
    }

    #[inline(always)]
    pub(super) fn from_words([low, high]: [u64; 2], length: usize) -> Packed {
        Packed { bytes: u128::from(high) << 64 | u128::from(low), length }
    }

    #[inline(always)]
    pub(super) fn words(self) -> [u64; 2] {
        [self.bytes as u64, (self.bytes >> 64) as u64]
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.length
    }

    /// This text and then another, if they fit.
    #[inline(always)]
    pub fn followed_by(self, other: Packed) -> Option<Packed> {
        let length = self.length + other.length;
        (length <= Packed::LONGEST).then(|| Packed { bytes: self.bytes | other.bytes << (8 * self.length), length })
    }

    #[inline(always)]
    pub(super) fn hash(self, secrets: [u64; 2]) -> u32 {
        let [low, high] = self.words();
        // The last byte is always free for the length, which tells apart texts that differ in trailing zeros.
        let product = u128::from(low ^ secrets[0]) * u128::from(high ^ (self.length as u64) << 56 ^ secrets[1]);
        let folded = product as u64 ^ (product >> 64) as u64;
        (folded.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_of_every_length_pack_and_join() {
        let text: Vec<u8> = (0xF0..=0xFF).collect();
        assert!(Packed::new(&text).is_none());
        for length in 0..=Packed::LONGEST {
            let mut expected = [0; 16];
            expected[..length].copy_from_slice(&text[..length]);
            for split in 0..=length {
                let [left, right] = [&text[..split], &text[split..length]].map(|part| Packed::new(part).unwrap());
                let joined = left.followed_by(right).unwrap();
                assert_eq!((joined.bytes.to_le_bytes(), joined.len()), (expected, length));
            }
        }
    }
}
