//! Small types that several modules use.

use std::ffi::c_void;

/// Lua's integers.
pub type Integer = i64;
/// Lua's floats.
pub type Number = f64;

/// A pointer that Lua passes around and compares, and never follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LightUserData(pub *mut c_void);

/// What a hook wants to happen next.
#[non_exhaustive]
pub enum VmState {
    /// The code goes on.
    Continue,
    /// The coroutine yields nothing. This has no effect outside line and count events, or where it cannot yield.
    Yield,
}

/// Keeps a trait from being implemented outside this crate.
pub trait Sealed {}

/// A type's name without the paths of modules, such as `Vec<String>`.
pub(crate) fn short_type_name<T: ?Sized>() -> String {
    shorten(&std::any::type_name::<T>().replace("'_, ", "").replace("<'_>", ""))
}

fn shorten(name: &str) -> String {
    let is_in_path = |character: char| character.is_alphanumeric() || matches!(character, '_' | ':' | '{' | '}');
    let pieces = name.split_inclusive(|character| !is_in_path(character));
    pieces.map(|piece| piece.rsplit_once("::").map_or(piece, |(_, last)| last)).collect()
}

/// Declares methods that each set the field of the same name and return the options.
macro_rules! setters {
    ($($field:ident: $kind:ty $(=> $wrap:path)?),* $(,)?) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
        #[must_use]
        pub const fn $field(mut self, value: $kind) -> Self {
            self.$field = $($wrap)?(value);
            self
        }
    )*};
}
pub(crate) use setters;

/// Has a guard of a `T` shown as that value is.
macro_rules! format_as_target {
    ([$($generics:tt)*] $guard:ty) => {
        crate::types::format_as_target!(Debug [$($generics)*] $guard);
        crate::types::format_as_target!(Display [$($generics)*] $guard);
    };
    ($format:ident [$($generics:tt)*] $guard:ty) => {
        impl<$($generics)* + std::fmt::$format> std::fmt::$format for $guard {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(out)
            }
        }
    };
}
pub(crate) use format_as_target;

/// Gives a set of flags its constants, its builder methods and `|`. The fields after `;` are options.
macro_rules! triggers {
    ($name:ident { $($constant:ident = $flag:ident),* $(; $option:ident)? }) => {
        impl $name {
            $(#[doc = concat!("Only [`", stringify!($flag), "`](#structfield.", stringify!($flag), ").")]
            pub const $constant: $name = $name::new().$flag();)*

            /// None at all.
            pub const fn new() -> $name {
                $name { $($flag: false,)* $($option: None)? }
            }

            $(#[doc = concat!("Adds [`", stringify!($flag), "`](#structfield.", stringify!($flag), ").")]
            #[must_use]
            pub const fn $flag(self) -> $name {
                $name { $flag: true, ..self }
            })*
        }

        impl std::ops::BitOr for $name {
            type Output = $name;

            fn bitor(self, other: $name) -> $name {
                $name { $($flag: self.$flag | other.$flag,)* $($option: self.$option.or(other.$option))? }
            }
        }

        impl std::ops::BitOrAssign for $name {
            fn bitor_assign(&mut self, other: $name) {
                *self = *self | other;
            }
        }
    };
}
pub(crate) use triggers;
