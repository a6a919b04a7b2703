//! Lua values and serde.

use std::collections::BTreeMap;

use perilune::serde::DeserializeOptions;
use perilune::{Lua, LuaSerdeExt, Result, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Dot,
    Circle(f64),
    Line(i8, u64),
    Group { members: Vec<Option<Shape>>, names: BTreeMap<String, ()> },
}

fn json(lua: &Lua, source: &str) -> Result<std::result::Result<String, String>> {
    let value: Value = lua.load(source).eval()?;
    let written = serde_json::to_string(&value.to_serializable().sort_keys(true)).map_err(|error| error.to_string());
    assert_eq!(
        lua.from_value::<serde_json::Value>(value).ok().map(|read| read.to_string()),
        written.clone().ok(),
        "{source}"
    );
    Ok(written)
}

#[test]
fn every_form_comes_back_the_same() -> Result<()> {
    let lua = Lua::new();
    let members = vec![Some(Shape::Dot), None, Some(Shape::Circle(0.5)), Some(Shape::Line(-1, 1 << 63))];
    let shape = Shape::Group { members, names: [("a".into(), ())].into() };
    assert_eq!(lua.from_value::<Shape>(lua.to_value(&shape)?)?, shape);
    assert_eq!(lua.from_value::<Shape>(Value::UserData(lua.create_ser_any_userdata(shape.clone())?))?, shape);
    assert_eq!(lua.load("return (...).Group.members[3].Circle").call::<f64>(lua.to_value(&shape)?)?, 0.5);
    Ok(())
}

#[test]
fn tables_are_sequences_or_maps() -> Result<()> {
    let lua = Lua::new();
    lua.globals().set("array", lua.array_metatable())?;
    let source = "{b = {1, 'two'}, a = {}, c = setmetatable({}, array)}";
    assert_eq!(json(&lua, source)?.unwrap(), r#"{"a":{},"b":[1,"two"],"c":[]}"#);
    let lenient = DeserializeOptions::new().deny_unsupported_types(false).deny_recursive_tables(false);
    let value = lua.load("local t = {n = 1, f = print}; t.t = t; return t").eval()?;
    assert_eq!(lua.from_value_with::<serde_json::Value>(value, lenient)?.to_string(), r#"{"n":1}"#);
    Ok(())
}

#[test]
fn detecting_mixed_tables_leaves_an_empty_one_a_sequence() -> Result<()> {
    let lua = Lua::new();
    let value: Value = lua.load("{ {}, {1, nil, 3}, {1, x = 2} }").eval()?;
    let written = serde_json::to_string(&value.to_serializable().detect_mixed_tables(true).sort_keys(true));
    assert_eq!(written.unwrap(), r#"[[],[1,null,3],{"1":1,"x":2}]"#);
    let options = DeserializeOptions::new().detect_mixed_tables(true);
    assert_eq!(lua.from_value_with::<serde_json::Value>(lua.load("{}").eval()?, options)?.to_string(), "[]");
    Ok(())
}

#[test]
fn what_has_no_end_is_refused() -> Result<()> {
    let lua = Lua::new();
    let sparse = "local t = setmetatable({}, array); for n = 60, 0, -1 do t[1 << n] = 1 end; return #t > 1 << 30 and t or {print}";
    lua.globals().set("array", lua.array_metatable())?;
    assert!(json(&lua, sparse)?.is_err());
    for (source, complaint) in [
        ("{print}", "cannot serialize <function>"),
        ("local t = {}; t[1] = t; return t", "recursive table"),
        ("local t; for _ = 1, 100000 do t = {t} end; return t", "recursion limit"),
    ] {
        assert!(json(&lua, source)?.unwrap_err().contains(complaint), "{source}");
    }
    Ok(())
}
