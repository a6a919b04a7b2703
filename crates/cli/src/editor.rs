//! Reading a line at the prompt: with editing, history and completion on a terminal, and plainly anywhere else.

use std::io::IsTerminal;

use perilune_runtime::Lua;
use perilune_stdlib::system::file::File;
use rustyline::error::ReadlineError;
use rustyline::history::{History, MemHistory};
use rustyline::{CompletionType, Config};

use crate::completion::Names;
use crate::console;

pub enum Input {
    Line(Vec<u8>),
    /// Ctrl-C, which gives up the chunk that is being typed.
    Cancelled,
    End,
}

#[derive(Default)]
pub struct Editor {
    history: MemHistory,
}

impl Editor {
    pub fn read(&mut self, lua: &Lua<'_>, prompt: &[u8]) -> Input {
        if std::io::stdin().is_terminal() {
            // What a script has written must appear before the prompt.
            console::show(b"");
            return match self.edit(lua, &String::from_utf8_lossy(prompt)) {
                Ok(line) => Input::Line(line.into_bytes()),
                Err(ReadlineError::Interrupted) => Input::Cancelled,
                Err(ReadlineError::Eof) => Input::End,
                Err(error) => {
                    console::complain(None, format!("cannot read a line: {error}").as_bytes());
                    Input::End
                }
            };
        }
        console::show(prompt);
        let line = File::input().read_whole_line();
        // The line is echoed, as a terminal would have done, so that the output reads as a transcript.
        line.inspect(|line| console::show(&[line, &b"\n"[..]].concat())).map_or(Input::End, Input::Line)
    }

    /// The line editor borrows the state for completion, so it lasts for one line, and only the history is kept.
    fn edit(&mut self, lua: &Lua<'_>, prompt: &str) -> rustyline::Result<String> {
        let config = Config::builder().completion_type(CompletionType::List).build();
        let mut editor = rustyline::Editor::with_history(config, std::mem::take(&mut self.history))?;
        editor.set_helper(Some(Names(lua)));
        let line = editor.readline(prompt);
        self.history = std::mem::take(editor.history_mut());
        line
    }

    pub fn remember(&mut self, chunk: &[u8]) {
        // A history in memory cannot fail.
        self.history.add(&String::from_utf8_lossy(chunk)).ok();
    }
}
