//! Finds what the source called a value, for error messages and `debug.getinfo`.
//!
//! A temporary has no name of its own, so the instruction that loaded it is asked. Each answer takes a few passes
//! over the function, and nothing recurses.

use crate::{CompareOp, Instruction, Operand, Prototype, Register, UnaryOp};

/// A kind of variable, and its name.
type Description = (&'static str, Vec<u8>);

const UNKNOWN: &[u8] = b"?";

/// A name as messages show it. The reference formats names as C strings, which end at a zero byte.
pub fn up_to_zero(name: &[u8]) -> &[u8] {
    name.split(|&byte| byte == 0).next().unwrap_or(name)
}

/// Where a register's value came from, after any copies.
enum Origin<'a> {
    Named(&'static str, &'a [u8]),
    Computed(usize, Instruction),
}

impl Prototype {
    /// What `register` holds when the instruction at `pc` starts. The kind is `local`, `global`, `field`, `upvalue`,
    /// `constant` or `method`.
    pub fn describe_register(&self, pc: usize, register: Register) -> Option<Description> {
        let table_kind = |table: Option<&[u8]>| if table == Some(b"_ENV") { "global" } else { "field" };
        let (kind, name) = match self.origin(pc, register)? {
            Origin::Named(kind, name) => (kind, name),
            Origin::Computed(_, Instruction::GetUpvalueField { upvalue, key, .. }) => {
                (table_kind(Some(self.upvalue_name(upvalue))), self.string(key)?)
            }
            Origin::Computed(_, Instruction::Get { key: Operand::Integer(_), .. }) => ("field", &b"integer index"[..]),
            Origin::Computed(pc, Instruction::Get { table, key, .. }) => {
                let table = match self.origin(pc, table) {
                    Some(Origin::Named("local" | "upvalue", name)) => Some(name),
                    _ => None,
                };
                (table_kind(table), self.key_name(pc, key).unwrap_or(UNKNOWN))
            }
            Origin::Computed(pc, Instruction::Method { to, key, .. }) if to == register => {
                ("method", self.key_name(pc, key).unwrap_or(UNKNOWN))
            }
            Origin::Computed(..) => return None,
        };
        Some((kind, up_to_zero(name).to_vec()))
    }

    /// The function that the instruction which starts at `pc` calls. The kind is one of those of
    /// [`describe_register`](Self::describe_register), or `for iterator`, or `metamethod`.
    pub fn describe_callee(&self, pc: usize) -> Option<Description> {
        let event = match self.try_decode(pc)?.0 {
            Instruction::Call { function, .. } | Instruction::TailCall { function, .. } => {
                return self.describe_register(pc, function);
            }
            Instruction::ForEachCall { .. } => return Some(("for iterator", b"for iterator".to_vec())),
            Instruction::Get { .. } | Instruction::GetUpvalueField { .. } | Instruction::Method { .. } => "index",
            Instruction::Set { .. } | Instruction::SetUpvalueField { .. } => "newindex",
            Instruction::Arith { op, .. } => op.event_name(),
            Instruction::Unary { op: UnaryOp::Negate, .. } => "unm",
            Instruction::Unary { op: UnaryOp::Complement, .. } => "bnot",
            Instruction::Unary { op: UnaryOp::Length, .. } => "len",
            Instruction::Concat { .. } => "concat",
            Instruction::Compare { op: CompareOp::Equal, .. } => "eq",
            Instruction::Compare { op: CompareOp::Less, .. } => "lt",
            Instruction::Compare { op: CompareOp::LessEqual, .. } => "le",
            Instruction::Close { .. } | Instruction::Return { .. } => "close",
            _ => return None,
        };
        Some(("metamethod", event.into()))
    }

    fn origin(&self, mut pc: usize, mut register: Register) -> Option<Origin<'_>> {
        loop {
            if let Some(name) = self.local_name(register.into(), pc) {
                return Some(Origin::Named("local", name));
            }
            let writer;
            (pc, writer) = self.last_writer(pc, register)?;
            return Some(match writer {
                Instruction::Move { from: Operand::Register(from), .. } if from < register => {
                    register = from;
                    continue;
                }
                Instruction::Move { from: Operand::String(index), .. } => {
                    Origin::Named("constant", self.string(index)?)
                }
                Instruction::GetUpvalue { upvalue, .. } => Origin::Named("upvalue", self.upvalue_name(upvalue)),
                _ => Origin::Computed(pc, writer),
            });
        }
    }

    /// The last instruction before `end` that writes `register`, unless a jump may skip it.
    fn last_writer(&self, end: usize, register: Register) -> Option<(usize, Instruction)> {
        let (mut writer, mut skipped_until) = (None, 0);
        for (pc, instruction) in self.instructions().take_while(|(pc, _)| *pc < end) {
            if instruction.writes().contains(&register.into()) {
                writer = (pc >= skipped_until).then_some((pc, instruction));
            }
            // A loop that is skipped leaves no temporary behind, so only branches matter.
            let is_loop = matches!(instruction, Instruction::ForPrepare { .. } | Instruction::ForEachPrepare { .. });
            if let Some(target) = instruction.target().filter(|target| !is_loop && *target as usize <= end) {
                skipped_until = skipped_until.max(target as usize);
            }
        }
        writer
    }

    fn key_name(&self, pc: usize, key: Operand) -> Option<&[u8]> {
        match key {
            Operand::String(index) => self.string(index),
            Operand::Register(register) if let Origin::Named("constant", name) = self.origin(pc, register)? => {
                Some(name)
            }
            _ => None,
        }
    }

    fn upvalue_name(&self, upvalue: u8) -> &[u8] {
        self.upvalues[usize::from(upvalue)].name.as_deref().unwrap_or(UNKNOWN)
    }
}
