//! A program's view of its own variables: `globals`, `locals`, `eval` and `exec`.

use super::{Frame, Interp};
use crate::error::{Error, Result, abridged, error};
use crate::native::Native;
use crate::syntax::{Source, ast::*, parse, parse_with_locals, symbol};
use crate::value::{Globals, Opaque, Value};
use std::rc::Rc;

/// The variables at the place of a call.
pub struct Scope {
    pub globals: Rc<Globals>,
    /// A mapping. In a function it is a copy.
    pub locals: Value,
}

impl Opaque for Scope {
    fn native(&self) -> Native {
        Native::Handle
    }
}

impl Interp {
    pub(super) fn scope_of(&self, frame: &Frame) -> Scope {
        let locals = match &frame.members {
            Some(members) => Value::Dict(members.clone()),
            None if frame.is_top_level => Value::Dict(frame.globals.variables.clone()),
            None => {
                let own = frame.variables().into_iter().filter(|(name, _)| *name != symbol!(".0"));
                Value::dict(own.map(|(name, value)| (name.into(), value)))
            }
        };
        Scope { globals: frame.globals.clone(), locals }
    }

    /// `eval` if it `is_expression`, and else `exec`.
    pub fn evaluate(&self, code: &str, is_expression: bool, scope: &Scope) -> Result<Value> {
        // No report can show this text, so its errors are placed at the call, as those of the library are.
        let source = Source::of_library("<string>", code);
        let is_module = scope.locals.is_same(&Value::Dict(scope.globals.variables.clone()));
        let program = if is_module { parse(source) } else { parse_with_locals(source) };
        let refuse = |error: Error| {
            error.within(format_args!("in `{}`", abridged(code.trim(), 40))).raising(Native::SyntaxError)
        };
        let program = program.map_err(|error| refuse(error.into()))?;
        let mut frame = Frame::new(program.frame, scope.globals.clone());

        self.forward(|| match (&program.body[..], is_expression) {
            (body, false) => self.exec_members(body, &scope.locals, &mut frame).map(Value::from),
            ([Stmt { kind: StmtKind::Expression { value, .. }, .. }], true) => {
                let Value::Dict(members) =
                    self.invoke(&self.class(Native::Dict).clone().into(), [scope.locals.clone()])?
                else {
                    return Err(Error::unknowable());
                };
                frame.members = Some(members);
                self.eval(value, &mut frame)
            }
            _ => Err(refuse(error!(Code::SyntaxUnexpected, "`eval` takes one expression"))),
        })
    }
}
