//! Errors as exceptions, and exceptions as errors.

use crate::code::{Code, Family};
use crate::dialect::Dialect;
use crate::error::{Error, Result, error};
use crate::eval::Interp;
use crate::native::Native;
use crate::syntax::symbol;
use crate::value::{Opaque, Value};
use std::rc::Rc;

/// An exception's `__traceback__`. For one of tsr's own errors it keeps the report, in case it is raised again.
struct Traceback(Option<Error>);

impl Opaque for Traceback {
    fn native(&self) -> Native {
        Native::Traceback
    }
}

/// Whether the program itself gave up, by `raise` or `assert`.
pub fn is_raised(error: &Error) -> bool {
    matches!(error.code, Code::ValueRaised | Code::ValueAssert | Code::ShapeAssert | Code::ValueExit)
}

/// The exception that Python raises where tsr has this error. Nothing catches one that has none: a limit, or what
/// tsr lacks.
fn class_of(error: &Error) -> Option<Native> {
    let is_of_torch = error.operands.iter().any(|operand| operand.dialect == Dialect::Torch);
    Some(match (error.code, error.family()) {
        _ if error.class.is_some() => return error.class,
        (Code::ShapeAnnotation, _) => return None,
        (Code::ShapeAssert, _) => Native::AssertionError,
        (Code::ShapeAxis, _) if is_of_torch => Native::IndexError,
        (Code::ShapeUnpack, _) => Native::ValueError,
        (Code::ShapeMask | Code::ShapeIndex, _) => Native::IndexError,
        (Code::TypeDevice | Code::TypeDtype, _) | (_, Family::Shape) if is_of_torch => Native::RuntimeError,
        (Code::ShapeSquare, _) => Native::LinAlgError,
        (_, Family::Shape) => Native::ValueError,
        (Code::ValueExit, _) => Native::SystemExit,
        (Code::NameAttribute | Code::TypeAttribute, _) => Native::AttributeError,
        (Code::NameModule, _) => return None,
        (Code::NameImport, _) => Native::ImportError,
        (Code::NameKeyword, _) | (_, Family::Type) => Native::TypeError,
        (Code::NameUnassigned, _) => Native::UnboundLocalError,
        (Code::ValueKey, _) => Native::KeyError,
        (Code::ValueIndex, _) => Native::IndexError,
        (Code::ValueDivision, _) => Native::ZeroDivisionError,
        (Code::ValueOverflow, _) => Native::OverflowError,
        (Code::ValueAssert, _) => Native::AssertionError,
        (Code::ValueExhausted, _) => Native::StopIteration,
        (Code::ValueMatrix, _) => Native::LinAlgError,
        (Code::FileRead | Code::FileWrite, _) => Native::OsError,
        (_, Family::Name) => Native::NameError,
        (_, Family::Value | Family::File) => Native::ValueError,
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
        let error = error!(Code::TypeRaise, "only an exception can be raised, not {}", exception.described());
        Err(error.help("write `raise ValueError(…)`"))
    }

    /// The error that raising an exception is.
    pub fn raised(&self, exception: Value) -> Result<Error> {
        let mut error = match (exception.slot(symbol!("__traceback__")).downcast(), self.type_of(&exception)) {
            (Some(Traceback(Some(original))), _) => original.clone(),
            (_, Err(_)) => error!(Code::ValueRaised, "an exception is raised"),
            (_, Ok(class)) if class.derives_from_native(Native::SystemExit) => {
                Error::new(Code::ValueExit, self.shown(&exception)?)
            }
            (_, Ok(class)) => match self.shown(&exception)?.as_str() {
                "" => error!(Code::ValueRaised, "{} is raised", class.name()),
                text => error!(Code::ValueRaised, "{}: {text}", class.name()),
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
                let has_message = !matches!(error.code, Code::ValueAssert | Code::ValueExhausted);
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
