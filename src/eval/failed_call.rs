//! The call in which an error happened, for the REPL's `:up`.

use super::{Interp, frame::Frame};
use crate::code::Code;
use crate::error::Error;
use crate::syntax::{Span, Symbol, ast::FunctionDef};
use crate::value::Value;

/// The innermost call that an error ended.
pub struct FailedCall {
    pub function: Symbol,
    pub variables: Vec<(Symbol, Value)>,
    /// The place of the error.
    pub place: Option<Span>,
    depth: usize,
}

impl Interp {
    #[cold]
    pub(super) fn note_failed_call(&self, error: &Error, def: &FunctionDef, frame: &Frame) {
        let (place, depth) = (error.primary(), self.calls.borrow().len());
        let mut failed = self.failed_call.borrow_mut();
        let is_unwinding = failed.as_ref().is_some_and(|inner| inner.place == place && inner.depth > depth);
        // Memory that ran out must be given back.
        if is_unwinding || !frame.globals.is_users() || def.is_expression || error.code == Code::LimitMemory {
            return;
        }
        *failed = Some(FailedCall { function: def.name, variables: frame.variables(), place, depth });
    }
}
