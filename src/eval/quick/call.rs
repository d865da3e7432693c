//! Calls whose arguments are numbers.

use super::container::{self, positional};
use super::expression::{DEPTH, Scope, is_new, operand, reach};
use super::{Plain, Quick, function::run, function::run_for_effect};
use crate::eval::Builtin;
use crate::native::Native;
use crate::syntax::Symbol;
use crate::syntax::ast::{Argument, ArgumentKind, ExprKind, Node, Variable};
use crate::value::{Function, Value};
use std::cmp::Ordering::{Greater, Less};
use std::rc::Rc;

/// Unless it `is_whole`, the result goes into arithmetic, so an integer's name does not matter.
#[inline(always)]
pub fn call(callee: Node, arguments: &[Argument], scope: &impl Scope, depth: u8, is_whole: bool) -> Option<Plain> {
    let (variable, member) = match &callee.kind {
        ExprKind::Variable(variable) => (*variable, None),
        ExprKind::Attribute(owner, name, _) if let ExprKind::Variable(variable) = owner.kind => (variable, Some(name)),
        _ => return None,
    };
    let argument = |at: usize| operand(positional(arguments.get(at)?)?, scope, depth);
    let of_math = |callee: &Value| {
        let (Some(function), [_]) = (callee.downcast::<Builtin>()?.of_one_float(), arguments) else { return None };
        let result = function(argument(0)?.float()?);
        result.is_finite().then_some(Plain::Float(result.to_bits()))
    };
    let defined = scope.peek(variable, |value| {
        value.is_bound().then(|| match (member, value) {
            (Some(name), Value::Instance(module)) if module.read().class.native == Some(Native::Module) => {
                of_math(module.read().dict.as_ref()?.read().variable_near(*name, name.last_member())?)
            }
            (Some(name), _) => run(&*method(value, *name)?, Some(value), arguments.len(), argument, scope, is_whole),
            (None, Value::Function(function)) => run(function, None, arguments.len(), argument, scope, is_whole),
            (None, _) => of_math(value),
        })
    });
    let name = match defined {
        None if scope.is_hot() && variable.slot.get().is_none() && !variable.is_in_class.get() && member.is_none() => {
            variable.symbol.text()
        }
        _ => return defined?,
    };
    let result = match (name, arguments) {
        ("abs", [_]) => argument(0)?.map(i64::checked_abs, f64::abs)?,
        ("float", [_]) => Plain::Float(argument(0)?.float()?.to_bits()),
        ("int", [_]) => Plain::Int(Some(argument(0)?.float()?).filter(|number| number.abs() < 9e18)? as i64),
        ("min" | "max", [_, _]) => {
            let (both, wanted) = ([argument(0)?, argument(1)?], if name == "min" { Less } else { Greater });
            let at = usize::from(both[1].order(both[0])? == wanted);
            return Some(both[at]).filter(|chosen| !is_whole || is_new(*chosen, arguments[at].value));
        }
        ("len", [Argument { kind: ArgumentKind::Positional, value }]) => reach(value, scope, depth, &mut length)?,
        _ => return None,
    };
    (!is_whole || !matches!(result, Plain::Int(_))).then_some(result)
}

#[inline(always)]
fn method(owner: &Value, name: Symbol) -> Option<Rc<Function>> {
    if let Value::Instance(object) = owner { object.read().method(name) } else { None }
}

/// Runs a statement that calls a method for its effect.
#[inline(never)]
pub(super) fn perform(call: Node, scope: &impl Scope) -> Option<()> {
    let ExprKind::Call(callee, arguments) = &call.kind else { return None };
    let ExprKind::Attribute(owner, name, _) = callee.kind else { return None };
    reach(
        owner,
        scope,
        DEPTH,
        #[inline(always)]
        |owner| match (owner, &arguments[..]) {
            (Value::List(_) | Value::Set(_), [item]) => container::change(owner, name, positional(item)?, scope),
            _ => {
                let argument = |at: usize| operand(positional(&arguments[at])?, scope, DEPTH);
                run_for_effect(&*method(owner, name)?, owner, arguments.len(), argument, scope)
            }
        },
    )
}

fn length(value: &Value) -> Option<Plain> {
    match value {
        Value::List(list) => list.read().len().known(),
        Value::Tensor(tensor) if !tensor.dialect.tensors_are_objects() => tensor.axes.first()?.size.known(),
        _ => None,
    }
    .map(Plain::Int)
}

/// `isinstance` on classes that have no metaclass.
pub(super) fn is_instance(scope: &Quick, callee: &Variable, arguments: &[Argument]) -> Option<bool> {
    let is_builtin = |variable: &Variable| {
        variable.slot.get().is_none()
            && !variable.is_in_class.get()
            && scope.peek(variable, |_| Some(())).is_none()
            && scope.interp.imports.builtins.get().is_none()
    };
    let [
        Argument { kind: ArgumentKind::Positional, value },
        Argument { kind: ArgumentKind::Positional, value: classes },
    ] = arguments
    else {
        return None;
    };
    if callee.symbol != crate::syntax::symbol!("isinstance") || !is_builtin(callee) {
        return None;
    }
    let classes = if let ExprKind::Tuple(classes) = &classes.kind { classes } else { std::slice::from_ref(classes) };
    reach(value, scope, DEPTH, |value| {
        let mut is_of = |class: &Value| {
            if let Value::Type(class) = class { scope.interp.is_plainly_instance(value, class) } else { None }
        };
        classes.iter().try_fold(false, |so_far, class| match class.variable() {
            Some(name) if is_builtin(name) => {
                Some(scope.interp.registry.with_bare(name.symbol, false, |class| is_of(class?))? || so_far)
            }
            _ => Some(reach(class, scope, DEPTH, &mut is_of)? || so_far),
        })
    })
}
