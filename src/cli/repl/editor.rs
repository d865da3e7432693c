//! Gives the line editor its hints, colours and completions.

use super::{commands, complete::completions, highlight::highlighted, hint::Oracle};
use crate::cli::output::Output;
use crate::error::abridged;
use crate::eval::Interp;
use crate::render::escaped;
use rustyline::completion::{Completer, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::{ColorMode, CompletionType, Config, Context, hint, history::DefaultHistory};
use std::{borrow::Cow, cell::Cell, rc::Rc, time::Instant};
use unicode_width::UnicodeWidthStr;

pub type Editor = rustyline::Editor<Assistant, DefaultHistory>;

pub const PROMPT: &str = "tsr> ";
pub const MORE_PROMPT: &str = "...  ";
/// The editor writes its list of completions over a hint that has a line of its own, and then clears that line again
/// further down. This erases the rest of the row, and scrolls so that there are two more below.
const OVER_A_HINT: &str = "\x1b[K\x1bD\x1bD\x1b[2A";
const HISTORY_ENTRIES: usize = 5000;
/// Each key looks at the whole input, so a longer one gets no help.
const LONGEST_INPUT: usize = 20_000;

pub struct Assistant {
    pub interp: Rc<Interp>,
    /// When the first key of this line came.
    pub first_key: Cell<Option<Instant>>,
    output: Rc<Output>,
    oracle: Oracle,
    /// The lines of this input that have been entered already.
    earlier: String,
    is_entered: Cell<bool>,
    /// The columns that are left beside the last hint.
    spare_width: Cell<usize>,
}

impl Assistant {
    pub fn editor(interp: Rc<Interp>, output: Rc<Output>) -> rustyline::Result<Editor> {
        let config = Config::builder()
            .max_history_size(HISTORY_ENTRIES)?
            .completion_type(CompletionType::List)
            .color_mode(if output.style().color { ColorMode::Forced } else { ColorMode::Disabled });
        let mut editor = Editor::with_config(config.build())?;
        let (first_key, oracle, earlier, is_entered, spare_width) = Default::default();
        editor.set_helper(Some(Self { interp, first_key, output, oracle, earlier, is_entered, spare_width }));
        Ok(editor)
    }

    pub fn begin_line(&mut self, earlier: &str) {
        self.earlier = earlier.into();
        self.first_key.set(None);
        self.is_entered.set(false);
        self.oracle.begin_line();
    }

    /// The whole input up to the end of `line`.
    fn code(&self, line: &str) -> Option<String> {
        (self.earlier.len() + line.len() <= LONGEST_INPUT).then(|| format!("{}{line}", self.earlier))
    }
}

/// A hint that the right arrow does not insert.
pub struct Remark(String);

impl hint::Hint for Remark {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl hint::Hinter for Assistant {
    type Hint = Remark;

    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<Remark> {
        if line.is_empty() {
            return None;
        }
        self.first_key.set(self.first_key.get().or_else(|| Some(Instant::now())));
        let code = self.code(line)?;
        let text = match commands::split(&code) {
            Some((command, argument)) => commands::purpose(command).filter(|_| argument.is_none_or(str::is_empty))?,
            None => self.oracle.hint(&self.interp, &code, self.earlier.len() + cursor)?,
        };
        let (text, width) = (escaped(&text).replace('\n', " "), self.output.style().width.max(20));
        let used = (PROMPT.len() + line.rsplit('\n').next()?.width()) % width;
        self.spare_width.set(width.saturating_sub(used + "  # ".len() + text.width()));
        Some(Remark(match self.spare_width.get() > 0 {
            true => format!("  # {text}"),
            false => format!("\n{:1$}# {2}", "", PROMPT.len(), abridged(&text, width - PROMPT.len() - 4)),
        }))
    }
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, line: &'l str, cursor: usize) -> Cow<'l, str> {
        let from = self.earlier.len();
        let cursor = (!self.is_entered.get()).then_some(from + cursor);
        self.code(line).map_or(line.into(), |code| highlighted(&code, from, cursor, self.output.style()).into())
    }

    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(&'s self, prompt: &'p str, _: bool) -> Cow<'b, str> {
        self.output.style().bold(prompt).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        self.output.style().faint(hint).into()
    }

    fn highlight_char(&self, line: &str, _: usize, kind: CmdKind) -> bool {
        self.is_entered.set(kind == CmdKind::ForcedRefresh);
        line.len() <= LONGEST_INPUT
    }
}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let found = self.code(&line[..cursor]).map(|code| completions(&self.interp, &self.oracle, &code));
        let (start, mut pairs) =
            found.and_then(|(length, pairs)| Some((cursor.checked_sub(length)?, pairs))).unwrap_or_default();
        let longest = pairs.iter().map(|pair| &pair.replacement).max_by_key(|text| text.len());
        // The line grows first, by what all of them start with, and that may push the hint down.
        if self.spare_width.get() <= longest.map_or(0, |text| text.width()) {
            pairs.iter_mut().for_each(|pair| pair.display += OVER_A_HINT);
        }
        Ok((start, pairs))
    }
}

impl rustyline::validate::Validator for Assistant {}

impl rustyline::Helper for Assistant {}
