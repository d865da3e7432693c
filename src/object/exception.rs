//! Errors as exceptions, and exceptions as errors.

use crate::error::{Error, Result, error};
use crate::eval::Interp;
use crate::native::Native;
use crate::syntax::symbol;
use crate::value::{Opaque, Value};
use std::rc::Rc;

pub const EXIT: &str = "value::exit";

/// An exception's `__traceback__`. For one of tsr's own errors it keeps the report, in case it is raised again.
struct Traceback(Option<Error>);

impl Opaque for Traceback {
    fn native(&self) -> Native {
        Native::Traceback
    }
}

/// Whether the program itself gave up, by `raise` or `assert`.
pub fn is_raised(error: &Error) -> bool {
    matches!(error.code, "value::raised" | "value::assert" | "shape::assert" | EXIT)
}

/// The exception that Python raises where tsr has this error. Nothing catches one that has none: a limit, what tsr
/// lacks, or shapes that clash.
fn class_of(error: &Error) -> Option<Native> {
    Some(match (error.code, error.family()) {
        _ if error.class.is_some() => return error.class,
        (EXIT, _) => Native::SystemExit,
        ("name::attribute" | "type::attribute", _) => Native::AttributeError,
        ("name::module", _) => return None,
        ("name::import", _) => Native::ImportError,
        ("name::keyword", _) | (_, "type") => Native::TypeError,
        ("name::unassigned", _) => Native::UnboundLocalError,
        ("value::key", _) => Native::KeyError,
        ("value::index" | "shape::index", _) => Native::IndexError,
        ("value::division", _) => Native::ZeroDivisionError,
        ("value::overflow", _) => Native::OverflowError,
        ("value::assert", _) => Native::AssertionError,
        ("value::exhausted", _) => Native::StopIteration,
        ("value::matrix", _) => Native::LinAlgError,
        ("file::read" | "file::write", _) => Native::OsError,
        (_, "name") => Native::NameError,
        (_, "value" | "file") => Native::ValueError,
        _ => return None,
    })
}

fn carried(error: &Error) -> Option<&Value> {
    error.exception.as_ref()?.downcast_ref()
}

pub fn is_catchable(error: &Error) -> bool {
    class_of(error).is_some()
}

/// Whether `except class` would catch an error.
pub fn is_exception(error: &Error, class: Native) -> bool {
    match (class_of(error), carried(error)) {
        (Some(_), Some(Value::Instance(exception))) => exception.read().class.derives_from_native(class),
        (own, _) => own.is_some_and(|own| own.derives_from(class)),
    }
}

impl Interp {
    /// An exception from itself or from its class.
    pub fn exception_from(&self, given: Value) -> Result<Value> {
        let exception = if let Value::Type(_) = given { self.invoke(&given, [])? } else { given };
        if exception.is_opaque()
            || self.type_of(&exception).is_ok_and(|class| class.form.is_exception() || class.is_open)
        {
            return Ok(exception);
        }
        let error = error!("type::raise", "only an exception can be raised, not {}", exception.described());
        Err(error.help("write `raise ValueError(…)`"))
    }

    /// The error that raising an exception is.
    pub fn raised(&self, exception: Value) -> Result<Error> {
        let mut error = match (exception.slot(symbol!("__traceback__")).downcast(), self.type_of(&exception)) {
            (Some(Traceback(Some(original))), _) => original.clone(),
            (_, Err(_)) => error!("value::raised", "an exception is raised"),
            (_, Ok(class)) if class.derives_from_native(Native::SystemExit) => {
                Error::new(EXIT, self.shown(&exception)?)
            }
            (_, Ok(class)) => match self.shown(&exception)?.as_str() {
                "" => error!("value::raised", "{} is raised", class.name()),
                text => error!("value::raised", "{}: {text}", class.name()),
            },
        };
        error.exception = Some(Rc::new(exception));
        Ok(error)
    }

    /// The error as the value that a handler gets, which it then carries.
    pub fn exception_of(&self, error: &mut Error) -> Result<Value> {
        let (exception, original) = match carried(error) {
            Some(exception) => (exception.clone(), None),
            None => {
                let argument = error.argument.as_ref().and_then(|argument| argument.downcast_ref::<Value>()).cloned();
                let has_message = !matches!(error.code, "value::assert" | "value::exhausted");
                let otherwise = if error.is_interrupt() { Native::KeyboardInterrupt } else { Native::RuntimeError };
                let class = self.class(class_of(error).unwrap_or(otherwise)).clone().into();
                let argument = argument.or_else(|| has_message.then(|| error.message.as_str().into()));
                (self.invoke(&class, argument)?, Some(error.clone()))
            }
        };
        if let Value::Instance(object) = &exception
            && exception.slot(symbol!("__traceback__")).downcast::<Traceback>().is_none()
        {
            object.write().set_slot(symbol!("__traceback__"), Value::opaque(Traceback(original)));
            if let Some(context) =
                self.handled.borrow().as_ref().and_then(carried).filter(|context| !context.is_same(&exception))
            {
                object.write().set_slot(symbol!("__context__"), context.clone());
            }
        }
        error.exception = Some(Rc::new(exception.clone()));
        Ok(exception)
    }

    /// The class, the exception and its traceback, as `__exit__` and `sys.exc_info` have them.
    pub fn exception_info(&self, error: Option<&mut Error>) -> Result<[Value; 3]> {
        let Some(error) = error else { return Ok([Value::None, Value::None, Value::None]) };
        let exception = self.exception_of(error)?;
        let traceback = Some(exception.slot(symbol!("__traceback__"))).filter(Value::is_bound);
        Ok([self.type_of(&exception).map_or(Value::UNKNOWN, Value::Type), exception, traceback.into()])
    }
}
