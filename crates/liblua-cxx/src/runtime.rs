//! Throwing and holding exceptions, through the functions and layouts of the Itanium C++ ABI.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

use perilune_capi::Exception;

unsafe extern "C" {
    pub fn __gxx_personality_v0();
    fn __cxa_allocate_exception(size: usize) -> *mut *const c_void;
    fn __cxa_begin_catch(exception: usize) -> *const c_void;
    fn __cxa_end_catch();

    #[link_name = "_ZTISt9exception"]
    pub static STANDARD_EXCEPTION_TYPE: TypeInfo;
    #[link_name = "_ZTVN10__cxxabiv117__class_type_infoE"]
    static CLASS_TYPE_METHODS: [usize; 3];
    #[link_name = "_ZTVN10__cxxabiv119__pointer_type_infoE"]
    static POINTER_TYPE_METHODS: [usize; 3];

    #[link_name = "_ZSt17current_exceptionv"]
    fn current_exception() -> ReturnedInMemory;
    #[link_name = "_ZNSt15__exception_ptr13exception_ptrD1Ev"]
    fn destroy_exception_pointer(pointer: &mut ExceptionPointer);
}

unsafe extern "C-unwind" {
    fn __cxa_throw(object: *mut *const c_void, kind: &'static PointerTypeInfo, destructor: *const c_void) -> !;
    #[link_name = "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE"]
    fn rethrow_exception(pointer: &mut ExceptionPointer) -> !;
}

/// `std::type_info`. An object points two words into its class's table of methods.
#[repr(C)]
pub struct TypeInfo {
    methods: *const usize,
    name: *const c_char,
}

// SAFETY: it points only to constants.
unsafe impl Sync for TypeInfo {}

/// `abi::__pointer_type_info`
#[repr(C)]
pub struct PointerTypeInfo {
    pointer: TypeInfo,
    qualifiers: u32,
    target: &'static TypeInfo,
}

const fn type_info(methods: *const [usize; 3], name: &'static CStr) -> TypeInfo {
    TypeInfo { methods: methods.cast::<usize>().wrapping_add(2), name: name.as_ptr() }
}

static LUA_ERROR_TARGET: TypeInfo = type_info(&raw const CLASS_TYPE_METHODS, c"11lua_longjmp");

/// `lua_longjmp *`, which is what the reference throws, and what some hosts catch by name in order to pass it on.
pub static LUA_ERROR_TYPE: PointerTypeInfo = PointerTypeInfo {
    pointer: type_info(&raw const POINTER_TYPE_METHODS, c"P11lua_longjmp"),
    qualifiers: 0,
    target: &LUA_ERROR_TARGET,
};

/// The exception carries nothing, since the error itself waits with the call that is being left.
pub fn throw_lua_error() -> ! {
    // SAFETY: the object has the size of its type, which is a pointer, and so needs no destructor.
    unsafe {
        let object = __cxa_allocate_exception(size_of::<*const c_void>());
        object.write(std::ptr::from_ref(&LUA_ERROR_TARGET).cast());
        __cxa_throw(object, &LUA_ERROR_TYPE, std::ptr::null())
    }
}

/// `std::exception_ptr`, which keeps an exception alive. It is null for one that another language has thrown.
#[repr(transparent)]
struct ExceptionPointer(*mut c_void);

impl Drop for ExceptionPointer {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `current_exception`.
        unsafe { destroy_exception_pointer(self) };
    }
}

/// C++ returns a class that has a destructor through memory, which C does only with something larger than two words.
#[repr(C)]
struct ReturnedInMemory {
    pointer: ExceptionPointer,
    padding: MaybeUninit<[usize; 2]>,
}

struct Held {
    pointer: ExceptionPointer,
    message: Option<Vec<u8>>,
}

impl Exception for Held {
    fn message(&self) -> Option<&[u8]> {
        self.message.as_deref()
    }

    fn rethrow(mut self: Box<Self>) {
        if !self.pointer.0.is_null() {
            // SAFETY: the pointer holds an exception. C++ passes it by address, and leaves its destruction to us.
            unsafe { rethrow_exception(&mut self.pointer) }
        }
    }
}

/// Runs an empty handler.
///
/// # Safety
/// The exception has just been caught, as for the two functions below.
pub unsafe fn discard(exception: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        __cxa_begin_catch(exception);
        __cxa_end_catch();
    }
}

/// Takes an exception that has been caught as a `std::exception`.
pub unsafe fn take_standard(exception: usize) -> Box<dyn Exception> {
    /// The methods of `std::exception`.
    #[repr(C)]
    struct Methods {
        destructors: [usize; 2],
        what: unsafe extern "C" fn(*const c_void) -> *const c_char,
    }
    // SAFETY: the handler is given the address of the `std::exception`, which starts with that of its methods.
    unsafe {
        let object = __cxa_begin_catch(exception);
        let message = (object.cast::<&Methods>().read().what)(object);
        end_handler((!message.is_null()).then(|| CStr::from_ptr(message).to_bytes().to_vec()))
    }
}

pub unsafe fn take_any(exception: usize) -> Box<dyn Exception> {
    // SAFETY: the caller's promise.
    unsafe {
        __cxa_begin_catch(exception);
        end_handler(None)
    }
}

unsafe fn end_handler(message: Option<Vec<u8>>) -> Box<dyn Exception> {
    // SAFETY: the caller has begun a handler.
    unsafe {
        let pointer = current_exception().pointer;
        __cxa_end_catch();
        Box::new(Held { pointer, message })
    }
}
