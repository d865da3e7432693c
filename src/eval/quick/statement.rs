//! Assignments, whose one effect comes last.

use super::expression::{DEPTH, number, operand, position, reach, with_index};
use super::{IS_HOT, Plain};
use crate::eval::{Instance, frame::Frame};
use crate::syntax::Symbol;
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

/// Runs a statement, if it puts a plain number in one place.
#[inline(always)]
pub fn assignment(statement: &Stmt, frame: &mut Frame) -> Option<()> {
    let (target, value) = sides(statement)?;
    match &target.kind {
        ExprKind::Variable(variable) => number(value, frame).map(|number| frame.set_plain(variable, number)),
        _ if IS_HOT.get() => store(target, value, frame),
        _ => None,
    }
}

fn store(target: Node, value: Node, frame: &Frame) -> Option<()> {
    let (ExprKind::Index(owner, _) | ExprKind::Attribute(owner, ..)) = target.kind else { return None };
    // A container may hold itself, so it is not written while the way to it is being read.
    match (reach(owner, frame, DEPTH, &|owner| Some(owner.clone()))?, &target.kind) {
        (Value::Tensor(tensor), ExprKind::Index(_, key)) => with_index(key, tensor.rank(), frame, DEPTH, |index| {
            tensor.set_word_at(index, operand(value, frame, DEPTH)?.word(tensor.dtype)?)
        }),
        (Value::List(list), ExprKind::Index(_, key)) => {
            let at = position(operand(key, frame, DEPTH)?.int()?, list.read().known().ok()?.len())?;
            number(value, frame).map(|number| number.write(&mut list.write().items[at], None))
        }
        (owner, ExprKind::Attribute(_, name, _)) => set_attribute(owner.downcast()?, *name, number(value, frame)?),
        _ => None,
    }
}

fn set_attribute(instance: &Instance, name: Symbol, number: Plain) -> Option<()> {
    instance.attributes.peek(name, Plain::of)?;
    let is_watched = [name, Symbol::new("__setattr__")].into_iter().any(|name| instance.class.find(name).is_some());
    (!is_watched).then(|| instance.attributes.set(name, number.value()).ok())?
}
