//! Expressions, which have no effects.

use super::{Plain, call::call};

use crate::syntax::ast::{BinaryOp, CompareOp, ExprKind, Node, UnaryOp, Variable};
use crate::value::{Key, Value};

/// What is given up on is read again by each expression around it, so this bounds the waste.
pub(super) const DEPTH: u8 = 8;

/// Where variables are read.
pub trait Scope {
    /// Reads a variable where it lies.
    fn peek<T>(&self, variable: &Variable, read: impl FnOnce(&Value) -> Option<T>) -> Option<T>;

    #[inline(always)]
    fn plain(&self, variable: &Variable) -> Option<Plain> {
        self.peek(variable, |value| Plain::read(value, self.is_hot()))
    }

    fn is_hot(&self) -> bool;

    /// How many calls of `call` it is inside.
    fn calls(&self) -> usize {
        0
    }
}

/// What a whole expression comes to. An integer that is only passed on is left alone, as it may carry a name.
#[inline(always)]
pub fn number(node: Node, scope: &impl Scope) -> Option<Plain> {
    match &node.kind {
        ExprKind::Binary(operator, left, right) => combined(*operator, left, right, scope, DEPTH),
        ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Unary(..) => operand(node, scope, DEPTH),
        ExprKind::Call(callee, arguments) if scope.is_hot() => call(callee, arguments, scope, DEPTH, true),
        ExprKind::Index(owner, key) if scope.is_hot() => {
            reach(owner, scope, DEPTH, &|owner| element(owner, key, scope, DEPTH))
        }
        _ => None,
    }
}

#[inline(always)]
pub(super) fn operand(node: Node, scope: &impl Scope, depth: u8) -> Option<Plain> {
    match &node.kind {
        ExprKind::Variable(variable) => scope.plain(variable),
        ExprKind::Int(number) => i64::try_from(*number).ok().map(Plain::Int),
        ExprKind::Float(number) => Some(Plain::Float(number.to_bits())),
        _ => compound(node, scope, depth.checked_sub(1)?),
    }
}

/// A variable is read first, so that no call is made in vain if it holds a tensor.
#[inline(always)]
pub(super) fn combined(operator: BinaryOp, left: Node, right: Node, scope: &impl Scope, depth: u8) -> Option<Plain> {
    let (left, right) = match &right.kind {
        ExprKind::Variable(variable) => {
            scope.plain(variable).and_then(|right| Some((operand(left, scope, depth)?, right)))?
        }
        _ => (operand(left, scope, depth)?, operand(right, scope, depth)?),
    };
    left.combined(operator, right)
}

/// Whether nothing is lost with the value that an expression gave: an integer's name, or a NumPy scalar's identity.
pub(super) fn is_new(number: Plain, node: Node) -> bool {
    matches!(number, Plain::Float(_)) || matches!(node.kind, ExprKind::Binary(..) | ExprKind::Int(_))
}

fn compound(node: Node, scope: &impl Scope, depth: u8) -> Option<Plain> {
    match &node.kind {
        ExprKind::Binary(operator, left, right) => combined(*operator, left, right, scope, depth),
        ExprKind::Unary(UnaryOp::Minus, inner) => operand(inner, scope, depth)?.map(i64::checked_neg, |x| -x),
        ExprKind::Call(callee, arguments) => call(callee, arguments, scope, depth, false),
        ExprKind::IfElse { condition, then, otherwise } => {
            operand(if truth(condition, scope)? { then } else { otherwise }, scope, depth)
        }
        ExprKind::Index(owner, key) => reach(owner, scope, depth, &|owner| match owner {
            Value::Tensor(_) if scope.is_hot() => element(owner, key, scope, depth),
            _ => item(owner, key, scope, depth, |item| Plain::read(item, scope.is_hot())),
        }),

        _ => None,
    }
}

/// Reads what a variable holds, or an item of that.
#[inline(always)]
pub(super) fn reach<T>(node: Node, scope: &impl Scope, depth: u8, read: &impl Fn(&Value) -> Option<T>) -> Option<T> {
    match &node.kind {
        ExprKind::Variable(variable) => scope.peek(variable, read),
        _ => reach_inside(node, scope, depth.checked_sub(1)?, read),
    }
}

fn reach_inside<T>(node: Node, scope: &impl Scope, depth: u8, read: &dyn Fn(&Value) -> Option<T>) -> Option<T> {
    match &node.kind {
        ExprKind::Index(owner, key) => reach(owner, scope, depth, &|owner| item(owner, key, scope, depth, read)),
        _ => None,
    }
}

#[inline(always)]
fn item<T>(owner: &Value, key: Node, scope: &impl Scope, depth: u8, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let key = || operand(key, scope, depth)?.int();
    match owner {
        Value::List(list) => Some(list.read())
            .filter(|list| list.length.is_none())
            .and_then(|list| read(&list.items[position(key()?, list.items.len())?])),
        Value::Tuple(tuple) => read(&tuple.items[position(key()?, tuple.items.len())?]),
        Value::Dict(dict) => read(dict.read().find(&Key::plain(&key()?.into())?)?),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|at| *at < length)
}

fn element(owner: &Value, key: Node, scope: &impl Scope, depth: u8) -> Option<Plain> {
    let Value::Tensor(tensor) = owner else { return None };
    with_index(key, tensor.rank(), scope, depth, |index| Plain::element(tensor, index))
}

/// Reads `key` as one integer for each axis.
#[inline(always)]
pub(super) fn with_index<T>(
    key: Node,
    rank: usize,
    scope: &impl Scope,
    depth: u8,
    read: impl FnOnce(&[i64]) -> Option<T>,
) -> Option<T> {
    let parts = if let ExprKind::Tuple(parts) = &key.kind { parts } else { std::slice::from_ref(&key) };
    let mut index = [0; 4];
    let index = index.get_mut(..rank).filter(|_| parts.len() == rank)?;
    for (at, part) in index.iter_mut().zip(parts) {
        *at = operand(part, scope, depth)?.int()?;
    }
    read(index)
}

/// The outcome of a condition that is made of comparisons.
#[inline(always)]
pub fn truth(node: Node, scope: &impl Scope) -> Option<bool> {
    match &node.kind {
        ExprKind::Compare(left, rest) if let [(operator, right)] = rest[..] => {
            holds(operand(left, scope, DEPTH)?, operator, operand(right, scope, DEPTH)?)
        }
        ExprKind::Compare(..) | ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Not(_) => joined(node, scope, DEPTH),
        _ => None,
    }
}

fn joined(node: Node, scope: &impl Scope, depth: u8) -> Option<bool> {
    let part = |node| joined(node, scope, depth.checked_sub(1)?);
    match &node.kind {
        ExprKind::And(left, right) => Some(part(left)? && part(right)?),
        ExprKind::Or(left, right) => Some(part(left)? || part(right)?),
        ExprKind::Not(inner) => Some(!part(inner)?),
        ExprKind::Compare(first, rest) => {
            let mut left = operand(first, scope, depth)?;
            for (operator, right) in rest {
                let right = operand(right, scope, depth)?;
                if !holds(std::mem::replace(&mut left, right), *operator, right)? {
                    return Some(false);
                }
            }
            Some(true)
        }
        _ => None,
    }
}

#[inline(always)]
fn holds(left: Plain, operator: CompareOp, right: Plain) -> Option<bool> {
    let order = left.order(right)?;
    Some(match operator {
        CompareOp::Eq => order.is_eq(),
        CompareOp::Ne => order.is_ne(),
        CompareOp::Lt => order.is_lt(),
        CompareOp::Le => order.is_le(),
        CompareOp::Gt => order.is_gt(),
        CompareOp::Ge => order.is_ge(),
        _ => return None,
    })
}
