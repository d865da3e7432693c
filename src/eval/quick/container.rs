//! The methods of lists, dicts and sets that inner loops are made of. A built-in class cannot be changed, so a
//! method's name is enough to know it by.

use super::expression::{DEPTH, Scope, operand, reach};
use super::{Plain, statement::is_passed_as_it_is};
use crate::syntax::ast::{Argument, ArgumentKind, ExprKind, Node};
use crate::syntax::{Symbol, symbol};
use crate::value::{Key, Value};

#[inline(always)]
fn positional(argument: &Argument) -> Option<Node> {
    matches!(argument.kind, ArgumentKind::Positional).then_some(argument.value)
}

/// `owner.get(key, default)`, if that gives a number.
#[inline(never)]
pub(super) fn get(owner: Node, name: Symbol, arguments: &[Argument], scope: &impl Scope, depth: u8) -> Option<Plain> {
    let [key, default] = arguments else { return None };
    let (key, default) = (positional(key)?, positional(default)?);
    reach(owner, scope, depth, &mut |owner| match owner {
        Value::Dict(dict) if name == symbol!("get") => {
            let default = operand(default, scope, depth)?;
            reach(key, scope, depth, &mut |key| dict.read().find_plainly(key)?.map_or(Some(default), Plain::of))
        }
        _ => None,
    })
}

/// Runs a call of `append`, `add` or `discard`.
#[inline(always)]
pub(super) fn change(call: Node, scope: &impl Scope) -> Option<()> {
    let ExprKind::Call(callee, arguments) = &call.kind else { return None };
    let (ExprKind::Attribute(owner, name, _), [item]) = (&callee.kind, &arguments[..]) else { return None };
    reach(owner, scope, DEPTH, &mut |owner| match owner {
        Value::List(_) | Value::Set(_) => change_with(owner, *name, positional(item)?, scope),
        _ => None,
    })
}

#[inline(never)]
fn change_with(container: &Value, method: Symbol, item: Node, scope: &impl Scope) -> Option<()> {
    reach(item, scope, DEPTH, &mut |item| match container {
        _ if !is_passed_as_it_is(item) => None,
        Value::List(list) if method == symbol!("append") => Some(list.try_write()?.place_at_end()?.copy_from(item)),
        Value::Set(set) if method == symbol!("add") => set.try_write()?.place_plainly(item).map(drop),
        Value::Set(set) if method == symbol!("discard") => {
            let mut set = set.try_write().filter(|set| !set.has_objects)?;
            Key::plain(item).map(|key| drop(set.remove(&key)))
        }
        _ => None,
    })
}
