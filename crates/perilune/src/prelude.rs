//! The common names, with `Lua` in front of those that would clash with a host's own.

pub use crate::chunk::{AsChunk as AsLuaChunk, Chunk as LuaChunk, ChunkMode as LuaChunkMode};
pub use crate::function::{FunctionInfo as LuaFunctionInfo, LuaNativeFn, LuaNativeFnMut};
#[cfg(feature = "serde")]
pub use crate::serde::{
    DeserializeOptions as LuaDeserializeOptions, LuaSerdeExt, SerializableValue as LuaSerializableValue,
    SerializeOptions as LuaSerializeOptions,
};
pub use crate::state::{GcGenParams as LuaGcGenParams, GcIncParams as LuaGcIncParams, GcMode as LuaGcMode};
pub use crate::table::{TablePairs as LuaTablePairs, TableSequence as LuaTableSequence};
pub use crate::thread::{
    ThreadEvent as LuaThreadEvent, ThreadStatus as LuaThreadStatus, ThreadTriggers as LuaThreadTriggers,
};
pub use crate::userdata::UserDataMetatable as LuaUserDataMetatable;
pub use crate::{
    AnyUserData as LuaAnyUserData, BorrowedBytes as LuaBorrowedBytes, BorrowedStr as LuaBorrowedStr,
    Either as LuaEither, Error as LuaError, ErrorContext as LuaErrorContext, ExternalError as LuaExternalError,
    ExternalResult as LuaExternalResult, FromLua, FromLuaMulti, Function as LuaFunction,
    HookTriggers as LuaHookTriggers, Integer as LuaInteger, InterruptHandle as LuaInterruptHandle, IntoLua,
    IntoLuaMulti, LightUserData as LuaLightUserData, Lua, LuaOptions, LuaString, MetaMethod as LuaMetaMethod,
    MultiValue as LuaMultiValue, Nil as LuaNil, Number as LuaNumber, ObjectLike as LuaObjectLike,
    Progress as LuaProgress, RegistryKey as LuaRegistryKey, Result as LuaResult, Sandbox as LuaSandbox,
    StdLib as LuaStdLib, StopReason as LuaStopReason, Table as LuaTable, Thread as LuaThread, Traced as LuaTraced,
    UserData as LuaUserData, UserDataFields as LuaUserDataFields, UserDataMethods as LuaUserDataMethods,
    UserDataOwned as LuaUserDataOwned, UserDataRef as LuaUserDataRef, UserDataRefMut as LuaUserDataRefMut,
    UserDataRegistry as LuaUserDataRegistry, Value as LuaValue, Variadic as LuaVariadic, Version as LuaVersion,
    VmState as LuaVmState, WeakLua,
};
#[cfg(feature = "async")]
pub use crate::{function::LuaNativeAsyncFn, thread::AsyncThread as LuaAsyncThread};
