//! Stands for a library that uses mlua, under another name, and forwards its features.

use std::sync::{Arc, Mutex};

use lua::{Lua, Result, UserData, userdata_impl};
/// It needs a feature that only mlua asks for.
pub use parking_lot::ArcMutexGuard;

#[derive(UserData)]
pub struct Counter {
    pub total: i64,
}

#[userdata_impl]
impl Counter {
    #[lua(infallible)]
    fn add(&mut self, amount: i64) {
        self.total += amount;
    }
}

pub fn install(lua: &Lua) -> Result<Arc<Mutex<Counter>>> {
    let counter = Arc::new(Mutex::new(Counter { total: 0 }));
    lua.globals().set("counter", counter.clone())?;
    Ok(counter)
}
