//! Conditions that depend on data that is missing. `sides.rs` has those on free dims.

use super::frame::Frame;
use super::sides::Fork;
use super::statement::Flow;
use super::{Interp, OnError, with};
use crate::code::{Code, Family};
use crate::error::{Error, Result};
use crate::journal::{Changes, Merge, State, speculate};
use crate::object::is_raised;
use crate::shape::Facts;
use crate::stack::roomy;
use crate::syntax::{Span, ast::Node, tokens::tokens};
use crate::value::{Truth, Value};
use std::rc::Rc;

/// What a branch gives: a value, or a way to go on.
pub trait Outcome: Sized {
    fn or(self, other: Self) -> Self;

    /// One that stands for both, if there is any.
    fn alike(&self, other: &Self, how: &Merge) -> Option<Self>;

    /// Whether nothing will read the function's variables again.
    fn has_returned(&self) -> bool {
        false
    }
}

impl Outcome for Value {
    fn or(self, other: Self) -> Self {
        self.merged(&other, &Merge::either())
    }

    fn alike(&self, other: &Self, how: &Merge) -> Option<Self> {
        Some(self.merged(other, how))
    }
}

impl Outcome for Flow {
    fn alike(&self, other: &Self, _: &Merge) -> Option<Self> {
        (self == other).then_some(*self)
    }

    fn or(self, other: Self) -> Self {
        Flow::or(self, other)
    }

    fn has_returned(&self) -> bool {
        *self == Flow::RETURN
    }
}

/// What following one path changed, all of which has been taken back.
pub struct Path {
    pub changes: Changes,
    pub slots: Vec<Value>,
    pub facts: Rc<Facts>,
}

impl Path {
    pub fn follow<T>(frame: &mut Frame, run: impl FnOnce(&mut Frame) -> T) -> (T, Self) {
        let (slots, before) = (frame.slots.clone(), Facts::current());
        let (result, changes) = speculate(|| roomy(|| run(frame)));
        let facts = Facts::current();
        before.restore();
        (result, Self { changes, slots: std::mem::replace(&mut frame.slots, slots), facts })
    }

    pub fn take(self, frame: &mut Frame) {
        self.changes.apply();
        self.facts.restore();
        frame.slots = self.slots;
    }
}

/// Whether it only shows that the program does not go this way, as one that the program raises does.
pub(super) fn ends_a_path(error: &Error) -> bool {
    error.family() == Family::Value || is_raised(error) || error.is_unknowable()
}

fn is_assigned_somewhere(name: Span) -> bool {
    tokens(&name.source.text).windows(2).any(|pair| pair[0].text == name.text() && pair[1].text == "=")
}

/// Any other error on a path that may not be taken, such as one about a `None`, more likely shows that it is not.
fn is_a_fault_wherever_met(error: &Error) -> bool {
    match error.code {
        Code::NameUndefined => !error.primary().is_some_and(is_assigned_somewhere),
        Code::NameKeyword | Code::TypeArguments => true,
        Code::TypeDtype | Code::TypeDevice | Code::TypeCast | Code::TypeAnnotation => true,
        Code::NameAttribute => error.misspelt.is_some() || !error.operands.is_empty(),
        Code::ShapeAssert => false,
        _ if error.class == Some(crate::native::Native::TypeError) => false,
        _ => matches!(error.family(), Family::Shape | Family::Limit | Family::Syntax | Family::File),
    }
}

impl Interp {
    /// Runs the side that the condition selects.
    #[inline]
    pub(super) fn branch<T: Outcome>(
        &self,
        truth: Truth,
        condition: Node,
        frame: &mut Frame,
        side: impl Fn(&mut Frame, bool) -> Result<T>,
    ) -> Result<T> {
        match truth {
            Truth::Known(holds) => side(frame, holds),
            open => {
                self.follow_fork(open, Fork { condition, span: condition.span, has_rest: false, side: &side }, frame)
            }
        }
    }

    pub(super) fn doubt(&self) {
        self.doubts.set(self.doubts.get() + 1);
        // Paths double at each level, so deep ones use up the steps sooner.
        self.charge(crate::journal::depth().pow(2));
        self.note_work(crate::shape::here().map_or(0, |site| site.span.start()), &[]);
        // The library's own recursion ends whatever the data.
        self.calls.borrow_mut().last_mut().into_iter().for_each(|call| call.in_doubt = !call.def.span.source.is_own());
    }

    /// Follows both sides, and keeps what they agree on.
    pub(super) fn either<T: Outcome>(
        &self,
        frame: &mut Frame,
        side: impl Fn(&mut Frame, bool) -> Result<T>,
    ) -> Result<T> {
        self.doubt();
        let mut follow = |holds| self.follow_side(frame, |frame| side(frame, holds));
        let (first, mut one) = follow(true);
        let first = match first {
            Err(error) if error.is_interrupt() || error.code == Code::LimitRecursion => return Err(error),
            first => first,
        };
        let (second, mut other) = follow(false);
        match (first, second) {
            (_, Err(error)) if error.is_interrupt() => Err(error),
            (Err(first), Err(second)) => Err(if is_raised(&first) { second } else { first }),
            (Ok(outcome), Err(error)) => self.warn_of_side(error).map(|()| one.take(frame)).map(|()| outcome),
            (Err(error), Ok(outcome)) => self.warn_of_side(error).map(|()| other.take(frame)).map(|()| outcome),
            (Ok(first), Ok(second)) => {
                Facts::current().restore_with_common(&one.facts, &other.facts);
                let how = Merge::either();
                one.changes.merge(&other.changes, &how);
                self.charge(how.weight.get());
                let variables = frame.names.len();
                if first.has_returned() {
                    one.slots[..variables].clone_from_slice(&other.slots[..variables]);
                } else if second.has_returned() {
                    other.slots[..variables].clone_from_slice(&one.slots[..variables]);
                }
                frame.slots = one.slots.merged(&other.slots, &Merge::either());
                Ok(first.or(second))
            }
        }
    }

    /// It fails with its first error. In `check` it is followed to its end all the same, and any others are warnings.
    fn follow_side<T>(&self, frame: &mut Frame, side: impl FnOnce(&mut Frame) -> Result<T>) -> (Result<T>, Path) {
        let on_error = match self.on_error.get() {
            OnError::Report | OnError::Warn | OnError::Defer => OnError::Defer,
            same => same,
        };
        let outer = self.deferred.take();
        let follow = || Path::follow(frame, |frame| frame.doubting(side));
        let (result, path) = with(&self.guarded, true, || self.quietly(on_error, follow));
        let mut errors = self.deferred.replace(outer).into_iter();
        match errors.next().filter(|_| !result.as_ref().is_err_and(Error::is_interrupt)) {
            Some(first) => {
                let mut others = errors.filter(|other| other.primary() != first.primary());
                (others.try_for_each(|other| self.warn_of_path(other)).and(Err(first)), path)
            }
            None => (result, path),
        }
    }

    /// Follows the first pass of a loop that may have none. No program is meant to fail in it.
    pub(super) fn first_pass(&self, frame: &mut Frame, pass: &dyn Fn(&mut Frame) -> Result<Flow>) -> Result<Flow> {
        let reports = self.on_error.get() == OnError::Report;
        self.either(frame, |frame, enters| {
            let flow = if enters { pass(frame) } else { Ok(Flow::NEXT) };
            let errors = if reports { self.deferred.take() } else { Vec::new() };
            errors.iter().try_for_each(|error| self.report(error)).and(flow)
        })
    }

    /// What fails on one side of the library's own condition, such as a test of a dtype, rests on that unknown.
    fn warn_of_side(&self, error: Error) -> Result<()> {
        if self.is_in_library() && error.primary().is_none() { Ok(()) } else { self.warn_of_path(error) }
    }

    /// Reports an error on a path that the program may never take.
    pub(super) fn warn_of_path(&self, error: Error) -> Result<()> {
        let error = crate::shape::here().into_iter().fold(error, |error, site| self.place(error, site.span));
        match self.on_error.get() {
            // Python has taken this path.
            _ if self.is_at_crash.get() && !self.is_silent() => self.report(&error),
            _ if !is_a_fault_wherever_met(&error) => Ok(()),
            OnError::Suppose => self.warn(error.with_remark("for any input that gets here")),
            _ => self.warn(error.with_remark("on a path that the data may never take")),
        }
    }

    pub(super) fn quietly<T>(&self, on_error: OnError, run: impl FnOnce() -> T) -> T {
        with(&self.muted, true, || with(&self.on_error, on_error, run))
    }

    /// The result of `run` if it has one, without any of its effects.
    pub(super) fn glance<T>(&self, frame: &mut Frame, run: impl FnOnce(&mut Frame) -> Result<T>) -> Option<T> {
        self.quietly(OnError::Stop, || Path::follow(frame, |frame| frame.doubting(run))).0.ok()
    }

    /// The result of code that the program did not ask for, if it has one. It shows nothing and reports nothing.
    pub fn silently<T>(&self, run: impl FnOnce() -> Result<T>) -> Option<T> {
        crate::shape::keeping_here(|| self.quietly(OnError::Ignore, || self.catching(run))).ok()
    }
}
