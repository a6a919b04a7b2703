//! The set of short strings, which holds them weakly.
//!
//! New strings go into a small set of their own, so that the many that die young never disturb the rest. The
//! survivors live in segments chosen by the leading bits of the hash. A full segment splits in two, and a
//! major cycle sweeps one at a time, so no step takes longer as the set grows.

use std::cell::{Cell, UnsafeCell};
use std::hash::Hasher;

use foldhash::SharedSeed;
use foldhash::fast::FoldHasher;
use hashbrown::HashTable;

use super::{LONGEST_SHORT, Str};
use crate::heap::Heap;

/// What a table of 4,096 buckets holds before it would grow.
const SEGMENT_CAPACITY: usize = 3584;
const DEEPEST: u32 = 20;
const RECENT: usize = 512;

#[derive(Default)]
struct Segment {
    strings: HashTable<Str<'static>>,
    /// How many leading bits its strings' hashes share.
    depth: u32,
}

struct Sets {
    /// The string last asked for among those whose hashes end alike, since the last collection.
    recent: [Option<Str<'static>>; RECENT],
    young: HashTable<Str<'static>>,
    segments: Vec<Segment>,
    /// The segment for each value of the leading `depth` bits.
    directory: Vec<u32>,
    depth: u32,
    /// The segments that may still hold dead strings.
    unswept: std::ops::Range<usize>,
}

#[repr(C)]
pub(crate) struct Interner {
    /// The strings of one byte, once made. They are roots.
    pub(crate) single_bytes: [Cell<Option<Str<'static>>>; 256],
    seed: u64,
    secrets: SharedSeed,
    sets: UnsafeCell<Sets>,
}

/// The table takes its position from the low bits and its filter from the top seven.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn rehash(string: &Str<'static>) -> u64 {
    spread(string.known_hash())
}

impl Sets {
    #[inline(always)]
    fn entry(&self, hash: u32) -> usize {
        (u64::from(hash) << self.depth >> 32) as usize
    }

    fn promote(&mut self, string: Str<'static>) {
        let hash = string.known_hash();
        let segment = &self.segments[self.directory[self.entry(hash)] as usize];
        // Segments fill at the same pace. Each has its own limit, or they would all split in one collection.
        let place = (u64::from(hash) >> (32 - segment.depth) << (32 - segment.depth)) as usize >> 16;
        let limit = SEGMENT_CAPACITY - ((SEGMENT_CAPACITY / 2 * place) >> 16);
        if segment.strings.len() >= limit && segment.depth < DEEPEST {
            self.split(hash);
        }
        let index = self.directory[self.entry(hash)] as usize;
        self.segments[index].strings.insert_unique(spread(hash), string, rehash);
    }

    #[cold]
    fn split(&mut self, hash: u32) {
        let index = self.directory[self.entry(hash)] as usize;
        let depth = self.segments[index].depth + 1;
        if depth > self.depth {
            self.directory = self.directory.iter().flat_map(|&segment| [segment; 2]).collect();
            self.depth = depth;
        }
        let mut halves = [(); 2].map(|()| Segment { strings: HashTable::with_capacity(SEGMENT_CAPACITY), depth });
        for string in std::mem::take(&mut self.segments[index].strings) {
            let half = (string.known_hash() >> (32 - depth)) as usize & 1;
            halves[half].strings.insert_unique(rehash(&string), string, rehash);
        }
        let span = 1 << (self.depth - depth);
        let upper = (self.entry(hash) & !(span - 1)) | span;
        self.directory[upper..upper + span].fill(self.segments.len() as u32);
        let [low, high] = halves;
        self.segments[index] = low;
        self.segments.push(high);
        if !self.unswept.is_empty() {
            self.unswept.end = self.segments.len();
        }
    }
}

impl Interner {
    pub fn new(seed: u64) -> Interner {
        let young = HashTable::with_capacity(400);
        let sets = Sets {
            recent: [None; RECENT],
            young,
            segments: vec![Segment::default()],
            directory: vec![0],
            depth: 0,
            unswept: 0..0,
        };
        Interner {
            single_bytes: [const { Cell::new(None) }; 256],
            seed,
            secrets: SharedSeed::from_u64(seed),
            sets: UnsafeCell::new(sets),
        }
    }

    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "no method below calls another while it holds the sets")]
    fn sets(&self) -> &mut Sets {
        // SAFETY: see the reason above.
        unsafe { &mut *self.sets.get() }
    }

    #[inline(always)]
    pub fn hash(&self, bytes: &[u8]) -> u32 {
        let mut hasher = FoldHasher::with_seed(self.seed, &self.secrets);
        hasher.write(bytes);
        let hash = hasher.finish();
        (hash ^ (hash >> 32)) as u32
    }

    #[inline(always)]
    pub fn intern<'a>(&self, heap: &'a Heap, bytes: &[u8]) -> Str<'a> {
        let &[byte] = bytes else { return self.find_or_add(heap, bytes) };
        let known = &self.single_bytes[usize::from(byte)];
        known.get().unwrap_or_else(|| {
            let string = self.find_or_add(heap, bytes);
            known.set(Some(string.erase()));
            string
        })
    }

    fn find_or_add<'a>(&self, heap: &'a Heap, bytes: &[u8]) -> Str<'a> {
        assert!(bytes.len() <= LONGEST_SHORT);
        let hash = self.hash(bytes);
        let recent = self.sets().recent[hash as usize % RECENT];
        let found = recent.filter(|string| string.known_hash() == hash && same_short_bytes(string.as_bytes(), bytes));
        found.unwrap_or_else(|| {
            let string = self.search(heap, bytes, hash);
            self.sets().recent[hash as usize % RECENT] = Some(string.erase());
            string
        })
    }

    #[inline(never)]
    fn search<'a>(&self, heap: &'a Heap, bytes: &[u8], hash: u32) -> Str<'a> {
        let sets = self.sets();
        let same = |string: &Str<'_>| string.known_hash() == hash && same_short_bytes(string.as_bytes(), bytes);
        let segment = &sets.segments[sets.directory[sets.entry(hash)] as usize];
        if let Some(&string) = segment.strings.find(spread(hash), same) {
            if !heap.is_marked(string.object()) && !heap.marking.get() {
                heap.resurrect(string.object());
            }
            return string;
        }
        if let Some(&string) = sets.young.find(spread(hash), same) {
            return string;
        }
        let string = Str::uninitialised(heap.allocate(Str::size_for(bytes.len())), bytes.len(), Some(hash));
        // SAFETY: the new string has room for exactly these bytes.
        unsafe { string.start().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        sets.young.insert_unique(spread(hash), string, rehash);
        // Sorting out young strings is dearer than marking them, so they bring a collection on sooner.
        heap.allowance.set(heap.allowance.get().saturating_sub(64));
        string
    }

    /// Moves the young strings that `keep` accepts among the old, and forgets the others.
    pub fn promote(&self, keep: impl Fn(Str<'_>) -> bool) {
        let sets = self.sets();
        sets.recent.fill(None);
        let mut young = std::mem::take(&mut sets.young);
        let count = young.len();
        young.drain().filter(|&string| keep(string)).for_each(|string| sets.promote(string));
        if young.capacity() > 1024 + 8 * count {
            young = HashTable::with_capacity(2 * count);
        }
        sets.young = young;
    }

    pub fn begin_sweep(&self) {
        let sets = self.sets();
        sets.unswept = 0..sets.segments.len();
    }

    /// Drops the unmarked strings from up to `most` segments. Returns whether none is left.
    pub fn sweep(&self, heap: &Heap, most: usize) -> bool {
        let sets = self.sets();
        for index in sets.unswept.by_ref().take(most) {
            let strings = &mut sets.segments[index].strings;
            strings.retain(|string| heap.is_marked(string.object()));
            if strings.capacity() > 4 * strings.len() {
                strings.shrink_to(2 * strings.len(), rehash);
            }
        }
        sets.unswept.is_empty()
    }
}

/// Compares by overlapping words, which for a few bytes beats a call of `memcmp`.
#[inline(always)]
fn same_short_bytes(left: &[u8], right: &[u8]) -> bool {
    fn ends_agree<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    left.len() == right.len()
        && match left.len() {
            2..4 => ends_agree::<2>(left, right),
            4..8 => ends_agree::<4>(left, right),
            8..=16 => ends_agree::<8>(left, right),
            _ => left == right,
        }
}
