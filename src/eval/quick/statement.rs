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

/// `owner.name += number` and its kind, which look for the attribute once.
#[inline(never)]
pub(super) fn update_attribute(
    operator: BinaryOp,
    owner: Node,
    name: Symbol,
    value: Node,
    scope: &impl Scope,
) -> Option<()> {
    let right = operand(value, scope, DEPTH)?;
    reach(owner, scope, DEPTH, &mut |owner| {
        let Value::Instance(object) = owner else { return None };
        let instance = object.read();
        let mut dict = instance.dict_deciding(name, Access::Both)?.try_write()?;
        let place = dict.variable_mut(name)?;
        Plain::read(place, scope.is_hot())?.combined(operator, right).map(|number| number.write(place, None))
    })
}

#[inline(never)]
pub(super) fn store(target: Node, value: Node, scope: &impl Scope) -> Option<()> {
    if let ExprKind::Index(owner, key) = target.kind
        && scope.is_hot()
        && let Some(tensor) = reach(owner, scope, DEPTH, &mut |owner| {
            if let Value::Tensor(tensor) = owner { Some(tensor.clone()) } else { None }
        })
    {
        let element = || operand(value, scope, DEPTH)?.word(tensor.dtype).filter(|_| !tensor.is_torch());
        return with_index(key, tensor.rank(), scope, DEPTH, |index| tensor.set_word_at(index, element()?));
    }
    let number = number(value, scope)?;
    with_place(target, scope, |place| number.write(place, None))
}

/// Has `write` fill the place of a plain attribute, or of an item of a list or dict.
///
/// A container may hold itself, so it is not written while the way to it is being read.
#[inline(always)]
pub(super) fn with_place(target: Node, scope: &impl Scope, write: impl FnOnce(&mut Value)) -> Option<()> {
    match target.kind {
        ExprKind::Attribute(owner, name, _) => {
            let dict = reach(owner, scope, DEPTH, &mut |owner| match owner {
                Value::Instance(object) => object.read().dict_deciding(name, Access::Write).cloned(),
                _ => None,
            })?;
            write(dict.write().place(name));
        }
        ExprKind::Index(owner, key) => {
            let (mut container, mut known) = (Value::Unbound, Value::Unbound);
            reach(owner, scope, DEPTH, &mut |owner| {
                matches!(owner, Value::List(_) | Value::Dict(_)).then(|| container.copy_from(owner))
            })?;
            match &container {
                Value::List(list) => {
                    let at = position(operand(key, scope, DEPTH)?.int()?, list.read().known().ok()?.len())?;
                    write(&mut list.write().items[at]);
                }
                Value::Dict(dict) => {
                    reach(key, scope, DEPTH, &mut |key| Some(known.copy_from(key)))?;
                    write(dict.write().place_plainly(&known)?);
                }
                _ => return None,
            }
        }
        _ => return None,
    }
    Some(())
}
