//! A prototype as one state holds it: its constants as values, and its code once it has been called.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ptr::NonNull;
use std::sync::Arc;

use foldhash::HashMap;
use perilune_bytecode::{Constant, Prototype, Varargs};

use crate::code::{Code, Instr};
use crate::heap::{Header, Kind, OutOfMemory, handle};
use crate::string::{LONGEST_SHORT, Str};
use crate::table::ShapeId;
use crate::value::{Stored, Value};
use crate::world::World;

#[repr(C)]
pub struct ProtoData {
    header: Header,
    frame_slots: u16,
    /// How many arguments spare a call from any adjusting: the parameters, or more than there can be.
    pub(crate) arity: u32,
    /// The frame's size in bytes. Until the code is lowered it is more than any stack has.
    pub(crate) frame_bytes: Cell<u32>,
    pub(crate) heat: Cell<u16>,
    /// How many closures have been made of it, up to 255.
    pub(crate) closures: Cell<u8>,
    /// Where the interpreter starts.
    pub(crate) entry: Cell<*const Instr>,
    /// Where compiled callers start.
    pub(crate) machine_code: Cell<usize>,
    parts: NonNull<Parts>,
}

/// About what the allocator adds to the half-dozen blocks that a function has outside the heap.
const ALLOCATOR_OVERHEAD: usize = 128;
/// What the allocator and an `Arc` add to the text of a constant.
const TEXT_OVERHEAD: usize = 32;
/// A function up to this size may overdraw the memory limit, like any small object.
const NEVER_REFUSED: usize = 16 << 10;

struct Parts {
    prototype: Arc<Prototype>,
    constants: Box<[Stored]>,
    children: Box<[Proto<'static>]>,
    code: OnceCell<Code>,
    pinned_shapes: RefCell<Vec<ShapeId>>,
    attachment: OnceCell<Box<dyn Any>>,
    bytes: usize,
}

handle! {
    /// The code that closures share.
    Proto, ProtoData
}

impl<'a> Proto<'a> {
    pub(crate) fn new(world: &'a World, prototype: &Arc<Prototype>) -> Result<Self, OutOfMemory> {
        Proto::build(world, prototype, &mut HashMap::default())
    }

    /// Equal long constants of one chunk become one string, as in the reference.
    fn build<'p>(
        world: &'a World,
        prototype: &'p Arc<Prototype>,
        long_strings: &mut HashMap<&'p [u8], Str<'a>>,
    ) -> Result<Self, OutOfMemory> {
        let text = |constant: &Constant| match constant {
            Constant::String(bytes) => bytes.len() + TEXT_OVERHEAD,
            _ => 0,
        };
        // All the functions of a chunk share its name, which may be its whole source.
        let name = if prototype.line_defined == 0 { prototype.source.as_deref().map_or(0, <[u8]>::len) } else { 0 };
        let bytes = size_of::<Parts>()
            + size_of::<Prototype>()
            + ALLOCATOR_OVERHEAD
            + name
            + 4 * (prototype.code.capacity() + prototype.lines.capacity())
            + 16 * prototype.children.len()
            + 32 * (prototype.locals.len() + prototype.upvalues.len())
            + prototype.constants.iter().map(|constant| 40 + text(constant)).sum::<usize>();
        if world.heap.is_overdrawn() || (bytes > NEVER_REFUSED && !world.heap.has_room_for(bytes)) {
            return Err(OutOfMemory);
        }
        let mut constant = |constant: &'p Constant| {
            let value: Value<'_> = match constant {
                Constant::Nil => Value::NIL,
                Constant::Boolean(boolean) => (*boolean).into(),
                Constant::Integer(integer) => (*integer).into(),
                Constant::Float(float) => (*float).into(),
                Constant::String(bytes) if bytes.len() <= LONGEST_SHORT => world.string(bytes)?.into(),
                Constant::String(bytes) => {
                    let string = long_strings.get(&**bytes).map_or_else(|| world.string(bytes), |&known| Ok(known))?;
                    long_strings.insert(bytes, string);
                    string.into()
                }
            };
            Ok(value.erase())
        };
        let mut constants = Vec::new();
        constants.try_reserve_exact(prototype.constants.len()).map_err(|_| OutOfMemory)?;
        for each in &prototype.constants {
            constants.push(constant(each)?);
        }
        let children =
            prototype.children.iter().map(|child| Proto::build(world, child, long_strings).map(Proto::erase));
        let children = children.collect::<Result<_, _>>()?;
        let parts = Box::new(Parts {
            prototype: prototype.clone(),
            constants: constants.into(),
            children,
            code: OnceCell::new(),
            pinned_shapes: RefCell::default(),
            attachment: OnceCell::new(),
            bytes,
        });
        let data = world.heap.allocate(size_of::<ProtoData>()) as *mut ProtoData;
        // SAFETY: the memory is new and of the right size.
        let proto = unsafe {
            data.write(ProtoData {
                header: Header::new(Kind::Proto, size_of::<ProtoData>()),
                arity: if prototype.varargs == Varargs::None { prototype.parameters.into() } else { u32::MAX },
                frame_bytes: Cell::new(i32::MAX as u32),
                entry: Cell::new(std::ptr::null()),
                machine_code: Cell::new(world.interpreted_entry.get()),
                heat: Cell::new(0),
                closures: Cell::new(0),
                frame_slots: u16::from(prototype.frame_size) + 2,
                parts: NonNull::from(Box::leak(parts)),
            });
            Proto::from_address(data as usize)
        };
        world.owners.borrow_mut().push(proto.object());
        world.heap.count_external(bytes as isize);
        Ok(proto)
    }

    #[inline(always)]
    fn parts(self) -> &'a Parts {
        // SAFETY: the parts live as long as the proto.
        unsafe { self.data().parts.as_ref() }
    }

    #[inline(always)]
    pub fn prototype(self) -> &'a Arc<Prototype> {
        &self.parts().prototype
    }

    #[inline(always)]
    pub fn constants(self) -> &'a [Value<'a>] {
        &self.parts().constants
    }

    #[inline(always)]
    pub fn children(self) -> &'a [Proto<'a>] {
        &self.parts().children
    }

    /// How many closures have been made of it, up to 255.
    pub fn closures_made(self) -> u8 {
        self.data().closures.get()
    }

    /// The registers of a frame: the prototype's, and two for the interpreter's own use.
    #[inline(always)]
    pub fn frame_slots(self) -> usize {
        self.data().frame_slots.into()
    }

    /// The slots that a call needs, which is more than a frame's if compiled code has inlined others.
    #[inline(always)]
    pub(crate) fn reach(self) -> usize {
        self.data().frame_bytes.get() as usize / 16
    }

    /// The code, if the function has been called.
    #[inline(always)]
    pub fn code(self) -> Option<&'a Code> {
        self.parts().code.get()
    }

    pub(crate) fn set_code(self, world: &World, code: Code) {
        world.heap.count_hidden(code.bytes() as isize);
        self.data().entry.set(self.parts().code.get_or_init(|| code).start());
        self.data().frame_bytes.set(16 * self.frame_slots() as u32);
    }

    /// What the execution engine keeps about this function. It is dropped with it.
    pub fn attachment(self) -> &'a OnceCell<Box<dyn Any>> {
        &self.parts().attachment
    }

    /// Keeps a live shape for as long as this function, whose code gives it to tables.
    pub(crate) fn pin_shape(self, world: &World, shape: ShapeId) {
        let mut pinned = self.parts().pinned_shapes.borrow_mut();
        if !pinned.iter().rev().take(32).any(|&known| known == shape) {
            world.shapes.pin(&world.heap, shape);
            pinned.push(shape);
        }
    }

    /// # Safety
    /// The proto is dead, and this is its last use.
    pub(crate) unsafe fn destroy(self, world: &World) {
        // SAFETY: the parts came from a box.
        let parts = unsafe { Box::from_raw(self.data().parts.as_ptr()) };
        parts.pinned_shapes.borrow().iter().for_each(|&shape| world.shapes.unpin(shape));
        world.heap.count_external(-(parts.bytes as isize));
        world.heap.count_hidden(-(parts.code.get().map_or(0, Code::bytes) as isize));
    }
}
