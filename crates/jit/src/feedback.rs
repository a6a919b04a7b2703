//! What the interpreter has been seen to do at each instruction of a warm function.
//!
//! An instruction is observed for its first few dozen runs, and again whenever compiled code exits to it. So cold
//! code pays nothing, and feedback only ever widens. Objects are held weakly.

use std::rc::Rc;

use perilune_bytecode::{CompareOp, Count, Instruction, Operand, UnaryOp};
use perilune_runtime::engine::{LONGEST_CHAIN, Reference, ShapeId, State};
use perilune_runtime::{Closure, Event, Intrinsic, Str, Table, Tag, Value};
use smallvec::SmallVec;

use crate::types::Types;

const MOST_CASES: usize = 4;
const MOST_TARGETS: usize = 3;

/// The bits of [`Site::seen`].
pub mod seen {
    /// An integer key within the array's length.
    pub const ITEM: u16 = 1;
    /// A store that made the array longer.
    pub const APPEND: u16 = 2;
    /// An integer key beyond the array of a table without a hash part.
    pub const BEYOND: u16 = 4;
    /// A key that only a general lookup finds.
    pub const HASHED: u16 = 8;
    /// A metatable that has, or may have, a say.
    pub const METATABLE: u16 = 16;
    /// A call of a metamethod.
    pub const METAMETHOD: u16 = 32;
    /// More cases, or more targets, than are kept.
    pub const MANY: u16 = 64;
    /// Lists of values of different lengths.
    pub const VARIED_COUNT: u16 = 128;
    /// A store over nil, or a list with a hole.
    pub const VACANT: u16 = 256;
    /// Any metatable at all.
    pub const ANY_METATABLE: u16 = 512;
    /// Iterators of more than one kind.
    pub const VARIED_ITERATOR: u16 = 1024;
    /// Closures with different variables for the upvalue.
    pub const VARIED_UPVALUE: u16 = 2048;
    /// A native function that goes on in another frame rather than return.
    pub const SWITCH: u16 = 4096;
    /// A store into an array that has to be told when a hole is filled.
    pub const SKIPS: u16 = 8192;
}

/// An object held weakly, with its tag.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Known(Tag, Reference);

impl Known {
    fn new(vm: &State, value: Value<'_>) -> Option<Known> {
        vm.refer_to(value).map(|reference| Known(value.tag(), reference))
    }

    fn is(self, value: Value<'_>) -> bool {
        self.0 == value.tag() && self.1.address() as u64 == value.bits()
    }

    pub fn value(self, _: &State) -> Value<'_> {
        // SAFETY: feedback forgets its dead before they are freed.
        unsafe { Value::from_parts(self.0, self.1.address() as u64) }
    }
}

/// Where an operation went once the operand itself had no answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    Unneeded,
    NoMetatable,
    /// The metatable if it was always the same, its shape, and its metamethod.
    Handler {
        metatable: Option<Known>,
        shape: ShapeId,
        handler: Option<Known>,
    },
}

/// One kind of operand. A userdata has the shape `NONE`.
#[derive(Clone, Copy)]
pub struct Case {
    pub shape: ShapeId,
    /// The table had a value of its own.
    pub own: bool,
    pub fallback: Fallback,
}

/// A function that was called, and whether others of the same prototype were too.
#[derive(Clone, Copy)]
pub struct Target {
    pub function: Known,
    pub has_siblings: bool,
}

#[derive(Clone, Default)]
pub struct Detail {
    pub cases: SmallVec<[Case; 1]>,
    pub targets: SmallVec<[Target; 1]>,
}

#[derive(Clone, Default)]
pub struct Site {
    pub runs: u8,
    /// How many more runs are to be observed.
    pub to_observe: u8,
    /// How often its guards have had compiled code thrown away.
    pub failures: u8,
    /// The length of a list of values.
    pub count: u8,
    pub seen: u16,
    pub operands: [Types; 3],
    pub result: Types,
    /// The types of what is called, and which builtin if it is an iterator.
    pub callee: Types,
    pub iterator: Option<Intrinsic>,
    /// The low bits of the address of the upvalue.
    pub upvalue: u32,
    pub detail: Option<Rc<Detail>>,
}

impl Site {
    pub fn saw(&self, bits: u16) -> bool {
        self.seen & bits != 0
    }

    pub fn cases(&self) -> &[Case] {
        self.detail.as_ref().filter(|_| !self.saw(seen::MANY)).map_or(&[], |detail| &detail.cases)
    }

    pub fn targets(&self) -> &[Target] {
        self.detail.as_ref().filter(|_| !self.saw(seen::MANY)).map_or(&[], |detail| &detail.targets)
    }

    pub fn forget_dead(&mut self, vm: &State) {
        let Some(detail) = self.detail.as_mut().map(Rc::make_mut) else { return };
        // SAFETY: the references have been valid until now.
        let lives = |known: &Known| unsafe { vm.is_alive(known.1) };
        detail.targets.retain(|target| lives(&target.function));
        detail.cases.retain(|case| match &mut case.fallback {
            Fallback::Handler { metatable, handler, .. } => {
                metatable.take_if(|metatable| !lives(metatable));
                handler.iter().all(lives)
            }
            _ => true,
        });
    }

    fn operands(&mut self, values: impl IntoIterator<Item = Tag>) {
        self.operands.iter_mut().zip(values).for_each(|(types, tag)| *types |= Types::of(tag));
    }

    fn list(&mut self, count: usize) {
        if count > 8 || (self.runs > 0 && usize::from(self.count) != count) {
            self.seen |= seen::VARIED_COUNT;
        }
        self.count = count as u8;
    }

    /// Notes an operand's shape, and its metatable's part if `event` is given.
    fn case(&mut self, vm: &State, object: Value<'_>, own: bool, event: Option<Event>) {
        if self.saw(seen::MANY) {
            return;
        }
        let shape = object.as_table().map_or(ShapeId::NONE, Table::shape);
        let cases = &mut Rc::make_mut(self.detail.get_or_insert_default()).cases;
        let metatable = event.and(vm.metatable(object));
        let found = event.zip(metatable).map(|(event, metatable)| (metatable, metatable.handler(vm, event)));
        let fits = |case: &&mut Case| match (case.fallback, found) {
            _ if case.shape != shape => false,
            _ if event.is_none() => true,
            (Fallback::Unneeded, _) | (Fallback::NoMetatable, None) => true,
            (Fallback::Handler { metatable, shape, handler }, Some((table, value))) => {
                let same_handler = handler.map_or(value.is_nil(), |handler| handler.is(value));
                same_handler && (shape == table.shape() || metatable.is_some_and(|known| known.is(table.into())))
            }
            _ => false,
        };
        if cases.iter_mut().find(fits).is_none() {
            if cases.len() == MOST_CASES {
                self.seen |= seen::MANY;
                return;
            }
            cases.push(Case { shape, own, fallback: Fallback::Unneeded });
        }
        let case = cases.iter_mut().find(fits).expect("one fits now");
        case.own |= own;
        match (&mut case.fallback, found) {
            _ if event.is_none() => {}
            (Fallback::Handler { metatable, shape, .. }, Some((table, _))) => {
                metatable.take_if(|known| !known.is(table.into()));
                *shape = table.shape();
            }
            (fallback, Some((table, handler))) => {
                let (metatable, handler) = (Known::new(vm, table.into()), Known::new(vm, handler));
                *fallback = Fallback::Handler { metatable, shape: table.shape(), handler };
            }
            (fallback, None) => *fallback = Fallback::NoMetatable,
        }
    }

    fn target(&mut self, vm: &State, function: Value<'_>) {
        let targets = &mut Rc::make_mut(self.detail.get_or_insert_default()).targets;
        let proto = |value: Value<'_>| value.as_closure().map(|closure| closure.proto().address());
        let same_code =
            |target: &&mut Target| proto(function).is_some() && proto(target.function.value(vm)) == proto(function);
        if targets.iter().any(|target| target.function.is(function)) {
        } else if let Some(target) = targets.iter_mut().find(same_code) {
            target.has_siblings = true;
        } else if targets.len() == MOST_TARGETS {
            self.seen |= seen::MANY;
        } else {
            targets.extend(Known::new(vm, function).map(|function| Target { function, has_siblings: false }));
        }
    }
}

/// Records one run of an instruction. It returns the Lua function that the instruction is about to call, if any.
pub struct Observer<'a, F> {
    pub vm: &'a State,
    pub closure: Closure<'a>,
    pub register: F,
    /// How many registers are in use, if a list of values is pending.
    pub top: usize,
}

impl<'a, F: Fn(usize) -> Value<'a>> Observer<'a, F> {
    fn value(&self, operand: Operand) -> Value<'a> {
        match operand {
            Operand::Register(register) => (self.register)(register.into()),
            Operand::Nil => Value::NIL,
            Operand::Boolean(boolean) => boolean.into(),
            Operand::Integer(integer) => integer.into(),
            Operand::Float(float) => float.into(),
            Operand::String(index) => self.closure.proto().constants()[index as usize],
        }
    }

    fn upvalue(&self, site: &mut Site, index: u8) -> Value<'a> {
        let upvalue = self.closure.upvalue(index.into()).expect("the code is verified");
        if std::mem::replace(&mut site.upvalue, upvalue.address() as u32) != upvalue.address() as u32 && site.runs > 0 {
            site.seen |= seen::VARIED_UPVALUE;
        }
        upvalue.get()
    }

    fn name(&self, key: Operand) -> Option<Str<'a>> {
        self.value(key).as_string().filter(|name| name.is_short() && matches!(key, Operand::String(_)))
    }

    fn handler(&self, object: Value<'_>, event: Event) -> Value<'a> {
        self.vm.metatable(object).map_or(Value::NIL, |metatable| metatable.handler(self.vm, event))
    }

    pub fn observe(&self, site: &mut Site, instruction: Instruction) -> Option<Closure<'a>> {
        let register = |register: u8| (self.register)(register.into());
        let mut count = |first: u8, count: Count| match count {
            Count::Fixed(count) => count.into(),
            Count::All => {
                site.list(self.top.saturating_sub(first.into()));
                self.top.saturating_sub(first.into())
            }
        };
        let callee = match instruction {
            Instruction::Call { function, arguments, .. } | Instruction::TailCall { function, arguments, .. } => {
                let arguments =
                    usize::from(function) + 1..usize::from(function) + 1 + count(function.saturating_add(1), arguments);
                site.operands(arguments.map(|index| (self.register)(index).tag()));
                Some(self.call(site, register(function)))
            }
            Instruction::Return { first, count: values, .. } => Some(count(first, values)).and(None),
            Instruction::SetList { table, count: values, .. } => {
                let mut all_but_last = (1..count(table.saturating_add(1), values)).map(|key| usize::from(table) + key);
                if all_but_last.any(|index| (self.register)(index).is_nil()) {
                    site.seen |= seen::VACANT;
                }
                None
            }
            Instruction::GetUpvalue { upvalue, .. } => {
                let tag = self.upvalue(site, upvalue).tag();
                site.result |= Types::of(tag);
                None
            }
            Instruction::GetUpvalueField { upvalue, key, .. } => {
                let table = self.upvalue(site, upvalue);
                self.get(site, table, Operand::String(key))
            }
            Instruction::Get { table, key, .. } | Instruction::Method { object: table, key, .. } => {
                self.get(site, register(table), key)
            }
            Instruction::SetUpvalueField { upvalue, key, value } => {
                let table = self.upvalue(site, upvalue);
                self.set(site, table, Operand::String(key), value)
            }
            Instruction::Set { table, key, value } => self.set(site, register(table), key, value),
            Instruction::Arith { op, left, right, .. } => {
                self.operator(site, op.into(), self.value(left), self.value(right))
            }
            Instruction::Unary { op, from, .. } => match op {
                UnaryOp::Negate => self.operator(site, Event::Negate, register(from), register(from)),
                UnaryOp::Complement => self.operator(site, Event::Complement, register(from), register(from)),
                UnaryOp::Length => self.operator(site, Event::Length, register(from), register(from)),
                UnaryOp::Not => None,
            },
            Instruction::Compare { op, left, right, .. } => {
                let event = match op {
                    CompareOp::Equal => Event::Equal,
                    CompareOp::Less => Event::Less,
                    CompareOp::LessEqual => Event::LessEqual,
                };
                self.operator(site, event, self.value(left), self.value(right))
            }
            Instruction::Concat { first, count } => {
                (first..=first + (count - 1)).for_each(|index| site.operands([register(index).tag()]));
                None
            }
            Instruction::ForPrepare { base, .. } | Instruction::ForLoop { base, .. } => {
                site.operands([base, base + 1, base + 2].map(|index| register(index).tag()));
                None
            }
            Instruction::ForEachPrepare { registers, .. } => {
                site.operands([register(registers.base + 3).tag()]);
                None
            }
            Instruction::ForEachCall { registers, .. } => {
                self.iterate(site, [registers.base, registers.base + 1, registers.control].map(register));
                Some(self.call(site, register(registers.base)))
            }
            _ => None,
        };
        site.runs = site.runs.saturating_add(1);
        callee.and_then(Value::as_closure)
    }

    fn call(&self, site: &mut Site, function: Value<'a>) -> Value<'a> {
        site.callee |= Types::of(function.tag());
        if function.as_native().is_some_and(|native| matches!(native.intrinsic(), Intrinsic::Pcall | Intrinsic::Switch))
        {
            site.seen |= seen::SWITCH;
        }
        if function.is_function() && !site.saw(seen::MANY) {
            site.target(self.vm, function);
        }
        function
    }

    fn iterate(&self, site: &mut Site, [iterator, state, control]: [Value<'a>; 3]) {
        let kind = iterator.as_native().zip(state.as_table()).map(|(iterator, table)| (iterator.intrinsic(), table));
        let entry = match kind {
            Some((Intrinsic::Next, table)) => table.next(self.vm, control).ok().flatten(),
            Some((Intrinsic::IpairsIterator, table)) => control.as_integer().and_then(|index| {
                let value = table.get_integer(index.wrapping_add(1));
                let may_inherit = value.is_nil() && !table.is_plain_for(self.vm, Event::Index);
                site.seen |= if may_inherit { seen::METATABLE } else { 0 };
                Some((Value::from(index.wrapping_add(1)), value)).filter(|_| !value.is_nil())
            }),
            _ => None,
        };
        if let Some((key, value)) = entry {
            site.operands([key.tag(), value.tag()]);
            let in_array =
                key.as_integer().zip(state.as_table()).is_some_and(|(index, table)| table.item(index).is_some());
            site.seen |= if in_array { seen::ITEM } else { seen::HASHED };
        }
        let intrinsic = kind.map_or(Intrinsic::None, |kind| kind.0);
        if site.iterator.replace(intrinsic).is_some_and(|before| before != intrinsic) {
            site.seen |= seen::VARIED_ITERATOR;
        }
    }

    /// The metamethod is looked for on the first operand that is a table or a userdata.
    fn operator(&self, site: &mut Site, event: Event, left: Value<'a>, right: Value<'a>) -> Option<Value<'a>> {
        site.operands([left.tag(), right.tag()]);
        let objects = [left, right].into_iter().filter(|value| matches!(value.tag(), Tag::Table | Tag::Userdata));
        let is_plain = |object: &Value<'_>| object.as_table().is_some_and(|table| table.is_plain_for(self.vm, event));
        let first = objects.clone().next().filter(|_| !objects.clone().all(|object| is_plain(&object)))?;
        site.seen |= seen::METATABLE;
        if objects.clone().any(|object| !self.handler(object, event).is_nil()) {
            site.seen |= seen::METAMETHOD;
            site.case(self.vm, first, false, Some(event));
        }
        Some(self.handler(first, event))
    }

    fn classify_key(site: &mut Site, table: Table<'_>, key: Value<'_>) {
        site.seen |= match key.as_integer() {
            Some(index) if table.item(index).is_some() => seen::ITEM,
            Some(_) if !table.is_dictionary() => seen::BEYOND,
            _ => seen::HASHED,
        };
    }

    fn get(&self, site: &mut Site, object: Value<'a>, operand: Operand) -> Option<Value<'a>> {
        let key = self.value(operand);
        site.operands([object.tag(), key.tag()]);
        let raw = |object: Value<'a>| object.as_table().map_or(Value::NIL, |table| table.get(self.vm, key));
        let mut value = raw(object);
        if self.name(operand).is_some() && matches!(object.tag(), Tag::Table | Tag::Userdata) {
            site.case(self.vm, object, !value.is_nil(), value.is_nil().then_some(Event::Index));
        } else if let Some(table) = object.as_table() {
            Self::classify_key(site, table, key);
            site.seen |= if value.is_nil() && !table.is_plain_for(self.vm, Event::Index) { seen::METATABLE } else { 0 };
        }
        let mut holder = object;
        for _ in 0..LONGEST_CHAIN {
            holder = if value.is_nil() { self.handler(holder, Event::Index) } else { break };
            if !holder.is_nil() && holder.tag() != Tag::Table {
                site.seen |= seen::METAMETHOD;
                return Some(holder);
            }
            value = raw(holder);
            if holder.is_nil() {
                break;
            }
        }
        site.result |= Types::of(value.tag());
        None
    }

    fn set(&self, site: &mut Site, object: Value<'a>, operand: Operand, value: Operand) -> Option<Value<'a>> {
        let (key, value) = (self.value(operand), self.value(value));
        site.operands([object.tag(), key.tag(), value.tag()]);
        let table = object.as_table()?;
        site.seen |= if table.metatable().is_some() { seen::ANY_METATABLE } else { 0 };
        if table.get(self.vm, key).is_nil() {
            site.seen |= seen::VACANT;
            site.seen |= if table.is_plain_for(self.vm, Event::NewIndex) { 0 } else { seen::METATABLE };
            site.seen |= if self.handler(object, Event::NewIndex).is_nil() { 0 } else { seen::METAMETHOD };
        }
        if self.name(operand).is_some() {
            site.case(self.vm, object, true, None);
        } else if table.skips_holes() {
            site.seen |= seen::SKIPS;
            Self::classify_key(site, table, key);
        } else if key.as_integer().is_some_and(|index| !value.is_nil() && table.would_append(index)) {
            site.seen |= seen::APPEND;
        } else {
            Self::classify_key(site, table, key);
        }
        None
    }
}
