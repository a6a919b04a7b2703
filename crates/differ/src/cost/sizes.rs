//! Draws the sizes of a workload. Cliffs lie where a runtime changes its representation or its strategy, so most
//! sizes are at such a threshold or one away from it.

use fastrand::Rng;

/// The runtime's thresholds that are not powers of two.
const THRESHOLDS: &[u64] = &[
    6,         // The misses after which an inline cache gives up.
    12,        // The computed keys that a shape takes.
    20,        // The slots of a new stack.
    24,        // The children that computed keys give one shape.
    40,        // The longest string that is interned.
    200,       // The longest pattern that is cached, and the depth of native calls.
    900,       // The slots of a compiled frame.
    1000,      // The depth to which native functions are called directly.
    1500,      // The shapes that computed keys make.
    2000,      // The fuel between two polls.
    2640,      // The largest cell of a page.
    3584,      // The strings in a segment of the interner.
    28_000,    // The most young strings.
    3 << 17,   // The largest nursery of a small heap.
    1_000_000, // The slots of the largest stack.
    3 << 20,   // The largest nursery.
];

/// Every size class of the heap is a multiple of this, and so is every object's header.
const CELL_ALIGNMENT: u64 = 8;

/// A size from 1 to `most`. Each order of magnitude is about as likely as another.
pub fn draw(random: &mut Rng, most: u64) -> u64 {
    loop {
        let power = 1 << random.u32(..=most.ilog2());
        let any = random.u64(power..2 * power);
        let threshold = match random.u32(..8) {
            0..3 => power,
            3 => THRESHOLDS[random.usize(..THRESHOLDS.len())],
            4..6 => any.next_multiple_of(CELL_ALIGNMENT),
            _ => any,
        };
        let size = random.u64(threshold - 1..=threshold + 1);
        if (1..=most).contains(&size) {
            return size;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn sizes_fall_on_each_side_of_every_threshold() {
        let most = (1 << 22) + 1;
        let mut random = Rng::with_seed(1);
        let drawn: HashSet<u64> = (0..10_000).map(|_| draw(&mut random, most)).collect();
        assert!(drawn.iter().all(|size| (1..=most).contains(size)));
        let powers = (1..=22).map(|bits| 1 << bits);
        for threshold in powers.chain(THRESHOLDS.iter().copied()) {
            assert!((threshold - 1..=threshold + 1).all(|size| drawn.contains(&size)), "{threshold}");
        }
    }
}
