//! The one interpreter. `run`, `check` and the REPL differ only in their [`Mode`] and in where events go.

mod ambient;
mod annotation;
mod arithmetic;
mod attribute;
mod builtin;
mod call;
mod class;
mod compare;
mod context;
mod effects;
mod exception;
mod expression;
mod failed_call;
mod frame;
mod import;
mod iterate;
mod layers;
mod lints;
mod locate;
mod loops;
mod objects;
mod observe;
mod quick;
mod registry;
mod rehearse;
mod scope;
mod signature;
mod stack;
mod statement;
mod subscript;
mod torch;
mod uncertain;
mod unsupported;

pub use arithmetic::binary;
pub use attribute::attributes_of;
pub use builtin::{Builtin, Call};
pub use call::Arg;
pub use class::{Attributes, Class, Instance, Super};
pub use compare::{equal, order};
pub use exception::is_exception;
pub use failed_call::FailedCall;
pub use frame::Module;
pub use objects::{Bound, Function, Inert, Space};
pub use registry::Registry;
pub use rehearse::Purpose;
pub use signature::signature;
pub use subscript::{delete_item, get_item, set_item};

use crate::error::{Error, Result, error};
use crate::kernels::random::Twister;
use crate::ops::random::Stream;
use crate::shape::{Dim, Requirement, axes_made, requirements};
use crate::syntax::{Source, Span, Symbol, ast::*, parse};
use crate::tensor::Step;
use crate::value::Value;
use ambient::{Ambient, CURRENT};
use frame::Frame;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use stack::roomy;
use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

/// `check` stops following a top-level statement after this many steps.
const CHECKED_STEPS: u64 = 10_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Mode {
    #[default]
    Run,
    Check,
}

pub enum Event<'a> {
    Value(&'a Value, Span),
    /// A statement has given a variable this value. Only in a trace is that said of those inside blocks.
    Assigned(Symbol, &'a Value, Span),
    /// A script or an input begins, in the module of this name.
    Started(&'static Source, &'a str),
    /// The program has called `exit` with this status or message.
    Exit(&'a str),
    /// An error has stopped it.
    Abandoned,
    /// In a trace, an operation with its floating-point operations and the bytes of its result.
    Step {
        step: &'a Step,
        work: Dim,
        bytes: Dim,
    },
    Table {
        title: &'a str,
        header: &'a [&'a str],
        rows: &'a [Vec<String>],
    },
    Picture(&'a crate::tensor::Tensor),
    Print(&'a str),
    /// What the program writes to standard error.
    Aside(&'a str),
    Error(&'a Error),
    Warning(&'a Error),
    Requires(&'a Requirement),
}

pub trait Sink {
    fn emit(&self, event: Event) -> Result<()>;
}

/// What a statement that fails does to the program.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnError {
    Stop,
    /// The error is reported, and the statement's result is unknown.
    Report,
    /// As `Report`, on a path that the program may never take.
    Warn,
}

/// What `check` did and did not follow.
#[derive(Default)]
pub struct Coverage {
    pub operations: u64,
    pub unknown_results: indexmap::IndexSet<Span>,
    pub functions: Vec<&'static FunctionDef>,
}

pub struct Interp {
    pub mode: Mode,
    pub registry: Rc<Registry>,
    pub main: Rc<Module>,
    pub coverage: RefCell<Coverage>,
    /// The sizes given with `--dim`, and whether the program has declared each.
    pub sizes: IndexMap<Symbol, (i64, Cell<bool>)>,
    pub traces: bool,
    /// Whether it only tries out a fix.
    pub is_trial: bool,
    is_hinting: bool,
    pub failed_call: RefCell<Option<FailedCall>>,
    pub steps_per_statement: u64,
    /// The steps that are left for all statements together.
    pub fuel: Cell<u64>,
    /// The name of a file, and the text to take for it if it is imported.
    pub edited_import: Option<(String, String)>,
    /// How many axes had been made when the running statement began.
    statement_start: Cell<u32>,
    pending: RefCell<Vec<lints::Pending>>,
    /// The addresses of the operations that need no more warnings.
    linted: RefCell<FxHashSet<usize>>,
    /// Where `numpy.random` draws from. In `check` it gives no data.
    pub random: Stream,
    sink: Rc<dyn Sink>,
    /// The folder of the first script, from which imports start.
    home: OnceCell<PathBuf>,
    modules: RefCell<FxHashMap<PathBuf, Rc<Module>>>,
    expects_missing_modules: Cell<bool>,
    /// The layers whose `forward` is running, the outermost first.
    layers: RefCell<Vec<Value>>,
    is_catching: Cell<bool>,
    /// The error whose handler is running.
    handled: Cell<Option<Error>>,
    /// Where the next generator to start yields to, if not to a list.
    next_yield_target: Cell<Value>,
    skipped_modules: RefCell<FxHashSet<Rc<str>>>,
    calls: RefCell<Vec<call::Active>>,
    /// How many calls are being handed on, as from an instance to its `__call__`.
    forwards: Cell<usize>,
    /// The emptied slots of calls that have returned, for later ones to use.
    spare_slots: RefCell<Vec<Vec<Value>>>,
    on_error: Cell<OnError>,
    /// Set where a `raise` rules out the path that led to it.
    guarded: Cell<bool>,
    muted: Cell<bool>,
    /// How often a condition has not been known.
    doubts: Cell<u64>,
    unwritten: Rc<crate::journal::Shared<effects::Unwritten>>,
    unbound: Value,
    steps_left: Cell<u64>,
    /// The places of diagnostics so far, and whether each had an error.
    reported: RefCell<FxHashMap<Span, bool>>,
    required: RefCell<FxHashSet<String>>,
}

impl Interp {
    pub fn new(mode: Mode, registry: Rc<Registry>, sizes: &[(String, i64)], sink: Rc<dyn Sink>) -> Self {
        Ambient::new(mode).install();
        Self {
            mode,
            registry,
            main: Module::new("__main__", None, false),
            coverage: RefCell::default(),
            sizes: sizes.iter().map(|(name, size)| (Symbol::new(name), (*size, Cell::new(false)))).collect(),
            traces: false,
            is_trial: false,
            is_hinting: false,
            failed_call: RefCell::default(),
            steps_per_statement: if mode == Mode::Check { CHECKED_STEPS } else { u64::MAX },
            fuel: Cell::new(u64::MAX),
            edited_import: None,
            statement_start: Cell::new(0),
            pending: RefCell::default(),
            linted: RefCell::default(),
            random: Stream::new((mode == Mode::Run).then(|| Twister::from_seed(0))),
            sink,
            home: OnceCell::new(),
            modules: RefCell::default(),
            expects_missing_modules: Cell::new(false),
            layers: RefCell::default(),
            is_catching: Cell::new(false),
            handled: Cell::new(None),
            next_yield_target: Cell::default(),
            skipped_modules: RefCell::default(),
            calls: RefCell::default(),
            forwards: Cell::new(0),
            spare_slots: RefCell::default(),
            on_error: Cell::new(if mode == Mode::Check { OnError::Report } else { OnError::Stop }),
            guarded: Cell::new(false),
            muted: Cell::new(false),
            doubts: Cell::new(0),
            unwritten: crate::journal::Shared::new(Default::default()),
            unbound: Value::Unbound,
            steps_left: Cell::new(u64::MAX),
            reported: RefCell::default(),
            required: RefCell::default(),
        }
    }

    /// Runs a script or an input in the main module. Errors go to the sink; only an interrupt is returned.
    pub fn run(self: &Rc<Self>, source: &'static Source, shows_values: bool) -> Result<()> {
        CURRENT.set(Rc::downgrade(self));
        if self.home.set(Path::new(&source.name).with_file_name("")).is_ok() {
            self.main.set(Symbol::new("__file__"), source.name.as_str().into());
        }
        self.emit(Event::Started(source, &self.main.get(Symbol::new("__name__")).text()?))?;
        let result =
            parse(source).map_err(Error::from).and_then(|program| self.run_program(program, &self.main, shows_values));
        crate::spare::release();
        self.announce_requirements()?;
        match result {
            Err(error) if error.code == exception::EXIT => self.emit(Event::Exit(&error.message)),
            Err(error) if !error.is_interrupt() => {
                self.emit(Event::Error(&error)).and_then(|()| self.emit(Event::Abandoned))
            }
            other => other,
        }
    }

    fn current() -> Option<Rc<Self>> {
        CURRENT.with_borrow(Weak::upgrade)
    }

    fn announce_requirements(&self) -> Result<()> {
        let is_new = |requirement: &Requirement| self.required.borrow_mut().insert(requirement.text.clone());
        requirements().into_iter().filter(is_new).try_for_each(|requirement| self.emit(Event::Requires(&requirement)))
    }

    fn run_program(&self, program: &'static Program, module: &Rc<Module>, shows_values: bool) -> Result<()> {
        self.coverage.borrow_mut().functions.extend(program.functions.iter().filter(|_| !module.is_library));
        let mut frame = Frame::new(program.frame, module.clone());
        for (position, statement) in program.body.iter().enumerate() {
            let is_docstring =
                |value: Node| position == 0 && program.body.len() > 1 && matches!(value.kind, ExprKind::Str(_));
            // An import belongs to the statement that asked for it.
            if module.is_loading.get() {
                self.exec(statement, &mut frame)?;
                continue;
            }
            self.top_level(statement.span, || match statement.kind {
                StmtKind::Expression { value, shown: true } if shows_values && !is_docstring(value) => {
                    let value = self.eval(value, &mut frame)?;
                    self.flush_lints()?;
                    if value.is_none() || value.is_failed() {
                        Ok(())
                    } else {
                        self.emit(Event::Value(&value, statement.span))
                    }
                }
                _ => self
                    .exec(statement, &mut frame)
                    .and_then(|_| if shows_values { self.announce(statement, &frame) } else { Ok(()) }),
            })?;
        }
        Ok(())
    }

    /// Gives `run` a budget of steps of its own, and in `check` goes on after whatever stops it.
    fn top_level(&self, span: Span, run: impl FnOnce() -> Result<()>) -> Result<()> {
        self.steps_left.set(self.steps_per_statement);
        let result = with(&self.statement_start, axes_made(), || roomy(run));
        quick::IS_HOT.set(false);
        let result = self.flush_lints().and(result).map_err(|error| self.place(error, span));
        let used = self.steps_per_statement - self.steps_left.get();
        self.fuel.set(self.fuel.get().checked_sub(used).ok_or_else(Error::interrupted)?);
        if self.is_exhausted() {
            let warning =
                error!("check::skipped", "this takes more than 10 million steps, so the rest of it was not followed");
            self.warn(self.place(warning.help("whatever it would have gone on to change is unknown from here"), span))?;
        }
        match result {
            Err(error)
                if self.on_error.get() == OnError::Report && !error.is_interrupt() && error.code != exception::EXIT =>
            {
                self.report(&error)
            }
            other => other,
        }
    }

    fn announce(&self, statement: &Stmt, frame: &Frame) -> Result<()> {
        let mut variables = Vec::new();
        statement.each_target(&mut |variable| variables.push(variable));
        variables
            .into_iter()
            .try_for_each(|variable| self.emit(Event::Assigned(variable.symbol, &frame.get(variable), statement.span)))
    }

    pub fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Print(_) | Event::Aside(_) if self.muted.get() || self.mode == Mode::Check => Ok(()),
            _ => self.sink.emit(event),
        }
    }

    fn report(&self, error: &Error) -> Result<()> {
        let is_new = error.primary().is_none_or(|span| self.reported.borrow_mut().insert(span, true) != Some(true));
        if is_new { self.emit(Event::Error(error)) } else { Ok(()) }
    }

    pub fn warn(&self, warning: Error) -> Result<()> {
        if warning.primary().is_some_and(|span| self.reported.borrow().contains_key(&span)) {
            return Ok(());
        }
        self.reported.borrow_mut().extend(warning.primary().map(|span| (span, false)));
        self.emit(Event::Warning(&warning))
    }

    /// Counts one step of the program.
    #[inline(always)]
    fn tick(&self) -> Result<()> {
        self.steps_left.set(self.steps_left.get().saturating_sub(1));
        crate::limits::check_interrupt()?;
        if self.steps_left.get().is_multiple_of(1024) { self.after_many_steps() } else { Ok(()) }
    }

    #[cold]
    fn after_many_steps(&self) -> Result<()> {
        quick::IS_HOT.set(self.mode == Mode::Run && !self.traces && self.calls.borrow().len() < call::MAX_HOT_DEPTH);
        crate::limits::review_memory()
    }

    /// Runs code of the library's that must finish, however few steps are left.
    fn unmetered<T>(&self, run: impl FnOnce() -> T) -> T {
        with(&self.steps_left, u64::MAX, run)
    }

    fn is_exhausted(&self) -> bool {
        self.steps_left.get() == 0
    }
}

/// Runs `run` with a setting changed.
fn with<T: Copy, R>(setting: &Cell<T>, value: T, run: impl FnOnce() -> R) -> R {
    let before = setting.replace(value);
    let result = run();
    setting.set(before);
    result
}

fn unsupported(feature: &str) -> Error {
    error!("syntax::unsupported", "tsr does not support {feature}")
}
