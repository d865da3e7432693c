//! The loop on a terminal, where it must tell typing from pasting.

use super::Repl;
use super::editor::{Assistant, Editor, MORE_PROMPT, PROMPT};
use super::history::History;
use super::input::{AT_ONCE, Input, after_prompt, without_prompts};
use crate::limits::clear_interrupt;
use crate::syntax::Readiness;
use crate::syntax::tokens::words;
use rustyline::error::ReadlineError;
use std::{io::ErrorKind, time::Instant};

pub fn read(repl: &mut Repl) -> rustyline::Result<()> {
    let output = &repl.session.output;
    let mut editor = Assistant::editor(repl.interp.clone(), output.clone())?;
    output.remark(concat!("tsr ", env!("CARGO_PKG_VERSION"), ". :help gives a tour, and Ctrl-D leaves."));
    let (mut history, mut has_prompts) = (History::load(&mut editor, output), false);
    while !repl.is_done {
        clear_interrupt();
        editor.helper_mut().into_iter().for_each(|assistant| assistant.interp = repl.interp.clone());
        let text = match read_input(&mut editor, &mut has_prompts) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Io(why)) if why.kind() == ErrorKind::InvalidData => {
                output.note("that input was not UTF-8 text");
                continue;
            }
            Err(other) => return Err(other),
        };
        // A Ctrl-C that came between two lines was not meant for this input.
        clear_interrupt();
        history.add(text.trim_end(), &mut editor, output);
        if repl.submit(with_subject(repl, text).into()).is_err() {
            output.note("\ninterrupted");
        }
    }
    Ok(())
}

/// An input that starts with `|>` goes on from the one before, which has already run.
fn with_subject(repl: &Repl, text: String) -> String {
    let transcript = repl.session.output.transcript.borrow();
    let assignment = transcript.entries.last().filter(|entry| entry.shown.is_none());
    match assignment.and_then(|entry| entry.assigned.last()) {
        _ if !text.trim_start().starts_with("|>") => text,
        Some(name) => format!("{name} = {name} {}", text.trim_start()),
        None => format!("_ {}", text.trim_start()),
    }
}

/// Reads lines until no bracket is open, and a typed blank line has ended any block.
///
/// `has_prompts` tells whether a copied session is arriving line by line, as it does without bracketed paste.
fn read_input(editor: &mut Editor, has_prompts: &mut bool) -> rustyline::Result<String> {
    let mut input = Input::default();
    loop {
        let (asked, is_first) = (Instant::now(), input.text.is_empty());
        editor.helper_mut().into_iter().for_each(|assistant| assistant.begin_line(&input.text));
        let typed = editor.readline(if is_first { PROMPT } else { MORE_PROMPT })?;
        let first_key = editor.helper().and_then(|assistant| assistant.first_key.get()).unwrap_or_else(Instant::now);
        let is_pasted = first_key - asked < AT_ONCE;
        *has_prompts &= is_pasted || !is_first;
        if *has_prompts && is_pasted && after_prompt(&typed, false).is_none() {
            continue;
        }
        let lines = without_prompts(&format!("{typed}\n"), has_prompts, true);
        let is_whole = typed.contains('\n');
        *has_prompts &= !is_whole;
        let is_ended = match lines.trim() {
            "" => !is_pasted,
            _ => is_first && typed.ends_with('\n') && !typed.trim_end().ends_with(':'),
        };
        input.push(&lines);
        // After `if a: b` on one line, an `else` may still come.
        let may_go_on = !is_whole && matches!(words(&lines).next(), Some("if" | "elif" | "try" | "except"));
        if (input.state == Readiness::Complete && !may_go_on) || (input.state == Readiness::InBlock && is_ended) {
            return Ok(input.text);
        }
    }
}
