//! Expressions whose code is not finished, because the best way to finish depends on what consumes them.

use perilune_bytecode::Register;
use perilune_bytecode::number::Number;

use super::code::Pc;
use super::exits::Owned;
use crate::symbols::Symbol;
use crate::syntax::Literal;

#[derive(Clone, Copy)]
pub struct Expression {
    /// The result, if none of the exits is taken.
    pub value: Value,
    pub exits: Owned,
    /// The name to blame if this is assigned to.
    pub read_only: Option<Symbol>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Literal(Literal),
    /// A `<const>` variable that stands for a literal, once it is read.
    Alias(Literal),
    /// A literal that has its index among the constants.
    Constant(u8),
    /// Something that may yet be read or assigned.
    Place(Place),
    Register(Register),
    /// The result of an instruction whose destination is still open.
    Unplaced(Pc),
    /// True if this jump, which follows a comparison, is taken.
    Comparison(Pc),
    /// A call whose number of results is still open.
    Call(Pc),
    /// `...`, whose destination and number of results are still open.
    Vararg(Pc),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Local(Register),
    Upvalue(u8),
    /// The key is the index of a short string constant.
    UpvalueField {
        upvalue: u8,
        key: u8,
    },
    Element {
        table: Register,
        key: Key,
    },
    /// The name of the extra arguments. They need no table for as long as it is only indexed.
    Varargs,
    VarargsElement {
        key: Register,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    /// The index of a short string constant.
    Field(u8),
    Integer(u8),
    Register(Register),
}

impl From<Value> for Expression {
    fn from(value: Value) -> Self {
        Self { value, exits: Owned::default(), read_only: None }
    }
}

impl Expression {
    pub fn has_exits(&self) -> bool {
        self.exits != Owned::default()
    }

    /// The expression's value, if it is always this literal.
    pub fn literal(&self) -> Option<Literal> {
        match self.value {
            Value::Literal(literal) if !self.has_exits() => Some(literal),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<Number> {
        match self.literal()? {
            Literal::Integer(integer) => Some(Number::Integer(integer)),
            Literal::Float(float) => Some(Number::Float(float)),
            _ => None,
        }
    }

    pub fn integer(&self) -> Option<i64> {
        match self.literal()? {
            Literal::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    pub fn may_be_several(&self) -> bool {
        matches!(self.value, Value::Call(_) | Value::Vararg(_))
    }
}

impl Value {
    /// Whether the value counts as true, if that is known.
    pub fn truth(self) -> Option<bool> {
        match self {
            Self::Literal(literal) => Some(!matches!(literal, Literal::Nil | Literal::Boolean(false))),
            _ => None,
        }
    }
}
