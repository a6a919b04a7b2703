//! `Debug` for values: `{:?}` names the handle, and `{:#?}` writes the contents much as a constructor would.

use std::ffi::c_void;
use std::fmt::{Debug, Formatter, Result};

use hashbrown::HashSet;

use crate::{AnyUserData, Function, LuaString, MetaMethod, Table, Value};

/// Tables nested deeper than this are shown by address.
const DEEPEST: usize = 64;

impl Debug for Value {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self {
            _ if out.alternate() => write_value(self, out, 0, &mut HashSet::new()),
            Value::Nil => out.write_str("Nil"),
            Value::Boolean(boolean) => write!(out, "Boolean({boolean})"),
            Value::LightUserData(pointer) => pointer.fmt(out),
            Value::Integer(integer) => write!(out, "Integer({integer})"),
            Value::Number(float) => write!(out, "Number({float})"),
            Value::String(string) => write!(out, "String({string:?})"),
            Value::Table(table) => table.fmt(out),
            Value::Function(function) => function.fmt(out),
            Value::Thread(thread) => thread.fmt(out),
            Value::UserData(userdata) => userdata.fmt(out),
            Value::Error(error) => write!(out, "Error({error:?})"),
            Value::Other(handle) => write!(out, "Other({handle:?})"),
        }
    }
}

impl Debug for Table {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        if out.alternate() { Value::Table(self.clone()).fmt(out) } else { write!(out, "Table({:?})", self.0) }
    }
}

impl Debug for AnyUserData {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        if !out.alternate() {
            return write!(out, "AnyUserData({:?})", self.0);
        }
        let describe = |event: MetaMethod| {
            self.raw_metatable()?.raw_get::<Function>(event.name()).ok()?.call::<LuaString>(self).ok()
        };
        match (describe(MetaMethod::ToDebugString).or_else(|| describe(MetaMethod::ToString)), self.type_name()) {
            (Some(text), _) => write!(out, "{}", text.display()),
            (None, Ok(name)) => write!(out, "{}: {:p}", name.display(), self.to_pointer()),
            (None, Err(_)) => write!(out, "userdata: {:p}", self.to_pointer()),
        }
    }
}

fn write_value(value: &Value, out: &mut Formatter<'_>, depth: usize, seen: &mut HashSet<*const c_void>) -> Result {
    match value {
        Value::String(string) => write!(out, "{string:?}"),
        Value::Table(table) if depth < DEEPEST && seen.insert(table.to_pointer()) => {
            write_table(table, out, depth, seen)
        }
        Value::UserData(userdata) => userdata.fmt(out),
        Value::Error(error) => write!(out, "{error:?}"),
        _ if value.weak_lua().is_some() => write!(out, "{}: {:p}", value.type_name(), value.to_pointer()),
        _ => out.write_str(&value.to_string().unwrap_or_default()),
    }
}

fn as_name(key: &Value) -> Option<String> {
    let name = key.as_string()?.to_string_lossy();
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    is_name.then_some(name)
}

fn write_table(table: &Table, out: &mut Formatter<'_>, depth: usize, seen: &mut HashSet<*const c_void>) -> Result {
    let mut entries: Vec<(Value, Value)> = table.pairs().flatten().collect();
    if entries.is_empty() {
        return out.write_str("{}");
    }
    entries.sort_by(|left, right| left.0.order_as_key(&right.0));
    let is_sequence = entries.iter().zip(1..).all(|((key, _), index)| key.as_integer() == Some(index));
    let indent = "  ".repeat(depth);
    writeln!(out, "{{")?;
    for (key, value) in &entries {
        write!(out, "{indent}  ")?;
        if let Some(name) = as_name(key) {
            write!(out, "{name} = ")?;
        } else if !is_sequence {
            write!(out, "[")?;
            write_value(key, out, DEEPEST, seen)?;
            write!(out, "] = ")?;
        }
        write_value(value, out, depth + 1, seen)?;
        writeln!(out, ",")?;
    }
    write!(out, "{indent}}}")
}
