//! Assignments, whose one effect comes last.

use super::Plain;
use super::expression::{DEPTH, Scope, number, operand, position, reach, with_index};
use crate::syntax::Symbol;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Node, Stmt, StmtKind};
use crate::value::{Access, Value};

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

/// A tensor may have to be brought up to date first.
#[inline(always)]
pub(super) fn is_passed_as_it_is(value: &Value) -> bool {
    !matches!(value, Value::Tensor(_) | Value::Unbound)
}

/// `owner.name += number` and its kind, which look for the attribute once.
#[inline(always)]
fn update_attribute(operator: BinaryOp, owner: Node, name: Symbol, value: Node, scope: &impl Scope) -> Option<()> {
    let right = operand(value, scope, DEPTH)?;
    reach(
        owner,
        scope,
        DEPTH,
        #[inline(always)]
        |owner| {
            let Value::Instance(object) = owner else { return None };
            let instance = object.read();
            let mut dict = instance.dict_deciding(name, Access::Both)?.try_write()?;
            let place = dict.variable_mut(name)?;
            Plain::read(place, scope.is_hot())?.combined(operator, right).map(|number| number.write(place, None))
        },
    )
}

/// Runs an assignment to an attribute or an item.
#[inline(never)]
pub(super) fn store(statement: &Stmt, scope: &impl Scope) -> Option<()> {
    let (target, value) = sides(statement)?;
    if let (StmtKind::Augmented { .. }, ExprKind::Attribute(owner, name, _), ExprKind::Binary(operator, _, right)) =
        (&statement.kind, &target.kind, &value.kind)
    {
        return update_attribute(*operator, owner, *name, right, scope);
    }
    if let ExprKind::Index(owner, key) = target.kind
        && scope.is_hot()
        && let Some(tensor) =
            reach(
                owner,
                scope,
                DEPTH,
                |owner| {
                    if let Value::Tensor(tensor) = owner { Some(tensor.clone()) } else { None }
                },
            )
    {
        let element = || operand(value, scope, DEPTH)?.word(tensor.dtype);
        return with_index(key, tensor.rank(), scope, DEPTH, |index| tensor.set_word_at(index, element()?));
    }
    if let Some(variable) = value.variable() {
        return scope.peek(
            variable,
            #[inline(always)]
            |value| is_passed_as_it_is(value).then(|| copy_to(target, value, scope))?,
        );
    }
    let number = number(value, scope)?;
    with_place(target, scope, |place| number.write(place, None))
}

#[inline(always)]
pub(super) fn copy_to(target: Node, value: &Value, scope: &impl Scope) -> Option<()> {
    with_place(target, scope, |place| place.copy_from(value))
}

/// Has `write` fill the place of a plain attribute, or of an item of a list or dict. A container may hold itself, so
/// this gives up on one that was read on the way to it.
#[inline(always)]
fn with_place(target: Node, scope: &impl Scope, write: impl Fn(&mut Value)) -> Option<()> {
    let (ExprKind::Attribute(owner, ..) | ExprKind::Index(owner, _)) = target.kind else { return None };
    reach(
        owner,
        scope,
        DEPTH,
        #[inline(always)]
        |owner| match (&target.kind, owner) {
            (ExprKind::Attribute(_, name, _), Value::Instance(object)) => {
                object.read().dict_deciding(*name, Access::Write)?.try_write().map(|mut dict| write(dict.place(*name)))
            }
            (ExprKind::Index(_, key), Value::List(list)) => {
                let at = position(operand(key, scope, DEPTH)?.int()?, list.read().known().ok()?.len())?;
                list.try_write().map(|mut list| write(&mut list.items[at]))
            }
            (ExprKind::Index(_, key), Value::Dict(dict)) => {
                reach(key, scope, DEPTH, |key| dict.try_write()?.place_plainly(key).map(&write))
            }
            _ => None,
        },
    )
}
