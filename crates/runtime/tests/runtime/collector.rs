//! The collector, as native code sees it: barriers, weak tables, finalizers, and memory going back.

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::rc::Rc;

use perilune_runtime::{Kind, Lua, Mode, Native, Options, Position, Runtime, Source, System, Table, Userdata, Value};

use crate::model::{Datum, Model, subject};
use crate::runtime;

fn object<'a>(lua: &'a Lua<'_>, number: i64) -> Value<'a> {
    Datum::Object(number).value(lua)
}

fn table_at<'a>(lua: &'a Lua<'_>, index: usize) -> Table<'a> {
    lua.check_table(index).unwrap()
}

fn with_metafield<'a>(lua: &'a Lua<'_>, target: Value<'a>, name: &str, field: Value<'_>) -> Value<'a> {
    let metatable = Table::new(lua);
    metatable.set_named(lua, name, field).unwrap();
    lua.set_metatable(target, Some(metatable));
    target
}

fn weak_table<'a>(lua: &'a Lua<'_>, mode: &str) -> Value<'a> {
    with_metafield(lua, Table::new(lua).into(), "__mode", lua.text(mode).into())
}

fn count(lua: &Lua<'_>, index: usize) -> usize {
    let after = |position: &Position| table_at(lua, index).entry_from(lua, *position).map(|entry| entry.0);
    std::iter::successors(Some(Position::default()), after).count() - 1
}

/// Fills the cells that a collection has freed, so that an object that was freed in error reads wrongly.
fn overwrite_garbage(lua: &Lua<'_>) {
    (0..5000).for_each(|_| assert!(object(lua, -1).is_truthy()));
}

/// Each way to make sure that young garbage has gone.
const COLLECTIONS: [fn(&mut Lua<'_>); 3] = [
    |lua| _ = lua.collect_step(0).unwrap(),
    |lua| lua.collect_garbage().unwrap(),
    |lua| {
        lua.set_collector_mode(Mode::Incremental);
        while !lua.collect_step(0).unwrap() {}
    },
];

fn with_each_collection(test: impl Fn(&mut Lua<'_>, fn(&mut Lua<'_>))) {
    COLLECTIONS.into_iter().for_each(|collect| test(&mut runtime(false).lua(), collect));
}

#[test]
fn old_tables_keep_the_young_objects_that_are_stored_in_them() {
    let keys: [fn(i64) -> Datum; 3] = [Datum::Integer, Datum::Object, |number| Datum::Text(format!("k{number}"))];
    for (key, size) in keys.into_iter().flat_map(|key| [(key, 8), (key, 3000)]) {
        with_each_collection(|lua, collect| {
            let mut model = Model::new(lua, 0, 0);
            (1..=size).for_each(|number| model.set(lua, &key(number), Some(Datum::Boolean(true))));
            lua.collect_garbage().unwrap();
            for number in (1..=size).step_by(7).chain([size, size + 1]) {
                model.set(lua, &key(number), Some(Datum::Object(number)));
            }
            collect(lua);
            overwrite_garbage(lua);
            model.check(lua);
        });
    }
}

#[test]
fn a_major_cycle_follows_objects_that_move_while_it_marks() {
    const SIZE: i64 = 12_000;
    for stride in [1, 1_000_003] {
        let mut runtime = runtime(false);
        let mut lua = runtime.lua();
        let mut model = Model::new(&lua, 0, 0);
        (1..=SIZE).for_each(|number| model.set(&lua, &Datum::Integer(number * stride), Some(Datum::Object(number))));
        lua.collect_garbage().unwrap();
        lua.set_collector_mode(Mode::Incremental);
        let (mut steps, mut end) = (0, SIZE);
        while !lua.collect_step(8 << 10).unwrap() {
            // From where the scan has yet to come to where it has been, and what was there to a new key.
            for near in (1..=20).map(|offset| steps * 20 + offset) {
                end += 1;
                for (from, to) in [(near, end), (SIZE - near, near)] {
                    let value = subject(&lua).get_integer(from * stride);
                    subject(&lua).set_integer(&lua, to * stride, value).unwrap();
                    model.note(&Datum::Integer(to * stride), Datum::of(value));
                    model.set(&lua, &Datum::Integer(from * stride), None);
                }
            }
            steps += 1;
        }
        assert!(steps > 10, "a big table is marked in steps, not in {steps}");
        overwrite_garbage(&lua);
        model.check(&lua);
    }
}

#[test]
fn weak_tables_lose_only_what_is_unreachable() {
    with_each_collection(|lua, collect| {
        for (mode, expected) in [("k", 4), ("v", 3), ("kv", 2)] {
            lua.resize(0);
            lua.push(weak_table(lua, mode));
            lua.push(object(lua, 0));
            let (table, kept, text) = (table_at(lua, 1), lua.arg(2), Value::from(lua.text("strings stay")));
            for (key, value) in [
                (kept, kept),
                (text, text),
                (object(lua, 1), kept),
                (1.into(), object(lua, 2)),
                (0.5.into(), object(lua, 3)),
            ] {
                table.set(lua, key, value).unwrap();
            }
            collect(lua);
            assert_eq!(count(lua, 1), expected, "in mode {mode}");
        }
    });
}

#[test]
fn a_chain_of_ephemerons_lives_and_dies_with_its_first_key() {
    const LINKS: usize = 2000;
    with_each_collection(|lua, collect| {
        lua.push(weak_table(lua, "k"));
        lua.push(object(lua, 0));
        for number in 0..LINKS as i64 {
            let key = object(lua, number);
            table_at(lua, 1).set(lua, key, lua.arg(2)).unwrap();
            lua.set(2, key);
        }
        collect(lua);
        assert_eq!(count(lua, 1), LINKS);
        lua.pop();
        lua.collect_garbage().unwrap();
        assert_eq!(count(lua, 1), 0);
    });
}

#[test]
fn a_key_that_values_have_waited_for_is_as_it_was() {
    with_each_collection(|lua, collect| {
        (0..3).for_each(|_| lua.push(weak_table(lua, "k")));
        lua.push(object(lua, 0));
        // The key is found only through another ephemeron, so all three tables wait for it.
        let key = object(lua, 1);
        (1..=3).for_each(|index| table_at(lua, index).set(lua, key, object(lua, index as i64)).unwrap());
        lua.insert(1, weak_table(lua, "k"));
        table_at(lua, 1).set(lua, lua.arg(5), key).unwrap();
        collect(lua);
        overwrite_garbage(lua);
        let key = table_at(lua, 1).get(lua, lua.arg(5));
        assert_eq!(Datum::of(key), Some(Datum::Object(1)));
        for index in 1..=3 {
            assert_eq!(Datum::of(table_at(lua, index + 1).get(lua, key)), Some(Datum::Object(index as i64)));
        }
    });
}

#[test]
fn a_large_string_outlives_minor_collections_wherever_it_is_held() {
    let text = |number: usize| vec![number as u8; 5000];
    let mut runtime = runtime(false);
    let mut lua = runtime.lua();
    let holders = [Table::new(&lua).into(), weak_table(&lua, "v"), weak_table(&lua, "k"), weak_table(&lua, "kv")];
    holders.into_iter().for_each(|holder| lua.push(holder));
    lua.push(Table::with_capacity(&lua, 0, 5000).unwrap());
    lua.collect_garbage().unwrap();
    for index in 1..=5 {
        table_at(&lua, index).set(&lua, lua.arg(1), lua.string(&text(index)).unwrap().into()).unwrap();
    }
    for _ in 0..8 {
        lua.collect_step(0).unwrap();
        (0..20).for_each(|_| _ = lua.string(&text(0)).unwrap());
    }
    for index in 1..=5 {
        assert_eq!(table_at(&lua, index).get(&lua, lua.arg(1)).as_string().unwrap().as_bytes(), text(index));
    }
}

#[test]
fn userdata_are_aligned_among_cells_of_other_sizes() {
    let mut runtime = runtime(false);
    let mut lua = runtime.lua();
    lua.push(Table::new(&lua));
    for number in 1..=20_000 {
        assert!(Userdata::new(&lua, number as usize % 70, 0).unwrap().block().addr().is_multiple_of(16));
        table_at(&lua, 1).set_integer(&lua, number % 999 + 1, Table::new(&lua).into()).unwrap();
        lua.safepoint().unwrap();
    }
}

#[test]
fn keys_that_die_young_leave_no_long_chains() {
    let mut runtime = runtime(false);
    let mut lua = runtime.lua();
    lua.push(Table::with_capacity(&lua, 0, 16_000).unwrap());
    (0..8000).for_each(|number| table_at(&lua, 1).set(&lua, object(&lua, number), true.into()).unwrap());
    lua.collect_garbage().unwrap();
    for _ in 0..60 {
        for _ in 0..100 {
            let key = Table::new(&lua).into();
            table_at(&lua, 1).set(&lua, key, true.into()).unwrap();
            table_at(&lua, 1).set(&lua, key, Value::NIL).unwrap();
        }
        lua.collect_step(0).unwrap();
    }
    let table = table_at(&lua, 1);
    let chain = |start| std::iter::successors(Some(start), |&index| table.node_at(index).unwrap().next).count();
    let longest = (0..).take_while(|&index| table.node_at(index).is_some()).map(chain).max().unwrap();
    assert!(longest < 25, "a chain has {longest} nodes");
}

/// The numbers of the objects that have been finalized.
type Finalized = RefCell<Vec<i64>>;

/// An object whose finalizer logs it, and makes it the global `last`.
fn finalizable<'a>(lua: &'a Lua<'_>, number: i64) -> Value<'a> {
    let finalizer = Native::new(lua, |lua| {
        let number = table_at(lua, 1).get_integer(1).as_integer().unwrap();
        lua.extension::<Finalized>().unwrap().borrow_mut().push(number);
        lua.globals().set_named(lua, "last", lua.arg(1))?;
        lua.results(0)
    });
    with_metafield(lua, object(lua, number), "__gc", finalizer.into())
}

#[test]
fn finalizers_run_once_newest_first_and_the_rest_as_the_state_closes() {
    for collect in COLLECTIONS {
        let (mut runtime, finalized) = (runtime(false), Rc::new(Finalized::default()));
        let mut lua = runtime.lua();
        lua.set_extension(finalized.clone());
        (1..=5).for_each(|number| lua.push(finalizable(&lua, number)));
        lua.discard(3);
        collect(&mut lua);
        assert_eq!(*finalized.borrow(), [5, 4, 3]);
        overwrite_garbage(&lua);
        assert_eq!(Datum::of(lua.globals().get_named(&lua, "last")), Some(Datum::Object(3)));
        drop(runtime);
        assert_eq!(*finalized.borrow(), [5, 4, 3, 2, 1]);
    }
}

#[test]
fn a_finalized_object_leaves_weak_values_at_once_and_weak_keys_when_it_is_freed() {
    with_each_collection(|lua, collect| {
        lua.set_extension(Rc::new(Finalized::default()));
        lua.push(weak_table(lua, "k"));
        lua.push(weak_table(lua, "v"));
        let dying = finalizable(lua, 1);
        table_at(lua, 1).set(lua, dying, object(lua, 2)).unwrap();
        table_at(lua, 2).set_integer(lua, 1, dying).unwrap();
        collect(lua);
        overwrite_garbage(lua);
        assert_eq!(count(lua, 2), 0);
        assert_eq!(Datum::of(table_at(lua, 1).get(lua, lua.globals().get_named(lua, "last"))), Some(Datum::Object(2)));
        lua.globals().set_named(lua, "last", false).unwrap();
        lua.collect_garbage().unwrap();
        assert_eq!(count(lua, 1), 0);
    });
}

#[test]
fn a_payload_is_dropped_with_its_userdata() {
    with_each_collection(|lua, collect| {
        let owners = Rc::new(());
        (0..3).for_each(|_| lua.push(Userdata::with_payload(lua, Box::new(owners.clone()), 0, 0).unwrap()));
        lua.discard(2);
        collect(lua);
        assert_eq!(Rc::strong_count(&owners), 2);
    });
}

#[test]
fn the_census_and_the_layout_agree_with_the_count() {
    let mut runtime = runtime(false);
    let mut lua = runtime.lua();
    lua.collect_garbage().unwrap();
    let (before, used) = (lua.census().of(Kind::Table), lua.used_memory());
    lua.push(Table::with_capacity(&lua, 1000, 300).unwrap());
    overwrite_garbage(&lua);
    lua.collect_garbage().unwrap();
    let (after, bytes) = (lua.census().of(Kind::Table), table_at(&lua, 1).layout(&lua).bytes);
    assert_eq!((after.objects, after.bytes), (before.objects + 1, before.bytes + bytes));
    assert_eq!(lua.used_memory(), used + bytes);
}

/// The bytes that a state has taken from its source and not released.
#[derive(Default)]
struct Account {
    held: Cell<usize>,
}

struct Counted(Rc<Account>);

// SAFETY: the system's source does the work.
unsafe impl Source for Counted {
    fn acquire(&self, layout: Layout) -> Option<NonNull<u8>> {
        self.0.held.update(|held| held + layout.size());
        System.acquire(layout)
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        self.0.held.update(|held| held - layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.release(block, layout) }
    }
}

fn counted_runtime() -> (Runtime, Rc<Account>) {
    let account = Rc::new(Account::default());
    let options = Options { source: Box::new(Counted(account.clone())), seed: Some(1), ..Options::default() };
    // SAFETY: each test has one state at a time.
    (unsafe { Runtime::new(options) }, account)
}

#[test]
fn released_memory_goes_back_to_the_source() {
    let (mut runtime, account) = counted_runtime();
    let mut lua = runtime.lua();
    lua.push(Table::new(&lua));
    for index in 1..=20_000 {
        let size = if index % 100 == 0 { 100_000 } else { 1000 };
        table_at(&lua, 1).set_integer(&lua, index, Userdata::new(&lua, size, 0).unwrap().into()).unwrap();
    }
    lua.collect_garbage().unwrap();
    assert!(account.held.get() > 40_000_000);
    lua.pop();
    lua.collect_garbage().unwrap();
    assert!(account.held.get() < 6 << 20);
    drop(runtime);
    assert_eq!(account.held.get(), 0);
}

#[test]
fn storage_that_old_tables_replace_is_used_again() {
    const TABLES: i64 = 2000;
    let (mut runtime, account) = counted_runtime();
    let mut lua = runtime.lua();
    (0..TABLES).for_each(|_| lua.push(Table::new(&lua)));
    // Each round passes enough keys through every table to make it rehash, with a few left in it at any time.
    for round in 0..100 {
        for index in 1..=TABLES as usize {
            let table = table_at(&lua, index);
            for key in round * 16..(round + 1) * 16 {
                table.set_integer(&lua, -key, Value::NIL).unwrap();
                table.set_integer(&lua, -key - 24, true.into()).unwrap();
            }
            lua.safepoint().unwrap();
        }
    }
    let (held, used) = (account.held.get(), lua.used_memory());
    assert!(held < 2 * used + (10 << 20), "{held} bytes are held for {used} in use");
}

/// Keeps replacing the objects of a ring that is large enough for them to die old, and checks that the most memory
/// in use stops growing.
fn stays_level(ring: i64, make: impl for<'a> Fn(&'a Lua<'_>) -> Value<'a>) {
    let mut runtime = runtime(false);
    let mut lua = runtime.lua();
    lua.push(Table::new(&lua));
    let mut peak = |laps: i64| {
        let replace = |turn: i64| {
            table_at(&lua, 1).set_integer(&lua, turn % ring + 1, make(&lua)).unwrap();
            lua.safepoint().unwrap();
            lua.used_memory()
        };
        (0..laps * ring).map(replace).max().unwrap()
    };
    let (early, late) = (peak(8), peak(20));
    assert!(late < early + early / 4, "the peak rose from {early} to {late} bytes");
}

#[test]
fn dead_functions_do_not_put_off_the_next_major_cycle() {
    let source = format!("return function() return '{}' end", "x".repeat(2000));
    let prototype = perilune_runtime::Verified::compile(source.as_bytes(), b"=test", Default::default(), &mut |_| true);
    let prototype = prototype.unwrap();
    stays_level(1000, |lua| lua.instantiate(&prototype, Value::NIL).unwrap().into());
}

#[test]
fn objects_that_await_their_finalizers_do_not_put_off_the_next_major_cycle() {
    stays_level(2000, |lua| {
        let finalizer = Native::new(lua, |lua| lua.results(0));
        with_metafield(lua, Userdata::new(lua, 2000, 0).unwrap().into(), "__gc", finalizer.into())
    });
}

#[test]
fn empty_nodes_of_weak_tables_do_not_put_off_the_next_major_cycle() {
    let mut runtime = runtime(false);
    let mut lua = runtime.lua();
    lua.push(weak_table(&lua, "k"));
    let insert = |_| {
        table_at(&lua, 1).set(&lua, Table::new(&lua).into(), true.into()).unwrap();
        lua.safepoint().unwrap();
        lua.used_memory()
    };
    let peak = (0..1_500_000).map(insert).max().unwrap();
    assert!(peak < 1 << 20, "{peak} bytes were in use");
}
