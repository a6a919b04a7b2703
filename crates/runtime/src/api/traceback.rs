//! Tracebacks, and finding the name under which a module has a function.

use perilune_bytecode::as_quoted;

use super::{Frame, Lua};
use crate::table::{Position, Table};
use crate::thread::Thread;
use crate::value::Value;

/// A long traceback shows this many of its first levels and of its last.
const FIRST_LEVELS: usize = 10;
const LAST_LEVELS: usize = 11;

impl Lua<'_> {
    /// The first thing that `find` makes of a table's entries that have a name. It gives up once a limit has been
    /// passed, and leaves the stop to the caller's next poll.
    #[inline(always)]
    fn find_named<'a, T>(&'a self, table: Table<'a>, find: impl Fn(&'a [u8], Value<'a>) -> Option<T>) -> Option<T> {
        let mut position = Position(Position::KEYED);
        let is_within_budget = || self.heap.attention.work_done() <= self.vm.limits.budget_end.get();
        for _ in (0..).take_while(|&step| self.burn_for_chain(step) && is_within_budget()) {
            let (next, key, value) = table.entry_from(self, position)?;
            if let Some(found) = key.as_string().and_then(|name| find(name.as_bytes(), value)) {
                return Some(found);
            }
            position = next;
        }
        None
    }

    /// Where `package.loaded` has a function, as "module.name", or just "name" for a global.
    pub fn global_name(&self, function: Value<'_>) -> Option<Vec<u8>> {
        let loaded = self.registry().get_named(self, "_LOADED").as_table()?;
        let is_function = |value: Value<'_>| value.bits == function.bits && value.tag == function.tag;
        self.find_named(loaded, |module, contents| {
            if is_function(contents) {
                return Some(as_quoted(module).into());
            }
            let name = self.find_named(contents.as_table()?, |name, value| is_function(value).then_some(name))?;
            let name = as_quoted(name);
            Some(if module == b"_G" { name.into() } else { [as_quoted(module), b".", name].concat() })
        })
    }

    fn describe_function(&self, frame: Frame<'_>) -> Vec<u8> {
        let quoted = |kind: &str, name: Vec<u8>| [kind.as_bytes(), b" '", &name, b"'"].concat();
        let global = || self.global_name(frame.function()).map(|name| quoted("function", name));
        let called = || frame.name().map(|(kind, name)| quoted(kind, name));
        let line = frame.proto().map(|proto| proto.prototype().line_defined);
        let main = || (line == Some(0)).then(|| b"main chunk".into());
        let name = if self.version().traceback_prefers_global_names() {
            global().or_else(called).or_else(main)
        } else {
            called().or_else(main).or_else(global)
        };
        let place = |line| [b"function <", &frame.short_source()[..], format!(":{line}>").as_bytes()].concat();
        name.or_else(|| line.map(place)).unwrap_or_else(|| b"?".into())
    }

    /// "stack traceback:" and a line for each of a thread's calls from `level` outwards.
    pub fn traceback(&self, thread: Thread<'_>, level: usize) -> Vec<u8> {
        let frames = self.frames(thread).skip(level);
        let count = frames.clone().count();
        let skipped = if count > FIRST_LEVELS + LAST_LEVELS + 1 { FIRST_LEVELS..count - LAST_LEVELS } else { 0..0 };
        let mut text = b"stack traceback:".to_vec();
        for (index, frame) in frames.enumerate() {
            if skipped.contains(&index) {
                if index == skipped.start {
                    text.extend(format!("\n\t...\t(skipping {} levels)", skipped.len() - 1).bytes());
                }
                continue;
            }
            let line = frame.line().map_or(String::new(), |line| format!(":{line}"));
            text.extend(
                [b"\n\t", &frame.short_source()[..], line.as_bytes(), b": in ", &self.describe_function(frame)]
                    .concat(),
            );
            if frame.is_tail_call() {
                text.extend(b"\n\t(...tail calls...)");
            }
        }
        text
    }
}
