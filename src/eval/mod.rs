//! The one interpreter. `run`, `check` and the REPL differ only in their [`Mode`] and in where events go.

mod absence;
mod annotation;
mod assign;
mod builtin;
mod builtin_call;
mod call;
mod class;
mod composite;
mod context;
mod coverage;
mod dialect;
mod effects;
mod escape;
mod exception;
mod expression;
mod failed_call;
mod frame;
mod function;
mod generator;
mod gradients;
mod guess;
mod in_package;
mod launch;
mod layers;
mod locate;
mod long_loop;
mod loops;
mod machine;
mod memory;
mod name;
mod observe;
mod parameters;
mod pattern;
mod quick;
mod recall;
mod registry;
mod rehearse;
mod schema;
mod scope;
mod sides;
mod signature;
mod statement;
mod thread;
mod uncalled;
mod uncertain;
mod unsupported;
mod warnings;
mod watching;

pub use builtin::{Body, Builtin};
pub use builtin_call::Call;
pub use class::Annotations;
pub use coverage::{Coverage, Reach};
pub use expression::unknown_whole;
pub use failed_call::FailedCall;
pub use frame::Frame;
pub use generator::{Generator, Step as GeneratorStep};
pub use guess::holds_vague;
pub use launch::{Launch, Measuring};

pub use quick::Plain;
pub use recall::{Fact, Recollection};
pub use registry::{Registry, SCOPED, SPECIAL, Sources, Space, space_of};
pub use rehearse::Purpose;
pub use scope::Scope;
pub use signature::signature;
pub use unsupported::{is_unknown_to_torch, lacking_in_torch, missing_keyword, missing_member};
pub use watching::Sight;

use crate::code::Code;
use crate::error::{Error, Result, error};
use crate::import::{Disk, Imports};
use crate::journal::Shared;
use crate::kernels::random::Twister;
use crate::lints::is_allowed;
use crate::object::{Arg, Classes, Constants, Watched};
use crate::ops::random::Stream;
use crate::shape::{Dim, Requirement, axes_made, requirements};
use crate::stack::roomy;
use crate::syntax::{Source, Span, Symbol, ast::*, parse, symbol};
use crate::tensor::Step;
use crate::value::{Dict, Globals, Home, PrintOptions, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use thread::{CHECKED_ELEMENTS, Lent};

/// `check` stops following a top-level statement after this many steps.
const CHECKED_STEPS: u64 = 10_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Mode {
    #[default]
    Run,
    Check,
}

pub enum Event<'a> {
    /// With the interpreter that can write it.
    Value(&'a Value, &'a Interp, Span),
    /// A statement has given a variable this value. Only in a trace is that said of those inside blocks.
    Assigned(Symbol, &'a Value, Span),
    /// For an editor, a value at a place in the user's source.
    Seen(Span, Sight, &'a Value),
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
    /// As `Report`, on one side of a condition that is not known. The error waits to hear how the other side fares.
    Defer,
    /// As `Warn`, for a call that the program does not show, whose arguments are made up.
    Suppose,
    /// As `Stop`, for code that the program did not ask for, which gets no warnings either.
    Ignore,
}

pub struct Interp {
    pub mode: Mode,
    pub launch: Launch,
    pub registry: Rc<Registry>,
    pub main: Rc<Globals>,
    pub imports: Imports,
    pub classes: Rc<Shared<Classes>>,
    pub watched: Rc<Shared<Watched>>,
    /// Whether `watched` has ever had an object, which is quicker to ask.
    pub has_watched_objects: Cell<bool>,
    /// For each dialect.
    pub print_options: [Rc<Shared<PrintOptions>>; 2],
    /// The containers that `repr` is inside, so that one inside itself is cut short.
    pub being_written: RefCell<Vec<usize>>,
    pub constants: Constants,
    /// Whether the running statement has taken so many steps that `quick` may skip provenance.
    is_hot: Cell<bool>,
    pub coverage: RefCell<Coverage>,
    /// The names given with `--dim` that the program has declared.
    pub sizes_used: RefCell<FxHashSet<Symbol>>,
    pub traces: bool,
    /// Whether each value that the user's code evaluates or binds is looked at.
    inspects: Cell<bool>,
    /// How many more of them the running statement of the top level may show.
    sights_left: Cell<u32>,
    is_at_crash: Cell<bool>,
    /// Whether the last script or input has ended at an error or at `exit`.
    pub has_stopped: Cell<bool>,
    /// Whether it only tries out a fix.
    pub is_trial: bool,
    is_hinting: bool,
    pub failed_call: RefCell<Option<FailedCall>>,
    pub steps_per_statement: u64,
    /// The steps that are left for all statements together.
    pub fuel: Cell<u64>,
    /// How many axes had been made when the running statement began.
    statement_start: Cell<u32>,
    pending: RefCell<Vec<crate::lints::Warning>>,
    /// The addresses of the operations that need no more warnings.
    linted: RefCell<FxHashSet<usize>>,
    /// Where `numpy.random` draws from. In `check` it gives no data.
    pub random: Stream,
    sink: Rc<dyn Sink>,
    /// The layers whose `forward` is running, the outermost first.
    layers: RefCell<Vec<Value>>,
    is_catching: Cell<bool>,
    /// The error whose handler is running.
    pub handled: RefCell<Option<Error>>,
    calls: RefCell<Vec<function::Active>>,
    /// The arguments of the program's innermost call into the library.
    given_to_library: RefCell<Vec<Arg>>,
    /// While one of PyTorch's functions runs, how many operations it has taken so far.
    parts_of_composite: Cell<Option<(&'static crate::op::Op, usize)>>,
    /// How many calls are being handed on, as from an instance to its `__call__`.
    forwards: Cell<usize>,
    /// The emptied frames of calls that have returned, for later ones to use.
    #[expect(clippy::vec_box, reason = "a call takes one out, and moving a pointer is quicker")]
    spare_frames: RefCell<Vec<Box<Frame>>>,
    on_error: Cell<OnError>,
    deferred: RefCell<Vec<Error>>,
    /// Set while an unknown tensor is tried at one rank.
    is_guessing: Cell<bool>,
    /// Set while what is met may never be so: a generator runs on before its items have been used, or a model is
    /// tried on some input. Failures are then only counted.
    is_tentative: Cell<bool>,
    failures: Cell<u64>,
    absences: absence::Absences,
    packages: in_package::Packages,
    rhythm: Cell<long_loop::Rhythm>,
    settled_passes: RefCell<FxHashMap<Span, long_loop::Rhythm>>,
    /// Whether the pass that is running stands for all the further passes of a loop.
    is_widening: Cell<bool>,
    pub machine: machine::Machine,
    /// Set where a `raise` rules out the path that led to it.
    guarded: Cell<bool>,
    muted: Cell<bool>,
    /// How often a condition has not been known.
    pub doubts: Cell<u64>,
    unwritten: Rc<Shared<effects::Unwritten>>,
    unbound: Value,
    steps_left: Cell<u64>,
    /// The places of diagnostics so far, and whether each had an error.
    reported: RefCell<FxHashMap<Span, bool>>,
    required: RefCell<FxHashSet<String>>,
}

/// Whether it is an `if` whose condition reads the variable `__name__`, and not an attribute of that name.
fn is_main_guard(statement: &Stmt) -> bool {
    let StmtKind::If { condition, .. } = statement.kind else { return false };
    let words = crate::syntax::tokens::tokens(condition.span.text());
    (0..words.len()).any(|at| words[at].text == "__name__" && (at == 0 || words[at - 1].text != "."))
}

impl Interp {
    pub fn new(mode: Mode, registry: Rc<Registry>, files: Rc<Disk>, launch: &Launch, sink: Rc<dyn Sink>) -> Self {
        Lent::new(if mode == Mode::Check { CHECKED_ELEMENTS } else { usize::MAX }).install();
        let interp = Self {
            mode,
            registry,
            main: Globals::new(Shared::new(Dict::default()), Home::Program),
            imports: Imports::new(files),
            classes: Shared::new(Classes::default()),
            watched: Shared::new(Watched::default()),
            has_watched_objects: Cell::new(false),
            print_options: [PrintOptions::default(), PrintOptions::of_torch()].map(Shared::new),
            being_written: RefCell::default(),
            constants: Constants::default(),
            is_hot: Cell::new(false),
            coverage: RefCell::default(),
            launch: launch.clone(),
            sizes_used: RefCell::default(),
            traces: false,
            inspects: Cell::new(false),
            sights_left: Cell::new(0),
            is_at_crash: Cell::new(false),
            has_stopped: Cell::new(false),
            is_trial: false,
            is_hinting: false,
            failed_call: RefCell::default(),
            steps_per_statement: if mode == Mode::Check { CHECKED_STEPS } else { u64::MAX },
            fuel: Cell::new(u64::MAX),

            statement_start: Cell::new(0),
            pending: RefCell::default(),
            linted: RefCell::default(),
            random: Stream::new((mode == Mode::Run).then(|| Twister::from_seed(0))),
            sink,

            layers: RefCell::default(),
            is_catching: Cell::new(false),
            handled: RefCell::default(),
            calls: RefCell::default(),
            given_to_library: RefCell::default(),
            parts_of_composite: Cell::new(None),
            forwards: Cell::new(0),
            spare_frames: RefCell::default(),
            on_error: Cell::new(if mode == Mode::Check { OnError::Report } else { OnError::Stop }),
            deferred: RefCell::default(),
            is_guessing: Cell::new(false),
            is_tentative: Cell::new(false),
            failures: Cell::new(0),
            absences: Default::default(),
            packages: Default::default(),
            rhythm: Cell::default(),
            settled_passes: RefCell::default(),
            is_widening: Cell::new(false),
            machine: Default::default(),
            guarded: Cell::new(false),
            muted: Cell::new(false),
            doubts: Cell::new(0),
            unwritten: Shared::new(Default::default()),
            unbound: Value::Unbound,
            steps_left: Cell::new(u64::MAX),
            reported: RefCell::default(),
            required: RefCell::default(),
        };
        interp.name_main("__main__");
        interp.main.set(symbol!("__doc__"), Value::None);
        interp.main.set(symbol!("__package__"), Value::None);
        interp
    }

    /// Runs a script or an input in the main module. Errors go to the sink; only an interrupt is returned.
    pub fn run(&self, source: &'static Source, shows_values: bool) -> Result<()> {
        let is_first = self.begin_with(source)?;
        self.emit(Event::Started(source, &self.shown(&self.main.get(symbol!("__name__")))?))?;
        let result = self.parsed(source).and_then(|program| {
            if let Some(text) = docstring(&program.body).filter(|_| program.body.len() > 1) {
                self.main.set(symbol!("__doc__"), text.into());
            }
            if is_first {
                self.pass_arguments(source)?;
            }
            if !(is_first && self.load_with_package(source, program)?) {
                self.run_program(program, &self.main, shows_values)?;
            }
            self.follow_checks(source, shows_values)
        });
        self.conclude(result)
    }

    fn parsed(&self, source: &'static Source) -> Result<&'static Program> {
        if self.launch.is_lenient {
            let (program, errors) = crate::syntax::parse_leniently(source)?;
            errors.into_iter().try_for_each(|error| self.report(&Box::new(error).into()))?;
            return Ok(program);
        }
        match parse(source) {
            // Later cells may use what this one was to bind.
            Err(error) if source.cell.is_some() && self.mode == Mode::Check => {
                self.report(&error.into())?;
                Ok(crate::syntax::parse_as_skipped(source)?)
            }
            result => Ok(result?),
        }
    }

    /// In `check`, a file of a package comes after the package's `__init__`, which may import it. If that has happened,
    /// only its `__main__` block is left, and this follows it.
    fn load_with_package(&self, source: &'static Source, program: &'static Program) -> Result<bool> {
        let name = self.main.get(symbol!("__name__"));
        let is_loaded = Cell::new(false);
        if self.mode == Mode::Check {
            self.top_level(source.span(0, 0), || self.import_package_of(source).map(|loaded| is_loaded.set(loaded)))?;
        }
        self.main.set(symbol!("__name__"), name);
        if !is_loaded.get() {
            return Ok(false);
        }
        let mut frame = Frame::new(program.frame, self.main.clone());
        for guard in program.body.iter().filter(|statement| is_main_guard(statement)) {
            self.top_level(guard.span, || self.exec_block(std::slice::from_ref(guard), &mut frame).map(drop))?;
        }
        Ok(true)
    }

    /// Does what Python does when a program ends.
    pub fn finish(&self) -> Result<()> {
        self.conclude(self.finish_all())
    }

    fn conclude(&self, result: Result<()>) -> Result<()> {
        crate::spare::release();
        self.has_stopped.set(result.is_err());
        self.announce_requirements()?;
        match result {
            Err(error) if error.code == Code::ValueExit => self.emit(Event::Exit(&error.message)),
            Err(error) if !error.is_interrupt() => {
                self.emit(Event::Error(&error)).and_then(|()| self.emit(Event::Abandoned))
            }
            other => other,
        }
    }

    fn announce_requirements(&self) -> Result<()> {
        let is_new = |requirement: &Requirement| self.required.borrow_mut().insert(requirement.text.clone());
        requirements().into_iter().filter(is_new).try_for_each(|requirement| self.emit(Event::Requires(&requirement)))
    }

    pub fn run_program(&self, program: &'static Program, module: &Rc<Globals>, shows_values: bool) -> Result<()> {
        self.coverage.borrow_mut().functions.extend(program.functions.iter().filter(|_| module.is_users()));
        let mut frame = Frame::new(program.frame, module.clone());
        for (position, statement) in program.body.iter().enumerate() {
            let is_docstring =
                |value: Node| position == 0 && program.body.len() > 1 && matches!(value.kind, ExprKind::Str(_));
            // An import belongs to the statement that asked for it.
            if module.is_loading.get() {
                self.exec_block(std::slice::from_ref(statement), &mut frame)?;
                continue;
            }
            let outcome = self.top_level(statement.span, || match statement.kind {
                StmtKind::Expression { value, shown: true } if shows_values && !is_docstring(value) => {
                    let is_call = matches!(value.kind, ExprKind::Call(..));
                    self.recall(statement.span, None, &mut frame)?;
                    let is_lacking = matches!(value.kind, ExprKind::Unsupported(_));
                    let value = match self.eval(value, &mut frame) {
                        Err(error) if is_lacking => self.unknown_for(error, value)?,
                        result => result?.current(),
                    };
                    self.flush_lints()?;
                    if let Value::Tuple(tuple) = &value {
                        tuple.require_every_item()?;
                    }
                    if self.launch.measuring.trains {
                        self.machine.count.last_value.replace(value.clone());
                    }
                    if !(value.is_none() || value.is_failed() || (is_call && self.is_handle(&value))) {
                        self.emit(Event::Value(&value, self, statement.span))?;
                    }
                    drop(value);
                    self.finish_abandoned()
                }
                _ => self
                    .exec_block(std::slice::from_ref(statement), &mut frame)
                    .and_then(|_| if shows_values { self.announce(statement, &frame) } else { Ok(()) }),
            });
            if outcome.as_ref().is_err_and(|error| error.code == Code::ValueExit) && position + 1 < program.body.len() {
                self.coverage.borrow_mut().early_exit = Some(statement.span);
            }
            outcome?;
        }
        Ok(())
    }

    /// Whether it is an object of the library's that has nothing to show, such as what `add_argument` returns.
    fn is_handle(&self, value: &Value) -> bool {
        let Value::Instance(object) = value else { return false };
        let class = object.read().class.clone();
        let module = self.member(&class, symbol!("__module__")).value.to_str();
        module.is_ok_and(|module| self.registry.is_written(&module)) && self.inherits(&class, symbol!("__repr__"))
    }

    /// Gives `run` a budget of steps of its own, and in `check` goes on after whatever stops it.
    fn top_level(&self, span: Span, run: impl FnOnce() -> Result<()>) -> Result<()> {
        self.steps_left.set(self.steps_per_statement);
        self.begin_inspecting();
        let result = with(&self.statement_start, axes_made(), || roomy(run));
        self.is_hot.set(false);
        let result = self.flush_lints().and(result).map_err(|error| self.place(error, span));
        let used = self.steps_per_statement - self.steps_left.get();
        self.fuel.set(self.fuel.get().checked_sub(used).ok_or_else(Error::interrupted)?);
        if self.is_exhausted() {
            let warning = error!(Code::CheckSkipped, "{OUT_OF_STEPS}");
            let warning = warning.help("whatever it would have gone on to change is unknown from here");
            self.machine.count.note_doubt(|| format!("line {} takes too many steps to follow", span.line()));
            self.warn(warning.label(span, crate::error::Role::Primary, ""))?;
        }
        match result {
            Err(error)
                if self.on_error.get() == OnError::Report && !error.is_interrupt() && error.code != Code::ValueExit =>
            {
                self.report(&error)
            }
            other => other,
        }
    }

    fn announce(&self, statement: &Stmt, frame: &Frame) -> Result<()> {
        let mut variables = Vec::new();
        statement.each_target(&mut |variable| variables.push(variable));
        variables.into_iter().try_for_each(|variable| {
            self.emit(Event::Assigned(variable.symbol, &frame.get(variable).current(), statement.span))
        })
    }

    pub fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Print(_) | Event::Aside(_) if self.muted.get() || self.mode == Mode::Check => Ok(()),
            _ if self.is_guessing.get() => Ok(()),
            _ => self.sink.emit(event),
        }
    }

    fn report(&self, error: &Error) -> Result<()> {
        let is_new = error.primary().is_none_or(|span| self.reported.borrow_mut().insert(span, true) != Some(true));
        if is_new { self.emit(Event::Error(error)) } else { Ok(()) }
    }

    /// Whether the tensors at hand only stand for one of unknown rank.
    pub fn is_guessing(&self) -> bool {
        self.is_guessing.get()
    }

    pub fn is_silent(&self) -> bool {
        self.on_error.get() == OnError::Ignore || self.is_tentative.get()
    }

    pub fn warn(&self, warning: Error) -> Result<()> {
        let is_settled = |span| self.reported.borrow().contains_key(&span) || is_allowed(warning.code, span);
        if self.is_silent() || self.launch.allowed.contains(&warning.code) || warning.primary().is_some_and(is_settled)
        {
            return Ok(());
        }
        self.reported.borrow_mut().extend(warning.primary().map(|span| (span, false)));
        self.emit(Event::Warning(&warning))
    }

    /// Counts one step of the program.
    #[inline(always)]
    pub fn tick(&self) -> Result<()> {
        self.steps_left.set(self.steps_left.get().saturating_sub(1));
        crate::limits::check_interrupt()?;
        if self.steps_left.get().is_multiple_of(1024) { self.after_many_steps() } else { Ok(()) }
    }

    #[cold]
    fn after_many_steps(&self) -> Result<()> {
        // `quick` takes the built-ins for granted.
        let may_be_hot = self.mode == Mode::Run && !self.traces && self.imports.builtins.get().is_none();
        let may_be_hot = may_be_hot && !self.machine.is_watching_for_nan.get();
        self.is_hot.set(may_be_hot && self.calls.borrow().len() < function::MAX_HOT_DEPTH);
        crate::limits::review_memory()
    }

    /// Counts work that is no step of the program, such as merging long lists.
    fn charge(&self, steps: u64) {
        self.steps_left.update(|left| left.saturating_sub(steps));
    }

    /// Runs code of the library's that must finish, however few steps are left.
    pub fn unmetered<T>(&self, run: impl FnOnce() -> T) -> T {
        with(&self.steps_left, u64::MAX, run)
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps_left.get() == 0
    }
}

pub const OUT_OF_STEPS: &str = "this takes more than 10 million steps, so the rest of it was not followed";

/// Runs `run` with a setting changed.
pub fn with<T: Copy, R>(setting: &Cell<T>, value: T, run: impl FnOnce() -> R) -> R {
    let before = setting.replace(value);
    let result = run();
    setting.set(before);
    result
}

pub fn unsupported(feature: &str) -> Error {
    error!(Code::SyntaxUnsupported, "tsr does not support {feature}")
}
