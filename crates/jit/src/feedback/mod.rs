//! What the interpreter has been seen to do at each instruction of a warm function.
//!
//! An instruction is observed for its first few dozen runs, and again whenever compiled code exits to it. So cold
//! code pays nothing, and feedback only ever widens. Objects are held weakly.

pub mod cdata;
mod observer;

use std::num::NonZeroU32;
use std::rc::Rc;

pub use observer::{Observer, is_same_every_time};
use perilune_runtime::engine::{Reference, ShapeId, State};
use perilune_runtime::{Closure, Event, Intrinsic, Table, Tag, Value};
use smallvec::SmallVec;

use crate::types::Types;

const MOST_CASES: usize = 4;
const MOST_TARGETS: usize = 3;

/// The bits of [`Site::seen`].
pub mod seen {
    /// An integer key within the array's length.
    pub const ITEM: u32 = 1;
    /// A store that made the array longer.
    pub const APPEND: u32 = 1 << 1;
    /// An integer key beyond the array of a table without a hash part.
    pub const BEYOND: u32 = 1 << 2;
    /// A key that only a general lookup finds.
    pub const HASHED: u32 = 1 << 3;
    /// A metatable with a metamethod that applies, or may apply.
    pub const METATABLE: u32 = 1 << 4;
    /// A call of a metamethod.
    pub const METAMETHOD: u32 = 1 << 5;
    /// More cases, or more targets, than are kept.
    pub const MANY: u32 = 1 << 6;
    /// Lists of values of different lengths.
    pub const VARIED_COUNT: u32 = 1 << 7;
    /// A store over nil, or a list with a hole.
    pub const VACANT: u32 = 1 << 8;
    /// A string that is too long to be interned.
    pub const LONG: u32 = 1 << 9;
    /// Iterators of more than one kind.
    pub const VARIED_ITERATOR: u32 = 1 << 10;
    /// Closures with different variables for the upvalue.
    pub const VARIED_UPVALUE: u32 = 1 << 11;
    /// A native function that goes on in another frame rather than return.
    pub const SWITCH: u32 = 1 << 12;
    /// A store into an array that has to be told when a hole is filled.
    pub const SKIPS: u32 = 1 << 13;
    /// The key 0, in a hash part.
    pub const ZERO: u32 = 1 << 14;
    /// A key that is a float without an integer value.
    pub const FRACTION: u32 = 1 << 15;
    /// A name that was looked for in a metatable's `__index`.
    pub const INHERITED: u32 = 1 << 16;
    /// A store over a value.
    pub const OCCUPIED: u32 = 1 << 17;
    /// Operands that fell back on different things.
    pub const VARIED_FALLBACK: u32 = 1 << 18;
    /// A table with any metatable at all, as what is worked on.
    pub const ANY_METATABLE: u32 = 1 << 19;
    /// Integers that stand for floats, and whose result was not such an integer.
    pub const INEXACT: u32 = 1 << 20;
    /// An operation on C data, or a call of a function of `ffi`. The site has signatures.
    pub const CDATA: u32 = 1 << 21;
    /// One that was neither, in a state that has C data.
    pub const NO_CDATA: u32 = 1 << 22;
    /// More signatures than are kept.
    pub const MANY_SIGNATURES: u32 = 1 << 23;
    /// A native function that needs a frame.
    pub const FRAMED: u32 = 1 << 24;
    /// A computed key that is no integer, in a record or in a dictionary.
    pub const IN_RECORD: u32 = 1 << 25;
    pub const IN_DICTIONARY: u32 = 1 << 26;
    /// More than one object that has needed its metatable.
    pub const VARIED_OBJECT: u32 = 1 << 27;
    /// A `pcall` of anything but the closures of one prototype.
    pub const VARIED_PROTECTED: u32 = 1 << 28;
    /// A metatable, such as a dictionary, that had to be searched to find that it has no metamethod that applies.
    pub const SEARCHED_METATABLE: u32 = 1 << 29;
}

/// An object held weakly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Known(Reference);

impl Known {
    fn new(vm: &State, value: Value<'_>) -> Option<Known> {
        vm.refer_to(value).map(Known)
    }

    pub fn address(self) -> usize {
        self.0.address()
    }

    /// It is asked at the end of each major cycle's marking, until the answer is no.
    pub fn lives(self, vm: &State) -> bool {
        // SAFETY: the reference has been valid until now.
        unsafe { vm.is_alive(self.0) }
    }

    fn is(self, value: Value<'_>) -> bool {
        value.tag().is_object() && self.0.address() as u64 == value.bits()
    }

    pub fn value(self, vm: &State) -> Value<'_> {
        // SAFETY: feedback forgets its dead before they are freed.
        unsafe { vm.value_of(self.0) }
    }
}

/// What a function's first argument has been. A method of the only object of its kind can have that as a constant.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Receiver {
    #[default]
    Unseen,
    Only(Known),
    Varied,
}

/// Whether a function is among a table's first entries. An object that gets its methods from a class may be the only one
/// so far, but code that has it as a constant is lost with the next.
fn has_own_method(vm: &State, table: Table<'_>, method: Closure<'_>) -> bool {
    const MOST_ENTRIES: usize = 64;
    let after = |key| table.next(vm, key).ok().flatten();
    let entries = std::iter::successors(after(Value::NIL), |&(key, _)| after(key));
    !table.is_dictionary() && entries.take(MOST_ENTRIES).any(|(_, value)| value.as_closure() == Some(method))
}

impl Receiver {
    pub fn widened(self, vm: &State, method: Closure<'_>, argument: Value<'_>) -> Receiver {
        match self {
            Receiver::Unseen if argument.as_table().is_some_and(|table| has_own_method(vm, table, method)) => {
                Known::new(vm, argument).map_or(self, Receiver::Only)
            }
            Receiver::Only(known) if known.is(argument) => self,
            _ => Receiver::Varied,
        }
    }

    pub fn without_dead(self, vm: &State) -> Receiver {
        match self {
            Receiver::Only(known) if !known.lives(vm) => Receiver::Varied,
            _ => self,
        }
    }
}

/// Where an operation went once the operand itself had no answer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Fallback {
    #[default]
    Unneeded,
    NoMetatable,
    /// The metatable if it was always the same, its shape, and its metamethod.
    Handler {
        metatable: Option<Known>,
        shape: ShapeId,
        handler: Option<Known>,
    },
}

/// A metatable, and what it has for an event.
type Found<'a> = Option<(Table<'a>, Value<'a>)>;

fn look_up<'a>(vm: &'a State, object: Value<'_>, event: Event) -> Found<'a> {
    vm.metatable(object).map(|metatable| (metatable, metatable.handler(vm, event)))
}

impl Fallback {
    /// Whether this can be widened to cover what has been found.
    fn admits(self, found: Found<'_>) -> bool {
        match (self, found) {
            (Fallback::Unneeded, _) | (Fallback::NoMetatable, None) => true,
            (Fallback::Handler { metatable, shape, handler }, Some((table, value))) => {
                let has_same_handler = handler.map_or(value.is_nil(), |handler| handler.is(value));
                has_same_handler && (shape == table.shape() || metatable.is_some_and(|known| known.is(table.into())))
            }
            _ => false,
        }
    }

    fn widen(&mut self, vm: &State, found: Found<'_>) {
        let Some((table, value)) = found else { return *self = Fallback::NoMetatable };
        if let Fallback::Handler { metatable, shape, .. } = self {
            metatable.take_if(|known| !known.is(table.into()));
            *shape = table.shape();
        } else {
            let metatable = Known::new(vm, table.into());
            *self = Fallback::Handler { metatable, shape: table.shape(), handler: Known::new(vm, value) };
        }
    }

    /// A measure that grows whenever this is widened.
    fn breadth(self) -> usize {
        match self {
            Fallback::Unneeded => 0,
            Fallback::NoMetatable | Fallback::Handler { metatable: Some(_), .. } => 1,
            Fallback::Handler { metatable: None, .. } => 2,
        }
    }

    fn objects(self) -> impl Iterator<Item = Known> {
        let objects = match self {
            Fallback::Handler { metatable, handler, .. } => [metatable, handler],
            _ => [None, None],
        };
        objects.into_iter().flatten()
    }

    /// Forgets a dead metatable. Returns `false` if the metamethod is dead.
    fn survives(&mut self, lives: impl Fn(&Known) -> bool) -> bool {
        let Fallback::Handler { metatable, handler, .. } = self else { return true };
        metatable.take_if(|metatable| !lives(metatable));
        handler.iter().all(lives)
    }

    pub fn handler(self, vm: &State) -> Option<Value<'_>> {
        let Fallback::Handler { handler, .. } = self else { return None };
        Some(handler?.value(vm))
    }
}

/// One kind of operand. A userdata has the shape `NONE`.
#[derive(Clone, Copy)]
pub struct Case {
    pub shape: ShapeId,
    /// The table had a value of its own.
    pub own: bool,
    /// Every table has had its fields in its own cell, this far from its start.
    pub fields_offset: Option<u8>,
    pub fallback: Fallback,
}

impl Case {
    /// A measure that grows whenever this is widened.
    fn breadth(&self) -> usize {
        1 + usize::from(self.own) + usize::from(self.fields_offset.is_none()) + self.fallback.breadth()
    }

    pub fn has_metatable(&self) -> bool {
        matches!(self.fallback, Fallback::Handler { .. })
    }
}

/// A function that was called, and whether others of the same prototype were too.
#[derive(Clone, Copy)]
pub struct Target {
    pub function: Known,
    pub has_siblings: bool,
}

impl Target {
    fn new(vm: &State, function: Value<'_>) -> Option<Target> {
        Known::new(vm, function).map(|function| Target { function, has_siblings: false })
    }

    /// Widens this to cover a function, if that is the same or a sibling. Returns whether it is.
    fn admit(&mut self, vm: &State, function: Value<'_>) -> bool {
        if self.function.is(function) {
            return true;
        }
        let proto = |value: Value<'_>| value.as_closure().map(|closure| closure.proto().address());
        let is_sibling = proto(function).is_some() && proto(self.function.value(vm)) == proto(function);
        self.has_siblings |= is_sibling;
        is_sibling
    }

    fn breadth(&self) -> usize {
        1 + usize::from(self.has_siblings)
    }
}

#[derive(Clone, Default)]
pub struct Detail {
    pub cases: SmallVec<[Case; 1]>,
    pub targets: SmallVec<[Target; 1]>,
    /// What `pcall` has been given to call.
    protected: Option<Target>,
    /// Of all operands, whatever their shapes.
    pub fallback: Fallback,
    /// The low bits of the address of the last of those.
    last_object: Option<NonZeroU32>,
    pub signatures: Vec<cdata::Signature>,
}

impl Detail {
    fn objects(&self) -> impl Iterator<Item = Known> {
        let fallbacks = self.cases.iter().map(|case| case.fallback).chain([self.fallback]);
        self.targets
            .iter()
            .chain(&self.protected)
            .map(|target| target.function)
            .chain(fallbacks.flat_map(Fallback::objects))
    }
}

#[derive(Clone, Default)]
pub struct Site {
    pub runs: u8,
    /// How many more runs are to be observed.
    pub to_observe: u8,
    /// It has run, and that is all there is to see of an instruction of its kind.
    pub is_settled: bool,
    /// How often its guards have had compiled code thrown away, for a reason that the rest of this does not show.
    pub failures: u8,
    /// An exit has led here. From then on it notes when it last changed, as the count of all compilations before that.
    pub has_exited: bool,
    pub changed_at: u32,
    /// In how many of its runs a table has had no value of its own under a name.
    pub misses: u8,
    /// The length of a list of values.
    pub count: u8,
    pub seen: u32,
    pub operands: [Types; 3],
    pub result: Types,
    /// The types of what is called, and which builtin if it is an iterator.
    pub callee: Types,
    pub iterator: Option<Intrinsic>,
    /// The low bits of the address of the upvalue.
    pub upvalue: u32,
    pub detail: Option<Rc<Detail>>,
}

/// Enough of a site to tell whether it has widened.
#[derive(PartialEq, Eq)]
pub struct Summary {
    seen: u32,
    types: [Types; 5],
    /// A measure of the cases and the targets, which only grows.
    detail: usize,
}

impl Site {
    pub fn summary(&self) -> Summary {
        let cases: usize = self.cases().iter().map(Case::breadth).sum();
        let fallback = self.only_fallback().map_or(0, Fallback::breadth);
        let targets: usize = self.targets().iter().chain(&self.protected()).map(Target::breadth).sum();
        let [first, second, third] = self.operands;
        Summary {
            seen: self.seen,
            types: [first, second, third, self.result, self.callee],
            detail: cases + targets + fallback + self.breadth_of_signatures(),
        }
    }

    pub fn saw(&self, bits: u32) -> bool {
        self.seen & bits != 0
    }

    pub fn cases(&self) -> &[Case] {
        match &self.detail {
            Some(detail) if !self.saw(seen::MANY) => &detail.cases,
            _ => &[],
        }
    }

    pub fn saw_only_dictionaries(&self) -> bool {
        !self.cases().is_empty() && self.cases().iter().all(|case| case.shape == ShapeId::DICTIONARY)
    }

    pub fn targets(&self) -> &[Target] {
        match &self.detail {
            Some(detail) if !self.saw(seen::MANY) => &detail.targets,
            _ => &[],
        }
    }

    /// The only function that has been called through `pcall`.
    pub fn protected(&self) -> Option<Target> {
        self.detail.as_ref()?.protected.filter(|_| !self.saw(seen::VARIED_PROTECTED))
    }

    /// The metatable's part, if that has been the same for every operand that needed one.
    pub fn only_fallback(&self) -> Option<Fallback> {
        let fallback = self.detail.as_ref()?.fallback;
        (matches!(fallback, Fallback::Handler { .. }) && !self.saw(seen::VARIED_FALLBACK)).then_some(fallback)
    }

    /// The objects that it holds.
    pub fn objects(&self) -> impl Iterator<Item = Known> {
        self.detail.iter().flat_map(|detail| detail.objects())
    }

    pub fn forget_dead(&mut self, vm: &State) {
        let lives = |known: &Known| known.lives(vm);
        if self.objects().all(|object| object.lives(vm)) {
            return;
        }
        let detail = self.detail();
        detail.targets.retain(|target| lives(&target.function));
        detail.protected.take_if(|target| !lives(&target.function));
        detail.cases.retain(|case| case.fallback.survives(lives));
        if !detail.fallback.survives(lives) {
            detail.fallback = Fallback::Unneeded;
        }
    }

    fn detail(&mut self) -> &mut Detail {
        Rc::make_mut(self.detail.get_or_insert_default())
    }

    fn note_if(&mut self, has_happened: bool, bits: u32) {
        if has_happened {
            self.seen |= bits;
        }
    }

    fn operands(&mut self, values: impl IntoIterator<Item = Tag>) {
        self.operands.iter_mut().zip(values).for_each(|(types, tag)| *types |= Types::of(tag));
    }

    fn subject(&mut self, value: Value<'_>) {
        self.note_if(value.as_table().is_some_and(|table| table.metatable().is_some()), seen::ANY_METATABLE);
    }

    fn list(&mut self, count: usize) {
        if count > 8 || (self.runs > 0 && usize::from(self.count) != count) {
            self.seen |= seen::VARIED_COUNT;
        }
        self.count = count as u8;
    }

    /// Notes that an operand has had no answer of its own.
    fn fall_back(&mut self, vm: &State, object: Value<'_>, event: Event) {
        let address = NonZeroU32::new(object.bits() as u32);
        let before = std::mem::replace(&mut self.detail().last_object, address);
        self.note_if(before.is_some() && before != address, seen::VARIED_OBJECT);
        let found = look_up(vm, object, event);
        if self.detail().fallback.admits(found) {
            self.detail().fallback.widen(vm, found);
        } else {
            self.seen |= seen::VARIED_FALLBACK;
        }
    }

    /// Notes an operand's shape, and its metatable's part if there is an `event` that it has no answer of its own for.
    fn case(&mut self, vm: &State, object: Value<'_>, event: Option<Event>) {
        if self.saw(seen::MANY) {
            return;
        }
        let shape = object.as_table().map_or(ShapeId::NONE, Table::shape);
        let fields_offset = object.as_table().and_then(Table::inline_fields_offset);
        let found = event.map(|event| look_up(vm, object, event));
        let cases = &mut self.detail().cases;
        let fits = |case: &Case| case.shape == shape && found.is_none_or(|found| case.fallback.admits(found));
        let index = cases.iter().position(fits).unwrap_or(cases.len());
        if index == MOST_CASES {
            self.seen |= seen::MANY;
            return;
        }
        if index == cases.len() {
            cases.push(Case { shape, own: false, fields_offset, fallback: Fallback::Unneeded });
        }
        cases[index].fields_offset.take_if(|before| Some(*before) != fields_offset);
        match found {
            Some(found) => cases[index].fallback.widen(vm, found),
            None => cases[index].own = true,
        }
    }

    fn target(&mut self, vm: &State, function: Value<'_>) {
        if self.saw(seen::MANY) || self.targets().iter().any(|target| target.function.is(function)) {
            return;
        }
        let targets = &mut self.detail().targets;
        if targets.iter_mut().any(|target| target.admit(vm, function)) {
            return;
        }
        if targets.len() == MOST_TARGETS {
            self.seen |= seen::MANY;
        } else {
            targets.extend(Target::new(vm, function));
        }
    }

    fn protect(&mut self, vm: &State, function: Value<'_>) {
        let is_steady = match &mut self.detail().protected {
            Some(target) => target.admit(vm, function),
            unseen => {
                *unseen = function.as_closure().and_then(|_| Target::new(vm, function));
                unseen.is_some()
            }
        };
        self.note_if(!is_steady, seen::VARIED_PROTECTED);
    }
}
