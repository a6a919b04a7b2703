//! The intermediate form as text.

use std::fmt::{self, Debug, Display, Formatter};

use super::{BlockId, Condition, End, Graph, Op, Ref, SnapshotId};

impl Debug for Ref {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        write!(formatter, "v{}", self.0)
    }
}

impl Debug for BlockId {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        write!(formatter, "b{}", self.0)
    }
}

impl Display for Condition {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{:?}", if self.outcome { "" } else { "not " }, self.test)
    }
}

impl Graph {
    fn print_operands(&self, out: &mut Formatter<'_>, arguments: &[Ref], exit: Option<SnapshotId>) -> fmt::Result {
        for &argument in arguments {
            match self[argument].op {
                Op::Constant(bits) if (bits as i64).unsigned_abs() < 1 << 32 => write!(out, " {}", bits as i64)?,
                Op::Constant(bits) => write!(out, " {bits:#x}")?,
                Op::FloatConstant(bits) => write!(out, " {:?}", f64::from_bits(bits))?,
                _ => write!(out, " {argument:?}")?,
            }
        }
        if let Some(snapshot) = exit.map(|exit| &self.snapshots[exit.0 as usize]) {
            write!(out, " ! {:?} at {} {:?}", snapshot.reason, snapshot.layout.pc, snapshot.values)?;
        }
        writeln!(out)
    }
}

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for &id in &self.order {
            let block = &self[id];
            writeln!(out, "{}{id:?}{:?}:", if block.is_loop { "loop " } else { "" }, block.parameters)?;
            for &value in &block.nodes {
                let node = &self[value];
                write!(out, "    ")?;
                if node.op.has_result() {
                    write!(out, "{value:?} = ")?;
                }
                match node.op {
                    Op::Guard(condition) => write!(out, "Guard {condition}")?,
                    Op::Select(condition) => write!(out, "Select {condition}")?,
                    Op::Call(helper) | Op::CallFloat(helper) => write!(out, "Call {}", helper.name)?,
                    Op::Vector(op) => write!(out, "Vector {op:?}")?,
                    op => write!(out, "{op:?}")?,
                }
                self.print_operands(out, &node.arguments, node.exit)?;
            }
            match block.end {
                End::Branch(condition) => write!(out, "    Branch {condition}")?,
                End::Exit(_) => write!(out, "    Exit")?,
                end => write!(out, "    {end:?}")?,
            }
            block.successors.iter().try_for_each(|successor| write!(out, " {successor:?}"))?;
            self.print_operands(out, &block.arguments, block.end.exit())?;
        }
        Ok(())
    }
}
