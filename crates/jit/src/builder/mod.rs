//! From bytecode and feedback to the intermediate form, optimising on the way.
//!
//! The builder runs through the bytecode once, in order, with [what it knows](state) of every slot and the
//! [facts] that hold. Inlining, folding, the removal of repeated guards and loads, and the removal of
//! [allocations](objects) all fall out of that. A [loop](loops) is built on a guess about its types and its effects.
//! If the guess turns out wrong it is widened, and the whole build starts again.
//!
//! An instruction does all its guards before any effect, so an exit just has the interpreter run it from the start.
//! Whatever has no better translation is [interpreted](Builder::interpret) in place.

mod arithmetic;
mod calls;
mod checks;
mod comparisons;
mod cost;
mod emit;
mod facts;
mod fields;
mod inlining;
mod intrinsics;
mod items;
mod loops;
mod merge;
mod objects;
mod state;
mod upvalues;
mod varargs;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use loops::{OpenLoop, Plan};
use merge::Edge;
use perilune_bytecode::{Count, Instruction, Operand, UnaryOp, Varargs};
use perilune_runtime::engine::{Fragment, Next, Reference, State, Template, Watch, layout};
use perilune_runtime::{Closure, Proto, Tag};
use state::{Knowledge, Slot, Top, Val};

use crate::analysis::Point;
use crate::budget::{Budget, GivenUp};
use crate::feedback::Site;
use crate::function::Function;
use crate::ir::snapshot::Reason;
use crate::ir::{BlockId, End, FragmentId, Graph, Op, Ref};
use crate::types::Types;
use crate::unit::Attachment;

/// An instruction whose guards have had code thrown away this often is no longer speculated on.
const MOST_FAILURES: u8 = 2;
/// After this many builds, every loop assumes the worst.
const MOST_GUESSES: usize = 8;
/// After this many instructions without a loop's poll, the code looks whether the state wants attention.
const LONGEST_UNPOLLED: u16 = 512;
const MOST_TESTS_SKIPPED: usize = 8;

/// The path has ended: in an exit, a return, or a jump to somewhere that is built later.
#[derive(Debug)]
pub struct Dead;

pub type Flow<T = ()> = Result<T, Dead>;

/// How far a compilation may go on what it has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Daring {
    /// No guard can fail.
    Generic,
    /// It guards, but watches nothing.
    Guarded,
    Trusting,
}

pub struct Request<'a> {
    pub vm: &'a State,
    /// The frame that is about to run the bytecode at `pc`.
    pub running: Next,
    pub closure: Closure<'a>,
    pub pc: usize,
    pub daring: Daring,
    /// Compiling again would be dear, so a site that has varied at all is given general code.
    pub hedges: bool,
    /// The types of the frame's registers.
    pub types: Vec<Tag>,
}

pub struct Built {
    pub graph: Graph,
    pub fragments: Vec<Fragment>,
    pub references: Vec<Reference>,
    pub watches: Vec<Watch>,
    /// How many slots from the base it uses.
    pub reach: usize,
    /// How many instructions it has translated.
    pub size: usize,
}

/// What earlier builds of this compilation have found out. A place is an inlining path and an index in the bytecode.
#[derive(Default)]
struct Lessons {
    plans: HashMap<(u64, usize), Plan>,
    not_inlined: HashSet<(u64, usize)>,
    assume_worst: bool,
}

struct Frame<'a> {
    proto: Proto<'a>,
    function: &'a Function,
    /// The closure that it is known, or likely, to run.
    sample: Closure<'a>,
    /// The slot of its first register, and the one that its results go to.
    base: usize,
    result: usize,
    /// Its hidden extra arguments, as the first slot and their count, if it is inlined.
    extra: Option<(usize, usize)>,
    /// Identifies the chain of calls through which it is inlined.
    path: u64,
    /// The instruction that exits go to, and the one that the build has reached. They differ only in a jump.
    pc: usize,
    cursor: usize,
    pending: BTreeMap<usize, Vec<Edge>>,
    loops: Vec<OpenLoop>,
    returns: Vec<Edge>,
    is_inlined: bool,
    /// It is inlined as a metamethod, or is a tail call of one that is.
    is_metamethod: bool,
    /// A generic loop in it may have a value to close.
    may_close: bool,
}

struct Builder<'a> {
    vm: &'a State,
    running: Next,
    root: Proto<'a>,
    daring: Daring,
    hedges: bool,
    is_entry: bool,
    lessons: Lessons,
    budget: Budget<'a>,
    tally: cost::Tally,
    given_up: Option<GivenUp>,
    /// A guess was wrong, so this build is only finished for what more it teaches.
    stale: bool,
    graph: Graph,
    placed: Vec<bool>,
    constants: HashMap<Op, Ref>,
    /// For the payload of a value that has been narrowed, the value as it first was.
    originals: HashMap<Ref, Val>,
    block: BlockId,
    state: Knowledge,
    frames: Vec<Frame<'a>>,
    loop_depth: usize,
    fragments: Vec<Fragment>,
    references: Vec<Reference>,
    watches: Vec<Watch>,
    reach: usize,
    size: usize,
    inlined_size: usize,
}

pub fn build<'a>(request: &Request<'a>, budget: &mut Budget<'a>) -> Result<Built, GivenUp> {
    let mut lessons = Lessons::default();
    for attempt in 1..=2 * MOST_GUESSES {
        lessons.assume_worst = attempt >= MOST_GUESSES;
        let mut builder = Builder::new(request, lessons, *budget);
        if builder.enter(request).is_ok() {
            let edge = builder.park();
            builder.frame_mut().pending.insert(request.pc, vec![edge]);
            builder.build_until(usize::MAX);
        }
        builder.pay_for_instruction()?;
        *budget = builder.budget;
        if builder.reach > layout::MOST_FRAME_SLOTS {
            return Err(GivenUp::TooManyValues);
        }
        if !builder.stale {
            let Builder { graph, fragments, references, watches, reach, size, .. } = builder;
            return Ok(Built { graph, fragments, references, watches, reach, size });
        }
        lessons = builder.lessons;
    }
    Err(GivenUp::TooComplex)
}

impl<'a> Frame<'a> {
    fn new(sample: Closure<'a>, result: usize, path: u64) -> Self {
        let function = Attachment::function_of(sample.proto()).expect("the function is warm");
        Frame {
            proto: sample.proto(),
            function,
            sample,
            base: result + 1,
            result,
            extra: None,
            path,
            pc: function.analysis.entry,
            cursor: function.analysis.entry,
            pending: BTreeMap::new(),
            loops: Vec::new(),
            returns: Vec::new(),
            is_inlined: false,
            is_metamethod: false,
            may_close: false,
        }
    }
}

impl<'a> Builder<'a> {
    fn new(request: &Request<'a>, lessons: Lessons, budget: Budget<'a>) -> Self {
        let mut graph = Graph::default();
        // The first node is the one for no bits.
        graph.add(Op::Constant(0), &[], None);
        let mut frame = Frame::new(request.closure, 0, 0);
        let is_entry = request.pc == frame.pc;
        (frame.pc, frame.cursor, frame.may_close) = (request.pc, request.pc, !is_entry);
        Builder {
            vm: request.vm,
            running: request.running,
            root: frame.proto,
            daring: request.daring,
            hedges: request.hedges,
            is_entry,
            lessons,
            budget,
            tally: cost::Tally::default(),
            given_up: None,
            stale: false,
            block: graph.add_block(),
            graph,
            placed: Vec::new(),
            constants: HashMap::default(),
            originals: HashMap::default(),
            state: Knowledge::default(),
            reach: frame.proto.frame_slots(),
            frames: vec![frame],
            loop_depth: 0,
            fragments: Vec::new(),
            references: Vec::new(),
            watches: Vec::new(),
            size: 0,
            inlined_size: 0,
        }
    }

    /// Checks what is assumed of the frame on the way in.
    fn enter(&mut self, request: &Request<'a>) -> Flow {
        self.place();
        *self.state.slot_mut(0) = Slot::in_memory(Types::of(Tag::Closure));
        if self.daring == Daring::Trusting && self.root.closures_made() == 1 {
            // The function has had one closure, and likely will never have another.
            let closure = self.constant(request.closure.into());
            let check =
                self.holds(crate::ir::Width::Word, state::bits_place(0), &[], closure.bits, facts::region::VOLATILE);
            self.guard(check, Reason::Upvalue)?;
            self.state.slot_mut(0).value = Some(closure);
        }
        if !self.is_entry && self.daring > Daring::Generic && self.frame().function.failures.get() < 2 {
            let written =
                self.frame().function.analysis.loop_at(request.pc).map(|known| known.written).unwrap_or_default();
            for (register, &tag) in request.types.iter().enumerate().filter(|(register, _)| written.has(*register)) {
                if self.is_live(1 + register) && matches!(tag, Tag::Integer | Tag::Float) {
                    self.read_as(1 + register, Types::of(tag))?;
                }
            }
        }
        Ok(())
    }

    fn frame(&self) -> &Frame<'a> {
        self.frames.last().expect("there is a frame")
    }

    fn frame_mut(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("there is a frame")
    }

    fn point(&self) -> &'a Point {
        self.frame().function.analysis.at(self.frame().pc)
    }

    fn site_at(&self, pc: usize) -> Site {
        self.frame().function.sites.borrow()[pc].clone()
    }

    fn site(&self) -> Site {
        self.site_at(self.frame().pc)
    }

    fn is_generic(&self, site: &Site) -> bool {
        self.daring == Daring::Generic || site.failures >= MOST_FAILURES
    }

    /// Whether the interpreter has never been seen to run the instruction, so that it is not worth compiling.
    fn is_unreached(&self, pc: usize) -> bool {
        self.daring > Daring::Generic && self.frame().function.sites.borrow()[pc].runs == 0
    }

    /// The current instruction, and the index of the next.
    fn instruction(&self) -> (Instruction, usize) {
        self.frame().function.analysis.instruction(self.frame().pc)
    }

    fn move_to(&mut self, pc: usize) {
        self.frame_mut().pc = pc;
        self.state.exit = None;
    }

    /// Relies on something, if this compilation may and the runtime agrees.
    fn trust(&mut self, watch: impl FnOnce(&'a State) -> Option<Watch>) -> bool {
        let watch = Some(self.vm).filter(|_| self.daring == Daring::Trusting).and_then(watch);
        self.watches.extend(watch);
        watch.is_some()
    }

    fn add_fragment(&mut self, fragment: Fragment) -> FragmentId {
        self.fragments.push(fragment);
        FragmentId(self.fragments.len() as u32 - 1)
    }

    /// Builds what paths are waiting for, up to the bytecode at `last`.
    fn build_until(&mut self, last: usize) {
        while let Some((pc, edges)) = self
            .frame_mut()
            .pending
            .first_entry()
            .filter(|entry| *entry.key() <= last)
            .map(|entry| entry.remove_entry())
        {
            if self.given_up.is_some() {
                continue;
            }
            (self.frame_mut().pc, self.frame_mut().cursor) = (pc, pc);
            self.note_resumed(&edges);
            match self.frame().function.analysis.loop_at(pc) {
                Some(known) => self.build_loop(known, edges),
                None => drop(self.merge(edges).and_then(|()| self.build_straight(pc))),
            }
        }
    }

    /// Builds instructions from `pc` until the path ends or meets another.
    fn build_straight(&mut self, mut pc: usize) -> Flow {
        loop {
            self.move_to(pc);
            self.frame_mut().cursor = pc;
            self.pay_for_instruction().map_err(|_| Dead)?;
            if self.is_unreached(pc) {
                return self.exit(Reason::Unreached);
            }
            let (instruction, next) = self.instruction();
            self.state.unpolled += 1;
            if self.state.unpolled > LONGEST_UNPOLLED || (self.state.has_called && instruction.makes_object()) {
                (self.state.unpolled, self.state.has_called) = (0, false);
                self.guard_against(u8::MAX)?;
            }
            self.size += 1;
            self.graph[self.block].instructions += 1;
            self.translate(instruction)?;
            if self.frame().pending.first_key_value().is_some_and(|(&first, _)| first <= next)
                || self.frame().function.analysis.loop_at(next).is_some()
                || self.frame().loops.last().is_some_and(|open| next > open.last)
            {
                return self.go_to(next);
            }
            pc = next;
        }
    }

    /// Ends the path with a jump. The current instruction stays as it is, for the other paths through it.
    fn go_to<T>(&mut self, target: usize) -> Flow<T> {
        self.go_through(target, MOST_TESTS_SKIPPED)
    }

    fn go_through<T>(&mut self, target: usize, tests: usize) -> Flow<T> {
        let (from, cursor, analysis) = (self.frame().pc, self.frame().cursor, &self.frame().function.analysis);
        self.move_to(target);
        self.prune();
        let is_back = self.frame().loops.iter().rposition(|open| open.head == target);
        let enters_midway =
            analysis.loops.iter().any(|known| cursor < known.head && known.head < target && target <= known.last);
        let is_plain = is_back.is_none() && analysis.loop_at(target).is_none() && !self.is_unreached(target);
        // A jump to a test that is already decided, or to an inlined return, goes straight on from there.
        let _ = match analysis.instruction(target) {
            _ if enters_midway || (target <= cursor && is_back.is_none()) => self.exit(Reason::Boundary),
            (Instruction::Test { value, expect, target: taken }, next)
                if is_plain
                    && tests > 0
                    && let Some(truth) = self.known_truth(value) =>
            {
                self.go_through(if truth == expect { taken as usize } else { next }, tests - 1)
            }
            (Instruction::Return { first, count: count @ Count::Fixed(_), close: false }, _)
                if is_plain && self.frame().is_inlined =>
            {
                self.leave(first, count, false)
            }
            _ => {
                self.tally.waiting += self.state.bytes();
                let (edge, frame) = (self.park(), self.frame_mut());
                match is_back {
                    Some(index) => frame.loops[index].back_edges.push(edge),
                    None => frame.pending.entry(target).or_default().push(edge),
                }
                Ok(())
            }
        };
        self.frame_mut().pc = from;
        Err(Dead)
    }

    fn known_truth(&self, register: u8) -> Option<bool> {
        let types = self.types_in(self.register(register));
        (types.within(Types::FALSY) || !types.overlaps(Types::FALSY)).then(|| !types.overlaps(Types::FALSY))
    }

    /// Has the interpreter run the current instruction, and come back.
    fn interpret(&mut self) -> Flow {
        let ((instruction, next), frame) = (self.instruction(), self.frame());
        let (base, fragment) = (frame.base, Fragment::copy(frame.proto, frame.pc));
        let fragment = self.add_fragment(fragment);
        // The interpreter counts it.
        self.graph[self.block].instructions = self.graph[self.block].instructions.saturating_sub(1);
        self.prune();
        self.store_top();
        self.hand_over(usize::MAX);
        for slot in self.state.slots.iter_mut().skip(base + instruction.writes().start).take(instruction.writes().len())
        {
            *slot = Slot::UNKNOWN;
        }
        let makes_list = matches!(
            instruction,
            Instruction::Call { results: Count::All, .. } | Instruction::Vararg { count: Count::All, .. }
        );
        self.state.top = if makes_list { Top::Stored } else { Top::None };
        let ways = [instruction.falls_through().then_some(next), instruction.target().map(|target| target as usize)];
        let ways = if matches!(instruction, Instruction::TailCall { .. }) {
            &[]
        } else {
            &ways[..ways.iter().rposition(Option::is_some).map_or(0, |last| last + 1)]
        };
        let successors: Vec<_> = ways.iter().map(|_| self.graph.add_block()).collect();
        self.end(
            End::Interpret { fragment, frame: base as u16, back: fragment, back_frame: base as u16 },
            &[],
            &successors,
        );
        let state = self.park().state;
        for (way, block) in ways.iter().zip(successors) {
            self.resume(Edge { block, state: state.clone() });
            match way {
                Some(_) if ways.len() == 1 => return Ok(()),
                Some(target) if matches!(instruction, Instruction::ForEachPrepare { .. }) => {
                    drop(self.start_iterating(*target))
                }
                Some(target) => drop(self.go_to::<()>(*target)),
                None => drop(self.exit::<()>(Reason::Boundary)),
            }
        }
        Err(Dead)
    }

    fn translate(&mut self, instruction: Instruction) -> Flow {
        let site = self.site();
        let speculates = !self.is_generic(&site);
        match instruction {
            Instruction::Move { to, from } => {
                let value = self.operand(from, Types::ANY)?;
                self.write(self.register(to), value);
            }
            Instruction::LoadNil { first, last } => {
                let nil = self.nil();
                (first..=last).for_each(|register| self.write(self.register(register), nil));
            }
            Instruction::LoadFalseAndJump { to, target } => {
                self.translate(Instruction::Move { to, from: Operand::Boolean(false) })?;
                return self.go_to(target as usize);
            }
            Instruction::Jump { target } => return self.go_to(target as usize),
            Instruction::Test { value, expect, target } => return self.test(value, None, expect, target as usize),
            Instruction::TestSet { to, value, expect, target } => {
                return self.test(value, Some(to), expect, target as usize);
            }
            Instruction::Unary { op: UnaryOp::Not, to, from } => {
                let value = self.read(self.register(from));
                let is_false = self.is(value, Types::FALSY);
                let value = self.boolean(is_false);
                self.write(self.register(to), value);
            }
            Instruction::GetUpvalue { to, upvalue } => {
                let value = self.upvalue(upvalue, if speculates { site.result } else { Types::ANY })?;
                self.write(self.register(to), value);
            }
            Instruction::NewTable { to, array, hash } if !Template::needs_reserving(array as usize, hash as usize) => {
                let table = self.new_table(self.frame().proto.template_at(self.frame().pc));
                self.write(self.register(to), table);
            }
            Instruction::Closure { to, child } => self.closure(to, child as usize),
            Instruction::Call { function, arguments, results } => {
                return self.call_instruction(function, arguments, results);
            }
            Instruction::TailCall { function, arguments, close } => return self.tail_call(function, arguments, close),
            Instruction::Return { first, count, close } => return self.leave(first, count, close),
            Instruction::ForEachPrepare { registers, call } => return self.for_each_prepare(registers, call as usize),
            Instruction::ForEachCall { .. } => return self.iterate(),
            Instruction::ForLoop { base, variable, body } => return self.for_loop(base, variable, body as usize),
            Instruction::Vararg { to, count, table: None } if self.frame().extra.is_some() => self.vararg(to, count),
            Instruction::Close { from } if self.can_close(from) => self.close(from)?,
            _ if !speculates => return self.interpret(),
            Instruction::Vararg { to, count, table: None } => return self.outermost_vararg(to, count),
            Instruction::SetUpvalue { upvalue, from } => self.set_upvalue(upvalue, from)?,
            Instruction::GetUpvalueField { to, upvalue, key } => {
                let object = self.upvalue(upvalue, site.operands[0])?;
                return self.get(object, Operand::String(key), to, false);
            }
            Instruction::Get { to, table: object, key } | Instruction::Method { to, object, key } => {
                let object =
                    self.read_as(self.register(object), self.likely_in(self.register(object), site.operands[0]))?;
                return self.get(object, key, to, matches!(instruction, Instruction::Method { .. }));
            }
            Instruction::SetUpvalueField { upvalue, key, value } => {
                let object = self.upvalue(upvalue, site.operands[0])?;
                return self.set(object, Operand::String(key), value);
            }
            Instruction::Set { table, key, value } => {
                let object =
                    self.read_as(self.register(table), self.likely_in(self.register(table), site.operands[0]))?;
                return self.set(object, key, value);
            }
            Instruction::SetList { table, count, offset } => return self.set_list(table, count, offset as usize),
            Instruction::Arith { op, to, left, right } => return self.arith(op, to, left, right),
            Instruction::Unary { op, to, from } => return self.unary(op, to, from),
            Instruction::Concat { first, count } => return self.concat(first, count.into()),
            Instruction::Compare { op, left, right, expect, target } => {
                return self.compare(op, left, right, expect, target as usize);
            }
            Instruction::ForPrepare { base, variable, exit } => return self.for_prepare(base, variable, exit as usize),
            _ => return self.interpret(),
        }
        Ok(())
    }

    fn has_hidden_arguments(&self) -> bool {
        self.frame().proto.prototype().varargs == Varargs::Hidden
    }
}
