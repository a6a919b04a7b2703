//! From a chunk to a closure that can be called.

use perilune_bytecode::{Constant, Prototype};

use super::{Lua, Result};
use crate::function::{Closure, Proto, Upvalue, Verified};
use crate::state::LONGEST_RECENT_CHUNK;
use crate::value::Value;

/// A chunk is remembered only if the memory limit leaves this much for each of its bytes. The copy must not take the
/// room that the function itself is about to need.
const ROOM_FOR_A_BYTE: usize = 16;

impl Lua<'_> {
    /// [`Verified::load`] for the state's version of Lua, unless it has lately loaded the same chunk.
    pub fn load_binary(
        &self,
        bytes: &[u8],
        chunk_name: &[u8],
        poll: &mut dyn FnMut(usize) -> bool,
    ) -> std::result::Result<Verified, String> {
        // In most versions the name appears only in the message about a bad chunk.
        let name = if self.version().names_stripped_chunks() { chunk_name } else { b"" };
        if let Some(verified) = self.vm.recent_chunks.find(bytes, name) {
            return Ok(verified);
        }
        let verified = Verified::load(bytes, chunk_name, self.version(), poll)?;
        let size = bytes.len() + name.len();
        if size <= LONGEST_RECENT_CHUNK && self.has_room_for(ROOM_FOR_A_BYTE * size) {
            self.vm.recent_chunks.add(&self.vm.heap, bytes, name, &verified);
        }
        Ok(verified)
    }

    /// The prototype of an earlier load of the same chunk, if no program could tell, or else a new one.
    fn proto_for(&self, verified: &Verified) -> Result<Proto<'_>> {
        // Where closures are reused, those of inner functions would show that two loads have a prototype in common.
        // So would a literal of C data, which is an object with an identity.
        let shares_closures = self.version().reuses_closures() && !verified.children.is_empty();
        let may_share = !shares_closures && !has_cdata_literals(verified);
        if may_share && let Some(proto) = self.vm.recent_chunks.proto_of(verified) {
            return Ok(proto);
        }
        let proto = Proto::new(self, &verified.0)?;
        self.vm.recent_chunks.note_proto(verified, proto.erase());
        Ok(proto)
    }

    /// A closure of a chunk in the state's version of Lua. Its first upvalue, if it has any, is `environment`.
    pub fn instantiate(&self, verified: &Verified, environment: Value<'_>) -> Result<Closure<'_>> {
        assert!(verified.version == self.version(), "the code was verified for another version of Lua");
        let values = (0..verified.upvalues.len()).map(|index| if index == 0 { environment } else { Value::NIL });
        let proto = self.proto_for(verified)?;
        self.support_new_literals()?;
        Ok(Closure::new(self, proto, values.map(|value| Upvalue::closed(self, value))))
    }
}

fn has_cdata_literals(prototype: &Prototype) -> bool {
    prototype.constants.iter().any(|constant| matches!(constant, Constant::Cdata(..)))
        || prototype.children.iter().any(|child| has_cdata_literals(child))
}
