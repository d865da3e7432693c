//! The methods of lists, dicts and sets that inner loops are made of. A built-in class cannot be changed, so a
//! method's name is enough to know it by.

use super::expression::{DEPTH, Scope, operand, reach};
use super::{Plain, statement::is_passed_as_it_is};
use crate::syntax::ast::{Argument, ArgumentKind, Node};
use crate::syntax::{Symbol, symbol};
use crate::value::{Key, Value};

#[inline(always)]
pub(super) fn positional(argument: &Argument) -> Option<Node> {
    matches!(argument.kind, ArgumentKind::Positional).then_some(argument.value)
}

/// `owner.get(key, default)`, if that gives a number.
#[inline(never)]
pub(super) fn get(owner: Node, arguments: &[Argument], scope: &impl Scope, depth: u8) -> Option<Plain> {
    let [key, default] = arguments else { return None };
    let (key, default) = (positional(key)?, positional(default)?);
    reach(owner, scope, depth, |owner| match owner {
        Value::Dict(dict) => {
            let default = operand(default, scope, depth)?;
            reach(key, scope, depth, |key| dict.read().find_plainly(key)?.map_or(Some(default), Plain::of))
        }
        _ => None,
    })
}

/// Runs a call of `append`, `add` or `discard`.
#[inline(never)]
pub(super) fn change(container: &Value, method: Symbol, item: Node, scope: &impl Scope) -> Option<()> {
    reach(item, scope, DEPTH, |item| match container {
        _ if !is_passed_as_it_is(item) => None,
        Value::List(list) if method == symbol!("append") => {
            list.try_write()?.place_at_end().map(|place| place.copy_from(item))
        }
        Value::Set(set) if method == symbol!("add") => set.try_write()?.place_plainly(item).map(drop),
        Value::Set(set) if method == symbol!("discard") => {
            let mut set = set.try_write().filter(|set| !set.has_objects)?;
            Key::plain(item).map(|key| drop(set.remove(&key)))
        }
        _ => None,
    })
}
