//! A state: the world of objects, the running thread, and what the collector and the limits keep.
//!
//! Everything in it changes through cells, so all code shares one `&State`. The top frame in `base` and `top` is
//! current whenever native code runs. While Lua code runs, the base is in a processor register, and `top` means
//! something only between an instruction that produces all values and the one that takes them.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::mem::MaybeUninit;
use std::rc::Rc;

use perilune_bytecode::Version;

use crate::collector::Collector;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::frame::{Activation, Base, Pc};
use crate::heap::attention::reason;
use crate::heap::{Source, state};
use crate::interpreter::{self, Handler, Next, Request, Trampoline};
use crate::string::Str;
use crate::table::Table;
use crate::thread::{HEADROOM, Status, Thread};
use crate::value::{Slot, Type, Value};
use crate::world::{Watch, World};

/// Receives a piece of a warning, and whether more of it follows.
pub type WarningHandler = Rc<dyn Fn(&[u8], bool)>;

/// A table that an allocation site has just made, to see what becomes of it.
pub(crate) type Sighting = Cell<Option<(Pc, Table<'static>)>>;

#[repr(C)]
pub struct State {
    /// The handler of each operation. A thread with a hook has them all lead to the tracer.
    pub(crate) handlers: [Cell<Handler>; 256],
    pub(crate) stack_limit: Cell<Base>,
    pub(crate) base: Cell<Base>,
    pub(crate) top: Cell<Base>,
    pub(crate) thread: Cell<Thread<'static>>,
    /// Where to go on, when a native function has moved control elsewhere.
    pub(crate) next: Cell<Next>,
    /// The running thread's hook mask.
    pub(crate) hooks: Cell<u8>,
    /// For machine code: the `INVOKE` instruction, what helpers answer, a counter, and room to spill registers.
    pub(crate) invoke: Pc,
    pub(crate) results: [Slot; 2],
    pub(crate) countdown: Cell<u32>,
    pub(crate) spills: [Cell<MaybeUninit<u64>>; crate::engine::layout::SPILL_WORDS],
    pub(crate) world: World,
    pub(crate) version: Version,
    pub(crate) main: Thread<'static>,
    pub(crate) registry: Table<'static>,
    /// The metatables of the types whose values have none of their own.
    pub(crate) metatables: [Cell<Option<Table<'static>>>; Type::NAMES.len()],
    pub(crate) memory_message: Str<'static>,
    /// The value of the error that is being raised, and whether a message handler has had its turn.
    pub(crate) thrown: Slot,
    pub(crate) handled: Cell<bool>,
    /// Why the interpreter has halted, if not because a call returned.
    pub(crate) halted_by: Cell<Option<Error>>,
    pub(crate) request: Cell<Option<Request>>,
    /// Direct calls and nested resumes under way, and how many of them are message handlers.
    pub(crate) depth: Cell<u32>,
    pub(crate) handling: Cell<u32>,
    /// In a debug build, where the native stack was at the last call that was not yet deep.
    pub(crate) stack_mark: Cell<usize>,
    /// How many native frames a yield has yet to discard, and where to go on after that.
    pub(crate) unwinding: Cell<u32>,
    pub(crate) after_unwinding: Cell<Next>,
    /// Threads that are waiting while native code works on another.
    pub(crate) set_aside: RefCell<Vec<Thread<'static>>>,
    /// Calls a handler so that machine code, which it may jump to, is free to use every register.
    pub(crate) trampoline: Cell<Trampoline>,
    /// How much fuel is issued at a time.
    pub(crate) period: Cell<i32>,
    /// How many values the thread that a host resumed has left for it.
    pub(crate) yielded: Cell<usize>,
    /// The first local, and the count, of the values that the hooked call or return passes.
    pub(crate) transfer: Cell<(u32, u32)>,
    pub(crate) hook_wants_yield: Cell<bool>,
    /// The counts of work done at which the budget runs out and the slice ends.
    pub(crate) budget_end: Cell<u64>,
    pub(crate) slice_end: Cell<u64>,
    /// A budget or a slice has been set, so compiled code has to count its work.
    pub(crate) metered: Cell<bool>,
    pub(crate) collate_by_locale: Cell<bool>,
    pub(crate) collector: Collector,
    pub(crate) sightings: [Sighting; 32],
    pub(crate) engine: OnceCell<Rc<dyn Engine>>,
    pub(crate) warnings: RefCell<Option<WarningHandler>>,
    pub(crate) extensions: RefCell<Vec<Rc<dyn Any>>>,
    /// What the C interface keeps in the state.
    pub(crate) foreign_word: Cell<*mut std::ffi::c_void>,
    pub(crate) foreign_roots: [Slot; 3],
}

impl std::ops::Deref for State {
    type Target = World;

    #[inline(always)]
    fn deref(&self) -> &World {
        &self.world
    }
}

impl State {
    /// A state that is to live at `address`.
    pub(crate) fn new(address: *const State, source: Box<dyn Source>, version: Version, seed: u64) -> State {
        let world = World::new(source, seed);
        let main = Thread::new(&world, address.cast()).erase();
        main.data().status.set(Status::Active);
        main.data().fixed_calls.set(1);
        let base = Base(main.data().base.get());
        State {
            handlers: interpreter::HANDLERS.map(Cell::new),
            stack_limit: Cell::new(Base(main.data().limit.get())),
            base: Cell::new(base),
            top: Cell::new(base),
            thread: Cell::new(main),
            next: Cell::new(Next { pc: Pc::halt(), base }),
            hooks: Cell::new(0),
            invoke: Pc::invoke(),
            results: [Slot::new(Value::NIL), Slot::new(Value::NIL)],
            countdown: Cell::new(1),
            spills: [const { Cell::new(MaybeUninit::uninit()) }; _],
            version,
            main,
            registry: Table::with_capacity(&world, 4, 8).expect("a cell is never refused").erase(),
            metatables: Default::default(),
            memory_message: world.text("not enough memory").erase(),
            world,
            thrown: Slot::new(Value::NIL),
            handled: Cell::new(false),
            halted_by: Cell::new(None),
            request: Cell::new(None),
            depth: Cell::new(0),
            handling: Cell::new(0),
            stack_mark: Cell::new(0),
            unwinding: Cell::new(0),
            after_unwinding: Cell::new(Next { pc: Pc::halt(), base }),
            set_aside: RefCell::default(),
            trampoline: Cell::new(interpreter::plain_trampoline),
            period: Cell::new(interpreter::LONG_PERIOD),
            yielded: Cell::new(0),
            transfer: Cell::new((0, 0)),
            hook_wants_yield: Cell::new(false),
            budget_end: Cell::new(u64::MAX),
            slice_end: Cell::new(u64::MAX),
            metered: Cell::new(false),
            collate_by_locale: Cell::new(false),
            collector: Collector::default(),
            sightings: Default::default(),
            engine: OnceCell::new(),
            warnings: RefCell::new(None),
            extensions: RefCell::default(),
            foreign_word: Cell::new(std::ptr::null_mut()),
            foreign_roots: [Value::NIL; 3].map(Slot::new),
        }
    }

    /// Makes `value` the error being raised.
    pub(crate) fn throw(&self, value: Value<'_>) -> Error {
        self.thrown.set(value);
        self.handled.set(false);
        Error::Thrown
    }

    pub(crate) fn throw_text(&self, text: &[u8]) -> Error {
        self.string(text).map_or(Error::Memory, |text| self.throw(text.into()))
    }

    #[inline(always)]
    pub(crate) fn metatable_of(&self, value: Value<'_>) -> Option<Table<'static>> {
        match (value.erase().as_table(), value.erase().as_userdata()) {
            (Some(table), _) => table.metatable(),
            (_, Some(userdata)) => userdata.metatable(),
            _ => self.metatables[value.lua_type() as usize].get(),
        }
    }

    /// The `__name` of the value's metatable, cut to a length that a message can be copied with outside the heap.
    pub(crate) fn name_for_messages(&self, value: Value<'_>) -> Option<&[u8]> {
        const LONGEST: usize = 64 << 10;
        self.metamethod(value, Event::Name)
            .as_string()
            .map(|name| perilune_bytecode::up_to_zero(&name.as_bytes()[..name.len().min(LONGEST)]))
    }

    #[inline(always)]
    pub(crate) fn metamethod(&self, value: Value<'_>, event: Event) -> Value<'static> {
        self.metatable_of(value).map_or(Value::NIL, |metatable| metatable.handler(self, event))
    }

    #[inline]
    pub(crate) fn set_metatable(&self, value: Value<'_>, metatable: Option<Table<'_>>) {
        let object = if let Some(table) = value.as_table() {
            table.attach_metatable(self, metatable);
            table.object()
        } else if let Some(userdata) = value.as_userdata() {
            userdata.data().metatable.set(metatable.map(Table::erase));
            self.barrier(userdata.object(), metatable.into());
            userdata.object()
        } else {
            self.metatables[value.lua_type() as usize].set(metatable.map(Table::erase));
            return self.break_watch(Watch::Everything);
        };
        if metatable.is_some_and(|metatable| !metatable.handler(self, Event::Gc).is_nil())
            && !object.has(state::FINALIZABLE)
        {
            self.collector.list_for_finalization(self, object);
        }
    }

    /// The top frame of a thread, which is a native one.
    #[inline]
    pub(crate) fn top_frame(&self, thread: Thread<'_>) -> Activation {
        if thread.erase() == self.thread.get() {
            return Activation { base: self.base.get(), top: self.top.get(), pc: Pc::NONE };
        }
        Activation { base: Base(thread.data().base.get()), top: Base(thread.data().top.get()), pc: Pc::NONE }
    }

    #[inline(always)]
    fn save_frame(&self) {
        let data = self.thread.get().data();
        data.base.set(self.base.get().0);
        data.top.set(self.top.get().0);
    }

    #[inline(always)]
    fn load_frame(&self) {
        let data = self.thread.get().data();
        self.base.set(Base(data.base.get()));
        self.top.set(Base(data.top.get()));
        self.stack_limit.set(Base(data.limit.get()));
    }

    /// Makes another thread the running one. The caller sees to it that the present one stays reachable.
    #[inline(always)]
    pub(crate) fn switch_to(&self, thread: Thread<'_>) {
        self.save_frame();
        self.thread.replace(thread.erase()).touch(self);
        self.load_frame();
        if thread.data().hook_mask.get() != self.hooks.get() {
            self.update_hooks();
        }
    }

    #[cold]
    pub(crate) fn update_hooks(&self) {
        let mask = self.thread.get().data().hook_mask.get();
        if (self.hooks.replace(mask) == 0) != (mask == 0) {
            let handlers = if mask == 0 { &interpreter::HANDLERS } else { &interpreter::TRACING_HANDLERS };
            self.handlers.iter().zip(handlers).for_each(|(cell, &handler)| cell.set(handler));
            if mask == 0 {
                self.heap.attention.clear(reason::HOOKS)
            } else {
                self.heap.attention.request(reason::HOOKS)
            }
        }
    }

    /// Changes a thread's stack, keeping `base` and `top` right if it is the running one's.
    pub(crate) fn reshape_stack<T>(&self, change: impl FnOnce() -> T) -> T {
        self.save_frame();
        let result = change();
        self.load_frame();
        result
    }

    /// Makes room for `slots` more above the top, which may move the stack. It overdraws rather than fail.
    #[inline(always)]
    pub(crate) fn make_room(&self, slots: usize) {
        if self.top.get().plus(slots) > self.stack_limit.get() {
            self.overdraw_stack(slots);
        }
    }

    #[cold]
    fn overdraw_stack(&self, slots: usize) {
        let thread = self.thread.get();
        let needed = thread.index_of(self.top.get().0) + slots + HEADROOM;
        if needed > thread.capacity() {
            let capacity = needed.max(thread.capacity() + thread.capacity().min(256).max(thread.capacity() / 16));
            self.reshape_stack(|| thread.move_stack(self, capacity, true)).expect("an overdraft is granted");
        }
    }

    /// Lets a thread's frames reach the slot index `needed`. Returns `false` if that is too deep.
    #[inline(never)]
    pub(crate) fn grow_stack(&self, thread: Thread<'_>, needed: usize) -> Result<bool> {
        if needed > thread.most_slots() {
            return Ok(false);
        }
        if needed + HEADROOM > thread.capacity() {
            let capacity = (2 * thread.capacity()).clamp(needed + HEADROOM, thread.most_slots() + HEADROOM);
            self.reshape_stack(|| thread.move_stack(self, capacity, false))?;
        }
        Ok(true)
    }

    /// Starts or ends the extra depth that the running thread has while its overflow is handled.
    pub(crate) fn set_overflowed(&self, overflowed: bool) {
        let thread = self.thread.get();
        thread.data().overflowed.set(overflowed);
        thread.update_limit();
        self.stack_limit.set(Base(thread.data().limit.get()));
    }

    #[inline(always)]
    pub(crate) fn push(&self, value: Value<'_>) {
        self.make_room(1);
        // SAFETY: there is room.
        unsafe { self.top.get().set(value) };
        self.top.set(self.top.get().plus(1));
    }

    pub(crate) fn warn(&self, pieces: &[&[u8]]) {
        let handler = self.warnings.borrow().clone();
        if let Some(handler) = handler {
            pieces.iter().enumerate().for_each(|(index, piece)| handler(piece, index + 1 < pieces.len()));
        }
    }
}
