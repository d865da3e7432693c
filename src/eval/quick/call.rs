//! Calls of functions from numbers to a number.

use super::expression::{DEPTH, Scope, operand, reach, truth};
use super::{IS_HOT, Plain, statement::sides};
use crate::eval::{Builtin, Function, Space, roomy};
use crate::kernels::REAL_FUNCTIONS;
use crate::syntax::ast::{Argument, ArgumentKind, ExprKind, Node, Stmt, StmtKind, Variable};
use crate::value::Value;
use std::cmp::Ordering::{Greater, Less};
use std::ops::ControlFlow::{self, Break, Continue};

const VARIABLES: usize = 12;
/// Deeper calls are left to the ordinary way, which has the limit on recursion.
const CALLS: usize = 100;

/// Unless it `is_whole`, the result goes into arithmetic, so an integer's name does not matter.
#[inline(always)]
pub fn call(callee: Node, arguments: &[Argument], scope: &impl Scope, depth: u8, is_whole: bool) -> Option<Plain> {
    let (variable, member) = match &callee.kind {
        ExprKind::Variable(variable) => (*variable, None),
        ExprKind::Attribute(owner, name, _) if let ExprKind::Variable(variable) = owner.kind => (variable, Some(name)),
        _ => return None,
    };
    let argument = |at: usize| match arguments.get(at)? {
        Argument { kind: ArgumentKind::Positional, value } => operand(value, scope, depth),
        _ => None,
    };
    let of_math = |name: &str| {
        let function = REAL_FUNCTIONS.iter().find(|each| each.0 == name && arguments.len() == 1)?.1;
        let result = function(argument(0)?.float()?);
        result.is_finite().then_some(Plain::Float(result.to_bits()))
    };
    let defined = scope.peek(variable, |value| {
        value.is_bound().then(|| match member {
            Some(name) => {
                value.downcast::<Space>().filter(|space| space.0 == "math").and_then(|_| of_math(name.text()))
            }
            None if let Some(function) = value.downcast() => run(function, arguments.len(), argument, scope, is_whole),
            None => of_math(value.downcast::<Builtin>().filter(|builtin| builtin.space == "math")?.name),
        })
    });
    let name = match defined {
        None if variable.slot.get().is_none() && member.is_none() => variable.symbol.text(),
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
        ("len", [Argument { kind: ArgumentKind::Positional, value }]) => reach(value, scope, depth, &length)?,
        _ => return None,
    };
    (!is_whole || !matches!(result, Plain::Int(_))).then_some(result)
}

/// Whether the number that an expression gave surely has no name.
fn is_new(number: Plain, node: Node) -> bool {
    !matches!(number, Plain::Int(_)) || matches!(node.kind, ExprKind::Binary(..) | ExprKind::Int(_))
}

fn length(value: &Value) -> Option<Plain> {
    match value {
        Value::List(list) => list.read().len().known(),
        Value::Tensor(tensor) => tensor.axes.first()?.size.known(),
        _ => None,
    }
    .map(Plain::Int)
}

struct Locals<'a> {
    function: &'a Function,
    numbers: [Option<Plain>; VARIABLES],
    calls: usize,
    is_whole: bool,
}

impl Scope for Locals<'_> {
    #[inline(always)]
    fn peek<T>(&self, variable: &Variable, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let Some(slot) = variable.slot.get() else { return self.function.module.peek(variable.symbol, read) };
        let at = self.function.def.frame.get()?.captures.iter().position(|capture| capture.1 == slot)?;
        if let Value::Cell(cell) = &self.function.captures[at] { read(&cell.read()) } else { None }
    }

    #[inline(always)]
    fn plain(&self, variable: &Variable) -> Option<Plain> {
        variable.slot.get().and_then(|slot| *self.numbers.get(slot)?).or_else(|| self.peek(variable, Plain::of))
    }

    fn calls(&self) -> usize {
        self.calls
    }
}

/// A function that has been given up on is not tried again, as each level of a recursion would repeat the waste.
fn run(
    function: &Function,
    count: usize,
    argument: impl Fn(usize) -> Option<Plain>,
    outer: &impl Scope,
    is_whole: bool,
) -> Option<Plain> {
    let (def, is_worth_trying) = (function.def, &function.may_be_plain[usize::from(is_whole)]);
    if !is_worth_trying.get() || !IS_HOT.get() || count != def.parameters.len() {
        return None;
    }
    let mut locals = Locals { function, numbers: [None; VARIABLES], calls: outer.calls() + 1, is_whole };
    for at in 0..count {
        *locals.numbers.get_mut(at)? = Some(argument(at)?);
    }
    let may_go_on = locals.calls <= CALLS && !crate::limits::is_interrupted();
    let result = may_go_on.then(|| roomy(|| locals.block(&def.body)).break_value()?).flatten();
    is_worth_trying.set(result.is_some() && is_worth_trying.get());
    result
}

impl Locals<'_> {
    /// Breaks with the result, or with `None` to give up.
    fn block(&mut self, block: &[Stmt]) -> ControlFlow<Option<Plain>> {
        for statement in block {
            match &statement.kind {
                StmtKind::Return(Some(node)) => return Break(self.returned(node)),
                StmtKind::If { condition, then, otherwise } if let Some(holds) = truth(condition, self) => {
                    roomy(|| self.block(if holds { then } else { otherwise }))?
                }
                StmtKind::Expression { value, .. } if matches!(value.kind, ExprKind::Str(_)) => {}
                _ => self.assign(statement).map_or(Break(None), Continue)?,
            }
        }
        Continue(())
    }

    #[inline(always)]
    fn returned(&self, mut node: Node) -> Option<Plain> {
        while let ExprKind::IfElse { condition, then, otherwise } = node.kind {
            node = if truth(condition, self)? { then } else { otherwise };
        }
        match node.kind {
            ExprKind::Binary(operator, left, right) => {
                operand(left, self, DEPTH)?.combined(operator, operand(right, self, DEPTH)?)
            }
            _ => operand(node, self, DEPTH).filter(|result| !self.is_whole || is_new(*result, node)),
        }
    }

    fn assign(&mut self, statement: &Stmt) -> Option<()> {
        let (target, value) = sides(statement)?;
        let ExprKind::Variable(variable) = target.kind else { return None };
        let is_shared = |slot: &usize| {
            self.function.def.frame.get().is_none_or(|own| own.captures.iter().any(|capture| capture.1 == *slot))
        };
        let slot = variable.slot.get().filter(|slot| !is_shared(slot))?;
        *self.numbers.get_mut(slot)? = Some(operand(value, self, DEPTH)?);
        Some(())
    }
}
