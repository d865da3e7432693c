//! Expressions, which have no effects.

use super::{Plain, call::call, container, function::run};

use crate::syntax::ast::{Argument, BinaryOp, CompareOp, Expr, ExprKind, Node, UnaryOp, Variable};
use crate::syntax::{Symbol, symbol};
use crate::value::{Access, Binding, Value};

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

    /// The result of a call, if it is one of `isinstance`.
    fn is_instance(&self, _callee: &Variable, _arguments: &[Argument]) -> Option<bool> {
        None
    }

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
        ExprKind::IfElse { then, otherwise, .. } if is_worked_out(then) && is_worked_out(otherwise) => {
            operand(node, scope, DEPTH)
        }
        ExprKind::Call(callee, arguments) if scope.is_hot() => call(callee, arguments, scope, DEPTH, true),
        ExprKind::Index(owner, key) if scope.is_hot() => {
            reach(owner, scope, DEPTH, |owner| element(owner, key, scope, DEPTH))
        }
        _ => None,
    }
}

#[inline(always)]
pub(super) fn operand(node: Node, scope: &impl Scope, depth: u8) -> Option<Plain> {
    match &node.kind {
        ExprKind::Variable(variable) => scope.plain(variable),
        ExprKind::Int(number) => Some(Plain::Int(*number)),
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
    matches!(number, Plain::Float(_)) || is_worked_out(node)
}

fn is_worked_out(node: Node) -> bool {
    matches!(node.kind, ExprKind::Binary(..) | ExprKind::Int(_) | ExprKind::Float(_))
}

fn compound(node: Node, scope: &impl Scope, depth: u8) -> Option<Plain> {
    match &node.kind {
        ExprKind::Binary(operator, left, right) => combined(*operator, left, right, scope, depth),
        ExprKind::Unary(UnaryOp::Minus, inner) => operand(inner, scope, depth)?.map(i64::checked_neg, |x| -x),
        ExprKind::Call(Expr { kind: ExprKind::Attribute(owner, name, _), .. }, arguments)
            if *name == symbol!("get") && arguments.len() == 2 =>
        {
            container::get(owner, arguments, scope, depth)
        }
        ExprKind::Call(callee, arguments) => call(callee, arguments, scope, depth, false),
        ExprKind::IfElse { condition, then, otherwise } => {
            operand(if truth(condition, scope)? { then } else { otherwise }, scope, depth)
        }
        ExprKind::Index(owner, key) => reach(owner, scope, depth, |owner| match owner {
            Value::Tensor(_) if scope.is_hot() => element(owner, key, scope, depth),
            _ => item(owner, key, scope, depth, &mut |item| Plain::read(item, scope.is_hot())),
        }),
        ExprKind::Attribute(owner, name, _) => reach(owner, scope, depth, |owner| {
            attribute(owner, *name, |value| Plain::read(value, scope.is_hot()))
                .or_else(|| property(owner, *name, scope))
        }),

        _ => None,
    }
}

/// Reads a variable, an item or attribute of one, a string, or an integer that is worked out.
#[inline(always)]
pub(super) fn reach<T>(
    node: Node,
    scope: &impl Scope,
    depth: u8,
    mut read: impl FnMut(&Value) -> Option<T>,
) -> Option<T> {
    match &node.kind {
        ExprKind::Variable(variable) => scope.peek(
            variable,
            #[inline(always)]
            |value| if value.is_bound() { read(value) } else { None },
        ),
        _ => reach_inside(node, scope, depth.checked_sub(1)?, &mut read),
    }
}

fn reach_inside<T>(node: Node, scope: &impl Scope, depth: u8, read: &mut dyn FnMut(&Value) -> Option<T>) -> Option<T> {
    match &node.kind {
        ExprKind::Index(owner, key) => reach(owner, scope, depth, |owner| item(owner, key, scope, depth, read)),
        ExprKind::Attribute(owner, name, _) => reach(owner, scope, depth, |owner| attribute(owner, *name, &mut *read)),
        ExprKind::Str(text) => read(&Value::Str(text.clone())),
        ExprKind::Int(_) | ExprKind::Binary(..) | ExprKind::Unary(..) => match operand(node, scope, depth)? {
            Plain::Int(number) => read(&Value::Int(None, number.into())),
            _ => None,
        },
        _ => None,
    }
}

#[inline(always)]
fn attribute<T>(owner: &Value, name: Symbol, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
    let Value::Instance(object) = owner else { return None };
    let instance = object.read();
    let dict = instance.dict_deciding(name, Access::Read)?.read();
    let of_class;
    read(match dict.variable(name) {
        Some(own) => own,
        None => {
            of_class = instance.class.cached(name).filter(|member| member.binding == Binding::Plain)?;
            &of_class.value
        }
    })
}

#[inline(never)]
fn property(owner: &Value, name: Symbol, scope: &impl Scope) -> Option<Plain> {
    let Value::Instance(object) = owner else { return None };
    let getter = object.read().getter(name)?;
    run(&getter, Some(owner), 0, |_| None, scope, false)
}

#[inline(always)]
fn item<T>(
    owner: &Value,
    key: Node,
    scope: &impl Scope,
    depth: u8,
    read: &mut (impl FnMut(&Value) -> Option<T> + ?Sized),
) -> Option<T> {
    let index = |length| position(operand(key, scope, depth)?.int()?, length);
    match owner {
        Value::List(list) if list.read().length.is_none() => read(&list.read().items[index(list.read().items.len())?]),
        Value::Tuple(tuple) => read(&tuple.items[index(tuple.items.len())?]),
        Value::Dict(dict) => reach(key, scope, depth, |key| read(dict.read().find_plainly(key)??)),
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
        _ if node.is_kept.get() => None,
        ExprKind::Compare(left, rest) if let [(operator, right)] = rest[..] => match operator {
            CompareOp::In | CompareOp::NotIn => Some(contains(right, left, scope)? == (operator == CompareOp::In)),
            CompareOp::Is | CompareOp::IsNot => Some(is_none(left, right, scope)? == (operator == CompareOp::Is)),
            _ => holds(operand(left, scope, DEPTH)?, operator, operand(right, scope, DEPTH)?),
        },
        ExprKind::Call(callee, arguments) => scope.is_instance(callee.variable()?, arguments),
        ExprKind::Compare(..) | ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Not(_) => joined(node, scope, DEPTH),
        _ => None,
    }
}

fn contains(container: Node, item: Node, scope: &impl Scope) -> Option<bool> {
    reach(container, scope, DEPTH, |container| match container {
        Value::Dict(table) | Value::Set(table) => {
            reach(item, scope, DEPTH, |item| Some(table.read().find_plainly(item)?.is_some()))
        }
        _ => None,
    })
}

fn is_none(left: Node, right: Node, scope: &impl Scope) -> Option<bool> {
    let ExprKind::None = right.kind else { return None };
    reach(left, scope, DEPTH, |value| (!value.is_opaque()).then(|| value.is_none()))
}

fn joined(node: Node, scope: &impl Scope, depth: u8) -> Option<bool> {
    let part = |node| joined(node, scope, depth.checked_sub(1)?);
    match &node.kind {
        ExprKind::And(left, right) => Some(part(left)? && part(right)?),
        ExprKind::Or(left, right) => Some(part(left)? || part(right)?),
        ExprKind::Not(inner) => Some(!part(inner)?),
        ExprKind::Compare(_, rest) if rest.len() == 1 => truth(node, scope),
        ExprKind::Call(..) => truth(node, scope),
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
