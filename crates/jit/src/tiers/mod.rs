//! When to observe, when to compile, and when to throw code away.
//!
//! The interpreter's poll samples which function is running. One that is sampled often is *hot*: its instructions
//! are observed, and so are those of the small functions that it calls. After some more calls, or passes of one of
//! its loops, it is compiled from there. Code whose guards keep failing is thrown away.
//!
//! The first compilations come cheap, since a program whose time goes to a few functions gains from every moment
//! sooner. The more has been compiled, the flatter the program evidently is, until a function must first spend about
//! as long in the interpreter as compiling it would take. None of this looks at a clock, so a run can be repeated.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Instant;

use foldhash::HashMap;
use perilune_bytecode::Varargs;
use perilune_runtime::engine::{Base, Engine, Fragment, Next, Pc, State, Watch, Watcher};
use perilune_runtime::{Closure, Proto};

use crate::budget::{Budget, GivenUp};
use crate::builder::{self, Built, Daring, Request};
use crate::exit::Exit;
use crate::feedback::Observer;
use crate::function::Function;
use crate::install::{install, optimise};
use crate::ir::snapshot::Reason;
use crate::memory::CodeSpace;
use crate::report::{self, Report};
use crate::unit::{Attachment, ExitListener, Unit};
use crate::{Mode, Options};

struct Thresholds {
    /// Samples that make a function hot.
    samples: u16,
    /// Calls, and passes of a loop in one call, after which a hot function is compiled.
    calls: u32,
    passes: u32,
    /// Failures of guards that any code may have, before its size is taken into account.
    failures: usize,
}

const USUAL: Thresholds = Thresholds { samples: 8, calls: 60, passes: 150, failures: 20 };
const EAGER: Thresholds = Thresholds { samples: 0, calls: 2, passes: 2, failures: 0 };
/// Polls between samples, on average, and after one in compiled code.
const PERIOD: u32 = 96;
const COMPILED_PERIOD: i32 = 2000;
/// How many runs of an instruction are observed at first, and after each exit to it.
const FIRST_RUNS: u8 = 40;
const LATER_RUNS: u8 = 6;
const RUNS_AFTER_EXIT: u8 = 2;
/// Pressure rises with the square of the nodes built so far, counted in steps of this many.
const NODES_A_STEP: usize = 1000;
/// Observing a function counts as building this many.
const NODES_TO_OBSERVE: usize = 12;
const FULL_PRESSURE: usize = 256;
/// Above this pressure, a function that has failed gets general code for each site that has varied.
const HEDGING_PRESSURE: usize = 32;
/// At full pressure: the samples for each word of bytecode that make a function hot, and the failures for each
/// instruction that its code may have.
const SAMPLES_A_WORD: usize = 8;
const FAILURES_AN_INSTRUCTION: usize = 40;
/// A function that needs this many samples is observed in eight rounds over the second half of them.
const OBSERVED_IN_ROUNDS: u16 = 64;
/// The most words of bytecode in a function that is observed for the sake of inlining it.
const LARGEST_CALLEE: usize = 300;
/// A function stops watching after this many compilations, then stops speculating, and then is left as it is.
const TRUSTING_COMPILATIONS: u32 = 14;
const GUARDED_COMPILATIONS: u32 = 22;
const MOST_COMPILATIONS: u32 = 28;

pub struct Jit {
    this: Weak<Jit>,
    options: Options,
    thresholds: &'static Thresholds,
    space: CodeSpace,
    /// The system has refused executable memory.
    refused: Cell<bool>,
    functions: RefCell<Vec<Weak<Function>>>,
    units: RefCell<Vec<Weak<Unit>>>,
    dependents: RefCell<HashMap<Watch, Vec<Weak<Unit>>>>,
    random: Cell<u32>,
    /// How many nodes have been built.
    spent: Cell<usize>,
    /// Where the last exit went, until an instruction is next observed.
    exited_to: Cell<Option<Pc>>,
    pub report: Option<Rc<RefCell<Report>>>,
}

impl Jit {
    pub fn new(options: Options) -> Rc<Jit> {
        Rc::new_cyclic(|this| Jit {
            this: this.clone(),
            thresholds: if options.mode == Mode::On { &USUAL } else { &EAGER },
            report: options.report.then(Rc::default),
            options,
            space: CodeSpace::default(),
            refused: Cell::new(false),
            functions: RefCell::default(),
            units: RefCell::default(),
            dependents: RefCell::default(),
            random: Cell::new(1),
            spent: Cell::new(0),
            exited_to: Cell::new(None),
        })
    }

    /// Keeps samples from falling in step with a loop.
    fn random_below(&self, bound: u32) -> u32 {
        self.random.set(self.random.get().wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
        (self.random.get() >> 16) % bound
    }

    /// Starts observing a function that has been called.
    fn warm<'a>(&self, vm: &State, proto: Proto<'a>) -> Option<&'a Function> {
        proto.code()?;
        let attachment = Attachment::ensure(vm, proto).inspect_err(|&reason| self.note_given_up(proto, None, reason));
        let function = &attachment.ok()?.function;
        if !function.warm.replace(true) {
            self.spent.update(|spent| spent + NODES_TO_OBSERVE);
            self.functions.borrow_mut().push(Rc::downgrade(function));
            for pc in function.analysis.starts() {
                function.sites.borrow_mut()[pc].to_observe = FIRST_RUNS;
                proto.observe_at(pc, true);
            }
        }
        Some(function)
    }

    fn note_given_up(&self, proto: Proto<'_>, head: Option<usize>, reason: GivenUp) {
        if let Some(report) = &self.report {
            report.borrow_mut().note_given_up(proto, head, reason);
        }
    }

    /// From 0 to [`FULL_PRESSURE`]: how far compiling has to pay for itself in advance.
    fn pressure(&self) -> usize {
        if self.options.mode == Mode::On { (self.spent.get() / NODES_A_STEP).pow(2).min(FULL_PRESSURE) } else { 0 }
    }

    /// How many samples make a function hot. Each time that its code has been thrown away, it takes more.
    fn samples_for(&self, proto: Proto<'_>) -> u16 {
        let by_size = (proto.prototype().code.len() + 20) * SAMPLES_A_WORD * self.pressure() / FULL_PRESSURE;
        let failures = Attachment::function_of(proto).map_or(0, |function| function.failures.get() as usize);
        self.thresholds.samples + (by_size * (1 + failures)).min(20_000) as u16
    }

    fn heat(&self, vm: &State, proto: Proto<'_>) {
        if let Some(function) = self.warm(vm, proto).filter(|function| !function.hot.replace(true)) {
            function.triggers.iter().for_each(|trigger| proto.observe_at(trigger.pc, true));
        }
    }

    /// Has a few more runs of each instruction observed, since what a function sees changes with the program's phases.
    fn observe_again(&self, vm: &State, proto: Proto<'_>) {
        let Some(function) = self.warm(vm, proto) else { return };
        for pc in function.analysis.starts() {
            let site = &mut function.sites.borrow_mut()[pc];
            site.to_observe = site.to_observe.max(LATER_RUNS);
            proto.observe_at(pc, true);
        }
    }

    /// The code to run from a trigger, compiled now if it is time.
    fn arrive(&self, vm: &State, attachment: &Attachment, running: Next, pc: usize) -> Option<Rc<Unit>> {
        let function = &attachment.function;
        let trigger = function.trigger(pc)?;
        let unit = attachment.unit_at(pc);
        if unit.is_some() || !function.hot.get() || function.compilations.get() == u32::MAX {
            return unit;
        }
        let is_call = pc == function.analysis.entry;
        if is_call && self.options.mode == Mode::On {
            // A short loop is better compiled with its function.
            function.triggers[1..].iter().for_each(|trigger| trigger.arrivals.set(0));
        }
        trigger.arrivals.set(trigger.arrivals.get().saturating_add(1));
        if trigger.arrivals.get() < if is_call { self.thresholds.calls } else { self.thresholds.passes } {
            return None;
        }
        trigger.arrivals.set(0);
        // SAFETY: the frame is running.
        let proto = unsafe { vm.frame(running.base) }.0.proto();
        // Many functions can become hot together, before the pressure from compiling any of them has risen.
        if self.options.mode == Mode::On && proto.heat().get() < self.samples_for(proto) / 2 {
            function.hot.set(false);
            return None;
        }
        let reason = match self.compile(vm, attachment, running, pc) {
            Ok(unit) => return Some(unit),
            Err(reason) => reason,
        };
        self.note_given_up(proto, (!is_call).then_some(pc), reason);
        if reason.may_pass() {
            // It has to earn its next try, which counts as one of its compilations like any other.
            function.hot.set(false);
            proto.heat().set(0);
        } else {
            function.compilations.set(u32::MAX);
        }
        None
    }

    fn compile(&self, vm: &State, attachment: &Attachment, running: Next, pc: usize) -> Result<Rc<Unit>, GivenUp> {
        let (function, started) = (&attachment.function, Instant::now());
        // Each loop may need code of its own before the function does.
        let daring = match function.compilations.get().saturating_sub(function.triggers.len() as u32) {
            _ if self.refused.get() => return Err(GivenUp::NoExecutableMemory),
            ..TRUSTING_COMPILATIONS => Daring::Trusting,
            TRUSTING_COMPILATIONS..GUARDED_COMPILATIONS => Daring::Guarded,
            GUARDED_COMPILATIONS..MOST_COMPILATIONS => Daring::Generic,
            _ => return Err(GivenUp::TooOften),
        };
        function.compilations.set(function.compilations.get() + 1);
        attachment.free_invalid_code();
        // SAFETY: the frame is running, and compiling does not move the stack.
        let (closure, register) = unsafe { vm.frame(running.base) };
        let (proto, is_call) = (closure.proto(), pc == function.analysis.entry);
        let types = (0..proto.prototype().frame_size.into()).map(|index| register(index).tag()).collect();
        let mut budget = Budget::new(vm);
        let request = Request {
            vm,
            running,
            closure,
            pc,
            daring,
            hedges: self.pressure() > HEDGING_PRESSURE && function.failures.get() > 0,
            types,
        };
        let mut built = builder::build(&request, &mut budget)?;
        self.spent.set(self.spent.get() + built.graph.nodes.len());
        optimise(&mut built.graph, vm, self.options.mode, &mut budget)?;
        budget.poll()?;
        let Built { graph, fragments, mut references, watches, reach, size } = built;
        references.sort_unstable_by_key(|reference| reference.address());
        references.dedup();
        references.shrink_to_fit();
        let has_varargs = proto.prototype().varargs != Varargs::None;
        let entries = [Some(Fragment::before(proto, pc)), (is_call && has_varargs).then(|| Fragment::copy(proto, 0))];
        let unit = Rc::new(Unit {
            listener: self.this.clone(),
            proto: proto.address(),
            pc,
            reach,
            size,
            valid: Cell::new(true),
            entries: entries.into_iter().flatten().collect(),
            fragments: fragments.into(),
            references: RefCell::new(references),
            failures: Cell::new(0),
            code: Default::default(),
        });
        let parameters =
            (is_call && proto.prototype().varargs != Varargs::Table).then_some(proto.prototype().parameters);
        let installed = install(&self.space, self.options.mode, vm, &unit, &graph, is_call, parameters);
        if installed == Err(GivenUp::NoExecutableMemory) {
            // Code that shares the page may have lost its right to run.
            self.refused.set(true);
            self.broken(Watch::Everything);
        }
        let (address, length) = installed?;
        attachment.add(unit.clone());
        self.register(&unit, watches);
        let head = (!is_call).then_some(pc);
        self.report.iter().for_each(|report| report.borrow_mut().note_compiled(proto, head, length, started.elapsed()));
        if self.options.perf_map {
            // A profile without names is no reason to stop the program.
            let _ = report::name_for_perf(proto, head, address, length);
        }
        if self.options.print_ir {
            eprintln!("-- {}\n{graph}", report::describe(proto, head));
        }
        Ok(unit)
    }

    fn register(&self, unit: &Rc<Unit>, watches: Vec<Watch>) {
        self.units.borrow_mut().push(Rc::downgrade(unit));
        for watch in watches {
            let mut dependents = self.dependents.borrow_mut();
            let (units, unit) = (dependents.entry(watch).or_default(), Rc::downgrade(unit));
            if !units.last().is_some_and(|last| last.ptr_eq(&unit)) {
                units.push(unit);
            }
        }
    }
}

impl ExitListener for Jit {
    /// Has the interpreter learn from an exit, and throws the code away if it has failed too often.
    fn note_exit(&self, vm: &State, unit: &Unit, exit: &Exit, is_forced: bool) {
        let (proto, pc) = (exit.proto(), exit.layout.pc as usize);
        let is_for_interpreter = is_forced || exit.reason != Reason::Boundary;
        self.exited_to.set(is_for_interpreter.then(|| proto.instruction_at(pc)));
        if is_forced {
            let longest = if self.random_below(4) == 0 { 2000 } else { 40 };
            return vm.countdown().set(1 + self.random_below(longest));
        }
        let Some((function, owner)) = Attachment::function_of(proto)
            .zip(Attachment::function_of(unit.proto()))
            .filter(|_| exit.reason.is_failure())
        else {
            return;
        };
        self.report.iter().for_each(|report| report.borrow_mut().note_failed(proto, pc, exit.reason));
        let site = &mut function.sites.borrow_mut()[pc];
        site.to_observe = site.to_observe.max(RUNS_AFTER_EXIT);
        proto.observe_at(pc, true);
        exit.taken.set(exit.taken.get() + 1);
        unit.failures.set(unit.failures.get() + 1);
        let patience = match self.options.mode {
            Mode::On => {
                let by_size = unit.size + unit.size * FAILURES_AN_INSTRUCTION * self.pressure() / FULL_PRESSURE;
                (self.thresholds.failures + by_size) << owner.failures.get().min(8)
            }
            _ => self.thresholds.failures + owner.failures.get() as usize,
        };
        if unit.failures.get() > patience && unit.valid.get() {
            // The exit that tips the balance is, most likely, the one that is taken most.
            let is_to_blame = exit.reason != Reason::Unreached && exit.taken.get() as usize > patience / 4;
            site.failures = site.failures.saturating_add(is_to_blame.into());
            owner.failures.set(owner.failures.get() + 1);
            unit.invalidate();
            // It has to earn its next compilation, and is observed meanwhile.
            let needed = self.samples_for(unit.proto());
            if needed >= OBSERVED_IN_ROUNDS {
                owner.hot.set(false);
                unit.proto().heat().set(needed / 2);
            }
        }
    }
}

impl Watcher for Jit {
    fn broken(&self, watch: Watch) {
        let units = match watch {
            Watch::Everything => self.units.take(),
            _ => self.dependents.borrow_mut().remove(&watch).unwrap_or_default(),
        };
        units.iter().filter_map(Weak::upgrade).for_each(|unit| unit.invalidate());
    }
}

impl Engine for Jit {
    fn lowered(&self, vm: &State, proto: Proto<'_>) {
        if proto.heat().get() >= self.thresholds.samples {
            self.heat(vm, proto);
        }
    }

    fn sample(&self, vm: &State, proto: Proto<'_>) -> i32 {
        let (heat, needed) = (proto.heat().get().saturating_add(1), self.samples_for(proto));
        proto.heat().set(heat);
        let is_hot = heat >= needed;
        if is_hot {
            self.heat(vm, proto);
        } else if needed >= OBSERVED_IN_ROUNDS && heat > needed / 2 && heat.is_multiple_of(needed / 16) {
            self.observe_again(vm, proto);
        }
        // Code that is hot already has nothing to gain from more samples.
        if is_hot && vm.is_metered() { COMPILED_PERIOD } else { (PERIOD / 2 + self.random_below(PERIOD)) as i32 }
    }

    unsafe fn observe(&self, vm: &State, instruction: Pc, base: Base) -> Option<Next> {
        // SAFETY: the caller's promise.
        let (closure, register) = unsafe { vm.frame(base) };
        let (proto, running) = (closure.proto(), Next { pc: instruction, base });
        // SAFETY: as above.
        let (attachment, pc) = (Attachment::of(proto)?, unsafe { proto.code()?.origin(instruction.0) });
        let function = &attachment.function;
        // An exit to the very place where code is entered has to get past it.
        if self.exited_to.take() != Some(instruction)
            && let Some(unit) = self.arrive(vm, attachment, running, pc)
            // SAFETY: this is the top frame, and the interpreter goes on from the base that is returned.
            && let Some(base) = unsafe { vm.reserve_frame(base, unit.reach) }
        {
            return Some(Next { pc: unit.entries[0].start(), base });
        }
        let mut sites = function.sites.borrow_mut();
        let (site, mut callee) = (&mut sites[pc], None);
        if site.to_observe > 0 {
            site.to_observe -= 1;
            function.reached.set(function.reached.get() + usize::from(site.runs == 0));
            let observer = Observer { vm, closure, register, top: vm.registers_to_top(base) };
            callee = observer.observe(site, function.analysis.instruction(pc).0);
        }
        let may_compile = function.hot.get() && function.compilations.get() != u32::MAX;
        if site.to_observe == 0 && function.trigger(pc).is_none_or(|_| !may_compile && attachment.unit_at(pc).is_none())
        {
            proto.observe_at(pc, false);
        }
        drop(sites);
        let is_small = |callee: &Closure<'_>| callee.proto().prototype().code.len() <= LARGEST_CALLEE;
        callee.filter(is_small).into_iter().for_each(|callee| _ = self.warm(vm, callee.proto()));
        None
    }

    fn forget_dead(&self, vm: &State) {
        self.functions.borrow_mut().retain(|function| {
            function
                .upgrade()
                .map(|function| function.sites.borrow_mut().iter_mut().for_each(|site| site.forget_dead(vm)))
                .is_some()
        });
        for unit in self.units.borrow().iter().filter_map(Weak::upgrade) {
            // SAFETY: a valid unit's references have been valid until now.
            if unit.references.borrow().iter().any(|&reference| !unsafe { vm.is_alive(reference) }) {
                unit.invalidate();
            }
        }
        let is_valid = |unit: &Weak<Unit>| unit.upgrade().is_some_and(|unit| unit.valid.get());
        self.units.borrow_mut().retain(is_valid);
        self.dependents.borrow_mut().retain(|_, units| {
            units.retain(is_valid);
            !units.is_empty()
        });
    }
}
