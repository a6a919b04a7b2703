//! Looks at an instruction's operands just before it runs, and notes what it is about to do.

use perilune_bytecode::{ArithOp, CompareOp, Count, Instruction, Operand, UnaryOp, number};
use perilune_ffi::Ffi;
use perilune_runtime::engine::{LONGEST_CHAIN, State};
use perilune_runtime::{Closure, Event, Intrinsic, Table, Tag, Value};

use super::{Site, cdata, seen};
use crate::types::Types;

/// Records one run of an instruction.
pub struct Observer<'a, F> {
    pub vm: &'a State,
    pub closure: Closure<'a>,
    /// Gives the value in a register.
    pub registers: F,
    /// How many registers are in use, if a list of values is pending.
    pub top: usize,
    /// How many compilations there have been.
    pub now: u32,
}

/// A key as a table has it.
fn normalised<'a>(site: &mut Site, key: Value<'a>) -> Value<'a> {
    let Some(float) = key.as_float() else { return key };
    let integer = number::float_to_integer(float);
    site.note_if(integer.is_none(), seen::FRACTION);
    integer.map_or(key, Value::from)
}

fn note_place_of_key(site: &mut Site, table: Table<'_>, key: Value<'_>) {
    site.seen |= match key.as_integer() {
        Some(index) if table.item(index).is_some() => seen::ITEM,
        Some(_) if !table.is_dictionary() => seen::BEYOND,
        Some(0) => seen::ZERO,
        Some(_) => seen::HASHED,
        None if table.is_dictionary() => seen::HASHED | seen::IN_DICTIONARY,
        None => seen::HASHED | seen::IN_RECORD,
    };
}

/// Whether an instruction's code is the same whatever its operands have been.
pub fn is_same_every_time(instruction: Instruction) -> bool {
    matches!(
        instruction,
        Instruction::Move { .. }
            | Instruction::LoadNil { .. }
            | Instruction::LoadFalseAndJump { .. }
            | Instruction::Jump { .. }
            | Instruction::Test { .. }
            | Instruction::TestSet { .. }
            | Instruction::Unary { op: UnaryOp::Not, .. }
            | Instruction::NewTable { .. }
            | Instruction::Closure { .. }
            | Instruction::Close { .. }
            | Instruction::ForEachLoop { .. }
            | Instruction::SetList { count: Count::Fixed(0 | 1), .. }
    )
}

impl<'a, F: Fn(usize) -> Value<'a>> Observer<'a, F> {
    fn register(&self, register: u8) -> Value<'a> {
        (self.registers)(register.into())
    }

    fn value(&self, operand: Operand) -> Value<'a> {
        match operand {
            Operand::Register(register) => self.register(register),
            Operand::Nil => Value::NIL,
            Operand::Boolean(boolean) => boolean.into(),
            Operand::Integer(integer) => integer.into(),
            Operand::Float(float) => float.into(),
            Operand::String(index) | Operand::Cdata(index) => self.closure.proto().constants()[index as usize],
        }
    }

    fn upvalue(&self, site: &mut Site, index: u8) -> Value<'a> {
        let upvalue = self.closure.upvalue(index.into()).expect("the code is verified");
        let before = std::mem::replace(&mut site.upvalue, upvalue.address() as u32);
        site.note_if(site.runs > 0 && before != site.upvalue, seen::VARIED_UPVALUE);
        upvalue.get()
    }

    /// Whether a key is a short string in the source.
    fn is_name(&self, key: Operand) -> bool {
        matches!(key, Operand::String(_)) && self.value(key).as_string().is_some_and(|name| name.is_short())
    }

    fn handler(&self, object: Value<'_>, event: Event) -> Value<'a> {
        self.vm.metatable(object).map_or(Value::NIL, |metatable| metatable.handler(self.vm, event))
    }

    /// The registers of a list of values, whose length is noted unless it is fixed.
    fn list(&self, site: &mut Site, first: usize, count: Count) -> std::ops::Range<usize> {
        if let Count::Fixed(count) = count {
            return first..first + usize::from(count);
        }
        let list = first..self.top.max(first);
        site.list(list.len());
        list
    }

    /// Returns the Lua function that the instruction is about to call, if any.
    pub fn observe(&self, site: &mut Site, instruction: Instruction) -> Option<Closure<'a>> {
        let before = site.has_exited.then(|| site.summary());
        let callee = self.note(site, instruction);
        if before.is_some_and(|before| before != site.summary()) {
            site.changed_at = self.now;
        }
        site.runs = site.runs.saturating_add(1);
        callee.and_then(Value::as_closure)
    }

    fn note(&self, site: &mut Site, instruction: Instruction) -> Option<Value<'a>> {
        match instruction {
            Instruction::Call { function, arguments, .. } | Instruction::TailCall { function, arguments, .. } => {
                let arguments = self.list(site, usize::from(function) + 1, arguments);
                arguments.clone().take(1).for_each(|first| site.subject((self.registers)(first)));
                site.operands(arguments.clone().map(|index| (self.registers)(index).tag()));
                let callee = self.call(site, self.register(function));
                if !arguments.is_empty()
                    && callee.as_native().is_some_and(|native| native.intrinsic() == Intrinsic::Pcall)
                {
                    let protected = (self.registers)(arguments.start);
                    site.protect(self.vm, protected);
                    return Some(protected);
                }
                return Some(self.call_with_cdata(site, function.into()..arguments.end).unwrap_or(callee));
            }
            Instruction::Return { first, count, .. } => {
                self.list(site, first.into(), count);
            }
            Instruction::SetList { table, count, .. } => {
                let mut all_but_last = self.list(site, usize::from(table) + 1, count).rev().skip(1);
                site.note_if(all_but_last.any(|index| (self.registers)(index).is_nil()), seen::VACANT);
            }
            Instruction::GetUpvalue { upvalue, .. } => {
                let value = self.upvalue(site, upvalue);
                site.result |= Types::of(value.tag());
            }
            Instruction::SetUpvalue { upvalue, .. } => {
                self.upvalue(site, upvalue);
            }
            Instruction::GetUpvalueField { upvalue, key, .. } => {
                let table = self.upvalue(site, upvalue);
                return self.get(site, table, Operand::String(key));
            }
            Instruction::Get { table, key, .. } | Instruction::Method { object: table, key, .. } => {
                return self.get(site, self.register(table), key);
            }
            Instruction::SetUpvalueField { upvalue, key, value } => {
                let table = self.upvalue(site, upvalue);
                return self.set(site, table, Operand::String(key), value);
            }
            Instruction::Set { table, key, value } => return self.set(site, self.register(table), key, value),
            Instruction::Arith { op, left, right, .. } => {
                let operands = [self.value(left), self.value(right)];
                self.note_inexact(site, op, operands);
                return self.operator(site, op.into(), operands);
            }
            Instruction::Unary { op, from, .. } => {
                let event = match op {
                    UnaryOp::Negate => {
                        self.note_inexact(site, ArithOp::Mul, [self.register(from), (-1_i64).into()]);
                        Event::Negate
                    }
                    UnaryOp::Length
                        if self.register(from).tag() == Tag::Table && !self.vm.version().asks_tables_for_length() =>
                    {
                        site.operands([Tag::Table]);
                        site.subject(self.register(from));
                        return None;
                    }
                    UnaryOp::Complement => Event::Complement,
                    UnaryOp::Length => Event::Length,
                    UnaryOp::Not => return None,
                };
                return self.operator(site, event, [self.register(from); 2]);
            }
            Instruction::Compare { op, left, right, .. } => {
                return self.compare(site, op, [self.value(left), self.value(right)]);
            }
            Instruction::Concat { first, count } => {
                (first..=first + (count - 1)).for_each(|piece| site.operands([self.register(piece).tag()]));
            }
            Instruction::ForPrepare { base, .. } | Instruction::ForLoop { base, .. } => {
                site.operands([base, base + 1, base + 2].map(|index| self.register(index).tag()));
            }
            Instruction::ForEachPrepare { registers, .. } => site.operands([self.register(registers.base + 3).tag()]),
            Instruction::ForEachCall { registers, .. } => {
                let [iterator, subject, control] =
                    [registers.base, registers.base + 1, registers.control].map(|index| self.register(index));
                self.iterate(site, iterator, subject, control);
                return Some(self.call(site, iterator));
            }
            _ => {}
        }
        None
    }

    fn note_inexact(&self, site: &mut Site, op: ArithOp, [left, right]: [Value<'a>; 2]) {
        if let Some((left, right)) = left.as_integer().zip(right.as_integer())
            && !self.vm.version().has_integers()
        {
            site.note_if(number::narrow::on_integers(op, left, right).is_none(), seen::INEXACT);
        }
    }

    /// Returns the function that the call goes to.
    fn call(&self, site: &mut Site, function: Value<'a>) -> Value<'a> {
        site.callee |= Types::of(function.tag());
        let intrinsic = function.as_native().map(|native| native.intrinsic());
        site.note_if(matches!(intrinsic, Some(Intrinsic::Pcall | Intrinsic::Switch)), seen::SWITCH);
        site.note_if(!matches!(intrinsic, None | Some(Intrinsic::Leaf | Intrinsic::Search)), seen::FRAMED);
        if function.is_function() {
            site.target(self.vm, function);
        } else if matches!(function.tag(), Tag::Table | Tag::Userdata) {
            site.seen |= seen::METAMETHOD;
            site.fall_back(self.vm, function, Event::Call);
            return self.handler(function, Event::Call);
        }
        function
    }

    /// Notes the C types of a call, given the registers of the function and its arguments. Returns the metamethod that
    /// it goes to if the function is C data.
    fn call_with_cdata(&self, site: &mut Site, registers: std::ops::Range<usize>) -> Option<Value<'a>> {
        if !self.vm.has_cdata() {
            return None;
        }
        let function = (self.registers)(registers.start);
        let values = registers.map(&self.registers);
        let has_cdata = || values.clone().any(|value| value.tag() == Tag::Cdata);
        let is_wanted = match function.as_native().map(|native| native.intrinsic()) {
            None => function.tag() == Tag::Cdata,
            Some(Intrinsic::None) => false,
            Some(intrinsic) => intrinsic == Intrinsic::Ffi || site.saw(seen::CDATA) || has_cdata(),
        };
        if is_wanted {
            site.signature(values);
        }
        function.as_cdata()?;
        let name = match perilune_ffi::denoted(function) {
            Some(_) => self.vm.rooted(self.vm.extension::<Ffi>()?.constructor_name),
            None => self.vm.event_name(Event::Call).into(),
        };
        Some(cdata::handler_of(self.vm, function, name))
    }

    /// Notes the C types of an operation, if one of its first `subjects` operands is C data. It then returns the
    /// metamethod of a C type that the operation may go to, or nil.
    fn with_cdata(&self, site: &mut Site, event: Event, operands: &[Value<'a>], subjects: usize) -> Option<Value<'a>> {
        if !self.vm.has_cdata() {
            return None;
        }
        if operands[..subjects].iter().all(|operand| operand.tag() != Tag::Cdata) {
            site.seen |= seen::NO_CDATA;
            return None;
        }
        site.signature(operands.iter().copied());
        let handler = |&operand| cdata::handler_of(self.vm, operand, self.vm.event_name(event).into());
        Some(operands[..subjects].iter().map(handler).find(|handler| !handler.is_nil()).unwrap_or(Value::NIL))
    }

    fn iterate(&self, site: &mut Site, iterator: Value<'a>, subject: Value<'a>, control: Value<'a>) {
        site.subject(subject);
        let mut intrinsic = Intrinsic::None;
        if let Some((iterator, table)) = iterator.as_native().zip(subject.as_table()) {
            intrinsic = iterator.intrinsic();
            if let Some((key, value)) = self.next_entry(site, intrinsic, table, control) {
                site.operands([key.tag(), value.tag()]);
                let is_item = key.as_integer().is_some_and(|index| table.item(index).is_some());
                site.seen |= if is_item { seen::ITEM } else { seen::HASHED };
            }
        }
        let before = site.iterator.replace(intrinsic);
        site.note_if(before.is_some_and(|before| before != intrinsic), seen::VARIED_ITERATOR);
    }

    /// What `next`, or the iterator of `ipairs`, is about to give.
    fn next_entry(
        &self,
        site: &mut Site,
        iterator: Intrinsic,
        table: Table<'a>,
        control: Value<'a>,
    ) -> Option<(Value<'a>, Value<'a>)> {
        match iterator {
            Intrinsic::Next => table.next(self.vm, control).ok().flatten(),
            Intrinsic::IpairsIterator => {
                let index = control.as_integer()?.wrapping_add(1);
                let value = table.get_integer(index);
                if !value.is_nil() {
                    return Some((index.into(), value));
                }
                site.note_if(!table.is_plain_for(self.vm, Event::Index), seen::METATABLE);
                site.note_if(table.is_dictionary(), seen::HASHED);
                None
            }
            _ => None,
        }
    }

    fn compare(&self, site: &mut Site, op: CompareOp, operands: [Value<'a>; 2]) -> Option<Value<'a>> {
        let is_long = |value: &Value<'_>| value.as_string().is_some_and(|string| !string.is_short());
        site.note_if(operands.iter().any(is_long), seen::LONG);
        let event = match op {
            CompareOp::Equal => Event::Equal,
            CompareOp::Less => Event::Less,
            CompareOp::LessEqual => Event::LessEqual,
        };
        self.operator(site, event, operands)
    }

    /// The metamethod is looked for on the first operand that is a table or a userdata.
    fn operator(&self, site: &mut Site, event: Event, operands: [Value<'a>; 2]) -> Option<Value<'a>> {
        site.operands(operands.map(Value::tag));
        if let Some(handler) = self.with_cdata(site, event, &operands, 2) {
            return Some(handler);
        }
        operands.into_iter().for_each(|operand| site.subject(operand));
        let objects = || operands.into_iter().filter(|value| matches!(value.tag(), Tag::Table | Tag::Userdata));
        if objects().all(|object| object.as_table().is_some_and(|table| table.is_plain_for(self.vm, event))) {
            return None;
        }
        let first = objects().next()?;
        if objects().any(|object| !self.handler(object, event).is_nil()) {
            site.seen |= seen::METATABLE | seen::METAMETHOD;
            site.fall_back(self.vm, first, event);
        } else if objects().all(|object| object.tag() == Tag::Table) {
            site.seen |= seen::SEARCHED_METATABLE;
        } else {
            site.seen |= seen::METATABLE;
        }
        Some(self.handler(first, event))
    }

    fn get(&self, site: &mut Site, object: Value<'a>, operand: Operand) -> Option<Value<'a>> {
        let key = self.value(operand);
        site.operands([object.tag(), key.tag()]);
        if let Some(handler) = self.with_cdata(site, Event::Index, &[object, key], 1) {
            return Some(handler);
        }
        site.subject(object);
        let key = normalised(site, key);
        let own_value = |object: Value<'a>| object.as_table().map_or(Value::NIL, |table| table.get(self.vm, key));
        let mut value = own_value(object);
        if self.is_name(operand) && matches!(object.tag(), Tag::Table | Tag::Userdata) {
            site.case(self.vm, object, value.is_nil().then_some(Event::Index));
            site.misses = site.misses.saturating_add(value.is_nil().into());
            site.note_if(object.as_table().is_some_and(Table::is_dictionary), seen::HASHED);
            site.note_if(value.is_nil() && self.vm.metatable(object).is_some(), seen::INHERITED);
        } else if let Some(table) = object.as_table() {
            note_place_of_key(site, table, key);
            site.note_if(value.is_nil() && !table.is_plain_for(self.vm, Event::Index), seen::METATABLE);
        }
        if value.is_nil() && site.saw(seen::INHERITED | seen::METATABLE) {
            site.fall_back(self.vm, object, Event::Index);
        }
        let mut holder = object;
        for _ in 0..LONGEST_CHAIN {
            if !value.is_nil() {
                break;
            }
            holder = self.handler(holder, Event::Index);
            if holder.is_nil() {
                break;
            }
            if holder.tag() != Tag::Table {
                site.seen |= seen::METAMETHOD;
                return Some(holder);
            }
            value = own_value(holder);
        }
        site.result |= Types::of(value.tag());
        None
    }

    fn set(&self, site: &mut Site, object: Value<'a>, operand: Operand, value: Operand) -> Option<Value<'a>> {
        let key = self.value(operand);
        let value = self.value(value);
        site.operands([object.tag(), key.tag(), value.tag()]);
        if let Some(handler) = self.with_cdata(site, Event::NewIndex, &[object, key, value], 1) {
            return Some(handler);
        }
        site.subject(object);
        let key = normalised(site, key);
        let table = object.as_table()?;
        let mut handler = Value::NIL;
        if table.get(self.vm, key).is_nil() {
            handler = self.handler(object, Event::NewIndex);
            site.seen |= seen::VACANT;
            if !handler.is_nil() {
                site.seen |= seen::METATABLE | seen::METAMETHOD;
            } else if !table.is_plain_for(self.vm, Event::NewIndex) {
                site.seen |= seen::SEARCHED_METATABLE;
            }
            if site.saw(seen::METAMETHOD) {
                site.fall_back(self.vm, object, Event::NewIndex);
            }
        } else {
            site.seen |= seen::OCCUPIED;
        }
        if self.is_name(operand) {
            site.case(self.vm, object, None);
        } else if table.skips_holes() {
            site.seen |= seen::SKIPS;
            note_place_of_key(site, table, key);
        } else if key.as_integer().is_some_and(|index| !value.is_nil() && table.would_append(index)) {
            site.seen |= seen::APPEND;
        } else {
            note_place_of_key(site, table, key);
        }
        Some(handler)
    }
}
