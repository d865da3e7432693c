//! Arithmetic on plain numbers, without making values. It gives up on anything unusual before it has had any effect,
//! and that is then evaluated from the start in the ordinary way.
//!
//! Once a statement of a run is hot, this also reaches into tensors and the program's functions. That leaves no provenance, so
//! nothing that is checked, traced or short is ever hot.

mod call;
mod expression;
mod function;
mod plain;
mod statement;

pub use function::misses_at_first;
pub use plain::Plain;

use super::{Frame, Interp};
use crate::syntax::ast::{Node, Stmt, Variable};
use crate::value::Value;
use expression::Scope;

/// Deeper calls are left to the ordinary way, which has the limit on recursion.
pub const CALLS: usize = 100;

/// The variables of the code that is running in the ordinary way.
pub struct Quick<'a> {
    frame: &'a Frame,
    is_hot: bool,
}

impl Scope for Quick<'_> {
    #[inline(always)]
    fn peek<T>(&self, variable: &Variable, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        self.frame.peek(variable, read)
    }

    #[inline(always)]
    fn is_hot(&self) -> bool {
        self.is_hot
    }
}

impl Quick<'_> {
    #[inline(always)]
    pub fn number(&self, node: Node) -> Option<Plain> {
        expression::number(node, self)
    }

    #[inline(always)]
    pub fn truth(&self, node: Node) -> Option<bool> {
        expression::truth(node, self)
    }
}

impl Interp {
    #[inline(always)]
    pub(super) fn quick<'a>(&self, frame: &'a Frame) -> Quick<'a> {
        // A name that the body of a class lacks may be the module's.
        Quick { frame, is_hot: self.is_hot.get() && frame.members.is_none() }
    }

    /// Runs a statement, if it puts a plain number in one place.
    #[inline(always)]
    pub(super) fn quick_assignment(&self, statement: &Stmt, frame: &mut Frame) -> Option<()> {
        let ((target, value), scope) = (statement::sides(statement)?, self.quick(frame));
        match &target.kind {
            crate::syntax::ast::ExprKind::Variable(variable) => {
                scope.number(value).map(|number| frame.set_plain(variable, number))
            }
            _ if scope.is_hot => statement::store(target, value, &scope),
            _ => None,
        }
    }
}
