//! `raise` and `try`.

use super::absence::gives_up;
use super::generator::Point;
use super::statement::Flow;
use super::{Frame, Interp, Mode, with};
use crate::code::Family;
use crate::error::{Error, Result, error};
use crate::native::Native;
use crate::object::is_catchable;
use crate::syntax::{ast::*, symbol};
use crate::value::Value;

/// The block of a `try` that is running.
#[derive(Clone)]
pub enum Phase {
    Body,
    Handler(&'static Handler, Error),
    Otherwise,
    /// With how the blocks before it ended.
    Finally(Result<Flow>),
}

impl Interp {
    pub(super) fn exec_raise(&self, exception: Option<Node>, cause: Option<Node>, frame: &mut Frame) -> Result<Error> {
        let Some(exception) = exception else {
            let none =
                || error!(Code::ValueRaised, "there is no exception to raise again").raising(Native::RuntimeError);
            return Ok(self.handled.borrow().clone().unwrap_or_else(none));
        };
        let exception = self.exception_from(self.eval(exception, frame)?)?;
        if let Some(cause) = cause {
            let cause = self.eval(cause, frame)?;
            let cause = if cause.is_none() { cause } else { self.exception_from(cause)? };
            if let Value::Instance(object) = &exception {
                object.write().set_slot(symbol!("__cause__"), cause);
                object.write().set_slot(symbol!("__suppress_context__"), true.into());
            }
        }
        self.raised(exception)
    }

    /// Runs code whose errors someone may catch, so that `check` must not report them and go on.
    pub fn catching<T>(&self, run: impl FnOnce() -> T) -> T {
        with(&self.is_catching, true, run)
    }

    /// Runs code that deals with an error, which is then the context of any other.
    pub(super) fn handling<T>(&self, error: Error, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let outer = self.handled.replace(Some(error));
        let mut result = run();
        if let Err(next) = &mut result
            && is_catchable(next)
            && let Err(failure) = self.exception_of(next)
        {
            *next = failure;
        }
        self.handled.replace(outer);
        result
    }

    /// Lets what a program does on its way out run after Ctrl-C. Another one stops that too.
    pub fn allow_clean_up(&self, cause: Option<&Error>) {
        if self.mode == Mode::Run && cause.is_some_and(Error::is_interrupt) {
            crate::limits::clear_interrupt();
        }
    }

    pub(super) fn exec_try(&self, statement: &'static Try, frame: &mut Frame) -> Result<Flow> {
        self.run_try(statement, Phase::Body, frame, &mut |frame| self.exec_block(&statement.body, frame))
    }

    /// Runs one block of a `try`, and then those that follow from how it ends.
    pub(super) fn run_try(
        &self,
        statement: &'static Try,
        phase: Phase,
        frame: &mut Frame,
        block: &mut dyn FnMut(&mut Frame) -> Result<Flow>,
    ) -> Result<Flow> {
        let flow = match &phase {
            Phase::Body if !statement.handlers.is_empty() => {
                let expects = self.imports.expects_missing.get()
                    || statement.handlers.iter().any(|handler| self.handles_imports(handler, &statement.body, frame));
                let run = |frame: &mut Frame| self.catching(|| block(frame));
                with(&self.imports.expects_missing, expects, || self.expecting(statement, frame, run))
            }
            Phase::Handler(_, error) => self.handling(error.clone(), || block(frame)),
            _ => block(frame),
        };
        if frame.stops(&flow, || Point::Try(statement, phase.clone())) {
            return flow;
        }
        let flow = match (phase, flow) {
            (Phase::Body, Ok(flow)) if !statement.otherwise.is_empty() => {
                return self.run_try(statement, Phase::Otherwise, frame, &mut |frame| {
                    self.continue_with(flow, &statement.otherwise, frame)
                });
            }
            (Phase::Body, Err(mut error)) if is_catchable(&error) => {
                match self.handler_for(&mut error, &statement.handlers, frame) {
                    Ok(Some(handler)) => {
                        return self.run_try(statement, Phase::Handler(handler, error), frame, &mut |frame| {
                            self.exec_block(&handler.body, frame)
                        });
                    }
                    unhandled => unhandled.and(Err(error)),
                }
            }
            (Phase::Handler(handler, _), flow) => {
                handler.name.into_iter().for_each(|name| frame.set(name, Value::Unbound));
                flow
            }
            (Phase::Finally(earlier), Ok(Flow::NEXT)) => return earlier,
            (Phase::Finally(Err(error)), _) if !is_catchable(&error) => return Err(error),
            (Phase::Finally(_), overriding) => return overriding,
            (_, flow) => flow,
        };
        if statement.finally.is_empty() {
            return flow;
        }
        self.allow_clean_up(flow.as_ref().err());
        self.run_try(statement, Phase::Finally(flow), frame, &mut |frame| self.exec_block(&statement.finally, frame))
    }

    /// Whether a missing module is meant to end up in this handler. One that takes any exception counts only beside
    /// an import: around a whole `main()`, it would end the program at the first module that tsr lacks.
    fn handles_imports(&self, handler: &Handler, body: &[Stmt], frame: &mut Frame) -> bool {
        let is_import = |statement: &Stmt| {
            let is_by_call = statement.span.source.is_package && statement.span.text().contains("import_module(");
            is_by_call || matches!(statement.kind, StmtKind::Import(_) | StmtKind::ImportAll(_))
        };
        let imports = || body.iter().any(is_import);
        let takes_it = |class| match class {
            Native::ImportError | Native::ModuleNotFoundError => true,
            Native::Exception | Native::BaseException => imports(),
            _ => false,
        };
        !(self.mode == Mode::Check && gives_up(&handler.body, frame))
            && self.classes_named_by(handler, frame).into_iter().any(takes_it)
    }

    /// The built-in classes that a handler takes.
    pub(super) fn classes_named_by(&self, handler: &Handler, frame: &mut Frame) -> Vec<Native> {
        let Some(classes) = &handler.classes else { return vec![Native::BaseException] };
        // Python evaluates a handler only after an exception, so only variables may be read this early.
        let variables =
            classes.items().unwrap_or(std::slice::from_ref(classes)).iter().filter(|node| node.variable().is_some());
        let values = variables.flat_map(|node| self.eval(node, frame).and_then(|value| value.to_several())).flatten();
        values.filter_map(|value| if let Value::Type(class) = value { class.native } else { None }).collect()
    }

    /// The first that takes the error, with its variable bound.
    fn handler_for(
        &self,
        error: &mut Error,
        handlers: &'static [Handler],
        frame: &mut Frame,
    ) -> Result<Option<&'static Handler>> {
        for handler in handlers {
            let exception = self.exception_of(error)?;
            let classes = handler.classes.map(|classes| self.eval(classes, frame)).transpose()?;
            if classes.as_ref().map_or(Ok(true), |classes| self.is_caught_by(&exception, classes, 0))? {
                let takes_any = |classes| {
                    self.is_caught_by(&self.invoke(&self.class(Native::Exception).clone().into(), [])?, classes, 0)
                };
                if (error.family() == Family::Shape || error.code == crate::code::Code::TypeDevice)
                    && classes.as_ref().map_or(Ok(true), takes_any)?
                {
                    self.warn(error.clone().within("hidden by an `except` that takes any error"))?;
                }
                self.note_handled(error, handler);
                handler.name.into_iter().for_each(|name| frame.set(name, exception.clone()));
                return Ok(Some(handler));
            }
        }
        Ok(None)
    }

    fn is_caught_by(&self, exception: &Value, classes: &Value, depth: usize) -> Result<bool> {
        match classes {
            _ if exception.is_opaque() => Ok(true),
            _ if classes.is_opaque() => Ok(false),
            Value::Type(class) if class.form.is_exception() || class.is_open => {
                let own = self.type_of(exception)?;
                // A base that is not known is taken to be an `Exception`.
                Ok(own.derives_from(class) || (own.is_open && self.class(Native::Exception).derives_from(class)))
            }
            Value::Tuple(classes) => classes.items.iter().try_fold(false, |so_far, class| {
                Ok(so_far || crate::value::deep(depth, || self.is_caught_by(exception, class, depth + 1))?)
            }),
            _ => Err(error!(Code::TypeRaise, "`except` takes classes of exceptions, not {}", classes.described())),
        }
    }
}
