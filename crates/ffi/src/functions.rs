//! The functions of the library's table, and the methods of callbacks.

use std::ffi::CStr;

use perilune_platform::library::{Library, Scope, Symbols};
use perilune_platform::{Error, names};
use perilune_runtime::{Cdata, Event, Intrinsic, Lua, Native, NativeFn, Outcome, Result, Table, Value};

use crate::data::{self, denoted};
use crate::namespace;
use crate::parser::Parameter;
use crate::place::Place;
use crate::problem::{Checked, Problem, UNSIZED};
use crate::rules::Mode;
use crate::scalar::{Number, Scalar};
use crate::state::{Ffi, code};
use crate::store::Converter;
use crate::types::{Field, Kind, Member, TypeId};

macro_rules! functions {
    ($($variant:ident $name:literal $code:ident,)*) => {
        /// The functions of the library's table. Each has its number as its upvalue.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function { $($variant,)* }

        const FUNCTIONS: &[(Function, &str, NativeFn)] = &[$((Function::$variant, $name, code!($code)),)*];
    };
}

functions! {
    Abi "abi" abi,
    Alignof "alignof" alignof,
    Cast "cast" cast,
    Cdef "cdef" cdef,
    Copy "copy" copy,
    Errno "errno" errno,
    Fill "fill" fill,
    Gc "gc" gc,
    Istype "istype" istype,
    Load "load" load,
    Metatype "metatype" metatype,
    New "new" new,
    Offsetof "offsetof" offsetof,
    Sizeof "sizeof" sizeof,
    String "string" string,
    Typeof "typeof" type_of,
}

impl Function {
    pub fn of(native: Native<'_>) -> Option<Function> {
        if native.intrinsic() != Intrinsic::Ffi {
            return None;
        }
        Some(FUNCTIONS.get(native.upvalue(0)?.as_integer()? as usize)?.0)
    }
}

/// Data of up to this size may overdraw the memory limit until the next safepoint.
const NEVER_REFUSED: usize = 1024;

const INVALID_TYPE: &str = "invalid C type";

pub unsafe fn create<'a>(lua: &'a Lua<'_>, ffi: &Ffi) -> Result<Table<'a>> {
    let library = Table::with_capacity(lua, 0, FUNCTIONS.len() + 3)?;
    for &(function, name, code) in FUNCTIONS {
        library.set_named(lua, name, ffi.native(lua, code, Intrinsic::Ffi, &[(function as i64).into()]))?;
    }
    library.set_named(lua, "C", namespace::create(lua, ffi, Symbols::GLOBAL)?)?;
    library.set_named(lua, "os", lua.text(names::SYSTEM))?;
    library.set_named(lua, "arch", lua.text(names::PROCESSOR))?;

    let methods = Table::new(lua);
    methods.set_named(lua, "free", ffi.native(lua, code!(free_callback), Intrinsic::None, &[]))?;
    methods.set_named(lua, "set", ffi.native(lua, code!(set_callback), Intrinsic::None, &[]))?;
    let metatable = Table::new(lua);
    metatable.set_named(lua, Event::Index.name(), methods)?;
    ffi.set_metatype(lua, Kind::Function(0), metatable);
    Ok(library)
}

fn check_cdata<'a>(lua: &'a Lua<'_>, index: usize) -> Result<Cdata<'a>> {
    lua.arg(index).as_cdata().ok_or_else(|| lua.type_error(index, "cdata"))
}

/// The type that the first argument spells, stands for, or has.
fn check_type(lua: &Lua<'_>, ffi: &Ffi, parameters: &[Parameter<'_>]) -> Checked<TypeId> {
    let value = lua.arg(1);
    if let Some(source) = value.as_string() {
        return ffi.parse_type(lua, source.as_bytes(), parameters);
    }
    Ok(type_of_cdata(value).ok_or_else(|| lua.type_error(1, "C type"))?)
}

/// The same, with a reference taken for what it refers to.
fn check_referent(lua: &Lua<'_>, ffi: &Ffi) -> Checked<TypeId> {
    Ok(ffi.types.content(check_type(lua, ffi, &[])?).ctype)
}

fn type_of_cdata(value: Value<'_>) -> Option<TypeId> {
    denoted(value).or_else(|| Some(TypeId(value.as_cdata()?.ctype())))
}

/// What the arguments after a declaration put in the place of each `$`.
fn parameters<'a>(lua: &'a Lua<'_>) -> Result<Vec<Parameter<'a>>> {
    let parameter = |index| {
        let value = lua.arg(index);
        match (value.as_string(), value.as_number(), type_of_cdata(value)) {
            (Some(name), ..) => Ok(Parameter::Name(name.as_bytes())),
            (_, Some(number), _) => Ok(Parameter::Integer(number.to_float() as i64)),
            (.., Some(ctype)) => Ok(Parameter::Type(ctype)),
            _ => Err(lua.type_error(index, "type parameter")),
        }
    };
    (2..=lua.count()).map(parameter).collect()
}

pub unsafe fn argument_as(lua: &Lua<'_>, ffi: &Ffi, index: usize, ctype: TypeId) -> Checked<Number> {
    let converted = Converter { lua, ffi }.scalar(ctype, lua.check_any(index)?, Mode::Implicit);
    converted.map_err(|problem| problem.in_argument(index))
}

unsafe fn check_integer(lua: &Lua<'_>, ffi: &Ffi, index: usize) -> Checked<i64> {
    argument_as(lua, ffi, index, TypeId::INT64).map(Number::to_signed)
}

unsafe fn check_length(lua: &Lua<'_>, ffi: &Ffi, index: usize) -> Checked<usize> {
    usize::try_from(check_integer(lua, ffi, index)?).map_err(|_| Problem::argument(index, "invalid length"))
}

pub unsafe fn check_pointer(lua: &Lua<'_>, ffi: &Ffi, index: usize, ctype: TypeId) -> Checked<*mut u8> {
    Ok(std::ptr::with_exposed_provenance_mut(argument_as(lua, ffi, index, ctype)?.to_unsigned() as usize))
}

unsafe fn cdef(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    ffi.declare(lua, lua.check_string(1)?.as_bytes(), &parameters(lua)?)?;
    Ok(lua.results(0)?)
}

unsafe fn type_of(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let ctype = check_type(lua, ffi, &parameters(lua)?)?;
    Ok(lua.give(Ffi::type_object(lua, ctype)?)?)
}

unsafe fn new(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    construct(lua, ffi, check_type(lua, ffi, &[])?)
}

/// Makes C data from the arguments after the first.
pub unsafe fn construct(lua: &mut Lua<'_>, ffi: &Ffi, ctype: TypeId) -> Checked<Outcome> {
    let types = &ffi.types;
    let mut count = None;
    let mut size = types.size(ctype);
    if size.is_none() && types.variable_size(ctype).is_some() {
        let length = check_integer(lua, ffi, 2)?;
        size = types.size_with(ctype, length);
        count = Some(length as u32);
    }
    let size = size.ok_or(UNSIZED)?;
    if size as usize > NEVER_REFUSED {
        lua.reserve_memory(size as usize)?;
    }
    let (cdata, address) = ffi.allocate(lua, ctype, size)?;
    let values = (2 + usize::from(count.is_some())..lua.count() + 1).map(|index| lua.arg(index));
    Converter { lua, ffi }.construct(Place { ctype, address }, count, values)?;
    ffi.inherit_finalizer(lua, cdata);
    Ok(lua.give(cdata)?)
}

unsafe fn cast(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let ctype = check_type(lua, ffi, &[])?;
    let scalar = ffi.types.scalar(ctype).ok_or_else(|| Problem::argument(1, INVALID_TYPE))?;
    let value = lua.check_any(2)?;
    if value.as_cdata().is_some_and(|cdata| cdata.ctype() == ctype.0) {
        return Ok(lua.give(value)?);
    }
    let (cdata, address) = ffi.allocate(lua, ctype, scalar.size().into())?;
    Converter { lua, ffi }
        .initialise(Field::whole(ctype), address, value, Mode::Cast)
        .map_err(|it| it.in_argument(2))?;
    Ok(lua.give(cdata)?)
}

unsafe fn metatype(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let ctype = check_type(lua, ffi, &[])?;
    let metatable = lua.check_table(2)?;
    let kind @ (Kind::Record(_) | Kind::Complex(_) | Kind::Vector { .. }) = ffi.types.kind(ctype) else {
        return Err(Problem::argument(1, INVALID_TYPE));
    };
    if !ffi.set_metatype(lua, kind, metatable) {
        return Err("cannot change a protected metatable".into());
    }
    Ok(lua.give(Ffi::type_object(lua, ctype)?)?)
}

unsafe fn gc(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let cdata = check_cdata(lua, 1)?;
    let finalizer = lua.check_any(2)?;
    let kind = ffi.types.kind(TypeId(cdata.ctype()));
    if !matches!(kind, Kind::Pointer { .. } | Kind::Reference(_) | Kind::Record(_) | Kind::Array { .. }) {
        return Err(Problem::argument(1, INVALID_TYPE));
    }
    ffi.replace_finalizer(lua, cdata, finalizer);
    Ok(lua.give(cdata)?)
}

unsafe fn sizeof(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let types = &ffi.types;
    let ctype = check_referent(lua, ffi)?;
    let size = match lua.arg(1).as_cdata().and_then(|cdata| data::variable_size(types, cdata)) {
        Some(own) => Some(own as u32),
        None if types.variable_size(ctype).is_some() => types.size_with(ctype, check_integer(lua, ffi, 2)?),
        None => types.size(ctype),
    };
    Ok(lua.give(size.map(i64::from))?)
}

unsafe fn alignof(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    Ok(lua.give(i64::from(ffi.types.alignment(check_referent(lua, ffi)?)))?)
}

unsafe fn offsetof(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let record = ffi.types.record_of(check_referent(lua, ffi)?);
    let name = lua.check_string(2)?.as_bytes();
    let Some(Member::Field(field)) = record.and_then(|record| record.members.get(name).copied()) else {
        return Ok(lua.results(0)?);
    };
    lua.push(i64::from(field.offset));
    let Some(bits) = field.bits else { return Ok(lua.results(1)?) };
    lua.push(i64::from(bits.position));
    lua.push(i64::from(bits.width));
    Ok(lua.results(3)?)
}

unsafe fn istype(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let types = &ffi.types;
    let wanted = check_referent(lua, ffi)?;
    let actual = type_of_cdata(lua.check_any(2)?);
    Ok(lua.give(actual.is_some_and(|actual| types.is_instance(wanted, types.content(actual).ctype)))?)
}

unsafe fn errno(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let before = Error::last().0;
    if lua.count() > 0 {
        Error(check_integer(lua, ffi, 1)? as i32).make_last();
    }
    Ok(lua.give(i64::from(before))?)
}

unsafe fn string(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let is_terminated = lua.arg(2).is_nil();
    let start = check_pointer(
        lua,
        ffi,
        1,
        if is_terminated { TypeId::CONST_CHAR_POINTER } else { TypeId::CONST_VOID_POINTER },
    )?;
    let given = if is_terminated { None } else { Some(check_length(lua, ffi, 2)?) };
    let length = match given {
        Some(0) => return Ok(lua.give(lua.text(""))?),
        _ if start.is_null() => return Err(Problem::argument(1, "null pointer")),
        Some(length) => length,
        None => CStr::from_ptr(start.cast()).count_bytes(),
    };
    if length > NEVER_REFUSED {
        lua.reserve_memory(length)?;
    }
    Ok(lua.give(lua.string(std::slice::from_raw_parts(start, length))?)?)
}

unsafe fn copy(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let to = check_pointer(lua, ffi, 1, TypeId::VOID_POINTER)?;
    let from = check_pointer(lua, ffi, 2, TypeId::CONST_VOID_POINTER)?;
    let length = match lua.arg(2).as_string() {
        Some(text) if lua.count() == 2 => text.len() + 1,
        _ => check_length(lua, ffi, 3)?,
    };
    to.copy_from(from, length);
    Ok(lua.results(0)?)
}

unsafe fn fill(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let to = check_pointer(lua, ffi, 1, TypeId::VOID_POINTER)?;
    let length = check_length(lua, ffi, 2)?;
    let byte = if lua.arg(3).is_nil() { 0 } else { check_integer(lua, ffi, 3)? as u8 };
    to.write_bytes(byte, length);
    Ok(lua.results(0)?)
}

impl Ffi {
    /// The answer of `ffi.abi`.
    pub fn has_abi(parameter: &[u8]) -> bool {
        match parameter {
            b"32bit" => usize::BITS == 32,
            b"64bit" | b"gc64" => usize::BITS == 64,
            b"le" => cfg!(target_endian = "little"),
            b"be" => cfg!(target_endian = "big"),
            b"win" => names::SYSTEM == "Windows",
            _ => matches!(parameter, b"fpu" | b"hardfp"),
        }
    }
}

unsafe fn abi(lua: &mut Lua<'_>, _: &Ffi) -> Checked<Outcome> {
    Ok(lua.give(Ffi::has_abi(lua.check_string(1)?.as_bytes()))?)
}

unsafe fn load(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    const LONGEST_PATH: usize = 4096;
    let name = lua.check_string(1)?.as_bytes();
    if name.len() > LONGEST_PATH {
        return Err(format!("{}: file name too long", crate::problem::shown(name)).into());
    }
    let scope = if lua.arg(2).is_truthy() { Scope::Global } else { Scope::Local };
    let library = Library::open_by_name(name, scope).map_err(namespace::complaint)?;
    let handle = library.symbols();
    let mut libraries = ffi.libraries.borrow_mut();
    if libraries.iter().all(|known| known.symbols().0 != handle.0) {
        libraries.push(library);
    }
    Ok(lua.give(namespace::create(lua, ffi, handle)?)?)
}

/// Where the function pointer is that a callback's method has been called on.
unsafe fn check_callback(lua: &Lua<'_>, ffi: &Ffi) -> Checked<Place> {
    let place = Place::of(&ffi.types, check_cdata(lua, 1)?);
    if ffi.types.scalar(place.ctype) == Some(Scalar::ADDRESS) { Ok(place) } else { Err("bad callback".into()) }
}

unsafe fn free_callback(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let pointer = check_callback(lua, ffi)?;
    ffi.callbacks.replace(lua, pointer.decayed(&ffi.types), None)?;
    Scalar::ADDRESS.write(pointer.address, Number::Signed(0));
    Ok(lua.results(0)?)
}

unsafe fn set_callback(lua: &mut Lua<'_>, ffi: &Ffi) -> Checked<Outcome> {
    let pointer = check_callback(lua, ffi)?;
    ffi.callbacks.replace(lua, pointer.decayed(&ffi.types), Some(lua.check_function(2)?))?;
    Ok(lua.results(0)?)
}
