//! The one place through which every operation runs. It gives an error its place in the source.

use super::{Interp, absence::cause_at, observe::op_at};
use crate::code::{Code, Family};
use crate::error::{Error, Operand, Result, Role};
use crate::lints::Reading;
use crate::object::Arg;
use crate::shape::set_here;
use crate::syntax::{Span, ast::*};
use crate::value::{Unknown, Value};

/// A report names at most this many of the calls that led to an error.
const CALLS_SHOWN: usize = 12;
/// So many arguments and items are searched for the cause of an unknown.
const LONGEST_SEARCH: usize = 64;

impl Interp {
    #[inline]
    pub(super) fn apply(&self, site: Node, args: &[Arg], operation: impl FnOnce() -> Result<Value>) -> Result<Value> {
        set_here(site);
        match operation() {
            Ok(Value::Tensor(mut result)) => {
                match self.observe(op_at(site), site, args, &Reading::default(), &mut result) {
                    Ok(()) => Ok(result.into()),
                    Err(error) => Err(self.locate(error, site, args)),
                }
            }
            Ok(Value::Unknown(Unknown::Vague(vague))) => {
                self.note_hidden(site, vague.cause, !matches!(site.kind, ExprKind::Attribute(..)));
                Ok(Unknown::Vague(vague).into())
            }
            Ok(result) => Ok(result),
            Err(error) => self.settle(error, site, args),
        }
    }

    #[cold]
    fn settle(&self, error: Error, site: Node, args: &[Arg]) -> Result<Value> {
        let operands = operands(args);
        let holds = |test: fn(&Value) -> bool| {
            let inside = |value: &Value| value.listed().is_some_and(|items| items.iter().any(test));
            args.iter()
                .map(|arg| &arg.value)
                .chain(operands.iter().map(|operand| &operand.1))
                .any(|value| test(value) || inside(value))
        };
        if error.primary().is_none() && error.family() != Family::Limit && holds(Value::is_failed) {
            return Ok(Value::FAILED);
        }
        let error = self.unless_absence(error, site.span, None);
        if !error.is_unknowable() {
            return Err(self.locate(error, site, args));
        }
        if let Some(foreign) = args
            .iter()
            .find(|arg| self.foreign_name(&arg.value).is_some())
            .map(|arg| self.use_foreign(&arg.value))
            .filter(|error| !error.is_unknowable())
        {
            return Err(self.locate(foreign, site, args));
        }
        if !holds(Value::is_opaque) && !self.is_in_package() {
            self.coverage.borrow_mut().unknown_results.extend(
                crate::shape::here().map(|here| if site.span.source.is_library { here.span } else { site.span }),
            );
        }
        let inside = args.iter().flat_map(|arg| arg.value.listed().unwrap_or_else(|| vec![arg.value.clone()]));
        let cause = inside.take(LONGEST_SEARCH).find_map(|value| value.cause());
        if holds(Value::is_opaque) {
            self.note_hidden(site, cause, holds(|value| matches!(value, Value::Tensor(_))));
        }
        Ok(Unknown::Any(cause.or(cause_at(site))).into())
    }

    /// Labels the operation, the operands at fault and the calls that led here, unless that has been done further in.
    pub(super) fn locate(&self, mut error: Error, site: Node, args: &[Arg]) -> Error {
        if error.primary().is_some() || site.span.source.is_own() || error.code == Code::Suspended {
            return error;
        }
        if site.span.source.is_package {
            let error = if error.in_package.is_none() { with_captions(error, args) } else { error };
            return self.note_package(error, site.focus());
        }
        let (candidates, mut labelled) = (operands(args), Vec::<usize>::new());
        if error.operands.is_empty() && matches!(error.code, Code::TypeDtype | Code::TypeIndex) {
            let tensors =
                candidates.iter().filter_map(|(_, value)| if let Value::Tensor(x) = value { Some(x) } else { None });
            error = tensors.take(4).fold(error, Error::blame);
        }
        for operand in &mut error.operands {
            let matching = |test: &dyn Fn(&Operand, &crate::tensor::Tensor) -> bool| {
                let is_it = |value: &Value| match value {
                    Value::Tensor(x) => test(operand, x),
                    _ => value
                        .vague()
                        .and_then(|vague| vague.tensors())
                        .is_some_and(|all| all.iter().any(|x| test(operand, x))),
                };
                (0..candidates.len()).find(|at| !labelled.contains(at) && is_it(&candidates[*at].1))
            };
            let exact = matching(&|operand, x| operand.id == x.id);
            labelled.extend(exact.or_else(|| matching(&|operand, x| operand.storage == x.storage_id())));
            operand.node = exact.map(|at| candidates[at].0);
        }
        let is_operator = matches!(site.kind, ExprKind::Binary(..) | ExprKind::Compare(..) | ExprKind::Unary(..));
        if labelled.len() < error.operands.len() || (is_operator && error.operands.is_empty()) {
            let is_data = |value: &Value| is_operator || matches!(value, Value::Tensor(_) | Value::List(_));
            let outermost = |at: &usize| {
                !candidates.iter().any(|other| {
                    other.0.span != candidates[*at].0.span && other.0.span.contains(candidates[*at].0.span)
                })
            };
            let is_tensor = |at: &usize| matches!(candidates[*at].1, Value::Tensor(_));
            let more: Vec<_> = (0..candidates.len())
                .filter(|at| is_data(&candidates[*at].1) && (outermost(at) || is_tensor(at)))
                .collect();
            let inner = |at: &usize| {
                is_tensor(at)
                    || !more
                        .iter()
                        .any(|other| other != at && candidates[*at].0.span.contains(candidates[*other].0.span))
            };
            labelled.extend(more.iter().copied().filter(inner).take(8));
        }
        for (node, value) in labelled.into_iter().map(|at| &candidates[at]) {
            if error.labels.iter().all(|label| label.span != node.span) {
                error = error.label(node.span, Role::Operand, caption(value));
            }
        }
        error.site = Some(site);
        self.place(error, site.focus())
    }

    /// As `locate`, for an error that no operation raised.
    pub fn place(&self, mut error: Error, span: Span) -> Error {
        if error.primary().is_some() || error.is_unknowable() || span.source.is_library {
            return self.note_package(error, span);
        }
        error = self.with_layer(error).label(span, Role::Primary, "").with_package_label();
        let mut seen = vec![span];
        let calls = self.calls.borrow();
        let own = calls.iter().rev().filter(|call| call.is_written());
        for (call, site) in own.filter_map(|call| Some((call, call.site?.focus()))) {
            if seen.len() <= CALLS_SHOWN && !seen.contains(&site) {
                seen.push(site);
                let name = Some(call.def.name.text())
                    .filter(|name| *name != "<lambda>")
                    .map_or("the lambda".into(), |name| format!("`{name}`"));
                error = error.label(site, Role::Call, format!("{name} is called here"));
            }
        }
        error
    }
}

/// Calls the operands what a package's code calls them, since no label shows them.
fn with_captions(mut error: Error, args: &[Arg]) -> Error {
    let written = operands(args);
    for operand in error.operands.iter_mut().filter(|operand| operand.caption.is_none()) {
        let is_it = |each: &&(Node, Value)| matches!(&each.1, Value::Tensor(x) if x.id == operand.id);
        operand.caption = written.iter().find(is_it).map(|each| crate::error::abridged(each.0.span.text(), 24));
    }
    error
}

/// A list of numbers is described as the tensor that it stood for.
fn caption(value: &Value) -> String {
    let items =
        value.listed().filter(|items| !items.is_empty() && items.iter().all(|item| !matches!(item, Value::Tensor(_))));
    match items.and_then(|_| value.to_tensor().ok()) {
        Some(tensor) => format!("{}, as {tensor}", value.described()),
        None => value.described(),
    }
}

/// The operands that the source has an expression for, with the items of lists and tuples that are written in place.
fn operands(args: &[Arg]) -> Vec<(Node, Value)> {
    let mut found: Vec<(Node, Value)> = args.iter().filter_map(|arg| Some((arg.node?, arg.value.clone()))).collect();
    let mut next = 0;
    while let Some((node, value)) = found.get(next).cloned() {
        if let Some((nodes, values)) =
            node.items().zip(value.listed()).filter(|(nodes, values)| nodes.len() == values.len())
        {
            found.extend(nodes.iter().copied().zip(values).filter(|item| item.1.number().is_none()).take(256));
        }
        next += 1;
    }
    found
}
