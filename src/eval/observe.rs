//! What happens after every operation that gives tensors: provenance, warnings and the trace.

use super::{Call, Event, Interp, lints, torch};
use crate::error::Result;
use crate::kernels::ufunc;
use crate::object::{Arg, ufunc_of};
use crate::shape::axes_made;
use crate::syntax::ast::{BinaryOp, ExprKind, Node};
use crate::tensor::{Lineage, Mark, Reduction, Tensor, take_work};
use crate::value::Value;
use std::rc::Rc;

/// The kinds of operation that provenance and warnings tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Elementwise,
    Product,
    Join,
    Reduction,
    Reshape,
    Index,
    Other,
}

impl Class {
    pub fn of(op: &str) -> Self {
        match op {
            "matmul" | "dot" => Self::Product,
            "concatenate" | "stack" | "hstack" | "vstack" => Self::Join,
            "reshape" | "view" | "ravel" | "flatten" | "squeeze" | "expand_dims" => Self::Reshape,
            "where" | "clip" | "masked_fill" | "astype" | "copy" | "abs" | "round" | "pow" | "isclose" | "allclose"
            | "relu" | "gelu" | "silu" | "sigmoid" => Self::Elementwise,
            _ if ufunc::ALL.iter().any(|ufunc| ufunc.name == op) => Self::Elementwise,
            _ => Self::Other,
        }
    }
}

/// An operation that has just succeeded.
pub struct Operation<'a> {
    pub op: &'static str,
    pub class: Class,
    pub site: Node,
    pub args: &'a [Arg],
    pub inputs: &'a [&'a Tensor],
    pub call: Option<&'a Call<'a>>,
    pub result: &'a Tensor,
}

impl Operation<'_> {
    /// The axes of the first input that its `axis` selects.
    pub fn selected_axes(&self) -> Option<(Tensor, Vec<usize>)> {
        let call = self.call?;
        let x = self.args.iter().find(|arg| !arg.value.is_function())?.value.to_tensor().ok()?;
        let axes = if call.has("axis") { call.axes("axis", &x).ok()? } else { (0..x.rank()).collect() };
        Some((x, axes))
    }

    fn lineage(&self) -> Lineage {
        let (result, id) = (self.result, self.result.id);
        let mut lineage =
            Lineage { family: id, elements: id, is_range: matches!(self.op, "arange" | "linspace"), reduction: None };
        let first = self.inputs.first().and_then(|first| Some((*first, first.lineage()?)));
        match (self.class, first) {
            // `torch.arange` converts NumPy's range before the program sees it.
            (_, Some((source, own)))
                if own.is_range
                    && matches!(self.op, "astype" | "from_numpy")
                    && source.step().is_some_and(|step| std::ptr::eq(step.site, self.site)) =>
            {
                lineage.is_range = true;
            }
            (Class::Elementwise, _) => {
                let peers = || {
                    self.inputs.iter().filter(|input| input.rank() == result.rank()).filter_map(|input| input.lineage())
                };
                lineage.family = peers().next().map_or(id, |peer| peer.family);
                lineage.reduction = peers().find_map(|peer| peer.reduction.clone());
            }
            (Class::Reshape | Class::Index, Some((source, own)))
                if self.inputs.len() == 1 && source.rank() != result.rank() && source.count() == result.count() =>
            {
                (lineage.elements, lineage.is_range) = (own.elements, own.is_range);
                own.reduction.iter().for_each(|reduction| reduction.restored_at.set(axes_made()));
            }
            (Class::Reduction, Some((source, own))) if (1..source.rank()).contains(&result.rank()) => {
                lineage.reduction = self.selected_axes().and_then(|(_, dropped)| {
                    // Several quantiles add an axis of their own.
                    let last = *dropped.iter().max().filter(|_| dropped.len() + result.rank() == source.rank())?;
                    let moved = (0..last).filter(|axis| !dropped.contains(axis)).zip(0..).last()?;
                    Some(Rc::new(Reduction {
                        site: self.site,
                        source_family: own.family,
                        source_rank: source.rank(),
                        moved,
                        restored_at: 0.into(),
                    }))
                });
            }
            _ => {}
        }
        lineage
    }
}

/// The name and class of an operation that is written as an operator.
fn of_operator(site: Node) -> (&'static str, Class) {
    match site.kind {
        ExprKind::Binary(BinaryOp::MatMul, ..) => ("matmul", Class::Product),
        ExprKind::Binary(operator, ..) => (ufunc_of(operator).map_or("", |ufunc| ufunc.name), Class::Elementwise),
        ExprKind::Unary(operator, _) => (["negative", "positive", "invert"][operator as usize], Class::Elementwise),
        ExprKind::Compare(..) => ("compare", Class::Elementwise),
        ExprKind::Index(..) => ("index", Class::Index),
        _ => ("array", Class::Other),
    }
}

impl Interp {
    /// `call` is there unless the operation is an operator.
    pub(super) fn observe(&self, site: Node, args: &[Arg], call: Option<&Call>, result: &Value) -> Result<()> {
        let result = match result {
            _ if self.is_hinting || call.is_some_and(|call| call.builtin.space == super::SPECIAL) => return Ok(()),
            Value::Tensor(tensor) if tensor.step().is_none() => tensor,
            Value::Tuple(_) | Value::List(_)
                if call.is_some_and(|call| {
                    (call.builtin.is_operation() || call.builtin.space == "einops") && call.builtin.name != "tolist"
                }) =>
            {
                return result.listed().iter().flatten().try_for_each(|item| self.observe(site, args, call, item));
            }
            _ => return Ok(()),
        };
        let (op, class) = match call {
            Some(call) => (call.builtin.name, call.builtin.class()),
            None if args.is_empty() => ("type", Class::Other),
            None => of_operator(site),
        };
        let (mut few, mut count, mut is_all) = ([result; 2], 0, true);
        let (listed, many);
        for arg in args {
            match &arg.value {
                Value::Tensor(x) if count < few.len() => (few[count], count) = (x, count + 1),
                other => is_all &= !matches!(other, Value::Tensor(_)) && other.listed_tensors().is_none(),
            }
        }
        let inputs: &[&Tensor] = if is_all {
            &few[..count]
        } else {
            listed =
                Vec::from_iter(args.iter().filter_map(|arg| arg.value.listed_tensors()).flatten().map(Value::current));
            let values = args.iter().map(|arg| &arg.value).chain(&listed);
            many = Vec::from_iter(values.filter_map(|value| if let Value::Tensor(x) = value { Some(x) } else { None }));
            &many
        };
        let is_torch = inputs.iter().any(|input| input.is_torch());
        if (is_torch && op != "numpy") || (op == "type" && self.main.imported.read().torch) {
            torch::refuse(op, inputs)?;
            result.mark(Mark::Torch, true);
            torch::pass_on_class(inputs, result);
        }
        let is_written = !site.span.source.is_library
            && !self.calls.borrow().last().is_some_and(|call| call.def.span.source.is_library);
        let Some(site) = crate::shape::here().filter(|_| !is_written).or(is_written.then_some(site)) else {
            return Ok(());
        };
        let operation = Operation { op, class, site, args, inputs, call, result };
        result.record(op, site, inputs, operation.lineage());
        self.coverage.borrow_mut().operations += 1;
        if self.traces {
            let (work, is_view) = (take_work(), inputs.iter().any(|input| input.storage_id() == result.storage_id()));
            let bytes = result.count() * if is_view { 0 } else { result.dtype.size() };
            result
                .step()
                .filter(|_| !self.muted.get())
                .map_or(Ok(()), |step| self.emit(Event::Step { step, work, bytes }))?;
        }
        if is_written || is_torch {
            lints::check(self, &operation);
        }
        Ok(())
    }
}
