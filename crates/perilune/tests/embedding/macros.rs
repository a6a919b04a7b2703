//! The derives and `chunk!`.

use perilune::{FromLua, Lua, Result, UserData, chunk, userdata_impl};

#[derive(Clone, Debug, PartialEq, FromLua, UserData)]
struct Account {
    r#type: String,
    #[lua(get, name = "funds")]
    balance: i64,
    #[lua(skip)]
    secret: u8,
}

#[userdata_impl]
impl Account {
    const BANK: &str = "moon";

    #[lua(infallible)]
    fn open(kind: Option<&str>) -> Self {
        Account { r#type: kind.unwrap_or("plain").into(), balance: 10, secret: 1 }
    }

    fn pay(&mut self, lua: &Lua, other: &mut Self, this: i64) -> Result<()> {
        (self.balance, other.balance) = (self.balance - this, other.balance + this);
        lua.globals().set("paid", this)
    }
}

#[userdata_impl]
impl Account {
    #[lua(getter, infallible)]
    fn empty(&self) -> bool {
        self.balance == 0
    }

    #[lua(meta, infallible)]
    fn __len(&self) -> u8 {
        self.secret
    }
}

#[test]
fn a_derived_type_shows_its_fields_and_every_block() -> Result<()> {
    let lua = Lua::new();
    let (class, amount) = (lua.create_proxy::<Account>()?, 10);
    let account: Account = lua
        .load(chunk! {
            local a, b = $class.open(), $class.open("savings")
            a:pay(b, $amount) -- costs $ ten
            b.type = b.type .. $amount .. b.BANK
            assert(a.empty and #a == 1 and a.secret == nil and paid ~= 0)
            assert(not pcall(function() a.funds = 1 end))
            return b
        })
        .call(())?;
    assert_eq!(account, Account { r#type: "savings10moon".into(), balance: 20, secret: 1 });
    Ok(())
}

#[test]
fn a_chunk_keeps_its_lines() {
    let lua = Lua::new();
    let failing = lua.load(chunk! {
        local x = 1

        error("here")
    });
    assert!(failing.set_name("=c").exec().unwrap_err().to_string().contains("c:3: here"));
}
