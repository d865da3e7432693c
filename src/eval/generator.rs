//! Generators. One that is suspended is a frame and a list of the statements that it is inside, all of it data, so the
//! journal can copy it and merge it.
//!
//! On a path that may not be taken, a generator cannot stop. It runs ahead instead, and its items wait in a list that
//! merges as any other does.

use super::exception::Phase;
use super::long_loop::Pace;
use super::statement::Flow;
use super::{Frame, Interp};
use crate::error::{Error, Result, error, fail};
use crate::journal::{Merge, Shared, State};
use crate::native::Native;
use crate::object::is_exception;
use crate::shape::{Dim, here};
use crate::stack::roomy;
use crate::syntax::ast::{ExprKind, FunctionDef, Node, Stmt, Try, WithItem};
use crate::syntax::symbol;
use crate::value::{Cursor, List, Opaque, Value, release};
use std::rc::Rc;

/// Once this many items wait, the generator's loops are followed only as far as their types change.
const MOST_AHEAD: usize = 32;

pub struct Generator {
    pub def: &'static FunctionDef,
    site: Option<Node>,
    /// The items that it has made and not yet given.
    waiting: Rc<Shared<List>>,
    life: Rc<Shared<Life>>,
}

#[derive(Clone, Default)]
enum Life {
    /// Without any points, it has not begun.
    Suspended(Box<Frame>),
    #[default]
    Running,
    Ended(Value),
    /// It is not known where it is. The value stands for its items.
    Unknown(Value),
}

/// What the frame of a generator has beyond its variables.
#[derive(Clone)]
pub struct Progress {
    /// The innermost first.
    points: Vec<Point>,
    waiting: Rc<Shared<List>>,
    /// How many conditions and loops that are not known it is inside.
    doubts: usize,
    /// The `yield` at which it stopped, and what that is to give or raise.
    stopped_at: Option<Node>,
    sent: Option<Result<Value>>,
    /// The values of the expressions that stand beside a `yield`.
    kept: Vec<(Node, Value)>,
    /// The iterator of the `yield from` at which it stopped.
    delegate: Option<Value>,
}

/// Where a statement was when the generator stopped inside it.
#[derive(Clone)]
pub enum Point {
    /// At the first of these.
    Block(&'static [Stmt]),
    For(&'static Stmt, Cursor, Option<Box<Pace>>),
    While(&'static Stmt),
    Try(&'static Try, Phase),
    With(&'static WithItem, Value),
}

pub enum Step {
    Item(Value),
    End(Value),
}

impl Step {
    pub fn item(self) -> Option<Value> {
        if let Self::Item(item) = self { Some(item) } else { None }
    }
}

impl Opaque for Generator {
    fn native(&self) -> Native {
        Native::Generator
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        // Generators can feed each other to any depth.
        if let Some(life) = Rc::get_mut(&mut self.life) {
            release(life.get_mut());
        }
    }
}

impl Frame {
    /// Notes where a statement is, if its block has ended by stopping at a `yield`.
    #[inline]
    pub(super) fn stops(&mut self, flow: &Result<Flow>, point: impl FnOnce() -> Point) -> bool {
        let stops = matches!(flow, Ok(Flow::YIELD));
        if stops && let Some(progress) = &mut self.generator {
            progress.points.push(point());
        }
        stops
    }

    /// Runs code that may not really run, or not this often.
    pub(super) fn doubting<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.generator.iter_mut().for_each(|progress| progress.doubts += 1);
        let result = run(self);
        self.generator.iter_mut().for_each(|progress| progress.doubts -= 1);
        result
    }

    #[inline]
    pub(super) fn has_run_ahead(&self) -> bool {
        self.generator.as_ref().is_some_and(|progress| is_full(&progress.waiting.read()))
    }
}

fn is_full(waiting: &List) -> bool {
    waiting.length.is_some() || waiting.items.len() >= MOST_AHEAD
}

impl Generator {
    pub fn value(def: &'static FunctionDef, mut frame: Box<Frame>) -> Value {
        let waiting = Shared::new(List::default());
        let progress = Progress {
            points: Vec::new(),
            waiting: waiting.clone(),
            doubts: 0,
            stopped_at: None,
            sent: None,
            kept: Vec::new(),
            delegate: None,
        };
        frame.generator = Some(Box::new(progress));
        Value::opaque(Self { def, site: here(), waiting, life: Shared::new(Life::Suspended(frame)) })
    }

    pub fn is_suspended(&self) -> bool {
        matches!(&*self.life.read(), Life::Suspended(_))
    }

    /// Goes on, with the value that its `yield` gives or the error that it raises, until there is an item.
    pub fn resume(&self, interp: &Interp, itself: &Value, mut sent: Result<Value>) -> Result<Step> {
        if sent.is_err() {
            *self.waiting.write() = List::default();
        }
        loop {
            if !self.waiting.read().known()?.is_empty() {
                return Ok(Step::Item(self.waiting.write().items.remove(0)));
            }
            let life = std::mem::take(&mut *self.life.write());
            match life {
                Life::Suspended(frame) => self.run(interp, frame, sent)?,
                Life::Running => {
                    fail!(
                        Code::ValueGenerator,
                        "this generator is running already, so it cannot ask itself for an item"
                    )
                }
                Life::Ended(result) => {
                    *self.life.write() = Life::Ended(Value::None);
                    return sent.map(|_| Step::End(result));
                }
                Life::Unknown(_) => {
                    *self.life.write() = life;
                    return Err(Error::unknowable());
                }
            }
            if self.needs_closing() {
                interp.watch(itself, None);
            }
            sent = Ok(Value::None);
        }
    }

    /// Whether it has stopped inside a `try` or a `with`.
    fn needs_closing(&self) -> bool {
        let Life::Suspended(frame) = &*self.life.read() else { return false };
        frame
            .generator
            .iter()
            .flat_map(|progress| &progress.points)
            .any(|point| matches!(point, Point::Try(..) | Point::With(..)))
    }

    fn run(&self, interp: &Interp, mut frame: Box<Frame>, sent: Result<Value>) -> Result<()> {
        if sent.as_ref().is_ok_and(|sent| !sent.is_none()) && frame.progress().is_some_and(|own| own.points.is_empty())
        {
            *self.life.write() = Life::Suspended(frame);
            fail!(Code::TypeArgument, "a generator that has not begun can only be sent None");
        }
        let go_on = |frame: &mut Frame| {
            super::with(&interp.is_tentative, interp.is_tentative.get(), || {
                roomy(|| interp.go_on(self.def, sent, frame))
            })
        };
        let flow = interp.within_call(self.def, self.site, &mut frame, go_on);
        *self.life.write() = match (&flow, std::mem::take(frame.returned())) {
            (Ok(Flow::YIELD), _) => Life::Suspended(frame),
            (Ok(_), result) if result.is_failed() => Life::Unknown(result),
            (Ok(flow), result) if flow.has(Flow::NEXT) => Life::Ended(result.merged(&Value::None, &Merge::either())),
            (Ok(_), result) => Life::Ended(result),
            (Err(error), _) if error.is_unknowable() => Life::Unknown(Value::UNKNOWN),
            (Err(_), _) => Life::Ended(Value::None),
        };
        match flow {
            Err(mut error) if is_exception(&error, Native::StopIteration) => {
                error.exception = None;
                error.argument = None;
                Err(error.within("a generator ends by `return`, not by StopIteration").raising(Native::RuntimeError))
            }
            flow => flow.map(drop),
        }
    }

    /// Runs ahead to its end, and gives the number of items and one value for them all.
    pub fn remainder(&self, interp: &Interp) -> Result<(Dim, Value)> {
        let life = self.is_suspended().then(|| std::mem::take(&mut *self.life.write()));
        if let Some(Life::Suspended(mut frame)) = life {
            frame.generator.iter_mut().for_each(|progress| progress.doubts += 1);
            self.run(interp, frame, Ok(Value::None))
                .or_else(|error| if error.is_unknowable() { Ok(()) } else { Err(error) })?;
        }
        let mut waiting = std::mem::take(&mut *self.waiting.write());
        if let Life::Unknown(item) = &std::mem::replace(&mut *self.life.write(), Life::Unknown(Value::UNKNOWN)) {
            waiting.blur(Dim::unknown(), Some(item.clone()));
        }
        Ok((waiting.len(), Value::any_of(&waiting.items)))
    }
}

impl Frame {
    fn progress(&mut self) -> Option<&mut Progress> {
        self.generator.as_deref_mut()
    }

    /// Evaluates an expression, unless it had its value before the `yield` to which the generator is going back.
    pub(super) fn keeping(&mut self, node: Node, evaluate: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let Some(progress) = self.progress().filter(|_| node.is_kept.get()) else { return evaluate(self) };
        let at = progress.kept.iter().position(|(own, _)| std::ptr::eq(*own, node));
        let value = match at.map(|at| progress.kept.swap_remove(at).1) {
            Some(earlier) if progress.sent.is_some() => earlier,
            _ => evaluate(self)?,
        };
        self.progress().into_iter().for_each(|progress| progress.kept.push((node, value.clone())));
        Ok(value)
    }
}

impl Interp {
    /// `yield` or `yield from`. `None` means that the generator stops here.
    pub(super) fn exec_yield(&self, site: Node, frame: &mut Frame) -> Result<Option<Value>> {
        if let Some(progress) = frame.progress()
            && progress.stopped_at.is_some_and(|own| std::ptr::eq(own, site))
            && let Some(sent) = progress.sent.take()
        {
            return sent.map(Some);
        }
        let value = match site.kind {
            ExprKind::Yield(Some(item)) | ExprKind::YieldFrom(item) => self.eval(item, frame)?,
            _ => Value::None,
        };
        self.hand_over(site, value, frame)
    }

    pub(super) fn hand_over(&self, site: Node, value: Value, frame: &mut Frame) -> Result<Option<Value>> {
        let Some(progress) = frame.progress() else { return Ok(Some(Value::None)) };
        progress.stopped_at = Some(site);
        let is_from = matches!(site.kind, ExprKind::YieldFrom(_));
        match (is_from, progress.doubts > 0) {
            (false, _) => progress.waiting.write().push(value)?,
            (true, false) => progress.delegate = Some(self.iterator(&value)?),
            (true, true) => self.take_all(&self.iterator(&value)?, &progress.waiting)?,
        }
        // A generator expression has no code after its item.
        let has_more_code = self.calls.borrow().last().is_some_and(|call| call.is_written());
        if progress.doubts > 0 && has_more_code {
            self.is_tentative.set(true);
        }
        Ok((progress.doubts > 0).then_some(Value::UNKNOWN))
    }

    /// Has all that an iterator has left wait.
    fn take_all(&self, iterator: &Value, waiting: &Rc<Shared<List>>) -> Result<()> {
        while !is_full(&waiting.read()) {
            match self.advance(iterator) {
                Ok(Some(item)) => waiting.write().push(item)?,
                Ok(None) => return Ok(()),
                Err(error) if error.is_unknowable() => break,
                Err(error) => return Err(error),
            }
        }
        let (count, item) = self.remainder(&Cursor::Next(iterator.clone(), false))?;
        if count.is(0) { Ok(()) } else { waiting.write().append(&List { items: vec![item], length: Some(count) }) }
    }

    fn go_on(&self, def: &'static FunctionDef, mut sent: Result<Value>, frame: &mut Frame) -> Result<Flow> {
        let Some(progress) = frame.progress() else { return Ok(Flow::NEXT) };
        if progress.points.is_empty() {
            return sent.and_then(|_| self.exec_block(&def.body, frame));
        }
        if let Some(delegate) = progress.delegate.take() {
            let step = if progress.doubts > 0 { Err(Error::unknowable()) } else { self.pass_on(&delegate, sent) };
            sent = match step {
                Ok(Step::Item(item)) => {
                    progress.delegate = Some(delegate);
                    return progress.waiting.write().push(item).map(|()| Flow::YIELD);
                }
                Ok(Step::End(result)) => Ok(result),
                Err(error) if error.is_unknowable() => {
                    self.take_all(&delegate, &progress.waiting).map(|()| Value::UNKNOWN)
                }
                Err(error) => Err(error),
            };
        }
        progress.sent = Some(sent);
        self.reenter(frame)
    }

    /// Gives the iterator of a `yield from` what the generator was given.
    fn pass_on(&self, delegate: &Value, sent: Result<Value>) -> Result<Step> {
        let (method, argument) = match (delegate.downcast::<Generator>(), sent) {
            (_, Err(exit)) if is_exception(&exit, Native::GeneratorExit) => {
                if let Some(close) = self.optional_attribute(delegate, symbol!("close"))? {
                    self.invoke(&close, [])?;
                }
                return Err(exit);
            }
            (Some(inner), sent) => return inner.resume(self, delegate, sent),
            (None, Err(mut error)) => match self.optional_attribute(delegate, symbol!("throw"))? {
                Some(_) => (symbol!("throw"), Some(self.exception_of(&mut error)?)),
                None => return Err(error),
            },
            (None, Ok(Value::None)) if matches!(delegate, Value::Instance(_)) => (symbol!("__next__"), None),
            (None, Ok(Value::None)) => return Ok(self.advance(delegate)?.map_or(Step::End(Value::None), Step::Item)),
            (None, Ok(value)) => (symbol!("send"), Some(value)),
        };
        let doubts = self.doubts.get();
        match self.catching(|| self.call_method(delegate, method, argument)) {
            Err(mut end) if is_exception(&end, Native::StopIteration) => {
                let end = self.exception_of(&mut end)?;
                Ok(Step::End(self.optional_attribute(&end, symbol!("value"))?.into()))
            }
            // Where a condition was not known, the end may have been passed.
            Ok(_) if self.doubts.get() > doubts => Err(Error::unknowable()),
            item => item.map(Step::Item),
        }
    }

    /// Goes back into the statements, from the outermost. The innermost is entered again: what it had
    /// evaluated was kept, and its `yield` is answered.
    fn reenter(&self, frame: &mut Frame) -> Result<Flow> {
        let Some(Progress { points, .. }) = frame.progress() else { return Ok(Flow::NEXT) };
        let Some(point) = points.pop() else { return Ok(Flow::NEXT) };
        if let (Point::Block(block), true) = (&point, points.is_empty()) {
            return self.exec_block(block, frame);
        }
        let mut inside = |frame: &mut Frame| roomy(|| self.reenter(frame));
        match point {
            Point::Block(block) => {
                let flow = inside(frame).or_else(|error| self.recover(error, &block[0], frame))?;
                self.after_statement(flow, block, frame)
            }
            Point::For(statement, cursor, pace) => {
                inside(frame).and_then(|flow| self.run_for(statement, cursor, pace.map(|pace| *pace), flow, frame))
            }
            Point::While(statement) => inside(frame).and_then(|flow| self.run_while(statement, flow, frame)),
            Point::Try(statement, phase) => self.run_try(statement, phase, frame, &mut inside),
            Point::With(item, manager) => self.run_with(item, manager, frame, &mut inside),
        }
    }
}

pub(super) fn suspension() -> Error {
    error!(Code::Suspended, "")
}

impl Point {
    /// `None` unless both are at the same place.
    fn merged(&self, other: &Self, how: &Merge) -> Option<Self> {
        match (self, other) {
            (Self::For(ours, cursor, pace), Self::For(theirs, other, _)) if std::ptr::eq(*ours, *theirs) => {
                Some(Self::For(ours, cursor.merged(other, how), pace.clone()))
            }
            (Self::Block(ours), Self::Block(theirs)) => std::ptr::eq(*ours, *theirs).then(|| self.clone()),
            (Self::With(_, ours), Self::With(_, theirs)) => ours.is_same(theirs).then(|| self.clone()),
            (Self::While(_), Self::While(_)) | (Self::Try(..), Self::Try(..)) => Some(self.clone()),
            _ => None,
        }
    }
}

fn merged_frames(ours: &Frame, theirs: &Frame, how: &Merge) -> Option<Frame> {
    let (a, b) = (ours.generator.as_ref()?, theirs.generator.as_ref()?);
    let delegate = |progress: &Progress| progress.delegate.as_ref().map(Value::identity);
    if a.points.len() != b.points.len() || delegate(a) != delegate(b) {
        return None;
    }
    let mut merged = ours.clone();
    merged.progress()?.points = a.points.iter().zip(&b.points).map(|(a, b)| a.merged(b, how)).collect::<Option<_>>()?;
    for (node, value) in &mut merged.progress()?.kept {
        if let Some((_, other)) = b.kept.iter().find(|(own, _)| std::ptr::eq(*own, *node)) {
            *value = value.merged(other, how);
        }
    }
    merged.slots = ours.slots.merged(&theirs.slots, how);
    Some(merged)
}

impl State for Life {
    fn merged(&self, other: &Self, how: &Merge) -> Self {
        match (self, other) {
            (Self::Suspended(ours), Self::Suspended(theirs)) if let Some(both) = merged_frames(ours, theirs, how) => {
                Self::Suspended(Box::new(both))
            }
            (Self::Ended(ours), Self::Ended(theirs)) => Self::Ended(ours.merged(theirs, how)),
            _ => {
                how.lose(!matches!(self, Self::Unknown(_)));
                Self::Unknown(Value::UNKNOWN)
            }
        }
    }
}
