//! A Lua value as compiled code has it.

use crate::ir::Ref;
use crate::types::Types;

/// The payload of nil and of the booleans, which is not worth storing. Every graph starts with this constant.
pub const NO_BITS: Ref = Ref(0);

/// With one type its tag is a constant, and if that is `Float` its bits are a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val {
    pub tag: Ref,
    pub bits: Ref,
    pub types: Types,
}

impl Val {
    /// A word that is no Lua value, where facts and joins want one.
    pub fn untagged(bits: Ref) -> Val {
        Val { tag: NO_BITS, bits, types: Types::NONE }
    }

    pub fn may_be_nil(self) -> bool {
        self.types.overlaps(Types::NIL)
    }

    /// Whether both are the same nodes, whatever is known of their types.
    pub fn is_same(self, other: Val) -> bool {
        self.tag == other.tag && self.bits == other.bits
    }
}
