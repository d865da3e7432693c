//! The read, evaluate and print loop: with an editor on a terminal, and without prompts on a pipe.

mod commands;
mod complete;
mod editor;
mod highlight;
mod hint;
mod history;
mod input;
mod pipe;
mod replay;
mod terminal;
#[cfg(test)]
mod tests;
mod variables;

pub use complete::completions;
pub use hint::Oracle;

use super::{Script, Session};
use crate::error::Result;
use crate::eval::{Event, FailedCall, Interp};
use crate::syntax::Symbol;
use std::{io::IsTerminal, rc::Rc};

pub struct Repl<'a> {
    session: &'a Session,
    interp: Rc<Interp>,
    is_done: bool,
    /// What reports call the inputs.
    name: &'static str,
    /// The number of the running input's first line, and of the next input's.
    line: usize,
    next_line: usize,
    /// The call in which the last error happened.
    failed_call: Option<FailedCall>,
    /// The names that `:up` has bound, each with the number of inputs before that.
    lifted: Vec<(Symbol, usize)>,
    last_code: Option<Vec<u8>>,
}

pub fn run(session: &Session, interp: Rc<Interp>) -> Result<()> {
    let is_terminal = std::io::stdin().is_terminal();
    let name = if is_terminal { "<repl>" } else { "<stdin>" };
    let failed_call = interp.failed_call.take();
    let mut repl = Repl {
        session,
        interp,
        is_done: false,
        name,
        line: 1,
        next_line: 1,
        failed_call,
        lifted: Vec::new(),
        last_code: None,
    };
    if !is_terminal {
        return pipe::read(&mut repl);
    }
    session.output.is_prompting.set(true);
    let result = terminal::read(&mut repl);
    // The errors of a session that a person has seen through are no failure of tsr.
    session.output.errors.set(result.is_err().into());
    session.output.warnings.set(0);
    result.err().into_iter().for_each(|why| session.output.note(&format!("tsr: cannot read from the terminal: {why}")));
    Ok(())
}

impl Repl<'_> {
    /// Runs an input or a command. Only an interrupt is returned.
    fn submit(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.count_lines(&bytes);
        let text = str::from_utf8(&bytes).unwrap_or_default().trim();
        let is_leaving = matches!(text, "exit" | "quit") && !self.interp.main.get(Symbol::new(text)).is_bound();
        let result = match commands::parse(if is_leaving { ":quit" } else { text }) {
            Some((command, argument)) => commands::run(self, command, argument),
            None if bytes.trim_ascii().is_empty() => Ok(()),
            None => self.run_code(bytes).map(drop),
        };
        self.is_done |= self.session.output.has_exited.get();
        self.session.output.flush();
        result
    }

    fn count_lines(&mut self, bytes: &[u8]) {
        self.line = self.next_line;
        self.next_line += bytes.split_inclusive(|byte| *byte == b'\n').count();
    }

    fn run_code(&mut self, code: impl Into<Vec<u8>>) -> Result<bool> {
        let bytes = self.last_code.insert(code.into()).clone();
        self.run_script(&Script::new(self.name, bytes), self.line)
    }

    /// Tells whether it succeeded.
    fn run_script(&mut self, script: &Script, first_line: usize) -> Result<bool> {
        let output = &self.session.output;
        let entries = || output.transcript.borrow().entries.len();
        let before = entries();
        let result = script.run(&self.interp, first_line, true);
        if let Err(interrupt) = &result
            && entries() > before
        {
            output.transcript.borrow_mut().note(&Event::Error(interrupt));
            self.interp.emit(Event::Abandoned)?;
        }
        let (has_succeeded, mut transcript) = (entries() > before, output.transcript.borrow_mut());
        let failed_call = self.interp.failed_call.take();
        if let Some((_, error)) = transcript.failure.as_ref().filter(|_| !has_succeeded) {
            self.failed_call = failed_call.filter(|call| call.place == error.primary());
        }
        transcript.last_value.take().into_iter().for_each(|value| self.interp.main.set(Symbol::new("_"), value));
        result.map(|()| has_succeeded)
    }
}
