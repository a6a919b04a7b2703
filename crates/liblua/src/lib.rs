//! Links the C interface into `libperilune_lua.so` and `libperilune_lua.a`.
#![forbid(unsafe_code)]

use perilune_capi as _;
