//! Runs a function of the program, if it only computes one number from numbers and from its object, and returns or
//! stores that.

use super::expression::{DEPTH, Scope, combined, is_new, operand, truth};
use super::{CALLS, Plain, statement::sides, statement::store};
use crate::stack::roomy;
use crate::syntax::ast::{ExprKind, Node, Stmt, StmtKind, Variable};
use crate::value::{Function, Value};
use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};

const VARIABLES: usize = 12;

pub fn misses_at_first(may_succeed: bool) -> Cell<u32> {
    Cell::new(if may_succeed { 0 } else { u32::MAX })
}

/// `misses` counts the calls that went the ordinary way. Trying again at once would repeat the waste at each level of a
/// recursion, so the next tries come when the count is 1024, 2048, 4096 and so on.
#[inline(always)]
fn attempt(misses: &Cell<u32>, run: impl FnOnce() -> Option<Plain>) -> Option<Plain> {
    let missed = misses.get();
    let result = (missed == 0 || (missed >= 1024 && missed.is_power_of_two())).then(run).flatten();
    if result.is_none() {
        misses.set(misses.get().saturating_add(1));
    }
    result
}

struct Locals<'a> {
    function: &'a Function,
    /// The first parameter, if that is no number.
    receiver: Option<&'a Value>,
    numbers: [Option<Plain>; VARIABLES],
    calls: usize,
    is_whole: bool,
}

impl Scope for Locals<'_> {
    #[inline(always)]
    fn peek<T>(&self, variable: &Variable, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let Some(slot) = variable.slot.get() else {
            return read(self.function.globals.variables.read().variable_near(variable.symbol, &variable.position)?);
        };
        if let (0, Some(receiver)) = (slot, self.receiver) {
            return read(receiver);
        }
        let at = self.function.def.frame.get()?.captures.iter().position(|capture| capture.1 == slot)?;
        if let Value::Cell(cell) = &self.function.captures[at] { read(&cell.read()) } else { None }
    }

    #[inline(always)]
    fn plain(&self, variable: &Variable) -> Option<Plain> {
        variable
            .slot
            .get()
            .and_then(|slot| *self.numbers.get(slot)?)
            .or_else(|| self.peek(variable, |value| Plain::read(value, true)))
    }

    fn is_hot(&self) -> bool {
        true
    }

    fn calls(&self) -> usize {
        self.calls
    }
}

pub(super) fn run(
    function: &Function,
    receiver: Option<&Value>,
    count: usize,
    argument: impl Fn(usize) -> Option<Plain>,
    outer: &impl Scope,
    is_whole: bool,
) -> Option<Plain> {
    if !outer.is_hot() {
        return None;
    }
    attempt(&function.misses[usize::from(is_whole)], || {
        let mut locals = Locals::new(function, receiver, outer, is_whole);
        locals.bind(count, argument)?;
        let may_go_on = locals.calls <= CALLS && !crate::limits::is_interrupted();
        may_go_on.then(|| roomy(|| locals.block(&function.def.body)).break_value()?).flatten()
    })
}

/// Runs a method that is one assignment to an attribute or an item.
#[inline(always)]
pub(super) fn run_for_effect(
    method: &Function,
    receiver: &Value,
    count: usize,
    argument: impl Fn(usize) -> Option<Plain>,
    outer: &impl Scope,
) -> Option<()> {
    let [statement] = &method.def.body[..] else { return None };
    if !outer.is_hot() || !method.is_simple || method.def.returns.is_some() {
        return None;
    }
    let mut locals = Locals::new(method, Some(receiver), outer, false);
    locals.bind(count, argument)?;
    store(statement, &locals)
}

impl<'a> Locals<'a> {
    #[inline(always)]
    fn new(function: &'a Function, receiver: Option<&'a Value>, outer: &impl Scope, is_whole: bool) -> Self {
        Self { function, receiver, numbers: [None; VARIABLES], calls: outer.calls() + 1, is_whole }
    }

    #[inline(always)]
    fn bind(&mut self, count: usize, argument: impl Fn(usize) -> Option<Plain>) -> Option<()> {
        let first = usize::from(self.receiver.is_some());
        for at in 0..count {
            *self.numbers.get_mut(first + at)? = Some(argument(at)?);
        }
        (first + count == self.function.def.parameters.len()).then_some(())
    }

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
            ExprKind::Binary(operator, left, right) => combined(operator, left, right, self, DEPTH),
            _ => operand(node, self, DEPTH).filter(|result| !self.is_whole || is_new(*result, node)),
        }
    }

    fn assign(&mut self, statement: &Stmt) -> Option<()> {
        let (target, value) = sides(statement)?;
        let ExprKind::Variable(variable) = target.kind else { return None };
        let is_shared = |slot: &usize| {
            self.function.def.frame.get().is_none_or(|own| own.captures.iter().any(|capture| capture.1 == *slot))
        };
        let slot = variable.slot.get().filter(|slot| !is_shared(slot) && (*slot > 0 || self.receiver.is_none()))?;
        *self.numbers.get_mut(slot)? = Some(operand(value, self, DEPTH)?);
        Some(())
    }
}
