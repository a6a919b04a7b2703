//! From a graph that has been built to machine code that the interpreter enters.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use perilune_runtime::engine::State;

use crate::budget::{Budget, GivenUp};
use crate::exit::{Exit, Found};
use crate::ir::{Graph, simplify, verify};
use crate::machine::{ExitPoint, Settings};
use crate::memory::CodeSpace;
use crate::unit::{Code, Unit};
use crate::{Mode, backend};

pub fn optimise(graph: &mut Graph, budget: &mut Budget<'_>) -> Result<(), GivenUp> {
    let check = |graph: &Graph| {
        if cfg!(self_checks) {
            verify::verify(graph);
        }
    };
    check(graph);
    simplify::merge_parameters(graph, budget)?;
    check(graph);
    simplify::remove_dead(graph);
    check(graph);
    Ok(())
}

/// Gives a unit its machine code, and returns where that is and how long.
pub fn install(
    space: &CodeSpace,
    mode: Mode,
    vm: &State,
    unit: &Rc<Unit>,
    graph: &Graph,
    is_call: bool,
    parameters: Option<u8>,
) -> Result<(usize, usize), GivenUp> {
    let (metered, fails_guards) = (vm.is_metered(), mode == Mode::FailGuards);
    let has_varargs = unit.entries.len() > 1;
    let settings = Settings {
        has_varargs,
        unit: Rc::as_ptr(unit) as usize,
        fragments: &unit.fragments,
        parameters,
        reach: unit.reach,
        metered,
        counts: vm.counts_instructions(),
        fails_guards,
    };
    let assembled = backend::assemble(graph, &settings).ok_or(GivenUp::TooManyValues)?;
    let piece = space.add(vm, &assembled.code)?;
    let address = piece.address();
    let exit = |ExitPoint { snapshot, homes, back }| {
        let (snapshot, mut homes, mut constants) =
            (&graph.snapshots[snapshot.0 as usize], homes.into_iter(), Vec::new());
        let found = |&value| match graph.constant(value) {
            None => Found::At(homes.next().expect("each value has a home")),
            Some(bits) => {
                constants.push(bits);
                Found::Constant(constants.len() as u16 - 1)
            }
        };
        let (values, back) =
            (snapshot.values.iter().map(found).collect(), back.and_then(|offset| NonZeroUsize::new(address + offset)));
        Exit {
            reason: snapshot.reason,
            layout: snapshot.layout.clone(),
            values,
            constants: constants.into(),
            back,
            taken: Cell::new(0),
        }
    };
    vm.note_reach(unit.reach);
    let exits: Box<[_]> = assembled.exits.into_iter().map(exit).collect();
    let described: usize = exits.iter().map(Exit::bytes).sum();
    unit.code.replace(Some(Code { exits, bytes: described, _piece: piece }));
    // SAFETY: the code was made for these places, and the unit undoes this when it becomes invalid.
    unsafe {
        for &(fragment, offset) in &assembled.returns {
            unit.fragments[fragment].set_return_address(address + offset);
        }
        assembled
            .resumes
            .iter()
            .for_each(|&(fragment, way, offset)| unit.fragments[fragment].resume_at(way, address + offset));
        unit.entries.iter().for_each(|entry| entry.resume_at(0, address + assembled.entry));
        if let Some(entry) = unit.entries.last().filter(|_| is_call) {
            let direct = assembled
                .call_entry
                .map_or(backend::stubs::call_interpreted as *const () as usize, |offset| address + offset);
            unit.proto().set_entry(entry.start(), direct, unit.reach);
        }
    }
    Ok((address, assembled.code.len()))
}
