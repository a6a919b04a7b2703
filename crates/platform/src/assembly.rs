//! The directives that differ between formats of object files.

/// The assembly that starts a function with a global name. Unlike `no_mangle`, it adds nothing to what rustc exports.
#[cfg(not(windows))]
#[macro_export]
macro_rules! function_label {
    ($name:expr) => {
        concat!(".globl ", $name, "\n.type ", $name, ", %function\n", $name, ":")
    };
}

/// The assembly that starts a function with a global name. Unlike `no_mangle`, it adds nothing to what rustc exports.
#[cfg(windows)]
#[macro_export]
macro_rules! function_label {
    ($name:expr) => {
        // The storage class is "external", and the type "function".
        concat!(".globl ", $name, "\n.def ", $name, "\n.scl 2\n.type 32\n.endef\n", $name, ":")
    };
}
