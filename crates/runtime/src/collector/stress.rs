//! The stress mode, for tests: a collection at every safepoint that follows an allocation.

use super::pacer::Phase;
use super::{Collection, Mode, verify};

impl Collection<'_> {
    /// Takes turns at each kind of collection, and checks the heap now and then.
    pub(super) fn stress_step(self, turn: usize) {
        let old = self.world.heap.marked_bytes();
        self.collector.stress.set(Some(turn + 1));
        // Work in step with the heap's size is spaced out by that size, so that large programs still finish.
        let spacing = 1 + (old >> 15).pow(2) / 8;
        if self.collector.phase() != Phase::Idle {
            self.advance(4096 + old / 16);
        } else if turn.is_multiple_of(61 * spacing) || self.collector.mode() == Mode::Incremental {
            self.begin_major();
        } else {
            self.collect_minor();
            if turn.is_multiple_of(7 * spacing) {
                verify::check(self);
            }
        }
    }
}
