//! Assignments, whose one effect comes last.

use super::expression::{DEPTH, Scope, number, operand, position, reach, with_index};
use crate::syntax::ast::{Expr, ExprKind, Node, Stmt, StmtKind};
use crate::value::Value;

/// The target and the value of a statement that assigns to one place.
#[inline(always)]
pub(super) fn sides(statement: &Stmt) -> Option<(Node, Node)> {
    match &statement.kind {
        StmtKind::Augmented { operation: operation @ Expr { kind: ExprKind::Binary(_, target, _), .. } } => {
            Some((*target, *operation))
        }
        StmtKind::Assign { targets, value, .. } if targets.len() == 1 => Some((targets[0], *value)),
        _ => None,
    }
}

pub(super) fn store(target: Node, value: Node, scope: &impl Scope) -> Option<()> {
    let ExprKind::Index(owner, key) = target.kind else { return None };
    // A container may hold itself, so it is not written while the way to it is being read.
    match reach(owner, scope, DEPTH, &|owner| Some(owner.clone()))? {
        Value::Tensor(tensor) if !tensor.is_torch() => with_index(key, tensor.rank(), scope, DEPTH, |index| {
            tensor.set_word_at(index, operand(value, scope, DEPTH)?.word(tensor.dtype)?)
        }),
        Value::List(list) => {
            let at = position(operand(key, scope, DEPTH)?.int()?, list.read().known().ok()?.len())?;
            number(value, scope).map(|number| number.write(&mut list.write().items[at], None))
        }
        _ => None,
    }
}
