//! A game loop. Rust owns the world and lends it to a script for each frame; the script keeps balls as userdata.
//!
//! `cargo run --example game_loop`

use perilune::prelude::*;

const SCRIPT: &str = r#"
    local balls = {}
    for height = 1, 3 do
        local ball = Ball.new(height * 2)
        ball:on_bounce(function(world) world:log(tostring(ball) .. " bounces") end)
        balls[height] = ball
    end

    return function(world, seconds)
        for _, ball in ipairs(balls) do
            ball:fall(world.gravity, seconds)
            if ball.height < 0 then ball:bounce(world) end
        end
    end
"#;

struct World {
    frame: u32,
    gravity: f64,
    events: Vec<String>,
}

impl LuaUserData for World {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("gravity", |_, this| Ok(this.gravity));
    }

    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("log", |_, this, event: String| {
            this.events.push(format!("frame {:3}: {event}", this.frame));
            Ok(())
        });
    }
}

struct Ball {
    height: f64,
    speed: f64,
    /// The handler refers back to the ball. Being traced, that cycle can be collected.
    on_bounce: Option<LuaTraced<LuaFunction>>,
}

impl LuaUserData for Ball {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("height", |_, this| Ok(this.height));
    }

    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_function("new", |_, height| Ok(Ball { height, speed: 0.0, on_bounce: None }));
        methods.add_function("on_bounce", |_, (this, handler): (LuaAnyUserData, LuaFunction)| {
            this.borrow_mut::<Ball>()?.on_bounce = Some(this.hold(handler)?);
            Ok(())
        });
        methods.add_method_mut("fall", |_, this, (gravity, seconds): (f64, f64)| {
            this.speed -= gravity * seconds;
            this.height += this.speed * seconds;
            Ok(())
        });
        methods.add_function("bounce", |_, (mut this, world): (LuaUserDataRefMut<Ball>, LuaAnyUserData)| {
            (this.height, this.speed) = (0.0, -0.8 * this.speed);
            let handler = this.on_bounce.as_ref().map(LuaTraced::get).transpose()?;
            // The handler may use the ball, so the borrow ends first.
            drop(this);
            handler.map_or(Ok(()), |handler| handler.call(world))
        });
        methods.add_meta_method(LuaMetaMethod::ToString, |_, this, ()| Ok(format!("a ball at {:.1} m/s", this.speed)));
    }
}

fn main() -> LuaResult<()> {
    let lua = Lua::new();
    lua.globals().set("Ball", lua.create_proxy::<Ball>()?)?;
    let update: LuaFunction = lua.load(SCRIPT).set_name("=game").call(())?;
    let mut world = World { frame: 0, gravity: 9.8, events: Vec::new() };
    for frame in 1..=180 {
        world.frame = frame;
        lua.scope(|scope| update.call::<()>((scope.create_userdata_ref_mut(&mut world)?, 1.0 / 60.0)))?;
        world.events.drain(..).for_each(|event| println!("{event}"));
    }
    Ok(())
}
