//! Proves that code is safe for an interpreter that checks no bounds and keeps call frames among its values.
//!
//! - Every register, constant, upvalue and child that an instruction names exists, and constants have the right type.
//! - Control stays on the starts of instructions, and the instructions of a loop belong together.
//! - A list of [`Count::All`](crate::Count) values goes straight from the instruction that makes it to the one that
//!   takes it.
//! - No call runs over a register that is captured or to be closed, and no function leaves with one open.
//!
//! The types of values in registers are not proved, since the debug library can change them anyway. So an
//! interpreter still checks the table of a `SetList` or `Vararg`, and does not trust the state of a numeric loop.

mod open;
mod structure;

use crate::Prototype;

/// Checks a function and those inside it. The error is a few words on what is wrong.
pub fn verify(main: &Prototype) -> Result<(), &'static str> {
    let mut unchecked = Vec::new();
    let mut places = Vec::new();
    let mut next = Some(main);
    while let Some(function) = next {
        if structure::check(function, &mut places)?.opens_variables {
            open::check(function, &places)?;
        }
        unchecked.extend(function.children.iter().map(|child| &**child));
        next = unchecked.pop();
    }
    Ok(())
}
