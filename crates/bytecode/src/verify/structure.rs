//! The checks that look at one instruction and its neighbours.

use crate::{Capture, Count, Instruction, Prototype, Register, Varargs};

pub fn ensure(condition: bool, fault: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(fault) }
}

/// Returns, for each word, whether a jump goes to it.
pub fn check(function: &Prototype) -> Result<Vec<bool>, &'static str> {
    ensure(has_valid_heading(function), "invalid function")?;
    let is_target = targets(function)?;
    let mut previous = None;
    for (pc, instruction) in function.instructions() {
        ensure(has_valid_indices(function, instruction), "index out of range")?;
        ensure(fits_frame(function, instruction), "register out of range")?;
        ensure(fits_varargs(function, pc, instruction, is_target[pc]), "invalid use of varargs")?;
        ensure(is_paired(function, pc, instruction), "unmatched loop")?;
        ensure(may_follow(previous, instruction, is_target[pc]), "instruction out of sequence")?;
        previous = Some(instruction);
    }
    ensure(previous.is_some_and(|last| !last.falls_through()), "code runs past its end")?;
    Ok(is_target)
}

fn has_valid_heading(function: &Prototype) -> bool {
    let varargs_register = function.varargs != Varargs::None && function.version.has_named_varargs();
    usize::from(function.parameters) + usize::from(varargs_register) <= function.frame_size.into()
        && function.upvalues.len() <= u8::MAX.into()
        && (function.lines.is_empty() || function.lines.len() == function.code.len())
        && function.children.iter().all(|child| {
            child.version == function.version
                && child.upvalues.iter().all(|upvalue| match upvalue.capture {
                    Capture::Register(register) => register < function.frame_size,
                    Capture::Upvalue(index) => usize::from(index) < function.upvalues.len(),
                })
        })
}

/// Also proves that all the code decodes.
fn targets(function: &Prototype) -> Result<Vec<bool>, &'static str> {
    const STRAY_JUMP: &str = "invalid jump";
    let length = function.code.len();
    let (mut is_start, mut is_target) = (vec![false; length], vec![false; length]);
    let mut pc = 0;
    while pc < length {
        is_start[pc] = true;
        let instruction;
        (instruction, pc) = function.try_decode(pc).ok_or("invalid instruction")?;
        if let Some(target) = instruction.target() {
            *is_target.get_mut(target as usize).ok_or(STRAY_JUMP)? = true;
        }
    }
    ensure(is_target.iter().zip(is_start).all(|(is_target, is_start)| is_start || !is_target), STRAY_JUMP)?;
    Ok(is_target)
}

fn has_valid_indices(function: &Prototype, instruction: Instruction) -> bool {
    match instruction {
        Instruction::GetUpvalue { upvalue, .. }
        | Instruction::SetUpvalue { upvalue, .. }
        | Instruction::GetUpvalueField { upvalue, .. }
        | Instruction::SetUpvalueField { upvalue, .. } => usize::from(upvalue) < function.upvalues.len(),
        Instruction::Closure { child, .. } => (child as usize) < function.children.len(),
        _ => true,
    }
}

fn fits_frame(function: &Prototype, instruction: Instruction) -> bool {
    let after = |first: Register, count: Count| match count {
        Count::Fixed(count) => usize::from(first) + usize::from(count),
        Count::All => usize::from(first) + 1,
    };
    // What `reads` and `writes` leave out, or give no end for.
    let mut end = match instruction {
        Instruction::Call { function, results, .. } => after(function, results),
        Instruction::Vararg { to: first, count, .. } | Instruction::Return { first, count, .. } => after(first, count),
        Instruction::ForEachCall { registers, results } => after(registers.first, Count::Fixed(results.max(3))),
        Instruction::Close { from } => from.into(),
        Instruction::TailCall { .. } | Instruction::VarargPrepare => 0,
        _ => instruction.writes().end,
    };
    instruction.reads(function, |register| end = end.max(usize::from(register) + 1));
    end <= function.frame_size.into()
}

fn fits_varargs(function: &Prototype, pc: usize, instruction: Instruction, is_target: bool) -> bool {
    let is_prologue = pc == 0 && function.varargs != Varargs::None;
    match instruction {
        Instruction::VarargPrepare => is_prologue && !is_target,
        _ if is_prologue => false,
        Instruction::Vararg { table: Some(table), .. } => {
            function.varargs == Varargs::Table && table == function.parameters
        }
        Instruction::Vararg { table: None, .. } | Instruction::GetVararg { .. } => function.varargs == Varargs::Hidden,
        _ => true,
    }
}

/// Whether a loop instruction and the other end of its loop point at each other. The words that continue an
/// instruction never decode as part of a loop, so looking at a single word is enough.
fn is_paired(function: &Prototype, pc: usize, instruction: Instruction) -> bool {
    let is_at = |pc: u32, expected| function.try_decode(pc as usize).is_some_and(|(found, _)| found == expected);
    let pc = pc as u32;
    match instruction {
        Instruction::ForPrepare { base, variable, exit } => {
            is_at(exit - 1, Instruction::ForLoop { base, variable, body: pc + 1 })
        }
        Instruction::ForLoop { base, variable, body } => {
            is_at(body.wrapping_sub(1), Instruction::ForPrepare { base, variable, exit: pc + 1 })
        }
        Instruction::ForEachPrepare { registers, call } => {
            matches!(function.decode(call as usize).0, Instruction::ForEachCall { .. })
                && is_at(call + 1, Instruction::ForEachLoop { registers, body: pc + 1 })
        }
        Instruction::ForEachLoop { registers, body } => {
            is_at(body.wrapping_sub(1), Instruction::ForEachPrepare { registers, call: pc.wrapping_sub(1) })
        }
        _ => true,
    }
}

/// Whether instructions that only work as a pair are one, with no way in between them.
fn may_follow(previous: Option<Instruction>, instruction: Instruction, is_target: bool) -> bool {
    let takes_all_from = match instruction {
        Instruction::Call { function: head, arguments: Count::All, .. }
        | Instruction::TailCall { function: head, arguments: Count::All, .. }
        | Instruction::SetList { table: head, count: Count::All, .. } => Some(usize::from(head) + 1),
        Instruction::Return { first, count: Count::All, .. } => Some(first.into()),
        _ => None,
    };
    match (previous, instruction) {
        (Some(Instruction::ForEachCall { registers: called, results }), next) => {
            results > 0
                && !is_target
                && matches!(next, Instruction::ForEachLoop { registers, .. } if registers == called)
        }
        (Some(Instruction::TailCall { .. }), Instruction::Return { count: Count::All, .. }) => !is_target,
        (
            Some(
                Instruction::Call { function: made_at, results: Count::All, .. }
                | Instruction::Vararg { to: made_at, count: Count::All, .. },
            ),
            _,
        ) => !is_target && takes_all_from.is_some_and(|first| first <= made_at.into()),
        (_, Instruction::ForEachLoop { .. }) => false,
        _ => takes_all_from.is_none(),
    }
}
