//! What can be wrong with a program whose grammar is right.

use perilune_bytecode::Version;

use crate::symbols::{Symbol, Symbols};

pub type Generated<T = ()> = Result<T, Box<Problem>>;

pub enum Problem {
    TooManyRegisters,
    /// `function_line` is where the function starts, if it is not the innermost one.
    TooMany {
        what: &'static str,
        limit: usize,
        function_line: Option<u32>,
    },
    JumpTooLong,
    ReadOnly(Symbol),
    Undeclared(Symbol),
    GlobalEnvironment(Symbol),
    NoLabel {
        label: Symbol,
        line: u32,
    },
    RepeatedLabel {
        label: Symbol,
        line: u32,
    },
    JumpIntoScope {
        label: Symbol,
        line: u32,
        variable: Symbol,
    },
}

impl Problem {
    #[cold]
    pub fn raise<T>(self) -> Generated<T> {
        Err(Box::new(self))
    }

    #[inline]
    pub fn check_limit(count: usize, limit: usize, what: &'static str) -> Generated {
        if count > limit { Self::TooMany { what, limit, function_line: None }.raise() } else { Ok(()) }
    }

    /// Whether the program is only too big, so that the message should say how far it got.
    pub fn is_limit(&self) -> bool {
        matches!(self, Self::TooManyRegisters | Self::TooMany { .. } | Self::JumpTooLong)
    }

    pub fn describe(&self, symbols: &Symbols, version: Version, innermost_line: u32) -> String {
        let name = |symbol| symbols.name(symbol);
        let too_many = |what: &str, limit: usize, function_line: u32| match function_line {
            0 => format!("too many {what} (limit is {limit}) in main function"),
            line => format!("too many {what} (limit is {limit}) in function at line {line}"),
        };
        match *self {
            Self::TooManyRegisters if version.names_register_limit() => {
                too_many("registers", version.max_registers().into(), innermost_line)
            }
            Self::TooManyRegisters => "function or expression needs too many registers".into(),
            Self::TooMany { what, limit, function_line } => {
                too_many(what, limit, function_line.unwrap_or(innermost_line))
            }
            Self::JumpTooLong => "control structure too long".into(),
            Self::ReadOnly(variable) => format!("attempt to assign to const variable '{}'", name(variable)),
            Self::Undeclared(variable) => format!("variable '{}' not declared", name(variable)),
            Self::GlobalEnvironment(variable) => format!("_ENV is global when accessing variable '{}'", name(variable)),
            Self::NoLabel { label: Symbol::BREAK, line } => format!("break outside loop at line {line}"),
            Self::NoLabel { label, line } => format!("no visible label '{}' for <goto> at line {line}", name(label)),
            Self::RepeatedLabel { label, line } => format!("label '{}' already defined on line {line}", name(label)),
            Self::JumpIntoScope { label, line, variable } => {
                let kind = if version.has_global_declarations() { "" } else { "local " };
                format!("<goto {}> at line {line} jumps into the scope of {kind}'{}'", name(label), name(variable))
            }
        }
    }
}
