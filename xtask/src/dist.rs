//! `cargo xtask dist`: an archive of all that users install, which works wherever it is unpacked.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use pico_args::Arguments;

use crate::project::{self, Result};

pub const USAGE: &str = "\
cargo xtask dist
    Builds an archive with the command, the C libraries, their headers and a manual page, and prints its path.
";

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Links under the reference's names, each with what it points to. They are in folders of their own, so that
/// unpacking the archive in /usr/local replaces nothing.
const STAND_INS: [(&str, &str); 4] = [
    ("lib/perilune/liblua5.4.so.0", "../libperilune_lua.so"),
    ("lib/perilune/liblua5.4-c++.so.0", "../libperilune_lua_cxx.so"),
    ("lib/perilune/bin/lua", "../../../bin/perilune"),
    ("lib/perilune/bin/lua5.4", "../../../bin/perilune"),
];

pub fn run(arguments: Arguments) -> Result {
    project::finish(arguments)?;
    let built = project::build_release(&[
        "--package=perilune-cli",
        "--package=perilune-liblua",
        "--package=perilune-liblua-cxx",
    ])?;
    let (root, parent, name) =
        (project::root(), project::target()?.join("dist"), format!("perilune-{VERSION}-{ARCH}-{OS}"));
    let tree = parent.join(&name);
    project::clear(&tree)?;
    for folder in ["bin", "lib/pkgconfig", "lib/perilune/bin", "share/man/man1", "share/doc/perilune"] {
        fs::create_dir_all(tree.join(folder))?;
    }
    for (source, destination) in [
        (built.join("perilune"), "bin/perilune"),
        (built.join("libperilune_lua.a"), "lib/libperilune_lua.a"),
        (root.join("dist/perilune.1"), "share/man/man1/perilune.1"),
        (root.join("LICENSE"), "share/doc/perilune/LICENSE"),
    ] {
        fs::copy(source, tree.join(destination))?;
    }
    link_shared_library(&built, "perilune_lua", &[], &tree)?;
    link_shared_library(&built, "perilune_lua_cxx", &["-l:libstdc++.so.6"], &tree)?;
    project::copy_files(&root.join("include"), &tree.join("include/perilune"))?;
    project::copy_files(&root.join("examples/c-host"), &tree.join("share/doc/perilune/c-host"))?;
    let description = fs::read_to_string(root.join("dist/perilune.pc"))?.replace("@VERSION@", VERSION);
    for (package, library) in [("perilune", "perilune_lua"), ("perilune-c++", "perilune_lua_cxx")] {
        fs::write(tree.join(format!("lib/pkgconfig/{package}.pc")), description.replace("@LIBRARY@", library))?;
    }
    STAND_INS.into_iter().try_for_each(|(link, original)| symlink(original, tree.join(link)))?;

    let archive = parent.join(format!("{name}.tar.gz"));
    project::output(
        Command::new("tar").current_dir(parent).args(["--owner=0", "--group=0", "-czf"]).arg(&archive).arg(name),
    )?;
    println!("{}", archive.display());
    Ok(())
}

/// Makes a shared library of a static one. Left to rustc, its symbols could not have the version that Debian's have.
fn link_shared_library(built: &Path, name: &str, libraries: &[&str], tree: &Path) -> Result {
    let mut linker = project::c_compiler();
    linker.current_dir(project::root()).args(["-shared", "-o"]).arg(tree.join(format!("lib/lib{name}.so")));
    linker.arg(format!("-Wl,-soname,lib{name}.so")).arg("-Wl,--version-script=dist/exports.map");
    linker.arg("-Wl,--gc-sections,--strip-debug,--no-undefined,-z,relro,-z,now,-z,noexecstack");
    linker.arg("-Wl,--whole-archive").arg(built.join(format!("lib{name}.a"))).arg("-Wl,--no-whole-archive");
    project::output(linker.args(libraries).args(["-lpthread", "-ldl", "-lm"])).map(drop)
}
