//! Readies the programs of `cargo xtask bench --c-modules`.

use std::path::PathBuf;

use crate::project::{self, Result};

/// Makes a folder that has the programs and the module that one of them needs, where any `package.cpath` finds it.
pub fn prepare() -> Result<PathBuf> {
    let folder = project::target()?.join("c-bench");
    project::clear(&folder)?;
    project::copy_files(&project::root().join("benches/c"), &folder)?;
    let mut compiler = project::c_compiler();
    compiler.current_dir(&folder).args(["-O2", "-shared", "-fPIC", "arithmetic.c", "-o", "arithmetic.so", "-I"]);
    project::output(compiler.arg(project::root().join("include")))?;
    Ok(folder)
}
