//! What is missing here need not be missing where the program runs: a file, a package, an environment variable, a
//! script's argument, a GPU, or a feature that tsr lacks. In `check`, no failure that rests on one is the program's.

use super::{Frame, Interp, Mode};
use crate::code::{Code, Family};
use crate::error::{Error, Result, Role, error};
use crate::native::Native;
use crate::object::is_exception;
use crate::syntax::ast::{ExprKind, Handler, Node, Stmt, StmtKind, Try};
use crate::syntax::tokens::tokens;
use crate::syntax::{Span, Symbol, symbol};
use crate::value::{Unknown, Value};
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Absences {
    /// Where the program has asked for something, and been told that it is not there.
    sites: RefCell<FxHashSet<Span>>,
    /// The last of those, until its statement has ended.
    pub(super) latest: Cell<Option<Span>>,
    /// The variables, attributes and functions that hold or give such an answer.
    names: RefCell<FxHashSet<Symbol>>,
    /// The variables that a block would have set, had the answer been another.
    unset: RefCell<FxHashSet<Symbol>>,
    /// What the `try` statements that are running are ready for.
    expected: RefCell<Vec<Expected>>,
    /// Those that have had their warning.
    told: RefCell<FxHashSet<String>>,
}

enum Expected {
    Class(Native),
    /// A handler that takes any exception is meant only for the code that stands in its `try`.
    AnyWithin(Span),
}

/// Whether a block ends the program, or hands its trouble on.
pub(super) fn gives_up(block: &[Stmt], frame: &Frame) -> bool {
    match block.last().map(|last| &last.kind) {
        Some(StmtKind::Raise(..)) => true,
        Some(StmtKind::Assert(condition, _)) => matches!(condition.kind, ExprKind::Bool(false)),
        Some(StmtKind::Expression { value, .. }) if let ExprKind::Call(callee, _) = value.kind => {
            match callee.last_name().map(Symbol::text) {
                Some("exit" | "quit") => true,
                // That of a logger returns.
                Some("error") => owner_of(callee, frame).is_some_and(|owner| owner.variable(symbol!("prog")).is_some()),
                _ => false,
            }
        }
        _ => false,
    }
}

/// The `a` of `a.b`, if that is a variable.
fn owner_of(attribute: Node, frame: &Frame) -> Option<Value> {
    let ExprKind::Attribute(owner, ..) = attribute.kind else { return None };
    Some(frame.get(owner.variable()?))
}

/// Whether it may be the answer itself, and not something that was made with it.
fn is_bare_answer(value: &Value) -> bool {
    matches!(value, Value::None | Value::Bool(_) | Value::Int(_, 0))
}

impl Interp {
    /// Notes that the running expression has been told that something is not there.
    pub fn note_absence(&self) {
        if let Some(site) = crate::shape::here().filter(|_| self.mode == Mode::Check && !self.is_in_package()) {
            self.absences.sites.borrow_mut().insert(site.span);
            self.absences.latest.set(Some(site.span));
        }
    }

    /// Has whatever is called so count as an answer of that kind.
    pub fn note_absent_name(&self, name: Symbol) {
        self.absences.names.borrow_mut().insert(name);
    }

    /// Notes the names to which a statement has given such an answer.
    #[cold]
    pub(super) fn note_absent_targets(&self, statement: &Stmt, frame: &mut Frame) {
        if !self.absences.latest.take().is_some_and(|site| statement.span.contains(site)) {
            return;
        }
        match &statement.kind {
            StmtKind::Assign { targets, .. } => {
                for target in targets {
                    let Some(name) = target.last_name() else { continue };
                    let value = match target.variable() {
                        Some(variable) => Some(frame.get(variable)),
                        None => owner_of(target, frame).and_then(|owner| owner.variable(name)),
                    };
                    if value.as_ref().is_none_or(is_bare_answer) {
                        self.note_absent_name(name);
                    }
                }
            }
            StmtKind::Return(_) if is_bare_answer(frame.returned()) => {
                self.absences.names.borrow_mut().extend(self.calls.borrow().last().map(|call| call.def.name));
            }
            _ => {}
        }
    }

    /// Notes the names that a block would have set, if its condition has just met an absence.
    #[cold]
    pub(super) fn note_unset_names(&self, condition: Node, block: &[Stmt], frame: &Frame) {
        if self.absences.latest.get().is_some_and(|site| condition.span.contains(site)) {
            for statement in block {
                statement.each_target(&mut |variable| {
                    if !frame.get(variable).is_bound() {
                        self.absences.unset.borrow_mut().insert(variable.symbol);
                    }
                });
            }
        }
    }

    /// Whether a `raise` is what is left of a function whose `if` has not returned, for want of something.
    pub(super) fn is_last_resort(&self, raise: &Stmt, frame: &Frame) -> bool {
        let running = self.calls.borrow().last().map(|call| &call.def.body[..]);
        let Some([.., Stmt { kind: StmtKind::If { condition, .. }, .. }, last]) = running else { return false };
        std::ptr::eq(last, raise) && self.passes_over(condition, std::slice::from_ref(raise), frame)
    }

    /// Whether some code asks for something that is not there, or reads an answer. `frame` is that code's, if at hand.
    fn rests_on_absence(&self, code: Span, frame: Option<&Frame>) -> bool {
        if code.source.is_library {
            return false;
        }
        if self.absences.sites.borrow().iter().any(|site| code.contains(*site)) {
            return true;
        }
        let words = tokens(code.text());
        let locals = frame.map(Frame::variables).unwrap_or_default();
        let is_an_answer = |at: usize| {
            let name = Symbol::new(words[at].text);
            let is_keyword = words.get(at + 1).is_some_and(|next| next.text == "=");
            let is_a_namesake = locals.iter().any(|(own, value)| *own == name && !is_bare_answer(value));
            self.absences.names.borrow().contains(&name) && !is_keyword && !is_a_namesake
        };
        (0..words.len()).any(is_an_answer)
    }

    /// Whether `check` goes the other way at a condition, because this way only gives up for want of something.
    #[inline]
    pub(super) fn passes_over(&self, condition: Node, block: &[Stmt], frame: &Frame) -> bool {
        let may_handle_it =
            |expected: &Expected| matches!(expected, Expected::Class(class) if *class != Native::KeyboardInterrupt);
        self.mode == Mode::Check
            && gives_up(block, frame)
            && self.rests_on_absence(condition.span, Some(frame))
            && !self.absences.expected.borrow().iter().any(may_handle_it)
    }

    /// Runs the body of a `try`, inside which the absences that it handles are the program's business.
    pub(super) fn expecting<T>(&self, statement: &Try, frame: &mut Frame, run: impl FnOnce(&mut Frame) -> T) -> T {
        if self.mode != Mode::Check {
            return run(frame);
        }
        let before = self.absences.expected.borrow().len();
        for handler in &statement.handlers {
            if gives_up(&handler.body, frame) {
                continue;
            }
            let Some((first, after)) = statement.body.first().zip(handler.body.first()) else { continue };
            for class in self.classes_named_by(handler, frame) {
                self.absences.expected.borrow_mut().push(match class {
                    Native::Exception | Native::BaseException => Expected::AnyWithin(first.span.to(after.span)),
                    class => Expected::Class(class),
                });
            }
        }
        let result = run(frame);
        self.absences.expected.borrow_mut().truncate(before);
        result
    }

    /// A handler that stands in for a package often says so in a flag, or leaves a `None`.
    pub(super) fn note_handled(&self, error: &Error, handler: &Handler) {
        if self.mode == Mode::Check && error.is_absence && !self.is_in_package() {
            for statement in handler.body.iter().filter(|statement| matches!(statement.kind, StmtKind::Assign { .. })) {
                statement.each_target(&mut |variable| self.note_absent_name(variable.symbol));
            }
        }
    }

    fn is_expected(&self, error: &Error, site: Option<Span>) -> bool {
        self.absences.expected.borrow().iter().any(|expected| match expected {
            Expected::Class(class) => is_exception(error, *class),
            Expected::AnyWithin(body) => {
                is_exception(error, Native::Exception)
                    && (body.source.is_package || site.is_some_and(|site| body.contains(site)))
            }
        })
    }

    /// The error of the code at `span`, or an unknowable one in its place if it rests on an absence.
    #[cold]
    pub(super) fn unless_absence(&self, error: Error, span: Span, frame: Option<&Frame>) -> Error {
        if self.mode != Mode::Check || error.is_unknowable() || self.is_guessing.get() {
            return error;
        }
        let site = if span.source.is_library { crate::shape::here().map(|site| site.span) } else { Some(span) };
        let is_lacking = error.is_absence || matches!(error.code, Code::SyntaxUnsupported | Code::FileUnsupported);
        let may_rest_on_one = matches!(error.family(), Family::Name | Family::Type | Family::Value)
            && !matches!(error.code, Code::NameKeyword | Code::ValueExit)
            && !(error.code == Code::ValueRaised && crate::syntax::first_word(span).text() == "raise");
        let is_its_own = error.primary().is_none_or(|primary| span.contains(primary));
        if !is_its_own || self.is_expected(&error, site) {
            return error;
        }
        if error.in_package.is_some_and(|inside| !inside.is_users) && !span.source.is_library && !is_lacking {
            return self.unless_stumble(error, site);
        }
        // The program asks for a GPU, and moves some tensors there whatever the answer. The pass with one will tell.
        if error.code == Code::TypeDevice && self.machine.has_asked_for_gpu.get() && self.launch.device.is_none() {
            return Error::unknowable();
        }
        if matches!(error.code, Code::NameUndefined | Code::NameUnassigned) {
            let is_absent =
                error.primary().is_some_and(|name| self.absences.unset.borrow().contains(&Symbol::new(name.text())));
            return if is_absent { Error::unknowable() } else { error };
        }
        if !is_lacking {
            let failing = error.site.map_or(span, |site| site.span);
            return if may_rest_on_one && self.rests_on_absence(failing, frame) { Error::unknowable() } else { error };
        }
        let Some(site) = site else { return Error::unknowable() };
        if self.is_silent() || !self.absences.told.borrow_mut().insert(error.message.clone()) {
            return Error::unknowable();
        }
        let mut warning = error!(Code::CheckSkipped, "{}, so what this gives is unknown", error.message);
        warning.help.clone_from(&error.help);
        let warned = self.warn(warning.label(error.primary().unwrap_or(site), Role::Primary, ""));
        warned.err().unwrap_or_else(Error::unknowable)
    }

    /// An unknown in place of the result of the expression at `site`, if that is what its error comes to.
    #[cold]
    pub(super) fn unknown_for(&self, error: Error, site: Node) -> Result<Value> {
        match self.unless_absence(error, site.span, None) {
            error if error.is_unknowable() => Ok(Unknown::Any(cause_at(site)).into()),
            error => Err(error),
        }
    }
}

/// The program's expression that an unknown made at `site` comes from.
pub(super) fn cause_at(site: Node) -> Option<Span> {
    if site.span.source.is_library { crate::shape::here().map(|here| here.span) } else { Some(site.span) }
}
