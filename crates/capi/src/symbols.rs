//! For the crates that export the functions. Each symbol is one jump, so it needs no knowledge of parameters.

use perilune_abi::{Abi, with_functions};

use crate::functions;

/// The text of `lua_ident`.
pub const IDENTITY: &str = concat!(
    "$LuaVersion: Lua 5.1, Lua 5.2, Lua 5.3, Lua 5.4, Lua 5.5 $$Implementation: Perilune ",
    env!("CARGO_PKG_VERSION"),
    " $\0"
);

macro_rules! addresses {
    ($($name:ident: $([$($cell:tt)*] $module:ident::$function:ident),+;)*) => {
        /// The C name and the address of each function of an interface.
        pub fn addresses(abi: Abi) -> Vec<(&'static str, usize)> {
            /// The same for every interface's functions, with a cell for each interface.
            const ALL: &[(&str, [&str; Abi::ALL.len()], *const ())] =
                &[$($((stringify!($name), [$(stringify!($cell)),*], functions::$module::$function as *const ()),)+)*];
            let own = ALL.iter().filter(|(_, cells, _)| cells.contains(&abi.tag()));
            own.map(|&(name, _, function)| (name, function.expose_provenance())).collect()
        }
    };
}
with_functions!(addresses);

/// Defines the symbol `lua_ident`.
#[macro_export]
macro_rules! export_identity {
    () => {
        #[unsafe(no_mangle)]
        static lua_ident: [u8; $crate::IDENTITY.len()] = *$crate::IDENTITY.as_bytes().first_chunk().unwrap();
    };
}

/// The assembly of a jump to its one operand, or `through` the pointer that is stored there.
#[cfg(target_arch = "x86_64")]
#[macro_export]
macro_rules! jump {
    () => {
        "jmp {0}"
    };
    (through) => {
        "jmp qword ptr [rip + {0}]"
    };
}

/// The assembly of a jump to its one operand, or `through` the pointer that is stored there.
#[cfg(target_arch = "aarch64")]
#[macro_export]
macro_rules! jump {
    () => {
        "b {0}"
    };
    (through) => {
        "adrp x16, {0}\nldr x16, [x16, :lo12:{0}]\nbr x16"
    };
}
