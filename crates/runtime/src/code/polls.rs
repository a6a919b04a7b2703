//! Finds where a long run of instructions needs a poll of its own.
//!
//! Calls and back-edges poll, but a function may be long and have neither, and every frame of a deep recursion may
//! have such a run after its call.

use perilune_bytecode::{Count, Instruction};

use crate::heap::OutOfMemory;

/// The most instructions on any path between two polls, but for those that cannot have one before them.
const LONGEST_RUN: u8 = 128;

pub(super) struct Polls {
    /// For each word, the longest run that jumps to it. It is empty in a function too short to need a poll.
    arriving: Vec<u8>,
    /// The run that falls through to the next instruction.
    run: u8,
}

/// Whether the instruction depends on what the one before it left outside the registers, or is one that others find
/// by being the first for its bytecode.
fn must_not_follow_poll(instruction: Instruction) -> bool {
    matches!(
        instruction,
        Instruction::Call { .. }
            | Instruction::TailCall { .. }
            | Instruction::Return { .. }
            | Instruction::SetList { count: Count::All, .. }
            | Instruction::ForEachCall { .. }
            | Instruction::ForEachLoop { .. }
    )
}

impl Polls {
    pub fn new(words: usize) -> Result<Polls, OutOfMemory> {
        let mut arriving = Vec::new();
        if words > LONGEST_RUN.into() {
            arriving.try_reserve_exact(words).map_err(|_| OutOfMemory)?;
            arriving.resize(words, 0);
        }
        Ok(Polls { arriving, run: 0 })
    }

    /// Whether a poll goes before an instruction. It is asked about each in order.
    #[inline]
    pub fn comes_before(&mut self, pc: usize, instruction: Instruction) -> bool {
        let Some(&arriving) = self.arriving.get(pc) else { return false };
        let before = self.run.max(arriving);
        let is_due = before >= LONGEST_RUN && !must_not_follow_poll(instruction);
        let after = if is_due { 1 } else { before.saturating_add(1) };
        if let Some(target) = instruction.target() {
            self.arriving[target as usize] = self.arriving[target as usize].max(after);
        }
        self.run = if instruction.falls_through() { after } else { 0 };
        is_due
    }
}
