//! Arithmetic on plain numbers and lookups in plain containers, which read values where they lie. It gives up on
//! anything unusual before it has had any effect, and that is then evaluated from the start in the ordinary way.
//!
//! Once a statement of a run is hot, this also reaches into tensors and the program's functions. That leaves no provenance, so
//! nothing that is checked, traced or short is ever hot.

mod call;
mod container;
mod expression;
mod function;
mod plain;
mod statement;

pub use function::misses_at_first;
pub use plain::Plain;

use super::{Frame, Interp};
use crate::syntax::ast::{Argument, ExprKind, Node, Stmt, StmtKind, Variable};
use crate::value::Value;
use expression::{DEPTH, Scope};

/// Deeper calls are left to the ordinary way, which has the limit on recursion.
pub const CALLS: usize = 100;

/// The variables of the code that is running in the ordinary way.
pub struct Quick<'a> {
    interp: &'a Interp,
    frame: &'a Frame,
}

impl Scope for Quick<'_> {
    #[inline(always)]
    fn peek<T>(&self, variable: &Variable, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        self.frame.peek(variable, read)
    }

    #[inline(always)]
    fn is_hot(&self) -> bool {
        self.interp.is_hot.get()
    }

    #[inline(always)]
    fn is_instance(&self, callee: &Variable, arguments: &[Argument]) -> Option<bool> {
        call::is_instance(self, callee, arguments)
    }
}

impl Quick<'_> {
    /// Writes what an expression comes to.
    #[inline(never)]
    pub fn value(&self, node: Node, result: &mut Value) -> Option<()> {
        if let ExprKind::Index(..) = node.kind
            && let Some(()) = expression::reach(node, self, DEPTH, &mut |item| Some(result.copy_from(item)))
        {
            return Some(());
        }
        expression::number(node, self).map(|number| number.write(result, None))
    }

    /// Puts a value in an attribute or an item.
    #[inline(never)]
    pub fn store(&self, target: Node, value: &Value) -> Option<()> {
        statement::copy_to(target, value, self)
    }

    #[inline(always)]
    pub fn truth(&self, node: Node) -> Option<bool> {
        expression::truth(node, self)
    }
}

impl Interp {
    #[inline(always)]
    pub(super) fn quick<'a>(&'a self, frame: &'a Frame) -> Quick<'a> {
        Quick { interp: self, frame }
    }

    /// Runs a statement, if it puts a plain value in one place.
    #[inline(always)]
    pub(super) fn quick_statement(&self, statement: &Stmt, frame: &mut Frame) -> Option<()> {
        if let StmtKind::Expression { value, .. } = statement.kind {
            return container::change(value, &self.quick(frame));
        }
        let ((target, value), scope) = (statement::sides(statement)?, self.quick(frame));
        match &target.kind {
            ExprKind::Variable(variable) => {
                expression::number(value, &scope).map(|number| frame.set_plain(variable, number))
            }
            ExprKind::Attribute(owner, name, _)
                if let (StmtKind::Augmented { .. }, ExprKind::Binary(operator, _, right)) =
                    (&statement.kind, &value.kind) =>
            {
                statement::update_attribute(*operator, owner, *name, right, &scope)
            }
            _ => statement::store(target, value, &scope),
        }
    }
}
