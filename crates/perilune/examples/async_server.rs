//! A line server on loopback whose connections are handled by a Lua function, all on one thread.
//!
//! `cargo run --example async_server [PORT]`
//!
//! With a port, it serves until it is interrupted. Without one, it picks a port, talks to itself, and ends.

use std::time::Duration;

use perilune::prelude::*;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const HANDLER: &str = r#"
    return function(client)
        local count = 0
        while true do
            local line = client:read_line()
            if not line then return end
            count = count + 1
            sleep(10)
            client:write(("%d: %s\n"):format(count, line:upper()))
        end
    end
"#;

/// A longer line arrives in pieces, so that a client cannot fill the server's memory.
const LONGEST_LINE: u64 = 4096;

struct Connection(BufReader<TcpStream>);

impl Connection {
    async fn read_line(&mut self) -> LuaResult<Option<String>> {
        let mut line = String::new();
        let length = (&mut self.0).take(LONGEST_LINE).read_line(&mut line).await?;
        Ok((length > 0).then(|| line.trim_end().into()))
    }
}

impl LuaUserData for Connection {
    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_async_method_mut("read_line", |_, mut this, ()| async move { this.read_line().await });
        methods.add_async_method_mut("write", |_, mut this, text: LuaBorrowedBytes| async move {
            Ok(this.0.write_all(&text).await?)
        });
    }
}

async fn serve(listener: TcpListener) -> LuaResult<()> {
    let lua = Lua::sandboxed();
    lua.set_memory_limit(64 << 20)?;
    lua.set_time_limit(Some(Duration::from_secs(1)));
    let sleep = lua.create_async_function(|_, milliseconds| async move {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        Ok(())
    })?;
    lua.globals().set("sleep", sleep)?;
    let handler: LuaFunction = lua.load(HANDLER).set_name("=handler").call(())?;
    loop {
        let connection = lua.create_userdata(Connection(BufReader::new(listener.accept().await?.0)))?;
        // With a slice, a handler that computes for long still lets the others run.
        let call = handler.call_async::<()>(&connection).with_slice(100_000);
        tokio::task::spawn_local(async move {
            // The socket closes now, rather than when the collector comes by.
            if let Err(error) = call.await.and(connection.destroy()) {
                eprintln!("{error}");
            }
        });
    }
}

async fn run(port: Option<u16>) -> LuaResult<()> {
    let listener = TcpListener::bind(("127.0.0.1", port.unwrap_or(0))).await?;
    let address = listener.local_addr()?;
    println!("listening on {address}");
    if port.is_some() {
        return serve(listener).await;
    }
    tokio::task::spawn_local(serve(listener));
    let mut client = Connection(BufReader::new(TcpStream::connect(address).await?));
    for line in ["hello\n", "moon\n"] {
        client.0.write_all(line.as_bytes()).await?;
        println!("{}", client.read_line().await?.unwrap_or_default());
    }
    Ok(())
}

fn main() -> LuaResult<()> {
    let port = std::env::args().nth(1).map(|port| port.parse()).transpose().into_lua_err()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio::task::LocalSet::new().block_on(&runtime, run(port))
}
