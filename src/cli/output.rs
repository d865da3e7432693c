//! Where events go: values to standard output, and diagnostics to standard error.

use super::{
    options::{Command, Format, Options},
    transcript::Transcript,
};
use crate::code::Code;
use crate::error::{Error, Result, joined};
use crate::eval::{Event, Sink};
use crate::explain::Row;
use crate::render::{
    Style, escaped, event_json, fitted_table, github_line, picture_text, report, short_line, step_json, trace_table,
    value_text,
};
use crate::shape::Requirement;
use crate::value::Value;
use clap::ColorChoice;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// The commonest of the packages that `check` follows where they are installed.
const FOLLOWED: [&str; 4] = ["timm", "torchvision", "transformers", "diffusers"];

/// What a stream leads to.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Screen {
    is_terminal: bool,
    width: usize,
}

impl Screen {
    fn of(stream: impl IsTerminal) -> Self {
        let is_terminal = stream.is_terminal();
        let width = is_terminal.then(terminal_size::terminal_size).flatten().map_or(80, |size| size.0.0.into());
        Self { is_terminal, width }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Level {
    Error,
    Warning,
    /// The text is only the name of a module that tsr lacks. All those share one note.
    Lacking,
    Requirement,
}

/// Some output. A worker keeps it for its parent.
#[derive(Serialize, Deserialize)]
pub struct Piece {
    text: String,
    is_aside: bool,
    /// With the place that tells it from others.
    pub finding: Option<(String, Level)>,
}

pub struct Output {
    /// Standard output, and standard error.
    pub screens: [Screen; 2],
    /// Set where another output is to write them.
    kept: Option<RefCell<Vec<Piece>>>,
    shows_values: bool,
    is_check: bool,
    lacking: RefCell<Vec<String>>,
    /// Those of a check's findings so far.
    places: RefCell<FxHashSet<String>>,
    json: bool,
    format: Format,
    denies_warnings: bool,
    color: ColorChoice,
    stdout: RefCell<BufWriter<Stdout>>,
    /// Whether a person is typing, who likes to see what an assignment gave.
    pub is_prompting: Cell<bool>,
    /// Whether the running program has called `exit`.
    pub has_exited: Cell<bool>,
    /// Whether any program has told `exit` that it failed.
    pub has_failed: Cell<bool>,
    pub transcript: RefCell<Transcript>,
    /// The time that showing values has taken, which `:time` leaves out.
    pub showing: Cell<Duration>,
    pub errors: Cell<usize>,
    pub warnings: Cell<usize>,
}

impl Output {
    pub fn new(options: &Options) -> Self {
        Self {
            screens: [Screen::of(io::stdout()), Screen::of(io::stderr())],
            kept: None,
            shows_values: true,
            places: RefCell::default(),
            is_check: matches!(options.command, Some(Command::Check { .. } | Command::Memory { .. })),
            lacking: RefCell::default(),
            json: options.json,
            format: options.format,
            denies_warnings: options.deny_warnings,
            color: options.color,
            stdout: RefCell::new(BufWriter::new(io::stdout())),
            is_prompting: Cell::new(false),
            has_exited: Cell::new(false),
            has_failed: Cell::new(false),
            transcript: RefCell::default(),
            showing: Cell::default(),
            errors: Cell::new(0),
            warnings: Cell::new(0),
        }
    }

    /// One that writes nothing, and keeps its pieces for an output with these screens.
    pub fn keeping(options: &Options, screens: [Screen; 2], shows_values: bool) -> Self {
        Self { screens, kept: Some(RefCell::default()), shows_values, ..Self::new(options) }
    }

    pub fn status(&self) -> u8 {
        (self.errors.get() > 0 || self.has_failed.get() || (self.denies_warnings && self.warnings.get() > 0)).into()
    }

    /// The errors and the warnings so far.
    pub fn counts(&self) -> (usize, usize) {
        (self.errors.get(), self.warnings.get())
    }

    fn style_of(&self, stream: usize) -> Style {
        // A terminal may have been resized.
        let fresh = || if stream == 0 { Screen::of(io::stdout()) } else { Screen::of(io::stderr()) };
        let is_fixed = self.kept.is_some() || !self.screens[stream].is_terminal;
        let Screen { is_terminal, width } = if is_fixed { self.screens[stream] } else { fresh() };
        let is_dumb = std::env::var_os("TERM").is_some_and(|kind| kind == "dumb");
        let is_wanted = is_terminal && !is_dumb && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Style {
            color: self.color == ColorChoice::Always || (self.color == ColorChoice::Auto && is_wanted),
            width,
            is_screen: is_terminal,
        }
    }

    pub fn style(&self) -> Style {
        self.style_of(0)
    }

    fn is_terminal(&self) -> bool {
        self.screens[0].is_terminal
    }

    /// Counts it, and writes it or keeps it.
    pub fn replay(&self, piece: Piece) {
        let level = piece.finding.as_ref().map(|(_, level)| *level);
        if let Some((place, _)) = piece.finding.as_ref().filter(|_| self.is_check) {
            self.places.borrow_mut().insert(place.clone());
        }
        match level {
            Some(Level::Error) => self.errors.update(|errors| errors + 1),
            Some(Level::Warning | Level::Lacking) => self.warnings.update(|warnings| warnings + 1),
            Some(Level::Requirement) | None => {}
        }
        match &self.kept {
            Some(kept) => kept.borrow_mut().push(piece),
            None if level == Some(Level::Lacking) => self.lacking.borrow_mut().push(piece.text),
            None if piece.is_aside => {
                self.flush();
                // There is nowhere left to say that this failed.
                let _ = io::stderr().write_all(piece.text.as_bytes());
            }
            None => self.write(|stdout| stdout.write_all(piece.text.as_bytes())),
        }
    }

    pub fn replay_if_new(&self, piece: Piece) {
        if piece.finding.as_ref().is_none_or(|(place, _)| !self.places.borrow().contains(place)) {
            self.replay(piece);
        }
    }

    pub fn forget_findings(&self) {
        self.places.take();
    }

    fn put(&self, text: String, is_aside: bool) {
        self.replay(Piece { text, is_aside, finding: None });
    }

    pub fn take_pieces(&self) -> Vec<Piece> {
        self.kept.as_ref().map(RefCell::take).unwrap_or_default()
    }

    /// Ends a check with its verdict, after one note on the modules that tsr lacks.
    pub fn conclude(&self, verdict: &str) {
        self.note_lacking();
        self.note(verdict);
    }

    pub fn note_lacking(&self) {
        let lacking = self.lacking.take();
        if !lacking.is_empty() {
            let is_followed = |name: &String| {
                FOLLOWED.iter().any(|package| name.trim_matches('`').split('.').next() == Some(package))
            };
            let remedy = match lacking.iter().find(|name| is_followed(name)) {
                Some(name) => format!("; to have {name} followed, name its environment with `--python`"),
                None => String::new(),
            };
            let note = format!(
                "check::skipped: tsr does not have {}, so what comes from there is unknown{remedy}",
                joined(lacking)
            );
            self.note(&textwrap::fill(&note, textwrap::Options::new(self.style_of(1).width).subsequent_indent("  ")));
        }
    }

    fn write(&self, write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) {
        let mut stdout = self.stdout.borrow_mut();
        match write(&mut stdout).and_then(|()| if self.is_terminal() { stdout.flush() } else { Ok(()) }) {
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
        self.put(format!("{text}\n"), self.json);
    }

    pub fn show_json(&self, event: &serde_json::Value) {
        self.put(format!("{event}\n"), false);
    }

    pub fn show_steps(&self, rows: &[Row]) {
        match self.json {
            true => rows.iter().for_each(|row| self.show_json(&step_json(row))),
            false => self.show(&trace_table(rows, self.style())),
        }
    }

    /// An aside, such as what a command did.
    pub fn remark(&self, text: &str) {
        self.show(&self.style().faint(&escaped(text)));
    }

    /// Empties the screen, if there is one.
    pub fn clear(&self) {
        if self.is_terminal() && !self.json {
            self.write(|stdout| write!(stdout, "\x1b[H\x1b[2J"));
        }
    }

    /// A script, which stays as it is in a file or a pipe.
    pub fn show_source(&self, text: &str) {
        if self.is_terminal() { self.show(&escaped(text)) } else { self.show(text) }
    }

    pub fn note(&self, text: &str) {
        self.put(format!("{}\n", escaped(text)), true);
    }

    fn report(&self, event: &Event, finding: &Error, level: Level) -> Result<()> {
        let is_warning = level == Level::Warning;
        let module = finding.argument.as_ref().and_then(|name| name.downcast_ref::<Rc<str>>());
        let module = module.filter(|_| finding.code == Code::CheckSkipped);
        let (text, is_aside, level) = match (self.format, module) {
            _ if self.json => (format!("{}\n", event_json(event)?.unwrap_or_default()), false, level),
            (Format::Full, Some(module)) if self.is_check => (format!("`{module}`"), true, Level::Lacking),
            (Format::Full, _) => (report(finding, is_warning, self.style_of(1)) + "\n", true, level),
            (Format::Short, _) => (short_line(finding) + "\n", true, level),
            (Format::Github, _) => (github_line(finding, is_warning) + "\n", false, level),
        };
        let place = module.map_or_else(|| place_of(finding), ToString::to_string);
        self.replay(Piece { text, is_aside, finding: Some((place, level)) });
        Ok(())
    }

    fn require(&self, event: &Event, requirement: &Requirement) -> Result<()> {
        let place = requirement.span.map_or(String::new(), |span| format!("  ({})", span.place()));
        let line = escaped(&match requirement.is_side_taken {
            true => format!("checked for `{}`{place}\n", requirement.text),
            false => format!("requires {}{place}\n", requirement.text),
        });
        let text = if self.json { format!("{}\n", event_json(event)?.unwrap_or_default()) } else { line.clone() };
        self.replay(Piece { text, is_aside: !self.json, finding: Some((line, Level::Requirement)) });
        Ok(())
    }
}

fn place_of(finding: &Error) -> String {
    let place = |span: crate::syntax::Span| {
        let file = crate::import::identity_of(span.source.name.as_ref());
        format!("{}:{:?}:{}:{}", file.display(), span.source.cell, span.start(), span.end())
    };
    finding.primary().map_or(finding.message.clone(), place)
}

impl Sink for Output {
    fn emit(&self, event: Event) -> Result<()> {
        self.transcript.borrow_mut().note(&event);
        match event {
            Event::Error(error) => return self.report(&event, error, Level::Error),
            Event::Warning(warning) => return self.report(&event, warning, Level::Warning),
            Event::Requires(requirement) => return self.require(&event, requirement),
            Event::Value(..) | Event::Table { .. } | Event::Picture(_) if !self.shows_values => return Ok(()),
            Event::Aside(text) => self.put(text.into(), true),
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
            event_json(&event)?.into_iter().for_each(|json| self.show_json(&json));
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
            | Event::Seen(..)
            | Event::Started(..)
            | Event::Abandoned
            | Event::Exit(_)
            | Event::Aside(_)
            | Event::Error(_)
            | Event::Warning(_)
            | Event::Requires(_)
            | Event::Step { .. } => {}
            Event::Table { title, header, rows } => {
                self.show(&format!("{}\n{}", escaped(title), fitted_table(header, rows.to_vec(), self.style())))
            }
            Event::Picture(tensor) => self.show(&picture_text(tensor, self.style())?),
            Event::Print(text) => self.put(text.into(), false),
        }
        Ok(())
    }
}
