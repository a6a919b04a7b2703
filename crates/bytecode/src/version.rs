//! The versions of Lua, and the one place that names how they differ.

/// A version of the language. Each state and each prototype carries one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Version {
    #[default]
    Lua54,
    Lua55,
}

impl Version {
    /// Whether `a <= b` falls back on `not (b < a)` when there is no `__le`.
    pub const fn less_stands_in_for_less_equal(self) -> bool {
        matches!(self, Version::Lua54)
    }

    /// Whether `__close` gets nil as a second argument when there is no error.
    pub const fn close_always_gets_error(self) -> bool {
        matches!(self, Version::Lua54)
    }

    /// How many `__call` metamethods may lead to a function, if anything but the stack limits them.
    pub const fn longest_call_chain(self) -> Option<usize> {
        if matches!(self, Version::Lua54) { None } else { Some(15) }
    }

    /// What an error whose value is nil becomes.
    pub const fn nil_error_text(self) -> Option<&'static str> {
        if matches!(self, Version::Lua54) { None } else { Some("<no error object>") }
    }

    /// What stands for the line in an error from stripped code.
    pub const fn unknown_line(self) -> &'static str {
        if matches!(self, Version::Lua54) { "-1" } else { "?" }
    }

    /// Whether a traceback names a function by its place in `package.loaded` rather than by how it was called.
    pub const fn traceback_prefers_global_names(self) -> bool {
        matches!(self, Version::Lua54)
    }

    /// Whether `#` looks for a border from the middle of a table's array part, and not from its end.
    pub const fn seeks_border_from_middle(self) -> bool {
        matches!(self, Version::Lua55)
    }

    /// Whether this many integer keys are worth an array part of this many slots.
    pub const fn array_is_dense_enough(self, keys: usize, slots: usize) -> bool {
        match self {
            Version::Lua54 => keys > slots / 2,
            Version::Lua55 => keys >= slots.div_ceil(3),
        }
    }

    /// The main thread's key in the registry.
    pub const fn main_thread_key(self) -> i64 {
        if matches!(self, Version::Lua54) { 1 } else { 3 }
    }

    /// How many significant digits `tostring` gives a float.
    pub const fn float_digits(self) -> i32 {
        match self {
            Self::Lua54 => 14,
            Self::Lua55 => 15,
        }
    }

    /// Whether `tostring` adds digits to a float that would not read back as itself.
    pub const fn floats_read_back(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether a `for` loop's first variable is its control variable, which saves a register and makes it read-only.
    pub const fn loop_variable_is_control(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether extra arguments may be named, as in `function (...rest)`. Named or not, they then have a register.
    pub const fn has_named_varargs(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether `NEWTABLE` and `SETLIST` give two bits of their B field to C.
    pub const fn has_wide_list_fields(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether the key of `SELF` is always a short constant, so that other method calls take several instructions.
    pub const fn method_key_is_constant(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether `global` starts a declaration.
    pub const fn has_global_declarations(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether one attribute may stand before a list of names, as in `local <const> a, b`.
    pub const fn has_prefix_attributes(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether a `goto` or `break` closes the variables that it leaves. Otherwise its label does.
    pub const fn closes_at_goto(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether an `if` tests its condition after `then`, so that `then break` can be the test's own jump.
    pub const fn fuses_if_with_break(self) -> bool {
        matches!(self, Self::Lua54)
    }

    /// Whether a `break` outside a loop is reported where it stands, and not at the end of its function.
    pub const fn rejects_stray_break_at_once(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether `function name` reports a read-only name before it reads the body.
    pub const fn checks_function_name_before_body(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether an error of meaning has the line of the last token read, and not of the next.
    pub const fn blames_previous_token(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether the limit on local variables counts each name as it is read, even one that needs no register.
    pub const fn limits_declared_names(self) -> bool {
        matches!(self, Self::Lua54)
    }

    /// Whether the message for too many registers gives the limit and the function.
    pub const fn names_register_limit(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether a frame has room for a list's missing values above the temporaries of its last expression.
    pub const fn sizes_frame_before_adjusting(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether a function may store a constant again after a function inside it has used that constant.
    pub const fn repeats_constants_after_children(self) -> bool {
        matches!(self, Self::Lua54)
    }

    /// Whether binary chunks share strings, align their arrays and store integers in as few bytes as they need.
    pub const fn has_compact_chunks(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// How many registers a function may have.
    pub const fn max_registers(self) -> u8 {
        match self {
            Self::Lua54 => 254,
            Self::Lua55 => 255,
        }
    }

    /// How many list items a constructor gathers before it stores them, when `spare` registers are left.
    pub const fn list_batch_size(self, spare: u8) -> u8 {
        match (self, spare) {
            (Self::Lua54, _) => 50,
            (Self::Lua55, 160..) => spare / 5,
            (Self::Lua55, 80..) => 10,
            (Self::Lua55, _) => 1,
        }
    }

    /// Whether Perilune has this version's C interface, and so can load modules that were compiled for it.
    pub const fn has_c_interface(self) -> bool {
        matches!(self, Self::Lua54)
    }

    /// The byte that names the version in a binary chunk.
    pub const fn chunk_byte(self) -> u8 {
        match self {
            Self::Lua54 => 0x54,
            Self::Lua55 => 0x55,
        }
    }
}

/// The standard library and the command.
impl Version {
    pub const ALL: [Self; 2] = [Self::Lua54, Self::Lua55];

    /// The version as `_VERSION`, search paths and environment variables spell it.
    pub const fn number(self) -> &'static str {
        match self {
            Self::Lua54 => "5.4",
            Self::Lua55 => "5.5",
        }
    }

    /// Whether the library keeps `math.pow` and its like from Lua 5.3, and `debug.setcstacklimit`.
    pub const fn has_deprecated_functions(self) -> bool {
        matches!(self, Self::Lua54)
    }

    /// Whether there is a `table.create`.
    pub const fn has_table_create(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// How many values `pairs` returns. The fourth is the loop's closing value.
    pub const fn pairs_results(self) -> usize {
        match self {
            Self::Lua54 => 3,
            Self::Lua55 => 4,
        }
    }

    /// Whether `utf8.offset` also returns where the character ends.
    pub const fn offset_gives_last_byte(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether `coroutine.close` accepts the running coroutine, which is then its default.
    pub const fn coroutine_closes_itself(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether `collectgarbage("param")` replaces "setpause", "setstepmul" and the numbers after a mode.
    pub const fn names_collector_parameters(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// The bytes that one unit of `collectgarbage("step", size)` stands for.
    pub const fn collector_step_unit(self) -> usize {
        match self {
            Self::Lua54 => 1024,
            Self::Lua55 => 1,
        }
    }

    /// What the collector's parameters read as at first: `minormul`, `majorminor`, `minormajor`, `pause`, `stepmul` and
    /// `stepsize`.
    pub const fn collector_parameters(self) -> [i64; 6] {
        match self {
            Self::Lua54 => [20, 50, 100, 200, 100, 9600],
            Self::Lua55 => [20, 50, 68, 250, 200, 9600],
        }
    }

    /// The longest result of `string.rep` or `string.packsize`.
    pub const fn longest_built_string(self) -> usize {
        match self {
            Self::Lua54 => i32::MAX as usize,
            Self::Lua55 => isize::MAX as usize,
        }
    }

    /// Whether `io.write` gives a whole float the ".0" that `tostring` gives it.
    pub const fn write_marks_whole_floats(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether a failed `io.write` also returns how many bytes it wrote.
    pub const fn failed_write_gives_count(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether `load` refuses a mode with a "B", which is for C hosts.
    pub const fn reserves_fixed_chunk_mode(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether `string.dump` of anything but a Lua function is a "bad argument".
    pub const fn dump_blames_its_argument(self) -> bool {
        matches!(self, Self::Lua55)
    }

    /// Whether a line at the prompt may start with `=` in place of `return`.
    pub const fn prompt_expands_equals(self) -> bool {
        matches!(self, Self::Lua54)
    }

    /// Whether a line at the prompt that starts with `local` brings a warning.
    pub const fn prompt_warns_of_locals(self) -> bool {
        matches!(self, Self::Lua55)
    }
}
