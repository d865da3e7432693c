//! Where events go: values to standard output, and diagnostics to standard error.

use super::{
    options::{Format, Options},
    transcript::Transcript,
};
use crate::error::{Error, Result};
use crate::eval::{Event, Sink};
use crate::explain::Row;
use crate::render::{
    Style, escaped, event_json, fitted_table, github_line, picture_text, report, short_line, step_json, trace_table,
    value_text,
};
use crate::value::Value;
use clap::ColorChoice;
use std::cell::{Cell, RefCell};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::time::{Duration, Instant};

pub struct Output {
    json: bool,
    format: Format,
    denies_warnings: bool,
    color: ColorChoice,
    stdout: RefCell<BufWriter<Stdout>>,
    is_terminal: bool,
    /// Whether a person is typing, who likes to see what an assignment gave.
    pub is_prompting: Cell<bool>,
    /// Whether the running program has called `exit`.
    pub has_exited: Cell<bool>,
    /// Whether any program has told `exit` that it failed.
    has_failed: Cell<bool>,
    pub transcript: RefCell<Transcript>,
    /// The time that showing values has taken, which `:time` leaves out.
    pub showing: Cell<Duration>,
    pub errors: Cell<usize>,
    pub warnings: Cell<usize>,
}

impl Output {
    pub fn new(options: &Options) -> Self {
        Self {
            json: options.json,
            format: options.format,
            denies_warnings: options.deny_warnings,
            color: options.color,
            stdout: RefCell::new(BufWriter::new(io::stdout())),
            is_terminal: io::stdout().is_terminal(),
            is_prompting: Cell::new(false),
            has_exited: Cell::new(false),
            has_failed: Cell::new(false),
            transcript: RefCell::default(),
            showing: Cell::default(),
            errors: Cell::new(0),
            warnings: Cell::new(0),
        }
    }

    pub fn status(&self) -> u8 {
        (self.errors.get() > 0 || self.has_failed.get() || (self.denies_warnings && self.warnings.get() > 0)).into()
    }

    fn style_of(&self, is_terminal: bool) -> Style {
        let is_wanted = is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let width = is_terminal.then(terminal_size::terminal_size).flatten().map_or(80, |size| size.0.0.into());
        Style {
            color: self.color == ColorChoice::Always || (self.color == ColorChoice::Auto && is_wanted),
            width,
            is_screen: is_terminal,
        }
    }

    pub fn style(&self) -> Style {
        self.style_of(self.is_terminal)
    }

    fn write(&self, write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) {
        let mut stdout = self.stdout.borrow_mut();
        match write(&mut stdout).and_then(|()| if self.is_terminal { stdout.flush() } else { Ok(()) }) {
            Ok(()) => {}
            Err(why) if why.kind() == io::ErrorKind::BrokenPipe => std::process::exit(self.status().into()),
            Err(why) => {
                let _ = writeln!(io::stderr(), "tsr: cannot write the output: {why}");
                std::process::exit(1);
            }
        }
    }

    pub fn flush(&self) {
        self.write(Write::flush);
    }

    /// Text for people. With `--json` it goes to standard error.
    pub fn show(&self, text: &str) {
        if self.json { self.diagnose(text) } else { self.write(|stdout| writeln!(stdout, "{text}")) }
    }

    pub fn show_json(&self, event: &serde_json::Value) {
        self.write(|stdout| writeln!(stdout, "{event}"));
    }

    pub fn show_steps(&self, rows: &[Row]) {
        match self.json {
            true => rows.iter().for_each(|row| self.write(|stdout| writeln!(stdout, "{}", step_json(row)))),
            false => self.show(&trace_table(rows, self.style())),
        }
    }

    /// An aside, such as what a command did.
    pub fn remark(&self, text: &str) {
        self.show(&self.style().faint(&escaped(text)));
    }

    /// Empties the screen, if there is one.
    pub fn clear(&self) {
        if self.is_terminal && !self.json {
            self.write(|stdout| write!(stdout, "\x1b[H\x1b[2J"));
        }
    }

    /// A script, which stays as it is in a file or a pipe.
    pub fn show_source(&self, text: &str) {
        if self.is_terminal { self.show(&escaped(text)) } else { self.show(text) }
    }

    pub fn note(&self, text: &str) {
        self.diagnose(&escaped(text));
    }

    fn report(&self, diagnostic: &Error, is_warning: bool) {
        match self.format {
            Format::Full => self.diagnose(&report(diagnostic, is_warning, self.style_of(io::stderr().is_terminal()))),
            Format::Short => self.diagnose(&short_line(diagnostic)),
            Format::Github => self.show(&github_line(diagnostic, is_warning)),
        }
    }

    fn diagnose(&self, text: &str) {
        self.write_aside(&format!("{text}\n"));
    }

    fn write_aside(&self, text: &str) {
        self.flush();
        // There is nowhere left to say that this failed.
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

impl Sink for Output {
    fn emit(&self, event: Event) -> Result<()> {
        self.transcript.borrow_mut().note(&event);
        match event {
            Event::Error(_) => self.errors.set(self.errors.get() + 1),
            Event::Warning(_) => self.warnings.set(self.warnings.get() + 1),
            Event::Aside(text) => self.write_aside(text),
            Event::Exit(status) => {
                let is_failure = !matches!(status, "" | "0" | "None" | "False");
                self.has_exited.set(true);
                self.has_failed.update(|has_failed| has_failed || is_failure);
                if is_failure && status.parse::<i64>().is_err() {
                    self.note(status);
                }
            }
            _ => {}
        }
        if self.json {
            event_json(&event)?.into_iter().for_each(|json| self.write(|stdout| writeln!(stdout, "{json}")));
            return Ok(());
        }
        match event {
            Event::Value(value, interp, _) => {
                let started = Instant::now();
                self.show(&value_text(interp, value, self.style())?);
                self.showing.set(self.showing.get() + started.elapsed());
            }
            Event::Assigned(name, Value::Tensor(tensor), _) if self.is_prompting.get() => {
                self.remark(&format!("{name}: {tensor}"))
            }
            Event::Assigned(..)
            | Event::Started(..)
            | Event::Abandoned
            | Event::Exit(_)
            | Event::Aside(_)
            | Event::Step { .. } => {}
            Event::Table { title, header, rows } => {
                self.show(&format!("{}\n{}", escaped(title), fitted_table(header, rows.to_vec(), self.style())))
            }
            Event::Picture(tensor) => self.show(&picture_text(tensor, self.style())?),
            Event::Print(text) => self.write(|stdout| stdout.write_all(text.as_bytes())),
            Event::Error(error) => self.report(error, false),
            Event::Warning(warning) => self.report(warning, true),
            Event::Requires(requirement) => {
                let place =
                    requirement.span.map_or(String::new(), |span| format!("  ({}:{})", span.source.name, span.line()));
                self.note(&format!("requires {}{place}", requirement.text));
            }
        }
        Ok(())
    }
}
