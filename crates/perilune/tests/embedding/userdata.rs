//! Fields, methods, borrows, and values that the collector traces.

use perilune::prelude::*;
use perilune::{AnyUserData, Error, Function, MetaMethod, Result, Traced, UserDataRef, Value};

use crate::{Drops, Token, root};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Point(i64);

impl LuaUserData for Point {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        fields.add_field("kind", "point");
        fields.add_field_method_get("x", |_, this| Ok(this.0));
        fields.add_field_method_set("x", |_, this, x| {
            this.0 = x;
            Ok(())
        });
        fields.add_field_function_get("tag", |_, this| this.user_value::<Value>());
        fields.add_field_function_set("tag", |_, this, tag: Value| this.set_user_value(tag));
    }

    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_function("new", |_, x| Ok(Point(x)));
        methods.add_method("reading", |_, _, inner: Function| inner.call::<()>(()));
        methods.add_method_mut("writing", |_, _, inner: Function| inner.call::<()>(()));
        methods.add_method_once("consume", |_, this, ()| Ok(this.0));
        methods.add_meta_method(MetaMethod::Add, |_, this, other: UserDataRef<Point>| Ok(Point(this.0 + other.0)));
        methods.add_meta_method(MetaMethod::Index, |_, this, key: Value| Ok(key.as_i64().map(|n| n * this.0)));
    }
}

fn with_points() -> Result<Lua> {
    let lua = Lua::new();
    lua.globals().set("Point", lua.create_proxy::<Point>()?)?;
    lua.load("p = Point.new(2)").exec().map(|()| lua)
}

#[test]
fn fields_and_methods_come_before_the_fallback() -> Result<()> {
    let lua = with_points()?;
    let source = "p.x = p.x + 1; p.tag = 'mine'; return (p + p).x, p[5], p.kind, p.tag, p.absent, getmetatable(p)";
    assert_eq!(
        lua.load(source).eval::<(i64, i64, String, String, Value, bool)>()?,
        (6, 15, "point".into(), "mine".into(), Value::Nil, false)
    );
    assert!(root(lua.load("p.y = 1").exec()).to_string().contains("attempt to set an unknown field 'y'"));
    let error = lua.load("p.reading(Point, print)").exec().unwrap_err().to_string();
    assert!(error.starts_with("bad argument `self` to `Point.reading`: userdata is not expected type"), "{error}");
    Ok(())
}

#[test]
fn methods_alone_make_a_plain_table_for_compiled_code() -> Result<()> {
    let lua = Lua::new();
    lua.register_userdata_type::<u8>(|registry| registry.add_method("get", |_, this, ()| Ok(*this)))?;
    let userdata = lua.create_any_userdata(9_u8)?;
    assert!(userdata.metatable()?.get::<Value>(MetaMethod::Index)?.is_table());
    assert_eq!(userdata.call_method::<u8>("get", ())?, 9);
    let forbidden = lua.register_userdata_type::<u16>(|registry| registry.add_meta_method("__gc", |_, _, ()| Ok(())));
    assert!(matches!(forbidden, Err(Error::MetaMethodRestricted(_))));
    Ok(())
}

#[test]
fn borrows_that_conflict_are_errors() -> Result<()> {
    let lua = with_points()?;
    lua.load("p:reading(function() return p.x end)").exec()?;
    assert!(matches!(root(lua.load("p:reading(function() p.x = 1 end)").exec()), Error::UserDataBorrowMutError));
    assert!(matches!(root(lua.load("p:reading(function() p:consume() end)").exec()), Error::UserDataBorrowMutError));
    assert!(matches!(root(lua.load("p:writing(function() return p.x end)").exec()), Error::UserDataBorrowError));
    let point: AnyUserData = lua.globals().get("p")?;
    let borrowed = point.borrow::<Point>()?;
    assert!(point.borrow_mut::<Point>().is_err() && point.destroy().is_err() && point.borrow::<u8>().is_err());
    drop(borrowed);
    assert_eq!(lua.load("p:consume()").eval::<i64>()?, 2);
    assert!(matches!(root(lua.load("return p.x").exec()), Error::UserDataDestructed));
    let shared = Point(1);
    lua.scope(|scope| {
        let lent = scope.create_userdata_ref(&shared)?;
        assert!(matches!(root(lent.set("x", 2)), Error::UserDataBorrowMutError));
        lent.get("x").map(|x: i64| assert_eq!(x, 1))
    })
}

#[test]
fn scoped_types_that_differ_only_in_lifetime_do_not_mix() -> Result<()> {
    struct Text<'a>(&'a str);
    impl LuaUserData for Text<'_> {
        fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
            methods.add_method("length", |_, this, ()| Ok(this.0.len()));
        }
    }
    let (lua, local) = (Lua::new(), String::from("local"));
    lua.scope(|scope| {
        let (short, long) = (scope.create_userdata(Text(&local))?, lua.create_userdata(Text("static"))?);
        assert_eq!(short.call_method::<usize>("length", ())?, 5);
        assert!(matches!(root(long.call_function::<()>("length", short)), Error::UserDataTypeMismatch));
        Ok(())
    })
}

#[test]
fn a_cycle_through_rust_is_collected() -> Result<()> {
    struct Node(Option<Traced<Function>>, #[allow(dead_code, reason = "it counts the drop")] Token);
    let (lua, drops) = (Lua::new(), Drops::default());
    let node = lua.create_any_userdata(Node(None, drops.token()))?;
    let refers_back: Function = lua.load("local node = ...; return function() return node end").call(&node)?;
    let outliving = node.hold(refers_back.clone())?;
    node.borrow_mut::<Node>()?.0 = Some(node.hold(refers_back)?);
    lua.gc_collect()?;
    assert_eq!(node.borrow::<Node>()?.0.as_ref().unwrap().get()?.call::<AnyUserData>(())?, node);
    drop(node);
    lua.gc_collect()?;
    assert_eq!(drops.count(), 1);
    assert!(matches!(outliving.get(), Err(Error::UserDataDestructed)));
    Ok(())
}

#[test]
fn dropping_a_traced_value_lets_go_of_it() -> Result<()> {
    let (lua, drops) = (Lua::new(), Drops::default());
    let owner = lua.create_any_userdata(())?;
    drop(owner.hold(drops.token())?);
    lua.gc_collect()?;
    assert_eq!(drops.count(), 1);
    Ok(())
}

#[test]
fn hot_code_sees_getters_methods_and_operators_change() -> Result<()> {
    let lua = with_points()?;
    let source = r#"
        local sum, x, others = 0, nil, {[15000] = {x = 7, kind = "table"}, [17000] = Point.new(5)}
        local function read(object) return object.x, object.kind end
        for round = 1, 20000 do
            local object, above = others[round] or p, round
            x = object.x
            assert(above == round and read(object) == x and select(2, read(object)) == (x == 7 and "table" or "point"))
            p.x = round % 3
            sum = sum + x + (p + p).x + p[2]
        end
        local spent = Point.new(1)
        spent:consume()
        return sum, select(2, pcall(read, spent))
    "#;
    let (sum, error): (i64, Error) = lua.load(source).eval()?;
    let x_before = |round: i64| {
        [(1, 2), (15_000, 7), (17_000, 5)].iter().find(|odd| odd.0 == round).map_or((round - 1) % 3, |odd| odd.1)
    };
    assert_eq!(sum, (1..=20_000).map(|round| x_before(round) + 4 * (round % 3)).sum::<i64>());
    assert!(matches!(root::<()>(Err(error)), Error::UserDataDestructed));
    Ok(())
}

#[test]
fn a_getter_in_hot_code_can_fail_collect_and_undo_the_code() -> Result<()> {
    let lua = Lua::new();
    lua.register_userdata_type::<u8>(|registry| {
        registry.add_field_function_get("x", |lua, _| lua.globals().call_function::<i64>("answer", ()));
    })?;
    let source = r#"
        local object, calls, sum = ..., 0, 0
        function scale(n) return n end
        function answer()
            calls = calls + 1
            if calls == 10000 then scale = function(n) return 2 * n end; collectgarbage() end
            return assert(calls < 20000 and 1, "enough")
        end
        local _, error = pcall(function() while true do local x = object.x; sum = sum + scale(x) end end)
        return sum, tostring(error)
    "#;
    let (sum, error): (i64, String) = lua.load(source).set_name("=hot").call(lua.create_any_userdata(0_u8)?)?;
    assert_eq!(sum, 9_999 + 2 * 10_000);
    assert!(error.contains("in metamethod 'index'\n\thot:9:"), "{error}");
    Ok(())
}

#[test]
fn only_a_type_with_nothing_but_getters_refuses_unknown_fields() -> Result<()> {
    let lua = Lua::new();
    lua.register_userdata_type::<u8>(|registry| registry.add_field_method_get("n", |_, this| Ok(*this)))?;
    lua.register_userdata_type::<u16>(|registry| {
        registry.add_field_method_get("n", |_, this| Ok(*this));
        registry.add_field("kind", "wide");
    })?;
    let read =
        lua.load("local it, last = ...; for _ = 1, 1000 do last = it.n end; return it.absent").into_function()?;
    assert_eq!(read.call::<Value>(lua.create_any_userdata(1_u16)?)?, Value::Nil);
    let error = read.call::<Value>(lua.create_any_userdata(1_u8)?).unwrap_err().to_string();
    assert!(error.contains("attempt to get an unknown field 'absent'"), "{error}");
    Ok(())
}

#[test]
fn a_dot_in_place_of_a_colon_is_blamed_on_self() -> Result<()> {
    let lua = with_points()?;
    let number = "error converting Lua number to userdata (expected userdata of type 'Point')";
    for (source, expected) in [
        ("p.reading(1)", format!("bad argument `self` to `Point.reading`: {number}")),
        ("p.writing(1)", format!("bad argument `self` to `Point.writing`: {number}")),
        (
            "p.reading()",
            "bad argument `self` to `Point.reading`: error converting Lua missing argument to userdata".into(),
        ),
        ("p:reading(1)", "bad argument #2 to `Point.reading`: error converting Lua integer to function".into()),
    ] {
        assert_eq!(lua.load(source).exec().unwrap_err().to_string().lines().next(), Some(&*expected));
    }
    Ok(())
}
