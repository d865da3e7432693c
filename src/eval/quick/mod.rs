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
use crate::syntax::ast::CompareOp::{In, Is, IsNot, NotIn};
use crate::syntax::ast::{Argument, ExprKind, Node, Stmt, StmtKind, Variable};
use crate::syntax::symbol;
use crate::value::Value;
use expression::{DEPTH, Scope};
use std::cell::Cell;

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
    #[inline(always)]
    pub fn value(&self, node: Node, result: &mut Value) -> Option<()> {
        unless_futile(&node.misses[0], || self.try_value(node, result))
    }

    #[inline(never)]
    fn try_value(&self, node: Node, result: &mut Value) -> Option<()> {
        let mut copy = |item: &Value| {
            result.copy_from(item);
            Some(())
        };
        if matches!(node.kind, ExprKind::Index(..)) && expression::reach(node, self, DEPTH, &mut copy).is_some() {
            return Some(());
        }
        // Comparing numbers may give one of NumPy's bools, but these give Python's.
        let is_test = match &node.kind {
            ExprKind::Compare(_, rest) => matches!(rest[..], [(In | NotIn | Is | IsNot, _)]),
            ExprKind::Call(callee, _) => callee.last_name() == Some(symbol!("isinstance")),
            _ => false,
        };
        if is_test && let Some(holds) = self.truth(node) {
            result.replace(Value::Bool(holds));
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
            return unless_futile(&value.misses[1], || call::perform(value, &self.quick(frame)));
        }
        let (target, value) = statement::sides(statement)?;
        unless_futile(
            &value.misses[1],
            #[inline(always)]
            || match target.kind {
                ExprKind::Variable(variable) => {
                    let number = expression::number(value, &self.quick(frame))?;
                    frame.set_plain(variable, number);
                    Some(())
                }
                _ => statement::store(statement, &self.quick(frame)),
            },
        )
    }
}

/// After a few misses in a row, it lets the count run round before it tries again.
#[inline(always)]
fn unless_futile(misses: &Cell<u8>, attempt: impl FnOnce() -> Option<()>) -> Option<()> {
    let outcome = if misses.get() < 4 { attempt() } else { None };
    misses.set(if outcome.is_some() { 0 } else { misses.get().wrapping_add(1) });
    outcome
}
