//! Which tokens are operators, and how tightly they bind.

use perilune_bytecode::{ArithOp, UnaryOp};

use crate::lexer::Token;
use crate::syntax::BinaryOp;

pub const UNARY_PRECEDENCE: u8 = 11;

pub fn unary(token: Token) -> Option<UnaryOp> {
    Some(match token {
        Token::Minus => UnaryOp::Negate,
        Token::Tilde => UnaryOp::Complement,
        Token::Not => UnaryOp::Not,
        Token::Hash => UnaryOp::Length,
        _ => return None,
    })
}

/// The operator and its precedence.
pub fn binary(token: Token) -> Option<(BinaryOp, u8)> {
    use BinaryOp::{Arith, Concat, Equality, Logic, Order};
    Some(match token {
        Token::Or => (Logic { stops_at: true }, 1),
        Token::And => (Logic { stops_at: false }, 2),
        Token::Equal => (Equality { equal: true }, 3),
        Token::NotEqual => (Equality { equal: false }, 3),
        Token::Less => (Order { greater: false, or_equal: false }, 3),
        Token::LessEqual => (Order { greater: false, or_equal: true }, 3),
        Token::Greater => (Order { greater: true, or_equal: false }, 3),
        Token::GreaterEqual => (Order { greater: true, or_equal: true }, 3),
        Token::Bar => (Arith(ArithOp::Or), 4),
        Token::Tilde => (Arith(ArithOp::Xor), 5),
        Token::Ampersand => (Arith(ArithOp::And), 6),
        Token::ShiftLeft => (Arith(ArithOp::Shl), 7),
        Token::ShiftRight => (Arith(ArithOp::Shr), 7),
        Token::Concat => (Concat, 8),
        Token::Plus => (Arith(ArithOp::Add), 9),
        Token::Minus => (Arith(ArithOp::Sub), 9),
        Token::Star => (Arith(ArithOp::Mul), 10),
        Token::Slash => (Arith(ArithOp::Div), 10),
        Token::DoubleSlash => (Arith(ArithOp::FloorDiv), 10),
        Token::Percent => (Arith(ArithOp::Mod), 10),
        Token::Caret => (Arith(ArithOp::Pow), 12),
        _ => return None,
    })
}

pub fn groups_to_the_right(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Concat | BinaryOp::Arith(ArithOp::Pow))
}
