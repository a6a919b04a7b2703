//! Loading C modules, which find Lua's interface among the command's own symbols.

use std::path::Path;

use tempfile::TempDir;

use crate::{Ended, perilune, run};

/// A folder of modules.
struct Modules(TempDir);

impl Modules {
    fn new() -> Modules {
        Modules(TempDir::new().unwrap())
    }

    fn with(self, name: &str, flags: &[&str]) -> Modules {
        let (package, mut build) = (Path::new(env!("CARGO_MANIFEST_DIR")), cc::Build::new());
        build.target(env!("TARGET")).host(env!("TARGET")).opt_level(1).cargo_metadata(false).warnings(false);
        let mut compiler = build.include(package.join("../../include")).get_compiler().to_command();
        compiler.arg(package.join(format!("tests/command/modules/{name}.c"))).args(flags);
        run(compiler.current_dir(&self.0).args(["-shared", "-o", &format!("{name}.so")])).output();
        self
    }

    fn run(&self, options: &[&str], source: &str) -> Ended {
        run(perilune(options).args(["-e", source]).current_dir(&self.0).env("LUA_CPATH", "./?.so"))
    }
}

#[test]
fn require_finds_modules_and_their_parts() {
    let source =
        "local sample, file = require 'sample' print(sample.apply(math.abs, -3), file, (require 'sample.part'))";
    assert_eq!(
        Modules::new().with("sample", &[]).run(&[], source).output(),
        "3\t./sample.so\tsample.part./sample.so\n"
    );
}

#[test]
fn errors_cross_a_module_that_has_no_unwind_tables() {
    let modules = Modules::new().with("sample", &["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]);
    let source = "local apply = require 'sample'.apply print(pcall(apply, apply, error, 'deep')) apply(1)";
    let ended = modules.run(&[], source);
    assert_eq!(ended.output, "false\tdeep\n");
    ended.assert_fails_with("bad argument #1 to 'apply' (function expected, got number)");
}

#[test]
fn a_module_is_still_there_for_the_last_finalizers() {
    let source = "kept = setmetatable({}, {__gc = true}) getmetatable(kept).__gc = require 'sample'.farewell";
    assert_eq!(Modules::new().with("sample", &[]).run(&[], source).output(), "finalized\n");
}

#[test]
fn a_module_can_close_the_state_before_it_ends_the_process() {
    let source = "kept = setmetatable({}, {__gc = require 'sample'.farewell})
        local pending <close> = setmetatable({}, {__close = function() print('closed') end})
        coroutine.wrap(require 'sample'.quit)()";
    assert_eq!(Modules::new().with("sample", &[]).run(&[], source).output(), "closed\nfinalized\n");
}

#[test]
fn a_module_can_replace_the_allocator() {
    let source = "local before, restore = ('x'):rep(1e6), require 'allocator'
        local during = ('y'):rep(1e6)
        before = nil collectgarbage() print(pcall(string.rep, 'x', 2e7))
        restore() print(#during + #('x'):rep(2e7))";
    let output = Modules::new().with("allocator", &[]).run(&[], source).output();
    assert_eq!(output, "false\tnot enough memory\n21000000\n");
}

#[test]
fn loadlib_says_which_stage_failed_and_can_share_symbols() {
    let modules = Modules::new().with("sample", &[]).with("dependent", &[]);
    let source = "local function stage(...) return (select(3, package.loadlib(...))) end
        print(stage('./absent.so', 'f'), stage('./dependent.so', 'luaopen_dependent'))
        print(package.loadlib('./sample.so', '*'), stage('./sample.so', 'absent'), (require 'dependent'))";
    assert_eq!(modules.run(&[], source).output(), "open\topen\ntrue\tinit\t42\n");
}

#[test]
fn an_unfit_module_is_named_with_the_cause() {
    let refusal = |modules: Modules, options: &[&str], message| {
        modules.run(options, "require 'sample'").assert_fails_with(message)
    };
    refusal(Modules::new(), &[], "no file './sample.so'");
    let broken = Modules::new();
    std::fs::write(broken.0.path().join("sample.so"), "not a library").unwrap();
    refusal(broken, &[], "error loading module 'sample' from file './sample.so':\n\t");
    refusal(Modules::new().with("sample", &["-DSTRANGER"]), &[], "(the module was not built for Lua 5.4)");
    let mismatch = "app. needs 503.0, Lua core provides 504.0 (in file './sample.so')";
    refusal(Modules::new().with("sample", &["-DVERSION=503"]), &[], mismatch);
    let unsupported = "./sample.so: C modules are not supported under Lua 5.5";
    refusal(Modules::new().with("sample", &[]), &["--lua=5.5"], unsupported);
}
