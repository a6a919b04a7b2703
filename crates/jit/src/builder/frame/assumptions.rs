//! What compiled code relies on without checking it.

use perilune_runtime::engine::{Reference, State, Watch};
use perilune_runtime::{Proto, Table};

/// The code becomes invalid when one of the objects dies, or one of the watches is broken.
pub struct Assumptions<'a> {
    vm: &'a State,
    may_watch: bool,
    pub references: Vec<Reference>,
    pub watches: Vec<Watch>,
}

impl<'a> Assumptions<'a> {
    pub fn new(vm: &'a State, may_watch: bool) -> Self {
        Assumptions { vm, may_watch, references: Vec::new(), watches: Vec::new() }
    }

    /// Relies on something, if this compilation may and the runtime agrees. Returns whether it does.
    pub fn watch(&mut self, request: impl FnOnce(&'a State) -> Option<Watch>) -> bool {
        if !self.may_watch {
            return false;
        }
        let watch = request(self.vm);
        self.watches.extend(watch);
        watch.is_some()
    }

    /// Relies on a table's metatable, and on its staying a record.
    pub fn watch_table(&mut self, table: Table<'_>) -> bool {
        self.watch(|vm| vm.watch_table(table))
    }

    pub fn refer_to_proto(&mut self, proto: Proto<'_>) {
        self.references.push(self.vm.refer_to_proto(proto));
    }
}
