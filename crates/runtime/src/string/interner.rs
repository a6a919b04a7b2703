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

use super::young::{MOST_YOUNG, YoungStrings};
use super::{LONGEST_SHORT, Packed, Str, copy_bytes};
use crate::heap::Heap;

/// What a table of 4,096 buckets holds before it would grow.
const SEGMENT_CAPACITY: usize = 3584;
const DEEPEST: u32 = 20;
/// The cache of recent strings starts small, and grows once if the program makes many.
const FIRST_RECENT: usize = 64;
const RECENT: usize = 1024;
/// What a young string is reckoned to take up in its set.
const YOUNG_BYTES: usize = 16;
/// The collector's work for sorting out a young string, and for sweeping an old one.
const YOUNG_WORK: usize = 32;
const OLD_WORK: usize = 72;

#[derive(Default)]
struct Segment {
    strings: HashTable<Str<'static>>,
    /// How many leading bits its strings' hashes share.
    depth: u32,
}

struct Sets {
    /// The string last asked for among those whose hashes end alike. None of them is dead.
    recent: Box<[Option<Str<'static>>]>,
    /// If it fills up before a collection comes, its strings grow old.
    young: YoungStrings,
    segments: Vec<Segment>,
    /// The segment for each value of the leading `depth` bits.
    directory: Vec<u32>,
    depth: u32,
    /// The segments that may still hold dead strings.
    unswept: std::ops::Range<usize>,
    /// The bytes that the segments take up.
    bytes: usize,
}

#[repr(C)]
pub(crate) struct Interner {
    /// The strings of one byte, once made. They are roots.
    pub(crate) single_bytes: [Cell<Option<Str<'static>>>; 256],
    seed: u64,
    secrets: SharedSeed,
    /// What the hash of packed text has in place of the secrets.
    packed_secrets: [u64; 2],
    sets: UnsafeCell<Sets>,
}

/// The table takes its position from the low bits and its filter from the top seven.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

#[inline(always)]
fn hash_bytes(bytes: &[u8], seed: u64, secrets: &SharedSeed) -> u64 {
    let mut hasher = FoldHasher::with_seed(seed, secrets);
    hasher.write(bytes);
    hasher.finish()
}

/// What a string is looked up by.
trait Text: Copy {
    fn hash(self, interner: &Interner) -> u32;
    fn is_in(self, string: Str<'_>) -> bool;
    fn make(self, heap: &Heap, hash: u32) -> Str<'_>;
}

impl Text for Packed {
    #[inline(always)]
    fn hash(self, interner: &Interner) -> u32 {
        Packed::hash(self, interner.packed_secrets)
    }

    #[inline(always)]
    fn is_in(self, string: Str<'_>) -> bool {
        string.len() == self.len() && string.packed().is_some_and(|other| other.words() == self.words())
    }

    #[inline(always)]
    fn make(self, heap: &Heap, hash: u32) -> Str<'_> {
        let string = Str::uninitialised(heap.allocate(Str::size_for(self.len())), self.len(), Some(hash));
        let [low, high] = self.words();
        // SAFETY: cells are whole words, so there is the one that has the NUL. If that is the first, it is written twice.
        unsafe {
            string.start().cast::<u64>().add(self.len() / 8).write(high);
            string.start().cast::<u64>().write(low);
        }
        string
    }
}

/// Text that is too long to be packed.
impl Text for &[u8] {
    #[inline(always)]
    fn hash(self, interner: &Interner) -> u32 {
        interner.hash(self)
    }

    #[inline(always)]
    fn is_in(self, string: Str<'_>) -> bool {
        string.as_bytes() == self
    }

    #[inline(always)]
    fn make(self, heap: &Heap, hash: u32) -> Str<'_> {
        let string = Str::uninitialised(heap.allocate(Str::size_for(self.len())), self.len(), Some(hash));
        // SAFETY: the new string has room for exactly these bytes.
        unsafe { copy_bytes(string.start(), self) };
        string
    }
}

fn rehash(string: &Str<'static>) -> u64 {
    spread(string.known_hash())
}

impl Sets {
    #[inline(always)]
    fn entry(&self, hash: u32) -> usize {
        (u64::from(hash) << self.depth >> 32) as usize
    }

    #[inline(always)]
    fn recent(&mut self, hash: u32) -> &mut Option<Str<'static>> {
        let index = hash as usize & (self.recent.len() - 1);
        // SAFETY: the length is a power of two.
        unsafe { self.recent.get_unchecked_mut(index) }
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
        let strings = &mut self.segments[index].strings;
        let before = strings.allocation_size();
        strings.insert_unique(spread(hash), string, rehash);
        self.bytes = self.bytes + strings.allocation_size() - before;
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
        self.bytes -= self.segments[index].strings.allocation_size();
        for string in std::mem::take(&mut self.segments[index].strings) {
            let half = (string.known_hash() >> (32 - depth)) as usize & 1;
            halves[half].strings.insert_unique(rehash(&string), string, rehash);
        }
        let span = 1 << (self.depth - depth);
        let upper = (self.entry(hash) & !(span - 1)) | span;
        self.directory[upper..upper + span].fill(self.segments.len() as u32);
        let [low, high] = halves;
        self.bytes += low.strings.allocation_size() + high.strings.allocation_size();
        self.segments[index] = low;
        self.segments.push(high);
        if !self.unswept.is_empty() {
            self.unswept.end = self.segments.len();
        }
    }
}

impl Interner {
    pub fn new(seed: u64) -> Interner {
        let secrets = SharedSeed::from_u64(seed);
        let packed_secrets = [b"low", b"top"].map(|name| hash_bytes(name, seed, &secrets));
        let sets = Sets {
            recent: [None; FIRST_RECENT].into(),
            young: YoungStrings::new(),
            segments: vec![Segment::default()],
            directory: vec![0],
            depth: 0,
            unswept: 0..0,
            bytes: 0,
        };
        Interner {
            single_bytes: [const { Cell::new(None) }; 256],
            seed,
            secrets,
            packed_secrets,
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
        let hash = hash_bytes(bytes, self.seed, &self.secrets);
        (hash ^ (hash >> 32)) as u32
    }

    #[inline(always)]
    pub fn intern<'a>(&self, heap: &'a Heap, bytes: &[u8]) -> Str<'a> {
        let &[byte] = bytes else { return self.intern_several(heap, bytes) };
        let known = &self.single_bytes[usize::from(byte)];
        known.get().unwrap_or_else(|| {
            let string = self.intern_for_good(heap, bytes);
            known.set(Some(string));
            string
        })
    }

    /// A string that the caller makes a root, and that no minor collection has to look at.
    #[cold]
    pub fn intern_for_good(&self, heap: &Heap, bytes: &[u8]) -> Str<'static> {
        let string = self.intern_several(heap, bytes);
        keep(heap, string);
        string.erase()
    }

    #[inline(always)]
    pub fn intern_packed<'a>(&self, heap: &'a Heap, text: Packed) -> Str<'a> {
        if text.len() == 1 { self.intern(heap, &[text.words()[0] as u8]) } else { self.find_or_add(heap, text) }
    }

    #[inline(never)]
    fn intern_several<'a>(&self, heap: &'a Heap, bytes: &[u8]) -> Str<'a> {
        match Packed::new(bytes) {
            Some(text) => self.find_or_add(heap, text),
            None => self.intern_unpacked(heap, bytes),
        }
    }

    #[inline(never)]
    fn intern_unpacked<'a>(&self, heap: &'a Heap, bytes: &[u8]) -> Str<'a> {
        assert!(bytes.len() <= LONGEST_SHORT);
        self.find_or_add(heap, bytes)
    }

    #[inline(always)]
    fn find_or_add<'a>(&self, heap: &'a Heap, text: impl Text) -> Str<'a> {
        let hash = text.hash(self);
        match *self.sets().recent(hash) {
            Some(string) if string.known_hash() == hash && text.is_in(string) => string,
            _ => self.search(heap, text, hash),
        }
    }

    #[inline(never)]
    fn search<'a>(&self, heap: &'a Heap, text: impl Text, hash: u32) -> Str<'a> {
        let sets = self.sets();
        let segment = &sets.segments[sets.directory[sets.entry(hash)] as usize];
        let old = segment.strings.iter_hash(spread(hash)).find(|&&string| text.is_in(string));
        let string = if let Some(&string) = old {
            if !heap.is_marked(string.object()) && !heap.marking.get() {
                heap.resurrect(string.object());
            }
            string
        } else {
            sets.young.find(hash, |string| text.is_in(string)).unwrap_or_else(|vacancy| {
                let string = text.make(heap, hash).erase();
                sets.young.add(vacancy, string);
                heap.count_beside_cell(YOUNG_BYTES, YOUNG_WORK);
                string
            })
        };
        *sets.recent(hash) = Some(string);
        if sets.young.len() >= MOST_YOUNG {
            self.promote_all(heap);
        }
        string
    }

    #[cold]
    fn promote_all(&self, heap: &Heap) {
        self.promote(heap, |string| {
            // Old strings are swept only by a major cycle, so no minor collection may free them.
            if !heap.marking.get() {
                keep(heap, string);
            }
            true
        });
    }

    /// Moves the young strings that `survives` accepts among the old, and forgets the others.
    pub fn promote(&self, heap: &Heap, survives: impl Fn(Str<'_>) -> bool) {
        let sets = self.sets();
        let count = sets.young.len();
        if count == 0 && !heap.marking.get() {
            return;
        }
        if count > RECENT / 2 && sets.recent.len() < RECENT {
            sets.recent = [None; RECENT].into();
        }
        if heap.marking.get() {
            sets.recent.fill(None);
        }
        let before = sets.bytes;
        let mut young = std::mem::take(&mut sets.young);
        young.drain(|string| {
            if survives(string) {
                sets.promote(string);
            } else if *sets.recent(string.known_hash()) == Some(string) {
                *sets.recent(string.known_hash()) = None;
            }
        });
        sets.young = young;
        heap.count_hidden(sets.bytes as isize - before as isize);
    }

    pub fn begin_sweep(&self) {
        let sets = self.sets();
        sets.unswept = 0..sets.segments.len();
    }

    /// Drops the unmarked strings from segments until that has taken `work`, or none is left. Returns what it took.
    pub fn sweep(&self, heap: &Heap, work: usize) -> usize {
        let sets = self.sets();
        let before = sets.bytes;
        let mut done = 0;
        while done < work
            && let Some(index) = sets.unswept.next()
        {
            let strings = &mut sets.segments[index].strings;
            done += OLD_WORK * (1 + strings.len());
            strings.retain(|string| heap.is_marked(string.object()));
            if strings.capacity() > 4 * strings.len() {
                sets.bytes -= strings.allocation_size();
                strings.shrink_to(2 * strings.len(), rehash);
                sets.bytes += strings.allocation_size();
            }
        }
        heap.count_hidden(sets.bytes as isize - before as isize);
        done
    }
}

fn keep(heap: &Heap, string: Str<'_>) {
    if !heap.is_marked(string.object()) {
        heap.mark(string.object());
    }
}
