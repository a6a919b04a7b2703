//! The short strings that have been made since the last collection.
//!
//! ```text
//! places: | 0 | tag, number | 0 | tag, number | … |      strings: | first | second | … |
//! ```
//!
//! Nothing is ever removed but all at once, so the index is a plain table with linear probing, at most half full. A
//! place holds the upper half of a string's hash, and its number from 1.

use super::Str;

const FIRST_PLACES: usize = 512;
/// A string's number has to fit in half a place, and the other half of its hash has to be enough to pick one.
pub(super) const MOST_YOUNG: usize = 28_000;
const TAG_BITS: u32 = 0xFFFF_0000;

#[derive(Default)]
pub(super) struct YoungStrings {
    places: Box<[u32]>,
    strings: Vec<Str<'static>>,
}

/// Where a string that is absent would go.
pub(super) struct Vacancy(usize);

impl YoungStrings {
    pub fn new() -> YoungStrings {
        YoungStrings { places: vec![0; FIRST_PLACES].into(), strings: Vec::with_capacity(FIRST_PLACES / 2) }
    }

    pub fn len(&self) -> usize {
        self.strings.len()
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, is_wanted: impl Fn(Str<'_>) -> bool) -> Result<Str<'static>, Vacancy> {
        let mask = self.places.len() - 1;
        let mut index = hash as usize & mask;
        loop {
            let place = self.places[index];
            if place == 0 {
                return Err(Vacancy(index));
            }
            if (place ^ hash) & TAG_BITS == 0 {
                let string = self.strings[(place & !TAG_BITS) as usize - 1];
                if is_wanted(string) {
                    return Ok(string);
                }
            }
            index = (index + 1) & mask;
        }
    }

    /// There are fewer than [`MOST_YOUNG`] strings, and none has been added since the vacancy was found.
    #[inline(always)]
    pub fn add(&mut self, Vacancy(index): Vacancy, string: Str<'static>) {
        self.strings.push(string);
        self.places[index] = string.known_hash() & TAG_BITS | self.strings.len() as u32;
        if 2 * self.strings.len() > self.places.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.places = vec![0; 2 * self.places.len()].into();
        for (string, number) in self.strings.iter().zip(1..) {
            if let Err(Vacancy(index)) = self.find(string.known_hash(), |_| false) {
                self.places[index] = string.known_hash() & TAG_BITS | number;
            }
        }
    }

    /// Takes out all the strings, oldest first, and keeps room for about as many.
    #[inline]
    pub fn drain(&mut self, visit: impl FnMut(Str<'static>)) {
        let count = self.strings.len();
        self.strings.drain(..).for_each(visit);
        if self.places.len() > 4 * FIRST_PLACES + 32 * count {
            self.places = vec![0; self.places.len() / 4].into();
            self.strings.shrink_to(self.places.len() / 2);
        } else {
            self.places.fill(0);
        }
    }
}
