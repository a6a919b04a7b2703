//! The macros that the crate `perilune` exports under its feature `macros`.
#![forbid(unsafe_code)]

mod attributes;
mod chunk;
mod derives;
mod methods;

use proc_macro::TokenStream;
use proc_macro_crate::FoundCrate;
use quote::{format_ident, quote};

/// Lua code written among Rust code, for `Lua::load`. `$name` moves a Rust variable into it.
///
/// Rust reads the code first. So strings take double quotes and Rust's escapes, `//` starts a comment rather than
/// dividing, and the text of a `--` comment has to be valid tokens.
///
/// ```text
/// let name = "moon";
/// lua.load(chunk! { print("hello, " .. $name) }).exec()?;
/// ```
#[proc_macro]
pub fn chunk(input: TokenStream) -> TokenStream {
    finish(chunk::expand(input))
}

/// Implements `FromLua` for a type that is `Clone`, by cloning it out of a userdata.
#[proc_macro_derive(FromLua)]
pub fn derive_from_lua(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).map(derives::from_lua))
}

/// Implements `UserData`, with a struct's named fields and whatever `#[userdata_impl]` declares for the type.
///
/// | On a field | Effect |
/// |---|---|
/// | nothing | Scripts read a clone of it, and assign it |
/// | `#[lua(get)]`, `#[lua(set)]` | They do only that |
/// | `#[lua(name = "…")]` | They know it by another name |
/// | `#[lua(skip)]` | They do not see it |
#[proc_macro_derive(UserData, attributes(lua))]
pub fn derive_user_data(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(derives::user_data))
}

/// Shows scripts the functions and constants of an `impl` block, for a type that derives `UserData`.
///
/// The receiver says what kind of method a function is. A first parameter of type `&Lua` is the state. `&str`,
/// `&[u8]`, `&T` and `&mut T` borrow from the argument, also inside an `Option`.
///
/// | In `#[lua(…)]` | Effect |
/// |---|---|
/// | `infallible` | It returns a plain value rather than a `Result` |
/// | `getter`, `setter` | It reads or assigns a field |
/// | `field` | It is called once, and returns the plain value of a constant field |
/// | `meta` | It goes in the metatable |
/// | `name = "…"` | Scripts know it by another name |
/// | `skip` | They do not see it |
#[proc_macro_attribute]
pub fn userdata_impl(_: TokenStream, input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(methods::expand))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The library's path in the crate that is being compiled. Its manifest names one of two packages, and may rename it.
fn library() -> proc_macro2::TokenStream {
    for package in ["perilune", "mlua"] {
        let name = match proc_macro_crate::crate_name(package) {
            Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
            Err(proc_macro_crate::Error::CrateNotFound { .. }) => continue,
            _ => format_ident!("{package}"),
        };
        return quote!(::#name);
    }
    // The crate has the library only as another's re-export, which it has to bring into scope.
    quote!(mlua)
}
