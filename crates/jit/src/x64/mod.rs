//! The back end for x86-64: the only part of the compiler that knows the processor.

mod allocate;
mod assembler;
mod control;
mod numbers;
mod objects;
pub mod stubs;

use allocate::{FLOAT_SCRATCH, Listing, Step};
use assembler::{
    Alu, Assembler, Flags, Label, Location, R8, R15, RAX, RBX, RCX, RDI, RDX, RSI, Register, Size, at, sse,
};
use perilune_runtime::engine::layout;
use regalloc2::{Allocation, Edit, InstOrEdit, RegClass};
use smallvec::SmallVec;

use crate::ir::snapshot::Reason;
use crate::ir::{BlockId, Condition, End, Graph, Op, Place, Ref, Relation, SnapshotId, Test, Width};
use crate::machine::{Assembled, ExitPoint, Home, Settings};

pub fn is_supported() -> bool {
    std::arch::is_x86_feature_detected!("sse4.1")
}

/// Where an argument is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    At(Location),
    Constant(u64),
}

impl Input {
    fn small(self) -> Option<i32> {
        if let Input::Constant(bits) = self { i32::try_from(bits as i64).ok() } else { None }
    }

    fn is(self, register: Register) -> bool {
        self == Input::At(Location::Register(register))
    }
}

/// What one step works with.
struct Operands {
    inputs: SmallVec<[Input; 4]>,
    result: Register,
    /// The number of its exit.
    exit: u32,
}

type Deferred<'a> = Box<dyn FnOnce(&mut Emitter<'a>) + 'a>;

struct Emitter<'a> {
    code: Assembler,
    graph: &'a Graph,
    settings: &'a Settings<'a>,
    has_floats: bool,
    /// Paths that are rarely taken, which go after all the blocks.
    cold: Vec<Deferred<'a>>,
    /// Words that the code reads: floats, and the addresses of functions.
    pool: Vec<(u64, Label)>,
    exits: Vec<(SnapshotId, Box<[Home]>, Option<Label>)>,
    exit_label: Label,
    call_entry: Label,
    tail_entry: Label,
    resumes: Vec<(usize, usize, Label)>,
    returns: Vec<(usize, Label)>,
}

fn size_of_width(width: Width) -> Size {
    match width {
        Width::Byte => Size::Byte,
        Width::Half => Size::Dword,
        Width::Word | Width::Float => Size::Qword,
    }
}

fn home(allocation: Allocation) -> Home {
    match (allocation.as_reg(), allocation.as_stack()) {
        (Some(register), _) => {
            Home::Register(register.hw_enc() as u8 + if register.class() == RegClass::Float { 16 } else { 0 })
        }
        (_, slot) => Home::Spill(slot.expect("an operand is somewhere").index() as u8),
    }
}

fn location(allocation: Allocation) -> Location {
    match home(allocation) {
        Home::Register(number) => Location::Register(number % 16),
        Home::Spill(index) => at(R15, layout::SPILLS + 8 * i32::from(index)),
    }
}

/// `None` if too many values are live at once.
pub fn assemble(graph: &Graph, settings: &Settings<'_>) -> Option<Assembled> {
    let listing = Listing::new(graph);
    let allocated = listing.allocate();
    if allocated.num_spillslots > layout::SPILL_WORDS {
        return None;
    }
    let mut code = Assembler::default();
    let [exit_label, call_entry, tail_entry] = [(); 3].map(|()| code.label());
    let labels: Vec<_> = graph.blocks.iter().map(|_| code.label()).collect();
    let has_floats = graph
        .order
        .iter()
        .any(|&id| graph[id].nodes.iter().chain(&graph[id].parameters).any(|&value| graph[value].op.is_float()));
    let (cold, pool, exits, resumes, returns) = Default::default();
    let mut emitter = Emitter {
        code,
        graph,
        settings,
        has_floats,
        cold,
        pool,
        exits,
        exit_label,
        call_entry,
        tail_entry,
        resumes,
        returns,
    };
    // A block that only jumps on is left out, and one that is rarely run goes last.
    let steps = |position: usize| allocated.block_insts_and_edits(&listing, regalloc2::Block::new(position));
    let mut forward: Vec<_> = (0..graph.blocks.len() as u32).map(BlockId).collect();
    for (position, &id) in graph.order.iter().enumerate().skip(1).rev() {
        let counts = settings.counts && graph[id].instructions > 0;
        if graph[id].end == End::Jump && !graph[id].is_loop && !counts && steps(position).count() == 1 {
            forward[id.0 as usize] = forward[graph[id].successors[0].0 as usize];
        }
    }
    let mut order: Vec<_> =
        graph.order.iter().copied().enumerate().filter(|&(_, id)| forward[id.0 as usize] == id).collect();
    order[1..].sort_by_key(|&(_, id)| graph[id].aside || graph[id].end.exit().is_some());
    let entry = emitter.prologue();
    for (index, &(position, id)) in order.iter().enumerate() {
        if graph[id].is_loop {
            emitter.code.align(16);
        }
        emitter.code.bind(labels[id.0 as usize]);
        emitter.count_instructions(graph[id].instructions);
        for step in steps(position) {
            let inst = match step {
                InstOrEdit::Inst(inst) => inst,
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    emitter.shuffle(from, to);
                    continue;
                }
            };
            let allocations = allocated.inst_allocs(inst);
            match listing.steps[inst.index()] {
                Step::Materialise(value) | Step::Node(value) => {
                    let operands = emitter.operands(&graph[value].arguments, graph[value].exit, allocations);
                    emitter.node(value, &operands);
                }
                Step::End(_) => {
                    let arguments = if graph[id].end == End::Jump { &[] } else { &graph[id].arguments[..] };
                    let operands = emitter.operands(arguments, graph[id].end.exit(), allocations);
                    let label = |block: &BlockId| labels[forward[block.0 as usize].0 as usize];
                    let successors: SmallVec<[Label; 2]> = graph[id].successors.iter().map(label).collect();
                    emitter.end(
                        graph[id].end,
                        &operands,
                        &successors,
                        order.get(index + 1).map(|(_, next)| label(next)),
                    );
                }
            }
        }
    }
    Some(emitter.finish(entry))
}

impl<'a> Emitter<'a> {
    fn finish(mut self, entry: Label) -> Assembled {
        while let Some(path) = self.cold.pop() {
            path(&mut self);
        }
        self.code.bind(self.exit_label);
        self.code.constant(RCX, self.settings.unit as u64);
        let stub = self.pooled(stubs::exit as *const () as u64);
        self.code.jump_through(stub);
        self.code.align(8);
        for (word, label) in self.pool {
            self.code.bind(label);
            self.code.bytes(&word.to_le_bytes());
        }
        let offset = |label| self.code.offset_of(label);
        Assembled {
            entry: offset(entry),
            call_entry: self.settings.parameters.map(|_| offset(self.call_entry)),
            resumes: self.resumes.into_iter().map(|(fragment, way, label)| (fragment, way, offset(label))).collect(),
            returns: self.returns.into_iter().map(|(fragment, label)| (fragment, offset(label))).collect(),
            exits: self
                .exits
                .into_iter()
                .map(|(snapshot, homes, back)| ExitPoint { snapshot, homes, back: back.map(offset) })
                .collect(),
            code: self.code.finish(),
        }
    }

    fn operands(&mut self, arguments: &[Ref], exit: Option<SnapshotId>, allocations: &[Allocation]) -> Operands {
        let (graph, mut rest) = (self.graph, allocations.iter().copied());
        let mut next = || rest.next().expect("each operand is allocated");
        let inputs = arguments
            .iter()
            .map(|&value| graph.constant(value).map_or_else(|| Input::At(location(next())), Input::Constant))
            .collect();
        if let Some(snapshot) = exit {
            let homes =
                graph.exit_values(exit).iter().filter(|&&value| graph.constant(value).is_none()).map(|_| home(next()));
            self.exits.push((snapshot, homes.collect(), None));
        }
        let result = rest.next().and_then(Allocation::as_reg).map_or(RAX, |register| register.hw_enc() as u8);
        Operands { inputs, result, exit: (self.exits.len() as u32).wrapping_sub(1) }
    }

    fn shuffle(&mut self, from: Allocation, to: Allocation) {
        let is_float = from.as_reg().or(to.as_reg()).is_some_and(|register| register.class() == RegClass::Float);
        match (location(from), location(to), is_float) {
            (from, Location::Register(to), false) => self.code.load(Size::Qword, to, from),
            (from, Location::Register(to), true) => self.load_float(to, Input::At(from)),
            (Location::Register(from), to, false) => self.code.store(Size::Qword, to, from),
            (Location::Register(from), to, true) => self.code.sse(sse::STORE, from, to),
            _ => unreachable!("the allocator has a scratch register"),
        }
    }

    /// Emits a path among the cold ones, and returns its label.
    fn defer(&mut self, path: impl FnOnce(&mut Emitter<'a>) + 'a) -> Label {
        let label = self.code.label();
        self.cold.push(Box::new(move |emitter| {
            emitter.code.bind(label);
            path(emitter);
        }));
        label
    }

    /// Runs a cold path if the flags say so, and comes back.
    fn aside_if(&mut self, flags: Flags, path: impl FnOnce(&mut Emitter<'a>) + 'a) {
        let back = self.code.label();
        let label = self.defer(move |emitter| {
            path(emitter);
            emitter.code.jump(back);
        });
        self.code.jump_if(flags, label);
        self.code.bind(back);
    }

    fn take_exit(&mut self, number: u32) {
        self.code.constant(RAX, number.into());
        self.code.jump(self.exit_label);
    }

    fn exit_if(&mut self, flags: Flags, number: u32) {
        let label = self.defer(move |emitter| emitter.take_exit(number));
        self.code.jump_if(flags, label);
    }

    fn pooled(&mut self, word: u64) -> Location {
        let known = self.pool.iter().rfind(|entry| entry.0 == word).map(|entry| entry.1);
        Location::Relative(known.unwrap_or_else(|| {
            let label = self.code.label();
            self.pool.push((word, label));
            label
        }))
    }

    fn load_word(&mut self, to: Register, input: Input) {
        match input {
            Input::At(from) => self.code.load(Size::Qword, to, from),
            Input::Constant(bits) => self.code.constant(to, bits),
        }
    }

    /// The register that a word is in, which is `scratch` if it was in none.
    fn register(&mut self, input: Input, scratch: Register) -> Register {
        if let Input::At(Location::Register(register)) = input {
            return register;
        }
        self.load_word(scratch, input);
        scratch
    }

    /// An operand that an instruction without an immediate can read.
    fn readable(&mut self, input: Input) -> Location {
        match input {
            Input::At(location) => location,
            Input::Constant(bits) => self.pooled(bits),
        }
    }

    fn load_float(&mut self, to: Register, input: Input) {
        match self.readable(input) {
            Location::Register(from) if from == to => {}
            from @ Location::Register(_) => self.code.sse(sse::COPY, to, from),
            from => self.code.sse(sse::LOAD, to, from),
        }
    }

    fn float_register(&mut self, input: Input) -> Register {
        if let Input::At(Location::Register(register)) = input {
            return register;
        }
        self.load_float(FLOAT_SCRATCH, input);
        FLOAT_SCRATCH
    }

    /// May use `rax` and `rdx`.
    fn place(&mut self, place: Place, inputs: &[Input]) -> Location {
        let indexed = |base, index, scale, offset| Location::Memory { base, index: Some((index, scale)), offset };
        let base = match place {
            Place::Frame(offset) => return at(RBX, offset - 16),
            Place::State(offset) => return at(R15, offset),
            _ => self.register(inputs[0], RAX),
        };
        let small = inputs.get(1).and_then(|index| index.small()).filter(|index| index.unsigned_abs() < 1 << 24);
        match (place, small) {
            (Place::StateItem(offset), _) => indexed(R15, base, 3, offset),
            (Place::Item, Some(index)) => at(base, 8 * (index - 1)),
            (Place::Item, None) => indexed(base, self.register(inputs[1], RDX), 3, -8),
            (Place::Byte(offset), Some(index)) => at(base, offset + index),
            (Place::Byte(offset), None) => indexed(base, self.register(inputs[1], RDX), 0, offset),
            (Place::Object(offset) | Place::Frame(offset) | Place::State(offset), _) => at(base, offset),
        }
    }

    /// Sets the flags, and returns those that mean that the condition holds.
    fn condition(&mut self, Condition { test, outcome }: Condition, inputs: &[Input]) -> Flags {
        let flags = |relation, swapped| match (relation, swapped) {
            (Relation::Equal, _) => Flags::EQUAL,
            (Relation::Less, false) => Flags::LESS,
            (Relation::Less, true) => Flags::GREATER,
            (Relation::LessEqual, false) => Flags::LESS_EQUAL,
            (Relation::LessEqual, true) => Flags::GREATER_EQUAL,
            (Relation::Below, false) => Flags::BELOW,
            (Relation::Below, true) => Flags::ABOVE,
        };
        let holds = match test {
            Test::Words(relation) => {
                let swapped = matches!(inputs[0], Input::Constant(_));
                let (left, right) = (self.register(inputs[usize::from(swapped)], RAX), inputs[usize::from(!swapped)]);
                match right.small() {
                    Some(0) => self.code.test(Size::Qword, Location::Register(left), left),
                    _ => self.combine(Alu::Compare, left, right),
                }
                flags(relation, swapped)
            }
            Test::Floats(relation) => self.compare_floats(relation, inputs[0], inputs[1]),
            Test::Memory(width, place, relation) => {
                let (location, size, value) =
                    (self.place(place, inputs), size_of_width(width), inputs[place.arguments()]);
                match (value, value.small()) {
                    (Input::Constant(bits), _) if size != Size::Qword => {
                        self.code.alu_constant(Alu::Compare, size, location, bits as i32)
                    }
                    (_, Some(small)) => self.code.alu_constant(Alu::Compare, size, location, small),
                    _ => {
                        let value = self.register(value, RCX);
                        self.code.compare_memory(size, location, value);
                    }
                }
                flags(relation, false)
            }
            Test::Clear(place, mask) => {
                let location = self.place(place, inputs);
                self.code.test_constant(Size::Byte, location, mask.into());
                Flags::EQUAL
            }
            Test::Lacks(events) => self.lacks(inputs[0], events),
            Test::Plain(events) => self.is_plain(inputs[0], events),
        };
        if outcome { holds } else { !holds }
    }

    /// `left = left op right`
    fn combine(&mut self, op: Alu, left: Register, right: Input) {
        match right.small() {
            Some(small) => self.code.alu_constant(op, Size::Qword, Location::Register(left), small),
            None => {
                let right = self.readable(right);
                self.code.alu(op, Size::Qword, left, right);
            }
        }
    }

    fn store(&mut self, width: Width, place: Place, inputs: &[Input]) {
        let (location, value) = (self.place(place, inputs), inputs[place.arguments()]);
        match (value, value.small()) {
            (_, Some(small)) => self.code.store_constant(size_of_width(width), location, small),
            (Input::At(Location::Register(value)), _) if width == Width::Float => {
                self.code.sse(sse::STORE, value, location)
            }
            _ => {
                let value = self.register(value, RCX);
                self.code.store(size_of_width(width), location, value);
            }
        }
    }

    /// Calls a C function, with the stack aligned for it.
    fn call_aligned(&mut self, address: usize) {
        let function = self.pooled(address as u64);
        self.code.push(Location::Register(RAX));
        self.code.call_through(function);
        self.code.pop(RCX);
    }

    /// Calls a helper with the state, `rcx` and `rdx`. Its answer is in `rax`, and every value stays where it is.
    fn call_preserving(&mut self, helper: *const ()) {
        let stub = if self.has_floats {
            stubs::call_preserving as *const ()
        } else {
            stubs::call_preserving_words as *const ()
        };
        let (helper, stub) = (self.pooled(helper as u64), self.pooled(stub as u64));
        self.code.load(Size::Qword, RAX, helper);
        self.code.call_through(stub);
    }

    fn node(&mut self, value: Ref, operands: &Operands) {
        let Operands { ref inputs, result, exit } = *operands;
        let op = self.graph[value].op;
        // What a helper has done is not to be done twice.
        let follows_effect = |exit: SnapshotId| self.graph.snapshots[exit.0 as usize].reason == Reason::Declined;
        if self.settings.fails_guards
            && !self.graph[value].exit.is_some_and(follows_effect)
            && matches!(op, Op::Guard(_) | Op::Append | Op::AddField { .. } | Op::Poll)
        {
            self.code.alu_constant(Alu::Sub, Size::Dword, at(R15, layout::COUNTDOWN), 1);
            self.exit_if(Flags::EQUAL, exit | crate::exit::FORCED);
        }
        match op {
            Op::Constant(bits) => self.code.constant(result, bits),
            Op::FloatConstant(bits) => self.load_float(result, Input::Constant(bits)),
            Op::Virtual | Op::Parameter { .. } => unreachable!("{op:?} is in no block"),
            Op::Address(place) => {
                let location = self.place(place, inputs);
                self.code.address(result, location);
            }
            Op::Load(width, place) => match (self.place(place, inputs), width) {
                (location, Width::Float) => self.code.sse(sse::LOAD, result, location),
                (location, _) => self.code.load(size_of_width(width), result, location),
            },
            Op::Store(width, place) => self.store(width, place, inputs),
            Op::Word(op) => self.word(op, result, inputs[0], inputs[1]),
            Op::Float(op) => self.float(op, result, inputs),
            Op::ToFloat | Op::Truncate | Op::FloatFromBits | Op::BitsOfFloat => self.convert(op, result, inputs[0]),
            Op::Guard(condition) => {
                let holds = self.condition(condition, inputs);
                self.exit_if(!holds, exit);
            }
            Op::Select(condition) => {
                let (holds, [yes, no]) =
                    (self.condition(condition, inputs), [2, 1].map(|back| inputs[inputs.len() - back]));
                let (holds, moved, kept) = if yes.is(result) { (!holds, no, yes) } else { (holds, yes, no) };
                let moved = self.register(moved, RAX);
                self.load_word(result, kept);
                self.code.copy_if(holds, result, moved);
            }
            Op::Call(helper) => {
                // No argument is in these first three, so filling them disturbs none.
                inputs.iter().zip([RAX, RDX, RCX, R8]).for_each(|(&input, register)| self.load_word(register, input));
                self.code.copy(RSI, RAX);
                self.code.copy(RDI, R15);
                self.call_aligned(helper.address);
                self.code.copy(result, RAX);
            }
            Op::CallFloat(helper) => {
                inputs.get(1).into_iter().for_each(|&second| self.load_float(FLOAT_SCRATCH, second));
                self.load_float(0, inputs[0]);
                self.load_float(1, Input::At(Location::Register(FLOAT_SCRATCH)));
                self.call_aligned(helper.address);
            }
            Op::Allocate(class) => self.allocate(result, class),
            Op::Charge => self.charge(),
            Op::Barrier(holder) => self.barrier(holder, inputs),
            Op::Append => self.append(inputs[0], inputs[1], exit),
            Op::AddField { shape, slot } => self.add_field(inputs[0], shape, slot, exit),
            Op::Border => self.border(result, inputs[0]),
            Op::Poll => {
                let attend = self.defer(move |emitter| emitter.take_exit(exit));
                self.poll(attend);
                self.exits[exit as usize].2 = Some(self.code.here());
            }
            Op::CallLua(call) => self.call_lua(call, inputs.first().copied()),
            Op::CallNative(call) => self.call_native(call, true),
            Op::CallAny(call) => self.call_native(call, false),
        }
    }
}
